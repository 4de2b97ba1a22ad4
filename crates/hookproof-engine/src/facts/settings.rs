//! The settings, other than `hooks`, whose bad value makes Claude Code skip the whole file.
//!
//! Each was found by giving the recorded releases a wrong value. Settings such as `theme` and `effortLevel` are left
//! out because every release ignores a bad value there.

use super::changes::{SETTINGS_OF_219, SETTINGS_OF_251, SETTINGS_OF_358};
use super::shape::Shape::{self, Boolean, Either, List, Map, Number, Object, OneOf, Such, Text};
use super::shape::{ARRAY, RECORD, TEXTS, optional, required};

const COUNT: Shape =
    Such("a whole number above 0", |value| value.as_f64().is_some_and(|n| n > 0.0 && n.fract() == 0.0));
const FRACTION: Shape = Such("a number from 0 to 1", |value| value.as_f64().is_some_and(|n| (0.0..=1.0).contains(&n)));

const ATTRIBUTION: Shape = Object(&[optional("commit", Text), optional("pr", Text), optional("sessionUrl", Boolean)]);

const AUTO_MODE: Shape = Object(&[
    optional("allow", TEXTS),
    optional("classifyAllShell", Boolean),
    optional("environment", TEXTS),
    optional("hard_deny", TEXTS),
    optional("soft_deny", TEXTS),
]);

const FILE_SUGGESTION: Shape = Object(&[required("command", Text), required("type", OneOf(&["command"]))]);

const PERMISSIONS: Shape = Object(&[
    optional("additionalDirectories", TEXTS),
    optional("allow", ARRAY),
    optional("ask", ARRAY),
    optional("blockReadsOutsideWorkingDirectories", Boolean).since(SETTINGS_OF_358),
    optional("blockWritesOutsideWorkingDirectories", Boolean).since(SETTINGS_OF_358),
    optional(
        "defaultMode",
        OneOf(&["acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"]),
    ),
    optional("deny", ARRAY),
    optional("denyInsteadOfPrompting", Boolean).since(SETTINGS_OF_358),
    optional("disableAutoMode", OneOf(&["disable"])),
    optional("disableBypassPermissionsMode", OneOf(&["disable"])),
    optional("webFetchAllowRulesSkipAsk", Boolean).since(SETTINGS_OF_358),
]);

const REMOTE: Shape = Object(&[optional("defaultEnvironmentId", Text)]);

const SANDBOX_FILESYSTEM: Shape = Object(&[
    optional("allowManagedReadPathsOnly", Boolean),
    optional("allowRead", TEXTS).until(SETTINGS_OF_358),
    optional("allowWrite", TEXTS).until(SETTINGS_OF_358),
    optional("denyRead", TEXTS),
    optional("denyWrite", TEXTS),
    optional("disabled", Boolean).since(SETTINGS_OF_219),
]);

const SANDBOX_NETWORK: Shape = Object(&[
    optional("allowAllUnixSockets", Boolean),
    optional("allowLocalBinding", Boolean),
    optional("allowLocalPorts", List(&Number)).since(SETTINGS_OF_358),
    optional("allowMachLookup", TEXTS),
    optional("allowManagedDomainsOnly", Boolean),
    optional("allowUnixSockets", TEXTS),
    optional("allowedDomains", TEXTS),
    optional("deniedDomains", TEXTS).until(SETTINGS_OF_358),
    optional("httpProxyPort", Number),
    optional("socksProxyPort", Number),
    optional("strictAllowlist", Boolean).since(SETTINGS_OF_219),
    optional("tlsTerminate", RECORD),
    optional("trustGitOverSsh", TEXTS).since(SETTINGS_OF_358),
]);

const SANDBOX_RIPGREP: Shape = Object(&[optional("args", TEXTS), required("command", Text)]);

const SANDBOX: Shape = Object(&[
    optional("allowAppleEvents", Boolean),
    optional("allowManagedExcludedCommandsOnly", Boolean).since(SETTINGS_OF_358),
    optional("allowNestedUserNamespaces", Boolean).since(SETTINGS_OF_358),
    optional("allowNewRepositories", Boolean).since(SETTINGS_OF_358),
    optional("allowUnsandboxedCommands", Boolean),
    optional("autoAllowBashIfSandboxed", Boolean),
    optional("credentials", RECORD),
    optional("enableWeakerNestedSandbox", Boolean),
    optional("enableWeakerNetworkIsolation", Boolean),
    optional("enabled", Boolean),
    optional("excludedCommands", TEXTS),
    optional("failIfUnavailable", Boolean),
    optional("filesystem", SANDBOX_FILESYSTEM),
    optional("ignoreViolations", Map(&TEXTS)),
    optional("network", SANDBOX_NETWORK),
    optional("ripgrep", SANDBOX_RIPGREP),
]);

