//! `hookproof disable` and `enable`, and how `check` and `list` show hookproof's own hooks.

use serde_json::json;

use crate::own_hooks::{RULES, USER_RULES, bash, rule};
use crate::support::{World, hooks};

const SWITCHES: &str = "home/.claude/hookproof/switches.json";
const WRAP: [&str; 6] = ["wrap", "--gate", "--name", "guard", "--", "false"];

fn world() -> World {
    let world = World::new();
    world.write(RULES, rule("no-rm", "rm", "") + &rule("no-mv", "mv", ""));
    world.settings(&hooks(
        "PreToolUse",
        "*",
        &[json!("hookproof gate"), json!(format!("hookproof {}", WRAP.join(" ")))],
    ));
    world
}

#[test]
fn one_rule_goes_off_and_on() {
    let world = world();
    assert!(world.run(&["disable", "no-rm"]).stdout.starts_with("The project's rule no-rm is off."));
    assert_eq!([world.gate("rm a"), world.gate("mv a b")], ["pass", "block"]);
    assert_eq!(json!([world.journal()[0]["by"], world.journal()[1]["note"]]), json!(["disable", "switched-off"]));
    assert_eq!(world.run(&["enable", "no-rm"]).status, 0);
    assert_eq!(world.gate("rm a"), "block");
}

#[test]
fn a_hook_goes_off_in_its_own_project_only_and_for_a_time() {
    let world = world();
    assert!(world.run(&["disable", "guard", "--for", "1h"]).stdout.contains("off until"));
    assert_eq!(world.hook(&WRAP, &bash("ls")).status, 0);
    assert_eq!(world.finish(world.as_hook(&WRAP).env("CLAUDE_PROJECT_DIR", world.path("home")), &bash("ls")).status, 2);
    world.write(SWITCHES, world.read(SWITCHES).replace("\"until\": \"2", "\"until\": \"1"));
    assert_eq!(world.hook(&WRAP, &bash("ls")).status, 2);
}

#[test]
fn the_users_rule_of_the_same_name_stays_on() {
    let world = world();
    world.write(USER_RULES, rule("no-rm", "rm", "")).run(&["disable", "no-rm"]);
    assert_eq!(world.gate("rm a"), "block");
    world.run(&["disable", "no-rm", "--user"]);
    assert_eq!(world.gate("rm a"), "pass");
}

#[test]
fn what_is_managed_cannot_be_switched_off() {
    let world = world();
    assert_eq!([world.run(&["disable", "guard"]).status, world.run(&["disable", "no-rm"]).status], [0, 0]);
    world.write("managed/managed-settings.json", world.read("project/.claude/settings.json"));
    assert_eq!([world.hook(&WRAP, &bash("ls")).decision(), world.gate("rm a")], ["block", "block"]);
    assert!(world.run(&["disable", "guard"]).stderr.contains("managed settings"));
}

#[test]
fn mistakes_are_named_and_leave_everything_on() {
    let world = world();
    assert!(world.run(&["disable", "no-r"]).stderr.contains("try guard, no-mv, no-rm"));
    assert_eq!([world.run(&["disable", "no-rm", "--for", "soon"]).status, world.run(&["enable", "x"]).status], [3, 3]);
    world.write(SWITCHES, "{");
    assert_eq!(world.gate("rm a"), "block");
    assert!(world.run(&["disable", "no-rm"]).stderr.contains("switches.json"));
}

#[test]
fn check_and_list_show_what_is_off() {
    let world = world();
    let off = || {
        let findings = world.hook(&["check", "--format", "json"], "").json()["findings"].as_array().unwrap().clone();
        findings.iter().filter(|finding| finding["rule"] == "switched-off").count()
    };
    assert_eq!(off(), 0);
    world.run(&["disable", "no-rm"]);
    world.run(&["disable", "guard", "--for", "2d"]);
    assert_eq!(off(), 2);
    let listed = world.run(&["list"]).stdout;
    assert!(listed.contains("rule no-rm") && listed.contains("hook guard") && listed.contains("off until"), "{listed}");
    assert_eq!(world.run(&["list", "--format", "json"]).json()["switched_off"][0]["name"], "no-rm");
}

#[test]
fn check_reads_the_gates_rules_as_its_script() {
    let world = World::new();
    let faults = |matcher: &str, rules: &str| {
        world.write(RULES, rules).settings(&hooks(
            "PreToolUse",
            matcher,
            &[json!("hookproof gate --project || exit 2")],
        ));
        let report = world.hook(&["check", "--format", "json"], "").json();
        assert_eq!(report["hooks"][0]["gate"], true);
        let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "advice");
        findings.map(|finding| format!("{} {}", finding["severity"], finding["message"])).collect::<String>()
    };
    let writes = "[[rule]]\nname = \"w\"\nwrite = [\"infra/**\"]\n";
    assert_eq!(faults("*", writes), "");
    assert!(faults("Bash", writes).contains("Write"));
    assert!(faults("*", "[[rule]]\nname = 1\n").contains("blocks every call"));
    assert!(faults("*", &rule("a", "rm", "when = \"scripts/gone\"")).contains("scripts/gone"));
}

#[test]
fn check_looks_through_wrap() {
    for command in ["\"$CLAUDE_PROJECT_DIR\"/gone.sh", "cd /; \"$CLAUDE_PROJECT_DIR\"/gone.sh 'a'"] {
        let world = World::new();
        world.settings(&hooks("PreToolUse", "Bash", &[json!(command)])).run(&["wrap", "install"]);
        let report = world.hook(&["check", "--format", "json"], "").json();
        assert_eq!(report["findings"][0]["rule"], "cannot-start", "{report:#}");
    }
}
