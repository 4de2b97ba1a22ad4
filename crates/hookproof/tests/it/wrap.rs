//! `hookproof wrap`, and `wrap install`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::own_hooks::{JOURNAL, bash};
use crate::support::{Ran, World, hooks};

const DENY: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"why"}}"#;
const SETTINGS: &str = "project/.claude/settings.json";
const GATE: &str = "#!/bin/sh\nif grep -q 'rm -rf'; then echo 'not allowed' >&2; exit 2; fi\n";

fn wrapped(world: &World, options: &[&str], script: &str, payload: &str) -> Ran {
    world.hook(&[&["wrap"], options, &["--", "sh", "-c", script]].concat(), payload)
}

fn event(name: &str, mut fields: Value) -> String {
    fields["hook_event_name"] = name.into();
    fields.to_string()
}

#[test]
fn a_healthy_hook_is_the_same_wrapped() {
    let world = World::new();
    let big = bash(&"x".repeat(1 << 20));
    for (script, payload) in [
        ("cat; pwd; echo \"$CLAUDE_PROJECT_DIR\" >&2", &*bash("ls é")),
        ("wc -c", &big),
        ("exit 0", &big),
        ("cat", "not JSON"),
        ("echo why >&2; exit 2", &bash("ls")),
        (&format!("echo '{DENY}'; echo note >&2; exit 1"), &bash("ls")),
        (&format!("echo '{}'", DENY.replace("deny", "allow")), &bash("ls")),
        ("echo 'item: not found' >&2", &bash("ls")),
        ("jq -r .tool_input.command >&2", &bash("grep x log # bash: x: command not found")),
        ("echo context", &event("UserPromptSubmit", json!({"prompt": "p"}))),
        ("echo feedback >&2; exit 2", &event("PostToolUse", json!({}))),
        ("exit 7", &event("AnEventOfTheFuture", json!({}))),
    ] {
        let mut bare = std::process::Command::new("/bin/sh");
        bare.args(["-c", script]).current_dir(world.path("project")).env("CLAUDE_PROJECT_DIR", world.path("project"));
        let (bare, wrapped) =
            (world.finish(&mut bare, &world.localise(payload)), wrapped(&world, &["--gate"], script, payload));
        assert_eq!(format!("{wrapped:?}"), format!("{bare:?}"), "{script}");
    }
}

