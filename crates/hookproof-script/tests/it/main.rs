//! The facts of whole commands, through the public interface.

mod launches;
mod limits;
mod paths;

use std::path::Path;

use hookproof_script::{Analyzer, Command, Context, Facts, Status};

/// The facts of a command in a project with these files.
fn read(command: Command, files: &[(&str, &[u8])]) -> Facts {
    let project = tempfile::tempdir().expect("a temporary folder");
    for (path, bytes) in files {
        let path = project.path().join(path);
        path.parent().map(std::fs::create_dir_all).transpose().expect("a folder");
        std::fs::write(path, bytes).expect("a file");
    }
    let variables = [("CLAUDE_PROJECT_DIR".to_owned(), project.path().to_string_lossy().into_owned())].into();
    Analyzer::default().command(command, &Context { directory: project.path().into(), variables, ..Context::default() })
}

/// The facts of one script, started as its extension suggests.
fn script(name: &str, text: &str) -> Facts {
    let interpreter = match Path::new(name).extension().and_then(|extension| extension.to_str()) {
        Some("py") => "python3",
        Some("js" | "ts") => "bun",
        _ => "bash",
    };
    read(Command::Shell(&format!("{interpreter} {name}")), &[(name, text.as_bytes())])
}

/// The patterns that the payload matches on the way to an exit 2.
fn refused(facts: &Facts) -> Vec<&str> {
    let refusals = facts.endings.iter().filter(|ending| ending.status == Status::Code(2));
    let matched = refusals.flat_map(|ending| facts.patterns_before(ending)).filter(|(.., condition)| condition.holds);
    let mut patterns: Vec<_> = matched.map(|(_, pattern, _)| pattern.text.as_str()).collect();
    patterns.sort_unstable();
    patterns.dedup();
    patterns
}
