//! A trace of one event, for a person and as JSON.

use std::fmt::Write;

use hookproof_engine::{Cost, Decision, Flaw, Hook, Outcome, Payload, Registry, Run, Trace, TraceStep};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::session::{Modelled, ModelledJson};
use crate::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, brief, line, relative, shown_location};

const WIDTH: usize = 110;
/// How many lines of one stream or message a person is shown.
const MOST_LINES: usize = 12;
/// How many bytes of one stream go into JSON.
const MOST_BYTES: usize = 64 * 1024;

pub struct View<'a> {
    pub registry: &'a Registry,
    pub payload: &'a Payload,
    pub trace: &'a Trace,
    /// Whether the hooks were only matched.
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct TraceJson<'a> {
    claude: ModelledJson,
    event: &'static str,
    dry_run: bool,
    #[serde(flatten)]
    outcome: &'a Outcome,
    handlers: Vec<Value>,
    skipped_files: Vec<Value>,
    payload: &'a Map<String, Value>,
}

impl<'a> View<'a> {
    pub fn to_text(&self) -> String {
        let mut text = format!("{BOLD}{}{BOLD:#}", self.payload.event);
        let detail = self.payload.call().and_then(|call| call.primary_input().map(str::to_owned));
        for part in self.payload.subject().into_iter().chain(detail.as_deref()) {
            let _ = write!(text, "  {}", brief(part, WIDTH));
        }
        text.push_str("\n\n");
        for flaw in self.fatal_flaws() {
            let at = shown_location(&flaw.location, &self.registry.environment);
            let _ = writeln!(text, "{BAD}✗{BAD:#} {at}: {}: {}\n", flaw.cost, line(&flaw.message));
        }
        if self.trace.steps.is_empty() {
            let _ =
                writeln!(text, "No hook is registered for {}. To see what is: hookproof list\n", self.payload.event);
        }
        for step in &self.trace.steps {
            self.write_step(&mut text, step);
        }
        if self.dry_run {
            let count = self.trace.steps.iter().filter(|step| step.run.is_ok()).count();
            let _ = writeln!(text, "{count} of {} would run. Nothing was run.", self.trace.steps.len());
        } else {
            self.write_outcome(&mut text);
        }
        text
    }

