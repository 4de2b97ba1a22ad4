//! Python.

use std::sync::Arc;

use super::tree::{Syntax, Tree, children};
use super::unescape;
use crate::Language;
use crate::ir::{Access, Binding, Call, Class, Function, Handler, Kind, Name, Node, Operator, Try};

/// Holds the subject of a `match`.
const SUBJECT: &str = "%subject";

pub(super) fn lower(tree: &Tree, syntax: Syntax) -> Node {
    tree.nested(syntax, || statement(tree, syntax).unwrap_or_else(|| expression(tree, syntax)))
}

fn field(tree: &Tree, syntax: Syntax, name: &str) -> Node {
    syntax.child_by_field_name(name).map_or_else(|| tree.node(syntax, Kind::Null), |child| lower(tree, child))
}

fn all(tree: &Tree, syntax: Syntax) -> Vec<Node> {
    children(syntax).into_iter().map(|child| lower(tree, child)).collect()
}

fn first(tree: &Tree, syntax: Syntax) -> Node {
    children(syntax).first().map_or_else(|| tree.node(syntax, Kind::Null), |child| lower(tree, *child))
}

fn bind(target: Node, value: Node) -> Kind {
    Kind::Assign(Box::new(target), Box::new(value), Binding::Local)
}

fn statement(tree: &Tree, syntax: Syntax) -> Option<Kind> {
    let at = || tree.span(syntax);
    Some(match syntax.kind() {
        "block" if syntax.named_child_count() == 0 => tree.reject(syntax),
        "print_statement" if !tree.text(syntax)["print".len()..].trim_start().starts_with('(') => tree.reject(syntax),
        "module" | "block" | "with_clause" => Kind::Block(all(tree, syntax)),
        "expression_statement" => match first(tree, syntax) {
            call @ Node { kind: Kind::Call(_), .. } => Kind::Discard(Box::new(call)),
            other => other.kind,
        },
        "assignment" if syntax.child_by_field_name("right").is_none() => Kind::Null,
        "assignment" => bind(field(tree, syntax, "left"), field(tree, syntax, "right")),
        "augmented_assignment" => {
            let operator = syntax.child_by_field_name("operator")?.kind().trim_end_matches('=');
            let value = Node::operation(&at(), operator, field(tree, syntax, "left"), field(tree, syntax, "right"));
            bind(field(tree, syntax, "left"), value)
        }
        "if_statement" => conditional(tree, syntax),
        "match_statement" => matching(tree, syntax)?,
        "for_statement" => with_else(
            tree,
            syntax,
            Kind::For(Box::new(["left", "right", "body"].map(|name| field(tree, syntax, name)))),
        ),
        "while_statement" => {
            with_else(tree, syntax, Kind::While(Box::new(["condition", "body"].map(|name| field(tree, syntax, name)))))
        }
        "try_statement" => attempt(tree, syntax),
        "with_statement" => with(tree, syntax),
        "with_item" => field(tree, syntax, "value").kind,
        "as_pattern" => bind(first(tree, syntax.child_by_field_name("alias")?), first(tree, syntax)),
        "return_statement" => Kind::Return(Some(Box::new(first(tree, syntax)))),
        "break_statement" => Kind::Break,
        "continue_statement" => Kind::Continue,
        "raise_statement" => raise(tree, syntax),
        "assert_statement" => {
            let mut operands = all(tree, syntax).into_iter();
            let condition = operands.next()?.negated();
            let message = operands.next().unwrap_or_else(|| Node::literal(&at(), ""));
            let failure = tree.node(syntax, Kind::Throw(Some("AssertionError".into()), Box::new(message)));
            Kind::If(vec![(condition, failure)], None)
        }
        "global_statement" | "nonlocal_statement" => Kind::Block(
            children(syntax).into_iter().map(|name| tree.node(name, Kind::Outer(tree.text(name).into()))).collect(),
        ),
        "function_definition" | "class_definition" => definition(tree, syntax, &[]),
        "decorated_definition" => {
            let decorators: Vec<_> = children(syntax).into_iter().filter(|child| child.kind() == "decorator").collect();
            definition(tree, syntax.child_by_field_name("definition")?, &decorators)
        }
        "import_statement" | "import_from_statement" => import(tree, syntax),
        "pass_statement" | "future_import_statement" | "type_alias_statement" | "delete_statement" => Kind::Null,
        _ => return None,
    })
}

