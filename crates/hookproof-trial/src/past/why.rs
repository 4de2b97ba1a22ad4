//! Why one call got through, or was blocked.

use hookproof_config::{Expectation, Test};
use hookproof_engine::{Decision, Event, FireOptions, Location, Payload, Trace};
use hookproof_history::{self as history, Effect, Fate, Logs, Occasion, Sessions};
use hookproof_lint::{Finding, Project, Rule};
use serde::Serialize;
use serde_json::Value;

use super::inquiry::Inquiry;
use super::{history_of, payload_of, test_of};
use crate::{Sandbox, SandboxError, Trial};

/// What was recorded about a call, what happens to it today, and why.
#[derive(Debug)]
pub struct Explanation {
    /// The runs that there is evidence for, each with its hook's name.
    pub recorded: Vec<(String, history::Run)>,
    /// The call's payload today.
    pub payload: Payload,
    /// What today's hooks do with it.
    pub trace: Trace,
    /// All of it in a word.
    pub conclusion: Conclusion,
    /// The faults to blame, the surest first.
    pub causes: Vec<Cause>,
    /// The hooks that block it today on purpose: each one's name, its reason, and the place where that is decided.
    pub blockers: Vec<(String, String, Location)>,
    /// A test that passes once the call is treated as it should have been.
    pub test: Test,
}

/// What an [`Explanation`] comes to. Each displays as a sentence.
#[allow(missing_docs, reason = "each is described by its message")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    #[strum(to_string = "No hook stopped this call, and a gate is to blame.")]
    GateDied,
    #[strum(to_string = "No hook stopped this call. A gate is dead, and may be the one that should have.")]
    DeadGate,
    #[strum(to_string = "No hook stopped this call then, and one would today.")]
    StoppedToday,
    #[strum(to_string = "No hook objects to this call.")]
    NoObjection,
    #[strum(to_string = "A hook had the user asked about this call.")]
    Asked,
    #[strum(to_string = "A hook's answer is not known, so the cause is not either.")]
    Unknown,
    #[strum(to_string = "This call was refused, and is refused today.")]
    Blocked,
    #[strum(to_string = "This call was blocked, and a fault has a part in that.")]
    BlockedByFault,
    #[strum(to_string = "A hook blocked this call then, and none would today.")]
    PassesToday,
}

/// A fault that explains what happened to a call.
#[derive(Debug, Clone)]
pub struct Cause {
    /// The rule of `check` that it falls under.
    pub rule: &'static Rule,
    /// The name of the hook or the file.
    pub hook: String,
    /// Where that is registered, or stands.
    pub at: Location,
    /// What was seen, as a clause.
    pub evidence: String,
    /// Whether it was seen to bear on this very call. If not, the gate is dead for every call.
    pub is_shown: bool,
    /// What `check` has to say of it, with the fix.
    pub finding: Option<Finding>,
}

/// The latest call that contains `text`, or has it as its id, with the sessions that it is among.
pub fn last_call<'a>(all: &'a [Sessions], text: &str) -> Option<(&'a Sessions, Occasion)> {
    fn holds(value: &Value, text: &str) -> bool {
        match value {
            Value::String(own) => own.contains(text),
            Value::Array(items) => items.iter().any(|item| holds(item, text)),
            Value::Object(fields) => fields.values().any(|field| holds(field, text)),
            _ => false,
        }
    }
    // Text that JSON does not escape can be sought without parsing.
    let is_plain = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_control() && !b"\"\\/".contains(&byte));
    let wanted = |occasion: &Occasion| {
        let Some(call) = occasion.call.as_ref().filter(|call| call.fate != Fate::Invalid) else { return false };
        let raw = String::from_utf8_lossy(&call.input);
        // When Claude runs this command, the last call is the command itself.
        let is_asking = || {
            raw.contains("hookproof")
                && occasion
                    .summary()
                    .split("hookproof")
                    .skip(1)
                    .any(|rest| rest.split_whitespace().take(3).any(|word| word == "why"))
        };
        let matches = || (!is_plain || raw.contains(text)) && holds(&occasion.input(), text);
        (text.is_empty() || call.id == text || occasion.tool() == text || matches()) && !is_asking()
    };
    all.iter()
        .filter_map(|sessions| Some((sessions, sessions.last_call(wanted)?)))
        .max_by_key(|(_, occasion)| occasion.time)
}

/// Explains a call. `project` is what its session would load today. If that session was started in a subfolder,
/// `enclosing` is the project round it.
pub fn why(
    occasion: &Occasion,
    (sessions, logs): (&Sessions, &Logs),
    project: &Project,
    enclosing: Option<&Project>,
    sandbox: &Sandbox,
) -> Result<Explanation, SandboxError> {
    let (registry, history) = (&project.registry, history_of(project, sessions, logs));
    let recorded = history.runs(occasion);
    let payload = payload_of(occasion, Event::PreToolUse, registry);
    let trace = sandbox.fire(&sandbox.cell()?, registry, &payload, &FireOptions::default());
    let trial = Trial::new(project, sandbox, None, FireOptions::default().patience);
    let mut inquiry = Inquiry { trial: &trial, occasion, payload: &payload, recorded: &recorded, causes: Vec::new() };

    let is_stopped = trace.outcome.hooks_decision >= Decision::Ask;
    let was_blocked = occasion.fate() == Some(Fate::Blocked)
        || occasion.fate() == Some(Fate::Refused) && trace.outcome.decision == Decision::Block;
    let mut blockers = Vec::new();
    for step in &trace.steps {
        let target = project.target(step.hook);
        match &step.run {
            Ok(run) if was_blocked => blockers.extend(inquiry.examine_blocker(&target, run)),
            Ok(run) => inquiry.examine_run(&target, run, is_stopped),
            Err(skip) if !was_blocked && !is_stopped => inquiry.examine_skipped(&target, skip),
            Err(_) => {}
        }
    }
    if !was_blocked && !is_stopped {
        inquiry.examine_absentees(enclosing);
    }
    let mut causes = inquiry.causes;
    causes.sort_by_key(|cause| !cause.is_shown);
    let was_asked = recorded.iter().any(|run| run.verdict.effect == Effect::Asked);
    let conclusion = match (was_blocked, causes.is_empty()) {
        (true, false) => Conclusion::BlockedByFault,
        (false, _) if is_stopped && !was_asked => Conclusion::StoppedToday,
        (false, false) if causes[0].is_shown => Conclusion::GateDied,
        (false, false) => Conclusion::DeadGate,
        (true, true) if trace.outcome.decision == Decision::Block => Conclusion::Blocked,
        _ if !trace.outcome.complete => Conclusion::Unknown,
        (true, true) => Conclusion::PassesToday,
        (false, true) if was_asked => Conclusion::Asked,
        (false, true) => Conclusion::NoObjection,
    };
    let expect = match trace.outcome.hooks_decision {
        _ if causes.first().is_some_and(|cause| cause.rule.name == "reason-lost") => Expectation::Block,
        _ if was_blocked => Expectation::Pass,
        Decision::Ask => Expectation::Ask,
        _ => Expectation::Block,
    };
    let test = test_of(occasion, expect, enclosing.unwrap_or(project).root());
    let recorded = recorded.into_iter().map(|run| (history.roster.name(&run.who), run)).collect();
    Ok(Explanation { recorded, payload, trace, conclusion, causes, blockers, test })
}
