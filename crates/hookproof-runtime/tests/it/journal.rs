use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use hookproof_runtime::journal::{Decided, Entry, Journal, Note, Writer};

use crate::support::Project;

fn write_side_by_side(project: &Project, count: usize, padding: usize) -> Journal {
    const WRITERS: usize = 64;
    let journal = Journal::of(&project.environment).unwrap();
    let write = |first: usize| {
        for number in (first..count).step_by(WRITERS) {
            let (name, text) = (Some(number.to_string()), Some("x".repeat(padding)));
            journal.append(Entry { name, text, ..Entry::new(Writer::Wrap, &project.environment) }).unwrap();
        }
    };
    std::thread::scope(|scope| (0..WRITERS).for_each(|first| drop(scope.spawn(move || write(first)))));
    journal
}

#[test]
fn parallel_writers_lose_and_tear_nothing_even_across_a_rotation() {
    let project = Project::with(&[]);
    let journal = write_side_by_side(&project, 10_000, 1000);
    let contents = journal.read().unwrap();
    let names: HashSet<_> = contents.entries.iter().map(|entry| &entry.name).collect();
    assert_eq!((contents.entries.len(), names.len(), contents.damaged_lines), (10_000, 10_000, 0));
    let (file, folder) = (journal.path().metadata().unwrap(), journal.path().parent().unwrap().metadata().unwrap());
    assert!(file.len() < Journal::FILE_LIMIT, "it has not rotated");
    assert_eq!((file.permissions().mode() & 0o777, folder.permissions().mode() & 0o777), (0o600, 0o700));
}

#[test]
fn its_size_is_bounded() {
    let project = Project::with(&[]);
    let journal = write_side_by_side(&project, 1, 0);
    for _ in 0..3 {
        fs::File::options().write(true).open(journal.path()).unwrap().set_len(Journal::FILE_LIMIT + 1).unwrap();
        write_side_by_side(&project, 64, 100_000);
    }
    let sizes =
        journal.path().parent().unwrap().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() < Journal::FILE_LIMIT + 200_000);
}

#[test]
fn half_a_line_costs_only_itself_and_a_later_format_still_reads() {
    let project = Project::with(&[]);
    let journal = write_side_by_side(&project, 1, 0);
    let later = r#"{"version":2,"time":"2030-01-01T00:00:00Z","by":"gate","decision":"block","note":"new","more":1}"#;
    write!(fs::File::options().append(true).open(journal.path()).unwrap(), "{later}\n{{\"version\":1,\"ti").unwrap();
    let contents = write_side_by_side(&project, 1, 0).read().unwrap();
    assert_eq!((contents.entries.len(), contents.damaged_lines), (3, 1));
    assert_eq!((contents.entries[1].decision, contents.entries[1].note), (Decided::Block, Some(Note::Other)));
}
