use std::path::Path;

use hookproof_config::{Config, Expectation, Rule, RuleDecision, Rules, Test, append_rules, append_tests};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

const WHOLE: &str = r#"# ours
claude-version = "2.1.358"

[[test]]
name = "apart"
setup = "git add -A"   # first
stub = { ioreg = "echo locked" }
bash = "git commit -m both"
expect = "block"

[[rule]]
name = "look"
run = ["git push --force"]
read = ["**/.env*", "!**/.env.example"]
when = "scripts/low"
when-timeout = 2
decision = "ask"
bypass = "OK"

[[ignore]]
rule = "fragile-path"
file = ".claude/hooks/*.sh"
reason = "always started at the root"
"#;
const RULE: &str = "[[rule]]\nname = \"r\"\nrun = [\"x\"]\n";

fn path() -> &'static Path {
    Path::new("h.toml")
}

#[test]
fn a_whole_file_is_read() {
    let config = Config::parse(WHOLE, path()).unwrap();
    let (test, rule, ignore) = (&config.tests[0], &config.rules[0], &config.ignores[0]);
    assert_eq!((test.place.line, test.event_name(), test.expect), (4, "PreToolUse", Expectation::Block));
    assert_eq!(json!(test.call()), json!(["Bash", {"command": "git commit -m both"}]));
    assert_eq!((rule.place.line, rule.decision, rule.when_timeout), (11, RuleDecision::Ask, Some(2.0)));
    assert!(ignore.covers("fragile-path", ".claude/hooks/a.sh"));
    assert!(!ignore.covers("fragile-path", ".claude/hooks/a.py") && !ignore.covers("stop-loop", ".claude/hooks/a.sh"));
    assert_eq!(Rules::parse(WHOLE, path()).unwrap().rules, config.rules);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, expected) in [
        ("[[tests]]\n", "h.toml:1:3: unknown field `tests`"),
        ("version = 2\nfuture = 1\n", "h.toml:1:11: this hookproof reads version 1"),
        ("```toml\nversion = 1\n```\n", "h.toml:1:8: a Markdown code fence"),
        ("version =\u{a0}1\n", "h.toml:1:10: the invisible character U+00A0"),
        ("claude-version = “2.1.358”\n", "h.toml:1:18: a curly quote"),
        ("claude-version = \"new\"", "h.toml:1:18: `claude-version` must"),
        ("[[rule]]\nname = \"é\"\nrun = \"x\"\n", "h.toml:3:7: invalid type"),
        ("\n[[rule]]\nname = \"r\"\n", "h.toml:2:1: this rule matches nothing"),
        ("[[rule]]\nname = \"r\"\nrun = [\"a | b\"]\n", "h.toml:3:7: \"a | b\" is not one plain command"),
        ("[[rule]]\nname = \"r\"\nwrite = [\"a[\"]\n", "h.toml:3:9: \"a[\" is not a path pattern"),
        (&format!("{RULE}bypass = \"OK=1\"\n"), "h.toml:4:10: `bypass` is"),
        (&RULE.repeat(2), "h.toml:5:8: the rule on line 1 already"),
        ("[[test]]\nname = \"t\"\nbash = \"x\"\nexpect = \"deny\"\n", "h.toml:4:10: unknown variant `deny`"),
        (
            "[[test]]\nname = \"t\"\nevent = \"stop\"\nexpect = \"pass\"",
            "h.toml:3:9: there is no event \"stop\"; write",
        ),
        ("[[test]]\nname = \"t\"\nexpect = \"pass\"\n", "h.toml:1:1: this test sends nothing"),
        (
            "[[test]]\nname = \"t\"\nbash = \"x\"\nexpect = \"pass\"\nstub = { \"../a\" = \"\" }",
            "h.toml:5:8: \"../a\" is not",
        ),
    ] {
        let error = Config::parse(text, path()).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_broken_test_leaves_the_rules_readable() {
    for broken in [
        "[[test]]\nexpekt = 1\n",
        "[[tests]]\nname = \"t\"\n",
        "[[test]]\nname = \"unclosed é\n",
        "[[test]]\nsetup = \"\"\"\n[ -f x ]\n",
        "[[test]\nname = \"t\"\n",
    ] {
        for text in [format!("{broken}{RULE}"), format!("{RULE}{broken}")] {
            assert!(Config::parse(&text, path()).is_err());
            assert_eq!(Rules::parse(&text, path()).unwrap().rules[0].name, "r", "{text}");
        }
    }
}

#[test]
fn a_broken_rule_is_never_passed_over() {
    for header in ["[[rules]]", "[[Rule]]", "[rule]", "[[rule]", "", "[[rule]]\nrn = [\"y\"]"] {
        for before in ["", "[[test]]\nbash = \"x\"\n", "[[test]]\nname = \"t\"\n", "[[test]]\nname = \"\n"] {
            let text = before.to_owned() + &RULE.replace("[[rule]]", header);
            assert!(Rules::parse(&text, path()).is_err(), "{text}");
        }
    }
}

#[test]
fn a_missing_file_is_empty() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(Config::load(&folder.path().join("none.toml")).unwrap().tests, []);
    assert!(Rules::load(folder.path()).is_err());
}

#[test]
fn appending_keeps_what_was_there() {
    let rule = Rule { name: "new".into(), write: vec!["infra/**".into()], ..Rule::default() };
    let appended = append_rules(WHOLE, path(), std::slice::from_ref(&rule)).unwrap();
    assert_eq!(appended, format!("{WHOLE}\n[[rule]]\nname = \"new\"\nwrite = [\"infra/**\"]\n"));
    assert!(append_rules(&appended, path(), &[rule]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_appended_test_reads_back(text in "[a'\"\\\\\n\r\t\u{1}é#\\[ ]{0,12}", crlf: bool) {
        let input = json!({"content": text, "edits": [{"all": true, "at": 3}]}).as_object().cloned();
        let test = Test { name: "t".into(), tool: Some("Write".into()), input, ..Test::default() };
        let before = WHOLE.trim_end().replace('\n', if crlf { "\r\n" } else { "\n" });
        let after = append_tests(&before, path(), std::slice::from_ref(&test)).unwrap();
        prop_assert!(after.starts_with(&before));
        prop_assert_eq!(&Config::parse(&after, path()).unwrap().tests[1].input, &test.input);
    }
}
