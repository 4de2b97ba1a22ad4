//! `check`, `list` and `explain`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{World, cases, hooks, judge_all};

pub const GATE: &str = "#!/bin/sh\ncase $(cat) in *'rm -rf'*) echo 'no deleting' >&2; exit 2;; esac\n";
pub const COMMAND: &str = "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/gate.sh";

/// A project whose one gate has this matcher.
pub fn gated(matcher: &str) -> World {
    let world = World::new();
    world.script("project/.claude/hooks/gate.sh", GATE).settings(&hooks("PreToolUse", matcher, &[json!(COMMAND)]));
    world
}

/// The rules of the errors and warnings.
pub fn alarms(document: &Value) -> Vec<&str> {
    let findings = document["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["severity"] != "advice")
        .map(|finding| finding["rule"].as_str().unwrap())
        .collect()
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Small projects with one footgun each, or none, and what the real Claude Code did with them.
pub fn footguns() -> Vec<Value> {
    [cases("footguns.jsonl"), cases("styles.jsonl")].concat()
}

#[test]
fn every_footgun_is_named_and_no_healthy_project_is_wronged() {
    const MAY_BE_ADVICE: [&str; 4] = ["coverage-gap", "gate-fails-open", "uncaught-error", "windows-separator"];
    judge_all(&footguns(), |case| {
        let document = World::of_case(case).run(&["check", "--format", "json"]).json();
        let (findings, expected) = (document["findings"].as_array().unwrap(), case["expect"].as_array().unwrap());
        let counts = |finding: &&Value| {
            finding["severity"] != "advice" || MAY_BE_ADVICE.iter().any(|rule| finding["rule"] == *rule)
        };
        let is_named = findings.iter().filter(counts).any(|finding| expected.contains(&finding["rule"]));
        let is_right = if expected.is_empty() { alarms(&document).is_empty() } else { is_named };
        (!is_right).then(|| format!("{}: {:?}", case["name"], alarms(&document)))
    });
}

#[test]
fn the_example_has_two_open_gates() {
    let ran = World::new().run(&["-C", repository().join("examples/open-gates").to_str().unwrap()]);
    assert_eq!(ran.status, 1);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn a_folder_without_hooks_says_where_it_looked() {
    let ran = World::new().run(&[]);
    assert_eq!(ran.status, 0);
    assert!(
        ran.stdout.starts_with("No hooks.") && ran.stdout.contains("  ~/.claude/settings.json\n"),
        "{}",
        ran.stdout
    );
}

#[test]
fn hooks_behind_one_dispatcher_are_named_apart() {
    let world = gated("Bash");
    world.settings(&hooks(
        "PreToolUse",
        "Bash",
        &["shell", "--check=secrets"].map(|word| json!(format!("{COMMAND} {word}"))),
    ));
    let hooks = &world.run(&["check", "--format", "json"]).json()["hooks"];
    assert_eq!([&hooks[0]["name"], &hooks[1]["name"]], ["gate.sh shell", "gate.sh secrets"]);
}

#[test]
fn a_script_that_uses_up_its_budget_is_not_analysed() {
    let world = World::new();
    let doubling: String = (0..24).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n + 1)).collect();
    world.script("project/.claude/hooks/gate.sh", &format!("{GATE}{doubling}f24() {{ :; }}\nf0\n"));
    world.settings(&hooks("PreToolUse", "Bash", &[json!(COMMAND)]));
    assert_eq!(world.run(&["check", "--format", "json"]).json()["hooks"][0]["verdict"], "not-analysed");
}

#[test]
fn settings_that_are_there_to_be_copied_need_no_scripts_in_place() {
    let world = World::new();
    let settings = hooks("PreToolUse", "Bash", &[json!("\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/gate.sh")]);
    world.write("project/settings.json", settings.to_string()).write("project/.claude/hookproof.toml", "");
    assert_eq!(alarms(&world.run(&["check", "--recursive", "--format", "json"]).json()), [""; 0]);
}

#[test]
fn only_strict_fails_on_a_warning() {
    let world = gated("Bash");
    assert_eq!(world.run(&["check", "--strict"]).status, 0);
    world.settings(&hooks("PreToolUse", "Bash", &[json!(".claude/hooks/gate.sh")]));
    assert_eq!([world.run(&["check"]).status, world.run(&["check", "--strict"]).status], [0, 1]);
}

#[test]
fn code_that_was_not_read_is_never_shown_as_fine() {
    let world = World::new();
    world.script("project/.claude/hooks/gate.sh", "\x7fELF\0\0").settings(&hooks(
        "PreToolUse",
        "Bash",
        &[json!(COMMAND)],
    ));
    let hook = &world.run(&["check", "--format", "json"]).json()["hooks"][0];
    assert_eq!([&hook["verdict"], &hook["rungs"]["decision"]], ["not-analysed"; 2]);
    assert!(world.run(&[]).stdout.contains("1 could not be analysed"));
}

#[test]
fn many_findings_of_one_rule_fold_into_one() {
    let world = World::new();
    let slow = |number: u32| json!({"type": "command", "command": format!("echo {number}"), "timeout": number * 1000});
    world.settings(&hooks("SessionStart", "", &(1..=9).map(slow).collect::<Vec<_>>()));
    let headlines = |args: &[&str]| world.run(args).stdout.matches("warning[timeout-in-milliseconds]").count();
    assert_eq!([headlines(&["check"]), headlines(&["check", "--all"])], [1, 9]);
}

#[test]
fn findings_are_silenced_by_a_comment_or_an_entry() {
    let world = gated("bash");
    world.script(
        "project/.claude/hooks/spare.sh",
        &GATE.replacen('\n', "\n# PreToolUse. hookproof: ignore-file[script-unregistered]\n", 1),
    );
    assert_eq!(alarms(&world.run(&["check", "--format", "json"]).json()), ["matcher-never-matches"]);

    world
        .write("project/.claude/hookproof.toml", "[[ignore]]\nrule = \"matcher-never-matches\"\nreason = \"a test\"\n");
    let ran = world.run(&["check", "--format", "json"]);
    assert_eq!((ran.status, &ran.json()["silenced"]), (0, &json!(2)));

    world.write("project/.claude/hookproof.toml", "[[ignore]]\nrule = \"matcher-never-match\"\nreason = \"a test\"\n");
    let ran = world.run(&["check"]);
    assert!(ran.status == 3 && ran.stderr.contains("did you mean matcher-never-matches?"), "{ran:?}");
}

#[test]
fn a_search_finds_projects_and_plugins_and_leaves_the_user_out() {
    let world = World::new();
    let dead = hooks("PreToolUse", "bash", &[json!("true")]).to_string();
    for file in ["a/.claude/settings.local.json", "b/hooks/hooks.json", "built/.claude/settings.json"] {
        world.write(&format!("project/{file}"), &dead);
    }
    world.write("project/b/.claude-plugin/plugin.json", r#"{"name": "b"}"#).write("home/.claude/settings.json", &dead);
    world.write("project/.gitignore", "built/\n.claude/\n");
    let document = world.run(&["check", "--recursive", "--format", "json"]).json();
    let files: Vec<_> = document["findings"].as_array().unwrap().iter().map(|finding| &finding["file"]).collect();
    assert_eq!(files, ["a/.claude/settings.local.json", "b/hooks/hooks.json"]);
    assert_eq!(world.run(&["check", "--recursive", "nowhere"]).status, 3);
}

#[test]
fn nothing_from_the_project_is_run() {
    let world = World::new();
    world.settings(&hooks("SessionStart", "", &[json!("touch \"$MARKS\"")]));
    for args in [&["check"][..], &["list"], &["check", "--fix", "--unsafe-fixes"]] {
        world.run(args);
    }
    assert!(!world.path("marks").exists());
}

#[test]
fn one_bad_file_does_not_end_the_run() {
    let world = World::new();
    let settings = |name: &str| format!("project/{name}/.claude/settings.json");
    world.write(&settings("binary"), b"\0\xff\xfe\x01").write(&settings("deep"), "[".repeat(100_000));
    for name in ["fifo", "huge", "loop"] {
        std::fs::create_dir_all(world.path(settings(name)).parent().unwrap()).unwrap();
    }
    assert!(Command::new("mkfifo").arg(world.path(settings("fifo"))).status().unwrap().success());
    std::fs::File::create(world.path(settings("huge"))).unwrap().set_len(100 << 20).unwrap();
    std::os::unix::fs::symlink("settings.json", world.path(settings("loop"))).unwrap();
    world
        .write(&settings("empty"), "")
        .write(&settings("typo"), hooks("PreToolUse", "bash", &[json!("true")]).to_string());
    let document = world.run(&["check", "--recursive", "--format", "json"]).json();
    assert_eq!(alarms(&document), [&["settings-voided"; 5][..], &["matcher-never-matches"]].concat());
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let world = World::new();
    let nasty = "\u{1b}[2J\u{9b}\u{7}\u{202e}";
    world.script(&format!("project/.claude/hooks/{nasty}.sh"), &format!("#!/bin/sh{nasty}\n# PreToolUse\n{GATE}"));
    world.write(
        "project/.claude/settings.json",
        hooks(
            "PreToolUse",
            &format!("x {nasty}"),
            &[json!({"type": "command", "command": format!("./a{nasty}"), "timeout": 5000})],
        )
        .to_string(),
    );
    let formats =
        ["human", "concise", "json", "sarif", "github"].map(|format| vec!["check", "--all", "--format", format]);
    for args in formats.into_iter().chain([vec!["list"], vec!["check", "--diff", "--unsafe-fixes"]]) {
        // With colour on, nothing strips an escape sequence on the way out.
        let text = world.finish(world.command(&args).env("CLICOLOR_FORCE", "1"), "").stdout;
        assert!(
            !text.is_empty() && !text.contains("\u{1b}[2J") && !text.contains(['\u{9b}', '\u{7}', '\u{202e}']),
            "{args:?}: {text:?}"
        );
    }
}

#[test]
fn the_line_formats_point_at_the_fault() {
    let world = gated("bash");
    let first = |format| world.run(&["check", "--format", format]).stdout.lines().next().unwrap().to_owned();
    assert!(
        first("concise").starts_with(".claude/settings.json:5:21: error[matcher-never-matches]: this hook never runs")
    );
    assert!(
        first("github")
            .starts_with("::error file=.claude/settings.json,line=5,col=21,title=hookproof (matcher-never-matches)::")
    );
}

#[test]
fn sarif_results_name_their_rules_and_places() {
    let log = gated("bash").run(&["check", "--format", "sarif"]).json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    let rule = &run["tool"]["driver"]["rules"][usize::try_from(result["ruleIndex"].as_u64().unwrap()).unwrap()];
    assert_eq!([&rule["id"], &result["ruleId"]], ["matcher-never-matches"; 2]);
    let region = json!({"startLine": 5, "startColumn": 21, "endLine": 5, "endColumn": 25});
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": ".claude/settings.json"}, "region": region})
    );
}

#[test]
fn the_list_shows_what_is_dropped_and_why() {
    let world = gated("Bash");
    world.script("project/.claude/hooks/spare.sh", &format!("{GATE}# PreToolUse\n"));
    world.write("project/.claude/settings.local.json", hooks("Stopp", "", &[json!("true")]).to_string());
    world.write("home/.claude/settings.json", hooks("Stop", "", &[json!("date")]).to_string().replace("]}]", "],}]"));
    insta::assert_snapshot!(world.run(&["list"]).stdout);
    let document = world.run(&["list", "--format", "json"]).json();
    assert_eq!([&document["hooks"][0]["standing"], &document["hooks"][1]["standing"]], ["dropped", "loaded"]);
}

#[test]
fn the_page_of_rules_is_up_to_date() {
    let world = World::new();
    let written = std::fs::read_to_string(repository().join("docs/rules.md")).unwrap();
    assert!(world.run(&["explain", "--all"]).stdout == written, "run: hookproof explain --all > docs/rules.md");
    assert!(world.run(&["explain", "stop-loop"]).stdout.starts_with("# stop-loop\n"));
    assert_eq!(world.run(&["explain", "stop-lop"]).status, 3);
}
