//! The one small language that every front end lowers to. Statements are expressions, and each has a span.

use std::sync::Arc;

use crate::{Expansion, Language, PatternKind, Span};

pub(crate) type Name = Arc<str>;

/// A lowered script.
#[derive(Debug)]
pub(crate) struct Module {
    pub body: Node,
    /// Where the parser first lost its way.
    pub unparsed: Option<Span>,
    /// Where code was left out for being nested too deeply.
    pub too_deep: Option<Span>,
    /// Syntax that only bash knows: where, its name, and whether dash stops at it.
    pub bashisms: Vec<(Span, &'static str, bool)>,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub at: Span,
    pub kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Null,
    /// No value at all: `undefined`, or jq's `empty`.
    Nothing,
    Bool(bool),
    Number(f64),
    Literal(Name),
    /// A regular expression's source, and whether it ignores case.
    Regex(Name, bool),
    Template(Vec<Node>),
    List(Vec<Node>),
    /// Keys with values. An entry without a key spreads its value.
    Map(Vec<(Option<Node>, Node)>),
    Spread(Box<Node>),
    Name(Name),
    Member(Box<Node>, Box<Node>, Access),
    Call(Box<Call>),
    Function(Arc<Function>),
    Class(Box<Class>),
    /// A target, its value, and where a name that it binds lives.
    Assign(Box<Node>, Box<Node>, Binding),
    /// A target with the value that it takes when there is none.
    Defaulted(Box<Node>, Box<Node>),
    /// Makes a name mean the one of an outer scope.
    Outer(Name),
    Not(Box<Node>),
    And(Vec<Node>),
    Or(Vec<Node>),
    Binary(Operator, Box<Node>, Box<Node>),
    /// Its value is that of its last statement.
    Block(Vec<Node>),
    /// A call whose result is not used.
    Discard(Box<Node>),
    /// Conditions with their bodies, and what runs if none holds.
    If(Vec<(Node, Node)>, Option<Box<Node>>),
    /// Binds a target to each item. Its value is the list of the body's values.
    For(Box<[Node; 3]>),
    /// A condition and a body.
    While(Box<[Node; 2]>),
    /// A body that `break` leaves.
    Switch(Box<Node>),
    Try(Box<Try>),
    Return(Option<Box<Node>>),
    Break,
    Continue,
    /// The error's class, if it is named, and its message.
    Throw(Option<Name>, Box<Node>),
    /// A module by the name that the language gives it.
    Import(Name),
    /// Copies every name of a module.
    ImportAll(Box<Node>),
    /// jq's `|`: the second is evaluated with the first as `.`.
    Pipe(Box<[Node; 2]>),
    /// Something that is not modelled. Its operands are evaluated, and its value derives from theirs.
    Opaque(Vec<Node>),
    Shell(Box<Shell>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Python's `a.b`, which never reads a key.
    Attribute,
    /// Python's `a[b]`, which raises an error if there is no such key.
    Required,
    /// JavaScript's and jq's, which give nothing if there is no such key.
    Optional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    /// In the current function.
    Local,
    /// Wherever it is already bound.
    Nearest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equals,
    /// The left is an item, a key or a substring of the right.
    In,
    Less,
    Greater,
    Add,
    Multiply,
    /// Also joins paths.
    Divide,
    /// Also fills in a format.
    Remainder,
    /// Also merges maps.
    Union,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub callee: Node,
    pub arguments: Vec<Node>,
    /// A keyword without a name spreads a map.
    pub keywords: Vec<(Option<Node>, Node)>,
}

#[derive(Debug)]
pub(crate) struct Function {
    /// Targets. A spread takes the remaining arguments.
    pub parameters: Vec<Node>,
    pub body: Node,
    pub language: Language,
    /// Whether the object that it is called on is its first argument, as in Python.
    pub takes_receiver: bool,
    /// Whether reading it as a member calls it.
    pub is_getter: bool,
    /// Whether it is declared `async` in JavaScript.
    pub is_async: bool,
}

#[derive(Debug)]
pub(crate) struct Class {
    pub base: Option<Node>,
    pub body: Node,
    /// The fields that a constructor fills in order, if the class has none of its own.
    pub fields: Vec<Name>,
}

#[derive(Debug)]
pub(crate) struct Try {
    pub body: Node,
    pub handlers: Vec<Handler>,
    /// Runs after a body that raised nothing.
    pub otherwise: Option<Node>,
    pub finally: Option<Node>,
}

#[derive(Debug)]
pub(crate) struct Handler {
    pub at: Span,
    /// The keyword and the classes after it.
    pub head: Span,
    /// Empty if it takes everything.
    pub classes: Vec<Name>,
    pub target: Option<Node>,
    pub body: Node,
}

/// What only a shell has. The value of a command is its exit status.
#[derive(Debug)]
pub(crate) enum Shell {
    Command(Command),
    Pipeline(Vec<Node>),
    Subshell(Node),
    Background(Node),
    /// `$( … )`
    Capture(Node),
    Redirected(Node, Vec<Redirect>),
    /// Sets `$?`. If the flag is set, a failure also sets off `set -e` and a trap on `ERR`.
    Settle(Node, bool),
    Export(Name),
    Parameter(Parameter),
    /// Words, split into a list.
    Words(Vec<Word>),
    /// A subject and a pattern.
    Match(Node, Node, PatternKind),
    /// Text in a pattern that stands for itself.
    Quoted(Node),
    /// Whether a file exists.
    Exists(Node),
    /// `[ -p /dev/stdin ]`
    InputIsPipe,
    /// `((name++))`, whose status is a failure when the count was zero.
    Increment(Name),
}

#[derive(Debug)]
pub(crate) struct Command {
    /// The variables that are set for this command alone.
    pub environment: Vec<(Name, Node)>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub(crate) struct Word {
    pub value: Node,
    pub expansions: Vec<Expansion>,
    /// Whether it is one unquoted expansion, which the shell splits at blanks.
    pub splits: bool,
    pub is_glob: bool,
}

#[derive(Debug)]
pub(crate) struct Redirect {
    pub at: Span,
    pub descriptor: u32,
    pub kind: RedirectKind,
    pub target: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RedirectKind {
    ReadFile,
    /// A heredoc, a here-string or `< <(…)`.
    ReadText,
    WriteFile,
    Duplicate,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: Name,
    /// The element; `@` for all of them.
    pub index: Option<Node>,
    pub modifier: Modifier,
}

#[derive(Debug)]
pub(crate) enum Modifier {
    None,
    /// `:-`
    Default(Node),
    /// `:+`
    Alternate(Node),
    Length,
    Keys,
    /// `#`, `##`, `%` or `%%`, with the pattern.
    Trim(&'static str, Node),
    /// What follows the first `/`, as it is written.
    Replace(Name),
    FoldCase,
    Other,
}

impl Node {
    pub fn new(at: &Span, kind: Kind) -> Self {
        Self { at: at.clone(), kind }
    }

    pub fn literal(at: &Span, text: &str) -> Self {
        Self::new(at, Kind::Literal(text.into()))
    }

    pub fn name(at: &Span, name: &str) -> Self {
        Self::new(at, Kind::Name(name.into()))
    }

    pub fn shell(at: &Span, shell: Shell) -> Self {
        Self::new(at, Kind::Shell(Box::new(shell)))
    }

    pub fn member(at: &Span, object: Self, key: Self, access: Access) -> Self {
        Self::new(at, Kind::Member(Box::new(object), Box::new(key), access))
    }

    pub fn call(at: &Span, callee: Self, arguments: Vec<Self>) -> Self {
        Self::new(at, Kind::Call(Box::new(Call { callee, arguments, keywords: Vec::new() })))
    }

    pub fn assign(at: &Span, target: Self, value: Self, binding: Binding) -> Self {
        Self::new(at, Kind::Assign(Box::new(target), Box::new(value), binding))
    }

    pub fn binary(at: &Span, operator: Operator, left: Self, right: Self) -> Self {
        Self::new(at, Kind::Binary(operator, Box::new(left), Box::new(right)))
    }

    pub fn negated(self) -> Self {
        Self { at: self.at.clone(), kind: Kind::Not(Box::new(self)) }
    }

    /// An operator as Python, JavaScript, jq and shell arithmetic all spell it.
    pub fn operation(at: &Span, operator: &str, left: Self, right: Self) -> Self {
        let (operator, negated) = match operator {
            "==" | "===" | "is" => (Operator::Equals, false),
            "!=" | "!==" | "is not" => (Operator::Equals, true),
            "in" => (Operator::In, false),
            "not in" => (Operator::In, true),
            "<" => (Operator::Less, false),
            ">=" => (Operator::Less, true),
            ">" => (Operator::Greater, false),
            "<=" => (Operator::Greater, true),
            "+" => (Operator::Add, false),
            "*" => (Operator::Multiply, false),
            "/" => (Operator::Divide, false),
            "%" => (Operator::Remainder, false),
            "|" => (Operator::Union, false),
            "&&" | "and" => return Self::new(at, Kind::And(vec![left, right])),
            "||" | "or" | "??" | "//" => return Self::new(at, Kind::Or(vec![left, right])),
            _ => return Self::new(at, Kind::Opaque(vec![left, right])),
        };
        let node = Self::binary(at, operator, left, right);
        if negated { node.negated() } else { node }
    }
}
