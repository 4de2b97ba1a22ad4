//! `hookproof init`, and the example projects.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::own_hooks::{RULES, USER_RULES, rule};
use crate::support::{World, hooks, judge_all};

const SETTINGS: &str = "project/.claude/settings.json";

#[test]
fn it_sets_up_a_gate_and_watches_it_refuse() {
    let world = World::new();
    world.write(SETTINGS, "{\n    \"model\": \"opus\"\n}\n");
    let ran = world.hook(&["init"], "");
    assert!(
        ran.status == 0 && ran.stdout.contains("held back") && ran.stdout.contains("\"force-push\" refuses"),
        "{ran:?}"
    );
    let settings = world.read(SETTINGS);
    assert!(settings.starts_with("{\n    \"model\": \"opus\",\n    \"hooks\""));
    let handler = json!({"type": "command", "command": "hookproof gate --project || exit 2", "timeout": 60, "onFailure": "block"});
    assert_eq!(
        serde_json::from_str::<Value>(&settings).unwrap()["hooks"]["PreToolUse"],
        json!([{"matcher": "*", "hooks": [handler]}])
    );

    let rules = world.read(RULES);
    assert!(world.hook(&["init", "--yes"], "").stdout.contains("already"));
    assert_eq!((world.read(SETTINGS), world.read(RULES)), (settings, rules));
    assert_eq!(world.hook(&["check", "--strict"], "").status, 0);
    let tested = world.hook(&["test", "--no-sandbox"], "");
    assert_eq!(tested.status, 0, "{tested:?}");
}

#[test]
fn it_keeps_the_rules_that_are_there() {
    let world = World::new();
    let own = rule("mine", "deploy now", "# note");
    world.write(RULES, &own);
    assert!(world.hook(&["init", "--local"], "").stdout.contains("\"mine\" refuses"));
    assert_eq!((world.read(RULES), world.read(SETTINGS)), (own, String::new()));
}

#[test]
fn off_the_path_it_registers_its_own_place() {
    let world = World::new();
    let ran = world.run(&["init", "--user", "--rule", "env-files"]);
    assert!(ran.status == 0 && ran.stdout.contains("not on PATH"), "{ran:?}");
    assert!(world.read("home/.claude/settings.json").contains("/hookproof gate --user"));
    assert_eq!(world.read(USER_RULES).matches("[[rule]]").count(), 1);
}

#[test]
fn a_hook_names_the_native_binary_by_a_lasting_path() {
    for (installed, named) in [
        (
            "project/node_modules/hookproof-linux-x64/bin/hookproof",
            "\"$CLAUDE_PROJECT_DIR\"/node_modules/hookproof-linux-x64/bin/hookproof",
        ),
        ("home/my venv/bin/hookproof", "'/case/home/my venv/bin/hookproof'"),
        ("home/.npm/_npx/1a2b/bin/hookproof", "/case/home/.claude/hookproof/bin/hookproof"),
        ("home/Downloads/hp-linux", "/case/home/.claude/hookproof/bin/hookproof"),
    ] {
        let (world, (installed, file)) = (World::new(), installed.rsplit_once('/').unwrap());
        world.script("home/shims/hookproof", "#!/bin/sh\nexit 9\n").write("home/my venv/pyvenv.cfg", "");
        world.write(&format!("{installed}/.keep"), "").settings(&hooks("Stop", "", &[json!("echo done")]));
        let (built, binary) = (env!("CARGO_BIN_EXE_hookproof"), world.path(installed).join(file));
        assert!(Command::new("cp").arg(built).arg(&binary).status().unwrap().success());
        let first = if installed.contains("node_modules") { "home/shims" } else { installed };
        let run = |args: &[&str]| {
            let mut command = Command::new(&binary);
            command.args(args).current_dir(world.path("project")).env_clear();
            command.envs(world.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
            world.finish(command.env("PATH", format!("{}:/usr/bin:/bin", world.path(first).display())), "")
        };
        assert_eq!([run(&["init"]).status, run(&["wrap", "install"]).status], [0, 0], "{installed}");
        let hooks = &serde_json::from_str::<Value>(&world.read(SETTINGS)).unwrap()["hooks"];
        let command = |event: &str| hooks[event][0]["hooks"][0]["command"].as_str().unwrap().to_owned();
        assert_eq!(command("PreToolUse"), world.localise(&format!("{named} gate --project || exit 2")));
        assert!(command("Stop").contains(&world.localise(&format!("set -- {named} wrap"))));
        assert!(run(&["wrap", "uninstall"]).stdout.contains("unwrapped"));
    }
}

#[test]
fn it_says_when_the_gate_will_not_work() {
    let world = World::new();
    world.write(SETTINGS, "{,}");
    assert_eq!((world.hook(&["init"], "").status, world.read(RULES)), (3, String::new()));
    world.settings(&json!({"disableAllHooks": true}));
    let ran = world.hook(&["init"], "");
    assert!(ran.status == 1 && ran.stdout.contains("disableAllHooks"), "{ran:?}");
}

#[test]
fn the_examples_pass_their_tests_and_the_check() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let examples: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let examples: Vec<_> = examples.into_iter().filter(|path| path.join(".claude/hookproof.toml").exists()).collect();
    judge_all(&examples, |example| {
        let world = World::new();
        assert!(
            Command::new("cp").arg("-R").arg(example.join(".")).arg(world.path("project")).status().unwrap().success()
        );
        let runs = [world.hook(&["test", "--no-sandbox"], ""), world.hook(&["check", "--strict"], "")];
        runs.iter()
            .find(|ran| ran.status != 0)
            .map(|ran| format!("{}: {}{}", example.display(), ran.stdout, ran.stderr))
    });
}
