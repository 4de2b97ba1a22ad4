//! One headless run of Claude Code, with this program as its host. It runs inside the cell, where there is one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Write};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{fs, thread};

use hookproof_engine::{Completion, Ending, HttpRequest, Tool, ToolKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::http::{Request, Response, Server};
use super::model::{CALL_ID, MODEL_URL, Model, ToolUse};
use super::safeguards::deferral;
use crate::sandbox::{Address, symlink};

/// Entries of the user's Claude Code folder that hold their history, their account or caches of either.
const PRIVATE: &[&str] = &[
    ".claude.json",
    ".credentials.json",
    "backups",
    "cache",
    "debug",
    "file-history",
    "history.jsonl",
    "ide",
    "paste-cache",
    "plans",
    "policy-limits.json",
    "projects",
    "remote-settings.json",
    "session-env",
    "sessions",
    "shell-snapshots",
    "stats-cache.json",
    "statsig",
    "tasks",
    "telemetry",
    "todos",
];

/// Sends an HTTP hook's request from outside the cell.
type Relay = Arc<dyn Fn(HttpRequest) -> Completion + Send + Sync>;

/// Everything that a run needs.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Session {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub variables: BTreeMap<String, String>,
    /// The user's Claude Code folder. The run gets a stand-in for it.
    pub config_dir: Option<PathBuf>,
    pub settings: Value,
    pub prompt: String,
    pub calls: Vec<ToolUse>,
    /// The run is ended when the model has had this many requests.
    pub requests: usize,
    /// Whether a file that the call edits may be made, since Claude Code checks for it before any hook runs.
    pub may_create_files: bool,
    /// The URLs of HTTP hooks whose servers are outside the cell.
    pub relayed: Vec<String>,
    pub patience: Duration,
}

/// What was seen of a run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Recording {
    /// What Claude Code printed.
    pub events: Vec<Value>,
    /// How many requests the model had, and the messages of the last.
    pub requests: usize,
    pub last_request: Value,
    /// Whether the call got as far as a permission prompt.
    pub asked: bool,
    pub stderr: String,
}

enum Seen {
    Event(Value),
    Request(Value),
    End,
}

impl Session {
    pub fn drive(self, relay: Relay) -> Result<Recording, String> {
        self.run(&relay).map_err(|error| format!("{}: {error}", self.program.display()))
    }

