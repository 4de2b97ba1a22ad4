//! One hook, as a rule sees it.

use std::path::Path;

use hookproof_config::settings::locate_in_string;
use hookproof_engine::{Action, HoldCause, Hook, Location, Place, Registry, Release, Standing};
use hookproof_script::{self as script, Facts, HazardKind, Launch, Span, Status};

use crate::{Edit, Finding, Intent, Project};

/// One hook with its facts.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// The project that it is in.
    pub project: &'a Project,
    /// Its index in the registry.
    pub index: usize,
    /// Its registration.
    pub hook: &'a Hook,
    /// What its command does.
    pub facts: &'a Facts,
    /// What it is for.
    pub intent: &'a Intent,
}

impl<'a> Target<'a> {
    /// The registry that it is in.
    pub fn registry(&self) -> &'a Registry {
        &self.project.registry
    }

    /// The release of Claude Code that is modelled.
    pub fn release(&self) -> &'a Release {
        self.project.release()
    }

    /// Whether it is left out on purpose: its plugin is disabled, or a flag leaves it out.
    pub fn is_off(&self) -> bool {
        let causes = [HoldCause::PluginDisabled, HoldCause::SourceLeftOut];
        matches!(&self.hook.standing, Standing::HeldBack(hold) if causes.contains(&hold.cause))
    }

    /// Whether it is in settings that a repository hands out to be copied, so that its paths are those of the copy.
    pub fn is_in_template(&self) -> bool {
        self.project.unread.iter().any(|file| file.may_be_template && file.hooks.contains(&self.index))
    }

    /// The findings that are about it, the killing cause first if they are in the order of [`Project::findings`].
    pub fn causes<'f>(&self, findings: &'f [Finding]) -> impl Iterator<Item = &'f Finding> + use<'f> {
        let index = self.index;
        findings.iter().filter(move |finding| finding.hooks.contains(&index))
    }

    /// What its own command starts, as against what its scripts do.
    pub fn own_launches(&self) -> impl Iterator<Item = &'a Launch> + use<'a> {
        self.facts.launches.iter().filter(|launch| launch.in_command)
    }

    /// The folder that its scripts belong to, the plugin's or the project's, with the variable that names it.
    pub fn own_root(&self) -> (&'a Path, &'static str) {
        match &self.hook.origin.plugin {
            Some(plugin) => (&plugin.root, "CLAUDE_PLUGIN_ROOT"),
            None => (self.project.root(), "CLAUDE_PROJECT_DIR"),
        }
    }

    /// A file below [`Target::own_root`], as a word of its command that works from anywhere.
    pub fn spell(&self, path: &Path) -> Option<String> {
        let (root, variable) = self.own_root();
        let below = path.strip_prefix(root).ok()?.to_str()?.replace('\\', "/");
        Some(match self.hook.handler.action {
            Action::Command { args: Some(_), .. } => format!("${{{variable}}}/{below}"),
            _ => format!("\"${variable}\"/{}", hookproof_shell::quote(&below)),
        })
    }

    /// Whether it is a gate whose every refusal follows a match in the call, so that it needs no filter before it.
    pub(crate) fn tests_the_call(&self) -> bool {
        let follows_a_match =
            |(ending, _)| self.facts.patterns_before(ending).any(|(field, _, it)| field != "tool_name" && it.holds);
        !self.intent.refusals.is_empty() && self.intent.refusing(self.facts).all(follows_a_match)
    }

    /// Whether the hook may well be failing on this machine as it stands, for all that reading can tell.
    pub fn may_fail_now(&self) -> bool {
        let facts = self.facts;
        let environment = &self.registry().environment;
        let mut seen = std::collections::HashSet::new();
        let is_absent = |launch: &Launch| {
            let is_sought =
                launch.program.path.is_none() && !launch.supplied && !["source", ".", ""].contains(&launch.name());
            is_sought && environment.find_program(launch.name()).is_none()
        };
        let is_certain =
            |kind: &HazardKind| !matches!(kind, HazardKind::Parse | HazardKind::Field(_) | HazardKind::Operation);
        self.gap().is_some()
            || !facts.network.is_empty()
            || facts.launches.iter().filter(|launch| seen.insert(&launch.program.value)).any(is_absent)
            || facts.hazards.iter().any(|hazard| is_certain(&hazard.kind))
            || !facts.endings.iter().any(|ending| ending.status == Status::Code(0))
    }

    /// Where a span of its facts is written, be that a script or a string in the settings.
    pub fn locate(&self, span: &Span) -> Location {
        self.project.locate(span).unwrap_or_else(|| locate_in_string(&self.string_of(span), span.range()))
    }

    /// Replaces a span of its facts. Inside the settings, the text is escaped as the file needs.
    pub fn replace(&self, span: &Span, text: impl Into<String>) -> Option<Edit> {
        match self.project.locate(span) {
            Some(at) => Edit::replace(at, text),
            None => {
                let place = self.string_of(span);
                (*place.value()? == span.source.text).then(|| Edit::InString(place, span.range(), text.into()))
            }
        }
    }

    /// Inserts text just before a span.
    pub fn insert_before(&self, span: &Span, text: impl Into<String>) -> Option<Edit> {
        self.replace(&span.with(span.start..span.start), text)
    }

    /// Inserts text just after a span.
    pub fn insert_after(&self, span: &Span, text: impl Into<String>) -> Option<Edit> {
        self.replace(&span.with(span.end..span.end), text)
    }

    fn string_of(&self, span: &Span) -> Place {
        match span.source.place {
            script::Place::Argument(index) => self.hook.place.child("args").child(index),
            _ if self.hook.place.value().is_some_and(serde_json::Value::is_string) => self.hook.place.clone(),
            _ => self.hook.place.child("command"),
        }
    }
}
