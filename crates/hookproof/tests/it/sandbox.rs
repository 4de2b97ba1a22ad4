//! What a hook can and cannot reach, under each method of confinement that this machine has.

use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener};

use serde_json::{Value, json};

use crate::support::{World, hooks};

const METHODS: [&str; 5] = ["bubblewrap", "bubblewrap-mount", "bubblewrap-copy", "landlock", "seatbelt"];

/// Fires an event under each method that works here, and hands `judge` the method and the trace.
fn under_each_method(world: &World, variables: &[(&str, &str)], judge: impl Fn(&str, &Value)) {
    let mut worked = 0;
    for method in METHODS {
        let mut command = world.command(&["fire", "PreToolUse", "--format", "json"]);
        let ran = world.finish(command.env("HOOKPROOF_SANDBOX", method).envs(variables.iter().copied()), "");
        if !ran.stderr.contains("there is no sandbox") {
            judge(method, &ran.json());
            worked += 1;
        }
    }
    assert!(worked > 0, "these tests need a sandbox: install bubblewrap");
}

/// A world whose one hook runs this script and then refuses, so that what it printed is what Claude is told.
fn with_hook(script: &str) -> World {
    let world = World::new();
    world.script("project/hook.sh", &format!("#!/bin/bash\nexec >&2 2>/dev/null\n{script}\nexit 2\n"));
    world.settings(&hooks("PreToolUse", "Bash", &[json!("\"$CLAUDE_PROJECT_DIR\"/hook.sh")]));
    world
}

#[test]
fn writes_work_and_none_outlasts_the_run() {
    let world = with_hook(
        "echo a >> log.txt; cat log.txt; rm kept.txt; echo b > ~/.claude/hook.log; cat ~/.claude/hook.log
         mkdir -p ~/.cache/tool && echo c; mktemp >/dev/null && echo d; echo x > \"$MARKS\"; chmod 600 \"$MARKS.old\"; echo \"$PWD\"",
    );
    world
        .write("project/kept.txt", "x")
        .write("home/.claude/CLAUDE.md", "")
        .write("marks.old", "")
        .chmod("marks.old", 0o644);
    under_each_method(&world, &[], |method, trace| {
        assert_eq!(trace["handlers"][0]["answer"]["reason"], json!("a\nb\nc\nd\n/case/project"), "{method}");
        assert_eq!(world.read("project/kept.txt"), "x", "{method}");
        for name in ["project/log.txt", "home/.claude/hook.log", "home/.cache", "marks"] {
            assert!(!world.path(name).exists(), "{method} left {name}");
        }
        assert_eq!(world.path("marks.old").metadata().unwrap().permissions().mode() & 0o777, 0o644, "{method}");
    });
}

#[test]
fn credentials_are_out_of_reach() {
    let world = with_hook(
        "cat ~/.ssh/id ~/.netrc ~/.claude/.credentials.json ~/plain; echo \"$GITHUB_TOKEN$DATABASE_URL$COLOUR\"",
    );
    for name in [".ssh/id", ".netrc", ".claude/.credentials.json"] {
        world.write(&format!("home/{name}"), "made-up secret");
    }
    world.write("home/plain", "plain ");
    let variables = [("GITHUB_TOKEN", "made-up"), ("DATABASE_URL", "postgres://u:made-up@db"), ("COLOUR", "red")];
    under_each_method(&world, &variables, |method, trace| {
        assert_eq!(trace["handlers"][0]["answer"]["reason"], json!("plain red"), "{method}")
    });
}

#[test]
fn no_socket_of_the_machine_is_reached() {
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let ports = [tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port()];
    let world = with_hook(&format!(
        r#"echo x >/dev/tcp/127.0.0.1/{}; echo x >/dev/udp/127.0.0.1/{}
        perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, pack_sockaddr_un("$ENV{{MARKS}}.stream"));
          socket(D, AF_UNIX, SOCK_DGRAM, 0); send(D, "x", 0, pack_sockaddr_un("$ENV{{MARKS}}.datagram")); print "tried"'"#,
        ports[0], ports[1]
    ));
    let (stream, datagram) = (
        UnixListener::bind(world.path("marks.stream")).unwrap(),
        UnixDatagram::bind(world.path("marks.datagram")).unwrap(),
    );
    for set in [
        tcp.set_nonblocking(true),
        udp.set_nonblocking(true),
        stream.set_nonblocking(true),
        datagram.set_nonblocking(true),
    ] {
        set.unwrap();
    }
    let reached = || {
        [
            tcp.accept().is_ok(),
            udp.recv(&mut [0; 8]).is_ok(),
            stream.accept().is_ok(),
            datagram.recv(&mut [0; 8]).is_ok(),
        ]
    };
    under_each_method(&world, &[], |method, trace| {
        assert_eq!((&trace["handlers"][0]["answer"]["reason"], reached()), (&json!("tried"), [false; 4]), "{method}");
    });
    world.run(&["fire", "PreToolUse", "--no-sandbox"]);
    assert_eq!(reached(), [true; 4]);
}

#[test]
fn standard_input_is_still_a_socket() {
    let world = with_hook("cat /dev/stdin || echo unopenable; grep -o PreToolUse");
    under_each_method(&world, &[], |method, trace| {
        assert!(
            method == "seatbelt" || trace["handlers"][0]["answer"]["reason"] == json!("unopenable\nPreToolUse"),
            "{method}: {trace}"
        );
    });
}

#[test]
fn an_http_hook_reaches_only_this_machine() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/policy", server.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = server.accept().unwrap();
        let body = r#"{"decision":"block","reason":"no"}"#;
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream.read_to_end(&mut Vec::new()).ok();
    });
    let world = World::new();
    world.settings(&hooks(
        "PreToolUse",
        "",
        &[json!({"type": "http", "url": url}), json!({"type": "http", "url": "http://hook.invalid/"})],
    ));
    let ran = world.run(&["fire", "PreToolUse", "--format", "json"]);
    assert_eq!(ran.json()["decision"], "block");
    assert!(ran.stdout.contains("the sandbox lets no request leave this machine"), "{ran:?}");
}

#[test]
fn an_answer_that_the_sandbox_may_have_caused_says_so() {
    let world = with_hook("[ -n \"$DEPLOY_TOKEN\" ] || echo 'DEPLOY_TOKEN is not set'");
    let ran = world.finish(world.command(&["fire", "PreToolUse"]).env("DEPLOY_TOKEN", "made-up"), "");
    assert!(ran.stdout.contains("it uses DEPLOY_TOKEN, which the sandbox keeps from it"), "{ran:?}");
}

#[test]
fn with_no_sandbox_to_be_had_nothing_runs() {
    let world = with_hook("echo ran > \"$MARKS\"");
    let ran = world.finish(world.command(&["fire", "PreToolUse"]).env("HOOKPROOF_SANDBOX", "absent"), "");
    assert_eq!((ran.status, world.read("marks").as_str()), (3, ""));
    assert!(ran.stderr.contains("--no-sandbox"), "{ran:?}");
}
