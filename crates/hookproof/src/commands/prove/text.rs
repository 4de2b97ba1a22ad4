//! A proof, for a person.

use std::fmt::Write;
use std::path::PathBuf;

use hookproof_engine::Environment;
use hookproof_trial::{Confirmation, Fault, Gate, LetsGo, Proof, Respelling, Timing, Verdict, Witness};

use crate::commands::trial::{cause_text, duration_text};
use crate::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, brief, shown_location, shown_path};

const WIDTH: usize = 110;
const MOST_TIMINGS: usize = 8;

pub fn render(proof: &Proof, saved: Option<&(PathBuf, usize)>, environment: &Environment) -> String {
    let mut text = String::new();
    for cause in &proof.skipped_files {
        let _ = writeln!(
            text,
            "{BAD}skipped {BAD:#}  {BOLD}a settings file{BOLD:#}\n{}",
            cause_text(cause, "  ", environment)
        );
    }
    for gate in &proof.gates {
        let _ = writeln!(text, "{}", gate_text(gate, environment));
    }
    if !proof.timings.is_empty() {
        let mut timings: Vec<_> = proof.timings.iter().collect();
        timings.sort_by_key(|timing| std::cmp::Reverse(timing.median));
        let rest = timings.split_off(timings.len().min(MOST_TIMINGS));
        let rows: String = timings.into_iter().map(timing_text).collect();
        let _ = write!(text, "{BOLD}Time for one event{BOLD:#}\n{rows}");
        if !rest.is_empty() {
            let _ = writeln!(text, "  {DIM}and {} more, none slower; --format json has them all{DIM:#}", rest.len());
        }
        text.push('\n');
    }
    let count = |verdict| proof.gates.iter().filter(|gate| gate.verdict == verdict).count();
    let counts = [
        (Verdict::Refuses, "seen to refuse"),
        (Verdict::Open, "open"),
        (Verdict::Locked, "locked"),
        (Verdict::Unproven, "unproven"),
    ];
    let counts: Vec<_> = counts
        .iter()
        .filter(|(verdict, _)| count(*verdict) > 0)
        .map(|(verdict, what)| format!("{} {what}", count(*verdict)))
        .collect();
    let _ = match proof.gates.len() {
        0 => write!(text, "{BOLD}No gate was found.{BOLD:#}"),
        1 => write!(text, "{BOLD}1 gate: {}.{BOLD:#}", counts.join(", ")),
        all => write!(text, "{BOLD}{all} gates: {}.{BOLD:#}", counts.join(", ")),
    };
    let _ = match saved {
        Some((path, 0)) if proof.gates.iter().any(Gate::is_worth_saving) => {
            writeln!(text, " {} already has these witnesses as tests.", shown_path(path, environment))
        }
        Some((_, 0)) => writeln!(text, " Nothing was saved: no gate has a witness that a test could send."),
        Some((path, count)) => writeln!(
            text,
            " Added {count} test{} to {}.",
            if *count == 1 { "" } else { "s" },
            shown_path(path, environment)
        ),
        None if count(Verdict::Unproven) > 0 => {
            writeln!(text, " For an unproven gate, write a [[test]] with the state that it needs.")
        }
        None if count(Verdict::Refuses) > 0 => {
            writeln!(text, " To keep the witnesses as tests: hookproof prove --save")
        }
        None => writeln!(text),
    };
    text
}

