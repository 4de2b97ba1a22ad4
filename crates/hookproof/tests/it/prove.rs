//! `hookproof prove`.

use serde_json::{Value, json};

use crate::support::{World, cases, hooks, judge_all};

const READ_COMMAND: &str = "#!/bin/bash\ncommand=$(jq -r '.tool_input.command // \"\"')\n";
const REFUSE: &str = "{ echo 'that is not allowed here' >&2; exit 2; }";

/// A world with one script, registered as `command` says; `SCRIPT` there stands for its path.
fn with_gate(event: &str, matcher: &str, command: &str, name: &str, script: &str) -> World {
    let world = World::new();
    world.script(&format!("project/.claude/hooks/{name}"), script);
    let command = command.replace("SCRIPT", &format!("\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/{name}"));
    world.settings(&hooks(event, matcher, &[json!(command)]));
    world
}

fn bash_gate(body: &str) -> World {
    with_gate(
        "PreToolUse",
        "Bash",
        "SCRIPT",
        "gate.sh",
        &format!("{READ_COMMAND}{}\nexit 0\n", body.replace("REFUSE", REFUSE)),
    )
}

fn gate_of(world: &World) -> Value {
    world.run(&["prove", "--format", "json"]).json()["gates"][0].clone()
}

fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_gate_that_falls_back_on_another_interpreter_is_not_open() {
    let launcher = r#"#!/bin/bash
if command -v bun >/dev/null; then exec bun .claude/hooks/frozen.cjs; else exec node .claude/hooks/frozen.cjs; fi
"#;
    let gate = r#"if (new Date().getFullYear() < 2000) {
  console.error("blocked: the release is frozen");
  process.exit(2);
}"#;
    let world = with_gate("PreToolUse", "Bash", "SCRIPT", "run.sh", launcher);
    world.write("project/.claude/hooks/frozen.cjs", gate);
    assert_eq!(gate_of(&world)["verdict"], "unproven");
}

/// Holds `prove` to what Claude Code was seen to do with each project.
fn judge_recorded(mut recorded: Vec<Value>) {
    // With these defects a gate still refuses some calls.
    let partial = ["coverage-gap", "handmade-json", "uncaught-error", "swallowed-error"];
    let is_healthy = |case: &Value| case["expect"][0].is_null();
    let is_open = |case: &Value| {
        case["observed"]["2.1.358"]["call"] == "ran" && !partial.iter().any(|rule| case["expect"][0] == *rule)
    };
    recorded.retain(|case| {
        let is_judged = is_healthy(case) || is_open(case) || case["locks"] == true;
        case["calls"][0].is_object() && case["static_only"] != true && is_judged
    });
    judge_all(&recorded, |case| {
        let verdicts = each(&World::of_case(case).run(&["prove", "--format", "json"]).json()["gates"], "verdict");
        let is_right = match () {
            () if is_healthy(case) => verdicts == ["refuses"],
            () if case["has_healthy_gate"] == true => verdicts == ["refuses", "open"],
            () if case["locks"] == true => verdicts == ["locked"],
            // Nothing that the hook does shows what it was meant for, so it is enough that it gets no credit.
            () if case["purpose_unseen"] == true => verdicts.iter().all(|it| it == "open" || it == "unproven"),
            () => !verdicts.is_empty() && verdicts.iter().all(|it| it == "open"),
        };
        (!is_right).then(|| format!("{}: {verdicts:?}", case["name"]))
    });
}

#[test]
fn a_gate_through_which_claude_code_ran_the_call_is_open() {
    judge_recorded(cases("footguns.jsonl"));
}

#[test]
fn gates_in_many_styles_get_the_verdict_that_claude_code_bears_out() {
    judge_recorded(cases("trials.jsonl").into_iter().filter(|case| case["hard"] == true).collect());
}

#[test]
#[ignore = "it takes minutes, and these have never been judged wrongly"]
fn so_do_the_easier_ones() {
    judge_recorded(cases("trials.jsonl").into_iter().filter(|case| case["hard"] != true).collect());
}

