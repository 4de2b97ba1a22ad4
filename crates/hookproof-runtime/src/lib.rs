//! The hooks that hookproof itself provides, [`gate`] and [`wrap`], with their switches and their journal.
//!
//! Both start on every tool call, so the usual path reads a few small files and nothing else. Claude Code's settings
//! are loaded only when a decision turns on them.

pub mod gate;
pub mod init;
pub mod journal;
mod own_hook;
mod payload;
mod program;
mod reply;
mod shell;
mod store;
pub mod switches;
pub mod wrap;

pub use own_hook::{OwnHook, Wrapped};
pub use payload::MAX_PAYLOAD;
pub use program::Program;
pub use reply::Reply;
pub use store::state_dir;
