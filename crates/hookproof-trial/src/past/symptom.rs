//! From what a hook was seen to do, to the rules of `check` that can explain it.

use hookproof_engine::{Action, Cost, Ending, HoldCause, Hook, Output, OutputError, Registry, Run, Skip, Standing};
use hookproof_history::Effect;

use crate::breakdown::did_not_start;

/// The names of the rules that can explain a symptom, the most specific first. The first that has a finding about the
/// hook is taken. If none has, the last is.
pub(super) type Suspects = &'static [&'static str];

/// A gate ran and saw nothing wrong with a call that it would refuse in another spelling.
pub(super) const MISSED_SPELLING: Suspects = &["coverage-gap"];
/// A hook blocks because it is broken.
pub(super) const LOCKOUT: Suspects = &[
    "fragile-path",
    "shell-syntax",
    "missing-dependency",
    "unknown-payload-field",
    "payload-not-read",
    "cannot-start",
];
/// The faults of a gate that make it pass in silence, and do not always kill it.
pub(super) const SILENT: Suspects = &["unknown-payload-field", "payload-not-read", "broken-pattern", "switched-off"];

/// Why a hook was not run; `None` where that is as it should be.
pub(super) fn of_skip(skip: &Skip, hook: &Hook, registry: &Registry) -> Option<Suspects> {
    Some(match (skip, &hook.standing) {
        (Skip::NotLoaded, Standing::Lost(flaw)) if registry.flaws[*flaw].cost == Cost::DropsEntry => {
            &["file-not-loaded", "invalid-entry"]
        }
        (Skip::NotLoaded, Standing::Lost(_)) => &["file-not-loaded", "invalid-entry", "settings-voided"],
        (Skip::NotLoaded, Standing::HeldBack(hold)) => match hold.cause {
            HoldCause::FileNotRead | HoldCause::PluginAgent => &["file-not-loaded"],
            HoldCause::Untrusted => &["folder-untrusted"],
            HoldCause::DoesNotStart => &["settings-voided"],
            _ => &["hooks-disabled"],
        },
        (Skip::BadMatcher(_), _) => &["matcher-never-matches"],
        (Skip::Matcher(_), _) => &["matcher-never-matches", "coverage-gap"],
        (Skip::Condition | Skip::ConditionWithoutTool, _) => &["if-never-matches", "coverage-gap"],
        (Skip::NotLoaded | Skip::Duplicate(_) | Skip::Denied(_) | Skip::Preempted, _) => return None,
    })
}

/// Why a run that failed, or tried to refuse, left the gate open.
pub(super) fn of_run(Run { completion, answer }: &Run, effect: Effect, hook: &Hook, registry: &Registry) -> Suspects {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| completion.stderr.contains(phrase));
    let (stdout, has_exited_0) = (completion.stdout.trim(), completion.ending == Ending::Exited(0));
    match (Output::parse(stdout, hook.event, &registry.launch.release), &completion.ending) {
        _ if !hook.event.has_veto() => &["event-cannot-block"],
        _ if answer.in_background => &["async-gate"],
        (_, Ending::TimedOut(_)) => &["gate-fails-open"],
        (Output::Invalid(OutputError::Syntax(_)), _) => &["handmade-json", "stdout-noise", "invalid-output"],
        (Output::Invalid(_), _) => &["invalid-output"],
        (Output::Json(_), _) if effect.is_lost_refusal() => &["exit-code-masked", "invalid-output"],
        _ if !matches!(hook.handler.action, Action::Command { .. }) => &["gate-fails-open"],
        (Output::Text(_), _) if effect.is_lost_refusal() && stdout.starts_with('{') && stdout.ends_with('}') => {
            &["handmade-json", "stdout-noise", "invalid-output"]
        }
        (Output::Text(_), _) if effect.is_lost_refusal() && stdout.contains("\":") => &["stdout-noise"],
        _ if effect.is_lost_refusal() => &["exit-code-masked", "swallowed-error", "refusal-exit-code"],
        (_, Ending::Exited(127)) if lacks_program(&completion.stderr) => {
            &["cannot-start", "shell-syntax", "missing-dependency"]
        }
        _ if did_not_start(completion) => &["fragile-path", "shell-syntax", "cannot-start"],
        _ if says(&["No such device or address"]) => &["payload-not-read"],
        _ if says(&["No module named", "Cannot find module", "Cannot find package"]) => {
            &["cannot-start", "missing-dependency"]
        }
        _ if says(&["jq: error"]) && has_exited_0 => &["unknown-payload-field", "broken-pattern", "swallowed-error"],
        _ if says(&["grep: "]) => &["broken-pattern"],
        _ if says(&["yntax error", "ad substitution", "[[: not found"]) => &["cannot-start", "shell-syntax"],
        _ if says(&["not found"]) && has_exited_0 => {
            &["cannot-start", "fragile-path", "shell-syntax", "missing-dependency"]
        }
        _ if has_exited_0 => &["cannot-start", "fragile-path", "payload-not-read", "swallowed-error"],
        _ => &[
            "cannot-start",
            "payload-not-read",
            "unknown-payload-field",
            "broken-pattern",
            "refusal-exit-code",
            "uncaught-error",
        ],
    }
}

/// Why a run that is only on record left the gate open, when a fresh one does not.
pub(super) fn of_past(effect: Effect, detail: &str) -> Suspects {
    match effect {
        Effect::TimedOut => &["gate-fails-open"],
        Effect::Failed if lacks_program(detail) => &["missing-dependency"],
        Effect::Failed if detail.starts_with("exit 126") || detail.starts_with("exit 127") => {
            &["fragile-path", "cannot-start"]
        }
        Effect::Failed if detail.starts_with("exit 0") => &["swallowed-error"],
        Effect::Failed if detail.starts_with("exit ") => &["uncaught-error"],
        Effect::Failed => &["gate-fails-open"],
        _ if detail.contains("background") => &["async-gate"],
        _ if detail.contains("JSON") => &["handmade-json", "stdout-noise", "invalid-output"],
        _ => &["exit-code-masked", "refusal-exit-code"],
    }
}

/// Whether a shell says that it found no program of some bare name, as against no file at a path.
fn lacks_program(stderr: &str) -> bool {
    let sought =
        stderr.lines().filter_map(|line| line.strip_suffix(": command not found").or(line.strip_suffix(": not found")));
    sought.filter_map(|start| start.rsplit(": ").next()).any(|name| !name.contains('/'))
}

#[cfg(test)]
mod tests {
    /// A cause whose rule has been renamed would be dropped without a word.
    #[test]
    fn every_rule_that_is_named_exists() {
        let lists = [include_str!("symptom.rs"), include_str!("inquiry.rs")]
            .map(|source| source.split('"').collect::<Vec<_>>());
        let is_name = |text: &&&str| {
            text.contains('-') && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-') && text.len() > 3
        };
        let missing: Vec<_> =
            lists.iter().flatten().filter(is_name).filter(|name| hookproof_lint::Rule::named(name).is_none()).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
