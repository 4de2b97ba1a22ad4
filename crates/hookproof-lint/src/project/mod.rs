//! A project with everything that the rules look at.

pub(crate) mod fields;
pub(crate) mod find;
mod own;
pub(crate) mod stray;
mod target;
mod unread;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub use find::find_projects;
use hookproof_engine::{
    Action, Environment, Handler, Hook, Launch, Location, Registry, Release, SourceFile, is_executable, real_path,
};
use hookproof_runtime::OwnHook;
use hookproof_script::{Analyzer, Command, Context, Facts, Span};
use rayon::prelude::*;
pub use stray::Stray;
pub use target::Target;
pub use unread::UnreadFile;

use crate::Intent;

/// What stands for the home folder of whoever uses an audited project. Nothing is there.
const UNKNOWN_HOME: &str = "/nonexistent/home";

/// What reading one hook or script found out.
#[derive(Debug, Default)]
pub struct Analysis {
    /// What it does. A handler that is no command has no facts.
    pub facts: Facts,
    /// What it is for.
    pub intent: Intent,
}

/// A registry, with what each of its hooks does.
#[derive(Debug)]
pub struct Project {
    /// What Claude Code makes of the configuration, with the hooks of [`Project::unread`] at the end.
    pub registry: Registry,
    /// The hook scripts that no handler reaches.
    pub strays: Vec<Stray>,
    /// The files with hooks that Claude Code never reads.
    pub unread: Vec<UnreadFile>,
    /// The files that a fix which is not saved yet makes executable, by their real paths.
    pub(crate) made_executable: BTreeSet<PathBuf>,
    analyses: Vec<Arc<Analysis>>,
    analyzer: Analyzer,
    sources: Mutex<HashMap<PathBuf, Arc<SourceFile>>>,
}

impl Project {
    /// Reads the project that Claude Code would see. A folder that is itself a plugin, or a marketplace of plugins, is
    /// read with those loaded, since their author wants them checked.
    pub fn load(environment: &Environment, mut launch: Launch) -> Self {
        let root = launch.project_dir.clone();
        let mut own: BTreeSet<_> = find::holds_plugin(&root).then(|| root.clone()).into_iter().collect();
        // An audit comes to each plugin in its turn.
        if !launch.project_only {
            own.extend(find::marketplace_plugins(&root).into_iter().map(|(_, folder)| folder));
        }
        own.retain(|folder| {
            launch.plugin_dirs.iter().all(|given| hookproof_engine::normalise(&root.join(given)) != *folder)
        });
        launch.plugin_dirs.extend(own);
        Self::read(Registry::load(environment, launch))
    }

    /// Reads the scripts of every hook, and looks for hooks and scripts that Claude Code does not know of.
    pub fn read(mut registry: Registry) -> Self {
        let unread = unread::find(&mut registry);
        let analyzer = Analyzer::with_drafts(registry.environment.drafts.as_ref().clone());
        let (strays, made_executable, analyses, sources) = Default::default();
        let mut project = Self { registry, strays, unread, made_executable, analyses, analyzer, sources };
        project.analyses = project.analyse_all();
        project.strays = project.find_strays();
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

    /// Whether the project is used on other machines than this one, so that what is installed here says nothing.
    pub fn is_audit(&self) -> bool {
        self.registry.launch.project_only
    }

    /// The hook with this index in the registry.
    pub fn target(&self, index: usize) -> Target<'_> {
        let Analysis { facts, intent } = &*self.analyses[index];
        Target { project: self, index, hook: &self.registry.hooks[index], facts, intent }
    }

