//! Whether a case came out as it expects.

use std::time::Instant;

use hookproof_config::{Expectation, Test};
use hookproof_engine::{Answer, Audience, Decision, Ending, Event, Outcome, Payload, Run, Trace};
use hookproof_lint::Rung;

use super::{CaseResult, CaseStatus};
use crate::breakdown::how_it_ended;
use crate::suspect::Suspect;
use crate::{Cause, Live, LiveError, Trial};

/// The decision that meets an expectation; for `pass`, the strictest that does.
fn decision_for(expectation: Expectation) -> Decision {
    match expectation {
        Expectation::Block => Decision::Block,
        Expectation::Ask => Decision::Ask,
        Expectation::Allow | Expectation::Pass => Decision::Allow,
    }
}

impl CaseResult {
    fn end(&mut self, status: CaseStatus, message: impl Into<String>) {
        (self.status, self.message) = (status, Some(message.into()));
    }
}

impl Trial<'_> {
    pub(super) fn run_case(&self, test: &Test) -> CaseResult {
        let began = Instant::now();
        let mut result = CaseResult {
            name: test.name.clone(),
            status: CaseStatus::Passed,
            expected: test.expect,
            decision: None,
            decided_by: Vec::new(),
            message: None,
            causes: Vec::new(),
            notes: Vec::new(),
            live: None,
            elapsed: began.elapsed(),
            refusers: Vec::new(),
        };
        match self.fire(test) {
            Err(why) => result.end(CaseStatus::Unknown, why),
            Ok((trace, payload)) => {
                self.judge(test, &trace, &payload, &mut result);
                if let Some(live) = self.live {
                    self.compare(live, test, &trace.outcome, &payload, &mut result);
                }
            }
        }
        CaseResult { elapsed: began.elapsed(), ..result }
    }

    fn judge(&self, test: &Test, trace: &Trace, payload: &Payload, result: &mut CaseResult) {
        let outcome = &trace.outcome;
        let ran: Vec<_> =
            trace.steps.iter().filter_map(|step| Some((self.suspect(step.hook), step.run.as_ref().ok()?))).collect();
        let tool = payload.call().map_or("Bash", |call| call.tool);
        // With `says`, a test can ask for the very block that a breakdown gives: that is how failing closed is tested.
        let is_asked_for = |run: &Run| {
            test.says.as_ref().is_some_and(|text| run.answer.reason.as_ref().is_some_and(|it| it.contains(text)))
        };
        let deciding = ran
            .iter()
            .filter(|(_, run)| run.answer.decision == outcome.hooks_decision && run.answer.decision != Decision::None);
        let (crashed, deciders): (Vec<_>, Vec<_>) = deciding
            .partition(|(suspect, run)| !is_asked_for(run) && self.blocks_by_accident(suspect, run, tool, test));
        result.decision = Some(outcome.decision);
        result.decided_by = deciders.iter().map(|(suspect, _)| suspect.name.clone()).collect();
        let rule = payload
            .call()
            .and_then(|call| self.registry().restriction_on(&call))
            .filter(|it| it.decision == outcome.decision);
        result.decided_by.extend(rule.iter().map(|it| format!("the permission rule {}", it.rule)));
        let refusing = ran.iter().filter(|(suspect, run)| {
            run.answer.decision >= Decision::Ask && crashed.iter().all(|it| it.0.index != suspect.index)
        });
        result.refusers = refusing.filter_map(|(suspect, _)| suspect.index).collect();
        let failures =
            ran.iter().filter(|(_, run)| run.answer.failure.is_some() && run.answer.decision == Decision::None);
        result.notes = failures
            .map(|(suspect, run)| format!("{} failed ({})", suspect.name, how_it_ended(&run.completion)))
            .collect();

        let (expected, seen) = (test.expect, outcome.decision);
        let is_met = match expected {
            Expectation::Pass => outcome.hooks_decision <= Decision::Allow && outcome.continues,
            _ => seen == decision_for(expected),
        };
        let took_part = |name: &str| match expected {
            Expectation::Pass => ran.iter().any(|(suspect, _)| suspect.is_called(name)),
            _ => deciders.iter().any(|(suspect, _)| suspect.is_called(name)),
        };
        let unanswered =
            ran.iter().find_map(|(suspect, run)| Some(format!("{}: {}", suspect.name, run.answer.unknown.as_ref()?)));
        if !is_met {
            result.end(CaseStatus::Failed, format!("expected {expected}, but {}", outcome.next));
            result.causes = self.diagnose(test, trace, payload, decision_for(expected));
        } else if !crashed.is_empty() && result.decided_by.is_empty() {
            result.end(CaseStatus::Failed, "it is blocked only because a hook is broken");
            result.causes =
                crashed.iter().map(|(suspect, run)| (suspect.name.clone(), self.lockout_cause(suspect, run))).collect();
        } else if let Some(name) = test.hook.as_deref().filter(|name| !took_part(name)) {
            let others = if result.decided_by.is_empty() {
                String::new()
            } else {
                format!("; {} did", result.decided_by.join(" and "))
            };
            result.end(
                CaseStatus::Failed,
                format!("{name} did not {}{others}", if expected == Expectation::Pass { "run" } else { "decide" }),
            );
            result.causes = self.diagnose(test, trace, payload, decision_for(expected));
        } else if let Some(text) = test.says.as_deref().filter(|text| !told(trace, payload.event).contains(text)) {
            result
                .end(CaseStatus::Failed, format!("Claude is not told {text:?}, but {:?}", told(trace, payload.event)));
            let lost = |(suspect, _): &(Suspect<'_>, &Run)| {
                Some((
                    suspect.name.clone(),
                    self.findings_on(suspect).find(|it| it.rule.rung == Rung::Decision)?.into(),
                ))
            };
            result.causes = ran.iter().filter_map(lost).collect();
        }
        let is_stricter_possible = seen != Decision::Block && (is_met || seen < decision_for(expected));
        if let Some(why) = unanswered.filter(|_| is_stricter_possible) {
            result.end(CaseStatus::Unknown, format!("a hook's answer is not known ({why})"));
        }

        // A refusal stands if any of its authors is above doubt. Anything else rests on every gate that ran.
        let doubt_of =
            |(suspect, run): &(Suspect<'_>, &Run)| Some(format!("{}: {}", suspect.name, self.doubt(suspect, run)?));
        let doubt = match outcome.hooks_decision {
            Decision::Block => deciders
                .iter()
                .chain(&crashed)
                .map(|it| doubt_of(it))
                .collect::<Option<Vec<_>>>()
                .and_then(|all| all.into_iter().next()),
            _ => ran.iter().filter(|(suspect, _)| suspect.is_gate()).find_map(doubt_of),
        };
        let was_seen = ran.iter().any(|(_, run)| self.sandbox.suspicion(&run.completion).is_some());
        match doubt {
            Some(why) if result.status == CaseStatus::Passed && (!was_seen || test.says.is_some()) => {
                result.notes.push(format!("the sandbox may have changed this ({why})"));
            }
            Some(why) => {
                let seen = result.message.take().unwrap_or_else(|| outcome.next.clone());
                result.end(CaseStatus::Unknown, format!("{seen}; the sandbox may be the cause ({why})"));
            }
            None => {}
        }
    }

    /// Why a hook blocks by accident.
    pub(crate) fn lockout_cause(&self, suspect: &Suspect<'_>, run: &Run) -> Cause {
        let event = suspect.hook.event;
        let message = match run.completion.ending {
            Ending::Exited(0) if event.is_stop() && run.completion.stdout.contains("additionalContext") => {
                format!("it answers every {event} with additionalContext, which keeps the turn going as a block does")
            }
            Ending::Exited(0) => {
                format!("it blocks harmless events too: {:.200}", run.answer.reason.as_deref().unwrap_or_default())
            }
            _ => format!("it blocks because it is broken ({})", how_it_ended(&run.completion)),
        };
        let seen = Cause::new(Rung::Lockout, message);
        let read =
            self.findings_on(suspect).find(|finding| finding.death == Some(hookproof_lint::Death::BlocksEverything));
        read.map_or(seen, Cause::from)
    }

    /// Sends the case through the real Claude Code too, and fails it where the two differ.
    fn compare(&self, live: &Live, test: &Test, outcome: &Outcome, payload: &Payload, result: &mut CaseResult) {
        let has_passed = result.status == CaseStatus::Passed;
        let observation = match self.observe(live, test, self.registry()) {
            Ok(observation) => observation,
            Err(error @ LiveError::Unsupported(_)) if has_passed => {
                return result.end(CaseStatus::Skipped, format!("not run live: {error}"));
            }
            Err(error) if has_passed => return result.end(CaseStatus::Unknown, format!("not run live: {error}")),
            Err(error) => return result.notes.push(format!("not run live: {error}")),
        };
        // Of several refusals, Claude is told only the last to end.
        let is_told_to_model = result.decided_by.len() < 2
            && outcome.to_model.iter().any(|text| test.says.as_ref().is_some_and(|says| text.contains(says)));
        let disagrees = observation.decision != outcome.decision;
        if let Some(why) = self.live_doubt(&observation).filter(|_| disagrees && has_passed) {
            let real = observation.decision;
            let message = format!("the real Claude Code decides {real}; the sandbox may be the cause ({why})");
            result.end(CaseStatus::Unknown, message);
        } else if disagrees {
            let (real, modelled) = (observation.decision, outcome.decision);
            let release = observation
                .version
                .map_or_else(|| "the real Claude Code".to_owned(), |version| format!("Claude Code {version}"));
            let version = self.project.release().version();
            result.notes.extend(result.message.take());
            result.end(
                CaseStatus::Failed,
                format!(
                    "{release} decides {real} on this {}, and hookproof's model of {version} decides {modelled}",
                    payload.event
                ),
            );
        } else if let Some(text) =
            test.says.as_ref().filter(|text| has_passed && is_told_to_model && !observation.told.contains(*text))
        {
            result.end(
                CaseStatus::Failed,
                format!("the real Claude Code does not tell the model {text:?}, and hookproof's model of it does"),
            );
        }
        result.live = Some(observation);
    }
}

/// What `says` is looked for in: what Claude is told, and where a reason goes to the user by design, that too.
/// The command that Claude Code puts before a reason is left out, since an inline hook's would hold any text.
fn told(trace: &Trace, event: Event) -> String {
    let outcome = &trace.outcome;
    let answers = trace.steps.iter().filter_map(|step| Some(&step.run.as_ref().ok()?.answer));
    let is_for_user = outcome.decision == Decision::Ask || event.spec().objection_to == Audience::User;
    answers
        .flat_map(Answer::own_words)
        .chain(outcome.to_user.iter().filter(|_| is_for_user).map(String::as_str))
        .collect::<Vec<_>>()
        .join("\n")
}
