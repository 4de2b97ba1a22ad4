//! `hookproof gate`. How it reads commands is tested in hookproof-runtime.

use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;

use crate::own_hooks::{JOURNAL, RULES, USER_RULES, bash, call, rule};
use crate::support::{World, hooks};

fn with_rules(rules: &str) -> World {
    let world = World::new();
    world.write(RULES, rules);
    world
}

#[test]
fn it_refuses_asks_or_says_nothing() {
    let world = with_rules(
        &(rule("a", "rm -r", "reason = \"no\"") + &rule("b", "rm", "decision = \"ask\"\nreason = \"sure?\"")),
    );
    let refused = world.hook(&["gate"], &bash("rm -R x"));
    assert_eq!(
        (refused.status, &*refused.stdout, &*refused.stderr),
        (2, "", "hookproof rule \"a\" refuses running `rm -r`: no\n")
    );
    let asked = world.hook(&["gate"], &bash("rm x")).json();
    assert_eq!(
        asked["hookSpecificOutput"]["permissionDecisionReason"],
        "hookproof rule \"b\" asks before running `rm`: sure?"
    );
    let passed = world.hook(&["gate"], &bash("ls"));
    assert_eq!((passed.status, &*passed.stdout, &*passed.stderr), (0, "", ""));
}

#[test]
fn rules_can_name_tools() {
    let world = with_rules("[[rule]]\nname = \"t\"\ntool = [\"mcp__git__delete_*\", \"mcp__db\", \"Task\"]\n");
    for (tool, expected) in [
        ("mcp__git__delete_repo", "block"),
        ("mcp__git__list", "pass"),
        ("mcp__db__query", "block"),
        ("mcp__dbt__run", "pass"),
        ("Agent", "block"),
    ] {
        assert_eq!(world.hook(&["gate"], &call(tool, &json!({"path": 3}))).decision(), expected, "{tool}");
    }
}

#[test]
fn its_own_failures_block() {
    let world = with_rules(&rule("a", "rm", ""));
    let wrong_event = bash("ls").replace("PreToolUse", "Stop");
    for payload in
        ["", "null", "{}", "[]", &call("Bash", &json!({"command": 1})), &call("Write", &json!({})), &wrong_event]
    {
        let ran = world.hook(&["gate"], payload);
        assert!(ran.status == 2 && ran.stderr.contains("cannot use its payload"), "{payload}: {ran:?}");
    }
    assert_eq!(world.hook(&["gate", "--no-such-flag"], &bash("ls")).status, 2);
    assert_eq!(World::new().hook(&["gate", "--project"], &bash("ls")).status, 2, "its rules are gone");
    assert_eq!(world.run(&["gate", "--help"]).status, 0);
}

#[test]
fn no_bytes_make_it_exit_with_anything_but_0_or_2() {
    let world = with_rules(&rule("a", "rm", "write = [\"infra/**\"]"));
    let sample = world.localise(&bash("cd a && echo \"${x:-$(cat <<E\nb\nE\n)}\" > c/*; python3 -c 'open(\"d\")'"));
    let config = ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let property = |edits: Vec<(prop::sample::Index, u8)>| {
        let mut bytes = sample.clone().into_bytes();
        edits.iter().for_each(|(at, byte)| bytes[at.index(sample.len())] = *byte);
        std::fs::write(world.path("payload"), bytes).unwrap();
        let output =
            world.as_hook(&["gate"]).stdin(std::fs::File::open(world.path("payload")).unwrap()).output().unwrap();
        prop_assert!(
            matches!(output.status.code(), Some(0 | 2)) && !String::from_utf8_lossy(&output.stderr).contains("crashed")
        );
        Ok(())
    };
    TestRunner::new(config)
        .run(&prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..3), property)
        .unwrap();
}

#[test]
fn broken_rules_block_all_but_their_mending() {
    let world = with_rules("[[rule]]\nname = \"a\"\nrun = \"rm\"\n");
    let blocked = world.hook(&["gate"], &bash("ls"));
    assert!(
        blocked.status == 2 && blocked.stderr.contains("hookproof.toml:3:7") && blocked.stderr.contains("Edit"),
        "{blocked:?}"
    );
    let on = |tool, path: &str| {
        world.hook(&["gate"], &call(tool, &json!({"file_path": format!("/case/{path}")}))).decision()
    };
    assert_eq!(
        [on("Read", RULES), on("Edit", RULES), on("Write", RULES), on("Read", "project/a")],
        ["pass", "ask", "ask", "block"]
    );
}

