//! `hookproof prove`: evidence for each gate, with no test file.

mod text;

use anyhow::ensure;
use hookproof_engine::Environment;
use hookproof_trial::{Gate, Proof, Timing};
use serde_json::{Value, json};

use super::trial::{TrialArgs, placed};
use crate::cli::Status;
use crate::terminal::{self, Format, relative};

#[derive(clap::Args)]
pub struct Args {
    /// Examine only the hooks whose command, URL or script path holds one of these
    #[arg(value_name = "HOOK")]
    hooks: Vec<String>,
    /// Write the witnesses into .claude/hookproof.toml as tests
    #[arg(long)]
    save: bool,
    /// Fail too if a gate is unproven
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    trial: TrialArgs,
}

pub fn run(args: &Args, environment: &Environment) -> anyhow::Result<Status> {
    let setting = args.trial.prepare(environment)?;
    let trial = setting.trial();
    let count = trial.hook_count(&args.hooks);
    ensure!(
        count > 0 || args.hooks.is_empty(),
        "no hook goes by {}; `hookproof list` shows them all",
        args.hooks.join(" or ")
    );
    let progress = terminal::Progress::new(count, "hooks");
    let proof = trial.prove(&args.hooks, || progress.step());
    drop(progress);
    // The proof is shown even if it cannot be saved.
    let saved = args.save.then(|| trial.save(&proof)).transpose();
    let added = saved.as_ref().ok().and_then(Option::as_ref);
    match args.format {
        Format::Human => terminal::print(&(text::render(&proof, added, environment) + &setting.footer()))?,
        Format::Json => {
            let mut document = json!({"claude": setting.modelled.to_json(), "sandbox": setting.sandbox.name()});
            add_proof(&mut document, &proof, environment);
            document["saved"] =
                json!(added.map(|(path, count)| json!({"file": relative(path, environment), "tests": count})));
            terminal::print_json(&document)?;
        }
    }
    saved?;
    Ok(if proof.fails(args.strict) { Status::Wrong } else { Status::Fine })
}

fn add_proof(document: &mut Value, proof: &Proof, environment: &Environment) {
    let gate = |gate: &Gate| {
        let mut value = json!(placed(gate, Some(&gate.at), environment));
        value["script"] = json!(gate.script.as_ref().map(|path| relative(path, environment)));
        value["cause"] = json!(gate.cause.as_ref().map(|cause| placed(cause, cause.at.as_ref(), environment)));
        value
    };
    let timing = |timing: &Timing| {
        let Timing { name, event, at, is_gate, median, runs, trouble } = timing;
        let median_ms = median.map(|time| time.as_secs_f64() * 1000.0);
        json!(placed(
            json!({"name": name, "event": event, "gate": is_gate, "median_ms": median_ms, "runs": runs, "trouble": trouble}),
            Some(at),
            environment
        ))
    };
    document["gates"] = proof.gates.iter().map(gate).collect();
    document["hooks"] = proof.timings.iter().map(timing).collect();
    document["skipped_files"] =
        proof.skipped_files.iter().map(|cause| json!(placed(cause, cause.at.as_ref(), environment))).collect();
}
