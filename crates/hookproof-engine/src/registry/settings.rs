//! Finding and reading the settings files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::table::FileReader;
use super::{ConfigFile, Cost, FileState, FlawKind, HoldCause, Origin, Registry, Scope, Standing};
use crate::changes::{BAD_POLICY_PREVENTS_START, ROOT_LOCAL_SETTINGS};
use crate::facts::shape::RECORD;
use crate::files::{entries, main_checkout, repository_root};
use crate::{Document, Encoding, Location, Place, ReadError, SETTINGS, SETTINGS_LIMIT, SourceFile};

impl Registry {
    /// Reads every layer, the weakest first.
    pub(super) fn read_settings(&mut self) {
        let project = self.launch.project_dir.clone();
        let user = self.user_dir().map(|dir| dir.join("settings.json"));
        let shared = project.join(".claude/settings.json");
        if let Some(path) = &user {
            self.read_settings_file(Scope::User, path);
        }
        // Started in the home folder, the project's file is the user's.
        if user.as_ref() != Some(&shared) || !self.launch.loads(Scope::User) {
            self.read_settings_file(Scope::Project, &shared);
        }
        self.read_settings_file(Scope::Local, &project.join(".claude/settings.local.json"));
        if let Some(path) = self.local_settings_at_root() {
            self.read_settings_file(Scope::Local, &path);
        }
        match self.launch.settings.clone() {
            Some(json) if json.trim_start().starts_with('{') => {
                self.add_settings(Scope::Flag, Path::new("--settings"), Ok(SourceFile::new("--settings", json)));
            }
            Some(path) => self.read_settings_file(Scope::Flag, &project.join(path)),
            None => {}
        }
        if !self.launch.project_only {
            let dir = self.environment.managed_dir();
            let is_drop_in = |path: &PathBuf| {
                path.file_name()
                    .and_then(|name| name.to_str())
                    .is_some_and(|it| it.ends_with(".json") && !it.starts_with('.'))
            };
            self.read_settings_file(Scope::Managed, &dir.join("managed-settings.json"));
            for path in entries(&dir.join("managed-settings.d")).into_iter().filter(is_drop_in) {
                self.read_settings_file(Scope::Managed, &path);
            }
        }
    }

    fn local_settings_at_root(&self) -> Option<PathBuf> {
        let root = main_checkout(repository_root(&self.launch.project_dir)?);
        let path = root.join(".claude/settings.local.json");
        let is_apart = root != self.launch.project_dir && Some(root.as_path()) != self.environment.home();
        (is_apart && path.exists() && self.launch.release.has(ROOT_LOCAL_SETTINGS)).then_some(path)
    }

    fn read_settings_file(&mut self, scope: Scope, path: &Path) {
        self.add_settings(scope, path, self.environment.read(path, SETTINGS_LIMIT));
    }

    pub(super) fn add_settings(&mut self, scope: Scope, path: &Path, text: Result<SourceFile, ReadError>) {
        let (first_hook, first_flaw) = (self.hooks.len(), self.flaws.len());
        let worst = if scope == Scope::Managed { Cost::DropsHooks } else { Cost::VoidsFile };
        let mut reader = FileReader::new(self, Arc::new(Origin::from(scope)), worst);
        let root = reader.open(path, text, Cost::VoidsFile);
        if let Some(root) = &root {
            // A bad managed value is dropped alone.
            let cost = if scope == Scope::Managed { Cost::DropsEntry } else { Cost::VoidsFile };
            let violations = SETTINGS.check(&root.document.value, &reader.registry.launch.release);
            reader.violations(root, violations, cost);
            reader.read_wrapped(root);
        }
        let fatal = reader.close(path, root.as_ref());
        let is_usable = fatal.is_none_or(|flaw| self.flaws[flaw].cost == Cost::DropsHooks);
        if scope == Scope::Managed && fatal.is_some() && self.launch.release.has(BAD_POLICY_PREVENTS_START) {
            let fatal_flaws = self.flaws[first_flaw..].iter_mut().filter(|flaw| flaw.cost > Cost::DropsEntry);
            fatal_flaws.for_each(|flaw| flaw.cost = Cost::PreventsStart);
        }
        if !self.launch.loads(scope) {
            self.strike_hooks_from(first_hook, &Standing::HeldBack(HoldCause::SourceLeftOut.into()));
        } else if let Some(root) = root.filter(|_| is_usable) {
            self.layers.push((scope, root));
        }
    }
}

impl FileReader<'_> {
    /// Parses a JSON file that should hold an object, and records what is wrong with it as a whole.
    pub(super) fn open(&mut self, path: &Path, text: Result<SourceFile, ReadError>, cost: Cost) -> Option<Place> {
        let file = match text {
            Ok(file) => Arc::new(file),
            Err(ReadError::Missing) if !path.is_symlink() => return None,
            Err(error) => {
                let is_dangling = matches!(error, ReadError::Missing);
                let message = if is_dangling { "it is a link to nothing".to_owned() } else { error.to_string() };
                self.flaw(FlawKind::Unreadable, cost, message, Location::start_of(path), None);
                return None;
            }
        };
        let start = Location { file: Arc::clone(&file), span: 0..0 };
        if file.encoding == Encoding::Utf16Be {
            let message = "it is saved as big-endian UTF-16; save it as UTF-8".to_owned();
            self.flaw(FlawKind::Syntax, cost, message, start, None);
        }
        let (document, error) = Document::parse_json(file);
        if let Some(error) = error {
            self.flaw(FlawKind::Syntax, cost, format!("it is not valid JSON: {}", error.message), error.location, None);
        }
        let root = document?.root();
        if !root.document.value.is_object() {
            self.violations(&root, RECORD.check(&root.document.value, &self.registry.launch.release), cost);
            return None;
        }
        Some(root)
    }

    /// Ends the file, lists it among those that were looked for, and returns the flaw that strikes out its hooks.
    pub(super) fn close(self, path: &Path, root: Option<&Place>) -> Option<usize> {
        let origin = Arc::clone(&self.origin);
        let (registry, fatal) = self.finish();
        let state = match fatal {
            Some(flaw) => FileState::Skipped(flaw),
            None if root.is_some() || path.exists() => FileState::Read,
            None => FileState::Absent,
        };
        let document = root.map(|root| Arc::clone(&root.document));
        registry.files.push(ConfigFile { path: path.to_owned(), origin, state, document });
        fatal
    }
}
