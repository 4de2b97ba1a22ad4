//! Standard input and output.

use super::Machine;
use super::endings::Effect;
use super::scopes::Slot;
use super::value::{Data, Map, Piece, Value};
use crate::{Hole, Part, Span, StdinRead, StdinReadKind, Stream, Subject, Text, Write};

/// The most texts that the choices inside one write are multiplied out to.
const MAX_TEXTS: usize = 32;

/// A process's standard streams.
#[derive(Clone)]
pub(crate) struct Io {
    pub input: Input,
    pub output: Sink,
    pub error: Sink,
    /// Descriptors above 2.
    pub others: Vec<(u32, Sink)>,
}

#[derive(Clone)]
pub(crate) struct Input {
    /// Holds what has not been read yet.
    pub slot: Slot,
    /// The heredoc that took the place of the hook's input.
    pub displaced_by: Option<Span>,
}

#[derive(Clone)]
pub(crate) struct Sink {
    pub target: Target,
    /// The redirection that leads here.
    pub by: Option<Span>,
    /// Whether that redirection was made outside the current process.
    pub is_inherited: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Stream(Stream),
    /// A pipe, whose text gathers in a slot.
    Pipe(Slot),
}

impl Sink {
    pub fn to(target: Target) -> Self {
        Self { target, by: None, is_inherited: false }
    }

    /// Where a write to this path goes.
    pub fn of_file(path: &str, at: &Span) -> Self {
        let is_device =
            matches!(path, "/dev/stderr" | "/dev/stdout" | "/dev/tty" | "/dev/fd/1" | "/dev/fd/2" | "/proc/self/fd/2");
        let stream = if is_device { Stream::Device } else { Stream::Elsewhere };
        Self { target: Target::Stream(stream), by: Some(at.clone()), is_inherited: false }
    }

    pub fn reaches_claude(&self) -> bool {
        matches!(self.target, Target::Stream(Stream::Stdout | Stream::Stderr))
    }
}

pub(crate) fn is_stdin_device(path: &str) -> bool {
    matches!(path, "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0")
}

