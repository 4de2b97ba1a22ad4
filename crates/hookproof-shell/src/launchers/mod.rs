//! Programs whose job is to start another: `env`, `sudo`, `timeout`, `npx`, `bash -c` and their kin.

mod table;

use crate::arguments::{Arguments, OptionSyntax, listed, program_name};
use crate::parser::name_length;

/// How one launcher reads its arguments. Each list is a string of names parted by spaces.
#[derive(Debug)]
pub struct Launcher {
    /// The names that it goes by.
    programs: &'static str,
    /// The words that must follow, one list of alternatives for each: `["run"]` for `uv run`.
    subcommands: &'static [&'static str],
    /// Options that take a value.
    valued: &'static str,
    /// Operands before the command, such as `timeout`'s duration.
    skipped: usize,
    /// Options whose value is the folder to start in.
    directory: &'static str,
    /// Options whose value is a command line.
    script: &'static str,
    /// Options with which nothing is started, such as `command -v`.
    inert: &'static str,
    /// What the remaining operands are.
    operands: Operands,
    /// Whether the command runs on another machine or in a container, where paths mean something else.
    pub elsewhere: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Operands {
    /// A program and its arguments, after any `NAME=value` words.
    Command,
    /// The same, but only after `--`.
    CommandAfterSeparator,
    /// Joined with spaces, they are a command line.
    Joined,
    /// A shell's: a command line after `-c`, else a script file, else nothing.
    Shell,
    /// Nothing that is run.
    Other,
}

/// What a launcher starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Launched {
    /// The words from this index on are a command.
    Command(usize),
    /// A command line, for a shell to parse.
    Script {
        /// The command line.
        text: String,
        /// The index of the word that becomes `$0`; the words after it become `$1` and so on.
        parameters: usize,
    },
    /// A shell runs the file named by the word at this index.
    File(usize),
    /// A shell runs what it reads from standard input.
    Input,
}

/// One launcher, taken off the front of a command.
#[derive(Debug, Clone)]
pub struct Launch<'a> {
    /// The launcher's program, such as `uv` for `uv run`.
    pub program: String,
    /// Its entry in the table.
    pub launcher: &'static Launcher,
    /// Its own options.
    pub arguments: Arguments<'a>,
    /// The variables that it sets, as in `env A=1`.
    pub assignments: Vec<(&'a str, &'a str)>,
    /// The folder that it moves to first, as in `env -C src`.
    pub directory: Option<&'a str>,
    /// What it starts.
    pub launched: Launched,
}

/// A command with its launchers taken off.
#[derive(Debug, Clone)]
pub struct Unwrapped<'a> {
    /// The index of the program that does the work.
    pub start: usize,
    /// The launchers before it, outermost first. Their indices count from each one's own first word.
    pub launches: Vec<Launch<'a>>,
}

/// Takes off each launcher that starts a plain command. It stops at a shell: ask [`launch`] what that runs.
pub fn unwrap<W: AsRef<str>>(words: &[W]) -> Unwrapped<'_> {
    let mut unwrapped = Unwrapped { start: 0, launches: Vec::new() };
    while unwrapped.launches.len() < crate::MAX_DEPTH
        && let Some(launch) = launch(&words[unwrapped.start..])
        && let Launched::Command(start) = launch.launched
    {
        unwrapped.start += start;
        unwrapped.launches.push(launch);
    }
    unwrapped
}

/// What the command `words` starts, if its program is a launcher that is asked to start something.
pub fn launch<W: AsRef<str>>(words: &[W]) -> Option<Launch<'_>> {
    let program = program_name(words.first()?.as_ref());
    let mut candidates = table::LAUNCHERS.iter().filter(|launcher| listed(launcher.programs, &program));
    candidates.find_map(|launcher| launcher.read(&program, words))
}

/// Whether starting another program is all that `program` is for.
pub(crate) fn only_launches(program: &str) -> bool {
    let is_plain = |launcher: &&Launcher| launcher.subcommands.is_empty() && launcher.operands != Operands::Other;
    table::LAUNCHERS.iter().filter(is_plain).any(|launcher| listed(launcher.programs, program))
}

/// Splits `NAME=value`.
pub(crate) fn split_assignment(word: &str) -> Option<(&str, &str)> {
    let (name, rest) = word.split_at(name_length(word));
    Some((name, rest.strip_prefix('=')?)).filter(|_| !name.is_empty())
}

impl Launcher {
    fn read<'a, W: AsRef<str>>(&'static self, program: &str, words: &'a [W]) -> Option<Launch<'a>> {
        let word = |index: usize| words[index].as_ref();
        let leading = self.subcommands.len() + self.skipped;
        let has_free_order = matches!(self.operands, Operands::CommandAfterSeparator | Operands::Other);
        let ends_after_operands = (!has_free_order).then_some(leading + 1);
        let arguments = OptionSyntax { ends_after_operands, ..OptionSyntax::valued(self.valued) }.read(words, 1);
        let given = arguments.operands.get(..self.subcommands.len())?;
        if arguments.has(self.inert) || !self.subcommands.iter().zip(given).all(|(names, at)| listed(names, word(*at)))
        {
            return None;
        }
        let mut start = arguments.operands.get(leading).copied().unwrap_or(words.len());
        if self.operands == Operands::CommandAfterSeparator {
            start = arguments.separator.map_or(words.len(), |separator| separator + 1);
        }
        let mut assignments = Vec::new();
        while matches!(self.operands, Operands::Command | Operands::CommandAfterSeparator) && start < words.len() {
            match split_assignment(word(start)) {
                Some(assignment) => assignments.push(assignment),
                None if matches!(word(start), "-" | "--") => {}
                None => break,
            }
            start += 1;
        }
        let launched = self.launched(&arguments, words, start)?;
        let directory = arguments.value(self.directory);
        Some(Launch { program: program.to_owned(), launcher: self, arguments, assignments, directory, launched })
    }

    fn launched<W: AsRef<str>>(&self, arguments: &Arguments, words: &[W], start: usize) -> Option<Launched> {
        let rest = || words[start..].iter().map(AsRef::as_ref);
        let script = |text: String| Launched::Script { text, parameters: words.len() };
        if let Some(text) = arguments.value(self.script) {
            // `env -S 'git push' -f` appends the remaining words.
            let appended = rest().filter(|_| self.operands == Operands::Command).map(crate::quote);
            return Some(script(appended.fold(text.to_owned(), |text, word| text + " " + &word)));
        }
        match (self.operands, rest().next()) {
            (Operands::Shell, first) if arguments.has("-c") => {
                Some(Launched::Script { text: first?.to_owned(), parameters: start + 1 })
            }
            (Operands::Shell, Some(first)) if !arguments.has("-s") && !listed("- /dev/stdin", first) => {
                Some(Launched::File(start))
            }
            (Operands::Shell, _) => Some(Launched::Input),
            (Operands::Joined, None) if self.elsewhere => Some(Launched::Input),
            (Operands::Other, _) | (_, None) => None,
            (Operands::Joined, _) => Some(script(rest().collect::<Vec<_>>().join(" "))),
            (Operands::Command | Operands::CommandAfterSeparator, _) => Some(Launched::Command(start)),
        }
    }
}
