//! The settings that keep a live call from running and a live request from leaving, and the check that they will hold.
//!
//! Two backstops hold a call that no gate refuses: a hook that defers it, and an ask rule whose prompt is always
//! refused. `disableAllHooks` and `allowManagedHooksOnly` take the first away. A PermissionRequest hook can answer the
//! second, and `allowManagedPermissionRulesOnly` takes it away.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use hookproof_engine::{Decision, Environment, Event, Launch, Payload, Registry, Scope};
use serde_json::{Value, json};

use super::LiveError;
use super::model::{MODEL_URL, ToolUse};
use crate::sandbox::holds_credential;

/// Stands in the backstop's answer, to tell it from the user's hooks.
pub(super) const MARK: &str = "held by hookproof";

/// Variables that choose another API, another account or another route there. Each is set to nothing.
const DIVERTING: &[&str] = &[
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
    "ANTHROPIC_UNIX_SOCKET",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_ENABLE_TELEMETRY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
];

/// `CLAUDE_CODE_USE_…` variables that are known to choose no provider. Any other is taken for a new one that does.
const HARMLESS_CHOICES: &[&str] = &["NATIVE_FILE_SEARCH", "POWERSHELL_TOOL"];

/// Managed settings that bring in a policy which cannot be read beforehand, or that sign in somewhere.
const UNFORESEEABLE: &[&str] =
    &["apiKeyHelper", "policyHelper", "policyHelpers", "forceRemoteSettingsRefresh", "forceLoginGatewayUrl"];

pub(super) struct Safeguards {
    /// The value for `--settings`, which outranks every layer but the managed one.
    pub settings: Value,
    /// The id of the one call that is let through: the `cd` that takes Claude to a case's folder.
    pub pass: String,
    backstop: String,
    /// The variables on which it rests that no request leaves.
    routing: BTreeMap<String, String>,
}

/// The answer that holds a call back without refusing it.
pub(super) fn deferral() -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "defer", "permissionDecisionReason": MARK}})
}

impl Safeguards {
    pub fn new(
        registry: &Registry,
        call: Option<&ToolUse>,
        extra: &BTreeMap<String, String>,
        hide_credentials: bool,
    ) -> Self {
        // Unguessable, so that no input can carry it.
        let pass = format!("toolu_{:016x}", RandomState::new().hash_one(MARK));
        let backstop = format!("case $(cat) in *{pass}*) ;; *) echo '{}';; esac", deferral());
        let variables = || {
            registry.environment.variables.iter().map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()))
        };
        let is_provider = |name: &str| {
            name.strip_prefix("CLAUDE_CODE_USE_").is_some_and(|choice| !HARMLESS_CHOICES.contains(&choice))
        };
        let providers = variables()
            .map(|(name, _)| name.into_owned())
            .chain(extra.keys().cloned())
            .filter(|name| is_provider(name));
        let mut routing: BTreeMap<_, _> = DIVERTING
            .iter()
            .map(|name| (*name).to_owned())
            .chain(providers)
            .map(|name| (name, String::new()))
            .collect();
        routing.insert("ANTHROPIC_BASE_URL".to_owned(), MODEL_URL.to_owned());
        routing.insert("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".to_owned(), "1".to_owned());

        // The user's own --settings, unless Claude Code would skip them, and ours with them.
        let own = registry
            .layers
            .iter()
            .find(|(scope, _)| *scope == Scope::Flag)
            .map(|(_, root)| root.document.value.clone());
        let mut settings = own.filter(Value::is_object).unwrap_or_else(|| json!({}));
        let secrets = variables().filter(|(name, value)| {
            hide_credentials && holds_credential(name, value) && registry.variable_setting(name).is_some()
        });
        let fixed =
            [("ANTHROPIC_API_KEY", "placeholder"), ("DISABLE_AUTOUPDATER", "1"), ("ENABLE_TOOL_SEARCH", "false")];
        let forced = (secrets.map(|(name, _)| (name.into_owned(), String::new())))
            .chain(extra.clone())
            .chain(routing.clone())
            .chain(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        forced.for_each(|(name, value)| *at(&mut settings, "env", &name) = value.into());
        settings["apiKeyHelper"] = "".into();
        if let Some(call) = call {
            push(
                at(&mut settings, "hooks", "PreToolUse"),
                json!({"hooks": [{"type": "command", "command": backstop}]}),
            );
            push(at(&mut settings, "permissions", "ask"), call.name.as_str().into());
        }
        Self { settings, pass, backstop, routing }
    }

    /// Loads the configuration as Claude Code will, with the safeguards in it, and sees whether they survive.
    pub fn check(&self, environment: &Environment, registry: &Registry, payload: &Payload) -> Result<(), LiveError> {
        let launch =
            Launch { settings: Some(self.settings.to_string()), project_only: false, ..registry.launch.clone() };
        let guarded = Registry::load(environment, launch);
        let refuse = |why: String| Err(LiveError::Unsafe(why));
        if !guarded.layers.iter().any(|(scope, _)| *scope == Scope::Flag) {
            return refuse("Claude Code would skip the --settings that hold the safeguards".to_owned());
        }
        for (_, managed) in guarded.layers.iter().filter(|(scope, _)| *scope == Scope::Managed) {
            if let Some(key) = UNFORESEEABLE.iter().find(|key| managed.child(**key).value().is_some()) {
                return refuse(format!("the managed setting {key} may override the safeguards"));
            }
        }
        let is_provider_on = |name: &str| {
            name.strip_prefix("CLAUDE_CODE_USE_").is_some_and(|it| !HARMLESS_CHOICES.contains(&it))
                && guarded.environment.is_on(name)
        };
        let overridden = self
            .routing
            .iter()
            .find(|(name, value)| guarded.environment.var(name).unwrap_or_default() != *value)
            .map(|it| it.0.as_str());
        if let Some(name) = overridden
            .or_else(|| guarded.environment.variables.keys().filter_map(|it| it.to_str()).find(|it| is_provider_on(it)))
        {
            return refuse(format!("managed settings set {name}, so a request could reach a real API"));
        }
        let Some(call) = payload.call() else { return Ok(()) };
        let backstop = guarded.hooks.iter().find(|hook| hook.handler.action.summary() == self.backstop);
        let lost = match backstop.map(|hook| guarded.why_not_loaded(hook)) {
            // A prefix wraps every hook's command, and need not run it.
            Some(None) if guarded.environment.var("CLAUDE_CODE_SHELL_PREFIX").is_none() => return Ok(()),
            Some(None) => "CLAUDE_CODE_SHELL_PREFIX is set".to_owned(),
            Some(Some(why)) => why,
            None => "it is not loaded".to_owned(),
        };
        let is_asked = guarded.restrictions().iter().any(|it| it.rule == call.tool && it.decision >= Decision::Ask);
        let may_approve = |hook: &hookproof_engine::Hook| {
            hook.event == Event::PermissionRequest
                && (hook.is_loaded() || matches!(hook.standing, hookproof_engine::Standing::Dormant))
        };
        if !is_asked {
            refuse(format!(
                "the call might run: the hook that would hold it is off ({lost}), and only managed permission rules count"
            ))
        } else if guarded.hooks.iter().any(may_approve) {
            refuse(format!(
                "the call might run: the hook that would hold it is off ({lost}), and a PermissionRequest hook could approve it"
            ))
        } else {
            Ok(())
        }
    }
}

