//! One-line tests of rules, each on a throwaway project with a throwaway home.

use std::fs;
use std::path::{Path, PathBuf};

use hookproof_engine::{Environment, Launch, Registry};

use crate::fix::apply::repair_chosen;
use crate::{Example, Finding, Project, Rule, Severity};

/// The programs that the throwaway machine has.
const PROGRAMS: &str = "bash bun cat curl env git grep jq node npm npx python3 sed sh sleep timeout tr uv";

/// An example on disk.
pub struct Fixture {
    folder: tempfile::TempDir,
}

impl Fixture {
    pub fn new(example: Example) -> Self {
        let fixture = Self { folder: tempfile::tempdir().unwrap() };
        fs::create_dir(fixture.path("")).unwrap();
        for (path, text) in example.laid_out() {
            write(&fixture.path(&path), &text);
        }
        for program in PROGRAMS.split(' ') {
            write(&fixture.folder.path().join("bin").join(program), "#!/bin/sh\n");
        }
        fixture
    }

    /// A path in the project or, after `~/`, in the home folder.
    pub fn path(&self, path: &str) -> PathBuf {
        let (folder, rest) = path.strip_prefix("~/").map_or(("project", path), |rest| ("home", rest));
        hookproof_engine::normalise(&self.folder.path().join(folder).join(rest))
    }

    fn environment(&self) -> Environment {
        let variables =
            [("HOME", "home"), ("USERPROFILE", "home"), ("PATH", "bin"), ("HOOKPROOF_MANAGED_DIR", "managed")];
        Environment::new(variables.map(|(name, folder)| (name, self.folder.path().join(folder))), self.path(""))
    }

    pub fn project(&self) -> Project {
        Project::read(Registry::load(&self.environment(), Launch::new(self.path(""))))
    }

    /// The text of the files that the chosen fixes change, and the findings that are left.
    pub fn fixed(&self, is_chosen: &dyn Fn(&Finding) -> bool) -> (String, Vec<Finding>) {
        let repair = repair_chosen(&self.environment(), &Launch::new(self.path("")), is_chosen);
        (
            repair.changes.iter().map(|change| String::from_utf8_lossy(&change.after)).collect(),
            repair.diagnosis.findings,
        )
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    #[cfg(unix)]
    if text.trim_start_matches('\u{feff}').starts_with("#!") {
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
}

pub fn findings(rule: &'static Rule, example: Example) -> Vec<Finding> {
    Fixture::new(example).project().findings_of(rule)
}

/// Asserts that the rule's gravest finding has this severity, and gives it.
#[track_caller]
pub fn reports(rule: &'static Rule, severity: Severity, example: Example) -> Finding {
    let gravest = findings(rule, example).into_iter().min_by_key(|finding| finding.severity);
    let gravest = gravest.expect("nothing is reported");
    assert_eq!(gravest.severity, severity, "{}", gravest.message);
    gravest
}

/// Asserts that the rule has nothing to say.
#[track_caller]
pub fn quiet(rule: &'static Rule, example: Example) {
    let messages: Vec<_> = findings(rule, example).into_iter().map(|finding| finding.message).collect();
    assert_eq!(messages, [""; 0]);
}

/// Asserts that the rule's fixes leave it nothing but advice to give, and a changed file with this text in it.
#[track_caller]
pub fn mends(rule: &'static Rule, example: Example, expected: &str) {
    let (text, left) = Fixture::new(example).fixed(&|finding| finding.rule.name == rule.name);
    let left =
        left.into_iter().filter(|finding| finding.rule.name == rule.name && finding.severity != Severity::Advice);
    assert_eq!(left.map(|finding| finding.message).collect::<Vec<_>>(), [""; 0], "after mending:\n{text}");
    assert!(text.contains(expected), "{expected} is not in:\n{text}");
}
