//! One process, from its start to the end of everything that it started.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::ChildWrapper;

#[cfg(unix)]
use super::unix as platform;
#[cfg(windows)]
use super::windows as platform;
use super::{Completion, Ending, Process, STREAM_LIMIT};

/// A process that writes more than this is taken never to stop.
const FLOOD: u64 = 256 << 20;

/// A started process with our ends of its three streams.
pub(super) struct Started {
    pub child: Box<dyn ChildWrapper>,
    pub stdin: Box<dyn Write + Send>,
    pub stdout: Box<dyn Read + Send>,
    pub stderr: Box<dyn Read + Send>,
}

enum StreamEnd {
    Closed,
    Flooded,
}

pub(super) fn run(process: Process, watch: &mut dyn FnMut(&[u8])) -> Completion {
    let began = Instant::now();
    let mut command = Command::new(&process.program);
    command.args(&process.args).current_dir(&process.cwd).env_clear().envs(&process.variables);
    let Started { mut child, mut stdin, stdout, stderr } = match platform::start(command) {
        Ok(started) => started,
        Err(error) => return Completion::of(Ending::NotStarted(explain(&process, &error))),
    };
    let (sender, stream_ends) = mpsc::channel();
    let (stdout, stderr) = (capture(stdout, sender.clone()), capture(stderr, sender.clone()));
    // A hook is free not to read its input, so a failed write is no fault.
    thread::spawn(move || stdin.write_all(&process.stdin));

    let (mut open_streams, mut exit, mut pause) = (2, None::<(ExitStatus, Instant)>, Duration::from_micros(20));
    let ending = loop {
        exit = exit.or_else(|| child.try_wait().ok().flatten().map(|status| (status, Instant::now())));
        let out_of_time = began.elapsed() >= process.timeout;
        match exit {
            Some((status, at))
                if open_streams == 0 || out_of_time || process.grace.is_some_and(|it| at.elapsed() >= it) =>
            {
                break platform::ending(status);
            }
            None if out_of_time => break Ending::TimedOut(process.timeout),
            _ => {}
        }
        // The streams usually close as the process exits, which ends this wait at once.
        let wait = if open_streams == 0 { pause } else { Duration::from_millis(10) };
        match stream_ends.recv_timeout(wait) {
            Ok(StreamEnd::Closed) => open_streams -= 1,
            Ok(StreamEnd::Flooded) => break Ending::Unknown(format!("stopped after writing {} MiB", FLOOD >> 20)),
            Err(_) if open_streams == 0 => pause = (pause * 3 / 2).min(Duration::from_millis(10)),
            Err(_) => watch(&stdout.lock().unwrap_or_else(PoisonError::into_inner)),
        }
    };
    let elapsed = began.elapsed();
    if exit.is_none() {
        platform::end_tree(child.as_mut());
    }
    Completion { ending, stdout: take(&stdout), stderr: take(&stderr), elapsed }
}

fn explain(process: &Process, error: &io::Error) -> String {
    let program = process.program.to_string_lossy();
    match error.kind() {
        _ if !process.cwd.is_dir() => format!("there is no folder {}", process.cwd.display()),
        io::ErrorKind::NotFound => format!("there is no program named \"{program}\""),
        _ => format!("{program}: {error}"),
    }
}

/// Keeps the start of a stream. It is shared rather than returned, since a lingering child may never close the stream.
fn capture(mut stream: Box<dyn Read + Send>, ends: Sender<StreamEnd>) -> Arc<Mutex<Vec<u8>>> {
    let kept = Arc::new(Mutex::new(Vec::new()));
    let shared = Arc::clone(&kept);
    thread::spawn(move || {
        let (mut buffer, mut total) = ([0; 16 * 1024], 0);
        while total < FLOOD {
            let count = match stream.read(&mut buffer) {
                Ok(count @ 1..) => count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                _ => return ends.send(StreamEnd::Closed),
            };
            total += count as u64;
            let mut kept = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let room = STREAM_LIMIT - kept.len();
            kept.extend_from_slice(&buffer[..count.min(room)]);
        }
        ends.send(StreamEnd::Flooded)
    });
    kept
}

fn take(kept: &Mutex<Vec<u8>>) -> String {
    String::from_utf8_lossy(&kept.lock().unwrap_or_else(PoisonError::into_inner)).into_owned()
}
