//! Past calls through today's hooks.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use hookproof_engine::{
    Answer, Completion, Decision, Event, FireOptions, Handler, Outcome, Payload, Runner, read_answer,
};
use hookproof_history::{Effect, Fate, Logs, Occasion, Profile, Purpose, Reading, Sessions, Verdict};
use hookproof_lint::Project;
use hookproof_runtime::OwnHook;
use hookproof_runtime::gate::{Gate, GateOptions};
use rayon::prelude::*;
use serde::Serialize;

use super::{history_of, payload_of, profile, subject_of};

/// The calls of a history, ready to be sent.
pub struct Replay<'a> {
    project: &'a Project,
    profiles: Vec<Profile>,
    /// For each hook that is `hookproof gate`, its options. It is judged in this process, for a start would cost more
    /// than the judging.
    own_gates: Vec<Option<GateOptions>>,
    gate: Gate<'a>,
    /// Whether there are rules that no registered gate applies. They are tried as if one did.
    pub has_unregistered_rules: bool,
    /// The different calls, the latest first.
    pub calls: Vec<PastCall>,
    /// What was read.
    pub reading: Reading,
}

/// One call, however often it was made.
#[derive(Debug)]
pub struct PastCall {
    /// A short name that stays the same from one replay to the next.
    pub id: String,
    /// The last time that it was made.
    pub occasion: Occasion,
    /// What the hooks did each time.
    times: Times,
}

#[derive(Debug, Clone, Copy, Default)]
struct Times {
    passed: u64,
    asked: u64,
    blocked: u64,
    /// Refused by a person or a rule, or with no result: what the hooks did is not known.
    unclear: u64,
}

/// What today's hooks do with a [`PastCall`].
#[derive(Debug)]
pub struct Replayed<'a> {
    /// The call.
    pub call: &'a PastCall,
    /// What the hooks come to.
    pub decision: Decision,
    /// How that differs from the past, and what went wrong on the way.
    pub changes: Vec<Change>,
}

/// One difference that today's hooks make to a call.
#[derive(Debug, Clone)]
pub struct Change {
    /// What kind.
    pub kind: ChangeKind,
    /// The hook or the rule that makes it, unless it is the lack of one.
    pub by: Option<String>,
    /// Its reason. Secrets are not masked.
    pub reason: String,
    /// For how many of the times that the call was made.
    pub times: u64,
}

/// The kinds of [`Change`]. Each displays as what a hook would have done to some calls.
#[allow(missing_docs, reason = "each is described by its message")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    #[strum(to_string = "would have blocked")]
    Blocked,
    #[strum(to_string = "would have asked about")]
    Asked,
    #[strum(to_string = "would no longer stop")]
    Released,
    #[strum(to_string = "would have broken, and so blocked")]
    Locked,
    #[strum(to_string = "would have failed or gone unheeded on")]
    Open,
    #[strum(to_string = "gave no answer for")]
    Unknown,
}

/// One hook's part in one replay.
struct Part {
    name: String,
    answer: Answer,
    verdict: Verdict,
    is_guarding: bool,
}

impl Times {
    fn add(&mut self, other: Self) {
        *self = Self {
            passed: self.passed + other.passed,
            asked: self.asked + other.asked,
            blocked: self.blocked + other.blocked,
            unclear: self.unclear + other.unclear,
        };
    }
}

impl PastCall {
    /// How often it was made.
    pub fn count(&self) -> u64 {
        self.times.passed + self.times.asked + self.times.blocked + self.times.unclear
    }
}

impl<'a> Replay<'a> {
    /// Gathers the calls of `sessions`. Calls are the same if their tool, input, directory, mode and agent are.
    pub fn of(project: &'a Project, sessions: &Sessions, logs: &Logs) -> Self {
        let history = history_of(project, sessions, logs);
        let (found, reading) = sessions.fold(HashMap::new, |calls, occasion| {
            let effects = || history.runs(&occasion).into_iter().map(|run| run.verdict.effect);
            let times = match occasion.fate() {
                None | Some(Fate::Invalid) => return,
                Some(fate) if fate == Fate::Blocked || fate == Fate::Refused && effects().any(Effect::blocks) => {
                    Times { blocked: 1, ..Times::default() }
                }
                _ if effects().any(|effect| effect == Effect::Asked) => Times { asked: 1, ..Times::default() },
                Some(fate) if fate.went_ahead() => Times { passed: 1, ..Times::default() },
                Some(_) => Times { unclear: 1, ..Times::default() },
            };
            let key = identity(&occasion);
            remember(calls, key, PastCall { id: format!("{:08x}", key >> 32), occasion, times });
        });
        let mut merged = HashMap::new();
        found.into_iter().flatten().for_each(|(key, call)| remember(&mut merged, key, call));
        let mut calls: Vec<_> = merged.into_values().collect();
        calls.sort_by(|a, b| (b.occasion.time, &a.id).cmp(&(a.occasion.time, &b.id)));

        let (registry, gate) = (&project.registry, Gate::load(&project.registry.environment, project.root()));
        let options =
            |handler| if let Some(OwnHook::Gate(options)) = OwnHook::of(handler) { Some(options) } else { None };
        let is_registered =
            registry.hooks.iter().any(|hook| matches!(OwnHook::within(&hook.handler), Some(OwnHook::Gate(_))));
        let has_rules = gate.files.iter().any(|file| file.rules.as_ref().is_ok_and(|file| !file.rules.is_empty()));
        Self {
            project,
            profiles: project.targets().map(|target| profile(&target)).collect(),
            own_gates: registry.hooks.iter().map(|hook| options(&hook.handler)).collect(),
            gate,
            has_unregistered_rules: has_rules && !is_registered,
            calls,
            reading,
        }
    }

