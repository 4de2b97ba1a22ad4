//! Calls from the user's history, put to today's hooks: [`why`] for one of them, [`Replay`] for all.

mod inquiry;
mod replay;
mod respell;
mod symptom;
mod why;

use std::path::Path;

use hookproof_config::{Expectation, Test};
use hookproof_engine::{Event, Payload, Registry, Tool};
use hookproof_history::{History, Logs, Occasion, Profile, Purpose, Roster, Sessions, mask_json, summarise};
use hookproof_lint::{Intent, Project, Target};
use hookproof_runtime::OwnHook;
use hookproof_script::Facts;
pub use replay::{Change, ChangeKind, PastCall, Replay, Replayed};
use serde_json::Value;
pub use why::{Cause, Conclusion, Explanation, last_call, why};

/// A project's past, with what reading its hooks found out about each.
pub fn history_of<'a>(project: &'a Project, sessions: &'a Sessions, logs: &Logs) -> History<'a> {
    History::new(Roster::new(&project.registry, |index| profile(&project.target(index))), sessions, logs)
}

fn profile(target: &Target<'_>) -> Profile {
    let name = match OwnHook::within(&target.hook.handler) {
        Some(OwnHook::Wrap(wrapped)) => wrapped.name,
        _ => target.name(),
    };
    let mut profile = profile_of(name, target.hook.event, target.intent, target.facts);
    if profile.purpose == Purpose::Observer && target.gap().is_some() {
        profile.purpose = Purpose::Unknown;
    }
    profile
}

fn profile_of(name: String, event: Event, intent: &Intent, facts: &Facts) -> Profile {
    let mut refusals: Vec<_> = intent.refusal_texts(facts).collect();
    refusals.sort();
    refusals.dedup();
    let purpose = if intent.is_gate { Purpose::Gate } else { Purpose::Observer };
    Profile { name, purpose, refusals, is_too_late: intent.is_gate && !event.has_veto() }
}

/// The payload of a past call. If its directory has gone, Claude is taken to be in the project's.
fn payload_of(occasion: &Occasion, event: Event, registry: &Registry) -> Payload {
    let mut payload = occasion.payload(event, registry);
    if !payload.cwd.is_dir() {
        payload.cwd.clone_from(&registry.launch.project_dir);
        payload.set("cwd", payload.cwd.to_string_lossy().into_owned());
    }
    payload
}

/// The command, path or URL of a payload's call.
fn subject_of(payload: &Payload) -> String {
    payload.call().map(|call| summarise(call.tool, call.input)).unwrap_or_default()
}

/// A test that repeats a past call. Test files are committed, so its secrets are masked, and a path in the project is
/// made relative.
pub fn test_of(occasion: &Occasion, expect: Expectation, project: &Path) -> Test {
    const LONGEST_NAME: usize = 60;
    let (tool, cwd) = (occasion.tool(), &occasion.context.cwd);
    let inside = |path: &Path, dir: &Path| Some(path.strip_prefix(dir).ok()?.to_string_lossy().replace('\\', "/"));
    let subfolder = inside(cwd, project).filter(|path| !path.is_empty() && cwd.is_dir());
    let base = if subfolder.is_some() { cwd } else { project };
    let mut input = occasion.input().as_object().cloned().unwrap_or_default();
    let path_field = Tool::named(tool).and_then(|tool| tool.primary).filter(|field| field.ends_with("_path"));
    if let Some(Value::String(path)) = path_field.and_then(|field| input.get_mut(field)) {
        *path = inside(Path::new(path), base).unwrap_or_else(|| path.clone());
    }
    if tool == "Bash" {
        input.shift_remove("description");
    }
    let input = mask_json(&input.into());
    let summary = summarise(tool, &input).split_whitespace().collect::<Vec<_>>().join(" ");
    let summary: String = summary.chars().filter(|it| !it.is_control()).take(LONGEST_NAME).collect();
    let verb = match expect {
        Expectation::Block => "blocks",
        Expectation::Ask => "asks about",
        Expectation::Allow => "allows",
        Expectation::Pass => "passes",
    };
    let mut input = input.as_object().cloned().unwrap_or_default();
    let bash = input.get("command").and_then(Value::as_str).filter(|_| tool == "Bash").map(str::to_owned);
    if bash.is_some() {
        input.shift_remove("command");
    }
    Test {
        name: if bash.is_some() { format!("{verb} {summary}") } else { format!("{verb} {tool} {summary}") },
        tool: bash.is_none().then(|| tool.to_owned()),
        input: Some(input).filter(|input| bash.is_none() || !input.is_empty()),
        bash,
        cwd: subfolder,
        expect,
        ..Test::default()
    }
}
