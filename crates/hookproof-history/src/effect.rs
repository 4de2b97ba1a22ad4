//! What a run came to. The engine says what Claude Code made of it; this adds what the hook was trying to do.

use std::borrow::Cow;

use hookproof_engine::{Answer, Completion, Decision, Ending, Event, Handler, Release, read_answer};
use hookproof_runtime::journal::{Decided, Note};
use serde::Serialize;

use crate::occasion::Seen;

/// What reading a hook's script found out about it.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    /// A short name.
    pub name: String,
    /// What it is for.
    pub purpose: Purpose,
    /// The known stretches of each text that it writes only when it means to refuse.
    pub refusals: Vec<Vec<String>>,
    /// Whether it tries to prevent things on an event that has no veto, rather than to give feedback.
    pub is_too_late: bool,
}

/// What a hook is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// It means to refuse something.
    Gate,
    /// It does not.
    Observer,
    /// Its code could not be read.
    #[default]
    Unknown,
}

/// What a run came to. Where sources differ, the greater tells more. Each displays as a predicate.
#[allow(missing_docs, reason = "each is described by its message")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    #[strum(to_string = "had no objection")]
    Passed,
    #[strum(to_string = "was switched off or bypassed")]
    Lifted,
    #[strum(to_string = "asked")]
    Asked,
    #[strum(to_string = "failed")]
    Failed,
    #[strum(to_string = "timed out")]
    TimedOut,
    #[strum(to_string = "refused, and was not heeded")]
    Discarded,
    #[strum(to_string = "refused in a way that counts as an error")]
    RefusedByError,
    #[strum(to_string = "blocked")]
    Blocked,
    #[strum(to_string = "broke in a way that blocks")]
    BlockedByFailure,
}

impl Effect {
    /// Whether the event's action was held back.
    pub fn blocks(self) -> bool {
        matches!(self, Self::Blocked | Self::BlockedByFailure)
    }

    /// Whether the hook broke, other than by running out of time.
    pub fn is_error(self) -> bool {
        matches!(self, Self::Failed | Self::RefusedByError | Self::BlockedByFailure)
    }

    /// Whether the hook meant to refuse, and nothing came of it.
    pub fn is_lost_refusal(self) -> bool {
        matches!(self, Self::Discarded | Self::RefusedByError)
    }

    /// Whether a gate that comes to this is left open.
    pub fn leaves_open(self) -> bool {
        self.is_lost_refusal() || matches!(self, Self::Failed | Self::TimedOut)
    }
}

/// An [`Effect`] with the hook's own words, or the reason for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    /// What the run came to.
    pub effect: Effect,
    /// Why; may be empty. Secrets are not masked.
    pub detail: String,
}

/// How shells, interpreters and the usual tools say that a script could not do its work.
const BREAKDOWNS: &[&str] = &[
    "command not found",
    ": not found",
    "Traceback (most recent call last)",
    "can't open file",
    "cannot open",
    "Cannot find module",
    "syntax error",
    "Syntax error",
    "unbound variable",
    "ad substitution",
    "No such device or address",
    "jq: error",
    "jq: parse error",
    "grep: warning:",
    "grep: Invalid",
    "grep: Unmatched",
    "grep: invalid option",
    "; blocking because onFailure",
];

impl Verdict {
    fn new(effect: Effect, detail: impl Into<String>) -> Self {
        Self { effect, detail: detail.into() }
    }

