//! Which hooks an event reaches.

mod command_line;
mod matcher;
mod paths;
mod permissions;
mod powershell;
mod rule;
mod select;

pub use matcher::{Matcher, MatcherError, MatcherKind};
pub use permissions::Restriction;
pub use rule::{Call, Rule};
pub use select::{Selection, Skip};

/// Whether all of `text` fits `pattern`, in which `*` stands for anything and every other character for itself.
pub(crate) fn stars_match(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}
