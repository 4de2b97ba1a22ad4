//! A project with everything that the rules look at.

mod target;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hookproof_engine::{Action, Hook, Location, Registry, Release, SourceFile};
use hookproof_script::{Analyzer, Command, Context, Facts, Span};
pub use target::Target;

use crate::Intent;

/// What reading one hook or script found out.
#[derive(Debug, Default)]
pub struct Analysis {
    /// What it does. A handler that is no command has no facts.
    pub facts: Facts,
    /// What it is for.
    pub intent: Intent,
}

/// A hook script that no handler reaches.
#[derive(Debug)]
pub struct Stray {
    /// Where it is.
    pub path: PathBuf,
    /// What it would do as a hook.
    pub analysis: Analysis,
}

/// A registry, with what each of its hooks does.
#[derive(Debug)]
pub struct Project {
    /// What Claude Code makes of the configuration.
    pub registry: Registry,
    /// The hook scripts that no handler reaches.
    pub strays: Vec<Stray>,
    analyses: Vec<Analysis>,
    analyzer: Analyzer,
    sources: Mutex<HashMap<PathBuf, Arc<SourceFile>>>,
}

impl Project {
    /// Reads the scripts of every hook, and looks for hooks and scripts that Claude Code does not know of.
    pub fn read(registry: Registry) -> Self {
        let (analyzer, sources) = Default::default();
        let mut project = Self { registry, strays: Vec::new(), analyses: Vec::new(), analyzer, sources };
        project.analyses = project.registry.hooks.iter().map(|hook| project.analyse(hook, &[])).collect();
        project
    }

    /// The folder that Claude Code is started in.
    pub fn root(&self) -> &Path {
        &self.registry.launch.project_dir
    }

    /// The release of Claude Code that is modelled.
    pub fn release(&self) -> &Release {
        &self.registry.launch.release
    }

    /// The hook with this index in the registry.
    pub fn target(&self, index: usize) -> Target<'_> {
        let Analysis { facts, intent } = &self.analyses[index];
        Target { project: self, index, hook: &self.registry.hooks[index], facts, intent }
    }

    /// Every hook, loaded or not.
    pub fn targets(&self) -> impl Iterator<Item = Target<'_>> {
        (0..self.analyses.len()).map(|index| self.target(index))
    }

    /// Reads a hook as it would run on a machine without the `missing` programs.
    pub fn analyse(&self, hook: &Hook, missing: &[&str]) -> Analysis {
        let context =
            Context { missing: missing.iter().map(|name| (*name).to_owned()).collect(), ..self.context(hook) };
        let facts = match &hook.handler.action {
            Action::Command { command, args: Some(args), .. } => {
                self.analyzer.command(Command::Exec(command, args), &context)
            }
            Action::Command { command, .. } => self.analyzer.command(Command::Shell(command), &context),
            _ => Facts::default(),
        };
        Analysis { intent: Intent::of(hook.event, &hook.handler, &facts, self.release()), facts }
    }

    fn context(&self, hook: &Hook) -> Context {
        let home = self.registry.environment.home().map(|home| ("HOME", home.to_owned()));
        let paths = self.registry.path_variables(hook).into_iter().chain(home);
        Context {
            directory: self.root().to_owned(),
            variables: paths.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned())).collect(),
            event: Some(hook.event.name().to_owned()),
            ..Context::default()
        }
    }

    /// The location of a span in a script; `None` for one in a handler's command.
    pub fn locate(&self, span: &Span) -> Option<Location> {
        let path = span.path()?;
        let mut sources = self.sources.lock().unwrap_or_else(PoisonError::into_inner);
        let source = || Arc::new(SourceFile::new(path, span.source.text.as_str()));
        Some(Location { file: Arc::clone(sources.entry(path.to_owned()).or_insert_with(source)), span: span.range() })
    }
}
