//! Claude Code's own phrases, which are all that tells some records apart.

use std::time::Duration;

use hookproof_engine::{Completion, Ending, Event};

use super::record::Attachment;
use crate::occasion::{Fate, Label, Seen};

/// How releases that do not mark a denial word one.
const REFUSALS: &[&str] =
    &["The user doesn't want to", "Permission to use ", "Claude requested permissions", "[Request interrupted"];

/// What an error result says of its call, and the objection in it if a hook blocked the call.
pub(super) fn fate_of_error(text: &str, is_denial: bool) -> (Fate, Option<&str>) {
    let after_tool = text.strip_prefix("PreToolUse:").and_then(|rest| rest.split_once(' '));
    match after_tool.and_then(|(_, rest)| rest.strip_prefix("hook error: ")) {
        Some(objection) => (Fate::Blocked, Some(objection)),
        None if text.starts_with("<tool_use_error>") => (Fate::Invalid, None),
        None if is_denial || REFUSALS.iter().any(|start| text.starts_with(start)) => (Fate::Refused, None),
        None => (Fate::RanAndFailed, None),
    }
}

/// Splits `[command]: stderr`, which is how exit 2 is reported. A reason given in JSON comes with no command.
pub(super) fn objection(text: &str) -> (Label, Seen) {
    let named = text.strip_prefix('[').and_then(|rest| rest.split_once("]: "));
    let (label, reason) =
        named.map_or((Label::Nameless, text), |(name, reason)| (Label::Text(name.to_owned()), reason));
    (label, Seen::Objected(reason.trim().to_owned()))
}

/// The event and the objection in the message with which a hook keeps Claude working.
pub(super) fn stop_feedback(text: &str) -> Option<(Event, &str)> {
    let (event, objection) = text.split_once(" hook feedback:\n")?;
    Some((event.parse().ok().filter(|event: &Event| event.is_stop())?, objection))
}

/// The objection in the notice of an erased prompt, without the prompt.
pub(super) fn erased_prompt(text: &str) -> Option<&str> {
    text.strip_prefix("UserPromptSubmit operation blocked by hook:\n")?.split("\n\nOriginal prompt:").next()
}

/// Whether a user's message is a typed prompt, rather than a command's echo or the mark of an interruption.
pub(super) fn is_prompt(raw: &[u8]) -> bool {
    !["<", "/compact", "[Request interrupted"].iter().any(|start| raw.starts_with(start.as_bytes()))
}

/// What an attachment says that a hook did. `None` for those that only repeat part of another.
pub(super) fn seen_in(attachment: &Attachment<'_>) -> Option<Seen> {
    let code = attachment.exit_code.unwrap_or_default() as i32;
    let completion = || Completion::exited(code, attachment.stdout.text(), attachment.stderr.text());
    Some(match attachment.kind {
        b"hook_success" => Seen::Ended(completion()),
        b"async_hook_response" => Seen::Background(completion()),
        b"hook_non_blocking_error" => Seen::Failed(without_framing(completion())),
        b"hook_blocking_error" => objection(&attachment.objection.text()).1,
        b"hook_permission_decision" if attachment.decision == b"deny" => Seen::Objected(String::new()),
        b"hook_permission_decision" => Seen::Ran,
        b"hook_cancelled" if attachment.timed_out => {
            let waited = Duration::from_millis(attachment.duration_ms.unwrap_or_default() as u64 / 100 * 100);
            Seen::Ended(Completion::of(Ending::TimedOut(waited)))
        }
        // The user interrupted it.
        b"hook_cancelled" => Seen::Ran,
        _ => return None,
    })
}

/// Leaves in `stderr` only what the hook wrote, and makes a complaint of Claude Code's own the ending.
fn without_framing(mut completion: Completion) -> Completion {
    let stderr = std::mem::take(&mut completion.stderr);
    match stderr.strip_prefix("Failed with non-blocking status code: ") {
        Some("No stderr output") => {}
        Some(own) => own.clone_into(&mut completion.stderr),
        None => {
            // JSON that names the wrong event is recorded only inside the complaint.
            let (complaint, stdout) = stderr.split_once(" Full stdout: ").unwrap_or((&stderr, ""));
            completion.stdout.push_str(stdout);
            completion.ending = Ending::Unknown(complaint.lines().next().unwrap_or_default().to_owned());
        }
    }
    completion
}
