//! Writing text that a pattern accepts.

use super::{Node, Pattern};

/// A gap that becomes a space between two words, and nothing elsewhere.
const SOFT_SPACE: char = '\u{1}';

/// For the characters of a counted repeat, which is often a token whose entropy is checked too.
const MIXED: &str = "aB3dE5fG7hJ9kL2mN4pQ6rS8tU1vW0xYzCZ";

/// For a single character.
const PLAIN: &str = "x 1X/-_.=:";

const LONGEST: usize = 400;

/// What fills a gap such as `.*`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::prove) enum Spacing {
    /// A space, as between the words of a command.
    Words,
    /// A letter, as in a file's name.
    Names,
    /// Nothing.
    Tight,
}

struct Writer {
    spacing: Spacing,
    /// Which branch to take, counted round at each choice.
    branch: usize,
    takes_optional: bool,
    text: String,
    /// What look-aheads want to come later.
    later: String,
}

impl Pattern {
    /// A few texts, the most natural first. Those that the pattern accepts come before those that it seems not to.
    pub fn samples(&self, preferred: Spacing) -> Vec<String> {
        let mut samples: Vec<String> = Vec::new();
        for (branch, takes_optional) in [(0, false), (1, false), (0, true), (2, false), (3, false)] {
            for spacing in [preferred, Spacing::Tight, Spacing::Words, Spacing::Names] {
                let mut writer = Writer { spacing, branch, takes_optional, text: String::new(), later: String::new() };
                writer.write(&self.node);
                let sample = harden_spaces(&(writer.text + &writer.later));
                // One spacing that fits is enough for each choice of branches.
                let fits = self.matches(&sample);
                if !samples.contains(&sample) && (fits || samples.is_empty()) {
                    samples.push(sample);
                }
                if fits {
                    break;
                }
            }
        }
        samples.sort_by_key(|sample| !self.matches(sample));
        samples
    }
}

fn harden_spaces(text: &str) -> String {
    let mut hard = String::new();
    for piece in text.split(SOFT_SPACE).filter(|piece| !piece.is_empty()) {
        if !hard.is_empty() && !hard.ends_with(' ') && !piece.starts_with(' ') {
            hard.push(' ');
        }
        hard.push_str(piece);
    }
    hard
}

impl Writer {
    fn write(&mut self, node: &Node) {
        match node {
            _ if self.text.len() + self.later.len() > LONGEST => {}
            Node::Set { ranges, negated } => {
                let first = ranges.first().filter(|_| !negated).map(|range| range.0);
                // An unescaped dot is nearly always meant as a dot.
                let letter = if *node == Node::ANY { Some('.') } else { PLAIN.chars().find(|it| node.accepts(*it)) };
                self.text.extend(letter.or(first));
            }
            Node::Start | Node::End | Node::Boundary | Node::Look { negated: true, .. } => {}
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.write(node)),
            Node::Either(nodes) => {
                // `(^|;)` and `(\s|$)` only mark an edge, and the edge itself is the plainest choice.
                let edge = nodes.iter().find(|node| **node == Node::Start && self.text.is_empty());
                self.write(edge.unwrap_or(&nodes[self.branch % nodes.len()]));
            }
            Node::Look { node, ahead: false, .. } => self.write(node),
            Node::Look { node, .. } => {
                let before = std::mem::take(&mut self.text);
                self.write(node);
                self.later += &std::mem::replace(&mut self.text, before);
            }
            Node::Repeat { node, least: 0, most } if *most != Some(1) && matches!(**node, Node::Set { .. }) => {
                match self.spacing {
                    Spacing::Words if node.accepts(' ') => self.text.push(SOFT_SPACE),
                    Spacing::Names if node.accepts('x') => self.text.push('x'),
                    _ => {}
                }
            }
            Node::Repeat { node, least: 0, .. } if self.takes_optional => self.write(node),
            Node::Repeat { node, least: 1, .. } if **node == Node::ANY => self.text.push('x'),
            Node::Repeat { node, least: least @ 2.., .. } if MIXED.chars().any(|it| node.accepts(it)) => {
                self.text.extend(MIXED.chars().filter(|it| node.accepts(*it)).cycle().take(*least));
            }
            Node::Repeat { node, least, .. } => (0..*least).for_each(|_| self.write(node)),
        }
    }
}
