//! The totals of one hook.

use hookproof_engine::{Event, Hook, Location, Standing};
use serde::Serialize;

use super::tally::{HookTally, Mark, Tally, presentable};
use crate::{Effect, History, Purpose, Source, Time, Who};

/// Into how many equal stretches a project's span is cut.
pub const TIMELINE_SLOTS: usize = 60;
/// The upper bounds of a latency histogram's bins, in milliseconds. A last bin takes the rest.
pub const LATENCY_BOUNDS: [u32; 13] = [2, 5, 10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000, 30_000];

/// The events that a transcript shows even when no hook writes anything.
const COUNTABLE: &[Event] = &[
    Event::SessionStart,
    Event::UserPromptSubmit,
    Event::PreToolUse,
    Event::PostToolUse,
    Event::PostToolUseFailure,
    Event::Stop,
    Event::SubagentStop,
];

/// What the history says of one hook.
#[derive(Debug, Clone, Serialize)]
pub struct HookStatus {
    /// Which hook it is.
    #[serde(skip)]
    pub who: Who,
    /// Where it is registered.
    #[serde(skip)]
    pub location: Option<Location>,
    /// A short name.
    pub name: String,
    /// Its event.
    pub event: Event,
    /// Its matcher.
    pub matcher: Option<String>,
    /// Its command, URL or prompt.
    pub command: Option<String>,
    /// What it is for.
    pub purpose: Purpose,
    /// The totals in a word.
    pub state: State,
    /// It is known to have been there since then, and earlier calls are not counted against it.
    pub counted_since: Option<Time>,
    /// How many calls, prompts or stops it should have seen. `None` where transcripts cannot tell.
    pub expected: Option<u64>,
    /// The runs that there is evidence for.
    pub runs: u64,
    /// Of those expected, how many it is known not to have run for.
    pub did_not_run: u64,
    /// Of those expected, how many nothing is known about.
    pub no_evidence: u64,
    /// Runs that held the action back.
    pub blocks: u64,
    /// Runs that had the user asked.
    pub asks: u64,
    /// Runs that broke.
    pub errors: u64,
    /// Runs that ran out of time.
    pub timeouts: u64,
    /// Refusals that were thrown away.
    pub discarded: u64,
    /// Runs that a switch or a bypass lifted.
    pub lifted: u64,
    /// When it last ran.
    pub last_ran: Option<Time>,
    /// When it last blocked on purpose.
    pub last_refused: Option<Time>,
    /// The time that it costs.
    pub latency: Option<Latency>,
    /// Where the evidence comes from.
    pub sources: Vec<Source>,
    /// [`TIMELINE_SLOTS`] stretches of the project's span.
    #[serde(skip)]
    pub timeline: Vec<Slot>,
}

/// A hook's totals in a word.
#[allow(missing_docs, reason = "each is described by its message")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    #[strum(to_string = "ran")]
    Ran,
    /// It may have run in silence.
    #[strum(to_string = "no evidence")]
    NoEvidence,
    #[strum(to_string = "did not run")]
    DidNotRun,
    #[strum(to_string = "nothing matched")]
    NothingMatched,
    #[strum(to_string = "not loaded")]
    NotLoaded,
    #[strum(to_string = "not in today's settings")]
    Unregistered,
}

/// The durations of the runs that were timed.
#[allow(missing_docs, reason = "the names say it")]
#[derive(Debug, Clone, Serialize)]
pub struct Latency {
    pub timed_runs: usize,
    pub median_ms: u32,
    pub p95_ms: u32,
    pub total_ms: u64,
    /// How many fall in each bin of [`LATENCY_BOUNDS`].
    #[serde(skip)]
    pub histogram: Vec<u64>,
}

/// What happened in one stretch of time.
#[derive(Debug, Clone, Copy, Default)]
pub struct Slot {
    /// The occasions that it should have seen.
    pub expected: u64,
    /// Runs with no objection.
    pub passed: u64,
    /// Runs that blocked or asked on purpose.
    pub refused: u64,
    /// Runs that broke, timed out or were not heeded.
    pub wrong: u64,
}

pub(super) fn of(history: &History<'_>, tally: &mut Tally) -> Vec<HookStatus> {
    for index in (0..history.roster.members.len()).filter(|index| history.roster.is_listed(*index)) {
        tally.hooks.entry(Who::Today(index)).or_default();
    }
    let mut rows: Vec<_> = tally.hooks.iter().map(|(who, hook)| row(history, tally, who, hook)).collect();
    rows.sort_by(|a, b| (a.event, &a.who).cmp(&(b.event, &b.who)));
    rows
}

