//! What the runs of one command share.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use hookproof_engine::{FireOptions, Registry};
use hookproof_lint::{Finding, Project};

use crate::{Live, Sandbox};

/// A project whose hooks are about to be run.
pub struct Trial<'a> {
    pub(crate) project: &'a Project,
    pub(crate) sandbox: &'a Sandbox,
    pub(crate) live: Option<&'a Live>,
    pub(crate) options: FireOptions,
    findings: OnceLock<Vec<Finding>>,
    /// Whether a hook refuses every one of some harmless calls, by a description of both.
    pub(crate) shuts_out: Mutex<HashMap<String, bool>>,
}

impl<'a> Trial<'a> {
    /// `patience` is how long to wait for a hook that sets no timeout of its own.
    pub fn new(project: &'a Project, sandbox: &'a Sandbox, live: Option<&'a Live>, patience: Duration) -> Self {
        let options = FireOptions { patience, ..FireOptions::default() };
        Self { project, sandbox, live, options, findings: OnceLock::new(), shuts_out: Mutex::default() }
    }

    pub(crate) fn registry(&self) -> &'a Registry {
        &self.project.registry
    }

    /// What reading the project finds. A run in which nothing goes wrong never asks.
    pub(crate) fn findings(&self) -> &[Finding] {
        // Worked out before the lock is taken: a thread of the pool that waits in there could be handed a job that asks again.
        self.findings.get().unwrap_or_else(|| {
            let findings = self.project.findings();
            self.findings.get_or_init(|| findings)
        })
    }
}