    /// Judges a run from its output, and from what Claude Code makes of that. `call` is the command or path it was for.
    pub fn of(event: Event, completion: &Completion, answer: &Answer, profile: &Profile, call: &str) -> Self {
        let completion = &without_echoes(completion, call);
        if answer.reason.is_some() && answer.decision != Decision::Ask || answer.decision == Decision::Block {
            let verdict = Self::of_objection(event, answer.reason.as_deref().unwrap_or_default(), profile, call);
            let is_failure = answer.failure.is_some() && verdict.effect.blocks();
            return if is_failure { Self { effect: Effect::BlockedByFailure, ..verdict } } else { verdict };
        }
        if matches!(answer.decision, Decision::Ask | Decision::Defer) {
            return Self::new(Effect::Asked, answer.reason.clone().unwrap_or_default());
        }
        let has_crashed =
            answer.in_background && !matches!(completion.ending, Ending::Exited(0 | 2) | Ending::Unknown(_));
        if answer.failure.is_some() || has_crashed {
            return Self::of_failure(event, completion, answer.failure.as_deref(), profile);
        }
        let is_late_exit_2 = answer.in_background && completion.ending == Ending::Exited(2) && event.has_veto();
        let stops_too_late = answer.stops && event == Event::PreToolUse;
        let words = (answer.decision == Decision::None).then(|| attempt(event, completion, profile)).flatten();
        if is_late_exit_2 || stops_too_late || words.is_some() {
            let words = words.unwrap_or_else(|| output_of(completion));
            let why = match answer.notes.first() {
                _ if stops_too_late => "`continue: false` stops Claude only after the call",
                note => note.map_or("nothing in its answer blocks", String::as_str),
            };
            return Self::new(
                Effect::Discarded,
                if words.is_empty() { why.to_owned() } else { format!("{words} ({why})") },
            );
        }
        match breakdown(&completion.stderr)
            .filter(|_| answer.decision == Decision::None && profile.purpose != Purpose::Observer)
        {
            Some(line) => Self::new(Effect::Failed, format!("{} after: {line}", completion.ending)),
            None => Self::new(Effect::Passed, ""),
        }
    }

    /// Judges what a source saw. The handler's settings may have changed since, so they are left out of it.
    pub(crate) fn of_seen(event: Event, seen: &Seen, release: &Release, profile: &Profile, call: &str) -> Self {
        let read = |completion, in_background| {
            let answer = read_answer(release, event, &Handler { in_background, ..Handler::command("") }, completion);
            Self::of(event, completion, &answer, profile, call)
        };
        match seen {
            Seen::Ran => Self::new(Effect::Passed, ""),
            Seen::Ended(completion) => read(completion, false),
            Seen::Background(completion) => read(completion, true),
            Seen::Failed(completion) => Self::of_failure(event, &without_echoes(completion, call), None, profile),
            Seen::Objected(reason) => Self::of_objection(event, reason, profile, call),
            Seen::Journalled(decided, note) => Self::of_entry(*decided, *note),
        }
    }

    fn of_objection(event: Event, reason: &str, profile: &Profile, call: &str) -> Self {
        match (event.has_veto(), breakdown(&without_echo(reason, call))) {
            // A Stop hook quotes the errors of the build that it checks.
            (true, Some(_)) if !event.is_stop() && !says_own_refusal(reason, profile) => {
                Self::new(Effect::BlockedByFailure, reason)
            }
            (true, _) => Self::new(Effect::Blocked, reason),
            (false, _) if profile.is_too_late => {
                Self::new(Effect::Discarded, format!("{reason} ({event} cannot block)"))
            }
            (false, _) => Self::new(Effect::Passed, reason),
        }
    }

    fn of_failure(event: Event, completion: &Completion, failure: Option<&str>, profile: &Profile) -> Self {
        let stderr = completion.stderr.trim();
        // Python's trace ends in what went wrong, Node's quotes the source first, and everything else starts with it.
        let line = if stderr.starts_with("Traceback") {
            stderr.lines().last()
        } else {
            let is_thrown = |line: &&str| line.split([':', ' ']).next().is_some_and(|first| first.ends_with("Error"));
            breakdown(stderr).or_else(|| stderr.lines().find(is_thrown)).or(stderr.lines().next())
        };
        let how = match (&completion.ending, attempt(event, completion, profile), failure) {
            (Ending::TimedOut(_), ..) => return Self::new(Effect::TimedOut, completion.ending.to_string()),
            (Ending::Exited(0) | Ending::Responded(200..300), _, Some(failure)) => failure.to_owned(),
            (Ending::Exited(_), Some(words), _) => format!("{}: {words}", completion.ending),
            (ending, ..) => line.map_or_else(|| ending.to_string(), |line| format!("{ending}: {line}")),
        };
        let has_tried = breakdown(stderr).is_none() && attempt(event, completion, profile).is_some();
        Self::new(if has_tried { Effect::RefusedByError } else { Effect::Failed }, how)
    }

