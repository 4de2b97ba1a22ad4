//! Evidence for each gate with no test file: an event that it refuses, and the ways in which it stops refusing.

mod attempt;
mod candidates;
mod confirm;
mod faults;
mod guesses;
mod helped;
mod leads;
mod pattern;
mod plain;
mod respell;
mod save;
mod scenes;
mod search;
mod stock;
mod unheard;
mod verdict;
mod vocabulary;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use hookproof_config::{Expectation, Test};
use hookproof_engine::{Decision, Event, Location, Registry, Scope, Standing};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

pub use confirm::Confirmation;

use crate::stage::payload_of;
use crate::suspect::Suspect;
use crate::{Cause, Trial};
use attempt::Attempt;
use search::Search;

/// What was seen of a gate. The best news sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// It was seen to refuse the witness and to pass a harmless event.
    Refuses,
    /// No witness was found, which is never a pass.
    Unproven,
    /// It means to refuse, and the action goes ahead.
    Open,
    /// It refuses everything, because it is broken.
    Locked,
}

/// An event that a gate means to refuse, as Claude Code would send it.
#[derive(Debug, Clone, Serialize)]
pub struct Witness {
    /// The tool, on an event that is about one.
    pub tool: Option<String>,
    /// Its input.
    pub input: Option<Value>,
    /// The prompt, on an event that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Other fields of the payload that matter.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub payload: Map<String, Value>,
    /// The shell commands that bring about the state in which it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// The programs that were stood in for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stub: BTreeMap<String, String>,
    /// The same, as a case with paths relative to the project.
    #[serde(skip)]
    pub test: Test,
}

/// Something that can go wrong round a gate.
#[derive(Debug, Clone, Serialize)]
pub struct Fault {
    /// Its kind, such as `missing-program`.
    pub fault: &'static str,
    /// What goes wrong, as a clause.
    pub when: String,
    /// What the hook then did.
    pub seen: String,
}

/// A call that is written like the witness, or does what it does.
#[derive(Debug, Clone, Serialize)]
pub struct Respelling {
    /// How it differs, as a phrase.
    pub how: &'static str,
    /// The call.
    #[serde(flatten)]
    pub call: Witness,
}

/// Whether a Stop gate ever lets the turn end, while nothing else changes.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct LetsGo {
    /// After how many blocks; `None` if it never did.
    pub after: Option<usize>,
    /// How often it was asked.
    pub rounds: usize,
}

/// One gate, and all that was seen of it.
#[derive(Debug, Clone, Serialize)]
pub struct Gate {
    /// Its script's name, or else its command.
    pub name: String,
    /// The event that it is for.
    pub event: Event,
    /// What was seen.
    pub verdict: Verdict,
    /// Where it is registered, or for a script that is not, the script.
    #[serde(skip)]
    pub at: Location,
    /// The script that it starts.
    #[serde(skip)]
    pub script: Option<PathBuf>,
    /// The skill or agent that must be at work for it to run.
    pub only_with: Option<String>,
    /// An event that it means to refuse.
    pub witness: Option<Witness>,
    /// What it told Claude about the witness.
    pub says: Option<String>,
    /// An event for each of its other refusals that was seen.
    pub also_refuses: Vec<Witness>,
    /// A harmless event that passes.
    pub control: Option<Witness>,
    /// Why the verdict is not `refuses`.
    #[serde(skip)]
    pub cause: Option<Cause>,
    /// What else refuses an open gate's witness.
    pub covered_by: Vec<String>,
    /// How to get back to work, if it is locked.
    pub way_out: Option<String>,
    /// Why the sandbox may be behind the verdict.
    pub sandbox: Option<String>,
    /// The faults under which the witness gets through.
    pub opens_when: Vec<Fault>,
    /// The faults under which it blocks everything.
    pub locks_when: Vec<Fault>,
    /// The respellings of the witness that nothing refuses.
    pub misses: Vec<Respelling>,
    /// The harmless look-alikes that it refuses.
    pub false_alarms: Vec<Respelling>,
    /// For a Stop gate, whether it ever lets go.
    pub lets_go: Option<LetsGo>,
    /// With `--live`.
    pub live: Option<Confirmation>,
}

