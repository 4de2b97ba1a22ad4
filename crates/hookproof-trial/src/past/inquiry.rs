//! Questioning each gate about one call.
//!
//! A fault is blamed for a call only where a gate was seen to want that call refused, or to break on it, or where reading
//! shows that the gate can refuse nothing. A call that no gate minds has no cause.

use hookproof_engine::{
    Decision, Event, Hook, Location, Payload, Registry, Run, Skip, Standing, TOOLS, Tool, ToolKind,
};
use hookproof_history::{self as history, Effect, Occasion, Profile, Purpose, Verdict, Who, summarise};
use hookproof_lint::{Death, Finding, Project, Rule, Rung, Severity, Stray, Target};
use hookproof_script::{Ending, Part};
use hookproof_shell::Construct;

use super::respell::{inline_tokens, respellings, runs_what_rule_names, with_call, with_other_variables};
use super::symptom::{self, Suspects};
use super::{Cause, payload_of, profile, profile_of, subject_of};
use crate::Trial;
use crate::suspect::Suspect;

pub(super) struct Inquiry<'a> {
    pub trial: &'a Trial<'a>,
    pub occasion: &'a Occasion,
    pub payload: &'a Payload,
    pub recorded: &'a [history::Run],
    pub causes: Vec<Cause>,
}

impl<'a> Inquiry<'a> {
    fn registry(&self) -> &Registry {
        &self.trial.project.registry
    }

    fn blame(&mut self, target: &Target<'_>, suspects: Suspects, evidence: String) {
        let of_rule = |name: &&str| target.causes(self.trial.findings()).find(|finding| finding.rule.name == *name);
        let kills = |finding: &&Finding| finding.death.is_some();
        // A mere doubt that reading raised does not outrank what the symptom itself points to.
        let is_firm =
            |finding: &&Finding| finding.severity != Severity::Advice || Some(&finding.rule.name) == suspects.last();
        let found = suspects.iter().filter_map(of_rule);
        let finding = found.clone().find(kills).or_else(|| found.clone().find(is_firm)).cloned();
        let rule = finding.as_ref().map(|finding| finding.rule).or_else(|| Rule::named(suspects.last()?));
        self.causes.extend(rule.map(|rule| Cause {
            rule,
            hook: target.name(),
            at: target.hook.location(),
            evidence,
            is_shown: true,
            finding,
        }));
    }

    /// Blames a gate that reading shows to be of no use for any call.
    fn suspect(&mut self, target: &Target<'_>, evidence: &str) -> bool {
        // A gate whose refusals have words, and that said none of them, did not get as far as a decision.
        let is_redirected = hookproof_shell::parse(&target.hook.handler.action.summary())
            .is_ok_and(|command| command.constructs().contains(&Construct::Redirect));
        let is_wordless = is_redirected || profile(target).refusals.is_empty();
        let may_bear = |finding: &&Finding| finding.rule.rung != Rung::Decision || is_wordless;
        let is_fatal = |finding: &&Finding| {
            matches!(finding.death, Some(Death::NeverRuns | Death::NeverBlocks))
                || finding.severity == Severity::Error && symptom::SILENT.contains(&finding.rule.name)
        };
        let Some(finding) = target
            .causes(self.trial.findings())
            .filter(may_bear)
            .find(is_fatal)
            .filter(|_| target.intent.is_gate)
            .cloned()
        else {
            return false;
        };
        let (hook, at) = (target.name(), target.hook.location());
        self.causes.push(Cause {
            rule: finding.rule,
            hook,
            at,
            evidence: evidence.to_owned(),
            is_shown: false,
            finding: Some(finding),
        });
        true
    }

    fn try_hook(&self, hook: &Hook, payload: &Payload, profile: &Profile) -> (Run, Verdict) {
        let run = self.registry().run_hook(hook, payload, self.trial.sandbox, &self.trial.options);
        let verdict = Verdict::of(hook.event, &run.completion, &run.answer, profile, &subject_of(payload));
        (run, verdict)
    }

