//! Processes: their environment and directory, and how they start and end.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use super::Machine;
use super::control::JumpKind;
use super::errors::Guard;
use super::scopes::ScopeId;
use super::value::{Data, Piece, Value};
use crate::front::{self, Code};
use crate::interpreters::{Interpreter, SH};
use crate::ir::{Binding, Module, Name};
use crate::{
    Evaluation, EvaluationKind, GapKind, Language, OutsideRead, Span, Subject, SyntaxFault, SyntaxFaultKind,
    Termination,
};

/// Holds the directory that the process has moved to.
const DIRECTORY: &str = "%directory";
/// Holds whether it has moved to one that does not rest on where the hook started.
const ANCHORED: &str = "%anchored";
/// Starts the placeholder for an unknown value in embedded code. It is a word in every language.
const HOLE: &str = "__hole";

pub(crate) struct Process {
    pub language: Language,
    /// The program that it is, which matters when that is a shell.
    pub interpreter: Interpreter,
    /// The scope of its main script.
    pub scope: ScopeId,
    pub script: Option<PathBuf>,
    /// The script's name and its arguments.
    pub arguments: Vec<Value>,
    pub environment: HashMap<Name, Value>,
    pub exported: HashSet<Name>,
    pub guards: Vec<Guard>,
    /// The scope of each module that has been loaded.
    pub modules: HashMap<PathBuf, ScopeId>,
    /// Where Python looks for modules, besides the script's folder.
    pub search_path: Vec<PathBuf>,
    /// Callbacks that wait for the end of the input.
    pub deferred: Vec<(Value, Span)>,
    /// Where Python's `logging` writes, if not to a file.
    pub log_stream: Option<Value>,
    /// Whether it has been told to write more than warnings.
    pub logs_info: bool,
    pub has_exit_trap: bool,
    /// Whether a decorator makes some function keep its result.
    pub keeps_results: bool,
    /// Whether JSON is parsed into objects, whose attributes are its fields.
    pub reads_attributes: bool,
    /// Whether a listener gathers the input, which cannot arrive before the script's last line has run.
    pub is_input_pending: bool,
    /// The name under which `argparse` gives the first argument.
    pub first_parameter: Option<String>,
}

impl Process {
    pub fn new(language: Language, scope: ScopeId, environment: HashMap<Name, Value>) -> Self {
        Self {
            language,
            interpreter: SH,
            scope,
            script: None,
            arguments: Vec::new(),
            environment,
            exported: HashSet::new(),
            guards: Vec::new(),
            modules: HashMap::new(),
            search_path: Vec::new(),
            deferred: Vec::new(),
            log_stream: Some(Value::named("stderr")),
            logs_info: false,
            has_exit_trap: false,
            keeps_results: false,
            reads_attributes: false,
            is_input_pending: false,
            first_parameter: None,
        }
    }
}

/// A path without `.` and `..`.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(component),
        }
    }
    normal
}