fn gate_text(gate: &Gate, environment: &Environment) -> String {
    let style = match gate.verdict {
        Verdict::Refuses => GOOD,
        Verdict::Unproven => DOUBTFUL,
        Verdict::Open | Verdict::Locked => BAD,
    };
    let (verdict, name, place) =
        (gate.verdict.to_string(), brief(&gate.name, 60), shown_location(&gate.at, environment));
    let mut text = format!("{style}{verdict:8}{style:#}  {BOLD}{name}{BOLD:#}  {DIM}{}  {place}{DIM:#}\n", gate.event);
    let mut row = |label: &str, values: Vec<String>| {
        for (index, value) in values.iter().enumerate() {
            let _ = writeln!(text, "  {DIM}{:13}{DIM:#}{value}", if index == 0 { label } else { "" });
        }
    };
    let each = |texts: &[String]| texts.iter().map(|text| brief(text, 2 * WIDTH)).collect::<Vec<_>>();
    let label = match gate.verdict {
        Verdict::Refuses
            if gate.witness.as_ref().is_some_and(|it| it.test.expect == hookproof_config::Expectation::Ask) =>
        {
            "asks about"
        }
        Verdict::Refuses => "refuses",
        Verdict::Open => "lets through",
        Verdict::Locked | Verdict::Unproven => "tried",
    };
    row(label, gate.witness.iter().map(call_text).collect());
    row("given", gate.witness.iter().flat_map(scene_text).collect());
    row("only with", each(gate.only_with.as_slice()));
    row(
        "saying",
        gate.says
            .iter()
            .filter(|_| gate.verdict == Verdict::Refuses)
            .map(|said| if said.is_empty() { "nothing".to_owned() } else { brief(said, WIDTH) })
            .collect(),
    );
    row("also", gate.also_refuses.iter().map(call_text).collect());
    row("passes", gate.control.iter().map(call_text).collect());
    match &gate.cause {
        Some(cause) if gate.verdict == Verdict::Unproven && cause.rule.is_none() => {
            row("because", vec![brief(&cause.message, 2 * WIDTH)])
        }
        Some(cause) => row("dies on the", cause_text(cause, "", environment).lines().map(str::to_owned).collect()),
        None => {}
    }
    row("caught by", each(&gate.covered_by));
    row("way out", each(gate.way_out.as_slice()));
    row("sandbox", each(gate.sandbox.as_slice()));
    row("lets go", gate.lets_go.iter().map(lets_go_text).collect());
    row("opens when", gate.opens_when.iter().map(fault_text).collect());
    row("locks when", gate.locks_when.iter().map(fault_text).collect());
    row("misses", gate.misses.iter().map(respelling_text).collect());
    row("false alarm", gate.false_alarms.iter().map(respelling_text).collect());
    row("live", gate.live.iter().map(live_text).collect());
    text
}

fn call_text(witness: &Witness) -> String {
    brief(&witness.summary(), WIDTH)
}

fn scene_text(witness: &Witness) -> Vec<String> {
    let steps = witness
        .setup
        .iter()
        .flat_map(|setup| setup.lines())
        .filter(|step| !step.starts_with("git rev-parse"))
        .map(str::to_owned);
    steps
        .chain(witness.stub.iter().map(|(name, script)| format!("a stand-in for {name}: {script}")))
        .map(|step| brief(&step, WIDTH))
        .collect()
}

fn fault_text(fault: &Fault) -> String {
    format!("{}  {DIM}{}{DIM:#}", brief(&fault.when, WIDTH), brief(&fault.seen, 70))
}

fn respelling_text(respelling: &Respelling) -> String {
    format!("{}  {DIM}{}{DIM:#}", call_text(&respelling.call), respelling.how)
}

fn lets_go_text(lets_go: &LetsGo) -> String {
    match lets_go.after {
        Some(0) => "at once".to_owned(),
        Some(1) => "after 1 block".to_owned(),
        Some(blocks) => format!("after {blocks} blocks"),
        None => format!("{DOUBTFUL}not in {} rounds, while nothing changes{DOUBTFUL:#}", lets_go.rounds),
    }
}

fn live_text(live: &Confirmation) -> String {
    match live.confirmed {
        Some(true) => format!("{GOOD}confirmed by the real Claude Code{GOOD:#}"),
        Some(false) => format!("{BAD}the real Claude Code disagrees{BAD:#}"),
        None => format!(
            "{DOUBTFUL}not confirmed{DOUBTFUL:#}: {}",
            brief(live.note.as_deref().unwrap_or_default(), 2 * WIDTH)
        ),
    }
}

fn timing_text(timing: &Timing) -> String {
    let time = timing.median.map_or_else(|| "-".to_owned(), duration_text);
    let trouble = timing.trouble.as_ref().map(|how| format!("  {}", brief(how, 70))).unwrap_or_default();
    format!("  {time:>7}  {}  {DIM}{}{trouble}{DIM:#}\n", brief(&timing.name, 60), timing.event)
}
