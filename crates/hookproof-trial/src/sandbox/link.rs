//! The conversation between this program and its copy inside a cell: one JSON value a line, in both directions.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use hookproof_engine::{HttpRequest, Process};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::live::Session;

/// What one side asks of the other.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Job {
    /// Run a process.
    Process(Spawn),
    /// Drive Claude Code.
    Session(Box<Session>),
    /// Say whether the cell is as it was at its start.
    IsClean,
    /// From the inside: send an HTTP hook's request.
    Request(HttpRequest),
}

/// A [`Process`] as text.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Spawn {
    program: String,
    args: Vec<String>,
    cwd: String,
    pub variables: BTreeMap<String, String>,
    stdin: String,
    timeout: Duration,
    grace: Option<Duration>,
}

impl From<Process> for Spawn {
    fn from(process: Process) -> Self {
        let text = |it: &std::ffi::OsStr| it.to_string_lossy().into_owned();
        Self {
            program: text(&process.program),
            args: process.args.iter().map(|it| text(it)).collect(),
            cwd: text(process.cwd.as_os_str()),
            variables: process.variables.iter().map(|(name, value)| (text(name), text(value))).collect(),
            stdin: String::from_utf8_lossy(&process.stdin).into_owned(),
            timeout: process.timeout,
            grace: process.grace,
        }
    }
}

impl From<Spawn> for Process {
    fn from(spawn: Spawn) -> Self {
        Self {
            program: spawn.program.into(),
            args: spawn.args.into_iter().map(Into::into).collect(),
            cwd: spawn.cwd.into(),
            variables: spawn.variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            stdin: spawn.stdin.into_bytes(),
            timeout: spawn.timeout,
            grace: spawn.grace,
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Message {
    Ask(u64, Job),
    Answer(u64, Value),
}

/// One side of the conversation. Any number of threads may ask at once.
pub(super) struct Link {
    output: Mutex<Option<Box<dyn Write + Send>>>,
    /// `None` once the other side has gone.
    waiting: Mutex<Option<HashMap<u64, Sender<Value>>>>,
    next_id: AtomicU64,
}

impl Link {
    pub fn new(output: impl Write + Send + 'static) -> Arc<Self> {
        Arc::new(Self {
            output: Mutex::new(Some(Box::new(output))),
            waiting: Mutex::new(Some(HashMap::new())),
            next_id: 0.into(),
        })
    }

    /// Has the other side do a job, and waits for its answer.
    pub fn ask<T: DeserializeOwned>(&self, job: Job) -> io::Result<T> {
        let gone = || io::Error::other("the cell has ended");
        let (id, (sender, answer)) = (self.next_id.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner).as_mut().ok_or_else(gone)?.insert(id, sender);
        self.send(&Message::Ask(id, job))?;
        Ok(serde_json::from_value(answer.recv().map_err(|_| gone())?)?)
    }

    /// Reads until the other side has gone, and does each of its jobs on a thread of its own.
    pub fn listen(self: &Arc<Self>, input: impl Read, work: impl Fn(&Arc<Self>, Job) -> Value + Send + Sync + 'static) {
        let work = Arc::new(work);
        for message in BufReader::new(input).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
            match message {
                Message::Ask(id, job) => {
                    let (link, work) = (Arc::clone(self), Arc::clone(&work));
                    thread::spawn(move || link.send(&Message::Answer(id, work(&link, job))));
                }
                Message::Answer(id, value) => {
                    let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
                    if let Some(sender) = waiting.as_mut().and_then(|waiting| waiting.remove(&id)) {
                        // The asker waits for as long as its sender is on the list.
                        let _ = sender.send(value);
                    }
                }
            }
        }
        *self.waiting.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Tells the other side that this one has gone.
    pub fn hang_up(&self) {
        *self.output.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn send(&self, message: &Message) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        let mut output = self.output.lock().unwrap_or_else(PoisonError::into_inner);
        let output = output.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        output.write_all(&line).and_then(|()| output.flush())
    }
}