impl Machine<'_> {
    /// Holds JavaScript's `process.exitCode`.
    pub const EXIT_CODE: &'static str = "%exit-code";

    /// A process for a child, with the environment that it inherits and these additions.
    pub fn child(&mut self, language: Language, additions: &[(Name, Value)]) -> Process {
        let mut environment = self.process.environment.clone();
        if self.process.language == Language::Shell {
            let names: Vec<_> = environment.keys().chain(&self.process.exported).cloned().collect();
            environment.extend(names.into_iter().filter_map(|name| Some((name.clone(), self.lookup(&name)?))));
        }
        environment.extend(additions.iter().cloned());
        let scope = self.new_scope(None, true);
        for name in [DIRECTORY, ANCHORED] {
            let value = self.process_variable(name);
            self.define_in(scope, name, value);
        }
        Process::new(language, scope, environment)
    }

    /// A value that belongs to the process, or in a shell to the subshell.
    pub fn process_variable(&mut self, name: &str) -> Value {
        let scope = if self.process.language == Language::Shell { self.scope } else { self.process.scope };
        self.lookup_in(scope, name).unwrap_or_default()
    }

    pub fn set_process_variable(&mut self, name: &str, value: Value) {
        match self.process.language {
            Language::Shell => _ = self.bind(name, value, Binding::Nearest),
            _ => self.define_in(self.process.scope, name, value),
        }
    }

    /// Runs a process to its end, and gives its status.
    pub fn run_process(&mut self, process: Process, module: &Module) -> Value {
        let scope = process.scope;
        let parent = std::mem::replace(&mut self.process, process);
        let tolerance = std::mem::take(&mut self.tolerance);
        let mut io = self.io.clone();
        (io.output.is_inherited, io.error.is_inherited) = (true, true);
        let status = self.within(scope, |machine| {
            machine.with_io(io, |machine| {
                let status = machine.until_exit(scope, &module.body.at, |machine| machine.run_main(module));
                machine.run_exit_trap(status, &module.body.at)
            })
        });
        self.scopes[scope].has_ended = true;
        (self.process, self.tolerance) = (parent, tolerance);
        status
    }

    fn run_main(&mut self, module: &Module) -> Value {
        if self.process.language == Language::Shell {
            let arguments = self.process.arguments.iter().skip(1).cloned().collect();
            self.bind("@", Value::list(arguments), Binding::Local);
            self.state.status = Value::Unset;
            self.run_startup_files(&module.body.at);
            return self.run_module(module);
        }
        self.landing(&JumpKind::Return, |machine| machine.run_module(module));
        self.run_deferred(0);
        let end = module.body.at.text().trim_end().len() + module.body.at.start;
        let code = self.process_variable(Self::EXIT_CODE);
        self.as_status(&code, &module.body.at.with(end..end), Termination::End)
    }

    fn run_startup_files(&mut self, at: &Span) {
        let home = self.context.variables.get("HOME").map(Path::new);
        let profile = self
            .process
            .interpreter
            .profiles
            .iter()
            .filter_map(|name| Some(home?.join(name)))
            .find(|path| path.is_file());
        let named = self.process.environment.get("BASH_ENV").filter(|_| !self.process.interpreter.is_posix).cloned();
        let named = named.and_then(|path| self.resolve(&path)).map(|(_, path)| path).filter(|path| path.is_file());
        for path in profile.into_iter().chain(named) {
            self.source(&path, at);
        }
        for (name, is_on) in ["e", "pipefail"].into_iter().zip(self.process.interpreter.options) {
            if is_on {
                self.set_option(name, true);
            }
        }
    }

    /// Calls the callbacks that have been deferred since there were this many.
    pub fn run_deferred(&mut self, since: usize) {
        for (callback, at) in self.process.deferred.split_off(since.min(self.process.deferred.len())) {
            let value = self.call_with(&callback, [], &at);
            self.note_mask(&value, crate::MaskKind::Returned, &at);
        }
    }

    /// Runs a process or a subshell whose scope this is, and joins every way that it ends.
    pub fn until_exit(&mut self, scope: ScopeId, at: &Span, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let mark = self.jumps.len();
        let value = body(self);
        let mut outcomes = Vec::new();
        let end = self.suspend();
        for jump in self.jumps.split_off(mark) {
            self.follow(Some(jump.state), &mut outcomes, |machine| match jump.kind {
                JumpKind::Throw(_) => machine.crash(jump.value, &jump.at),
                _ => machine.as_status(&jump.value, &jump.at, Termination::End),
            });
        }
        self.follow(end, &mut outcomes, |machine| machine.as_status(&value, at, Termination::End));
        // A trap on EXIT still reads the variables of the shell's own scope.
        let first = scope + usize::from(scope == self.process.scope && self.process.has_exit_trap);
        self.scopes[first..].iter_mut().for_each(|scope| scope.has_ended = true);
        self.join(outcomes)
    }

    /// Evaluates a module in the current scope, and records what its front end found wrong.
    pub fn run_module(&mut self, module: &Module) -> Value {
        let language = self.process.language;
        let mut note = |at: &Span, kind| {
            if !self.facts.syntax_faults.iter().rev().take(256).any(|fault| fault.at == *at) {
                self.facts.syntax_faults.push(SyntaxFault { at: at.clone(), language, kind });
            }
        };
        module.unparsed.iter().for_each(|at| note(at, SyntaxFaultKind::Unparsed));
        for (at, construct, fatal) in module.bashisms.iter().filter(|_| self.process.interpreter.is_posix).take(64) {
            note(at, SyntaxFaultKind::Bashism { construct, fatal: *fatal });
        }
        module.unparsed.iter().for_each(|at| self.note_gap(GapKind::Unparsed, at));
        module.too_deep.iter().for_each(|at| self.note_gap(GapKind::Limit, at));
        self.evaluate(&module.body)
    }

    pub(super) fn run_command_line(&mut self, at: &Span) -> Value {
        self.refuel(at.text().len());
        let process = self.child(Language::Shell, &[]);
        self.run_process(process, &front::lower(Language::Shell, &Code::of(at)))
    }

    /// Lowers code that is a value of the running program, with a placeholder for each unknown part.
    pub fn lower_embedded<T>(&mut self, code: &Value, at: &Span, lower: impl FnOnce(&Code) -> T) -> T {
        let mut pieces = Vec::new();
        let mut text = String::new();
        let whole = [Piece::Value(code.clone(), at.clone())];
        for piece in if let Value::Text(code) = code { &code.items[..] } else { &whole } {
            pieces.push((text.len(), piece.at().clone()));
            match piece {
                Piece::Literal(literal, _) => text.push_str(literal),
                Piece::Value(value, _) if value.spelling().is_some() => text.push_str(&value.sketch()),
                _ => {
                    text.push_str(&format!("{HOLE}{}_", self.holes.len()));
                    self.holes.push(Value::text(vec![piece.clone()]));
                }
            }
        }
        self.spend(text.len() / 16);
        lower(&Code { text: &text, pieces, whole: at.clone() })
    }

    /// Notes any text from the payload that is pasted into code.
    pub fn note_evaluation(&mut self, code: &Value, at: &Span) {
        let whole = [Piece::Value(code.clone(), at.clone())];
        for piece in if let Value::Text(code) = code { &code.items[..] } else { &whole } {
            if let Piece::Value(value, at) = piece
                && let Some(field) = value.origin().filter(|_| !value.is_safe()).and_then(|data| data.subject.field())
            {
                self.facts.evaluations.push(Evaluation {
                    at: at.clone(),
                    field: field.to_owned(),
                    kind: EvaluationKind::Code,
                });
            }
        }
    }

    fn hole_at(&self, text: &str) -> Option<(usize, Value)> {
        let (number, _) = text.strip_prefix(HOLE)?.split_once('_')?;
        Some((HOLE.len() + number.len() + 1, self.holes.get(number.parse::<usize>().ok()?)?.clone()))
    }

    pub(super) fn hole_named(&self, name: &str) -> Option<Value> {
        self.hole_at(name).map(|(_, value)| value)
    }

    pub(super) fn with_holes_filled(&self, literal: Value) -> Value {
        if self.holes.is_empty() || !literal.sketch().contains(HOLE) {
            return literal;
        }
        literal.filled(&['_'], &mut |text, _| self.hole_at(text))
    }

    /// An environment variable, which the process may have inherited a value for.
    pub fn environment_variable(&mut self, name: &str, at: &Span) -> Value {
        match self.process.environment.get(name).cloned() {
            // The value is not written anywhere, so it counts as written here.
            Some(value) if self.context.variables.contains_key(name) => {
                value.spelling().map_or(value, |text| Value::literal(&text, at))
            }
            Some(value) => self.settled(&value),
            None => self.outside(name, at),
        }
    }

    /// A variable or an argument that nothing in the command sets.
    pub fn outside(&mut self, name: &str, at: &Span) -> Value {
        let (name, language) = (name.to_owned(), self.process.language);
        let data = Data { read: Some(self.facts.outside_reads.len()), ..Data::of(Subject::Outside(name.clone())) };
        self.facts.outside_reads.push(OutsideRead {
            name,
            at: at.clone(),
            language,
            has_fallback: false,
            parsed: false,
        });
        data.into()
    }

    /// The working directory, if it is known.
    pub fn directory(&mut self) -> Option<PathBuf> {
        let mut known = None;
        self.process_variable(DIRECTORY).for_each_leaf(&mut |leaf| match leaf {
            Value::Unset => _ = known.get_or_insert_with(|| self.context.directory.clone()),
            _ => known = leaf.spelling().map(PathBuf::from).or(known.take()),
        });
        known
    }

    /// The project's folder, which is also taken for the root of its repository.
    pub fn project(&self) -> PathBuf {
        self.context.variables.get("CLAUDE_PROJECT_DIR").map_or_else(|| self.context.directory.clone(), PathBuf::from)
    }

    pub fn is_anchored(&mut self) -> bool {
        self.process_variable(ANCHORED).any_leaf(&|leaf| matches!(leaf, Value::Bool(true)))
    }

    /// Moves to another directory, and says whether it is known to exist.
    pub fn change_directory(&mut self, to: &Value, at: &Span) -> bool {
        let found = self.resolve(to);
        if found.as_ref().is_none_or(|(written, _)| Path::new(written).has_root()) {
            self.set_process_variable(ANCHORED, Value::Bool(true));
        }
        let directory =
            found.as_ref().map_or_else(Value::unknown, |(_, path)| Value::literal(&path.to_string_lossy(), at));
        self.set_process_variable(DIRECTORY, directory);
        found.is_some_and(|(_, path)| path.is_dir())
    }

    /// A path as it is spelt, and the file that it names. Of several spellings, one that names something is taken.
    pub fn resolve(&mut self, path: &Value) -> Option<(String, PathBuf)> {
        let (spellings, is_all) = self.spellings(path);
        let mut first = None;
        for spelling in spellings.into_iter().filter(|spelling| !spelling.is_empty()) {
            let base = if Path::new(&spelling).has_root() { Some(PathBuf::new()) } else { self.directory() };
            let path = normalized(&base.clone().unwrap_or_else(|| self.project()).join(&spelling));
            let stand_ins =
                self.context.stand_ins.iter().filter_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
            if let Some(found) = std::iter::once(path.clone()).chain(stand_ins).find(|path| path.exists()) {
                return Some((spelling, found));
            }
            first = first.or(base.map(|_| (spelling, path)));
        }
        first.filter(|_| is_all)
    }
}
