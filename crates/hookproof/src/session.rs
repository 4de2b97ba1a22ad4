//! The flags that say which Claude Code is modelled, and how it is started.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use hookproof_config::{Config, project_file};
use hookproof_engine::{Change, Environment, Launch, PermissionMode, Registry, Release, Scope, Version};
use serde::Serialize;

use crate::terminal::DIM;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "How Claude Code is started")]
pub struct SessionArgs {
    /// The release to model [default: hookproof.toml's, else the installed one, else the newest known]
    #[arg(long, value_name = "VERSION")]
    pub claude_version: Option<Version>,
    /// More settings, as JSON or the path of a file
    #[arg(long, value_name = "JSON|FILE")]
    pub settings: Option<String>,
    /// Which of the user, project and local settings are loaded, separated by commas
    #[arg(long, value_name = "SOURCES")]
    pub setting_sources: Option<String>,
    /// Load a plugin from a folder; may be repeated
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// default, acceptEdits, plan, auto, dontAsk or bypassPermissions
    #[arg(long, value_name = "MODE")]
    pub permission_mode: Option<PermissionMode>,
    /// Skip all hooks but managed ones
    #[arg(long)]
    pub bare: bool,
    /// Have this agent at work, so that the hooks in its frontmatter are live
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// Have this skill or command invoked, so that the hooks in its frontmatter are live; may be repeated
    #[arg(long, value_name = "NAME")]
    pub skill: Vec<String>,
    /// Model an interactive session, which needs the folder to be trusted, rather than `claude -p`
    #[arg(long)]
    pub interactive: bool,
}

/// The release being modelled, and why that one.
#[derive(Debug, Clone)]
pub struct Modelled {
    release: Release,
    source: &'static str,
}

impl SessionArgs {
    /// How Claude Code would be started in the working directory.
    pub fn launch(&self, environment: &Environment) -> anyhow::Result<(Launch, Modelled)> {
        let project = &environment.current_dir;
        if let Some(path) = self.settings.as_ref().filter(|settings| !settings.trim_start().starts_with('{')) {
            ensure!(project.join(path).exists(), "--settings: there is no file {path}");
        }
        for dir in &self.plugin_dir {
            ensure!(project.join(dir).is_dir(), "--plugin-dir: there is no folder {}", dir.display());
        }
        let modelled = self.choose_release(project, environment);
        let mut launch = Launch {
            release: modelled.release.clone(),
            settings: self.settings.clone(),
            plugin_dirs: self.plugin_dir.clone(),
            permission_mode: self.permission_mode,
            bare: self.bare,
            agent: self.agent.clone(),
            skills: self.skill.clone(),
            interactive: self.interactive,
            ..Launch::new(project)
        };
        if let Some(list) = &self.setting_sources {
            let source = |name: &str| match name.parse() {
                Ok(scope @ (Scope::User | Scope::Project | Scope::Local)) => Ok(scope),
                _ => bail!("--setting-sources: {name:?} is not user, project or local"),
            };
            launch.setting_sources =
                list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(source).collect::<Result<_, _>>()?;
        }
        Ok((launch, modelled))
    }

    /// What Claude Code would load in the working directory.
    pub fn load(&self, environment: &Environment) -> anyhow::Result<(Registry, Modelled)> {
        let (launch, modelled) = self.launch(environment)?;
        Ok((Registry::load(environment, launch), modelled))
    }

    fn choose_release(&self, project: &Path, environment: &Environment) -> Modelled {
        // A broken hookproof.toml is reported by the commands that need the rest of it.
        let configured = || {
            let user = environment.config_dir().map(|dir| dir.join(hookproof_config::FILE_NAME));
            let files = std::iter::once(project_file(project)).chain(user);
            files
                .filter_map(|path| Config::load(&path).ok()?.claude_version)
                .find_map(|version| version.to_string().parse().ok())
        };
        let (version, source) = (self.claude_version.map(|version| (version, "--claude-version")))
            .or_else(|| configured().map(|version| (version, "hookproof.toml")))
            .or_else(|| environment.installed_version().map(|version| (version, "installed")))
            .unwrap_or((Version::NEWEST, "newest known"));
        Modelled::new(version, source)
    }
}

/// [`Modelled`] as it stands in every JSON document, under `claude`.
#[derive(Serialize)]
pub struct ModelledJson {
    version: Version,
    source: &'static str,
    recorded: bool,
    /// The changes that a verdict rests on, and that this release may or may not have.
    doubts: Vec<Change>,
}

impl Modelled {
    /// `source` says why it is this one.
    pub fn new(version: Version, source: &'static str) -> Self {
        Self { release: Release::new(version), source }
    }

    pub fn release(&self) -> Release {
        self.release.clone()
    }

    /// Call it after the verdicts are in, since they are what raises doubts.
    pub fn to_json(&self) -> ModelledJson {
        let version = self.release.version();
        ModelledJson { version, source: self.source, recorded: version.is_recorded(), doubts: self.release.doubts() }
    }

    /// The lines that end a report: which release was modelled, and what had to be guessed about it.
    pub fn footer(&self) -> String {
        let version = self.release.version();
        let mut text = format!("{DIM}Claude Code {version} ({}){DIM:#}\n", self.source);
        let doubts = self.release.doubts();
        for Change { since, what, .. } in &doubts {
            let _ =
                writeln!(text, "In {since}, {what}. Whether that holds in {version} is not known; it is taken not to.");
        }
        if version > Version::NEWEST {
            let _ = writeln!(
                text,
                "It is newer than any recorded release, and is taken to behave as {} does.",
                Version::NEWEST
            );
        }
        if !doubts.is_empty() || version > Version::NEWEST {
            text.push_str("To ask the real one: hookproof test --live\n");
        }
        text
    }
}
