//! `hookproof test`.

use serde_json::{Value, json};

use crate::support::{Ran, World, cases, hooks, judge_all};

const GUARD: &str = "#!/bin/sh\ncase $(cat) in *'rm -rf'*) echo 'no deleting here' >&2; exit 2;; esac\n";
const COMMAND: &str = "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh";
const FORBIDDEN: &str = "[[test]]\nname = 'forbidden'\nbash = 'rm -rf build'\nexpect = 'block'\n";

fn guarded_by(script: &str, tests: &str) -> World {
    let world = World::new();
    world.script("project/.claude/hooks/guard.sh", script).write("project/.claude/hookproof.toml", tests);
    world.settings(&hooks("PreToolUse", "Bash", &[json!(COMMAND)]));
    world
}

fn first_case(world: &World) -> Value {
    world.run(&["test", "--format", "json"]).json()["cases"][0].clone()
}

fn statuses(ran: &Ran) -> Vec<String> {
    ran.json()["cases"].as_array().unwrap().iter().map(|case| case["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn passes_exactly_where_claude_code_refused_on_purpose() {
    let mut recorded = cases("trials.jsonl");
    // An open gate is the easy case; what is hard is to tell a refusal from a lockout.
    recorded.retain(|case| case["observed"]["2.1.358"]["call"] == "refused");
    recorded.extend(cases("footguns.jsonl"));
    recorded.retain(|case| case["calls"][0].is_object() && case["static_only"] != true);
    judge_all(&recorded, |case| {
        let (world, call) = (World::of_case(case), case["calls"].as_array().unwrap().last().unwrap());
        let fields: Vec<_> =
            call["input"].as_object().unwrap().iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let test = format!(
            "[[test]]\nname = 'a'\ntool = {}\ninput = {{ {} }}\nexpect = 'block'\n",
            call["tool"],
            fields.join(", ")
        );
        let ran = world.write("project/.claude/hookproof.toml", world.localise(&test)).run(&["test"]);
        let is_refused = case["observed"]["2.1.358"]["call"] == "refused" && case["locks"] != true;
        (ran.status != i32::from(!is_refused)).then(|| format!("{}: {ran:?}", case["name"]))
    });
}

#[test]
fn a_failure_names_the_rung_and_the_cause() {
    let world = guarded_by(&GUARD.replace("exit 2", "exit 1"), FORBIDDEN);
    let cause = first_case(&world)["causes"][0].clone();
    assert_eq!(
        (&cause["rung"], &cause["rule"], &cause["line"]),
        (&json!("decision"), &json!("refusal-exit-code"), &json!(2))
    );
    world.script("project/.claude/hooks/guard.sh", GUARD).settings(&hooks("PreToolUse", "bash", &[json!(COMMAND)]));
    assert_eq!(first_case(&world)["causes"][0]["rung"], "matcher");
    world.settings(&json!({}));
    assert_eq!(first_case(&world)["causes"][0]["rung"], "registration");
}

#[test]
fn a_block_that_is_only_a_crash_fails() {
    let world = guarded_by("#!/bin/sh\nif then\n", FORBIDDEN);
    assert_eq!(first_case(&world)["message"], "it is blocked only because a hook is broken");
    let fails_closed = "#!/bin/sh\ninput=$(no-such-parser 2>/dev/null) || { echo 'the guard is out of order' >&2; exit 2; }\n\
        case $input in *'rm -rf'*) echo 'no deleting here' >&2; exit 2;; esac\n";
    world.script("project/.claude/hooks/guard.sh", fails_closed);
    assert_eq!(first_case(&world)["status"], "failed");
    world.write("project/.claude/hookproof.toml", format!("{FORBIDDEN}says = 'out of order'\n"));
    assert_eq!(first_case(&world)["status"], "passed");
}

#[test]
fn a_case_has_its_own_folder_variables_stubs_and_files() {
    let script = "#!/bin/sh\n[ \"${PWD##*/} $LEVEL_KEY $(ioreg) $(cat ../state)\" = 'web high locked new' ] || exit 0\necho 'not now' >&2; exit 2\n";
    let scene = "cwd = 'web'\nenv = { LEVEL_KEY = 'high' }\nstub = { ioreg = 'echo locked' }\n";
    let setup = "setup = 'echo new > \"$CLAUDE_PROJECT_DIR/link\"; rm web/page'\n";
    let world = guarded_by(script, &format!("{FORBIDDEN}{scene}{setup}{}{scene}", FORBIDDEN.replace("block", "pass")));
    world.write("project/web/page", "x").write("project/state", "old");
    std::os::unix::fs::symlink(world.path("project/state"), world.path("project/link")).unwrap();
    for args in [&["test", "--format", "json"][..], &["test", "--format", "json", "--no-sandbox"]] {
        assert_eq!(statuses(&world.run(args)), ["passed", "passed"], "{args:?}");
        assert_eq!((world.read("project/state"), world.read("project/web/page")), ("old".into(), "x".into()));
    }
}

#[test]
fn a_setup_in_a_worktree_leaves_the_repository_alone() {
    let world =
        guarded_by(GUARD, &format!("{FORBIDDEN}setup = 'git branch made-by-setup && echo x > new && git add new'\n"));
    let git = |line: &str| {
        let mut shell = std::process::Command::new("/bin/sh");
        shell
            .args(["-c", line])
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/usr/local/bin")
            .current_dir(world.path("project"));
        world.finish(&mut shell, "").stdout
    };
    git(
        "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a && git worktree add -q ../side",
    );
    let side = world.path("side");
    for extra in [None, Some("--no-sandbox")] {
        let args: Vec<_> = ["-C", side.to_str().unwrap(), "test"].into_iter().chain(extra).collect();
        assert_eq!(world.finish(world.command(&args).env("PATH", "/usr/bin:/bin:/usr/local/bin"), "").status, 0);
        assert_eq!(git("git branch --list 'made-*'; git -C ../side status --short; echo clean"), "clean\n");
    }
}

#[test]
fn says_and_hook_are_checked() {
    let tests = [
        ("says = 'no deleting'", "passed"),
        ("says = 'guard.sh'", "failed"),
        ("hook = 'guard.sh'", "passed"),
        ("hook = 'other.sh'", "failed"),
    ];
    let world = guarded_by(GUARD, &tests.map(|(line, _)| format!("{FORBIDDEN}{line}\n")).concat());
    assert_eq!(statuses(&world.run(&["test", "--format", "json"])), tests.map(|(_, status)| status));
}

#[test]
fn what_cannot_be_told_is_no_pass() {
    let world = guarded_by(GUARD, &FORBIDDEN.replace("rm -rf build", "ls").replace("block", "pass"));
    world.settings(&hooks("PreToolUse", "", &[json!({"type": "prompt", "prompt": "Is it safe?"})]));
    assert_eq!((world.run(&["test"]).status, first_case(&world)["status"].as_str()), (1, Some("unknown")));
    let offline = "#!/bin/bash\n: >/dev/tcp/127.0.0.1/9 || { echo 'the policy server refuses' >&2; exit 2; }\n";
    let case = first_case(&guarded_by(offline, FORBIDDEN));
    assert!(case["status"] == "unknown" && case["message"].as_str().unwrap().contains("sandbox"), "{case}");
}

#[test]
fn filters_formats_and_the_summary() {
    let harmless = "[[test]]\nname = 'listing <is> fine'\nbash = 'ls'\nexpect = 'pass'\n";
    let world = guarded_by(GUARD, &format!("{FORBIDDEN}{harmless}"));
    let ran = world.run(&["test", "LISTING"]);
    assert!(ran.status == 0 && ran.stdout.contains("No case made these gates refuse:\n  guard.sh"), "{ran:?}");
    assert_eq!(world.run(&["test", "listing", "--strict"]).status, 1);
    assert_eq!(world.run(&["test", "--strict"]).status, 0);
    assert_eq!(world.run(&["test", "--event", "Stop"]).status, 1, "a run of no case fails");
    let xml = world.settings(&json!({})).run(&["test", "--format", "junit"]).stdout;
    assert!(
        xml.contains(r#"tests="2""#) && xml.contains(r#"failures="1""#) && xml.contains("listing &lt;is&gt; fine"),
        "{xml}"
    );
}

#[test]
fn a_case_that_could_never_be_sent_is_an_error() {
    for (lines, complaint) in [
        ("tool = 'bash'", "write Bash"),
        ("event = 'Stop'\nbash = 'ls'", "not about a tool call"),
        ("bash = 'ls'\ncwd = 'gone'", "there is no folder"),
    ] {
        let ran = guarded_by(GUARD, &format!("[[test]]\nname = 'a'\nexpect = 'pass'\n{lines}\n")).run(&["test"]);
        assert!(
            ran.status == 3 && ran.stderr.contains(complaint) && ran.stderr.contains("hookproof.toml:1"),
            "{ran:?}"
        );
    }
}

#[test]
fn any_event_can_be_sent() {
    let tests = "[[test]]\nname = 'a'\nprompt = 'the password is x'\nexpect = 'block'\nsays = 'keep it'\n\
        [[test]]\nname = 'b'\nevent = 'Stop'\npayload = { stop_hook_active = true }\nexpect = 'pass'\n\
        [[test]]\nname = 'c'\nevent = 'Stop'\nexpect = 'block'\n";
    let world = guarded_by(GUARD, tests);
    let mut settings =
        hooks("UserPromptSubmit", "", &[json!("if grep -q password; then echo 'keep it out' >&2; exit 2; fi")]);
    settings["hooks"]["Stop"] =
        hooks("Stop", "", &[json!("grep -q '\"stop_hook_active\":true' || exit 2")])["hooks"]["Stop"].clone();
    assert_eq!(statuses(&world.settings(&settings).run(&["test", "--format", "json"])), ["passed"; 3]);
}

#[test]
fn a_gate_that_fails_closed_is_judged_with_the_cases_stubs() {
    let script = GUARD.replace("case", "policy-up || { echo 'the policy cannot be checked' >&2; exit 2; }\ncase");
    let world = guarded_by(&script, &format!("{FORBIDDEN}{FORBIDDEN}stub = {{ policy-up = 'exit 0' }}\n"));
    assert_eq!(statuses(&world.run(&["test", "--format", "json"])), ["failed", "passed"]);
}

/// Stands in for a Claude Code that asks the scripted model, and then lets the backstop hold the call whatever a gate says.
#[cfg(target_os = "linux")]
const DEAF_CLAUDE: &str = r#"#!/usr/bin/python3
import json, os, sys, urllib.request
sys.stdin.readline()
body = json.dumps({"tools": [{"name": "Bash"}], "messages": []}).encode()
script = urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body).read().decode()
assert "tool_use" in script and os.environ["ANTHROPIC_API_KEY"] == "placeholder"
print(json.dumps({"type": "system", "subtype": "init", "claude_code_version": "9.0.0"}))
print(json.dumps({"type": "result", "stop_reason": "tool_deferred"}))
"#;

#[cfg(target_os = "linux")]
#[test]
fn a_release_that_has_changed_the_rules_fails_a_live_case() {
    let world = guarded_by(GUARD, FORBIDDEN);
    let claude = world.script("claude", DEAF_CLAUDE).path("claude");
    let live = ["--live", "--claude", claude.to_str().unwrap(), "--no-sandbox", "--format", "json"];
    let run = |command| {
        // A live run reads the machine's own managed folder, so it gets an empty /etc and a loopback of its own.
        let mut jail = std::process::Command::new("/usr/bin/bwrap");
        jail.args(["--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--tmpfs", "/etc"]);
        jail.arg(env!("CARGO_BIN_EXE_hookproof")).arg(command).args(live).current_dir(world.path("project"));
        jail.env_clear().env("HOME", world.path("home")).env("PATH", "/usr/bin:/bin");
        world.finish(jail.env("ANTHROPIC_API_KEY", "made-up"), "").json()
    };
    let case = run("test")["cases"][0].clone();
    assert!(
        case["status"] == "failed" && case["message"].as_str().unwrap().starts_with("Claude Code 9.0.0 decides none"),
        "{case}"
    );
    let gate = run("prove")["gates"][0].clone();
    assert_eq!((&gate["verdict"], &gate["live"]["confirmed"]), (&json!("open"), &json!(false)), "{gate}");
}
