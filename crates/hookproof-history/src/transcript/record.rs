//! The fields of a transcript's records that hookproof reads.

use super::skim::{Cursor, Quoted};

/// Types of record that are known, and say nothing about hooks or calls.
const IRRELEVANT: &[&str] = &[
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "call-started",
    "cost-state",
    "custom-title",
    "declined-call",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "progress",
    "queue-operation",
    "summary",
    "tools-used",
];

/// What a line turned out to be.
pub(super) enum Parsed {
    /// The record has been filled in.
    Record,
    Irrelevant,
    Unknown,
}

/// One line of a transcript. A field that the line lacks is empty.
#[derive(Default)]
pub(super) struct Record<'a> {
    pub kind: &'a [u8],
    pub subtype: &'a [u8],
    pub uuid: &'a [u8],
    pub timestamp: &'a [u8],
    pub cwd: Quoted<'a>,
    pub version: &'a [u8],
    pub permission_mode: &'a [u8],
    pub agent: Quoted<'a>,
    pub is_sidechain: bool,
    /// Whether Claude Code wrote it in the user's name.
    pub is_meta: bool,
    pub is_denial: bool,
    pub message_id: &'a [u8],
    pub ends_turn: bool,
    /// The first text of a message, or a notice.
    pub text: Option<Quoted<'a>>,
    /// The calls and results of a message.
    pub blocks: Vec<Block<'a>>,
    pub attachment: Attachment<'a>,
    /// In the summary of a Stop: each hook that ran, with its duration.
    pub hook_infos: Vec<(Quoted<'a>, Option<f64>)>,
}

/// One block of a message.
#[derive(Default)]
pub(super) struct Block<'a> {
    pub kind: &'a [u8],
    pub id: Quoted<'a>,
    pub name: Quoted<'a>,
    pub input: &'a [u8],
    content: &'a [u8],
    pub is_error: bool,
}

/// What Claude Code noted about one run of a hook.
#[derive(Default)]
pub(super) struct Attachment<'a> {
    pub kind: &'a [u8],
    pub name: Quoted<'a>,
    pub event: &'a [u8],
    pub call_id: &'a [u8],
    pub command: Option<Quoted<'a>>,
    pub stdout: Quoted<'a>,
    pub stderr: Quoted<'a>,
    pub objection: Quoted<'a>,
    pub decision: &'a [u8],
    pub exit_code: Option<f64>,
    pub duration_ms: Option<f64>,
    pub timed_out: bool,
}

impl<'a> Record<'a> {
    /// Fills the record from a line, reading no further than it must. `None` for a damaged line.
    pub fn read(&mut self, line: &'a [u8]) -> Option<Parsed> {
        let mut cursor = Cursor::new(line);
        (line.ends_with(b"}") && cursor.eat(b'{')).then_some(())?;
        while let Some(key) = cursor.key()? {
            match key {
                b"type" => {
                    self.kind = cursor.string()?.raw();
                    if !matches!(self.kind, b"user" | b"assistant" | b"attachment" | b"system") {
                        let is_known = IRRELEVANT.iter().any(|kind| kind.as_bytes() == self.kind);
                        return Some(if is_known { Parsed::Irrelevant } else { Parsed::Unknown });
                    }
                }
                b"attachment" => {
                    if !self.attachment.read(&mut cursor)? {
                        return Some(Parsed::Irrelevant);
                    }
                }
                // The tool's output over again. What follows it matters only to a call that did not succeed.
                b"toolUseResult" if self.is_whole_success() => break,
                b"message" => cursor.fields(|cursor, key| self.read_message(cursor, key))?,
                b"hookInfos" => cursor.items(|cursor| self.read_hook_info(cursor))?,
                b"subtype" => self.subtype = cursor.string()?.raw(),
                b"uuid" => self.uuid = cursor.string()?.raw(),
                b"timestamp" => self.timestamp = cursor.string()?.raw(),
                b"cwd" => self.cwd = cursor.string()?,
                b"version" => self.version = cursor.string()?.raw(),
                b"permissionMode" => self.permission_mode = cursor.string()?.raw(),
                b"attributionAgent" => self.agent = cursor.string()?,
                b"isSidechain" => self.is_sidechain = cursor.flag()?,
                b"isMeta" | b"isCompactSummary" => self.is_meta |= cursor.flag()?,
                b"toolDenialKind" => self.is_denial = !cursor.string()?.raw().is_empty(),
                b"content" => self.text = Some(cursor.string()?),
                _ => cursor.skip()?,
            }
        }
        Some(if self.kind.is_empty() { Parsed::Unknown } else { Parsed::Record })
    }

