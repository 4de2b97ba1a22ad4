//! What the totals show to be wrong.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use hookproof_engine::{Event, FileState, Location, Scope};
use serde::Serialize;

use super::tally::{HookTally, Tally, presentable};
use super::{HookStatus, Incident, State};
use crate::{Effect, History, Purpose, Sessions, Time, Who};

/// How long Claude Code's file watcher is given to notice an edit, in milliseconds.
const WATCHER_DELAY: i64 = 5_000;
/// A session that has been idle for longer is taken to have ended, unless it is the project's last.
const STILL_RUNNING: i64 = 24 * 3_600_000;
/// A median from which a hook that Claude always waits for is felt.
const SLOW_MS: u32 = 1_000;

/// Something that is wrong.
#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    /// What kind of thing.
    pub kind: ProblemKind,
    /// How much it matters.
    pub severity: Gravity,
    /// The name of the hook, if it is about one.
    pub hook: Option<String>,
    /// That hook's event.
    pub event: Option<Event>,
    /// Where that hook is registered.
    #[serde(skip)]
    pub location: Option<Location>,
    /// What happened, as a clause.
    pub message: String,
    /// What to do.
    pub help: String,
    /// How many times it happened.
    pub count: u64,
    /// The calls that it happened on, the latest first.
    pub calls: Vec<Incident>,
}

/// The kinds of [`Problem`], in the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ProblemKind {
    /// Calls went ahead after a gate failed or tried to refuse.
    GotThrough,
    /// A hook whose every run would be on record has stopped running.
    Silent,
    /// A gate is not loaded, while calls that it matches are made.
    NotLoaded,
    /// A running Claude Code still has the settings from before an edit.
    MissedEdit,
    /// A Stop hook kept a turn going up to the cap.
    StopLoop,
    /// A hook broke or was not heeded, with no call getting through.
    Failing,
    /// Sessions were started where the project's gates are not loaded.
    StartedInSubfolder,
    /// A hook holds up every prompt or call.
    Slow,
}

/// How much a [`Problem`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Gravity {
    /// A gate was open, or a hook did not run or trapped its user.
    Error,
    /// Anything else.
    Warning,
}

impl Problem {
    fn new(kind: ProblemKind, severity: Gravity, count: u64, message: String, help: &str) -> Self {
        Self {
            kind,
            severity,
            hook: None,
            event: None,
            location: None,
            message,
            help: help.to_owned(),
            count,
            calls: Vec::new(),
        }
    }
}

pub(super) fn of(history: &History<'_>, tally: &mut Tally, rows: &[HookStatus], below: &[&Sessions]) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut stale = StaleSessions { history, signs: BTreeMap::new() };
    stale.ask_debug_logs();
    for row in rows {
        let Some(counts) = tally.hooks.get_mut(&row.who) else { continue };
        stale.ask_stranger(row, counts);
        let found = [
            got_through(row, counts),
            silent(row, counts, &mut stale),
            not_loaded(history, row),
            stop_loop(row, counts),
            failing(row, counts),
            slow(history, row),
        ];
        let about = |problem| Problem {
            hook: Some(row.name.clone()),
            event: Some(row.event),
            location: row.location.clone(),
            ..problem
        };
        problems.extend(found.into_iter().flatten().map(about));
    }
    problems.extend(stale.problems());
    problems.extend(below.iter().filter_map(|sessions| started_in_subfolder(history, rows, sessions)));
    problems.sort_by_key(|problem| (problem.severity, problem.kind));
    problems
}

/// A number with its noun, which is in the plural where it should be.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn occasions(count: u64, event: Event) -> String {
    match event {
        Event::UserPromptSubmit => counted(count, "prompt"),
        event if event.is_tool_event() => counted(count, "matching call"),
        event => counted(count, &format!("{event} event")),
    }
}

fn got_through(row: &HookStatus, counts: &mut HookTally) -> Option<Problem> {
    let count = Some(counts.breaches.count).filter(|count| *count > 0)?;
    let calls = std::mem::take(&mut counts.breaches).into_list();
    let refusals = calls.iter().filter(|call| call.effect.is_some_and(Effect::is_lost_refusal)).count();
    let what = match refusals {
        0 if calls.iter().all(|call| call.effect == Some(Effect::TimedOut)) => "timed out",
        0 => "failed",
        _ if refusals == calls.len() => "tried to refuse",
        _ => "failed or tried to refuse",
    };
    let message = format!("{} went ahead after {} {what}", counted(count, "call"), row.name);
    let help = match row.state {
        State::Unregistered => "no hook has this command today; --since leaves the past out",
        _ if row.last_refused > calls.first().map(|call| call.time) => {
            "it has blocked since; hookproof why TEXT tries one of these calls again"
        }
        _ => "hookproof why TEXT finds the cause for the last call that contains TEXT",
    };
    Some(Problem { calls, ..Problem::new(ProblemKind::GotThrough, Gravity::Error, count, message, help) })
}