fn expression(tree: &Tree, syntax: Syntax) -> Kind {
    let boxed = |name| Box::new(field(tree, syntax, name));
    match syntax.kind() {
        "identifier" => Kind::Name(tree.text(syntax).into()),
        "none" => Kind::Null,
        "true" => Kind::Bool(true),
        "false" => Kind::Bool(false),
        "integer" | "float" => tree.number(syntax),
        "string" => string(tree, syntax),
        "concatenated_string" => Kind::Template(all(tree, syntax)),
        "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
            Kind::List(all(tree, syntax))
        }
        "dictionary" => Kind::Map(children(syntax).into_iter().map(|child| entry(tree, child)).collect()),
        "dictionary_splat_pattern" => Kind::Map(vec![(None, first(tree, syntax))]),
        "list_splat" | "list_splat_pattern" => Kind::Spread(Box::new(first(tree, syntax))),
        "parenthesized_expression" | "await" | "typed_parameter" => first(tree, syntax).kind,
        "default_parameter" | "typed_default_parameter" => Kind::Defaulted(boxed("name"), boxed("value")),
        "attribute" => match syntax.child_by_field_name("attribute") {
            Some(name) => Kind::Member(boxed("object"), Box::new(tree.literal(name)), Access::Attribute),
            None => Kind::Opaque(Vec::new()),
        },
        "subscript" => Kind::Member(boxed("value"), boxed("subscript"), Access::Required),
        "call" => call(tree, syntax),
        "named_expression" => bind(field(tree, syntax, "name"), field(tree, syntax, "value")),
        "not_operator" => Kind::Not(boxed("argument")),
        "unary_operator" => match tree.number(syntax) {
            number @ Kind::Number(_) => number,
            _ => Kind::Opaque(all(tree, syntax)),
        },
        "boolean_operator" | "binary_operator" => tree.operation(syntax, lower),
        "comparison_operator" => comparison(tree, syntax),
        "conditional_expression" => match <[Node; 3]>::try_from(all(tree, syntax)) {
            Ok([value, condition, otherwise]) => Kind::If(vec![(condition, value)], Some(Box::new(otherwise))),
            Err(operands) => Kind::Opaque(operands),
        },
        "lambda" => {
            let body = tree.node(syntax, Kind::Return(Some(boxed("body"))));
            function(tree, syntax, body, &[])
        }
        "list_comprehension" | "set_comprehension" | "generator_expression" => comprehension(tree, syntax),
        "dictionary_comprehension" => Kind::Opaque(vec![tree.node(syntax, comprehension(tree, syntax))]),
        "yield" => Node::call(&tree.span(syntax), Node::name(&tree.span(syntax), "%yield"), all(tree, syntax)).kind,
        _ => Kind::Opaque(all(tree, syntax)),
    }
}

fn string(tree: &Tree, syntax: Syntax) -> Kind {
    let mut pieces = Vec::new();
    for child in children(syntax) {
        match child.kind() {
            "interpolation" => pieces.push(Node { at: tree.span(child), ..field(tree, child, "expression") }),
            "string_content" => {
                let verbatim = |range: std::ops::Range<usize>| {
                    Node::literal(&tree.code.span(range.clone()), tree.code.text.get(range).unwrap_or_default())
                };
                let mut start = child.start_byte();
                for escape in children(child) {
                    pieces.push(verbatim(start..escape.start_byte()));
                    pieces.push(match escape.kind() {
                        "escape_interpolation" => verbatim(escape.start_byte()..escape.start_byte() + 1),
                        _ => Node::literal(&tree.span(escape), &unescape(tree.text(escape))),
                    });
                    start = escape.end_byte();
                }
                pieces.push(verbatim(start..child.end_byte()));
            }
            _ => {}
        }
    }
    Kind::Template(pieces)
}

