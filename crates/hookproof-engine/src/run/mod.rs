//! Running handlers as Claude Code runs them.

mod http;
mod prepare;
mod process;
#[cfg(unix)]
mod unix;
mod variables;
#[cfg(windows)]
mod windows;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use http::HttpRequest;
pub use prepare::Work;
pub use variables::is_credential;

use crate::Variables;

/// How many bytes of each of a hook's streams are kept.
pub const STREAM_LIMIT: usize = 8 << 20;

/// A process to start.
#[derive(Debug, Clone)]
pub struct Process {
    /// The program. A bare name is looked up on the `PATH` in `variables`.
    pub program: OsString,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Where it starts.
    pub cwd: PathBuf,
    /// Its whole environment.
    pub variables: Variables,
    /// What it is sent.
    pub stdin: Vec<u8>,
    /// After this long it is ended, with everything that it started.
    pub timeout: Duration,
    /// How long a child may hold the output open once the process has exited; with `None`, until the timeout.
    pub grace: Option<Duration>,
}

/// What came of running a handler.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Completion {
    /// How it ended.
    pub ending: Ending,
    /// Its stdout, or the body of its HTTP response.
    pub stdout: String,
    /// Its stderr.
    pub stderr: String,
    /// How long it took.
    pub elapsed: Duration,
}

impl Completion {
    /// An ending with no output, after no time.
    pub fn of(ending: Ending) -> Self {
        Self { ending, stdout: String::new(), stderr: String::new(), elapsed: Duration::ZERO }
    }

    /// A process that exited with this status and output.
    pub fn exited(code: i32, stdout: impl Into<String>, stderr: impl Into<String>) -> Self {
        Self { stdout: stdout.into(), stderr: stderr.into(), ..Self::of(Ending::Exited(code)) }
    }
}

/// How a handler ended.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Ending {
    /// It exited with this status.
    Exited(i32),
    /// This signal ended it.
    Signalled(i32),
    /// The server answered with this HTTP status.
    Responded(u16),
    /// Its timeout, of this length, ran out.
    TimedOut(Duration),
    /// It could not be started or reached, for this reason.
    NotStarted(String),
    /// What it would do is not known, for this reason: it was not run, or not run to its end.
    Unknown(String),
}

impl Ending {
    /// The exit status, if a process exited.
    pub fn exit_code(&self) -> Option<i32> {
        if let Self::Exited(code) = self { Some(*code) } else { None }
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit {code}"),
            Self::Signalled(signal) => write!(f, "killed by signal {signal}"),
            Self::Responded(status) => write!(f, "HTTP {status}"),
            Self::TimedOut(after) => write!(f, "timed out after {} s", after.as_secs_f64()),
            Self::NotStarted(reason) => write!(f, "could not start: {reason}"),
            Self::Unknown(reason) => f.write_str(reason),
        }
    }
}

/// Carries out processes and requests. A sandbox or a test puts its own in the place of [`Host`].
pub trait Runner: Sync {
    /// Runs a process to its end.
    fn process(&self, process: Process) -> Completion;

    /// Sends an HTTP hook's request.
    fn request(&self, request: HttpRequest) -> Completion;
}

/// Runs everything on this machine, unconfined, as Claude Code does.
#[derive(Debug, Clone, Copy)]
pub struct Host;

impl Host {
    /// Runs a process to its end. `watch` is shown its stdout so far, at least whenever that grows.
    pub fn process_watched(self, process: Process, watch: &mut dyn FnMut(&[u8])) -> Completion {
        process::run(process, watch)
    }
}

impl Runner for Host {
    fn process(&self, process: Process) -> Completion {
        self.process_watched(process, &mut |_| {})
    }

    fn request(&self, request: HttpRequest) -> Completion {
        http::send(&request)
    }
}
