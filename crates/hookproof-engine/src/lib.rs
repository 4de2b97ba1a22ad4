//! Claude Code's hook system as a library, held to recordings of the real program.
//!
//! Data flows one way, and each stage can be used alone:
//!
//! | Stage | Start at | Runs anything? |
//! |---|---|---|
//! | What Claude Code does | [`Event::spec`], [`TOOLS`], [`changes`] | no |
//! | Files to hooks | [`Registry::load`] | no |
//! | Which hooks an event reaches | [`Payload`], [`Registry::select`] | no |
//! | Running one | [`Registry::prepare`], [`Runner`] | yes |
//! | What its answer means | [`read_answer`], [`Outcome::of`] | no |
//! | All of it | [`Registry::fire`] | yes |
//!
//! The engine never reads the process's environment by itself: it is given an [`Environment`].
//!
//! ```
//! use hookproof_engine::{Decision, Environment, Event, FireOptions, Host, Launch, Payload, Registry};
//! use serde_json::json;
//!
//! let project = tempfile::tempdir()?;
//! let gate = json!({"type": "command", "if": "Bash(rm *)", "command": "echo 'no deleting' >&2; exit 2"});
//! let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [gate]}]}});
//! let launch = Launch { settings: Some(settings.to_string()), project_only: true, ..Launch::new(project.path()) };
//! let registry = Registry::load(&Environment::new([("PATH", "/usr/bin:/bin")], project.path()), launch);
//!
//! let mut payload = Payload::new(Event::PreToolUse, &registry);
//! payload.set_call("Bash", Some(json!({"command": "make && rm -rf build"})), &registry);
//! let outcome = registry.fire(&payload, &Host, &FireOptions::default()).outcome;
//! # #[cfg(unix)] {
//! assert_eq!(outcome.decision, Decision::Block);
//! assert!(outcome.to_model[0].ends_with("no deleting"));
//! # }
//! # Ok::<(), std::io::Error>(())
//! ```

mod environment;
mod facts;
mod files;
mod fire;
mod matching;
mod payload;
mod registry;
mod run;
mod verdict;

pub use environment::*;
pub use facts::*;
pub use files::*;
pub use fire::*;
pub use matching::*;
pub use payload::*;
pub use registry::*;
pub use run::*;
pub use verdict::*;