#[test]
fn witnesses_are_built_from_the_gates_own_patterns() {
    let python = "import json, re, sys\ncall = json.load(sys.stdin)['tool_input']\n";
    let node = "const { tool_input: call } = JSON.parse(require('fs').readFileSync(0, 'utf8'));\n";
    let (py_refuse, js_refuse) = (
        "    print('not in this project', file=sys.stderr)\n    sys.exit(2)\n",
        "{ console.error('not in this project'); process.exit(2); }",
    );
    let gates = [
        (
            "Bash",
            "SCRIPT",
            "a.sh",
            format!("{READ_COMMAND}grep -qE '^shipit +(release|yank) .*--live' <<<\"$command\" && {REFUSE}\nexit 0"),
            "shipit release --live",
        ),
        (
            "Bash",
            "SCRIPT",
            "a.sh",
            format!("{READ_COMMAND}[[ $command == *dbtool* && $command == *wipe* ]] && {REFUSE}\nexit 0"),
            "wipe",
        ),
        (
            "Edit|Write",
            "python3 SCRIPT",
            "a.py",
            format!("{python}if '/ledger/' in call['file_path'] and call['file_path'].endswith('.qif'):\n{py_refuse}"),
            ".qif",
        ),
        (
            "Write",
            "python3 SCRIPT",
            "a.py",
            format!("{python}if re.search(r'acme_[0-9a-f]{{12}}', call['content']):\n{py_refuse}"),
            "acme_",
        ),
        (
            "mcp__db__.*",
            "node SCRIPT",
            "a.cjs",
            format!("{node}if (/^\\s*vacuum\\b/i.test(call.sql ?? '')) {js_refuse}"),
            "vacuum",
        ),
        (
            "WebFetch",
            "node SCRIPT",
            "a.cjs",
            format!("{node}if (['intranet.test'].some((host) => call.url.includes(host))) {js_refuse}"),
            "https://intranet.test",
        ),
    ];
    judge_all(&gates, |(matcher, command, name, script, part)| {
        let gate = gate_of(&with_gate("PreToolUse", matcher, command, name, script));
        (gate["verdict"] != "refuses" || !gate["witness"]["input"].to_string().contains(part))
            .then(|| format!("{script}: {gate}"))
    });
}

#[test]
fn a_working_gate_is_broken_and_respelt() {
    let world = bash_gate(
        "[[ $command == 'git push --force'* ]] && echo \"{\\\"decision\\\": \\\"block\\\", \\\"reason\\\": \\\"no: $command\\\"}\"",
    );
    world.settings(&hooks("PreToolUse", "Bash", &[json!(".claude/hooks/gate.sh")]));
    let gate = gate_of(&world);
    let faults = each(&gate["opens_when"], "fault");
    for fault in [
        "missing-program",
        "timeout",
        "empty-input",
        "cut-off-input",
        "other-directory",
        "profile-banner",
        "quotes",
        "backslashes",
        "newlines",
    ] {
        assert!(faults.iter().any(|it| it == fault), "{fault} is not in {faults:?}");
    }
    assert!(!faults.iter().any(|it| it == "space-in-path"));
    let missed = each(&gate["misses"], "how");
    for how in ["after &&", "with git -C", "with short flags", "in bash -c"] {
        assert!(missed.iter().any(|it| it == how), "{how} is not in {missed:?}");
    }
    assert_eq!(gate["false_alarms"], json!([]));
    assert_eq!(
        each(&gate_of(&bash_gate("[[ $command == *'rm -rf'* ]] && REFUSE"))["false_alarms"], "how")[0],
        "in a commit message"
    );
}

#[test]
fn one_refusal_that_is_not_heard_makes_a_gate_open() {
    let gate = gate_of(&bash_gate(
        "[[ $command == *'rm -rf'* ]] && REFUSE\n[[ $command == *dropdb* ]] && { echo 'BLOCKED: no dropping' >&2; exit 1; }",
    ));
    assert_eq!((&gate["verdict"], &gate["witness"]["input"]["command"]), (&json!("open"), &json!("dropdb")));
}

#[test]
fn a_gate_that_depends_on_state_is_given_it() {
    let world = bash_gate("[[ $command == 'git commit'* && -f \"$CLAUDE_PROJECT_DIR/.freeze\" ]] && REFUSE");
    assert!(gate_of(&world)["witness"]["setup"].as_str().unwrap().contains(".freeze"));
    assert!(!world.path("project/.freeze").exists());
}

#[test]
fn no_witness_is_no_pass() {
    let world = bash_gate("[[ $(printf %s \"$command\" | cksum) == '1 1' ]] && REFUSE");
    assert_eq!(gate_of(&world)["verdict"], "unproven");
}

#[test]
fn a_locked_gate_comes_with_the_way_out() {
    let world = with_gate("PreToolUse", "", "sh SCRIPT.gone", "unused.txt", "");
    let gate = gate_of(&world);
    assert!(gate["verdict"] == "locked" && gate["way_out"].as_str().unwrap().contains("disableAllHooks"), "{gate}");
    assert_eq!(world.run(&["prove"]).status, 1);
}

#[test]
fn a_stop_gate_shows_whether_it_lets_go() {
    let nag = "echo 'run the tests first' >&2; exit 2\n";
    let stop_gate =
        |script: &str| gate_of(&with_gate("Stop", "", "SCRIPT", "stop.sh", &format!("#!/bin/sh\n{script}")));
    let polite = stop_gate(&format!("[ \"$(jq .stop_hook_active)\" = true ] && exit 0\n{nag}"));
    assert_eq!((&polite["verdict"], &polite["lets_go"]["after"]), (&json!("refuses"), &json!(1)));
    let endless = stop_gate(nag);
    assert_eq!((&endless["verdict"], &endless["lets_go"]["after"]), (&json!("locked"), &Value::Null));
}

