//! `hookproof replay`: past calls through today's hooks.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, bail, ensure};
use hookproof_config::Expectation;
use hookproof_engine::{Decision, Environment};
use hookproof_history::{Logs, Sessions, counted, mask, mask_json};
use hookproof_lint::Project;
use hookproof_trial::Sandbox;
use hookproof_trial::past::{Change, ChangeKind, PastCall, Replay, Replayed, test_of};

use serde_json::{Value, json};

use super::past::{SinceArg, save_tests};
use crate::cli::Status;
use crate::sandbox::SandboxArgs;
use crate::session::{Modelled, SessionArgs};
use crate::terminal::{self, BAD, BOLD, DIM, DOUBTFUL, Format, Progress, brief};

/// How many calls of one group are shown without `--all`.
const FEW_CALLS: usize = 20;
const WIDTH: usize = 120;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    since: SinceArg,
    /// Send only the latest COUNT different calls
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    last: Option<u32>,
    /// List every call that would change, not only the latest few
    #[arg(long)]
    all: bool,
    /// Turn the call with this id into a test of what the hooks do with it today; may be repeated
    #[arg(long, value_name = "ID")]
    save: Vec<String>,
    /// What the saved test expects instead: block, ask, allow or pass
    #[arg(long, value_name = "DECISION", requires = "save", value_parser = parse_expectation)]
    expect: Option<Expectation>,
    #[command(flatten)]
    sandbox: SandboxArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    session: SessionArgs,
}

/// The calls that one hook or rule changes in one way.
type Groups<'a> = BTreeMap<(ChangeKind, Option<&'a str>), Vec<(&'a PastCall, &'a Change)>>;

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let (launch, modelled) = args.session.launch(environment)?;
    let (sessions, _) = Sessions::in_and_below(environment, &launch.project_dir, args.since.time(environment)?);
    let project = Project::load(environment, launch);
    let mut replay = Replay::of(&project, &sessions, &Logs::read(environment, &[])?);
    ensure!(!replay.calls.is_empty(), "the history of {} has no tool call", project.root().display());
    if let Some(error) = replay.rules_error() {
        bail!("{error}");
    }
    let sandbox = args.sandbox.open(environment, &project.registry)?;
    if !args.save.is_empty() {
        return save(args, &replay, &sandbox, environment);
    }
    replay.calls.truncate(args.last.map_or(usize::MAX, |count| count as usize));

    let progress = Progress::new(replay.calls.len(), "calls");
    let replayed = replay.run(&sandbox, || progress.step());
    drop(progress);
    let mut groups = Groups::new();
    for Replayed { call, changes, .. } in &replayed {
        changes
            .iter()
            .for_each(|change| groups.entry((change.kind, change.by.as_deref())).or_default().push((call, change)));
    }
    match args.format {
        Format::Human => terminal::print(&(to_text(&replay, &replayed, &groups, args.all) + &modelled.footer()))?,
        Format::Json => terminal::print_json(&to_json(&replay, &replayed, &groups, &modelled))?,
    }
    Ok(if groups.keys().any(|(kind, _)| is_fault(*kind)) { Status::Wrong } else { Status::Fine })
}

fn parse_expectation(word: &str) -> Result<Expectation, serde_json::Error> {
    serde_json::from_value(word.into())
}

fn is_fault(kind: ChangeKind) -> bool {
    matches!(kind, ChangeKind::Open | ChangeKind::Locked)
}

fn save(args: &Args, replay: &Replay<'_>, sandbox: &Sandbox, environment: &Environment) -> anyhow::Result<Status> {
    let test = |id: &String| {
        let is_meant =
            |call: &&PastCall| call.id == *id || call.occasion.call.as_ref().is_some_and(|call| call.id == *id);
        let call = replay
            .calls
            .iter()
            .find(is_meant)
            .with_context(|| format!("no call has the id {id:?}; `hookproof replay` shows one before each call"))?;
        let today = || {
            let Replayed { decision, changes, .. } = replay.send(call, sandbox);
            let is_unsound = changes.iter().any(|change| is_fault(change.kind) || change.kind == ChangeKind::Unknown);
            ensure!(
                !is_unsound,
                "a hook breaks or gives no answer on {id}, so say with --expect what the test should expect"
            );
            Ok(match decision {
                Decision::Block | Decision::Defer => Expectation::Block,
                Decision::Ask => Expectation::Ask,
                Decision::Allow => Expectation::Allow,
                Decision::None => Expectation::Pass,
            })
        };
        Ok(test_of(&call.occasion, args.expect.map_or_else(today, Ok)?, &environment.current_dir))
    };
    let tests = args.save.iter().map(test).collect::<anyhow::Result<Vec<_>>>()?;
    let done = save_tests(&tests, environment)?;
    match args.format {
        Format::Human => terminal::print(&format!("{done}\n"))?,
        Format::Json => terminal::print_json(&json!({"message": done, "tests": tests}))?,
    }
    Ok(Status::Fine)
}

