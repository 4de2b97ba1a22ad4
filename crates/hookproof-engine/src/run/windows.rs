//! Starting and ending a hook on Windows.

use std::io;
use std::process::{Command, ExitStatus, Stdio};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

use super::Ending;
use super::process::Started;

/// Starts a process in a job object, which holds everything that it starts in turn.
pub(super) fn start(mut command: Command) -> io::Result<Started> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = CommandWrap::from(command).wrap(JobObject).spawn()?;
    match (child.stdin().take(), child.stdout().take(), child.stderr().take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => {
            Ok(Started { child, stdin: Box::new(stdin), stdout: Box::new(stdout), stderr: Box::new(stderr) })
        }
        _ => Err(io::Error::other("its streams could not be opened")),
    }
}

pub(super) fn ending(status: ExitStatus) -> Ending {
    Ending::Exited(status.code().unwrap_or(1))
}

pub(super) fn end_tree(child: &mut dyn ChildWrapper) {
    // A job that is already gone is what was wanted.
    let _ = child.kill();
}