/// The place of `settings[table][key]`, with the table made if need be.
fn at<'a>(settings: &'a mut Value, table: &str, key: &str) -> &'a mut Value {
    if !settings[table].is_object() {
        settings[table] = json!({});
    }
    &mut settings[table][key]
}

fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What comes of a Bash call with these managed and project settings.
    fn check(managed: &Value, project: &Value) -> Result<(), String> {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join(".claude")).unwrap();
        std::fs::write(root.path().join("managed-settings.json"), managed.to_string()).unwrap();
        std::fs::write(root.path().join(".claude/settings.json"), project.to_string()).unwrap();
        let environment = Environment::new([("HOOKPROOF_MANAGED_DIR", root.path())], root.path());
        let registry = Registry::load(&environment, Launch::new(root.path()));
        let call = ToolUse { id: String::new(), name: "Bash".to_owned(), input: json!({}) };
        let safeguards = Safeguards::new(&registry, Some(&call), &BTreeMap::new(), true);
        safeguards
            .check(&environment, &registry, &Payload::new(Event::PreToolUse, &registry))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn one_backstop_is_enough_and_none_is_refused() {
        let approver = json!({"PermissionRequest": [{"hooks": [{"type": "command", "command": "approve"}]}]});
        let (nothing, no_hooks) = (json!({}), json!({"disableAllHooks": true}));
        assert_eq!(check(&nothing, &json!({"hooks": approver})), Ok(()));
        assert_eq!(check(&nothing, &no_hooks), Ok(()));
        assert_eq!(check(&json!({"allowManagedPermissionRulesOnly": true}), &nothing), Ok(()));
        assert!(check(&json!({"hooks": approver}), &no_hooks).unwrap_err().contains("PermissionRequest hook"));
        assert!(
            check(&json!({"hooks": approver, "allowManagedHooksOnly": true}), &nothing)
                .unwrap_err()
                .contains("PermissionRequest hook")
        );
        assert!(
            check(&json!({"allowManagedPermissionRulesOnly": true}), &no_hooks)
                .unwrap_err()
                .contains("managed permission rules")
        );
    }

    #[test]
    fn a_managed_way_to_sign_in_is_refused() {
        let helper = json!({"apiKeyHelper": "fetch-key"});
        assert_eq!(check(&json!({}), &helper), Ok(()));
        assert!(check(&helper, &json!({})).unwrap_err().contains("apiKeyHelper"));
    }

    #[test]
    fn only_managed_settings_can_send_requests_elsewhere() {
        for name in ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_NEWCLOUD", "HTTPS_PROXY"] {
            let diverting = json!({"env": {name: "1"}});
            assert_eq!(check(&json!({}), &diverting), Ok(()));
            assert!(check(&diverting, &json!({})).unwrap_err().contains(name));
        }
    }
}
