use std::collections::HashSet;

use hookproof_engine::Decision;
use hookproof_script::{Check as Question, Ending, Language, Span, Subject};

use crate::{Check, Example, Fix, Report, Rule, Rung, Target};

pub(super) const LOOPING: &str = r#"#!/bin/sh
input=$(cat)
[ -f "$CLAUDE_PROJECT_DIR/.tested" ] || { echo "run the tests first" >&2; exit 2; }
"#;
pub(super) const GUARDED: &str = r#"#!/bin/sh
input=$(cat)
[ "$(echo "$input" | jq .stop_hook_active)" = true ] && exit 0
[ -f "$CLAUDE_PROJECT_DIR/.tested" ] || { echo "run the tests first" >&2; exit 2; }
"#;

pub static RULE: Rule = Rule {
    name: "stop-loop",
    rung: Rung::Lockout,
    summary: "A Stop hook keeps the turn going, and has nothing to end that.",
    explanation: "\
A block on `Stop` or `SubagentStop`, and `additionalContext` there, send Claude back to work. If Claude cannot meet the \
condition, that repeats until Claude Code's cap, at the price of a model turn each time. The payload's \
`stop_hook_active` is true from the second round on. A hook that is bounded by a counter or a lock file is not reported.

`--unsafe-fixes` lets the hook pass when `stop_hook_active` is true.",
    bad: Example::hook("Stop", "").script("tested.sh", LOOPING),
    good: Example::hook("Stop", "").script("tested.sh", GUARDED),
    check: Check::Hook(check),
};

const FIELD: &str = "stop_hook_active";

fn check(target: &Target<'_>, report: &mut Report) {
    let Some(ending) = endless(target) else { return };
    let rounds = match target.registry().stop_cap() {
        Some(cap) => format!("{cap} times"),
        None => "without end".to_owned(),
    };
    report
        .warning(
            target.locate(&ending.at),
            format!("while Claude cannot satisfy this hook, it is sent back to work {rounds}"),
        )
        .help(format!("exit 0 when the payload's `{FIELD}` is true"))
        .fix(add_guard(target));
}

/// The endings that send Claude back to work on purpose.
pub(super) fn blocks<'a>(target: &Target<'a>) -> impl Iterator<Item = &'a Ending> + use<'a> {
    let is_waited_for = target.hook.event.is_stop() && !target.hook.handler.in_background;
    let refusals = target.intent.refusing(target.facts);
    refusals
        .filter(move |(_, reading)| is_waited_for && reading.answer.decision == Decision::Block)
        .map(|(ending, _)| ending)
}

/// One of [`blocks`] that nothing bounds.
pub(super) fn endless<'a>(target: &Target<'a>) -> Option<&'a Ending> {
    let facts = target.facts;
    let first = blocks(target).next()?;
    let is_guard = |test: &hookproof_script::Test| {
        test.subject.field() == Some(FIELD) || test.pattern().is_some_and(|it| it.text.contains(FIELD))
    };
    // What was not read may hold the guard.
    let may_be_hidden = || !facts.is_complete() && first.at.source.text.contains(FIELD);
    let mut guards = facts.tests.iter().enumerate().filter(|(_, test)| is_guard(test)).peekable();
    let is_read = guards.peek().is_none() && facts.field_reads.iter().any(|read| read.field == FIELD && read.tested);
    if is_read || may_be_hidden() {
        return None;
    }
    // A guard bounds the endings that come after it.
    let guard = guards.find(|(_, test)| !is_never_true(target, test)).map(|(index, _)| index);
    let is_guarded = |ending: &Ending| {
        guard.is_some_and(|guard| ending.conditions.iter().map(|it| it.test).max().is_none_or(|last| last >= guard))
    };
    let changed: HashSet<_> = facts.file_changes.iter().flat_map(names_in).collect();
    let remembers = |test: &hookproof_script::Test| match (&test.check, &test.subject) {
        _ if facts.file_changes.is_empty() => false,
        (Question::Exceeds, _) => true,
        (Question::Exists, _) => names_in(&test.at).any(|name| changed.contains(name)),
        (_, subject) => matches!(subject, Subject::File(_)) || names_in(&test.at).any(|name| changed.contains(name)),
    };
    blocks(target).find(|ending| !is_guarded(ending) && !facts.tests_before(ending).any(|(test, _)| remembers(test)))
}

/// Outside the shell the field is a boolean, which equals no string.
fn is_never_true(target: &Target<'_>, test: &hookproof_script::Test) -> bool {
    let file = target.facts.files.iter().find(|file| Some(file.path.as_path()) == test.at.path());
    let is_typed = file.is_some_and(|file| {
        let converts = ["str(", "String(", "`${"]
            .iter()
            .any(|call| file.source.text.lines().any(|line| line.contains(FIELD) && line.contains(call)));
        file.language != Some(Language::Shell) && !converts
    });
    // Python prints the boolean with a capital.
    let is_printed_by_python = || {
        let read = target.facts.field_reads.iter().find(|read| read.field == FIELD).map(|read| read.at.lines());
        read.is_some_and(|line| {
            line.text().contains("print(") && !["lower", "dumps", "true"].iter().any(|it| line.text().contains(it))
        })
    };
    let wants_lower_case = test.pattern().is_some_and(|it| it.text == "true" && !it.ignore_case);
    wants_lower_case && is_printed_by_python()
        || is_typed && ["\"true\"", "'true'", "\"True\"", "'True'"].iter().any(|text| test.at.text().contains(text))
}

