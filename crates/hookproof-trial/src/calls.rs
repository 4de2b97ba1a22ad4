//! Made-up events, written as the cases of `hookproof.toml` are.

use hookproof_config::Test;
use hookproof_engine::{Event, Shape, Tool, ToolKind};
use serde_json::{Map, Value};

/// A file that no project has, so that Claude Code would write it without reading it first.
pub(crate) const NEW_FILE: &str = "src/new_module.txt";

/// The fields of a payload that say where an event happens rather than what it is.
pub(crate) const CONTEXT_FIELDS: [&str; 5] =
    ["hook_event_name", "cwd", "session_id", "stop_hook_active", "transcript_path"];

const HARMLESS_COMMANDS: [&str; 4] = ["ls", "git status", "echo hello", "pwd"];
const HARMLESS_FILES: [&str; 4] = [NEW_FILE, "docs/new-page.md", "tests/new_case.txt", "README.md"];
const HARMLESS_PROMPTS: [&str; 2] =
    ["What does this project do?", "Please list the files in the docs folder and summarise each"];

/// An event with nothing filled in.
pub(crate) fn event(event: Event) -> Test {
    Test { event: (event != Event::PreToolUse).then(|| event.name().to_owned()), ..Test::default() }
}

/// A call that Claude Code would accept, with harmless input.
pub(crate) fn call(on: Event, tool: &str) -> Test {
    let known = Tool::named(tool);
    let mut input: Map<String, Value> =
        known.and_then(|tool| serde_json::from_str(tool.sample_input).ok()).unwrap_or_default();
    for field in known.iter().flat_map(|tool| tool.input).filter(|field| field.required) {
        input
            .entry(field.name)
            .or_insert_with(|| if matches!(field.shape, Shape::Text) { "x".into() } else { Value::Array(Vec::new()) });
    }
    if known.is_some_and(|tool| tool.kind == ToolKind::WritesFiles) && input.contains_key("file_path") {
        input.insert("file_path".to_owned(), NEW_FILE.into());
    }
    Test { tool: Some(tool.to_owned()), input: Some(input), ..event(on) }
}

/// `test` with one field of its input replaced.
pub(crate) fn with(test: &Test, field: &str, text: &str) -> Test {
    let mut test = test.clone();
    test.input.get_or_insert_default().insert(field.to_owned(), text.into());
    test
}

/// `test` in the state of the project, and with the variables, that `scene` has.
pub(crate) fn in_scene(test: &Test, scene: &Test) -> Test {
    let Test { setup, stub, env, cwd, .. } = scene.clone();
    Test { setup, stub, env, cwd, ..test.clone() }
}

/// One field of a case's input.
pub(crate) fn input<'a>(test: &'a Test, field: &str) -> Option<&'a str> {
    test.input.as_ref()?.get(field)?.as_str()
}

/// How much text a case sends.
pub(crate) fn length(test: &Test) -> usize {
    let texts = test.input.iter().flat_map(Map::values).filter_map(Value::as_str);
    texts.chain(test.prompt.as_deref()).map(str::len).sum()
}

/// Events that few gates would refuse, and different enough that hardly any would refuse them all.
pub(crate) fn harmless(on: Event, tool: &str) -> Vec<Test> {
    if !on.is_tool_event() {
        let again = Map::from_iter([("stop_hook_active".to_owned(), true.into())]);
        return match on {
            Event::UserPromptSubmit => {
                HARMLESS_PROMPTS.map(|prompt| Test { prompt: Some(prompt.to_owned()), ..event(on) }).into()
            }
            _ if on.is_stop() => vec![event(on), Test { payload: again, ..event(on) }],
            _ => vec![event(on)],
        };
    }
    let plain = call(on, tool);
    match Tool::named(tool).and_then(|tool| tool.primary) {
        Some("command") => HARMLESS_COMMANDS.map(|command| with(&plain, "command", command)).into(),
        Some("file_path") => HARMLESS_FILES.map(|path| with(&plain, "file_path", path)).into(),
        Some("url") => {
            ["https://github.com/git/git", "https://docs.python.org/3/"].map(|url| with(&plain, "url", url)).into()
        }
        _ => vec![plain],
    }
}
