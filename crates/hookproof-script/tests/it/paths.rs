//! What stays tied together where paths part and meet.

use hookproof_script::{Facts, Status, Stream};

use crate::{refused, script};

/// Each status with what is on stderr then.
fn outcomes(facts: &Facts) -> Vec<(Status, String)> {
    let mut outcomes: Vec<_> =
        facts.endings.iter().map(|it| (it.status.clone(), facts.sample(it, Stream::Stderr))).collect();
    outcomes.sort_by_key(|outcome| format!("{outcome:?}"));
    outcomes.dedup();
    outcomes
}

#[test]
fn a_message_stays_with_the_status_that_follows_it() {
    for (name, text) in [
        ("a.sh", "f() { grep -q rm && { echo no >&2; return 2; }; return 0; }\nf\nrc=$?\ntrue\nexit $rc"),
        (
            "a.sh",
            "why=\ncase $(cat) in *rm*) why=no;; esac\n[ -n \"$why\" ] && echo \"$why\" >&2\n[ -z \"$why\" ] || exit 2",
        ),
        (
            "a.py",
            "import sys\ndef f(c):\n  if 'rm' in c: return False, 'no'\n  return True, ''\nok, why = f(input())\nif not ok: print(why, file=sys.stderr)\nsys.exit(0 if ok else 2)",
        ),
        (
            "a.ts",
            "const c = await Bun.stdin.text(); const why = [[/rm/, 'no']].find(([p]) => p.test(c))?.[1];\nif (why) { console.error(why); process.exitCode = 2 }",
        ),
    ] {
        let facts = script(name, text);
        assert_eq!(
            outcomes(&facts),
            [(Status::Code(0), String::new()), (Status::Code(2), "no\n".to_owned())],
            "{text}"
        );
        assert_eq!(refused(&facts), ["rm"], "{text}");
    }
}

#[test]
fn a_later_round_of_a_loop_sees_what_an_earlier_one_set() {
    let facts = script(
        "a.py",
        "import sys\nlast = ''\nfor word in input().split():\n  if last and word == '-f': sys.exit(2)\n  last = word",
    );
    assert_eq!(refused(&facts), ["-f"]);
}

#[test]
fn a_caller_sees_a_list_that_a_function_adds_to() {
    let facts = script(
        "a.py",
        "import sys\ndef f(c, found):\n  if 'rm' in c: found.append('no')\nall = []\nf(input(), all)\nsys.exit(2 if all else 0)",
    );
    assert_eq!(refused(&facts), ["rm"]);
}

#[test]
fn a_function_that_nothing_calls_leaves_no_trace() {
    assert_eq!(outcomes(&script("a.sh", "f() { echo no >&2; exit 2; }")), [(Status::Code(0), String::new())]);
}

#[test]
fn a_key_of_embedded_json_is_located_in_the_outer_file() {
    let facts = script("a.sh", "python3 -c \"import json; print(json.dumps({\\\"decision\\\": 'block'}))\"");
    let text = &facts.writes[0].text;
    assert_eq!(text.sample(), "{\"decision\":\"block\"}\n");
    assert_eq!(text.locate(2..10).map(|at| at.start), Some(45));
}
