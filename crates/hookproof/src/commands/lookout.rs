//! `hookproof lookout`: the plugin's hook. It speaks once for each gate that dies, and is otherwise silent.

use std::fmt::Write;
use std::path::Path;

use anyhow::Context;
use hookproof_engine::{Environment, Event};
use hookproof_lint::{Finding, Lookout, Project};
use serde::Deserialize;
use serde_json::json;

use crate::cli::Status;
use crate::session::SessionArgs;
use crate::terminal::{self, brief, shown_location};

#[derive(Deserialize)]
struct Occasion {
    hook_event_name: Event,
    session_id: String,
}

pub fn run(environment: &Environment) -> anyhow::Result<Status> {
    let Occasion { hook_event_name: event, session_id } =
        serde_json::from_reader(std::io::stdin().lock()).context("`lookout` is a hook, and needs an event on stdin")?;
    let data =
        environment.var_os("CLAUDE_PLUGIN_DATA").context("`lookout` is meant to be run by hookproof's plugin")?;
    let name: String = session_id.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
    let memory = Path::new(data).join("sessions").join(format!("{name}.json"));

    // Hooks start wherever Claude has moved to.
    let project_dir = environment.absolute(environment.var_os("CLAUDE_PROJECT_DIR").unwrap_or_default());
    let environment = &Environment { current_dir: project_dir, ..environment.clone() };
    let lookout = Lookout::over(&Project::load(environment, SessionArgs::default().launch(environment)?.0));
    let news = lookout.news(&memory);

    let mut specific = json!({"hookEventName": event});
    let mut answer = json!({});
    if !news.is_empty() {
        answer["systemMessage"] = describe(&news, environment).into();
    }
    match event {
        Event::SessionStart | Event::FileChanged => specific["watchPaths"] = json!(lookout.watched),
        // It was Claude's own call that did it, and Claude can mend it.
        Event::PostToolUse if !news.is_empty() => specific["additionalContext"] = answer["systemMessage"].clone(),
        _ => {}
    }
    answer["hookSpecificOutput"] = specific;
    terminal::print(&format!("{answer}\n"))?;
    // FileChanged's message only flashes by, so the next event repeats it.
    if event != Event::FileChanged {
        lookout.remember(&memory).with_context(|| format!("cannot write {}", memory.display()))?;
    }
    Ok(Status::Fine)
}

fn describe(news: &[&Finding], environment: &Environment) -> String {
    const MOST: usize = 5;
    let mut text = "hookproof: a gate is dead.".to_owned();
    for finding in news.iter().take(MOST) {
        let at = shown_location(&finding.primary.at, environment);
        let _ = write!(text, "\n{at}: {} [{}]", brief(&finding.message, 200), finding.rule.name);
    }
    text + "\nFor all the findings and their fixes, run: hookproof"
}
