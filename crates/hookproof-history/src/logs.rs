//! The two sources beside the transcripts: debug logs and hookproof's journal.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hookproof_engine::Environment;
use hookproof_runtime::journal::{Entry, Journal, Writer};
use rayon::prelude::*;

use crate::debug_log::DebugLog;
use crate::occasion::{Label, Seen, Sighting, Source};
use crate::{Occasion, Reading, Sessions, Time};

/// The journal, and the debug logs that were asked for by name. Each session's own debug log is found later.
#[derive(Debug, Default)]
pub struct Logs {
    journal: Vec<Entry>,
    /// Before this, the journal has been rotated away.
    journal_start: Time,
    named: Vec<DebugLog>,
    debug_dir: Option<PathBuf>,
    /// What reading them came across.
    pub reading: Reading,
}

/// A debug log that was asked for and cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the debug log {}", path.display())]
pub struct LogsError {
    path: PathBuf,
    source: io::Error,
}

/// A run in a log, which may be one that a transcript also tells of.
#[derive(Debug)]
pub(crate) struct Logged {
    /// Its time is that of the run's start.
    pub sighting: Sighting,
    pub subject: Option<String>,
    /// Whether an occasion has taken it as its own.
    pub is_claimed: AtomicBool,
}

/// What the logs hold about one project.
#[derive(Debug, Default)]
pub(crate) struct ProjectLogs {
    /// By family of sessions, which is empty where it is not known; then by time.
    by_session: HashMap<Arc<str>, Vec<Logged>>,
    /// By family and call.
    by_call: HashMap<Arc<str>, HashMap<String, Vec<Logged>>>,
    /// See [`DebugLog::outputs_before`].
    outputs_before: HashMap<String, Vec<Sighting>>,
    /// The log of each session that has its own, without its runs.
    pub of_session: HashMap<Arc<str>, DebugLog>,
    pub journal_start: Time,
    pub reading: Reading,
}

impl Logs {
    /// Reads the journal and the named debug logs.
    pub fn read(environment: &Environment, debug_files: &[PathBuf]) -> Result<Self, LogsError> {
        let read = |path: &PathBuf| {
            DebugLog::read(&environment.absolute(path)).map_err(|source| LogsError { path: path.clone(), source })
        };
        let named: Vec<_> = debug_files.iter().map(read).collect::<Result<_, _>>()?;
        let reading = Reading { debug_logs: named.len() as u64, ..Reading::default() };
        let debug_dir = environment.config_dir().map(|dir| dir.join("debug"));
        let mut logs = Self { named, debug_dir, reading, journal_start: Time::EARLIEST, journal: Vec::new() };
        let Some(journal) = Journal::of(environment) else { return Ok(logs) };
        match journal.read() {
            Ok(contents) => {
                logs.reading.damaged_lines += contents.damaged_lines as u64;
                logs.journal = contents.entries;
                if let Some(first) = logs.journal.first().filter(|_| journal.has_rotated()) {
                    logs.journal_start = first.time.into();
                }
            }
            Err(error) => {
                logs.reading.unreadable.push(format!("{}: {error}", journal.path().display()));
                logs.journal_start = environment.now.into();
            }
        }
        Ok(logs)
    }

    pub(crate) fn of_project(&self, sessions: &Sessions) -> ProjectLogs {
        let mut logs = ProjectLogs { journal_start: self.journal_start, ..ProjectLogs::default() };
        let families: HashMap<_, _> =
            sessions.transcripts.iter().map(|it| (Arc::clone(&it.session), &it.family)).collect();
        let own_log = |(id, _): (&Arc<str>, _)| {
            let path = Some(self.debug_dir.as_ref()?.join(format!("{id}.txt"))).filter(|path| path.is_file())?;
            Some((Arc::clone(id), DebugLog::read(&path).map_err(|error| format!("{}: {error}", path.display()))))
        };
        for (id, log) in families.par_iter().filter_map(own_log).collect::<Vec<_>>() {
            match log {
                Ok(mut log) => {
                    logs.reading.debug_logs += 1;
                    logs.add_runs(families[&id], std::mem::take(&mut log.runs), sessions.since);
                    logs.add_outputs(&log);
                    logs.of_session.insert(id, log);
                }
                Err(error) => logs.reading.unreadable.push(error),
            }
        }
        let settings = sessions.project.join(".claude").join("settings.json");
        for log in self.named.iter().filter(|log| log.watching.is_none() || log.watches(&settings)) {
            let is_read_already =
                log.watching.is_some() && logs.of_session.values().any(|own| own.watching == log.watching);
            if !is_read_already {
                logs.add_runs(&Arc::default(), log.runs.clone(), sessions.since);
                logs.add_outputs(log);
            }
        }
        let is_ours = |entry: &&Entry| entry.project.as_deref().map(Path::new) == Some(&sessions.project);
        for entry in self.journal.iter().filter(is_ours).filter(|entry| Time::from(entry.time) >= sessions.since) {
            let session = entry.session.as_deref().unwrap_or_default();
            logs.add_entry(entry, families.get(session).map_or_else(|| session.into(), |family| Arc::clone(family)));
        }
        logs.by_session.values_mut().for_each(|runs| runs.sort_by_key(|run| run.sighting.time));
        logs
    }
}

