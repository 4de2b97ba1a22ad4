//! The syntax tree of a command line.
//!
//! Offsets count bytes of the parsed text. Inside backticks that hold escapes, and in the substitutions of a `<<-`
//! here-document, they fall short by the bytes that were removed.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A list of pipelines: a whole command line, or the body of a compound command.
#[derive(Debug, Clone, Default)]
pub struct Script {
    /// In the order written.
    pub pipelines: Vec<Pipeline>,
}

/// Commands joined by `|`. A lone command is a pipeline of one.
#[derive(Debug, Clone)]
pub struct Pipeline {
    /// How it follows the pipeline before it.
    pub joint: Joint,
    /// Whether `!` inverts its status.
    pub negated: bool,
    /// Whether `&` ends it.
    pub background: bool,
    /// Never empty.
    pub commands: Vec<Command>,
    /// Where each command stands, with its redirects.
    pub spans: Vec<Range<usize>>,
}

/// What stands between two pipelines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Joint {
    /// `;`, `&`, a newline, or the start of the list.
    Then,
    /// `&&`
    And,
    /// `||`
    Or,
}

/// One stage of a pipeline.
#[derive(Debug, Clone)]
pub enum Command {
    /// A program with its arguments.
    Simple(SimpleCommand),
    /// A block, with the redirects that follow it.
    Compound(Compound, Vec<Redirect>),
    /// A function's definition: its name and its body.
    Function(String, Arc<Command>),
}

/// A command that holds other commands or an expression.
#[derive(Debug, Clone)]
pub enum Compound {
    /// `( … )`
    Subshell(Script),
    /// `{ …; }`
    Group(Script),
    /// `if`, with its `elif` and `else` parts.
    If {
        /// Each condition with the body that it guards.
        branches: Vec<(Script, Script)>,
        /// The `else` part, empty if there is none.
        otherwise: Script,
    },
    /// `while`, `until` and `for (( … ))`.
    While {
        /// Runs before each round.
        condition: Script,
        /// Runs in each round.
        body: Script,
    },
    /// `for` and `select`.
    For {
        /// Takes each value in turn.
        variable: String,
        /// The words after `in`; `None` stands for the positional parameters.
        values: Option<Vec<Word>>,
        /// Runs in each round.
        body: Script,
    },
    /// `case`
    Case {
        /// The word that is compared.
        subject: Word,
        /// Each arm's patterns with its body.
        arms: Vec<(Vec<Word>, Script)>,
    },
    /// `[[ … ]]`, as its words and operators.
    Test(Vec<Word>),
    /// `(( … ))`
    Arithmetic(Word),
}

/// Assignments, words and redirects; any of the three may be empty.
#[derive(Debug, Clone, Default)]
pub struct SimpleCommand {
    /// The command as written, without the bodies of its here-documents.
    pub raw: String,
    /// The `NAME=value` words before the program.
    pub assignments: Vec<Assignment>,
    /// The program and its arguments.
    pub words: Vec<Word>,
    /// Wherever among the words they stood.
    pub redirects: Vec<Redirect>,
}

/// `NAME=value` or `NAME+=value`.
#[derive(Debug, Clone)]
pub struct Assignment {
    /// The variable, without any subscript.
    pub name: String,
    /// Whether it is `+=`, or sets one element of an array.
    pub appends: bool,
    /// What follows the `=`.
    pub value: Word,
}

/// One redirection.
#[derive(Debug, Clone)]
pub struct Redirect {
    /// The descriptor written before the operator, if any.
    pub descriptor: Option<u32>,
    /// What it does.
    pub kind: RedirectKind,
    /// The word after the operator: a path, a descriptor, a here-string or a here-document's delimiter.
    pub target: Word,
    /// The offset of its descriptor or operator.
    pub start: usize,
    /// Filled in when the parser reaches the end of the line.
    pub(crate) body: Option<Arc<OnceLock<Word>>>,
}

impl Redirect {
    /// The text of a here-document.
    pub fn body(&self) -> Option<&Word> {
        self.body.as_ref()?.get()
    }
}

/// What a redirection does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RedirectKind {
    /// `<`
    Read,
    /// `>` and `>|`
    Write,
    /// `>>`
    Append,
    /// `&>`, and `>&` before a path
    WriteBoth,
    /// `&>>`
    AppendBoth,
    /// `<>`
    ReadWrite,
    /// `>&` before a descriptor or `-`
    DuplicateOutput,
    /// `<&`
    DuplicateInput,
    /// `<<` and `<<-`
    HereDocument,
    /// `<<<`
    HereString,
}

/// One word, before expansion.
#[derive(Debug, Clone, Default)]
pub struct Word {
    /// As written, quotes included.
    pub raw: String,
    /// Its pieces, in order.
    pub parts: Vec<Part>,
    /// The offset at which it starts.
    pub start: usize,
}

/// A piece of a word.
#[derive(Debug, Clone)]
pub struct Part {
    /// Literal text with its quotes and escapes removed, or an expansion as written.
    pub text: String,
    /// Whether quotes or a backslash keep it from being split and globbed.
    pub quoted: bool,
    /// `None` for literal text.
    pub expansion: Option<Box<Expansion>>,
}

/// A piece of a word whose value the shell works out.
#[derive(Debug, Clone)]
pub enum Expansion {
    /// `$name` and `${name…}`.
    Variable {
        /// The parameter: a name, a number or a special character.
        name: String,
        /// Whatever follows the name inside the braces, such as `:-default` or `[@]`.
        modifier: Word,
    },
    /// `$( … )` and backticks.
    Command(Script),
    /// `<( … )` and `>( … )`.
    Process(Script),
    /// `$(( … ))`
    Arithmetic(Word),
    /// The `( … )` of an array assignment.
    Array(Vec<Word>),
}

impl Word {
    /// The word with its quotes removed. Expansions stay as written.
    pub fn value(&self) -> String {
        self.parts.iter().map(|part| part.text.as_str()).collect()
    }

    /// The value, if the word holds no expansion. Globs, braces and `~` count as literal text.
    pub fn literal(&self) -> Option<String> {
        (!self.has_expansion()).then(|| self.value())
    }

    /// Whether it holds a variable, arithmetic or a substitution.
    pub fn has_expansion(&self) -> bool {
        self.expansions().next().is_some()
    }

    /// Whether working out its value runs a command.
    pub fn has_substitution(&self) -> bool {
        self.expansions().any(|expansion| match expansion {
            Expansion::Command(_) | Expansion::Process(_) => true,
            Expansion::Variable { modifier: word, .. } | Expansion::Arithmetic(word) => word.has_substitution(),
            Expansion::Array(words) => words.iter().any(Word::has_substitution),
        })
    }

    /// Whether it holds an unquoted `*`, `?` or `[…]`.
    pub fn has_glob(&self) -> bool {
        let is_glob =
            |text: &str| text.contains(['*', '?']) || text.find('[').is_some_and(|at| text[at..].contains(']'));
        self.parts.iter().any(|part| !part.quoted && part.expansion.is_none() && is_glob(&part.text))
    }

    /// Its outermost expansions.
    pub fn expansions(&self) -> impl Iterator<Item = &Expansion> {
        self.parts.iter().filter_map(|part| part.expansion.as_deref())
    }

    pub(crate) fn push_text(&mut self, text: &str, quoted: bool) {
        match self.parts.last_mut() {
            Some(last) if last.expansion.is_none() && last.quoted == quoted => last.text.push_str(text),
            _ => self.parts.push(Part { text: text.to_owned(), quoted, expansion: None }),
        }
    }
}
