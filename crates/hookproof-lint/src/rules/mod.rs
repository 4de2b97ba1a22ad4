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

    // matcher
    matcher_ignored,

    // payload

    // decision

    // fail-open

    // lockout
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
