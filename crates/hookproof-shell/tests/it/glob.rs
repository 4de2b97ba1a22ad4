use hookproof_shell::Relation::{Above, Covered, Unrelated};
use hookproof_shell::{Glob, GlobError, wildcard_matches};

#[test]
fn wildcards() {
    for (pattern, text) in
        [("*", ""), ("a*b*c", "aébbc"), ("?.[a-c]", "é.b"), ("[!a]", "b"), ("[]]", "]"), (r"\*", "*")]
    {
        assert!(wildcard_matches(pattern, text), "{pattern} {text}");
    }
    for (pattern, text) in [("?", ""), ("a*b", "abc"), ("[!a]", "a"), (r"\*", "a"), ("[", "a")] {
        assert!(!wildcard_matches(pattern, text), "{pattern} {text}");
    }
    assert!(!wildcard_matches(&"*a".repeat(50), &("a".repeat(200) + "b")));
}

#[test]
fn paths() {
    for (pattern, path, expected) in [
        ("infra/**", "infra/a/b.tf", Covered),
        ("infra/**", "infra", Covered),
        ("infra/**", "", Above),
        ("infra/**", "docs/infra/a", Unrelated),
        ("infra/**", "infrastructure", Unrelated),
        (r"infra\prod", "infra/prod/a", Covered),
        ("infra/", "docs/infra/a", Covered),
        ("./a.txt", "docs/a.txt", Unrelated),
        ("**/.env", ".env", Covered),
        ("**/.env", "a/.env.example", Above),
        ("*.{pem,key}", "a/b.key", Covered),
        ("src/*.rs", "src/a/b.rs", Unrelated),
        ("a/**/b/*.c", "a/x/b/y/b/z.c", Covered),
        ("app/[id]/*", "app/[id]/page.tsx", Covered),
    ] {
        assert_eq!(Glob::new(pattern).unwrap().relation(path), expected, "{pattern} {path}");
    }
}

#[test]
fn bad_patterns_are_named() {
    assert_eq!(Glob::new(" "), Err(GlobError::Empty));
    assert_eq!(Glob::new("a/[b"), Err(GlobError::Unclosed('[')));
    assert_eq!(Glob::new(&"{a,b}".repeat(30)), Err(GlobError::TooManyAlternatives));
}
