//! What Claude Code's hooks really did, from the evidence on the user's disk. Nothing is run, and nothing is changed.
//!
//! | Step | Start at |
//! |---|---|
//! | Transcripts to calls, prompts and stops | [`Sessions`], [`Occasion`] |
//! | Debug logs and the journal | [`Logs`] |
//! | Joining those with today's hooks | [`Roster`], [`History`], [`Run`] |
//! | Totals, and what is wrong | [`History::status`] |

mod debug_log;
mod effect;
mod join;
mod lines;
mod logs;
mod occasion;
mod roster;
mod secrets;
mod status;
mod time;
mod transcript;

pub use effect::{Effect, Profile, Purpose, Verdict};
pub use join::{History, Run};
pub use logs::{Logs, LogsError};
pub use occasion::{Context, Fate, Occasion, Source, ToolCall, summarise};
pub use roster::{Roster, Who};
pub use secrets::{MASK, mask, mask_json};
pub use status::*;
pub use time::{BadTime, Time};
pub use transcript::{Reading, Sessions};
