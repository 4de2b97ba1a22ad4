//! Large, deep and senseless input.

use hookproof_script::GapKind;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{refused, script};

#[test]
fn every_check_of_a_long_script_is_found() {
    const CHECKS: usize = 400;
    let lines = |line: &str| (0..CHECKS).map(|number| line.replace('N', &number.to_string())).collect::<String>();
    for (name, text) in [
        ("a.sh", format!("c=$(cat)\n{}", lines("if echo \"$c\" | grep -q wN; then echo N >&2; exit 2; fi\n"))),
        ("a.py", format!("import sys\ndef f(c):\n{}sys.exit(f(input()))", lines("  if 'wN' in c: return 2\n"))),
        (
            "a.js",
            format!(
                "const c = await Bun.stdin.text();\n{}",
                lines("const vN = /wN/.test(c); if (vN) process.exit(2);\n")
            ),
        ),
    ] {
        let facts = script(name, &text);
        assert!(facts.is_complete(), "{name}: {:?}", facts.gaps);
        assert_eq!(refused(&facts).len(), CHECKS, "{name}");
    }
}

/// A test's thread has the same two megabytes of stack as any other.
#[test]
fn deep_nesting_is_a_gap_and_no_overflow() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(3000), close.repeat(3000));
    let chain = |line: &str| {
        (0..300).map(|n| line.replace('N', &n.to_string()).replace('M', &(n + 1).to_string())).collect::<String>()
    };
    for (name, text) in [
        ("a.sh", nested("if true; then ", "; fi")),
        ("a.sh", format!("{}f0", chain("fN() { x=$(echo | if true; then fM; fi); }\n"))),
        ("a.sh", format!("jq '{}'", nested("(", ")"))),
        ("a.sh", "x='eval \"$x\"'; eval \"$x\"".to_owned()),
        ("a.py", nested("f([", "])")),
        ("a.py", format!("{}f0(0)", chain("def fN(x):\n  try: return any(fM(y) for y in [x])\n  finally: pass\n"))),
        ("a.js", nested("(() => ", ")()")),
        ("a.js", format!("{}f0()", chain("function fN() { return [1].some(() => new Promise(fM)) }\n"))),
        ("a.js", format!("a{}", ".b()".repeat(3000))),
    ] {
        assert!(!script(name, &text).is_complete(), "{}", &text[..20]);
    }
}

#[test]
fn work_that_doubles_runs_out_of_fuel() {
    let calls: String = (0..24).map(|n| format!("def f{n}(): f{0}(); f{0}()\n", n + 1)).collect();
    assert_eq!(script("a.py", &format!("{calls}f0()")).gaps[0].kind, GapKind::Limit);
}

const SHELL: &str = "echo~printf~'%s é'~\"$x\"~${x#é}~${x//é/}~${#x}~$(cat)~x=~é~|~||~&&~;~\n~grep -e~jq~'.a | {b}'~'\"é\\(.)\"'~exit 2~eval~>&2~<<<~\
    python3 -c~read x~[[ $x =~ é ]]~((x++))~f() { x; }~f~trap~ERR~xargs -I é~-~\\é~local~`x`~set -e~env~cd";
const CODE: &str = "x~ = ~'é%s{}'~\"\\é\"~(~)~[~]~{~}~,~.~:~;~\n~ + ~ % ~ * ~ in ~2~-1~print(~console.log(~json.dumps(~input()~format(~\
    split(~slice(~append(~re.match(~/é/~=>~if ~else~require(~import sys\n~sys.exit(~...~join(~new Promise(~open(";

fn soup(words: &'static str, between: &'static str) -> impl Strategy<Value = String> {
    let words: Vec<_> = words.split('~').collect();
    prop::collection::vec(prop::sample::select(words), 0..14).prop_map(move |words| words.join(between))
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_facts_whose_spans_are_in_it(shell in soup(SHELL, " "), code in soup(CODE, "")) {
        for (name, text) in [("a.sh", &shell), ("a.py", &code), ("a.ts", &code)] {
            let facts = script(name, text);
            let spans = facts.endings.iter().map(|it| &it.at).chain(facts.writes.iter().map(|it| &it.at)).chain(facts.tests.iter().map(|it| &it.at));
            for span in spans.chain(facts.field_reads.iter().map(|it| &it.at)).chain(facts.syntax_faults.iter().map(|it| &it.at)) {
                prop_assert!(span.source.text.get(span.range()).is_some(), "{span:?} of {text:?}");
            }
        }
    }
}
