use std::collections::HashSet;
use std::mem::discriminant;
use std::path::Path;

use hookproof_config::settings::locate_in_string;
use hookproof_engine::ToolKind;
use hookproof_script::{
    Language, OutsideRead, PatternKind, Reach, ReadMistake, Span, StdinRead, StdinReadKind, Subject, Termination,
};

use super::unknown_payload_field::is_only_way;
use crate::fix::script::{Edits, after, before, find_in, with_blanks, with_quotes};
use crate::{Check, Death, Edit, Example, Fix, Report, Rule, Rung, Severity, Target};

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

/// What people expect in a variable, by the end of its name, and where it really is.
const EXPECTED: &[(&[&str], &str)] = &[
    (&["FILE_PATH", "FILE_PATHS", "FILEPATH", "FILE", "FILES", "INPUT_PATH", "FILE_NAME"], "tool_input.file_path"),
    (&["COMMAND", "CMD"], "tool_input.command"),
    (&["CONTENT"], "tool_input.content"),
    (&["TOOL_NAME", "TOOL"], "tool_name"),
    (&["TOOL_INPUT", "TOOL_INPUT_JSON", "TOOL_ARGS", "TOOL_ARGUMENTS", "TOOL_PARAMS", "TOOL_PARAMETERS"], "tool_input"),
    (&["OUTPUT", "RESULT", "RESPONSE"], "tool_response"),
    (&["PROMPT", "USER_MESSAGE", "USER_INPUT"], "prompt"),
    (&["NOTIFICATION", "NOTIFICATION_MESSAGE"], "message"),
    (&["HOOK_EVENT", "HOOK_EVENT_NAME"], "hook_event_name"),
    (&["STOP_HOOK_ACTIVE"], "stop_hook_active"),
    (&["TRANSCRIPT_PATH"], "transcript_path"),
    (&["INPUT", "PAYLOAD", "HOOK_DATA", "EVENT_DATA", "ARGUMENTS"], ""),
];
/// The words that may come before those ends.
const LEADS: &[&str] =
    &["CLAUDE", "CODE", "CC", "HOOK", "TOOL", "USE", "INPUT", "ARG", "BASH", "USER", "EDITED", "MODIFIED"];

