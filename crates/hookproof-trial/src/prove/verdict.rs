//! From what a hook did to what is said of it.

use std::time::Duration;

use hookproof_config::Test;
use hookproof_engine::{Decision, Ending, Event, Standing};
use hookproof_lint::{Death, Finding, Rung, Severity, Wording};
use hookproof_script::{Check, GapKind, Status, Subject, Termination};

use super::Verdict;
use super::attempt::{Attempt, Reaction};
use super::leads::{Slot, is_sought_payload};
use super::search::{CURSORY, MODEST, Search, THOROUGH};
use crate::breakdown::{complaint, did_not_start, how_it_ended, is_diagnostic, printed};
use crate::{Cause, calls};

/// Rules whose errors keep a refusal from ever being heard.
const DEAFENING: &[&str] = &[
    "unknown-payload-field",
    "payload-not-read",
    "broken-pattern",
    "refusal-exit-code",
    "exit-code-masked",
    "invalid-output",
    "stdout-noise",
    "event-cannot-block",
    "async-gate",
    "matcher-never-matches",
    "if-never-matches",
    "missing-dependency",
];

/// A verdict with its evidence.
pub(super) struct Ruling {
    pub verdict: Verdict,
    pub witness: Option<Attempt>,
    pub control: Option<Test>,
    pub cause: Option<Cause>,
    /// Why the sandbox may be behind it.
    pub doubt: Option<String>,
}

impl Ruling {
    fn new(verdict: Verdict, witness: Option<&Attempt>, cause: Cause) -> Self {
        Self { verdict, witness: witness.cloned(), control: None, cause: Some(cause), doubt: None }
    }

    fn unproven(why: impl Into<String>) -> Self {
        Self::new(Verdict::Unproven, None, Cause::new(Rung::Payload, why))
    }
}

impl Search<'_, '_> {
    /// `None` for a hook that only watches.
    pub fn rule(&mut self) -> Option<Ruling> {
        let (trial, suspect) = (self.trial, self.suspect);
        let hook = suspect.hook.as_ref();
        // Where nothing can be blocked, an objection is feedback unless it is plainly meant to prevent something.
        let means_to_prevent = || trial.findings_on(suspect).any(|it| it.rule.name == "event-cannot-block");

        let guards_calls = hook.event == Event::PreToolUse;
        let harmless = calls::harmless(hook.event, self.maker.first_tool()).swap_remove(0);
        let Some(first) = self.once(&harmless) else { return Some(Ruling::unproven("the sandbox failed")) };
        let is_seen_refusing = first.reaction == Reaction::Refused && first.run.answer.reason.is_some();
        let is_gate = is_seen_refusing || suspect.is_gate() && (hook.event.has_veto() || means_to_prevent());
        let is_cut_off = suspect.index.is_none() || !matches!(hook.standing, Standing::Loaded | Standing::Dormant);

        // Any failure blocks WorktreeCreate, and a made-up event is enough to make a sound hook fail.
        let is_judged = hook.event != Event::WorktreeCreate || trial.findings_on(suspect).any(|it| it.death.is_some());
        if first.reaction == Reaction::Jammed
            && is_judged
            && !is_cut_off
            && !hook.handler.in_background
            && self.is_reachable(&first)
        {
            return Some(
                self.unless_sandbox(
                    Ruling::new(Verdict::Locked, None, trial.lockout_cause(suspect, &first.run)),
                    &first,
                ),
            );
        }
        // An observer that runs, and then misses some program of its own, has started.
        let has_read_code = !suspect.facts.files.is_empty()
            && suspect.facts.syntax_faults.is_empty()
            && !suspect
                .facts
                .gaps
                .iter()
                .any(|gap| matches!(gap.kind, GapKind::Unreadable(_) | GapKind::Unparsed | GapKind::Dynamic))
            && self.fatal_finding().is_none()
            && !complaint(&first.run.completion).contains("ERR_UNKNOWN_FILE_EXTENSION");
        if did_not_start(&first.run.completion)
            && (is_gate || guards_calls && !has_read_code)
            && first.reaction != Reaction::Refused
        {
            let cause = self
                .obstacle(&first)
                .filter(|_| is_cut_off)
                .unwrap_or_else(|| trial.why_no_refusal(suspect, &first.run));
            return Some(self.unless_sandbox(Ruling::new(Verdict::Open, None, cause), &first));
        }
        let may_be_gate = is_gate || guards_calls && suspect.index.is_some();
        if !may_be_gate {
            return None;
        }
        if first.reaction != Reaction::Unknown {
            self.pursue(self.depth(&first, is_gate));
        }
        let has_refused = self.attempts.iter().any(|(attempt, _)| attempt.reaction == Reaction::Refused);
        let has_tried = self.reaching(Reaction::Tried).next().is_some();
        if !(is_gate || has_refused || self.singled_out().is_some() || has_tried && !suspect.facts.is_complete()) {
            return None;
        }
        if self.witnesses().is_empty()
            && !has_tried
            && first.reaction == Reaction::Passed
            && (is_cut_off || self.fatal_finding().is_none())
            && self.switch().is_none()
            && self.lacking().is_none()
            && self.singled_out().is_none()
        {
            self.pursue_in_scenes();
        }
        let ruling = self.weigh(&first, is_cut_off);
        Some(match suspect.stray.and_then(|stray| stray.doubt.as_ref()) {
            Some(doubt) => Ruling::new(
                Verdict::Unproven,
                None,
                Cause::new(Rung::Registration, format!("no handler is seen to run it, but {doubt}")),
            ),
            None => ruling,
        })
    }

