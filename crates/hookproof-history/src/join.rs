//! Joining the three sources: for one occasion, the hooks that it should have reached and the runs that it had.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use hookproof_engine::{Action, Ending, Event, Release, Version};

use crate::logs::{Logged, ProjectLogs};
use crate::occasion::{Label, Seen, Sighting};
use crate::roster::Matches;
use crate::{Effect, Fate, Logs, Occasion, Roster, Sessions, Source, Time, Verdict, Who};

/// How far a run may start from the records of its occasion, in milliseconds.
const SLACK: i64 = 3_000;
/// The first recorded release whose debug log names every run.
const LOGS_EVERY_RUN: Version = Version(2, 1, 358);

/// One project's past, with its hooks as they are today.
#[derive(Debug)]
pub struct History<'a> {
    /// Today's hooks.
    pub roster: Roster<'a>,
    pub(crate) sessions: &'a Sessions,
    pub(crate) logs: ProjectLogs,
}

/// One run of a hook, from every source that tells of it.
#[derive(Debug, Clone)]
pub struct Run {
    /// Whose it was.
    pub who: Who,
    /// For which event.
    pub event: Event,
    /// When.
    pub time: Time,
    /// What it came to.
    pub verdict: Verdict,
    /// How long it took.
    pub duration_ms: Option<u32>,
    /// The sources that tell of it.
    pub sources: Vec<Source>,
}

/// What the join makes of one occasion.
#[derive(Debug, Default)]
pub(crate) struct Joined {
    /// The hooks whose matchers take it.
    pub reached: Vec<usize>,
    pub runs: Vec<Run>,
    /// The loaded hooks that it reached, and that are missing from a source in which every run of theirs shows.
    pub absent: Vec<usize>,
}

/// What a thread keeps from one occasion to the next.
#[derive(Debug, Default)]
pub(crate) struct Memo {
    matches: Matches,
    release: Release,
}

impl<'a> History<'a> {
    /// Reads the sessions' debug logs. Transcripts are read when they are asked about.
    pub fn new(roster: Roster<'a>, sessions: &'a Sessions, logs: &Logs) -> Self {
        Self { roster, sessions, logs: logs.of_project(sessions) }
    }

    /// The runs that there is evidence for on one occasion. A logged run is given to the first occasion that fits it.
    pub fn runs(&self, occasion: &Occasion) -> Vec<Run> {
        self.join(occasion, &mut Memo::default()).runs
    }

    pub(crate) fn join(&self, occasion: &Occasion, memo: &mut Memo) -> Joined {
        if let Some(version) = occasion.context.version.filter(|version| *version != memo.release.version()) {
            memo.release = Release::new(version);
        }
        let mut joined = Joined::default();
        for event in occasion.events() {
            self.roster.reach(*event, occasion, &mut memo.matches, &mut joined.reached);
        }
        // The hooks of an event that only its evidence tells of, such as PermissionRequest, are never expected.
        let expected = joined.reached.len();
        if let Some(other) = occasion.sightings.iter().find(|it| !occasion.events().contains(&it.event)) {
            self.roster.reach(other.event, occasion, &mut memo.matches, &mut joined.reached);
        }
        let is_named = |sighting: &&Sighting| sighting.label != Label::Nameless;
        let exact = self.logs.of_call(occasion).iter().inspect(|logged| logged.is_claimed.store(true, Relaxed));
        for sighting in occasion.sightings.iter().filter(is_named).chain(exact.map(|logged| &logged.sighting)) {
            joined.add(self.run_of(
                sighting,
                self.roster.identify(sighting, &joined.reached),
                Some(occasion),
                &memo.release,
            ));
        }
        let logged_nearby = self.claim_by_time(occasion, &mut joined, &memo.release);
        for sighting in
            occasion.sightings.iter().filter(|sighting| !is_named(sighting)).chain(self.logs.outputs_before(occasion))
        {
            let is_objection = matches!(sighting.seen, Seen::Objected(_));
            let objector = joined
                .runs
                .iter()
                .find(|run| is_objection && run.event == sighting.event && run.verdict.effect.blocks());
            let who = objector.map_or_else(|| self.roster.identify(sighting, &joined.reached), |run| run.who.clone());
            joined.add(self.run_of(sighting, who, Some(occasion), &memo.release));
        }
        if occasion.fate().is_some_and(Fate::went_ahead) {
            // The hook says that it blocked, and the call ran: something between the two lost its answer.
            for run in
                joined.runs.iter_mut().filter(|run| run.event == Event::PreToolUse && run.verdict.effect.blocks())
            {
                run.verdict =
                    Verdict { effect: Effect::Discarded, detail: "its block did not reach Claude Code".to_owned() };
            }
        }
        joined.reached.truncate(expected);
        let has_run = |index: usize| {
            joined.runs.iter().any(|run| run.who == Who::Today(index)) || logged_nearby.contains(&Who::Today(index))
        };
        joined.absent = joined
            .reached
            .iter()
            .copied()
            .filter(|index| self.would_show(*index, occasion) && !has_run(*index))
            .collect();
        joined
    }

