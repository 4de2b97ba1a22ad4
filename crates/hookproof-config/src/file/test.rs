//! `[[test]]`: the cases of `hookproof test`.

use std::collections::BTreeMap;

use hookproof_engine::Event;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Entry, Fault, Place};

/// One event to send through the hooks, and what must come of it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Test {
    /// Its header in the file.
    #[serde(skip)]
    pub place: Place,
    /// What reports call it.
    pub name: String,
    /// The event. If it is left out: UserPromptSubmit with `prompt`, else PreToolUse.
    pub event: Option<String>,
    /// Short for `tool = "Bash"` and `input = { command = "…" }`.
    pub bash: Option<String>,
    /// The tool that is called.
    pub tool: Option<String>,
    /// The tool's input.
    pub input: Option<Map<String, Value>>,
    /// The prompt that the user submits.
    pub prompt: Option<String>,
    /// Further fields of the payload, such as `stop_hook_active`. They replace those that are filled in.
    #[serde(default, alias = "set", skip_serializing_if = "Map::is_empty")]
    pub payload: Map<String, Value>,
    /// The folder that Claude has moved to, relative to the project.
    pub cwd: Option<String>,
    /// Variables for the hooks' environment.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// A shell command that runs first, on a throwaway view of the project.
    pub setup: Option<String>,
    /// Programs to stand in for, ahead on the hooks' PATH: each name with a shell script.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub stub: BTreeMap<String, String>,
    /// Part of the command, URL or script path of the hook that must be the one to decide.
    pub hook: Option<String>,
    /// What must be decided.
    pub expect: Expectation,
    /// Text that Claude must be told.
    pub says: Option<String>,
}

/// What a test expects the hooks to decide.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Expectation {
    /// The event's action is held back.
    #[default]
    Block,
    /// A person is asked.
    Ask,
    /// A hook approves the call, so that nobody is asked.
    Allow,
    /// No hook objects.
    Pass,
}

impl Test {
    /// The event's name, with the default filled in.
    pub fn event_name(&self) -> &str {
        self.event.as_deref().unwrap_or(if self.prompt.is_some() { "UserPromptSubmit" } else { "PreToolUse" })
    }

    /// The tool and its input, with `bash` written out.
    pub fn call(&self) -> Option<(&str, Map<String, Value>)> {
        let mut input = self.input.clone().unwrap_or_default();
        let Some(command) = &self.bash else { return Some((self.tool.as_deref()?, input)) };
        input.insert("command".to_owned(), command.as_str().into());
        Some((self.tool.as_deref().unwrap_or("Bash"), input))
    }
}

impl Entry for Test {
    const HEADER: &'static str = "test";

    fn set_place(&mut self, place: Place) {
        self.place = place;
    }

    fn validate(&self, _earlier: &[Self]) -> Result<(), Fault> {
        Fault::unless(!self.name.trim().is_empty(), "name", "a test's name cannot be empty")?;
        let name = self.event_name();
        let event: Event = name.parse().map_err(|_| {
            let hint = Event::meant_by(name).map_or(String::new(), |meant| format!("; write \"{meant}\""));
            Fault::new("event", format!("there is no event {name:?}{hint}"))
        })?;
        let takes = |field: &str| event.spec().payload.iter().any(|known| known.name == field);
        Fault::unless(self.prompt.is_none() || takes("prompt"), "prompt", "this event carries no prompt")?;
        let has_call = self.bash.is_some() || self.tool.is_some();
        Fault::unless(has_call || self.input.is_none(), "input", "`input` needs a `tool`")?;
        let repeats_command =
            self.bash.is_some() && self.input.as_ref().is_some_and(|input| input.contains_key("command"));
        Fault::unless(!repeats_command, "bash", "the command is given twice, by `bash` and by `input`")?;
        Fault::unless(
            !(has_call && self.prompt.is_some()),
            "prompt",
            "a test sends a prompt or a tool call, not both",
        )?;
        let sends_something = has_call || self.event_name() != "PreToolUse";
        Fault::unless(sends_something, "", "this test sends nothing; give it `bash`, `tool`, `prompt` or `event`")?;
        if let Some(name) = self.env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
            return Err(Fault::new("env", format!("{name:?} cannot be the name of a variable")));
        }
        // The name becomes a file's, so it must not lead out of the folder of stubs.
        if let Some(name) =
            self.stub.keys().find(|name| matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\\', ':']))
        {
            return Err(Fault::new("stub", format!("{name:?} is not a program's bare name")));
        }
        Fault::unless(self.says.as_deref() != Some(""), "says", "an empty `says` would always pass")?;
        Fault::unless(self.hook.as_deref() != Some(""), "hook", "an empty `hook` would match every hook")
    }
}
