//! States of the project in which a gate may refuse what it otherwise lets pass: a branch, a staged file, failing tests.
//!
//! A scene changes only what changes in the course of work. It never supplies a program, a variable or a file's content
//! that the gate needs and lacks, since that would make a broken gate look sound.

use std::collections::BTreeMap;
use std::path::Path;

use hookproof_config::Test;
use hookproof_engine::Registry;
use hookproof_script::{Check, Ending, Facts, Subject};
use hookproof_shell::quote;

use super::pattern::{Pattern, Spacing};
use super::stock;
use crate::calls;

/// Programs that every POSIX system has.
pub(super) const STANDARD: &[&str] = &[
    "[", "awk", "basename", "bash", "cat", "chmod", "cp", "cut", "date", "dirname", "echo", "egrep", "env", "expr",
    "false", "fgrep", "find", "grep", "head", "id", "ls", "mkdir", "mktemp", "mv", "printf", "pwd", "readlink",
    "realpath", "rm", "sed", "sh", "sleep", "sort", "stat", "tail", "tee", "test", "touch", "tr", "true", "uname",
    "uniq", "wc", "which", "xargs",
];

/// Programs that run the gate or parse its input, rather than check the project.
const MACHINERY: &[&str] =
    &["bun", "deno", "git", "hookproof", "jq", "node", "perl", "python", "python3", "tsx", "uv", "yq"];

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Scene {
    setup: Vec<String>,
    stub: BTreeMap<String, String>,
}

impl Scene {
    pub fn around(&self, test: &Test) -> Test {
        Test { setup: (!self.setup.is_empty()).then(|| self.setup.join("\n")), stub: self.stub.clone(), ..test.clone() }
    }

    fn and(mut self, other: &Self) -> Self {
        self.setup.extend(other.setup.iter().cloned());
        self.stub.extend(other.stub.clone());
        self
    }
}

fn create(path: &str, content: &str) -> String {
    let folder = Path::new(path).parent().and_then(Path::to_str).filter(|it| !it.is_empty());
    let before = folder.map(|folder| format!("mkdir -p -- {} && ", quote(folder))).unwrap_or_default();
    format!("{before}printf '%s\\n' {} >> {}", quote(content), quote(path))
}

/// The project as a repository on this branch, with these files staged.
fn repository(branch: &str, staged: &[(&str, &str)]) -> Scene {
    let commit =
        "git rev-parse -q --verify HEAD >/dev/null || git commit -q --allow-empty --no-verify --no-gpg-sign -m start";
    let mut setup = vec![format!(
        "git rev-parse --git-dir >/dev/null 2>&1 || git init -q\n{commit}\ngit checkout -q --ignore-other-worktrees -B {}",
        quote(branch)
    )];
    setup.extend(
        staged.iter().map(|(path, content)| format!("{} && git add -f -- {}", create(path, content), quote(path))),
    );
    Scene { setup, ..Scene::default() }
}

/// The programs that a gate asks about the project.
fn checkers<'f>(facts: &'f Facts, registry: &Registry) -> Vec<&'f str> {
    let is_checker = |name: &&str| {
        let mut launches = facts.launches.iter().filter(|launch| first_word(launch) == *name);
        let is_installed = registry.environment.find_program(name).is_some();
        !name.is_empty()
            && !STANDARD.contains(name)
            && !MACHINERY.contains(name)
            && launches.all(|launch| {
                !launch.gets_payload && launch.program.path.is_none() && (is_installed || !launch.guarded)
            })
    };
    facts.launches.iter().map(first_word).filter(is_checker).collect()
}

/// The program that is looked up on `PATH`: `npx` for `npx tsc`.
fn first_word(launch: &hookproof_script::Launch) -> &str {
    let supplier = launch.wrappers.last().filter(|_| launch.supplied).and_then(|word| word.value.as_deref());
    supplier.filter(|name| !name.contains('/')).unwrap_or(launch.name())
}

