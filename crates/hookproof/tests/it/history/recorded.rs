//! Histories that the real Claude Code wrote, cut down to the records and fields that hookproof reads.
//! `tools/conformance/histories.py` makes them.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::{column, fields, status_of, transcripts};
use crate::support::{World, cases, judge_all};

fn projects() -> Vec<Value> {
    [cases("footguns.jsonl"), cases("sessions.jsonl")].concat()
}

fn world_of(project: &Value, history: &Value) -> World {
    let world = World::of_case(project);
    for name in project["files"].as_object().unwrap().keys() {
        std::fs::File::open(world.path(name)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let folder = project["cwd"].as_str().unwrap_or("project");
    for (name, records) in history["transcripts"].as_object().unwrap() {
        let text: String = records.as_array().unwrap().iter().map(|record| format!("{record}\n")).collect();
        world.write(&format!("{}/{name}", transcripts(&world, folder)), world.localise(&text));
    }
    let log = history["debug"].as_array().into_iter().flatten().map(|line| format!("{}\n", line.as_str().unwrap()));
    world.write("project/debug.log", world.localise(&log.collect::<String>()));
    world
}

fn recorded(name: &str, version: &str) -> World {
    let history = cases("histories.jsonl").into_iter().find(|it| it["name"] == name && it["version"] == version);
    world_of(projects().iter().find(|it| it["name"] == name).unwrap(), &history.unwrap())
}

#[test]
fn status_and_why_explain_each_footgun_in_each_release() {
    let projects = projects();
    let histories: Vec<_> = cases("histories.jsonl").into_iter().filter(|it| it["ran"].is_boolean()).collect();
    judge_all(&histories, |history| {
        let project = projects.iter().find(|it| it["name"] == history["name"]).unwrap();
        let (world, rules) = (world_of(project, history), project["expect"].as_array().unwrap());
        let (status, why) = (status_of(&world, &[]), world.run(&["why", "--format", "json"]).json());
        let problems = status["problems"].as_array().unwrap();
        let mut breaches = problems.iter().filter(|it| it["kind"] == "got-through");
        let is_named = breaches.any(|it| it["calls"][0]["tool_use_id"] == why["call"]["tool_use_id"]);
        let is_right = match history["ran"] == true {
            _ if rules.is_empty() => problems.is_empty() && why["causes"] == json!([]),
            true => rules.contains(&why["rule"]) && history["traced"] == is_named,
            false => problems.is_empty() && (why["conclusion"] == "blocked" || rules.contains(&why["rule"])),
        };
        let (name, version) = (&history["name"], &history["version"]);
        (!is_right).then(|| format!("{name} {version}: {problems:?} {} {}", why["conclusion"], why["causes"]))
    });
}

#[test]
fn every_kind_of_answer_is_put_down_to_its_hook() {
    for version in ["2.1.209", "2.1.358"] {
        let status = status_of(&recorded("answers", version), &["--debug-file", "debug.log"]);
        let counts = |field| column(&status["hooks"], field);
        assert_eq!(counts("expected"), json!([1; 17].to_vec()), "{version}");
        // Only the newer log names a run that is silent.
        assert_eq!(counts("runs")[0], u8::from(version == "2.1.358"));
        assert_eq!(counts("runs").as_array().unwrap()[1..], [1; 16], "{version}");
        assert_eq!(counts("blocks"), json!([0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]), "{version}");
        assert_eq!(counts("errors"), json!([0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1]), "{version}");
        assert_eq!(counts("discarded"), json!([0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 0]), "{version}");
        assert_eq!((&counts("asks")[8], &counts("timeouts")[15]), (&json!(1), &json!(1)));
    }
}

#[test]
fn a_refusal_that_is_lost_in_a_subagent_is_noticed() {
    for version in ["2.1.209", "2.1.358"] {
        let banner = status_of(&recorded("subagent-banner", version), &["--debug-file", "debug.log"]);
        assert_eq!(column(&banner["problems"][0]["calls"], "command"), json!(["sleep 1"]), "{version}");
        let background = status_of(&recorded("subagent-background", version), &[]);
        assert_eq!(fields(&background["problems"][0], "kind severity"), json!(["failing", "error"]), "{version}");
        assert_eq!(fields(&background["hooks"][0], "expected discarded"), json!([1, 1]), "{version}");
    }
}

#[test]
fn a_crash_is_told_by_its_error() {
    for (name, error) in
        [("js-require-in-esm", "ReferenceError: require"), ("py-missing-module", "ModuleNotFoundError")]
    {
        let detail = status_of(&recorded(name, "2.1.358"), &[])["problems"][0]["calls"][0]["detail"].to_string();
        assert!(detail.starts_with(&format!("\"exit 1: {error}")), "{detail}");
    }
}

#[test]
fn hooks_that_a_record_does_not_name_by_their_command_are_recognised() {
    let status = status_of(&recorded("handlers", "2.1.358"), &[]);
    assert_eq!(column(&status["hooks"], "runs"), json!([1; 16].to_vec()));
}

#[test]
fn a_run_that_two_sources_tell_of_counts_once() {
    let status = status_of(&recorded("events", "2.1.358"), &["--debug-file", "debug.log"]);
    for hook in status["hooks"].as_array().unwrap() {
        let runs = match hook["event"].as_str().unwrap() {
            "PostToolBatch" => 6,
            "PostToolUseFailure" | "Stop" => 2,
            _ => 1,
        };
        assert!(hook["runs"] == runs && (hook["expected"] == runs || hook["expected"].is_null()), "{hook}");
    }
    // A Stop hook that blocks once is no loop, and feedback after a call is no lost refusal.
    assert!(column(&status["problems"], "kind").as_array().unwrap().iter().all(|kind| kind == "failing"));
}

#[test]
fn loops_subagents_prompts_and_permission_requests_are_read() {
    for version in ["2.1.209", "2.1.358"] {
        let looped = status_of(&recorded("stop-loop", version), &[]);
        assert_eq!(fields(&looped["problems"][0], "kind count"), json!(["stop-loop", 1]), "{version}");
        assert_eq!(fields(&looped["hooks"][0], "expected blocks"), json!([9, 9]), "{version}");
        // In the older release, only the debug log tells of a hook's failure in a subagent.
        let flags: &[_] = if version == "2.1.209" { &["--debug-file", "debug.log"] } else { &[] };
        let subagent = status_of(&recorded("subagent", version), flags);
        assert_eq!(column(&subagent["problems"][0]["calls"], "command"), json!(["echo insub"]), "{version}");
        assert_eq!(
            fields(&status_of(&recorded("erased-prompt", version), &[])["hooks"][0], "expected blocks"),
            json!([1, 1])
        );
        assert_eq!(column(&status_of(&recorded("permission-request", version), &[])["hooks"], "blocks"), json!([1, 0]));
    }
}