fn entry(tree: &Tree, syntax: Syntax) -> (Option<Node>, Node) {
    match (syntax.kind(), syntax.child_by_field_name("name")) {
        ("pair", _) => (Some(field(tree, syntax, "key")), field(tree, syntax, "value")),
        (_, Some(name)) => (Some(tree.literal(name)), field(tree, syntax, "value")),
        _ => (None, first(tree, syntax)),
    }
}

fn call(tree: &Tree, syntax: Syntax) -> Kind {
    let mut call = Call { callee: field(tree, syntax, "function"), arguments: Vec::new(), keywords: Vec::new() };
    let list = syntax.child_by_field_name("arguments");
    for argument in
        list.map(|list| if list.kind() == "argument_list" { children(list) } else { vec![list] }).unwrap_or_default()
    {
        match argument.kind() {
            "keyword_argument" | "dictionary_splat" => call.keywords.push(entry(tree, argument)),
            _ => call.arguments.push(lower(tree, argument)),
        }
    }
    Kind::Call(Box::new(call))
}

fn comparison(tree: &Tree, syntax: Syntax) -> Kind {
    let operator = syntax.child_by_field_name("operators").map_or("", |operator| operator.kind());
    match <[Node; 2]>::try_from(all(tree, syntax)) {
        Ok([left, right]) => Node::operation(&tree.span(syntax), operator, left, right).kind,
        Err(operands) => Kind::Opaque(operands),
    }
}

fn comprehension(tree: &Tree, syntax: Syntax) -> Kind {
    const MAX_CLAUSES: usize = 8;
    let mut body = field(tree, syntax, "body");
    for clause in children(syntax).into_iter().skip(1).take(MAX_CLAUSES).rev() {
        let kind = if clause.kind() == "if_clause" {
            Kind::If(vec![(first(tree, clause), body)], None)
        } else {
            // An inner loop's items join those of the loop round it.
            if matches!(body.kind, Kind::For(_)) {
                body = tree.node(clause, Kind::Spread(Box::new(body)));
            }
            Kind::For(Box::new([field(tree, clause, "left"), field(tree, clause, "right"), body]))
        };
        body = tree.node(syntax, kind);
    }
    body.kind
}

fn conditional(tree: &Tree, syntax: Syntax) -> Kind {
    let arm = |clause| (field(tree, clause, "condition"), field(tree, clause, "consequence"));
    let (mut arms, mut otherwise) = (vec![arm(syntax)], None);
    for clause in syntax.children_by_field_name("alternative", &mut syntax.walk()) {
        match clause.kind() {
            "elif_clause" => arms.push(arm(clause)),
            _ => otherwise = Some(Box::new(field(tree, clause, "body"))),
        }
    }
    Kind::If(arms, otherwise)
}

/// A loop's `else` is skipped only by `break`, so it is read as running on some paths.
fn with_else(tree: &Tree, syntax: Syntax, looping: Kind) -> Kind {
    let Some(clause) = syntax.child_by_field_name("alternative") else { return looping };
    let otherwise = Kind::If(vec![(tree.node(clause, Kind::Opaque(Vec::new())), field(tree, clause, "body"))], None);
    Kind::Block(vec![tree.node(syntax, looping), tree.node(clause, otherwise)])
}

fn matching(tree: &Tree, syntax: Syntax) -> Option<Kind> {
    let at = tree.span(syntax);
    let arm = |clause: Syntax| {
        let patterns = children(clause).into_iter().filter(|child| child.kind() == "case_pattern");
        let mut conditions: Vec<_> = patterns.map(|pattern| case_pattern(tree, pattern, 0)).collect();
        conditions.extend(clause.child_by_field_name("guard").map(|guard| first(tree, guard)));
        (tree.node(clause, Kind::And(conditions)), field(tree, clause, "consequence"))
    };
    let arms = children(syntax.child_by_field_name("body")?).into_iter().map(arm).collect();
    let subject = Node::assign(&at, Node::name(&at, SUBJECT), field(tree, syntax, "subject"), Binding::Local);
    Some(Kind::Block(vec![subject, Node::new(&at, Kind::If(arms, None))]))
}

