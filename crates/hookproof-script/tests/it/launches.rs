//! From a handler's command to the code that it runs.

use hookproof_script::{Command, GapKind, Reach, SyntaxFaultKind};

use crate::{read, refused};

const GUARD: &[u8] = b"import json, sys\nif 'rm' in json.load(sys.stdin)['tool_input']['command']: sys.exit(2)\n";

#[test]
fn launchers_are_seen_through() {
    for command in [
        "python3 hooks/guard.py",
        "cd \"$CLAUDE_PROJECT_DIR\"/hooks && exec python3.12 -u guard.py",
        "env A=1 timeout 5 uv run --quiet \"${CLAUDE_PROJECT_DIR:-.}/hooks/guard.py\"",
        "cat | sh -c 'python3 \"$(git rev-parse --show-toplevel)/hooks/guard.py\"'",
        "P=$(command -v python3 || command -v python); \"$P\" -m hooks.guard",
        "for f in hooks/*.py; do python3 \"$f\" || exit $?; done",
        "hookproof wrap --name guard -- python3 hooks/guard.py",
    ] {
        assert_eq!(refused(&read(Command::Shell(command), &[("hooks/guard.py", GUARD)])), ["rm"], "{command}");
    }
}

#[test]
fn exec_form_replaces_only_the_braced_variable() {
    let facts = |path: &str| read(Command::Exec("python3", &[path.to_owned()]), &[("guard.py", GUARD)]);
    assert_eq!(refused(&facts("${CLAUDE_PROJECT_DIR}/guard.py")), ["rm"]);
    assert!(matches!(facts("$CLAUDE_PROJECT_DIR/guard.py").gaps[0].kind, GapKind::Unreadable(_)));
}

#[test]
fn a_word_tells_how_it_is_written() {
    let facts = read(Command::Shell("python3 a.py; [ -f b.py ] && python3 $CLAUDE_PROJECT_DIR/b.py"), &[]);
    let [first, second] = &facts.launches[..] else { panic!("{:?}", facts.launches) };
    assert!(first.target().relative && !first.guarded);
    assert!(!second.target().relative && second.guarded);
    let expansion = &second.target().expansions[0];
    assert_eq!((expansion.at.text(), expansion.quoted), ("$CLAUDE_PROJECT_DIR", false));
}

#[test]
fn every_file_that_is_reached_is_listed() {
    let files: [(&str, &[u8]); 4] = [
        ("run.sh", b". \"$(dirname \"$0\")/lib.sh\"\ncheck\n"),
        ("lib.sh", b"check() { node \"${BASH_SOURCE%/*}/main.js\"; }\n"),
        ("main.js", b"require('./rules');\n"),
        ("rules/index.js", b""),
    ];
    let facts = read(Command::Shell("bash run.sh"), &files);
    let reached: Vec<_> = facts.files.iter().map(|file| file.reach).collect();
    assert_eq!(reached, [Reach::Run, Reach::Sourced, Reach::Run, Reach::Imported]);
}

#[test]
fn what_cannot_be_read_is_a_gap() {
    for (command, bytes) in [("pwsh -File a.ps1", &b"exit 2"[..]), ("./a.ps1", b"\x7fELF\0\0"), ("policyd check", b"")]
    {
        assert!(!read(Command::Shell(command), &[("a.ps1", bytes)]).is_complete(), "{command}");
    }
}

#[test]
fn bash_syntax_is_a_fault_only_under_sh() {
    let faults = |command| read(Command::Shell(command), &[("a", b"cat <<< x\n")]).syntax_faults;
    assert_eq!(faults("sh a")[0].kind, SyntaxFaultKind::Bashism { construct: "<<<", fatal: true });
    assert!(faults("bash a").is_empty());
}

#[test]
fn a_mark_carriage_returns_and_stray_bytes_leave_spans_exact() {
    let text = b"\xef\xbb\xbf# caf\xe9\r\nimport sys\r\nif 'rm' in sys.stdin.read():\r\n    sys.exit(2)\r\n";
    let facts = read(Command::Shell("python3 'my hook.py'"), &[("my hook.py", text)]);
    let literal = facts.endings.iter().find_map(|ending| ending.literal.as_ref()).expect("an exit");
    assert_eq!((refused(&facts), &text[literal.range()]), (vec!["rm"], &b"2"[..]));
}
