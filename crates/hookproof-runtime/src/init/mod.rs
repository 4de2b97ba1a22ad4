//! `hookproof init`: registers the gate, adds starter rules, and watches one refuse.

use std::path::{Path, PathBuf};

use hookproof_config::settings::{SettingsError, SettingsFile};
use hookproof_config::{Config, ConfigError, Expectation, FILE_NAME, Rule, Test, append_to_file};
use hookproof_engine::{Decision, Environment, Event, FireOptions, Host, Launch, Payload, Registry, Scope};
use serde_json::{Value, json};

use crate::{OwnHook, Program};

/// A rule on offer, with its tests.
#[derive(Debug, Clone)]
pub struct Starter {
    /// The rule.
    pub rule: Rule,
    /// What shows that it works.
    pub tests: Vec<Test>,
}

/// Why the gate was not set up.
#[derive(Debug, thiserror::Error)]
pub enum InitError {
    /// There is no user's folder to write to.
    #[error("neither HOME nor CLAUDE_CONFIG_DIR is set")]
    NoHome,
    /// `hookproof.toml` cannot be used.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The settings cannot be edited.
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

/// The rules on offer.
pub fn starters() -> Result<Vec<Starter>, ConfigError> {
    let Config { rules, tests, .. } = Config::parse(include_str!("starters.toml"), Path::new("starters.toml"))?;
    let tests_of = |rule: &Rule| tests.iter().filter(|test| test.name.starts_with(&rule.name)).cloned().collect();
    Ok(rules.into_iter().map(|rule| Starter { tests: tests_of(&rule), rule }).collect())
}

/// The two files that hold a gate.
#[derive(Debug)]
pub struct Setup<'a> {
    environment: &'a Environment,
    scope: Scope,
    /// The settings file that registers it.
    pub settings: PathBuf,
    /// Its `hookproof.toml`, as it was before.
    pub config: Config,
}

/// What happened when a call was sent through the registered gate.
#[derive(Debug)]
pub struct Watched {
    /// The tool that was called.
    pub tool: String,
    /// Its command or path.
    pub subject: String,
    /// What the gate said if it objected, and otherwise what went wrong.
    pub result: Result<String, String>,
}

impl<'a> Setup<'a> {
    /// Finds the files of `scope`, which is the user's, the local or the project's.
    pub fn find(environment: &'a Environment, scope: Scope) -> Result<Self, InitError> {
        let folder = match scope {
            Scope::User => environment.config_dir().ok_or(InitError::NoHome)?,
            _ => environment.current_dir.join(".claude"),
        };
        // In the home folder the project's settings are the user's, and a gate there runs for every project.
        let scope = if environment.config_dir().as_ref() == Some(&folder) && scope == Scope::Project {
            Scope::User
        } else {
            scope
        };
        let settings = folder.join(if scope == Scope::Local { "settings.local.json" } else { "settings.json" });
        Ok(Self { environment, scope, settings, config: Config::load(&folder.join(FILE_NAME))? })
    }

    /// Adds the starters whose names are new, then registers the gate unless it is there. Returns whether it did.
    pub fn write(&self, starters: &[Starter], program: &Program) -> Result<bool, InitError> {
        let mut settings = SettingsFile::open(&self.settings)?;
        let is_new = self.gate_in(&self.registry()).is_none();
        if is_new {
            // Releases before `onFailure` would let a call through if hookproof were missing or killed.
            let owner = if self.scope == Scope::User { "--user" } else { "--project" };
            let command = format!("{} gate {owner} || exit 2", program.word());
            let handler = json!({"type": "command", "command": command, "timeout": 60, "onFailure": "block"});
            // A rule may name any tool, and a narrower matcher would silently keep the call from it.
            settings.add_group(Event::PreToolUse, &json!({"matcher": "*", "hooks": [handler]}))?;
        }
        let new = || starters.iter().filter(|starter| !self.has_rule(&starter.rule.name));
        let rules: Vec<_> = new().map(|starter| starter.rule.clone()).collect();
        let tests: Vec<_> = new().flat_map(|starter| starter.tests.clone()).collect();
        if !rules.is_empty() || !self.config.path.exists() {
            append_to_file(&self.config.path, &rules, &tests)?;
        }
        if is_new {
            settings.save()?;
        }
        Ok(is_new)
    }

