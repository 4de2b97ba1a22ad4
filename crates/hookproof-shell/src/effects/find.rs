//! `find` and `fd`: which entries they pick, and what they do with them.

use super::selection::{Filter, Selection};
use super::state::State;
use super::{Deferred, Mode, Text, Walker, unknown};
use crate::arguments::{OptionSyntax, listed};

/// Tests that take one argument and are not modelled.
const OTHER_TESTS: &str = "-regex -iregex -ipath -newer -newermt -mtime -mmin -atime -amin -ctime -cmin -size -perm \
    -user -group -links -inum -samefile -lname -fstype -xtype";
const FD_VALUED: &str = "-e --extension -t --type -E --exclude -d --max-depth --min-depth -S --size -j --threads";

enum Action<'a> {
    Print,
    Delete,
    Prune,
    Run { command: &'a [String], in_its_folder: bool },
    WriteTo(&'a str),
}

/// Reads `find`'s expression.
struct Expression<'a> {
    words: &'a [String],
    /// Each action, with the test that an entry passes to reach it.
    actions: Vec<(Filter, Action<'a>)>,
    depths: (usize, usize),
    tests_left: usize,
}

impl<'a> Expression<'a> {
    fn next(&mut self) -> Option<&'a str> {
        let (first, rest) = self.words.split_first()?;
        self.words = rest;
        Some(first)
    }

    /// Reads up to a `)` or the end. An entry gets here only if it passes `reached`.
    fn alternatives(&mut self, reached: &[Filter], depth: usize) -> Filter {
        let mut alternatives: Vec<Filter> = Vec::new();
        let mut tests = Vec::new();
        let mut negates = false;
        while let Some(word) = self.next() {
            let here = || [reached, &[Filter::Any(alternatives.clone()).negated()], &tests].concat();
            let test = match word {
                ")" if depth > 0 => break,
                "!" | "-not" => {
                    negates = !negates;
                    continue;
                }
                // Past the limit no test is trusted to keep an entry out, but the actions still count.
                _ if self.tests_left == 0 => {
                    let action = self.action(word);
                    self.actions.extend(action.map(|action| (Filter::Maybe, action)));
                    alternatives = vec![Filter::Maybe];
                    continue;
                }
                "-o" | "-or" | "," => {
                    tests.extend((word == ",").then_some(Filter::Maybe));
                    alternatives.push(Filter::All(std::mem::take(&mut tests)));
                    self.tests_left -= 1;
                    continue;
                }
                "(" if depth < 8 => self.alternatives(&here(), depth + 1),
                _ => match self.action(word) {
                    Some(action) => {
                        let is_certain = !matches!(action, Action::Run { .. });
                        self.actions.push((Filter::All(here()), action));
                        if is_certain { Filter::Always } else { Filter::Maybe }
                    }
                    None => self.test(word),
                },
            };
            self.tests_left = self.tests_left.saturating_sub(1);
            tests.push(if std::mem::take(&mut negates) { test.negated() } else { test });
        }
        alternatives.push(Filter::All(tests));
        Filter::Any(alternatives)
    }

    fn action(&mut self, word: &str) -> Option<Action<'a>> {
        Some(match word {
            "-print" | "-print0" | "-ls" => Action::Print,
            "-printf" => self.next().map(|_| Action::Print)?,
            "-delete" => Action::Delete,
            "-prune" => Action::Prune,
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => Action::WriteTo(self.next()?),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let ends = |at: &usize| self.words[*at] == ";" || (*at > 0 && self.words[at - 1..=*at] == ["{}", "+"]);
                let (command, rest) = self.words.split_at((0..self.words.len()).find(ends).unwrap_or(self.words.len()));
                self.words = rest.get(1..).unwrap_or_default();
                Action::Run { command, in_its_folder: word.ends_with("dir") }
            }
            _ => return None,
        })
    }

    fn test(&mut self, word: &str) -> Filter {
        let is_valued = listed("-name -iname -path -wholename -type -maxdepth -mindepth", word);
        let value = (is_valued || listed(OTHER_TESTS, word)).then(|| self.next()).flatten().unwrap_or_default();
        match word {
            _ if value.len() > 1024 || value.contains(super::is_placeholder) => return Filter::Maybe,
            "-name" => return Filter::Name(value.to_owned()),
            "-iname" => return Filter::LowerName(value.to_lowercase()),
            "-path" | "-wholename" => return Filter::Path(value.to_owned()),
            "-type" if value == "d" => return Filter::Folder,
            "-type" if value == "f" => return Filter::Folder.negated(),
            "-empty" => return Filter::Empty,
            "-mindepth" => self.depths.0 = value.parse().unwrap_or(0),
            "-maxdepth" => self.depths.1 = value.parse().unwrap_or(usize::MAX),
            "-a" | "-and" | "-depth" | "-true" | "-xdev" | "-follow" => {}
            _ => return Filter::Maybe,
        }
        Filter::Always
    }
}

