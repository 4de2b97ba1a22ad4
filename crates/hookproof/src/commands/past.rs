//! What `status`, `why` and `replay` have in common.

use anyhow::Context;
use hookproof_config::{Config, Test, append_to_file, project_file};
use hookproof_engine::Environment;
use hookproof_history::{MASK, Time, counted};

use crate::terminal::shown_path;

#[derive(Debug, Clone, clap::Args)]
pub struct SinceArg {
    /// Leave out what is older than an age (90m, 12h, 7d) or a date (2027-01-31)
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
}

impl SinceArg {
    pub fn time(&self, environment: &Environment) -> anyhow::Result<Time> {
        let read = |text: &String| Time::from_age_or_date(text, environment.now.into()).context("--since");
        self.since.as_ref().map_or(Ok(Time::EARLIEST), read)
    }
}

/// Adds the tests that the project's `hookproof.toml` does not have yet, and says what was done.
pub fn save_tests(tests: &[Test], environment: &Environment) -> anyhow::Result<String> {
    let path = project_file(&environment.current_dir);
    let known = Config::load(&path)?.tests;
    let is_new =
        |test: &&Test| known.iter().all(|it| (it.call(), &it.cwd, it.expect) != (test.call(), &test.cwd, test.expect));
    let new: Vec<_> = tests.iter().filter(is_new).cloned().collect();
    let file = shown_path(&path, environment);
    if new.is_empty() {
        return Ok(format!("{file} has it already."));
    }
    append_to_file(&path, &[], &new)?;
    let has_mask = new.iter().any(|test| serde_json::json!(test).to_string().contains(MASK));
    let caveat = if has_mask { format!(" What looked like a secret is written as {MASK}.") } else { String::new() };
    Ok(format!("Added {} to {file}.{caveat}", counted(new.len() as u64, "test")))
}
