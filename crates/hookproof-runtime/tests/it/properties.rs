use hookproof_engine::Host;
use hookproof_runtime::gate::GateOptions;
use hookproof_runtime::journal::Decided;
use hookproof_shell::quote;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::{Project, RULES, spellings};

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })
}

/// `@` is a command line, and `Q` the same line as one quoted word.
const SURROUNDINGS: [&str; 20] = [
    "true; @",
    "ls -la && @",
    "false || @",
    "echo 'a # b'\n@",
    "exit 0\n@",
    "@\necho done",
    "(\n@\n)",
    "{\n@\n} 2>&1 | tail",
    "if test -f x; then\n@\nfi",
    "for i in 1 2; do\n@\ndone",
    "while x; do\n@\ndone",
    "case a in *)\n@\n;; esac",
    "x=$(\n@\n)",
    "f() {\n@\n}; f",
    "bash -c Q",
    "sudo -u me env A=1 timeout 5 sh -ec Q",
    "eval Q",
    "echo Q | bash",
    "bash <<< Q",
    "cat <<'END'\ntext\nEND\n@",
];

#[test]
fn surrounding_a_forbidden_command_never_unblocks_it() {
    let project = Project::with(&RULES);
    let forbidden = spellings().into_iter().filter(|row| row["expect"] == "deny");
    let forbidden: Vec<_> = forbidden.filter_map(|row| Some(row["command"].as_str()?.to_owned())).collect();
    let cases = (select(forbidden), prop::collection::vec(select(&SURROUNDINGS[..]), 1..4));
    let property = |(mut line, surroundings): (String, Vec<&str>)| {
        for form in surroundings {
            line = if form.contains('Q') { form.replace('Q', &quote(&line)) } else { form.replace('@', &line) };
        }
        prop_assert_eq!(project.bash(&line).decision, Decided::Block, "{}", line);
        Ok(())
    };
    runner(600).run(&cases, property).unwrap();
}

#[test]
fn respelling_a_forbidden_command_never_unblocks_it() {
    let project = Project::with(&RULES);
    let commands = select(vec![
        (vec!["git", "push"], vec!["-f", "origin", "main", "--tags", "-q"]),
        (vec!["git", "-C", ".", "reset"], vec!["--hard", "HEAD", "-q"]),
        (vec!["rm"], vec!["-R", "--force", "src", "-v"]),
        (vec!["tee"], vec!["-a", "infra/prod.tf", "log"]),
        (vec!["head"], vec!["-n5", ".env", "-q"]),
    ]);
    let shuffled = commands
        .prop_flat_map(|(fixed, free)| Just(free).prop_shuffle().prop_map(move |free| [fixed.clone(), free].concat()));
    let launchers = prop::collection::vec(
        select(vec!["sudo ", "env A=1 ", "nohup ", "timeout 9 ", "nice -n 1 ", "command "]),
        0..3,
    );
    let gaps = select(vec![" ", "\t", " \\\n ", " 2>/dev/null "]);
    let cases = (shuffled, launchers, prop::collection::vec((0..6, gaps), 8));
    let property = |(words, launchers, styles): (Vec<&str>, Vec<&str>, Vec<(i32, &str)>)| {
        let spell = |(word, (style, gap)): (&&str, &(i32, &str))| match style {
            0 => format!("'{word}'{gap}"),
            1 => format!("\"{word}\"{gap}"),
            2 => format!("\\{word}{gap}"),
            3 => format!("${{UNSET:-{word}}}{gap}"),
            4 => format!("$(printf %s {word}){gap}"),
            _ => format!("{word}{gap}"),
        };
        let line = launchers.concat() + &words.iter().zip(&styles).map(spell).collect::<String>();
        prop_assert_eq!(project.bash(&line).decision, Decided::Block, "{}", line);
        Ok(())
    };
    runner(300).run(&cases, property).unwrap();
}

#[test]
fn no_command_makes_the_gate_panic() {
    let project = Project::with(&RULES);
    let commands: Vec<_> = spellings().iter().filter_map(|row| Some(row["command"].as_str()?.to_owned())).collect();
    let noise = select(vec![
        "",
        "é",
        " ",
        "''",
        "\\",
        "-",
        "--",
        "=",
        "*",
        "[",
        "{",
        "}",
        "(",
        ")",
        "$",
        "/",
        "\u{100000}",
        "\0",
    ]);
    let cases = (
        select(commands.clone()),
        select(commands),
        any::<[prop::sample::Index; 2]>(),
        noise,
        select(vec!["Bash", "PowerShell"]),
    );
    let property = |(head, tail, cuts, noise, tool): (String, String, [prop::sample::Index; 2], &str, &str)| {
        let tail = if noise.len() % 2 == 0 { &tail } else { &head };
        let cut = |text: &str, at: prop::sample::Index| text.floor_char_boundary(at.index(text.len() + 1));
        let line = [&head[..cut(&head, cuts[0])], noise, &tail[cut(tail, cuts[1])..]].concat();
        // Left in, `/` could send a search through the whole machine.
        prop_assume!(!line.contains(" /") && !line.contains(".."));
        let status = project.call(tool, &serde_json::json!({"command": line})).reply().status;
        prop_assert!(matches!(status, 0 | 2));
        Ok(())
    };
    runner(1000).run(&cases, property).unwrap();
}

#[test]
fn a_payload_that_is_cut_short_blocks() {
    let project = Project::with(&RULES);
    let payload = r#"{"tool_name": "Bash", "tool_input": {"command": "ls \ud83d"}}"#;
    let decide = |payload: &str| project.gate().judge(payload, &GateOptions::default(), &Host).decision;
    assert_eq!(decide(payload), Decided::None);
    assert!((0..payload.len()).all(|end| decide(&payload[..end]) == Decided::Block));
}