    /// The logged runs that no occasion has taken. They are of events and sessions that no transcript shows.
    pub(crate) fn runs_without_occasion(&self) -> Vec<Run> {
        let (roster, left) = (&self.roster, self.logs.all().filter(|logged| !logged.is_claimed.load(Relaxed)));
        let run = |Logged { sighting, .. }: &Logged| {
            self.run_of(sighting, roster.identify(sighting, &[]), None, &roster.registry.launch.release)
        };
        let (mut runs, mut logged): (Vec<_>, Vec<_>) = left.map(run).partition(|run| run.sources == [Source::Journal]);
        // `gate` writes an entry for each rule that was lifted.
        runs.dedup_by(|run, before| (&run.who, run.time) == (&before.who, before.time));
        let journalled: BTreeSet<_> = runs.iter().map(|run| (&run.who, run.time)).collect();
        let is_journalled = |Run { who, time, .. }: &Run| {
            let next = journalled.range((who, time.plus(-SLACK))..).next();
            next.is_some_and(|(other, at)| *other == who && *at <= time.plus(SLACK))
        };
        logged.retain(|run| !is_journalled(run));
        runs.append(&mut logged);
        runs
    }

    fn run_of(&self, sighting: &Sighting, who: Who, occasion: Option<&Occasion>, release: &Release) -> Run {
        let judge = |call| Verdict::of_seen(sighting.event, &sighting.seen, release, self.roster.profile(&who), call);
        let mut verdict = judge("");
        // Parsing the call's input is slow, and can only clear a hook.
        let call = occasion.filter(|it| verdict.effect != Effect::Passed && it.call.is_some()).map(Occasion::summary);
        if let Some(call) = &call {
            verdict = judge(call);
        }
        let Sighting { event, time, duration_ms, source, .. } = *sighting;
        Run { who, event, time, verdict, duration_ms, sources: vec![source] }
    }

