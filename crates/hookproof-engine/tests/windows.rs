//! Claude Code's conventions on Windows. They are plain logic, so they are tested on every platform.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;
use std::path::{Path, PathBuf};

use hookproof_engine::{Call, Ending, Environment, Event, Launch, Payload, Platform, Registry, Rule, Work};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A Windows machine with these programs on its `Path`, and one PreToolUse handler.
fn machine(programs: &[&str], handler: Value) -> (TempDir, Registry) {
    let disk = tempfile::tempdir().unwrap();
    for program in programs {
        let path = disk.path().join(program);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Any executable file will do, since none is started.
        fs::hard_link(stand_in(disk.path()), path).unwrap();
    }
    let variables = [("Path", disk.path().join("cmd")), ("USERPROFILE", r"C:\Users\ann".into())];
    let environment = Environment { platform: Platform::Windows, ..Environment::new(variables, disk.path()) };
    let settings = json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}).to_string();
    let launch = Launch { settings: Some(settings), project_only: true, ..Launch::new(disk.path()) };
    let registry = Registry::load(&environment, launch);
    (disk, registry)
}

fn stand_in(folder: &Path) -> PathBuf {
    let path = folder.join("stand-in");
    fs::write(&path, "").unwrap();
    #[cfg(unix)]
    fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    path
}

/// The name of the program that would be started with its arguments, or why none would.
fn started(programs: &[&str], handler: Value) -> String {
    let (_disk, registry) = machine(programs, handler);
    match registry.prepare(&registry.hooks[0], &Payload::new(Event::PreToolUse, &registry)) {
        Work::Process(process) => {
            let name = Path::new(&process.program).file_name().unwrap();
            format!("{} {}", name.display(), process.args.join(" ".as_ref()).display())
        }
        Work::None(Ending::NotStarted(reason)) => reason,
        other => panic!("{other:?}"),
    }
}

fn admits(rule: &str, tool: &str, input: Value) -> bool {
    let (_disk, registry) = machine(&[], json!({"type": "command", "command": "x"}));
    Rule::parse(rule).admits(&Call { tool, input: &input, cwd: Path::new(r"C:\work\app") }, &registry)
}

#[test]
fn shell_form_is_git_bash_else_the_newest_powershell() {
    let handler = json!({"type": "command", "command": "${CLAUDE_PROJECT_DIR}/gate"});
    let powershell = "-NoProfile -NonInteractive -ExecutionPolicy Bypass -Command ${env:CLAUDE_PROJECT_DIR}/gate";
    let all = ["cmd/git.exe", "bin/bash.exe", "cmd/pwsh.exe", "cmd/powershell.exe"];
    assert_eq!(started(&all, handler.clone()), "bash.exe -c ${CLAUDE_PROJECT_DIR}/gate");
    assert_eq!(started(&all[2..], handler.clone()), format!("pwsh.exe {powershell}"));
    assert_eq!(started(&all[3..], handler.clone()), format!("powershell.exe {powershell}"));
    assert_eq!(started(&[], handler), "PowerShell is not installed");
    assert!(started(&all, json!({"type": "command", "command": "x", "shell": "powershell"})).starts_with("pwsh.exe"));
}

#[test]
fn exec_form_starts_no_batch_file() {
    let exec = |program: &str| json!({"type": "command", "command": program, "args": ["gate.js"]});
    assert_eq!(started(&["cmd/node.exe"], exec("node")), "node gate.js");
    assert!(started(&["cmd/npx.cmd"], exec("npx")).ends_with("npx.cmd is a batch file, which exec form cannot start"));
}

#[test]
fn a_path_rule_reads_drives_and_backslashes() {
    let writes = |rule: &str, path: &str| admits(rule, "Write", json!({"file_path": path}));
    assert!(writes("Write(infra/**)", r"C:\work\app\infra\prod.tf"));
    assert!(writes("Write(//c/work/**/.env)", r"c:\work\app\.env"));
    assert!(writes("Write(~/.ssh/**)", r"C:\Users\ann\.ssh\config"));
    assert!(!writes("Write(infra/**)", r"D:\work\app\infra\prod.tf"));
}

#[test]
fn a_powershell_rule_sees_each_command_under_any_alias_and_case() {
    let runs = |rule: &str, command: &str| admits(rule, "PowerShell", json!({"command": command}));
    assert!(runs("PowerShell(Remove-Item *)", "cd build; RM -Recurse out"));
    assert!(runs("PowerShell(rm:*)", "gci | Remove-Item"));
    assert!(!runs("PowerShell(Remove-Item *)", "git commit -m 'tidy; rm old files'"));
    assert!(!runs("Bash(rm *)", "rm out"));
}
