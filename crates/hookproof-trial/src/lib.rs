//! Hooks on trial. Everything here runs hooks, in a [`Sandbox`] unless the user has declined one.
//!
//! | To | Start at |
//! |---|---|
//! | run any hook confined | [`Sandbox`], which is a [`Runner`](hookproof_engine::Runner) |
//! | run the cases of `hookproof.toml` | [`Trial::run_cases`] |
//! | find a call that each gate refuses, and try to break it | [`Trial::prove`] |
//! | do either through the real Claude Code as well | [`Live`] |

mod breakdown;
mod calls;
mod cases;
mod live;
pub mod past;
mod prove;
mod sandbox;
mod stage;
mod suspect;
mod trial;

pub use cases::{Case, CaseError, CaseResult, CaseStatus, Cases};
pub use live::{Live, LiveError, Observation};
pub use prove::{Confirmation, Fault, Gate, LetsGo, Proof, Respelling, Timing, Verdict, Witness};
pub use sandbox::{CELL_COMMAND, Cell, Confinement, Sandbox, SandboxError, serve_cell};
pub use suspect::Cause;
pub use trial::Trial;
