//! The JSON that an event sends to its hooks.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::changes::MODEL_IN_PAYLOAD;
use crate::{Call, Event, Moment, Registry, Tool, ToolKind, normalise};

/// The session that made-up payloads belong to.
pub const SESSION_ID: &str = "00000000-0000-4000-8000-000000000000";

/// One event with its payload.
#[derive(Debug, Clone, PartialEq)]
pub struct Payload {
    /// The event.
    pub event: Event,
    /// The directory that Claude is in, where hooks start.
    pub cwd: PathBuf,
    /// What hooks are sent.
    pub fields: Map<String, Value>,
}

impl Payload {
    /// A complete, typical payload, with Claude in the project's folder. A tool event is about a harmless Bash call.
    pub fn new(event: Event, registry: &Registry) -> Self {
        Self::in_dir(event, registry, &registry.launch.project_dir)
    }

    /// Like [`Payload::new`], with Claude in `cwd`, which may be relative to the project.
    pub fn in_dir(event: Event, registry: &Registry, cwd: &Path) -> Self {
        let cwd = normalise(&registry.launch.project_dir.join(cwd));
        let mut payload = Self { event, cwd, fields: Map::new() };
        let (spec, here) = (event.spec(), payload.cwd.to_string_lossy().into_owned());
        payload.set("session_id", SESSION_ID);
        payload.set("transcript_path", transcripts_dir(registry).join(format!("{SESSION_ID}.jsonl")).to_string_lossy());
        payload.set("cwd", here.as_str());
        if spec.moment >= Moment::Session {
            payload.set("prompt_id", "00000000-0000-4000-8000-000000000001");
        }
        if matches!(spec.moment, Moment::Prompt | Moment::Turn) {
            payload.set("permission_mode", registry.permission_mode().to_string());
        }
        if let Some(agent) = &registry.launch.agent {
            payload.set("agent_type", agent.as_str());
        }
        if spec.moment >= Moment::Turn {
            payload.set("effort", json!({"level": "medium"}));
            // No verdict rests on these, so an unrecorded release raises no doubt.
            if registry.launch.release.version() >= MODEL_IN_PAYLOAD.since {
                payload.set("model", "claude-opus-5-6");
                payload.set("context_window", json!({"context_window_size": 1_000_000}));
            }
        }
        payload.set("hook_event_name", event.name());
        for (name, sample) in spec.payload.iter().filter_map(|field| Some((field.name, field.sample?))) {
            match serde_json::from_str(sample).unwrap_or_default() {
                Value::String(text) => payload.set(name, text.replace("$CWD", &here)),
                value => payload.set(name, value),
            }
        }
        payload.set_call("Bash", None, registry);
        payload
    }

    /// Sets one field.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.fields.insert(name.to_owned(), value.into());
    }

    /// Sets the field at a dotted path such as `tool_input.timeout`. The text is taken for JSON if it parses, unless
    /// the field holds a string now.
    pub fn set_from_text(&mut self, path: &str, text: &str) {
        let mut keys = path.split('.');
        let first = self.fields.entry(keys.next().unwrap_or_default()).or_insert(Value::Null);
        let slot = keys.fold(first, |value, key| {
            if !value.is_object() {
                *value = json!({});
            }
            &mut value[key]
        });
        *slot = serde_json::from_str(text).ok().filter(|_| !slot.is_string()).unwrap_or_else(|| text.into());
    }

    /// Whether the event is about one or more tool calls.
    pub fn takes_call(&self) -> bool {
        self.event.is_tool_event() || self.event == Event::PostToolBatch
    }

    /// Makes the event about this call, with the input tidied as Claude Code tidies it. With no input, a harmless one
    /// is used. On an event that is not about a tool, nothing changes.
    pub fn set_call(&mut self, tool: &str, input: Option<Value>, registry: &Registry) {
        if !self.takes_call() {
            return;
        }
        let (known, name) = (Tool::named(tool), Tool::canonical(tool));
        let sample =
            |json: Option<&str>| json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| json!({}));
        let mut input = input.unwrap_or_else(|| sample(known.map(|tool| tool.sample_input)));
        if let (Some(tool), Some(fields)) = (known, input.as_object_mut()) {
            tidy(tool, fields, &self.cwd, registry.environment.home());
        }
        if self.event == Event::PostToolBatch {
            self.set(
                "tool_calls",
                json!([{"tool_name": name, "tool_input": input, "tool_use_id": "toolu_0", "tool_response": ""}]),
            );
            return;
        }
        if self.event == Event::PostToolUse {
            let mut response = sample(known.map(|tool| tool.sample_response));
            if let Some(path) = response.get_mut("filePath") {
                *path = input["file_path"].clone();
            }
            self.set("tool_response", response);
        }
        self.set("tool_name", name);
        self.set("tool_input", input);
    }

    /// The tool call, on an event that is about one.
    pub fn call(&self) -> Option<Call<'_>> {
        let tool = self.fields.get("tool_name").filter(|_| self.event.is_tool_event())?.as_str()?;
        Some(Call { tool, input: self.fields.get("tool_input").unwrap_or(&Value::Null), cwd: &self.cwd })
    }

    /// What matchers are compared with; `None` when they are ignored.
    pub fn subject(&self) -> Option<&str> {
        let value = self.fields.get(self.event.spec().subject?.field)?.as_str()?;
        if self.event == Event::FileChanged { value.rsplit(['/', '\\']).next() } else { Some(value) }
    }

    /// The JSON text that hooks are sent.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.fields).unwrap_or_default()
    }
}

/// The folder in which Claude Code keeps the project's transcripts.
pub fn transcripts_dir(registry: &Registry) -> PathBuf {
    registry
        .environment
        .config_dir()
        .unwrap_or_default()
        .join("projects")
        .join(project_slug(&registry.launch.project_dir))
}

/// The name of a project's folder of transcripts: its path, with a dash for each UTF-16 unit that is no letter or digit.
pub fn project_slug(project: &Path) -> String {
    let kept = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    project.to_string_lossy().encode_utf16().map(kept).collect()
}

fn tidy(tool: &Tool, input: &mut Map<String, Value>, cwd: &Path, home: Option<&Path>) {
    if tool.name == "Edit" {
        input.entry("replace_all").or_insert(Value::Bool(false));
    }
    let Some(Value::String(text)) = tool.primary.and_then(|field| input.get_mut(field)) else { return };
    match (tool.kind, tool.primary) {
        (ToolKind::Shell, _) => {
            if let Some(rest) = text.strip_prefix(&format!("cd {} && ", cwd.display())) {
                *text = rest.to_owned();
            }
        }
        // A Windows path is left as it is, so that one can be tried on any platform.
        (_, Some("file_path" | "notebook_path")) if text.get(1..3) != Some(":\\") => {
            let path = match (text.trim().strip_prefix("~/"), home) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => cwd.join(text.trim()),
            };
            *text = normalise(&path).to_string_lossy().into_owned();
        }
        _ => {}
    }
}
