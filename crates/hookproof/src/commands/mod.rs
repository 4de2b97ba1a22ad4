//! One module for each command, and the rendering that several share.

pub mod check;
pub mod describe;
pub mod explain;
pub mod fire;
pub mod hook;
pub mod init;
pub mod list;
<<<<<<< HEAD
pub mod past;
=======
pub mod lookout;
>>>>>>> e43d7c1 (Add the plugin, packages, workflows, completions, man pages and the schema)
pub mod prove;
pub mod replay;
pub mod status;
pub mod switch;
pub mod test;
pub mod trace;
pub mod trial;
pub mod why;
pub mod wrap;
