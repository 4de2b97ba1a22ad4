//! One module for each command, and the rendering that several share.

pub mod check;
pub mod describe;
pub mod explain;
pub mod fire;
pub mod hook;
pub mod init;
pub mod list;
pub mod lookout;
pub mod past;
pub mod prove;
pub mod replay;
pub mod status;
pub mod switch;
pub mod test;
pub mod trace;
pub mod trial;
pub mod why;
pub mod wrap;
