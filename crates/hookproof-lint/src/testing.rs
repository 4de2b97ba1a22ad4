//! One-line tests of rules, each on a throwaway project with a throwaway home.

use std::fs;
use std::path::{Path, PathBuf};

use hookproof_engine::{Environment, Launch, Registry};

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

    pub fn project(&self) -> Project {
        let variables =
            [("HOME", "home"), ("USERPROFILE", "home"), ("PATH", "bin"), ("HOOKPROOF_MANAGED_DIR", "managed")];
        let variables = variables.map(|(name, folder)| (name, self.folder.path().join(folder)));
        Project::read(Registry::load(&Environment::new(variables, self.path("")), Launch::new(self.path(""))))
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    #[cfg(unix)]
    if text.starts_with("#!") {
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