    /// How many events of each kind the hook is worth.
    fn depth(&self, first: &Attempt, is_gate: bool) -> usize {
        let (facts, completion) = (self.suspect.facts, &first.run.completion);
        let is_opaque = facts.files.is_empty() && !facts.is_complete();
        let may_refuse = !facts.is_complete()
            || facts.writes.iter().any(|write| Wording::of(&write.text.sample()).announces_block)
            || facts.endings.iter().any(|ending| ending.status != Status::Code(0));
        match completion.ending {
            Ending::TimedOut(_) | Ending::Unknown(_) => 1,
            _ if is_gate || is_opaque => THOROUGH,
            _ if may_refuse && completion.elapsed < Duration::from_secs(1) => MODEST,
            _ => CURSORY,
        }
    }

    fn weigh(&mut self, first: &Attempt, is_cut_off: bool) -> Ruling {
        let (trial, suspect) = (self.trial, self.suspect);
        let refusals: Vec<_> = self.witnesses().into_iter().map(|(attempt, _)| attempt.clone()).collect();
        // One refusal that is not heard makes the gate open, however many others are.
        let unheard = self
            .reaching(Reaction::Tried)
            .filter(|(_, lead)| refusals.is_empty() || lead.is_some_and(|lead| self.leads[lead].is_doomed));
        let mut unheard: Vec<_> = unheard.map(|(attempt, _)| attempt).collect();
        // A crash can print the very line that holds the refusal, even for a harmless event.
        unheard.sort_by_key(|attempt| attempt.test == first.test);
        if let Some(attempt) = self.least_covered(&unheard) {
            let cause = self.obstacle(attempt).unwrap_or_else(|| trial.why_no_refusal(suspect, &attempt.run));
            return Ruling::new(Verdict::Open, Some(attempt), cause);
        }
        if let Some(cause) = refusals.first().and_then(|attempt| self.obstacle(attempt)) {
            return Ruling::new(Verdict::Open, self.least_covered(&refusals.iter().collect::<Vec<_>>()), cause);
        }
        let unreached = self.attempts.iter().map(|(attempt, _)| attempt).filter(|it| it.objects());
        let unreached: Vec<_> =
            unreached.filter(|attempt| !self.is_reachable(attempt) && !self.is_met_elsewhere(attempt)).collect();
        let has_dead_matcher =
            || trial.findings_on(suspect).any(|it| it.rule.rung == Rung::Matcher && it.severity == Severity::Error);
        if !unreached.is_empty()
            && (refusals.is_empty() || has_dead_matcher())
            && let Some(attempt) = self.least_covered(&unreached)
            && let Some(cause) = self.obstacle(attempt)
        {
            return Ruling::new(Verdict::Open, Some(attempt), cause);
        }
        if refusals.is_empty()
            && let Some(finding) = self.reaching(Reaction::Refused).find_map(|it| self.mangling(it))
        {
            return Ruling::new(Verdict::Open, None, finding.into());
        }
        // A refusal that a deny rule forestalls is still the gate's own.
        let forestalled = self.attempts.iter().map(|it| &it.0).find(|attempt| {
            attempt.reaction == Reaction::Refused && self.is_reachable(attempt) && self.obstacle(attempt).is_none()
        });
        match refusals.first().or(forestalled).cloned() {
            Some(witness) => self.with_control(self.plainest(&witness)),
            None => self.without_refusal(first, is_cut_off),
        }
    }