    /// Judges what `hookproof gate` or `hookproof wrap` decided.
    pub fn of_entry(decided: Decided, note: Option<Note>) -> Self {
        let effect = match (decided, note) {
            (Decided::Block, Some(Note::Failed | Note::TimedOut | Note::MissingProgram)) => Effect::BlockedByFailure,
            (Decided::Block, _) => Effect::Blocked,
            (Decided::Ask | Decided::Defer, _) => Effect::Asked,
            (_, Some(Note::Failed | Note::MissingProgram)) => Effect::Failed,
            (_, Some(Note::TimedOut)) => Effect::TimedOut,
            (_, Some(Note::Bypassed | Note::SwitchedOff)) => Effect::Lifted,
            _ => Effect::Passed,
        };
        Self::new(effect, note.map(|note| note.to_string()).unwrap_or_default())
    }
}

fn breakdown(stderr: &str) -> Option<&str> {
    stderr.lines().find(|line| BREAKDOWNS.iter().any(|phrase| line.contains(phrase)))
}

/// `text` without its copies of a call that itself reads like a breakdown or a refusal. Hooks often log the call.
fn without_echo(text: &str, call: &str) -> String {
    let misleads = breakdown(call).is_some() || holds_json_refusal(call) || call.lines().any(announces_refusal);
    if misleads { text.replace(call, "…") } else { text.to_owned() }
}

fn without_echoes<'a>(completion: &'a Completion, call: &str) -> Cow<'a, Completion> {
    if call.is_empty() {
        return Cow::Borrowed(completion);
    }
    let [stdout, stderr] = [&completion.stdout, &completion.stderr].map(|text| without_echo(text, call));
    Cow::Owned(Completion { stdout, stderr, ..completion.clone() })
}

fn says_own_refusal(text: &str, profile: &Profile) -> bool {
    profile.refusals.iter().any(|parts| parts.iter().all(|part| text.contains(part)))
}

/// The words with which a run tried to refuse, if it did.
fn attempt(event: Event, completion: &Completion, profile: &Profile) -> Option<String> {
    if !event.has_veto() && !profile.is_too_late {
        return None;
    }
    if holds_json_refusal(&completion.stdout) {
        return Some(output_of(completion));
    }
    // On the other events, a hook's text is mostly context for Claude, in which any word may come up.
    let is_guarding = profile.purpose != Purpose::Observer || completion.ending != Ending::Exited(0);
    let announces =
        |line: &&str| event.is_tool_event() && announces_refusal(line) && (is_guarding || line.contains("BLOCKED"));
    let plain_stdout = Some(completion.stdout.trim()).filter(|text| !text.starts_with('{')).unwrap_or_default();
    let words = |text: &str| {
        let announced = text.lines().find(announces);
        announced.or_else(|| says_own_refusal(text, profile).then_some(text)).map(|words| words.trim().to_owned())
    };
    words(&completion.stderr).or_else(|| words(plain_stdout))
}

/// All that a run wrote, on one line.
fn output_of(completion: &Completion) -> String {
    completion.stderr.split_whitespace().chain(completion.stdout.split_whitespace()).collect::<Vec<_>>().join(" ")
}

/// Whether text holds a JSON member that refuses. The JSON may be broken, misspelt, among other text, or a
/// printed Python dictionary.
fn holds_json_refusal(stdout: &str) -> bool {
    let stdout = stdout.replace('\'', "\"");
    stdout.match_indices("\":").any(|(at, mark)| {
        let key = stdout[..at].rsplit('"').next().unwrap_or_default();
        let value = stdout[at + mark.len()..].trim_start();
        let says = |words: &[&str]| {
            words.iter().any(|word| value.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word)))
        };
        match key {
            "decision" | "permissionDecision" | "permission_decision" | "permission" | "behavior" | "action" => {
                says(&["\"deny", "\"denied", "\"block", "\"reject", "\"ask\""])
            }
            "block" | "blocked" | "deny" => says(&["true"]),
            "allow" | "allowed" | "approve" | "approved" => says(&["false"]),
            _ => false,
        }
    })
}

/// Whether a line opens as a refusal does: `BLOCKED: …`, `[guard] Denied …`. Further in, the word may be part of a
/// command that is being logged.
fn announces_refusal(line: &str) -> bool {
    const WORDS: &[&str] = &["blocked", "blocking", "denied", "refused", "refusing", "rejected", "forbidden"];
    let untagged =
        line.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(line, |(_, rest)| rest);
    let mut words = untagged.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_count =
        |word: &str| word.bytes().all(|byte| byte.is_ascii_digit()) || matches!(word, "no" | "false" | "none");
    words.next().is_some_and(|first| WORDS.iter().any(|word| first.eq_ignore_ascii_case(word)))
        && !words.next().is_some_and(is_count)
}
