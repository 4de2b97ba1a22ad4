//! `fire` against what the real Claude Code was recorded doing, in every recorded release.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{World, cases, judge_all};

/// Where the recorded cases' HTTP hooks point.
const RECORDED_ADDRESS: &str = "127.0.0.1:8811";

#[test]
fn agrees_with_the_conformance_cases() {
    agrees_with("conformance.jsonl");
}

#[test]
fn agrees_on_every_event_that_a_headless_run_reaches() {
    agrees_with("events.jsonl");
}

#[test]
fn agrees_on_plugins_frontmatter_and_policy() {
    agrees_with("sources.jsonl");
}

#[test]
fn agrees_on_the_details_of_matching_and_combining() {
    agrees_with("details.jsonl");
}

#[test]
fn agrees_on_odd_ways_to_start_and_to_answer() {
    agrees_with("edges.jsonl");
}

#[test]
fn agrees_on_the_random_cases_that_it_once_got_wrong() {
    agrees_with("disagreements.jsonl");
}

/// docs/limits.md lists these. One that starts to agree belongs in disagreements.jsonl, and off that page.
#[test]
fn the_known_disagreements_are_still_there() {
    judge_all(&cases("known-disagreements.jsonl"), |case| {
        let version = case["observed"].as_object().unwrap().keys().next().unwrap();
        let (got, want) = compare(case, version)?;
        (got == want).then(|| format!("{} now agrees", case["name"]))
    });
}

/// For a new release or a new batch of random cases; see docs/new-release.md.
#[test]
#[ignore = "needs CASES to name a file of recorded cases"]
#[allow(clippy::disallowed_methods, reason = "it is the test's argument, and reaches no home")]
fn agrees_with_a_new_recording() {
    agrees_with(&std::env::var("CASES").unwrap());
}

fn agrees_with(file: &str) {
    let cases = cases(file);
    // A `whole_turn` case needs more than one event.
    let single_events = cases.iter().filter(|case| case["whole_turn"] != true);
    let runs: Vec<_> =
        single_events.flat_map(|case| case["observed"].as_object().unwrap().keys().map(move |it| (case, it))).collect();
    judge_all(&runs, |(case, version)| {
        let (got, want) = compare(case, version)?;
        (got != want).then(|| format!("{} in {version}: got {got}, recorded {want}", case["name"]))
    });
}

/// What the engine predicts and what was recorded, in the same terms; `None` if this machine cannot tell.
fn compare(case: &Value, version: &str) -> Option<(Value, Value)> {
    if !machine_suits(&case["files"].to_string()) {
        return None;
    }
    let (answer, marks) = fire(case, version);
    if answer["starts"] == false || case["observed"][version]["did_not_start"] == true {
        return Some((answer["starts"].clone(), (case["observed"][version]["did_not_start"] != true).into()));
    }
    let (event, seen) = (case["event"].as_str().unwrap(), &case["observed"][version]);
    let (decision, goes_on) = (answer["decision"].as_str().unwrap(), answer["continue"] == true);
    let calls = case["calls"].as_array().unwrap().len();
    if case["name"].as_str().unwrap().starts_with("events/") {
        return Some(compare_event(case, seen, &answer, marks));
    }
    let mut fired = strings(&seen["fired"]);
    if event == "Stop" {
        fired.dedup();
    }
    let (mut got, mut want) = (json!({"fired": marks}), json!({"fired": fired}));
    let next_turn = seen["turns"].as_u64().unwrap() > if event == "Stop" { 1 } else { calls as u64 };
    if event != "SessionEnd" {
        want["next_turn"] = next_turn.into();
        got["next_turn"] = match event {
            "PreToolUse" | "PermissionRequest" => goes_on && decision != "defer",
            "Stop" => goes_on && decision == "block",
            _ => goes_on && decision != "block",
        }
        .into();
    }
    if matches!(event, "PreToolUse" | "PermissionRequest") {
        let is_approved = case["preapproved"] != false || strings(&case["args"]).contains(&"bypassPermissions");
        want["call"] = seen["call"].clone();
        got["call"] = match decision {
            "block" | "defer" => "refused",
            "allow" => "ran",
            "none" if is_approved => "ran",
            _ => "asked",
        }
        .into();
    }
    if next_turn && case["ignore_model_saw"] != true {
        want["model_saw"] = seen["model_saw"].clone();
        got["model_saw"] = json!(marker_words(&answer["to_model"].to_string()));
    }
    Some((got, want))
}

