//! `hookproof status`: did each hook really run?

mod html;
mod human;
mod json;

use std::path::PathBuf;

use hookproof_engine::{Environment, Launch};
use hookproof_history::{
    Gravity, HookStatus, Latency, Logs, Reading, Sessions, State, Status as ProjectStatus, Time, counted,
};
use hookproof_lint::Project;
use hookproof_trial::past::history_of;
use rayon::prelude::*;

use super::past::SinceArg;
use crate::cli::Status;
use crate::session::SessionArgs;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    since: SinceArg,
    /// Cover every folder that Claude Code has been started in
    #[arg(long)]
    all_projects: bool,
    /// Also read a log that `claude --debug-file` wrote; may be repeated
    #[arg(long, value_name = "FILE")]
    debug_file: Vec<PathBuf>,
    /// List every call that got through, not only the latest few
    #[arg(long)]
    all: bool,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    session: SessionArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    /// One self-contained page, with a timeline and a latency plot for each hook
    Html,
}

/// What every format is made from.
struct Report<'a> {
    projects: Vec<ProjectStatus>,
    reading: Reading,
    since: Option<Time>,
    environment: &'a Environment,
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let (launch, _) = args.session.launch(environment)?;
    let since = args.since.time(environment)?;
    let logs = Logs::read(environment, &args.debug_file)?;
    let status_of = |sessions: &Sessions, others: &[Sessions]| {
        let below: Vec<_> = others.iter().filter(|it| it.is_below(&sessions.project, environment)).collect();
        let project = Project::load(environment, Launch { project_dir: sessions.project.clone(), ..launch.clone() });
        history_of(&project, sessions, &logs).status(&below)
    };
    let projects = if args.all_projects {
        let all = Sessions::everywhere(environment, since);
        all.par_iter().map(|sessions| status_of(sessions, &all)).collect()
    } else {
        let (sessions, below) = Sessions::in_and_below(environment, &launch.project_dir, since);
        vec![status_of(&sessions, &below)]
    };
    let mut reading = logs.reading.clone();
    projects.iter().for_each(|project| reading += project.reading.clone());
    let report = Report { projects, reading, since: Some(since).filter(|since| *since > Time::EARLIEST), environment };
    match args.format {
        Format::Human => terminal::print(&human::render(&report, args.all))?,
        Format::Json => terminal::print_json(&json::Document::of(&report))?,
        Format::Html => terminal::print(&html::render(&report))?,
    }
    let mut problems = report.projects.iter().flat_map(|project| &project.problems);
    Ok(match problems.any(|it| args.strict || it.severity == Gravity::Error) {
        true => Status::Wrong,
        // What is wrong may be in the file that could not be read.
        false if !report.reading.unreadable.is_empty() => Status::CouldNotRun,
        false => Status::Fine,
    })
}

impl Report<'_> {
    /// The conclusion, in a sentence.
    fn summary(&self) -> String {
        let problems = self.projects.iter().flat_map(|project| &project.problems);
        let (all, errors) = (problems.clone().count(), problems.filter(|it| it.severity == Gravity::Error).count());
        match all {
            0 if self.projects.iter().all(|project| project.span.is_none()) => {
                let when = self.since.map(|since| format!(" since {}", since.local())).unwrap_or_default();
                format!("There is no history{when}, so nothing is known of any hook.")
            }
            0 => "The history shows nothing wrong.".to_owned(),
            _ => format!(
                "The history shows {} and {}.",
                counted(errors as u64, "error"),
                counted((all - errors) as u64, "warning")
            ),
        }
    }

    /// What was read, what was passed over, and how to learn more.
    fn notes(&self) -> Vec<String> {
        let Reading { transcripts, debug_logs, journal_entries, unknown_records, damaged_lines, .. } = self.reading;
        let entries = if journal_entries == 1 { "entry" } else { "entries" };
        let (transcripts, debug_logs) = (counted(transcripts, "transcript"), counted(debug_logs, "debug log"));
        let mut notes = vec![format!("Read {transcripts}, {debug_logs} and {journal_entries} journal {entries}.")];
        if unknown_records + damaged_lines > 0 {
            let (unknown, damaged) =
                (counted(unknown_records, "unknown record"), counted(damaged_lines, "damaged line"));
            notes.push(format!("Passed over {unknown} and {damaged}."));
        }
        notes.extend(self.reading.unreadable.iter().map(|file| format!("Could not read {file}")));
        let mut hooks = self.projects.iter().flat_map(|project| &project.hooks);
        if hooks.any(|hook| hook.no_evidence > 0 || hook.state == State::NoEvidence) {
            notes.push(NO_EVIDENCE.to_owned());
        }
        notes
    }
}

const NO_EVIDENCE: &str = "No evidence is not the same as not having run: a hook that passes in silence leaves nothing in a \
    transcript. To have every run on record, use `hookproof wrap install`, or start Claude Code with --debug.";

/// A duration in the unit that suits it.
fn duration(milliseconds: u64) -> String {
    match milliseconds {
        ..1_000 => format!("{milliseconds} ms"),
        1_000..120_000 => format!("{:.1} s", milliseconds as f64 / 1e3),
        120_000..7_200_000 => format!("{} min", milliseconds / 60_000),
        _ => format!("{:.1} h", milliseconds as f64 / 3.6e6),
    }
}

/// The headings of [`figures`].
const HEADINGS: [&str; 12] = [
    "expected",
    "ran",
    "no evidence",
    "blocks",
    "errors",
    "timeouts",
    "discarded",
    "last ran",
    "last refused",
    "median",
    "p95",
    "total",
];

/// A hook's totals, as the table and the page show them.
fn figures(hook: &HookStatus, now: Time) -> [String; 12] {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    let time = |pick: fn(&Latency) -> u64| or_dash(hook.latency.as_ref().map(pick).map(duration));
    [
        or_dash(hook.expected.map(|count| count.to_string())),
        hook.runs.to_string(),
        or_dash(hook.expected.map(|_| hook.no_evidence.to_string())),
        hook.blocks.to_string(),
        hook.errors.to_string(),
        hook.timeouts.to_string(),
        hook.discarded.to_string(),
        or_dash(hook.last_ran.map(|time| time.ago(now))),
        or_dash(hook.last_refused.map(|time| time.ago(now))),
        time(|latency| latency.median_ms.into()),
        time(|latency| latency.p95_ms.into()),
        time(|latency| latency.total_ms),
    ]
}

/// What the figures leave out.
fn remarks(hook: &HookStatus) -> String {
    let remarks = [
        Some(hook.state.to_string()).filter(|_| !matches!(hook.state, State::Ran | State::DidNotRun)),
        (hook.did_not_run > 0 && hook.state != State::NotLoaded)
            .then(|| format!("did not run {}", counted(hook.did_not_run, "time"))),
        (hook.asks > 0).then(|| format!("asked {}", counted(hook.asks, "time"))),
        (hook.lifted > 0).then(|| format!("switched off or bypassed {}", counted(hook.lifted, "time"))),
    ];
    remarks.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A project's history in a line.
fn extent(project: &ProjectStatus) -> String {
    let span = project.span.map(|(first, last)| format!(", from {} to {}", first.local(), last.local()));
    format!(
        "{} in {}{}",
        counted(project.calls, "call"),
        counted(project.sessions as u64, "session"),
        span.unwrap_or_default()
    )
}