const SPINNER_TIPS_OVERRIDE: Shape = Object(&[optional("excludeDefault", Boolean), required("tips", TEXTS)]);

const SPINNER_VERBS: Shape = Object(&[required("mode", OneOf(&["append", "replace"])), required("verbs", TEXTS)]);

const STATUS_LINE: Shape = Object(&[
    required("command", Text),
    optional("hideVimModeIndicator", Boolean),
    optional("padding", Number),
    required("type", OneOf(&["command"])),
]);

const SUBAGENT_STATUS_LINE: Shape = Object(&[required("command", Text), required("type", OneOf(&["command"]))]);

const VOICE: Shape =
    Object(&[optional("autoSubmit", Boolean), optional("enabled", Boolean), optional("mode", OneOf(&["hold", "tap"]))]);

const WORKTREE: Shape = Object(&[
    optional("baseRef", OneOf(&["fresh", "head"])),
    optional("sparsePaths", TEXTS),
    optional("symlinkDirectories", TEXTS),
]);

/// A whole settings file.
pub const SETTINGS: Shape = Object(&[
    optional("$schema", Text),
    optional("advisorModel", Text),
    optional("agent", Text),
    optional("agentPushNotifEnabled", Boolean),
    optional("allowAllClaudeAiMcps", Boolean),
    optional("allowClaudeInChromeWithManagedMcp", Boolean).since(SETTINGS_OF_358),
    optional("allowManagedHooksOnly", Boolean),
    optional("allowManagedMcpServersOnly", Boolean),
    optional("allowManagedPermissionRulesOnly", Boolean),
    optional("allowNestedModelAccessUnderForceLogin", Boolean).since(SETTINGS_OF_358),
    optional("allowedChannelPlugins", List(&RECORD)),
    optional("allowedHttpHookUrls", TEXTS),
    optional("alwaysThinkingEnabled", Boolean),
    optional("apiKeyHelper", Text),
    optional("attribution", ATTRIBUTION).until(SETTINGS_OF_358),
    optional("attribution", Either(&Boolean, &ATTRIBUTION)).since(SETTINGS_OF_358),
    optional("attributionProject", Text).since(SETTINGS_OF_358),
    optional("autoCompactEnabled", Boolean),
    optional("autoContinueAtUsageLimit", Boolean).since(SETTINGS_OF_251),
    optional("autoDreamEnabled", Boolean),
    optional("autoMemoryDirectory", Text),
    optional("autoMemoryEnabled", Boolean),
    optional("autoMode", AUTO_MODE),
    optional("autoScrollEnabled", Boolean),
    optional("autoUpdatesChannel", OneOf(&["latest", "stable", "rc"])),
    optional("autoUploadSessions", Boolean),
    optional("availableModels", TEXTS),
    optional("awsAuthRefresh", Text),
    optional("awsCredentialExport", Text),
    optional("bashEditDiffEnabled", Boolean).since(SETTINGS_OF_358),
    optional("blockedMarketplaces", List(&RECORD)),
    optional("channelsEnabled", Boolean),
    optional("claudeMd", Text),
    optional("claudeMdExcludes", TEXTS),
    optional("cleanupPeriodDays", COUNT),
    optional("companyAnnouncements", TEXTS),
    optional("customHeadersHelper", Text).since(SETTINGS_OF_358),
    optional("daemonColdStart", OneOf(&["transient", "ask"])),
    optional("defaultShell", OneOf(&["bash", "powershell"])),
    optional("defaultView", OneOf(&["chat", "transcript"])),
    optional("desktopSessionCleanupPeriodDays", Number).since(SETTINGS_OF_251),
    optional("disableAgentView", Boolean),
    optional("disableAllHooks", Boolean),
    optional("disableArtifact", Boolean),
    optional("disableAutoMode", OneOf(&["disable"])),
    optional("disableBundledSkills", Boolean),
    optional("disableClaudeAiConnectors", Boolean),
    optional("disableCommandPluginSources", Boolean).since(SETTINGS_OF_251),
    optional("disableDeepLinkRegistration", OneOf(&["disable"])),
    optional("disableRemoteControl", Boolean),
    optional("disableReplyCheck", Boolean).since(SETTINGS_OF_358),
    optional("disableSideloadFlags", Boolean),
    optional("disableSkillShellExecution", Boolean),
    optional("disableWorkflows", Boolean),
    optional("disabledMcpjsonServers", TEXTS),
    optional("downloadsMirrorUrl", Text).since(SETTINGS_OF_358),
    optional("emojiCompletionEnabled", Boolean).since(SETTINGS_OF_219),
    optional("enableAllProjectMcpServers", Boolean),
    optional("enableArtifact", Boolean),
    optional("enableWorkflows", Boolean),
    optional("enabledMcpjsonServers", TEXTS),
    optional("enabledPlugins", Map(&Either(&Boolean, &TEXTS))),
    optional("enforceAvailableModels", Boolean),
    optional("env", RECORD),
    optional("extraKnownMarketplaces", Map(&Object(&[required("source", RECORD)]))).until(SETTINGS_OF_251),
    optional("fallbackModel", TEXTS),
    optional("fastMode", Boolean),
    optional("fastModePerSessionOptIn", Boolean),
    optional("feedbackDrafts", OneOf(&["notify", "quiet", "off"])).since(SETTINGS_OF_219),
    optional("feedbackSurveyRate", FRACTION),
    optional("fileCheckpointingEnabled", Boolean),
    optional("fileSuggestion", FILE_SUGGESTION),
    optional("forceLoginOrgUUID", Either(&Text, &TEXTS)),
    optional("forceRemoteSettingsRefresh", Boolean),
    optional("gcpAuthRefresh", Text),
    optional("httpHookAllowedEnvVars", TEXTS),
    optional("idleCompaction", Boolean).since(SETTINGS_OF_358),
    optional("includeCoAuthoredBy", Boolean),
    optional("includeGitInstructions", Boolean),
    optional("inputNeededNotifEnabled", Boolean),
    optional("isolatePeerMachines", Boolean),
    optional("language", Text),
    optional("managedSourcesBehavior", OneOf(&["first-wins", "merge"])).since(SETTINGS_OF_251),
    optional("minimumVersion", Text),
    optional("model", Text),
    optional("modelOverrides", Map(&Text)),
    optional("otelHeadersHelper", Text),
    optional("outputStyle", Text),
    optional("parentSettingsBehavior", OneOf(&["first-wins", "merge"])),
    optional("permissions", PERMISSIONS),
    optional("plansDirectory", Text),
    optional("pluginConfigs", Map(&RECORD)),
    optional("pluginSuggestionMarketplaces", TEXTS),
    optional("pluginTrustMessage", Text),
    optional("policyHelper", RECORD).until(SETTINGS_OF_251),
    optional("prUrlTemplate", Text),
    optional("precomputeCompactionEnabled", Boolean),
    optional("prefersReducedMotion", Boolean),
    optional("processWrapper", Text).since(SETTINGS_OF_219),
    optional("promptSuggestionEnabled", Boolean),
    optional("proxyAuthHelper", Text),
    optional("remote", REMOTE),
    optional("remoteControlAtStartup", Boolean),
    optional("requiredMaximumVersion", Text),
    optional("requiredMinimumVersion", Text),
    optional("respectGitignore", Boolean),
    optional("respondToBashCommands", Boolean),
    optional("sandbox", SANDBOX),
    optional("showClearContextOnPlanAccept", Boolean),
    optional("showMessageTimestamps", Boolean),
    optional("showThinkingSummaries", Boolean),
    optional("showTurnDuration", Boolean),
    optional("skillListingBudgetFraction", FRACTION),
    optional("skillListingMaxDescChars", COUNT),
    optional("skillOverrides", Map(&OneOf(&["on", "name-only", "user-invocable-only", "off"]))),
    optional("skipAutoPermissionPrompt", Boolean),
    optional("skipDangerousModePermissionPrompt", Boolean),
    optional("skipWebFetchPreflight", Boolean),
    optional("spinnerTipsEnabled", Boolean),
    optional("spinnerTipsOverride", SPINNER_TIPS_OVERRIDE).until(SETTINGS_OF_251),
    optional("spinnerVerbs", SPINNER_VERBS),
    optional("sshConfigs", List(&RECORD)),
    optional("statusLine", STATUS_LINE),
    optional("strictKnownMarketplaces", List(&RECORD)),
    optional("subagentStatusLine", SUBAGENT_STATUS_LINE).until(SETTINGS_OF_358),
    optional("switchModelsOnFlag", Boolean),
    optional("syncClaudeAiPlugins", Boolean).since(SETTINGS_OF_251),
    optional("syncClaudeAiSkills", Boolean).since(SETTINGS_OF_251),
    optional("syntaxHighlightingDisabled", Boolean),
    optional("terminalProgressBarEnabled", Boolean),
    optional("terminalTitleFromRename", Boolean),
    optional("timeFormat", Text).since(SETTINGS_OF_358),
    optional("timeZone", Text).since(SETTINGS_OF_358),
    optional("todoFeatureEnabled", Boolean),
    optional("tui", OneOf(&["default", "fullscreen"])),
    optional("useAutoModeDuringPlan", Boolean),
    optional("verbose", Boolean),
    optional("voice", VOICE),
    optional("voiceEnabled", Boolean),
    optional("wheelScrollAccelerationEnabled", Boolean),
    optional("workflowKeywordTriggerEnabled", Boolean),
    optional("workflowSizeGuideline", OneOf(&["unrestricted", "small", "medium", "large"])).since(SETTINGS_OF_219),
    optional("worktree", WORKTREE),
    optional("wslInheritsWindowsSettings", Boolean),
]);