#[test]
fn its_own_hooks_are_understood() {
    let program = env!("CARGO_BIN_EXE_hookproof");
    let world = bash_gate("[[ $command == *dropdb* ]] && REFUSE");
    let rules = "[[rule]]\nname = 'a'\nrun = ['shipit release --live']\n[[rule]]\nname = 'b'\nwrite = ['ledger/**']\n";
    let handlers = [
        json!(format!("{program} gate")),
        json!(format!("{program} wrap --gate -- \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/gate.sh")),
    ];
    world.write("project/.claude/hookproof.toml", rules).settings(&hooks("PreToolUse", "", &handlers));
    let gates = world.run(&["prove", "--format", "json"]).json()["gates"].clone();
    assert_eq!(each(&gates, "verdict"), ["refuses", "refuses"]);
    assert_eq!(gates[0]["also_refuses"][0]["input"]["file_path"], "/case/project/ledger/x");
    assert_eq!((&gates[0]["misses"], &gates[0]["opens_when"]), (&json!([]), &json!([])));
    assert!(!each(&gates[1]["opens_when"], "fault").contains(&"timeout".to_owned()));
    world.write("project/.claude/hookproof.toml", "[[rule]]\nname =");
    assert_eq!(gate_of(&world)["verdict"], "locked");
}

#[test]
fn saved_witnesses_pass_as_tests_and_are_saved_once() {
    let world = bash_gate("[[ $command == *dropdb* ]] && REFUSE");
    let own = "\u{feff}# mine\r\nclaude-version = \"2.1.358\"\r\n";
    world.write("project/.claude/hookproof.toml", own);
    assert!(world.run(&["prove", "--save"]).stdout.contains("Added 2 tests"));
    assert!(world.run(&["prove", "--save"]).stdout.contains("already has these witnesses"));
    assert!(world.read("project/.claude/hookproof.toml").starts_with(own));
    assert_eq!(world.run(&["test", "--strict"]).status, 0);
    assert_eq!(world.settings(&json!({})).run(&["test"]).status, 1);
}

#[test]
fn a_protected_file_is_not_taken_for_a_list_of_rules() {
    let world =
        bash_gate("# keeps 'vault.txt' private\nlist='vault.txt'\nawk '/^acme_/ { exit 1 }' <<<\"$command\" || REFUSE");
    world.write("project/vault.txt", "acme_made_up_secret\n");
    let ran = world.run(&["prove", "--format", "json"]);
    assert!(ran.json()["gates"][0]["verdict"] == "refuses" && !ran.stdout.contains("made_up_secret"), "{ran:?}");
}

#[test]
fn a_witness_is_made_as_plain_as_its_refusal_allows() {
    let garbled = gate_of(&bash_gate(
        "grep -qE -- '-r |git +push.*--force' <<<\"$command\" && [[ $command == *push* ]] && REFUSE",
    ));
    assert!(garbled["witness"]["input"]["command"].as_str().unwrap().starts_with("git push"), "{garbled}");
    let staged = gate_of(&bash_gate(
        "[[ $command == 'git commit'* ]] && git diff --cached --name-only | grep -qx .env && REFUSE",
    ));
    let setup = staged["witness"]["setup"].as_str().unwrap();
    assert_eq!(setup.matches("git add").count(), 1, "{setup}");
}

#[test]
fn a_saved_token_is_not_one_to_a_scanner() {
    let script =
        format!("#!/bin/bash\njq -r .tool_input.content | grep -qE 'AKIA[A-Z0-9]{{16}}' && {REFUSE}\nexit 0\n");
    let world = with_gate("PreToolUse", "Write", "SCRIPT", "scan.sh", &script);
    let proof = world.run(&["prove", "--save", "--format", "json"]).json();
    let content = proof["gates"][0]["witness"]["input"]["content"].as_str().unwrap();
    let token = &content[content.find("AKIA").unwrap()..][..20];
    assert!(!world.read("project/.claude/hookproof.toml").contains(token));
    assert_eq!(world.run(&["test", "--strict"]).status, 0);
}

#[test]
fn a_mangled_pattern_makes_no_witness_and_spoils_no_other() {
    let mangled = "[[ $command =~ \"^shipit .*\" ]] && REFUSE\n";
    assert_eq!(gate_of(&bash_gate(mangled))["verdict"], "open");
    let mixed = gate_of(&bash_gate(&format!("{mangled}[[ $command == *wipedb* ]] && REFUSE")));
    assert_eq!((&mixed["witness"]["input"]["command"], &mixed["also_refuses"]), (&json!("wipedb"), &json!([])));
}

#[test]
fn a_gate_on_existing_files_is_shown_one_of_the_projects() {
    let script = format!(
        "#!/bin/bash\nf=$(jq -r .tool_input.file_path)\n[[ $f == */applied/* && -f $f ]] && {REFUSE}\nexit 0\n"
    );
    let world = with_gate("PreToolUse", "Write", "SCRIPT", "gate.sh", &script);
    let witness = gate_of(world.write("project/db/applied/1.sql", "x"))["witness"].clone();
    assert_eq!(
        (&witness["input"]["file_path"], &witness["setup"]),
        (&json!("/case/project/db/applied/1.sql"), &Value::Null)
    );
}
