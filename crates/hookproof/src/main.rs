//! The `hookproof` command: arguments and rendering. The logic is in the other crates.

mod cli;
mod commands;
mod sandbox;
mod session;
mod terminal;

use std::process::ExitCode;

use crate::cli::{Cli, Status};

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    if let Some(status) = commands::hook::run_if_meant(&args) {
        return status;
    }
    let status = match Cli::read(args) {
        Ok(cli) => cli.run().unwrap_or_else(|error| {
            terminal::complain(&error);
            Status::CouldNotRun
        }),
        Err(error) => {
            // With nowhere to print to, the status is all that is left to give.
            let _ = error.print();
            if error.use_stderr() { Status::CouldNotRun } else { Status::Fine }
        }
    };
    ExitCode::from(status as u8)
}
