use serde_json::{Value, json};

use super::{GATE, HOUR, Session, fields, gate_script, guarded, register};
use crate::support::{World, hooks};

fn why(world: &World, text: &str) -> Value {
    world.run(&["why", text, "--format", "json"]).json()
}

#[test]
fn it_takes_the_last_call_with_the_text_and_saves_a_test() {
    let (world, mut session) = (guarded(1), Session::began("a", HOUR));
    session.bash("rm -rf old").ran().bash("rm -rf \"é\"").hook(GATE, 1, "no deleting here").ran();
    session.bash("ls").ran().bash("hookproof why rm -rf").save(&world);
    assert_eq!(fields(&why(&world, ""), "conclusion rule"), json!(["no-objection", null]));
    assert_eq!(why(&world, "\"é")["call"]["tool_use_id"], "toolu_2");
    let found = why(&world, "rm -rf");
    assert_eq!(fields(&found, "conclusion rule rung"), json!(["gate-died", "refusal-exit-code", "decision"]));
    assert_eq!(fields(&found["causes"][0], "file line shown"), json!([".claude/hooks/gate.sh", 2, true]));
    assert_eq!(world.run(&["why", "never said"]).status, 3);

    for _ in 0..2 {
        assert_eq!(world.run(&["why", "rm -rf", "--save"]).status, 1);
    }
    assert_eq!(world.read("project/.claude/hookproof.toml").matches("[[test]]").count(), 1);
    assert_eq!(world.run(&["test"]).status, 1);
    world.script("project/.claude/hooks/gate.sh", &gate_script(2));
    assert_eq!(world.run(&["test"]).status, 0);
    assert_eq!(why(&world, "rm -rf")["conclusion"], "stopped-today");
}

#[test]
fn it_finds_the_route_that_a_working_gate_misses() {
    let world = World::new();
    let script = "#!/bin/sh\ncase \"$(cat)\" in *infra/*) echo 'infra is protected' >&2; exit 2;; esac\n";
    world.script("project/.claude/hooks/gate.sh", script);
    register(&world, &hooks("PreToolUse", "Write", &[GATE.into()]));
    let mut session = Session::began("a", HOUR);
    session.call("Edit", json!({"file_path": "/case/project/infra/a.tf", "old_string": "a", "new_string": "b"})).ran();
    session.bash("echo x > infra/b.tf").ran().bash("cat infra/c.tf").ran();
    session.call("Read", json!({"file_path": "/case/project/infra/d.tf"})).ran().save(&world);
    let rules = ["a.tf", "b.tf", "c.tf", "d.tf"].map(|text| why(&world, text)["rule"].clone());
    assert_eq!(json!(rules), json!(["coverage-gap", "coverage-gap", null, null]));
    assert!(why(&world, "a.tf")["test"].as_str().unwrap().contains("file_path = \"infra/a.tf\""));
}

#[test]
fn it_uses_the_folder_that_the_session_was_in() {
    let world = guarded(2);
    world.write("project/sub/file", "");
    Session { folder: "project/sub", ..Session::began("a", HOUR) }.bash("rm -rf x").ran().save(&world);
    assert_eq!(fields(&why(&world, ""), "rule rung"), json!(["file-not-loaded", "registration"]));
}

#[test]
fn it_uses_the_folder_that_claude_had_moved_to() {
    let world = guarded(2);
    world.write("project/sub/file", "");
    register(&world, &hooks("PreToolUse", "Bash", &[".claude/hooks/gate.sh".into()]));
    let mut session = Session::began("a", HOUR);
    let text = session.bash("rm -rf x").ran().text(&world);
    let (opening, rest) = text.split_once('\n').unwrap();
    world.write(&session.file(&world), format!("{opening}\n{}", rest.replace("/project\"", "/project/sub\"")));
    assert_eq!(why(&world, "")["rule"], "fragile-path");
}

#[test]
fn it_tells_a_meant_block_from_a_crash() {
    let world = guarded(2);
    Session::began("a", HOUR).bash("rm -rf x").blocked(GATE, "no deleting here").save(&world);
    let meant = why(&world, "");
    assert_eq!(
        (&meant["conclusion"], fields(&meant["blockers"][0], "file line")),
        (&json!("blocked"), json!([".claude/hooks/gate.sh", 2]))
    );

    register(&world, &hooks("PreToolUse", "Bash", &["python3 \"$CLAUDE_PROJECT_DIR\"/gone.py".into()]));
    let crash = why(&world, "");
    assert_eq!(fields(&crash, "conclusion rule"), json!(["blocked-by-fault", "cannot-start"]));
    assert!(crash["test"].as_str().unwrap().contains("expect = \"pass\""));
}
