//! One module for each command, and the rendering that several share.

pub mod fire;
pub mod hook;
pub mod init;
pub mod switch;
pub mod trace;
pub mod wrap;
