//! `hookproof why`: the cause of one call's getting through, or being blocked.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Context;
use hookproof_config::{append_tests, project_file};
use hookproof_engine::{Environment, Launch, Location, Payload, Trace};
use hookproof_history::{Logs, Occasion, Sessions, mask, mask_json};
use hookproof_lint::Project;
use hookproof_trial::past::{Cause, Conclusion, Explanation, last_call, why};
use serde_json::{Value, json};

use super::check::diagnostic;
use super::past::{SinceArg, save_tests};
use super::trace;
use crate::cli::Status;
use crate::sandbox::SandboxArgs;
use crate::session::{Modelled, SessionArgs};
use crate::terminal::{self, BAD, BOLD, DIM, Format, brief, indented, line, relative, shown_location, shown_path};

const WIDTH: usize = 300;

#[derive(clap::Args)]
pub struct Args {
    /// Take the last call that contains this text, or has it as its tool or its id [default: the last call]
    text: Option<String>,
    #[command(flatten)]
    since: SinceArg,
    /// Also read a log that `claude --debug-file` wrote; may be repeated
    #[arg(long, value_name = "FILE")]
    debug_file: Vec<PathBuf>,
    /// Add the test that is offered to the project's hookproof.toml
    #[arg(long)]
    save: bool,
    #[command(flatten)]
    sandbox: SandboxArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    session: SessionArgs,
}

/// What both formats are made from.
struct Report<'a> {
    occasion: &'a Occasion,
    explanation: &'a Explanation,
    project: &'a Project,
    fresh: trace::View<'a>,
    /// The test, as it would stand in the file.
    test: String,
    environment: &'a Environment,
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let (mut launch, mut modelled) = args.session.launch(environment)?;
    let (own, mut all) = Sessions::in_and_below(environment, &launch.project_dir, args.since.time(environment)?);
    all.push(own);
    let (sessions, occasion) = last_call(&all, args.text.as_deref().unwrap_or_default()).with_context(|| {
        let which = args.text.as_ref().map(|text| format!(" that contains {text:?}")).unwrap_or_default();
        format!("the history of {} has no tool call{which}", launch.project_dir.display())
    })?;
    if let Some(version) = occasion.context.version.filter(|_| args.session.claude_version.is_none()) {
        modelled = Modelled::new(version, "the call's");
        launch.release = modelled.release();
    }
    launch.permission_mode = launch.permission_mode.or(occasion.context.permission_mode);
    launch.agent = launch.agent.or_else(|| occasion.context.agent.clone());
    let project = Project::load(environment, Launch { project_dir: sessions.project.clone(), ..launch.clone() });
    let enclosing = (sessions.project != launch.project_dir).then(|| Project::load(environment, launch));
    let outermost = enclosing.as_ref().unwrap_or(&project);
    let (logs, sandbox) =
        (Logs::read(environment, &args.debug_file)?, args.sandbox.open(environment, &outermost.registry)?);
    let explanation = why(&occasion, (sessions, &logs), &project, enclosing.as_ref(), &sandbox)?;

    let (payload, traced) = masked(&explanation.payload, &explanation.trace);
    let fresh = trace::View { registry: &project.registry, payload: &payload, trace: &traced, dry_run: false };
    let tests = std::slice::from_ref(&explanation.test);
    let test = append_tests("", &project_file(outermost.root()), tests)?;
    let saved = args.save.then(|| save_tests(tests, environment)).transpose()?;
    let report = Report { occasion: &occasion, explanation: &explanation, project: &project, fresh, test, environment };
    // A hook's command, and the lines of its script that are quoted, may hold secrets too.
    match args.format {
        Format::Human => terminal::print(&(mask(&report.to_text(saved)) + &modelled.footer()))?,
        Format::Json => terminal::print_json(&mask_json(&report.to_json(&modelled)))?,
    }
    Ok(if matches!(explanation.conclusion, Conclusion::GateDied | Conclusion::DeadGate | Conclusion::BlockedByFault) {
        Status::Wrong
    } else {
        Status::Fine
    })
}

/// A trace is cut to fit the screen, and half a secret no longer looks like one, so it is masked first.
fn masked(payload: &Payload, trace: &Trace) -> (Payload, Trace) {
    let fields = mask_json(&payload.fields.clone().into()).as_object().cloned().unwrap_or_default();
    let mut trace = trace.clone();
    let runs = trace.steps.iter_mut().filter_map(|step| step.run.as_mut().ok());
    let streams = runs.flat_map(|run| {
        [&mut run.completion.stdout, &mut run.completion.stderr].into_iter().chain(&mut run.answer.notes)
    });
    streams.chain(&mut trace.outcome.to_model).chain(&mut trace.outcome.to_user).for_each(|text| *text = mask(text));
    (Payload { fields, ..payload.clone() }, trace)
}

fn shown(text: &str) -> String {
    brief(&mask(text), WIDTH)
}