fn row(history: &History<'_>, tally: &Tally, who: &Who, counts: &HookTally) -> HookStatus {
    let roster = &history.roster;
    let (index, event) = match who {
        Who::Today(index) => (Some(*index), roster.registry.hooks[*index].event),
        Who::Other(event, _) | Who::Unnamed(event) => (None, *event),
    };
    let hook = index.map(|index| &roster.registry.hooks[index]);
    let counted_since = index
        .map(|index| roster.members[index].saved)
        .map(|saved| counts.first.map_or(saved, |first| first.min(saved)));
    let is_countable =
        COUNTABLE.contains(&event) && hook.is_some_and(|hook| !matches!(hook.standing, Standing::Dormant));

    let mut timeline = vec![Slot::default(); TIMELINE_SLOTS];
    let slot_of = |time: Time| {
        let (first, last) = tally.span.unwrap_or_default();
        ((time.0 - first.0).max(0) * TIMELINE_SLOTS as i64 / (last.0 - first.0 + 1)) as usize
    };
    let reaching = tally
        .occasions
        .iter()
        .filter(|(reached, _)| is_countable && index.is_some_and(|index| reached.contains(&index)));
    for time in reaching.flat_map(|(_, times)| times).filter(|time| Some(**time) >= counted_since) {
        timeline[slot_of(*time)].expected += 1;
    }
    for mark in &counts.marks {
        let slot = &mut timeline[slot_of(mark.time())];
        match mark.effect {
            Effect::Passed | Effect::Lifted => slot.passed += 1,
            Effect::Blocked | Effect::Asked => slot.refused += 1,
            _ => slot.wrong += 1,
        }
    }
    let expected = is_countable.then(|| timeline.iter().map(|slot| slot.expected).sum::<u64>());
    let without_run = expected.unwrap_or_default().saturating_sub(counts.expected_runs);
    let did_not_run = match hook {
        Some(hook) if !hook.is_loaded() => without_run,
        _ => counts.absences.values().map(|(_, times)| times.len() as u64).sum(),
    };
    let runs_that = |test: fn(Effect) -> bool| counts.marks.iter().filter(|mark| test(mark.effect)).count() as u64;
    HookStatus {
        who: who.clone(),
        location: hook.map(Hook::location),
        name: presentable(&roster.name(who)),
        event,
        matcher: hook.and_then(|hook| hook.matcher.text()).map(str::to_owned),
        command: match who {
            Who::Other(_, command) => Some(presentable(command)),
            _ => hook.map(|hook| presentable(&hook.handler.action.summary())),
        },
        purpose: roster.profile(who).purpose,
        state: match hook.map(|hook| &hook.standing) {
            None if matches!(who, Who::Other(..)) => State::Unregistered,
            Some(Standing::Lost(_) | Standing::HeldBack(_)) => State::NotLoaded,
            _ if !counts.marks.is_empty() => State::Ran,
            _ if did_not_run > 0 => State::DidNotRun,
            _ if expected == Some(0) && tally.span.is_some() => State::NothingMatched,
            _ => State::NoEvidence,
        },
        counted_since: counted_since.filter(|since| *since > Time::EARLIEST),
        expected,
        runs: counts.marks.len() as u64,
        did_not_run,
        no_evidence: without_run.saturating_sub(did_not_run),
        blocks: runs_that(Effect::blocks),
        asks: runs_that(|effect| effect == Effect::Asked),
        errors: runs_that(Effect::is_error),
        timeouts: runs_that(|effect| effect == Effect::TimedOut),
        discarded: runs_that(Effect::is_lost_refusal),
        lifted: runs_that(|effect| effect == Effect::Lifted),
        last_ran: counts.last_ran,
        last_refused: counts.last_refused,
        latency: latency(&counts.marks),
        sources: counts.sources.iter().copied().collect(),
        timeline,
    }
}

fn latency(marks: &[Mark]) -> Option<Latency> {
    let mut durations: Vec<u32> = marks.iter().filter_map(|mark| mark.duration_ms()).collect();
    durations.sort_unstable();
    let percentile = |share: usize| durations.get((durations.len() * share).div_ceil(100).checked_sub(1)?).copied();
    let mut histogram = vec![0; LATENCY_BOUNDS.len() + 1];
    durations.iter().for_each(|duration| histogram[LATENCY_BOUNDS.partition_point(|bound| bound < duration)] += 1);
    let total_ms = durations.iter().copied().map(u64::from).sum();
    Some(Latency {
        timed_runs: durations.len(),
        median_ms: percentile(50)?,
        p95_ms: percentile(95)?,
        total_ms,
        histogram,
    })
}
