//! A script's patterns, run backwards: from a regex, a glob or a literal to text that it accepts.
//!
//! One tolerant parser serves every dialect, since no library reads them all or generates from look-arounds. What it
//! gets wrong costs a wasted run and never a verdict: only the hook itself decides.

mod parse;
mod sample;

use std::collections::BTreeSet;

use hookproof_script::{Dialect, PatternKind};

pub(super) use sample::Spacing;

#[derive(Debug, Clone, PartialEq)]
enum Node {
    /// One character that is in one of the ranges, or with `negated`, in none.
    Set {
        ranges: Vec<(char, char)>,
        negated: bool,
    },
    Start,
    End,
    Boundary,
    Sequence(Vec<Node>),
    Either(Vec<Node>),
    Repeat {
        node: Box<Node>,
        least: usize,
        most: Option<usize>,
    },
    Look {
        node: Box<Node>,
        ahead: bool,
        negated: bool,
    },
}

impl Node {
    const ANY: Self = Self::Set { ranges: Vec::new(), negated: true };

    fn char(letter: char) -> Self {
        Self::Set { ranges: vec![(letter, letter)], negated: false }
    }

    fn anything() -> Self {
        Self::Repeat { node: Box::new(Self::ANY), least: 0, most: None }
    }

    fn accepts(&self, letter: char) -> bool {
        matches!(self, Self::Set { ranges, negated } if ranges.iter().any(|(from, to)| (*from..=*to).contains(&letter)) != *negated)
    }
}

/// A pattern that can be tried on text, and asked for some.
#[derive(Debug, Clone)]
pub(super) struct Pattern {
    node: Node,
    ignore_case: bool,
}

impl Pattern {
    pub fn new(text: &str, kind: PatternKind, ignore_case: bool) -> Self {
        /// Longer ones are data, and would cost more to run than the hook does.
        const LONGEST: usize = 2_000;
        let letters: Vec<char> = text.chars().take(LONGEST).collect();
        let literal = || Node::Sequence(letters.iter().copied().map(Node::char).collect());
        let node = match kind {
            PatternKind::Equals => Node::Sequence(vec![Node::Start, literal(), Node::End]),
            PatternKind::Prefix => Node::Sequence(vec![Node::Start, literal()]),
            PatternKind::Suffix => Node::Sequence(vec![literal(), Node::End]),
            PatternKind::Contains => literal(),
            PatternKind::Glob => parse::glob(&letters),
            PatternKind::Regex(dialect) => parse::regex(&letters, dialect),
            PatternKind::MistakenOption => parse::regex(&letters, Dialect::Extended),
        };
        Self { node, ignore_case: ignore_case || text.starts_with("(?i") }
    }

    pub fn of(pattern: &hookproof_script::Pattern) -> Self {
        Self::new(&pattern.text, pattern.kind, pattern.ignore_case)
    }

    /// Whether the text holds a match. It follows sets of positions, so nested repeats do not backtrack.
    pub fn matches(&self, text: &str) -> bool {
        let letters: Vec<char> = text.chars().collect();
        !self.advance(&self.node, &letters, (0..=letters.len()).collect()).is_empty()
    }

    fn advance(&self, node: &Node, text: &[char], mut from: BTreeSet<usize>) -> BTreeSet<usize> {
        let is_word =
            |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(|it| it.is_alphanumeric() || *it == '_');
        match node {
            _ if from.is_empty() => {}
            Node::Set { negated, .. } => {
                let folds = self.ignore_case && !negated;
                let fits = |it: &char| {
                    node.accepts(*it)
                        || folds && (node.accepts(it.to_ascii_lowercase()) || node.accepts(it.to_ascii_uppercase()))
                };
                return from.into_iter().filter(|at| text.get(*at).is_some_and(fits)).map(|at| at + 1).collect();
            }
            Node::Start => from.retain(|at| *at == 0),
            Node::End => from.retain(|at| *at == text.len()),
            Node::Boundary => from.retain(|at| is_word(at.checked_sub(1)) != is_word(Some(*at))),
            Node::Sequence(nodes) => return nodes.iter().fold(from, |from, node| self.advance(node, text, from)),
            Node::Either(nodes) => {
                return nodes.iter().flat_map(|node| self.advance(node, text, from.clone())).collect();
            }
            Node::Repeat { node, least, most } => {
                from = (0..*least).fold(from, |from, _| self.advance(node, text, from));
                let mut front = from.clone();
                for _ in *least..most.unwrap_or(usize::MAX) {
                    front = self.advance(node, text, front).difference(&from).copied().collect();
                    if front.is_empty() {
                        break;
                    }
                    from.extend(&front);
                }
            }
            Node::Look { node, ahead: true, negated } => {
                from.retain(|at| self.advance(node, text, [*at].into()).is_empty() == *negated)
            }
            Node::Look { node, ahead: false, negated } => {
                let ends = self.advance(node, text, (0..=text.len()).collect());
                from.retain(|at| ends.contains(at) != *negated);
            }
        }
        from
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn samples_read_as_commands_and_paths() {
        let (basic, extended, python) = (
            PatternKind::Regex(Dialect::Basic),
            PatternKind::Regex(Dialect::Extended),
            PatternKind::Regex(Dialect::Python),
        );
        for (text, kind, spacing, first) in [
            (r"(^|[;&|]\s*)git\s+push\b.*(--force|-f)", extended, Spacing::Words, "git push --force"),
            (r"^kubectl[[:space:]]+(delete|drain)", extended, Spacing::Words, "kubectl delete"),
            (r"helm \(uninstall\|delete\) \+prod", basic, Spacing::Words, "helm uninstall prod"),
            (r"\bnpm\s+publish(?!.*--dry-run)(?=.*--tag)", python, Spacing::Words, "npm publish --tag"),
            (r"(?P<dir>migrations)/\d{4}_.*\.py$", python, Spacing::Names, "migrations/3579_x.py"),
            ("*/infra/*.tf", PatternKind::Glob, Spacing::Names, "x/infra/x.tf"),
            ("*terraform*destroy*", PatternKind::Glob, Spacing::Words, "terraform destroy"),
        ] {
            assert_eq!(Pattern::new(text, kind, false).samples(spacing)[0], first, "{text}");
        }
    }

    #[test]
    fn matching_heeds_anchors_case_and_look_arounds() {
        let regex = |text| Pattern::new(text, PatternKind::Regex(Dialect::JavaScript), false);
        assert!(
            regex(r"\.env(?!\.example)").matches("cat .env.local")
                && !regex(r"\.env(?!\.example)").matches(".env.example")
        );
        assert!(regex("(?i)drop table").matches("DROP TABLE x") && !regex("^rm").matches("git rm"));
        assert!(!regex(r"(\s*\w+)*!").matches(&"word ".repeat(40)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_can_be_read_as_a_pattern(text in r"[a-c ()|*+?{}\[\]^$\\.,:=!<0-9wsb-]{0,30}") {
            for kind in [PatternKind::Glob, PatternKind::Regex(Dialect::Basic), PatternKind::Regex(Dialect::Python)] {
                prop_assert!(Pattern::new(&text, kind, false).samples(Spacing::Words).iter().all(|sample| sample.len() < 2_000));
            }
        }

        #[test]
        fn a_plain_regex_accepts_its_first_sample(text in r"([a-c]{1,3}|\\s\+|\.\*|\[a-f\]\{2\}|\((a|bc)\|[a-c]\)\??){1,6}") {
            let pattern = Pattern::new(&text, PatternKind::Regex(Dialect::Extended), false);
            prop_assert!(pattern.matches(&pattern.samples(Spacing::Words)[0]));
        }
    }
}