fn silent(row: &HookStatus, counts: &mut HookTally, stale: &mut StaleSessions<'_>) -> Option<Problem> {
    let Who::Today(index) = row.who else { return None };
    let saved = stale.history.roster.members[index].saved;
    // Not every message that looks like a prompt or the end of a turn fires its event, so one absence proves little.
    let enough = if row.event.is_tool_event() { 1 } else { 3 };
    let mut count = 0;
    for (session, (began, times)) in &counts.absences {
        let since = |start: Option<Time>| times.iter().filter(move |time| Some(**time) > start);
        if *began >= saved {
            count += since(row.last_ran).count() as u64;
        } else if since(Some(saved.plus(WATCHER_DELAY))).count() as u64 >= enough {
            // A session that ran it after the edit has not missed the edit.
            let has_run_since = row.last_ran.is_some_and(|last| last > saved && times.iter().all(|time| *time > last));
            if has_run_since && stale.history.sessions.began_since(saved) == 0 {
                count += times.len() as u64;
            } else {
                stale.add(session, format!("{} has not run in it", row.name));
            }
        }
    }
    (count >= enough).then_some(())?;
    let since =
        row.last_ran.map_or("has never run".to_owned(), |last| format!("has been silent since {}", last.local()));
    let message = format!("{} {since}, while {} went by", row.name, occasions(count, row.event));
    let help = "hookproof check says whether it can start; --bare, --settings and an untrusted folder also keep hooks from running";
    let mut calls = std::mem::take(&mut counts.unseen_calls).into_list();
    calls.retain(|call| Some(call.time) > row.last_ran && !stale.signs.contains_key(call.session.as_str()));
    Some(Problem { calls, ..Problem::new(ProblemKind::Silent, Gravity::Error, count, message, help) })
}

fn not_loaded(history: &History<'_>, row: &HookStatus) -> Option<Problem> {
    let Who::Today(index) = row.who else { return None };
    let registry = history.roster.registry;
    (row.state == State::NotLoaded && row.purpose == Purpose::Gate && row.did_not_run > 0).then_some(())?;
    let why = presentable(&registry.why_not_loaded(&registry.hooks[index])?);
    let message =
        format!("{} went by without {}, which is not loaded: {why}", occasions(row.did_not_run, row.event), row.name);
    Some(Problem::new(
        ProblemKind::NotLoaded,
        Gravity::Error,
        row.did_not_run,
        message,
        "hookproof check shows where, and how to mend it",
    ))
}

fn stop_loop(row: &HookStatus, counts: &HookTally) -> Option<Problem> {
    let (last, longest) = (counts.loops.iter().map(|it| it.0).max()?, counts.loops.iter().map(|it| it.1).max()?);
    let count = counts.loops.len() as u64;
    let message = format!(
        "{} kept {} going for up to {longest} stops in a row, last at {}",
        row.name,
        counted(count, "turn"),
        last.local()
    );
    let help = "let it pass when the payload's stop_hook_active is true, or bound it with hookproof wrap";
    Some(Problem::new(ProblemKind::StopLoop, Gravity::Error, count, message, help))
}

fn failing(row: &HookStatus, counts: &mut HookTally) -> Option<Problem> {
    let (time, effect, detail) = counts.last_mishap.as_ref()?;
    let count = counts.mishaps.count;
    let (times, calls) = (counted(count, "time"), std::mem::take(&mut counts.mishaps).into_list());
    let detail = presentable(detail.lines().next().unwrap_or_default());
    let message = format!("{} went wrong {times}, last at {}: {detail}", row.name, time.local());
    let severity = if effect.is_lost_refusal() { Gravity::Error } else { Gravity::Warning };
    let help = format!("hookproof fire {} runs it and shows its output", row.event);
    Some(Problem { calls, ..Problem::new(ProblemKind::Failing, severity, count, message, &help) })
}

fn slow(history: &History<'_>, row: &HookStatus) -> Option<Problem> {
    let (Who::Today(index), Some(latency)) = (&row.who, &row.latency) else { return None };
    let (what, help) = match row.event {
        Event::UserPromptSubmit => ("every prompt", "move the work to a rarer event, such as SessionStart"),
        Event::PreToolUse => ("every call that it matches", "narrow its matcher, or give it an `if`"),
        _ => return None,
    };
    // A gate that is slow only when it has something to say is timed only then, so the timed runs must be the rule.
    let is_typical = latency.timed_runs as u64 * 2 > row.expected.unwrap_or_default() && row.timeouts * 2 <= row.runs;
    let is_waited_for = !history.roster.registry.hooks[*index].handler.in_background;
    (latency.median_ms >= SLOW_MS && (is_typical || row.event == Event::UserPromptSubmit) && is_waited_for)
        .then_some(())?;
    let (median, total) = (f64::from(latency.median_ms) / 1000.0, latency.total_ms as f64 / 1000.0);
    let message = format!("{} holds up {what} by {median:.1} s, {total:.0} s in all", row.name);
    Some(Problem::new(ProblemKind::Slow, Gravity::Warning, latency.timed_runs as u64, message, help))
}

