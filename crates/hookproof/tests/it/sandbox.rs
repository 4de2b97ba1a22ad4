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

/// What that hook printed.
fn said(trace: &Value) -> String {
    trace["handlers"][0]["answer"]["reason"].as_str().unwrap_or_default().to_owned()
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
        assert_eq!(said(trace), "a\nb\nc\nd\n/case/project", "{method}");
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
    under_each_method(&world, &variables, |method, trace| assert_eq!(said(trace), "plain red", "{method}"));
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
        assert_eq!((said(trace).as_str(), reached()), ("tried", [false; 4]), "{method}");
    });
    world.run(&["fire", "PreToolUse", "--no-sandbox"]);
    assert_eq!(reached(), [true; 4]);
}

#[test]
fn standard_input_is_still_a_socket() {
    let world = with_hook("cat /dev/stdin || echo unopenable; grep -o PreToolUse");
    under_each_method(&world, &[], |method, trace| {
        assert!(method == "seatbelt" || said(trace) == "unopenable\nPreToolUse", "{method}: {trace}");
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

#[test]
fn other_processes_are_neither_read_nor_signalled() {
    let mut bystander = std::process::Command::new("/bin/sleep").arg("600").env("NOTE", "made-up").spawn().unwrap();
    let id = bystander.id();
    let world = with_hook(&format!("grep -ao made-up /proc/{id}/environ; kill -0 {id} && echo reached; echo tried"));
    let seen = std::sync::Mutex::new(Vec::new());
    under_each_method(&world, &[], |method, trace| seen.lock().unwrap().push((method.to_owned(), said(trace))));
    let unconfined = said(&world.run(&["fire", "PreToolUse", "--no-sandbox", "--format", "json"]).json());
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert!(unconfined.ends_with("reached\ntried"), "{unconfined}");
    for (method, said) in seen.into_inner().unwrap() {
        // Landlock keeps signals in only from Linux 6.12.
        assert!(said == "tried" || method == "landlock" && said == "reached\ntried", "{method}: {said}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_abstract_socket_is_not_reached() {
    use std::os::linux::net::SocketAddrExt;
    let name = format!("hookproof-test-{}", std::process::id());
    let server = UnixListener::bind_addr(&std::os::unix::net::SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    server.set_nonblocking(true).unwrap();
    let world = with_hook(&format!(
        r#"python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("\0{name}")'; echo tried"#
    ));
    under_each_method(&world, &[], |method, trace| {
        assert!(said(trace) == "tried" && server.accept().is_err(), "{method}")
    });
    world.run(&["fire", "PreToolUse", "--no-sandbox"]);
    assert!(server.accept().is_ok());
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_that_a_hook_leaves_running_is_ended() {
    let seconds = format!("600.{}", std::process::id());
    let world = with_hook(&format!("setsid sleep {seconds} </dev/null >/dev/null 2>&1 & sleep 0.1; echo started"));
    under_each_method(&world, &[], |method, trace| {
        let lines = std::fs::read_dir("/proc").unwrap().flatten().map(|it| std::fs::read(it.path().join("cmdline")));
        let is_left = lines.flatten().any(|line| line == format!("sleep\0{seconds}\0").as_bytes());
        assert!(said(trace) == "started" && !is_left, "{method}");
    });
}

#[test]
fn links_lead_to_no_write_and_to_no_credential() {
    let world = with_hook(
        "echo new > out; echo new > ~/notes; echo new > node_modules/a; ln \"$MARKS\" hard && echo new > hard
         cat keys/id ~/keys/id; git init -q . && git add kept && echo staged",
    );
    let kept = ["marks", "home/notes", "project/node_modules/a", "project/kept"];
    for name in kept {
        world.write(name, "old");
    }
    world.write("home/.ssh/id", "made-up secret");
    for (target, link) in [("marks", "project/out"), ("home/.ssh", "project/keys"), ("home/.ssh", "home/keys")] {
        std::os::unix::fs::symlink(world.path(target), world.path(link)).unwrap();
    }
    under_each_method(&world, &[], |method, trace| {
        assert_eq!(said(trace), "staged", "{method}");
        assert_eq!(kept.map(|name| world.read(name)), ["old"; 4], "{method}");
        assert!(!world.path("project/.git").exists(), "{method}");
    });
}

#[test]
fn an_http_hook_is_neither_redirected_nor_sent_to_a_proxy() {
    let [declared, other] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [url, elsewhere] = [&declared, &other].map(|server| format!("http://{}/", server.local_addr().unwrap()));
    let redirect = format!("HTTP/1.1 302 Found\r\nlocation: {elsewhere}\r\ncontent-length: 0\r\n\r\n");
    std::thread::spawn(move || {
        let (mut stream, _) = declared.accept().unwrap();
        stream.write_all(redirect.as_bytes()).unwrap();
        stream.read_to_end(&mut Vec::new()).ok();
    });
    other.set_nonblocking(true).unwrap();
    let world = World::new();
    world.settings(&hooks("PreToolUse", "", &[json!({"type": "http", "url": url, "timeout": 5})]));
    let mut command = world.command(&["fire", "PreToolUse"]);
    let ran = world.finish(command.env("HTTP_PROXY", &elsewhere).env("ALL_PROXY", &elsewhere), "");
    assert!(ran.stdout.contains("302") && other.accept().is_err(), "{ran:?}");
}

#[test]
fn prove_and_test_leave_nothing_either() {
    let world = World::new();
    let script = "#!/bin/sh\necho ran >> \"$MARKS\"; echo ran >> ~/log; echo ran >> log\n\
        case $(cat) in *'rm -rf'*) echo 'blocked: no deleting' >&2; exit 2;; esac\n";
    world.script("project/.claude/hooks/guard.sh", script).write("tmp/.keep", "");
    world.script("project/.claude/hooks/block-unregistered.sh", script);
    world.settings(&hooks("PreToolUse", "Bash", &[json!(".claude/hooks/guard.sh")]));
    let case = "[[test]]\nname = 'a'\nsetup = 'echo ran > log'\nbash = 'rm -rf a'\nexpect = 'block'\n";
    world.write("project/.claude/hookproof.toml", case);
    for (method, (command, seen)) in
        METHODS.into_iter().flat_map(|it| [(it, ("prove", "refuses")), (it, ("test", "✓"))])
    {
        let mut command = world.command(&[command]);
        let ran = world.finish(command.env("HOOKPROOF_SANDBOX", method).env("TMPDIR", world.path("tmp")), "");
        assert!(ran.stdout.contains(seen) || ran.stderr.contains("there is no sandbox"), "{method}: {ran:?}");
        assert_eq!(["marks", "home/log", "project/log"].map(|name| world.read(name)), [""; 3], "{method}");
        assert_eq!(std::fs::read_dir(world.path("tmp")).unwrap().count(), 1, "{method} left a temporary folder");
    }
}
