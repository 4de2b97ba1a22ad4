//! One registered handler: what it does, where it stands, and whether Claude Code will run it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::{Event, HandlerTypes, Location, Matcher, Place};

/// A handler under an event and a matcher. Hooks that Claude Code drops are kept too, with their [`Standing`].
#[derive(Debug, Clone)]
pub struct Hook {
    /// The event; for a misspelt one, the event that was meant.
    pub event: Event,
    /// The group's matcher, shared with the other handlers of the group.
    pub matcher: Arc<Matcher>,
    /// What runs.
    pub handler: Handler,
    /// Which kind of file it comes from.
    pub origin: Arc<Origin>,
    /// The handler's object.
    pub place: Place,
    /// The object that holds `matcher` and `hooks`.
    pub group: Place,
    /// Whether Claude Code will run it.
    pub standing: Standing,
}

impl Hook {
    /// Whether Claude Code runs it now, when an event matches.
    pub fn is_loaded(&self) -> bool {
        matches!(self.standing, Standing::Loaded)
    }

    pub(crate) fn has_forbidden_url(&self) -> bool {
        matches!(self.standing, Standing::HeldBack(Hold { cause: HoldCause::UrlNotAllowed, .. }))
    }

    /// Where its command, URL or prompt is written.
    pub fn location(&self) -> Location {
        let key = match self.handler.action {
            Action::Command { .. } => "command",
            Action::Http { .. } => "url",
            Action::Prompt { .. } | Action::Agent { .. } => "prompt",
            Action::McpTool { .. } => "tool",
        };
        self.place.child(key).key_location()
    }
}

/// Whether Claude Code will run a hook, and if not, why.
#[derive(Debug, Clone)]
pub enum Standing {
    /// It runs when its event matches.
    Loaded,
    /// It runs once its skill or command is invoked, or while its agent works.
    Dormant,
    /// A flaw costs it its place: the index is into [`crate::Registry::flaws`].
    Lost(usize),
    /// It is valid, and something else keeps it from running.
    HeldBack(Hold),
}

/// What keeps a valid hook from running.
#[derive(Debug, Clone)]
pub struct Hold {
    /// The kind of cause.
    pub cause: HoldCause,
    /// The setting that decides, where there is one.
    pub place: Option<Place>,
}

/// The kinds of [`Hold`]. Each displays as a clause.
#[allow(missing_docs, reason = "each is described by its message")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HoldCause {
    #[strum(to_string = "disableAllHooks is on")]
    DisableAllHooks,
    #[strum(to_string = "allowManagedHooksOnly is on")]
    ManagedHooksOnly,
    #[strum(to_string = "strictPluginOnlyCustomization allows only plugin and managed hooks")]
    PluginHooksOnly,
    #[strum(to_string = "its URL is not in allowedHttpHookUrls")]
    UrlNotAllowed,
    #[strum(to_string = "--bare or CLAUDE_CODE_SIMPLE skips hooks")]
    Bare,
    #[strum(to_string = "CLAUDE_CODE_SAFE_MODE skips hooks")]
    SafeMode,
    #[strum(to_string = "--setting-sources leaves its file out")]
    SourceLeftOut,
    #[strum(to_string = "the folder has not been trusted")]
    Untrusted,
    #[strum(to_string = "its plugin is not enabled")]
    PluginDisabled,
    #[strum(to_string = "hooks in a plugin's agents are ignored")]
    PluginAgent,
    #[strum(to_string = "Claude Code never reads this file")]
    FileNotRead,
    #[strum(to_string = "Claude Code does not start, because of a flaw in its managed settings")]
    DoesNotStart,
}

impl From<HoldCause> for Hold {
    fn from(cause: HoldCause) -> Self {
        Self { cause, place: None }
    }
}

/// A layer of configuration. Settings of a later layer override those of an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Scope {
    /// A plugin.
    Plugin,
    /// The user's Claude Code folder.
    User,
    /// The project's shared `.claude` folder.
    Project,
    /// `settings.local.json`.
    Local,
    /// `--settings`.
    Flag,
    /// The organisation's policy.
    Managed,
}

/// Where a hook comes from.
#[derive(Debug, Clone)]
pub struct Origin {
    /// The layer.
    pub scope: Scope,
    /// The plugin, when the layer is one.
    pub plugin: Option<Arc<Plugin>>,
    /// The skill, command or agent, when the hook is in frontmatter.
    pub component: Option<Component>,
}

impl Origin {
    /// The folder that `CLAUDE_PLUGIN_ROOT` names: the plugin's, or else the skill's.
    pub fn plugin_root(&self) -> Option<&PathBuf> {
        self.plugin.as_ref().map(|plugin| &plugin.root).or_else(|| self.component.as_ref()?.folder.as_ref())
    }
}

impl From<Scope> for Origin {
    fn from(scope: Scope) -> Self {
        Self { scope, plugin: None, component: None }
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.component, &self.plugin) {
            (Some(component), _) => write!(f, "{} {}", component.kind, component.name),
            (None, Some(plugin)) => write!(f, "plugin {}", plugin.name),
            (None, None) => self.scope.fmt(f),
        }
    }
}

/// A plugin on disk.
#[derive(Debug, Clone)]
pub struct Plugin {
    /// Its name.
    pub name: String,
    /// `name@marketplace`, as in `enabledPlugins`.
    pub id: String,
    /// Its folder.
    pub root: PathBuf,
    /// The values of its options, for `${user_config.KEY}`.
    pub options: Vec<(String, String)>,
}

