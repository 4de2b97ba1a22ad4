//! Models of what scripts call: shell builtins and utilities, and the libraries of Python and Node.

mod builtins;
mod children;
mod files;
mod functions;
mod jq;
mod methods;
mod names;
mod programs;
mod utilities;

pub(crate) use methods::captures_plain_text;
pub use programs::{is_familiar, is_reporter, is_talkative};
pub(crate) use programs::{is_standard_python, uses_network};

use crate::machine::{Machine, Value};
use crate::{Span, Wait};

/// Fills in a format's `%` directives, and if `openers` has a backslash, its escapes.
pub(crate) fn printf(format: &Value, values: &mut dyn Iterator<Item = (Value, Span)>, openers: &[char]) -> Value {
    format.filled(openers, &mut |text, at| {
        if let Some(escape) = text.strip_prefix('\\') {
            return Some((2, Value::literal(crate::front::escaped(escape.chars().next()?)?, at)));
        }
        let length = 2 + text[1..].find(|character: char| !"-+ #.0123456789".contains(character))?;
        match text.as_bytes()[length - 1] {
            b'%' => Some((length, Value::literal("%", at))),
            b'd' | b'i' | b'f' | b'q' => {
                Some((length, values.next().map_or(Value::Unset, |(value, _)| value.summary().safe().into())))
            }
            b's' | b'b' | b'r' => {
                Some((length, values.next().map(|(value, at)| value.placed(&at)).unwrap_or_default()))
            }
            _ => None,
        }
    })
}

impl Machine<'_> {
    fn sleep(&mut self, seconds: Option<f64>, at: &Span) {
        let (conditional, background) = (self.is_conditional(), self.is_background);
        let seconds = seconds.map(|seconds| seconds * self.repeats as f64);
        self.facts.waits.extend(seconds.map(|seconds| Wait { at: at.clone(), seconds, conditional, background }));
    }

    /// One value where an answer is yes, and another where it is no.
    fn choose(&mut self, answer: &Value, yes: &Value, no: &Value) -> Value {
        self.map(answer, &mut |_, answer| if matches!(answer, Value::Bool(true)) { yes } else { no }.clone())
    }
}
