//! JavaScript and TypeScript, whose grammars name their shared constructs alike.

use std::sync::Arc;

use super::tree::{Syntax, Tree, children};
use super::unescape;
use crate::Language;
use crate::ir::{Access, Binding, Class, Function, Handler, Kind, Node, Operator, Try};

/// Holds the subject of a `switch`.
const SUBJECT: &str = "%subject";
/// Holds the error that a promise's `catch` is given.
const ERROR: &str = "%error";

pub(super) fn lower(tree: &Tree, syntax: Syntax) -> Node {
    tree.nested(syntax, || statement(tree, syntax).unwrap_or_else(|| expression(tree, syntax)))
}

fn field(tree: &Tree, syntax: Syntax, name: &str) -> Node {
    syntax.child_by_field_name(name).map_or_else(|| tree.node(syntax, Kind::Nothing), |child| lower(tree, child))
}

fn all(tree: &Tree, syntax: Syntax) -> Vec<Node> {
    children(syntax).into_iter().map(|child| lower(tree, child)).collect()
}

/// The targets of a pattern such as `[, , name]`, in which a bare comma passes over an item.
fn with_holes(tree: &Tree, syntax: Syntax) -> Vec<Node> {
    let (mut targets, mut commas) = (Vec::new(), 0);
    for child in syntax.children(&mut syntax.walk()) {
        if child.kind() == "," {
            commas += 1;
            targets.resize_with(commas, || tree.node(child, Kind::Nothing));
        } else if child.is_named() && !child.is_extra() {
            targets.push(lower(tree, child));
        }
    }
    targets
}

fn first(tree: &Tree, syntax: Syntax) -> Node {
    children(syntax).first().map_or_else(|| tree.node(syntax, Kind::Nothing), |child| lower(tree, *child))
}

fn declare(target: Node, value: Node) -> Kind {
    Kind::Assign(Box::new(target), Box::new(value), Binding::Local)
}

fn has_token(syntax: Syntax, token: &str) -> bool {
    syntax.children(&mut syntax.walk()).any(|child| child.kind() == token)
}

fn statement(tree: &Tree, syntax: Syntax) -> Option<Kind> {
    Some(match syntax.kind() {
        "program" | "statement_block" | "class_body" => block(tree, children(syntax)),
        "lexical_declaration" | "variable_declaration" | "sequence_expression" | "else_clause" => {
            Kind::Block(all(tree, syntax))
        }
        "expression_statement" => match first(tree, syntax) {
            call @ Node { kind: Kind::Call(_) | Kind::Try(_), .. } => Kind::Discard(Box::new(call)),
            other => other.kind,
        },
        "variable_declarator" => declare(field(tree, syntax, "name"), field(tree, syntax, "value")),
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            declare(tree.name(syntax.child_by_field_name("name")?), tree.node(syntax, function(tree, syntax)))
        }
        "class_declaration" | "abstract_class_declaration" => {
            declare(tree.name(syntax.child_by_field_name("name")?), tree.node(syntax, class(tree, syntax)))
        }
        "field_definition" | "public_field_definition" => {
            let name = syntax.child_by_field_name("property").or(syntax.child_by_field_name("name"))?;
            declare(tree.name(name), field(tree, syntax, "value"))
        }
        "enum_declaration" => enumeration(tree, syntax)?,
        "if_statement" => conditional(tree, syntax),
        "switch_statement" => switch(tree, syntax)?,
        "for_in_statement" => {
            let mut items = field(tree, syntax, "right");
            if has_token(syntax, "in") {
                items = Node::call(&items.at.clone(), Node::name(&items.at, "Object.keys"), vec![items]);
            }
            Kind::For(Box::new([field(tree, syntax, "left"), items, field(tree, syntax, "body")]))
        }
        "for_statement" => counting_loop(tree, syntax),
        "while_statement" => Kind::While(Box::new(["condition", "body"].map(|name| field(tree, syntax, name)))),
        "do_statement" => Kind::While(Box::new([tree.node(syntax, Kind::Bool(true)), field(tree, syntax, "body")])),
        "labeled_statement" => field(tree, syntax, "body").kind,
        "try_statement" => attempt(tree, syntax),
        "return_statement" => Kind::Return(Some(Box::new(first(tree, syntax)))),
        "break_statement" => Kind::Break,
        "continue_statement" => Kind::Continue,
        "throw_statement" => match first(tree, syntax).kind {
            Kind::Call(call) => {
                let class = if let Kind::Name(name) = call.callee.kind { Some(name) } else { None };
                Kind::Throw(class, Box::new(tree.node(syntax, Kind::Template(call.arguments))))
            }
            other => Kind::Throw(None, Box::new(tree.node(syntax, other))),
        },
        "import_statement" | "export_statement" if has_token(syntax, "type") => Kind::Nothing,
        "import_statement" | "export_statement" => import_or_export(tree, syntax),
        "interface_declaration"
        | "type_alias_declaration"
        | "ambient_declaration"
        | "function_signature"
        | "empty_statement"
        | "hash_bang_line" => Kind::Nothing,
        _ => return None,
    })
}

