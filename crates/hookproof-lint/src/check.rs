//! Running the rules.

use std::collections::HashMap;

use crate::{Check, Finding, Project, RULES, Report, Rule};

impl Project {
    /// What every rule finds.
    pub fn findings(&self) -> Vec<Finding> {
        RULES.iter().flat_map(|rule| self.findings_of(rule)).collect()
    }

    /// What one rule finds. A fault that several hooks share is given once.
    pub fn findings_of(&self, rule: &'static Rule) -> Vec<Finding> {
        let mut report = Report { rule, hook: None, findings: Vec::new() };
        match rule.check {
            Check::Project(check) => check(self, &mut report),
            Check::Hook(check) | Check::Gate(check) => {
                let takes_observers = matches!(rule.check, Check::Hook(_));
                for target in self.targets().filter(|target| takes_observers || target.intent.is_gate) {
                    report.hook = Some(target.index);
                    check(&target, &mut report);
                }
            }
        }
        merge(report.findings)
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
