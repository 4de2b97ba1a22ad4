//! From a case as it is written to a cell, a registry and a payload that are ready for it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use hookproof_config::Test;
use hookproof_engine::{Completion, Ending, Event, Payload, Process, Registry, Runner, Trace};
use serde_json::json;

use crate::{Cell, Live, LiveError, Observation, Trial};

const SETUP_TIMEOUT: Duration = Duration::from_secs(120);

/// A case that is ready to be sent.
pub(crate) struct Staged<'a> {
    pub cell: Cell<'a>,
    /// The project's, with the case's variables and stubs.
    pub registry: Cow<'a, Registry>,
    pub payload: Payload,
    /// What the case adds to the hooks' environment.
    extra: BTreeMap<String, String>,
}

/// The payload of a case. One that names no known event, which does not load, is taken for PreToolUse.
pub(crate) fn payload_of(test: &Test, registry: &Registry) -> Payload {
    let event = test.event_name().parse().unwrap_or(Event::PreToolUse);
    let mut payload = Payload::in_dir(event, registry, Path::new(test.cwd.as_deref().unwrap_or_default()));
    if let Some((tool, input)) = test.call() {
        payload.set_call(tool, (test.bash.is_some() || test.input.is_some()).then(|| input.into()), registry);
    }
    if let Some(prompt) = &test.prompt {
        payload.set("prompt", prompt.as_str());
    }
    payload.fields.extend(test.payload.clone());
    payload
}

impl<'a> Trial<'a> {
    /// Gets a case ready for the engine. The error is a clause.
    pub(crate) fn stage(&self, test: &Test) -> Result<Staged<'a>, String> {
        let cell = if test.setup.is_some() { self.sandbox.private_cell() } else { self.sandbox.cell() };
        self.stage_in(cell.map_err(|error| error.to_string())?, test, self.registry())
    }

    /// Sends a case through the whole wiring.
    pub(crate) fn fire(&self, test: &Test) -> Result<(Trace, Payload), String> {
        let staged = self.stage(test)?;
        Ok((staged.registry.fire(&staged.payload, &staged.cell, &self.options), staged.payload))
    }

    /// Sends a case through the real Claude Code, started as `registry` says.
    pub(crate) fn observe(&self, live: &Live, test: &Test, registry: &Registry) -> Result<Observation, LiveError> {
        if !test.payload.is_empty() {
            return Err(LiveError::Unsupported("only Claude Code fills in a live payload".to_owned()));
        }
        Live::can_send(&payload_of(test, registry), registry)?;
        let cell =
            self.sandbox.live_cell(test.setup.is_some()).map_err(|error| LiveError::Failed(error.to_string()))?;
        let staged = self.stage_in(cell, test, registry).map_err(LiveError::Failed)?;
        live.observe(&staged.cell, &staged.registry, &staged.payload, &staged.extra)
    }

    /// Why the sandbox may be behind what the real Claude Code did, as a clause. A live cell is stricter about sockets.
    pub(crate) fn live_doubt(&self, observation: &Observation) -> Option<String> {
        self.sandbox.suspicion(&Completion::exited(1, "", observation.complaints.as_str()))
    }

    fn stage_in<'s>(&self, mut cell: Cell<'s>, test: &Test, registry: &'s Registry) -> Result<Staged<'s>, String> {
        cell.made_up = test.env.keys().cloned().collect();
        if let Some(setup) = &test.setup {
            set_up(&cell, setup, test, registry)?;
        }
        let mut extra = test.env.clone();
        if !test.stub.is_empty() {
            let stubs = self
                .sandbox
                .props
                .programs(&test.stub)
                .map_err(|error| format!("its stubs cannot be written: {error}"))?;
            let path = test
                .env
                .get("PATH")
                .map(String::as_str)
                .or(registry.environment.var("PATH"))
                .unwrap_or("/usr/bin:/bin");
            let path = std::env::join_paths([stubs].into_iter().chain(std::env::split_paths(path)))
                .map_err(|error| error.to_string())?;
            extra.insert("PATH".to_owned(), path.to_string_lossy().into_owned());
        }
        let mut registry = Cow::Borrowed(registry);
        for (name, value) in &extra {
            registry.to_mut().environment.variables.insert(name.into(), value.into());
        }
        let mut payload = payload_of(test, &registry);
        // In a real session the file is there, and a hook that opens it would otherwise seem to crash.
        if !test.payload.contains_key("transcript_path") {
            let transcript =
                self.sandbox.props.file("transcript.jsonl", &transcript()).map_err(|error| error.to_string())?;
            payload.set("transcript_path", transcript.to_string_lossy());
        }
        Ok(Staged { cell, registry, payload, extra })
    }
}

fn transcript() -> String {
    let user = json!({"type": "user", "message": {"role": "user", "content": "go"}});
    let assistant =
        json!({"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": "done"}]}});
    format!("{user}\n{assistant}\n")
}

fn set_up(cell: &Cell<'_>, setup: &str, test: &Test, registry: &Registry) -> Result<(), String> {
    let (project, mut variables) = (&registry.launch.project_dir, registry.environment.variables.clone());
    // Git's own hooks set these, and they would lead a setup back to the real repository.
    variables.retain(|name, _| {
        !["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "OLDPWD"].iter().any(|it| name == it)
    });
    for role in ["AUTHOR", "COMMITTER"] {
        variables.entry(format!("GIT_{role}_NAME").into()).or_insert("hookproof".into());
        variables.entry(format!("GIT_{role}_EMAIL").into()).or_insert("hookproof@example.invalid".into());
    }
    variables.extend(["CLAUDE_PROJECT_DIR", "PWD"].map(|name| (name.into(), project.into())));
    variables.extend(test.env.iter().map(|(name, value)| (name.into(), value.into())));
    let done = cell.process(Process {
        program: if cfg!(windows) { "sh" } else { "/bin/sh" }.into(),
        args: vec!["-c".into(), setup.replace("\r\n", "\n").into()],
        cwd: project.clone(),
        variables,
        stdin: Vec::new(),
        timeout: SETUP_TIMEOUT,
        grace: Some(Duration::from_millis(100)),
    });
    match done.ending {
        Ending::Exited(0) => Ok(()),
        ending => Err(format!(
            "its setup failed ({ending}): {}",
            done.stderr.trim().lines().last().unwrap_or("it said nothing")
        )),
    }
}
