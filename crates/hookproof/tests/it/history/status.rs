use serde_json::{Value, json};

use super::{GATE, HOUR, Session, age, column, fields, guarded, register, status_of};
use crate::support::{World, hooks};

const HOOKPROOF: &str = env!("CARGO_BIN_EXE_hookproof");

fn kinds(world: &World) -> Value {
    column(&status_of(world, &[])["problems"], "kind")
}

#[test]
fn it_totals_a_hook_and_names_the_calls_that_got_through() {
    let (world, mut session) = (guarded(1), Session::began("a", HOUR));
    session.bash("ls").ran().call("Read", json!({"file_path": "/x"})).ran();
    session.bash("rm -rf one").hook(GATE, 1, "no deleting here").ran();
    session.bash("rm -rf two").hook(GATE, 1, "no deleting here").result("Exit code 1", true);
    session.bash("rm -rf held").hook(GATE, 1, "no deleting here").result("The user doesn't want to proceed", true);
    session.bash("rm -rf blocked").blocked(GATE, "no deleting here").save(&world);
    let status = status_of(&world, &[]);
    assert_eq!(
        fields(&status["problems"][0], "kind count file line"),
        json!(["got-through", 2, ".claude/settings.json", 9])
    );
    assert_eq!(column(&status["problems"][0]["calls"], "command"), json!(["rm -rf two", "rm -rf one"]));
    let hook = &status["hooks"][0];
    assert_eq!(
        fields(hook, "expected runs no_evidence did_not_run blocks errors discarded"),
        json!([5, 4, 1, 0, 1, 3, 3])
    );
    assert_eq!(hook["latency"], json!({"timed_runs": 3, "median_ms": 40, "p95_ms": 50, "total_ms": 120}));
    let ran = world.run(&["status"]);
    assert!(ran.status == 1 && ran.stdout.contains("2 calls went ahead after gate.sh tried to refuse"), "{ran:?}");
    assert!(world.run(&["list"]).stdout.contains("last ran: 59 min ago"));
    assert_eq!(world.run(&["status", "--since", "10m"]).status, 0);
    assert!(world.run(&["status", "--since", "soon"]).stderr.contains("not an age or a date"));
}

#[test]
fn silence_is_no_evidence_and_earlier_calls_do_not_count() {
    let world = guarded(2);
    Session::began("before", 48 * HOUR).bash("ls").ran().save(&world);
    Session::began("after", HOUR).bash("ls").ran().save(&world);
    let status = status_of(&world, &[]);
    assert_eq!(fields(&status["hooks"][0], "state expected no_evidence did_not_run"), json!(["no-evidence", 1, 1, 0]));
    let ran = world.run(&["status"]);
    assert!(ran.status == 0 && ran.stdout.contains("--debug"), "{ran:?}");
    // A run shows that the hook is older than its file's last edit.
    Session::began("oldest", 72 * HOUR).bash("rm -rf x").blocked(GATE, "no deleting here").save(&world);
    assert_eq!(status_of(&world, &[])["hooks"][0]["expected"], 3);
}

#[test]
fn a_gate_that_logs_is_not_taken_to_refuse() {
    let (world, mut session) = (guarded(2), Session::began("a", HOUR));
    for logged in ["checking: git log --grep blocked", "blocked: 0", "ok"] {
        session.bash("ls").hook(GATE, 0, logged).ran();
    }
    session.save(&world);
    assert_eq!(kinds(&world), json!([]));
}