/// How long a hook takes.
#[derive(Debug, Clone)]
pub struct Timing {
    /// Its script's name, or else its command.
    pub name: String,
    /// Its event.
    pub event: Event,
    /// Where it is registered.
    pub at: Location,
    /// Whether it has a verdict.
    pub is_gate: bool,
    /// The median of its runs; `None` if it cannot be run here.
    pub median: Option<Duration>,
    /// How many there were.
    pub runs: usize,
    /// How its first run failed or was given up, if it was.
    pub trouble: Option<String>,
}

/// What was seen of a project.
#[derive(Debug, Default)]
pub struct Proof {
    /// The gates on tool calls, then the others.
    pub gates: Vec<Gate>,
    /// Every hook that was run.
    pub timings: Vec<Timing>,
    /// Settings files that Claude Code skips, and of which too little could be read to find their gates.
    pub skipped_files: Vec<Cause>,
}

impl Proof {
    /// Whether a gate is open or locked; with `strict`, or unproven.
    pub fn fails(&self, strict: bool) -> bool {
        let worst = if strict { Verdict::Unproven } else { Verdict::Open };
        !self.skipped_files.is_empty()
            || self.gates.iter().any(|gate| {
                gate.verdict >= worst || strict && gate.live.as_ref().is_some_and(|it| it.confirmed.is_none())
            })
    }
}

impl Witness {
    fn new(test: Test, registry: &Registry) -> Self {
        let payload = payload_of(&test, registry);
        let (tool, input) = payload.call().map(|call| (call.tool.to_owned(), call.input.clone())).unzip();
        Self {
            tool,
            input,
            prompt: test.prompt.clone(),
            payload: test.payload.clone(),
            setup: test.setup.clone(),
            stub: test.stub.clone(),
            test,
        }
    }
}

/// A gate that is registered after the call is judged by what happens before it.
fn as_sent(test: &Test) -> Test {
    let is_too_late = test.event_name().parse().is_ok_and(|event: Event| event.is_tool_event() && !event.has_veto());
    Test { event: test.event.clone().filter(|_| !is_too_late), ..test.clone() }
}