    fn run(&self, relay: &Relay) -> io::Result<Recording> {
        let (sender, seen) = mpsc::channel();
        let reporter = sender.clone();
        let report = move |messages| drop(reporter.send(Seen::Request(messages)));
        let model = Model { calls: self.calls.clone(), last: self.requests, turns: 0.into(), report };
        let _relays = self.start_relays(relay);
        let server = Server::start((Ipv4Addr::LOCALHOST, 0).into(), move |request| model.answer(&request))?;
        let temporary = self.variables.get("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from);
        let scratch = tempfile::Builder::new().prefix("hookproof-live-").tempdir_in(temporary)?;
        // Before Claude Code starts, so that a failure here leaves no process behind.
        let opening = self.opening()?;
        let mut child = self.command(scratch.path(), &format!("http://{}", server.address))?.spawn()?;
        let mut recording = Recording::default();
        let conversed = self.converse(&mut child, &opening, sender, &seen, &mut recording);
        end(&mut child);
        // What it printed just before the last request may still be on its way.
        while let Ok(Seen::Event(event)) = seen.recv_timeout(Duration::from_millis(200)) {
            recording.events.push(event);
        }
        recording.stderr =
            fs::read_to_string(scratch.path().join("stderr")).unwrap_or_default().chars().take(2000).collect();
        // A program that ends at once has closed its input; its stderr says why.
        conversed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
        Ok(recording)
    }

    fn command(&self, scratch: &Path, url: &str) -> io::Result<Command> {
        let config_dir = scratch.join("config");
        fs::create_dir(&config_dir)?;
        let entries = self.config_dir.iter().filter_map(|dir| fs::read_dir(dir).ok()).flatten().flatten();
        for entry in entries.filter(|entry| !PRIVATE.iter().any(|name| entry.file_name() == *name)) {
            let (real, stand_in) = (entry.path(), config_dir.join(entry.file_name()));
            // Claude Code rewrites its settings when it migrates them.
            if real.extension().is_some_and(|it| it == "json") && real.is_file() {
                fs::copy(real, stand_in).map(drop)?
            } else {
                symlink(&real, &stand_in)?
            }
        }
        let mut settings: Value = serde_json::from_str(&self.settings.to_string().replace(MODEL_URL, url))?;
        settings["env"]["CLAUDE_CONFIG_DIR"] = config_dir.to_string_lossy().into();
        fs::write(scratch.join("settings.json"), settings.to_string())?;
        let servers = self
            .calls
            .iter()
            .filter_map(ToolUse::mcp_names)
            .map(|(name, _)| (name, json!({"type": "http", "url": format!("{url}/mcp")})));

        let mut command = Command::new(&self.program);
        command.args([
            "-p",
            "--input-format=stream-json",
            "--output-format=stream-json",
            "--verbose",
            "--include-hook-events",
        ]);
        command.args(["--permission-prompt-tool=stdio", "--no-session-persistence", "--strict-mcp-config"]);
        command.arg(format!("--mcp-config={}", json!({"mcpServers": servers.collect::<BTreeMap<_, _>>()})));
        command.arg("--settings").arg(scratch.join("settings.json")).args(&self.args);
        let forced =
            settings["env"].as_object().into_iter().flatten().filter_map(|(name, value)| Some((name, value.as_str()?)));
        command.current_dir(&self.cwd).env_clear().envs(&self.variables).envs(forced);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(fs::File::create(scratch.join("stderr"))?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(command)
    }

    /// The host's first messages. It registers a hook of its own, a third backstop that no settings file can reach.
    fn opening(&self) -> io::Result<Vec<Value>> {
        let control =
            |id: &str, request: Value| json!({"type": "control_request", "request_id": id, "request": request});
        let mut messages = vec![control(
            "start",
            json!({"subtype": "initialize", "hooks": {"PreToolUse": [{"hookCallbackIds": ["hold"]}]}}),
        )];
        // A file tool refuses to change a file that has not been read, before any hook runs.
        for call in self
            .calls
            .iter()
            .filter(|call| Tool::named(&call.name).is_some_and(|tool| tool.kind == ToolKind::WritesFiles))
        {
            let Some(path) = call.input["file_path"].as_str().or(call.input["notebook_path"].as_str()).map(Path::new)
            else {
                continue;
            };
            if let Some(text) = call.input["old_string"]
                .as_str()
                .filter(|_| self.may_create_files && path.starts_with(&self.cwd) && !path.exists())
            {
                path.parent().map(fs::create_dir_all).transpose()?;
                fs::write(path, text)?;
            }
            if let Some(changed) =
                path.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok())
            {
                messages.push(control(
                    "read",
                    json!({"subtype": "seed_read_state", "path": path, "mtime": changed.as_millis() + 1}),
                ));
            }
        }
        messages.push(json!({"type": "user", "message": {"role": "user", "content": self.prompt}}));
        Ok(messages)
    }

    fn converse(
        &self,
        child: &mut Child,
        opening: &[Value],
        sender: Sender<Seen>,
        seen: &Receiver<Seen>,
        recording: &mut Recording,
    ) -> io::Result<()> {
        let (Some(input), Some(output)) = (child.stdin.as_mut(), child.stdout.take()) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        thread::spawn(move || {
            let events = BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .filter_map(|line| serde_json::from_str(&line).ok());
            events.map(Seen::Event).chain([Seen::End]).try_for_each(|event| sender.send(event).map_err(drop))
        });
        let mut send = |message: &Value| input.write_all(format!("{message}\n").as_bytes());
        opening.iter().try_for_each(&mut send)?;
        let deadline = Instant::now() + self.patience;
        while recording.requests < self.requests
            && recording.events.last().is_none_or(|event| event["type"] != "result")
        {
            match seen.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Seen::Request(messages)) => {
                    (recording.requests, recording.last_request) = (recording.requests + 1, messages)
                }
                Ok(Seen::Event(event)) if event["type"] == "control_request" => {
                    let response = self.respond(&event["request"], recording);
                    send(
                        &json!({"type": "control_response", "response": {"subtype": "success", "request_id": event["request_id"], "response": response}}),
                    )?;
                }
                Ok(Seen::Event(event)) => recording.events.push(event),
                Ok(Seen::End) => break,
                Err(_) => return Err(io::Error::other(format!("no result after {} s", self.patience.as_secs()))),
            }
        }
        Ok(())
    }

    /// Lets the `cd` to the case's folder through, as the script has it, and nothing else.
    fn respond(&self, request: &Value, recording: &mut Recording) -> Value {
        let passing = self.calls.iter().find(|call| call.id != CALL_ID && request["tool_use_id"] == call.id);
        match (request["subtype"] == "hook_callback", passing) {
            (true, Some(_)) => json!({}),
            (true, None) => deferral(),
            (false, Some(call)) => json!({"behavior": "allow", "updatedInput": call.input}),
            (false, None) => {
                recording.asked |= request["tool_use_id"] == CALL_ID;
                json!({"behavior": "deny", "message": super::safeguards::MARK})
            }
        }
    }

    /// Stands in, on the cell's loopback, for each declared server on the machine's.
    fn start_relays(&self, relay: &Relay) -> Vec<Server> {
        let declared: Vec<_> =
            self.relayed.iter().filter_map(|url| Some((Address::local(url)?, url.clone()))).collect();
        let sockets: BTreeSet<_> = declared.iter().map(|(address, _)| address.socket).collect();
        let (declared, timeout) = (Arc::new(declared), self.patience);
        let start = |socket| {
            let (declared, relay) = (Arc::clone(&declared), Arc::clone(relay));
            let answer = move |request: Request| {
                let known =
                    declared.iter().find(|(address, _)| address.socket == socket && address.target == request.target);
                let Some((_, url)) = known else { return Some(Response::json(404, "")) };
                let is_hop = |name: &str| ["host", "connection", "content-type", "accept-encoding"].contains(&name);
                let headers = request.headers.into_iter().filter(|(name, _)| !is_hop(name)).collect();
                let answered = relay(HttpRequest { url: url.clone(), headers, body: request.body, timeout });
                Some(Response::json(
                    if let Ending::Responded(status) = answered.ending { status } else { 502 },
                    answered.stdout,
                ))
            };
            // A port that cannot be had leaves the hook unreachable, which then shows as a disagreement.
            Server::start(socket, answer).ok()
        };
        sockets.into_iter().filter_map(start).collect()
    }
}

/// Ends Claude Code before it runs its Stop and SessionEnd hooks, with any launcher that stands in front of it.
fn end(child: &mut Child) {
    // A process that is already gone is what was wanted.
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(rustix::process::Pid::from_child(child), rustix::process::Signal::KILL);
    let _ = child.kill();
    let _ = child.wait();
}
