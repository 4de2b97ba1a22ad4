//! Functions, classes and calls.

use std::rc::Rc;
use std::sync::Arc;

use super::Machine;
use super::control::JumpKind;
use super::scopes::ScopeId;
use super::value::{Closure, Data, Entry, Value};
use crate::ir::{Access, Binding, Call, Class, Function, Kind, Node};
use crate::{Language, Span};

/// Holds what a generator has yielded.
const YIELDED: &str = "%yielded";
/// In a class: the names of its fields. In an instance: nothing, which marks it as one.
const FIELDS: &str = "%fields";
/// In a class or an instance: the class that it takes its other members from.
const BASE: &str = "%base";

/// A function of at most this many bytes is followed for as long as there is any fuel.
const SMALL: usize = 300;

/// The arguments of a call.
#[derive(Clone)]
pub(crate) struct Arguments {
    /// The whole call.
    pub at: Span,
    /// What is called, as it is written.
    pub callee: Span,
    pub values: Vec<(Value, Span)>,
    /// A map.
    pub keywords: Value,
}

impl Arguments {
    pub fn get(&self, index: usize) -> Value {
        self.values.get(index).map(|(value, _)| value.clone()).unwrap_or_default()
    }

    pub fn span(&self, index: usize) -> &Span {
        self.values.get(index).map_or(&self.at, |(_, at)| at)
    }

    pub fn all(&self) -> Vec<Value> {
        self.values.iter().map(|(value, _)| value.clone()).collect()
    }

    /// The same call without its first argument.
    pub fn after_first(&self) -> Self {
        Self { values: self.values.iter().skip(1).cloned().collect(), ..self.clone() }
    }

    /// A keyword argument, or an entry of an options object.
    pub fn option(&self, name: &str) -> Option<&Value> {
        self.keywords.entry(name).or_else(|| self.values.iter().skip(1).find_map(|(value, _)| value.entry(name)))
    }

    /// The first argument that is a function.
    pub fn callback(&self) -> Option<&Value> {
        self.values
            .iter()
            .map(|(value, _)| value)
            .find(|value| matches!(value, Value::Function(_) | Value::Resolver(_)))
    }
}