    /// The project that the gate is for; `None` if it is the user's, and so for all.
    pub fn project(&self) -> Option<&Path> {
        (self.scope != Scope::User).then_some(&self.environment.current_dir)
    }

    /// Whether the file had a rule of this name before.
    pub fn has_rule(&self, name: &str) -> bool {
        self.config.rules.iter().any(|rule| rule.name == name)
    }

    fn registry(&self) -> Registry {
        Registry::load(self.environment, Launch::new(&self.environment.current_dir))
    }

    fn gate_in(&self, registry: &Registry) -> Option<usize> {
        registry.hooks.iter().position(|hook| {
            hook.event == Event::PreToolUse
                && hook.place.document.file.path == self.settings
                && matches!(OwnHook::of(&hook.handler), Some(OwnHook::Gate(_)))
        })
    }

    /// Sends a forbidden call through the gate as it is registered. No other hook runs, and neither does the call.
    pub fn watch(&self) -> Result<Watched, InitError> {
        let (tool, input) = witness(&Config::load(&self.config.path)?);
        let subject =
            input.as_object().and_then(|fields| fields.values().next()?.as_str()).unwrap_or_default().to_owned();
        let mut registry = self.registry();
        let gate = self.gate_in(&registry).map(|index| registry.hooks[index].clone());
        let hindrance =
            gate.as_ref().map_or(Some("it is not in the settings".to_owned()), |gate| registry.why_not_loaded(gate));
        registry.hooks = Vec::from_iter(gate);
        let mut payload = Payload::new(Event::PreToolUse, &registry);
        payload.set_call(&tool, Some(input), &registry);
        let answer = registry
            .fire(&payload, &Host, &FireOptions::default())
            .steps
            .pop()
            .and_then(|step| step.run.ok())
            .map(|run| run.answer);
        let result = match (hindrance, answer.map(|answer| (answer.decision, answer.reason.unwrap_or_default()))) {
            (Some(why), _) => Err(format!("Claude Code will not run the gate: {why}")),
            (None, None) => Err("the gate's matcher does not reach this tool".to_owned()),
            (None, Some((_, said))) if said.starts_with("hookproof rule") || said.starts_with("hookproof asks") => {
                Ok(said)
            }
            (None, Some((Decision::Block, said))) => Err(format!("the gate blocks because it is broken: {said}")),
            (None, Some(_)) => Err("the gate let it through".to_owned()),
        };
        Ok(Watched { tool, subject, result })
    }
}

/// A call that the rules forbid outright, or else one that every gate hands to a person.
fn witness(config: &Config) -> (String, Value) {
    let of_rule = config.rules.iter().filter(|rule| rule.when.is_none()).find_map(|rule| {
        let is_its_own = |test: &&Test| test.name.starts_with(&rule.name) && test.expect == Expectation::Block;
        let tested = config.tests.iter().filter(is_its_own).find_map(|test| test.bash.clone());
        let plain = |patterns: &[String]| {
            patterns
                .iter()
                .find(|it| !it.contains(['!', '[', '{']))
                .map(|it| it.replace("**/", "").replace(['*', '?'], "x"))
        };
        let command = tested.or_else(|| plain(&rule.run)).map(|command| ("Bash", json!({"command": command})));
        command
            .or_else(|| Some(("Write", json!({"file_path": plain(&rule.write)?, "content": ""}))))
            .or_else(|| Some(("Read", json!({"file_path": plain(&rule.read)?}))))
    });
    let (tool, input) = of_rule.unwrap_or(("Bash", json!({"command": "hookproof disable a-rule"})));
    (tool.to_owned(), input)
}
