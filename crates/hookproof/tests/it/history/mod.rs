//! `status`, `why` and `replay`.

mod recorded;
mod replay;
mod status;
mod why;

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::World;

const GATE: &str = "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/gate.sh";
const HOUR: i64 = 3600;

/// A gate against `rm -rf` that refuses with this exit status.
fn gate_script(status: u8) -> String {
    format!("#!/bin/sh\ncase \"$(cat)\" in *\"rm -rf\"*) echo 'no deleting here' >&2; exit {status};; esac\n")
}

/// Where the transcripts of sessions that were started in `folder` go.
fn transcripts(world: &World, folder: &str) -> String {
    let slug = world.path(folder).to_str().unwrap().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    format!("home/.claude/projects/{slug}")
}

/// Makes a file look as if it was saved this many seconds ago.
fn age(world: &World, name: &str, seconds: i64) {
    File::open(world.path(name))
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(seconds as u64))
        .unwrap();
}

/// A made-up session, in the form of the recorded ones. Each record comes a second after the one before.
struct Session {
    id: &'static str,
    folder: &'static str,
    time: jiff::Timestamp,
    records: Vec<Value>,
    calls: usize,
}

impl Session {
    fn began(id: &'static str, seconds_ago: i64) -> Self {
        let time = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds_ago);
        let mut session = Self { id, folder: "project", time, records: Vec::new(), calls: 0 };
        session.prompt();
        session
    }

    fn wait(&mut self, seconds: i64) -> &mut Self {
        self.time += jiff::SignedDuration::from_secs(seconds);
        self
    }

    fn add(&mut self, mut record: Value) -> &mut Self {
        record["timestamp"] = self.wait(1).time.to_string().into();
        record["uuid"] = format!("{}-{}", self.id, self.records.len()).into();
        record["version"] = "2.1.358".into();
        self.records.push(record);
        self
    }

    fn prompt(&mut self) -> &mut Self {
        self.add(json!({"type": "user", "message": {"content": "go"}}))
    }

    fn call_id(&self) -> String {
        format!("toolu_{}", self.calls)
    }

    fn call(&mut self, tool: &str, input: Value) -> &mut Self {
        self.calls += 1;
        let block = json!({"type": "tool_use", "id": self.call_id(), "name": tool, "input": input});
        self.add(json!({"type": "assistant", "message": {"content": [block]}}))
    }

    fn bash(&mut self, command: &str) -> &mut Self {
        self.call("Bash", json!({"command": command}))
    }

    /// What a hook left on the last call.
    fn hook(&mut self, command: &str, status: u8, stderr: &str) -> &mut Self {
        let (kind, frame) = if status == 0 {
            ("hook_success", "")
        } else {
            ("hook_non_blocking_error", "Failed with non-blocking status code: ")
        };
        let attachment = json!({
            "type": kind, "hookEvent": "PreToolUse", "toolUseID": self.call_id(), "command": command,
            "exitCode": status, "stdout": "", "stderr": format!("{frame}{stderr}"), "durationMs": 10 * self.calls,
        });
        self.add(json!({"type": "attachment", "attachment": attachment}))
    }

    fn result(&mut self, content: &str, is_error: bool) -> &mut Self {
        let block =
            json!({"type": "tool_result", "tool_use_id": self.call_id(), "content": content, "is_error": is_error});
        self.add(json!({"type": "user", "message": {"content": [block]}}))
    }

    fn ran(&mut self) -> &mut Self {
        self.result("", false)
    }

    fn blocked(&mut self, command: &str, reason: &str) -> &mut Self {
        self.result(&format!("PreToolUse:Bash hook error: [{command}]: {reason}"), true)
    }

    fn text(&self, world: &World) -> String {
        let line = |mut record: Value| {
            record["cwd"] = json!(world.path(self.folder));
            world.localise(&format!("{record}\n").replace(world.root.to_str().unwrap(), "/case"))
        };
        self.records.iter().cloned().map(line).collect()
    }

    fn file(&self, world: &World) -> String {
        format!("{}/{}.jsonl", transcripts(world, self.folder), self.id)
    }

    fn save(&self, world: &World) {
        world.write(&self.file(world), self.text(world));
    }
}

/// A project whose one gate, on Bash, has been there for a day.
fn guarded(status: u8) -> World {
    let world = World::new();
    world.script("project/.claude/hooks/gate.sh", &gate_script(status));
    register(&world, &crate::support::hooks("PreToolUse", "Bash", &[GATE.into()]));
    world
}

fn register(world: &World, settings: &Value) {
    world.settings(settings);
    age(world, "project/.claude/settings.json", 24 * HOUR);
}

fn status_of(world: &World, flags: &[&str]) -> Value {
    world.run(&[&["status", "--format", "json"], flags].concat()).json()
}

/// One field of each item of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// Some fields of an object.
fn fields(object: &Value, names: &str) -> Value {
    names.split(' ').map(|name| object[name].clone()).collect()
}
