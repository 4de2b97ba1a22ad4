//! The rules, one a file.

use crate::Rule;

/// Declares each rule's module and lists its `RULE`.
macro_rules! rules {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// Every rule, from the foot of the ladder up.
        pub static RULES: &[&Rule] = &[$(&$module::RULE,)*];
    };
}

rules! {
    // registration
    settings_voided,
    invalid_entry,
    ignored_field,
    file_not_loaded,
    script_unregistered,
    hooks_disabled,
    folder_untrusted,
    cannot_start,
    fragile_path,
    shell_syntax,
    inherits_credentials,

    // matcher
    matcher_never_matches,
    matcher_too_broad,
    matcher_ignored,
    if_never_matches,
    coverage_gap,

    // payload
    unknown_payload_field,
    payload_not_read,
    windows_separator,
    bypass_env_only,
    broken_pattern,
    payload_as_code,

    // decision
    refusal_exit_code,
    exit_code_masked,
    event_cannot_block,
    async_gate,
    invalid_output,
    handmade_json,
    stdout_noise,
    reason_lost,
    message_unseen,
    output_too_long,
    blanket_allow,
    allow_overruled,
    partial_updated_input,

    // fail-open
    swallowed_error,
    uncaught_error,
    missing_dependency,
    gate_fails_open,

    // lockout
    stop_loop,
    stop_cap_off,
    prompt_erased,
    timeout_in_milliseconds,
    slow_hook,
    worktree_observer,
}

#[cfg(test)]
mod tests {
    use super::RULES;
    use crate::testing::findings;

    #[test]
    fn each_page_shows_a_fault_and_its_cure() {
        for rule in RULES {
            assert!(!findings(rule, rule.bad).is_empty(), "{} misses its bad example", rule.name);
            assert!(findings(rule, rule.good).is_empty(), "{} reports its good example", rule.name);
        }
    }

    #[test]
    fn the_list_climbs_the_ladder() {
        assert!(RULES.is_sorted_by_key(|rule| rule.rung));
    }
}
