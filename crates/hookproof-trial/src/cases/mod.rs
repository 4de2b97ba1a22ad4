//! The `[[test]]` cases of `hookproof.toml`.

mod diagnose;
mod judge;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use hookproof_config::{Config, ConfigError, Expectation, FILE_NAME, Test, project_file};
use hookproof_engine::{Decision, Event, Location, Registry, Scope, TOOLS, Tool};
use rayon::prelude::*;
use serde::Serialize;

use crate::stage::payload_of;
use crate::{Cause, Observation, Trial};

/// A test, with the file that it is in.
#[derive(Debug, Clone)]
pub struct Case {
    /// What it sends and expects.
    pub test: Test,
    /// The `hookproof.toml`.
    pub file: PathBuf,
}

/// The cases of a project and of its user.
#[derive(Debug, Default)]
pub struct Cases(pub Vec<Case>);

/// Why the cases cannot be run.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct CaseError(#[from] ConfigError);

/// How a case came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CaseStatus {
    /// What it expects was seen.
    Passed,
    /// Something else was seen.
    Failed,
    /// It could not be told, which is never a pass.
    Unknown,
    /// It passed in the engine, and no live session can send it.
    Skipped,
}

/// What came of a case.
#[derive(Debug, Clone, Serialize)]
pub struct CaseResult {
    /// The test's name.
    pub name: String,
    /// How it came out.
    pub status: CaseStatus,
    /// What it expects.
    pub expected: Expectation,
    /// What the engine decided; `None` if the case could not be sent.
    pub decision: Option<Decision>,
    /// The hooks or the permission rule that decided so.
    pub decided_by: Vec<String>,
    /// What is wrong, unless it passed.
    pub message: Option<String>,
    /// Why, for each hook that bears on it.
    #[serde(skip)]
    pub causes: Vec<(String, Cause)>,
    /// What else is worth knowing, such as a hook that crashed.
    pub notes: Vec<String>,
    /// What the real Claude Code did, with `--live`.
    pub live: Option<Observation>,
    /// How long the case took.
    #[serde(skip)]
    pub elapsed: Duration,
    /// The hooks that refused or asked on purpose, by their indexes in the registry.
    #[serde(skip)]
    refusers: Vec<usize>,
}

impl Cases {
    /// Reads the project's file and the user's, and rejects a case that could never be sent.
    pub fn load(registry: &Registry) -> Result<Self, CaseError> {
        let launch = &registry.launch;
        let users = registry.environment.config_dir().filter(|_| launch.setting_sources.contains(&Scope::User));
        let mut files: Vec<_> =
            [project_file(&launch.project_dir)].into_iter().chain(users.map(|dir| dir.join(FILE_NAME))).collect();
        files.dedup();
        let mut cases = Vec::new();
        for file in files {
            for test in Config::load(&file)?.tests {
                if let Some(message) = fault_in(&test, registry) {
                    return Err(ConfigError { path: file, place: Some(test.place), message }.into());
                }
                cases.push(Case { test, file: file.clone() });
            }
        }
        Ok(Self(cases))
    }

    /// Keeps the cases whose names hold one of `wanted`, if any is given, and none of `skipped`. Case is ignored.
    pub fn filter(&mut self, wanted: &[String], skipped: &[String], event: Option<Event>) {
        let is_named = |case: &Case, parts: &[String]| {
            parts.iter().any(|part| case.test.name.to_lowercase().contains(&part.to_lowercase()))
        };
        let is_of_event = |case: &Case| event.is_none_or(|event| case.test.event_name() == event.name());
        self.0.retain(|case| {
            (wanted.is_empty() || is_named(case, wanted)) && !is_named(case, skipped) && is_of_event(case)
        });
    }
}

/// A mistake that would make a case pass or fail for the wrong reason.
fn fault_in(test: &Test, registry: &Registry) -> Option<String> {
    let release = &registry.launch.release;
    let payload = payload_of(test, registry);
    let event = payload.event;
    let unknown_tool = test.tool.as_deref().filter(|tool| Tool::named(tool).is_none());
    if !event.exists_in(release) {
        Some(format!("Claude Code {} has no {event} event", release.version()))
    } else if test.call().is_some() && !payload.takes_call() {
        Some(format!("{event} is not about a tool call"))
    } else if test.setup.is_none() && !payload.cwd.is_dir() {
        Some(format!("there is no folder {}", payload.cwd.display()))
    } else {
        let meant = TOOLS.iter().find(|tool| unknown_tool.is_some_and(|name| tool.name.eq_ignore_ascii_case(name)))?;
        Some(format!("there is no tool named {:?}; write {}", unknown_tool?, meant.name))
    }
}

impl Trial<'_> {
    /// Runs the cases side by side, and calls `done` after each. The results are in the cases' order.
    pub fn run_cases(&self, cases: &Cases, done: impl Fn() + Sync) -> Vec<CaseResult> {
        cases.0.par_iter().with_max_len(1).map(|case| self.run_case(&case.test)).inspect(|_| done()).collect()
    }

    /// The gates that none of these cases made refuse, each with its name and its place.
    pub fn untested_gates(&self, results: &[CaseResult]) -> Vec<(String, Location)> {
        let refusers: BTreeSet<_> = results.iter().flat_map(|result| &result.refusers).collect();
        let untested = self.project.targets().filter(|target| !target.is_off() && !refusers.contains(&target.index));
        let strays = self.project.strays.iter().filter_map(|stray| self.stray_suspect(stray));
        let suspects = untested.map(|target| self.suspect(target.index)).chain(strays);
        suspects.filter(|suspect| suspect.is_gate()).map(|suspect| (suspect.name, suspect.at)).collect()
    }
}
