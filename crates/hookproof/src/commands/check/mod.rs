//! `hookproof check`: walks each hook up the ladder, and mends what it can.

pub mod diagnostic;
mod diff;
mod human;
mod json;
mod lines;
mod sarif;
mod table;

use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use hookproof_engine::{Environment, Launch};
use hookproof_lint::{Change, Diagnosis, Finding, FixOptions, Project, Severity, find_projects, repair};
use rayon::prelude::*;

use crate::cli::Status;
use crate::session::{Modelled, SessionArgs};
use crate::terminal::{self, shown_path};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// With --recursive, the folders to search [default: the working directory]
    #[arg(value_name = "PATH", requires = "recursive")]
    paths: Vec<PathBuf>,
    /// Check every project and plugin below, without the user's and the managed settings
    #[arg(short, long, conflicts_with_all = ["settings", "plugin_dir"])]
    recursive: bool,
    /// Show advice too, and every finding in full
    #[arg(long)]
    all: bool,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// Apply the safe fixes
    #[arg(long)]
    fix: bool,
    /// Print what --fix would change, write nothing, and exit 1 if that is anything
    #[arg(long, conflicts_with = "format")]
    diff: bool,
    /// Include the fixes that take judgement
    #[arg(long)]
    unsafe_fixes: bool,
    /// Let fixes change files outside the project, such as the user's settings
    #[arg(long)]
    fix_outside: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    session: SessionArgs,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The ladder, then each finding with its code
    #[default]
    Human,
    /// One line for each finding
    Concise,
    /// Findings and hooks
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// One project after checking, and perhaps fixing.
struct Checked {
    diagnosis: Diagnosis,
    /// The findings that were mended.
    applied: Vec<Finding>,
    /// What `--diff` would write.
    changes: Vec<Change>,
    modelled: Modelled,
}

/// What every format is made from.
struct Run<'a> {
    projects: Vec<Checked>,
    args: &'a Args,
    environment: &'a Environment,
    modelled: Modelled,
}

impl Run<'_> {
    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.projects.iter().flat_map(|project| &project.diagnosis.findings)
    }

    /// Whether a person is shown the finding.
    fn shows(&self, finding: &Finding) -> bool {
        self.args.all || finding.severity != Severity::Advice
    }
}

impl Args {
    fn fix_options(&self) -> FixOptions {
        FixOptions { unsafe_fixes: self.unsafe_fixes, outside: self.fix_outside }
    }
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let (launch, modelled) = args.session.launch(environment)?;
    let mut problems = Vec::new();
    let projects = if args.recursive {
        let check_one = |folder: PathBuf| {
            let there = Environment { current_dir: folder, ..environment.clone() };
            let (launch, modelled) = args.session.launch(&there)?;
            Ok(check(args, environment, Launch { project_only: true, ..launch }, modelled))
        };
        let folders = search(args, environment, &mut problems)?;
        // Two projects may share a script, so only reading is done side by side.
        let checked: anyhow::Result<Vec<_>> = match args.fix {
            true => folders.into_iter().map(check_one).collect(),
            false => folders.into_par_iter().map(check_one).collect(),
        };
        checked?
    } else {
        vec![check(args, environment, launch, modelled.clone())]
    };
    problems.extend(projects.iter().flat_map(|project| project.diagnosis.problems.clone()));

    let run = Run { projects, args, environment, modelled };
    match args.format {
        _ if args.diff => terminal::print(&diff::render(&run))?,
        Format::Human => terminal::print(&human::render(&run))?,
        Format::Concise => terminal::print(&lines::concise(&run))?,
        Format::Github => terminal::print(&lines::github(&run))?,
        Format::Json => terminal::print_json(&json::Document::of(&run, &problems))?,
        Format::Sarif => terminal::print(&terminal::json_text(&sarif::log(&run, &problems))?)?,
    }
    problems.iter().for_each(|problem| terminal::complain(&anyhow!("{problem}")));
    let is_wrong = |it: &Checked| if args.diff { !it.changes.is_empty() } else { it.diagnosis.fails(args.strict) };
    Ok(match () {
        () if !problems.is_empty() => Status::CouldNotRun,
        () if run.projects.iter().any(is_wrong) => Status::Wrong,
        () => Status::Fine,
    })
}

fn search(args: &Args, environment: &Environment, problems: &mut Vec<String>) -> anyhow::Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    let here = [PathBuf::from(".")];
    for path in if args.paths.is_empty() { &here[..] } else { &args.paths } {
        let top = dunce::canonicalize(environment.absolute(path))
            .with_context(|| format!("cannot search {}", path.display()))?;
        ensure!(top.is_dir(), "cannot search {}: it is not a folder", path.display());
        let (found, unreadable) = find_projects(&top);
        folders.extend(found);
        problems.extend(unreadable);
    }
    folders.sort();
    folders.dedup();
    Ok(folders)
}

fn check(args: &Args, environment: &Environment, launch: Launch, modelled: Modelled) -> Checked {
    let as_it_stands = |launch| Project::load(environment, launch).check();
    if !args.fix && !args.diff {
        return Checked { diagnosis: as_it_stands(launch), applied: Vec::new(), changes: Vec::new(), modelled };
    }
    let repair = repair(environment, &launch, args.fix_options());
    let mut checked =
        Checked { diagnosis: repair.diagnosis, applied: repair.applied, changes: repair.changes, modelled };
    if !args.diff
        && let Err((path, error)) = Change::save_all(&checked.changes)
    {
        (checked.diagnosis, checked.applied) = (as_it_stands(launch), Vec::new());
        let path = shown_path(&path, environment);
        checked.diagnosis.problems.push(format!("cannot write {path}, so nothing in its project was mended: {error}"));
    }
    checked
}

/// `1 gate`, `2 gates`.
fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('x') => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}