fn started_in_subfolder(history: &History<'_>, rows: &[HookStatus], sessions: &Sessions) -> Option<Problem> {
    let roster = &history.roster;
    let saved = |row: &HookStatus| match row.who {
        Who::Today(index)
            if row.purpose == Purpose::Gate && roster.registry.hooks[index].origin.scope == Scope::Project =>
        {
            row.counted_since
        }
        _ => None,
    };
    let count = sessions.began_since(rows.iter().filter_map(saved).min()?) as u64;
    let has_own_settings = sessions.project.join(".claude/settings.json").exists();
    let folder =
        sessions.project.strip_prefix(&history.sessions.project).ok().filter(|_| count > 0 && !has_own_settings)?;
    let message = format!(
        "{} started in {}, where the project's gates are not loaded",
        counted(count, "session"),
        folder.display()
    );
    let help = "start Claude Code in the project's folder, or register the gates in the user's settings";
    Some(Problem::new(ProblemKind::StartedInSubfolder, Gravity::Warning, count, message, help))
}

/// The sessions that seem to have missed an edit of the settings, each with the first sign of it.
struct StaleSessions<'a> {
    history: &'a History<'a>,
    signs: BTreeMap<Arc<str>, String>,
}

impl StaleSessions<'_> {
    fn add(&mut self, session: &Arc<str>, sign: String) {
        self.signs.entry(Arc::clone(session)).or_insert(sign);
    }

    /// The settings files, each with the time of its last edit.
    fn edits(&self) -> impl Iterator<Item = (Time, &Path)> + use<'_> {
        let files = self.history.roster.registry.files.iter();
        let settings = files.filter(|file| {
            file.state == FileState::Read && file.origin.plugin.is_none() && file.origin.component.is_none()
        });
        settings.filter_map(|file| Some((Time::modified(&file.path)?, file.path.as_path())))
    }

    /// A debug log says when it notices an edit.
    fn ask_debug_logs(&mut self) {
        let mut found = Vec::new();
        for (session, log) in &self.history.logs.of_session {
            let is_missed = |(saved, file): &(Time, &Path)| {
                let was_watching = log.watches(file) && log.watching.as_ref().is_some_and(|(since, _)| since < saved);
                let was_noticed =
                    log.changes.iter().any(|(time, changed)| changed == file && *time >= saved.plus(-1_000));
                was_watching && !was_noticed && log.last_call > Some(saved.plus(WATCHER_DELAY))
            };
            found.extend(
                self.edits()
                    .find(is_missed)
                    .map(|(_, file)| (session, format!("its debug log shows no change to {}", file.display()))),
            );
        }
        found.into_iter().for_each(|(session, sign)| self.add(session, sign));
    }

    /// A hook that is in no file any more, and still runs in a session from before the edit and in none from after it.
    fn ask_stranger(&mut self, row: &HookStatus, counts: &HookTally) {
        let Some((saved, _)) = self.edits().max() else { return };
        let comes_from_elsewhere =
            row.name.contains("CLAUDE_PLUGIN_ROOT") || counts.sessions.values().any(|seen| seen.began > saved);
        for (session, _) in
            counts.sessions.iter().filter(|(_, seen)| !comes_from_elsewhere && seen.last > saved.plus(WATCHER_DELAY))
        {
            self.add(session, format!("it still runs {}", row.name));
        }
    }

    fn problems(self) -> Vec<Problem> {
        let transcripts = &self.history.sessions.transcripts;
        let now = Time::from(self.history.roster.registry.environment.now);
        let may_be_running = |session: &Arc<str>| {
            let mut own = transcripts.iter().enumerate().filter(|(_, transcript)| transcript.session == *session);
            own.any(|(rank, transcript)| rank == 0 || transcript.modified.plus(STILL_RUNNING) > now)
        };
        let problem = |(session, sign): (Arc<str>, String)| {
            let message = format!("session {session} seems to have missed an edit of the settings: {sign}");
            let help = "restart Claude Code; --continue keeps the conversation";
            Problem::new(ProblemKind::MissedEdit, Gravity::Warning, 1, message, help)
        };
        self.signs.into_iter().filter(|(session, _)| may_be_running(session)).map(problem).collect()
    }
}
