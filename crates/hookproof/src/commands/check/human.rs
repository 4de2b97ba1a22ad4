//! The report for a person: the ladder, the findings, and what they come to.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use hookproof_lint::{Death, Diagnosis, Fate, Finding, FixOptions, Row, Severity};

use super::{Checked, Run, counted, diagnostic, table};
use crate::terminal::{BAD, BOLD, DIM, GOOD, brief, shown_path};

pub fn render(run: &Run<'_>) -> String {
    let mut text = String::new();
    for project in &run.projects {
        text += &mended(project, run);
        let diagnosis = &project.diagnosis;
        let shown: Vec<_> = diagnosis.findings.iter().filter(|finding| run.shows(finding)).collect();
        if run.args.recursive {
            if shown.is_empty() && (diagnosis.rows.is_empty() || !run.args.all) {
                continue;
            }
            let folder = shown_path(&diagnosis.root, run.environment);
            let _ = writeln!(text, "{BOLD}── {}{BOLD:#}", if folder.is_empty() { "." } else { &folder });
        }
        if !diagnosis.rows.is_empty() {
            text += &(table::render(&diagnosis.rows) + "\n");
        }
        for group in fold(shown, run.args.all) {
            text += &(diagnostic::render(group[0], &group[1..], &diagnosis.rows, run.environment) + "\n");
        }
    }
    text += &summary(run);
    let footers: BTreeSet<_> = run.projects.iter().map(|project| project.modelled.footer()).collect();
    text.extend(footers);
    text
}

pub fn mended(project: &Checked, run: &Run<'_>) -> String {
    let mut text = String::new();
    for (finding, fix) in project.applied.iter().filter_map(|finding| Some((finding, finding.fix.as_ref()?))) {
        let file = shown_path(finding.primary.at.path(), run.environment);
        let _ = writeln!(text, "{GOOD}mended[{}]{GOOD:#}: {file}: {}", finding.rule.name, brief(&fix.title, 160));
    }
    if text.is_empty() { text } else { text + "\n" }
}

/// Groups the findings of one rule: always where they say the same, and otherwise when there are many.
fn fold(findings: Vec<&Finding>, keeps_apart: bool) -> Vec<Vec<&Finding>> {
    const MANY: usize = 4;
    let kind = |finding: &Finding| (finding.rule.name, finding.severity);
    let mut counts: HashMap<_, usize> = HashMap::new();
    findings.iter().for_each(|finding| *counts.entry(kind(finding)).or_default() += 1);
    let (mut groups, mut seen) = (Vec::<Vec<&Finding>>::new(), HashMap::new());
    for finding in findings {
        let message = (counts[&kind(finding)] < MANY).then_some(&finding.message);
        let index = *seen.entry((kind(finding), message)).or_insert(groups.len());
        match groups.get_mut(index).filter(|_| !keeps_apart) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups
}

pub fn summary(run: &Run<'_>) -> String {
    let diagnoses = || run.projects.iter().map(|project| &project.diagnosis);
    let rows: Vec<&Row> = diagnoses().flat_map(|it| &it.rows).filter(|row| row.fate != Fate::Off).collect();
    let modules: usize = diagnoses().map(|diagnosis| diagnosis.modules).sum();
    if diagnoses().all(|it| it.rows.is_empty() && it.findings.is_empty()) && modules == 0 {
        return nothing_found(run);
    }
    let count = |chosen: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| chosen(row)).count();
    let gates = count(&|row| row.is_gate);
    let open = count(&|row| row.is_gate && row.death().is_some_and(|death| death != Death::BlocksEverything));
    let locked = count(&|row| row.death() == Some(Death::BlocksEverything));
    let unread = count(&|row| row.gap.is_some() && row.death().is_none()) + modules;
    let of = |severity| run.findings().filter(|finding| finding.severity == severity).count();
    let (errors, warnings, advice) = (of(Severity::Error), of(Severity::Warning), of(Severity::Advice));
    let agree = |count: usize, one: &'static str, many: &'static str| if count == 1 { one } else { many };

    let mut first = Vec::new();
    if open > 0 {
        first.push(format!("{BAD}{open} of {} {} open.{BAD:#}", counted(gates, "gate"), agree(open, "is", "are")));
    }
    if locked > 0 {
        first.push(format!("{BAD}{} {} everything.{BAD:#}", counted(locked, "hook"), agree(locked, "blocks", "block")));
    }
    let faults = [(errors, "error"), (warnings, "warning")].into_iter().filter(|(count, _)| *count > 0);
    let faults: Vec<_> = faults.map(|(count, noun)| counted(count, noun)).collect();
    let faults = if faults.is_empty() { "No fault found".to_owned() } else { faults.join(" and ") };
    let place =
        if run.args.recursive { format!(" of {}", counted(run.projects.len(), "project")) } else { String::new() };
    first.push(format!("{faults} in {}{place}.", counted(rows.len(), "hook")));
    if unread > 0 {
        first.push(format!("{unread} could not be analysed in full."));
    }

    let mut second = fix_offers(run);
    if gates > 0 {
        second.push(format!("To watch {} refuse: hookproof prove", agree(gates, "the gate", "the gates")));
    }
    let mut third = Vec::new();
    if advice > 0 && !run.args.all {
        third.push(format!("{} of advice: --all", counted(advice, "piece")));
    }
    match diagnoses().map(|diagnosis| diagnosis.silenced).sum() {
        0 => {}
        silenced => third.push(format!("{silenced} silenced")),
    }
    let third = if third.is_empty() { String::new() } else { format!("{DIM}{}{DIM:#}", third.join("; ")) };
    [first.join(" "), second.join(" "), third].into_iter().filter(|it| !it.is_empty()).map(|it| it + "\n").collect()
}

fn fix_offers(run: &Run<'_>) -> Vec<String> {
    let covered = |unsafe_fixes, outside| {
        let options = FixOptions { unsafe_fixes, outside };
        let count =
            |it: &Diagnosis| it.findings.iter().filter(|one| run.shows(one) && options.covers(one, &it.root)).count();
        run.projects.iter().map(|project| count(&project.diagnosis)).sum::<usize>()
    };
    let (safe, inside, all) = (covered(false, false), covered(true, false), covered(true, true));
    let offers = [(safe, "--fix"), (inside - safe, "--fix --unsafe-fixes"), (all - inside, "--fix --fix-outside")];
    let offers = offers.into_iter().filter(|(count, _)| *count > 0).enumerate();
    let offers = offers.map(|(index, (count, flags))| match index {
        0 => format!("{count} can be mended with {flags}"),
        _ => format!("{count} more with {flags}"),
    });
    let sentence = offers.collect::<Vec<_>>().join(", ");
    (!sentence.is_empty()).then(|| sentence + ".").into_iter().collect()
}

fn nothing_found(run: &Run<'_>) -> String {
    if run.args.recursive {
        let projects = counted(run.projects.len(), "project");
        return format!(
            "No hooks in {projects}. Looked in every .claude folder and plugin that git does not ignore.\n"
        );
    }
    let searched = run.projects.iter().flat_map(|project| &project.diagnosis.searched);
    let searched: String = searched.map(|path| format!("  {}\n", shown_path(path, run.environment))).collect();
    format!(
        "No hooks. Looked in plugins, skills, commands, agents and:\n{searched}\
         To search the folders below: hookproof check --recursive\n"
    )
}
