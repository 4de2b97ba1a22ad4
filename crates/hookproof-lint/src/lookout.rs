//! Noticing, during a session, that a gate has died.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hookproof_engine::{Cost, read_json};

use crate::{Finding, Project, Severity};

/// The faults that leave a project's gates dead, and the files whose change could cause another.
#[derive(Debug)]
pub struct Lookout {
    /// Each fault, the most basic first.
    pub deaths: Vec<Finding>,
    /// The settings files, present or not, and every script that a gate reaches.
    pub watched: BTreeSet<PathBuf>,
}

impl Lookout {
    /// Reads the project.
    pub fn over(project: &Project) -> Self {
        let diagnosis = project.check();
        let is_in_dead_gate = |finding: &Finding| {
            let is_gate = |&hook: &usize| project.target(hook).intent.is_gate;
            // A script that is gone cannot say that it was a gate, so its event has to.
            let may_have_been =
                |&hook: &usize| finding.rule.name == "cannot-start" && project.target(hook).hook.event.has_veto();
            let is_stray_gate =
                || diagnosis.rows.iter().any(|row| row.is_gate && row.at.path() == finding.primary.at.path());
            let voids_a_file = || {
                project
                    .registry
                    .flaws
                    .iter()
                    .any(|flaw| flaw.cost > Cost::DropsEntry && flaw.location.path() == finding.primary.at.path())
            };
            match finding.hooks.as_slice() {
                [] => {
                    finding.death.is_some() && is_stray_gate() || finding.severity == Severity::Error && voids_a_file()
                }
                hooks => finding.death.is_some() && hooks.iter().any(|hook| is_gate(hook) || may_have_been(hook)),
            }
        };
        let deaths = diagnosis.findings.iter().filter(|it| it.severity != Severity::Advice && is_in_dead_gate(it));
        let gates = project.targets().filter(|target| target.intent.is_gate);
        let scripts =
            gates.flat_map(|target| target.facts.files.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
        let watched = diagnosis.searched.iter().cloned().chain(scripts).filter(|path| path.is_absolute()).collect();
        Self { deaths: deaths.cloned().collect(), watched }
    }

    /// The deaths that are not in `memory`, a file written by [`Lookout::remember`].
    pub fn news(&self, memory: &Path) -> Vec<&Finding> {
        let known: BTreeSet<String> = read_json(memory).unwrap_or_default();
        self.deaths.iter().filter(|finding| !known.contains(&identity(finding))).collect()
    }

    /// Records the present deaths, so that a gate that is mended and dies again is news again. The memories of
    /// sessions long over, beside this one, are deleted.
    pub fn remember(&self, memory: &Path) -> io::Result<()> {
        const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
        if self.deaths.is_empty() {
            return if memory.exists() { std::fs::remove_file(memory) } else { Ok(()) };
        }
        let folder = memory.parent().unwrap_or(memory);
        std::fs::create_dir_all(folder)?;
        std::fs::write(memory, serde_json::to_string(&self.deaths.iter().map(identity).collect::<Vec<_>>())?)?;
        for entry in folder.read_dir()?.flatten() {
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Without the line, which moves with every edit above it.
fn identity(finding: &Finding) -> String {
    format!("{} {} {}", finding.rule.name, finding.primary.at.path().display(), finding.message)
}
