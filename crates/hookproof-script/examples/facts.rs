//! Prints the facts of a command, for work on a front end or a model.
//!
//! ```text
//! cargo run -p hookproof-script --example facts -- PROJECT_FOLDER 'COMMAND'
//! ```

use std::io::Write;

use hookproof_script::{Analyzer, Check, Command, Context, Stream};

fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [project, command] = &arguments[..] else { return Err(std::io::Error::other("give a folder and a command")) };
    let variables = ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "HOME"].map(|name| (name.to_owned(), project.clone()));
    let context = Context { directory: project.into(), variables: variables.into(), ..Context::default() };
    let facts = Analyzer::default().command(Command::Shell(command), &context);
    let mut out = std::io::stdout().lock();
    writeln!(out, "files: {:?}", facts.files.iter().map(|file| &file.path).collect::<Vec<_>>())?;
    writeln!(out, "gaps: {:?}\nsyntax: {:?}\nstdin: {:?}", facts.gaps, facts.syntax_faults, facts.stdin_reads)?;
    writeln!(out, "fields: {:?}", facts.field_reads.iter().map(|read| &read.field).collect::<Vec<_>>())?;
    writeln!(out, "outside: {:?}", facts.outside_reads.iter().map(|read| &read.name).collect::<Vec<_>>())?;
    writeln!(out, "masks: {:?}", facts.masks)?;
    for ending in &facts.endings {
        writeln!(out, "{:?} by {:?} at {:?}", ending.status, ending.termination, ending.at)?;
        for (test, condition) in facts.tests_before(ending) {
            let check = match &test.check {
                Check::Matches(pattern) => format!("{:?} {:?}", pattern.kind, pattern.text),
                other => format!("{other:?}"),
            };
            let subject =
                test.subject.field().map_or_else(|| format!("{:?}", test.subject), |field| format!(".{field}"));
            let (need, answer) =
                (if condition.required { "if" } else { "or" }, if condition.holds { "" } else { "not " });
            writeln!(out, "    {need} {answer}{subject} {check}")?;
        }
        writeln!(
            out,
            "    stdout {:?} stderr {:?}",
            facts.sample(ending, Stream::Stdout),
            facts.sample(ending, Stream::Stderr)
        )?;
    }
    Ok(())
}