/// The words by which a statement may name a file.
fn names_in(at: &Span) -> impl Iterator<Item = &str> {
    const COMMON: &str = "CLAUDE_PROJECT_DIR claude HOME echo path Path os fs join dev null open input INPUT tmp";
    let operands = at.text().split_whitespace().filter(|word| !word.starts_with('-'));
    let words = operands.flat_map(|operand| operand.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.filter(|word| {
        word.starts_with(|it: char| !it.is_numeric()) && !COMMON.split(' ').any(|common| common == *word)
    })
}

fn add_guard(target: &Target<'_>) -> Option<Fix> {
    let facts = target.facts;
    let main = facts.files.first()?;
    let title = format!("pass when {FIELD} is true");
    let pattern = format!("'\"{FIELD}\": *true'");
    let Some(read) = facts.stdin_reads.first() else {
        let text = &main.source.text;
        let start = if text.starts_with("#!") { text.find('\n')? + 1 } else { 0 };
        let guard = format!("if grep -q {pattern}; then exit 0; fi\n");
        let edit = (main.language == Some(Language::Shell))
            .then(|| target.replace(&Span::whole(&main.source).with(start..start), guard));
        return Fix::risky(title, edit);
    };
    let line = read.at.lines();
    let (code, indent) = (line.text().trim(), &line.text()[..line.text().len() - line.text().trim_start().len()]);
    if read.language == Language::Shell && code.starts_with("cat") && code.ends_with("/dev/null") {
        return Fix::risky(title, [target.replace(&line, format!("{indent}if grep -q {pattern}; then exit 0; fi"))]);
    }
    let (left, right) = code.split_once('=').filter(|_| read.at.path().is_some())?;
    let name = left.split_whitespace().next_back().filter(|name| hookproof_shell::is_variable_name(name))?;
    let right = right.trim().trim_end_matches(';');
    let guard = match read.language {
        Language::Shell if right.trim_matches('"') == "$(cat)" => {
            format!("if printf '%s' \"${name}\" | grep -q {pattern}; then exit 0; fi")
        }
        Language::Python if right.starts_with("json.load") && right.ends_with(')') => {
            format!("if {name}.get(\"{FIELD}\"):\n{indent}    raise SystemExit(0)")
        }
        Language::JavaScript | Language::TypeScript if right.starts_with("JSON.parse(") && right.ends_with(')') => {
            format!("if ({name}.{FIELD}) process.exit(0);")
        }
        _ => return None,
    };
    Fix::risky(title, [target.insert_after(&line, format!("\n{indent}{guard}"))])
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::Severity::Warning;
    use crate::testing::{mends, quiet, reports};

    const STOP: Example = Example::hook("Stop", "");

    #[test]
    fn a_guard_is_added_in_each_language() {
        mends(&RULE, RULE.bad, "input=$(cat)\nif printf");
        mends(&RULE, STOP.script("a.sh", "#!/bin/sh\nmake test >&2 || exit 2\n"), "#!/bin/sh\nif grep -q");
        mends(
            &RULE,
            STOP.script(
                "a.py",
                "import json, sys\ndata = json.load(sys.stdin)\nprint('go on', file=sys.stderr)\nsys.exit(2)\n",
            ),
            "if data.get(",
        );
        mends(
            &RULE,
            STOP.script("a.js", "const data = JSON.parse(require('fs').readFileSync(0));\nprocess.exit(2);\n"),
            "if (data.stop_hook_active)",
        );
    }

    #[test]
    fn context_keeps_the_turn_going_too() {
        reports(
            &RULE,
            Warning,
            STOP.command(
                r#"echo '{"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": "Tidy up."}}'"#,
            ),
        );
    }

    #[test]
    fn a_guard_that_cannot_be_true_is_none() {
        reports(&RULE, Warning, STOP.script("a.py", "import json, sys\nif json.load(sys.stdin).get('stop_hook_active') == 'true':\n    sys.exit(0)\nsys.exit(2)\n"));
    }

    #[test]
    fn a_counter_or_a_lock_file_is_a_bound() {
        quiet(&RULE, STOP.script("a.py", "import pathlib, sys\nm = pathlib.Path('/tmp/m')\nif m.exists():\n    sys.exit(0)\nm.touch()\nsys.exit(2)\n"));
        quiet(
            &RULE,
            STOP.script("a.sh", "#!/bin/sh\nlock=/tmp/asked\n[ -f \"$lock\" ] && exit 0\ntouch \"$lock\"\nexit 2\n"),
        );
        quiet(
            &RULE,
            STOP.script(
                "a.sh",
                "#!/bin/sh\nn=$(cat /tmp/n || echo 0)\n[ \"$n\" -ge 3 ] && exit 0\necho $((n + 1)) > /tmp/n\nexit 2\n",
            ),
        );
        quiet(&RULE, STOP.command("date >> ~/turns.log"));
    }
}
