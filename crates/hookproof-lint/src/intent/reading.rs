//! One ending of a hook, as Claude Code would take it and as its author meant it.

use hookproof_engine::{ANSWER_FIELDS, Answer, Completion, Decision, Event, Handler, Release, read_answer};
use hookproof_script::{Check, Ending, Facts, Part, Span, Status, Stream, Subject, Text};
use serde_json::Value;

use super::Wording;

/// What comes of one ending.
#[derive(Debug, Clone)]
pub struct Reading {
    /// What Claude Code makes of it, if it waits for the hook.
    pub answer: Answer,
    /// The JSON objects that it writes, on either stream.
    pub attempts: Vec<Attempt>,
    /// The other writes to stdout that are known to hold something, as indexes into `Facts::writes`.
    pub plain: Vec<usize>,
    /// Whether it writes something to stdout that is not known at all, and may be an answer.
    pub is_opaque: bool,
    /// What leads to it.
    pub trigger: Trigger,
    /// What its messages say.
    pub wording: Wording,
    /// Whether it is reached only when the script is run by hand, by another agent or for another event.
    pub is_foreign: bool,
}

/// What leads to an ending.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// The payload matches a pattern.
    Match,
    /// The payload fails to match one.
    Mismatch,
    /// A test, a build or a linter fails.
    Check,
    /// The hook's own work fails, or its input is empty.
    Error,
    /// Anything else.
    Other,
}

/// What a JSON object is meant to say, however it is spelt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Stop the action.
    Refuse,
    /// Ask a person.
    Ask,
    /// Let it pass.
    Allow,
}

/// A JSON object that a hook writes, or tries to.
#[derive(Debug, Clone)]
pub struct Attempt {
    /// The write in which it starts, as an index into `Facts::writes`.
    pub write: usize,
    /// Its text, which may come from several writes.
    pub text: Text,
    /// Its value, with a stand-in for what is known only at run time; or why it does not parse.
    pub json: Result<Value, String>,
    /// What it is meant to say.
    pub verdict: Option<Verdict>,
}

impl Verdict {
    /// The keys that people give a verdict under.
    pub(crate) const KEYS: [&str; 9] = [
        "decision",
        "permissiondecision",
        "permission",
        "behavior",
        "action",
        "result",
        "status",
        "verdict",
        "outcome",
    ];

    /// The verdict of one entry of an object.
    pub(crate) fn of_entry(key: &str, value: &Value) -> Option<Self> {
        let key = key.to_lowercase().replace(['_', '-'], "");
        match (key.as_str(), value) {
            ("block" | "blocked" | "deny" | "denied", Value::Bool(true))
            | ("allow" | "allowed" | "approve" | "approved" | "proceed" | "ok", Value::Bool(false)) => {
                Some(Self::Refuse)
            }
            (key, Value::String(word)) if Self::KEYS.contains(&key) => match word.to_lowercase().as_str() {
                "deny" | "denied" | "block" | "blocked" | "reject" | "rejected" | "refuse" => Some(Self::Refuse),
                "ask" | "confirm" => Some(Self::Ask),
                "allow" | "approve" => Some(Self::Allow),
                _ => None,
            },
            _ => None,
        }
    }

    fn of(json: &Value, event: Event) -> Option<Self> {
        match json {
            Value::Array(items) => return Self::of(items.first()?, event),
            Value::String(text) => return Self::of(&serde_json::from_str(text).ok()?, event),
            _ => {}
        }
        let inner = json.as_object()?.values().filter(|value| value.is_object());
        let deepest = inner.clone().filter_map(|value| value.get("decision"));
        let objects = deepest.chain(inner).chain([json]).filter_map(Value::as_object);
        let stated = objects.flatten().find_map(|(key, value)| Self::of_entry(key, value));
        stated.or((json["continue"] == false && event == Event::PreToolUse).then_some(Self::Refuse))
    }
}

impl Attempt {
    /// Whether it is meant for Claude Code, rather than a line of a log.
    pub fn is_answer(&self) -> bool {
        const KEYS: [&str; 6] = [
            "permissionDecision",
            "additionalContext",
            "updatedInput",
            "feedback",
            "hook_specific_output",
            "hookEventName",
        ];
        let sample = self.text.sample();
        let has_key =
            |key: &str| self.json.as_ref().map_or_else(|_| sample.contains(key), |json| json.get(key).is_some());
        self.verdict.is_some() || ANSWER_FIELDS.iter().map(|field| field.name).chain(KEYS).any(has_key)
    }

