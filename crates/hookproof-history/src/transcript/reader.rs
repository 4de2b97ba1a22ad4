//! From a transcript's records to occasions, each with the evidence that belongs to it.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::sync::Arc;

use hookproof_engine::{Event, Tool};
use serde::de::IgnoredAny;

use super::record::{Block, Parsed, Record};
use super::{Reading, Transcript, wording};
use crate::Time;
use crate::lines::{Line, each_line};
use crate::occasion::{Context, Fate, Label, Occasion, Seen, Sighting, Source, ToolCall};

/// Evidence comes some records after its call, and after other calls when they run side by side. This many occasions
/// are held back for it.
const HELD_BACK: usize = 128;
/// Small enough to stay in the processor's cache between being read and being searched.
const READ_SIZE: usize = 128 << 10;

impl Transcript {
    /// Calls `visit` for each occasion, in order. Memory does not grow with the size of the file.
    pub(crate) fn read(&self, visit: &mut dyn FnMut(Occasion)) -> Reading {
        let (session, family) = (Arc::clone(&self.session), Arc::clone(&self.family));
        let context =
            Context { session, family, transcript: self.path.clone(), began: self.began, ..Context::default() };
        let mut reader = Reader { context: Arc::new(context), ..Reader::default() };
        let mut reading = Reading { transcripts: 1, ..Reading::default() };
        let read = each_line(&self.path, READ_SIZE, |line| {
            let mut record = Record::default();
            let parsed = match line {
                Line::Whole([]) | Line::Unended([]) => return ControlFlow::Continue(()),
                Line::Whole(text) => record.read(text),
                Line::Unended(text) => serde_json::from_slice(text).ok().and_then(|IgnoredAny| record.read(text)),
                Line::TooLong => None,
            };
            reading.records += 1;
            match parsed.map(|parsed| (parsed, Time::parse(record.timestamp))) {
                Some((Parsed::Record, Some(time))) => reader.take(&record, time),
                Some((Parsed::Irrelevant, _)) => {}
                Some(_) => reading.unknown_records += 1,
                None => reading.damaged_lines += 1,
            }
            reader.held.drain(..reader.held.len().saturating_sub(HELD_BACK)).for_each(&mut *visit);
            ControlFlow::Continue(())
        });
        reader.held.into_iter().for_each(visit);
        match read {
            Ok(bytes) => reading.bytes = bytes,
            Err(error) => reading.unreadable.push(format!("{}: {error}", self.path.display())),
        }
        reading
    }
}

#[derive(Default)]
struct Reader {
    held: VecDeque<Occasion>,
    context: Arc<Context>,
    /// The fields that `context` was last made from, as they are written.
    context_fields: [Vec<u8>; 4],
    /// How many of the last occasions came since the model last spoke or the user last typed. Evidence that names no
    /// call belongs to one of those.
    current: usize,
    has_begun: bool,
    last_message: Vec<u8>,
    blocked_stops: u32,
    /// The time and the id of the record in hand.
    time: Time,
    uuid: Vec<u8>,
}

impl Reader {
    fn take(&mut self, record: &Record<'_>, time: Time) {
        self.time = time;
        record.uuid.clone_into(&mut self.uuid);
        self.follow_context(record);
        if record.is_sidechain != self.context.is_subagent {
            Arc::make_mut(&mut self.context).is_subagent = record.is_sidechain;
        }
        if !std::mem::replace(&mut self.has_begun, true) && !record.is_sidechain {
            self.open(Event::SessionStart, Some("startup".to_owned()), None);
        }
        match record.kind {
            b"assistant" => self.assistant(record),
            b"user" if record.blocks.is_empty() => self.user(record),
            b"user" => record.blocks.iter().for_each(|block| self.result(block, record.is_denial)),
            b"attachment" => self.attachment(record),
            _ => self.notice(record),
        }
    }

    fn follow_context(&mut self, record: &Record<'_>) {
        let fields = [record.cwd.raw(), record.version, record.permission_mode, record.agent.raw()];
        for (index, (field, last)) in fields.into_iter().zip(&mut self.context_fields).enumerate() {
            if field.is_empty() || field == last.as_slice() {
                continue;
            }
            field.clone_into(last);
            let (context, text) = (Arc::make_mut(&mut self.context), String::from_utf8_lossy(field));
            match index {
                0 => context.cwd = record.cwd.text().as_ref().into(),
                1 => context.version = text.parse().ok(),
                2 => context.permission_mode = text.parse().ok(),
                _ => context.agent = Some(text.into_owned()),
            }
        }
    }

    fn open(&mut self, event: Event, subject: Option<String>, call: Option<ToolCall>) {
        let mut hasher = DefaultHasher::new();
        (&self.uuid, self.time, event, call.as_ref().map(|call| &call.id)).hash(&mut hasher);
        self.current += 1;
        self.held.push_back(Occasion {
            event,
            subject,
            time: self.time,
            end: self.time,
            context: Arc::clone(&self.context),
            call,
            blocked_before: if event.is_stop() { self.blocked_stops } else { 0 },
            lists_every_run: false,
            identity: hasher.finish(),
            sightings: Vec::new(),
        });
    }

    fn assistant(&mut self, record: &Record<'_>) {
        // One message is written as a record for each of its blocks.
        if record.message_id.is_empty() || self.last_message != record.message_id {
            record.message_id.clone_into(&mut self.last_message);
            let was_blocked = |last: &Occasion| last.sightings.iter().any(keeps_turn_going);
            if let Some(stop) = self.held.iter().rev().take(self.current).find(|it| it.event.is_stop()) {
                self.blocked_stops = if was_blocked(stop) { stop.blocked_before + 1 } else { 0 };
            }
            self.current = 0;
        }
        for block in &record.blocks {
            let (id, input) = (block.id.text().into_owned(), block.input.to_vec());
            let call = ToolCall { id, input, fate: Fate::Unknown, refusal: String::new() };
            self.open(Event::PreToolUse, Some(block.name.text().into_owned()), Some(call));
        }
        if record.ends_turn && record.is_sidechain {
            self.current_of(Event::SubagentStop, self.context.agent.clone());
        } else if record.ends_turn {
            self.current_of(Event::Stop, None);
        }
    }