fn expression(tree: &Tree, syntax: Syntax) -> Kind {
    let boxed = |name| Box::new(field(tree, syntax, name));
    match syntax.kind() {
        "identifier" | "this" | "super" | "meta_property" | "shorthand_property_identifier_pattern" => {
            Kind::Name(tree.text(syntax).into())
        }
        "property_identifier" | "private_property_identifier" | "string_fragment" => tree.literal(syntax).kind,
        "escape_sequence" => {
            let decoded = unescape(tree.text(syntax));
            // An escape that means nothing loses its backslash, which is how `new RegExp("\s")` goes wrong.
            Kind::Literal(decoded.strip_prefix('\\').filter(|rest| !rest.is_empty()).unwrap_or(&decoded).into())
        }
        "null" => Kind::Null,
        "undefined" => Kind::Nothing,
        "true" => Kind::Bool(true),
        "false" => Kind::Bool(false),
        "number" => tree.number(syntax),
        "string" | "template_string" => Kind::Template(all(tree, syntax)),
        "regex" => {
            let part = |name| syntax.child_by_field_name(name).map_or("", |part| tree.text(part));
            Kind::Regex(part("pattern").into(), part("flags").contains('i'))
        }
        "array" => Kind::List(all(tree, syntax)),
        "array_pattern" => Kind::List(with_holes(tree, syntax)),
        "object" | "object_pattern" => {
            Kind::Map(children(syntax).into_iter().map(|child| entry(tree, child)).collect())
        }
        "spread_element" | "rest_pattern" => Kind::Spread(Box::new(first(tree, syntax))),
        "parenthesized_expression"
        | "await_expression"
        | "template_substitution"
        | "computed_property_name"
        | "as_expression"
        | "satisfies_expression"
        | "non_null_expression" => first(tree, syntax).kind,
        "type_assertion" => all(tree, syntax).pop().map_or(Kind::Nothing, |value| value.kind),
        "assignment_pattern" | "object_assignment_pattern" => Kind::Defaulted(boxed("left"), boxed("right")),
        "required_parameter" | "optional_parameter" => Kind::Defaulted(boxed("pattern"), boxed("value")),
        "member_expression" => Kind::Member(boxed("object"), boxed("property"), Access::Optional),
        "subscript_expression" => Kind::Member(boxed("object"), boxed("index"), Access::Optional),
        "call_expression" | "new_expression" => call(tree, syntax),
        "import" => Kind::Name("%import".into()),
        "arrow_function" | "function_expression" | "generator_function" => function(tree, syntax),
        "class" => class(tree, syntax),
        "assignment_expression" => Kind::Assign(boxed("left"), boxed("right"), Binding::Nearest),
        "augmented_assignment_expression" | "update_expression" => update(tree, syntax),
        "ternary_expression" => {
            let arm = (field(tree, syntax, "condition"), field(tree, syntax, "consequence"));
            Kind::If(vec![arm], Some(boxed("alternative")))
        }
        "binary_expression" => binary(tree, syntax),
        "unary_expression" => match syntax.child_by_field_name("operator").map(|operator| operator.kind()) {
            Some("!") => Kind::Not(boxed("argument")),
            Some("void") => Kind::Discard(boxed("argument")),
            Some("typeof") => {
                let at = tree.span(syntax);
                Node::call(&at, Node::name(&at, "%typeof"), vec![field(tree, syntax, "argument")]).kind
            }
            _ => match tree.number(syntax) {
                number @ Kind::Number(_) => number,
                _ => Kind::Opaque(all(tree, syntax)),
            },
        },
        "yield_expression" => {
            Node::call(&tree.span(syntax), Node::name(&tree.span(syntax), "%yield"), all(tree, syntax)).kind
        }
        _ => Kind::Opaque(all(tree, syntax)),
    }
}

