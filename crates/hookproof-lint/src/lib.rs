//! Why a hook does not work, found by reading and never by running.
//!
//! [`Project::read`] takes the engine's registry and reads every hook's scripts. [`Project::check`] then walks each
//! hook up the ladder of [`RULES`], and gives [`Finding`]s, some of them with a [`Fix`].

mod alternatives;
mod check;
mod example;
mod finding;
mod fix;
#[cfg(test)]
mod idioms;
mod intent;
mod ladder;
mod lookout;
mod mend;
mod project;
mod regex_syntax;
mod rule;
mod rules;
mod silence;
mod spelling;
#[cfg(test)]
mod testing;

pub use check::Diagnosis;
pub use example::Example;
pub use finding::{Death, Finding, Label, Report, Severity};
pub use fix::{Change, Chore, Edit, Fix, FixOptions, Repair, Safety, repair};
pub use intent::{Attempt, Intent, Reading, Trigger, Verdict, Wording};
pub use ladder::{Fate, Mark, Row};
pub use lookout::Lookout;
pub use project::{Analysis, Project, Stray, Target, UnreadFile, find_projects};
pub use rule::{Check, Rule, Rung};
pub use rules::RULES;
