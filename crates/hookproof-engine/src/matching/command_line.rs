//! How much of a Bash command Claude Code understands when it applies a rule to it.
//!
//! It follows only what it can work out without running anything. When that fails, an `if` errs on the side of running
//! the hook, and so the limits of the analysis decide which hooks run.

use std::collections::HashMap;

use hookproof_shell::syntax::{Command, Compound, Expansion, Part, Pipeline};
use hookproof_shell::{Redirect, RedirectKind, Script, SimpleCommand, Word, program_name};

/// Stands in for text that is known only at run time.
const UNKNOWN: &str = "\u{fffd}";

/// Variables whose values are taken to be harmless inside a longer quoted string.
const TAME_VARIABLES: &[&str] = &[
    "HOME",
    "PWD",
    "OLDPWD",
    "USER",
    "LOGNAME",
    "SHELL",
    "PATH",
    "HOSTNAME",
    "UID",
    "EUID",
    "PPID",
    "RANDOM",
    "SECONDS",
    "LINENO",
    "TMPDIR",
    "BASH_VERSION",
    "BASHPID",
    "SHLVL",
    "HISTFILE",
    "?",
    "$",
    "!",
    "#",
    "0",
    "-",
];

/// Programs that rules look through in the releases that look through any.
const WRAPPERS: &[&str] = &[
    "builtin",
    "command",
    "doas",
    "env",
    "exec",
    "flock",
    "ionice",
    "nice",
    "nocorrect",
    "noglob",
    "nohup",
    "setsid",
    "stdbuf",
    "strace",
    "sudo",
    "taskset",
    "time",
    "timeout",
    "unshare",
    "watch",
    "xargs",
];

/// What Claude Code makes of a command line.
pub(super) enum Analysis {
    /// Every command in it is known.
    Commands(Vec<Invocation>),
    /// It is one plain command with a variable or a substitution among its arguments, so only the programs are known.
    Programs(Vec<String>),
    /// Nothing is known.
    Opaque,
}

/// One command whose words are known.
pub(super) struct Invocation {
    /// Its words, unquoted, without the assignments before them.
    pub words: Vec<String>,
    /// Its assignments and words as written, unless they hold a variable or a newline.
    pub written: Option<String>,
}

impl Invocation {
    /// A command that is not understood, with its words as they stand.
    pub fn as_written(command: &SimpleCommand) -> Self {
        Self { words: command.words.iter().map(Word::value).collect(), written: Some(command.raw.clone()) }
    }

    /// What such a command comes to if its unquoted expansions are empty.
    pub fn at_its_shortest(command: &SimpleCommand) -> Self {
        let stays = |word: &&Word| word.literal().is_some() || word.parts.iter().any(|part| part.quoted);
        Self { words: command.words.iter().filter(stays).map(Word::value).collect(), written: None }
    }

    /// Where the wrapped command starts, for each wrapper in turn.
    pub fn wrapped(&self) -> impl Iterator<Item = &[String]> {
        std::iter::successors(Some(self.words.as_slice()), |words| inside_wrapper(words)).skip(1)
    }
}

fn inside_wrapper(words: &[String]) -> Option<&[String]> {
    let program = program_name(words.first()?);
    let program = program.as_str();
    if !WRAPPERS.contains(&program) {
        return None;
    }
    match hookproof_shell::launch(words).map(|launch| launch.launched) {
        Some(hookproof_shell::Launched::Command(start)) => words.get(start..),
        _ if program == "command" => None,
        _ => {
            let options = words[1..].iter().take_while(|word| word.starts_with('-')).count();
            words.get(1 + options + usize::from(matches!(program, "taskset" | "flock"))..)
        }
    }
}

pub(super) fn analyse(line: &str) -> Analysis {
    const LONGEST: usize = 10_000;
    let Some(script) = (line.len() <= LONGEST).then(|| hookproof_shell::parse(line).ok()).flatten() else {
        return Analysis::Opaque;
    };
    let mut walker = Walker::default();
    let mut programs = Vec::new();
    let splits_word = line.match_indices("\\\n").any(|(at, _)| !line[..at].ends_with([' ', '\t', '\n']));
    let has_odd_blank = splits_word
        || line.contains("\\ ")
        || line.contains(|it: char| it.is_whitespace() && !matches!(it, ' ' | '\t' | '\n'));
    match () {
        () if !has_odd_blank && walker.script(&script).is_some() => Analysis::Commands(walker.found),
        () if !has_odd_blank && plain_programs(&script, &mut programs).is_some() => Analysis::Programs(programs),
        () => Analysis::Opaque,
    }
}

/// Each method gives `None` at the first thing that Claude Code does not follow.
#[derive(Default)]
struct Walker {
    found: Vec<Invocation>,
    variables: HashMap<String, String>,
}

