//! Loading files, and the module systems of Python and Node.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Machine;
use super::process::normalized;
use super::value::Value;
use crate::interpreters;
use crate::ir::{Binding, Module, Name};
use crate::{HazardKind, Language, Reach, ScriptFile, Source, Span};

/// Starts the name of a Python package of the project's, and is followed by its folder.
pub(super) const PACKAGE: &str = "%module:";
/// Holds what a module gives to those that import it.
const EXPORTS: &str = "%exports";

impl Machine<'_> {
    /// A script's text. If there is none to be had, that is a gap, unless the script has asked whether it exists.
    pub fn load(&mut self, path: &Path, at: &Span) -> Option<Arc<Source>> {
        let loaded = self.analyzer.source(path);
        if let (Err(kind), false) = (&loaded, self.probed.contains_key(&*path.to_string_lossy())) {
            self.note_gap(kind.clone(), at);
        }
        loaded.ok()
    }

    /// Records that a script is reached, and lowers it if there is a front end for it.
    pub fn reach(
        &mut self,
        path: &Path,
        source: &Arc<Source>,
        language: Option<Language>,
        reach: Reach,
        from: &Span,
    ) -> Option<Arc<Module>> {
        if !self.facts.files.iter().any(|file| file.path == path) {
            self.refuel(source.text.len());
            let (path, source, from) = (path.to_owned(), Arc::clone(source), from.clone());
            self.facts.files.push(ScriptFile {
                path,
                source,
                language,
                reach,
                from,
                commonjs: None,
                first_import: None,
            });
        }
        Some(self.analyzer.module(source, language?))
    }

    /// The record of the script that a span is in, unless it is code that a shell script embeds.
    pub fn file_of(&mut self, at: &Span) -> Option<&mut ScriptFile> {
        self.facts
            .files
            .iter_mut()
            .find(|file| Some(&*file.path) == at.path() && file.language != Some(Language::Shell))
    }

    pub fn import(&mut self, name: &str, at: &Span) -> Value {
        let found =
            if self.is_javascript() { self.find_node_module(name, at) } else { self.find_python_module(name, at) };
        match found {
            Some(path) if path.is_dir() => {
                let init = path.join("__init__.py");
                if init.is_file() {
                    self.import_file(&init, at);
                }
                Value::named(&format!("{PACKAGE}{}", path.display()))
            }
            Some(path) => self.import_file(&path, at),
            None => self.import_library(name, at),
        }
    }

    /// A name in a Python package: a module of its own, or one that the package defines.
    pub fn package_member(&mut self, folder: &str, name: &str, at: &Span) -> Value {
        let folder = Path::new(folder);
        let defined = self
            .process
            .modules
            .get(&folder.join("__init__.py"))
            .copied()
            .and_then(|scope| self.lookup_member(scope, name));
        defined.unwrap_or_else(|| match python_module(&folder.join(name)) {
            Some(path) => self.import(&path.to_string_lossy(), at),
            None => Value::unknown(),
        })
    }

    fn import_file(&mut self, path: &Path, at: &Span) -> Value {
        // A module that was loaded on another path, or on some of those that lead here, has to be loaded again.
        let loaded = self.process.modules.get(path).copied().and_then(|scope| self.lookup_member(scope, EXPORTS));
        if let Some(exports) = loaded.filter(|exports| !exports.may_be_unset()) {
            return exports;
        }
        if path.extension().is_some_and(|extension| extension == "json") {
            let text = self.read_file(&Value::literal(&path.to_string_lossy(), at), at);
            return self.parse_json(&text, at);
        }
        let language = interpreters::of_extension(path)
            .and_then(|interpreter| interpreter.language)
            .or(Some(self.process.language));
        let Some(module) =
            self.load(path, at).and_then(|source| self.reach(path, &source, language, Reach::Imported, at))
        else {
            return Value::unknown();
        };
        let scope = self.new_scope(None, true);
        self.process.modules.insert(path.to_owned(), scope);
        self.define_in(scope, EXPORTS, Value::Object(scope));
        let guards = std::mem::take(&mut self.process.guards);
        self.within(scope, |machine| machine.run_module(&module));
        self.process.guards = guards;
        // CommonJS says what it exports; any other module offers all its names.
        let exports = match self.lookup_member(scope, "module") {
            Some(Value::Object(module)) if self.is_javascript() => self.lookup_member(module, "exports"),
            _ => None,
        };
        let value = exports.unwrap_or(Value::Object(scope));
        self.define_in(scope, EXPORTS, value.clone());
        value
    }

    pub(super) fn import_all(&mut self, module: &Value) {
        let init = |folder: &str| self.process.modules.get(&Path::new(folder).join("__init__.py"));
        let scope = match module {
            Value::Named(name) => name.strip_prefix(PACKAGE).and_then(init),
            Value::Object(scope) => Some(scope),
            _ => None,
        };
        let Some(&scope) = scope else { return };
        for (name, value) in self.members_of(scope) {
            self.bind(&name, value, Binding::Local);
        }
    }

    /// CommonJS's `module`, made on first use.
    pub fn commonjs_module(&mut self) -> Value {
        let mut scope = self.scope;
        while let Some(parent) = self.scopes[scope].parent {
            scope = parent;
        }
        self.lookup_member(scope, "module").unwrap_or_else(|| {
            let (module, exports) = (self.new_scope(None, true), self.new_scope(None, true));
            self.define_in(module, "exports", Value::Object(exports));
            self.define_in(scope, "module", Value::Object(module));
            Value::Object(module)
        })
    }

    fn folder_of(&mut self, at: &Span) -> PathBuf {
        let own = at.path().filter(|_| self.process.script.is_some()).and_then(Path::parent).map(Path::to_owned);
        own.or_else(|| self.directory()).unwrap_or_else(|| self.project())
    }

    fn find_node_module(&mut self, name: &str, at: &Span) -> Option<PathBuf> {
        let name = name.strip_prefix("file://").unwrap_or(name);
        if !name.starts_with(['.', '/']) {
            return None;
        }
        let path = normalized(&self.folder_of(at).join(name));
        let suffixes = ["", ".ts", ".js", ".mjs", ".cjs", ".json", "/index.ts", "/index.js"];
        let suffixed = suffixes.map(|suffix| PathBuf::from(format!("{}{suffix}", path.display())));
        let found = suffixed
            .into_iter()
            .chain(["ts", "mts"].map(|extension| path.with_extension(extension)))
            .find(|path| path.is_file());
        if found.is_none() && !self.is_conditional() {
            self.note_hazard(HazardKind::MissingFile(path.clone()), at);
        }
        found.or(Some(path).filter(|path| !path.is_dir()))
    }

    fn find_python_module(&mut self, name: &str, at: &Span) -> Option<PathBuf> {
        if Path::new(name).has_root() {
            return Some(name.into());
        }
        let absolute = name.trim_start_matches('.');
        let own = self.folder_of(at);
        let relative = absolute.replace('.', "/");
        if absolute.len() < name.len() {
            return python_module(&own.ancestors().nth(name.len() - absolute.len() - 1)?.join(relative));
        }
        if crate::library::is_standard_python(absolute) {
            return None;
        }
        // A script may extend its search path in ways that are not followed, so the folders round it are tried too.
        let main = self.process.script.as_ref().and_then(|script| script.parent()).unwrap_or(&own);
        let round = main.ancestors().take(3).map(Path::to_owned).chain([own.clone(), main.join("lib"), self.project()]);
        self.process.search_path.iter().cloned().chain(round).find_map(|folder| python_module(&folder.join(&relative)))
    }

    /// The file that `python -m` runs, if it is one of the project's.
    pub(super) fn find_main_module(&mut self, name: &str, environment: &[(Name, Value)]) -> Option<PathBuf> {
        let search = environment
            .iter()
            .find(|(name, _)| &**name == "PYTHONPATH")
            .map(|(_, value)| value.sketch())
            .unwrap_or_default();
        let folders = search.split(':').filter(|folder| !folder.is_empty()).map(PathBuf::from).chain(self.directory());
        let found = folders.into_iter().find_map(|folder| python_module(&folder.join(name.replace('.', "/"))))?;
        Some(if found.is_dir() { found.join("__main__.py") } else { found }).filter(|path| path.is_file())
    }

    /// Runs a shell script in the current shell.
    pub fn source(&mut self, path: &Path, at: &Span) -> Option<Value> {
        let source = self.load(path, at).filter(|_| !self.scripts.iter().any(|running| running == path))?;
        let module = self.reach(path, &source, Some(Language::Shell), Reach::Sourced, at)?;
        self.scripts.push(path.to_owned());
        let status = self.landing(&super::JumpKind::Return, |machine| machine.run_module(&module));
        self.scripts.pop();
        Some(status)
    }
}

/// The file or package folder that a module's path stands for.
fn python_module(path: &Path) -> Option<PathBuf> {
    let is_package = || {
        path.read_dir().is_ok_and(|entries| {
            entries.flatten().take(256).any(|entry| {
                entry.path().extension().is_some_and(|extension| extension == "py")
                    || entry.path().join("__init__.py").is_file()
            })
        })
    };
    Some(path.with_extension("py")).filter(|file| file.is_file()).or_else(|| is_package().then(|| path.to_owned()))
}
