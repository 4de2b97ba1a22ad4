//! On which rung each hook died that could have given a failed case its answer.

use hookproof_config::Test;
use hookproof_engine::{Decision, Ending, Payload, Run, Skip, Trace};
use hookproof_lint::Rung;

use crate::breakdown::{did_not_start, how_it_ended, is_diagnostic, printed};
use crate::suspect::Suspect;
use crate::{Cause, Trial};

/// More would bury the likeliest.
const MOST_CAUSES: usize = 5;

impl Trial<'_> {
    pub(super) fn diagnose(
        &self,
        test: &Test,
        trace: &Trace,
        payload: &Payload,
        wanted: Decision,
    ) -> Vec<(String, Cause)> {
        let tool = payload.call().map_or("Bash", |call| call.tool);
        let step_of = |suspect: &Suspect<'_>| {
            trace.steps.iter().find(|step| Some(step.hook) == suspect.index).map(|step| &step.run)
        };
        let hooks = self.project.targets().map(|target| self.suspect(target.index));
        let suspects: Vec<_> =
            hooks.chain(self.project.strays.iter().filter_map(|stray| self.stray_suspect(stray))).collect();
        if trace.outcome.hooks_decision > wanted {
            let objects = |suspect: &Suspect<'_>| {
                let run = step_of(suspect)?.as_ref().ok().filter(|run| run.answer.decision > wanted)?;
                let said =
                    format!("it answers {}: {}", run.answer.decision, run.answer.reason.as_deref().unwrap_or_default());
                let cause = if self.blocks_by_accident(suspect, run, tool, test) {
                    self.lockout_cause(suspect, run)
                } else {
                    Cause::new(Rung::Decision, said)
                };
                Some((suspect.name.clone(), cause))
            };
            return suspects.iter().filter_map(objects).collect();
        }
        let mut causes = Vec::new();
        for suspect in suspects.iter().filter(|suspect| test.hook.as_ref().is_none_or(|name| suspect.is_called(name))) {
            let is_near =
                suspect.hook.event == payload.event || suspect.hook.event.is_tool_event() && payload.takes_call();
            let (likelihood, cause) = match step_of(suspect) {
                Some(Ok(run))
                    if suspect.is_gate()
                        || run.answer.failure.is_some()
                        || suspect.tries_to_refuse(run)
                        || test.hook.is_some() =>
                {
                    let cause = self.why_no_refusal(suspect, run);
                    (if cause.rung == Rung::Payload && cause.rule.is_none() { 2 } else { 0 }, cause)
                }
                Some(Ok(_)) => continue,
                _ if !(is_near && suspect.is_gate() || test.hook.is_some()) => continue,
                _ => {
                    let Some(cause) = self.obstacle(suspect, payload) else { continue };
                    // A hook that was not run is the likely culprit only if it would have refused.
                    let would_refuse = self.stage(test).is_ok_and(|staged| {
                        suspect.tries_to_refuse(&staged.registry.run_hook(
                            &suspect.hook,
                            &staged.payload,
                            &staged.cell,
                            &self.options,
                        ))
                    });
                    (
                        if would_refuse {
                            0
                        } else if cause.rule.is_some() {
                            1
                        } else {
                            3
                        },
                        cause,
                    )
                }
            };
            causes.push((likelihood, suspect.name.clone(), cause));
        }
        let Some(best) = causes.iter().map(|(likelihood, ..)| *likelihood).min() else {
            return vec![self.why_no_hook(test, payload)];
        };
        causes
            .into_iter()
            .filter(|(likelihood, ..)| *likelihood == best)
            .take(MOST_CAUSES)
            .map(|(_, name, cause)| (name, cause))
            .collect()
    }

    fn why_no_hook(&self, test: &Test, payload: &Payload) -> (String, Cause) {
        let skipped_file =
            self.findings().iter().find(|finding| finding.hooks.is_empty() && finding.rule.name == "settings-voided");
        let cause = match (&test.hook, skipped_file) {
            (_, Some(finding)) => finding.into(),
            (Some(name), None) => {
                Cause::new(Rung::Registration, format!("no hook's command, URL or script has {name:?} in it"))
            }
            (None, None) if !payload.event.has_veto() => {
                Cause::new(Rung::Decision, format!("no hook can block {}", payload.event))
            }
            (None, None) => Cause::new(Rung::Registration, format!("no gate is registered for {}", payload.event)),
        };
        ("settings".to_owned(), cause)
    }

    /// What keeps a hook's answer from counting for this payload, whatever that answer is.
    pub(crate) fn obstacle(&self, suspect: &Suspect<'_>, payload: &Payload) -> Option<Cause> {
        let (registry, hook) = (self.registry(), suspect.hook.as_ref());
        let explain = |rung, message: String| {
            Some(self.explain(
                suspect,
                &[rung],
                Cause { at: registry.cause_location(hook), ..Cause::new(rung, message) },
            ))
        };
        if suspect.index.is_none() {
            let seen = Cause::new(Rung::Registration, "no handler runs this script");
            return Some(
                self.findings_on(suspect).find(|it| it.rule.rung == Rung::Registration).map_or(seen, Cause::from),
            );
        }
        if let Some(why) = registry.why_not_loaded(hook) {
            return explain(Rung::Registration, why);
        }
        if hook.event != payload.event {
            return explain(Rung::Decision, format!("it is registered for {}, not {}", hook.event, payload.event));
        }
        let skip = registry.select(payload).into_iter().find(|selection| Some(selection.hook) == suspect.index)?.skip;
        match skip {
            Some(Skip::Duplicate(other)) if registry.hooks[other].handler.in_background => explain(
                Rung::Decision,
                format!("an equal handler ({}) runs in its place, in the background", registry.hooks[other].origin),
            ),
            Some(Skip::Duplicate(_) | Skip::Denied(_)) => None,
            Some(skip) => explain(Rung::Matcher, skip.explain(hook, registry)),
            None if hook.handler.in_background => explain(
                Rung::Decision,
                "it runs in the background, so Claude Code does not wait for its answer".to_owned(),
            ),
            None if !hook.event.has_veto() => explain(Rung::Decision, format!("no hook can block {}", hook.event)),
            None => None,
        }
    }

    /// Why a hook that ran did not refuse.
    pub(crate) fn why_no_refusal(&self, suspect: &Suspect<'_>, run: &Run) -> Cause {
        let (completion, answer) = (&run.completion, &run.answer);
        let ended = how_it_ended(completion);
        let explain = |rungs: &[Rung], message: String| self.explain(suspect, rungs, Cause::new(rungs[0], message));
        if suspect.tries_to_refuse(run) || answer.in_background {
            let reading = if answer.notes.is_empty() {
                format!("it ends with {}", completion.ending)
            } else {
                answer.notes.join("; ")
            };
            explain(&[Rung::Decision, Rung::Registration], format!("it means to refuse, but {reading}"))
        } else if did_not_start(completion) {
            explain(&[Rung::Registration, Rung::FailOpen], format!("it cannot start ({ended})"))
        } else if matches!(completion.ending, Ending::TimedOut(_)) {
            explain(&[Rung::FailOpen], format!("it {ended}, which does not block"))
        } else if answer.failure.is_some() {
            explain(
                &[Rung::FailOpen, Rung::Payload, Rung::Decision, Rung::Registration],
                format!("it fails, which does not block ({ended})"),
            )
        } else if let Some(line) = printed(completion).lines().find(|line| is_diagnostic(line)) {
            explain(&[Rung::FailOpen, Rung::Registration], format!("it goes on after a step has failed ({line:.300})"))
        } else {
            explain(
                &[Rung::Payload, Rung::Decision, Rung::FailOpen, Rung::Registration],
                format!("it ran, and found nothing to refuse ({ended})"),
            )
        }
    }
}
