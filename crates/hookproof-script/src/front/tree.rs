//! What the front ends over tree-sitter share.

use std::cell::{Cell, RefCell};

use tree_sitter::Parser;

use super::Code;
use crate::Span;
use crate::ir::{Kind, Module, Node};

pub(super) type Syntax<'a> = tree_sitter::Node<'a>;

/// Deeper syntax is left out, so that neither lowering nor dropping the result can overflow the stack.
const MAX_DEPTH: usize = 120;

pub(super) struct Tree<'a> {
    pub code: &'a Code<'a>,
    depth: Cell<usize>,
    too_deep: RefCell<Option<Span>>,
    rejected: RefCell<Option<Span>>,
}

pub(super) fn lower(code: &Code, grammar: &tree_sitter::Language, lower: fn(&Tree, Syntax) -> Node) -> Module {
    let mut parser = Parser::new();
    let Some(parsed) = parser.set_language(grammar).ok().and_then(|()| parser.parse(code.text, None)) else {
        return Module { unparsed: Some(code.whole.clone()), ..code.empty_module() };
    };
    let tree = Tree { code, depth: Cell::new(0), too_deep: RefCell::new(None), rejected: RefCell::new(None) };
    let root = parsed.root_node();
    let body = lower(&tree, root);
    let unparsed = root.has_error().then(|| tree.span(first_error(root))).or(tree.rejected.take());
    Module { body, unparsed, too_deep: tree.too_deep.take(), bashisms: Vec::new() }
}

fn first_error(mut syntax: Syntax) -> Syntax {
    while let Some(child) = syntax.children(&mut syntax.walk()).find(Syntax::has_error) {
        syntax = child;
    }
    syntax
}

/// The named children, without comments.
pub(super) fn children(syntax: Syntax) -> Vec<Syntax> {
    syntax.named_children(&mut syntax.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// The operands of a chain such as `a + b + c`, which the grammar nests to the left however long it is.
pub(super) fn chain<'a>(mut syntax: Syntax<'a>, operator: &str) -> Vec<Syntax<'a>> {
    let mut operands = Vec::new();
    while syntax.child_by_field_name("operator").is_some_and(|found| found.kind() == operator)
        && let (Some(left), Some(right)) = (syntax.child_by_field_name("left"), syntax.child_by_field_name("right"))
    {
        operands.push(right);
        syntax = left;
    }
    operands.push(syntax);
    operands.reverse();
    operands
}

impl Tree<'_> {
    pub fn span(&self, syntax: Syntax) -> Span {
        self.code.span(syntax.byte_range())
    }

    pub fn text(&self, syntax: Syntax) -> &str {
        self.code.text.get(syntax.byte_range()).unwrap_or_default()
    }

    pub fn node(&self, syntax: Syntax, kind: Kind) -> Node {
        Node { at: self.span(syntax), kind }
    }

    /// The text of a name as a string.
    pub fn literal(&self, syntax: Syntax) -> Node {
        self.node(syntax, Kind::Literal(self.text(syntax).into()))
    }

    pub fn name(&self, syntax: Syntax) -> Node {
        self.node(syntax, Kind::Name(self.text(syntax).into()))
    }

    pub fn number(&self, syntax: Syntax) -> Kind {
        self.text(syntax).replace('_', "").parse().map_or(Kind::Opaque(Vec::new()), Kind::Number)
    }

    /// Notes syntax that the grammar takes and the language does not.
    pub fn reject(&self, syntax: Syntax) -> Kind {
        self.rejected.borrow_mut().get_or_insert_with(|| self.span(syntax));
        Kind::Null
    }

    /// Lowers one level of nesting, unless there are too many already.
    pub fn nested(&self, syntax: Syntax, lower: impl FnOnce() -> Kind) -> Node {
        if self.depth.get() >= MAX_DEPTH {
            self.too_deep.borrow_mut().get_or_insert_with(|| self.span(syntax));
            return self.node(syntax, Kind::Opaque(Vec::new()));
        }
        self.depth.set(self.depth.get() + 1);
        let kind = lower();
        self.depth.set(self.depth.get() - 1);
        self.node(syntax, kind)
    }

    /// A chain of one operator. Sums of more than two operands are always text in practice.
    pub fn operation(&self, syntax: Syntax, lower: fn(&Self, Syntax) -> Node) -> Kind {
        let operator = syntax.child_by_field_name("operator").map_or("", |operator| operator.kind());
        let operands = chain(syntax, operator);
        let is_long = operands.len() > 8;
        let mut operands = operands.into_iter().map(|operand| lower(self, operand));
        match operator {
            "&&" | "and" => Kind::And(operands.collect()),
            "||" | "or" | "??" => Kind::Or(operands.collect()),
            "+" if is_long => Kind::Template(operands.collect()),
            // jq's fallback is Python's whole division.
            _ if is_long || operator == "//" => Kind::Opaque(operands.collect()),
            _ => {
                let at = self.span(syntax);
                let first = operands.next().unwrap_or_else(|| Node::new(&at, Kind::Nothing));
                operands.fold(first, |left, right| Node::operation(&at, operator, left, right)).kind
            }
        }
    }
}
