//! One process, from its start to the end of everything that it started.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

#[cfg(unix)]
use super::unix as platform;
#[cfg(windows)]
use super::windows as platform;
use super::{Completion, Ending, Process, STREAM_LIMIT};

/// A process that writes more than this is taken never to stop.
const FLOOD: usize = 256 << 20;

/// What has come out of one stream so far.
#[derive(Default)]
pub(super) struct Captured {
    kept: Vec<u8>,
    total: usize,
    pub is_closed: bool,
}

impl Captured {
    /// Takes what one read gave; nothing means that the stream has ended.
    pub fn add(&mut self, bytes: &[u8]) {
        self.is_closed = bytes.is_empty();
        self.total += bytes.len();
        self.kept.extend_from_slice(&bytes[..bytes.len().min(STREAM_LIMIT - self.kept.len())]);
    }

    fn may_be_cut_json(&self) -> bool {
        self.total > self.kept.len() && matches!(self.kept.trim_ascii_start(), [] | [b'{', ..])
    }
}

pub(super) fn run(process: Process, watch: &mut dyn FnMut(&[u8])) -> Completion {
    let began = Instant::now();
    let mut command = Command::new(&process.program);
    command.args(&process.args).current_dir(&process.cwd).env_clear().envs(&process.variables);
    let (mut child, mut streams) = match platform::start(command, &process.stdin) {
        Ok(started) => started,
        Err(error) => return Completion::of(Ending::NotStarted(explain(&process, &error))),
    };
    let mut output: [Captured; 2] = Default::default();
    let (mut exit, mut pause) = (None::<(ExitStatus, Instant)>, Duration::from_micros(20));
    let ending = loop {
        exit = exit.or_else(|| child.try_wait().ok().flatten().map(|status| (status, Instant::now())));
        let (out_of_time, is_closed) = (began.elapsed() >= process.timeout, output.iter().all(|it| it.is_closed));
        match exit {
            _ if output.iter().any(|it| it.total >= FLOOD) => {
                break Ending::Unknown(format!("stopped after writing {} MiB", FLOOD >> 20));
            }
            Some((status, at)) if is_closed || out_of_time || process.grace.is_some_and(|it| at.elapsed() >= it) => {
                if output[0].may_be_cut_json() && status.code() != Some(2) {
                    break Ending::Unknown(format!("its answer is longer than {} MiB", STREAM_LIMIT >> 20));
                }
                break platform::ending(status);
            }
            None if out_of_time => break Ending::TimedOut(process.timeout),
            _ => {}
        }
        // The streams usually close as the process exits, which ends this wait at once.
        streams.exchange(&mut output, if is_closed { pause } else { Duration::from_millis(10) });
        if is_closed {
            pause = (pause * 3 / 2).min(Duration::from_millis(10));
        }
        watch(&output[0].kept);
    };
    let elapsed = began.elapsed();
    if exit.is_none() {
        platform::end_tree(child.as_mut());
    }
    let [stdout, stderr] = output.map(|it| String::from_utf8_lossy(&it.kept).into_owned());
    Completion { ending, stdout, stderr, elapsed }
}

fn explain(process: &Process, error: &io::Error) -> String {
    let program = process.program.to_string_lossy();
    match error.kind() {
        _ if !process.cwd.is_dir() => format!("there is no folder {}", process.cwd.display()),
        io::ErrorKind::NotFound => format!("there is no program named \"{program}\""),
        _ => format!("{program}: {error}"),
    }
}
