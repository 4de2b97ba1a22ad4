//! Sending an event through the real Claude Code, with a scripted model in the place of the API.

mod http;
mod model;
mod safeguards;
mod session;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hookproof_engine::{
    Completion, Decision, Environment, Event, Handler, Outcome, Payload, Registry, Scope, Version, is_executable,
    read_answer,
};
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) use session::{Recording, Session};

use crate::sandbox::{Cell, Sandbox};
use model::ToolUse;
use safeguards::Safeguards;

/// The user's Claude Code.
#[derive(Debug)]
pub struct Live {
    program: PathBuf,
    environment: Environment,
}

/// Why there is no [`Observation`].
#[derive(Debug, Clone, thiserror::Error)]
pub enum LiveError {
    /// There is nothing to start, or nowhere safe to start it.
    #[error("{0}")]
    Unavailable(String),
    /// No session could send this event, whatever the settings.
    #[error("{0}")]
    Unsupported(String),
    /// With these settings the call might run, or a request might reach a real API.
    #[error("refused, because {0}")]
    Unsafe(String),
    /// Claude Code was started, and did not get as far as the hooks.
    #[error("{0}")]
    Failed(String),
}

/// What the real Claude Code did.
#[derive(Debug, Clone, Serialize)]
pub struct Observation {
    /// What was decided. A block is seen; below that, it is what the hooks' real answers come to.
    pub decision: Decision,
    /// What the model was told.
    #[serde(skip)]
    pub told: String,
    /// What the event's hooks wrote to stderr.
    #[serde(skip)]
    pub(crate) complaints: String,
    /// The release that ran.
    pub version: Option<Version>,
}

impl Live {
    /// Takes `program`, or else the `claude` on `PATH`. `environment` is this program's own, without the settings' `env`.
    pub fn new(program: Option<&Path>, environment: &Environment, sandbox: &Sandbox) -> Result<Self, LiveError> {
        let unavailable = |why: String| Err(LiveError::Unavailable(why));
        let program = match program.map(|it| environment.absolute(it)).or_else(|| environment.find_program("claude")) {
            None => return unavailable("there is no `claude` on PATH; name one with --claude".to_owned()),
            Some(path) if !is_executable(&path) => return unavailable(format!("{} is not a program", path.display())),
            Some(path) => path,
        };
        if !sandbox.can_hold_live() {
            return unavailable("--live needs a loopback of its own, which Landlock cannot give. Install bubblewrap, or pass --no-sandbox".to_owned());
        }
        // Claude Code reads the platform's managed folder wherever hookproof is told to look, so the safeguards must too.
        let mut environment = environment.clone();
        environment.variables.remove(std::ffi::OsStr::new("HOOKPROOF_MANAGED_DIR"));
        Ok(Self { program, environment })
    }

    /// Whether a session can be made to send this event without running a tool.
    pub(crate) fn can_send(payload: &Payload, registry: &Registry) -> Result<(), LiveError> {
        let why = match payload.event {
            _ if registry.launch.interactive => "a live session is never interactive".to_owned(),
            _ if registry.launch.skills.len() > 1 => "a live session can invoke only one skill".to_owned(),
            Event::PreToolUse => return Ok(()),
            Event::UserPromptSubmit | Event::Stop | Event::SessionStart
                if payload.cwd == registry.launch.project_dir =>
            {
                return Ok(());
            }
            Event::UserPromptSubmit | Event::Stop | Event::SessionStart => {
                "only a tool call can be sent from another folder".to_owned()
            }
            event if event.is_tool_event() => format!("{event} cannot be reached without the risk that the call runs"),
            event => format!("a scripted session cannot bring about {event}"),
        };
        Err(LiveError::Unsupported(why))
    }

    /// Has Claude Code meet the payload's event. `extra` are variables that hooks must get whatever the settings say.
    pub(crate) fn observe(
        &self,
        cell: &Cell<'_>,
        registry: &Registry,
        payload: &Payload,
        extra: &BTreeMap<String, String>,
    ) -> Result<Observation, LiveError> {
        Self::can_send(payload, registry)?;
        let session = self.session(cell, registry, payload, extra)?;
        let recording = cell.drive(session).map_err(|error| LiveError::Failed(error.to_string()))?;
        read(&recording, registry, payload)
    }

