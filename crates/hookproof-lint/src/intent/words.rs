//! What a hook's messages say of its purpose. Code shows what a hook does; only its words show what was meant.

/// Words that say the action has been stopped.
#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "blocked", "blocking", "block:", "denied", "denying", "deny:", "refused", "refusing", "rejected", "rejecting",
    "prevented", "aborting", "阻止", "拦截", "攔截", "拒绝", "拒絕", "拒否", "ブロック", "차단", "bloquead", "bloqué",
    "blockiert", "bloccat", "заблокирован", "🚫", "⛔", "🛑",
];
/// Words that say it must not be done.
#[rustfmt::skip]
const FORBIDS: &[&str] = &[
    "not allowed", "n't allowed", "not permitted", "forbidden", "prohibited", "disallowed", "banned", "protected",
    "off limits", "off-limits", "read-only", "must not", "may not", "do not", "don't", "never ", "cannot edit",
    "cannot modify", "cannot commit", "cannot push", "needs a human", "needs approval", "requires approval",
    "violation", "dangerous", "禁止", "금지", "prohibido", "interdit", "verboten", "запрещ",
];
/// Words that say it goes ahead.
#[rustfmt::skip]
const SOFTENS: &[&str] = &[
    "warn", "non-blocking", "nonblocking", "not block", "n't block", "would block", "would be block", "would have",
    "would deny", "allowing", "proceeding", "continuing", "advisory", "dry run", "dry-run", "bypassed", "overrid",
    "unblocked", "警告", "경고",
];
/// Words that report a fault of the hook or its input.
#[rustfmt::skip]
const FAULTS: &[&str] = &[
    "usage", "json", "parse", "not found", "not installed", "no such", "install ", "no input", "empty input",
    "missing", "failed to", "could not", "couldn't", "unable to", "unexpected", "unknown ", "unsupported", "internal",
    "not set", "is required", "not a git",
];
/// Words that ask for more work.
#[rustfmt::skip]
const DEMANDS: &[&str] = &[
    "before ", "must ", "fix ", " first", "still ", "failing", "incomplete", "not done", "unfinished",
];
/// Words that give a reader something to act on.
#[rustfmt::skip]
const ADVISES: &[&str] = &[
    "warning", "warn:", "[warn", "remind", "remember", "forget", "consider ", "should ", "please ", "caution",
    "careful", "note:", "notice:", "tip:", "hint:", "heads up", "heads-up", "suggest", "recommend", "make sure",
    "be sure", "ensure ", "important", "prefer ", "instead", "avoid ", "⚠", "💡", "警告", "注意", "建议", "建議",
    "提醒", "提示", "请", "ください", "경고", "주의", "하세요",
];
/// Words that only tell how the hook's own work goes.
#[rustfmt::skip]
const PROGRESS: &[&str] = &[
    "running", "checking", "formatt", "skipp", "passed", "success", "complete", "done", "logged", "saved", "allow",
    "debug", "started", "starting", " ok", "✓", "✔", "✅",
];
#[rustfmt::skip]
const GATE_NAMES: &[&str] = &[
    "guard", "block", "protect", "deny", "gate", "prevent", "forbid", "enforce", "policy", "firewall",
];
/// Words in a comment that make letting an error through a choice.
#[rustfmt::skip]
const CHOOSES: &[&str] = &[
    "never block", "not block", "n't block", "than block", "avoid block", "without block", "non-blocking",
    "intentional", "deliberate", "on purpose", "by design", "best effort", "best-effort",
];
#[rustfmt::skip]
const FAILS_OPEN: &[&str] = &[
    "fail open", "fail-open", "fails open", "fail_open", "failopen", "failing open",
];

/// Only the start of a long message is read.
const MAX_READ: usize = 2_000;

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

/// What a message says.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wording {
    /// That the action has been stopped.
    pub announces_block: bool,
    /// That it has been stopped, or must not be done.
    pub refuses: bool,
    /// That it goes ahead all the same.
    pub softens: bool,
    /// That the hook or its input is at fault.
    pub reports_fault: bool,
    /// That more work is needed.
    pub demands: bool,
    /// Something for its reader to act on.
    pub advises: bool,
    /// How the hook's own work goes.
    pub is_progress: bool,
}

impl Wording {
    /// Reads a message.
    pub fn of(message: &str) -> Self {
        if message.is_empty() {
            return Self::default();
        }
        let text = message[..message.floor_char_boundary(MAX_READ)].to_lowercase();
        let announces_block =
            has_any(&text, BLOCKS) && !text.contains("permission denied") || matches!(text.trim(), "deny" | "block");
        Self {
            announces_block,
            refuses: announces_block || has_any(&text, FORBIDS),
            softens: has_any(&text, SOFTENS),
            reports_fault: has_any(&text, FAULTS),
            demands: has_any(&text, DEMANDS),
            advises: has_any(&text, ADVISES),
            is_progress: has_any(&text, PROGRESS),
        }
    }

    /// Whether the author says, at this place or of the whole script, that an error is meant to let the action pass.
    pub fn chooses_to_fail_open(at: &hookproof_script::Span) -> bool {
        const LINES_ABOVE: usize = 3;
        let (text, lines) = (&at.source.text, at.lines());
        let start = text[..lines.start].rmatch_indices('\n').nth(LINES_ABOVE).map_or(0, |(offset, _)| offset);
        let near = text[start..lines.end].to_lowercase();
        has_any(&near, CHOOSES)
            || has_any(&near, FAILS_OPEN)
            || has_any(&text[..text.floor_char_boundary(2 * MAX_READ)].to_lowercase(), FAILS_OPEN)
    }
}

/// Whether a script's or a program's name says that it refuses things.
pub(super) fn names_a_gate(name: &str) -> bool {
    has_any(&name.rsplit('/').next().unwrap_or(name).to_lowercase(), GATE_NAMES)
}