impl Walker<'_> {
    /// Follows `find` or `fd`, and returns what it prints.
    pub(super) fn find(&mut self, program: &str, words: &[String], state: &State) -> Option<Text> {
        let (roots, actions) = match program {
            "find" | "gfind" | "bfs" => read_find(&words[1..]),
            "fd" | "fdfind" => read_fd(words),
            _ => return None,
        };
        let mut output = String::new();
        for (selection, action) in &actions {
            for root in if roots.is_empty() { &["."] } else { &roots[..] } {
                if !self.spend(selection.size()) {
                    break;
                }
                let selection = Selection { spelling: (*root).to_owned(), ..selection.clone() };
                let listing = self.listing(root, selection, state);
                match action {
                    Action::Print => output.extend([&listing, "\n"]),
                    Action::Prune => {}
                    Action::Delete => self.touch(Mode::Write, &listing, None, state),
                    Action::WriteTo(file) => self.touch(Mode::Write, file, None, state),
                    Action::Run { command, in_its_folder } => {
                        let appends = program.starts_with("fd") && !command.iter().any(|word| word.contains("{}"));
                        let command = command.iter().map(|word| word.replace("{}", &listing));
                        let command: Vec<_> = command.chain(appends.then(|| listing.clone())).collect();
                        let state = if *in_its_folder { state.moved_to(root) } else { state.clone() };
                        // `-exec grep -l` prints a listing of its own.
                        let printed = self.run(&command, &state, &unknown()).output;
                        output.push_str(if self.spend_on(&printed) { &printed } else { "" });
                        output.push('\n');
                    }
                }
            }
        }
        Some(output.into())
    }

    /// A word that stands for what `selection` picks below `root`.
    pub(super) fn listing(&mut self, root: &str, selection: Selection, state: &State) -> String {
        let root = match root.chars().next().and_then(|first| self.deferred(first)) {
            Some(Deferred::Listing(..)) => return root.to_owned(),
            _ => state.absolute(root),
        };
        self.defer(Deferred::Listing(root, selection)).to_string()
    }
}

type Plan<'a> = (Vec<&'a str>, Vec<(Selection, Action<'a>)>);

fn read_find(words: &[String]) -> Plan<'_> {
    let words = &words[words.iter().take_while(|word| listed("-H -L -P -E -x -s", word)).count()..];
    let (roots, words) = words.split_at(words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
    let mut expression = Expression { words, actions: Vec::new(), depths: (0, usize::MAX), tests_left: 64 };
    let whole = expression.alternatives(&[], 0);
    let (prunes, mut actions): (Vec<_>, Vec<_>) =
        expression.actions.into_iter().partition(|(_, action)| matches!(action, Action::Prune));
    if actions.is_empty() {
        actions.push((whole, Action::Print));
    }
    let skips = Filter::Any(prunes.into_iter().take(8).map(|(test, _)| test).collect());
    let base = Selection { skips, depths: expression.depths.0..=expression.depths.1, ..Selection::everything() };
    let actions = actions.into_iter().map(|(picks, action)| (Selection { picks, ..base.clone() }, action));
    (roots.iter().map(String::as_str).collect(), actions.collect())
}

fn read_fd(words: &[String]) -> Plan<'_> {
    let exec = words.iter().position(|word| listed("-x -X --exec --exec-batch", word));
    let (own, command) = words.split_at(exec.unwrap_or(words.len()));
    let arguments = OptionSyntax::valued(FD_VALUED).read(own, 1);
    let mut operands = arguments.operands.iter().map(|index| words[*index].as_str());
    let mut tests = Vec::new();
    if let Some(pattern) = operands.next().filter(|pattern| *pattern != ".") {
        let literal = pattern.trim_start_matches('^').trim_end_matches('$').replace("\\.", ".");
        tests.push(if arguments.has("-g --glob") {
            Filter::Name(pattern.to_owned())
        } else if literal.contains(['*', '+', '?', '[', '(', '|', '\\']) {
            Filter::Maybe
        } else {
            Filter::LowerName(format!("*{}*", literal.to_lowercase().replace('.', "?")))
        });
    }
    let extensions = arguments.named("-e --extension").filter_map(|flag| flag.value);
    let extensions: Vec<_> = extensions.map(|extension| Filter::Name(format!("*.{extension}"))).collect();
    tests.extend((!extensions.is_empty()).then_some(Filter::Any(extensions)));
    let mut selection = Selection { picks: Filter::All(tests), depths: 1..=usize::MAX, ..Selection::everything() }
        .without(Filter::any_glob(arguments.named("-E --exclude").filter_map(|flag| flag.value)));
    if !arguments.has("-H --hidden -u --unrestricted") {
        selection = selection.without(Filter::Hidden);
    }
    let action = match command {
        [_, command @ ..] => Action::Run { command, in_its_folder: false },
        [] => Action::Print,
    };
    (operands.collect(), vec![(selection, action)])
}