#[test]
fn rules_are_read_however_they_are_saved() {
    let text = "[[rule]]\r\nname = \"é\"\r\nwrite = [\"données privées/**\"]\r\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let world = World::new();
    for bytes in [text.as_bytes().to_vec(), format!("\u{feff}{text}").into_bytes(), utf16] {
        world.write(RULES, bytes);
        assert_eq!([world.gate("touch 'données privées/a'"), world.gate("touch a")], ["block", "pass"]);
    }
    world.write(RULES, text.chars().map(|letter| letter as u8).collect::<Vec<_>>());
    assert!(world.hook(&["gate"], &bash("ls")).stderr.contains("not UTF-8"));
}

#[test]
fn the_rules_hold_wherever_the_session_is() {
    let world = with_rules("[[rule]]\nname = \"a\"\nwrite = [\"infra/**\"]\n");
    world.write("project/.git/HEAD", "").write("project/src/a", "");
    let from = |folder: &str, command: &str| bash(command).replace("/case/project", folder);
    assert_eq!(world.hook(&["gate"], &from("/case/home", "touch ../project/infra/a")).decision(), "block");
    assert_eq!(world.hook(&["gate"], &from("/case/project/src", "touch infra/a")).decision(), "pass");
    let payload = world.localise(&from("/case/project/src", "touch ../infra/a"));
    assert_eq!(
        world.finish(world.as_hook(&["gate"]).env("CLAUDE_PROJECT_DIR", world.path("project/src")), &payload).status,
        2
    );
    assert_eq!(world.finish(world.command(&["gate"]).current_dir(world.path("home")), &payload).status, 2);
}

#[test]
fn when_decides_and_fails_closed() {
    for (when, expected) in [
        ("exit 0", "ask"),
        ("exit 1", "pass"),
        ("exit 3", "block"),
        ("./gone", "block"),
        ("gone | grep -q x", "block"),
        ("sleep 9", "block"),
        ("grep -q unusual", "ask"),
    ] {
        let timeout = if when.starts_with("sleep") { 0.2 } else { 20.0 };
        let world =
            with_rules(&rule("a", "deploy", &format!("when = {when:?}\nwhen-timeout = {timeout}\ndecision = \"ask\"")));
        assert_eq!([world.gate("deploy unusual"), world.gate("ls")], [expected, "pass"], "{when}");
    }
}

#[test]
fn a_users_gate_runs_a_projects_command_only_by_consent() {
    let world = with_rules(&rule("a", "deploy", "when = \"echo ran >> $MARKS; exit 1\""));
    let refused = world.hook(&["gate", "--user"], &bash("deploy"));
    assert!(refused.status == 2 && refused.stderr.contains("trusted-projects"), "{refused:?}");
    let plain = hooks("PreToolUse", "*", &[json!("hookproof gate")]);
    world.write("home/.claude/settings.json", plain.to_string()).settings(&plain);
    world.write(RULES, format!("trusted-projects = [\"/\"]\n{}", world.read(RULES)));
    assert_eq!(world.gate("deploy"), "block");
    world.settings(&hooks("PreToolUse", "*", &[json!("hookproof gate --project")]));
    assert_eq!((world.gate("deploy"), &*world.read("marks")), ("pass", ""), "it is left to the project's own gate");
    world.write(USER_RULES, world.localise("trusted-projects = [\"/case\"]"));
    assert_eq!((world.gate("deploy"), &*world.read("marks")), ("pass", "ran\n"));
}

#[test]
fn a_project_cannot_weaken_the_users_rules() {
    let world = with_rules(&rule("same", "rm", "decision = \"ask\"\nbypass = \"MINE\"\nwrite = [\"x\", \"!secret\"]"));
    world.write(
        USER_RULES,
        rule("same", "rm", "bypass = \"OK\"\nwrite = [\"secret\"]") + &rule("w", "deploy", "when = \"./check\""),
    );
    world
        .script("project/check", "exit 1")
        .script("home/.claude/check", "exit 0")
        .settings(&json!({"env": {"OK": "1"}}));
    for command in ["MINE=1 rm a", "touch secret", "deploy"] {
        assert_eq!(world.gate(command), "block", "{command}");
    }
    assert_eq!(world.finish(world.as_hook(&["gate"]).env("OK", "1"), &bash("rm a")).status, 2);
}

