//! `hookproof test`: the cases of `hookproof.toml`, sent through the hooks.

mod report;

use std::time::Instant;

use hookproof_engine::{Environment, Event};
use hookproof_trial::{CaseStatus, Cases};

use super::fire::parse_event;
use super::trial::TrialArgs;
use crate::cli::Status;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the cases whose names hold one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Leave out the cases whose names hold this; may be repeated
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Run only the cases of this event
    #[arg(long, value_parser = parse_event)]
    event: Option<Event>,
    /// Fail too if there is a gate that no case made refuse, or a case that --live cannot send
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    trial: TrialArgs,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    Junit,
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let began = Instant::now();
    let setting = args.trial.prepare(environment)?;
    let mut cases = Cases::load(&setting.project.registry)?;
    let written = cases.0.len();
    cases.filter(&args.filters, &args.skip, args.event);
    let (trial, progress) = (setting.trial(), terminal::Progress::new(cases.0.len(), "cases"));
    let results = trial.run_cases(&cases, || progress.step());
    drop(progress);
    let (untested, filtered_out) = (trial.untested_gates(&results), written - cases.0.len());
    let report = report::Report {
        cases: &cases.0,
        results: &results,
        untested: &untested,
        filtered_out,
        elapsed: began.elapsed(),
        setting: &setting,
        environment,
    };
    match args.format {
        Format::Human => terminal::print(&report.to_text())?,
        Format::Json => terminal::print_json(&report.to_json())?,
        Format::Junit => terminal::print(&report.to_junit()?)?,
    }
    let (passed, skipped) = (report.count(CaseStatus::Passed), report.count(CaseStatus::Skipped));
    let has_gaps = skipped > 0 || !untested.is_empty();
    Ok(if passed > 0 && passed + skipped == results.len() && !(args.strict && has_gaps) {
        Status::Fine
    } else {
        Status::Wrong
    })
}
