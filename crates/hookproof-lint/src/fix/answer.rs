//! Reshaping a JSON answer where it is written.
//!
//! Hand-written JSON, jq, Python and JavaScript all write an object as keys and values between braces, so one set of
//! edits serves them all, with the quotes copied from what is there.

use hookproof_engine::{ANSWER_FIELDS, Event};
use hookproof_script::{Language, Span};
use serde_json::{Map, Value};

use super::script::{Edits, after, before, quote_of, with_quotes};
use crate::{Attempt, Fix, Safety, Target, Verdict};

const SPECIFIC: &str = "hookSpecificOutput";
const EVENT: &str = "hookEventName";

struct Reshaper<'a> {
    target: &'a Target<'a>,
    attempt: &'a Attempt,
    sample: String,
    edits: Edits,
}

/// Makes an object say what it is meant to.
pub(crate) fn reshaped(target: &Target<'_>, attempt: &Attempt, json: &Value) -> Option<Fix> {
    let (event, top) = (target.hook.event, json.as_object()?);
    let mut reshaper = Reshaper { target, attempt, sample: attempt.text.sample(), edits: Vec::new() };
    let specific = event.spec().output.unwrap_or_default();
    let is_specific = |key: &String| {
        specific.iter().any(|field| is_same_name(field.name, key))
            && !ANSWER_FIELDS.iter().any(|field| field.name == key)
    };
    match top.iter().find(|(key, _)| is_same_name(SPECIFIC, key)) {
        _ if event == Event::PermissionRequest && attempt.verdict.is_some() => return None,
        Some((key, inner)) => {
            let inner = inner.as_object().filter(|_| !specific.is_empty())?;
            reshaper.rename(key, SPECIFIC);
            reshaper.mend_inner(inner)?;
            if !inner.keys().any(|key| is_same_name(EVENT, key)) {
                reshaper.insert_before(inner.keys().next()?, &[EVENT], event.name())?;
            }
        }
        None if top.keys().any(is_specific) || attempt.verdict == Some(Verdict::Ask) => {
            reshaper.mend_inner(top)?;
            reshaper.wrap(top)?;
        }
        None => reshaper.mend_top(top),
    }
    let is_plain = json["continue"] != false;
    Fix::new(if is_plain { Safety::Safe } else { Safety::Unsafe }, "reshape the answer", reshaper.edits)
}

fn is_same_name(name: &str, key: &str) -> bool {
    key.replace(['_', '-'], "").eq_ignore_ascii_case(name)
}

fn is_reason(key: &str) -> bool {
    ["reason", "message", "permissionDecisionReason", "stopReason", "error", "feedback", "denyReason"]
        .iter()
        .any(|name| is_same_name(name, key))
}

