//! What Claude Code does, as tables. Each fact that changed carries the releases for which it holds.

pub mod changes;
mod event;
mod event_table;
mod handler;
mod outputs;
mod payloads;
mod settings;
pub(crate) mod shape;
mod tool;
mod version;

pub use event::{Audience, Event, EventSpec, HandlerTypes, Moment, PayloadField, Subject};
pub use handler::{COMMON_HANDLER_FIELDS, GROUP, HANDLER};
pub use outputs::ANSWER_FIELDS;
pub use payloads::COMMON_PAYLOAD_FIELDS;
pub use settings::SETTINGS;
pub use shape::{Field, Shape, Violation};
pub use tool::{Availability, TOOLS, Tool, ToolKind};
pub use version::{BadVersion, Change, Release, Version};

/// The most characters of one piece of a hook's output that Claude is given. The rest goes to a file.
pub const OUTPUT_CAP: usize = 10_000;

/// How many times in a row Stop hooks may keep a turn going, unless [`STOP_CAP_VARIABLE`] says otherwise.
pub const STOP_CAP: u32 = 8;

/// Sets the cap on Stop hooks; 0 lifts it.
pub const STOP_CAP_VARIABLE: &str = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP";

/// When true, keeps credentials out of a hook's environment.
pub const SCRUB_VARIABLE: &str = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB";

/// The largest settings file that Claude Code reads, in bytes.
pub const SETTINGS_LIMIT: u64 = 2 << 20;
