//! What is kept of the occasions as they stream past. It is a few bytes for each, so that gigabytes fit in memory.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use hookproof_engine::Event;
use serde::Serialize;

use crate::join::Memo;
use crate::{Effect, Fate, History, Occasion, Purpose, Run, Source, Time, Who, mask};

/// How many of one hook's latest incidents are listed. All are counted.
pub const MOST_INCIDENTS: usize = 10_000;
/// How many bytes of a command or a message are shown.
const LONGEST_TEXT: usize = 400;

/// A call on which a hook failed, went unheeded or did not run.
#[derive(Debug, Clone, Serialize)]
pub struct Incident {
    /// When it was made.
    pub time: Time,
    /// In which session.
    pub session: String,
    /// Its id.
    pub tool_use_id: String,
    /// The tool.
    pub tool: String,
    /// Its command, path or URL.
    pub command: String,
    /// What the hook's run came to; `None` where it did not run.
    pub effect: Option<Effect>,
    /// What the hook said, or how it failed.
    pub detail: String,
}

/// The latest incidents, and the number of all.
#[derive(Debug, Default)]
pub(super) struct Incidents {
    pub count: u64,
    latest: Vec<Incident>,
    /// What is older has been crowded out.
    oldest_kept: Option<Time>,
}

/// One run, in twelve bytes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mark {
    second: u32,
    /// [`u32::MAX`] where it is not known.
    duration_ms: u32,
    pub effect: Effect,
}

/// A hook's doings in one session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InSession {
    pub began: Time,
    pub last: Time,
}

#[derive(Debug, Default)]
pub(super) struct HookTally {
    pub marks: Vec<Mark>,
    pub sources: BTreeSet<Source>,
    /// The start of the first occasion that it ran for.
    pub first: Option<Time>,
    pub last_ran: Option<Time>,
    pub last_refused: Option<Time>,
    /// The runs that were for an occasion that it is expected for.
    pub expected_runs: u64,
    pub breaches: Incidents,
    /// Failures and lost refusals that let no call through, and the last of them.
    pub mishaps: Incidents,
    pub last_mishap: Option<(Time, Effect, String)>,
    /// For each session: the times at which it did not run.
    pub absences: HashMap<Arc<str>, (Time, Vec<Time>)>,
    pub unseen_calls: Incidents,
    /// Kept only for a hook that is not among today's.
    pub sessions: HashMap<Arc<str>, InSession>,
    /// For each turn that it kept going long enough to be a loop: when, and for how many stops in a row.
    pub loops: Vec<(Time, u32)>,
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub calls: u64,
    pub span: Option<(Time, Time)>,
    /// The times of the occasions, by the hooks that they reach. Which of them count is known only at the end.
    pub occasions: HashMap<Vec<usize>, Vec<Time>>,
    pub hooks: HashMap<Who, HookTally>,
    memo: Memo,
}

impl Tally {
    pub fn count(&mut self, history: &History<'_>, occasion: &Occasion) {
        self.calls += u64::from(occasion.call.is_some());
        self.widen(occasion.time);
        let joined = history.join(occasion, &mut self.memo);
        for index in joined.absent {
            let hook = self.hooks.entry(Who::Today(index)).or_default();
            let session = hook.absences.entry(Arc::clone(&occasion.context.session));
            session.or_insert((occasion.context.began, Vec::new())).1.push(occasion.time);
            if occasion.fate().is_some_and(Fate::went_ahead) {
                hook.unseen_calls.add(occasion, None, "");
            }
        }
        for run in joined.runs {
            if matches!(run.who, Who::Today(index) if joined.reached.contains(&index)) {
                self.hooks.entry(run.who.clone()).or_default().expected_runs += 1;
            }
            self.count_run(run, Some(occasion), history);
        }
        if !joined.reached.is_empty() {
            self.occasions.entry(joined.reached).or_default().push(occasion.time);
        }
    }

