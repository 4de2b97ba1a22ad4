//! What is wrong with a configuration file, and what that costs.

use std::sync::Arc;

use serde::Serialize;

use crate::{Event, Location, Origin, Place, Shape};

/// Something in a file that Claude Code rejects or passes over.
#[derive(Debug, Clone)]
pub struct Flaw {
    /// What kind of mistake it is.
    pub kind: FlawKind,
    /// What Claude Code does about it.
    pub cost: Cost,
    /// What is wrong, as a clause.
    pub message: String,
    /// Where it is.
    pub location: Location,
    /// The value at fault, when the file parsed.
    pub place: Option<Place>,
    /// Whose file it is in.
    pub origin: Arc<Origin>,
}

/// The kinds of [`Flaw`].
#[derive(Debug, Clone, Copy)]
pub enum FlawKind {
    /// The file cannot be read, or is too large.
    Unreadable,
    /// It is not JSON or YAML, or is saved in a way that Claude Code does not decode.
    Syntax,
    /// A value is missing, or does not have this shape.
    BadValue(Shape),
    /// A key of the `hooks` table is no event. It may plainly mean one.
    UnknownEvent(Option<Event>),
    /// The event came with a later release.
    EventTooNew(Event),
    /// Hooks stand where Claude Code does not look for them.
    Misplaced,
    /// A later, equal key overrides this one.
    DuplicateKey,
    /// The event does not run handlers of this type.
    UnsupportedType,
}

/// What Claude Code does about a [`Flaw`]. Each displays as a clause.
#[allow(missing_docs, reason = "each is described by its message")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cost {
    #[strum(to_string = "Claude Code ignores this entry")]
    DropsEntry,
    #[strum(to_string = "Claude Code ignores every hook in this file")]
    DropsHooks,
    #[strum(to_string = "Claude Code skips the whole file")]
    VoidsFile,
    #[strum(to_string = "Claude Code skips the whole plugin")]
    VoidsPlugin,
    #[strum(to_string = "Claude Code refuses to start")]
    PreventsStart,
}
