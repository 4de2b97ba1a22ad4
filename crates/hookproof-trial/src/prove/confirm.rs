//! Sending a gate's witnesses through the real Claude Code, whose word is final.

use hookproof_config::{Expectation, Test};
use hookproof_engine::{ComponentKind, Decision, Registry};
use hookproof_lint::Rung;
use rayon::prelude::*;
use serde::Serialize;

use super::{Gate, Verdict};
use crate::suspect::Suspect;
use crate::{Cause, Live, Trial};

/// What the real Claude Code did with a gate's witnesses.
#[derive(Debug, Clone, Serialize)]
pub struct Confirmation {
    /// Whether it did as the engine does with all of them; `None` if it could not be asked about one.
    pub confirmed: Option<bool>,
    /// How many it was sent.
    pub witnesses: usize,
    /// What it decided about the one on which it disagrees, or else about the first.
    pub decision: Option<Decision>,
    /// Why it could not be asked.
    pub note: Option<String>,
}

/// What is decided about one witness.
struct Decisions {
    modelled: Decision,
    real: Decision,
}

impl Decisions {
    fn agree(&self) -> bool {
        self.real == self.modelled || self.real.max(self.modelled) < Decision::Ask
    }
}

impl Trial<'_> {
    pub(super) fn confirm(&self, live: &Live, suspect: &Suspect<'_>, gate: &mut Gate) {
        let mut registry = self.registry().clone();
        match suspect.hook.origin.component.as_ref().filter(|_| gate.only_with.is_some()) {
            Some(agent) if agent.kind == ComponentKind::Agent => registry.launch.agent = Some(agent.name.clone()),
            Some(skill) => registry.launch.skills = vec![skill.name.clone()],
            None => {}
        }
        // Only Claude Code fills in a live payload. That is worth saying of the main witness alone.
        let others = gate.also_refuses.iter().filter(|witness| witness.payload.is_empty());
        let tests: Vec<_> = gate.witness.iter().chain(others).map(|witness| &witness.test).collect();
        let seen: Vec<_> = tests.par_iter().map(|test| self.decisions(live, test, &registry, gate.verdict)).collect();
        let disagreement = seen.iter().flatten().find(|decisions| !decisions.agree());
        let note = seen.iter().find_map(|it| it.as_ref().err()).cloned();
        gate.live = Some(Confirmation {
            confirmed: if disagreement.is_some() { Some(false) } else { note.is_none().then_some(true) },
            witnesses: seen.iter().flatten().count(),
            decision: disagreement.or(seen.iter().flatten().next()).map(|decisions| decisions.real),
            note,
        });
        if let Some(Decisions { modelled, real }) = disagreement {
            gate.verdict = if *real < Decision::Ask { Verdict::Open } else { Verdict::Unproven };
            gate.cause = Some(Cause::new(
                Rung::Decision,
                format!("the real Claude Code decides {real}, where hookproof's model of it decides {modelled}"),
            ));
        }
    }

    /// The error says why the real Claude Code's answer is not to be had.
    fn decisions(&self, live: &Live, test: &Test, registry: &Registry, verdict: Verdict) -> Result<Decisions, String> {
        let own = match (verdict, test.expect) {
            (Verdict::Open, _) => Decision::None,
            (_, Expectation::Ask) => Decision::Ask,
            _ => Decision::Block,
        };
        let modelled = self.fire(test)?.0.outcome.decision.max(own);
        let observation = self.observe(live, test, registry).map_err(|error| error.to_string())?;
        let decisions = Decisions { modelled, real: observation.decision };
        match self.live_doubt(&observation).filter(|_| !decisions.agree()) {
            Some(why) => Err(format!("it decides {}, but the sandbox may be the cause ({why})", decisions.real)),
            None => Ok(decisions),
        }
    }
}