    fn user(&mut self, record: &Record<'_>) {
        let text = record.text.unwrap_or_default();
        if record.is_meta {
            if let Some((event, objection)) = wording::stop_feedback(&text.text()) {
                // A subagent's message says Stop too.
                let event = if record.is_sidechain { Event::SubagentStop } else { event };
                let sighting = self.sighting(event, wording::objection(objection), None);
                self.note(sighting, None);
            }
        } else if !record.is_sidechain && wording::is_prompt(text.raw()) {
            (self.current, self.blocked_stops) = (0, 0);
            self.open(Event::UserPromptSubmit, None, None);
        }
    }

    fn result(&mut self, block: &Block<'_>, is_denial: bool) {
        let text = if block.is_error { block.result_text() } else { String::new() };
        let (fate, objection) =
            if block.is_error { wording::fate_of_error(&text, is_denial) } else { (Fate::Ran, None) };
        let sighting = objection.map(|text| self.sighting(Event::PreToolUse, wording::objection(text), None));
        let time = self.time;
        let Some(occasion) = self.call_with(block.id.raw()) else { return };
        occasion.end = time;
        occasion.sightings.extend(sighting);
        if let Some(call) = &mut occasion.call {
            let is_hooks_denial =
                |it: &Sighting| it.event == Event::PermissionRequest && matches!(it.seen, Seen::Objected(_));
            call.fate = if occasion.sightings.iter().any(is_hooks_denial) { Fate::Blocked } else { fate };
            if !call.fate.went_ahead() {
                call.refusal = text;
            }
        }
    }

    fn attachment(&mut self, record: &Record<'_>) {
        let attachment = &record.attachment;
        let event = str::from_utf8(attachment.event).ok().and_then(|name| name.parse().ok());
        let (Some(event), Some(seen)) = (event, wording::seen_in(attachment)) else { return };
        let label = attachment.command.map_or(Label::Nameless, |command| Label::Text(command.text().into_owned()));
        let sighting = self.sighting(event, (label, seen), attachment.duration_ms);
        let subject = || attachment.name.text().split_once(':').map(|(_, subject)| subject.to_owned());
        if !event.is_tool_event() {
            return self.note(sighting, subject());
        }
        let occasion = if attachment.call_id.is_empty() {
            // A background hook's answer names only the tool. It is delivered once the hook has ended, which is nearly
            // always right after its own call.
            let (tool, is_agent) = (subject(), |it: &Occasion| Tool::canonical(it.tool()) == "Agent");
            let last = self.held.iter().rposition(|it| it.call.is_some() && (it.subject == tool || is_agent(it)));
            // The answers to a subagent's calls come here too, all at its end, so their calls cannot be told.
            if last.is_none_or(|last| self.held[last].subject != tool) {
                self.open(event, tool, None);
                self.held.back_mut()
            } else {
                last.map(|last| &mut self.held[last])
            }
        } else {
            self.call_with(attachment.call_id)
        };
        if let Some(occasion) = occasion {
            occasion.end = occasion.end.max(sighting.time);
            occasion.sightings.push(sighting);
        }
    }

    fn notice(&mut self, record: &Record<'_>) {
        if record.subtype == b"stop_hook_summary" {
            let event = if record.is_sidechain { Event::SubagentStop } else { Event::Stop };
            for (command, duration) in &record.hook_infos {
                let sighting = self.sighting(event, (Label::Text(command.text().into_owned()), Seen::Ran), *duration);
                self.note(sighting, None);
            }
            self.current_of(event, None).lists_every_run = true;
        } else if let Some(objection) = wording::erased_prompt(&record.text.unwrap_or_default().text()) {
            self.open(Event::UserPromptSubmit, None, None);
            let sighting = self.sighting(Event::UserPromptSubmit, wording::objection(objection), None);
            self.note(sighting, None);
        }
    }

    fn sighting(&self, event: Event, (label, seen): (Label, Seen), duration: Option<f64>) -> Sighting {
        let duration_ms = duration.map(|milliseconds| milliseconds as u32);
        Sighting { source: Source::Transcript, event, time: self.time, label, seen, duration_ms }
    }

    /// Files evidence that is about no call.
    fn note(&mut self, sighting: Sighting, subject: Option<String>) {
        self.current_of(sighting.event, subject).sightings.push(sighting);
    }

    /// The current occasion of this event, which is opened if there is none.
    fn current_of(&mut self, event: Event, subject: Option<String>) -> &mut Occasion {
        let found = self.held.iter().rev().take(self.current).position(|it| it.event == event);
        if found.is_none() {
            self.open(event, None, None);
        }
        let index = self.held.len() - 1 - found.unwrap_or(0);
        let occasion = &mut self.held[index];
        occasion.end = self.time;
        occasion.subject = subject.or(occasion.subject.take());
        occasion
    }

    fn call_with(&mut self, id: &[u8]) -> Option<&mut Occasion> {
        self.held.iter_mut().rev().find(|it| it.call.as_ref().is_some_and(|call| call.id.as_bytes() == id))
    }
}

fn keeps_turn_going(sighting: &Sighting) -> bool {
    match &sighting.seen {
        Seen::Objected(_) => true,
        Seen::Ended(completion) => completion.stdout.contains("\"additionalContext\""),
        _ => false,
    }
}
