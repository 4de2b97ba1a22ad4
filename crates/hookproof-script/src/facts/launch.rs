//! What is started, and what is read to find out more.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{Language, Source, Span};

/// A script that the command reaches.
#[derive(Clone, Debug)]
pub struct ScriptFile {
    /// Its path, absolute and without `.` or `..`. Symbolic links are not resolved.
    pub path: PathBuf,
    /// Its text.
    pub source: Arc<Source>,
    /// The language that it was read as; `None` if there is no front end for it.
    pub language: Option<Language>,
    /// How it is first reached.
    pub reach: Reach,
    /// The command or import that first reaches it.
    pub from: Span,
    /// Its first use of CommonJS (`require`, `module.exports`, `__dirname`) that it does not define itself.
    pub commonjs: Option<Span>,
    /// Its first `import` statement, which makes JavaScript an ES module.
    pub first_import: Option<Span>,
}

/// How a script is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// As a process of its own.
    Run,
    /// By `source` or `.`.
    Sourced,
    /// By `import` or `require`.
    Imported,
}

/// A program that is started, or a file that is sourced. Shell builtins and functions are not launches.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The whole command.
    pub at: Span,
    /// Programs that only start the next one, outermost first: `env`, `timeout`, `uv`, `npx`.
    pub wrappers: Vec<Word>,
    /// What the wrappers start: an interpreter, a script by its path, `source`, or any other program.
    pub program: Word,
    /// Whether a wrapper supplies the program, as `uv run` and `npx` do, so that it needs no run bit or place on `PATH`.
    pub supplied: bool,
    /// The file that an interpreter or `source` is given. `None` when `program` is itself the script.
    pub script: Option<Word>,
    /// The words after the program, or after the script if there is one.
    pub arguments: Vec<Word>,
    /// Whether the handler's own command holds it, rather than a script.
    pub in_command: bool,
    /// Whether an earlier test asked if the program is installed or the script exists.
    pub guarded: bool,
    /// Whether it is started on some paths only.
    pub conditional: bool,
    /// Whether its failure is expected: it stands in a condition, before `||`, or in a `try`.
    pub failure_handled: bool,
    /// Whether it is handed the payload, or text taken from it.
    pub gets_payload: bool,
    /// Whether the hook goes on without waiting for it.
    pub background: bool,
    /// Whether it shares the hook's standard output or error.
    pub holds_output: bool,
}

impl Launch {
    /// The word that names the code to run: the script if there is one, else the program.
    pub fn target(&self) -> &Word {
        self.script.as_ref().unwrap_or(&self.program)
    }

    /// Whether it tests, builds or lints, so that its status is a verdict on the project.
    pub fn is_check(&self) -> bool {
        let mut arguments = self.arguments.iter().filter_map(|word| word.value.as_deref());
        let is_module = self.name().starts_with("python") && arguments.next() == Some("-m");
        let name = if is_module { arguments.next().unwrap_or_default() } else { self.name() };
        let changes = |word: &str| {
            ["format", "fmt", "install", "--write", "--fix", "-w", "-a", "-A", "ci", "add"].contains(&word)
        };
        let is_formatter = matches!(name, "prettier" | "black" | "isort") && !self.at.text().contains("--check");
        self.script.is_none() && crate::library::is_talkative(name) && !is_formatter && !arguments.any(changes)
    }

    /// The program's name without its folder; empty if it is known only at run time.
    pub fn name(&self) -> &str {
        self.program.value.as_deref().and_then(|value| value.rsplit('/').next()).unwrap_or_default()
    }
}

/// One word of a command.
#[derive(Clone, Debug)]
pub struct Word {
    /// The word as it is written, quotes included.
    pub at: Span,
    /// Its value, if that is known. A `~` that the shell does not expand is still there.
    pub value: Option<String>,
    /// The file that it names, whether or not that exists. `None` for an unknown word, an argument, and a program
    /// to be sought on `PATH`.
    pub path: Option<PathBuf>,
    /// Whether `path` rests on the directory in which the hook happens to start.
    pub relative: bool,
    /// The variables that are written in it.
    pub expansions: Vec<Expansion>,
}

/// A variable in a shell word.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// Its name.
    pub name: String,
    /// `$NAME` or `${NAME…}`.
    pub at: Span,
    /// Whether double quotes keep its value in one piece.
    pub quoted: bool,
}

/// Code that runs but was not read.
#[derive(Clone, Debug)]
pub struct Gap {
    /// Where it is reached.
    pub at: Span,
    /// Why it was not read.
    pub kind: GapKind,
}

/// Why code was not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// The file is missing or cannot be opened.
    Unreadable(PathBuf),
    /// A binary, or a language without a front end.
    Foreign(String),
    /// A program that gets the payload or decides the exit status, and whose code is not at hand.
    Program(String),
    /// Which code runs is known only at run time.
    Dynamic,
    /// The parser lost its way.
    Unparsed,
    /// The code is larger, deeper or more repetitive than the analysis allows.
    Limit,
}

impl std::fmt::Display for GapKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unreadable(path) => write!(formatter, "{} cannot be read", path.display()),
            Self::Foreign(name) => write!(formatter, "{name} is not shell, Python, JavaScript or TypeScript"),
            Self::Program(name) => write!(formatter, "the code of {name} is not at hand"),
            Self::Dynamic => formatter.write_str("the code to run is chosen at run time"),
            Self::Unparsed => formatter.write_str("part of the script could not be parsed"),
            Self::Limit => formatter.write_str("the script is too large or too deeply nested"),
        }
    }
}

/// Syntax that the interpreter will reject or misread.
#[derive(Clone, Debug)]
pub struct SyntaxFault {
    /// The offending text.
    pub at: Span,
    /// The language that it is read as.
    pub language: Language,
    /// What is wrong.
    pub kind: SyntaxFaultKind,
}

/// What is wrong with a piece of syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxFaultKind {
    /// The parser rejects it. For shell that is a verdict; the other grammars may lag behind their languages.
    Unparsed,
    /// Bash syntax in code that `sh` runs.
    Bashism {
        /// The construct, as a person would name it: `[[ ]]`, `<<<`, `source`.
        construct: &'static str,
        /// Whether dash stops with status 2, rather than go on with something else than was meant.
        fatal: bool,
    },
}
