//! `hookproof list`: what Claude Code loads and from where, and what it drops and why.

use std::fmt::Write;

use hookproof_engine::{Environment, FileState, Hook, Location, Registry, Standing};
use hookproof_history::{Logs, Sessions, Time};
use hookproof_lint::Project;
use hookproof_runtime::switches;
use hookproof_trial::past::history_of;
use serde_json::{Value, json};

use crate::cli::Status;
use crate::session::SessionArgs;
use crate::terminal::{self, BAD, BOLD, DIM, DOUBTFUL, Format, GOOD, brief, relative, shown_location, shown_path};

const WIDTH: usize = 160;
/// Where the "last ran" column starts, unless a command is longer.
const COLUMN: usize = 56;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    session: SessionArgs,
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let (launch, modelled) = args.session.launch(environment)?;
    let project = Project::load(environment, launch);
    let last_ran = last_ran(&project, environment)?;
    match args.format {
        Format::Human => terminal::print(
            &(hooks(&project, &last_ran, environment) + &rest(&project, environment) + &modelled.footer()),
        )?,
        Format::Json => {
            let mut document = to_json(&project, &last_ran, environment);
            document["claude"] = serde_json::to_value(modelled.to_json())?;
            terminal::print_json(&document)?;
        }
    }
    Ok(Status::Fine)
}

/// When the history last shows each hook running, by its index.
fn last_ran(project: &Project, environment: &Environment) -> anyhow::Result<Vec<Option<Time>>> {
    let (sessions, _) = Sessions::in_and_below(environment, project.root(), Time::EARLIEST);
    Ok(history_of(project, &sessions, &Logs::read(environment, &[])?)
        .status(&[])
        .last_ran(project.registry.hooks.len()))
}

fn hooks(project: &Project, last_ran: &[Option<Time>], environment: &Environment) -> String {
    let registry = &project.registry;
    let mut hooks: Vec<_> = registry.hooks.iter().zip(last_ran).collect();
    hooks.sort_by_key(|(hook, _)| hook.event);
    let mut text = match (hooks.is_empty(), registry.flaws.first()) {
        (true, Some(flaw)) => {
            format!("No hooks are loaded. {}: {}.\n", shown_location(&flaw.location, environment), flaw.cost)
        }
        (true, None) => "No hooks.\n".to_owned(),
        (false, _) => String::new(),
    };
    for group in hooks.chunk_by(|(a, _), (b, _)| a.event == b.event && a.matcher.text() == b.matcher.text()) {
        let first = group[0].0;
        let heading = format!("{}  {}", first.event, brief(first.matcher.text().unwrap_or_default(), WIDTH));
        let _ = writeln!(text, "{BOLD}{}{BOLD:#}", heading.trim_end());
        for (hook, last_ran) in group {
            let (style, sign) = match hook.standing {
                Standing::Loaded => (GOOD, '✓'),
                Standing::Dormant => (DOUBTFUL, '○'),
                Standing::Lost(_) | Standing::HeldBack(_) => (BAD, '✗'),
            };
            let command = brief(&hook.handler.action.summary(), WIDTH);
            let when = last_ran.map_or("no evidence".to_owned(), |time| time.ago(environment.now.into()));
            let _ = writeln!(text, "  {style}{sign}{style:#} {command:COLUMN$}  {DIM}last ran: {when}{DIM:#}");
            let _ =
                writeln!(text, "    {DIM}{}  {}{DIM:#}", shown_location(&hook.location(), environment), terms(hook));
            if let Some(reason) = registry.why_not_loaded(hook) {
                let place = registry.cause_location(hook).map(|at| format!(" ({})", shown_location(&at, environment)));
                let _ =
                    writeln!(text, "    {style}{}{style:#}{}", brief(&reason, 2 * WIDTH), place.unwrap_or_default());
            }
        }
    }
    text
}

fn terms(hook: &Hook) -> String {
    let handler = &hook.handler;
    let terms = [
        Some(hook.origin.to_string()),
        Some(handler.action.type_name().to_owned()).filter(|name| name != "command"),
        handler.condition.as_ref().map(|rule| format!("if {rule}")),
        handler.timeout.map(|timeout| format!("timeout {} s", timeout.as_secs_f64())),
        handler.in_background.then(|| "in the background".to_owned()),
        handler.blocks_on_failure.then(|| "blocks on failure".to_owned()),
    ];
    brief(&terms.into_iter().flatten().collect::<Vec<_>>().join(", "), WIDTH)
}