impl Machine<'_> {
    pub(super) fn closure(&mut self, function: &Arc<Function>) -> Value {
        // A function's share of the fuel is held back until it is called, so that a large library buys no time.
        if self.functions.is_empty() && !self.called.contains_key(&Arc::as_ptr(function)) {
            self.called.insert(Arc::as_ptr(function), false);
            self.facts.idle_function = Some(function.body.at.clone());
            self.spend(
                (function.body.at.range().len() * super::FUEL_PER_BYTE).min(self.fuel.saturating_sub(super::RESERVE)),
            );
        }
        self.scopes[self.scope].is_captured |= function.language != Language::Shell;
        Value::Function(Rc::new(Closure { function: Arc::clone(function), scope: self.scope, receiver: None }))
    }

    pub(super) fn class(&mut self, class: &Class, at: &Span) -> Value {
        let base = class.base.as_ref().map(|base| self.evaluate(base)).unwrap_or_default();
        let scope = self.new_scope(Some(self.scope), false);
        self.define_in(scope, BASE, base.clone());
        self.define_in(scope, "super", base);
        self.define_in(scope, FIELDS, Value::list(class.fields.iter().map(|name| Value::literal(name, at)).collect()));
        self.within(scope, |machine| machine.evaluate(&class.body));
        Value::Object(scope)
    }

    /// A member of a module, a class or an instance. Unlike a name, it is not sought in the scopes round them.
    pub fn lookup_member(&mut self, mut scope: ScopeId, name: &str) -> Option<Value> {
        loop {
            let mut own = |name| {
                let slot = *self.scopes[scope].slots.get(name)?;
                self.state.variables.get(slot).is_some().then(|| self.slot(slot))
            };
            match own(name).ok_or_else(|| own(BASE)) {
                Ok(value) => return Some(value),
                Err(Some(Value::Object(base))) if base < scope => scope = base,
                Err(_) => return None,
            }
        }
    }

    /// An instance's own fields as a map. Any other value stays as it is.
    pub fn fields_of(&mut self, instance: &Value, at: &Span) -> Value {
        self.map(instance, &mut |machine, leaf| {
            let Value::Object(scope) = leaf else { return leaf.clone() };
            let members = machine.members_of(*scope).into_iter();
            Value::map(members.map(|(key, value)| Entry { key, at: at.clone(), value }).collect(), None, at)
        })
    }

    pub(super) fn evaluate_call(&mut self, call: &Call, at: &Span) -> Value {
        let (target, key) = match &call.callee.kind {
            Kind::Member(object, key, _) => (self.evaluate(object), Some((&**object, self.evaluate(key)))),
            _ => (self.evaluate(&call.callee), None),
        };
        let values = self.evaluate_items(&call.arguments);
        let keywords = if call.keywords.is_empty() { Value::Unset } else { self.evaluate_map(&call.keywords, at) };
        let arguments = Arguments { at: at.clone(), callee: call.callee.at.clone(), values, keywords };
        match key {
            _ if !self.is_live => Value::Unset,
            Some((place, key)) => self.call_member(place, &target, &key, &arguments, &call.arguments),
            None => {
                let value = self.call_each(&target, &arguments, &call.arguments);
                match (&target, &value) {
                    (Value::Function(closure), Value::Data(data))
                        if closure.function.is_async && is_never_awaited(at) =>
                    {
                        Data { is_promised: true, ..data.copy() }.into()
                    }
                    _ => value,
                }
            }
        }
    }

    fn call_member(
        &mut self,
        place: &Node,
        object: &Value,
        key: &Value,
        arguments: &Arguments,
        places: &[Node],
    ) -> Value {
        let name = key.spelling().unwrap_or_default();
        let has_own = |leaf: &Value| match leaf {
            Value::Object(_) | Value::Named(_) => true,
            Value::Map(_) => name.is_empty() || leaf.entry(&name).is_some(),
            _ => false,
        };
        if !object.any_leaf(&has_own) {
            return self.call_method(Some(place), object, &name, arguments);
        }
        self.split(object, &mut |machine, object| match has_own(object) {
            true => {
                let mut callee = machine.member(object, key, Access::Optional, &arguments.callee);
                // A base class's method still works on the instance.
                if let (Value::Function(closure), "super" | "super()") = (&callee, place.at.text()) {
                    let receiver = machine.lookup("this").or_else(|| machine.lookup("self"));
                    callee = Value::Function(Rc::new(Closure {
                        function: closure.function.clone(),
                        scope: closure.scope,
                        receiver,
                    }));
                }
                machine.call_each(&callee, arguments, places)
            }
            false => machine.call_method(None, object, &name, arguments),
        })
    }

    fn call_each(&mut self, callee: &Value, arguments: &Arguments, places: &[Node]) -> Value {
        self.split(callee, &mut |machine, callee| match callee {
            Value::Function(closure) => machine.call_closure(closure, arguments, places),
            Value::Object(class) if arguments.callee.text() == "super" => machine.call_super(*class, arguments),
            Value::Object(class) => machine.construct(*class, arguments),
            Value::Named(name) => machine.call_library(name, arguments),
            Value::Resolver(slot) => {
                let (first, later) = (machine.slot(*slot), arguments.get(0));
                let value = machine
                    .map(&first, &mut |_, first| if matches!(first, Value::Unset) { &later } else { first }.clone());
                machine.set_slot(*slot, value);
                Value::Unset
            }
            _ => machine.call_unknown(callee, arguments),
        })
    }

    pub fn call(&mut self, callee: &Value, arguments: &Arguments) -> Value {
        self.call_each(callee, arguments, &[])
    }

    pub fn call_with<const N: usize>(&mut self, callee: &Value, values: [Value; N], at: &Span) -> Value {
        let values = values.map(|value| (value, at.clone())).into();
        self.call(callee, &Arguments { at: at.clone(), callee: at.clone(), values, keywords: Value::Unset })
    }

    /// Code that is not at hand may call the function that it is given.
    pub fn call_unknown(&mut self, receiver: &Value, arguments: &Arguments) -> Value {
        let mut values = arguments.all();
        values.extend([receiver.clone(), arguments.keywords.clone()]);
        let derived = Value::from(Value::derived(&values));
        if let Some(callback) = arguments.callback() {
            let is_called = self.one_of(vec![Value::Bool(true), Value::Bool(false)]);
            let call =
                |machine: &mut Self| machine.call_with(callback, [derived.clone(), derived.clone()], &arguments.at);
            self.branch(&is_called, &arguments.at, call, |_| Value::Unset);
        }
        derived
    }

    /// Runs a function's body in a scope, unless the function is already running.
    pub fn run_function(&mut self, function: &Arc<Function>, scope: ScopeId, prepare: impl FnOnce(&mut Self)) -> Value {
        if self.functions.contains(&Arc::as_ptr(function)) {
            return Value::unknown();
        }
        let size = function.body.at.range().len();
        match self.called.insert(Arc::as_ptr(function), true) {
            Some(false) => self.refuel(size),
            Some(true) if self.fuel < super::RESERVE && size > SMALL => {
                self.note_gap(crate::GapKind::Limit, &function.body.at);
                return Value::unknown();
            }
            _ => {}
        }
        self.functions.push(Arc::as_ptr(function));
        let outcomes = self.within(scope, |machine| {
            prepare(machine);
            machine.until(&JumpKind::Return, |machine| {
                let last = machine.evaluate(&function.body);
                if function.language == Language::Shell { last } else { Value::Unset }
            })
        });
        self.functions.pop();
        let scope = &mut self.scopes[scope];
        scope.has_ended = !scope.is_captured && scope.mutated.is_empty();
        self.join(outcomes)
    }

    fn call_closure(&mut self, closure: &Closure, arguments: &Arguments, places: &[Node]) -> Value {
        let function = &closure.function;
        let scope = self.new_scope(Some(closure.scope), false);
        let receiver = closure.receiver.clone().filter(|_| function.takes_receiver);
        let skipped = usize::from(receiver.is_some());
        let value = self.run_function(function, scope, |machine| {
            if let Some(receiver) = &closure.receiver {
                machine.bind("this", receiver.clone(), Binding::Local);
            }
            let mut values = receiver.into_iter().chain(arguments.all());
            for parameter in &function.parameters {
                let value = match &parameter.kind {
                    Kind::Spread(_) => Some(Value::list(values.by_ref().collect())),
                    Kind::Map(_) if function.language == Language::Python => Some(spare_keywords(function, arguments)),
                    _ => values.next().or_else(|| arguments.keywords.entry(name_of(parameter)?).cloned()),
                };
                // Python has no missing arguments: a framework supplies them, or they come from a map that was spread.
                let is_supplied = function.language == Language::Python && matches!(parameter.kind, Kind::Name(_));
                machine.assign(
                    parameter,
                    value.unwrap_or_else(|| if is_supplied { Value::unknown() } else { Value::Unset }),
                    Binding::Local,
                );
            }
        });
        for (parameter, place) in function.parameters.iter().skip(skipped).zip(places) {
            let name = name_of(parameter).filter(|name| self.scopes[scope].mutated.iter().any(|own| &**own == *name));
            if let Some(changed) = name.and_then(|name| self.lookup_in(scope, name)) {
                self.mutate(place, changed);
            }
        }
        self.lookup_member(scope, YIELDED).map_or(value, |yielded| {
            self.map(&yielded, &mut |_, list| match list {
                Value::Unset => Value::list(Vec::new()),
                _ => list.clone(),
            })
        })
    }

    pub fn yield_value(&mut self, value: &Value) {
        self.scopes[self.scope].is_captured = true;
        let before = self.lookup_member(self.scope, YIELDED).unwrap_or_default();
        let after = self.map(&before, &mut |_, list| match list {
            Value::List(list) => Value::list(list.items.iter().chain([value]).cloned().collect()),
            _ => Value::list(vec![value.clone()]),
        });
        self.define_in(self.scope, YIELDED, after);
    }

    fn construct(&mut self, class: ScopeId, arguments: &Arguments) -> Value {
        let instance = self.new_scope(None, true);
        self.define_in(instance, BASE, Value::Object(class));
        if !self.initialize(class, Value::Object(instance), arguments) {
            if let Some(Value::List(fields)) = self.lookup_member(class, FIELDS) {
                for (name, value) in fields.items.iter().filter_map(Value::spelling).zip(arguments.all()) {
                    self.define_in(instance, &name, value);
                }
            }
            if let Value::Map(keywords) = &arguments.keywords {
                keywords
                    .entries
                    .items
                    .iter()
                    .for_each(|entry| self.define_in(instance, &entry.key, entry.value.clone()));
            }
        }
        Value::Object(instance)
    }

    /// JavaScript's `super(…)` runs the base's constructor, and Python's `super()` gives the base.
    fn call_super(&mut self, class: ScopeId, arguments: &Arguments) -> Value {
        if let (true, Some(instance)) = (self.is_javascript(), self.lookup("this")) {
            self.initialize(class, instance, arguments);
        }
        Value::Object(class)
    }

    /// Runs a class's constructor, if it has one.
    fn initialize(&mut self, class: ScopeId, instance: Value, arguments: &Arguments) -> bool {
        let name = if self.is_javascript() { "constructor" } else { "__init__" };
        let Some(Value::Function(own)) = self.lookup_member(class, name) else { return false };
        self.call_closure(
            &Closure { function: own.function.clone(), scope: own.scope, receiver: Some(instance) },
            arguments,
            &[],
        );
        true
    }
}