    pub fn count_run(&mut self, run: Run, occasion: Option<&Occasion>, history: &History<'_>) {
        self.widen(run.time);
        let (effect, purpose) = (run.verdict.effect, history.roster.profile(&run.who).purpose);
        let is_stranger = matches!(run.who, Who::Other(..));
        let hook = self.hooks.entry(run.who).or_default();
        let second = u32::try_from(run.time.0 / 1000).unwrap_or_default();
        hook.marks.push(Mark { second, duration_ms: run.duration_ms.unwrap_or(u32::MAX), effect });
        hook.sources.extend(run.sources);
        hook.first = earlier(hook.first, Some(occasion.map_or(run.time, |occasion| occasion.time)));
        hook.last_ran = hook.last_ran.max(Some(run.time));
        hook.last_refused = hook.last_refused.max(Some(run.time).filter(|_| effect == Effect::Blocked));

        let was_guarding = effect.is_lost_refusal() || run.event == Event::PreToolUse && purpose != Purpose::Observer;
        match occasion.filter(|occasion| occasion.fate().is_some_and(Fate::went_ahead)) {
            Some(call) if effect.leaves_open() && was_guarding => {
                hook.breaches.add(call, Some(effect), &run.verdict.detail)
            }
            _ if effect.leaves_open() || effect.is_error() => {
                match occasion.filter(|occasion| occasion.call.is_some()) {
                    Some(call) => hook.mishaps.add(call, Some(effect), &run.verdict.detail),
                    None => hook.mishaps.count += 1,
                }
                hook.last_mishap = hook.last_mishap.take().max(Some((run.time, effect, run.verdict.detail)));
            }
            _ => {}
        }
        let Some(occasion) = occasion else { return };
        if is_stranger {
            let seen = InSession { began: occasion.context.began, last: occasion.time };
            hook.sessions
                .entry(Arc::clone(&occasion.context.session))
                .and_modify(|it| *it = seen.max(*it))
                .or_insert(seen);
        }
        if run.event.is_stop() && effect.blocks() {
            // A hook that gives up by itself does so before Claude Code's usual cap. One that does not is a loop.
            let cap =
                history.roster.registry.stop_cap().map_or(u32::MAX, |cap| cap + 1).min(hookproof_engine::STOP_CAP);
            match (occasion.blocked_before + 1, hook.loops.last_mut()) {
                (streak, Some(last)) if streak > cap && last.1 + 1 == streak => last.1 = streak,
                (streak, _) if streak >= cap => hook.loops.push((occasion.time, streak)),
                _ => {}
            }
        }
    }

    fn widen(&mut self, time: Time) {
        self.span = Some(self.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.calls += other.calls;
        other.span.into_iter().flat_map(<[Time; 2]>::from).for_each(|time| self.widen(time));
        for (reached, times) in other.occasions {
            self.occasions.entry(reached).or_default().extend(times);
        }
        for (who, tally) in other.hooks {
            self.hooks.entry(who).or_default().merge(tally);
        }
        self
    }
}

impl HookTally {
    fn merge(&mut self, other: Self) {
        self.marks.extend(other.marks);
        self.sources.extend(other.sources);
        self.first = earlier(self.first, other.first);
        self.last_ran = self.last_ran.max(other.last_ran);
        self.last_refused = self.last_refused.max(other.last_refused);
        self.expected_runs += other.expected_runs;
        self.breaches.merge(other.breaches);
        self.unseen_calls.merge(other.unseen_calls);
        self.mishaps.merge(other.mishaps);
        self.last_mishap = self.last_mishap.take().max(other.last_mishap);
        self.loops.extend(other.loops);
        for (session, (began, times)) in other.absences {
            self.absences.entry(session).or_insert((began, Vec::new())).1.extend(times);
        }
        for (session, seen) in other.sessions {
            self.sessions.entry(session).and_modify(|it| *it = seen.max(*it)).or_insert(seen);
        }
    }
}

impl Mark {
    pub fn time(self) -> Time {
        Time(i64::from(self.second) * 1000)
    }

    pub fn duration_ms(self) -> Option<u32> {
        Some(self.duration_ms).filter(|duration| *duration != u32::MAX)
    }
}

impl Incidents {
    fn add(&mut self, occasion: &Occasion, effect: Option<Effect>, detail: &str) {
        self.count += 1;
        let Some(call) = occasion.call.as_ref().filter(|_| Some(occasion.time) >= self.oldest_kept) else { return };
        // Masking waits until it is known which are kept. The margin lets it see the whole of a token at the cut.
        let kept = |text: &str| text[..text.floor_char_boundary(LONGEST_TEXT + 100)].to_owned();
        self.latest.push(Incident {
            time: occasion.time,
            session: occasion.context.session.to_string(),
            tool_use_id: call.id.clone(),
            tool: occasion.tool().to_owned(),
            command: kept(&occasion.summary()),
            effect,
            detail: kept(detail),
        });
        if self.latest.len() >= MOST_INCIDENTS + MOST_INCIDENTS / 4 {
            self.trim();
        }
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.latest.extend(other.latest);
        self.trim();
    }

    fn trim(&mut self) {
        self.latest.sort_unstable_by(|a, b| (b.time, &b.tool_use_id).cmp(&(a.time, &a.tool_use_id)));
        self.latest.truncate(MOST_INCIDENTS);
        self.oldest_kept = self.latest.get(MOST_INCIDENTS - 1).map(|incident| incident.time);
    }

    /// The latest first, fit to be shown.
    pub fn into_list(mut self) -> Vec<Incident> {
        self.trim();
        for incident in &mut self.latest {
            (incident.command, incident.detail) = (presentable(&incident.command), presentable(&incident.detail));
        }
        self.latest
    }
}

/// Text with its secrets masked, cut to a length that a report can hold.
pub(super) fn presentable(text: &str) -> String {
    let masked = mask(text);
    if text.len() <= LONGEST_TEXT {
        masked
    } else {
        format!("{}…", &masked[..masked.floor_char_boundary(LONGEST_TEXT)])
    }
}

fn earlier(a: Option<Time>, b: Option<Time>) -> Option<Time> {
    a.into_iter().chain(b).min()
}
