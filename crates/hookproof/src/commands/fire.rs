//! `hookproof fire`: one event, sent through the hooks.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use hookproof_engine::{Environment, Event, FireOptions, Payload, Registry, SourceFile};
use serde_json::{Map, Value, json};

use super::trace;
use crate::cli::Status;
use crate::sandbox::SandboxArgs;
use crate::session::SessionArgs;
use crate::terminal::{self, Format};

/// The most that is read of an input or a payload.
const INPUT_LIMIT: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The event, such as PreToolUse or Stop
    #[arg(value_parser = parse_event)]
    event: Event,
    /// A Bash command; short for --tool Bash --input '{"command": TEXT}'
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["tool", "input"], allow_hyphen_values = true)]
    bash: Option<String>,
    /// The tool that is called [default: Bash]
    #[arg(long)]
    tool: Option<String>,
    /// The tool's input [default: a harmless one]
    #[arg(long, value_name = "JSON|@FILE")]
    input: Option<String>,
    /// The prompt that the user typed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The directory that Claude has moved to
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Set a field of the payload, such as source=resume or tool_input.timeout=5; may be repeated
    #[arg(long, value_name = "FIELD=VALUE")]
    set: Vec<String>,
    /// Take fields from a JSON object, in a file or on stdin
    #[arg(long, value_name = "FILE|-")]
    payload: Option<String>,
    /// What prompt and agent hooks answer, such as '{"ok": false, "reason": "…"}', or what mcp_tool hooks print
    #[arg(long, value_name = "JSON|@FILE")]
    stand_in: Option<String>,
    /// How long to wait for a hook that sets no timeout of its own
    #[arg(long, value_name = "SECONDS", default_value_t = FireOptions::default().patience.as_secs())]
    wait: u64,
    /// Show which hooks would run, and run none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    sandbox: SandboxArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    session: SessionArgs,
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let (registry, modelled) = args.session.load(environment)?;
    let release = &registry.launch.release;
    ensure!(args.event.exists_in(release), "Claude Code {} has no {} event", release.version(), args.event);
    let payload = args.payload(&registry)?;
    let stand_in = args.stand_in.as_deref().map(|text| inline_or_file(text, environment)).transpose()?;
    let options = FireOptions { patience: Duration::from_secs(args.wait), stand_in, ..FireOptions::default() };
    let traced = if args.dry_run {
        registry.rehearse(&payload)
    } else {
        let sandbox = args.sandbox.open(environment, &registry)?;
        sandbox.fire(&sandbox.cell()?, &registry, &payload, &options)
    };
    let view = trace::View { registry: &registry, payload: &payload, trace: &traced, dry_run: args.dry_run };
    match args.format {
        Format::Human => terminal::print(&(view.to_text() + &modelled.footer()))?,
        Format::Json => terminal::print_json(&view.to_json(&modelled))?,
    }
    Ok(Status::Fine)
}

impl Args {
    fn payload(&self, registry: &Registry) -> anyhow::Result<Payload> {
        let environment = &registry.environment;
        let mut given = match self.payload.as_deref() {
            Some(name) => object(&read(name, environment)?).context("--payload")?,
            None => Map::new(),
        };
        if let Some(named) = given.get("hook_event_name").filter(|name| *name != self.event.name()) {
            bail!("--payload is for the event {named}, not {}", self.event);
        }
        // A payload from another machine may name a folder that is not here.
        let recorded_cwd = given.get("cwd").and_then(Value::as_str).map(PathBuf::from).filter(|dir| dir.is_dir());
        let mut payload = Payload::in_dir(self.event, registry, &self.cwd.clone().or(recorded_cwd).unwrap_or_default());
        ensure!(payload.cwd.is_dir(), "--cwd: there is no folder {}", payload.cwd.display());
        if self.cwd.is_some() {
            given.remove("cwd");
        }
        payload.fields.extend(given);

        let input = match (&self.bash, &self.input) {
            (Some(command), _) => Some(json!({"command": command})),
            (None, Some(text)) => Some(object(&inline_or_file(text, environment)?).context("--input")?.into()),
            (None, None) => None,
        };
        if input.is_some() || self.tool.is_some() {
            ensure!(payload.takes_call(), "{} is not about a tool call", self.event);
            payload.set_call(self.tool.as_deref().unwrap_or("Bash"), input, registry);
        }
        if let Some(prompt) = &self.prompt {
            ensure!(payload.fields.contains_key("prompt"), "{} carries no prompt", self.event);
            payload.set("prompt", prompt.as_str());
        }
        for assignment in &self.set {
            let (field, value) =
                assignment.split_once('=').with_context(|| format!("--set {assignment}: write FIELD=VALUE"))?;
            payload.set_from_text(field, value);
        }
        Ok(payload)
    }
}

pub fn parse_event(name: &str) -> anyhow::Result<Event> {
    Event::meant_by(name).ok_or_else(|| {
        let distance = |event: &&Event| strsim::levenshtein(&event.name().to_lowercase(), &name.to_lowercase());
        match Event::ALL.iter().min_by_key(distance).filter(|event| distance(event) <= 4) {
            Some(nearest) => anyhow!("there is no such event; did you mean {nearest}?"),
            None => anyhow!("the events are {}", Event::ALL.iter().map(|it| it.name()).collect::<Vec<_>>().join(", ")),
        }
    })
}

fn inline_or_file(text: &str, environment: &Environment) -> anyhow::Result<String> {
    text.strip_prefix('@').map_or_else(|| Ok(text.to_owned()), |name| read(name, environment))
}

/// Reads a file that the user named, which may well be a pipe, or stdin for `-`.
fn read(name: &str, environment: &Environment) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let mut read_all = |source: &mut dyn Read| source.take(INPUT_LIMIT + 1).read_to_end(&mut bytes);
    let count = match name {
        "-" => read_all(&mut std::io::stdin()),
        _ => std::fs::File::open(environment.absolute(name)).and_then(|mut file| read_all(&mut file)),
    };
    let count = count.with_context(|| format!("cannot read {name}"))?;
    ensure!(count as u64 <= INPUT_LIMIT, "{name} is larger than the limit of {} MiB", INPUT_LIMIT >> 20);
    Ok(SourceFile::decode(name, &bytes).text)
}

fn object(text: &str) -> anyhow::Result<Map<String, Value>> {
    serde_json::from_str(text).context("this is not a JSON object")
}
