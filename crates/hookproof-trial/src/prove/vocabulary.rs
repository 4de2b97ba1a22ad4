//! The literals of a gate and of its rule files, for when the facts do not say how they are tested.
//!
//! Reading cannot follow an `awk` program, a tuple of words or a list in a TOML file. The literals still say what the
//! gate is about. They only ever make guesses: what a gate refuses is learnt by running it.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use hookproof_engine::{Registry, normalise};
use hookproof_script::Part;

use crate::sandbox::holds_credential;
use crate::suspect::Suspect;

/// Stands for an item of a list that is no literal, such as `_` in a pattern.
const WILDCARD: &str = "x";

const MOST_RULE_FILES: usize = 8;
const MOST_BYTES: u64 = 100_000;

/// Literals that nearly every hook has, and none forbids.
#[rustfmt::skip]
const BOILERPLATE: &[&str] = &[
    "Bash", "Edit", "MultiEdit", "PreToolUse", "Read", "Write", "__main__", "allow", "append", "ask", "block", "close",
    "command", "content", "data", "decision", "deny", "end", "error", "file_path", "fs", "hookEventName",
    "hookSpecificOutput", "line", "new_string", "path", "permissionDecision", "permissionDecisionReason", "rb",
    "readline", "reason", "string", "use strict", "utf-8", "utf8",
];

/// Words by which a file outside the hooks' folder shows that it holds rules. A file that a gate names may as well be
/// one that it protects, and what is in that must never reach a report.
const RULE_WORDS: &[&str] =
    &["allow", "banned", "block", "deny", "forbid", "guard", "hook", "pattern", "polic", "protect", "rule"];

/// The files that hold a gate's rules and that reading did not reach: data, and code that is chosen at run time.
pub(super) fn rule_texts(suspect: &Suspect<'_>, project: &Path) -> Vec<String> {
    let launches = &suspect.facts.launches;
    let manifests = launches.iter().filter_map(|launch| match launch.name() {
        "npm" | "pnpm" | "yarn" if launch.in_command => Some(project.join("package.json")),
        "make" if launch.in_command => Some(project.join("Makefile")),
        _ => None,
    });
    let mut named = script_lists(suspect).concat();
    named.extend(launches.iter().flat_map(|launch| &launch.arguments).filter_map(|word| word.value.clone()));
    for manifest in manifests.filter_map(|path| fs::read_to_string(path).ok()) {
        named.extend(manifest.split(|it: char| it.is_whitespace() || it == '"').map(str::to_owned));
    }
    rule_files(suspect, project, &named).iter().filter_map(|path| fs::read_to_string(path).ok()).collect()
}

fn script_lists(suspect: &Suspect<'_>) -> Vec<Vec<String>> {
    let command = suspect.hook.handler.action.summary();
    let scripts = suspect.facts.files.iter().flat_map(|file| file.source.text.lines());
    command.lines().chain(scripts).flat_map(|line| lists_in(line, false)).collect()
}

/// The literals, with the neighbours of one list together. Those by which the gate is configured come first.
pub(super) fn literals(suspect: &Suspect<'_>, registry: &Registry, rule_texts: &[String]) -> Vec<Vec<String>> {
    let facts = suspect.facts;
    let mut lists: Vec<_> =
        rule_texts.iter().flat_map(|text| text.lines()).flat_map(|line| lists_in(line, true)).collect();
    let arguments = facts.launches.iter().filter(|launch| launch.in_command).flat_map(|launch| &launch.arguments);
    lists.extend(arguments.filter_map(|word| Some(vec![word.value.clone()?])));
    let command = suspect.hook.handler.action.summary();
    for (name, value) in registry.environment.variables.iter().filter_map(|it| it.0.to_str().zip(it.1.to_str())) {
        let is_read = || command.contains(name) || facts.files.iter().any(|file| file.source.text.contains(name));
        if registry.variable_setting(name).is_some() && !holds_credential(name, value) && is_read() {
            lists.extend(value.split([',', ';']).map(|item| vec![item.trim().to_owned()]));
        }
    }
    lists.extend(script_lists(suspect));

    let messages = facts.writes.iter().flat_map(|write| &write.text.parts).filter_map(|part| match part {
        Part::Literal(text, _) if text.trim().contains(' ') => Some(text.trim()),
        _ => None,
    });
    let known: HashSet<_> = messages.chain(BOILERPLATE.iter().copied()).collect();
    for list in &mut lists {
        list.retain(|text| text == WILDCARD || may_be_pattern(text) && !known.contains(text.trim()));
    }
    let mut seen = HashSet::new();
    lists.retain(|list| list.iter().any(|text| text != WILDCARD) && seen.insert(list.clone()));
    lists
}

fn may_be_pattern(text: &str) -> bool {
    let is_code = ["tool_", "CLAUDE_", "node:", "${", "$(", "{\"", "\\n"].iter().any(|it| text.contains(it));
    (2..200).contains(&text.len())
        && text.split_whitespace().count() <= 5
        && text.contains(char::is_alphabetic)
        && !text.starts_with(['$', '{'])
        && !is_code
}