#[test]
fn a_gate_is_mended_and_an_observer_is_not() {
    for (script, note, says) in [
        (&*format!("echo 'Hi {{there}}'; echo '{DENY}'; echo bye"), "answer-recovered", "why"),
        (&format!("echo '{{\"level\":1}}'; echo '{DENY}'"), "answer-recovered", "why"),
        (&format!("echo '{DENY}' >&2"), "answer-recovered", "why"),
        (r#"echo '{"permissionDecision":"deny","reason":"why"}'"#, "answer-recovered", "why"),
        ("x=$(no-such-jq .a); exit 0", "missing-program", "no-such-jq"),
        ("bash -c 'no-such-jq; true'", "missing-program", "no-such-jq"),
        ("echo why; exit 1", "failed", "why"),
        ("kill -9 $$", "failed", "137"),
        ("exec ./gone.sh", "failed", "gone.sh"),
        (&format!("echo '{}'", &DENY[..50]), "failed", "cut off"),
        (r#"echo '{"decision":"deny"}'"#, "failed", "schema"),
        ("sleep 30", "timed-out", "timed out"),
    ] {
        let (world, timeout) = (World::new(), if note == "timed-out" { "0.2" } else { "30" });
        let gate = wrapped(&world, &["--gate", "--timeout", timeout], script, &bash("ls"));
        assert!(gate.decision() == "block" && format!("{gate:?}").contains(says), "{script}: {gate:?}");
        assert_eq!(
            json!([world.journal()[0]["decision"], world.journal()[0]["note"]]),
            json!(["block", note]),
            "{script}"
        );
        let observer = wrapped(&world, &["--observer", "--timeout", timeout], script, &bash("ls"));
        assert!(observer.status != 2 && world.journal()[1]["decision"] == "none", "{script}: {observer:?}");
    }
}

#[test]
fn a_reason_on_the_wrong_stream_is_passed_on() {
    for script in [
        "echo why; exit 2",
        "echo why >&2; echo '{\"decision\":\"block\"}'",
        &format!("echo hi; echo '{DENY}'; exit 2"),
    ] {
        let ran = wrapped(&World::new(), &[], script, &bash("ls"));
        assert_eq!((ran.status, &*ran.stderr), (2, "why\n"), "{script}");
    }
}

#[test]
fn an_approval_is_never_dug_out() {
    let script = format!("echo hi; echo '{}'", DENY.replace("deny", "allow"));
    assert!(wrapped(&World::new(), &["--gate"], &script, &bash("ls")).stdout.starts_with("hi\n"));
}

#[test]
fn without_a_flag_the_script_says_what_it_is() {
    let world = World::new();
    let broken = "#!/bin/sh\ncommand=$(no-such-jq -r .tool_input.command)\n";
    world.script("project/a b/one.sh", &format!("{broken}case $command in *rm*) echo no >&2; exit 2;; esac\n"));
    world.script("project/two.sh", &format!("{broken}echo \"$command\" >> log\n"));
    world.script("project/no-shebang", "echo ran");
    assert_eq!(world.hook(&["wrap", "--", "./a b/one.sh"], &bash("ls")).decision(), "block");
    assert_eq!(world.hook(&["wrap", "--", "./two.sh"], &bash("ls")).decision(), "pass");
    assert_eq!(world.hook(&["wrap", "--", "./gone.sh"], &bash("ls")).decision(), "block");
    assert_eq!(world.hook(&["wrap", "--", "./no-shebang"], &bash("ls")).stdout, "ran\n");
    assert_eq!(world.hook(&["wrap", "--", "echo a | tr a b"], &bash("ls")).stdout, "b\n");
    assert_eq!(json!([world.journal()[0]["name"], world.journal()[1]["name"]]), json!(["one", "two"]));
}

#[test]
fn failing_closed_suits_the_event() {
    let crash = |name: &str| wrapped(&World::new(), &["--gate"], "exit 1", &event(name, json!({})));
    assert_eq!(crash("PermissionRequest").json()["hookSpecificOutput"]["decision"]["behavior"], "deny");
    assert_eq!([crash("Stop").status, crash("PostToolUse").status, crash("UserPromptSubmit").status], [1, 1, 2]);
}

#[test]
fn bad_arguments_block_unless_the_hook_is_an_observer() {
    let world = World::new();
    for (args, status) in [
        (&["wrap"][..], 2),
        (&["wrap", "--timeout", "x", "--", "true"], 2),
        (&["wrap", "--observer", "--x", "--", "true"], 1),
        (&["wrap", "--help"], 0),
    ] {
        assert_eq!(world.hook(args, "").status, status, "{args:?}");
    }
}

#[test]
fn a_stop_loop_ends_and_the_next_turn_starts_afresh() {
    let world = World::new();
    let stop = |session: &str, is_active: bool| {
        let payload = event("Stop", json!({"session_id": session, "stop_hook_active": is_active}));
        wrapped(&world, &["--max-blocks", "2"], "echo more >&2; exit 2", &payload)
    };
    let statuses =
        [stop("a", false), stop("a", true), stop("a", false), stop("b", false), stop("a", true)].map(|ran| ran.status);
    assert_eq!(statuses, [2; 5]);
    assert!(stop("a", true).json()["systemMessage"].as_str().unwrap().contains("2 times"));
    assert_eq!(stop("a", false).status, 2);
}

#[test]
fn a_bypass_token_works_in_either_form() {
    let (world, options) = (World::new(), ["--bypass", "OK"]);
    let status = |command: &str| wrapped(&world, &options, "exit 2", &bash(command)).status;
    assert_eq!([status("cd . && OK=1 deploy"), status("echo OK=1; deploy")], [0, 2]);
    assert_eq!(
        world.finish(world.as_hook(&["wrap", "--bypass", "OK", "--", "false"]).env("OK", "1"), &bash("ls")).status,
        0
    );
    assert_eq!(world.read(JOURNAL).matches("bypassed").count(), 2);
}

#[test]
fn a_blocked_prompt_is_handed_back_unless_the_hook_hides_it() {
    let (world, payload) = (World::new(), event("UserPromptSubmit", json!({"prompt": "MY\nWORDS"})));
    for script in ["echo why >&2; exit 2", r#"echo '{"decision":"block","reason":"why"}'"#] {
        let reason = wrapped(&world, &[], script, &payload).json()["reason"].to_string();
        assert!(reason.starts_with("\"why") && reason.ends_with("MY\\nWORDS\""), "{reason}");
    }
    let hides = r#"echo '{"decision":"block","hookSpecificOutput":{"hookEventName":"UserPromptSubmit","suppressOriginalPrompt":true}}'"#;
    assert!(!(wrapped(&world, &[], hides, &payload).stdout + &world.read(JOURNAL)).contains("WORDS"));
}

#[test]
fn a_hook_can_still_send_itself_to_the_background() {
    let world = World::new();
    let script = "echo '{\"async\":true}'; until [ -e go ]; do sleep 0.05; done; echo done";
    let mut command = world.as_hook(&["wrap", "--timeout", "20", "--", "sh", "-c", script]);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "{\"async\":true}");
    world.write("project/go", "");
    assert_eq!(lines.collect::<Vec<_>>(), ["done"]);
    assert!(child.wait().unwrap().success());
}

#[test]
fn install_and_uninstall_round_trip_to_the_byte() {
    let text = r#"{
	"hooks": { "PreToolUse": [ { "matcher": "Bash", "hooks": [
		{"type":"command","command":"\"$CLAUDE_PROJECT_DIR\"\/gate.sh", "timeout": 10},
		{ "onFailure": "block", "type": "command",
		  "command": "grep -q \u0027caf\u00e9\u0027 \u0026\u0026 echo 'it'\\''s no' >&2 && exit 2 # é" },
		{"type": "command", "command": "/bin/sh -c 'cat >> log'"},
		{"type": "command", "command": "./gate.sh", "args": []},
		{"type": "http", "url": "http://localhost:1/"}
	] } ] }
}"#;
    let world = World::new();
    world.script("project/gate.sh", GATE);
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        world.write(SETTINGS, &bytes);
        let installed = world.run(&["wrap", "install"]);
        assert_eq!(
            [installed.stdout.matches("wrapped as").count(), installed.stdout.matches("left alone").count()],
            [3, 1],
            "{installed:?}"
        );
        let once = std::fs::read(world.path(SETTINGS)).unwrap();
        world.run(&["wrap", "install"]);
        assert!(once != bytes && once == std::fs::read(world.path(SETTINGS)).unwrap());
        assert_eq!(world.run(&["wrap", "uninstall"]).stdout.matches("unwrapped").count(), 3);
        assert_eq!(std::fs::read(world.path(SETTINGS)).unwrap(), bytes);
    }
    assert_eq!(world.run(&["wrap", "install", "nobody"]).status, 3);
}

#[test]
fn an_installed_gate_blocks_with_or_without_hookproof() {
    for command in ["\"$CLAUDE_PROJECT_DIR\"/gate.sh", "if grep -q 'rm -rf'; then echo 'not allowed' >&2; exit 2; fi"] {
        let world = World::new();
        world.script("project/gate.sh", GATE).settings(&hooks("PreToolUse", "Bash", &[json!(command)]));
        assert!(world.hook(&["wrap", "install"], "").stdout.contains("as a gate"));
        assert!(world.read(SETTINGS).contains("\"onFailure\": \"block\""));
        for (call, expected) in [("rm -rf x", ("block", true)), ("ls", ("none", false))] {
            let args = ["fire", "PreToolUse", "--bash", call, "--no-sandbox", "--format", "json"];
            for fired in [world.run(&args).json(), world.hook(&args, "").json()] {
                let is_told = fired["to_model"][0].as_str().is_some_and(|told| told.ends_with("]: not allowed"));
                assert_eq!((fired["decision"].as_str().unwrap(), is_told), expected, "{command}");
            }
        }
        assert_eq!(world.journal().len(), 2, "only the runs with hookproof on PATH were wrapped");
    }
}
