//! A throwaway machine for the binary to run on.

#![allow(dead_code, reason = "not every helper is needed on every platform")]

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};

/// A folder that holds `project/`, `home/` and `managed/`. Paths given to its methods are relative to it.
pub struct World {
    _guard: tempfile::TempDir,
    pub root: PathBuf,
}

/// What a run of the binary gave, with the world's folder written as `/case`.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl World {
    pub fn new() -> Self {
        let guard = tempfile::Builder::new().prefix("case").tempdir().unwrap();
        let root = guard.path().canonicalize().unwrap();
        for folder in ["project", "home", "managed"] {
            fs::create_dir(root.join(folder)).unwrap();
        }
        Self { _guard: guard, root }
    }

    /// Lays out the `files` of a recorded case, in whose text `/case` stands for the world's folder.
    pub fn of_case(case: &Value) -> Self {
        let world = Self::new();
        for (name, spec) in case["files"].as_object().unwrap() {
            let content = match (spec.as_str().or(spec["text"].as_str()), spec["base64"].as_str()) {
                (Some(text), _) => world.localise(text).into_bytes(),
                (None, Some(encoded)) => base64::engine::general_purpose::STANDARD.decode(encoded).unwrap(),
                (None, None) => world.localise(&format!("{:#}\n", spec["json"])).into_bytes(),
            };
            world
                .write(name, content)
                .chmod(name, u32::from_str_radix(spec["mode"].as_str().unwrap_or("644"), 8).unwrap());
        }
        world
    }

    /// `text` with the world's folder in the place of `/case`.
    pub fn localise(&self, text: &str) -> String {
        text.replace("/case", self.root.to_str().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        // Written by another process: a descriptor of ours could be caught open by a fork in a parallel test, and
        // the file would then be "busy" for whoever runs it.
        let mut writer = Command::new("/bin/sh")
            .args(["-c", "cat > \"$0\""])
            .arg(self.path(name))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        writer.stdin.take().unwrap().write_all(content.as_ref()).unwrap();
        assert!(writer.wait().unwrap().success());
        self
    }

    /// Writes a file that may be run.
    pub fn script(&self, name: &str, content: &str) -> &Self {
        self.write(name, content).chmod(name, 0o755)
    }

    pub fn chmod(&self, name: &str, mode: u32) -> &Self {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    /// Writes the project's settings.
    pub fn settings(&self, settings: &Value) -> &Self {
        self.write("project/.claude/settings.json", format!("{settings:#}\n"))
    }

    /// A file's text, or nothing if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The binary, about to run in `project/` with an environment that reaches nothing real.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hookproof"));
        command.args(args).current_dir(self.path("project")).env_clear();
        command.env("HOME", self.path("home")).env("HOOKPROOF_MANAGED_DIR", self.path("managed"));
        command.env("PATH", "/usr/bin:/bin").env("LANG", "C.UTF-8").env("MARKS", self.path("marks"));
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.finish(&mut self.command(args), "")
    }

    /// Runs a command from [`World::command`] with this on its stdin.
    pub fn finish(&self, command: &mut Command, stdin: &str) -> Ran {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || input.write_all(stdin.as_bytes()));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(self.root.to_str().unwrap(), "/case");
        Ran { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// Settings with one group of handlers. A handler that is a string is a shell command.
pub fn hooks(event: &str, matcher: &str, handlers: &[Value]) -> Value {
    let handler = |it: &Value| if it.is_string() { json!({"type": "command", "command": it}) } else { it.clone() };
    json!({"hooks": {event: [{"matcher": matcher, "hooks": handlers.iter().map(handler).collect::<Vec<_>>()}]}})
}

/// The cases in a JSON Lines file under `tests/cases`.
pub fn cases(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Judges items side by side, and fails with whatever was found wrong.
pub fn judge_all<T: Sync>(items: &[T], judge: impl Fn(&T) -> Option<String> + Sync) {
    // More threads than cores, since many cases only wait for a timeout.
    const THREADS: usize = 6;
    assert!(!items.is_empty());
    let wrong: Vec<_> = std::thread::scope(|scope| {
        let judge = &judge;
        let share = |first| {
            scope.spawn(move || items.iter().skip(first).step_by(THREADS).filter_map(judge).collect::<Vec<_>>())
        };
        (0..THREADS).map(share).collect::<Vec<_>>().into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(wrong.is_empty(), "{} of {} are wrong:\n{}", wrong.len(), items.len(), wrong.join("\n"));
}
