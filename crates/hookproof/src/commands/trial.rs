//! What `test` and `prove` share: their flags, and how a cause is shown.

use std::path::PathBuf;
use std::time::Duration;

use hookproof_engine::{Environment, FireOptions, Location};
use hookproof_lint::Project;
use hookproof_trial::{Cause, Live, Sandbox, Trial};
use serde::Serialize;

use crate::sandbox::SandboxArgs;
use crate::session::{Modelled, SessionArgs};
use crate::terminal::{self, DIM, DOUBTFUL};

#[derive(clap::Args)]
pub struct TrialArgs {
    /// Go through the real Claude Code too, against a scripted model: no account, no tokens, no network
    #[arg(long)]
    live: bool,
    /// The Claude Code for --live [default: the one on PATH]
    #[arg(long, value_name = "PATH", requires = "live")]
    claude: Option<PathBuf>,
    /// How long to wait for a slow hook
    #[arg(long, value_name = "SECONDS", default_value_t = FireOptions::default().patience.as_secs(), value_parser = clap::value_parser!(u64).range(1..=86_400))]
    wait: u64,
    #[command(flatten)]
    sandbox: SandboxArgs,
    #[command(flatten)]
    session: SessionArgs,
}

/// Everything that a [`Trial`] borrows.
pub struct Setting {
    pub project: Project,
    pub modelled: Modelled,
    pub sandbox: Sandbox,
    live: Option<Live>,
    patience: Duration,
}

impl TrialArgs {
    pub fn prepare(&self, environment: &Environment) -> anyhow::Result<Setting> {
        let (launch, modelled) = self.session.launch(environment)?;
        let project = Project::load(environment, launch);
        let sandbox = self.sandbox.open(environment, &project.registry)?;
        let live = self.live.then(|| Live::new(self.claude.as_deref(), environment, &sandbox)).transpose()?;
        Ok(Setting { project, modelled, sandbox, live, patience: Duration::from_secs(self.wait) })
    }
}

impl Setting {
    pub fn trial(&self) -> Trial<'_> {
        Trial::new(&self.project, &self.sandbox, self.live.as_ref(), self.patience)
    }

    /// The lines that end a report.
    pub fn footer(&self) -> String {
        let unconfined = if self.sandbox.confines() {
            String::new()
        } else {
            format!("{DOUBTFUL}The hooks ran unconfined.{DOUBTFUL:#}\n")
        };
        unconfined + &self.modelled.footer()
    }
}

/// Something with its place in a file, as JSON documents give it.
#[derive(Serialize)]
pub struct Placed<T> {
    #[serde(flatten)]
    pub it: T,
    pub file: Option<String>,
    pub line: Option<usize>,
}

pub fn placed<T>(it: T, at: Option<&Location>, environment: &Environment) -> Placed<T> {
    Placed { it, file: at.map(|at| terminal::relative(at.path(), environment)), line: at.map(Location::line) }
}

/// A cause as whole lines, each after `indent`.
pub fn cause_text(cause: &Cause, indent: &str, environment: &Environment) -> String {
    let rule = cause.rule.map(|rule| format!(" {DIM}[{rule}]{DIM:#}")).unwrap_or_default();
    let mut lines = vec![format!("{} rung: {}{rule}", cause.rung, terminal::brief(&cause.message, 400))];
    lines.extend(cause.at.iter().map(|at| format!("{DIM}at{DIM:#} {}", terminal::shown_location(at, environment))));
    lines.extend(
        cause
            .help
            .iter()
            .flat_map(|help| help.lines().next())
            .map(|help| format!("{DIM}help:{DIM:#} {}", terminal::line(help))),
    );
    lines.iter().map(|line| format!("{indent}{line}\n")).collect::<Vec<_>>().concat()
}

/// A length of time, to the precision that means anything.
pub fn duration_text(time: Duration) -> String {
    if time < Duration::from_secs(1) {
        format!("{} ms", time.as_millis().max(1))
    } else {
        format!("{:.1} s", time.as_secs_f64())
    }
}
