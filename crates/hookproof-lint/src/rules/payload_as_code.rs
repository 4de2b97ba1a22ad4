use std::collections::HashSet;

use hookproof_script::EvaluationKind;

use crate::{Check, Example, Fix, Report, Rule, Rung, Target};

pub static RULE: Rule = Rule {
    name: "payload-as-code",
    rung: Rung::Payload,
    summary: "Text from the payload is run as code, or reaches a command unquoted.",
    explanation: "\
A model writes the payload, and whatever it has read can steer it. Pasted into `eval`, `sh -c`, `python -c`, \
`shell=True` or `execSync`, a file named `$(…)` runs with no permission prompt, and a plain quote in a command breaks \
the hook. An unquoted variable falls apart at every space.

`--fix` quotes a variable. Code has to be given the text as an argument or in its environment.",
    bad: Example::hook("PostToolUse", "Edit|Write")
        .command(r#"file=$(jq -r .tool_input.file_path); sh -c "wc -l $file""#),
    good: Example::hook("PostToolUse", "Edit|Write").command(r#"file=$(jq -r .tool_input.file_path); wc -l "$file""#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let mut seen = HashSet::new();
    // The other fields are Claude Code's own, not the model's.
    let is_foreign = |field: &str| {
        field.is_empty()
            || field.starts_with("tool_")
            || matches!(field, "prompt" | "message" | "last_assistant_message")
    };
    for evaluation in target.facts.evaluations.iter().filter(|it| is_foreign(&it.field) && seen.insert(&it.at)) {
        let what =
            if evaluation.field.is_empty() { "the payload".to_owned() } else { format!("`{}`", evaluation.field) };
        let at = target.locate(&evaluation.at);
        match evaluation.kind {
            EvaluationKind::Code => report
                .warning(
                    at,
                    format!("{what} becomes part of a program, so a quote in it breaks the hook or runs as code"),
                )
                .help("pass it as an argument or in the environment"),
            EvaluationKind::Unquoted => report
                .warning(at, format!("{what} is not quoted, so it falls apart if it has a space"))
                .help("put it in double quotes")
                .fix(Fix::safe("quote it", [target.replace(&evaluation.at, format!("\"{}\"", evaluation.at.text()))])),
        };
    }
}
