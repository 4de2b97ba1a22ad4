//! One hook under examination, and what its answers mean given what its script is known to do.

use std::borrow::Cow;
use std::sync::Arc;

use hookproof_config::Rule;
use hookproof_engine::{Decision, Ending, Event, Hook, Location, Origin, Registry, Run, Scope, SourceFile};
use hookproof_lint::{Finding, Intent, Rung, Severity, Stray, Trigger};
use hookproof_runtime::OwnHook;
use hookproof_script::Facts;
use serde::Serialize;
use serde_json::json;

use crate::breakdown::{did_not_start, printed};
use crate::{Trial, calls};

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

    /// Whether its script looks at what a call or a prompt holds, as a ban on a whole tool does not.
    pub fn reads_input(&self) -> bool {
        let is_input = |field: &str| !calls::CONTEXT_FIELDS.contains(&field) && field != "tool_name";
        self.facts.field_reads.iter().any(|read| !read.field.is_empty() && is_input(&read.field) && read.tested)
            || self
                .facts
                .tests
                .iter()
                .any(|test| test.pattern().is_some() && test.subject.field().is_some_and(is_input))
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