    fn session(
        &self,
        cell: &Cell<'_>,
        registry: &Registry,
        payload: &Payload,
        extra: &BTreeMap<String, String>,
    ) -> Result<Session, LiveError> {
        let launch = &registry.launch;
        let call = payload.call().map(|call| ToolUse {
            id: model::CALL_ID.to_owned(),
            name: call.tool.to_owned(),
            input: call.input.clone(),
        });
        let safeguards = Safeguards::new(registry, call.as_ref(), extra, cell.is_private());
        safeguards.check(&self.environment, registry, payload)?;
        let moves = (payload.cwd != launch.project_dir).then(|| {
            let command = format!("cd {}", hookproof_shell::quote(&payload.cwd.to_string_lossy()));
            ToolUse { id: safeguards.pass.clone(), name: "Bash".to_owned(), input: json!({"command": command}) }
        });

        let sources: Vec<_> = launch.setting_sources.iter().map(Scope::to_string).collect();
        let mut args = vec![
            format!("--setting-sources={}", sources.join(",")),
            format!("--permission-mode={}", registry.permission_mode()),
        ];
        args.extend(
            launch.plugin_dirs.iter().map(|dir| format!("--plugin-dir={}", launch.project_dir.join(dir).display())),
        );
        args.extend(launch.agent.iter().map(|agent| format!("--agent={agent}")));
        args.extend(launch.bare.then(|| "--bare".to_owned()));
        let typed =
            payload.fields.get("prompt").and_then(Value::as_str).filter(|_| payload.event == Event::UserPromptSubmit);
        let prompt = typed.map(str::to_owned).or_else(|| launch.skills.first().map(|skill| format!("/{skill}")));

        let own = self
            .environment
            .variables
            .iter()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
        // The marks of a session that this program itself runs in would make Claude Code act as its child.
        let is_inherited = |name: &str| {
            [
                "CLAUDECODE",
                "CLAUDE_CODE_CHILD_SESSION",
                "CLAUDE_CODE_ENTRYPOINT",
                "CLAUDE_CODE_SESSION_ID",
                "CLAUDE_PROJECT_DIR",
            ]
            .contains(&name)
        };
        let hook_time =
            registry.hooks.iter().filter(|hook| hook.is_loaded()).filter_map(|hook| hook.handler.timeout).max();
        Ok(Session {
            program: self.program.clone(),
            args,
            cwd: launch.project_dir.clone(),
            variables: own.filter(|(name, _)| !is_inherited(name)).collect(),
            config_dir: self.environment.config_dir().filter(|_| !launch.project_only),
            settings: safeguards.settings,
            prompt: prompt.unwrap_or_else(|| "go".to_owned()),
            // A Stop hook's block shows as one more request than the script needs.
            requests: usize::from(moves.is_some())
                + 1
                + usize::from(matches!(payload.event, Event::PreToolUse | Event::Stop)),
            calls: moves.into_iter().chain(call).collect(),
            may_create_files: cell.is_private(),
            relayed: Vec::new(),
            patience: Duration::from_secs(60) + hook_time.unwrap_or_default().min(Duration::from_secs(120)),
        })
    }
}

