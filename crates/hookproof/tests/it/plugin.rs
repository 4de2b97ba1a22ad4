//! The Claude Code plugin, sent events through the engine.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{World, hooks};

const PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugin");
const GATE: &str = "#!/bin/sh\ncase $(cat) in *'rm -rf'*) echo 'deleting is not allowed' >&2; exit 2;; esac\n";

fn healthy() -> World {
    let world = World::new();
    world.settings(&hooks("PreToolUse", "Bash", &[r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/gate.sh"#.into()]));
    world.script("project/.claude/hooks/gate.sh", GATE);
    world
}

fn trace(world: &World, event: &str) -> Value {
    let installed = Path::new(env!("CARGO_BIN_EXE_hookproof")).parent().unwrap().display();
    let mut command = world.command(&["fire", event, "--plugin-dir", PLUGIN, "--no-sandbox", "--format", "json"]);
    world.finish(command.env("PATH", format!("{installed}:/usr/bin:/bin")), "").json()
}

fn user_sees(world: &World, event: &str) -> String {
    trace(world, event)["to_user"][0].as_str().unwrap_or_default().to_owned()
}

#[test]
fn it_is_silent_while_the_gates_live_and_watches_their_files() {
    let world = healthy();
    for event in ["SessionStart", "UserPromptSubmit", "PostToolUse", "FileChanged"] {
        let trace = trace(&world, event);
        assert_eq!(
            (&trace["handlers"][0]["exit_code"], &trace["to_user"], &trace["to_model"]),
            (&json!(0), &json!([]), &json!([])),
            "{event}"
        );
    }
    assert!(trace(&world, "SessionStart")["handlers"][0]["stdout"].as_str().unwrap().contains("hooks/gate.sh"));
}

#[test]
fn it_tells_of_each_death_once() {
    let world = healthy();
    for _ in 0..2 {
        world.script("project/.claude/hooks/gate.sh", &GATE.replace("exit 2", "exit 1"));
        assert!(user_sees(&world, "FileChanged").contains("refusal-exit-code"));
        assert!(trace(&world, "PostToolUse")["to_model"][0].as_str().unwrap().contains("gate.sh:2"));
        assert_eq!(user_sees(&world, "UserPromptSubmit"), "");
        world.script("project/.claude/hooks/gate.sh", GATE);
        assert_eq!(user_sees(&world, "PostToolUse"), "");
    }
}

#[test]
fn it_notices_each_way_of_losing_a_gate() {
    let remove_script = |world: &World| std::fs::remove_file(world.path("project/.claude/hooks/gate.sh")).unwrap();
    let spoil_settings = |world: &World| _ = world.write("project/.claude/settings.json", "{\"hooks\": ");
    let unregister = |world: &World| _ = world.settings(&json!({}));
    let ways: [fn(&World); 3] = [remove_script, spoil_settings, unregister];
    for (lose, rule) in ways.into_iter().zip(["cannot-start", "settings-voided", "script-unregistered"]) {
        let world = healthy();
        lose(&world);
        assert!(user_sees(&world, "SessionStart").contains(rule), "{rule}");
    }
}

#[test]
fn without_the_binary_it_says_that_it_is_not_watching() {
    let world = healthy();
    world.script("bin/sh", "#!/bin/sh\nexec /bin/sh \"$@\"").script("bin/cat", "#!/bin/sh\nexec /bin/cat");
    let mut command = world.command(&["fire", "SessionStart", "--plugin-dir", PLUGIN, "--no-sandbox"]);
    assert!(world.finish(command.env("PATH", world.path("bin")), "").stdout.contains("not watching your gates"));
}
