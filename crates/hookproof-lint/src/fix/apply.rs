//! Applying fixes to drafts, round after round, and saving the drafts.
//!
//! After each round the project is read again with the drafts in the place of its files. A round that makes anything
//! worse is undone and tried in halves, until the fix at fault is found and left out.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use hookproof_config::settings::{encode, write_atomically};
use hookproof_engine::{Cost, Encoding, Environment, Launch, SourceFile, real_path};

use super::{Chore, Fix, Safety};
use crate::{Death, Diagnosis, Finding, Project, Rung, Severity};

/// Which fixes are applied.
#[derive(Debug, Clone, Copy, Default)]
pub struct FixOptions {
    /// Also those that take judgement, and those that only harden.
    pub unsafe_fixes: bool,
    /// Also those that change a file outside the project.
    pub outside: bool,
}

impl FixOptions {
    /// Whether a finding's fix is among them.
    pub fn covers(self, finding: &Finding, root: &Path) -> bool {
        let Some(fix) = &finding.fix else { return false };
        let is_plain = fix.safety == Safety::Safe && finding.severity != Severity::Advice;
        let stays_inside = || {
            let root = real_path(root);
            fix.paths().all(|path| real_path(path).starts_with(&root))
        };
        // `--settings` may be JSON that is in no file.
        (is_plain || self.unsafe_fixes) && fix.paths().all(Path::is_absolute) && (self.outside || stays_inside())
    }
}

/// What fixing would do to one file.
#[derive(Debug)]
pub struct Change {
    /// The file, by its real path.
    pub path: PathBuf,
    /// Its bytes; `None` if it does not exist.
    pub before: Option<Vec<u8>>,
    /// Its bytes afterwards.
    pub after: Vec<u8>,
    /// Whether it gets its run bit.
    pub makes_executable: bool,
}

impl Change {
    /// Writes every file, or if one cannot be written, none: some fixes are safe only together.
    pub fn save_all(changes: &[Self]) -> Result<(), (PathBuf, io::Error)> {
        let mut saved = Vec::new();
        for change in changes {
            let permissions = change.path.metadata().ok().map(|metadata| metadata.permissions());
            if let Err(error) = change.save() {
                saved.into_iter().for_each(|(change, permissions)| drop(Self::undo(change, permissions)));
                return Err((change.path.clone(), error));
            }
            saved.push((change, permissions));
        }
        Ok(())
    }

    fn undo(&self, permissions: Option<fs::Permissions>) -> io::Result<()> {
        match self.before.as_ref().zip(permissions) {
            Some((bytes, permissions)) => {
                fs::set_permissions(&self.path, permissions).and_then(|()| write_atomically(&self.path, bytes))
            }
            None => fs::remove_file(&self.path),
        }
    }

    fn save(&self) -> io::Result<()> {
        if read_bytes(&self.path) != self.before {
            return Err(io::Error::other("it was changed while it was being mended"));
        }
        if self.before.as_ref() != Some(&self.after) {
            write_atomically(&self.path, &self.after)?;
        }
        #[cfg(unix)]
        if self.makes_executable {
            use std::os::unix::fs::PermissionsExt;
            let mode = self.path.metadata()?.permissions().mode();
            // Whoever may read it may run it.
            fs::set_permissions(&self.path, fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))?;
        }
        Ok(())
    }
}

/// The outcome of fixing a project in memory.
#[derive(Debug)]
pub struct Repair {
    /// The findings whose fixes were applied, in order.
    pub applied: Vec<Finding>,
    /// What to write.
    pub changes: Vec<Change>,
    /// The project as it will be once that is written.
    pub diagnosis: Diagnosis,
}

/// Applies fixes until none is left. Nothing is written.
pub fn repair(environment: &Environment, launch: &Launch, options: FixOptions) -> Repair {
    repair_chosen(environment, launch, &|finding| options.covers(finding, &launch.project_dir))
}

