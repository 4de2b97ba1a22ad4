//! Text that is partly known.

use std::ops::Range;

use crate::{Span, Subject};

/// Text that is partly known.
#[derive(Clone, Debug, Default)]
pub struct Text {
    /// Its parts, in order.
    pub parts: Vec<Part>,
    /// Whether a JSON encoder made it.
    pub encoded: bool,
    /// Whether it is a map that is printed in its language's own notation. The parts spell it as JSON, which it is not.
    pub native: bool,
}

/// A part of a [`Text`].
#[derive(Clone, Debug)]
pub enum Part {
    /// Known text, with the place where it is written.
    Literal(String, Span),
    /// Text that is known only at run time.
    Hole(Hole),
}

/// Text that is known only at run time.
#[derive(Clone, Debug)]
pub struct Hole {
    /// The expression that supplies it.
    pub at: Span,
    /// Where it comes from.
    pub subject: Subject,
    /// Whether it cannot break a JSON string: it is escaped, a number, or one of several harmless constants.
    pub safe: bool,
    /// Whether it is a whole JSON value, quotes and all.
    pub json: bool,
    /// How many characters it is known to have at least.
    pub least: usize,
}

impl Part {
    /// What stands for it in a sample.
    fn sample(&self) -> &str {
        match self {
            Self::Literal(text, _) => text,
            Self::Hole(hole) if hole.json => "\"…\"",
            Self::Hole(_) => Text::STAND_IN,
        }
    }
}

impl Text {
    /// What stands in a sample for text that is known only at run time.
    pub const STAND_IN: &'static str = "…";

    /// The text, with a stand-in for each hole.
    pub fn sample(&self) -> String {
        self.parts.iter().map(Part::sample).collect()
    }

    /// The holes, each with its offset in the sample.
    pub fn holes(&self) -> impl Iterator<Item = (usize, &Hole)> {
        self.placed().filter_map(|(range, part)| match part {
            Part::Hole(hole) => Some((range.start, hole)),
            Part::Literal(..) => None,
        })
    }

    /// How many characters it is known to have at least.
    pub fn least_length(&self) -> usize {
        let length = |part: &Part| match part {
            Part::Literal(text, _) => text.chars().count(),
            Part::Hole(hole) => hole.least,
        };
        self.parts.iter().map(length).sum()
    }

    /// Where a range of the sample is written, if it is written in one place and just as it reads.
    pub fn locate(&self, range: Range<usize>) -> Option<Span> {
        self.placed().find_map(|(placed, part)| match part {
            Part::Literal(text, at) if placed.start <= range.start && range.end <= placed.end && at.text() == text => {
                Some(at.with(at.start + range.start - placed.start..at.start + range.end - placed.start))
            }
            _ => None,
        })
    }

    fn placed(&self) -> impl Iterator<Item = (Range<usize>, &Part)> {
        self.parts.iter().scan(0, |offset, part| {
            let start = *offset;
            *offset += part.sample().len();
            Some((start..*offset, part))
        })
    }
}
