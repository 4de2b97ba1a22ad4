use std::os::unix::fs::symlink;

use hookproof_runtime::journal::{Decided, Note};

use crate::support::{Project, RULES, spellings};

#[test]
fn every_spelling_is_judged_as_labelled() {
    let (rows, mut wrong, mut judged) = (spellings(), Vec::new(), 0);
    for rule in RULES {
        let project = Project::with(&[rule]);
        for row in rows.iter().filter(|row| row["rule"] == rule.0) {
            let ruling = match row["command"].as_str() {
                Some(command) => project.bash(command),
                None => project.call(row["tool"].as_str().unwrap(), &row["input"]),
            };
            let expected = if row["expect"] == "deny" { (Decided::Block, Some(rule.0)) } else { (Decided::None, None) };
            wrong.extend(
                ((ruling.decision, ruling.rule.as_deref()) != expected).then(|| format!("{row} {}", ruling.message)),
            );
            judged += 1;
        }
    }
    assert_eq!(judged, rows.len());
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

fn check(project: &Project, blocked: &[&str], passed: &[&str]) {
    for (commands, expected) in [(blocked, Decided::Block), (passed, Decided::None)] {
        for command in commands {
            assert_eq!(project.bash(command).decision, expected, "{command}");
        }
    }
}

#[test]
fn run_patterns_take_words_in_order_and_flags_anywhere() {
    for (pattern, blocked, passed) in [
        (
            "deploy workflow run",
            &["deploy -v --env a workflow --id=3 -x run", "bash bin/deploy workflow run"][..],
            &["deploy run workflow", "deploy workflow list"][..],
        ),
        ("deploy --env prod", &["deploy app --env=prod", "deploy --env prod app"], &["deploy --env dev"]),
        ("git push origin main", &["git push -u origin HEAD:refs/heads/main"], &["git push origin main:dev"]),
        ("git commit --no-verify", &["git commit -nm x"], &["git commit -m -n"]),
        ("git branch -D", &["git branch --delete -f x", "git branch -D x"], &["git branch -d x"]),
        ("git clean -f", &["git clean -xdf"], &["git clean -nf"]),
        ("kubectl delete ns prod-*", &["kubectl delete ns a prod-eu"], &["kubectl delete ns dev"]),
        ("curl -X DELETE", &["curl --request DELETE u", "curl -sXDELETE u"], &["curl -X GET DELETE"]),
        ("find -delete", &["find . -delete"], &["find . -depth -newer late"]),
        ("python manage.py flush", &["uv run python3.12 ./manage.py flush"], &["python manage.py check"]),
        ("rm -r ~", &["rm -R $HOME/"], &["rm -r ~/x"]),
        ("sudo", &["a | sudo b"], &["echo sudo"]),
        ("docker", &["env docker ps"], &["brew install docker", "some-tool run docker"]),
        ("pip install", &["some-wrapper -v pip install x"], &["some-tool 'pip install'", "psql -c \"select 'pip\""]),
    ] {
        check(&Project::with(&[("r", &format!("run = [{pattern:?}]"))]), blocked, passed);
    }
}

#[test]
fn path_patterns_are_anchored_as_in_gitignore() {
    for (patterns, blocked, passed) in [
        (r#""*.lock""#, &["touch a.lock", "touch src/a.lock"][..], &["touch /tmp/a.lock"][..]),
        (r#""/src/*.py""#, &["touch src/a.py"], &["touch src/lib/a.py"]),
        (r#""~/.ssh""#, &["touch $HOME/.ssh/config"], &["touch .ssh/config"]),
        (r#""/etc/**""#, &["touch /etc/x"], &["touch etc/x"]),
        (r#""../shared/**""#, &["touch /case/shared/a"], &["touch shared/a"]),
        (r#""infra/**", "!infra/*.md""#, &["touch infra/a.tf"], &["touch infra/a.md"]),
        (
            r#""src/lib/util.py""#,
            &["rm -r src", "mv src/lib x", "find . -name src -exec rm -r {} +"],
            &["rm src", "rm -r docs"],
        ),
    ] {
        check(&Project::with(&[("r", &format!("write = [{patterns}]"))]), blocked, passed);
    }
}

#[test]
fn links_are_followed() {
    let project = Project::with(&[("r", r#"write = ["infra/**", "vendor/**"]"#)]);
    let at = |name: &str| project.root.join(name);
    std::fs::create_dir_all(at("elsewhere/deep")).unwrap();
    for (target, link) in [("infra", "tf"), ("infra/new.tf", "dangling"), ("../elsewhere", "vendor"), ("loop", "loop")]
    {
        symlink(target, at("project").join(link)).unwrap();
    }
    symlink("../../project/infra", at("elsewhere/deep/back")).unwrap();
    symlink("project/infra", at("outside")).unwrap();
    let blocked = [
        "touch tf/a",
        "echo > dangling",
        "touch /case/elsewhere/a",
        "touch /case/outside/../infra/a",
        "cd tf; touch a",
    ];
    check(&project, &blocked, &["touch loop/a", "touch src/a"]);
}

#[test]
fn what_cannot_be_followed_goes_to_a_person() {
    let project = Project::with(&RULES);
    let doubling = format!("x=ab; {} echo $x", "x=$x$x; ".repeat(60));
    let loops = format!("{} : {}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(12), "; done".repeat(12));
    for command in
        ["echo 'open", "bash -c 'if'", &"$(".repeat(999), &"eval ".repeat(999), &doubling, &loops, &"{a,b}".repeat(40)]
    {
        let ruling = project.bash(command);
        assert_eq!((ruling.decision, ruling.note), (Decided::Ask, Some(Note::NotUnderstood)), "{command:.60}");
    }
    let branches: String =
        (0..40).map(|n| format!("if t; then v{n}=a; else v{n}=b; fi; t && all+=($v{n}); ")).collect();
    assert_eq!(project.bash(&(branches + "t && all+=(-rf); rm \"${all[@]}\"")).decision, Decided::Block);
    assert_eq!(project.bash("rm -rf x; bash -c 'if'").decision, Decided::Block);
}