fn check(target: &Target<'_>, report: &mut Report) {
    check_variables(target, report);
    check_placeholder(target, report);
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

/// Nothing fills in a `{{tool_input.command}}` in the handler's command.
fn check_placeholder(target: &Target<'_>, report: &mut Report) {
    let place = target.hook.place.child("command");
    let command = place.value().and_then(|value| value.as_str()).unwrap_or_default();
    for (start, _) in command.match_indices("{{") {
        let Some((inner, _)) = command[start + 2..].split_once("}}") else { break };
        let name = inner.trim().to_uppercase().replace('.', "_");
        let is_meant = |(ends, _): &&(&[&str], &str)| ends.iter().any(|end| name.ends_with(end));
        let Some((_, field)) = EXPECTED
            .iter()
            .find(is_meant)
            .filter(|_| !name.starts_with('_') && hookproof_shell::is_variable_name(&name))
        else {
            continue;
        };
        let (range, value) = (start..start + inner.len() + 4, format!("$(jq -r .{field})"));
        let is_simple = command.matches("{{").count() == 1
            && command[..start].ends_with('"')
            && target.facts.stdin_reads.is_empty();
        report
            .error(
                locate_in_string(&place, range.clone()),
                "Claude Code fills in no placeholders, so the hook gets this text as it stands",
            )
            .help(format!("write {value}"))
            .fix(Fix::safe(
                "read the payload from stdin",
                is_simple.then(|| Some(Edit::InString(place.clone(), range, value))),
            ));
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

fn check_variables(target: &Target<'_>, report: &mut Report) {
    let facts = target.facts;
    let reads_stdin = !facts.field_reads.is_empty() || facts.tests.iter().any(|test| test.subject.field().is_some());
    let matched: HashSet<_> = facts
        .tests
        .iter()
        .filter(|test| test.pattern().is_some())
        .filter_map(|test| match &test.subject {
            Subject::Outside(name) => Some(name.as_str()),
            _ => None,
        })
        .collect();
    let sought = |read: &'_ OutsideRead| {
        let is_used = read.parsed || matched.contains(&*read.name);
        let field = expected_field(target, read, is_used).filter(|_| !read.has_fallback)?;
        // A script that reads stdin too has the variable for some other caller.
        let is_relied_on = if reads_stdin {
            is_used && decides_alone(target, &read.name)
        } else {
            facts.is_complete() || read.at.path().is_none() && facts.files.is_empty()
        };
        (is_relied_on && !target.registry().variables_for(target.hook).contains_key(std::ffi::OsStr::new(&read.name)))
            .then_some(field)
    };
    let wrong: Vec<_> = facts.outside_reads.iter().filter_map(|read| Some((read, sought(read)?))).collect();
    let mut seen = HashSet::new();
    for (read, field) in wrong.iter().filter(|(read, _)| seen.insert(&read.name)) {
        let what = if read.is_argument() {
            "a hook is given no arguments".to_owned()
        } else {
            format!("nothing sets {} for a hook", read.name)
        };
        let place =
            if field.is_empty() { "the JSON on stdin".to_owned() } else { format!("`{field}` from the JSON on stdin") };
        let is_free = facts.stdin_reads.iter().all(|read| read.at.text().contains("/dev/null"));
        report
            .error(target.locate(&read.at), format!("{what}, so this is always empty"))
            .help(format!("read {place}"))
            .kills(decides_alone(target, &read.name).then_some(Death::NeverBlocks))
            .fix(Fix::safe("read the payload from stdin", from_stdin(target, &wrong)).filter(|_| is_free));
    }
}

/// Whether every refusal needs this variable to match something.
fn decides_alone(target: &Target<'_>, name: &str) -> bool {
    let is_on = |subject: &Subject| matches!(subject, Subject::Outside(own) if own == name);
    let mut refusals = target.intent.refusing(target.facts);
    !target.intent.refusals.is_empty()
        && refusals.all(|(ending, _)| {
            target
                .facts
                .tests_before(ending)
                .any(|(test, condition)| condition.holds && test.pattern().is_some() && is_on(&test.subject))
        })
}

/// The field that a variable or an argument is expected to hold, if it is expected to hold any.
fn expected_field(target: &Target<'_>, read: &OutsideRead, is_used: bool) -> Option<&'static str> {
    let is_parsed = target.facts.outside_reads.iter().any(|other| other.parsed && other.name == read.name);
    let whole_or_input = || {
        if read.at.source.text.contains("tool_input") || !target.hook.event.is_tool_event() { "" } else { "tool_input" }
    };
    let primary = target.matched_tools().find_map(|tool| match tool.kind {
        ToolKind::Shell => Some("tool_input.command"),
        ToolKind::ReadsFiles | ToolKind::WritesFiles => Some("tool_input.file_path"),
        ToolKind::Other => None,
    });
    let patterns = || {
        target
            .facts
            .tests
            .iter()
            .filter(|test| test.subject == Subject::Outside(read.name.clone()))
            .filter_map(|test| test.pattern())
    };
    if read.is_argument() {
        let takes_options =
            patterns().any(|pattern| pattern.text.starts_with('-') && pattern.kind != PatternKind::Contains);
        let is_sought = read.name == "1" && is_used && !takes_options;
        return if is_parsed { Some(whole_or_input()) } else { primary.filter(|_| is_sought) };
    }
    let name = read.name.to_uppercase();
    let fits = |end: &str| {
        let lead = name.strip_suffix(end).filter(|lead| lead.is_empty() || lead.ends_with('_'));
        // A bare name such as FILE is as likely to be the script's own, set by code that was not followed.
        let is_plain =
            !["CLAUDE_", "TOOL_", "HOOK_", "USER_PROMPT", "STOP_HOOK"].iter().any(|start| name.starts_with(start));
        lead.is_some_and(|lead| lead.split_terminator('_').all(|word| LEADS.contains(&word)))
            && (!is_plain || read.at.path().is_none() || (is_used && read.language != Language::Shell))
    };
    match EXPECTED.iter().find(|(ends, _)| ends.iter().any(|end| fits(end))).map(|(_, field)| *field) {
        Some("tool_input" | "") if is_parsed => Some(whole_or_input()),
        None if is_parsed && target.intent.is_gate && decides_alone(target, &read.name) => Some(whole_or_input()),
        // A switch is compared whole, and a command or a path is searched.
        None if name.starts_with("CLAUDE_")
            && decides_alone(target, &read.name)
            && patterns().any(|it| it.kind != PatternKind::Equals) =>
        {
            primary
        }
        field => field,
    }
}

/// Reads the payload at the top of the script, and takes each value from it.
fn from_stdin(target: &Target<'_>, wrong: &[(&OutsideRead, &str)]) -> Edits {
    let OutsideRead { at, language, .. } = wrong[0].0;
    if wrong.iter().any(|(read, _)| read.at.source.place != at.source.place || read.language != *language) {
        return vec![None];
    }
    let (mut statements, mut edits, mut seen) = (reading_whole(at, *language, true), Vec::new(), HashSet::new());
    for (read, field) in wrong {
        let (value, is_new) = (value_of(field, *language), seen.insert(&read.name));
        match (language, read.is_argument()) {
            (Language::Shell, true) => statements.extend(is_new.then(|| format!("set -- \"{value}\""))),
            (Language::Shell, false) => statements.extend(is_new.then(|| format!("export {}=\"{value}\"", read.name))),
            (Language::Python, true) => statements.extend(is_new.then(|| format!("sys.argv.append({value})"))),
            (_, true) => statements.extend(is_new.then(|| format!("process.argv.push({value});"))),
            (Language::Python, false) if !read.at.text().contains("env") => edits.push(None),
            (_, false) if !read.at.text().contains("env") => {
                statements.extend(is_new.then(|| format!("process.env.{} = {value};", read.name)))
            }
            (Language::Python, false) => edits.push(target.replace(&read.at, value)),
            (_, false) => edits.push(target.replace(&read.at, format!("({value})"))),
        }
    }
    edits.push(target.prepend(at, *language, &statements));
    edits
}

/// Statements that put all of stdin in a variable, as text or parsed.
fn reading_whole(within: &Span, language: Language, parses: bool) -> Vec<String> {
    let text = &within.source.text;
    let is_module =
        within.path().is_some_and(|path| path.extension().is_some_and(|it| it == "mjs" || it == "ts" || it == "mts"))
            || text.lines().any(|line| line.starts_with("import "));
    match language {
        Language::Shell => vec!["hook_payload=$(cat)".to_owned()],
        Language::Python => {
            let read = if parses { "hook_payload = json.load(sys.stdin)" } else { "hook_payload = sys.stdin.read()" };
            [Target::missing_imports(within, if parses { &["json", "sys"] } else { &["sys"] }), vec![read.to_owned()]]
                .concat()
        }
        _ => {
            let is_module = is_module && !text.contains("require(");
            let read =
                format!("{}(0, \"utf8\")", if is_module { "readStdin" } else { "require(\"node:fs\").readFileSync" });
            let statement =
                format!("const hookPayload = {};", if parses { format!("JSON.parse({read})") } else { read });
            is_module
                .then(|| "import { readFileSync as readStdin } from \"node:fs\";".to_owned())
                .into_iter()
                .chain([statement])
                .collect()
        }
    }
}

/// An expression for a field of the payload as text.
fn value_of(field: &str, language: Language) -> String {
    let is_object = matches!(field, "" | "tool_input" | "tool_response");
    let keys = field.split_terminator('.');
    match language {
        Language::Shell if field.is_empty() => "$hook_payload".to_owned(),
        Language::Shell => {
            format!("$(printf '%s' \"$hook_payload\" | jq -{}r '.{field} // empty')", if is_object { "c" } else { "" })
        }
        Language::Python => {
            let default = |key: &str| if is_object || !field.ends_with(key) { "{}" } else { "\"\"" };
            let value =
                keys.fold("hook_payload".to_owned(), |value, key| format!("{value}.get(\"{key}\", {})", default(key)));
            if is_object { format!("json.dumps({value})") } else { value }
        }
        _ => {
            let value = keys.fold("hookPayload".to_owned(), |value, key| format!("{value}?.{key}"));
            if is_object { format!("JSON.stringify({value})") } else { format!("{value} ?? \"\"") }
        }
    }
}

fn read_once(target: &Target<'_>, again: &StdinRead) -> Edits {
    let mut seen = HashSet::new();
    let reads: Vec<_> = target.facts.stdin_reads.iter().filter(|read| seen.insert(&read.at)).collect();
    let edit = |read: &&StdinRead| {
        let text = read.at.text();
        if read.at.source.place != again.at.source.place || read.language != again.language {
            return None;
        }
        match read.language {
            Language::Shell if text.starts_with("read") || text.starts_with("IFS") => None,
            Language::Shell if text == "cat" => target.replace(&read.at, "printf '%s' \"$hook_payload\""),
            Language::Shell => target.insert_before(&read.at, "printf '%s' \"$hook_payload\" | "),
            Language::Python if text == "json.load(sys.stdin)" => target.replace(&read.at, "json.loads(hook_payload)"),
            Language::Python => target.replace(&read.at, "hook_payload").filter(|_| text == "sys.stdin.read()"),
            _ => target
                .replace(&read.at, "hookPayload")
                .filter(|_| text.contains("readFileSync") || text.ends_with(".text()")),
        }
    };
    reads
        .iter()
        .map(edit)
        .chain([target.prepend(&again.at, again.language, &reading_whole(&again.at, again.language, false))])
        .collect()
}

/// A shell script that keeps the payload in a variable gives it to the script that it starts.
fn hand_on(target: &Target<'_>, again: &StdinRead) -> Option<Edit> {
    let StdinReadKind::Again(first) = &again.kind else { return None };
    let child =
        target.facts.files.iter().find(|file| Some(&*file.path) == again.at.path() && file.reach == Reach::Run)?;
    let name = before(first).trim_end_matches(['"', '$', '(']).strip_suffix('=')?.rsplit(char::is_whitespace).next()?;
    let is_kept = first.text() == "cat" && first.path() == child.from.path() && first.path() != again.at.path();
    target.insert_before(&child.from, format!("printf '%s\\n' \"${name}\" | ")).filter(|_| is_kept)
}

fn by_descriptor(target: &Target<'_>, read: &StdinRead) -> Option<Edit> {
    let quoted = with_quotes(&read.at);
    match read.language {
        Language::Shell if before(&read.at).trim_end().ends_with("$(") => target.replace(&read.at, "cat"),
        Language::Shell => target.replace(&with_blanks(&read.at), "").filter(|_| read.at.text().contains("/dev/")),
        _ if ["open(", "readFileSync("].iter().any(|call| before(&quoted).ends_with(call)) => {
            target.replace(&quoted, "0")
        }
        Language::Python => {
            let call = ["pathlib.Path(", "Path("].into_iter().find(|call| before(&quoted).ends_with(call))?;
            let rest = after(&quoted).strip_prefix(").read_text(")?;
            target.replace(
                &quoted.with(quoted.start - call.len()..quoted.source.text.len() - rest.len() + rest.find(')')? + 1),
                "open(0).read()",
            )
        }
        _ if before(&quoted).ends_with(" readFile(") => {
            let call = quoted.with(quoted.start - "readFile(".len()..quoted.end);
            target
                .replace(&call, "(await import(\"node:fs\")).readFileSync(0")
                .filter(|_| before(&call).ends_with("await "))
        }
        _ => None,
    }
}

/// Turns `python3 - <<'END'` into `python3 -c "$(cat <<'END' … )"`.
fn out_of_heredoc(target: &Target<'_>, command: &Span, language: Language) -> Option<Edits> {
    let (program, delimiter) = command.text().split_once("<<")?;
    let program = program.trim_end().trim_end_matches(" -");
    let (rest_of_line, _) = after(command).split_once('\n')?;
    let rest = command.with(command.end..command.source.text.len());
    let last_line = find_in(&rest, &format!("\n{}\n", delimiter.trim().trim_matches(['"', '\''])))?;
    let flag = if language == Language::Python { "-c" } else { "-e" };
    let head = command.with(command.start + program.len()..command.end - delimiter.len());
    (rest_of_line.trim().is_empty() && !program.contains(" - "))
        .then(|| vec![target.replace(&head, format!(" {flag} \"$(cat <<")), target.insert_after(&last_line, ")\"\n")])
}
