//! Edits that make a script read stdin, once.

use std::collections::HashSet;

use hookproof_script::{Language, OutsideRead, Reach, Span, StdinRead, StdinReadKind};

use crate::fix::script::{Edits, after, before, find_in, with_blanks, with_quotes};
use crate::{Edit, Target};

/// Reads the payload at the top of the script, and takes each value from it.
pub(super) fn from_stdin(target: &Target<'_>, wrong: &[(&OutsideRead, &str)]) -> Edits {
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

pub(super) fn read_once(target: &Target<'_>, again: &StdinRead) -> Edits {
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
pub(super) fn hand_on(target: &Target<'_>, again: &StdinRead) -> Option<Edit> {
    let StdinReadKind::Again(first) = &again.kind else { return None };
    let child =
        target.facts.files.iter().find(|file| Some(&*file.path) == again.at.path() && file.reach == Reach::Run)?;
    let name = before(first).trim_end_matches(['"', '$', '(']).strip_suffix('=')?.rsplit(char::is_whitespace).next()?;
    let is_kept = first.text() == "cat" && first.path() == child.from.path() && first.path() != again.at.path();
    target.insert_before(&child.from, format!("printf '%s\\n' \"${name}\" | ")).filter(|_| is_kept)
}

pub(super) fn by_descriptor(target: &Target<'_>, read: &StdinRead) -> Option<Edit> {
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
pub(super) fn out_of_heredoc(target: &Target<'_>, command: &Span, language: Language) -> Option<Edits> {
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
