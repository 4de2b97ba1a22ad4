//! `hookproof.toml`, and the editor of Claude Code's settings files.

mod file;
pub mod settings;

pub use file::{
    Config, ConfigError, Expectation, FILE_NAME, FORMAT_VERSION, Ignore, Place, Rule, RuleDecision, Rules, Test,
    append_rules, append_tests, append_to_file, project_file,
};
