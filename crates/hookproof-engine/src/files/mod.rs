//! Files, read within limits, and positions in them.

mod document;
mod frontmatter;
mod json;
mod paths;
mod source;

pub use document::{Document, LostKey, Place, Route, Step, SyntaxError};
pub(crate) use frontmatter::Frontmatter;
pub use json::without_lone_surrogates;
pub(crate) use paths::{entries, files_below};
pub use paths::{main_checkout, normalise, real_path, repository_root};
pub use source::{Encoding, Location, ReadError, SourceFile, paste_damage, read_json};