/// A case about an event as such: which matchers it reaches, which fields it sends, and whether it can be blocked.
/// Where that can be seen, the event's action leaves the mark `went-ahead`.
fn compare_event(case: &Value, seen: &Value, answer: &Value, marks: Vec<String>) -> (Value, Value) {
    let fired: BTreeSet<_> = strings(&seen["fired"]).into_iter().collect();
    let mut got = json!({"fired": marks});
    let mut want = json!({"fired": fired.iter().filter(|mark| **mark != "went-ahead").collect::<Vec<_>>()});
    if case["shows_veto"] == true {
        got["blocked"] = (answer["decision"] == "block").into();
        want["blocked"] = (!fired.contains("went-ahead")).into();
    }
    if let Some(fields) = seen["payload_fields"].get(case["event"].as_str().unwrap()) {
        got["fields"] = json!(answer["payload"].as_object().unwrap().keys().collect::<BTreeSet<_>>());
        want["fields"] = fields.clone();
    }
    (got, want)
}

/// The cases were recorded where `/bin/sh` is dash, and a few use other programs. CI has them all.
fn machine_suits(files: &str) -> bool {
    let has = |program: &str| ["/usr/bin", "/bin"].iter().any(|dir| PathBuf::from(dir).join(program).exists());
    let is_dash = std::fs::canonicalize("/bin/sh").is_ok_and(|shell| shell.ends_with("dash"));
    let needs_dash = ["[[ ", "<<<", "sh nope"].iter().any(|construct| files.contains(construct));
    let suits =
        (is_dash || !needs_dash) && ["jq", "python3"].iter().all(|it| has(it) || !files.contains(&format!("{it} ")));
    assert!(suits || option_env!("CI").is_none(), "CI must have dash, jq and python3");
    suits
}

fn fire(case: &Value, version: &str) -> (Value, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // Nothing listens on port 1, whereas a port that was just closed could go to a parallel test.
    let address =
        if case["http"].is_object() { listener.local_addr().unwrap().to_string() } else { "127.0.0.1:1".to_owned() };
    let case: Value = serde_json::from_str(&case.to_string().replace(RECORDED_ADDRESS, &address)).unwrap();
    let world = World::of_case(&case);
    if case["http"].is_object() {
        let (reply, marks) = (case["http"].clone(), world.path("marks"));
        std::thread::spawn(move || serve(&listener, &reply, &marks));
    }
    let mut command = world.command(&["fire", case["event"].as_str().unwrap(), "--no-sandbox", "--format", "json"]);
    command.args(["--claude-version", version]).current_dir(world.path(case["cwd"].as_str().unwrap_or("project")));
    let is_about_call = ["Tool", "Permission"].iter().any(|word| case["event"].as_str().unwrap().contains(word));
    if let Some(call) = case["calls"].as_array().unwrap().last().filter(|_| is_about_call) {
        world.write("input.json", world.localise(&call["input"].to_string()));
        command.args(["--tool", call["tool"].as_str().unwrap(), "--input", &world.localise("@/case/input.json")]);
    }
    if let Some(cwd) = case["fire_cwd"].as_str() {
        command.arg("--cwd").arg(world.path(cwd));
    }
    // `fire_args` stands in where `fire` is told in another way what Claude Code was told by `args` or the prompt.
    let args = strings(case.get("fire_args").unwrap_or(&case["args"]));
    command.args(args.iter().map(|argument| world.localise(argument)));
    command.envs(
        case["env"].as_object().into_iter().flatten().map(|(name, it)| (name, world.localise(it.as_str().unwrap()))),
    );
    let answer = world.finish(&mut command, "").json();
    let marks = world.read("marks").replace(world.root.to_str().unwrap(), "/case");
    let mut marks: Vec<_> = marks.split_whitespace().map(str::to_owned).collect();
    marks.sort();
    (answer, marks)
}

/// Answers one POST as the case says.
fn serve(listener: &TcpListener, reply: &Value, marks: &PathBuf) -> std::io::Result<()> {
    let mut stream = BufReader::new(listener.accept()?.0);
    let headers: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    stream.read_exact(&mut vec![0; length.unwrap()])?;
    std::fs::File::options().create(true).append(true).open(marks)?.write_all(b"http\n")?;
    std::thread::sleep(Duration::from_secs_f64(reply["delay"].as_f64().unwrap_or_default()));
    let body = reply["body"].as_str().unwrap();
    write!(stream.get_mut(), "HTTP/1.1 {} X\r\ncontent-length: {}\r\n\r\n{body}", reply["status"], body.len())
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// The words such as `TOK_REASON` by which a case tells who saw what.
fn marker_words(text: &str) -> BTreeSet<String> {
    let word = |rest: &str| format!("TOK_{}", rest.chars().take_while(char::is_ascii_uppercase).collect::<String>());
    text.split("TOK_").skip(1).map(word).collect()
}
