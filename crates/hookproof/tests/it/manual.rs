//! The README and the pages under docs/.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::World;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn pages() -> Vec<PathBuf> {
    let root = Path::new(REPOSITORY);
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.is_file()).chain([root.join("README.md"), root.join("examples/README.md")]).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept =
            heading.trim_start_matches('#').trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    page.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let printed = World::new().run(&["-C", &format!("{REPOSITORY}/examples/open-gates")]).stdout;
    let readme = include_str!("../../../../README.md");
    assert!(readme.contains(&format!("```text\n{printed}```")), "the README should show:\n{printed}");
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose = text.split("```").step_by(2).flat_map(|stretch| stretch.split("](").skip(1));
        for link in prose.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                |anchor: &str| anchors(&fs::read_to_string(&target).unwrap()).iter().any(|it| it == anchor);
            if !target.exists() || !anchor.is_none_or(has_anchor) {
                broken.push(format!("{}: {link}", page.file_name().unwrap().display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
