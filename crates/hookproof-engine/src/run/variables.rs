//! The environment that a hook is given.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::changes::SCRUB_BY_NAME;
use crate::{Hook, Registry, Release, SCRUB_VARIABLE, SESSION_ID, Variables};

/// What every release scrubs, also with the `INPUT_` prefix that GitHub Actions gives its inputs.
const CREDENTIALS: &[&str] = &[
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AZURE_CLIENT_CERTIFICATE_PATH",
    "AZURE_CLIENT_SECRET",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "SSH_SIGNING_KEY",
];

/// Whether a variable's name says that it holds a secret.
pub fn is_credential(name: &str) -> bool {
    const SECRET_WORDS: &[&str] =
        &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "APIKEY", "AUTH", "CREDENTIAL", "CREDENTIALS"];
    is_listed(name) || name.to_uppercase().split('_').any(|word| SECRET_WORDS.contains(&word))
}

fn is_listed(name: &str) -> bool {
    CREDENTIALS.contains(&name.strip_prefix("INPUT_").unwrap_or(name))
}

fn is_scrubbed(name: &str, release: &Release) -> bool {
    let is_spared = matches!(name, "GITHUB_TOKEN" | "GH_TOKEN");
    is_listed(name) || !is_spared && is_credential(name) && release.has(SCRUB_BY_NAME)
}

impl Registry {
    /// The variables that stand for paths in a hook's command: those that exec form substitutes.
    pub fn path_variables(&self, hook: &Hook) -> Vec<(&'static str, PathBuf)> {
        let data = hook.origin.plugin.as_ref().map(|plugin| {
            let folder = plugin.id.replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', "-");
            self.environment.config_dir().unwrap_or_default().join("plugins/data").join(folder)
        });
        let paths = [
            ("CLAUDE_PROJECT_DIR", Some(self.launch.project_dir.clone())),
            ("CLAUDE_PLUGIN_ROOT", hook.origin.plugin_root().cloned()),
            ("CLAUDE_PLUGIN_DATA", data),
        ];
        paths.into_iter().filter_map(|(name, path)| Some((name, path?))).collect()
    }

    /// The whole environment of a hook, but for `CLAUDE_ENV_FILE` and `PWD`, which belong to one run.
    pub fn variables_for(&self, hook: &Hook) -> Variables {
        let (release, scrubs) = (&self.launch.release, self.environment.is_on(SCRUB_VARIABLE));
        // The last three could come from a Claude Code session that this program itself runs in.
        let withheld = ["CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_ENV_FILE", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA"];
        let mut variables = self.environment.variables.clone();
        variables.retain(|name, _| {
            let name = name.to_string_lossy();
            let is_withheld = withheld.contains(&name.as_ref()) && self.variable_setting(&name).is_none();
            !(name.starts_with("OTEL_") || is_withheld || scrubs && is_scrubbed(&name, release))
        });
        let mut set = |name: &str, value: OsString| variables.insert(name.into(), value);
        set("CLAUDECODE", "1".into());
        set("CLAUDE_CODE_CHILD_SESSION", "1".into());
        set("CLAUDE_CODE_ENTRYPOINT", if self.launch.interactive { "cli" } else { "sdk-cli" }.into());
        set("CLAUDE_CODE_SESSION_ID", SESSION_ID.into());
        set("AI_AGENT", format!("claude-code_{}_harness", release.version().to_string().replace('.', "-")).into());
        set("COREPACK_ENABLE_AUTO_PIN", "0".into());
        set("NoDefaultCurrentDirectoryInExePath", "1".into());
        if hook.event.spec().moment == crate::Moment::Turn {
            set("CLAUDE_EFFORT", "medium".into());
        }
        for (name, path) in self.path_variables(hook) {
            set(name, path.into());
        }
        for (key, value) in hook.origin.plugin.iter().flat_map(|plugin| &plugin.options) {
            let key = key.to_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            set(&format!("CLAUDE_PLUGIN_OPTION_{key}"), value.into());
        }
        variables
    }
}