/// Functions and imports are hoisted.
fn block(tree: &Tree, mut statements: Vec<Syntax>) -> Kind {
    statements.sort_by_cached_key(|statement| {
        let declared = statement.child_by_field_name("declaration").unwrap_or(*statement);
        !matches!(declared.kind(), "function_declaration" | "generator_function_declaration" | "import_statement")
    });
    Kind::Block(statements.into_iter().map(|statement| lower(tree, statement)).collect())
}

fn binary(tree: &Tree, syntax: Syntax) -> Kind {
    if !has_token(syntax, "instanceof") {
        return tree.operation(syntax, lower);
    }
    let at = tree.span(syntax);
    let class = syntax.child_by_field_name("right").map_or("", |class| tree.text(class));
    Node::call(&at, Node::name(&at, "%instanceof"), vec![field(tree, syntax, "left"), Node::literal(&at, class)]).kind
}

fn entry(tree: &Tree, syntax: Syntax) -> (Option<Node>, Node) {
    match syntax.kind() {
        "pair" | "pair_pattern" => (Some(field(tree, syntax, "key")), field(tree, syntax, "value")),
        "method_definition" => (Some(field(tree, syntax, "name")), tree.node(syntax, function(tree, syntax))),
        "object_assignment_pattern" => (syntax.named_child(0).map(|name| tree.literal(name)), lower(tree, syntax)),
        "spread_element" | "rest_pattern" => (None, first(tree, syntax)),
        _ => (Some(tree.literal(syntax)), tree.name(syntax)),
    }
}

fn update(tree: &Tree, syntax: Syntax) -> Kind {
    let at = tree.span(syntax);
    let operator = syntax.child_by_field_name("operator").map_or("", |operator| operator.kind());
    let (target, operand) = match syntax.child_by_field_name("right") {
        Some(right) => ("left", lower(tree, right)),
        None => ("argument", Node::new(&at, Kind::Number(1.0))),
    };
    let operator = &operator[..operator.len().saturating_sub(1)];
    let value = Node::operation(&at, operator, field(tree, syntax, target), operand);
    Node::assign(&at, field(tree, syntax, target), value, Binding::Nearest).kind
}

fn call(tree: &Tree, syntax: Syntax) -> Kind {
    let at = tree.span(syntax);
    let callee = field(tree, syntax, if syntax.kind() == "new_expression" { "constructor" } else { "function" });
    let mut arguments = match syntax.child_by_field_name("arguments") {
        Some(list) if list.kind() == "arguments" => all(tree, list),
        template => template.map(|template| lower(tree, template)).into_iter().collect(),
    };
    let is_catch = |key: &Node| matches!(&key.kind, Kind::Literal(name) if &**name == "catch");
    match (callee.kind, arguments.len()) {
        (Kind::Member(promise, key, _), 1) if is_catch(&key) => {
            let head = at.with(key.at.start.min(at.end)..at.end);
            let body = Node::call(&head, arguments.remove(0), vec![Node::name(&head, ERROR)]);
            let target = Some(Node::name(&head, ERROR));
            let handlers = vec![Handler { at: head.clone(), head, classes: Vec::new(), target, body }];
            Kind::Try(Box::new(Try { body: *promise, handlers, otherwise: None, finally: None }))
        }
        (kind, _) => Node::call(&at, Node { at: callee.at, kind }, arguments).kind,
    }
}

