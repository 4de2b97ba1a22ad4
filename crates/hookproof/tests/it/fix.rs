//! `check --fix`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};

use crate::check::{COMMAND, GATE, alarms, footguns, gated};
use crate::support::{World, hooks, judge_all};

const SETTINGS: &str = "project/.claude/settings.json";
const SCRIPT: &str = "project/.claude/hooks/gate.sh";

#[test]
fn fixes_converge_and_leave_healthy_projects_alone() {
    judge_all(&footguns(), |case| {
        let world = World::of_case(case);
        let is_healthy = case["expect"] == json!([]);
        if !is_healthy {
            world.run(&["check", "--fix", "--unsafe-fixes"]);
        }
        let ran = world.run(if is_healthy { &["check", "--diff"] } else { &["check", "--diff", "--unsafe-fixes"] });
        (ran.status != 0).then(|| format!("{}: {}", case["name"], ran.stdout))
    });
}

#[test]
fn a_mended_gate_refuses_what_got_through_and_no_fix_locks_the_user_out() {
    let mut open = footguns();
    open.retain(|case| {
        case["expect"] != json!([]) && case["observed"]["2.1.358"]["call"] == "ran" && case["static_only"] != true
    });
    judge_all(&open, |case| {
        let world = World::of_case(case);
        world.run(&["check", "--fix", "--unsafe-fixes"]);
        let call = case["calls"].as_array().unwrap().last().unwrap();
        let blocks = |input: &Value| {
            let (tool, input) = (call["tool"].as_str().unwrap(), world.localise(&input.to_string()));
            let fired = world.run(&[
                "fire",
                "PreToolUse",
                "--tool",
                tool,
                "--input",
                &input,
                "--no-sandbox",
                "--format",
                "json",
            ]);
            fired.json()["decision"] == "block"
        };
        let harmless = match call["tool"].as_str() {
            Some("Bash") => json!({"command": "git --version"}),
            _ => json!({"file_path": "/case/project/harmless.txt", "content": "x"}),
        };
        let is_still_open = case["unfixable"] != true && !blocks(&call["input"]);
        (is_still_open || blocks(&harmless))
            .then(|| format!("{}: {}", case["name"], if is_still_open { "open" } else { "locked" }))
    });
}

#[test]
fn a_chain_of_faults_is_mended_in_one_run() {
    let world = World::new();
    let broken = "{\r\n\t\"hooks\": {\"pretooluse\": [{\"matcher\": \"bash\", \"hooks\": [\r\n\t\t{\"type\": \"command\", \"command\": \".claude/hooks/gate.sh\", \"timeout\": 5000,}\r\n\t]}]}\r\n}\r\n";
    world.write(SETTINGS, broken).write(SCRIPT, GATE.replace('\n', "\r\n")).chmod(SCRIPT, 0o640);
    assert_eq!(world.run(&["check", "--fix", "--strict"]).status, 0);
    let mended = "{\r\n\t\"hooks\": {\"PreToolUse\": [{\"matcher\": \"Bash\", \"hooks\": [\r\n\t\t{\"type\": \"command\", \"command\": \"\\\"$CLAUDE_PROJECT_DIR\\\"/.claude/hooks/gate.sh\", \"timeout\": 5}\r\n\t]}]}\r\n}\r\n";
    assert_eq!([world.read(SETTINGS), world.read(SCRIPT)], [mended, GATE]);
    assert_eq!(world.path(SCRIPT).metadata().unwrap().permissions().mode() & 0o777, 0o750);
    let fired = world.run(&["fire", "PreToolUse", "--bash", "rm -rf x", "--no-sandbox", "--format", "json"]);
    assert_eq!(fired.json()["decision"], "block");
}

#[test]
fn a_diff_writes_nothing_and_applies_as_a_patch() {
    let world = gated("bash");
    world.chmod(SCRIPT, 0o644);
    let ran = world.run(&["check", "--diff"]);
    assert_eq!((ran.status, world.run(&["check"]).status), (1, 1));
    world.write("fix.patch", ran.stdout);
    let mut git = Command::new("git");
    git.args(["apply", "../fix.patch"]).current_dir(world.path("project")).env("HOME", world.path("home"));
    assert!(git.status().unwrap().success());
    assert_eq!(world.run(&["check"]).status, 0);
}