/// Whether a call's result is bound to a name, and the script has no way to wait for anything that it holds there.
fn is_never_awaited(call: &Span) -> bool {
    let text = &call.source.text;
    let Some(declaration) = text[..call.start].trim_end().strip_suffix('=').filter(|_| !call.text().contains("await"))
    else {
        return false;
    };
    let name = declaration.split_whitespace().next_back().unwrap_or_default();
    name.ends_with('}')
        || ![format!("await {name}"), format!("{name}.then"), "Promise.".to_owned(), format!("return {name};")]
            .iter()
            .any(|wait| text.contains(wait))
}

/// The keyword arguments that no parameter names, which Python's `**rest` takes.
fn spare_keywords(function: &Function, arguments: &Arguments) -> Value {
    let Value::Map(keywords) = &arguments.keywords else { return Value::map(Vec::new(), None, &arguments.at) };
    let is_spare = |entry: &&Entry| function.parameters.iter().all(|own| name_of(own) != Some(&entry.key));
    Value::map(keywords.entries.items.iter().filter(is_spare).cloned().collect(), keywords.rest.clone(), &keywords.at)
}

fn name_of(parameter: &Node) -> Option<&str> {
    match &parameter.kind {
        Kind::Name(name) => Some(name),
        Kind::Defaulted(target, _) => name_of(target),
        _ => None,
    }
}