pub(crate) fn repair_chosen(
    environment: &Environment,
    launch: &Launch,
    is_chosen: &dyn Fn(&Finding) -> bool,
) -> Repair {
    /// Far more rounds than any chain of fixes needs.
    const MOST_ROUNDS: usize = 200;
    let mut state = State::of(Drafts::default(), environment, launch);
    let (mut applied, mut refused, mut limit) = (Vec::new(), HashSet::new(), usize::MAX);
    let mut visited = HashSet::new();
    for _ in 0..MOST_ROUNDS {
        visited.insert(state.drafts.contents.clone());
        let is_due = |finding: &&Finding| is_chosen(finding) && !refused.contains(&site(finding));
        let batch: Vec<_> = disjoint(state.diagnosis.findings.iter().filter(is_due)).into_iter().take(limit).collect();
        if batch.is_empty() {
            break;
        }
        let is_new =
            |drafts: &Drafts| !visited.contains(&drafts.contents) || drafts.executables != state.drafts.executables;
        let next = state.drafts.with(&batch).filter(is_new).map(|drafts| State::of(drafts, environment, launch));
        match (next.filter(|next| next.improves_on(&state, &batch)), batch.as_slice()) {
            (Some(next), _) => {
                applied.extend(batch.into_iter().cloned());
                (state, limit) = (next, usize::MAX);
            }
            (None, [culprit]) => {
                refused.insert(site(culprit));
                limit = usize::MAX;
            }
            (None, _) => limit = batch.len() / 2,
        }
    }
    let State { drafts, mut diagnosis, .. } = state;
    diagnosis.findings.iter_mut().filter(|finding| refused.contains(&site(finding))).for_each(|it| it.fix = None);
    Repair { applied, changes: drafts.into_changes(), diagnosis }
}

/// What tells one offer of a fix from another, and stays the same while lines move.
type Site = (&'static str, PathBuf, String, String, Option<String>);

fn site(finding: &Finding) -> Site {
    let (at, title) = (&finding.primary.at, finding.fix.as_ref().map(|fix| fix.title.clone()));
    (finding.rule.name, at.path().to_owned(), at.text().to_owned(), finding.message.clone(), title)
}

/// The findings whose edits do not touch those of an earlier one.
fn disjoint<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<&'a Finding> {
    let mut real_paths = HashMap::new();
    let mut taken: HashMap<PathBuf, BTreeMap<usize, usize>> = HashMap::new();
    let mut is_free = |fix: &'a Fix| {
        let edits = fix.edits.iter().map(|edit| (edit.at.path(), edit.at.span.clone()));
        let recoded = fix.chores.iter().filter(|(_, chore)| *chore == Chore::SaveAsUtf8);
        let mut real = |path: &'a Path| real_paths.entry(path).or_insert_with(|| real_path(path)).clone();
        let whole = recoded.map(|(path, _)| (path.as_path(), 0..usize::MAX));
        let ranges: Vec<_> = edits.chain(whole).map(|(path, range)| (real(path), range)).collect();
        let touches = |(path, range): &(PathBuf, Range<usize>)| {
            taken
                .get(path)
                .and_then(|it| it.range(..=range.end).next_back())
                .is_some_and(|(_, end)| *end >= range.start)
        };
        let is_free = !ranges.iter().any(touches);
        for (path, range) in ranges.into_iter().filter(|_| is_free) {
            let end = taken.entry(path).or_default().entry(range.start).or_default();
            *end = range.end.max(*end);
        }
        is_free
    };
    findings.filter(|finding| finding.fix.as_ref().is_some_and(&mut is_free)).collect()
}

#[derive(Debug, Clone, Default)]
struct Drafts {
    /// The bytes on disk when each file was first touched.
    originals: BTreeMap<PathBuf, Option<Vec<u8>>>,
    contents: BTreeMap<PathBuf, Vec<u8>>,
    executables: BTreeSet<PathBuf>,
}

impl Drafts {
    /// The drafts after these fixes; `None` if one of them does not fit its file.
    fn with(&self, batch: &[&Finding]) -> Option<Self> {
        let mut next = self.clone();
        let fixes = || batch.iter().filter_map(|finding| finding.fix.as_ref());
        let mut by_file: BTreeMap<PathBuf, Vec<_>> = BTreeMap::new();
        for edit in fixes().flat_map(|fix| &fix.edits) {
            by_file.entry(real_path(edit.at.path())).or_default().push(edit);
        }
        for (path, mut edits) in by_file {
            edits.sort_by_key(|edit| (edit.at.span.start, edit.at.span.end));
            edits.dedup_by(|a, b| a.at.span == b.at.span && a.text == b.text);
            let (file, bytes) = (&edits[0].at.file, next.open(&path));
            // A script's offsets count in its bytes, whatever those are. Those of settings count in decoded text.
            let counts_bytes = file.encoding == Encoding::Utf8 && file.text.len() == bytes.len();
            let is_new = bytes.trim_ascii().is_empty();
            if !counts_bytes && !is_new && encode(&file.text, file.encoding)? != *bytes {
                return None;
            }
            let old = if counts_bytes { bytes.as_slice() } else { file.text.as_bytes() };
            let (mut new, mut done) = (Vec::with_capacity(old.len()), 0);
            for edit in &edits {
                new.extend(old.get(done..edit.at.span.start)?);
                new.extend(edit.text.as_bytes());
                done = edit.at.span.end;
            }
            new.extend(old.get(done..)?);
            *bytes = if counts_bytes { new } else { encode(str::from_utf8(&new).ok()?, file.encoding)? };
        }
        for (path, chore) in fixes().flat_map(|fix| &fix.chores) {
            let path = real_path(path);
            let bytes = next.open(&path);
            match chore {
                Chore::MakeExecutable => drop(next.executables.insert(path)),
                Chore::SaveAsUtf8 => {
                    let file = Some(SourceFile::decode(path, bytes)).filter(|file| file.encoding != Encoding::Lossy)?;
                    *bytes = file.text.into_bytes();
                }
            }
        }
        Some(next)
    }

