//! From what a hook did to what it meant. The engine says how Claude Code would read each candidate answer.

use hookproof_engine::{
    ANSWER_FIELDS, Answer, Completion, Decision, Ending, Event, Handler, Moment, OUTPUT_CAP, Output, Release, Version,
    read_answer, without_lone_surrogates,
};
use serde_json::{Value, json};

use crate::Reply;
use crate::journal::Note;
use crate::payload::Fields;
use crate::reply::printable;
use crate::shell::missing_program;

pub(super) enum Role<'a> {
    Observer,
    /// Finding out may mean reading the hook's script, so it is asked last.
    GateIf(&'a dyn Fn() -> bool),
}

impl Role<'_> {
    fn is_gate(&self) -> bool {
        matches!(self, Self::GateIf(is_gate) if is_gate())
    }
}

pub(super) struct Repaired {
    pub reply: Reply,
    pub decision: Decision,
    pub note: Option<Note>,
}

impl Repaired {
    pub fn unchanged(completion: &Completion, decision: Decision, note: Option<Note>) -> Self {
        let (status, stderr) = match &completion.ending {
            Ending::Exited(code) => (u8::try_from(*code).unwrap_or(1), completion.stderr.clone()),
            Ending::Signalled(signal) => (u8::try_from(128 + signal).unwrap_or(1), completion.stderr.clone()),
            // Claude Code takes no answer from a hook that it had to end, and would from one that exits 1.
            other => {
                let stderr = format!("hookproof wrap: {other}\n{}", completion.stderr).into_bytes();
                return Self { reply: Reply { status: 1, stdout: Vec::new(), stderr }, decision, note };
            }
        };
        Self {
            reply: Reply { status, stdout: completion.stdout.clone().into(), stderr: stderr.into() },
            decision,
            note,
        }
    }

    fn blocking(event: Event, reason: &str, note: Note) -> Self {
        let reply = match event {
            Event::PermissionRequest => Reply::json(&json!({"hookSpecificOutput": {
                "hookEventName": event.name(),
                "decision": {"behavior": "deny", "message": reason},
            }})),
            _ => Reply::block(reason),
        };
        Self { reply, decision: if event.has_veto() { Decision::Block } else { Decision::None }, note: Some(note) }
    }
}

fn read(event: Event, completion: &Completion, version: Version, fails_closed: bool) -> Answer {
    let handler = Handler { blocks_on_failure: fails_closed, ..Handler::command("") };
    read_answer(&Release::new(version), event, &handler, completion)
}

/// Leaves a healthy hook's answer as it is. It may make an answer stricter, and never the reverse.
pub(super) fn repair(name: &str, event: Event, completion: &Completion, role: &Role, payload: &Fields) -> Repaired {
    let repaired = mend(name, event, completion, role, payload);
    match payload.text("prompt").as_deref() {
        Some(prompt) if repaired.decision == Decision::Block && event.spec().moment == Moment::Prompt => {
            hand_back(repaired, event, prompt)
        }
        _ => repaired,
    }
}

fn mend(name: &str, event: Event, completion: &Completion, role: &Role, payload: &Fields) -> Repaired {
    let answer = read(event, completion, Version::NEWEST, false);
    let failure = answer.failure.as_ref().map(|_| match completion.ending {
        Ending::TimedOut(_) => Note::TimedOut,
        _ => Note::Failed,
    });
    let unchanged = || Repaired::unchanged(completion, answer.decision, failure);
    let output = Output::parse(&completion.stdout, event, &Release::default());
    if answer.in_background || event == Event::WorktreeCreate {
        return unchanged();
    }
    let is_stray = matches!(output, Output::Text(_) | Output::Invalid(_));
    let buried = is_stray.then(|| dig(&completion.stdout, event)).flatten();

    if answer.reason.is_some() && answer.decision != Decision::Ask {
        let other_stream = match (&buried, &output) {
            (Some((_, buried)), _) => buried.reason.as_deref(),
            (None, Output::Text(text)) => Some(text.as_str()),
            // Anything else in its JSON would be lost with it.
            (None, Output::Json(json)) if json.get("continue").or(json.get("systemMessage")).is_none() => {
                Some(completion.stderr.trim())
            }
            _ => None,
        };
        let own = answer.reason.as_deref().unwrap_or_default();
        return match other_stream.filter(|text| own.is_empty() && !text.is_empty()) {
            Some(reason) if event.spec().heeds_exit_2 => Repaired::blocking(event, reason, Note::ReasonRecovered),
            // Older releases drop an exit 2 that comes with flawed JSON.
            _ if answer.decision > read(event, completion, Version::RECORDED[0], false).decision && is_stray => {
                Repaired::blocking(event, own, Note::AnswerRecovered)
            }
            _ => unchanged(),
        };
    }
    if matches!(role, Role::Observer) || !event.has_veto() {
        return unchanged();
    }

    let misplaced = || match &output {
        Output::Json(json) => respell(json, event),
        Output::Empty => dig(&completion.stderr, event).filter(|_| role.is_gate()),
        _ => None,
    };
    let recovered = buried.or_else(misplaced).filter(|(_, found)| found.decision > answer.decision);
    let closed = read(event, completion, Version::NEWEST, true);
    if let Some((json, found)) =
        recovered.filter(|(_, found)| found.decision == Decision::Block || completion.ending == Ending::Exited(0))
    {
        let reply = Reply { stderr: completion.stderr.clone().into(), ..Reply::json(&json) };
        return Repaired { reply, decision: found.decision, note: Some(Note::AnswerRecovered) };
    }

    let said = if let Output::Text(text) = &output { text.as_str() } else { "" };
    let is_cut_off = said.starts_with('{')
        && !said.ends_with('}')
        && serde_json::Deserializer::from_str(said).into_iter::<Value>().next().is_some_and(|first| first.is_err());
    let lacked = missing_program(&completion.stderr).and_then(|_| {
        // A hook may log the call, which may quote such a complaint.
        let call = payload.subject().filter(|call| missing_program(call).is_some());
        let own = call.map_or_else(|| completion.stderr.clone(), |call| completion.stderr.replace(&call, ""));
        missing_program(&own).map(str::to_owned)
    });
    let (how, note) = match (closed.failure.or(closed.unknown), lacked) {
        (Some(how), _) => (format!("{how}\n{said:.2000}"), failure.unwrap_or(Note::Failed)),
        (None, _) if completion.ending == Ending::Exited(2) && event == Event::PermissionRequest => {
            (format!("exit 2: {}", completion.stderr.trim()), Note::AnswerRecovered)
        }
        (None, Some(line)) => (format!("it went on without a program that it needs: {line}"), Note::MissingProgram),
        (None, None) if is_cut_off => ("its JSON is cut off or malformed".to_owned(), Note::Failed),
        (None, None) => return unchanged(),
    };
    // On Stop a block means "keep working", which would not mend a broken hook.
    if !event.spec().heeds_on_failure || !role.is_gate() {
        return Repaired { note: Some(note).filter(|note| *note != Note::AnswerRecovered), ..unchanged() };
    }
    let way_out = format!("Mend the hook, or ask the user to run: hookproof disable {}", hookproof_shell::quote(name));
    Repaired::blocking(
        event,
        &format!("The gate {name:?} did not let this through ({}).\n{way_out}", how.trim_end()),
        note,
    )
}