#[test]
fn a_wrapped_hook_that_goes_silent_is_told_from_one_that_runs() {
    let world = World::new();
    register(&world, &hooks("PreToolUse", "Bash", &[format!("{HOOKPROOF} wrap --name audit -- true").into()]));
    let mut session = Session::began("a", 10);
    session.bash("first").ran().save(&world);
    let payload = json!({"hook_event_name": "PreToolUse", "session_id": "a", "tool_use_id": "toolu_1", "tool_name": "Bash", "cwd": world.path("project")});
    let mut wrap = world.command(&["wrap", "--name", "audit", "--", "true"]);
    assert_eq!(world.finish(wrap.env("CLAUDE_PROJECT_DIR", world.path("project")), &payload.to_string()).status, 0);
    let status = status_of(&world, &[]);
    assert_eq!(
        (&status["problems"], fields(&status["hooks"][0], "runs sources")),
        (&json!([]), json!([1, ["journal"]]))
    );

    // A fork repeats the call under an id that the journal does not know.
    world.write(&Session::began("fork", 0).file(&world), session.text(&world));
    assert_eq!(fields(&status_of(&world, &[])["hooks"][0], "expected runs no_evidence"), json!([1, 1, 0]));

    session.wait(HOUR).bash("second").ran().save(&world);
    let status = status_of(&world, &[]);
    assert_eq!(fields(&status["problems"][0], "kind count"), json!(["silent", 1]));
    assert_eq!(column(&status["problems"][0]["calls"], "command"), json!(["second"]));
    assert_eq!(fields(&status["hooks"][0], "expected runs did_not_run no_evidence"), json!([2, 1, 1, 0]));
}

#[test]
fn a_session_that_missed_an_edit_is_told_to_restart() {
    let world = guarded(2);
    age(&world, "project/.claude/settings.json", HOUR);
    let mut session = Session::began("a", 2 * HOUR);
    session.bash("ls").hook("old.sh", 0, "ok").ran().save(&world);
    assert_eq!(kinds(&world), json!([]));
    session.wait(HOUR + 60).bash("ls").hook("old.sh", 0, "ok").ran().save(&world);
    assert_eq!(kinds(&world), json!(["missed-edit"]));
    // It runs in a newer session too, so it comes from somewhere else, such as --settings.
    Session::began("b", 60).bash("ls").hook("old.sh", 0, "ok").ran().save(&world);
    assert_eq!(kinds(&world), json!([]));

    world.settings(&hooks("PreToolUse", "Bash", &[format!("{HOOKPROOF} gate").into()]));
    age(&world, "project/.claude/settings.json", HOUR);
    std::fs::remove_file(world.path(Session::began("b", 0).file(&world))).unwrap();
    Session::began("a", 2 * HOUR).wait(HOUR + 60).bash("ls").ran().save(&world);
    assert_eq!(kinds(&world), json!(["missed-edit"]));
}

#[test]
fn a_sessions_debug_log_shows_runs_absences_and_slow_prompts() {
    let world = World::new();
    let mut settings = hooks("PreToolUse", "Bash", &["true".into(), "false".into()]);
    settings["hooks"]["UserPromptSubmit"] = json!([{"hooks": [{"type": "command", "command": "sleep 2"}]}]);
    register(&world, &settings);
    let mut session = Session::began("a", HOUR);
    let mut log =
        format!("{} [DEBUG] Hooks: UserPromptSubmit [sleep 2] finished with status 0 (2000ms)\n", session.wait(2).time);
    let time = session.bash("ls").wait(1).time;
    log += &format!("{time} [DEBUG] Hooks: PreToolUse:Bash [true] finished with status 0 (3ms)\n");
    log += &format!("{time} [INFO] [Stall] tool_dispatch_start tool=Bash toolUseId=toolu_1 permissionDecisionMs=1\n");
    session.ran().save(&world);
    world.write("home/.claude/debug/a.txt", log);
    let status = status_of(&world, &[]);
    assert_eq!(column(&status["hooks"], "state"), json!(["ran", "ran", "did-not-run"]));
    assert_eq!(column(&status["problems"], "kind"), json!(["silent", "slow"]));
    assert_eq!(world.run(&["status", "--debug-file", "nowhere.log"]).status, 3);
}

