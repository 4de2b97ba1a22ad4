//! Findings that the user has asked not to see.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hookproof_config::{Config, FILE_NAME, Ignore, project_file};
use hookproof_engine::SourceFile;

use crate::{Finding, Project, Rule};

const MARK: &str = "hookproof: ignore";

/// The `[[ignore]]` entries that apply to a project, and the comments in its files.
#[derive(Default)]
pub(crate) struct Silencer {
    ignores: Vec<Ignore>,
    comments: HashMap<PathBuf, Vec<Comment>>,
}

/// `hookproof: ignore[RULE]` or `hookproof: ignore-file[RULE]`.
struct Comment {
    rule: String,
    /// The line that it speaks of; `None` for the whole file.
    line: Option<usize>,
}

impl Silencer {
    /// Reads the project's and the user's `hookproof.toml`, and adds what is wrong with them to `problems`.
    pub fn of(project: &Project, problems: &mut Vec<String>) -> Self {
        let user = project.registry.environment.config_dir().filter(|_| !project.is_audit());
        let mut paths: Vec<_> =
            [Some(project_file(project.root())), user.map(|it| it.join(FILE_NAME))].into_iter().flatten().collect();
        paths.dedup();
        let mut silencer = Self::default();
        for path in paths {
            match Config::load(&path) {
                Ok(config) => {
                    let unknown = config.ignores.iter().filter(|ignore| Rule::named(&ignore.rule).is_none());
                    problems.extend(unknown.map(|ignore| {
                        format!("{}:{}: {}", path.display(), ignore.place.line, Rule::unknown(&ignore.rule))
                    }));
                    silencer.ignores.extend(config.ignores);
                }
                Err(error) => problems.push(error.to_string()),
            }
        }
        silencer
    }

    pub fn silences(&mut self, finding: &Finding, root: &Path) -> bool {
        let (at, rule) = (&finding.primary.at, finding.rule.name);
        let file = at.path().strip_prefix(root).unwrap_or(at.path()).to_string_lossy();
        let comments = self.comments.entry(at.path().to_owned()).or_insert_with(|| comments_in(&at.file));
        self.ignores.iter().any(|ignore| ignore.covers(rule, &file))
            || comments.iter().any(|comment| comment.rule == rule && comment.line.is_none_or(|line| line == at.line()))
    }
}

fn comments_in(file: &SourceFile) -> Vec<Comment> {
    let read = |(start, _): (usize, &str)| {
        let (kind, rest) = file.text[start + MARK.len()..].lines().next()?.split_once('[')?;
        let own = file.position(start).0;
        let stands_alone = matches!(file.text[file.line_span(own).start..start].trim(), "#" | "//" | "/*");
        let line = match kind {
            "" => Some(own + usize::from(stands_alone)),
            "-file" => None,
            _ => return None,
        };
        Some(rest.split_once(']')?.0.split(',').map(move |rule| Comment { rule: rule.trim().to_owned(), line }))
    };
    file.text.match_indices(MARK).filter_map(read).flatten().collect()
}
