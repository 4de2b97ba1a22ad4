//! `hookproof fire`: its trace, its flags, and hooks and files that misbehave.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, World, hooks};

fn fire(world: &World, args: &[&str]) -> Ran {
    world.run(&[&["fire"], args, &["--no-sandbox"]].concat())
}

fn fire_json(world: &World, args: &[&str]) -> Value {
    fire(world, &[args, &["--format", "json"]].concat()).json()
}

fn with_hook(event: &str, handler: Value) -> World {
    let world = World::new();
    world.settings(&hooks(event, "", &[handler]));
    world
}

#[test]
fn a_trace_says_what_ran_what_did_not_and_what_follows() {
    let world = World::new();
    let narrow = json!({"type": "command", "command": "./push.sh", "if": "Bash(git push *)"});
    let mut settings = hooks("PreToolUse", "Bash", &["./crash.sh".into(), "./gate.sh".into(), narrow]);
    settings["hooks"]["PreToolUse"]
        .as_array_mut()
        .unwrap()
        .push(json!({"matcher": "Write", "hooks": [{"type": "command", "command": "true"}]}));
    world.settings(&settings).write("project/.claude/settings.local.json", "{,}");
    world
        .script("project/crash.sh", "echo 'no deleting' >&2; exit 1")
        .script("project/gate.sh", "echo 'ask first' >&2; exit 2");
    let ran = fire(&world, &["PreToolUse", "--bash", "rm -rf build"]);
    assert_eq!(ran.status, 0);
    insta::with_settings!({filters => [(r"in [\d.]+ ms", "in 1 ms")]}, {
        insta::assert_snapshot!(ran.stdout, @r#"
        PreToolUse  Bash  rm -rf build

        ✗ .claude/settings.local.json:1:2: Claude Code skips the whole file: it is not valid JSON: key must be a string

        ./crash.sh
          from     .claude/settings.json:9:13 (project)
          matched  its matcher "Bash" matches Bash
          ended    exit 1, in 1 ms
          stderr   no deleting
          read as  it failed, which does not block: exit 1: no deleting

        ./gate.sh
          from     .claude/settings.json:13:13 (project)
          matched  its matcher "Bash" matches Bash
          ended    exit 2, in 1 ms
          stderr   ask first
          read as  exit 2 blocks

        ./push.sh
          from     .claude/settings.json:17:13 (project)
          skipped  its `if` Bash(git push *) does not match this call

        true
          from     .claude/settings.json:27:13 (project)
          skipped  its matcher "Write" does not match Bash

        Blocked: the call is denied.
        Claude is told:
          [./gate.sh]: ask first
        The user sees:
          PreToolUse hook error: exit 1: no deleting
        Claude Code 2.1.358 (newest known)
        "#);
    });
}

#[test]
fn the_folder_may_be_joined_to_its_flag() {
    let world = with_hook("PreToolUse", "exit 2".into());
    assert_eq!(world.run(&["-C../project", "fire", "PreToolUse", "--dry-run"]).status, 0);
}

#[test]
fn a_dry_run_runs_nothing() {
    let world = with_hook("Stop", "touch ran".into());
    let trace = world.run(&["fire", "Stop", "--dry-run", "--format", "json"]).json();
    assert_eq!((&trace["handlers"][0]["matched"], &trace["complete"]), (&json!(true), &json!(false)));
    assert!(!world.path("project/ran").exists());
}

#[test]
fn a_hook_that_needs_a_model_is_unknown_until_it_has_a_stand_in() {
    let world = with_hook("PreToolUse", json!({"type": "prompt", "prompt": "Is this safe?", "continueOnBlock": true}));
    assert!(fire(&world, &["PreToolUse"]).stdout.contains("Unknown: "));
    let trace = fire_json(&world, &["PreToolUse", "--stand-in", r#"{"ok": false, "reason": "unsafe"}"#]);
    assert_eq!(
        (&trace["decision"], &trace["to_model"], &trace["complete"]),
        (&json!("block"), &json!(["unsafe"]), &json!(true))
    );
}

#[test]
fn flags_vary_the_payload_that_the_hook_is_sent() {
    let world = with_hook("PostToolUse", "cat > ../sent.json".into());
    world.write("project/sub/keep", "").write("given.json", r#"{"duration_ms": 77}"#);
    let input = ["PostToolUse", "--tool", "Edit", "--input", r#"{"file_path": "../a.txt"}"#, "--cwd", "sub"];
    fire(
        &world,
        &[&input[..], &["--payload", "../given.json", "--set", "tool_response.ok=true", "--set", "tool_use_id=7"]]
            .concat(),
    );
    let sent: Value = serde_json::from_str(&world.read("project/sent.json")).unwrap();
    assert_eq!(sent["tool_input"], json!({"file_path": world.localise("/case/project/a.txt"), "replace_all": false}));
    assert_eq!(
        (&sent["duration_ms"], &sent["tool_response"]["ok"], &sent["tool_use_id"]),
        (&json!(77), &json!(true), &json!("7"))
    );
}

#[test]
fn bad_arguments_exit_3_and_name_the_cause() {
    let world = World::new();
    for (args, cause) in [
        (&["PreToolUs"][..], "did you mean PreToolUse?"),
        (&["Stop", "--bash", "ls"], "Stop is not about a tool call"),
        (&["PreToolUse", "--input", "[1]"], "--input: this is not a JSON object"),
        (&["PreToolUse", "--input", "@/dev/zero"], "larger than the limit"),
        (&["PreToolUse", "--cwd", "gone"], "there is no folder"),
        (&["Interrupt", "--claude-version", "2.1.251"], "has no Interrupt event"),
        (&["Stop", "--claude-version", "new"], "is not a Claude Code version"),
        (&["Stop", "--setting-sources", "team"], "is not user, project or local"),
    ] {
        let ran = fire(&world, args);
        assert!(ran.status == 3 && ran.stderr.contains(cause), "{args:?}: {ran:?}");
    }
}

#[test]
fn the_version_is_the_flags_else_the_configured_else_the_installed() {
    let world = World::new();
    let modelled = |args: &[&str]| {
        let mut command = world.command(&[&["fire", "Stop", "--dry-run", "--format", "json"], args].concat());
        world.finish(command.env("PATH", world.path("bin")), "").json()["claude"]["version"].clone()
    };
    assert_eq!(modelled(&[]), "2.1.358");
    world.script("claude/versions/2.1.219", "touch started").write("bin/keep", "");
    std::os::unix::fs::symlink(world.path("claude/versions/2.1.219"), world.path("bin/claude")).unwrap();
    assert_eq!(modelled(&[]), "2.1.219");
    world.write("project/.claude/hookproof.toml", "claude-version = \"2.1.251\"\n");
    assert_eq!(modelled(&[]), "2.1.251");
    assert_eq!(modelled(&["--claude-version", "2.1.209"]), "2.1.209");
    assert!(!world.path("project/started").exists());
}

#[test]
fn a_guess_about_an_unrecorded_release_is_named_only_when_it_decides() {
    let report = |command: &str| {
        fire(&with_hook("PreToolUse", command.into()), &["PreToolUse", "--claude-version", "2.1.300"]).stdout
    };
    assert!(report(r#"echo '{"hookSpecificOutput": {"hookEventName": "Stop"}}'; exit 2"#).contains("test --live"));
    assert!(!report("exit 2").contains("test --live"));
}

#[test]
fn an_interactive_session_needs_trust_which_does_not_reach_into_a_nested_repository() {
    let world = with_hook("PreToolUse", "exit 2".into());
    let decision = || fire_json(&world, &["PreToolUse", "--interactive"])["decision"].clone();
    let trust = |dir: &str| {
        world.write(
            "home/.claude.json",
            json!({"projects": {world.localise(dir): {"hasTrustDialogAccepted": true}}}).to_string(),
        )
    };
    assert_eq!(decision(), "none");
    trust("/case");
    assert_eq!(decision(), "block");
    world
        .write("project/.git", "gitdir: ../main/.git/worktrees/w\n")
        .write("main/.git/worktrees/w/commondir", "../..\n");
    assert_eq!(decision(), "none");
    trust("/case/main");
    assert_eq!(decision(), "block");
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let command = "(sleep 1; touch child) & timeout 9 sh -c 'sleep 1; touch other-group' & sleep 30";
    let world = with_hook("PreToolUse", json!({"type": "command", "command": command, "timeout": 0.3}));
    assert_eq!(fire_json(&world, &["PreToolUse"])["handlers"][0]["ending"], "timed out after 0.3 s");
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert!(!world.path("project/child").exists() && !world.path("project/other-group").exists());
}

#[test]
fn a_hook_that_never_exits_or_floods_is_unknown() {
    for (command, wait, reason) in
        [("sleep 900", "1", "Claude Code would give it 600 s"), ("yes", "60", "stopped after writing")]
    {
        let ran = fire(&with_hook("PreToolUse", command.into()), &["PreToolUse", "--wait", wait]);
        assert!(ran.stdout.contains(reason) && ran.stdout.contains("Unknown: ") && ran.stdout.len() < 4000, "{ran:?}");
    }
}

#[test]
fn an_answer_too_long_to_keep_is_unknown() {
    let world = with_hook("PreToolUse", json!({"type": "command", "command": "echo '{'; head -c 9000000 /dev/zero"}));
    assert_eq!(fire_json(&world, &["PreToolUse"])["complete"], false);
}

#[test]
fn context_past_the_cap_is_cut_to_a_preview() {
    let told = |length: usize| {
        let world = with_hook("SessionStart", format!("head -c {length} /dev/zero | tr '\\0' x").into());
        fire_json(&world, &["SessionStart"])["to_model"][0].as_str().unwrap().matches('x').count()
    };
    assert_eq!((told(10_000), told(10_001)), (10_000, 2_000));
}

#[test]
fn a_bad_file_is_named_and_does_not_end_the_run() {
    let local = "project/.claude/settings.local.json";
    let shell = |world: &World, script: &str| {
        assert!(Command::new("sh").args(["-c", script]).arg(world.path(local)).status().unwrap().success())
    };
    for (make, cause) in [
        ("mkfifo \"$0\"", "not a regular file"),
        ("mkdir \"$0\"", "not a regular file"),
        ("ln -s \"$0\" \"$0\"", "symbolic links"),
        ("ln -s gone \"$0\"", "link to nothing"),
        ("dd if=/dev/null of=\"$0\" bs=1048576 seek=100 2>/dev/null", "larger than the limit"),
        ("printf '\\0\\1\\2' > \"$0\"", "binary data"),
        ("printf '```json\\n{}\\n```' > \"$0\"", "a Markdown code fence"),
        ("printf '{\\302\\240}' > \"$0\"", "the invisible character U+00A0"),
        ("head -c 500000 /dev/zero | tr '\\0' '[' > \"$0\"", "not valid JSON"),
        (
            "printf '{\"model\": \"a\",}' > \"$0\"",
            "1:14: Claude Code skips the whole file: it is not valid JSON: JSON allows no trailing comma",
        ),
    ] {
        let world = with_hook("PreToolUse", "exit 2".into());
        shell(&world, make);
        let report = fire(&world, &["PreToolUse"]).stdout;
        assert!(report.contains(cause) && report.contains("Blocked"), "{make}: {report}");
    }
}

#[test]
fn a_catastrophic_matcher_is_given_up() {
    let world = World::new();
    world.settings(&hooks("PreToolUse", "^(\\w+\\w*)+!$", &["exit 2".into()]));
    let report = fire(&world, &["PreToolUse", "--tool", "mcp__a_server_with_a_long_name__and_a_long_tool"]).stdout;
    assert!(report.contains("backtracks"), "{report}");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let world = World::new();
    world.settings(&hooks(
        "PreToolUse",
        "Bash|\u{1b}[2J]",
        &["printf '\\033]0;x\\007\\302\\233' >&2; exit 2 # \u{1b}\u{202e}\r".into()],
    ));
    for format in ["human", "json"] {
        let report = fire(&world, &["PreToolUse", "--format", format]).stdout;
        assert!(
            report.contains("]0;x") && !report.contains(|it: char| it.is_control() && it != '\n' || it == '\u{202e}'),
            "{report:?}"
        );
    }
}