impl Machine<'_> {
    /// The slot that holds the payload until something reads it.
    pub const PAYLOAD: Slot = 0;

    pub fn input_of(&mut self, text: Value) -> Input {
        Input { slot: self.new_slot(text), displaced_by: None }
    }

    /// Runs `body` with other streams.
    pub fn with_io<T>(&mut self, io: Io, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.io, io);
        let result = body(self);
        self.io = outer;
        result
    }

    /// Runs `body`, and gives its value and what it wrote to standard output.
    pub fn capturing(&mut self, body: impl FnOnce(&mut Self) -> Value) -> (Value, Value) {
        let slot = self.new_slot(Value::text(Vec::new()));
        let value = self.with_io(Io { output: Sink::to(Target::Pipe(slot)), ..self.io.clone() }, body);
        let text = self.slot(slot);
        self.release(slot);
        (value, text)
    }

    /// Marks a slot as no longer worth merging.
    pub fn release(&mut self, slot: Slot) {
        self.owners[slot] = Self::ENDED;
    }

    /// Reads all of standard input.
    pub fn read_input(&mut self, at: &Span) -> Value {
        let Input { slot, displaced_by } = self.io.input.clone();
        let text = self.slot(slot);
        self.set_slot(slot, Value::Unset);
        let is_left = !matches!(text, Value::Unset);
        let earlier = self.facts.stdin_reads.iter().rev().find(|read| read.kind == StdinReadKind::First);
        let kind = match (displaced_by, earlier) {
            (Some(heredoc), _) => StdinReadKind::Displaced(heredoc),
            _ if slot != Self::PAYLOAD => return text,
            _ if is_left => StdinReadKind::First,
            (_, Some(earlier)) if earlier.at != *at || !self.may_read_again() => {
                StdinReadKind::Again(earlier.at.clone())
            }
            _ => return text,
        };
        self.note_read(kind, at);
        // A read that fails is followed as though it had worked, to learn what the script means to do.
        Self::payload()
    }

    pub(super) fn note_read(&mut self, kind: StdinReadKind, at: &Span) {
        self.facts.stdin_reads.push(StdinRead { at: at.clone(), language: self.process.language, kind });
    }

    /// Whether a read that has been made before may be meant to come back: in a loop that looks for the end of the
    /// input, or in a function that keeps its result.
    fn may_read_again(&self) -> bool {
        let found_nothing_kept = |condition: crate::Condition| {
            let test = &self.facts.tests[condition.test];
            !condition.holds
                && condition.required
                && matches!(test.check, crate::Check::Present)
                && test.subject.field() == Some("")
        };
        self.open_loops > 0 || self.process.keeps_results || self.conditions().next().is_some_and(found_nothing_kept)
    }

    /// Reads standard input by one of its names under `/dev`, which works for a pipe but not for the hook's socket.
    pub fn read_input_device(&mut self, at: &Span) -> Value {
        if self.io.input.slot == Self::PAYLOAD {
            self.note_read(StdinReadKind::Device, at);
            return Self::payload();
        }
        self.read_input(at)
    }

    pub fn payload() -> Value {
        let subject = Subject::Payload { field: String::new(), piece: false, portable: false };
        Data { is_json: true, ..Data::of(subject) }.into()
    }

    /// `at` is the call or command, and `writer` its name.
    pub fn write(&mut self, sink: &Sink, text: &Value, at: &Span, writer: &Span) {
        if !self.is_live {
            return;
        }
        match sink.target {
            Target::Pipe(slot) => {
                let before = self.slot(slot);
                self.set_slot(slot, Value::concat([(before, at), (text.clone(), at)]));
            }
            Target::Stream(Stream::Elsewhere) if !sink.is_inherited => {}
            Target::Stream(stream) => {
                let diverted = sink.by.clone().filter(|_| sink.is_inherited || stream == Stream::Device);
                let (at, writer, language, repeats) = (at.clone(), writer.clone(), self.process.language, self.repeats);
                let write =
                    Write { at, writer, language, stream, diverted, text: Text::default(), repeats, condition: None };
                self.write_each(text, &write, None);
            }
        }
    }

    /// An answer that the main function returns and nothing prints counts as written to nowhere.
    pub(super) fn note_dropped_answer(&mut self, value: &Value, at: &Span) {
        let is_answer = |leaf: &Value| leaf.entry("decision").or(leaf.entry("hookSpecificOutput")).is_some();
        if self.functions.is_empty() && self.facts.writes.is_empty() && value.any_leaf(&is_answer) {
            let nowhere = Sink { is_inherited: true, ..Sink::to(Target::Stream(Stream::Elsewhere)) };
            self.write(&nowhere, &Value::json(value.clone(), at), at, at);
        }
    }

    pub fn write_output(&mut self, text: &Value, at: &Span, writer: &Span) {
        self.write(&self.io.output.clone(), text, at, writer);
    }

    pub fn write_error(&mut self, text: &Value, at: &Span, writer: &Span) {
        self.write(&self.io.error.clone(), text, at, writer);
    }

    /// Makes one write for each way that the choices in the text can go. The first choice may be of any size.
    fn write_each(&mut self, text: &Value, write: &Write, budget: Option<usize>) {
        let choice = self.next_choice(text, false).or_else(|| self.next_choice(text, true));
        if let Some(choice) = choice.filter(|_| self.has_fuel()) {
            let mut count = 0;
            choice.for_each_leaf(&mut |_| count += 1);
            if budget.is_none_or(|budget| count <= budget) {
                let left = budget.unwrap_or(MAX_TEXTS) / count;
                self.split(&choice, &mut |machine, _| {
                    machine.write_each(text, write, Some(left));
                    Value::Unset
                });
                return;
            }
        }
        let mut written = Text::default();
        self.render(text, &write.at, Quoting::Plain, &mut written);
        if !written.parts.is_empty() {
            self.spend(written.parts.len());
            let condition = self.conditions().next();
            self.facts.writes.push(Write { text: written, condition, ..write.clone() });
            self.push_effect(Effect::Write(self.facts.writes.len() - 1));
        }
    }

    /// The first open choice in a value. Those that decide its shape come before those inside its strings.
    fn next_choice(&mut self, value: &Value, in_strings: bool) -> Option<Value> {
        match self.settled(value) {
            choice @ Value::Either(..) => Some(choice),
            Value::Map(map) => map.entries.items.iter().find_map(|entry| self.next_choice(&entry.value, in_strings)),
            Value::Text(text) => {
                let choices =
                    text.items.iter().filter(|piece| matches!(piece, Piece::Value(Value::Either(..), _))).count();
                let is_wanted = |piece: &&Piece| matches!(piece, Piece::Json(..)) || (in_strings && choices <= 4);
                text.items.iter().filter(is_wanted).find_map(|piece| self.next_choice(piece.value()?, in_strings))
            }
            _ => None,
        }
    }

    fn render(&mut self, value: &Value, at: &Span, quoting: Quoting, out: &mut Text) {
        let value = self.settled(value);
        let literal = |text: &str, at: &Span| {
            let quoted = || serde_json::Value::from(text).to_string();
            let text = if quoting == Quoting::InString {
                quoted().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default().to_owned()
            } else {
                text.to_owned()
            };
            Part::Literal(text, at.clone())
        };
        match &value {
            Value::Unset => {}
            Value::Map(map) if out.parts.is_empty() => {
                out.native = true;
                self.encode_map(map, out);
            }
            Value::Text(text) => {
                for piece in &text.items {
                    match piece {
                        Piece::Literal(text, at) => out.parts.push(literal(text, at)),
                        Piece::Json(value, at) if quoting == Quoting::Plain => {
                            out.encoded |= out.parts.is_empty();
                            self.encode(value, at, out);
                        }
                        Piece::Json(value, at) => out.parts.push(hole(value, at, true, false)),
                        Piece::Value(value, at) => self.render(value, at, quoting, out),
                    }
                }
            }
            _ => out.parts.push(match value.spelling() {
                Some(text) => literal(&text, at),
                None => {
                    let is_json = matches!(&value, Value::Data(data) if data.is_json) && quoting == Quoting::Plain;
                    hole(&value, at, quoting == Quoting::InString || value.is_safe(), is_json)
                }
            }),
        }
    }

    fn encode(&mut self, value: &Value, at: &Span, out: &mut Text) {
        let mark = |text: &str| Part::Literal(text.to_owned(), at.with(at.start..at.start));
        match &self.settled(value) {
            Value::Map(map) => self.encode_map(map, out),
            Value::List(list) => {
                out.parts.push(mark("["));
                for (index, item) in list.items.iter().enumerate() {
                    out.parts.extend((index > 0).then(|| mark(",")));
                    self.encode(item, at, out);
                }
                out.parts.push(mark("]"));
            }
            Value::Text(text)
                if out.parts.is_empty()
                    && let [Piece::Json(inner @ Value::Map(_), _)] = &text.items[..] =>
            {
                let mut once = Text::default();
                self.encode(inner, at, &mut once);
                out.parts.push(mark(&serde_json::Value::from(once.sample()).to_string()));
            }
            text @ Value::Text(_) => {
                out.parts.push(mark("\""));
                self.render(text, at, Quoting::InString, out);
                out.parts.push(mark("\""));
            }
            Value::Unset => out.parts.push(mark("null")),
            other => out.parts.push(other.spelling().map_or_else(|| hole(other, at, true, true), |text| mark(&text))),
        }
    }

    /// The braces and keys keep the places where they are written, so that a fix can reshape the object.
    fn encode_map(&mut self, map: &Map, out: &mut Text) {
        let at = &map.at;
        let mark = |text: &str| Part::Literal(text.to_owned(), at.with(at.start..at.start));
        out.parts.push(Part::Literal("{".into(), at.with(at.start..(at.start + 1).min(at.end))));
        let opened = out.parts.len();
        if let Some(rest) = &map.rest {
            out.parts
                .extend([mark(&format!("\"{}\":", Text::STAND_IN)), hole(&Value::Data(rest.clone()), at, true, true)]);
        }
        for entry in &map.entries.items {
            if !matches!(self.settled(&entry.value), Value::Unset) {
                out.parts.push(mark(if out.parts.len() > opened { ",\"" } else { "\"" }));
                self.render(&Value::literal(&entry.key, &entry.at), at, Quoting::InString, out);
                out.parts.push(mark("\":"));
                self.encode(&entry.value, &entry.at, out);
            }
        }
        out.parts.push(Part::Literal("}".into(), at.with(at.end.saturating_sub(1).max(at.start)..at.end)));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    Plain,
    InString,
}

fn hole(value: &Value, at: &Span, safe: bool, json: bool) -> Part {
    let subject = value.origin().map(|data| data.subject.clone()).unwrap_or_default();
    let least = if let Value::Data(data) = value { data.least } else { 0 };
    Part::Hole(Hole { at: at.clone(), subject, safe: safe || json, json, least })
}