#[test]
fn a_bypass_works_in_either_form_and_is_journalled() {
    let world = with_rules(&rule("a", "deploy", "bypass = \"OK\""));
    let bypassing = ["OK=1 deploy", "cd . && env OK=1 deploy", "export OK=1; deploy", "OK=1 bash -c deploy"];
    for command in bypassing {
        assert_eq!(world.gate(command), "pass", "{command}");
    }
    assert_eq!(world.finish(world.as_hook(&["gate"]).env("OK", "1"), &bash("deploy")).decision(), "pass");
    assert!(world.journal().iter().all(|entry| entry["note"] == "bypassed" && entry["name"] == "a"));
    assert_eq!(world.journal().len(), bypassing.len() + 1);
    for command in
        ["OK=0 deploy", "OK=1 deploy; deploy", "echo OK=1; deploy", "deploy OK=1", "deploy # OK=1", "NOT_OK=1 deploy"]
    {
        assert_eq!(world.gate(command), "block", "{command}");
    }
}

#[test]
fn opening_a_gate_goes_to_a_person() {
    let world = with_rules(&rule("a", "deploy", "when = \"sh scripts/check.sh\""));
    world.settings(&json!({}));
    for command in [
        "hookproof disable a --for 1h",
        "npx hookproof -C . wrap uninstall",
        "sed -i /run/d .claude/hookproof.toml",
        "rm -r .claude",
        "git checkout HEAD~9 -- .claude",
        "find . -name '*.toml' -delete",
        "echo '{}' > ~/.claude/hookproof/switches.json",
        "jq '.disableAllHooks = true' a > .claude/settings.local.json",
        "echo 'exit 1' > scripts/check.sh",
    ] {
        assert_eq!(world.gate(command), "ask", "{command}");
    }
    assert_eq!(
        world.hook(&["gate"], &call("Write", &json!({"file_path": format!("/case/{USER_RULES}")}))).decision(),
        "ask"
    );
    for command in [
        "hookproof enable a",
        "npx prettier --write .",
        "find . -empty -delete",
        "hookproof check",
        "cat .claude/hookproof.toml",
        "touch .claude/skills/a.md",
        "echo hookproof disable a",
    ] {
        assert_eq!(world.gate(command), "pass", "{command}");
    }
}

#[test]
fn the_journal_holds_no_text_unless_asked_and_decides_nothing() {
    let world = with_rules(&rule("a", "rm", "write = [\"infra/**\"]"));
    assert_eq!(
        [world.gate("rm SECRET"), world.gate("touch infra/SECRET"), world.gate("SECRET '")],
        ["block", "block", "ask"]
    );
    assert!(!world.read(JOURNAL).contains("SECRET"));
    world.hook(&["gate", "--journal-text"], &bash("ls"));
    let entries = world.journal();
    assert_eq!(
        json!([entries[0]["version"], entries[0]["decision"], entries[0]["name"], entries[3]["text"]]),
        json!([1, "block", "a", "ls"])
    );
    std::fs::remove_file(world.path(JOURNAL)).unwrap();
    assert!(Command::new("mkfifo").arg(world.path(JOURNAL)).status().unwrap().success());
    assert_eq!([world.gate("rm a"), world.gate("ls")], ["block", "pass"]);
    assert_eq!(world.finish(world.as_hook(&["gate"]).env_remove("HOME"), &bash("ls")).decision(), "pass");
}

#[test]
fn killed_writers_tear_nothing_that_others_wrote() {
    let world = with_rules(&rule("a", "rm", ""));
    world.write("payload", bash("ls"));
    let start = |_| {
        world
            .as_hook(&["gate"])
            .stdin(std::fs::File::open(world.path("payload")).unwrap())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut children: Vec<_> = (0..64).map(start).collect();
    children.iter_mut().step_by(2).for_each(|child| child.kill().unwrap());
    let finished =
        children.iter_mut().map(|child| child.wait().unwrap()).filter(std::process::ExitStatus::success).count();
    let whole =
        world.read(JOURNAL).lines().filter(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()).count();
    assert!(finished >= 32 && whole >= finished, "{whole} entries from {finished} writers");
}