impl Reshaper<'_> {
    /// Where a word that stands in quotes in the JSON is written, looking from an offset on.
    fn locate(&self, word: &str, from: usize) -> Option<(usize, Span)> {
        let start = from + self.sample[from..].find(&format!("\"{word}\""))? + 1;
        Some((start + word.len(), self.attempt.text.locate(start..start + word.len())?))
    }

    fn rename(&mut self, key: &str, name: &str) {
        if key != name {
            // In `{ reason }` the key is also the variable.
            let renamed = |(_, at): (usize, Span)| {
                let is_shorthand = quote_of(&at).is_empty() && !after(&at).trim_start().starts_with([':', '=']);
                self.target.replace(&at, if is_shorthand { format!("{name}: {key}") } else { name.to_owned() })
            };
            self.edits.push(self.locate(key, 0).and_then(renamed));
        }
    }

    /// The quotes that a new string gets: those of a key, or else of some string value.
    fn quote(&self, key: &Span) -> &'static str {
        let literals = self.attempt.text.parts.iter().filter_map(|part| match part {
            hookproof_script::Part::Literal(_, at) if at.start < at.end && at.lines().contains(key) => {
                Some(quote_of(at))
            }
            _ => None,
        });
        // In a shell script, a single quote is the shell's own: it encloses the JSON or the jq filter.
        let is_shell = self.target.facts.writes[self.attempt.write].language == Language::Shell;
        let is_usable = |quote: &&str| quote.ends_with('"') || *quote == "'" && !is_shell;
        std::iter::once(quote_of(key)).chain(literals).find(is_usable).unwrap_or("\"")
    }

    fn set(&mut self, key: &str, old: &Value, new: &str) {
        let edit = self.locate(key, 0).and_then(|(end, at)| match old {
            Value::String(old) => self.target.replace(&self.locate(old, end)?.1, new),
            _ => {
                let (quoted, quote) = (with_quotes(&at), self.quote(&at));
                let rest = after(&quoted).trim_start().strip_prefix(':')?.trim_start();
                let word = ["true", "True", "false", "False"].into_iter().find(|word| rest.starts_with(word))?;
                let start = at.source.text.len() - rest.len();
                self.target.replace(&at.with(start..start + word.len()), format!("{quote}{new}{quote}"))
            }
        });
        if old != new {
            self.edits.push(edit);
        }
    }

    /// Puts an entry before a key, inside as many new objects as there are keys before the last.
    fn insert_before(&mut self, key: &str, keys: &[&str], value: &str) -> Option<()> {
        let (_, at) = self.locate(key, 0)?;
        let (key_quote, quote) = (quote_of(&at), self.quote(&at));
        let opener = if before(&with_quotes(&at)).trim_end().ends_with("{{") { "{{" } else { "{" };
        let keys: Vec<_> = keys.iter().map(|key| format!("{key_quote}{key}{key_quote}: ")).collect();
        let is_literal = before(&with_quotes(&at)).trim_end().ends_with('{');
        self.edits.insert(
            0,
            self.target.insert_before(&with_quotes(&at), format!("{}{quote}{value}{quote}, ", keys.join(opener))),
        );
        is_literal.then_some(())
    }

    /// Moves all of an object under `hookSpecificOutput`, unless some of it belongs where it is.
    fn wrap(&mut self, top: &Map<String, Value>) -> Option<()> {
        let stays = |key: &String| {
            matches!(key.as_str(), "systemMessage" | "suppressOutput") || (key == "continue" && top[key] == false)
        };
        let brace = self.sample.rfind('}').filter(|_| !top.keys().any(stays))?;
        let brace = self.attempt.text.locate(brace..brace + 1)?;
        let first = top.keys().next()?;
        let is_doubled = before(&with_quotes(&self.locate(first, 0)?.1)).trim_end().ends_with("{{");
        if top.keys().any(|key| is_same_name(EVENT, key)) {
            let at = with_quotes(&self.locate(first, 0)?.1);
            let quote = quote_of(&self.locate(first, 0)?.1);
            self.edits.insert(
                0,
                self.target
                    .insert_before(&at, format!("{quote}{SPECIFIC}{quote}: {}", if is_doubled { "{{" } else { "{" })),
            );
        } else {
            self.insert_before(first, &[SPECIFIC, EVENT], self.target.hook.event.name())?;
        }
        self.edits.push(self.target.insert_before(&brace, if is_doubled { "}}" } else { "}" }));
        Some(())
    }

    /// Mends the entries that belong under `hookSpecificOutput`.
    fn mend_inner(&mut self, entries: &Map<String, Value>) -> Option<()> {
        let event = self.target.hook.event;
        let fields = event.spec().output?;
        let has = |name: &str| fields.iter().any(|field| field.name == name);
        for (key, value) in entries {
            match Verdict::of_entry(key, value) {
                // An `allow` that starts to work would switch permission prompts off.
                Some(Verdict::Allow) if value != "allow" || key != "permissionDecision" => return None,
                Some(_) if !has("permissionDecision") => return None,
                Some(verdict) => {
                    self.set(key, value, ["deny", "ask", "allow"][verdict as usize]);
                    self.rename(key, "permissionDecision");
                }
                None if is_same_name(EVENT, key) => {
                    self.set(key, value, event.name());
                    self.rename(key, EVENT);
                }
                None if is_reason(key)
                    && self.attempt.verdict.is_some()
                    && (key == "permissionDecisionReason" || !entries.contains_key("permissionDecisionReason")) =>
                {
                    self.rename(key, "permissionDecisionReason");
                }
                None => fields
                    .iter()
                    .filter(|field| is_same_name(field.name, key))
                    .for_each(|field| self.rename(key, field.name)),
            }
        }
        Some(())
    }

    /// Mends a refusal into the top-level form, which every event with a veto but `PermissionRequest` takes.
    fn mend_top(&mut self, entries: &Map<String, Value>) {
        let refuses = |(key, value): &(&String, &Value)| Verdict::of_entry(key, value) == Some(Verdict::Refuse);
        let stops = || entries.get_key_value("continue").filter(|_| self.attempt.verdict == Some(Verdict::Refuse));
        let Some((key, value)) =
            entries.iter().find(refuses).or_else(stops).filter(|_| self.target.hook.event.spec().heeds_decision)
        else {
            return;
        };
        self.set(key, value, "block");
        self.rename(key, "decision");
        if let Some(reason) = entries.keys().find(|key| is_reason(key)).filter(|_| !entries.contains_key("reason")) {
            self.rename(reason, "reason");
        }
    }
}
