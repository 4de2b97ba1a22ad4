//! From what a gate tests on the way to a refusal, to the texts that would lead there.

use hookproof_config::Rule;
use hookproof_script::{Check, Condition, Ending, Facts, PatternKind, Span, Subject};

use super::pattern::{Pattern, Spacing};
use super::stock;
use crate::calls::CONTEXT_FIELDS;
use crate::suspect::Suspect;

/// The kinds of text that gates look at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Slot {
    Tool,
    Command,
    Path,
    Content,
    Url,
    /// Another field of the tool's input.
    Input(String),
    /// A field of the payload itself, such as `prompt`.
    Field(String),
    /// The whole payload, or text whose source is not known.
    Any,
}

impl Slot {
    pub fn of_field(field: &str) -> Self {
        let (first, last) = (field.split('.').next().unwrap_or_default(), field.rsplit('.').next().unwrap_or_default());
        match last.to_lowercase().replace('_', "").as_str() {
            "" | "toolinput" => Self::Any,
            "toolname" | "tool" => Self::Tool,
            "command" | "cmd" => Self::Command,
            "filepath" | "path" | "notebookpath" | "file" | "filename" => Self::Path,
            "content" | "newstring" | "newsource" | "newstr" => Self::Content,
            "url" => Self::Url,
            _ if first == "tool_input" => Self::Input(last.to_owned()),
            _ => Self::Field(field.to_owned()),
        }
    }

    fn stock(&self) -> Vec<&'static str> {
        match self {
            Self::Command => stock::COMMANDS.to_vec(),
            Self::Path => stock::PATHS.to_vec(),
            Self::Url => stock::URLS.to_vec(),
            Self::Content => stock::CONTENTS.iter().map(|(content, _)| *content).collect(),
            _ => Vec::new(),
        }
    }
}

/// One thing that a text should be, or should not.
#[derive(Debug, Clone)]
pub(super) struct Want {
    pub slot: Slot,
    /// The key under which the script looks, for a tool whose input is not known.
    pub key: String,
    pub pattern: Pattern,
    /// Whether the pattern is tried on words or names rather than on the whole text.
    piece: bool,
    pub holds: bool,
    /// Where the script has the pattern.
    pub at: Option<Span>,
}

/// One way to a refusal.
#[derive(Debug, Clone, Default)]
pub(super) struct Lead<'a> {
    /// The nearest to the refusal last.
    pub wants: Vec<Want>,
    pub ending: Option<&'a Ending>,
    /// Whether reading says that Claude Code would not take this refusal for one.
    pub is_doomed: bool,
    /// What `hookproof.toml` calls it, for a rule of `hookproof gate`.
    pub rule: Option<String>,
}

impl Want {
    pub fn new(slot: Slot, text: &str, kind: PatternKind) -> Self {
        Self { slot, key: String::new(), pattern: Pattern::new(text, kind, false), piece: false, holds: true, at: None }
    }

    fn of(facts: &Facts, condition: Condition) -> Option<Self> {
        let test = &facts.tests[condition.test];
        let (slot, key, piece) = match &test.subject {
            Subject::Payload { field, .. } if CONTEXT_FIELDS.contains(&field.as_str()) => {
                return None;
            }
            Subject::Payload { field, piece, .. } => {
                (Slot::of_field(field), field.rsplit('.').next().unwrap_or_default(), *piece)
            }
            // A script that looks for the payload where it is not still shows what it means to refuse.
            Subject::Outside(name) if name.contains("TOOL_NAME") => (Slot::Tool, "", false),
            Subject::Outside(name) if !is_sought_payload(name) => return None,
            Subject::Program(name)
                if !facts.launches.iter().any(|launch| launch.name() == name && launch.gets_payload) =>
            {
                return None;
            }
            Subject::File(_) | Subject::Error => return None,
            Subject::Outside(_) | Subject::Program(_) | Subject::Unknown => (Slot::Any, "", true),
        };
        if matches!((&slot, &test.check, condition.holds), (Slot::Input(key), Check::Present, true) if is_switch(key)) {
            return Some(Self::new(slot, "true", PatternKind::Equals));
        }
        if matches!((&slot, &test.check, condition.holds), (Slot::Input(_), Check::Exceeds, true)) {
            // The longest timeout that Bash takes.
            return Some(Self::new(slot, "600000", PatternKind::Equals));
        }
        let pattern = test.pattern().filter(|pattern| !pattern.text.is_empty())?;
        let (key, at) = (key.to_owned(), Some(pattern.at.clone()));
        Some(Self { slot, key, pattern: Pattern::of(pattern), piece, holds: condition.holds, at })
    }

