//! What a hook's answer means, and what several answers come to. Nothing here runs anything.

mod outcome;
mod output;
mod reading;

use serde::Serialize;

pub use outcome::Outcome;
pub use output::{Output, OutputError};
pub use reading::{Answer, read_answer};

/// What is done about an event's action. A greater decision overrules a lesser one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    /// No hook has a say, and things take their usual course.
    #[default]
    None,
    /// The call goes ahead without a permission prompt.
    Allow,
    /// A person is asked.
    Ask,
    /// A headless run ends, to be resumed at this call.
    Defer,
    /// The action is held back: the call denied, the prompt erased, the turn kept going.
    Block,
}
