//! `jq`, and JSON in general.

use crate::machine::{Arguments, Data, Entry, Invocation, Machine, Piece, Value};
use crate::{Dialect, GapKind, HazardKind, Language, PatternKind, Span, Status, Subject, Termination, front};

/// The deepest JSON that is taken as a constant.
const MAX_DEPTH: usize = 8;
/// What jq exits with after an error.
const ERROR_STATUS: f64 = 5.0;

impl Machine<'_> {
    pub(super) fn run_jq(&mut self, name: &str, command: &Invocation) -> Value {
        let may_halt = command.words.iter().any(|word| word.text.contains("halt") || word.text.contains("error("));
        if may_halt {
            self.subshell(&command.at, |machine| machine.apply_jq(name, command))
        } else {
            self.apply_jq(name, command)
        }
    }

    fn apply_jq(&mut self, name: &str, command: &Invocation) -> Value {
        let (at, scope) = (&command.at, self.new_scope(None, true));
        let (mut flags, mut operands, mut words) = (String::new(), Vec::new(), command.words[1..].iter());
        while let Some(word) = words.next() {
            match word.text.as_str() {
                option @ ("--arg" | "--argjson" | "--rawfile" | "--slurpfile") => {
                    let (Some(variable), Some(value)) = (words.next(), words.next()) else { break };
                    let value = match option {
                        "--arg" => Value::concat([(value.value.clone(), &value.at)]),
                        "--argjson" => self.decode(&value.value, at),
                        _ => self.file_contents(&value.value).into(),
                    };
                    self.define_in(scope, &format!("${}", variable.text), value);
                }
                "--indent" => _ = words.next(),
                "--raw-output" | "--join-output" => flags.push('r'),
                "--raw-input" => flags.push('R'),
                "--null-input" => flags.push('n'),
                "--exit-status" => flags.push('e'),
                "--version" => return Value::Bool(true),
                option if option.starts_with("--") => {}
                option if option.starts_with('-') && option.len() > 1 => flags.push_str(option),
                _ => operands.push(word),
            }
        }
        let (filter, files) = operands.split_first().map_or((None, &[][..]), |(filter, files)| (Some(*filter), files));
        let text = if flags.contains('n') { Value::Null } else { self.input_of_utility(files, command) };
        let input = match () {
            () if flags.contains('n') => Value::Null,
            () if flags.contains('R') => self.map(&text, &mut |_, text| Value::concat([(text.clone(), at)])),
            () => self.parse_json(&text, at),
        };
        let filter = filter.map(|filter| {
            self.lower_embedded(&filter.value, &filter.at, front::lower_jq).filter(|_| !flags.contains('f'))
        });
        let apply = |machine: &mut Self| {
            machine.define_in(scope, ".", input.clone());
            match &filter {
                Some(Some(filter)) => machine.within(scope, |machine| machine.evaluate(filter)),
                Some(None) => {
                    if !machine.io.output.reaches_claude() && !input.origin().is_some_and(|data| data.is_payload()) {
                        return input.summary().piece().into();
                    }
                    machine.note_gap(GapKind::Unparsed, at);
                    input.summary().piece().into()
                }
                None => input.clone(),
            }
        };
        let has_input = self.is_set(&input);
        let result = self.branch(&has_input, at, apply, |_| Value::Unset);
        let is_raw = flags.contains(['r', 'j']);
        let output = self.map(&result, &mut |_, value| match value {
            Value::Unset => Value::text(Vec::new()),
            Value::Map(_) | Value::List(_) => Value::json(value.clone(), at).line(at),
            _ if is_raw => value.clone().line(at),
            _ => Value::json(value.clone(), at).line(at),
        });
        if flags.contains(['n', 'R']) && !flags.contains('e') {
            self.write_output(&output, at, &command.words[0].at);
            return Value::Bool(true);
        }
        // With `-e`, a fallback makes even an absent field a success.
        if flags.contains('e') && !operands.first().is_some_and(|filter| filter.text.contains("// \"")) {
            self.write_output(&output, at, &command.words[0].at);
            return self.status_of(&result, &Status::Code(1), at);
        }
        self.produce(name, &output, command)
    }

    /// A function of jq's, applied to its input.
    pub(super) fn call_jq(&mut self, input: &Value, name: &str, arguments: &Arguments) -> Value {
        let (first, at) = (arguments.get(0), &arguments.at);
        match name {
            "test" => self.matches(
                input,
                &first,
                PatternKind::Regex(Dialect::Perl),
                arguments.get(1).sketch().contains('i'),
                at,
            ),
            "contains" | "has" => self.contains(input, &first, at),
            "startswith" => self.matches(input, &first, PatternKind::Prefix, false, at),
            "endswith" => self.matches(input, &first, PatternKind::Suffix, false, at),
            "ascii_downcase" => self.case_folded(input, at, str::to_lowercase),
            "tostring" | "text" | "strings" | "objects" | "values" | "tonumber" | "rtrimstr" => input.clone(),
            "tojson" | "json" => Value::json(input.clone(), at),
            "fromjson" => self.decode(input, at),
            "gsub" => self.replaced(input, &first.sketch(), &arguments.get(1).sketch(), at),
            "length" => self.length(input, at),
            "sh" => input.summary().safe().into(),
            "uri" | "base64" | "type" | "now" => input.summary().piece().safe().into(),
            "halt_error" | "error" => {
                let (message, status) = match (name, arguments.values.is_empty()) {
                    (_, true) => (input.clone(), Value::number(ERROR_STATUS)),
                    ("error", _) => (first, Value::number(ERROR_STATUS)),
                    _ => (input.clone(), first),
                };
                self.write_error(&message, at, at);
                self.exit(&status, at, Termination::Exit)
            }
            "input" | "inputs" => {
                let text = self.read_input(at);
                self.parse_json(&text, at)
            }
            _ => Value::derived(arguments.all().iter().chain([input])).into(),
        }
    }

    /// Parses JSON, which may fail.
    pub fn parse_json(&mut self, text: &Value, at: &Span) -> Value {
        let is_payload = text
            .origin()
            .is_some_and(|data| data.subject.field() == Some("") || matches!(data.subject, Subject::Outside(_)));
        if is_payload && (self.process.language != Language::Shell || !self.process.guards.is_empty()) {
            self.note_hazard(HazardKind::Parse, at);
        }
        self.decode(text, at)
    }

    fn decode(&mut self, text: &Value, at: &Span) -> Value {
        let text = self.chomped(text);
        let text = self.spread(&text);
        self.map(&text, &mut |machine, text| {
            if let Value::Text(text) = text
                && let [Piece::Json(value, _)] = &text.items[..]
            {
                return value.clone();
            }
            if let Some(known) = text.spelling() {
                let parsed = serde_json::from_str(&known)
                    .map(|json| constant(&json, &text.written_at().unwrap_or_else(|| at.clone()), 0));
                return parsed
                    .unwrap_or_else(|_| if known.trim().is_empty() { Value::Unset } else { Value::unknown() });
            }
            let mut data = Data { is_json: false, is_safe: false, ..text.summary() };
            match &mut data.subject {
                Subject::Payload { field, piece, .. } if field.is_empty() => *piece = false,
                Subject::Outside(_) => {
                    data.read.into_iter().for_each(|read| machine.facts.outside_reads[read].parsed = true)
                }
                // A file may have changed by the time that the hook runs, so what it holds now is only one possibility.
                Subject::File(Some(path)) => {
                    if let Some(source) =
                        machine.analyzer.source(path).ok().filter(|source| source.text.len() < 1 << 16)
                        && let Ok(json) = serde_json::from_str(source.text.trim_start_matches('\u{feff}'))
                    {
                        return machine.one_of(vec![constant(&json, &Span::whole(&source), 0), data.piece().into()]);
                    }
                }
                _ if matches!(text, Value::Text(_)) => return data.piece().into(),
                _ => {}
            }
            data.into()
        })
    }
}

fn constant(json: &serde_json::Value, at: &Span, depth: usize) -> Value {
    use serde_json::Value as Json;
    match json {
        _ if depth > MAX_DEPTH => Value::unknown(),
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => number.as_f64().map_or_else(Value::unknown, Value::number),
        Json::String(text) => {
            let written = at.text().find(&json.to_string()).filter(|_| at.text().len() < 1 << 14);
            Value::literal(
                text,
                &written.map_or_else(
                    || at.clone(),
                    |start| at.with(at.start + start..at.start + start + json.to_string().len()),
                ),
            )
        }
        Json::Array(items) => Value::list(items.iter().map(|item| constant(item, at, depth + 1)).collect()),
        Json::Object(entries) => {
            let entry = |(key, value): (&String, _)| Entry {
                key: key.as_str().into(),
                at: at.clone(),
                value: constant(value, at, depth + 1),
            };
            Value::map(entries.iter().map(entry).collect(), None, at)
        }
    }
}