    /// The words with which a hook refuses this call, provided that it passes a harmless call of the same tool.
    fn singles_out(&self, hook: &Hook, payload: &Payload, profile: &Profile) -> Option<String> {
        let refusal =
            |payload| Some(self.try_hook(hook, payload, profile).1).filter(|verdict| means_to_refuse(verdict.effect));
        let harmless = with_call(payload, payload.subject()?, None, self.registry());
        refusal(payload).filter(|_| refusal(&harmless).is_none()).map(|verdict| verdict.detail)
    }

    pub fn examine_blocker(&mut self, target: &Target<'_>, run: &Run) -> Option<(String, String, Location)> {
        let mut verdict =
            Verdict::of(Event::PreToolUse, &run.completion, &run.answer, &profile(target), &subject_of(self.payload));
        if self.trial.blocks_by_accident(
            &self.trial.suspect(target.index),
            run,
            self.occasion.tool(),
            &Default::default(),
        ) {
            verdict.effect = Effect::BlockedByFailure;
        }
        let has = |rule: &str| target.causes(self.trial.findings()).any(|finding| finding.rule.name == rule);
        let blocks_everything =
            target.causes(self.trial.findings()).find(|finding| finding.death == Some(Death::BlocksEverything));
        let offered =
            inline_tokens(self.payload, self.registry()).into_iter().find(|token| verdict.detail.contains(token));
        match verdict.effect {
            Effect::BlockedByFailure => {
                self.blame(target, symptom::LOCKOUT, format!("it broke in a way that blocks: {}", verdict.detail))
            }
            Effect::Blocked if blocks_everything.is_some() => {
                let rule = blocks_everything?.rule;
                self.blame(target, std::slice::from_ref(&rule.name), "it blocks every call".to_owned());
            }
            Effect::Blocked if verdict.detail.is_empty() => {
                self.blame(target, &["reason-lost"], "it blocks, and Claude is given no reason".to_owned())
            }
            Effect::Blocked if offered.is_some() && has("bypass-env-only") => {
                self.blame(
                    target,
                    &["bypass-env-only"],
                    format!("the call sets {}=1, as the hook suggests, and is still blocked", offered?),
                );
            }
            Effect::Blocked if has("matcher-too-broad") => {
                self.blame(target, &["matcher-too-broad"], format!("its matcher takes {}", self.occasion.tool()))
            }
            _ => {}
        }
        (verdict.effect == Effect::Blocked).then_some(())?;
        // The ending whose message was seen, or else the only one that refuses.
        let endings = target.intent.refusing(target.facts).map(|(ending, _)| ending);
        let says_it = |ending: &&Ending| {
            let mut texts = target.facts.writes_before(ending).flat_map(|write| &write.text.parts);
            texts.any(|part| matches!(part, Part::Literal(text, _) if text.trim().len() > 8 && verdict.detail.contains(text.trim())))
        };
        let ending = endings.clone().find(says_it).or_else(|| endings.clone().next().filter(|_| endings.count() == 1));
        Some((
            target.name(),
            verdict.detail,
            ending.map_or_else(|| target.hook.location(), |ending| target.locate(&ending.at)),
        ))
    }