impl Walker {
    fn script(&mut self, script: &Script) -> Option<()> {
        script.pipelines.iter().try_for_each(|pipeline| self.pipeline(pipeline))
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Option<()> {
        let last = pipeline.commands.len() - 1;
        pipeline.commands.iter().enumerate().try_for_each(|(index, command)| match command {
            Command::Simple(command) => self.simple(command, index == last),
            Command::Compound(compound, redirects) => {
                self.compound(compound).and(self.redirects(redirects, index == last))
            }
            Command::Function(..) => None,
        })
    }

    fn compound(&mut self, compound: &Compound) -> Option<()> {
        match compound {
            Compound::Subshell(body) => self.script(body),
            Compound::If { branches, otherwise } => {
                branches.iter().try_for_each(|(condition, body)| self.script(condition).and(self.script(body)))?;
                self.script(otherwise)
            }
            Compound::While { condition, body, .. } => self.script(condition).and(self.script(body)),
            Compound::For { variable, values, body } => {
                values.iter().flatten().try_for_each(|value| self.word(value, true).map(drop))?;
                self.variables.remove(variable);
                self.script(body)
            }
            Compound::Test(words) => words.iter().try_for_each(|word| self.word(word, false).map(drop)),
            _ => None,
        }
    }

    fn simple(&mut self, command: &SimpleCommand, ends_pipeline: bool) -> Option<()> {
        for assignment in &command.assignments {
            let value = self.word(&assignment.value, true).filter(|_| assignment.name != "IFS")?;
            if command.words.is_empty() {
                self.variables.insert(assignment.name.clone(), value);
            }
        }
        let words = command.words.iter().map(|word| self.word(word, false)).collect::<Option<Vec<_>>>()?;
        self.redirects(&command.redirects, ends_pipeline)?;
        if !words.is_empty() {
            let assignments = command.assignments.iter().map(|it| format!("{}={}", it.name, it.value.raw));
            let written =
                assignments.chain(command.words.iter().map(|word| word.raw.clone())).collect::<Vec<_>>().join(" ");
            let names_variable =
                written.split('$').skip(1).any(|rest| rest.starts_with(|it: char| it.is_alphabetic() || it == '_'));
            self.found
                .push(Invocation { words, written: (!names_variable && !written.contains('\n')).then_some(written) });
        }
        Some(())
    }

    fn redirects(&mut self, redirects: &[Redirect], ends_pipeline: bool) -> Option<()> {
        redirects.iter().enumerate().try_for_each(|(index, redirect)| match redirect.kind {
            // Only a quoted here-document with nothing after it on its line is followed.
            RedirectKind::HereDocument => {
                let is_last = ends_pipeline && index + 1 == redirects.len();
                (is_last && redirect.target.raw.contains(['\'', '"', '\\'])).then_some(())
            }
            _ => self.word(&redirect.target, false).map(drop),
        })
    }

    /// A word's value. Unknown text is tolerated in an assignment, and inside quotes that hold other text too.
    fn word(&mut self, word: &Word, is_assigned: bool) -> Option<String> {
        let unquoted: String =
            word.parts.iter().filter(|it| !it.quoted && it.expansion.is_none()).map(|it| it.text.as_str()).collect();
        let expands_braces = unquoted
            .split_once('{')
            .is_some_and(|(_, rest)| rest.contains('}') && (rest.contains(',') || rest.contains("..")));
        if expands_braces || word.raw.starts_with("$'") {
            return None;
        }
        let has_quoted_text =
            word.parts.iter().any(|part| part.quoted && part.expansion.is_none() && !part.text.is_empty());
        word.parts.iter().map(|part| self.part(part, is_assigned || part.quoted && has_quoted_text)).collect()
    }

    fn part(&mut self, part: &Part, may_be_unknown: bool) -> Option<String> {
        let unknown = || may_be_unknown.then(|| UNKNOWN.to_owned());
        match part.expansion.as_deref() {
            None => Some(part.text.clone()),
            Some(Expansion::Variable { .. }) if part.text.starts_with("${") => None,
            Some(Expansion::Variable { name, .. }) => match self.variables.get(name) {
                Some(value) if value.contains(UNKNOWN) => unknown(),
                Some(value) => (part.quoted || !value.contains([' ', '*', '?', '['])).then(|| value.clone()),
                None if name == "HOME" => Some(part.text.clone()),
                None => unknown().filter(|_| TAME_VARIABLES.contains(&name.as_str())),
            },
            Some(Expansion::Command(script)) => match quoted_text_of(script).filter(|_| part.quoted) {
                Some(text) => Some(text),
                None => self.script(script).and_then(|()| unknown()),
            },
            Some(Expansion::Arithmetic(word)) => {
                (!word.raw.contains(|it: char| it.is_alphabetic() || it == '$')).then(|| part.text.clone())
            }
            Some(_) => None,
        }
    }
}

fn only_command(script: &Script) -> Option<&SimpleCommand> {
    let [pipeline] = script.pipelines.as_slice() else { return None };
    let [Command::Simple(command)] = pipeline.commands.as_slice() else { return None };
    (!pipeline.background && !pipeline.negated && command.assignments.is_empty()).then_some(command)
}

/// The text of `cat <<'EOF'`, the usual way to write a commit message.
fn quoted_text_of(script: &Script) -> Option<String> {
    let command = only_command(script)?;
    let ([program], [redirect]) = (command.words.as_slice(), command.redirects.as_slice()) else { return None };
    let text = redirect.body().filter(|_| program.raw == "cat" && redirect.target.raw.contains(['\'', '"']))?.value();
    Some(if text.trim_end().contains('\n') { UNKNOWN.to_owned() } else { text.trim_end().to_owned() })
}

/// Collects the programs of a line that has only bare words, whole variables and substitutions of such lines.
fn plain_programs(script: &Script, programs: &mut Vec<String>) -> Option<()> {
    let command = only_command(script).filter(|command| command.redirects.is_empty())?;
    let program = command.words.first().and_then(|word| word.literal().filter(|name| *name == word.raw))?;
    let name = program_name(&program);
    if WRAPPERS.iter().chain(&["bash", "sh", "zsh", "eval", "source", "."]).any(|runs_others| *runs_others == name) {
        return None;
    }
    programs.push(program);
    for word in &command.words[1..] {
        for part in &word.parts {
            match part.expansion.as_deref() {
                None if part.text.is_empty() || !part.quoted && !part.text.contains(['{', '}']) => {}
                Some(Expansion::Variable { .. }) if word.raw == part.text && !part.text.starts_with("${") => {}
                Some(Expansion::Command(script)) => plain_programs(script, programs)?,
                _ => return None,
            }
        }
    }
    Some(())
}