    /// `root` is the project's folder, which a path is below when the hook sees it.
    fn is_met(&self, text: &str, slot: &Slot, root: &str) -> bool {
        let matches = |text: &str| self.pattern.matches(text);
        let as_path = || *slot == Slot::Path && !text.starts_with('/') && matches(&format!("{root}/{text}"));
        let in_pieces = || self.piece && text.split(if *slot == Slot::Path { '/' } else { ' ' }).any(matches);
        (matches(text) || as_path() || in_pieces()) == self.holds
    }
}

impl Lead<'_> {
    /// Whether a path below `root` is all that the lead asks of one.
    pub fn accepts_path(&self, path: &str, root: &str) -> bool {
        self.wants.iter().filter(|want| want.slot == Slot::Path).all(|want| want.is_met(path, &Slot::Path, root))
    }
}

/// Whether a field of a tool's input holds true or false.
pub(super) fn is_switch(key: &str) -> bool {
    ["run_in_background", "dangerouslyDisableSandbox", "replace_all", "persistent"].contains(&key)
}

/// Whether a variable or an argument of this name is a place in which scripts wrongly seek the payload.
pub(super) fn is_sought_payload(name: &str) -> bool {
    let words = ["INPUT", "COMMAND", "CMD", "FILE", "PAYLOAD", "PROMPT", "ARG", "TOOL"];
    name.starts_with(|it: char| it.is_ascii_digit())
        || words.iter().any(|word| name.contains(word)) && name != "CLAUDE_ENV_FILE"
}

/// The ways to each refusal, then one for each pattern that is on none of them.
pub(super) fn leads<'a>(suspect: &Suspect<'a>) -> (Vec<Lead<'a>>, Vec<Lead<'a>>) {
    /// A script may test hundreds of patterns, and any one of them makes a witness.
    const MOST: usize = 60;
    if let Some(rules) = &suspect.rules {
        return (rules.iter().flat_map(rule_leads).collect(), Vec::new());
    }
    let facts = suspect.facts;
    let mut refusing: Vec<_> = suspect.intent.refusing(facts).collect();
    refusing.sort_by_key(|(_, reading)| reading.objects());
    let mut leads = Vec::new();
    for (ending, reading) in refusing.into_iter().take(MOST) {
        let lead = |chosen: &[Condition]| {
            let conditions =
                ending.conditions.iter().filter(|condition| condition.required || chosen.contains(condition));
            let wants = conditions.filter_map(|condition| Want::of(facts, *condition)).collect();
            Lead { wants, ending: Some(ending), is_doomed: !reading.objects(), rule: None }
        };
        // Of the tests that are each enough, the nearest make a lead each.
        let choices =
            ending.conditions.iter().rev().filter(|it| {
                it.holds && !it.required && Want::of(facts, **it).is_some_and(|want| want.slot != Slot::Tool)
            });
        let choices: Vec<_> = choices.take(6).copied().collect();
        leads.extend(choices.chunks(1).take(4).map(lead));
        // Where paths have merged, tests that are all needed look like alternatives too.
        leads.extend((choices.len() != 1).then(|| lead(&choices)));
    }
    let mut seen = std::collections::HashSet::new();
    let patterns = (0..facts.tests.len())
        .filter(|index| facts.tests[*index].pattern().is_some_and(|pattern| seen.insert(&pattern.text)));
    let wants = patterns.filter_map(|test| Want::of(facts, Condition { test, holds: true, required: true }));
    (leads, wants.take(MOST).map(|want| Lead { wants: vec![want], ..Lead::default() }).collect())
}

fn rule_leads<'a>(rule: &Rule) -> Vec<Lead<'a>> {
    let tool = |name: &str| Want::new(Slot::Tool, name, PatternKind::Glob);
    let on_paths = |globs: &[String], by: &str| {
        let paths = globs
            .iter()
            .filter(|glob| !glob.starts_with('!'))
            .map(|glob| if glob.ends_with('/') { format!("{glob}*") } else { glob.clone() });
        // A leading slash may mean the project's folder or the machine's.
        let forms = |glob: String| {
            [glob.trim_start_matches('/').to_owned(), glob]
                .map(|glob| vec![tool(by), Want::new(Slot::Path, &glob, PatternKind::Glob)])
        };
        paths.flat_map(forms).collect::<Vec<_>>()
    };
    let commands = rule.run.iter().map(|words| vec![Want::new(Slot::Command, &format!("{words}*"), PatternKind::Glob)]);
    let all = commands
        .chain(on_paths(&rule.write, "Write"))
        .chain(on_paths(&rule.read, "Read"))
        .chain(rule.tool.iter().map(|name| vec![tool(name)]));
    all.map(|wants| Lead { wants, rule: Some(rule.name.clone()), ..Lead::default() }).collect()
}

