//! Writing witnesses into `hookproof.toml` as tests.

use std::path::{Path, PathBuf};

use hookproof_config::{Config, ConfigError, Expectation, Test, append_to_file, project_file};
use hookproof_engine::Decision;

use super::{Gate, Proof, Verdict, Witness};
use crate::Trial;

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
        let hook = gate.name.lines().next().unwrap_or_default();
        test.name = format!("{hook:.40} {verb} {:.60}", self.summary().replace('\n', " "));
        test.hook = script.filter(|_| test.expect != Expectation::Pass);
        if test.tool.as_deref() == Some("Bash") && test.input.as_ref().is_some_and(|input| input.len() == 1) {
            test.bash = crate::calls::input(&test, "command").map(str::to_owned);
            (test.tool, test.input) = (None, None);
        }
        test
    }
}

impl Gate {
    /// Whether it has a witness that a test can send. A test would not have a skill or an agent at work.
    pub fn is_worth_saving(&self) -> bool {
        matches!(self.verdict, Verdict::Refuses | Verdict::Open) && self.witness.is_some() && self.only_with.is_none()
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
    pub fn save(&self, proof: &Proof) -> Result<(PathBuf, usize), ConfigError> {
        let path = project_file(self.project.root());
        let mut tests = Config::load(&path)?.tests;
        let known = tests.len();
        for gate in proof.gates.iter().filter(|gate| gate.is_worth_saving()) {
            // What one gate passes, another may refuse.
            let passes = |control: &&Witness| {
                self.fire(&control.test)
                    .is_ok_and(|(trace, _)| trace.outcome.hooks_decision < Decision::Ask && trace.outcome.complete)
            };
            for mut test in gate
                .witness
                .iter()
                .chain(&gate.also_refuses)
                .chain(gate.control.iter().filter(passes))
                .map(|witness| witness.as_case(gate))
            {
                if !tests.iter().any(|old| is_same(old, &test)) {
                    let namesakes = tests.iter().filter(|old| old.name.starts_with(&test.name)).count();
                    if tests.iter().any(|old| old.name == test.name) {
                        test.name = format!("{} ({})", test.name, namesakes + 1);
                    }
                    tests.push(test);
                }
            }
        }
        if tests.len() > known {
            append_to_file(&path, &[], &tests[known..])?;
        }
        Ok((path, tests.len() - known))
    }
}