    /// The flaws that cost more than one entry. A file that did not parse has no hooks to be listed by.
    fn fatal_flaws(&self) -> impl Iterator<Item = &'a Flaw> {
        self.registry.flaws.iter().filter(|flaw| flaw.cost > Cost::DropsEntry).take(MOST_LINES)
    }

    fn write_step(&self, text: &mut String, step: &TraceStep) {
        let hook = &self.registry.hooks[step.hook];
        let at = shown_location(&hook.location(), &self.registry.environment);
        let _ = writeln!(text, "{BOLD}{}{BOLD:#}", brief(&hook.handler.action.summary(), WIDTH));
        field(text, "from", &format!("{at} ({})", hook.origin));
        match &step.run {
            Err(skip) => field(text, "skipped", &skip.explain(hook, self.registry)),
            Ok(run) => {
                field(text, "matched", &self.why_it_ran(hook));
                if !self.dry_run {
                    write_run(text, run);
                }
            }
        }
        text.push('\n');
    }

    fn why_it_ran(&self, hook: &Hook) -> String {
        let matcher = match (hook.matcher.text().filter(|text| !text.is_empty()), self.payload.subject()) {
            (Some(matcher), Some(subject)) => format!("its matcher \"{matcher}\" matches {subject}"),
            (Some(_), None) => format!("{} ignores matchers", hook.event),
            (None, _) => "it has no matcher".to_owned(),
        };
        hook.handler.condition.iter().fold(matcher, |text, rule| format!("{text}, and its `if` {rule} admits the call"))
    }

    fn write_outcome(&self, text: &mut String) {
        let outcome = &self.trace.outcome;
        let (style, verdict) = match outcome.decision {
            Decision::Block => (GOOD, "Blocked"),
            _ if !outcome.complete => (DOUBTFUL, "Unknown"),
            Decision::Defer => (GOOD, "Deferred"),
            Decision::Ask => (GOOD, "Asked"),
            Decision::Allow => (DOUBTFUL, "Allowed"),
            Decision::None if self.payload.event.has_veto() => (DOUBTFUL, "Not blocked"),
            Decision::None => (BOLD, "Next"),
        };
        let caveat = if verdict == "Unknown" { "unless a hook whose answer is missing objects, " } else { "" };
        let _ = writeln!(text, "{style}{verdict}{style:#}: {caveat}{}.", line(&outcome.next));
        if let Some(input) = &outcome.updated_input {
            let _ = writeln!(text, "The tool's input becomes {}", brief(&input.to_string(), WIDTH * 4));
        }
        for (who, messages) in [("Claude is told", &outcome.to_model), ("The user sees", &outcome.to_user)] {
            let _ = writeln!(text, "{who}{}", if messages.is_empty() { " nothing from the hooks." } else { ":" });
            text.extend(messages.iter().flat_map(|message| excerpt(message)).map(|each| format!("  {each}\n")));
        }
    }

    pub fn to_json(&self, modelled: &Modelled) -> TraceJson<'a> {
        let skipped_file = |flaw: &Flaw| {
            let file = relative(flaw.location.path(), &self.registry.environment);
            json!({"file": file, "line": flaw.location.line(), "cost": flaw.cost, "message": flaw.message})
        };
        TraceJson {
            claude: modelled.to_json(),
            event: self.payload.event.name(),
            dry_run: self.dry_run,
            outcome: &self.trace.outcome,
            handlers: self.trace.steps.iter().map(|step| self.step_json(step)).collect(),
            skipped_files: self.fatal_flaws().map(skipped_file).collect(),
            payload: &self.payload.fields,
        }
    }

    fn step_json(&self, step: &TraceStep) -> Value {
        let hook = &self.registry.hooks[step.hook];
        let location = hook.location();
        let mut json = json!({
            "type": hook.handler.action.type_name(),
            "command": hook.handler.action.summary(),
            "source": hook.origin.to_string(),
            "file": relative(location.path(), &self.registry.environment),
            "line": location.line(),
            "column": location.column(),
            "matched": step.run.is_ok(),
            "why": step.run.as_ref().map_or_else(|skip| skip.explain(hook, self.registry), |_| self.why_it_ran(hook)),
        });
        if let Some(Run { completion, answer }) = step.run.as_ref().ok().filter(|_| !self.dry_run) {
            let start = |stream: &str| stream[..stream.floor_char_boundary(MOST_BYTES)].to_owned();
            json["ending"] = completion.ending.to_string().into();
            json["exit_code"] = completion.ending.exit_code().into();
            json["milliseconds"] = (completion.elapsed.as_secs_f64() * 1e3).into();
            json["stdout"] = start(&completion.stdout).into();
            json["stderr"] = start(&completion.stderr).into();
            json["answer"] = json!(answer);
        }
        json
    }
}

fn write_run(text: &mut String, Run { completion, answer }: &Run) {
    match &answer.unknown {
        Some(reason) => field(text, "unknown", reason),
        None => {
            field(text, "ended", &format!("{}, in {:.1} ms", completion.ending, completion.elapsed.as_secs_f64() * 1e3))
        }
    }
    field(text, "stdout", &completion.stdout);
    field(text, "stderr", &completion.stderr);
    if answer.notes.is_empty() && answer.unknown.is_none() {
        field(text, "read as", "no objection");
    }
    field(text, "read as", &answer.notes.join("\n"));
}

/// A labelled value, with its later lines under its first. An empty value is left out.
fn field(text: &mut String, label: &str, value: &str) {
    for (index, each) in excerpt(value).iter().enumerate() {
        let _ = writeln!(text, "  {DIM}{:8}{DIM:#} {each}", if index == 0 { label } else { "" });
    }
}

/// The first lines of someone else's text, safe to print.
fn excerpt(text: &str) -> Vec<String> {
    let mut lines = text.trim_end().lines();
    let mut shown: Vec<_> = lines.by_ref().take(MOST_LINES).map(|each| brief(each, WIDTH * 3)).collect();
    shown.extend(Some(lines.count()).filter(|more| *more > 0).map(|more| format!("… {more} more lines")));
    shown
}