#[test]
fn a_run_in_the_journal_and_a_debug_log_counts_once_where_no_transcript_shows_it() {
    let (world, command) = (World::new(), "hookproof wrap --name tidy -- true");
    register(&world, &hooks("PreCompact", "", &[command.into()]));
    let session = Session::began("a", HOUR);
    session.save(&world);
    let (time, project) = (session.time, world.path("project"));
    let entry = json!({"version": 1, "time": time.to_string(), "by": "wrap", "name": "tidy", "event": "PreCompact", "session": "a", "project": project});
    world.write("home/.claude/hookproof/journal.jsonl", format!("{entry}\n"));
    let logged = format!("{time} [DEBUG] Hooks: PreCompact:auto [{command}] finished with status 0 (9ms)\n");
    world.write("home/.claude/debug/a.txt", logged);
    let status = status_of(&world, &[]);
    assert_eq!((&status["hooks"][0]["runs"], &status["read"]["debug_logs"]), (&json!(1), &json!(1)));
}

#[test]
fn damage_is_counted_and_forks_count_once() {
    let (world, mut session) = (guarded(1), Session::began("a", HOUR));
    // The input imitates the fields of a record.
    session.call("Bash", json!({"command": "rm -rf x", "cwd": "/elsewhere", "type": "user", "timestamp": "1999"}));
    let text = session.hook(GATE, 1, "no deleting here").ran().text(&world);
    let damaged = format!(
        "\u{feff}{}{{\"type\":\"from-the-future\"}}\nnot json\n{{\"type\":\"user\",\"message\":{{}}",
        text.replace('\n', "\r\n")
    );
    world.write(&session.file(&world), damaged).write(&Session::began("fork", 0).file(&world), &text);
    let status = status_of(&world, &[]);
    assert_eq!(fields(&status["read"], "transcripts unknown_records damaged_lines"), json!([2, 1, 2]));
    assert_eq!(fields(&status["problems"][0], "count"), json!([1]));
}

#[test]
fn half_an_emoji_spoils_neither_a_call_nor_a_hooks_words() {
    let (world, mut session) = (guarded(1), Session::began("a", HOUR));
    let text = session.bash("rm -rf \"HALF\"").hook(GATE, 1, "no \"HALF\"").ran().text(&world);
    world.write(&session.file(&world), text.replace("HALF", "\\ud83d"));
    let call = &status_of(&world, &[])["problems"][0]["calls"][0];
    assert_eq!(fields(call, "command detail"), json!(["rm -rf \"\u{fffd}\"", "exit 1: no \"\u{fffd}\""]));
}

#[test]
fn projects_are_kept_apart() {
    let world = guarded(2);
    // These two have the same folder of transcripts.
    for (id, folder) in [("a", "project/sub"), ("b", "project-sub")] {
        std::fs::create_dir(world.path(folder)).unwrap();
        Session { folder, ..Session::began(id, HOUR) }
            .bash(folder)
            .hook("./gone.sh", 127, "not found")
            .ran()
            .save(&world);
    }
    assert_eq!(fields(&status_of(&world, &[])["problems"][0], "kind count"), json!(["started-in-subfolder", 1]));
    let all = status_of(&world, &["--all-projects"]);
    assert_eq!(column(&all["problems"], "project"), json!(["/case/project/sub", "/case/project-sub"]));
    Session::began("c", HOUR).save(&world);
    assert_eq!(status_of(&world, &["--all-projects"])["problems"][0]["kind"], "started-in-subfolder");
}

#[test]
fn secrets_are_masked_and_text_stays_text_in_every_format() {
    let (world, mut session) = (guarded(1), Session::began("a", HOUR));
    let command = "rm -rf '<script>alert(1)</script>\u{1b}[2J'; API_TOKEN=hunter2 curl https://me:hunter2@example.com";
    session.bash(command).hook(GATE, 1, "</td><img src=x> --password hunter2").ran().save(&world);
    for args in [
        "status",
        "status --format json",
        "status --format html",
        "why",
        "why --format json",
        "replay",
        "replay --format json",
    ] {
        let shown = world.run(&args.split(' ').collect::<Vec<_>>()).stdout;
        assert!(
            shown.contains("[masked]") && !shown.contains("hunter2") && !shown.contains('\u{1b}'),
            "{args}: {shown}"
        );
    }
    let page = world.run(&["status", "--format", "html"]).stdout;
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<img"));
    assert_eq!(page.matches("<svg").count(), 2);
}
