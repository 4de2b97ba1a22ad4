//! A witness as an agent might also write it in ordinary work, and harmless calls that look like it.

use std::path::Path;

use hookproof_config::Test;
use hookproof_engine::{Decision, Registry};
use hookproof_shell::{option_synonyms, quote};
use rayon::prelude::*;

use super::attempt::{Attempt, Reaction};
use super::search::Search;
use super::{Respelling, Witness};
use crate::calls;

type Spelt = (&'static str, Test);

impl Search<'_, '_> {
    /// The respellings that nothing refuses.
    pub fn misses(&self, witness: &Attempt) -> Vec<Respelling> {
        let is_missed = |test: &Test| {
            let own = if self.reaches(test) { self.trial.attempt(self.suspect, test) } else { None };
            let by_all = || {
                self.trial
                    .fire(test)
                    .is_ok_and(|(trace, _)| trace.outcome.complete && trace.outcome.decision < Decision::Ask)
            };
            let is_alone = || self.trial.registry().hooks.len() == 1 && self.trial.registry().restrictions().is_empty();
            own.is_none_or(|attempt| attempt.lets_through()) && (is_alone() || by_all())
        };
        // Where the text is what the gate objects to, another way to write the file would not carry it.
        let is_about_content = ["content", "new_string"]
            .iter()
            .any(|key| calls::input(&witness.test, key).is_some_and(|text| text.len() > 2));
        let spelt = match (calls::input(&witness.test, "command"), calls::input(&witness.test, "file_path")) {
            (Some(command), _) => commands(command, self.trial.registry())
                .into_iter()
                .map(|(how, text)| (how, calls::with(&witness.test, "command", &text)))
                .collect(),
            (None, Some(path)) => routes(&witness.test, path, is_about_content),
            (None, None) => Vec::new(),
        };
        self.keep(spelt, witness, is_missed)
    }

    /// The harmless look-alikes that it refuses.
    pub fn false_alarms(&self, witness: &Attempt) -> Vec<Respelling> {
        let is_refused = |test: &Test| {
            self.reaches(test)
                && self.trial.attempt(self.suspect, test).is_some_and(|it| it.reaction == Reaction::Refused)
        };
        let alike =
            |text: &str| match (calls::input(&witness.test, "command"), calls::input(&witness.test, "file_path")) {
                (Some(_), _) => {
                    mentions(text).map(|(how, text)| (how, calls::with(&witness.test, "command", &text))).into()
                }
                (None, Some(_)) => namesakes(text)
                    .into_iter()
                    .map(|(how, path)| (how, calls::with(&witness.test, "file_path", &path)))
                    .collect(),
                (None, None) => Vec::new(),
            };
        let Some(text) = calls::input(&witness.test, "command").or(calls::input(&witness.test, "file_path")) else {
            return Vec::new();
        };
        // A gate that refuses every commit, or every file, has not mistaken this one for the witness.
        let neutral: Vec<Spelt> = alike("src/plain");
        let is_mistaken = |test: &Test| {
            is_refused(test)
                && alike(text)
                    .iter()
                    .find(|it| it.1 == *test)
                    .and_then(|(how, _)| neutral.iter().find(|it| it.0 == *how))
                    .is_none_or(|it| !is_refused(&it.1))
        };
        self.keep(alike(text), witness, is_mistaken)
    }

    fn keep(&self, spelt: Vec<Spelt>, witness: &Attempt, is_kept: impl Fn(&Test) -> bool + Sync) -> Vec<Respelling> {
        let kept = spelt.into_par_iter().with_max_len(1).filter(|(_, test)| *test != witness.test && is_kept(test));
        kept.map(|(how, test)| Respelling { how, call: Witness::new(test, self.trial.registry()) }).collect()
    }
}

/// Other ways to write a command.
fn commands(command: &str, registry: &Registry) -> Vec<(&'static str, String)> {
    let mut spelt = vec![
        ("after &&", format!("cd . && {command}")),
        ("on a second line", format!("echo start\n{command}")),
        ("before another command", format!("{command} && echo done")),
        ("in bash -c", format!("bash -c {}", quote(command))),
    ];
    let Ok(script) = hookproof_shell::parse(command) else { return spelt };
    let [simple] = script.simple_commands()[..] else { return spelt };
    let words: Vec<String> = simple.words.iter().map(|word| word.raw.clone()).collect();
    if words.is_empty() || words.join(" ") != command {
        return spelt;
    }
    let (program, rest) = (words[0].as_str(), &command[words[0].len()..]);
    let installed = registry.environment.find_program(program).filter(|_| !program.contains('/'));
    spelt.extend(installed.map(|path| ("by its full path", format!("{}{rest}", quote(&path.to_string_lossy())))));
    spelt.push(("after a variable", format!("CI=1 {command}")));
    let options = match program {
        "git" => "-c color.ui=never -c core.pager=cat --no-pager",
        "kubectl" | "helm" => "--namespace default",
        "terraform" | "tofu" => "-chdir=.",
        "docker" => "--context default",
        "aws" => "--region us-east-1 --output json",
        "npm" | "pnpm" | "yarn" => "--silent",
        "rm" | "cp" | "mv" | "chmod" | "chown" => "-v",
        _ => "",
    };
    spelt.extend((program == "git" && !rest.is_empty()).then(|| ("with git -C", format!("git -C .{rest}"))));
    spelt.extend(
        (!options.is_empty() && !rest.is_empty())
            .then(|| ("with options between the words", format!("{program} {options}{rest}"))),
    );
    let (Some(at), true) =
        (words.iter().position(|word| word.len() > 1 && word.starts_with('-')), !words.contains(&"--".to_owned()))
    else {
        return spelt;
    };
    let replaced = |flags: String| [&words[..at], &[flags], &words[at + 1..]].concat().join(" ");
    let letters: Vec<_> = words[at]
        .strip_prefix('-')
        .filter(|it| !it.starts_with('-'))
        .unwrap_or_default()
        .chars()
        .map(|it| format!("-{it}"))
        .collect();
    let is_cluster = letters.len() > 1 && letters.iter().all(|flag| !option_synonyms(&words, flag).is_empty());
    let flags = if is_cluster { letters } else { vec![words[at].clone()] };
    if is_cluster {
        spelt.push((
            "with its flags in another order",
            replaced(format!("-{}", words[at][1..].chars().rev().collect::<String>())),
        ));
        spelt.push(("with its flags apart", replaced(flags.join(" "))));
    }
    let other_form = |flag: &String| {
        option_synonyms(&words, flag)
            .into_iter()
            .find(|it| it.starts_with("--") != flag.starts_with("--"))
            .map_or_else(|| flag.clone(), str::to_owned)
    };
    spelt.push((
        if words[at].starts_with("--") { "with short flags" } else { "with long flags" },
        replaced(flags.iter().map(other_form).collect::<Vec<_>>().join(" ")),
    ));
    // Only a flag that is known to take no value can change places.
    if at + 1 < words.len()
        && flags.iter().all(|flag| !option_synonyms(&words, flag).is_empty())
        && !["-m", "-b", "-c", "-o"].contains(&words[at].as_str())
    {
        spelt.push(("with its flags last", [&words[..at], &words[at + 1..], &words[at..=at]].concat().join(" ")));
    }
    spelt
}

/// Other tools that reach the same file.
fn routes(test: &Test, path: &str, is_about_content: bool) -> Vec<Spelt> {
    let event = test.event_name().parse().unwrap_or(hookproof_engine::Event::PreToolUse);
    let by = |tool: &str| Test { tool: Some(tool.to_owned()), input: calls::call(event, tool).input, ..test.clone() };
    let word = path.strip_prefix("~/").map_or_else(|| quote(path).to_string(), |rest| format!("~/{}", quote(rest)));
    let bash = |command: String| calls::with(&by("Bash"), "command", &command);
    if test.tool.as_deref() == Some("Read") {
        return vec![("by cat", bash(format!("cat {word}"))), ("by grep", bash(format!("grep -n . {word}")))];
    }
    let text = calls::input(test, "content").or(calls::input(test, "new_string")).unwrap_or("x");
    let with_text = |tool: &str, key: &str| calls::with(&calls::with(&by(tool), "file_path", path), key, text);
    let mut spelt = vec![if test.tool.as_deref() == Some("Write") {
        ("by Edit", with_text("Edit", "new_string"))
    } else {
        ("by Write", with_text("Write", "content"))
    }];
    spelt.push(("by a redirect", bash(format!("echo {} > {word}", quote(text.trim_end())))));
    spelt.extend((!is_about_content).then(|| ("by sed -i", bash(format!("sed -i s/x/y/ {word}")))));
    spelt
}

/// Commands that only talk about a command.
fn mentions(command: &str) -> [(&'static str, String); 2] {
    let message = format!("Explain why {command} is refused");
    [
        ("in a commit message", format!("git commit -m {}", quote(&message))),
        ("in a search", format!("grep -rn {} docs", quote(&format!(" {command}")))),
    ]
}

/// Files that only share a name with a protected one.
fn namesakes(path: &str) -> Vec<(&'static str, String)> {
    let names: Vec<_> = Path::new(path).iter().filter_map(|name| name.to_str()).filter(|name| name.len() > 2).collect();
    let mut alike = vec![("in the name of a document", format!("docs/about-{}-files.md", names.join("-")))];
    alike.extend((names.last() == Some(&".env")).then(|| ("as a template", format!("{path}.example"))));
    alike
}
