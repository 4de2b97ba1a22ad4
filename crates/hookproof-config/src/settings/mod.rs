//! The one editor of settings files.
//!
//! An edit is a [`TextEdit`] worked out from a value's [`Place`](hookproof_engine::Place), so every byte that it does
//! not name stays as it was. [`SettingsFile`] applies edits one after another and saves the result.

mod edit;
mod file;
mod layout;
mod save;
mod strings;

pub use edit::{TextEdit, append, insert_after, remove, rename, set};
pub use file::{SettingsError, SettingsFile};
pub use save::{encode, write_atomically};
pub use strings::{locate_in_string, replace_in_string};