/// An objection that `json` holds. An approval is never recovered, since the text might be an echo of the call.
fn objection(json: Value, event: Event) -> Option<(Value, Answer)> {
    let answer = read(event, &Completion::exited(0, json.to_string(), ""), Version::NEWEST, false);
    (answer.decision >= Decision::Ask && answer.updated_input.is_none()).then_some((json, answer))
}

/// Moves a `permissionDecision` from the top level, where it means nothing, or gives it the event's name.
fn respell(json: &Value, event: Event) -> Option<(Value, Answer)> {
    let fields = json.get("hookSpecificOutput").unwrap_or(json);
    let decision = fields.get("permissionDecision")?;
    let reason =
        fields.get("permissionDecisionReason").or(json.get("reason")).and_then(Value::as_str).unwrap_or_default();
    let specific =
        json!({"hookEventName": event.name(), "permissionDecision": decision, "permissionDecisionReason": reason});
    objection(json!({"hookSpecificOutput": specific}), event)
}

/// The strongest objection among the JSON objects in `text`.
fn dig(text: &str, event: Event) -> Option<(Value, Answer)> {
    const MOST_FAILED_STARTS: usize = 64;
    let mut found = Vec::new();
    let text = without_lone_surrogates(text);
    let (mut rest, mut failed_starts) = (&*text, 0);
    while let Some(start) = rest.find('{').filter(|_| failed_starts < MOST_FAILED_STARTS) {
        let mut objects = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let Some(Ok(json)) = objects.next() else {
            failed_starts += usize::from(objects.byte_offset() > 0 || rest[start + 1..].trim_start().starts_with('"'));
            rest = &rest[start + 1..];
            continue;
        };
        rest = &rest[start + objects.byte_offset()..];
        // A log line that happens to have a `decision` also has keys that no answer does.
        let is_answer_key =
            |key: &String| key.starts_with("permissionDecision") || ANSWER_FIELDS.iter().any(|field| field.name == key);
        let is_answer = json.get("hookSpecificOutput").is_some()
            || json.as_object().is_some_and(|fields| fields.keys().all(is_answer_key));
        if is_answer {
            found.extend(objection(json.clone(), event).or_else(|| respell(&json, event)));
        }
    }
    found.into_iter().max_by_key(|(_, answer)| answer.decision)
}

/// Tells the user that their prompt was not sent, and gives it back, unless the hook asks for it to be hidden.
fn hand_back(repaired: Repaired, event: Event, prompt: &str) -> Repaired {
    let Reply { status, stdout, stderr } = &repaired.reply;
    let completion =
        Completion::exited((*status).into(), String::from_utf8_lossy(stdout), String::from_utf8_lossy(stderr));
    let mut json = match Output::parse(&completion.stdout, event, &Release::default()) {
        Output::Json(json) => json,
        _ => json!({}),
    };
    if json["hookSpecificOutput"]["suppressOriginalPrompt"] == true {
        return repaired;
    }
    let reason = read(event, &completion, Version::NEWEST, false).reason.unwrap_or_default();
    let message = format!("{reason}\n\nYour prompt was not sent. Here it is again:\n{}", printable(prompt));
    // Claude Code adds a copy of its own, which is needed only where this one might be cut short.
    let is_whole = message.len() < OUTPUT_CAP;
    json["hookSpecificOutput"]["hookEventName"] = event.name().into();
    json["hookSpecificOutput"]["suppressOriginalPrompt"] = is_whole.into();
    (json["decision"], json["reason"]) = ("block".into(), message.into());
    Repaired { reply: Reply { status: *status, stderr: stderr.clone(), ..Reply::json(&json) }, ..repaired }
}