/// What `/hooks` does not show, and the files that were looked for.
fn rest(project: &Project, environment: &Environment) -> String {
    let registry = &project.registry;
    let section = |title: &str, lines: Vec<(String, String)>| {
        let lines: String =
            lines.iter().map(|(place, what)| format!("  {place}  {DIM}{}{DIM:#}\n", brief(what, 2 * WIDTH))).collect();
        if lines.is_empty() { lines } else { format!("\n{BOLD}{title}{BOLD:#}\n{lines}") }
    };
    let flaws = registry
        .flaws
        .iter()
        .map(|it| (shown_location(&it.location, environment), format!("{}: {}", it.cost, it.message)));
    let strays = project.strays.iter().map(|stray| {
        let role = if stray.analysis.intent.is_gate { "a gate" } else { "an observer" };
        let doubt = stray.doubt.as_ref().map(|doubt| format!("; {doubt}")).unwrap_or_default();
        (shown_path(&stray.path, environment), format!("looks like {role} for {}{doubt}", stray.event))
    });
    let modules = registry
        .modules
        .iter()
        .map(|it| (shown_location(&it.location(), environment), "runs inside Claude Code".to_owned()));
    let files =
        files(project).map(|(path, origin, state)| (shown_path(path, environment), format!("{origin}, {state}")));
    let off = switches::in_force(registry);
    let off = off.iter().map(|switch| (format!("{} {}", switch.kind, brief(&switch.name, WIDTH)), switch.state()));
    section("switched off", off.collect())
        + &section("dropped", flaws.collect())
        + &section("not registered", strays.collect())
        + &section("modules, not analysed", modules.collect())
        + &section("files", files.collect())
        + "\n"
}

/// Each file with whose it is and what became of it.
fn files(project: &Project) -> impl Iterator<Item = (&std::path::Path, String, &'static str)> {
    let looked_for = project.registry.files.iter().map(|file| {
        let state = match file.state {
            FileState::Absent => "absent",
            FileState::Read => "read",
            FileState::Skipped(_) => "skipped",
        };
        (file.path.as_path(), file.origin.to_string(), state)
    });
    looked_for.chain(
        project.unread.iter().map(|it| (it.root.document.file.path.as_path(), "elsewhere".to_owned(), "never read")),
    )
}

fn to_json(project: &Project, last_ran: &[Option<Time>], environment: &Environment) -> Value {
    let registry = &project.registry;
    let flaws = registry.flaws.iter();
    let flaws =
        flaws.map(|flaw| placed(json!({"cost": flaw.cost, "message": flaw.message}), &flaw.location, environment));
    let strays = project.strays.iter().map(|stray| {
        let file = relative(&stray.path, environment);
        json!({"file": file, "event": stray.event, "gate": stray.analysis.intent.is_gate, "doubt": stray.doubt})
    });
    let files = files(project)
        .map(|(path, origin, state)| json!({"file": relative(path, environment), "origin": origin, "state": state}));
    let hooks = registry.hooks.iter().zip(last_ran).map(|(hook, time)| hook_json(hook, *time, registry, environment));
    json!({
        "hooks": hooks.collect::<Vec<_>>(),
        "switched_off": switches::in_force(registry),
        "dropped": flaws.collect::<Vec<_>>(),
        "unregistered": strays.collect::<Vec<_>>(),
        "modules": registry.modules.iter().map(|it| placed(json!({}), &it.location(), environment)).collect::<Vec<_>>(),
        "files": files.collect::<Vec<_>>(),
    })
}

fn hook_json(hook: &Hook, last_ran: Option<Time>, registry: &Registry, environment: &Environment) -> Value {
    let fields = json!({
        "event": hook.event,
        "matcher": hook.matcher.text(),
        "if": hook.handler.condition,
        "type": hook.handler.action.type_name(),
        "command": hook.handler.action.summary(),
        "origin": hook.origin.to_string(),
        "standing": match hook.standing {
            Standing::Loaded => "loaded",
            Standing::Dormant => "dormant",
            Standing::Lost(_) => "dropped",
            Standing::HeldBack(_) => "held-back",
        },
        "last_ran": last_ran,
        "reason": registry.why_not_loaded(hook),
        "cause": registry.cause_location(hook).map(|at| placed(json!({}), &at, environment)),
    });
    placed(fields, &hook.location(), environment)
}

fn placed(mut fields: Value, at: &Location, environment: &Environment) -> Value {
    fields["file"] = relative(at.path(), environment).into();
    fields["line"] = at.line().into();
    fields["column"] = at.column().into();
    fields
}
