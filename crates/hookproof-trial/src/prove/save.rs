//! Writing witnesses into `hookproof.toml` as tests.

use std::io;
use std::path::{Path, PathBuf};

use hookproof_config::settings::{encode, write_atomically};
use hookproof_config::{Config, ConfigError, Expectation, Test, append_tests, project_file};
use hookproof_engine::{Decision, SourceFile};

use super::{Gate, Proof, Verdict, Witness};
use crate::Trial;

/// Why nothing was saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// The file does not load as it is.
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    /// It cannot be read or written.
    #[error("cannot save {}: {source}", path.display())]
    Unwritable {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

impl Witness {
    /// The command, path or prompt, or else the tool or the event.
    pub fn summary(&self) -> String {
        let text = |key: &str| crate::calls::input(&self.test, key);
        let content = ["content", "new_string"]
            .into_iter()
            .filter_map(text)
            .find(|content| content.len() > 2)
            .map(|content| format!(" with {content}"));
        let other = || {
            self.input
                .as_ref()
                .and_then(|input| input.as_object())
                .filter(|input| !input.is_empty())
                .map(|input| serde_json::Value::from(input.clone()).to_string())
        };
        match (self.tool.as_deref(), text("command"), &self.prompt) {
            (Some("Bash"), Some(command), _) => command.to_owned(),
            (Some(tool), ..) => {
                let subject = ["command", "file_path", "notebook_path", "url"]
                    .into_iter()
                    .find_map(text)
                    .map(str::to_owned)
                    .or_else(other);
                format!("{tool} {}{}", subject.unwrap_or_default(), content.unwrap_or_default()).trim_end().to_owned()
            }
            (None, _, Some(prompt)) => prompt.clone(),
            (None, ..) if self.payload.is_empty() => self.test.event_name().to_owned(),
            (None, ..) => format!("{} with {}", self.test.event_name(), serde_json::Value::from(self.payload.clone())),
        }
    }

    fn as_case(&self, gate: &Gate) -> Test {
        let mut test = self.test.clone();
        let verb = match test.expect {
            Expectation::Block => "refuses",
            Expectation::Ask => "asks about",
            Expectation::Allow | Expectation::Pass => "passes",
        };
        let script = gate.script.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
        test.name = format!(
            "{:.40} {verb} {:.60}",
            gate.name.lines().next().unwrap_or_default(),
            self.summary().replace('\n', " ")
        );
        test.hook = script.filter(|_| test.expect != Expectation::Pass);
        if test.tool.as_deref() == Some("Bash") && test.input.as_ref().is_some_and(|input| input.len() == 1) {
            test.bash = crate::calls::input(&test, "command").map(str::to_owned);
            (test.tool, test.input) = (None, None);
        }
        test
    }
}

/// Whether two cases send the same thing to the same hook, whatever they are called.
fn is_same(one: &Test, other: &Test) -> bool {
    let key = |test: &Test| {
        (
            test.event_name().to_owned(),
            test.call().map(|(tool, input)| (tool.to_owned(), input)),
            test.prompt.clone(),
            test.payload.clone(),
            test.setup.clone(),
            test.stub.clone(),
        )
    };
    key(one) == key(other) && (one.hook == other.hook || one.hook.is_none())
}

impl Trial<'_> {
    /// Adds a test for each witness and control that the project's file does not have yet, and returns the file and how
    /// many. An open gate's test fails until the gate is mended.
    pub fn save(&self, proof: &Proof) -> Result<(PathBuf, usize), SaveError> {
        let path = project_file(self.project.root());
        let unwritable = |source| SaveError::Unwritable { path: path.clone(), source };
        let old = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(unwritable)?,
        };
        let file = SourceFile::decode(&path, &old);
        let mut tests = Config::parse(&file.text, &path)?.tests;
        let known = tests.len();
        // A test would not have the skill or the agent at work.
        for gate in proof
            .gates
            .iter()
            .filter(|gate| matches!(gate.verdict, Verdict::Refuses | Verdict::Open) && gate.only_with.is_none())
        {
            // What one gate passes, another may refuse.
            let passes = |control: &&Witness| {
                self.fire(&control.test)
                    .is_ok_and(|(trace, _)| trace.outcome.hooks_decision < Decision::Ask && trace.outcome.complete)
            };
            for test in gate
                .witness
                .iter()
                .chain(&gate.also_refuses)
                .chain(gate.control.iter().filter(passes))
                .map(|witness| witness.as_case(gate))
            {
                if !tests.iter().any(|old| is_same(old, &test)) {
                    tests.push(test);
                }
            }
        }
        if tests.len() > known {
            let text = append_tests(&file.text, &path, &tests[known..])?;
            let bytes = encode(&text, file.encoding)
                .ok_or_else(|| unwritable(io::Error::other("its encoding cannot be kept")))?;
            write_atomically(&path, &bytes).map_err(unwritable)?;
        }
        Ok((path, tests.len() - known))
    }
}
