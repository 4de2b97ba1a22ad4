//! A rule's `when` command: whether it may be run, and what it says.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hookproof_config::Rule;
use hookproof_engine::{Ending, Environment, Process, Scope};
use hookproof_shell::{Launched, SimpleCommand, Word};

use super::RulesFile;
use super::judge::Judge;
use super::protected::with_home;
use crate::shell::{GRACE, INTERPRETERS, looks_like_script, missing_program, posix_shell};
use crate::switches::project_key;

const DEFAULT_SECONDS: f64 = 5.0;

pub(super) enum Condition {
    Holds,
    DoesNotHold,
    /// It may not be run, so the rule applies.
    NotTried(String),
    Failed(String),
}

impl RulesFile {
    /// The scripts that a rule's `when` command starts.
    pub fn when_scripts(&self, rule: &Rule, environment: &Environment) -> Vec<PathBuf> {
        let script = rule.when.as_deref().and_then(|line| hookproof_shell::parse(line).ok()).unwrap_or_default();
        let started = |command: &&SimpleCommand| {
            let words: Vec<_> = command.words.iter().map(Word::value).collect();
            let words = &words[hookproof_shell::unwrap(&words).start..];
            let path = match (hookproof_shell::launch(words).map(|launch| launch.launched), words) {
                (Some(Launched::File(index)), _) => &words[index],
                (_, [program, ..]) if program.contains('/') => program,
                (_, [program, script, ..]) if INTERPRETERS.contains(&program.as_str()) && looks_like_script(script) => {
                    script
                }
                _ => return None,
            };
            let own = path.strip_prefix("$CLAUDE_PROJECT_DIR/").filter(|_| self.project.is_some());
            Some(self.folder().join(&*with_home(own.unwrap_or(path), environment)))
        };
        script.simple_commands().iter().filter_map(started).collect()
    }

    /// Where its `when` commands start. The user's do not start in the project, which could plant a script there.
    fn folder(&self) -> &Path {
        self.project.as_deref().or(self.path.parent()).unwrap_or(&self.path)
    }
}

impl Judge<'_> {
    pub(super) fn condition(&self, rule: &Rule, file: &RulesFile) -> Condition {
        let Some(command) = &rule.when else { return Condition::Holds };
        if let Some(project) = file.project.as_deref().filter(|project| !self.may_run_commands_of(project)) {
            // The project's own gate runs beside this one, and tries the condition itself.
            if self.gates_of(&[Scope::Project, Scope::Local]).any(|gate| gate.project) && project == self.gate.project {
                return Condition::DoesNotHold;
            }
            return Condition::NotTried(format!(
                "Its `when` command was not run, because this gate is not the project's own. To allow it, the user \
                can add {:?} to `trusted-projects` in their own hookproof.toml.",
                project.display()
            ));
        }
        let environment = self.gate.environment;
        let mut variables = environment.variables.clone();
        variables.insert("CLAUDE_PROJECT_DIR".into(), self.gate.project.clone().into());
        variables.insert("HOOKPROOF_CWD".into(), self.call.directory.clone().into());
        let timeout = Duration::from_secs_f64(rule.when_timeout.unwrap_or(DEFAULT_SECONDS)).min(self.time_left.get());
        let completion = self.runner.process(Process {
            program: posix_shell(environment),
            args: vec!["-c".into(), command.into()],
            cwd: file.folder().to_owned(),
            variables,
            stdin: self.payload.as_bytes().to_vec(),
            timeout,
            grace: Some(GRACE),
        });
        self.time_left.set(self.time_left.get().saturating_sub(completion.elapsed));
        // `gone | grep -q x` and an uncaught Python error both exit 1, which would skip the rule.
        let has_crashed =
            missing_program(&completion.stderr).is_some() || completion.stderr.contains("Traceback (most recent");
        match (&completion.ending, completion.stderr.trim().lines().last()) {
            (Ending::Exited(0), _) => Condition::Holds,
            (Ending::Exited(1), _) if !has_crashed => Condition::DoesNotHold,
            (ending, Some(said)) => Condition::Failed(format!("{ending}: {said:.300}")),
            (ending, None) => Condition::Failed(ending.to_string()),
        }
    }

    /// A project that registers a hook can run what it likes anyway. A gate of the user's must not lend it that power.
    fn may_run_commands_of(&self, project: &Path) -> bool {
        let environment = self.gate.environment;
        let users = self.gate.files.iter().filter(|file| file.project.is_none()).flat_map(|file| &file.rules);
        let mut trusted =
            users.flat_map(|file| &file.trusted_projects).map(|folder| PathBuf::from(&*with_home(folder, environment)));
        if trusted.any(|folder| folder.is_absolute() && project_key(project).starts_with(project_key(&folder))) {
            return true;
        }
        let is_beside = project == self.gate.project || environment.var("CLAUDE_PROJECT_DIR").is_none();
        if self.options.user || !(is_beside || hookproof_engine::repository_root(project).is_some()) {
            return false;
        }
        // Without a flag the gate has to work out who registered it; outside Claude Code, someone ran it by hand.
        self.options.project
            || environment.var("CLAUDE_PLUGIN_ROOT").is_none()
                && self.gates_of(&[Scope::User, Scope::Managed]).all(|gate| gate.user)
                && (environment.var("CLAUDECODE").is_none()
                    || self.gates_of(&[Scope::Project, Scope::Local]).next().is_some())
    }
}
