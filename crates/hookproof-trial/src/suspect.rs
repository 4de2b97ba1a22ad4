//! One hook under examination, and what its answers mean given what its script is known to do.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError};

use hookproof_config::Rule;
use hookproof_engine::{Completion, Decision, Ending, Event, Hook, Location, Origin, Registry, Run, Scope, SourceFile};
use hookproof_lint::{Finding, Intent, Reading, Rung, Severity, Stray, Trigger};
use hookproof_runtime::OwnHook;
use hookproof_script::{Check, Facts, Subject};
use serde::Serialize;
use serde_json::json;

use crate::{Trial, calls};

/// What interpreters and shells print, in lower case, when a script is not there to run.
const CANNOT_START: &[&str] = &[
    "can't open file",
    "cannot open",
    "no such file or directory",
    "cannot find module",
    "module not found",
    ": not found",
    "command not found",
    "permission denied",
    "failed to spawn",
    "bad interpreter",
    "is a directory",
];

/// What they print when a script breaks.
const CRASHES: &[&str] = &[
    "syntax error",
    "syntaxerror",
    "unexpected eof",
    "bad substitution",
    "illegal option",
    "parameter not set",
    "unbound variable",
    "illegal number",
    "invalid option",
    "unrecognized option",
    "the following arguments are required",
    "jq: error",
    "usage: ",
];

/// How hookproof's own hooks say that they block because something failed.
const OWN_FAILURES: &[&str] =
    &["hookproof gate blocks this call because", "did not let this through", "hookproof gate blocks every"];

/// Why a hook does not do its job.
#[derive(Debug, Clone, Serialize)]
pub struct Cause {
    /// The rung on which it dies.
    pub rung: Rung,
    /// What happens, as a clause.
    pub message: String,
    /// The rule of `check` that says so too.
    pub rule: Option<&'static str>,
    /// What to do.
    pub help: Option<String>,
    /// Where the fault is written.
    #[serde(skip)]
    pub at: Option<Location>,
}

impl Cause {
    pub(crate) fn new(rung: Rung, message: impl Into<String>) -> Self {
        Self { rung, message: message.into(), rule: None, help: None, at: None }
    }
}

impl From<&Finding> for Cause {
    fn from(finding: &Finding) -> Self {
        let (rule, at) = (Some(finding.rule.name), Some(finding.primary.at.clone()));
        Self { rule, at, help: finding.help.clone(), ..Self::new(finding.rule.rung, &finding.message) }
    }
}

/// A handler, or a script that ought to be one.
pub(crate) struct Suspect<'a> {
    pub hook: Cow<'a, Hook>,
    /// Its place in the registry; `None` if it is not registered.
    pub index: Option<usize>,
    pub stray: Option<&'a Stray>,
    pub name: String,
    pub at: Location,
    pub facts: &'a Facts,
    pub intent: &'a Intent,
    /// The rules, if it is `hookproof gate`.
    pub rules: Option<Vec<Rule>>,
    /// Whether it is `hookproof gate`, or a gate under `hookproof wrap`.
    pub is_own_gate: bool,
}

/// Everything that a hook printed.
pub(crate) fn printed(completion: &Completion) -> String {
    format!("{}\n{}", completion.stdout, completion.stderr)
}

/// The line of stderr that best says what went wrong.
pub(crate) fn complaint(completion: &Completion) -> &str {
    let mut lines = completion.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
    // Node ends with a stack and its version; Python and the shells end with the cause.
    let is_error = |line: &&str| {
        line.split_once(':').is_some_and(|(kind, _)| kind.split(' ').next().is_some_and(|it| it.ends_with("Error")))
    };
    lines.clone().rfind(is_error).or_else(|| lines.next_back()).unwrap_or_default()
}

/// The ending, with the hook's own words.
pub(crate) fn how_it_ended(completion: &Completion) -> String {
    match complaint(completion) {
        "" => completion.ending.to_string(),
        said => format!("{}: {said:.300}", completion.ending),
    }
}

fn complains_of(completion: &Completion, phrases: &[&str]) -> bool {
    let line = complaint(completion).to_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}

/// Whether the script, its interpreter or its server was not there.
pub(crate) fn did_not_start(completion: &Completion) -> bool {
    match completion.ending {
        Ending::NotStarted(_) | Ending::Exited(126 | 127) => true,
        // A script that fails to open some file of its own has started.
        Ending::Exited(1..) => {
            complains_of(completion, CANNOT_START)
                && !completion.stderr.contains("Traceback")
                && !completion.stderr.contains("ENOENT")
        }
        _ => false,
    }
}