/// A Markdown file with hooks in its frontmatter.
#[derive(Debug, Clone)]
pub struct Component {
    /// What it is.
    pub kind: ComponentKind,
    /// The name by which it is invoked, with its plugin's prefix.
    pub name: String,
    /// A skill's own folder.
    pub folder: Option<PathBuf>,
}

/// The kinds of [`Component`].
#[allow(missing_docs, reason = "the names say it")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ComponentKind {
    Skill,
    Command,
    Agent,
}

/// What a hook does, and on what terms.
#[derive(Debug, Clone, PartialEq)]
pub struct Handler {
    /// What runs.
    pub action: Action,
    /// The `if` rule, unless that is absent or empty.
    pub condition: Option<String>,
    /// Its own `timeout`.
    pub timeout: Option<Duration>,
    /// Whether it has `"onFailure": "block"`, which not every release honours.
    pub blocks_on_failure: bool,
    /// Whether it has `async` or `asyncRewake`.
    pub in_background: bool,
    /// Whether it has `asyncRewake`.
    pub rewakes: bool,
    /// Whether a plugin brings it.
    pub from_plugin: bool,
}

/// The five types of handler. The fields are those of the settings.
#[allow(missing_docs, reason = "the fields are named as in the settings")]
#[derive(Debug, Clone, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// A shell command line or, with `args`, a program that is started directly.
    Command { command: String, args: Option<Vec<String>>, powershell: bool },
    /// A POST request.
    Http { url: String, headers: Vec<(String, String)>, allowed_env_vars: Vec<String> },
    /// A question to a model.
    Prompt { prompt: String, continue_on_block: bool },
    /// A task for a subagent.
    Agent { prompt: String },
    /// A call to an MCP server's tool.
    McpTool { server: String, tool: String, input: Value },
}

impl Action {
    /// The handler's `type`.
    pub fn type_name(&self) -> &'static str {
        self.into()
    }

    /// The command, URL, prompt or tool, as one text.
    pub fn summary(&self) -> String {
        match self {
            Self::Command { command, args, .. } => {
                args.iter().flatten().fold(command.clone(), |line, argument| format!("{line} {argument}"))
            }
            Self::Http { url, .. } => url.clone(),
            Self::Prompt { prompt, .. } | Self::Agent { prompt } => prompt.clone(),
            Self::McpTool { server, tool, .. } => format!("{server} {tool}"),
        }
    }

    pub(crate) fn needs(&self) -> HandlerTypes {
        match self {
            Self::Command { .. } | Self::McpTool { .. } => HandlerTypes::Local,
            Self::Http { .. } => HandlerTypes::Http,
            Self::Prompt { .. } | Self::Agent { .. } => HandlerTypes::Model,
        }
    }
}

impl Handler {
    /// A shell command with nothing else set.
    pub fn command(command: impl Into<String>) -> Self {
        Self {
            action: Action::Command { command: command.into(), args: None, powershell: false },
            condition: None,
            timeout: None,
            blocks_on_failure: false,
            in_background: false,
            rewakes: false,
            from_plugin: false,
        }
    }

    /// Reads as much of a handler as makes sense, valid or not, so that a dropped one can still be examined.
    pub fn from_json(value: &Value) -> Option<Self> {
        if let Some(command) = value.as_str() {
            return Some(Self::command(command));
        }
        let text = |key: &str| value[key].as_str().map(str::to_owned);
        let texts = |key: &str| serde_json::from_value::<Vec<String>>(value[key].clone()).ok();
        let action = match value["type"].as_str() {
            Some("http") => Action::Http {
                url: text("url")?,
                headers: (value["headers"].as_object().into_iter().flatten())
                    .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
                    .collect(),
                allowed_env_vars: texts("allowedEnvVars").unwrap_or_default(),
            },
            Some("prompt") => {
                Action::Prompt { prompt: text("prompt")?, continue_on_block: value["continueOnBlock"] == true }
            }
            Some("agent") => Action::Agent { prompt: text("prompt")? },
            Some("mcp_tool") => {
                Action::McpTool { server: text("server")?, tool: text("tool")?, input: value["input"].clone() }
            }
            _ => Action::Command {
                command: text("command")?,
                args: texts("args"),
                powershell: value["shell"] == "powershell",
            },
        };
        let is_command = matches!(action, Action::Command { .. });
        let rewakes = is_command && value["asyncRewake"] == true;
        let seconds = value["timeout"].as_f64().filter(|seconds| *seconds > 0.0);
        Some(Self {
            condition: text("if").filter(|rule| !rule.is_empty()),
            timeout: seconds.map(|seconds| Duration::from_secs_f64(seconds.min(f64::from(u32::MAX)))),
            blocks_on_failure: action.needs() != HandlerTypes::Model && value["onFailure"] == "block",
            in_background: rewakes || is_command && value["async"] == true,
            rewakes,
            from_plugin: false,
            action,
        })
    }

    /// How long Claude Code waits for it on this event, before SessionEnd's shared budget is applied.
    pub fn timeout_on(&self, event: Event) -> Duration {
        self.timeout.unwrap_or(match self.action {
            Action::Prompt { .. } => Duration::from_secs(30),
            Action::Agent { .. } => Duration::from_secs(60),
            _ => event.spec().timeout,
        })
    }
}
