//! The results of `test`, in each format.

use std::fmt::Write;
use std::time::Duration;

use hookproof_engine::{Environment, Location};
use hookproof_trial::{Case, CaseResult, CaseStatus};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Value, json};

use crate::commands::trial::{Setting, cause_text, duration_text, placed};
use crate::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, brief, line, relative, shown_location, shown_path};

pub struct Report<'a> {
    pub cases: &'a [Case],
    pub results: &'a [CaseResult],
    pub untested: &'a [(String, Location)],
    pub filtered_out: usize,
    pub elapsed: Duration,
    pub setting: &'a Setting,
    pub environment: &'a Environment,
}

impl Report<'_> {
    pub fn count(&self, status: CaseStatus) -> usize {
        self.results.iter().filter(|result| result.status == status).count()
    }

    /// Why a case did not pass, and what else there is to say of it.
    fn details(&self, case: &Case, result: &CaseResult) -> String {
        let mut text = String::new();
        if let Some(message) = &result.message {
            let place = format!("{}:{}", shown_path(&case.file, self.environment), case.test.place.line);
            let _ = writeln!(text, "    {}  {DIM}{place}{DIM:#}", brief(message, 600));
        }
        for (hook, cause) in &result.causes {
            let _ = write!(
                text,
                "    {BOLD}{}{BOLD:#}\n{}",
                brief(hook, 70),
                cause_text(cause, "      ", self.environment)
            );
        }
        for note in &result.notes {
            let _ = writeln!(text, "    {DIM}note:{DIM:#} {}", brief(note, 400));
        }
        text
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (case, result) in self.cases.iter().zip(self.results) {
            let (style, mark) = match result.status {
                CaseStatus::Passed => (GOOD, '✓'),
                CaseStatus::Failed => (BAD, '✗'),
                CaseStatus::Unknown => (DOUBTFUL, '?'),
                CaseStatus::Skipped => (DIM, '·'),
            };
            let by = result.decided_by.iter().map(|name| brief(name, 50));
            let live = result
                .live
                .iter()
                .map(|live| live.version.map_or_else(|| "live".to_owned(), |version| format!("live in {version}")));
            let beside = by.chain(live).map(|part| format!("  {part}")).collect::<Vec<_>>().concat();
            let _ = write!(
                text,
                "{style}{mark}{style:#} {}{DIM}{beside}{DIM:#}\n{}",
                line(&result.name),
                self.details(case, result)
            );
        }
        if self.results.is_empty() {
            let why = if self.filtered_out > 0 {
                "the filters leave none"
            } else {
                "hookproof.toml has no [[test]]. To get some: hookproof prove --save"
            };
            return format!("{BAD}No case ran{BAD:#}: {why}\n");
        }
        if !self.untested.is_empty() {
            let _ = writeln!(text, "\n{DOUBTFUL}No case made these gates refuse:{DOUBTFUL:#}");
        }
        for (name, at) in self.untested {
            let _ = writeln!(text, "  {}  {DIM}{}{DIM:#}", brief(name, 70), shown_location(at, self.environment));
        }
        let others = [
            (self.count(CaseStatus::Failed), "failed"),
            (self.count(CaseStatus::Unknown), "unknown"),
            (self.count(CaseStatus::Skipped), "not run live"),
            (self.filtered_out, "filtered out"),
        ];
        let others = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"))
            .collect::<Vec<_>>()
            .concat();
        let _ = writeln!(
            text,
            "\n{BOLD}{} passed{others}{BOLD:#} in {}",
            self.count(CaseStatus::Passed),
            duration_text(self.elapsed)
        );
        text + &self.setting.footer()
    }

    pub fn to_json(&self) -> Value {
        let case = |(case, result): (&Case, &CaseResult)| {
            let cause = |(hook, cause): &(String, hookproof_trial::Cause)| {
                let mut cause = json!(placed(cause, cause.at.as_ref(), self.environment));
                cause["hook"] = hook.as_str().into();
                cause
            };
            let mut value = json!(result);
            value["causes"] = result.causes.iter().map(cause).collect();
            value["file"] = relative(&case.file, self.environment).into();
            value["line"] = case.test.place.line.into();
            value["duration_ms"] = (result.elapsed.as_secs_f64() * 1000.0).into();
            value
        };
        json!({
            "claude": self.setting.modelled.to_json(),
            "sandbox": self.setting.sandbox.name(),
            "passed": self.count(CaseStatus::Passed),
            "failed": self.count(CaseStatus::Failed),
            "unknown": self.count(CaseStatus::Unknown),
            "skipped": self.count(CaseStatus::Skipped),
            "filtered_out": self.filtered_out,
            "cases": self.cases.iter().zip(self.results).map(case).collect::<Vec<_>>(),
            "untested_gates": self.untested.iter().map(|(name, at)| placed(json!({"name": name}), Some(at), self.environment)).collect::<Vec<_>>(),
        })
    }

    pub fn to_junit(&self) -> anyhow::Result<String> {
        let mut suite = TestSuite::new("hookproof");
        for (case, result) in self.cases.iter().zip(self.results) {
            let mut status = match result.status {
                CaseStatus::Passed => TestCaseStatus::success(),
                CaseStatus::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
                CaseStatus::Unknown => TestCaseStatus::non_success(NonSuccessKind::Error),
                CaseStatus::Skipped => TestCaseStatus::skipped(),
            };
            if let Some(message) = &result.message {
                status
                    .set_message(line(message))
                    .set_description(anstream::adapter::strip_str(&self.details(case, result)).to_string());
            }
            let mut test = TestCase::new(line(&result.name), status);
            test.set_classname(line(&relative(&case.file, self.environment))).set_time(result.elapsed);
            suite.add_test_case(test);
        }
        let mut report = quick_junit::Report::new("hookproof test");
        report.set_time(self.elapsed).add_test_suite(suite);
        Ok(report.to_string()?)
    }
}