/// Whether a pattern takes the subject at this depth of nesting. Names in it are bound on the way.
fn case_pattern(tree: &Tree, syntax: Syntax, depth: usize) -> Node {
    let at = tree.span(syntax);
    let subject = |depth| Node::name(&at, &format!("{SUBJECT}{}", "'".repeat(depth)));
    let same = |pattern| case_pattern(tree, pattern, depth);
    let member = |key: Node, pattern: Syntax| {
        let value = Node::member(&tree.span(pattern), subject(depth), key, Access::Optional);
        let enter = Node::assign(&at, subject(depth + 1), value, Binding::Local);
        Node::new(&at, Kind::Block(vec![enter, case_pattern(tree, pattern, depth + 1)]))
    };
    let parts = children(syntax);
    tree.nested(syntax, || match syntax.kind() {
        _ if tree.text(syntax) == "_" => Kind::Bool(true),
        "splat_pattern" => Kind::Bool(true),
        "case_pattern" | "union_pattern" => Kind::Or(parts.into_iter().map(same).collect()),
        "as_pattern" => Kind::And(parts.into_iter().map(same).collect()),
        "class_pattern" if parts.len() <= 2 => Kind::And(parts.into_iter().skip(1).map(same).collect()),
        "dotted_name" | "identifier" if parts.len() <= 1 => {
            let capture = Node::assign(&at, tree.name(syntax), subject(depth), Binding::Local);
            Kind::Block(vec![capture, Node::new(&at, Kind::Bool(true))])
        }
        "list_pattern" | "tuple_pattern" => {
            let item = |(pattern, index): (Syntax, u32)| member(Node::new(&at, Kind::Number(index.into())), pattern);
            Kind::And(parts.into_iter().zip(0..).map(item).collect())
        }
        "dict_pattern" => Kind::And(parts.chunks_exact(2).map(|pair| member(lower(tree, pair[0]), pair[1])).collect()),
        "string" | "integer" | "none" | "true" | "false" => {
            Node::binary(&at, Operator::Equals, subject(depth), lower(tree, syntax)).kind
        }
        _ => Kind::Opaque(vec![subject(depth)]),
    })
}

/// The last names of the classes in `except (a.B, C)`.
fn classes(tree: &Tree, syntax: Syntax) -> Vec<Name> {
    let names = tree.text(syntax).split([',', '(', ')']).map(str::trim).filter(|name| !name.is_empty());
    names.filter_map(|name| name.rsplit('.').next()).map(Name::from).collect()
}

fn attempt(tree: &Tree, syntax: Syntax) -> Kind {
    let mut attempt = Try { body: field(tree, syntax, "body"), handlers: Vec::new(), otherwise: None, finally: None };
    for clause in children(syntax) {
        let block = || children(clause).pop().map(|block| lower(tree, block));
        match clause.kind() {
            "except_clause" => {
                let value = clause.child_by_field_name("value");
                let alias = value.and_then(|value| value.child_by_field_name("alias"));
                let named = if alias.is_some() { value.and_then(|value| value.named_child(0)) } else { value };
                let head_end = named.or(clause.child(0)).map_or(clause.end_byte(), |last| last.end_byte());
                attempt.handlers.extend(block().map(|body| Handler {
                    at: tree.span(clause),
                    head: tree.code.span(clause.start_byte()..head_end),
                    classes: named.map(|named| classes(tree, named)).unwrap_or_default(),
                    target: alias.map(|alias| first(tree, alias)),
                    body,
                }));
            }
            "else_clause" => attempt.otherwise = block(),
            "finally_clause" => attempt.finally = block(),
            _ => {}
        }
    }
    Kind::Try(Box::new(attempt))
}

/// `with suppress(Error):` is a handler that does nothing.
fn with(tree: &Tree, syntax: Syntax) -> Kind {
    let suppressed = syntax.named_child(0).and_then(|clause| {
        let call = clause.named_child(0)?.named_child(0)?;
        let is_suppress = tree.text(call.child_by_field_name("function")?).ends_with("suppress");
        Some((clause, classes(tree, call.child_by_field_name("arguments")?))).filter(|_| is_suppress)
    });
    let Some((clause, classes)) = suppressed else { return Kind::Block(all(tree, syntax)) };
    let at = tree.span(clause);
    let handlers = vec![Handler { head: at.clone(), classes, target: None, body: Node::new(&at, Kind::Null), at }];
    Kind::Try(Box::new(Try { body: field(tree, syntax, "body"), handlers, otherwise: None, finally: None }))
}

