//! Whether a command is the one that a pattern such as `git push --force` names, however it is spelt.

mod table;

pub(crate) use self::table::GIT_GLOBAL_OPTIONS;
use self::table::{PROGRAMS, Program, UNLISTED};
use crate::arguments::{Arguments, OptionSyntax, listed, program_name, without_version};
use crate::effects::is_placeholder;
use crate::wildcard_matches;

/// A program, words that must follow it in order, and flags that must be there in any place and spelling.
#[derive(Debug, Clone)]
pub struct CommandPattern {
    program: String,
    words: Vec<String>,
}

/// Every spelling of an option of the command `words`, itself included; none if the program or the option is not known.
pub fn option_synonyms(words: &[String], option: &str) -> Vec<&'static str> {
    let name = words.first().map(|first| standard_name(first)).unwrap_or_default();
    let Some(program) = PROGRAMS.iter().find(|program| listed(program.names, &name)) else { return Vec::new() };
    let subcommand = program.subcommand_at(words).and_then(|at| words.get(at));
    let special = program.special.iter().filter(|special| subcommand.is_some_and(|word| listed(special.names, word)));
    let mut groups = special.chain([program]).flat_map(|program| program.options.split(','));
    groups
        .find(|group| listed(group.trim(), option))
        .map(|group| group.split_whitespace().collect())
        .unwrap_or_default()
}

/// Whether a program's first operand is known to be a subcommand of its own. Package managers also run binaries by name.
pub(crate) fn has_subcommands(name: &str) -> bool {
    !listed("pnpm yarn bun", name) && PROGRAMS.iter().any(|it| !it.subcommands.is_empty() && listed(it.names, name))
}

/// A command in one standard spelling.
#[derive(Default)]
struct Reading {
    subcommand: Option<String>,
    /// Another subcommand that it does the work of.
    amounts_to: Option<&'static str>,
    operands: Vec<Operand>,
    flags: Vec<(String, Option<String>)>,
    rehearsal: &'static str,
}

struct Operand {
    text: String,
    /// The flag just before it, whose value it may be for all that is known.
    follows: Option<String>,
}

impl CommandPattern {
    /// A pattern from its words, which may hold wildcards. `None` if there are none.
    pub fn new(words: Vec<String>) -> Option<Self> {
        Some(Self { program: standard_name(words.first()?), words })
    }

    /// Whether it asks for more than a program's name, which may be any argument of another: `brew install docker`.
    pub fn is_specific(&self) -> bool {
        self.words.len() > 1
    }

    /// Whether the command `words` is the one that this names.
    pub fn matches(&self, words: &[String]) -> bool {
        let Some(first) = words.first() else { return false };
        // `$GIT push --force` is judged by its other words.
        let is_unnamed = first.ends_with(is_placeholder) && self.words[1..].iter().any(|word| !word.starts_with('-'));
        if !is_unnamed && !wildcard_matches(&self.program, &standard_name(first)) {
            return false;
        }
        let program = PROGRAMS.iter().find(|program| listed(program.names, &self.program)).unwrap_or(&UNLISTED);
        let (wanted, given) = (Reading::of(program, &self.words), Reading::of(program, words));
        let rehearses = |(name, value): &(String, Option<String>)| {
            listed(given.rehearsal, name)
                && !matches!(value.as_deref(), Some("false" | "none" | "0"))
                && !given.has_flag(&format!("--no{}", &name[1..]), None)
                && !wanted.has_flag(name, None)
        };
        let mut subcommands = given.subcommand.as_deref().into_iter().chain(given.amounts_to);
        wanted.subcommand.as_ref().is_none_or(|name| subcommands.any(|other| wildcard_matches(name, other)))
            && wanted.flags.iter().all(|(name, value)| given.has_flag(name, value.as_deref()))
            && given.has_operands(&wanted.operands)
            && !given.flags.iter().any(rehearses)
    }
}

fn standard_name(word: &str) -> String {
    let name = program_name(word);
    match without_version(&name) {
        "grm" => "rm".to_owned(),
        "hub" => "git".to_owned(),
        "kubecolor" | "microk8s.kubectl" => "kubectl".to_owned(),
        other => other.to_owned(),
    }
}

/// The first name of the group that holds `name`.
fn standard<'a>(groups: &'a str, name: &str) -> Option<&'a str> {
    groups.split(", ").find(|group| listed(group, name))?.split(' ').next()
}