    /// Takes, for each hook, one logged run from about the right time. Returns every hook that has one, taken or not.
    fn claim_by_time(&self, occasion: &Occasion, joined: &mut Joined, release: &Release) -> Vec<Who> {
        let from = match occasion.event {
            Event::PreToolUse => occasion.time.plus(-2),
            // Nothing is written to a transcript until the first prompt.
            Event::SessionStart => occasion.time.plus(-24 * 3_600_000),
            _ => occasion.time.plus(-SLACK),
        };
        let fits = |logged: &&Logged| {
            let event = logged.sighting.event;
            let is_ours =
                occasion.events().contains(&event) || occasion.call.is_some() && event == Event::PermissionRequest;
            // A call's own hooks have ended by the time of its result.
            let is_in_time = event != Event::PreToolUse || logged.sighting.time <= occasion.end;
            is_ours
                && is_in_time
                && (occasion.call.is_none() || logged.subject.is_none() || logged.subject == occasion.subject)
        };
        let (mut nearby, mut taken) = (Vec::new(), Vec::new());
        for logged in self.logs.between(occasion, from, occasion.end.plus(SLACK)).filter(fits) {
            let sighting = &logged.sighting;
            let who = self.roster.identify(sighting, &joined.reached);
            let told = joined.runs.iter().find(|run| run.who == who).map(|run| run.verdict.effect);
            let is_passed_by = matches!(who, Who::Today(index) if !joined.reached.contains(&index))
                && sighting.event != Event::PermissionRequest;
            let key = (who.clone(), sighting.source);
            nearby.push(who.clone());
            if is_passed_by && told.is_none() || taken.contains(&key) || logged.is_claimed.swap(true, Relaxed) {
                continue;
            }
            taken.push(key);
            let mut run = self.run_of(sighting, who, Some(occasion), release);
            // A debug log has the exit status without the output, and may be about a call that ran beside this one. Had
            // the hook done anything but pass a call that went ahead, the transcript would say so.
            let is_denial = matches!(sighting.seen, Seen::Objected(_))
                || matches!(&sighting.seen, Seen::Ended(it) if it.ending == Ending::Exited(2));
            let explains = is_denial && told.is_none() && occasion.fate().is_some_and(|fate| !fate.went_ahead());
            if sighting.source == Source::DebugLog && !explains {
                run.verdict = Verdict { effect: Effect::Passed, detail: String::new() };
            }
            joined.add(run);
        }
        nearby
    }

    /// Whether a run of this hook on this occasion would be on record, however silent.
    fn would_show(&self, index: usize, occasion: &Occasion) -> bool {
        let (hook, member) = (&self.roster.registry.hooks[index], &self.roster.members[index]);
        let is_waited_for = matches!(hook.handler.action, Action::Command { .. }) && !hook.handler.in_background;
        if !hook.is_loaded() || occasion.time < member.saved {
            return false;
        }
        // A deny rule or a managed hook may turn a call down before this one runs, and what started a session is a guess.
        if occasion.fate().is_some_and(|fate| !fate.went_ahead())
            || matches!(occasion.event, Event::SessionStart | Event::SubagentStop)
        {
            return false;
        }
        let is_in_debug_log = || {
            let log = self.logs.of_session.get(&occasion.context.session);
            occasion.context.version >= Some(LOGS_EVERY_RUN)
                && log.zip(occasion.call.as_ref()).is_some_and(|(log, call)| log.calls.contains(&call.id))
        };
        // A hook journals when it ends, so one that is still at work has not yet.
        let has_had_time = hook.event == Event::PreToolUse && is_waited_for
            || occasion.end.plus(hook.handler.timeout_on(hook.event).as_millis() as i64)
                < self.roster.registry.environment.now.into();
        member.journals && occasion.time >= self.logs.journal_start && has_had_time
            || is_waited_for && (occasion.lists_every_run || hook.event == Event::PreToolUse && is_in_debug_log())
    }
}

impl Joined {
    /// Adds a run, or what it tells to the one that the same hook already has.
    fn add(&mut self, run: Run) {
        let Some(known) = self.runs.iter_mut().find(|known| known.who == run.who && known.event == run.event) else {
            return self.runs.push(run);
        };
        let says_more = |new: &Verdict, old: &Verdict| (new.effect, new.detail.len()) > (old.effect, old.detail.len());
        if says_more(&run.verdict, &known.verdict) {
            known.verdict = run.verdict;
        }
        // Claude Code's timing includes the start of the process, and the journal's does not.
        known.duration_ms = known.duration_ms.max(run.duration_ms);
        if !known.sources.contains(&run.sources[0]) {
            known.sources.extend(run.sources);
        }
    }
}
