//! The command line, and the exit statuses.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Parser, Subcommand};
use hookproof_engine::Environment;

use crate::commands;

/// The exit statuses of every command but `gate` and `wrap`. None is 2, which to Claude Code means "block".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Nothing is wrong.
    Fine = 0,
    /// An error finding, a failed test, or an open or locked gate.
    Wrong = 1,
    /// hookproof could not do its job.
    CouldNotRun = 3,
}

/// Proves whether Claude Code hooks work
#[derive(Parser)]
#[command(name = "hookproof", version)]
pub struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    directory: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

// Only the chosen command's arguments are built, since building them all takes a tenth of a small `check`.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Find out, without running anything, which hooks cannot work and why (the default)
    Check(commands::check::Args),
    /// Show what Claude Code loads and from where, and what it drops and why
    List(commands::list::Args),
    /// Print the page of one of check's rules
    Explain(commands::explain::Args),
    /// Send one event through the hooks and trace what happens
    Fire(commands::fire::Args),
    /// Run the cases in hookproof.toml through the hooks
    Test(commands::test::Args),
    /// Find a call that each gate refuses, then try to break the gate
    Prove(commands::prove::Args),
    /// Show from the history whether each hook really ran, and what got past it
    Status(commands::status::Args),
    /// Find out why a call in the history got through, or was blocked
    Why(commands::why::Args),
    /// Send past calls through today's hooks, and show what would change
    Replay(commands::replay::Args),
    /// The inside of a sandbox
    #[command(name = hookproof_trial::CELL_COMMAND, hide = true)]
    Cell {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<OsString>,
    },
    /// Register the gate, add starter rules, and watch one refuse
    Init(commands::init::Args),
    /// As a hook, refuse the tool calls that the rules in hookproof.toml name
    Gate(hookproof_runtime::gate::GateOptions),
    /// Run a hook, journal it, and mend the ways in which it could die silently
    Wrap(commands::wrap::Args),
    /// Switch off one rule or wrapped hook
    Disable(commands::switch::DisableArgs),
    /// Switch a rule or wrapped hook back on
    Enable(commands::switch::EnableArgs),
    /// The hook of hookproof's Claude Code plugin: says when a gate has died
    Lookout,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Manual { folder: PathBuf },
    /// Print the JSON Schema of hookproof.toml
    Schema,
}

impl Cli {
    /// Parses the arguments. With no command among them, `check` is meant.
    pub fn read(mut args: Vec<OsString>) -> Result<Self, clap::Error> {
        let start = match args.get(1).map(|word| word.as_encoded_bytes()) {
            Some(b"-C") => args.len().min(3),
            Some([b'-', b'C', ..]) => 2,
            _ => args.len().min(1),
        };
        let first = args.get(start).map(|word| word.to_string_lossy());
        if first
            .is_none_or(|word| word.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&word.as_ref()))
        {
            args.insert(start, "check".into());
        }
        Self::try_parse_from(args)
    }

    pub fn run(self) -> anyhow::Result<Status> {
        let mut environment = Environment::of_this_process().context("cannot find the working directory")?;
        if let Some(directory) = self.directory {
            // Claude Code knows its folder by its real path.
            let real =
                dunce::canonicalize(&directory).with_context(|| format!("cannot enter {}", directory.display()))?;
            ensure!(real.is_dir(), "{} is not a folder", directory.display());
            environment.current_dir = real;
        }
        match self.command {
            Command::Cell { words } => Ok(hookproof_trial::serve_cell(&words).map(|()| Status::Fine)?),
            Command::Check(args) => commands::check::run(&args, &environment),
            Command::List(args) => commands::list::run(&args, &environment),
            Command::Explain(args) => commands::explain::run(&args),
            Command::Test(args) => commands::test::run(&args, &environment),
            Command::Prove(args) => commands::prove::run(&args, &environment),
            Command::Fire(args) => commands::fire::run(&args, &environment),
            Command::Status(args) => commands::status::run(&args, &environment),
            Command::Why(args) => commands::why::run(&args, &environment),
            Command::Replay(args) => commands::replay::run(&args, &environment),
            Command::Init(args) => commands::init::run(&args, &environment),
            Command::Gate(_) => anyhow::bail!("`gate` must come first among the arguments"),
            Command::Wrap(args) => commands::wrap::run(&args, &environment),
            Command::Disable(args) => commands::switch::disable(&args, &environment),
            Command::Lookout => commands::lookout::run(&environment),
            Command::Completions { shell } => commands::describe::completions(shell),
            Command::Manual { folder } => commands::describe::manual(&environment.absolute(folder)),
            Command::Schema => commands::describe::schema(),
            Command::Enable(args) => commands::switch::enable(&args, &environment),
        }
    }
}