fn all_checkers(facts: &Facts, registry: &Registry, script: &str) -> Scene {
    Scene {
        stub: checkers(facts, registry).into_iter().map(|name| (name.to_owned(), script.to_owned())).collect(),
        ..Scene::default()
    }
}

fn uses_git(facts: &Facts) -> bool {
    facts.launches.iter().any(|launch| launch.name() == "git") || !facts.is_complete()
}

/// Scenes in which the gate may refuse this event. `ending` is the refusal that the event was made for.
pub(super) fn hostile(facts: &Facts, ending: Option<&Ending>, test: &Test, registry: &Registry) -> Vec<Scene> {
    let (mut files, mut answers, mut from_git) = (Scene::default(), Scene::default(), Vec::new());
    let mut folders = Scene::default();
    for (check, condition) in ending.into_iter().flat_map(|ending| facts.tests_before(ending)) {
        let sample = || {
            check
                .pattern()
                .filter(|_| condition.holds)
                .and_then(|pattern| Pattern::of(pattern).samples(Spacing::Names).into_iter().next())
        };
        match (&check.subject, &check.check) {
            (Subject::File(Some(path)), Check::Exists) if path.exists() != condition.holds => {
                let Some(inside) = path
                    .strip_prefix(&registry.launch.project_dir)
                    .ok()
                    .and_then(Path::to_str)
                    .filter(|it| !it.is_empty())
                else {
                    continue;
                };
                // A test for existence does not say whether a file or a folder is meant.
                let remove = format!("rm -rf -- {}", quote(inside));
                let as_folder = condition.holds && path.extension().is_none();
                files.setup.push(if condition.holds { create(inside, "") } else { remove });
                folders.setup.extend(if as_folder {
                    Some(format!("mkdir -p -- {}", quote(inside)))
                } else {
                    files.setup.last().cloned()
                });
            }
            (Subject::Payload { .. }, Check::Exists) if condition.holds => {
                let inside = calls::input(test, "file_path")
                    .filter(|path| !path.starts_with(['/', '~']) && !path.contains(".."));
                files.setup.extend(inside.map(|path| create(path, "x")));
            }
            (Subject::Program(name), _) if name == "git" => {
                from_git.extend(sample().filter(|it| !it.is_empty() && !it.starts_with('~') && !it.contains("..")))
            }
            (Subject::Program(name), _) if checkers(facts, registry).contains(&name.as_str()) => {
                let number = (matches!(check.check, Check::Exceeds | Check::Present) && condition.holds)
                    .then(|| "99999".to_owned());
                answers.stub.extend(sample().or(number).map(|text| (name.clone(), format!("echo {}", quote(&text)))));
            }
            _ => {}
        }
    }
    let failing = all_checkers(facts, registry, "echo 'error: 1 failed'; exit 1");
    let mut scenes = vec![files.clone().and(&answers), folders.and(&answers), files.clone().and(&failing)];
    if uses_git(facts) {
        let (secret, home) = stock::CONTENTS[0];
        let mut staged = vec![(home, secret), ("src/new_module.ts", stock::CONTENTS[5].0), (".env", "KEY=1")];
        staged.extend(from_git.iter().map(|text| (text.trim_matches('/'), text.as_str())));
        scenes.extend(
            [repository("main", &[]), repository("main", &staged).and(&failing)].map(|scene| scene.and(&files)),
        );
        scenes.extend(from_git.last().map(|branch| repository(branch, &[]).and(&files)));
    }
    scenes.retain(|scene| *scene != Scene::default());
    scenes.dedup();
    scenes
}

/// Scenes in which a gate that refuses as things stand may let a harmless event pass.
pub(super) fn friendly(facts: &Facts, registry: &Registry) -> Vec<Scene> {
    let passing = all_checkers(facts, registry, "exit 0");
    let mut tidy = repository("feature/example", &[]).and(&passing);
    tidy.setup.push("git add -A && git commit -q --allow-empty --no-verify --no-gpg-sign -m tidy".to_owned());
    [passing].into_iter().chain(uses_git(facts).then_some(tidy)).filter(|scene| *scene != Scene::default()).collect()
}
