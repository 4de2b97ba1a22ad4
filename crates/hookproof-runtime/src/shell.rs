//! What `gate` and `wrap` share about the commands that they start.

use std::ffi::OsString;
use std::time::Duration;

use hookproof_engine::Environment;

/// How long a child may hold a command's output open once the command has exited.
pub(crate) const GRACE: Duration = Duration::from_millis(500);

/// The programs that hooks' scripts are commonly started by.
pub(crate) const INTERPRETERS: [&str; 10] =
    ["sh", "bash", "python", "python3", "node", "uv", "uvx", "bun", "deno", "npx"];

/// Whether a word names a script, going by its ending.
pub(crate) fn looks_like_script(word: &str) -> bool {
    const ENDINGS: [&str; 13] = ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "mts", "rb", "pl", "php", "ps1"];
    word.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending))
}

/// The shell that Claude Code would run a command line with.
pub(crate) fn posix_shell(environment: &Environment) -> OsString {
    environment.posix_shell().map_or_else(|| "sh".into(), Into::into)
}

/// The line in which a shell complains that a program is not there.
pub(crate) fn missing_program(stderr: &str) -> Option<&str> {
    // dash says `script: 3: jq: not found`; the line number tells that from a program's own "x: not found".
    let is_dash = |line: &str| {
        let number = line.strip_suffix(": not found").and_then(|rest| rest.rsplit(": ").nth(1));
        number.is_some_and(|number| number.trim_start_matches("line ").parse::<u32>().is_ok())
    };
    stderr.lines().map(str::trim_end).find(|line| {
        line.ends_with(": command not found")
            || line.contains(": command not found: ")
            || line.contains("is not recognized as")
            || (line.contains("env: ") && line.ends_with(": No such file or directory") && !line.contains(".env: "))
            || is_dash(line)
    })
}