fn function(tree: &Tree, syntax: Syntax) -> Kind {
    let listed = syntax.child_by_field_name("parameters").map(children);
    let listed = listed.unwrap_or_else(|| syntax.child_by_field_name("parameter").into_iter().collect());
    let mut body = field(tree, syntax, "body");
    if syntax.child_by_field_name("body").is_some_and(|body| body.kind() != "statement_block") {
        body = Node { at: body.at.clone(), kind: Kind::Return(Some(Box::new(body))) };
    }
    // TypeScript's `constructor(private name)` also sets a field.
    let fields = listed.iter().filter(|parameter| has_token(**parameter, "accessibility_modifier"));
    let set_field = |name: Syntax| {
        let at = tree.span(name);
        let target = Node::member(&at, Node::name(&at, "this"), tree.literal(name), Access::Optional);
        Node::assign(&at, target, tree.name(name), Binding::Nearest)
    };
    let mut statements: Vec<_> =
        fields.filter_map(|field| field.child_by_field_name("pattern")).map(set_field).collect();
    if !statements.is_empty() {
        statements.push(body);
        body = tree.node(syntax, Kind::Block(statements));
    }
    let parameters = listed.into_iter().map(|parameter| lower(tree, parameter)).collect();
    let is_getter = has_token(syntax, "get");
    let language = Language::JavaScript;
    Kind::Function(Arc::new(Function {
        parameters,
        body,
        language,
        takes_receiver: false,
        is_getter,
        is_async: has_token(syntax, "async"),
    }))
}

fn class(tree: &Tree, syntax: Syntax) -> Kind {
    let heritage = children(syntax).into_iter().find(|child| child.kind() == "class_heritage");
    let base = heritage.and_then(|heritage| heritage.named_child(0));
    let base = base.map(|base| lower(tree, base.child_by_field_name("value").unwrap_or(base)));
    Kind::Class(Box::new(Class { base, body: field(tree, syntax, "body"), fields: Vec::new() }))
}

fn enumeration(tree: &Tree, syntax: Syntax) -> Option<Kind> {
    let member = |(member, index): (Syntax, u32)| match member.kind() {
        "enum_assignment" => (Some(field(tree, member, "name")), field(tree, member, "value")),
        _ => (Some(tree.literal(member)), tree.node(member, Kind::Number(index.into()))),
    };
    let members = children(syntax.child_by_field_name("body")?).into_iter().zip(0..).map(member).collect();
    Some(declare(field(tree, syntax, "name"), tree.node(syntax, Kind::Map(members))))
}

fn conditional(tree: &Tree, mut syntax: Syntax) -> Kind {
    let mut arms = Vec::new();
    loop {
        arms.push((field(tree, syntax, "condition"), field(tree, syntax, "consequence")));
        match syntax.child_by_field_name("alternative").and_then(|clause| children(clause).pop()) {
            Some(next) if next.kind() == "if_statement" => syntax = next,
            last => return Kind::If(arms, last.map(|last| Box::new(lower(tree, last)))),
        }
    }
}

/// Empty cases share the next one's body. A body that falls through to the next is read as ending there.
fn switch(tree: &Tree, syntax: Syntax) -> Option<Kind> {
    let at = tree.span(syntax);
    let (mut arms, mut otherwise, mut conditions) = (Vec::new(), None, Vec::new());
    for case in children(syntax.child_by_field_name("body")?) {
        let body: Vec<_> = case.children_by_field_name("body", &mut case.walk()).collect();
        let Some(value) = case.child_by_field_name("value") else {
            conditions.clear();
            otherwise = Some(Box::new(tree.node(case, block(tree, body))));
            continue;
        };
        conditions.push(Node::binary(
            &tree.span(value),
            Operator::Equals,
            Node::name(&at, SUBJECT),
            lower(tree, value),
        ));
        if !body.is_empty() {
            arms.push((tree.node(case, Kind::Or(std::mem::take(&mut conditions))), tree.node(case, block(tree, body))));
        }
    }
    let subject = Node::assign(&at, Node::name(&at, SUBJECT), field(tree, syntax, "value"), Binding::Local);
    let cases = Node::new(&at, Kind::Switch(Box::new(Node::new(&at, Kind::If(arms, otherwise)))));
    Some(Kind::Block(vec![subject, cases]))
}

