use hookproof_shell::{Construct, MAX_DEPTH, MAX_TOKENS, Problem, RedirectKind, Word, parse, quote};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn commands(line: &str) -> Vec<String> {
    let script = parse(line).unwrap_or_else(|error| panic!("{line:?}: {error}"));
    let words = |words: &[Word]| words.iter().map(Word::value).collect::<Vec<_>>().join(" ");
    script.simple_commands().iter().map(|command| words(&command.words)).collect()
}

#[test]
fn a_command_is_found_wherever_it_is_nested() {
    for line in [
        "a; x y",
        "a &&\n x y || b",
        "a |& x y &",
        "! x y",
        "( (x y) )",
        "((a); x y)",
        "{ x y; } >log",
        "time { x y; }",
        "if a; then b; elif x y; then c; else d; fi",
        "until a; do x y; done <f",
        "for i in a b\ndo x y\ndone",
        "for ((i=0; i<$(x y); i++)) { a; }",
        "case $a in (b|c) d;; *) x y;& e) esac",
        "a $(case b in c) x y;; esac)",
        "f() { x y; }",
        "function f\n{ x y; }",
        "a \"$(b \"$(c \"$(x y)\")\")\"",
        "a `b \\`x y\\``",
        "a ${b:-$(x y)}",
        "a \"${b:-'$(x y)'}\"",
        "a $((1 + $(x y)))",
        "a ${ x y; }",
        "a <(x y) >(b)",
        "a < <(x y)",
        "a=(b $(x y))",
        "declare -a a=(b\n$(x y))",
        "[[ $a =~ ^(b|c d)$ && -n $(x y) ]]",
        "a <<E\n$(x y)\nE",
        "a <<-E | x y\n\tb\n\tE",
        "a <<A <<'B'\n1\nA\n2\nB\nx y",
        "a \"$(cat <<'E'\ndon't )\nE\n)\"; x y",
        "a $(cat <<E\nb\nE); x y",
        "A=1 B[2]+=3 >f x 2>&1 y",
        "\\x \\\n 'y' # z",
        "$'\\x78' \"\"y\r\n",
        "a !(b|c) @(d); x y",
        "a#b; x y",
    ] {
        assert!(commands(line).contains(&"x y".to_owned()), "{line:?} gave {:?}", commands(line));
    }
}

#[test]
fn text_is_not_a_command() {
    for line in
        ["a '$(x)'", "a \"\\$(x)\"", "a # ; x", "a <<'E'\n$(x)\nE", "a <<\\E\n`x`\nE", "a <<E\nx\n E\nx", "a \\; x"]
    {
        assert_eq!(commands(line).len(), 1, "{line:?}");
    }
}

#[test]
fn a_command_keeps_its_parts() {
    let script = parse("A='1 2' git \"$B\"/c 'd'* 2>>log <<E # note\n$C\nE\n").unwrap();
    let command = script.simple_commands()[0];
    assert_eq!(command.raw, "A='1 2' git \"$B\"/c 'd'* 2>>log <<E");
    assert_eq!((command.assignments[0].name.as_str(), command.assignments[0].value.value()), ("A", "1 2".into()));
    assert_eq!((command.words[1].raw.as_str(), command.words[1].value()), ("\"$B\"/c", "$B/c".into()));
    assert!(command.words[1].has_expansion() && !command.words[1].has_substitution() && command.words[2].has_glob());
    assert_eq!((command.redirects[0].descriptor, command.redirects[0].kind), (Some(2), RedirectKind::Append));
    assert_eq!(command.redirects[1].body().unwrap().value(), "$C\n");
    use Construct::*;
    assert_eq!(Vec::from_iter(script.constructs()), [Variable, Assignment, Glob, Redirect, HereDocument]);
}

#[test]
fn broken_lines_are_errors() {
    for line in
        ["a '", "a \"", "a `b", "a $(b", "a ${b", "(a", "a)", "a &&", "| a", "a ;; b", "if a; then b", "a >", "fi"]
    {
        assert!(parse(line).is_err(), "{line:?}");
    }
    assert_eq!(parse("a\nb 'c").unwrap_err().to_string(), "a closing `'` is missing (line 2)");
}

#[test]
fn limits_give_errors() {
    for opener in ["$(", "( ", "{ ", "${a:-", "\"$(", "if ", "f() ", "a=(", "case a in a) ", "<(", "$(cat <<E\n"] {
        assert_eq!(parse(&opener.repeat(MAX_DEPTH * 50)).unwrap_err().problem, Problem::TooDeep, "{opener}");
    }
    for unit in ["a ", "a;", "$a", "a'b'"] {
        assert_eq!(parse(&unit.repeat(MAX_TOKENS + 1)).unwrap_err().problem, Problem::TooLarge, "{unit}");
    }
}

fn token() -> impl Strategy<Value = &'static str> {
    let tokens = "a é = $ ${ $( $(( ( ) )) { } [[ ]] =~ ' \" ` \\ $' < > << <<- <( & && | ; ;; # ! * [ ] 2 \
        if then fi for in do done case esac function time E";
    prop::sample::select(tokens.split(' ').chain([" ", " ", "\n", "\r", "\t"]).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_line_parses_or_names_a_place(tokens in prop::collection::vec(token(), 0..16)) {
        let line = tokens.concat();
        if let Err(error) = parse(&line) {
            prop_assert!(line.is_char_boundary(error.offset));
        }
    }

    #[test]
    fn a_quoted_word_reads_back(tokens in prop::collection::vec(token(), 0..8)) {
        let word = tokens.concat();
        let script = parse(&format!("a {}", quote(&word))).unwrap();
        prop_assert_eq!(script.simple_commands()[0].words[1].literal(), Some(word));
    }
}
