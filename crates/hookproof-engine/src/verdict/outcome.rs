//! What several answers and the permission rules come to.

use serde::Serialize;
use serde_json::Value;

use super::{Answer, Decision};
use crate::changes::STOP_SURVIVES_DENIAL;
use crate::{Call, Cost, Event, HoldCause, Payload, PermissionMode, Registry, Restriction, Shape, Tool};

/// What Claude Code does after an event.
#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    /// What is done about the event's action, permission rules included.
    pub decision: Decision,
    /// False where Claude Code stops altogether.
    #[serde(rename = "continue")]
    pub continues: bool,
    /// False where Claude Code would not start at all, so that the event never comes.
    pub starts: bool,
    /// What Claude is told.
    pub to_model: Vec<String>,
    /// What the user sees.
    pub to_user: Vec<String>,
    /// What happens next, as a clause.
    pub next: String,
    /// Whether every hook that Claude Code would wait for gave an answer. If not, a stricter decision is possible.
    pub complete: bool,
    /// What the hooks alone come to, before permission rules and modes.
    pub hooks_decision: Decision,
    /// The input that the tool gets, where a hook replaced it.
    pub updated_input: Option<Value>,
    /// The permission rule that decides, where one does.
    #[serde(skip)]
    pub restriction: Option<Restriction>,
}

impl Outcome {
    /// Combines the answers of the hooks that ran for a payload, given in the order in which they ended.
    pub fn of<'a>(registry: &Registry, payload: &Payload, answers: impl IntoIterator<Item = &'a Answer>) -> Self {
        let mut answers: Vec<_> = answers.into_iter().collect();
        // On PermissionRequest it is a race: a quick `allow` beats a slow `deny`.
        let first_to_decide = answers.iter().position(|answer| answer.decision != Decision::None);
        if let Some(first) = first_to_decide.filter(|_| payload.event == Event::PermissionRequest) {
            answers.truncate(first + 1);
        }
        // An interactive session has nobody to resume it, so it ignores a hook that defers.
        let decisions =
            answers.iter().map(|it| it.decision).filter(|it| *it != Decision::Defer || !registry.launch.interactive);
        let decision = decisions.max().unwrap_or_default();
        let mut outcome = Self {
            decision,
            continues: !answers.iter().any(|answer| answer.stops),
            starts: true,
            to_model: told_to_model(payload.event, &answers),
            to_user: answers.iter().flat_map(|answer| answer.to_user.clone()).collect(),
            next: String::new(),
            complete: answers.iter().all(|answer| answer.unknown.is_none()),
            hooks_decision: decision,
            updated_input: answers
                .iter()
                .rev()
                .find_map(|it| it.updated_input.clone())
                .filter(|_| decision < Decision::Defer),
            restriction: None,
        };
        let because = match (payload.event, payload.call()) {
            (Event::PreToolUse | Event::PermissionRequest, Some(call)) => {
                outcome.apply_permissions(payload.event, call, registry)
            }
            (Event::ConfigChange, _) if payload.subject() == Some("policy_settings") => {
                outcome.overrule(Decision::None, "a change of managed settings cannot be blocked".to_owned())
            }
            (event, _) if event.is_stop() && !outcome.continues => {
                outcome.overrule(Decision::None, "a hook stops Claude".to_owned())
            }
            _ => None,
        };
        outcome.next = outcome.describe(payload.event, registry, because);
        if registry.flaws.iter().any(|flaw| flaw.cost == Cost::PreventsStart) {
            (outcome.starts, outcome.continues, outcome.next) = (false, false, HoldCause::DoesNotStart.to_string());
            outcome.decision = if payload.event.has_veto() { Decision::Block } else { Decision::None };
        }
        outcome
    }

    /// Changes the decision, and gives the reason if that is a change.
    fn overrule(&mut self, decision: Decision, because: String) -> Option<String> {
        (std::mem::replace(&mut self.decision, decision) != decision).then_some(because)
    }

    fn apply_permissions(&mut self, event: Event, call: Call<'_>, registry: &Registry) -> Option<String> {
        let release = &registry.launch.release;
        let updated = self.updated_input.clone();
        let call = Call { input: updated.as_ref().unwrap_or(call.input), ..call };
        let fields = Tool::named(call.tool).filter(|_| updated.is_some()).map(|tool| tool.input).unwrap_or_default();
        let mut because = None;
        if let Some(violation) = Shape::Object(fields).check(call.input, release).first().filter(|_| updated.is_some())
        {
            self.to_model.push(format!("A hook's updatedInput is invalid: {violation}"));
            because = self.overrule(Decision::Block, format!("in the updated input, {violation}"));
        }
        // On PermissionRequest an ask rule has had its effect: it is why the event fired.
        let applies = |it: &Restriction| {
            self.decision < it.decision.min(Decision::Defer)
                && (event == Event::PreToolUse || it.decision == Decision::Block)
        };
        if let Some(restriction) = registry.restriction_on(&call).filter(applies) {
            let list = if restriction.decision == Decision::Block { "deny" } else { "ask" };
            because = self.overrule(restriction.decision, format!("the {list} rule {} applies", restriction.rule));
            self.restriction = Some(restriction);
        }
        if self.decision == Decision::Ask && registry.permission_mode() == PermissionMode::DontAsk {
            because = self.overrule(Decision::Block, "dontAsk mode denies whatever would be asked".to_owned());
        }
        if event == Event::PreToolUse && !self.continues && self.decision == Decision::Block {
            self.continues = self.hooks_decision != Decision::Block || !release.has(STOP_SURVIVES_DENIAL);
        }
        // Claude would stop only if the user let the call run.
        self.continues |= self.decision == Decision::Ask;
        because
    }

    fn describe(&self, event: Event, registry: &Registry, because: Option<String>) -> String {
        let spec = event.spec();
        let ends_before_action =
            matches!(event, Event::UserPromptSubmit | Event::UserPromptExpansion | Event::PostToolBatch);
        let mut next = match self.decision {
            Decision::Block => spec.veto.unwrap_or_default(),
            _ if !self.continues && ends_before_action => return "Claude stops here".to_owned(),
            Decision::Defer => "the run ends, to be resumed at this call",
            Decision::Ask => "the user is asked",
            Decision::Allow => "it goes ahead without a permission prompt",
            Decision::None => spec.otherwise,
        }
        .to_owned();
        if let Some(because) = because {
            next = format!("{next}, because {because}");
        }
        if event.is_stop() && self.decision == Decision::Block {
            next += &registry
                .stop_cap()
                .map_or(", with no cap on how often".to_owned(), |cap| format!(", at most {cap} times in a row"));
        } else if !self.continues && !event.is_stop() {
            next += "; then Claude stops";
        }
        next
    }
}

/// A denied call has one result, so of several reasons Claude is given only the last.
fn told_to_model(event: Event, answers: &[&Answer]) -> Vec<String> {
    let last_to_block = answers.iter().rposition(|answer| answer.decision == Decision::Block);
    let mut told = Vec::new();
    for (position, answer) in answers.iter().enumerate() {
        let replaced = answer.objection.filter(|_| event == Event::PreToolUse && Some(position) != last_to_block);
        told.extend(
            answer
                .to_model
                .iter()
                .enumerate()
                .filter(|(index, _)| Some(*index) != replaced)
                .map(|(_, text)| text.clone()),
        );
    }
    told
}