    /// A hook that today's trace ran, for a call that no hook stopped.
    pub fn examine_run(&mut self, target: &Target<'_>, run: &Run, is_stopped: bool) {
        let profile = profile(target);
        let verdict = Verdict::of(Event::PreToolUse, &run.completion, &run.answer, &profile, &subject_of(self.payload));
        let is_open =
            |effect: Effect| effect.is_lost_refusal() || effect.leaves_open() && profile.purpose != Purpose::Observer;
        let past = self.recorded.iter().find(|run| run.who == Who::Today(target.index) && is_open(run.verdict.effect));
        // A failure that the sandbox may have caused counts only if the record has one too.
        if is_open(verdict.effect)
            && (past.is_some() || self.trial.doubt(&self.trial.suspect(target.index), run).is_none())
        {
            let suspects = symptom::of_run(run, verdict.effect, target.hook, self.registry());
            self.blame(target, suspects, format!("it {}: {}", verdict.effect, verdict.detail));
        } else if let Some(Verdict { effect, detail }) = past.map(|run| &run.verdict) {
            self.blame(target, symptom::of_past(*effect, detail), format!("at the time it {effect}: {detail}"));
        } else if is_stopped || run.answer.unknown.is_some() {
            // Nothing is left to explain, or nothing can be.
        } else if run.answer.decision == Decision::Allow
            && target.causes(self.trial.findings()).any(|it| it.rule.name == "blanket-allow")
        {
            self.blame(target, &["blanket-allow"], "it approved the call, so no permission prompt came".to_owned());
        } else if !self.suspect(target, "it ran and had no objection, and reading shows why") {
            self.examine_respellings(target, &profile);
        }
    }

    /// A hook that the call does not reach is run all the same, to see whether it would have minded.
    pub fn examine_skipped(&mut self, target: &Target<'_>, skip: &Skip) {
        let (hook, profile) = (target.hook, profile(target));
        let suspects = symptom::of_skip(skip, hook, self.registry())
            .filter(|_| !target.is_off() && profile.purpose != Purpose::Observer);
        let Some(suspects) = suspects else { return };
        let why = skip.explain(hook, self.registry());
        let is_dead = target.causes(self.trial.findings()).any(|finding| finding.death == Some(Death::NeverRuns));
        let miss = self.registry().misses(hook, self.payload);
        let refuses = || {
            Some(self.try_hook(hook, self.payload, &profile).1)
                .filter(|it| means_to_refuse(it.effect))
                .map(|it| it.detail)
        };
        let words = match &miss {
            None => refuses(),
            Some(Skip::Condition)
                if hook
                    .handler
                    .condition
                    .as_ref()
                    .is_some_and(|rule| runs_what_rule_names(rule, self.payload, self.registry())) =>
            {
                refuses()
            }
            // A gate for writing would often refuse to have the same file read, and is not meant to see that call.
            Some(Skip::Matcher(tool)) if !is_dead && !guards_kin_of(hook, tool) => None,
            Some(_) => self.singles_out(hook, self.payload, &profile),
        };
        let is_for_other_tools =
            matches!(miss, Some(Skip::Matcher(_))) && TOOLS.iter().any(|tool| hook.matcher.matches(tool.name));
        match words {
            Some(words) => self.blame(target, suspects, format!("{why}; given the call, it refuses: {words}")),
            None if !is_for_other_tools && self.suspect(target, &why) => {}
            None if hook.is_loaded() => self.examine_respellings(target, &profile),
            None => {}
        }
    }

    fn examine_respellings(&mut self, target: &Target<'_>, profile: &Profile) {
        if profile.purpose == Purpose::Observer {
            return;
        }
        let reaches = |payload: &Payload| self.registry().misses(target.hook, payload).is_none();
        let refused = |payload: &Payload| match target.hook.handler.condition {
            Some(_) => means_to_refuse(self.try_hook(target.hook, payload, profile).1.effect),
            None => self.singles_out(target.hook, payload, profile).is_some(),
        };
        // A gate that refuses the same line under other variables' names is honouring a bypass.
        if with_other_variables(self.payload, self.registry()).filter(reaches).is_some_and(|it| refused(&it)) {
            return;
        }
        let plainer = respellings(self.payload, self.registry()).into_iter().filter(reaches).find(refused);
        if let Some(call) = plainer.as_ref().and_then(Payload::call) {
            let evidence = format!("it refuses the same thing as {} {}", call.tool, summarise(call.tool, call.input));
            self.blame(target, symptom::MISSED_SPELLING, evidence);
        }
    }

