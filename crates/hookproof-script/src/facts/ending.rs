//! What is written, what can go wrong, and how the command ends.

use std::path::PathBuf;

use crate::{Language, Span, Text};

/// One way through the command, from its start to its exit.
#[derive(Clone, Debug)]
pub struct Ending {
    /// The exit status that Claude Code gets.
    pub status: Status,
    /// How that status comes about.
    pub termination: Termination,
    /// The statement that sets it.
    pub at: Span,
    /// Where its number is written, which may be far from `at`: a `return 2`, a constant.
    pub literal: Option<Span>,
    /// The outcomes of tests that lead here, the nearest last. Of a long run of failed tests only a few are kept.
    pub conditions: Vec<Condition>,
    /// What is written on the way, as indexes into `Facts::writes`.
    pub writes: Vec<usize>,
    /// The statements on the way that exit with status 2, from the hook or from a process or subshell under it.
    pub exits_two: Vec<Span>,
}

/// An exit status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// This number.
    Code(i32),
    /// Whatever this program exits with when it fails.
    FailureOf(String),
    /// It is known only at run time.
    Unknown,
}

/// How an exit status comes about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    /// The script asks for it.
    Exit,
    /// The script runs to its end. In shell, the status is then the last command's.
    End,
    /// The script raises an error that nothing catches.
    Raise,
    /// A command fails under `set -e`.
    Errexit,
}

/// The outcome of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// An index into `Facts::tests`.
    pub test: usize,
    /// The test's answer.
    pub holds: bool,
    /// Whether this answer is needed, rather than one of several that lead the same way.
    pub required: bool,
}

/// Where written text ends up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// The hook's standard output.
    Stdout,
    /// The hook's standard error.
    Stderr,
    /// `/dev/stderr`, `/dev/stdout` or `/dev/tty`, opened by name.
    Device,
    /// A file, or `/dev/null`.
    Elsewhere,
}

/// Text that is written.
#[derive(Clone, Debug)]
pub struct Write {
    /// The call or command that writes.
    pub at: Span,
    /// The name of the function or command, as in `console.log` or `echo`.
    pub writer: Span,
    /// The language that it is written in.
    pub language: Language,
    /// Where the text ends up.
    pub stream: Stream,
    /// The redirection that decides that, if it names a device or is applied to the script from outside.
    pub diverted: Option<Span>,
    /// The text.
    pub text: Text,
    /// How many times the loops round it are known to run.
    pub repeats: usize,
    /// The test that most closely decides whether it happens.
    pub condition: Option<Condition>,
}

/// A sleep.
#[derive(Clone, Debug)]
pub struct Wait {
    /// The call or command.
    pub at: Span,
    /// Its length, times the rounds that the loops round it are known to make.
    pub seconds: f64,
    /// Whether it happens on some paths only.
    pub conditional: bool,
    /// Whether the hook goes on without waiting for it.
    pub background: bool,
}

/// An operation that can crash the script. The analysis goes on past it as though it had worked.
#[derive(Clone, Debug)]
pub struct Hazard {
    /// The operation.
    pub at: Span,
    /// What can go wrong.
    pub kind: HazardKind,
    /// The handler that would take the error, as an index into `Facts::catches`.
    pub caught: Option<usize>,
    /// How many of `Facts::tests` come before it.
    pub tests_before: usize,
}

/// What can go wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HazardKind {
    /// The payload is parsed, and may be malformed.
    Parse,
    /// A field is taken for granted; an index into `Facts::field_reads`.
    Field(usize),
    /// A file that does not exist is opened, with no test before.
    MissingFile(PathBuf),
    /// A module outside the standard library and the project is imported.
    Import(String),
    /// A name is used that nothing defines, or under `set -u` a variable that nothing sets.
    Undefined(String),
    /// Under `set -e`, a search that finds nothing or a count that is zero ends the script.
    EmptyResult,
    /// A file is read, a program run or a request made, and its failure ends the script.
    Operation,
}

/// An error handler: `except`, `catch` or a trap on `ERR`.
#[derive(Clone, Debug)]
pub struct Catch {
    /// The handler, with its body.
    pub at: Span,
    /// The language that it is written in.
    pub language: Language,
    /// Whether it takes every kind of error.
    pub catches_all: bool,
    /// Whether the payload is parsed under it.
    pub covers_parse: bool,
    /// Whether it ends by giving an empty list or map in the place of what could not be had.
    pub gives_nothing: bool,
    /// The indexes of the `Facts::tests` that are made under it.
    pub covers_tests: std::ops::Range<usize>,
}

/// A construct that receives an exit status of 2 and may drop it.
#[derive(Clone, Debug)]
pub struct Mask {
    /// The statement that exits with status 2.
    pub exit: Span,
    /// The construct; [`MaskKind`] says which part.
    pub at: Span,
    /// What kind it is.
    pub kind: MaskKind,
}

/// The ways to drop an exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskKind {
    /// `|| true`, from the end of the command before it.
    Or,
    /// A later stage of a pipeline, from the end of the stage before it.
    Pipe,
    /// The command, subshell or pipeline whose status nothing looks at.
    Ignored,
    /// A `$(…)` whose status nothing looks at.
    Substitution,
    /// A command that runs in the background.
    Background,
    /// The head of a handler that catches the exit as though it were an error.
    Handler,
    /// A later statement that sets another status: in a `finally`, in a trap, or after `process.exitCode`.
    Overridden,
    /// The call of a function that returns 2, whose result is not made the exit status.
    Returned,
}