/// How many calls were sent, and for how many of them the decision changes.
fn totals(replayed: &[Replayed<'_>]) -> (u64, u64) {
    let changed = |it: &Replayed<'_>| {
        it.changes.iter().filter(|change| change.kind <= ChangeKind::Locked).map(|change| change.times).max()
    };
    (replayed.iter().map(|it| it.call.count()).sum(), replayed.iter().filter_map(changed).sum())
}

fn to_text(replay: &Replay<'_>, replayed: &[Replayed<'_>], groups: &Groups<'_>, all: bool) -> String {
    let ((total, changed), mut text) = (totals(replayed), String::new());
    for ((kind, by), calls) in groups {
        let style = if is_fault(*kind) {
            BAD
        } else if *kind == ChangeKind::Unknown {
            DOUBTFUL
        } else {
            BOLD
        };
        let (by, times) = (
            brief(&mask(by.unwrap_or("Today's hooks")), WIDTH),
            calls.iter().map(|(_, change)| change.times).sum::<u64>(),
        );
        let _ = writeln!(text, "{style}{by} {kind} {times} of your last {}{style:#}", counted(total, "call"));
        let most = if all { usize::MAX } else { FEW_CALLS };
        let mut last_reason = "";
        for (PastCall { id, occasion, .. }, change) in calls.iter().take(most) {
            let repeats = if change.times > 1 { format!("  {DIM}× {}{DIM:#}", change.times) } else { String::new() };
            let (tool, summary) = (brief(occasion.tool(), WIDTH), brief(&mask(&occasion.summary()), WIDTH));
            let _ = writeln!(text, "  {DIM}{id}  {}{DIM:#}  {tool}  {summary}{repeats}", occasion.time.local());
            if std::mem::replace(&mut last_reason, &change.reason) != change.reason && !change.reason.is_empty() {
                let _ = writeln!(text, "  {:29}  {DIM}{}{DIM:#}", "", brief(&mask(&change.reason), 2 * WIDTH));
            }
        }
        if calls.len() > most {
            let _ = writeln!(text, "  … and {} more; --all lists them", calls.len() - most);
        }
        text.push('\n');
    }
    let sent = format!("{} ({} different)", counted(total, "call"), replayed.len());
    let has_unknown = groups.keys().any(|(kind, _)| *kind == ChangeKind::Unknown);
    let _ = match changed {
        0 if has_unknown => writeln!(text, "{BOLD}No decision is known to change for your last {sent}.{BOLD:#}"),
        0 => writeln!(text, "{BOLD}No decision would change for your last {sent}.{BOLD:#}"),
        _ => writeln!(text, "{BOLD}The decision would change for {changed} of your last {sent}.{BOLD:#}"),
    };
    if replay.has_unregistered_rules {
        text.push_str(
            "The rules in hookproof.toml were tried as if the gate were registered. It is not: hookproof init\n",
        );
    }
    if !groups.is_empty() {
        text.push_str("To keep a call as a test: hookproof replay --save ID\n");
    }
    text
}

fn to_json(replay: &Replay<'_>, replayed: &[Replayed<'_>], groups: &Groups<'_>, modelled: &Modelled) -> Value {
    let call = |(PastCall { id, occasion, .. }, change): &(&PastCall, &Change)| {
        json!({
            "id": id,
            "time": occasion.time,
            "session": *occasion.context.session,
            "tool": occasion.tool(),
            "input": mask_json(&occasion.input()),
            "cwd": occasion.context.cwd.to_string_lossy(),
            "times": change.times,
            "reason": mask(&change.reason),
        })
    };
    let changes = groups.iter().map(|((kind, by), calls)| {
        let times: u64 = calls.iter().map(|(_, change)| change.times).sum();
        json!({"kind": kind, "by": by.map(mask), "times": times, "calls": calls.iter().map(call).collect::<Vec<_>>()})
    });
    let (total, changed) = totals(replayed);
    json!({
        "claude": modelled.to_json(),
        "calls": total,
        "different_calls": replayed.len(),
        "changed": changed,
        "unregistered_rules": replay.has_unregistered_rules,
        "changes": changes.collect::<Vec<_>>(),
        "read": replay.reading,
    })
}
