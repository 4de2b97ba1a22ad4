//! Starting and ending a hook on Windows.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

use super::Ending;
use super::process::Captured;

/// Starts a process in a job object, which holds everything that it starts in turn.
pub(super) fn start(mut command: Command, input: &[u8]) -> io::Result<(Box<dyn ChildWrapper>, Streams)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = CommandWrap::from(command).wrap(JobObject).spawn()?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (child.stdin().take(), child.stdout().take(), child.stderr().take())
    else {
        return Err(io::Error::other("its streams could not be opened"));
    };
    let (input, (sender, receiver)) = (input.to_vec(), mpsc::sync_channel(16));
    // A hook is free not to read its input, so a failed write is no fault.
    thread::spawn(move || stdin.write_all(&input));
    forward(0, stdout, sender.clone());
    forward(1, stderr, sender);
    Ok((child, Streams(receiver)))
}

/// Pipes cannot be polled here, so a thread reads each, and sends what it gets with the stream's index.
pub(super) struct Streams(Receiver<(usize, Vec<u8>)>);

fn forward(index: usize, mut stream: impl Read + Send + 'static, sender: SyncSender<(usize, Vec<u8>)>) {
    thread::spawn(move || {
        let mut buffer = [0; 16 * 1024];
        loop {
            let count = stream.read(&mut buffer).unwrap_or(0);
            if sender.send((index, buffer[..count].to_vec())).is_err() || count == 0 {
                return;
            }
        }
    });
}

impl Streams {
    /// Waits up to `patience` for output, and takes it.
    pub fn exchange(&mut self, captured: &mut [Captured; 2], patience: Duration) {
        match self.0.recv_timeout(patience) {
            Ok((index, bytes)) => captured[index].add(&bytes),
            Err(RecvTimeoutError::Disconnected) => thread::sleep(patience),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

pub(super) fn ending(status: ExitStatus) -> Ending {
    Ending::Exited(status.code().unwrap_or(1))
}

pub(super) fn end_tree(child: &mut dyn ChildWrapper) {
    // A job that is already gone is what was wanted.
    let _ = child.kill();
}