impl Program {
    fn read<'a>(&self, words: &'a [String], start: usize) -> Arguments<'a> {
        OptionSyntax { single_dash_words: self.single_dash_words, ..OptionSyntax::valued(self.valued) }
            .read(words, start)
    }

    fn standard_option(&self, name: &str) -> String {
        if self.single_dash_words {
            return format!("-{}", name.trim_start_matches('-').to_ascii_lowercase());
        }
        // A long option may be cut short as long as only one starts that way.
        let mut longer = self.options.split([',', ' ']).filter(|option| name.len() > 2 && option.starts_with(name));
        let completed = longer.next().filter(|_| longer.next().is_none()).unwrap_or(name);
        standard(self.options, name).or_else(|| standard(self.options, completed)).unwrap_or(name).to_owned()
    }

    /// The index of the subcommand. A word after an option of unknown kind counts only if it is a known subcommand.
    fn subcommand_at(&self, words: &[String]) -> Option<usize> {
        let arguments = self.read(words, 1);
        let may_be_value = |index: usize| words[index - 1].starts_with('-') && !words[index - 1].contains('=');
        let is_known = |word: &str| self.subcommands == "*" || standard(self.subcommands, word).is_some();
        let mut operands = arguments.operands.iter().copied().filter(|index| !words[*index].starts_with('+'));
        let first = operands.clone().next();
        operands.find(|index| is_known(&words[*index]) || !may_be_value(*index)).or(first)
    }
}

impl Reading {
    fn of(program: &Program, words: &[String]) -> Self {
        let mut reading = Self { rehearsal: program.rehearsal, ..Self::default() };
        let at = if program.subcommands.is_empty() { None } else { program.subcommand_at(words) };
        reading.add(program, &words[..at.unwrap_or(words.len())], 1);
        if let Some(at) = at {
            let name = standard(program.subcommands, &words[at]).unwrap_or(&words[at]);
            let special = program.special.iter().find(|special| special.names == "*" || listed(special.names, name));
            reading.add(special.unwrap_or(program), words, at + 1);
            reading.subcommand = Some(name.to_owned());
            reading.add_implied(program.names);
        }
        reading
    }

    fn add(&mut self, program: &Program, words: &[String], start: usize) {
        let arguments = program.read(words, start);
        let mut flags = arguments.flags.iter().peekable();
        for index in arguments.operands {
            let mut before = None;
            while let Some(flag) = flags.next_if(|flag| flag.word < index) {
                before = Some(flag).filter(|flag| flag.word + 1 == index && flag.value.is_none());
            }
            let follows = before.map(|flag| program.standard_option(&flag.name));
            let text = words[index].strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(&words[index]);
            let text = text.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(text);
            self.operands.push(Operand { text: text.to_owned(), follows });
        }
        let flags = arguments.flags.iter();
        self.flags.extend(flags.map(|flag| (program.standard_option(&flag.name), flag.value.map(str::to_owned))));
    }

    /// Adds what other spellings amount to.
    fn add_implied(&mut self, names: &str) {
        let mut implied = Vec::new();
        match (names.split(' ').next(), self.subcommand.as_deref()) {
            (Some("git"), Some("push")) => {
                implied.extend(self.has_flag("--mirror", None).then_some("--force"));
                for Operand { text, .. } in &mut self.operands {
                    implied.extend(text.starts_with('+').then_some("--force"));
                    implied.extend(text.starts_with(':').then_some("--delete"));
                    let branch = text.rsplit(':').next().unwrap_or(text).trim_start_matches('+');
                    *text = branch.strip_prefix("refs/heads/").unwrap_or(branch).to_owned();
                }
            }
            (Some("git"), Some("branch")) if self.has_flag("-D", None) => {
                self.flags.retain(|(name, _)| name != "-D");
                implied = vec!["--delete", "--force"];
            }
            (Some("terraform"), Some("apply"))
                if self.has_flag("-destroy", None) && !self.has_flag("-destroy", Some("false")) =>
            {
                self.amounts_to = Some("destroy");
            }
            _ => {}
        }
        self.flags.extend(implied.into_iter().map(|name| (name.to_owned(), None)));
    }

    fn has_flag(&self, name: &str, value: Option<&str>) -> bool {
        let mut given = self.flags.iter().filter(|(other, _)| other == name).map(|(_, value)| value.as_deref());
        let Some(value) = value else { return given.next().is_some() };
        let adjacent = self.operands.iter().filter(|operand| operand.follows.as_deref() == Some(name));
        given.flatten().chain(adjacent.map(|operand| operand.text.as_str())).any(|text| wildcard_matches(value, text))
    }

    fn has_operands(&self, wanted: &[Operand]) -> bool {
        let mut given = self.operands.iter();
        wanted.iter().all(|Operand { text, follows }| {
            follows.as_ref().is_some_and(|flag| self.has_flag(flag, Some(text)))
                || given.any(|operand| wildcard_matches(text, &operand.text))
        })
    }
}
