//! One module for each command, and the rendering that several share.

pub mod fire;
pub mod trace;