#[test]
fn judgement_takes_a_flag() {
    let world = gated("Bash");
    world.settings(&hooks("PreToolUse", "Bash", &[json!({"type": "command", "command": COMMAND, "async": true})]));
    assert_eq!(world.run(&["check", "--fix"]).status, 1);
    assert_eq!(world.run(&["check", "--fix", "--unsafe-fixes"]).status, 0);
}

#[test]
fn files_outside_the_project_take_a_flag_and_links_stay_links() {
    let world = gated("bash");
    std::fs::rename(world.path(SETTINGS), world.path("home/shared.json")).unwrap();
    symlink(world.path("home/shared.json"), world.path(SETTINGS)).unwrap();
    assert!(world.run(&["check", "--fix", "--unsafe-fixes"]).stdout.contains("--fix-outside"));
    assert!(world.read("home/shared.json").contains("\"bash\""));
    assert_eq!(world.run(&["check", "--fix", "--fix-outside"]).status, 0);
    assert!(world.path(SETTINGS).is_symlink());
}

#[test]
fn a_fix_that_would_lock_the_user_out_is_left() {
    let world = World::new();
    world.settings(&hooks("PreToolUse", "bash", &[json!("sh \"$CLAUDE_PROJECT_DIR\"/gone.sh")]));
    let before = world.read(SETTINGS);
    let document = world.run(&["check", "--fix", "--unsafe-fixes", "--format", "json"]).json();
    assert_eq!(world.read(SETTINGS), before);
    assert_eq!(alarms(&document), ["cannot-start", "matcher-never-matches"]);
}

#[test]
fn an_answer_that_two_events_share_is_not_mended_for_one_of_them() {
    let world = World::new();
    let script = "#!/bin/sh\necho '{\"hookSpecificOutput\": {\"hookEventName\": \"SessionStart\", \"additionalContext\": \"Use pnpm.\"}}'\n";
    let group = json!([{"hooks": [{"type": "command", "command": COMMAND}]}]);
    world.script(SCRIPT, script).settings(&json!({"hooks": {"SessionStart": group, "UserPromptSubmit": group}}));
    let ran = world.run(&["check", "--fix"]);
    assert_eq!((ran.status, world.read(SCRIPT).as_str(), ran.stdout.contains("mended")), (1, script, false));
}

#[test]
fn a_fix_that_would_void_the_file_is_left() {
    let world = World::new();
    world.settings(&hooks("PreTooluse", "Bash", &[json!({"type": "teleport"})]));
    let before = world.read(SETTINGS);
    world.run(&["check", "--fix", "--unsafe-fixes"]);
    assert_eq!(world.read(SETTINGS), before);
}

#[test]
fn when_one_file_cannot_be_written_none_is() {
    let world = gated("bash");
    world.write(SCRIPT, GATE.replace('\n', "\r\n")).chmod(SETTINGS, 0o444);
    let ran = world.run(&["check", "--fix"]);
    assert!(ran.status == 3 && ran.stderr.contains("read-only"), "{ran:?}");
    assert!(world.read(SCRIPT).contains('\r'));
}

#[test]
fn encodings_and_stray_bytes_survive() {
    let world = gated("bash");
    let utf16 = |text: String| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let settings = world.read(SETTINGS);
    world
        .write(SETTINGS, utf16(settings.clone()))
        .write(SCRIPT, [GATE.replace('\n', "\r\n").as_bytes(), b"# caf\xe9\r\n"].concat());
    assert_eq!(world.run(&["check", "--fix"]).status, 0);
    assert_eq!(std::fs::read(world.path(SETTINGS)).unwrap(), utf16(settings.replace("bash", "Bash")));
    assert_eq!(std::fs::read(world.path(SCRIPT)).unwrap(), [GATE.as_bytes(), b"# caf\xe9\n"].concat());
}

#[test]
fn frontmatter_is_mended_too() {
    let world = gated("Bash");
    let skill = "---\nname: tidy\nhooks:\n  PreToolUse:\n    - matcher: bash\n      hooks:\n        - type: command\n          command: .claude/hooks/gate.sh\n          timeout: 5000\n---\nTidy up.\n";
    world.write("project/.claude/skills/tidy/SKILL.md", skill);
    assert_eq!(world.run(&["check", "--fix", "--strict"]).status, 0);
    let mended = skill
        .replace("bash", "\"Bash\"")
        .replace(".claude/hooks/gate.sh", &json!(COMMAND).to_string())
        .replace("5000", "5");
    assert_eq!(world.read("project/.claude/skills/tidy/SKILL.md"), mended);
}