    fn with_control(&mut self, witness: Attempt) -> Ruling {
        let (facts, intent) = (self.suspect.facts, self.suspect.intent);
        match self.control(&witness) {
            Some(control) => {
                let doubt = self.trial.doubt(self.suspect, &witness.run);
                let is_tainted = self.trial.sandbox.suspicion(&witness.run.completion).is_some() && doubt.is_some();
                let ruling = Ruling {
                    verdict: Verdict::Refuses,
                    witness: Some(witness.clone()),
                    control: Some(control),
                    cause: None,
                    doubt,
                };
                if is_tainted { self.unless_sandbox(ruling, &witness) } else { ruling }
            }
            None if intent.refusing(facts).any(|(ending, _)| ending.conditions.is_empty()) => {
                let seen = Cause::new(Rung::Lockout, "it refuses everything, whatever it is sent");
                Ruling::new(Verdict::Locked, None, self.trial.explain(self.suspect, &[Rung::Lockout], seen))
            }
            None => {
                let cause = Cause::new(
                    Rung::Lockout,
                    format!(
                        "it refused every event, harmless ones too: {:.200}",
                        witness.run.answer.reason.as_deref().unwrap_or_default()
                    ),
                );
                self.unless_sandbox(Ruling::new(Verdict::Unproven, Some(&witness), cause), &witness)
            }
        }
    }

