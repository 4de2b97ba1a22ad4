//! Seeded properties of everything that the engine parses.

use std::sync::Arc;

use hookproof_engine::{
    Call, Completion, Decision, Document, Environment, Event, Handler, Launch, Matcher, Payload, Place, Registry,
    Release, Rule, Scope, SourceFile, TOOLS, Version, read_answer, without_lone_surrogates,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn empty_registry() -> Registry {
    Registry::empty(&Environment::new([("HOME", "/home/a")], "/project"), Launch::new("/project"))
}

/// JSON built from the words that settings and answers use, so that it gets past the first check.
fn json_like_settings() -> impl Strategy<Value = Value> {
    let word = || {
        select(
            &[
                "hooks",
                "PreToolUse",
                "Stop",
                "matcher",
                "type",
                "command",
                "http",
                "url",
                "timeout",
                "é\n",
                "decision",
                "block",
                "hookSpecificOutput",
                "hookEventName",
            ][..],
        )
    };
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        word().prop_map(Value::from)
    ];
    leaf.prop_recursive(6, 48, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((word(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn every_place_holds_its_own_text(place: &Place) -> bool {
    serde_json::from_str::<Value>(place.location().text()).ok().as_ref() == place.value()
        && place
            .items()
            .chain(place.entries().map(|(_, inner)| inner))
            .all(|inner| every_place_holds_its_own_text(&inner))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_route_leads_to_the_text_of_its_value(value in json_like_settings()) {
        let (document, error) = Document::parse_json(Arc::new(SourceFile::new("f", format!("{value:#}"))));
        prop_assert!(error.is_none() && document.is_some_and(|it| it.value == value && every_place_holds_its_own_text(&it.root())));
    }

    #[test]
    fn text_that_is_not_json_loads_no_hook(cut in 1..60_usize, insert in select(&["", ",", "//", "\"", "\u{0}", "é"][..])) {
        let mut text = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}).to_string();
        text.replace_range(cut..=cut, insert);
        let is_json = serde_json::from_str::<Value>(&text).is_ok();
        let empty = empty_registry();
        let registry = Registry::of_settings(&empty.environment, empty.launch, Scope::Project, SourceFile::new("f", text));
        prop_assert!(is_json || !registry.flaws.is_empty() && registry.hooks.iter().all(|hook| !hook.is_loaded()));
    }

    #[test]
    fn any_escaped_utf_16_is_read_as_javascript_reads_it(units in prop::collection::vec(select(&[0x5c_u16, 0x61, 0xd83d, 0xde00][..]), 0..6)) {
        let escape = |unit: &u16| if *unit == 0x5c { r"\\".to_owned() } else { format!(r"\u{unit:04x}") };
        let json = format!("\"{}ud83d\"", units.iter().map(escape).collect::<String>());
        let read: String = serde_json::from_str(&without_lone_surrogates(&json))?;
        prop_assert_eq!(read, String::from_utf16_lossy(&units) + "ud83d");
    }

    #[test]
    fn a_hook_is_loaded_or_has_a_reason(table in json_like_settings(), version in select(&Version::RECORDED[..])) {
        let launch = Launch { release: Release::new(version), ..Launch::new("/project") };
        let file = SourceFile::new("f", json!({"hooks": {"Stop": [table.clone()], "PreToolUse": table}}).to_string());
        let registry = Registry::of_settings(&empty_registry().environment, launch, Scope::Project, file);
        prop_assert!(registry.hooks.iter().all(|hook| hook.is_loaded() != registry.why_not_loaded(hook).is_some()));
    }

    #[test]
    fn only_an_event_with_a_veto_is_blocked(answer in json_like_settings(), code in 0..4, event in select(Event::ALL)) {
        let completion = Completion::exited(code, answer.to_string(), "");
        let decision = read_answer(&Release::default(), event, &Handler::command("x"), &completion).decision;
        prop_assert!(event.has_veto() || decision == Decision::None);
    }

    #[test]
    fn exit_2_blocks_a_call_whatever_is_printed(stdout in prop_oneof![".*", json_like_settings().prop_map(|it| it.to_string())]) {
        let answer = read_answer(&Release::default(), Event::PreToolUse, &Handler::command("x"), &Completion::exited(2, stdout, ""));
        prop_assert_eq!(answer.decision, Decision::Block);
    }

    #[test]
    fn a_matcher_with_one_more_alternative_matches_it(pattern in r"[A-Za-z.*+?^$| ,_-]{0,12}") {
        let matcher = |text: &str| Matcher::new(Some(text), Event::PreToolUse, &Release::default());
        let widened = matcher(&format!("{pattern}|Bash")).try_match("Bash");
        prop_assert!(widened.unwrap_or(true));
    }

    #[test]
    fn a_plain_pattern_matches_as_its_regex_does(pattern in r"([ab_|]|\.\*){0,6}\.\*[ab|]{0,2}", subject in "[ab_]{0,6}") {
        let matches = |text: &str| Matcher::new(Some(text), Event::PreToolUse, &Release::default()).matches(&subject);
        prop_assert_eq!(matches(&pattern), matches(&format!("(?:{pattern})")));
    }

    #[test]
    fn an_if_sees_its_command_whatever_comes_after(rest in r#"[a-z $(){}'"|&;<>\\\n*=-]{0,24}"#) {
        let registry = empty_registry();
        let input = json!({"command": format!("git push; {rest}")});
        let call = Call { tool: "Bash", input: &input, cwd: &registry.launch.project_dir };
        prop_assert!(Rule::parse("Bash(git push *)").admits(&call, &registry));
    }
}

#[test]
fn every_sample_in_the_tables_is_json() {
    let of_events = Event::ALL.iter().flat_map(|event| event.spec().payload).filter_map(|field| field.sample);
    for sample in of_events.chain(TOOLS.iter().flat_map(|tool| [tool.sample_input, tool.sample_response])) {
        assert!(serde_json::from_str::<Value>(sample).is_ok(), "{sample}");
    }
}

#[test]
fn all_35_events_send_what_their_matchers_need() {
    assert_eq!(Event::ALL.len(), 35);
    for &event in Event::ALL {
        assert_eq!(
            Payload::new(event, &empty_registry()).subject().is_some(),
            event.spec().subject.is_some(),
            "{event}"
        );
    }
}