/// `for (let i = 0; i < n; i++)` is a loop over a range.
fn counting_loop(tree: &Tree, syntax: Syntax) -> Kind {
    let at = tree.span(syntax);
    let (start, body) = (field(tree, syntax, "initializer"), field(tree, syntax, "body"));
    let looping = match field(tree, syntax, "condition") {
        Node { kind: Kind::Binary(Operator::Less, counter, bound), .. } if matches!(counter.kind, Kind::Name(_)) => {
            Kind::For(Box::new([*counter, Node::call(&at, Node::name(&at, "range"), vec![*bound]), body]))
        }
        Node { kind: Kind::Nothing, .. } => Kind::While(Box::new([Node::new(&at, Kind::Bool(true)), body])),
        condition => {
            let round = Node::new(&at, Kind::Block(vec![body, field(tree, syntax, "increment")]));
            Kind::While(Box::new([condition, round]))
        }
    };
    Kind::Block(vec![start, Node::new(&at, looping)])
}

fn attempt(tree: &Tree, syntax: Syntax) -> Kind {
    let handler = |clause: Syntax| Handler {
        at: tree.span(clause),
        head: tree.span(clause.child(0).unwrap_or(clause)),
        classes: Vec::new(),
        target: clause.child_by_field_name("parameter").map(|name| lower(tree, name)),
        body: field(tree, clause, "body"),
    };
    Kind::Try(Box::new(Try {
        body: field(tree, syntax, "body"),
        handlers: syntax.child_by_field_name("handler").map(handler).into_iter().collect(),
        otherwise: None,
        finally: syntax.child_by_field_name("finalizer").map(|clause| field(tree, clause, "body")),
    }))
}

/// Every name at the top of a module can be read from outside, so an export only has to bind any new name.
fn import_or_export(tree: &Tree, syntax: Syntax) -> Kind {
    let at = tree.span(syntax);
    let source = syntax.child_by_field_name("source").map(|source| tree.text(source).trim_matches(['"', '\'']));
    let module = |source: &str| Node::new(&at, Kind::Import(source.into()));
    let bind = |name: &str, value| Node::assign(&at, Node::name(&at, name), value, Binding::Local);
    let named = |name: &str| match source {
        Some(source) => Node::member(&at, module(source), Node::literal(&at, name), Access::Optional),
        None => Node::name(&at, name),
    };
    let mut statements: Vec<_> = source.map(module).into_iter().collect();
    let mut pending = children(syntax);
    while let Some(part) = pending.pop() {
        let name = |field| part.child_by_field_name(field).map(|name| tree.text(name));
        match (part.kind(), source) {
            ("import_clause" | "named_imports" | "export_clause", _) => pending.extend(children(part)),
            ("import_specifier" | "export_specifier", _) => {
                statements.extend(name("name").map(|found| bind(name("alias").unwrap_or(found), named(found))));
            }
            ("namespace_import" | "namespace_export", Some(source)) => {
                statements.extend(part.named_child(0).map(|name| bind(tree.text(name), module(source))));
            }
            ("identifier", Some(_)) => statements.push(bind(tree.text(part), named("default"))),
            (_, Some(_)) => {}
            (_, None) if has_token(syntax, "default") => match name("name") {
                Some(name) => statements.extend([lower(tree, part), bind("default", named(name))]),
                None => statements.push(bind("default", lower(tree, part))),
            },
            (_, None) => statements.push(lower(tree, part)),
        }
    }
    if let (Some(source), true) = (source, has_token(syntax, "*")) {
        return Kind::ImportAll(Box::new(module(source)));
    }
    Kind::Block(statements)
}
