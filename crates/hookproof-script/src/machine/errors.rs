//! Errors and their handlers.

use super::Machine;
use super::control::{Jump, JumpKind};
use super::endings::Effect;
use super::paths::{Outcome, State};
use super::value::{Data, Value};
use crate::ir::{Binding, Handler, Kind, Name, Node, Try};
use crate::{Catch, Check, Hazard, HazardKind, Language, MaskKind, Span, Subject, Termination};

/// Holds the class of the error that is being handled.
pub(crate) const CLASS: &str = "%class";
/// Holds the status of the exit that a handler has caught.
const CAUGHT_EXIT: &str = "%exit";
/// With more exits than this under one `finally`, it is followed for none of them.
const MAX_FINISHED: usize = 64;

/// How many of the latest hazards are searched for those that a handler takes.
const RECENT: usize = 64;

/// A handler that is in force: its index in `Facts::catches`, and the classes that it takes unless it takes all.
pub(crate) type Guard = (usize, Vec<Name>);

fn takes_all(classes: &[Name]) -> bool {
    classes.is_empty() || classes.iter().any(|class| matches!(&**class, "Exception" | "BaseException"))
}

impl Machine<'_> {
    pub fn note_hazard(&mut self, kind: HazardKind, at: &Span) {
        let classes: &[&str] = match kind {
            HazardKind::Parse => &["JSONDecodeError", "ValueError"],
            HazardKind::Field(_) => &["KeyError", "LookupError"],
            HazardKind::Import(_) => &["ImportError", "ModuleNotFoundError"],
            HazardKind::MissingFile(_) | HazardKind::Operation => &["FileNotFoundError", "OSError", "IOError"],
            HazardKind::Undefined(_) | HazardKind::EmptyResult => &["NameError"],
        };
        let takes = |(_, own): &&Guard| takes_all(own) || own.iter().any(|class| classes.contains(&&**class));
        let caught = self.process.guards.iter().rev().find(takes).map(|(catch, _)| *catch);
        if kind == HazardKind::Parse {
            self.process.guards.iter().for_each(|(catch, _)| self.facts.catches[*catch].covers_parse = true);
        }
        self.facts.hazards.push(Hazard { at: at.clone(), kind, caught, tests_before: self.facts.tests.len() });
    }

    /// Puts a handler in force until it is taken off `Process::guards`.
    pub fn add_guard(&mut self, at: &Span, classes: &[Name]) -> usize {
        self.facts.catches.push(Catch {
            at: at.clone(),
            language: self.process.language,
            catches_all: takes_all(classes),
            covers_parse: false,
            gives_nothing: false,
            covers_tests: self.facts.tests.len()..usize::MAX,
        });
        self.process.guards.push((self.facts.catches.len() - 1, classes.to_vec()));
        self.facts.catches.len() - 1
    }

    /// Goes on as though an error that no statement asks for had been raised, and this handler had taken it.
    pub fn enter_handler(&mut self, catch: usize) {
        let at = self.facts.catches[catch].at.clone();
        let raises = self.ask(Subject::Error, Check::Raises(catch), &at);
        let (raised, _) = self.fork(&raises, &at);
        self.resume(raised);
        let Catch { covers_parse, covers_tests, .. } = &self.facts.catches[catch];
        let mut covered = self.facts.tests.iter().take(covers_tests.end).skip(covers_tests.start);
        let is_certain =
            |hazard: &Hazard| hazard.caught == Some(catch) && matches!(hazard.kind, HazardKind::MissingFile(_));
        if *covers_parse
            || self.facts.hazards.iter().rev().take(RECENT).any(is_certain)
            || covered.any(|test| test.subject.field().is_some())
        {
            self.push_effect(Effect::Caught);
        }
    }

    pub(super) fn throw(&mut self, class: Option<&Name>, message: &Node, at: &Span) -> Value {
        let message = self.evaluate(message);
        match self.lookup(CAUGHT_EXIT) {
            Some(status @ Value::Status(_)) if class.is_none() => self.jump(JumpKind::Exit, status, at),
            _ => self.jump(JumpKind::Throw(class.cloned()), message, at),
        }
    }

    pub(super) fn attempt(&mut self, attempt: &Try) -> Value {
        let (entry, mark, guards) = (self.state.clone(), self.jumps.len(), self.process.guards.len());
        // The first handler is asked first, so it goes on top.
        let mut catches: Vec<_> =
            attempt.handlers.iter().rev().map(|handler| self.add_guard(&handler.at, &handler.classes)).collect();
        catches.reverse();
        let mut value = self.evaluate(&attempt.body);
        self.process.guards.truncate(guards);
        for catch in &catches {
            self.facts.catches[*catch].covers_tests.end = self.facts.tests.len();
        }
        let is_python = self.process.language == Language::Python;
        let taker = |jump: &Jump| attempt.handlers.iter().position(|handler| takes(handler, jump, is_python));
        let caught: Vec<_> = self.jumps.extract_if(mark.., |jump| taker(jump).is_some()).collect();
        if let Some(otherwise) = &attempt.otherwise {
            value = self.evaluate(otherwise);
        }
        let mut outcomes: Vec<_> = self.suspend().map(|state| (state, value)).into_iter().collect();
        for (handler, catch) in attempt.handlers.iter().zip(catches) {
            self.facts.catches[catch].gives_nothing = ends_empty(&handler.body);
            self.handle_accident(handler, catch, &entry, &mut outcomes);
        }
        for jump in caught {
            let handler = &attempt.handlers[taker(&jump).unwrap_or(0)];
            self.follow(Some(jump.state), &mut outcomes, |machine| machine.handle(handler, &jump.kind, jump.value));
        }
        let value = self.join(outcomes);
        if let Some(finally) = &attempt.finally {
            self.finish(finally, mark, is_python);
        }
        value
    }

    /// Follows a handler for an error that no statement asks for. The script's own classes never come that way.
    fn handle_accident(&mut self, handler: &Handler, catch: usize, entry: &State, outcomes: &mut Vec<Outcome>) {
        self.resume(Some(entry.clone()));
        let has_hazard = self.facts.hazards.iter().rev().take(RECENT).any(|hazard| hazard.caught == Some(catch));
        let mut is_deliberate = |class: &Name| {
            (matches!(&**class, "ImportError" | "ModuleNotFoundError") && !has_hazard)
                || matches!(&**class, "SystemExit" | "KeyboardInterrupt")
                || matches!(self.lookup(class), Some(Value::Object(_)))
        };
        if handler.classes.is_empty() || !handler.classes.iter().all(&mut is_deliberate) {
            self.enter_handler(catch);
            let raised = self.suspend();
            let error = Data::of(Subject::Error).into();
            self.follow(raised, outcomes, |machine| machine.handle(handler, &JumpKind::Throw(None), error));
        }
    }

    fn handle(&mut self, handler: &Handler, kind: &JumpKind, mut error: Value) -> Value {
        let class =
            if let JumpKind::Throw(Some(class)) = kind { Value::literal(class, &handler.at) } else { Value::Unset };
        self.bind(CLASS, class, Binding::Local);
        self.bind(CAUGHT_EXIT, if *kind == JumpKind::Exit { error.clone() } else { Value::Unset }, Binding::Local);
        if let (JumpKind::Exit, Value::Status(exit)) = (kind, &error) {
            let code = Value::Code(exit.clone());
            self.note_mask(&error, MaskKind::Handler, &handler.head);
            error = Value::record([("code", code)], &handler.at);
        }
        if let Some(target) = &handler.target {
            self.assign(target, error, Binding::Local);
        }
        self.evaluate(&handler.body)
    }

    /// Runs a `finally` on the way on, and in Python on the way to each exit.
    fn finish(&mut self, finally: &Node, mark: usize, is_python: bool) {
        let is_few = self.jumps.len() - mark <= MAX_FINISHED;
        let passes =
            |jump: &mut Jump| is_few && (jump.kind == JumpKind::Return || (is_python && jump.kind == JumpKind::Exit));
        let passing: Vec<_> = self.jumps.extract_if(mark.., passes).collect();
        self.evaluate(finally);
        let onward = self.suspend();
        for jump in passing {
            self.resume(Some(jump.state));
            self.note_mask(&jump.value, MaskKind::Overridden, &finally.at);
            self.evaluate(finally);
            self.jump(jump.kind, jump.value, &jump.at);
        }
        self.resume(onward);
    }

    /// Ends the process for an error that nothing has caught.
    pub(super) fn crash(&mut self, message: Value, at: &Span) -> Value {
        self.write_error(&message.line(at), at, at);
        self.as_status(&Value::number(1.0), at, Termination::Raise)
    }
}

fn takes(handler: &Handler, jump: &Jump, is_python: bool) -> bool {
    let names = |name: &str| handler.classes.iter().any(|class| &**class == name);
    match &jump.kind {
        JumpKind::Throw(class) => takes_all(&handler.classes) || class.as_deref().is_some_and(names),
        JumpKind::Exit => is_python && (handler.classes.is_empty() || names("BaseException") || names("SystemExit")),
        JumpKind::Return | JumpKind::Break | JumpKind::Continue => false,
    }
}

/// Whether the last thing that some code returns or assigns is an empty list or map.
fn ends_empty(node: &Node) -> bool {
    match &node.kind {
        Kind::Block(statements) => statements.last().is_some_and(ends_empty),
        Kind::Return(Some(value)) | Kind::Assign(_, value, _) => ends_empty(value),
        Kind::List(items) => items.is_empty(),
        Kind::Map(entries) => entries.iter().all(|(_, value)| ends_empty(value)),
        _ => false,
    }
}