impl ProjectLogs {
    fn add_runs(&mut self, session: &Arc<str>, runs: Vec<(Sighting, Option<String>)>, since: Time) {
        let logged = runs.into_iter().filter(|(run, _)| run.time >= since).map(|(mut sighting, subject)| {
            sighting.time = sighting.time.plus(-i64::from(sighting.duration_ms.unwrap_or_default()));
            Logged { sighting, subject, is_claimed: AtomicBool::new(false) }
        });
        self.by_session.entry(Arc::clone(session)).or_default().extend(logged);
    }

    fn add_outputs(&mut self, log: &DebugLog) {
        for (call, output) in &log.outputs_before {
            self.outputs_before.entry(call.clone()).or_default().push(output.clone());
        }
    }

    fn add_entry(&mut self, entry: &Entry, session: Arc<str>) -> Option<()> {
        let label = match entry.by {
            Writer::Gate => Label::Gate,
            Writer::Wrap => Label::Wrapped(entry.name.clone()?),
            _ => return None,
        };

        // A hook that hookproof itself tried out has not run for Claude Code.
        (*session != *hookproof_engine::SESSION_ID).then_some(())?;
        let sighting = Sighting {
            source: Source::Journal,
            event: entry.event.as_ref()?.parse().ok()?,
            time: entry.time.into(),
            label,
            seen: Seen::Journalled(entry.decision, entry.note),
            duration_ms: entry.duration_ms.try_into().ok(),
        };
        let runs = match &entry.tool_use_id {
            Some(id) => self.by_call.entry(session).or_default().entry(id.clone()).or_default(),
            None => self.by_session.entry(session).or_default(),
        };
        runs.push(Logged { sighting, subject: entry.tool.clone(), is_claimed: AtomicBool::new(false) });
        self.reading.journal_entries += 1;
        Some(())
    }

    /// The runs that name an occasion's call.
    pub fn of_call(&self, occasion: &Occasion) -> &[Logged] {
        let runs = || self.by_call.get(&occasion.context.family)?.get(&occasion.call.as_ref()?.id);
        runs().map_or(&[], Vec::as_slice)
    }

    /// The outputs that a call went ahead after. To 2.1.251, a subagent's transcript leaves them out.
    pub fn outputs_before(&self, occasion: &Occasion) -> impl Iterator<Item = &Sighting> {
        let is_left_out = occasion.context.is_subagent && occasion.sightings.is_empty();
        let outputs = occasion.call.as_ref().filter(|_| is_left_out).and_then(|call| self.outputs_before.get(&call.id));
        outputs.into_iter().flatten().filter(|output| (occasion.time..=occasion.end).contains(&output.time))
    }

    /// The runs that began between two times, in an occasion's session or in an unknown one.
    pub fn between(&self, occasion: &Occasion, from: Time, to: Time) -> impl Iterator<Item = &Logged> {
        let sessions = [&*occasion.context.family, ""].map(|session| self.by_session.get(session));
        sessions.into_iter().flatten().flat_map(move |runs| {
            runs[runs.partition_point(|run| run.sighting.time < from)..]
                .iter()
                .take_while(move |run| run.sighting.time <= to)
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Logged> {
        self.by_session.values().chain(self.by_call.values().flat_map(HashMap::values)).flatten()
    }
}
