//! Starting and ending a hook on Unix.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process};

use super::Ending;
use super::process::Started;

/// Starts a process in a session of its own, so that it has no terminal. Its streams are sockets, as Claude Code's
/// are: with pipes, a script that opens `/dev/stdin` would work here and fail there.
pub(super) fn start(mut command: Command) -> io::Result<Started> {
    let pair = || UnixStream::pair().map(|(ours, theirs)| (ours, OwnedFd::from(theirs)));
    let ((stdin, their_stdin), (stdout, their_stdout), (stderr, their_stderr)) = (pair()?, pair()?, pair()?);
    command.stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
    let child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
    Ok(Started { child, stdin: Box::new(stdin), stdout: Box::new(stdout), stderr: Box::new(stderr) })
}

pub(super) fn ending(status: ExitStatus) -> Ending {
    status.code().map_or_else(|| Ending::Signalled(status.signal().unwrap_or_default()), Ending::Exited)
}

/// Kills a process that is still running, its group, and the descendants that have left the group.
pub(super) fn end_tree(child: &mut dyn ChildWrapper) {
    // They are listed first, since a process loses its parent when that dies.
    let strays = descendants(child.id());
    // A process that is already gone is what was wanted.
    let _ = child.start_kill();
    for pid in strays.into_iter().filter_map(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = kill_process(pid, Signal::KILL);
    }
    let _ = child.wait();
}

/// The processes in the session that `leader` leads, and all that descend from them. It needs Linux's `/proc`.
fn descendants(leader: u32) -> Vec<u32> {
    let describe = |entry: std::fs::DirEntry| {
        let id: u32 = entry.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        // After the name come the state, the parent, the group and the session.
        let mut numbers = status.rsplit_once(')')?.1.split_whitespace().skip(1).map(str::parse::<u32>);
        Some((id, numbers.next()?.ok()?, numbers.nth(1)?.ok()?))
    };
    let mut others: Vec<_> = std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect();
    let mut found = Vec::new();
    loop {
        let more: Vec<_> =
            others.extract_if(.., |(_, parent, session)| *session == leader || found.contains(parent)).collect();
        if more.is_empty() {
            return found;
        }
        found.extend(more.into_iter().map(|(id, ..)| id));
    }
}
