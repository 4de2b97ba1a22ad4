//! The one function that says what a hook's exit status and output mean.

use serde::Serialize;
use serde_json::Value;

use super::{Decision, Output, OutputError};
use crate::changes::{
    DECISION_DECLINES_ELICITATION, DENIAL_BORROWS_REASON, EXIT_2_BEATS_BAD_SCHEMA, EXIT_2_BEATS_WRONG_EVENT,
    LONG_TIMEOUTS, ON_FAILURE, PROMPT_DENIAL_ENDS_TURN, STOP_NAMES_COMMAND,
};
use crate::{Action, Audience, Completion, Ending, Event, Handler, OUTPUT_CAP, Release};

/// What Claude Code takes from one hook.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Answer {
    /// What it decides. [`Decision::Block`] comes only on an event with a veto.
    pub decision: Decision,
    /// The reason that it gave for objecting or asking, which may be empty. An objection on an event without a veto
    /// has a reason and no decision.
    pub reason: Option<String>,
    /// Whether it tells Claude to stop altogether, on an event where that is heeded.
    pub stops: bool,
    /// How it failed, if Claude Code counts it as failed. With `onFailure`, a failure may still block.
    pub failure: Option<String>,
    /// Why its answer is not known, if it is not. That is never a pass.
    pub unknown: Option<String>,
    /// Whether it ran in the background, so that it decides nothing.
    pub in_background: bool,
    /// The input that it wants the tool to get.
    pub updated_input: Option<Value>,
    /// The entry of `to_model` that carries its objection, if one does.
    #[serde(skip)]
    pub(crate) objection: Option<usize>,
    /// What Claude is told.
    pub to_model: Vec<String>,
    /// What the user sees.
    pub to_user: Vec<String>,
    /// How the answer was read, a clause for each step.
    pub notes: Vec<String>,
}

impl Answer {
    /// What Claude is told in the hook's own words: [`Answer::to_model`] without the command that Claude Code puts
    /// before an objection. Look for a message here, since a command may hold the text that it failed to print.
    pub fn own_words(&self) -> impl Iterator<Item = &str> {
        let texts = self.to_model.iter().enumerate();
        texts.map(|(index, text)| self.reason.as_deref().filter(|_| Some(index) == self.objection).unwrap_or(text))
    }
}

/// What Claude Code makes of a handler's ending and output.
///
/// For a `prompt` or an `agent` handler, stdout is the model's `{"ok": …, "reason": …}`.
pub fn read_answer(release: &Release, event: Event, handler: &Handler, completion: &Completion) -> Answer {
    let (stdout, stderr) = (completion.stdout.trim(), completion.stderr.trim());
    let mut reader = Reader { release, event, handler, stdout, stderr, answer: Answer::default() };
    let output = Output::parse(&completion.stdout, event, release);
    match &completion.ending {
        _ if handler.in_background || matches!(output, Output::Background) => {
            reader.background(&completion.ending, &output)
        }
        _ if overflows_timer(handler) && !release.has(LONG_TIMEOUTS) => {
            reader.fail("its timeout is too long for this release's timer, and so runs out at once".to_owned());
        }
        Ending::Unknown(reason) => reader.answer.unknown = Some(reason.clone()),
        _ if matches!(handler.action, Action::Prompt { .. } | Action::Agent { .. }) => {
            reader.model_verdict(&completion.stdout)
        }
        Ending::Exited(0) if event == Event::WorktreeCreate => reader.worktree(completion.stdout.trim().lines().last()),
        Ending::Exited(code) => reader.exit(*code, output),
        Ending::Signalled(signal) => reader.exit(128 + signal, output),
        Ending::Responded(200..300) => match output {
            Output::Json(json) if event == Event::WorktreeCreate => {
                reader.worktree(json["hookSpecificOutput"]["worktreePath"].as_str())
            }
            Output::Text(text) => reader.fail(format!("its response is not JSON: {text:.200}")),
            output => reader.exit(0, output),
        },
        ending @ (Ending::Responded(_) | Ending::TimedOut(_) | Ending::NotStarted(_)) => {
            reader.fail(ending.to_string())
        }
    }
    reader.answer
}

/// JavaScript's timers count milliseconds in 31 bits.
fn overflows_timer(handler: &Handler) -> bool {
    handler.timeout.is_some_and(|timeout| timeout.as_millis() >= 1 << 31)
}

/// How an objection is made. Claude Code puts the hook's command before the text of one made by its status.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Via {
    Status,
    Json,
}

