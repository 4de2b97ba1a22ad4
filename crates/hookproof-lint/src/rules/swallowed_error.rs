use std::collections::{BTreeMap, HashSet};

use hookproof_engine::Event;
use hookproof_script::{Catch, Check as Question, Ending, HazardKind, Span, Status, Subject, Termination, Test};

use crate::fix::script::{Edits, exit_statement};
use crate::{Check, Death, Example, Fix, Reading, Report, Rule, Rung, Severity, Target, Wording};

pub static RULE: Rule = Rule {
    name: "swallowed-error",
    rung: Rung::FailOpen,
    summary: "When a gate meets an error, it lets the action through.",
    explanation: "\
A handler round the parsing of the payload, or round the checks themselves, that ends in exit 0 turns every bug and \
every surprise into silent permission. So do `jq … || exit 0` and `trap 'exit 0' ERR`.

It is advice when a comment says that failing open is meant, when the handler only reports bad input with exit 1, and on \
`UserPromptSubmit`, where a block erases the prompt. It is quiet on `Stop`, where blocking on an error would loop, and \
about handlers round logging.

`--unsafe-fixes` makes the handler exit 2, unless the hook is failing now.",
    bad: Example::BASH.script(
        "guard.py",
        r#"import json, sys

try:
    if "rm -rf" in json.load(sys.stdin)["tool_input"]["command"]:
        print("recursive delete is not allowed", file=sys.stderr)
        sys.exit(2)
except Exception:
    sys.exit(0)
"#,
    ),
    good: Example::BASH.script(
        "guard.py",
        r#"import json, sys

try:
    if "rm -rf" in json.load(sys.stdin)["tool_input"]["command"]:
        print("recursive delete is not allowed", file=sys.stderr)
        sys.exit(2)
except Exception as error:
    print(f"the guard failed: {error}", file=sys.stderr)
    sys.exit(2)
"#,
    ),
    check: Check::Gate(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (facts, event) = (target.facts, target.hook.event);
    if !event.has_veto() || !event.spec().heeds_on_failure {
        return;
    }
    let result = event.spec().otherwise;
    let mildest = if event == Event::UserPromptSubmit { Severity::Advice } else { Severity::Warning };
    let mut handled = BTreeMap::<usize, Vec<(&Ending, &Reading)>>::new();
    let mut seen = HashSet::new();
    for (ending, reading, _) in target.intent.endings(facts) {
        let tests = || facts.tests_before(ending).filter(|(_, condition)| condition.required);
        for (test, _) in tests().filter(|(_, condition)| condition.holds) {
            if let Question::Raises(catch) = test.check {
                handled.entry(catch).or_default().push((ending, reading));
            }
        }
        let Some((test, condition)) = tests().next_back() else { continue };
        let is_parser = matches!((&test.check, &test.subject), (Question::Succeeds, Subject::Program(name)) if name.ends_with("jq"));
        let gives_up = ending.status == Status::Code(0)
            && ending.termination == Termination::Exit
            && ending.at.start > test.at.start
            && test.at.lines().end + 200 > ending.at.start;
        if is_parser && !condition.holds && gives_up && !reading.objects() && seen.insert(&ending.at) {
            let severity = if Wording::chooses_to_fail_open(&ending.at) { Severity::Advice } else { mildest };
            report
                .add(
                    severity,
                    target.locate(&ending.at),
                    format!("if the payload cannot be parsed this exits 0, so {result}"),
                )
                .help(HELP);
        }
    }
    let deciding: HashSet<_> = target
        .intent
        .refusing(facts)
        .flat_map(|(ending, _)| &ending.conditions)
        .filter(|it| {
            it.holds && facts.tests[it.test].pattern().is_some() && facts.tests[it.test].subject.field().is_some()
        })
        .map(|it| it.test)
        .collect();
    let is_before_all = |tests: usize| {
        target.intent.refusing(facts).all(|(ending, _)| ending.conditions.last().is_some_and(|last| last.test >= tests))
    };
    for (index, endings) in handled {
        let catch = &facts.catches[index];
        let covers_checks = catch.catches_all && catch.covers_tests.clone().any(|test| deciding.contains(&test));
        let certain = facts.hazards.iter().find(|it| {
            it.caught == Some(index) && matches!(it.kind, HazardKind::MissingFile(_) | HazardKind::Undefined(_))
        });
        let is_open = endings.iter().all(|(_, reading)| !reading.objects());
        let is_fatal = certain.is_some_and(|hazard| is_before_all(hazard.tests_before));
        if !(covers_checks || catch.covers_parse || is_fatal) || !is_open || !seen.insert(&catch.at) {
            continue;
        }
        let is_reported = endings.iter().all(|(ending, _)| ending.status != Status::Code(0));
        let is_chosen = Wording::chooses_to_fail_open(&catch.at) || (is_reported && !covers_checks);
        let severity = if is_fatal {
            Severity::Error
        } else if is_chosen {
            Severity::Advice
        } else {
            mildest
        };
        let what = if is_fatal {
            "every run"
        } else if covers_checks {
            "any error in the checks"
        } else {
            "a payload that cannot be read"
        };

        let finding = report
            .add(severity, target.locate(&head_of(catch)), format!("{what} ends up here, and then {result}"))
            .help(HELP);
        match certain.filter(|_| is_fatal) {
            Some(hazard) => finding.related(target.locate(&hazard.at), "this always fails").kills(Death::NeverBlocks),
            None => finding.fix(closed(target, catch, endings[0].0).filter(|_| severity == Severity::Warning)),
        };
    }
    let caught = facts.hazards.iter().filter(|it| it.kind != HazardKind::Parse).filter_map(|it| it.caught);
    let emptied =
        caught.map(|index| &facts.catches[index]).find(|catch| catch.gives_nothing && !seen.contains(&catch.at));
    if let Some(catch) = emptied.filter(|_| has_rules_in_a_file(target)) {
        let severity = if Wording::chooses_to_fail_open(&catch.at) { Severity::Advice } else { mildest };
        report
            .add(
                severity,
                target.locate(&head_of(catch)),
                format!("if its rules cannot be read this gate has none, and {result}"),
            )
            .help(HELP);
    }
}

fn head_of(catch: &Catch) -> Span {
    catch.at.with(catch.at.start..catch.at.start + catch.at.text().lines().next().map_or(0, str::len))
}

/// Whether every refusal rests on a pattern that is not written in the gate's code.
fn has_rules_in_a_file(target: &Target<'_>) -> bool {
    let facts = target.facts;
    let is_loaded = |test: &Test| match &test.check {
        Question::Matches(pattern) => pattern.at.path().is_some() && target.language_round(&pattern.at).is_none(),
        check => matches!(check, Question::Other) && test.subject.field().is_some(),
    };
    !target.intent.refusals.is_empty()
        && target.intent.refusing(facts).all(|(ending, _)| {
            facts
                .tests_before(ending)
                .rfind(|(test, it)| it.holds && test.subject.field().is_some())
                .is_some_and(|(test, _)| is_loaded(test))
        })
}

const HELP: &str = "say what went wrong on stderr and exit 2, or say in a comment that it is meant to fail open";

fn closed(target: &Target<'_>, catch: &Catch, ending: &Ending) -> Option<Fix> {
    let literal = ending.literal.as_ref().filter(|literal| {
        catch.at.contains(literal)
            && target
                .intent
                .endings_from(literal)
                .iter()
                .all(|index| target.intent.readings[*index].attempts.is_empty())
    });
    let edits =
        literal.map_or_else(|| exit_from_empty_handler(target, catch), |literal| vec![target.replace(literal, "2")]);
    Fix::risky("exit 2", edits).map(Fix::failing_closed)
}

fn exit_from_empty_handler(target: &Target<'_>, catch: &Catch) -> Edits {
    let (at, text) = (&catch.at, catch.at.text().trim_end());
    let exit = exit_statement(catch.language, 2);
    let tail = |length: usize| at.with(at.start + text.len() - length..at.start + text.len());
    let edit = match text.split_whitespace().next_back() {
        Some(word @ ("pass" | "return")) => target.replace(&tail(word.len()), exit),
        Some("{}") => target.replace(&tail(2), format!("{{ {exit}; }}")),
        _ => None,
    };
    [target.importing(at, catch.language, &["sys"]), vec![edit]].concat()
}
