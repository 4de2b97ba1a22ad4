//! Claude Code's transcripts: finding a project's, and reading them. Their format is undocumented, and was learnt from
//! the recorded releases.

mod reader;
mod record;
mod skim;
mod wording;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hookproof_engine::{Environment, project_slug, repository_root};
use rayon::prelude::*;
use serde::Serialize;

use self::record::Record;
pub(crate) use self::skim::parse;
use crate::lines::{Line, each_line};
use crate::{Occasion, Time};

/// Claude Code cuts a longer folder name to this, and adds a hash.
const LONGEST_SLUG: usize = 200;

/// The file of one session, or of one of its subagents.
#[derive(Debug, Clone)]
pub(crate) struct Transcript {
    pub path: PathBuf,
    pub session: Arc<str>,
    /// See [`Context::family`](crate::Context::family).
    pub family: Arc<str>,
    /// When the session began.
    pub began: Time,
    pub modified: Time,
}

/// The sessions that were started in one folder.
#[derive(Debug, Clone)]
pub struct Sessions {
    /// The folder.
    pub project: PathBuf,
    /// What is older is passed over.
    pub since: Time,
    /// The last changed first.
    pub(crate) transcripts: Vec<Transcript>,
}

/// How much was read, and how much had to be passed over.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Reading {
    /// Files of sessions and subagents.
    pub transcripts: u64,
    /// Their size.
    pub bytes: u64,
    /// Their lines.
    pub records: u64,
    /// Records of a type or a shape that no recorded release writes.
    pub unknown_records: u64,
    /// Lines that are half written, no JSON, or over 16 MB.
    pub damaged_lines: u64,
    /// Calls and prompts that a forked session repeats, which count once.
    pub repeated: u64,
    /// Debug logs read.
    pub debug_logs: u64,
    /// Entries of the journal that are about the project.
    pub journal_entries: u64,
    /// Each file that could not be read, with the reason.
    pub unreadable: Vec<String>,
}

impl std::ops::AddAssign for Reading {
    fn add_assign(&mut self, other: Self) {
        self.transcripts += other.transcripts;
        self.bytes += other.bytes;
        self.records += other.records;
        self.unknown_records += other.unknown_records;
        self.damaged_lines += other.damaged_lines;
        self.repeated += other.repeated;
        self.debug_logs += other.debug_logs;
        self.journal_entries += other.journal_entries;
        self.unreadable.extend(other.unreadable);
    }
}

impl Sessions {
    /// The sessions of every folder that Claude Code has been started in.
    pub fn everywhere(environment: &Environment, since: Time) -> Vec<Self> {
        find(environment, None, since)
    }

    /// The sessions that were started in `project`, and those of each folder below it in the same repository. Claude
    /// Code gives the second kind none of the project's settings.
    pub fn in_and_below(environment: &Environment, project: &Path, since: Time) -> (Self, Vec<Self>) {
        let mut below = find(environment, Some(project), since);
        let own = below.iter().position(|it| it.project == project).map(|index| below.remove(index));
        below.retain(|it| it.is_below(project, environment));
        (own.unwrap_or_else(|| Self { project: project.to_owned(), since, transcripts: Vec::new() }), below)
    }

    /// Whether they were started in a subfolder of `project`, in the same repository. The home folder is no project.
    pub fn is_below(&self, project: &Path, environment: &Environment) -> bool {
        self.project != project
            && self.project.starts_with(project)
            && environment.home() != Some(project)
            && repository_root(&self.project) == repository_root(project)
    }

    /// How many sessions there are.
    pub fn count(&self) -> usize {
        self.began_since(Time::EARLIEST)
    }

    pub(crate) fn began_since(&self, time: Time) -> usize {
        self.transcripts.iter().filter(|it| it.began >= time).map(|it| &it.session).collect::<HashSet<_>>().len()
    }

    /// Reads the transcripts side by side. Each thread folds the occasions that it meets into a state of its own, a
    /// session's in order, and an occasion that several sessions hold is met once.
    pub fn fold<T: Send>(
        &self,
        start: impl Fn() -> T + Sync,
        step: impl Fn(&mut T, Occasion) + Sync,
    ) -> (Vec<T>, Reading) {
        let (queue, met) = (Mutex::new(self.transcripts.iter()), Mutex::new(HashSet::new()));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = |_| {
            let (mut state, mut total) = (start(), Reading::default());
            while let Some(transcript) = next() {
                let reading = transcript.read(&mut |occasion| match occasion.time >= self.since {
                    true if met.lock().unwrap_or_else(PoisonError::into_inner).insert(occasion.identity) => {
                        step(&mut state, occasion)
                    }
                    true => total.repeated += 1,
                    false => {}
                });
                total += reading;
            }
            (state, total)
        };
        let workers = rayon::current_num_threads().min(self.transcripts.len());
        let (states, readings): (Vec<_>, Vec<_>) = (0..workers).into_par_iter().map(work).unzip();
        let mut total = Reading::default();
        readings.into_iter().for_each(|reading| total += reading);
        (states, total)
    }

