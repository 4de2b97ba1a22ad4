//! Running the rules.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::silence::Silencer;
use crate::{Check, Fate, Finding, Project, RULES, Report, Row, Rule, Rung, Severity};

/// All that reading a project has to say.
#[derive(Debug, Default)]
pub struct Diagnosis {
    /// The project's folder.
    pub root: PathBuf,
    /// The registry's hooks in their order, then the scripts that are not registered.
    pub rows: Vec<Row>,
    /// Faults that make a hook useless first, from the foot of the ladder up; then the rest by severity.
    pub findings: Vec<Finding>,
    /// How many more were silenced.
    pub silenced: usize,
    /// The files in which hooks were looked for.
    pub searched: Vec<PathBuf>,
    /// How many in-process modules plugins have, none of which is analysed.
    pub modules: usize,
    /// What is wrong with `hookproof.toml`.
    pub problems: Vec<String>,
}

impl Diagnosis {
    /// Whether something is broken now, or with `strict`, may break.
    pub fn fails(&self, strict: bool) -> bool {
        let least = if strict { Severity::Warning } else { Severity::Error };
        self.findings.iter().any(|finding| finding.severity <= least)
            || self.rows.iter().any(|row| row.is_gate && matches!(row.fate, Fate::Dead(_)))
    }
}

impl Project {
    /// Walks every hook up the ladder.
    pub fn check(&self) -> Diagnosis {
        let mut problems = Vec::new();
        let mut silencer = Silencer::of(self, &mut problems);
        let mut findings = self.findings();
        let all = findings.len();
        findings.retain(|finding| !silencer.silences(finding, self.root()));

        let mut about = vec![Vec::new(); self.registry.hooks.len()];
        findings.iter().for_each(|finding| finding.hooks.iter().for_each(|&hook| about[hook].push(finding)));
        let mut rows: Vec<_> = self.targets().map(|target| Row::of_hook(&target, &about[target.index])).collect();
        let unregistered = findings.iter().filter(|it| it.hooks.is_empty() && it.death.is_some());
        let unregistered: std::collections::HashSet<_> = unregistered.map(|it| it.primary.at.path()).collect();
        rows.extend(self.strays.iter().filter(|stray| unregistered.contains(stray.path.as_path())).map(Row::of_stray));
        Diagnosis {
            root: self.root().to_owned(),
            rows,
            silenced: all - findings.len(),
            findings,
            searched: self.registry.files.iter().map(|file| file.path.clone()).collect(),
            modules: self.registry.modules.len(),
            problems,
        }
    }

    /// What every rule finds, silenced or not, in the order of [`Diagnosis::findings`].
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<_> = RULES.iter().flat_map(|rule| self.findings_of(rule)).collect();
        self.soften_wrapped(&mut findings);
        self.withhold_lockouts(&mut findings);
        findings.sort_by_key(|finding| (finding.death.is_none(), finding.severity));
        findings
    }

    /// What one rule finds. A fault that several hooks share is given once.
    pub fn findings_of(&self, rule: &'static Rule) -> Vec<Finding> {
        let mut report = Report { rule, hook: None, findings: Vec::new() };
        match rule.check {
            Check::Project(check) => check(self, &mut report),
            Check::Hook(check) | Check::Gate(check) => {
                let takes_observers = matches!(rule.check, Check::Hook(_));
                for target in self.targets().filter(|it| !it.is_off() && (takes_observers || it.intent.is_gate)) {
                    report.hook = Some(target.index);
                    check(&target, &mut report);
                }
            }
        }
        merge(report.findings)
    }

    /// Takes away each fix that would make a failure block, from a hook that fails now or on an ordinary day.
    fn withhold_lockouts(&self, findings: &mut [Finding]) {
        let fails_closed = |finding: &Finding| finding.fix.as_ref().is_some_and(|fix| fix.fails_closed);
        let mut is_failing = vec![false; self.registry.hooks.len()];
        for finding in findings.iter().filter(|finding| !fails_closed(finding)) {
            let is_trouble = match finding.rule.rung {
                Rung::Registration => finding.severity != Severity::Advice,
                _ => finding.severity == Severity::Error,
            };
            finding.hooks.iter().for_each(|&hook| is_failing[hook] |= is_trouble);
        }
        for finding in findings.iter_mut().filter(|finding| fails_closed(finding)) {
            if finding.hooks.iter().any(|&hook| is_failing[hook] || self.target(hook).may_fail_now()) {
                finding.fix = None;
            }
        }
    }
}

fn merge(findings: Vec<Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    let mut seen = HashMap::new();
    for finding in findings {
        let at = &finding.primary.at;
        let key = (at.path().to_owned(), at.span.clone(), finding.severity, finding.death, finding.message.clone());
        let index = *seen.entry(key).or_insert(merged.len());
        match merged.get_mut(index) {
            Some(first) => first.hooks.extend(finding.hooks),
            None => merged.push(finding),
        }
    }
    merged.iter_mut().for_each(|finding| finding.hooks.dedup());
    merged
}
