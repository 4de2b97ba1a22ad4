use serde_json::{Value, json};

use super::{GATE, HOUR, Session, column, fields, gate_script, guarded, register};
use crate::support::{World, hooks};

fn replay(world: &World, flags: &[&str]) -> Value {
    world.run(&[&["replay", "--format", "json"], flags].concat()).json()
}

fn history(world: &World) {
    let mut session = Session::began("a", HOUR);
    session.bash("rm -rf out").ran().bash("ls").ran().bash("rm -rf out").ran().bash("ls").ran();
    session
        .bash("git push")
        .blocked("old.sh", "no pushing")
        .bash("rm -rf src")
        .blocked(GATE, "no deleting here")
        .save(world);
}

#[test]
fn it_shows_what_would_change_and_saves_a_call() {
    let world = guarded(2);
    assert_eq!(world.run(&["replay"]).status, 3);
    history(&world);
    let replayed = replay(&world, &[]);
    assert_eq!(fields(&replayed, "calls different_calls changed"), json!([6, 4, 3]));
    assert_eq!(column(&replayed["changes"], "kind"), json!(["blocked", "released"]));
    assert!(world.run(&["replay"]).stdout.contains("gate.sh would have blocked 2 of your last 6 calls"));
    assert_eq!(replay(&world, &["--last", "1"])["changes"], json!([]));

    assert_eq!(world.run(&["replay", "--save", replayed["changes"][0]["calls"][0]["id"].as_str().unwrap()]).status, 0);
    assert!(world.read("project/.claude/hookproof.toml").contains("bash = \"rm -rf out\"\nexpect = \"block\""));
    assert_eq!(world.run(&["replay", "--save", "ffffffff"]).status, 3);

    world.script("project/.claude/hooks/gate.sh", &gate_script(1));
    assert_eq!(
        (world.run(&["replay"]).status, column(&replay(&world, &[])["changes"], "kind")),
        (1, json!(["released", "open"]))
    );
}

#[test]
fn identical_calls_run_once_and_in_the_sandbox() {
    let world = World::new();
    register(&world, &hooks("PreToolUse", "Bash", &["echo ran >> \"$CLAUDE_PROJECT_DIR\"/runs".into()]));
    history(&world);
    assert_eq!((world.run(&["replay"]).status, world.read("project/runs")), (0, String::new()));
    assert_eq!((world.run(&["replay", "--no-sandbox"]).status, world.read("project/runs")), (0, "ran\n".repeat(4)));
}

#[test]
fn a_hook_is_given_the_calls_own_transcript() {
    let world = World::new();
    let gate = "grep -q 'git push' \"$(jq -r .transcript_path)\" || { echo 'push first' >&2; exit 2; }";
    register(&world, &hooks("PreToolUse", "Bash", &[gate.into()]));
    history(&world);
    assert_eq!(column(&replay(&world, &[])["changes"], "kind"), json!(["released"]));
}

#[test]
fn rules_can_be_tried_before_the_gate_is_registered_and_leave_no_journal() {
    let world = World::new();
    world.write("project/.claude/hookproof.toml", "[[rule]]\nname = \"keep\"\nrun = [\"rm -r -f\"]\nreason = \"no\"\n");
    history(&world);
    for is_registered in [false, true] {
        let replayed = replay(&world, &[]);
        assert_eq!(fields(&replayed["changes"][0], "kind by times"), json!(["blocked", "rule keep", 2]));
        assert_eq!(replayed["unregistered_rules"], !is_registered);
        register(&world, &hooks("PreToolUse", "*", &["hookproof gate --project".into()]));
    }
    assert_eq!(super::status_of(&world, &[])["read"]["journal_entries"], 0);
}