fn raise(tree: &Tree, syntax: Syntax) -> Kind {
    let at = tree.span(syntax);
    let Some(raised) = syntax.named_child(0) else { return Kind::Throw(None, Box::new(Node::literal(&at, ""))) };
    let class = classes(tree, raised.child_by_field_name("function").unwrap_or(raised)).pop();
    let arguments = match lower(tree, raised).kind {
        Kind::Call(call) => call.arguments,
        _ => Vec::new(),
    };
    if class.as_deref() == Some("SystemExit") {
        return Node::call(&at, Node::name(&at, "exit"), arguments).kind;
    }
    let class = class.filter(|class| class.starts_with(char::is_uppercase));
    Kind::Throw(class, Box::new(Node::new(&at, Kind::Template(arguments))))
}

fn function(tree: &Tree, syntax: Syntax, body: Node, decorators: &[Syntax]) -> Kind {
    let has = |name: &str| decorators.iter().any(|decorator| tree.text(*decorator).trim_end().ends_with(name));
    let parameters = syntax.child_by_field_name("parameters").map(children).unwrap_or_default();
    let takes_receiver = parameters.first().is_some_and(|first| matches!(tree.text(*first), "self" | "cls"));
    let parameters = parameters.into_iter().filter(|parameter| !parameter.kind().ends_with("_separator"));
    let parameters = parameters.map(|parameter| lower(tree, parameter)).collect();
    let is_getter = has("property");
    Kind::Function(Arc::new(Function {
        parameters,
        body,
        language: Language::Python,
        takes_receiver,
        is_getter,
        is_async: false,
    }))
}

fn definition(tree: &Tree, syntax: Syntax, decorators: &[Syntax]) -> Kind {
    const MAX_DECORATORS: usize = 8;
    let body = field(tree, syntax, "body");
    let kind = if syntax.kind() == "class_definition" {
        let base = syntax.child_by_field_name("superclasses").map(|bases| first(tree, bases));
        let statements = syntax.child_by_field_name("body").map(children).unwrap_or_default();
        let declared = statements.into_iter().filter_map(|line| line.named_child(0)?.child_by_field_name("left"));
        Kind::Class(Box::new(Class { base, body, fields: declared.map(|name| tree.text(name).into()).collect() }))
    } else {
        function(tree, syntax, body, decorators)
    };
    let decorate = |defined, decorator: &Syntax| {
        let at = tree.span(*decorator);
        Node::call(&at, Node::name(&at, "%decorate"), vec![first(tree, *decorator), defined])
    };
    let defined = decorators.iter().rev().take(MAX_DECORATORS).fold(tree.node(syntax, kind), decorate);
    bind(field(tree, syntax, "name"), defined)
}

fn import(tree: &Tree, syntax: Syntax) -> Kind {
    let at = tree.span(syntax);
    let module = |name: &str| Node::new(&at, Kind::Import(name.into()));
    let from = syntax.child_by_field_name("module_name").map(|name| tree.text(name));
    let mut statements = Vec::new();
    for imported in syntax.children_by_field_name("name", &mut syntax.walk()) {
        let name = tree.text(imported.child_by_field_name("name").unwrap_or(imported));
        let alias = imported.child_by_field_name("alias").map(|alias| tree.text(alias));
        let package = name.split('.').next().unwrap_or(name);
        let (bound, value) = match (from, alias) {
            (Some(from), _) => {
                let key = Node::literal(&tree.span(imported), name);
                (alias.unwrap_or(name), Node::member(&at, module(from), key, Access::Attribute))
            }
            (None, Some(alias)) => (alias, module(name)),
            (None, None) => (package, module(package)),
        };
        statements.push(Node::assign(&at, Node::name(&at, bound), value, Binding::Local));
    }
    if let (Some(from), true) = (from, statements.is_empty()) {
        return Kind::ImportAll(Box::new(module(from)));
    }
    Kind::Block(statements)
}
