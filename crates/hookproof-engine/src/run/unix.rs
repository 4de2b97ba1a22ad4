//! Starting and ending a hook on Unix.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};

use super::Ending;
use super::process::Captured;

/// Starts a process in a session of its own, so that it has no terminal. Its streams are sockets, as Claude Code's
/// are: with pipes, a script that opens `/dev/stdin` would work here and fail there.
pub(super) fn start(mut command: Command, input: &[u8]) -> io::Result<(Box<dyn ChildWrapper>, Streams<'_>)> {
    let pair = || UnixStream::pair().map(|(ours, theirs)| (ours, OwnedFd::from(theirs)));
    let ((stdin, their_stdin), (stdout, their_stdout), (stderr, their_stderr)) = (pair()?, pair()?, pair()?);
    stdin.set_nonblocking(true)?;
    command.stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
    let child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
    Ok((child, Streams { stdin: Some(stdin), input, output: [stdout, stderr] }))
}

/// Our ends of a process's streams. One `poll` serves all three: `wrap` runs on every tool call, where starting a
/// thread for each would be a good part of its time.
pub(super) struct Streams<'a> {
    stdin: Option<UnixStream>,
    /// What is still to be sent.
    input: &'a [u8],
    output: [UnixStream; 2],
}

impl Streams<'_> {
    /// Sends what input fits, then waits up to `patience` for a stream to be ready, and takes what output there is.
    pub fn exchange(&mut self, captured: &mut [Captured; 2], patience: Duration) {
        match self.stdin.as_mut().map(|stdin| stdin.write(self.input)) {
            Some(Ok(count)) if count < self.input.len() => self.input = &self.input[count..],
            Some(Err(error)) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            // A hook is free not to read its input, so a failed write is no fault.
            _ => self.stdin = None,
        }
        let open: Vec<_> = self.output.iter().zip(captured).filter(|(_, captured)| !captured.is_closed).collect();
        let mut waits: Vec<_> = open.iter().map(|(stream, _)| PollFd::new(*stream, PollFlags::IN)).collect();
        waits.extend(self.stdin.iter().map(|stdin| PollFd::new(stdin, PollFlags::OUT)));
        // An interrupted wait leaves nothing ready, and the caller comes round again.
        let _ = poll(&mut waits, Timespec::try_from(patience).ok().as_ref());
        let mut buffer = [0; 16 * 1024];
        for ((mut stream, captured), _) in open.into_iter().zip(waits).filter(|(_, wait)| !wait.revents().is_empty()) {
            match stream.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => captured.add(&buffer[..read.unwrap_or(0)]),
            }
        }
    }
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