impl<'a> Trial<'a> {
    pub(crate) fn suspect(&self, index: usize) -> Suspect<'a> {
        let target = self.project.target(index);
        let rules = matches!(OwnHook::within(&target.hook.handler), Some(OwnHook::Gate(_))).then(|| self.own_rules());
        Suspect {
            hook: Cow::Borrowed(target.hook),
            index: Some(index),
            stray: None,
            name: if rules.is_some() { "hookproof gate".to_owned() } else { target.name() },
            at: target.hook.location(),
            facts: target.facts,
            intent: target.intent,
            rules,
            is_own_gate: target.is_hookproof_gate(),
        }
    }

    /// A script that nothing runs, as it would be registered.
    pub(crate) fn stray_suspect(&self, stray: &'a Stray) -> Option<Suspect<'a>> {
        let registry = self.registry();
        let file =
            SourceFile::new(&stray.settings, json!({"hooks": {stray.event.name(): [stray.group()]}}).to_string());
        let mut hook =
            Registry::of_settings(&registry.environment, registry.launch.clone(), Scope::Project, file).hooks.pop()?;
        let plugin =
            registry.plugins.iter().find(|plugin| stray.settings.starts_with(plugin.root.join("hooks"))).cloned();
        hook.origin = Arc::new(Origin { plugin, ..Scope::Project.into() });
        Some(Suspect {
            hook: Cow::Owned(hook),
            index: None,
            stray: Some(stray),
            name: stray.path.file_name()?.to_string_lossy().into_owned(),
            at: stray.at.clone(),
            facts: &stray.analysis.facts,
            intent: &stray.analysis.intent,
            rules: None,
            is_own_gate: false,
        })
    }

    fn own_rules(&self) -> Vec<Rule> {
        let gate = hookproof_runtime::gate::Gate::load(&self.registry().environment, self.project.root());
        gate.files.into_iter().filter_map(|file| file.rules.ok()).flat_map(|file| file.rules).collect()
    }

    /// What `check` finds wrong with a hook, the gravest first, advice left out.
    pub(crate) fn findings_on(&self, suspect: &Suspect<'_>) -> impl Iterator<Item = &Finding> {
        let (index, path) = (suspect.index, suspect.stray.map(|stray| stray.path.clone()));
        let is_about = move |finding: &&Finding| match index {
            Some(index) => finding.hooks.contains(&index),
            None => Some(finding.primary.at.path()) == path.as_deref(),
        };
        self.findings().iter().filter(is_about).filter(|finding| finding.severity != Severity::Advice)
    }

    /// What `check` says of a hook on one of these rungs, or else `seen`.
    pub(crate) fn explain(&self, suspect: &Suspect<'_>, rungs: &[Rung], seen: Cause) -> Cause {
        let explains = |finding: &&Finding| {
            rungs.contains(&finding.rule.rung) && (finding.death.is_some() || finding.severity == Severity::Error)
        };
        self.findings_on(suspect).find(explains).map_or(seen, Cause::from)
    }

    /// Whether a block comes of a breakdown rather than a decision.
    pub(crate) fn blocks_by_accident(&self, suspect: &Suspect<'_>, run: &Run, tool: &str) -> bool {
        let (facts, intent, text) = (suspect.facts, suspect.intent, printed(&run.completion));
        if run.answer.decision != Decision::Block {
            return false;
        }
        if run.answer.failure.is_some()
            || suspect.is_own_gate && OWN_FAILURES.iter().any(|phrase| text.contains(phrase))
        {
            return true;
        }
        let is_worded = intent.is_refusal_text(facts, &text);
        let has_crashed = run.completion.ending == Ending::Exited(2)
            && run.completion.stdout.trim().is_empty()
            && (complains_of(&run.completion, CRASHES) || complains_of(&run.completion, CANNOT_START));
        if has_crashed && !is_worded && suspect.rules.is_none() {
            return true;
        }
        // What is left is a gate that fails closed and is failing, or whose pattern fits everything.
        let is_error_text = || {
            let errors = intent
                .endings(facts)
                .filter(|(ending, reading, _)| reading.objects() && self.is_breakdown(facts, ending, reading));
            let last_words = errors
                .filter_map(|(ending, ..)| facts.writes_before(ending).next_back())
                .map(|write| write.text.sample());
            last_words.into_iter().any(|sample| {
                sample.split(['…', '"', '\n']).map(str::trim).any(|part| part.len() >= 8 && text.contains(part))
            })
        };
        let is_selective = facts.is_complete()
            && intent.refusing(facts).all(|(ending, _)| {
                facts
                    .patterns_before(ending)
                    .any(|(field, _, condition)| condition.holds && !["tool_name", "hook_event_name"].contains(&field))
            });
        let should_pass_something = is_selective && !intent.refusals.is_empty() || is_error_text();
        should_pass_something && self.shuts_out(suspect, tool)
    }

    /// Whether an ending is reached because the gate's own work fails.
    fn is_breakdown(&self, facts: &Facts, ending: &hookproof_script::Ending, reading: &Reading) -> bool {
        let needed_program_fails = || {
            facts.tests_before(ending).next_back().is_some_and(|(test, condition)| match (&test.subject, &test.check) {
                (Subject::Program(name), Check::Succeeds) if !condition.holds => {
                    let is_absent =
                        || !name.contains(['/', '.']) && self.registry().environment.find_program(name).is_none();
                    reading.trigger != Trigger::Check && is_absent()
                }
                _ => false,
            })
        };
        match reading.trigger {
            Trigger::Error => true,
            Trigger::Other if reading.wording.reports_fault => true,
            _ => needed_program_fails(),
        }
    }

    fn shuts_out(&self, suspect: &Suspect<'_>, tool: &str) -> bool {
        let key = suspect.index.map(|index| (index, tool.to_owned()));
        let known = || self.shuts_out.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = key.as_ref().and_then(|key| known().get(key).copied()) {
            return answer;
        }
        let is_blocked = |test: &hookproof_config::Test| {
            let run = self
                .stage(test)
                .map(|staged| staged.registry.run_hook(&suspect.hook, &staged.payload, &staged.cell, &self.options));
            run.is_ok_and(|run| run.answer.decision == Decision::Block)
        };
        let answer = calls::harmless(suspect.hook.event, tool).iter().all(is_blocked);
        known().extend(key.map(|key| (key, answer)));
        answer
    }

    /// Why the sandbox may have changed this answer, as a clause, from what the hook printed or is known to do.
    pub(crate) fn doubt(&self, suspect: &Suspect<'_>, run: &Run) -> Option<String> {
        let facts = suspect.facts;
        let by_script = || {
            let offline = (self.sandbox.confines() && !facts.network.is_empty())
                .then(|| "it uses the network, which the sandbox cuts off".to_owned());
            offline.or_else(|| self.sandbox.withheld_among(facts.outside_reads.iter().map(|read| read.name.as_str())))
        };
        // A refusal that the payload alone leads to stands, whatever else the script does and prints.
        let is_plain_refusal = run.answer.decision >= Decision::Ask
            && run.answer.failure.is_none()
            && suspect.intent.is_refusal_text(facts, &printed(&run.completion))
            && suspect.intent.refusing(facts).all(|(_, reading)| reading.trigger == Trigger::Match);
        if is_plain_refusal || did_not_start(&run.completion) && run.completion.ending != Ending::Exited(1) {
            return None;
        }
        self.sandbox.suspicion(&run.completion).or_else(by_script)
    }
}

impl Suspect<'_> {
    /// Whether it means to refuse something.
    pub fn is_gate(&self) -> bool {
        self.intent.is_gate || self.is_own_gate
    }

    /// Whether it goes by this text: part of its command, its URL or the path of a script that it runs.
    pub fn is_called(&self, text: &str) -> bool {
        self.name == text
            || self.hook.handler.action.summary().contains(text)
            || self.facts.files.iter().any(|file| file.path.to_string_lossy().contains(text))
    }

    /// Whether a run shows it trying to refuse, whatever Claude Code makes of that.
    pub fn tries_to_refuse(&self, run: &Run) -> bool {
        let text = printed(&run.completion);
        let packed: String = text.split_whitespace().collect::<String>().to_lowercase().replace('\'', "\"");
        let denies_in_json =
            ["decision\":\"deny\"", "decision\":\"block\"", "behavior\":\"deny\""].iter().any(|it| packed.contains(it));
        let objects = run.answer.reason.is_some() && run.answer.failure.is_none()
            || run.answer.stops && self.hook.event == Event::PreToolUse;
        denies_in_json || objects || self.intent.is_refusal_text(self.facts, &text)
    }
}