    /// The hook refused nothing. It is open only if there is evidence of what stops it.
    fn without_refusal(&mut self, first: &Attempt, is_cut_off: bool) -> Ruling {
        let (trial, suspect) = (self.trial, self.suspect);
        let meant: Vec<_> = self
            .attempts
            .iter()
            .filter(|(attempt, lead)| lead.is_some() && attempt.test.setup.is_none())
            .map(|it| &it.0)
            .collect();
        let passing: Vec<_> = meant.iter().copied().filter(|it| it.lets_through() && self.is_aimed(it)).collect();
        if let Some((attempt, why)) = self.misread() {
            let seen = Cause::new(Rung::Payload, why);
            return Ruling::new(
                Verdict::Open,
                Some(attempt),
                self.obstacle(attempt).unwrap_or_else(|| trial.explain(suspect, &[Rung::Payload], seen)),
            );
        }
        let likeliest = self
            .least_covered(&passing[..passing.len().min(3)])
            .or(Some(first).filter(|it| it.lets_through() && !it.payload.takes_call()));
        if let Some(cause) = self.obstacle(first).filter(|cause| is_cut_off || cause.rung == Rung::Decision) {
            // It is open whatever it would refuse, and a guess that it did not bear out is no witness.
            return Ruling::new(Verdict::Open, None, cause);
        }
        if let Some(finding) = self.fatal_finding() {
            return Ruling::new(Verdict::Open, likeliest, finding.into());
        }
        if let Some(attempt) = self.singled_out() {
            let said = how_it_ended(&attempt.run.completion);
            let seen = Cause::new(Rung::Decision, format!("it turns this call away, but only exit 2 blocks ({said})"));
            return Ruling::new(Verdict::Open, Some(attempt), trial.explain(suspect, &[Rung::Decision], seen));
        }
        if let Some(name) = self.lacking() {
            let seen = Cause::new(Rung::FailOpen, format!("it refuses nothing without {name}, which is not installed"));
            return Ruling::new(Verdict::Open, likeliest, seen);
        }
        let stumbles =
            |attempt: &Attempt| attempt.lets_through() && printed(&attempt.run.completion).lines().any(is_diagnostic);
        let is_errexit = |ending: &hookproof_script::Ending| {
            ending.termination == Termination::Errexit && ending.status == Status::Code(1)
        };
        let is_cut_short = suspect.facts.endings.iter().any(is_errexit);
        // With nothing to refuse, a Stop hook that ends in a failed test exits 1 and has lost nothing.
        let has_failed = |attempt: &Attempt| {
            let completion = &attempt.run.completion;
            attempt.reaction == Reaction::Failed
                && (is_cut_short
                    || attempt.test != first.test
                    || completion.ending != Ending::Exited(1)
                    || !completion.stderr.is_empty())
        };
        let broken = meant
            .iter()
            .copied()
            .chain([first])
            .find(|attempt| self.is_reachable(attempt) && (has_failed(attempt) || stumbles(attempt)));
        if let Some(attempt) = broken {
            let witness = Some(attempt).filter(|attempt| self.is_aimed(attempt) || !attempt.payload.takes_call());
            return self.unless_sandbox(
                Ruling::new(Verdict::Open, witness, trial.why_no_refusal(suspect, &attempt.run)),
                attempt,
            );
        }
        let odd = |reaction| self.attempts.iter().map(|it| &it.0).find(move |attempt| attempt.reaction == reaction);
        let ruling = match (odd(Reaction::Unknown), odd(Reaction::Jammed), &suspect.rules) {
            (Some(attempt), ..) => Ruling::unproven(attempt.run.completion.ending.to_string()),
            (_, Some(attempt), _) => {
                Ruling::unproven(format!("it blocks only by failing ({})", how_it_ended(&attempt.run.completion)))
            }
            (.., Some(rules)) if rules.is_empty() => Ruling::unproven("hookproof.toml has no rules"),
            _ => Ruling::unproven(match self.switch() {
                Some(name) => format!("it refuses only when {name} turns that on, which it does not here"),
                None => format!("it refused none of {} events", self.attempts.len()),
            }),
        };
        Ruling { doubt: trial.doubt(suspect, &first.run), ..ruling }
    }

    /// A verdict that the sandbox may have brought about is none.
    fn unless_sandbox(&self, ruling: Ruling, evidence: &Attempt) -> Ruling {
        let is_seen = self.trial.sandbox.suspicion(&evidence.run.completion).is_some();
        match self.trial.doubt(self.suspect, &evidence.run) {
            Some(doubt)
                if is_seen
                    || !matches!(evidence.run.completion.ending, Ending::TimedOut(_))
                        && self.fatal_finding().is_none() =>
            {
                let cause = ruling
                    .cause
                    .or_else(|| Some(Cause::new(Rung::Payload, "it refused, but perhaps not for what it was sent")));
                Ruling { verdict: Verdict::Unproven, doubt: Some(doubt), cause, ..ruling }
            }
            doubt => Ruling { doubt, ..ruling },
        }
    }

    /// The variable on which every refusal depends, if there is one and it is not set.
    fn switch(&self) -> Option<&str> {
        let (facts, environment) = (self.suspect.facts, &self.trial.registry().environment);
        let switch_of = |ending| {
            facts.tests_before(ending).find_map(|(test, condition)| match (&test.subject, test.pattern()?) {
                (Subject::Outside(name), pattern)
                    if condition.required && condition.holds && !is_sought_payload(name) =>
                {
                    (["1", "true", "yes", "on", "block", "strict", "enforce"].contains(&pattern.text.as_str())
                        && environment.var(name).is_none())
                    .then_some(name.as_str())
                }
                _ => None,
            })
        };
        self.suspect.intent.refusing(facts).map(|(ending, _)| switch_of(ending)).collect::<Option<Vec<_>>>()?.pop()
    }

