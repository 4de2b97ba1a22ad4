//! How far each hook gets up the ladder.

use hookproof_engine::changes::ON_FAILURE;
use hookproof_engine::{Action, Event, Hook, Location, Standing};
use hookproof_runtime::OwnHook;
use serde::Serialize;

use crate::project::find::file_name;
use crate::{Death, Finding, Rung, Severity, Stray, Target};

/// How a hook fares on one rung.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    /// Reading found no fault, which is no proof that there is none.
    Passed,
    /// It has a warning there.
    Warned,
    /// It has an error there.
    Failed,
    /// Its code could not be read.
    NotAnalysed,
    /// The question does not arise.
    NotAsked,
}

/// What reading says of a hook as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Fate {
    /// Its plugin is switched off, as its user wants.
    Off,
    /// It has an error or a warning, and works in part or at times.
    Flawed,
    /// Some of its code could not be read.
    #[strum(to_string = "not analysed")]
    NotAnalysed,
    /// It refuses nothing, and no fault was found.
    Observer,
    /// It is a gate, and no fault was found. Only running it shows that it refuses.
    #[strum(to_string = "no fault found")]
    NoFaultFound,
    /// One fault makes it useless.
    #[strum(to_string = "{0}")]
    #[serde(untagged)]
    Dead(Death),
}

/// One hook, or one script that is not registered, with how it fares.
#[derive(Debug, Clone)]
pub struct Row {
    /// Its script's name, or else its command.
    pub name: String,
    /// Its event; for a script that is not registered, a guess.
    pub event: Event,
    /// Its registration, or the script's first line.
    pub at: Location,
    /// `None` for a script that is not registered.
    pub hook: Option<Hook>,
    /// Whether it means to refuse something.
    pub is_gate: bool,
    /// Its marks on [`Row::RUNGS`].
    pub marks: [Mark; 4],
    /// For a gate, whether the action is held back when the hook crashes or times out.
    pub fails_closed: Option<bool>,
    /// Why some of its code was not read, as a clause.
    pub gap: Option<String>,
    /// The sum of it.
    pub fate: Fate,
}

impl Row {
    /// The rungs that have a mark.
    pub const RUNGS: [Rung; 4] = [Rung::Registration, Rung::Matcher, Rung::Payload, Rung::Decision];

    /// The fault that makes it useless, if there is one.
    pub fn death(&self) -> Option<Death> {
        if let Fate::Dead(death) = self.fate { Some(death) } else { None }
    }

    /// `findings` are those about this hook.
    pub(crate) fn of_hook(target: &Target<'_>, findings: &[&Finding]) -> Self {
        let (hook, is_gate, gap) = (target.hook, target.intent.is_gate, target.gap());
        let shown = || findings.iter().filter(|finding| finding.severity != Severity::Advice);
        let is_held = !matches!(hook.standing, Standing::Loaded | Standing::Dormant);
        let mark = |rung| match shown().filter(|it| it.rule.rung == rung).map(|it| it.severity).min() {
            _ if target.is_off() => Mark::NotAsked,
            Some(Severity::Error) => Mark::Failed,
            _ if rung == Rung::Registration && is_held => Mark::Failed,
            Some(_) => Mark::Warned,
            None if rung >= Rung::Payload && gap.is_some() => Mark::NotAnalysed,
            None if rung == Rung::Payload && target.facts.stdin_reads.is_empty() => Mark::NotAsked,
            None if rung == Rung::Decision && !is_gate => Mark::NotAsked,
            None => Mark::Passed,
        };
        // A hook that is not reached does nothing at all, and one that cannot start never gets to its own logic.
        let deaths = || findings.iter().filter_map(|finding| finding.death);
        let death = [Death::NeverRuns, Death::BlocksEverything, Death::NeverBlocks]
            .into_iter()
            .find(|death| deaths().any(|other| other == *death));
        let fate = match death {
            _ if target.is_off() => Fate::Off,
            _ if is_held && shown().any(|it| it.death == Some(Death::NeverRuns)) => Fate::Dead(Death::NeverRuns),
            _ if is_held => Fate::Off,
            Some(death) => Fate::Dead(death),
            None if shown().next().is_some() => Fate::Flawed,
            None if gap.is_some() => Fate::NotAnalysed,
            // No rule has named a cause, and yet none of its refusals was seen to work.
            None if is_gate && !target.intent.refusals.is_empty() && !target.intent.can_refuse() => Fate::NotAnalysed,
            None if is_gate => Fate::NoFaultFound,
            None => Fate::Observer,
        };
        let swallows = shown().any(|finding| finding.rule.rung == Rung::FailOpen);
        Self {
            name: target.name(),
            event: hook.event,
            at: hook.location(),
            hook: Some(hook.clone()),
            is_gate,
            marks: Self::RUNGS.map(mark),
            fails_closed: is_gate.then(|| target.fails_closed() && !swallows),
            gap,
            fate,
        }
    }

    pub(crate) fn of_stray(stray: &Stray) -> Self {
        Self {
            name: file_name(&stray.path).to_owned(),
            event: stray.event,
            at: stray.at.clone(),
            hook: None,
            is_gate: stray.analysis.intent.is_gate,
            marks: [Mark::Failed, Mark::NotAsked, Mark::NotAsked, Mark::NotAsked],
            fails_closed: None,
            gap: None,
            fate: Fate::Dead(Death::NeverRuns),
        }
    }
}

impl Target<'_> {
    /// The name of the script that it starts, with its first arguments, or else its command, URL or prompt.
    pub fn name(&self) -> String {
        if let Some(OwnHook::Gate(_)) = OwnHook::of(&self.hook.handler) {
            return "hookproof gate".to_owned();
        }
        let launches = self.facts.launches.iter().filter(|launch| launch.in_command);
        let mut paths = launches.filter_map(|launch| Some((launch.target().path.as_deref()?, launch)));
        let script =
            paths.rfind(|(path, _)| path.extension().is_some() || self.facts.files.iter().any(|it| it.path == *path));
        let Some((path, launch)) = script else { return self.hook.handler.action.summary() };
        // One dispatcher may stand behind many hooks, which only its argument tells apart.
        let arguments = launch.arguments.iter().filter_map(|word| word.value.as_deref()?.rsplit(['/', '=']).next());
        let is_name = |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(char::is_whitespace);
        std::iter::once(file_name(path)).chain(arguments.filter(is_name).take(2)).collect::<Vec<_>>().join(" ")
    }

    /// Why some of its code was not read, as a clause.
    pub fn gap(&self) -> Option<String> {
        match &self.hook.handler.action {
            Action::Command { powershell: true, args: None, .. } => Some("it is PowerShell".to_owned()),
            Action::Command { .. } => self.facts.gaps.first().map(|gap| gap.kind.to_string()),
            Action::Http { .. } | Action::McpTool { .. } => Some("a server gives its answer".to_owned()),
            Action::Prompt { .. } | Action::Agent { .. } => Some("a model gives its answer".to_owned()),
        }
    }

    /// Whether a crash or a timeout holds the action back.
    pub fn fails_closed(&self) -> bool {
        let hook = self.hook;
        let is_honoured = || hook.event.spec().heeds_on_failure && self.release().has(ON_FAILURE);
        !hook.handler.in_background && (self.is_hookproof_gate() || hook.handler.blocks_on_failure && is_honoured())
    }
}
