//! `hookproof gate`: a PreToolUse hook driven by the `[[rule]]` entries of `hookproof.toml`.

mod call;
mod judge;
mod protected;
mod when;

use std::path::{Path, PathBuf};

use hookproof_config::{ConfigError, FILE_NAME, Rules, project_file};
use hookproof_engine::{Environment, Host, Runner, repository_root};
use serde_json::json;

use self::call::Call;
use self::judge::Judge;
use crate::journal::{self, Decided, Entry, Note, Writer};
use crate::payload::Fields;
use crate::reply::{Reply, printable};

/// As a hook, refuse the tool calls that the rules in hookproof.toml name
#[derive(Debug, Clone, Default, clap::Parser)]
#[command(name = "gate", bin_name = "hookproof gate")]
pub struct GateOptions {
    /// This gate is the project's own, so it runs the project's `when` commands
    #[arg(long, conflicts_with = "user")]
    pub project: bool,
    /// This gate is the user's, so it runs `when` commands only of the projects in `trusted-projects`
    #[arg(long)]
    pub user: bool,
    /// Keep the start of each command or path in the journal
    #[arg(long)]
    pub journal_text: bool,
}

/// One `hookproof.toml`.
#[derive(Debug, Clone)]
pub struct RulesFile {
    /// Where it is, or would be.
    pub path: PathBuf,
    /// The project that it belongs to; `None` for the user's.
    pub project: Option<PathBuf>,
    /// Its rules, or why it cannot be used.
    pub rules: Result<Rules, ConfigError>,
}

/// The rules that hold in one project.
#[derive(Debug, Clone)]
pub struct Gate<'a> {
    environment: &'a Environment,
    project: PathBuf,
    /// The user's file, then the project's from the nearest outwards.
    pub files: Vec<RulesFile>,
}

/// What the gate makes of one call. It never approves a call: at best it has no objection.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ruling {
    /// `Block`, `Ask` or `None`.
    pub decision: Decided,
    /// What Claude or the user is told.
    pub message: String,
    /// The rule that decided.
    pub rule: Option<String>,
    /// Why, if not just because a rule matched.
    pub note: Option<Note>,
    /// The rules that matched but were bypassed or switched off.
    pub lifted: Vec<(String, Note)>,
}

impl Ruling {
    fn new(decision: Decided, message: String, note: Option<Note>) -> Self {
        Self { decision, message, note, ..Self::default() }
    }

    fn bad_payload(cause: &str) -> Self {
        let advice = "Register `hookproof gate` as a PreToolUse command hook, with nothing reading its input first.";
        let message = format!("hookproof gate blocks this call because it cannot use its payload: {cause}. {advice}");
        Self::new(Decided::Block, message, Some(Note::Failed))
    }

    /// The ruling as Claude Code reads it.
    pub fn reply(&self) -> Reply {
        match self.decision {
            Decided::None => Reply::default(),
            Decided::Ask => Reply::json(&json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "ask",
                "permissionDecisionReason": printable(&self.message),
            }})),
            _ => Reply::block(&self.message),
        }
    }
}

impl<'a> Gate<'a> {
    /// Reads the rules for a session that was started in `project`, which may be a subfolder of the one that has them.
    pub fn load(environment: &'a Environment, project: &Path) -> Self {
        let read = |path: PathBuf, project: Option<&Path>| RulesFile {
            rules: Rules::load(&path),
            project: project.map(Path::to_owned),
            path,
        };
        let mut files = Vec::from_iter(environment.config_dir().map(|folder| read(folder.join(FILE_NAME), None)));
        let top = repository_root(project);
        for folder in project.ancestors().take_while(|folder| top.is_none_or(|top| folder.starts_with(top))) {
            let path = project_file(folder);
            if path.symlink_metadata().is_ok() && files.iter().all(|file| file.path != path) {
                files.push(read(path, Some(folder)));
            }
        }
        Self { environment, project: project.to_owned(), files }
    }

    /// Judges a PreToolUse payload. It journals nothing, and starts only `when` commands, through `runner`.
    pub fn judge(&self, payload: &str, options: &GateOptions, runner: &dyn Runner) -> Ruling {
        match Fields::parse(payload) {
            Ok(fields) => self.judge_fields(payload, &fields, options, runner),
            Err(error) => Ruling::bad_payload(&describe(&error)),
        }
    }

    fn judge_fields(&self, payload: &str, fields: &Fields, options: &GateOptions, runner: &dyn Runner) -> Ruling {
        match Call::read(fields, self.environment) {
            Ok(call) => Judge::new(self, &call, payload, options, runner).ruling(),
            Err(cause) => Ruling::bad_payload(&cause),
        }
    }
}

/// serde's own message would quote the payload.
fn describe(error: &serde_json::Error) -> String {
    let cause = if error.is_eof() { "it is empty or cut off" } else { "it is not the JSON object of a tool call" };
    format!("{cause} (line {}, column {})", error.line(), error.column())
}

/// One run of the hook: judges the payload and journals the result.
pub fn run(options: &GateOptions, payload: &str, environment: &Environment) -> Reply {
    let (fields, ruling) = match Fields::parse(payload) {
        Ok(fields) => {
            let ruling =
                Gate::load(environment, &fields.project(environment)).judge_fields(payload, &fields, options, &Host);
            (fields, ruling)
        }
        Err(error) => (Fields::default(), Ruling::bad_payload(&describe(&error))),
    };
    let entry = fields.entry(Writer::Gate, environment, options.journal_text);
    for (rule, note) in &ruling.lifted {
        journal::record(environment, Entry { name: Some(rule.clone()), note: Some(*note), ..entry.clone() });
    }
    if ruling.lifted.is_empty() || ruling.decision != Decided::None {
        journal::record(
            environment,
            Entry { name: ruling.rule.clone(), decision: ruling.decision, note: ruling.note, ..entry },
        );
    }
    ruling.reply()
}
