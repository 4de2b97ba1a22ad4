//! Why a hook does not work, found by reading and never by running.
//!
//! [`Project::read`] takes the engine's registry and reads every hook's scripts. [`Project::check`] then walks each
//! hook up the ladder of [`RULES`], and gives [`Finding`]s, some of them with a [`Fix`].

mod check;
mod example;
mod finding;
mod fix;
mod intent;
mod project;
mod rule;
mod rules;
#[cfg(test)]
mod testing;

pub use example::Example;
pub use finding::{Death, Finding, Label, Report, Severity};
pub use fix::{Edit, Fix, Safety};
pub use intent::{Attempt, Intent, Reading, Trigger, Verdict, Wording};
pub use project::{Analysis, Project, Stray, Target};
pub use rule::{Check, Rule, Rung};
pub use rules::RULES;