    fn is_whole_success(&self) -> bool {
        let has_all = !self.kind.is_empty() && !self.timestamp.is_empty() && !self.blocks.is_empty();
        has_all && self.blocks.iter().all(|block| !block.is_error)
    }

    fn read_message(&mut self, cursor: &mut Cursor<'a>, key: &[u8]) -> Option<()> {
        match key {
            b"id" => self.message_id = cursor.string()?.raw(),
            b"stop_reason" => self.ends_turn = cursor.string()?.raw() == b"end_turn",
            b"content" if cursor.peek()? == b'"' => self.text = Some(cursor.string()?),
            b"content" => cursor.items(|cursor| self.read_block(cursor))?,
            _ => cursor.skip()?,
        }
        Some(())
    }

    fn read_block(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let mut block = Block::default();
        cursor.fields(|cursor, key| {
            match key {
                b"type" => block.kind = cursor.string()?.raw(),
                b"id" | b"tool_use_id" => block.id = cursor.string()?,
                b"name" => block.name = cursor.string()?,
                b"input" => block.input = cursor.value()?,
                b"content" => block.content = cursor.value()?,
                b"is_error" => block.is_error = cursor.flag()?,
                b"text" => self.text = self.text.or(Some(cursor.string()?)),
                _ => cursor.skip()?,
            }
            Some(())
        })?;
        if matches!(block.kind, b"tool_use" | b"tool_result") {
            self.blocks.push(block);
        }
        Some(())
    }

    fn read_hook_info(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let mut info = (Quoted::default(), None);
        cursor.fields(|cursor, key| {
            match key {
                b"command" => info.0 = cursor.string()?,
                b"durationMs" => info.1 = cursor.number()?,
                _ => cursor.skip()?,
            }
            Some(())
        })?;
        self.hook_infos.push(info);
        Some(())
    }
}

impl Block<'_> {
    /// A result's text, which is a string or the first of a list of blocks.
    pub fn result_text(&self) -> String {
        let mut message = Record::default();
        message.read_message(&mut Cursor::new(self.content), b"content");
        message.text.unwrap_or_default().text().into_owned()
    }
}

impl<'a> Attachment<'a> {
    /// Reads an attachment, and gives up with `false` as soon as it shows itself to be about something else than hooks.
    fn read(&mut self, cursor: &mut Cursor<'a>) -> Option<bool> {
        cursor.eat(b'{').then_some(())?;
        while let Some(key) = cursor.key()? {
            match key {
                b"type" => {
                    self.kind = cursor.string()?.raw();
                    if !self.kind.starts_with(b"hook_") && !self.kind.starts_with(b"async_hook_") {
                        return Some(false);
                    }
                }
                b"hookName" => self.name = cursor.string()?,
                b"hookEvent" => self.event = cursor.string()?.raw(),
                b"toolUseID" => self.call_id = cursor.string()?.raw(),
                b"command" => self.command = Some(cursor.string()?),
                b"stdout" => self.stdout = cursor.string()?,
                b"stderr" => self.stderr = cursor.string()?,
                b"decision" => self.decision = cursor.string()?.raw(),
                b"exitCode" => self.exit_code = cursor.number()?,
                b"durationMs" => self.duration_ms = cursor.number()?,
                b"timedOut" => self.timed_out = cursor.flag()?,
                b"blockingError" => cursor.fields(|cursor, key| {
                    match key {
                        b"command" => self.command = Some(cursor.string()?),
                        b"blockingError" => self.objection = cursor.string()?,
                        _ => cursor.skip()?,
                    }
                    Some(())
                })?,
                _ => cursor.skip()?,
            }
        }
        Some(true)
    }
}
