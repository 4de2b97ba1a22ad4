//! `hookproof disable` and `hookproof enable`.

use std::fmt::Write;

use anyhow::Context;
use hookproof_engine::{Environment, Launch, Registry};
use hookproof_runtime::switches::{self, Switch};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use crate::cli::Status;
use crate::terminal::{self, DOUBTFUL, GOOD, line};

#[derive(clap::Args)]
pub struct DisableArgs {
    /// A rule's name, or a wrapped hook's
    name: String,
    /// Switch it back on after this long, such as 30m, 1h or 2d
    #[arg(long = "for", value_name = "TIME", value_parser = duration)]
    duration: Option<SignedDuration>,
    /// The user's rule or hook, where the project has one of the same name
    #[arg(long)]
    user: bool,
}

#[derive(clap::Args)]
pub struct EnableArgs {
    /// A rule's name, or a wrapped hook's
    #[arg(required_unless_present = "all")]
    name: Option<String>,
    /// Everything that is off in this project
    #[arg(long, conflicts_with = "name")]
    all: bool,
}

fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    let duration = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration.ok().filter(SignedDuration::is_positive).ok_or("write a length of time, such as 30m, 1h or 2d")
}

fn registry(environment: &Environment) -> Registry {
    Registry::load(environment, Launch::new(&environment.current_dir))
}

pub fn disable(args: &DisableArgs, environment: &Environment) -> anyhow::Result<Status> {
    let now = Timestamp::try_from(environment.now)?;
    let until = args.duration.map(|duration| now.checked_add(duration)).transpose().context("--for is too long")?;
    let mut text = String::new();
    for switch in switches::disable(&registry(environment), &args.name, args.user, until)? {
        writeln!(text, "{} is {DOUBTFUL}{}{DOUBTFUL:#}.", subject(&switch), switch.state())?;
    }
    writeln!(text, "To switch it back on: hookproof enable {}", line(&hookproof_shell::quote(&args.name)))?;
    terminal::print(&text)?;
    Ok(Status::Fine)
}

pub fn enable(args: &EnableArgs, environment: &Environment) -> anyhow::Result<Status> {
    let lifted = switches::enable(&registry(environment), args.name.as_deref())?;
    let lines: String = lifted.iter().map(|switch| format!("{} is {GOOD}on{GOOD:#}.\n", subject(switch))).collect();
    terminal::print(if lifted.is_empty() { "Nothing was off.\n" } else { &lines })?;
    Ok(Status::Fine)
}

/// "The project's rule x", safe to print.
fn subject(switch: &Switch) -> String {
    format!(
        "The {}'s {} {}",
        if switch.project.is_some() { "project" } else { "user" },
        switch.kind,
        line(&switch.name)
    )
}
