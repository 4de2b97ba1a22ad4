use hookproof_shell::{Launched, launch, unwrap};

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn launchers_come_off() {
    for line in [
        "tool -x",
        "env -i -u A B=1 tool -x",
        "/usr/bin/sudo -Eu deploy timeout -k 1 30 nice -n5 tool -x",
        "exec command nohup tool -x",
        "uv run --with requests --quiet tool -x",
        "uv --directory src run -- tool -x",
        "npx -y --package p tool -x",
        "aws-vault exec prod -- tool -x",
        "mise exec node@22 -- tool -x",
        "docker compose -f a.yml exec -T web tool -x",
    ] {
        let words = words(line);
        assert_eq!(words[unwrap(&words).start..], ["tool", "-x"], "{line}");
    }
}

#[test]
fn a_launcher_that_starts_nothing_stays() {
    for line in ["command -v jq", "env", "env A=1", "timeout 5", "uv sync", "sudo -l rm", "bash -n x.sh", "bash -c"] {
        assert!(launch(&words(line)).is_none(), "{line}");
    }
}

#[test]
fn shells_say_what_they_run() {
    let launched = |words: &[&str]| launch(words).unwrap().launched;
    assert_eq!(launched(&["bash", "-lc", "a; b", "_", "x"]), Launched::Script { text: "a; b".into(), parameters: 3 });
    assert_eq!(launched(&["bash", "-euo", "pipefail", "x.sh", "-c"]), Launched::File(3));
    assert_eq!(launched(&["sh", "-s", "x"]), Launched::Input);
    assert_eq!(launched(&["env", "-S", "a b", "c d"]), Launched::Script { text: "a b 'c d'".into(), parameters: 4 });
}

#[test]
fn variables_and_folders_are_reported() {
    let launch = launch(&["env", "-C", "src", "A=1", "B=", "tool"]).unwrap();
    assert_eq!((launch.directory, launch.assignments), (Some("src"), vec![("A", "1"), ("B", "")]));
}
