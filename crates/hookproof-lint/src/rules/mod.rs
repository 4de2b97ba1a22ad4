//! The rules, one a file.

mod allow_overruled;
mod async_gate;
mod blanket_allow;
mod broken_pattern;
mod bypass_env_only;
mod cannot_start;
mod coverage_gap;
mod event_cannot_block;
mod exit_code_masked;
mod file_not_loaded;
mod folder_untrusted;
mod fragile_path;
mod gate_fails_open;
mod gate_misconfigured;
mod handmade_json;
mod hooks_disabled;
mod if_never_matches;
mod ignored_field;
mod inherits_credentials;
mod invalid_entry;
mod invalid_output;
mod matcher_ignored;
mod matcher_never_matches;
mod matcher_too_broad;
mod message_unseen;
mod missing_dependency;
mod output_too_long;
mod partial_updated_input;
mod payload_as_code;
mod payload_not_read;
mod prompt_erased;
mod reason_lost;
mod refusal_exit_code;
mod script_unregistered;
mod settings_voided;
mod shell_syntax;
mod slow_hook;
mod stdout_noise;
mod stop_cap_off;
mod stop_loop;
mod swallowed_error;
mod switched_off;
mod timeout_in_milliseconds;
mod uncaught_error;
mod unknown_payload_field;
mod windows_separator;
mod worktree_observer;

use crate::Rule;

/// Every rule, from the foot of the ladder up.
pub static RULES: &[&Rule] = &[
    // registration
    &settings_voided::RULE,
    &invalid_entry::RULE,
    &ignored_field::RULE,
    &file_not_loaded::RULE,
    &script_unregistered::RULE,
    &hooks_disabled::RULE,
    &switched_off::RULE,
    &gate_misconfigured::RULE,
    &folder_untrusted::RULE,
    &cannot_start::RULE,
    &fragile_path::RULE,
    &shell_syntax::RULE,
    &inherits_credentials::RULE,
    // matcher
    &matcher_never_matches::RULE,
    &matcher_too_broad::RULE,
    &matcher_ignored::RULE,
    &if_never_matches::RULE,
    &coverage_gap::RULE,
    // payload
    &unknown_payload_field::RULE,
    &payload_not_read::RULE,
    &windows_separator::RULE,
    &bypass_env_only::RULE,
    &broken_pattern::RULE,
    &payload_as_code::RULE,
    // decision
    &refusal_exit_code::RULE,
    &exit_code_masked::RULE,
    &event_cannot_block::RULE,
    &async_gate::RULE,
    &invalid_output::RULE,
    &handmade_json::RULE,
    &stdout_noise::RULE,
    &reason_lost::RULE,
    &message_unseen::RULE,
    &output_too_long::RULE,
    &blanket_allow::RULE,
    &allow_overruled::RULE,
    &partial_updated_input::RULE,
    // fail-open
    &swallowed_error::RULE,
    &uncaught_error::RULE,
    &missing_dependency::RULE,
    &gate_fails_open::RULE,
    // lockout
    &stop_loop::RULE,
    &stop_cap_off::RULE,
    &prompt_erased::RULE,
    &timeout_in_milliseconds::RULE,
    &slow_hook::RULE,
    &worktree_observer::RULE,
];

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