    /// What is wrong with a rules file, if anything. `gate` would block every call over it.
    pub fn rules_error(&self) -> Option<&hookproof_config::ConfigError> {
        self.gate.files.iter().find_map(|file| file.rules.as_ref().err())
    }

    /// Sends every call, side by side, and calls `tick` after each.
    pub fn run(&self, runner: &dyn Runner, tick: impl Fn() + Sync) -> Vec<Replayed<'_>> {
        self.calls.par_iter().map(|call| (self.send(call, runner), tick()).0).collect()
    }

    /// Sends one call to the PreToolUse hooks.
    pub fn send<'c>(&self, call: &'c PastCall, runner: &dyn Runner) -> Replayed<'c> {
        let registry = &self.project.registry;
        let payload = payload_of(&call.occasion, Event::PreToolUse, registry);
        let selected = registry.select(&payload).into_iter().filter(|it| it.skip.is_none()).map(|it| it.hook);
        // What runs in the background decides nothing.
        let waited_for = selected.filter(|index| !registry.hooks[*index].handler.in_background);
        let mut parts: Vec<_> = waited_for.map(|index| self.ask_hook(index, &payload, runner)).collect();
        if self.has_unregistered_rules {
            parts.push(self.ask_gate(&GateOptions { project: true, ..GateOptions::default() }, &payload, runner));
        }
        let decision = Outcome::of(registry, &payload, parts.iter().map(|part| &part.answer)).hooks_decision;

        let Times { passed, asked, blocked, .. } = call.times;
        let change_by = |part: &Part| {
            let (kind, times) = match part.verdict.effect {
                _ if part.answer.unknown.is_some() && decision != Decision::Block && part.is_guarding => {
                    (ChangeKind::Unknown, call.count())
                }
                Effect::Blocked => (ChangeKind::Blocked, passed + asked),
                Effect::BlockedByFailure => (ChangeKind::Locked, call.count()),
                Effect::Asked if decision != Decision::Block => (ChangeKind::Asked, passed + blocked),
                effect if effect.is_lost_refusal() || effect.leaves_open() && part.is_guarding => {
                    (ChangeKind::Open, call.count())
                }
                _ => return None,
            };
            let reason = part.answer.unknown.clone().unwrap_or_else(|| part.verdict.detail.clone());
            Some(Change { kind, by: Some(part.name.clone()), reason, times })
        };
        let mut changes: Vec<_> = parts.iter().filter_map(change_by).collect();
        if decision < Decision::Ask && changes.iter().all(|change| change.kind != ChangeKind::Unknown) {
            let reason = call.occasion.call.as_ref().map(|call| call.refusal.clone()).unwrap_or_default();
            changes.push(Change { kind: ChangeKind::Released, by: None, reason, times: blocked + asked });
        }
        changes.retain(|change| change.times > 0);
        Replayed { call, decision, changes }
    }

    fn ask_hook(&self, index: usize, payload: &Payload, runner: &dyn Runner) -> Part {
        if let Some(options) = &self.own_gates[index] {
            return self.ask_gate(options, payload, runner);
        }
        let (registry, profile) = (&self.project.registry, &self.profiles[index]);
        let run = registry.run_hook(&registry.hooks[index], payload, runner, &FireOptions::default());
        let verdict = Verdict::of(Event::PreToolUse, &run.completion, &run.answer, profile, &subject_of(payload));
        Part {
            name: profile.name.clone(),
            answer: run.answer,
            verdict,
            is_guarding: profile.purpose != Purpose::Observer,
        }
    }

    fn ask_gate(&self, options: &GateOptions, payload: &Payload, runner: &dyn Runner) -> Part {
        let ruling = self.gate.judge(&payload.to_json(), options, runner);
        let reply = ruling.reply();
        let completion = Completion::exited(
            reply.status.into(),
            String::from_utf8_lossy(&reply.stdout),
            String::from_utf8_lossy(&reply.stderr),
        );
        let answer =
            read_answer(self.project.release(), Event::PreToolUse, &Handler::command("hookproof gate"), &completion);
        let name = ruling.rule.map_or_else(|| "hookproof gate".to_owned(), |rule| format!("rule {rule}"));
        Part {
            name,
            answer,
            verdict: Verdict { detail: ruling.message, ..Verdict::of_entry(ruling.decision, ruling.note) },
            is_guarding: true,
        }
    }
}

fn identity(occasion: &Occasion) -> u64 {
    let (mut hasher, context) = (DefaultHasher::new(), &occasion.context);
    let input = occasion.call.as_ref().map(|call| &call.input);
    (occasion.tool(), input, &context.cwd, context.permission_mode.map(|mode| mode as u8), &context.agent)
        .hash(&mut hasher);
    hasher.finish()
}

fn remember(calls: &mut HashMap<u64, PastCall>, key: u64, call: PastCall) {
    let Some(known) = calls.get_mut(&key) else { return drop(calls.insert(key, call)) };
    known.times.add(call.times);
    if call.occasion.time > known.occasion.time {
        known.occasion = call.occasion;
    }
}