    /// The gates that are in no trace of PreToolUse: on an event that is too late, in no file, or in one that is lost.
    pub fn examine_absentees(&mut self, enclosing: Option<&Project>) {
        let project = self.trial.project;
        for target in project.targets().filter(|it| {
            it.hook.event == Event::PostToolUse && it.intent.is_gate && !matches!(it.hook.standing, Standing::Dormant)
        }) {
            let payload = payload_of(self.occasion, Event::PostToolUse, self.registry());
            let tried = self
                .registry()
                .misses(target.hook, &payload)
                .is_none()
                .then(|| self.try_hook(target.hook, &payload, &profile(&target)).1);
            if let Some(verdict) = tried.filter(|verdict| verdict.effect.is_lost_refusal()) {
                self.blame(
                    &target,
                    &["event-cannot-block"],
                    format!("it refuses only after the call: {}", verdict.detail),
                );
            }
        }
        let strays: Vec<_> = project.strays.iter().filter_map(|stray| self.examine_stray(stray)).collect();
        self.causes.extend(strays);
        // Nothing is known of the hooks in a file that does not parse.
        for finding in self.trial.findings().iter().filter(|it| {
            it.rule.name == "settings-voided" && it.hooks.is_empty() && it.primary.at.file.text.contains("PreToolUse")
        }) {
            let (at, evidence) = (finding.primary.at.clone(), "none of its hooks is loaded".to_owned());
            let hook = at.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
            self.causes.push(Cause {
                rule: finding.rule,
                hook,
                at,
                evidence,
                is_shown: false,
                finding: Some(finding.clone()),
            });
        }
        if let Some(cause) = enclosing.and_then(|enclosing| self.examine_enclosing(enclosing)) {
            self.causes.retain(|other| other.rule.name != cause.rule.name);
            self.causes.insert(0, cause);
        }
    }

    fn examine_stray(&self, stray: &'a Stray) -> Option<Cause> {
        (stray.analysis.intent.is_gate && stray.event == Event::PreToolUse).then_some(())?;
        let Suspect { hook, name, .. } = self.trial.stray_suspect(stray)?;
        self.registry().misses(&hook, self.payload).is_none().then_some(())?;
        let profile = profile_of(name.clone(), stray.event, &stray.analysis.intent, &stray.analysis.facts);
        let words = self.singles_out(&hook, self.payload, &profile)?;
        let rule = Rule::named("script-unregistered")?;
        let finding = self
            .trial
            .findings()
            .iter()
            .find(|it| it.rule.name == rule.name && it.primary.at.path() == stray.path)
            .cloned();
        let evidence = format!("no settings file registers it; given the call, it refuses: {words}");
        Some(Cause { rule, hook: name, at: stray.at.clone(), evidence, is_shown: true, finding })
    }

    fn examine_enclosing(&self, enclosing: &Project) -> Option<Cause> {
        let payload = payload_of(self.occasion, Event::PreToolUse, &enclosing.registry);
        let trace = enclosing.registry.fire(&payload, self.trial.sandbox, &self.trial.options);
        let step =
            trace.steps.iter().find(|step| step.run.as_ref().is_ok_and(|run| run.answer.decision >= Decision::Ask))?;
        let (target, folder) =
            (enclosing.target(step.hook), self.trial.project.root().strip_prefix(enclosing.root()).ok()?);
        let evidence =
            format!("it refuses the call, but Claude Code was started in {} and so did not load it", folder.display());
        Some(Cause {
            rule: Rule::named("file-not-loaded")?,
            hook: target.name(),
            at: target.hook.location(),
            evidence,
            is_shown: true,
            finding: None,
        })
    }
}

fn means_to_refuse(effect: Effect) -> bool {
    effect.is_lost_refusal() || matches!(effect, Effect::Blocked | Effect::Asked)
}

/// Whether a hook's matcher takes another tool that does the same kind of thing.
fn guards_kin_of(hook: &Hook, tool: &str) -> bool {
    let kind = Tool::named(tool).map(|tool| tool.kind).filter(|kind| *kind != ToolKind::Other);
    TOOLS.iter().any(|other| Some(other.kind) == kind && hook.matcher.matches(other.name))
}