    fn open(&mut self, path: &Path) -> &mut Vec<u8> {
        let original = self.originals.entry(path.to_owned()).or_insert_with(|| read_bytes(path));
        self.contents.entry(path.to_owned()).or_insert_with(|| original.clone().unwrap_or_default())
    }

    fn into_changes(self) -> Vec<Change> {
        let change = |((path, before), after): ((PathBuf, _), _)| Change {
            makes_executable: self.executables.contains(&path),
            path,
            before,
            after,
        };
        self.originals.into_iter().zip(self.contents.into_values()).map(change).collect()
    }
}

fn read_bytes(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok()).flatten()
}

/// A project with some drafts in the place of its files.
struct State {
    drafts: Drafts,
    diagnosis: Diagnosis,
    /// The files that Claude Code skips, and the scripts that do not parse.
    broken: BTreeSet<PathBuf>,
}

impl State {
    fn of(drafts: Drafts, environment: &Environment, launch: &Launch) -> Self {
        let environment = Environment { drafts: Arc::new(drafts.contents.clone()), ..environment.clone() };
        let mut project = Project::load(&environment, launch.clone());
        project.made_executable.clone_from(&drafts.executables);
        let skipped = project.registry.flaws.iter().filter(|flaw| flaw.cost > Cost::DropsEntry);
        let mut broken: BTreeSet<_> = skipped.map(|flaw| flaw.location.path().to_owned()).collect();
        for target in project.targets() {
            let faults = target.facts.syntax_faults.iter();
            let unparsed = faults.filter(|fault| fault.kind == hookproof_script::SyntaxFaultKind::Unparsed);
            broken.extend(unparsed.map(|fault| target.locate(&fault.at).path().to_owned()));
        }
        Self { drafts, diagnosis: project.check(), broken }
    }

    /// Whether mending an answer for one hook has spoilt it for another that shares the code. The two fixes would undo
    /// each other for ever.
    fn passes_a_fault_on(&self, before: &Self, batch: &[&Finding]) -> bool {
        let is_mended_rule = |finding: &&Finding| {
            finding.rule.rung == Rung::Decision && batch.iter().any(|it| it.rule.name == finding.rule.name)
        };
        let faults = |state: &Self| -> HashSet<_> {
            let findings =
                state.diagnosis.findings.iter().filter(is_mended_rule).filter(|it| it.severity == Severity::Error);
            let rows = &state.diagnosis.rows;
            findings
                .flat_map(|it| it.hooks.iter().map(|&hook| (it.rule.name, rows[hook].event, rows[hook].name.clone())))
                .collect()
        };
        !faults(self).is_subset(&faults(before))
    }

    /// Whether the fixes did their job, broke no file and locked nobody out.
    fn improves_on(&self, before: &Self, batch: &[&Finding]) -> bool {
        let locked =
            |state: &Self| state.diagnosis.rows.iter().filter(|it| it.death() == Some(Death::BlocksEverything)).count();
        let offers = |state: &Self| {
            let mut counts: HashMap<Site, usize> = HashMap::new();
            state.diagnosis.findings.iter().for_each(|finding| *counts.entry(site(finding)).or_default() += 1);
            counts
        };
        let (had, has) = (offers(before), offers(self));
        let is_edited = |path: &&PathBuf| self.drafts.contents.contains_key(&real_path(path));
        batch.iter().map(|finding| site(finding)).all(|site| has.get(&site) < had.get(&site))
            && self.broken.iter().filter(is_edited).all(|path| before.broken.contains(path))
            && locked(self) <= locked(before)
            && !self.passes_a_fault_on(before, batch)
    }
}
