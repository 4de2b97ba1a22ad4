//! Every known difference between releases. A new release is an edit here and a recording.

use super::version::{Change, Version};

/// Seen by recording two releases, with nothing known of those between.
const fn between(absent_in: u32, since: u32, what: &'static str) -> Change {
    Change { absent_in: Version(2, 1, absent_in), since: Version(2, 1, since), what }
}

/// The reference names the very release.
const fn at(since: u32, what: &'static str) -> Change {
    between(since - 1, since, what)
}

/// Declares each change with its clause as its documentation.
macro_rules! changes {
    ($($name:ident = $when:ident($($patch:literal),+; $what:literal);)*) => {
        $(#[doc = $what] pub const $name: Change = $when($($patch),+, $what);)*
    };
}

changes! {
    LIST_MATCHERS = at(191; "commas and spaces may separate the names in a matcher");
    HYPHEN_IS_EXACT = at(195; "a matcher with a hyphen is a name, not a regular expression");
    PROMPT_DENIAL_ENDS_TURN = at(210; "a prompt hook's denial of a tool call ends the turn");
    ROOT_LOCAL_SETTINGS = at(211; "the repository root's settings.local.json is loaded in a subfolder");
    EXIT_2_BEATS_BAD_SCHEMA = at(214; "exit 2 blocks even beside JSON that fails the schema");
    ANCHORED_FOLDER_RULES = at(214; "an `if` such as Edit(src/**) names the top-level folder only");
    AGENT_HOOKS_NEED_TRUST = at(218; "a project agent's hooks need the folder itself to be trusted");
    DIRECTORY_ADDED = at(219; "the DirectoryAdded event exists");
    READ_RULES_COVER_WRITES = at(228; "a Read deny rule also stops Write");
    BROKEN_JSON_IS_AN_ERROR = at(248; "output that looks like JSON and does not parse is an error, not plain text");
    ON_FAILURE = at(295; "\"onFailure\": \"block\" is honoured");
    BASH_COVERS_MONITOR = at(314; "hooks for Bash also see Monitor's commands");
    PRE_SKILL_SHELL_COMMAND = at(332; "the PreSkillShellCommand event exists");
    INTERRUPT = at(335; "the Interrupt event exists");

    STOP_SURVIVES_DENIAL = between(209, 219; "`continue: false` stops Claude even when the call is denied");
    SETTINGS_OF_219 = between(209, 219; "settings that 2.1.219 checks are checked");

    MODEL_SWITCH = between(219, 251; "the PreModelSwitch and PostModelSwitch events exist");
    SETTINGS_OF_251 = between(219, 251; "settings are checked as 2.1.251 checks them");
    BOM_IN_COMPONENTS = between(209, 251; "a byte-order mark is tolerated in plugin.json and before frontmatter");
    BAD_LOCK_LOCKS = between(209, 251; "an invalid managed allowManagedHooksOnly counts as true");
    PROJECT_VARIABLES_FILTERED = between(219, 251; "a project's `env` cannot move the home folder or switch hooks off");
    ASYNC_NEEDS_FIRST_LINE = between(219, 251; "`\"async\": true` excuses exit 2 only on the first line of stdout");
    SCRUB_BY_NAME = between(209, 251; "scrubbing removes every variable whose name suggests a secret");

    SETTINGS_OF_358 = between(251, 358; "settings are checked as 2.1.358 checks them");
    ONLY_GUARDS_VOID = between(251, 358; "only a bad or misplaced PreToolUse or PermissionRequest entry voids its file");
    BAD_POLICY_PREVENTS_START = between(251, 358; "a managed file that cannot be used stops Claude Code from starting");
    LENIENT_MANIFEST = between(251, 358; "bad descriptive fields in plugin.json are ignored");
    PROJECT_CANNOT_ENABLE = between(251, 358; "a project's `disableAllHooks: false` yields to the user's `true`");
    BARE_KEEPS_MANAGED = between(251, 358; "managed hooks run under --bare");
    EXIT_2_BEATS_WRONG_EVENT = between(251, 358; "`\"decision\": \"block\"`, and on PreToolUse exit 2, block even beside the wrong hookEventName");
    DENIAL_BORROWS_REASON = between(251, 358; "the top-level `reason` serves a `deny` that has none, and always serves a `block`");
    IF_SEES_THROUGH_WRAPPERS = between(251, 358; "`if` looks through sudo, env, timeout and their kin");
    OUTPUT_GRACE = between(251, 358; "a child that holds a hook's output open is waited for only briefly");
    MANAGED_HOOKS_GO_FIRST = between(251, 358; "managed hooks judge a call or a prompt before the others are run");
    DECISION_DECLINES_ELICITATION = between(219, 358; "`\"decision\": \"block\"` declines an elicitation");
    RULES_SEE_NESTED_COMMANDS = between(251, 358; "deny and ask rules look inside every substitution and block");
    BUDGET_IS_DEFAULT_TIMEOUT = between(251, 358; "a chosen SessionEnd budget also serves hooks with no timeout");
    LONG_TIMEOUTS = between(251, 358; "a timeout of more than 24 days does not run out at once");
    STOP_NAMES_COMMAND = between(251, 358; "Claude is shown the command of a Stop hook that blocks with JSON");
    MODEL_IN_PAYLOAD = between(251, 358; "payloads inside a turn name the model");
}