    /// Every hook, loaded or not.
    pub fn targets(&self) -> impl Iterator<Item = Target<'_>> {
        (0..self.analyses.len()).map(|index| self.target(index))
    }

    /// Equal handlers are read once.
    fn analyse_all(&self) -> Vec<Arc<Analysis>> {
        /// With fewer hooks, starting threads takes longer than reading them in turn.
        const MANY: usize = 6;
        let (mut distinct, mut seen) = (Vec::new(), HashMap::new());
        let mut slots = Vec::new();
        for hook in &self.registry.hooks {
            let Handler { action, blocks_on_failure, in_background, rewakes, .. } = &hook.handler;
            let key = (hook.event, action, [blocks_on_failure, in_background, rewakes], hook.origin.plugin_root());
            slots.push(*seen.entry(key).or_insert_with(|| {
                distinct.push(hook);
                distinct.len() - 1
            }));
        }
        let read = |hook: &&Hook| Arc::new(self.analyse(hook, &[]));
        let analyses: Vec<_> = match distinct.len() {
            ..MANY => distinct.iter().map(read).collect(),
            _ => distinct.par_iter().map(read).collect(),
        };
        slots.into_iter().map(|slot| Arc::clone(&analyses[slot])).collect()
    }

    /// Reads a hook as it would run on a machine without the `missing` programs.
    pub fn analyse(&self, hook: &Hook, missing: &[&str]) -> Analysis {
        let mut context = self.base_context();
        let paths = self.registry.path_variables(hook).into_iter();
        context.variables.extend(paths.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned())));
        if let Some(profile) = self.registry.variable_setting("BASH_ENV").as_ref().and_then(|it| it.value()?.as_str()) {
            context.variables.insert("BASH_ENV".to_owned(), profile.to_owned());
        }
        context.event = Some(hook.event.name().to_owned());
        context.missing = missing.iter().map(|name| (*name).to_owned()).collect();
        let read = |context: &Context| match &hook.handler.action {
            Action::Command { command, args: Some(args), .. } => {
                self.analyzer.command(Command::Exec(command, args), context)
            }
            Action::Command { command, powershell: false, .. } => {
                self.analyzer.command(Command::Shell(&hookproof_runtime::wrap::without_wrapper(command)), context)
            }
            _ => Facts::default(),
        };
        let mut facts = read(&context);
        // A script that is named by another machine's path is still worth reading where it lies in this checkout.
        let named =
            facts.launches.iter().filter(|launch| launch.in_command).filter_map(|it| it.target().path.as_deref());
        let elsewhere: Vec<_> = named.filter_map(|path| self.foreign_checkout(hook, path)).collect();
        if !elsewhere.is_empty() {
            context.stand_ins.extend(elsewhere);
            facts = read(&context);
        }
        let own = OwnHook::within(&hook.handler);
        if matches!(own, Some(OwnHook::Gate(_))) {
            // Its rules are its script, and `gate-misconfigured` reads those.
            facts.gaps.clear();
        }
        let mut intent = Intent::of(hook.event, &hook.handler, &facts, self.release());
        intent.is_gate |= own.is_some_and(|own| own.is_declared_gate());
        Analysis { intent, facts }
    }

    /// For a missing path that ends like a file of the hook's project or plugin: the folder that it takes that for,
    /// and the real one.
    pub(crate) fn foreign_checkout(&self, hook: &Hook, path: &Path) -> Option<(PathBuf, PathBuf)> {
        let root = hook.origin.plugin.as_ref().map_or(self.root(), |plugin| &plugin.root);
        // On another system, a Windows path is taken for a relative one.
        let has_drive = path.iter().any(|part| part.len() == 2 && part.as_encoded_bytes()[1] == b':');
        if path.starts_with(root) && !has_drive || path.exists() {
            return None;
        }
        let holds_it = |folder: &&Path| path.strip_prefix(folder).is_ok_and(|rest| root.join(rest).is_file());
        Some((
            path.ancestors().skip(2).filter(holds_it).filter(|folder| *folder != root).last()?.to_owned(),
            root.to_owned(),
        ))
    }

    /// The home folder of whoever runs the hooks.
    pub(crate) fn home(&self) -> &Path {
        self.registry.environment.home().filter(|_| !self.is_audit()).unwrap_or(Path::new(UNKNOWN_HOME))
    }

    /// Whether a file has its run bit, or gets it from a fix that is not saved yet.
    pub fn is_executable(&self, path: &Path) -> bool {
        is_executable(path) || self.made_executable.contains(&real_path(path))
    }

    fn base_context(&self) -> Context {
        let variables = [("HOME", self.home()), ("CLAUDE_PROJECT_DIR", self.root())];
        Context {
            directory: self.root().to_owned(),
            variables: variables.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned())).into(),
            // A repository of dotfiles stands for the home folder.
            stand_ins: self.is_audit().then(|| (self.home().to_owned(), self.root().to_owned())).into_iter().collect(),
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
