//! A command line, taken apart into the commands that it runs and the paths that they touch.
//!
//! [`parse`] gives the syntax as written. [`launch`] and [`unwrap`] see through `env`, `sudo`, `bash -c` and their kin
//! on a plain list of words. [`effects`] follows a whole line to what it would run, read and write, and
//! [`CommandPattern`] recognises a command in any spelling. [`quote`] goes the other way.
//!
//! ```
//! let script = hookproof_shell::parse("cd src && echo \"$(git push -f)\"")?;
//! let programs: Vec<_> = script.simple_commands().iter().map(|command| command.words[0].value()).collect();
//! assert_eq!(programs, ["cd", "echo", "git"]);
//! # Ok::<(), hookproof_shell::ParseError>(())
//! ```

mod arguments;
mod effects;
mod glob;
mod launchers;
mod parser;
pub mod paths;
mod pattern;
mod quote;
mod survey;
pub mod syntax;

pub use arguments::{Arguments, Flag, OptionSyntax, program_name};
pub use effects::{
    Access, Context, Dialect, Doubt, Effects, Invocation, Mode, Search, SearchTooLarge, Selection, UNKNOWN, effects,
};
pub use glob::{Glob, GlobError, Relation, wildcard_matches};
pub use launchers::{Launch, Launched, Launcher, Unwrapped, launch, unwrap};
pub use parser::{MAX_BYTES, MAX_DEPTH, MAX_TOKENS, ParseError, Problem, parse};
pub use pattern::{CommandPattern, option_synonyms};
pub use quote::{is_variable_name, quote};
pub use survey::Construct;
pub use syntax::{Assignment, Redirect, RedirectKind, Script, SimpleCommand, Word};
