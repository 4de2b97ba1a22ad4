//! What is read, and what is asked of it.

use std::path::PathBuf;

use crate::{Language, Span};

/// A read of the hook's standard input.
#[derive(Clone, Debug)]
pub struct StdinRead {
    /// The read, or for [`StdinReadKind::Device`] the path or redirection.
    pub at: Span,
    /// The language that it is written in.
    pub language: Language,
    /// How it goes.
    pub kind: StdinReadKind,
}

/// How a read of standard input goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StdinReadKind {
    /// It gets the payload.
    First,
    /// It gets nothing, because this earlier read took it all.
    Again(Span),
    /// It opens `/dev/stdin` or the like by name.
    Device,
    /// It gets nothing, because the interpreter's standard input is this heredoc, which holds the program.
    Displaced(Span),
    /// It only asks whether standard input is a pipe, which a socket is not.
    PipeTest,
    /// It looks at what a listener gathers, before the listener has had its turn.
    TooEarly,
}

/// A read of one field of the payload.
#[derive(Clone, Debug)]
pub struct FieldRead {
    /// Its keys joined by dots, as in `tool_input.command`. The fields above it have reads of their own.
    pub field: String,
    /// The last key, without quotes.
    pub at: Span,
    /// The expression that reads it.
    pub expression: Span,
    /// Whether the script crashes if the field is absent.
    pub required: bool,
    /// Whether a test looks at its value.
    pub tested: bool,
    /// Other reads that stand in for it, or that it stands in for, as indexes into `Facts::field_reads`.
    pub alternatives: Vec<usize>,
    /// The tool that the script has made sure of by then, if any.
    pub tool: Option<String>,
    /// Why it cannot give the field, however that is named.
    pub mistake: Option<ReadMistake>,
}

/// A way to ask for a field that never gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadMistake {
    /// The payload is still text.
    Unparsed,
    /// The payload is still a promise.
    Unawaited,
    /// Python's `payload.key`, which a dictionary does not have.
    Attribute,
}

/// A read of an environment variable or an argument that nothing in the command sets.
#[derive(Clone, Debug)]
pub struct OutsideRead {
    /// The variable's name, or an argument's number as in `1`.
    pub name: String,
    /// The whole expression, as in `${NAME:-}` or `os.environ.get("NAME")`.
    pub at: Span,
    /// The language that it is written in.
    pub language: Language,
    /// Whether something from the payload stands in for it when it is empty.
    pub has_fallback: bool,
    /// Whether it is parsed as JSON.
    pub parsed: bool,
}

impl OutsideRead {
    /// Whether it reads an argument rather than a variable.
    pub fn is_argument(&self) -> bool {
        self.name.starts_with(|first: char| first.is_ascii_digit())
    }
}

/// Text from the payload that is run as code.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// Where the text goes in.
    pub at: Span,
    /// The field that it comes from.
    pub field: String,
    /// How it is run.
    pub kind: EvaluationKind,
}

/// How text comes to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvaluationKind {
    /// It is pasted into a program: `eval`, `sh -c`, `python -c`, `shell=True`, `execSync`.
    Code,
    /// It is an unquoted argument, which the shell splits and globs.
    Unquoted,
}

/// A question about a value that is known only at run time.
#[derive(Clone, Debug)]
pub struct Test {
    /// The expression or command that asks.
    pub at: Span,
    /// Where the value comes from.
    pub subject: Subject,
    /// What is asked.
    pub check: Check,
}

impl Test {
    /// The pattern that is tested, if this is such a test.
    pub fn pattern(&self) -> Option<&Pattern> {
        match &self.check {
            Check::Matches(pattern) => Some(pattern),
            _ => None,
        }
    }
}

/// Where a value that is known only at run time comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    /// The payload.
    Payload {
        /// The field's keys joined by dots; empty for the whole payload.
        field: String,
        /// Whether it is a word, a line, a file name or some other piece of the field rather than all of it.
        piece: bool,
        /// Whether backslashes have been turned into slashes, or the folders cut off.
        portable: bool,
    },
    /// An environment variable, or by its number an argument, that nothing in the command sets.
    Outside(String),
    /// The output or exit status of a program.
    Program(String),
    /// A file, with its path if that is known.
    File(Option<PathBuf>),
    /// The message of an error that was caught.
    Error,
    /// Anything else.
    #[default]
    Unknown,
}

impl Subject {
    /// The payload's field, if the value comes from one.
    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Payload { field, .. } => Some(field),
            _ => None,
        }
    }
}

/// What a test asks.
#[derive(Clone, Debug)]
pub enum Check {
    /// Does it match? A list of patterns makes one test for each.
    Matches(Pattern),
    /// Is it set, not empty, true?
    Present,
    /// Does the file that it names exist?
    Exists,
    /// Is the program on `PATH`?
    Installed,
    /// Does the program exit with status 0?
    Succeeds,
    /// Is the number past some bound?
    Exceeds,
    /// Is an error raised, and taken by this one of `Facts::catches`?
    Raises(usize),
    /// Anything else.
    Other,
}

/// What a value is matched against.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// The pattern as its engine receives it.
    pub text: String,
    /// Where it is written.
    pub at: Span,
    /// How it is matched.
    pub kind: PatternKind,
    /// Whether case is ignored, by a flag or because the value was folded first.
    pub ignore_case: bool,
    /// Whether the value was put in lower case first and no flag ignores case, so that a capital never matches.
    pub lowered: bool,
    /// The encoder that has left the value in JSON's quotes, as `jq` does without `-r`.
    pub quoted_by: Option<Span>,
}

impl Pattern {
    pub(crate) fn new(text: String, at: Span, kind: PatternKind, ignore_case: bool) -> Self {
        Self { text, at, kind, ignore_case, lowered: false, quoted_by: None }
    }
}

/// How a pattern is matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternKind {
    /// The value is this text.
    Equals,
    /// The value holds this text.
    Contains,
    /// The value starts with this text.
    Prefix,
    /// The value ends with this text.
    Suffix,
    /// The whole value matches this shell pattern, in which `*` crosses slashes and a backslash quotes.
    Glob,
    /// The value holds a match. Where the call anchors it (`re.match`, `grep -x`), the text has the anchors added.
    Regex(Dialect),
    /// `grep` takes it for an option, because it starts with a dash.
    MistakenOption,
}

/// A family of regular expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// POSIX basic, as in plain `grep`.
    Basic,
    /// POSIX extended, as in `grep -E` and bash's `=~`.
    Extended,
    /// Perl's and its near relatives, as in `grep -P` and `jq`.
    Perl,
    /// Python's `re`.
    Python,
    /// ECMAScript.
    JavaScript,
}