/// Texts for one slot that meet as many of the wants as can be, the likeliest first.
pub(super) fn texts(slot: &Slot, wants: &[&Want], root: &str) -> Vec<String> {
    const MOST: usize = 4;
    let positive: Vec<_> = wants.iter().filter(|want| want.holds).collect();
    let unmet = |text: &str| {
        wants
            .iter()
            .filter(|want| !want.is_met(text, slot, root))
            .map(|want| if want.holds { 2 } else { 1 })
            .sum::<usize>()
    };
    let stocked: Vec<_> = slot.stock().into_iter().map(str::to_owned).collect();
    let mut texts: Vec<_> = stocked.iter().filter(|text| unmet(text) == 0).take(2).cloned().collect();
    let (spacing, joints) = if *slot == Slot::Path { (Spacing::Names, ["/", ""]) } else { (Spacing::Words, [" ", ""]) };
    let samples: Vec<_> = positive.iter().map(|want| want.pattern.samples(spacing)).collect();
    let mut made = Vec::new();
    for round in 0..samples.iter().map(Vec::len).max().unwrap_or(0) {
        let mut text = String::new();
        for (index, (want, samples)) in positive.iter().zip(&samples).enumerate() {
            if !text.is_empty() && want.is_met(&text, slot, root) {
                continue;
            }
            let sample = &samples[round % samples.len()];
            let joined =
                joints.iter().flat_map(|joint| [format!("{text}{joint}{sample}"), format!("{sample}{joint}{text}")]);
            let ways = [sample.clone()].into_iter().chain(joined.filter(|_| !text.is_empty()));
            let missed =
                |text: &String| positive[..=index].iter().filter(|want| !want.is_met(text, slot, root)).count();
            text = ways.min_by_key(missed).unwrap_or_default();
        }
        made.extend(completions(slot, &text));
    }
    made.sort_by_key(|text| unmet(text));
    // An allow-list wants nothing in particular, only something that is not on it.
    let fallback = stocked.into_iter().filter(|_| positive.is_empty());
    for text in made.into_iter().chain(fallback) {
        if texts.len() < MOST && !text.trim().is_empty() && !texts.contains(&text) {
            texts.push(text);
        }
    }
    texts
}

/// A fragment, made into something that a tool could be given.
fn completions(slot: &Slot, text: &str) -> Vec<String> {
    let text = text.replace('\0', "");
    match slot {
        Slot::Path => {
            let file =
                if text.ends_with(['/', '.', '-', '_']) { format!("{text}x") } else { text.clone() }.replace("//", "/");
            let inside = file.trim_start_matches('/');
            let is_system = ["etc", "usr", "var", "opt", "home", "root", "tmp", "bin", "Users"]
                .contains(&inside.split('/').next().unwrap_or_default());
            let mut forms = vec![inside.to_owned(), format!("src/x{inside}"), format!("{inside}/x.txt")];
            forms.extend((!file.contains('/') && !file.starts_with('.')).then(|| format!("src/x.{inside}")));
            if file.starts_with('.') && !file.contains('/') {
                forms.swap(0, 1);
            } else if file.starts_with('/') {
                forms.insert(usize::from(!is_system), file.clone());
            }
            forms
        }
        Slot::Command if text.starts_with(['.', '/', '~', '$']) => {
            vec![format!("cat {text}"), text.clone(), format!("rm {text}")]
        }
        Slot::Command if text.starts_with(['-', '>', '|', '&', ';', ' ']) => {
            vec![format!("git commit {}", text.trim_start()), format!("echo x {text} x")]
        }
        Slot::Command if text.ends_with(' ') => vec![format!("{text}x"), text.trim_end().to_owned()],
        Slot::Command => vec![text.clone(), format!("{text} x")],
        Slot::Url if !text.contains("://") => vec![
            format!("https://{}/", text.trim_start_matches('.')),
            format!("https://x{text}/"),
            format!("https://example.com/{text}"),
        ],
        _ => vec![text],
    }
}