    /// Reads an object from the start of these writes, and says how many it takes and whether text follows it.
    fn read(facts: &Facts, writes: &[usize], event: Event) -> (Self, usize, bool) {
        let mut text = Text { parts: Vec::new(), ..facts.writes[writes[0]].text };
        let mut taken = 0;
        let (json, has_more) = loop {
            text.parts.extend(facts.writes[writes[taken]].text.parts.iter().cloned());
            taken += 1;
            let sample = as_json(&text);
            let mut values = serde_json::Deserializer::from_str(&sample).into_iter::<Value>();
            match values.next().unwrap_or(Ok(Value::Null)) {
                Err(error) if error.is_eof() && taken < writes.len() => {}
                Err(error) => break (Err(error.to_string()), false),
                Ok(json) => break (Ok(json), !sample[values.byte_offset()..].trim().is_empty()),
            }
        };
        let verdict = match &json {
            Ok(json) => Verdict::of(json, event),
            Err(_) => {
                let bare = text.sample().replace(['\'', '"', ' '], "");
                ["ecision:deny", "ecision:block"].iter().any(|entry| bare.contains(entry)).then_some(Verdict::Refuse)
            }
        };
        (Self { write: writes[0], text, json, verdict }, taken, has_more)
    }
}

/// A sample in which a hole outside any string stands for a whole value.
fn as_json(text: &Text) -> String {
    let (mut sample, mut in_string, mut is_escaped) = (String::new(), false, false);
    for part in &text.parts {
        let Part::Literal(literal, _) = part else {
            sample.push_str(if in_string { Text::STAND_IN } else { "\"…\"" });
            continue;
        };
        for byte in literal.bytes() {
            in_string ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
        }
        sample.push_str(literal);
    }
    sample
}

impl Reading {
    pub(super) fn of(ending: &Ending, facts: &Facts, event: Event, handler: &Handler, release: &Release) -> Self {
        let (mut attempts, mut plain, mut is_opaque) = (Vec::new(), Vec::new(), false);
        let [mut stdout, mut stderr, mut said] = [const { String::new() }; 3];
        for stream in [Stream::Stdout, Stream::Stderr, Stream::Device, Stream::Elsewhere] {
            let writes: Vec<_> =
                ending.writes.iter().copied().filter(|write| facts.writes[*write].stream == stream).collect();
            let mut rest = &writes[..];
            while let [first, ..] = rest {
                let text = &facts.writes[*first].text;
                let (mut sample, mut taken) = (text.sample(), 1);
                let is_unknown = sample.trim().trim_matches(['"', '…']).is_empty()
                    && text.holes().any(|(_, hole)| is_unknown(&hole.subject, hole.json));
                let is_wrapped_answer = text.encoded
                    && sample.starts_with(['[', '"'])
                    && sample[1..].starts_with('{')
                    && sample.contains("ecision");
                if sample.trim_start().starts_with('{') || is_wrapped_answer {
                    let (attempt, count, has_more) = Attempt::read(facts, rest, event);
                    plain.extend((has_more && stream == Stream::Stdout).then_some(*first));
                    sample = if text.native { sample.replace('"', "'") } else { as_json(&attempt.text) };
                    taken = count;
                    attempts.push(attempt);
                } else if stream == Stream::Stdout && is_unknown {
                    is_opaque = true;
                    sample.clear();
                } else if stream == Stream::Stdout && !sample.trim().is_empty() {
                    plain.push(*first);
                }
                said.push_str(&sample);
                match stream {
                    Stream::Stdout => stdout.push_str(&sample),
                    Stream::Stderr => stderr.push_str(&sample),
                    Stream::Device | Stream::Elsewhere => {}
                }
                rest = &rest[taken..];
            }
        }
        let code = if let Status::Code(code) = ending.status { code } else { 1 };
        let is_given = |(test, condition): (&hookproof_script::Test, hookproof_script::Condition)| {
            matches!(&test.subject, Subject::Outside(name) if name.parse::<u8>().is_ok())
                && condition.holds
                && condition.required
        };
        let is_other_agent = |(test, condition): (&hookproof_script::Test, hookproof_script::Condition)| {
            let is_theirs = |name: &str| {
                ["COPILOT", "CURSOR", "CODEX", "GEMINI_CLI", "OPENCODE"].iter().any(|it| name.starts_with(it))
            };
            matches!((&test.subject, &test.check), (Subject::Outside(name), Check::Present) if is_theirs(name))
                && condition.holds
                && condition.required
        };
        Self {
            answer: read_answer(release, event, handler, &Completion::exited(code, stdout, stderr)),
            attempts,
            plain,
            is_opaque,
            trigger: Trigger::of(ending, facts),
            wording: Wording::of(&said),
            is_foreign: !facts.field_reads.is_empty() && facts.tests_before(ending).any(is_given)
                || facts.tests_before(ending).any(is_other_agent),
        }
    }

