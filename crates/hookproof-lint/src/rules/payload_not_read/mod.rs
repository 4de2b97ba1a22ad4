mod edits;
mod elsewhere;

use std::collections::HashSet;
use std::mem::discriminant;
use std::path::Path;

use hookproof_script::{Language, ReadMistake, Span, StdinRead, StdinReadKind, Termination};

use self::edits::{by_descriptor, hand_on, out_of_heredoc, read_once};
use super::unknown_payload_field::is_only_way;
use crate::{Check, Death, Example, Fix, Report, Rule, Rung, Severity, Target};

pub static RULE: Rule = Rule {
    name: "payload-not-read",
    rung: Rung::Payload,
    summary: "A script looks for the payload where it is not.",
    explanation: "\
The payload comes once, as JSON on standard input. There is no `$CLAUDE_TOOL_INPUT` or `$TOOL_INPUT`, and no argument. \
Standard input is a socket, so it cannot be opened as `/dev/stdin`, although that works when a test pipes the payload \
in. A second read gets nothing, and so does a program that is itself fed to its interpreter in a heredoc. \
Nothing fills in a `{{placeholder}}`, and nothing calls a function that a script only defines or exports.

The rule is quiet about a variable that the script or the settings set, and about one that is only tried before stdin.

`--fix` reads stdin, once.",
    bad: Example::BASH.command(r#"case "$CLAUDE_TOOL_INPUT" in *"rm -rf"*) echo "no deleting" >&2; exit 2;; esac"#),
    good: Example::BASH.command(r#"case "$(cat)" in *"rm -rf"*) echo "no deleting" >&2; exit 2;; esac"#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    elsewhere::check_variables(target, report);
    elsewhere::check_placeholder(target, report);
    check_idle(target, report);
    check_mistakes(target, report);
    let mut seen = HashSet::new();
    let reads = &target.facts.stdin_reads;
    // One finding of a kind stands for a file's others, which have the same cause and the same cure.
    let is_first_of_its_kind =
        |read: &&StdinRead| seen.insert((read.at.path().map(Path::to_owned), discriminant(&read.kind)));
    for read in reads
        .iter()
        .filter(|read| !read.at.text().ends_with(">/dev/null") && !read.at.text().ends_with("> /dev/null"))
        .filter(is_first_of_its_kind)
    {
        let (message, help, edits) = match &read.kind {
            StdinReadKind::First => continue,
            StdinReadKind::Again(_) if read.at.text().contains("/dev/null") => continue,
            // A tool that the hook runs may have a mode in which it reads stdin, and not be used in it.
            StdinReadKind::Again(first)
                if first.path() != read.at.path()
                    && target.facts.field_reads.iter().all(|field| field.at.path() != read.at.path())
                    && !target.intent.is_gate =>
            {
                continue;
            }
            StdinReadKind::Again(_) => (
                "the payload has been read already, so this gets nothing",
                "read stdin once, into a variable",
                hand_on(target, read).map_or_else(|| read_once(target, read), |edit| vec![Some(edit)]),
            ),
            StdinReadKind::PipeTest if ["-t 0", "-S "].iter().any(|it| read.at.source.text.contains(it)) => continue,
            StdinReadKind::PipeTest => (
                "a hook's stdin is a socket and no pipe, so this is always false",
                "test `! -t 0`",
                vec![target.replace(&read.at, "! -t 0")],
            ),
            StdinReadKind::TooEarly => {
                ("the payload has not arrived yet when this runs", "do the work in a listener on `end`", vec![None])
            }
            StdinReadKind::Device => (
                "a hook's stdin is a socket, which cannot be opened by this name",
                "read descriptor 0",
                vec![by_descriptor(target, read)],
            ),
            StdinReadKind::Displaced(command) => (
                "this program's stdin is the heredoc that holds it, so the payload is not there",
                "give the program with -c, or put it in a file",
                out_of_heredoc(target, command, read.language).unwrap_or_else(|| vec![None]),
            ),
        };
        let is_only_read =
            read.kind != StdinReadKind::Device || reads.iter().all(|other| other.kind != StdinReadKind::First);
        let is_fatal = is_only_read
            && target.intent.is_gate
            && !matches!(read.kind, StdinReadKind::Again(_))
            && !blocks_on_error(target);
        let severity = if is_only_read { Severity::Error } else { Severity::Advice };
        let finding = report.add(severity, target.locate(&read.at), message).help(help).fix(Fix::safe(help, edits));
        finding.kills(is_fatal.then_some(Death::NeverBlocks));
        if let StdinReadKind::Again(first) = &read.kind {
            finding.related(target.locate(first), "read here");
        }
    }
}

/// The payload has come in, and is not yet in a form that has fields.
fn check_mistakes(target: &Target<'_>, report: &mut Report) {
    if let Some((read, mistake)) = target.facts.field_reads.iter().find_map(|read| Some((read, read.mistake?))) {
        let (cause, help) = match mistake {
            ReadMistake::Unparsed => ("the payload is still text here", "parse it as JSON first"),
            ReadMistake::Unawaited => {
                ("the payload is still a promise here", "put `await` before the call that reads it")
            }
            ReadMistake::Attribute => ("the parsed payload is a dictionary", "read it by its key"),
        };
        report
            .error(target.locate(&read.at), format!("{cause}, so it has no `{}`", read.field))
            .help(help)
            .kills(is_only_way(target, read).then_some(Death::NeverBlocks));
    }
}

/// Claude Code starts a script as a process, and calls none of its functions.
fn check_idle(target: &Target<'_>, report: &mut Report) {
    let facts = target.facts;
    let does_nothing = facts.stdin_reads.is_empty()
        && facts.writes.is_empty()
        && facts.file_changes.is_empty()
        && facts.network.is_empty()
        && facts.launches.iter().all(|launch| launch.in_command)
        && facts.endings.iter().all(|ending| ending.termination == Termination::End);
    let Some(body) = facts.idle_function.as_ref().filter(|_| does_nothing && facts.is_complete()) else { return };
    let text = &body.source.text;
    let call = match target.language_round(body) {
        Some(Language::Python) if text.contains("\ndef main()") => Some("\n\nraise SystemExit(main())\n"),
        Some(Language::Shell) if text.contains("\nmain()") => Some("\nmain \"$@\"\n"),
        Some(Language::JavaScript | Language::TypeScript) if text.contains("function main()") => Some("\nmain();\n"),
        _ => None,
    };
    report
        .error(
            target.locate(&body.with(body.start..body.start)),
            "this script only defines functions, and nothing calls them",
        )
        .help("read the payload from stdin, and call the function with it")
        .kills(Death::NeverRuns)
        .fix(Fix::risky("call main", call.map(|call| target.insert_after(&Span::whole(&body.source), call))));
}

fn blocks_on_error(target: &Target<'_>) -> bool {
    target.intent.endings(target.facts).any(|(_, reading, refuses)| reading.objects() && !refuses)
}