struct Reader<'a> {
    release: &'a Release,
    event: Event,
    handler: &'a Handler,
    stdout: &'a str,
    stderr: &'a str,
    answer: Answer,
}

impl Reader<'_> {
    fn note(&mut self, clause: impl Into<String>) {
        self.answer.notes.push(clause.into());
    }

    fn tell(&mut self, audience: Audience, text: &str) {
        match audience {
            _ if text.is_empty() => {}
            Audience::Claude => self.answer.to_model.push(text.to_owned()),
            Audience::User => self.answer.to_user.push(text.to_owned()),
            Audience::Nobody => {}
        }
    }

    /// Passes on text that is subject to the cap, past which only a preview is shown.
    fn tell_capped(&mut self, audience: Audience, text: &str) {
        const PREVIEW: usize = 2_000;
        let length = text.encode_utf16().count();
        if length <= OUTPUT_CAP {
            return self.tell(audience, text);
        }
        self.note(format!("its {length} characters are past the cap of {OUTPUT_CAP}, so only a preview is passed on"));
        let preview: String = text.chars().take(PREVIEW).collect();
        self.tell(audience, &format!("{preview}\n[the rest is saved to a file]"));
    }

    fn exit(&mut self, code: i32, output: Output) {
        let spec = self.event.spec();
        match output {
            Output::Invalid(error) => self.invalid(code, &error),
            Output::Json(json) => {
                self.json(&json);
                match code {
                    0 => {}
                    _ if self.answer.reason.is_some() && self.answer.decision != Decision::Ask => {}
                    2 => self.exit_2(),
                    _ if self.fails_closed() => {
                        self.answer = Answer { stops: self.answer.stops, ..Answer::default() };
                        self.fail(self.describe_exit(code));
                    }
                    _ => self.note(format!("valid JSON counts on every exit status, so exit {code} is no error")),
                }
            }
            Output::Empty if code == 2 && self.is_missing_script() => {
                self.note("exit 2 with a missing-file message and no stdout is taken for a missing script");
                self.fail(self.describe_exit(code));
            }
            Output::Text(text) if code == 0 && spec.stdout_to == Audience::Claude => {
                self.note("plain stdout becomes context");
                self.tell_capped(Audience::Claude, &text);
            }
            output => {
                if let Output::Text(text) = output {
                    let hint = if text.contains('{') {
                        "stdout is not one JSON object and nothing else"
                    } else {
                        "stdout is plain text"
                    };
                    self.note(format!("{hint}, so it reaches only the debug log"));
                }
                match code {
                    0 if self.stderr.is_empty() => {}
                    0 => self.note("on exit 0, stderr reaches only the debug log"),
                    2 => self.exit_2(),
                    _ => self.fail(self.describe_exit(code)),
                }
            }
        }
    }

    fn describe_exit(&self, code: i32) -> String {
        if self.stderr.is_empty() { format!("exit {code}") } else { format!("exit {code}: {}", self.stderr) }
    }

    /// `python3 gone.py` exits 2, which would otherwise keep Claude working for ever, or let a broken plugin erase every
    /// prompt.
    fn is_missing_script(&self) -> bool {
        let stderr = self.stderr.to_lowercase();
        let would_trap =
            !self.event.spec().heeds_on_failure || self.event == Event::UserPromptSubmit && self.handler.from_plugin;
        would_trap && ["no such file", "can't open"].iter().any(|phrase| stderr.contains(phrase))
    }

    fn invalid(&mut self, code: i32, error: &OutputError) {
        let stderr = if code == 0 { "" } else { self.stderr };
        let failure = match error {
            OutputError::WrongEvent(named) => return self.wrong_event(code, error, *named),
            OutputError::Syntax(_) if code != 2 => format!("{error}\n{stderr}"),
            OutputError::Schema(_) if code != 2 || !self.release.has(EXIT_2_BEATS_BAD_SCHEMA) => {
                format!("{error}\n{}\n{stderr}", self.stdout)
            }
            _ => {
                self.note(error.to_string());
                return self.exit_2();
            }
        };
        self.fail(failure.trim_end().to_owned());
    }

    /// The complaint takes the place of stderr. As a failure, it quotes what is left of the JSON once the named event's
    /// schema has been applied.
    fn wrong_event(&mut self, code: i32, error: &OutputError, named: Event) {
        let mut json: Value = serde_json::from_str(self.stdout.trim_start_matches('\u{feff}')).unwrap_or_default();
        if let Some(specific) = json.get_mut("hookSpecificOutput").and_then(Value::as_object_mut) {
            specific.retain(|key, _| named.spec().output.unwrap_or_default().iter().any(|field| field.name == key));
        }
        let says_block = json["decision"] == "block" && self.heeds_decision();
        if code == 2 && !self.event.spec().heeds_exit_2 {
            self.note(error.to_string());
            return self.exit_2();
        }
        let exits_2 = code == 2 && self.event == Event::PreToolUse;
        if !((says_block || exits_2) && self.release.has(EXIT_2_BEATS_WRONG_EVENT)) {
            return self.fail(format!("{error}\n{json}"));
        }
        self.note(error.to_string());
        if says_block {
            self.object(Via::Json, "`\"decision\": \"block\"`", json["reason"].as_str().unwrap_or_default());
        } else {
            self.object(Via::Status, "exit 2", &error.to_string());
        }
    }

    fn exit_2(&mut self) {
        if self.event.spec().heeds_exit_2 {
            self.object(Via::Status, "exit 2", self.stderr);
        } else {
            self.note(format!("exit 2 means nothing on {}", self.event));
        }
    }

    /// Blocks, or on an event without a veto, passes the reason on.
    fn object(&mut self, via: Via, how: &str, reason: &str) {
        let spec = self.event.spec();
        if spec.veto.is_some() {
            self.answer.decision = Decision::Block;
            self.note(format!("{how} blocks{}", if reason.is_empty() { ", with no reason given" } else { "" }));
        } else {
            self.note(format!("{how} cannot block {}", self.event));
        }
        self.answer.reason = Some(reason.to_owned());
        // No decision rests on this, so an unrecorded release raises no doubt.
        let names_command = via == Via::Status
            || !self.event.has_veto()
            || self.event.is_stop() && self.release.version() >= STOP_NAMES_COMMAND.since;
        let told = self.answer.to_model.len();
        if names_command {
            let reason = if reason.is_empty() { "(no reason given)" } else { reason };
            self.tell(spec.objection_to, &format!("[{}]: {reason}", self.handler.action.summary()));
        } else {
            self.tell(spec.objection_to, reason);
        }
        self.answer.objection = (self.answer.to_model.len() > told).then_some(told);
    }

    fn fails_closed(&self) -> bool {
        self.event == Event::WorktreeCreate
            || self.handler.blocks_on_failure && self.event.spec().heeds_on_failure && self.release.has(ON_FAILURE)
    }

    fn fail(&mut self, how: String) {
        if self.fails_closed() {
            self.object(Via::Status, "the failure", &how);
        } else {
            self.note(format!("it failed, which does not block: {}", how.lines().next().unwrap_or_default()));
            if self.event.spec().notices_to == Audience::User {
                self.tell(
                    Audience::User,
                    &format!("{} hook error: {}", self.event, how.lines().next().unwrap_or_default()),
                );
            }
        }
        self.answer.failure = Some(how);
    }

    fn json(&mut self, json: &Value) {
        let spec = self.event.spec();
        // Only the fields that this event's schema knows have any effect.
        let specific = |name: &str| {
            let is_known = spec.output.is_some_and(|fields| fields.iter().any(|field| field.name == name));
            if is_known { &json["hookSpecificOutput"][name] } else { &Value::Null }
        };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        self.note_unknown_keys(json);
        if json["continue"] == false {
            self.answer.stops = spec.heeds_continue;
            self.note(if spec.heeds_continue {
                "`continue: false` stops Claude"
            } else {
                "`continue: false` is ignored here"
            });
            self.tell(if spec.heeds_continue { Audience::User } else { Audience::Nobody }, &text(&json["stopReason"]));
        }
        self.tell_capped(spec.notices_to, &text(&json["systemMessage"]));

        let (permission, own_reason) =
            (specific("permissionDecision").as_str(), text(specific("permissionDecisionReason")));
        let is_skill_command = self.event == Event::PreSkillShellCommand;
        let refuses = permission == Some("deny")
            || is_skill_command
                && (matches!(permission, Some("ask" | "defer")) || specific("updatedInput").is_object());
        if refuses {
            let borrows =
                own_reason.is_empty() && json["reason"].is_string() && self.release.has(DENIAL_BORROWS_REASON);
            self.object(Via::Json, "the JSON `deny`", &if borrows { text(&json["reason"]) } else { own_reason });
        } else if json["decision"] == "block" && self.heeds_decision() {
            let is_replaced =
                permission.is_none() && !own_reason.is_empty() && !self.release.has(DENIAL_BORROWS_REASON);
            let reason = if is_replaced { own_reason } else { text(&json["reason"]) };
            self.object(Via::Json, "`\"decision\": \"block\"`", &reason);
        } else if json["decision"] == "block" {
            self.note(format!("`\"decision\": \"block\"` is ignored on {}", self.event));
        } else if !is_skill_command {
            let approves = json["decision"] == "approve" && self.event == Event::PreToolUse;
            self.permit(permission.or(approves.then_some("allow")), own_reason);
            self.answer.updated_input = specific("updatedInput").as_object().cloned().map(Value::Object);
        }
        self.permission_request(specific("decision"));
        if matches!(specific("action").as_str(), Some("decline" | "cancel")) {
            self.object(Via::Json, "its `action`", "");
        }
        self.context(&text(specific("additionalContext")));
    }

    fn heeds_decision(&self) -> bool {
        let is_elicitation = matches!(self.event, Event::Elicitation | Event::ElicitationResult);
        self.event.spec().heeds_decision && (!is_elicitation || self.release.has(DECISION_DECLINES_ELICITATION))
    }

    fn permit(&mut self, permission: Option<&str>, reason: String) {
        self.answer.decision = match permission {
            Some("allow") => Decision::Allow,
            Some("ask") => Decision::Ask,
            Some("defer") => Decision::Defer,
            _ => return,
        };
        self.note(format!("its JSON says {}", self.answer.decision));
        if self.answer.decision == Decision::Ask {
            self.tell(Audience::User, &reason);
            self.answer.reason = Some(reason);
        }
    }

    fn permission_request(&mut self, decision: &Value) {
        if decision["behavior"] == "deny" {
            self.object(Via::Json, "the JSON `deny`", decision["message"].as_str().unwrap_or_default());
            self.answer.stops = decision["interrupt"] == true;
        } else if decision["behavior"] == "allow" {
            self.permit(Some("allow"), String::new());
            self.answer.updated_input = decision.get("updatedInput").cloned();
        }
    }

    fn context(&mut self, context: &str) {
        if context.is_empty() || self.event == Event::Notification {
            return;
        }
        self.tell_capped(Audience::Claude, context);
        if self.event.is_stop() {
            self.answer.decision = Decision::Block;
            self.note("`additionalContext` keeps Claude working, as a block does");
        } else {
            self.note("`additionalContext` goes to Claude");
        }
    }

    fn note_unknown_keys(&mut self, json: &Value) {
        let specific_fields = self.event.spec().output.unwrap_or_default();
        for (object, fields, prefix) in
            [(json, crate::ANSWER_FIELDS, ""), (&json["hookSpecificOutput"], specific_fields, "hookSpecificOutput.")]
        {
            let keys = object.as_object().into_iter().flat_map(serde_json::Map::keys);
            for key in
                keys.filter(|key| *key != "hookEventName" && fields.iter().all(|field| field.name != *key)).take(5)
            {
                self.note(format!("`{prefix}{key}` means nothing there on {}", self.event));
            }
        }
    }

    fn worktree(&mut self, path: Option<&str>) {
        match path {
            Some(path) => self.note(format!("the worktree is {}", path.trim())),
            None => self.fail("it printed no path".to_owned()),
        }
    }

    fn background(&mut self, ending: &Ending, output: &Output) {
        self.answer.in_background = true;
        self.note("it runs in the background, so Claude Code goes on without its answer");
        if self.handler.rewakes && *ending == Ending::Exited(2) {
            self.note("its exit 2 wakes Claude afterwards");
        } else if matches!(output, Output::Json(json) if json["hookSpecificOutput"]["additionalContext"].is_string() || json["systemMessage"].is_string())
        {
            self.note("its message reaches Claude on a later turn");
        }
    }

    fn model_verdict(&mut self, stdout: &str) {
        let verdict: Value = serde_json::from_str(stdout).unwrap_or_default();
        let Some(is_fine) = verdict["ok"].as_bool() else {
            return self.fail("the model's answer has no `ok`".to_owned());
        };
        let goes_on = !matches!(self.handler.action, Action::Prompt { continue_on_block: false, .. });
        let is_prompt = matches!(self.handler.action, Action::Prompt { .. });
        if is_fine
            || !self.event.spec().heeds_decision
            || is_prompt && self.event.is_stop() && verdict["impossible"] == true
        {
            return self.note("the model's answer changes nothing");
        }
        self.object(Via::Json, "the model's `\"ok\": false`", verdict["reason"].as_str().unwrap_or_default());
        self.answer.stops = !goes_on
            && match self.event {
                Event::PreToolUse => self.release.has(PROMPT_DENIAL_ENDS_TURN),
                event => matches!(event, Event::PostToolUse | Event::TeammateIdle),
            };
    }
}
