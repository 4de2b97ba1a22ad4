//! A tool call, reduced to the commands that it runs and the paths that it touches.

use std::cell::OnceCell;

use hookproof_engine::{Environment, Tool, ToolKind};
use hookproof_shell::{Access, CommandPattern, Doubt, Invocation, Mode, Selection, paths};

use super::protected::resolve;
use crate::payload::{Fields, effects_of};

/// The fields in which MCP tools commonly take a path.
const PATH_FIELDS: [&str; 7] = ["path", "file_path", "filePath", "relative_path", "source", "destination", "paths"];
const WRITING_VERBS: [&str; 11] =
    ["write", "edit", "create", "update", "replace", "insert", "append", "move", "rename", "delete", "remove"];
const READING_VERBS: [&str; 3] = ["read", "content", "view"];

#[derive(Default)]
pub(super) struct Call {
    pub tool: String,
    pub directory: String,
    pub invocations: Vec<Invocation>,
    pub guesses: Vec<Invocation>,
    pub touches: Vec<Touch>,
    pub doubt: Option<Doubt>,
}

/// An access, with the names that its path goes by worked out once for all the rules.
pub(super) struct Touch {
    pub access: Access,
    spellings: OnceCell<Vec<String>>,
}

impl Touch {
    pub fn has_drive(&self) -> bool {
        paths::has_drive(&self.access.path)
    }

    /// The path as written, and with its links resolved if that differs.
    pub fn spellings(&self) -> &[String] {
        self.spellings.get_or_init(|| {
            let mut spellings = vec![paths::normalize(&self.access.path), resolve("", &self.access.path)];
            spellings.dedup();
            spellings
        })
    }
}

impl Call {
    /// The error says what the payload lacks.
    pub fn read(payload: &Fields, environment: &Environment) -> Result<Self, String> {
        if let Some(event) = payload.text("hook_event_name").filter(|event| event != "PreToolUse") {
            return Err(format!("it is for the event {event:.40}, and the gate belongs on PreToolUse"));
        }
        let tool = payload.text("tool_name").filter(|name| !name.is_empty()).ok_or("it has no `tool_name`")?;
        let input = payload.tool_input.as_deref().ok_or("it has no `tool_input`")?;
        let directory = payload.directory(environment);
        let mut call = Self { tool, directory, ..Self::default() };
        let Some(Tool { name, kind, primary: Some(field), .. }) = Tool::named(&call.tool) else {
            call.guess_paths(input, environment);
            return Ok(call);
        };
        let subject = || input.text(field).ok_or(format!("its `tool_input` has no text in `{field}`"));
        match (*name, kind) {
            ("Monitor", _) if input.raw(field).is_none() => {}
            ("Glob" | "LS", _) | (_, ToolKind::Other) => {}
            (_, ToolKind::Shell) => {
                let effects = effects_of(name, &subject()?, &call.directory, environment);
                (call.invocations, call.guesses, call.doubt) = (effects.invocations, effects.guesses, effects.doubt);
                call.touches
                    .extend(effects.accesses.into_iter().map(|access| Touch { access, spellings: OnceCell::new() }));
            }
            ("Grep", _) => {
                let (pattern, glob) = (input.text("pattern").unwrap_or_default(), input.text("glob"));
                let reaches_in = glob.is_some() || input.text("output_mode").is_some_and(|mode| mode == "content");
                let steps = reaches_in.then(|| Selection::searched(&pattern, glob.as_deref()));
                call.touch(Mode::Read, &subject().unwrap_or_default(), steps, environment);
            }
            (_, ToolKind::ReadsFiles) => call.touch(Mode::Read, &subject()?, None, environment),
            (_, ToolKind::WritesFiles) => {
                call.touch(Mode::Write, &subject()?, None, environment);
                // An edit answers with the lines round the change.
                if *name != "Write" {
                    call.touch(Mode::Read, &subject()?, None, environment);
                }
            }
        }
        Ok(call)
    }

    /// The commands of the call that `pattern` names.
    pub fn runs(&self, pattern: &CommandPattern) -> impl Iterator<Item = &Invocation> {
        let guesses = self.guesses.iter().filter(|_| pattern.is_specific());
        self.invocations.iter().chain(guesses).filter(|run| pattern.matches(&run.words))
    }

    /// Goes by the names of an MCP tool and its fields.
    fn guess_paths(&mut self, input: &Fields, environment: &Environment) {
        let Some((_, action)) = self.tool.rsplit_once("__") else { return };
        let action = action.to_lowercase();
        let mode = match () {
            () if WRITING_VERBS.iter().any(|verb| action.contains(verb)) => Mode::Write,
            () if READING_VERBS.iter().any(|verb| action.contains(verb)) => Mode::Read,
            () => return,
        };
        for field in PATH_FIELDS {
            let listed = input.raw(field).and_then(|json| serde_json::from_str::<Vec<String>>(json).ok());
            for path in listed.or_else(|| Some(vec![input.text(field)?])).unwrap_or_default() {
                self.touch(mode, &path, None, environment);
            }
        }
    }

    fn touch(&mut self, mode: Mode, path: &str, within: Option<Selection>, environment: &Environment) {
        // Off Windows, Claude Code takes `C:\x` for a relative path and puts the working directory before it.
        let drive = path.find(":\\").and_then(|colon| path.get(colon.checked_sub(2)?..)?.strip_prefix('/'));
        let path = super::protected::with_home(
            drive
                .filter(|rest| paths::has_drive(rest) && path.starts_with(&format!("{}/{rest}", self.directory)))
                .unwrap_or(path),
            environment,
        );
        let path = paths::absolute(&self.directory, &path);
        let access = Access { mode, path, steps: within.into_iter().collect(), tokens: Vec::new() };
        self.touches.push(Touch { access, spellings: OnceCell::new() });
    }
}
