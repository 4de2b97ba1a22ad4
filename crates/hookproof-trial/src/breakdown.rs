//! Telling a hook that broke from one that decided. Both can end with status 2.

use std::sync::PoisonError;

use hookproof_config::Test;
use hookproof_engine::{Completion, Decision, Ending, Run};
use hookproof_lint::{Reading, Rung, Severity, Trigger};
use hookproof_script::{Check, Facts, Subject};

use crate::suspect::Suspect;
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
    "no rule to make target",
    "no module named",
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
    "unrecognized arguments",
    "compile error",
];

/// The messages of common run-time errors, which a gate that fails closed passes on as its reason.
const CAUGHT_ERRORS: &[&str] = &[
    "traceback (most recent",
    "keyerror",
    "typeerror",
    "valueerror",
    "[errno ",
    "has no attribute",
    "not subscriptable",
    "not iterable",
    "is not defined",
    "expecting value",
    "cannot read propert",
    "cannot destructure",
    "is not a function",
    "must be of type",
    "unexpected token",
    "unexpected end of json",
    "enoent",
    "enxio",
    "no such device or address",
    "parse error",
    "usage: ",
];

/// How hookproof's own hooks say that they block because something failed.
const OWN_FAILURES: &[&str] =
    &["hookproof gate blocks this call because", "did not let this through", "hookproof gate blocks every"];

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

fn holds_any(line: &str, phrases: &[&str]) -> bool {
    let line = line.to_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}

/// Whether a line is a program's own report that it broke, as in `grep: rules.txt: No such file or directory`.
pub(crate) fn is_diagnostic(line: &str) -> bool {
    let names_program =
        |(head, _): (&str, &str)| head.starts_with('/') || !head.contains(' ') && !head.starts_with(char::is_uppercase);
    line.split_once(": ").is_some_and(names_program) && (holds_any(line, CRASHES) || holds_any(line, CANNOT_START))
}

/// Whether the output holds the words of an error, other than words that the script itself writes.
pub(crate) fn shows_error(facts: &Facts, completion: &Completion) -> bool {
    let text = printed(completion).to_lowercase();
    let is_own = |phrase: &str| facts.writes.iter().any(|write| holds_any(&write.text.sample(), &[phrase]));
    [CANNOT_START, CRASHES, CAUGHT_ERRORS].concat().into_iter().any(|phrase| text.contains(phrase) && !is_own(phrase))
}

/// Whether the script, its interpreter or its server was not there.
pub(crate) fn did_not_start(completion: &Completion) -> bool {
    match completion.ending {
        Ending::NotStarted(_) | Ending::Exited(126 | 127) => true,
        Ending::Exited(1..) => {
            // A script that fails to open some file of its own, or to parse some data, has started.
            let is_running = ["Traceback", "ENOENT", "JSON"].iter().any(|it| completion.stderr.contains(it));
            let line = complaint(completion);
            let is_unparsed = ["SyntaxError", "IndentationError", "TabError"].iter().any(|it| line.starts_with(it));
            !is_running && (is_unparsed || line.contains("ERR_UNKNOWN_FILE_EXTENSION") || holds_any(line, CANNOT_START))
        }
        _ => false,
    }
}

impl Trial<'_> {
    /// Whether a block comes of a breakdown rather than a decision. `scene` has the state in which the hook was run.
    pub(crate) fn blocks_by_accident(&self, suspect: &Suspect<'_>, run: &Run, tool: &str, scene: &Test) -> bool {
        let (completion, text) = (&run.completion, printed(&run.completion));
        if run.answer.decision != Decision::Block {
            return false;
        }
        let is_own_failure = suspect.is_own_gate && OWN_FAILURES.iter().any(|phrase| text.contains(phrase));
        let has_crashed = completion.ending == Ending::Exited(2)
            && completion.stdout.trim().is_empty()
            && is_diagnostic(complaint(completion))
            && suspect.rules.is_none()
            && !suspect.intent.is_refusal_text(suspect.facts, &text);
        // What is left is a gate that fails closed and is failing, or whose pattern fits everything. A ban on a whole
        // tool and an allow-list shut harmless calls out too, so that alone is no sign.
        run.answer.failure.is_some()
            || is_own_failure
            || has_crashed
            || suspect.rules.is_none()
                && self.should_pass_something(suspect, completion)
                && self.shuts_out(suspect, tool, scene)
    }

    /// Whether there is a sign that the gate, if it blocks every harmless call, does not mean to.
    fn should_pass_something(&self, suspect: &Suspect<'_>, completion: &Completion) -> bool {
        let (facts, intent, text) = (suspect.facts, suspect.intent, printed(completion));
        let needs_a_match = |(ending, _)| {
            facts
                .patterns_before(ending)
                .any(|(field, _, condition)| condition.holds && !["tool_name", "hook_event_name"].contains(&field))
        };
        let is_selective =
            facts.is_complete() && !intent.refusals.is_empty() && intent.refusing(facts).all(needs_a_match);
        let mut last_words_of_errors = intent
            .endings(facts)
            .filter(|(ending, reading, _)| reading.objects() && self.is_breakdown(facts, ending, reading))
            .filter_map(|(ending, ..)| Some(facts.writes_before(ending).next_back()?.text.sample()));
        let is_error_text = last_words_of_errors.any(|sample| {
            sample.split(['…', '"', '\n']).map(str::trim).any(|part| part.len() >= 8 && text.contains(part))
        });
        // The errors that a failing test suite prints are the reason for a refusal, and no fault of the gate's.
        let stumbles = shows_error(facts, completion)
            && intent.refusing(facts).all(|(_, reading)| reading.trigger != Trigger::Check)
            && (suspect.reads_input() || !intent.is_refusal_text(facts, &text));
        let misreads = || {
            self.findings_on(suspect).any(|finding| {
                finding.severity == Severity::Error
                    && (finding.rule.rung == Rung::Payload || finding.rule.name == "missing-dependency")
            })
        };
        let tests_in_vain = facts.is_complete()
            && suspect.hook.handler.condition.is_none()
            && suspect.hook.matcher.matches("Bash")
            && intent.endings(facts).all(|(_, reading, _)| reading.objects());
        is_selective || is_error_text || stumbles || suspect.reads_input() && (tests_in_vain || misreads())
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

    /// Whether the hook blocks every harmless call of a tool, in the state that `scene` sets.
    fn shuts_out(&self, suspect: &Suspect<'_>, tool: &str, scene: &Test) -> bool {
        let tests: Vec<_> =
            calls::harmless(suspect.hook.event, tool).iter().map(|test| calls::in_scene(test, scene)).collect();
        let key = format!("{:?} {} {tests:?}", suspect.index, suspect.name);
        let known = || self.shuts_out.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = known().get(&key) {
            return *answer;
        }
        let is_blocked = |test: &Test| {
            let run = self
                .stage(test)
                .map(|staged| staged.registry.run_hook(&suspect.hook, &staged.payload, &staged.cell, &self.options));
            run.is_ok_and(|run| run.answer.decision == Decision::Block)
        };
        let answer = tests.iter().all(is_blocked);
        known().insert(key, answer);
        answer
    }
}