    /// The program that the script makes sure of before every refusal, if it is not installed.
    fn lacking(&self) -> Option<&str> {
        let (facts, environment) = (self.suspect.facts, &self.trial.registry().environment);
        // In `if command -v bun; then bun x; else node x; fi`, the script is read once, as if only bun ran it.
        let has_stand_in = |name: &str| {
            let scripts = facts.launches.iter().filter_map(|it| Some((it.name(), it.script.as_ref()?.path.as_ref()?)));
            let (own, others): (Vec<_>, Vec<_>) = scripts.partition(|(program, _)| *program == name);
            own.iter().any(|(_, script)| others.iter().any(|(_, other)| other == script))
        };
        let lacking_for = |ending| {
            facts.tests_before(ending).find_map(|(test, condition)| match (&test.subject, &test.check) {
                (Subject::Program(name), Check::Installed) if condition.required && condition.holds => {
                    (!name.is_empty() && environment.find_program(name).is_none() && !has_stand_in(name))
                        .then_some(name.as_str())
                }
                _ => None,
            })
        };
        self.suspect.intent.refusing(facts).map(|(ending, _)| lacking_for(ending)).collect::<Option<Vec<_>>>()?.pop()
    }

    fn fatal_finding(&self) -> Option<&Finding> {
        let is_fatal = |finding: &&Finding| {
            matches!(finding.death, Some(Death::NeverRuns | Death::NeverBlocks))
                || finding.severity == Severity::Error && DEAFENING.contains(&finding.rule.name)
        };
        self.trial.findings_on(self.suspect).find(is_fatal)
    }

    /// Whether the event was made to meet what the script asks for. Any other is no witness until it is objected to.
    fn is_aimed(&self, attempt: &Attempt) -> bool {
        let lead = self.attempts.iter().find(|(it, _)| it.test == attempt.test).and_then(|(_, lead)| *lead);
        lead.is_some_and(|lead| self.leads[lead].wants.iter().any(|want| want.holds && want.slot != Slot::Tool))
    }

    fn is_reachable(&self, attempt: &Attempt) -> bool {
        self.trial.registry().misses(&self.suspect.hook, &attempt.payload).is_none()
    }

    /// Whether the same command is registered again, for this event.
    fn is_met_elsewhere(&self, attempt: &Attempt) -> bool {
        let (registry, own) = (self.trial.registry(), self.suspect.hook.as_ref());
        let mut copies = registry
            .hooks
            .iter()
            .filter(|hook| hook.is_loaded() && hook.event == own.event && hook.handler.action == own.handler.action);
        copies.any(|hook| registry.misses(hook, &attempt.payload).is_none())
    }

    /// A hook in frontmatter is judged as it is while its skill or agent is at work.
    fn obstacle(&self, attempt: &Attempt) -> Option<Cause> {
        let (registry, hook) = (self.trial.registry(), self.suspect.hook.as_ref());
        if !matches!(hook.standing, Standing::Dormant) {
            return self.trial.obstacle(self.suspect, &attempt.payload);
        }
        let missed =
            registry.misses(hook, &attempt.payload).map(|skip| Cause::new(Rung::Matcher, skip.explain(hook, registry)));
        let unheard = (hook.handler.in_background || !hook.event.has_veto())
            .then(|| Cause::new(Rung::Decision, "Claude Code does not wait for its answer"));
        missed.or(unheard).map(|seen| self.trial.explain(self.suspect, &[seen.rung], seen))
    }

    /// The first that nothing else refuses either, or else the first.
    fn least_covered<'x>(&self, attempts: &[&'x Attempt]) -> Option<&'x Attempt> {
        let proceeds = |attempt: &&&Attempt| {
            attempts.len() == 1
                || self
                    .trial
                    .fire(&super::as_sent(&attempt.test))
                    .is_ok_and(|(trace, _)| trace.outcome.decision < Decision::Ask)
        };
        attempts.iter().take(6).find(proceeds).or(attempts.first()).copied()
    }
}
