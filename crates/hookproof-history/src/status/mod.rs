//! Totals for each hook, and what is wrong.

mod problems;
mod rows;
mod tally;

use std::path::PathBuf;

pub use problems::{Gravity, Problem, ProblemKind, counted};
pub use rows::{HookStatus, LATENCY_BOUNDS, Latency, Slot, State, TIMELINE_SLOTS};
pub use tally::{Incident, MOST_INCIDENTS};

use self::tally::Tally;
use crate::{History, Reading, Sessions, Time, Who};

/// What one project's hooks really did. Secrets in it are masked.
#[derive(Debug)]
pub struct Status {
    /// The folder that the sessions were started in.
    pub project: PathBuf,
    /// How many there were.
    pub sessions: usize,
    /// How many tool calls they made.
    pub calls: u64,
    /// The first and the last time that anything happened.
    pub span: Option<(Time, Time)>,
    /// The gravest first.
    pub problems: Vec<Problem>,
    /// Today's hooks by event, each followed by those that only the history knows.
    pub hooks: Vec<HookStatus>,
    /// What was read.
    pub reading: Reading,
}

impl Status {
    /// When each of the registry's `count` hooks last ran, as far as there is evidence.
    pub fn last_ran(&self, count: usize) -> Vec<Option<Time>> {
        let mut times = vec![None; count];
        for hook in &self.hooks {
            if let Who::Today(index) = hook.who {
                times[index] = hook.last_ran;
            }
        }
        times
    }
}

impl History<'_> {
    /// Reads every transcript. `below` are the sessions that were started in the project's subfolders.
    pub fn status(&self, below: &[&Sessions]) -> Status {
        let (tallies, mut reading) = self.sessions.fold(Tally::default, |tally, occasion| tally.count(self, &occasion));
        let mut tally = tallies.into_iter().reduce(Tally::merged).unwrap_or_default();
        self.runs_without_occasion().into_iter().for_each(|run| tally.count_run(run, None, self));
        reading += self.logs.reading.clone();
        let hooks = rows::of(self, &mut tally);
        let problems = problems::of(self, &mut tally, &hooks, below);
        let (project, sessions) = (self.sessions.project.clone(), self.sessions.count());
        Status { project, sessions, calls: tally.calls, span: tally.span, problems, hooks, reading }
    }
}