impl<'a> Trial<'a> {
    fn suspects(&self, names: &[String]) -> Vec<Suspect<'a>> {
        let hooks = self.project.targets().filter(|target| !target.is_off()).map(|target| self.suspect(target.index));
        let strays = self.project.strays.iter().filter_map(|stray| self.stray_suspect(stray)).filter(Suspect::is_gate);
        let is_chosen = |suspect: &Suspect<'_>| names.is_empty() || names.iter().any(|name| suspect.is_called(name));
        hooks
            .chain(strays)
            .filter(|suspect| suspect.hook.is_loaded() || suspect.is_gate() || suspect.hook.event == Event::PreToolUse)
            .filter(is_chosen)
            .collect()
    }

    /// How many hooks [`Trial::prove`] will examine.
    pub fn hook_count(&self, names: &[String]) -> usize {
        self.suspects(names).len()
    }

    /// Examines the hooks that go by one of `names`, or all of them, and calls `done` after each.
    pub fn prove(&self, names: &[String], done: impl Fn() + Sync) -> Proof {
        let suspects = self.suspects(names);
        let examined = suspects.par_iter().with_max_len(1).map(|suspect| self.examine(suspect)).inspect(|_| done());
        let (gates, timings): (Vec<_>, Vec<_>) = examined.unzip();
        let mut gates: Vec<_> = gates.into_iter().flatten().collect();
        gates.sort_by_key(|gate| (gate.event != Event::PreToolUse, gate.only_with.is_some()));
        let voided = self
            .findings()
            .iter()
            .filter(|finding| finding.rule.name == "settings-voided" && finding.hooks.is_empty() && names.is_empty());
        Proof { gates, timings, skipped_files: voided.map(Cause::from).collect() }
    }

    fn examine(&self, suspect: &Suspect<'a>) -> (Option<Gate>, Timing) {
        let mut search = Search::new(self, suspect);
        let ruling = search.rule();
        let runs = search.attempts.iter().map(|(attempt, _)| &attempt.run);
        let mut times: Vec<_> = runs.clone().map(|run| run.completion.elapsed).filter(|time| !time.is_zero()).collect();
        times.sort();
        let troubled = runs.take(1).find(|run| run.answer.failure.is_some() || run.answer.unknown.is_some());
        let timing = Timing {
            name: suspect.name.clone(),
            event: suspect.hook.event,
            at: suspect.at.clone(),
            is_gate: ruling.is_some(),
            median: times.get(times.len() / 2).copied(),
            runs: times.len(),
            trouble: troubled.map(|run| crate::breakdown::how_it_ended(&run.completion)),
        };
        (ruling.map(|ruling| self.describe(&search, ruling)), timing)
    }

    fn describe(&self, search: &Search<'_, 'a>, ruling: verdict::Ruling) -> Gate {
        let (suspect, registry) = (search.suspect, self.registry());
        let expecting = |test: &Test, expect| Witness::new(Test { expect, ..as_sent(test) }, registry);
        let witness_of = |attempt: &Attempt| {
            expecting(
                &attempt.test,
                if attempt.run.answer.decision == Decision::Ask { Expectation::Ask } else { Expectation::Block },
            )
        };
        let mut gate = Gate {
            name: suspect.name.clone(),
            event: suspect.hook.event,
            verdict: ruling.verdict,
            at: suspect.at.clone(),
            script: suspect.facts.files.first().map(|file| file.path.clone()),
            only_with: matches!(suspect.hook.standing, Standing::Dormant).then(|| suspect.hook.origin.to_string()),
            witness: ruling.witness.as_ref().map(witness_of),
            says: ruling.witness.as_ref().and_then(|attempt| attempt.run.answer.reason.clone()),
            also_refuses: Vec::new(),
            control: ruling.control.map(|test| expecting(&test, Expectation::Pass)),
            cause: ruling.cause,
            covered_by: Vec::new(),
            way_out: (ruling.verdict == Verdict::Locked).then(|| way_out(suspect)),
            sandbox: ruling.doubt,
            opens_when: Vec::new(),
            locks_when: Vec::new(),
            misses: Vec::new(),
            false_alarms: Vec::new(),
            lets_go: None,
            live: None,
        };
        let blocking =
            search.attempts.iter().map(|it| &it.0).find(|attempt| attempt.run.answer.decision == Decision::Block);
        gate.lets_go =
            blocking.filter(|_| gate.event.is_stop()).and_then(|attempt| faults::lets_go(self, suspect, attempt));
        let Some(witness) = &ruling.witness else { return gate };
        if gate.verdict == Verdict::Refuses {
            let others = search.witnesses().into_par_iter().skip(1).map(|it| witness_of(&search.plainest(&it.0)));
            let mut seen: HashSet<_> = gate.witness.iter().map(Witness::summary).collect();
            gate.also_refuses = others.collect();
            // A Stop gate that blocks again is no other refusal; `lets_go` tells of that.
            let is_repeat = |other: &Witness| other.payload.contains_key("stop_hook_active");
            gate.also_refuses.retain(|other| !is_repeat(other) && seen.insert(other.summary()));
        }
        if gate.verdict == Verdict::Refuses && !search.is_slow(witness) {
            let respell = || rayon::join(|| search.misses(witness), || search.false_alarms(witness));
            ((gate.opens_when, gate.locks_when), (gate.misses, gate.false_alarms)) =
                rayon::join(|| faults::break_gate(self, suspect, witness), respell);
        }
        if gate.verdict == Verdict::Open
            && let Ok((trace, _)) = self.fire(&as_sent(&witness.test))
        {
            let refusers = trace
                .steps
                .iter()
                .filter(|step| step.run.as_ref().is_ok_and(|run| run.answer.decision >= Decision::Ask));
            let rule = trace.outcome.restriction.map(|it| format!("the permission rule {}", it.rule));
            gate.covered_by = refusers.map(|step| self.suspect(step.hook).name).chain(rule).collect();
        }
        if let Some(live) = self.live.filter(|_| gate.verdict != Verdict::Unproven) {
            self.confirm(live, suspect, &mut gate);
        }
        gate
    }
}

fn way_out(suspect: &Suspect<'_>) -> String {
    if suspect.hook.origin.scope == Scope::Managed {
        return "only whoever keeps the managed settings can turn it off".to_owned();
    }
    let off = r#"claude --settings '{"disableAllHooks": true}'"#;
    format!("mend it from a terminal, or start Claude Code without hooks: {off}")
}