    /// The latest call that `wanted` accepts. Files that were last written before it are never opened.
    pub fn last_call(&self, wanted: impl Fn(&Occasion) -> bool) -> Option<Occasion> {
        let mut last: Option<Occasion> = None;
        for transcript in &self.transcripts {
            if last.as_ref().is_some_and(|last| transcript.modified < last.time) {
                break;
            }
            transcript.read(&mut |occasion| {
                let is_later = occasion.time >= last.as_ref().map_or(self.since, |last| last.time);
                if occasion.call.is_some() && is_later && wanted(&occasion) {
                    last = Some(occasion);
                }
            });
        }
        last
    }
}

/// A folder's name does not give its project back, since `a-b` and `a/b` have the same. The first record of a session
/// does.
fn find(environment: &Environment, near: Option<&Path>, since: Time) -> Vec<Sessions> {
    let slug = near.map(project_slug).unwrap_or_default();
    let prefix = &slug[..slug.len().min(LONGEST_SLUG)];
    let root = environment.config_dir().map(|dir| dir.join("projects"));
    let folders = root.iter().flat_map(|root| entries(root)).filter(|folder| name_of(folder).starts_with(prefix));
    let files: Vec<_> = folders.flat_map(|folder| entries(&folder)).filter(|path| is_transcript(path)).collect();
    let session = |path: &PathBuf| {
        let mut transcripts = with_subagents(path, since);
        let (began, cwd) = if transcripts.is_empty() { return None } else { opening(path) };
        transcripts.iter_mut().for_each(|transcript| transcript.began = began);
        // The folder of a project that has been moved may have been renamed to follow it.
        let is_ours = path.parent().is_some_and(|folder| name_of(folder) == slug);
        let project = near.filter(|_| is_ours && cwd.as_ref().is_none_or(|cwd| project_slug(cwd) != slug));
        Some((project.map(Path::to_owned).or(cwd)?, transcripts))
    };
    let mut projects = BTreeMap::<PathBuf, Vec<Transcript>>::new();
    for (project, transcripts) in files.par_iter().filter_map(session).collect::<Vec<_>>() {
        projects.entry(project).or_default().extend(transcripts);
    }
    let sessions = |(project, mut transcripts): (PathBuf, Vec<Transcript>)| {
        transcripts.sort_by(|a, b| (b.modified, &a.path).cmp(&(a.modified, &b.path)));
        // A fork starts with a copy of its parent's first record, time and all.
        let mut families = HashMap::new();
        for transcript in &mut transcripts {
            transcript.family = Arc::clone(families.entry(transcript.began).or_insert(&transcript.session));
        }
        Sessions { project, since, transcripts }
    };
    projects.into_iter().map(sessions).collect()
}

/// A session's file and those of its subagents, which are in a folder of the same name.
fn with_subagents(path: &Path, since: Time) -> Vec<Transcript> {
    let folder = path.with_extension("");
    let session: Arc<str> = name_of(&folder).into();
    let subagents =
        walkdir::WalkDir::new(folder.join("subagents")).into_iter().flatten().map(|entry| entry.into_path());
    let transcript = |path: PathBuf| {
        let modified = Time::modified(&path).filter(|modified| *modified >= since)?;
        Some(Transcript {
            path,
            session: Arc::clone(&session),
            family: Arc::clone(&session),
            began: modified,
            modified,
        })
    };
    std::iter::once(path.to_owned())
        .chain(subagents.filter(|path| is_transcript(path)))
        .filter_map(transcript)
        .collect()
}

/// When and where a session began.
fn opening(path: &Path) -> (Time, Option<PathBuf>) {
    let mut found = (Time::default(), None);
    // A file that cannot be read is reported when its records are.
    let _ = each_line(path, 8 << 10, |line| {
        let mut record = Record::default();
        if let Line::Whole(text) | Line::Unended(text) = line
            && record.read(text).is_some()
            && !record.cwd.raw().is_empty()
        {
            found = (Time::parse(record.timestamp).unwrap_or_default(), Some(record.cwd.text().as_ref().into()));
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    });
    found
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_transcript(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl") && path.is_file()
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