/// The small files of rules that these texts name, beside a script or in the project.
fn rule_files(suspect: &Suspect<'_>, project: &Path, texts: &[String]) -> Vec<PathBuf> {
    let scripts: Vec<_> = suspect.facts.files.iter().map(|file| file.path.as_path()).collect();
    let beside: Vec<_> = scripts.iter().filter_map(|path| path.parent()).collect();
    let holds_rules = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_with_hooks = beside.iter().any(|dir| dir.ends_with("hooks") && path.starts_with(dir));
        let is_private =
            name.starts_with(".env") || ["secret", "credential", "token"].iter().any(|it| name.contains(it));
        (is_with_hooks && !is_private || RULE_WORDS.iter().any(|word| name.contains(word)))
            && !scripts.contains(&path.as_path())
            && path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() < MOST_BYTES)
    };
    // What stands before the first slash is often a variable that holds one of the folders.
    let names = texts.iter().flat_map(|text| [text.as_str(), text.split_once('/').unwrap_or_default().1]);
    let folders = || beside.iter().map(|dir| dir.to_path_buf()).chain([project.to_owned(), project.join(".claude")]);
    let entries = |path: PathBuf| match fs::read_dir(&path) {
        Ok(dir) if beside.iter().any(|it| path.parent() == Some(it)) => {
            dir.flatten().map(|entry| entry.path()).collect::<BTreeSet<_>>()
        }
        _ => [path].into(),
    };
    let mut seen = HashSet::new();
    names
        .filter(|name| !name.is_empty() && !name.starts_with('/'))
        .flat_map(|name| folders().map(move |dir| normalise(&dir.join(name))))
        .filter(|path| seen.insert(path.clone()))
        .flat_map(entries)
        .filter(holds_rules)
        .take(MOST_RULE_FILES)
        .collect()
}

/// The literals of one line. In a file of rules, a line without quotes is one itself.
fn lists_in(line: &str, is_data: bool) -> Vec<Vec<String>> {
    let line = line.trim();
    let is_comment = line.starts_with('#') || !is_data && (line.starts_with("//") || line.starts_with("* "));
    if is_comment || line.len() > 2_000 || line.starts_with("import ") || line.starts_with("from ") {
        return Vec::new();
    }
    let mut lists = quoted(line, 2);
    let words = |text: &str| text.split_whitespace().map(|word| vec![word.to_owned()]).collect::<Vec<_>>();
    if lists.is_empty() {
        let bare = line.split(" #").next().unwrap_or_default().trim();
        if let Some((_, items)) = bare.strip_prefix("for ").and_then(|it| it.split_once(" in ")) {
            lists = words(items.split(';').next().unwrap_or_default());
        } else if let Some((_, items)) = bare.split_once("=(") {
            lists = words(items.trim_end_matches(')'));
        } else if is_data || bare.contains(['/', '\\']) && !bare.contains(['=', ';']) {
            let value = bare.trim_start_matches("- ");
            let setting = value.split_once(": ").or(value.split_once(" = ")).map(|(_, value)| value);
            lists.push(vec![setting.unwrap_or(value).to_owned()]);
            lists.extend(setting.filter(|it| it.contains(' ')).map(words).unwrap_or_default());
        }
    }
    lists
}

/// What stands between quotes or is a regex literal. A quoted program is searched in turn, `depth` levels down.
fn quoted(mut rest: &str, depth: usize) -> Vec<Vec<String>> {
    let mut lists: Vec<Vec<String>> = Vec::new();
    while let Some((before, inside, after)) = next_quoted(rest) {
        let inner = if depth > 0 { quoted(inside, depth - 1) } else { Vec::new() };
        let is_same_list = before.contains(',') && !before.contains(['(', ')', '[', ']', '{', '}', ':']);
        let text = inside.replace(r"\\", r"\");
        match lists.last_mut().filter(|_| is_same_list) {
            Some(list) => list.extend(before.matches(',').skip(1).map(|_| WILDCARD.to_owned()).chain([text])),
            None => lists.push(vec![text]),
        }
        lists.extend(inner);
        rest = after;
    }
    lists
}

/// What stands before the next quotation, in it, and after it.
fn next_quoted(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices(['"', '\'', '`', '/']).find_map(|(start, mark)| {
        let (before, body) = (&text[..start], &text[start + 1..]);
        let closes = |(at, _): &(usize, &str)| !body[..*at].ends_with('\\') || body[..*at].ends_with(r"\\");
        let end = body.match_indices(mark).find(closes)?.0;
        let after = &body[end + 1..];
        // A slash in a path or a division opens nothing.
        let is_regex = (before.trim_end().is_empty()
            || before.ends_with("return ")
            || before.trim_end().ends_with(['(', '[', ',', ':', '=', '~', '!', '>', '&', '|']))
            && end > 0
            && after.chars().take_while(|it| it.is_alphanumeric()).all(|flag| "gimsuy".contains(flag));
        (mark != "/" || is_regex).then_some((before, &body[..end], after))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn literals_are_found_however_they_are_written() {
        for (line, is_data, found) in [
            ("BAD = [('pulumi', 'destroy'), ('a', 'b')]", false, "pulumi,destroy a,b"),
            (r#"case ["doctl", _, "delete"]:"#, false, "doctl,x,delete"),
            ("awk '/zfs.*destroy/{exit}'", false, "/zfs.*destroy/{exit} zfs.*destroy"),
            ("for suffix in .pem .key; do", false, ".pem .key"),
            ("  - infra/*.tf # the cloud", true, "infra/*.tf"),
            ("# 'a comment'", false, ""),
            ("half=$((a / 2 / b))", false, ""),
        ] {
            let lists: Vec<_> = lists_in(line, is_data).iter().map(|list| list.join(",")).collect();
            assert_eq!(lists.join(" "), found, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_literal_is_longer_than_its_line(line in r#"[aé "'`/\\,(=#]{1,40}"#) {
            prop_assert!(lists_in(&line, true).concat().iter().all(|text| text.len() <= line.len()));
        }
    }
}