impl Report<'_> {
    fn to_text(&self, saved: Option<String>) -> String {
        let (occasion, explanation) = (self.occasion, self.explanation);
        let context = &occasion.context;
        let agent = context.agent.as_ref().map(|agent| format!(", by the agent {}", line(agent))).unwrap_or_default();
        let mut text = format!("{BOLD}{}{BOLD:#}  {}\n", line(occasion.tool()), shown(&occasion.summary()));
        let _ = writeln!(
            text,
            "{DIM}{}, in {}{agent}{DIM:#}\n",
            occasion.time.local(),
            line(&context.cwd.to_string_lossy())
        );

        let _ = writeln!(text, "{BOLD}Recorded{BOLD:#}");
        for (name, run) in &explanation.recorded {
            let sources: Vec<_> = run.sources.iter().map(ToString::to_string).collect();
            let detail = Some(shown(&run.verdict.detail))
                .filter(|it| !it.is_empty())
                .map(|it| format!(": {it}"))
                .unwrap_or_default();
            let _ = writeln!(
                text,
                "  {} {}{detail}  {DIM}({}, {}){DIM:#}",
                shown(name),
                run.verdict.effect,
                run.event,
                sources.join(", ")
            );
        }
        if explanation.recorded.is_empty() {
            text.push_str("  No hook left a trace. One that passes in silence never does.\n");
        }
        if let Some(call) = &occasion.call {
            let told =
                Some(shown(&call.refusal)).filter(|it| !it.is_empty()).map(|it| format!(": {it}")).unwrap_or_default();
            let _ = writeln!(text, "  The call {}{told}", call.fate);
        }
        let _ = writeln!(text, "\n{BOLD}Today{BOLD:#}");
        // The trace's own heading would repeat ours.
        text.extend(self.fresh.to_text().lines().skip(2).map(|each| format!("  {each}").trim_end().to_owned() + "\n"));

        let _ = writeln!(text, "\n{BOLD}{}{BOLD:#}", explanation.conclusion);
        for (name, reason, at) in &explanation.blockers {
            let _ = writeln!(
                text,
                "{} refuses it at {}: {}",
                shown(name),
                shown_location(at, self.environment),
                shown(reason)
            );
        }
        explanation.causes.iter().for_each(|cause| self.write_cause(&mut text, cause));
        let lead = match explanation.conclusion {
            Conclusion::GateDied | Conclusion::BlockedByFault | Conclusion::StoppedToday | Conclusion::PassesToday => {
                "This test keeps it mended"
            }
            Conclusion::Blocked => "If it should have run, this test says so",
            Conclusion::Asked => "This test keeps it so",
            Conclusion::DeadGate | Conclusion::NoObjection | Conclusion::Unknown => {
                "If it should have been refused, this test says so"
            }
        };
        let file = shown_path(&project_file(&self.environment.current_dir), self.environment);
        let how = saved.unwrap_or_else(|| format!("--save adds it to {file}"));
        let _ = write!(
            text,
            "\n{lead}. {how}\n\n{}\n",
            indented(&self.test[..self.test.floor_char_boundary(20 * WIDTH)], "  ")
        );
        text
    }

    fn write_cause(&self, text: &mut String, cause: &Cause) {
        let verb = match self.explanation.conclusion {
            Conclusion::BlockedByFault => "has a fault",
            _ if cause.is_shown => "died",
            _ => "is dead for every call,",
        };
        let _ = writeln!(
            text,
            "\n{} {verb} on the {BAD}{}{BAD:#} rung: {}",
            shown(&cause.hook),
            cause.rule.rung,
            shown(&cause.evidence)
        );
        match &cause.finding {
            Some(finding) => {
                text.push_str(
                    diagnostic::render(finding, &[], &self.project.check().rows, self.environment).trim_end(),
                );
                text.push_str(if finding.fix.is_some() {
                    "\nTo see the fix: hookproof check --diff --unsafe-fixes\n"
                } else {
                    "\n"
                });
            }
            None => {
                let (rule, at) = (cause.rule, shown_location(&cause.at, self.environment));
                let _ = writeln!(
                    text,
                    "{BAD}[{}]{BAD:#}: {}\n  --> {at}\nhelp: hookproof explain {}",
                    rule.name, rule.summary, rule.name
                );
            }
        }
    }

    fn to_json(&self, modelled: &Modelled) -> Value {
        let (occasion, explanation) = (self.occasion, self.explanation);
        let placed = |mut fields: Value, at: &Location| {
            (fields["file"], fields["line"]) = (relative(at.path(), self.environment).into(), at.line().into());
            fields
        };
        let recorded = explanation.recorded.iter().map(|(name, run)| {
            let (effect, detail) = (run.verdict.effect, &run.verdict.detail);
            json!({"hook": name, "event": run.event, "effect": effect, "detail": detail, "milliseconds": run.duration_ms, "sources": run.sources})
        });
        let causes = explanation.causes.iter().map(|cause| {
            let finding = cause.finding.as_ref();
            let fields = json!({
                "rule": cause.rule.name,
                "rung": cause.rule.rung,
                "hook": cause.hook,
                "evidence": cause.evidence,
                "shown": cause.is_shown,
                "message": finding.map_or(cause.rule.summary, |it| &it.message),
                "help": finding.and_then(|it| it.help.as_ref()),
                "fix": finding.and_then(|it| it.fix.as_ref()).map(|fix| &fix.title),
            });
            placed(fields, finding.map_or(&cause.at, |it| &it.primary.at))
        });
        let blockers =
            explanation.blockers.iter().map(|(name, reason, at)| placed(json!({"hook": name, "reason": reason}), at));
        let first = explanation.causes.first().map(|cause| cause.rule);
        json!({
            "conclusion": explanation.conclusion,
            "rule": first.map(|rule| rule.name),
            "rung": first.map(|rule| rule.rung),
            "call": {
                "tool": occasion.tool(),
                "input": occasion.input(),
                "tool_use_id": occasion.call.as_ref().map(|call| &call.id),
                "time": occasion.time,
                "session": *occasion.context.session,
                "cwd": occasion.context.cwd.to_string_lossy(),
                "agent": occasion.context.agent,
                "claude_version": occasion.context.version,
                "fate": occasion.fate(),
            },
            "recorded": recorded.collect::<Vec<_>>(),
            "today": self.fresh.to_json(modelled),
            "causes": causes.collect::<Vec<_>>(),
            "blockers": blockers.collect::<Vec<_>>(),
            "test": self.test,
        })
    }
}