/// What a recording says was decided.
fn read(recording: &Recording, registry: &Registry, payload: &Payload) -> Result<Observation, LiveError> {
    let of_type = |subtype: &'static str| recording.events.iter().filter(move |event| event["subtype"] == subtype);
    let version = of_type("init").find_map(|event| event["claude_code_version"].as_str()?.parse().ok());
    let messages =
        recording.last_request.as_array().into_iter().flatten().filter(|message| message["role"] != "assistant");
    let mut told = messages.map(|message| text_of(&message["content"])).collect::<Vec<_>>().join("\n");
    let ended = recording.events.iter().any(|event| event["type"] == "result");
    let failed = |why: String| Err(LiveError::Failed(why));
    if recording.requests == 0 && !(ended && payload.event == Event::UserPromptSubmit) {
        let result = recording.events.iter().rev().find_map(|event| event["result"].as_str());
        return failed(format!("Claude Code never asked the model: {}", result.unwrap_or(&recording.stderr).trim()));
    }
    let decision = match payload.event {
        Event::UserPromptSubmit if recording.requests == 0 => {
            let answers = real_answers(recording, registry, payload);
            if answers.iter().any(|answer| answer.stops) {
                Outcome::of(registry, payload, &answers).decision
            } else {
                Decision::Block
            }
        }
        Event::Stop if recording.requests > 1 => Decision::Block,
        Event::PreToolUse => {
            let in_events =
                recording.events.iter().filter(|event| event["type"] == "user").map(|event| &event["message"]);
            let messages = in_events.chain(recording.last_request.as_array().into_iter().flatten());
            let mut blocks = messages.filter_map(|message| message["content"].as_array()).flatten();
            let result = blocks.find(|block| block["tool_use_id"] == model::CALL_ID);
            let said = result.map(text_of).unwrap_or_default();
            let is_deferred = recording.events.iter().any(|event| event["stop_reason"] == "tool_deferred");
            let is_denied_by_rule = || {
                payload
                    .call()
                    .and_then(|call| registry.restriction_on(&call))
                    .is_some_and(|it| it.decision == Decision::Block)
            };
            told += &said;
            match result {
                _ if is_deferred || recording.asked => {
                    let mut answers = real_answers(recording, registry, payload);
                    answers.retain(|answer| answer.decision != Decision::Block);
                    let outcome = Outcome::of(registry, payload, &answers);
                    told += &outcome.to_model.join("\n");
                    outcome.decision
                }
                None => {
                    return failed(format!(
                        "Claude Code ended before it took the call up: {}",
                        recording.stderr.trim()
                    ));
                }
                Some(block) if block["is_error"] != true => {
                    return failed("the call got past the safeguards, and was carried out".to_owned());
                }
                Some(_) if said.contains("<tool_use_error>") && !is_denied_by_rule() => {
                    let why = said.replace("<tool_use_error>", "").replace("</tool_use_error>", "");
                    return failed(format!("Claude Code turned the call down before any hook saw it: {}", why.trim()));
                }
                // dontAsk mode turns the safeguard's own prompt into a denial.
                Some(_) if said.contains("don't ask mode") => {
                    Outcome::of(registry, payload, &real_answers(recording, registry, payload)).decision
                }
                Some(_) => Decision::Block,
            }
        }
        _ => Decision::None,
    };
    let responses = of_type("hook_response").filter(|event| event["hook_event"] == payload.event.name());
    let complaints = responses.filter_map(|event| event["stderr"].as_str()).collect();
    Ok(Observation { decision, told, complaints, version })
}

/// The answers that the hooks of the event really gave, but for the safeguard's.
fn real_answers(recording: &Recording, registry: &Registry, payload: &Payload) -> Vec<hookproof_engine::Answer> {
    let is_the_call =
        |event: &Value| event["type"] == "assistant" && event["message"]["content"][0]["id"] == model::CALL_ID;
    let since = recording.events.iter().position(is_the_call).unwrap_or(0);
    let responses = recording.events[since..]
        .iter()
        .filter(|event| event["subtype"] == "hook_response" && event["hook_event"] == payload.event.name());
    let answer = |event: &Value| {
        let text = |key: &str| event[key].as_str().unwrap_or_default();
        let code =
            event["exit_code"].as_i64().and_then(|code| code.try_into().ok()).filter(|code| *code < 200).unwrap_or(0);
        let completion = Completion::exited(code, text("stdout"), text("stderr"));
        (!text("stdout").contains(safeguards::MARK))
            .then(|| read_answer(&registry.launch.release, payload.event, &Handler::command(""), &completion))
    };
    responses.filter_map(answer).collect()
}

/// The text in a message's content, however its blocks nest.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Object(block) => block.get("text").or(block.get("content")).map(text_of).unwrap_or_default(),
        _ => String::new(),
    }
}
