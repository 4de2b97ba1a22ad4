//! `hookproof init`.

use std::fmt::Write;
use std::io::IsTerminal;
use std::path::Path;

use anyhow::Context;
use hookproof_engine::{Environment, Scope};
use hookproof_runtime::Program;
use hookproof_runtime::init::{Setup, Starter, Watched, starters};

use crate::cli::Status;
use crate::terminal::{self, BAD, BOLD, DIM, DOUBTFUL, GOOD, indented, line, shown_path};

#[derive(clap::Args)]
pub struct Args {
    /// Set the gate up for every project, in the user's Claude Code folder
    #[arg(long, conflicts_with = "local")]
    user: bool,
    /// Register it in settings.local.json, which teammates do not get
    #[arg(long)]
    local: bool,
    /// Add this starter rule; may be repeated [default: ask on a terminal, else all if there are no rules yet]
    #[arg(long = "rule", value_name = "NAME")]
    rules: Vec<String>,
    /// Add no starter rules
    #[arg(long, conflicts_with_all = ["rules", "yes"])]
    no_rules: bool,
    /// Add all the starter rules without asking
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let scope = if args.user {
        Scope::User
    } else if args.local {
        Scope::Local
    } else {
        Scope::Project
    };
    let setup = Setup::find(environment, scope)?;
    let chosen = choose(args, &setup)?;
    let program = settle_program(setup.project(), environment)?;
    let is_new = setup.write(&chosen, &program)?;

    let (settings, config) = (shown_path(&setup.settings, environment), shown_path(&setup.config.path, environment));
    let mut text = format!("The gate {} registered in {settings}.\n", if is_new { "is now" } else { "was already" });
    text += &program_note(&program, environment);
    let added: Vec<_> =
        chosen.iter().map(|starter| starter.rule.name.as_str()).filter(|name| !setup.has_rule(name)).collect();
    match &added[..] {
        [] => writeln!(text, "Its rules are in {config}.")?,
        names => writeln!(text, "Added to {config}, with their tests: {}.", names.join(", "))?,
    }
    let Watched { tool, subject, result } = setup.watch()?;
    writeln!(text, "\n{BOLD}{tool}{BOLD:#}  {}  {DIM}(sent through the gate, not run){DIM:#}", line(&subject))?;
    match &result {
        Ok(said) => {
            write!(text, "{GOOD}✓ held back{GOOD:#}\n{}\nTo run all the tests: hookproof test\n", indented(said, "  "))?
        }
        Err(why) => write!(text, "{BAD}✗ not refused by a rule{BAD:#}\n{}", indented(why, "  "))?,
    }
    terminal::print(&text)?;
    Ok(if result.is_ok() { Status::Fine } else { Status::Wrong })
}

/// Where the hooks that are about to be registered will find this binary.
pub fn settle_program(project: Option<&Path>, environment: &Environment) -> anyhow::Result<Program> {
    let executable = std::env::current_exe().context("cannot tell where hookproof itself is")?;
    Program::settle(&executable, project, environment).context("cannot copy hookproof to a lasting place")
}

/// What to know when the settings name hookproof by more than its bare name.
pub fn program_note(program: &Program, environment: &Environment) -> String {
    let (path, remark) = match program {
        Program::OnPath => return String::new(),
        Program::InProject(path) => (path, "which everyone who uses these settings must have"),
        Program::At(path) => (path, "which works on this machine only"),
        Program::Copied(path) => (path, "a copy for this machine only. Run this command again after an upgrade"),
    };
    let path = shown_path(path, environment);
    format!("{DOUBTFUL}This binary is not on PATH for good{DOUBTFUL:#}, so hooks start {path}, {remark}.\n")
}

fn choose(args: &Args, setup: &Setup) -> anyhow::Result<Vec<Starter>> {
    let mut offered = starters()?;
    if !args.rules.is_empty() {
        let names = offered.iter().map(|starter| starter.rule.name.as_str()).collect::<Vec<_>>().join(", ");
        for name in &args.rules {
            let known = offered.iter().find(|starter| starter.rule.name == *name);
            known.with_context(|| format!("there is no starter rule {name:?}; there are {names}"))?;
        }
        offered.retain(|starter| args.rules.contains(&starter.rule.name));
        return Ok(offered);
    }
    if args.no_rules || !(args.yes || setup.config.rules.is_empty()) {
        return Ok(Vec::new());
    }
    if args.yes || !(std::io::stdin().is_terminal() && std::io::stdout().is_terminal()) {
        return Ok(offered);
    }
    let mut chosen = Vec::new();
    for starter in offered {
        let rule = &starter.rule;
        let patterns = [&rule.run[..], &rule.read].concat().join(", ");
        terminal::print(&format!("Add {BOLD}{}{BOLD:#} {DIM}({patterns}){DIM:#}? [Y/n] ", rule.name))?;
        std::io::Write::flush(&mut std::io::stdout())?;
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        chosen.extend((!answer.trim_start().starts_with(['n', 'N'])).then_some(starter));
    }
    Ok(chosen)
}
