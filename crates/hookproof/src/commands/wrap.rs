//! `hookproof wrap install` and `hookproof wrap uninstall`. The wrapper itself starts in [`super::hook`].

use std::fmt::Write;
use std::path::Path;

use anyhow::{bail, ensure};
use hookproof_engine::{Action, Environment, Event, Launch, Registry, Scope, SourceFile};
use hookproof_lint::{Project, Target};
use hookproof_runtime::wrap::{self, Change, Changed, WrapOptions};
use serde_json::json;

use super::init::{program_note, settle_program};
use crate::cli::Status;
use crate::terminal::{self, DIM, DOUBTFUL, GOOD, line, shown_location};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, subcommand_value_name = "ACTION")]
pub struct Args {
    #[command(subcommand)]
    edit: Option<Edit>,
    #[command(flatten)]
    _run: Option<WrapOptions>,
}

#[derive(clap::Subcommand)]
enum Edit {
    /// Wrap the command hooks in the settings
    Install(Which),
    /// Restore the settings to what they were before `install`
    Uninstall(Which),
}

#[derive(clap::Args)]
struct Which {
    /// Only the hooks with these names, which are their scripts' [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Edit the user's settings rather than the project's shared and local ones
    #[arg(long)]
    user: bool,
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let Some(edit @ (Edit::Install(which) | Edit::Uninstall(which))) = &args.edit else {
        bail!("`wrap` must come first among the arguments");
    };
    let scopes: &[Scope] = if which.user { &[Scope::User] } else { &[Scope::Project, Scope::Local] };
    let project = Project::read(Registry::load(environment, Launch::new(&environment.current_dir)));
    let registry = &project.registry;
    let (changes, note) = match edit {
        Edit::Install(_) => {
            let program = settle_program((!which.user).then_some(&environment.current_dir), environment)?;
            let is_gate = |index| project.target(index).intent.is_gate;
            (wrap::install(registry, scopes, &which.names, &program, &is_gate)?, program_note(&program, environment))
        }
        Edit::Uninstall(_) => (wrap::uninstall(registry, scopes, &which.names)?, String::new()),
    };
    let mut text = String::new();
    let width = changes.iter().map(|change| change.name.chars().count()).max().unwrap_or(0);
    for Change { hook, name, changed } in &changes {
        let (style, what) = match changed {
            Changed::Gate => (GOOD, "wrapped as a gate: its failures block".to_owned()),
            Changed::Observer => (GOOD, "wrapped as an observer".to_owned()),
            Changed::Unwrapped => (GOOD, "unwrapped".to_owned()),
            Changed::Left(reason) => (DOUBTFUL, format!("left alone: {reason}")),
        };
        let place = shown_location(&registry.hooks[*hook].location(), environment);
        writeln!(text, "{:width$}  {style}{what}{style:#}  {DIM}{place}{DIM:#}", line(name))?;
    }
    if changes.is_empty() {
        let whose = if which.user { "the user's settings" } else { "the project's settings (--user edits the user's)" };
        writeln!(text, "Nothing to change in {whose}.")?;
    } else {
        text += &note;
    }
    terminal::print(&text)?;
    for name in &which.names {
        ensure!(changes.iter().any(|change| change.name == *name), "there is no such hook as {name:?} to change");
    }
    Ok(Status::Fine)
}

/// Whether the script of a hook that is wrapped without `--gate` or `--observer` means to refuse something.
pub fn means_to_refuse(event: Event, action: Action, project: &Path, environment: &Environment) -> bool {
    let settings = json!({"hooks": {event.name(): [{"hooks": [{"type": "command", "command": action.summary()}]}]}});
    let file = SourceFile::new(project.join("wrapped.json"), settings.to_string());
    let launch = Launch { project_only: true, ..Launch::new(project) };
    let project = Project::read(Registry::of_settings(environment, launch, Scope::Project, file));
    // What cannot be read, a missing script say, may well be a gate; on PreToolUse that is the safer guess.
    let is_unread = |target: &Target<'_>| {
        event == Event::PreToolUse
            && target.gap().is_some()
            && target.facts.files.is_empty()
            && target.facts.field_reads.is_empty()
    };
    project.targets().next().is_none_or(|target| target.intent.is_gate || is_unread(&target))
}