    /// Whether Claude Code takes it for a refusal, a question, or on an event without a veto an objection.
    pub fn objects(&self) -> bool {
        matches!(self.answer.decision, Decision::Block | Decision::Ask | Decision::Defer)
            || self.answer.reason.is_some()
    }

    /// The event that its JSON names.
    pub(super) fn named_event(&self) -> Option<Event> {
        self.attempts
            .iter()
            .find_map(|it| it.json.as_ref().ok()?["hookSpecificOutput"]["hookEventName"].as_str()?.parse().ok())
    }

    /// What its JSON is meant to say. A refusal outranks whatever else is written.
    pub fn verdict(&self) -> Option<Verdict> {
        self.attempts.iter().filter_map(|attempt| attempt.verdict).min_by_key(|verdict| *verdict as u8)
    }
}

/// Whether text from here could be anything, an answer included. The payload's text and a checker's output are not.
fn is_unknown(subject: &Subject, is_json: bool) -> bool {
    match subject {
        Subject::Payload { field, .. } => is_json && !field.is_empty(),
        Subject::Error => is_json,
        Subject::Program(name) => !hookproof_script::is_talkative(name) && !hookproof_script::is_reporter(name),
        Subject::File(path) => {
            path.as_ref().is_none_or(|path| path.extension().is_some_and(|extension| extension == "json"))
        }
        Subject::Outside(_) | Subject::Unknown => true,
    }
}

impl Trigger {
    fn of(ending: &Ending, facts: &Facts) -> Self {
        let is_broken = |(test, condition): (&hookproof_script::Test, hookproof_script::Condition)| {
            condition.required && matches!((&test.check, condition.holds), (Check::Raises(_), true))
        };
        let is_in_own_statement =
            |at: &Span| ending.at.contains(at) || facts.writes_before(ending).any(|write| write.at.contains(at));
        // Tests that only find a value in place, or a step done, are on the way to everything.
        let mut telling = facts.tests_before(ending).rev().filter(|(test, condition)| match test.check {
            Check::Installed | Check::Succeeds => !condition.holds,
            // A default in the exit itself or in its message, as in `exit "${STATUS:-1}"`, decides nothing.
            _ if is_setting(&test.subject) && is_in_own_statement(&test.at) => false,
            Check::Present => !(condition.holds && test.subject.field().is_some()),
            _ => true,
        });
        let Some((nearest, condition)) = telling.next() else { return Self::Other };
        let is_match = |test: &hookproof_script::Test| {
            // The pattern itself may come from a file, and not be known.
            let is_against_unknown = matches!(test.check, Check::Other)
                && test.subject.field().is_some_and(|field| field.starts_with("tool_input."));
            (test.pattern().is_some() || is_against_unknown)
                && matches!(test.subject, Subject::Payload { .. } | Subject::Outside(_))
                && !is_setting(&test.subject)
        };
        // Of several alternatives, any one may be the cause.
        let mut alternatives = telling.take_while(|(_, other)| !condition.required && !other.required);
        if (is_match(nearest) && condition.holds) || alternatives.any(|(test, other)| is_match(test) && other.holds) {
            return Self::Match;
        }
        match (&nearest.check, &nearest.subject) {
            _ if facts.tests_before(ending).any(is_broken) => Self::Error,
            (Check::Installed, _) => Self::Error,
            (Check::Succeeds, _)
                if facts.launches.iter().any(|launch| launch.at == nearest.at && launch.is_check()) =>
            {
                Self::Check
            }
            (Check::Succeeds, Subject::Program(name))
                if matches!(name.as_str(), "jq" | "gojq" | "jaq" | "cd" | "cat") =>
            {
                Self::Error
            }
            (Check::Present, Subject::Payload { field, piece: false, .. })
                if matches!(
                    field.as_str(),
                    "" | "cwd" | "tool_name" | "tool_input" | "tool_input.command" | "tool_input.file_path"
                ) && condition.required =>
            {
                Self::Error
            }
            // An exception that the value is then cleared of, as in `.env` but not `.env.example`.
            _ if is_match(nearest)
                && facts.tests_before(ending).rev().take(4).any(|(test, other)| {
                    is_match(test) && other.holds && test.subject.field() != Some("tool_name")
                }) =>
            {
                Self::Match
            }
            _ if is_match(nearest) => Self::Mismatch,
            _ => Self::Other,
        }
    }
}

/// Whether it is a variable that configures the hook, rather than one in which the payload is sought.
fn is_setting(subject: &Subject) -> bool {
    let parts = ["TOOL", "INPUT", "FILE", "COMMAND", "PROMPT", "PAYLOAD", "ARG"];
    let names_payload = |name: &str| name.split('_').any(|word| parts.iter().any(|part| word.starts_with(part)));
    matches!(subject, Subject::Outside(name) if name.parse::<u8>().is_err() && !names_payload(name))
}
