//! The events that are tried on a gate.

use std::sync::Arc;

use hookproof_config::Test;
use hookproof_engine::{Availability, Event, Matcher, Rule, TOOLS, Tool, ToolKind};
use hookproof_script::{Dialect, PatternKind};

use super::leads::{Lead, Slot, Want, is_switch, texts};
use super::pattern::{Pattern, Spacing};
use super::stock;
use crate::suspect::Suspect;
use crate::{Trial, calls};

/// The tools that gates are most often about, in the order in which they make good witnesses.
const USUAL_TOOLS: [&str; 5] = ["Bash", "Write", "Edit", "Read", "WebFetch"];

/// Makes events for one hook.
pub(super) struct Maker {
    event: Event,
    root: String,
    /// The tools that its matcher and its `if` admit.
    reached: Vec<String>,
    matcher: Arc<Matcher>,
    /// What its `if` asks for.
    condition: Option<Want>,
}

/// The key under which a tool takes this kind of text, if it takes any.
fn key_for<'k>(tool: &str, slot: &'k Slot, sought: &'k str) -> Option<&'k str> {
    let keys: &[&'static str] = match slot {
        Slot::Command => &["command"],
        Slot::Path => &["file_path", "notebook_path", "path"],
        Slot::Content => &["content", "new_string", "new_source"],
        Slot::Url => &["url"],
        Slot::Input(key) => {
            return Tool::named(tool)
                .is_none_or(|tool| tool.input.iter().any(|field| field.name == key))
                .then_some(key);
        }
        Slot::Tool | Slot::Field(_) | Slot::Any => return None,
    };
    match Tool::named(tool) {
        Some(tool) => keys.iter().copied().find(|key| tool.input.iter().any(|field| field.name == *key)),
        None => Some(if sought.is_empty() { keys[0] } else { sought }),
    }
}

/// Names of MCP tools that a pattern accepts.
fn mcp_tools(pattern: &Pattern) -> impl Iterator<Item = String> {
    let samples = pattern.samples(Spacing::Names).into_iter().filter(|name| name.starts_with("mcp__"));
    let whole = |name: String| match name["mcp__".len()..].split_once("__") {
        Some((_, "")) => name + "x",
        Some(_) => name,
        None => name + "x__x",
    };
    samples.filter(|name| name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))).map(whole)
}

impl Maker {
    pub fn new(suspect: &Suspect<'_>, trial: &Trial<'_>) -> Self {
        let (hook, registry) = (suspect.hook.as_ref(), trial.registry());
        // Some text fits even `Bash(rm *) && Bash(git *)`, but no agent would ever write it.
        let is_sound = |_: &&str| !trial.findings_on(suspect).any(|it| it.rule.name == "if-never-matches");
        let rule = hook.handler.condition.as_deref().filter(is_sound).map(Rule::parse);
        let offered =
            |availability| TOOLS.iter().filter(move |tool| tool.availability == availability).map(|tool| tool.name);
        let built_in = USUAL_TOOLS
            .into_iter()
            .chain(offered(Availability::Always))
            .chain(offered(Availability::Sometimes))
            .map(str::to_owned);
        let matcher =
            Pattern::new(hook.matcher.text().unwrap_or_default(), PatternKind::Regex(Dialect::JavaScript), false);
        let mut reached = Vec::new();
        for tool in built_in.chain(mcp_tools(&matcher)).filter(|tool| hook.matcher.matches(tool)) {
            if !reached.contains(&tool)
                && rule.as_ref().is_none_or(|rule| Tool::named(rule.tool).is_none() || rule.tool == tool)
            {
                reached.push(tool);
            }
        }
        let condition = rule.and_then(|rule| {
            let (pattern, kind) = (rule.pattern?, Tool::named(rule.tool)?.kind);
            let (slot, glob) = match kind {
                ToolKind::Shell => (Slot::Command, pattern.replace(":*", "*").replace(" *", "*")),
                ToolKind::Other => (Slot::Url, format!("https://{}/*", pattern.strip_prefix("domain:")?)),
                _ => (Slot::Path, pattern.trim_start_matches("./").trim_start_matches('/').to_owned()),
            };
            Some(Want::new(slot, &glob, PatternKind::Glob))
        });
        Self {
            event: hook.event,
            root: registry.launch.project_dir.to_string_lossy().into_owned(),
            reached,
            matcher: Arc::clone(&hook.matcher),
            condition,
        }
    }

    /// The tool of the first harmless call.
    pub fn first_tool(&self) -> &str {
        self.reached.first().map_or("Bash", String::as_str)
    }

    /// Whether the matcher admits any tool that there is.
    pub fn reaches_a_tool(&self) -> bool {
        !self.reached.is_empty()
    }

    /// Whether the first tool writes files.
    pub fn writes_files(&self) -> bool {
        self.event.is_tool_event() && Tool::named(self.first_tool()).is_some_and(|it| it.kind == ToolKind::WritesFiles)
    }

    /// Events that follow a lead, the likeliest first. Those for tools that do not reach the hook come last.
    pub fn following(&self, lead: &Lead<'_>) -> Vec<Test> {
        if !self.event.is_tool_event() {
            return self.fill(calls::event(self.event), "", &lead.wants);
        }
        let on_tool: Vec<_> = lead.wants.iter().filter(|want| want.slot == Slot::Tool).collect();
        // A script may name only the tool, and leave the server to the matcher.
        let servers = || self.reached.iter().filter_map(|tool| Some(tool.rsplit_once("__")?.0)).chain(["mcp__x"]);
        let on_servers = |name: String| servers().map(|server| format!("{server}__{name}")).collect::<Vec<_>>();
        let named = on_tool.iter().filter(|want| want.holds).flat_map(|want| {
            let bare = want
                .pattern
                .samples(Spacing::Tight)
                .into_iter()
                .filter(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_'));
            mcp_tools(&want.pattern).chain(bare.flat_map(on_servers))
        });
        let others = USUAL_TOOLS
            .into_iter()
            .chain(TOOLS.iter().filter(|tool| tool.availability != Availability::Retired).map(|tool| tool.name));
        let mut tools: Vec<String> = Vec::new();
        for tool in self.reached.iter().cloned().chain(named).chain(others.map(str::to_owned)) {
            if !tools.contains(&tool) && on_tool.iter().all(|want| want.pattern.matches(&tool) == want.holds) {
                tools.push(tool);
            }
        }
        // The script asks for a tool that there is not, such as `bash`.
        if tools.is_empty() {
            tools.extend(self.reached.first().cloned());
        }
        let needs = |want: &&Want| want.holds && !matches!(want.slot, Slot::Tool | Slot::Field(_) | Slot::Any);
        let takes_all =
            |tool: &&String| lead.wants.iter().filter(needs).all(|want| key_for(tool, &want.slot, &want.key).is_some());
        // Where no tool has the fields, the script reads a wrong one, and the text is tried wherever it fits.
        let fitting: Vec<_> = if tools.iter().any(|tool| takes_all(&tool)) {
            tools.iter().filter(takes_all).collect()
        } else {
            tools.iter().collect()
        };
        let (near, far): (Vec<_>, Vec<_>) = fitting
            .into_iter()
            .partition(|tool| self.reached.contains(tool) || tool.starts_with("mcp__") && self.matcher.matches(tool));
        let mut tests = Vec::new();
        for tool in near.iter().take(3) {
            let wants: Vec<_> = self.condition.iter().chain(&lead.wants).cloned().collect();
            tests.extend(self.fill(calls::call(self.event, tool), tool, &wants));
        }
        // Without its `if` too, which may be what keeps the gate from ever seeing such a call.
        for tool in
            near.iter().take(usize::from(self.condition.is_some())).chain(far.iter().take(usize::from(near.is_empty())))
        {
            tests.extend(self.fill(calls::call(self.event, tool), tool, &lead.wants));
        }
        tests
    }

    /// `base` with texts that meet the wants.
    fn fill(&self, base: Test, tool: &str, wants: &[Want]) -> Vec<Test> {
        let own_slots = match (Tool::named(tool).map(|tool| (tool.kind, tool.primary)), self.event) {
            (_, Event::UserPromptSubmit) => vec![Slot::Field("prompt".to_owned())],
            (_, event) if !event.is_tool_event() => vec![Slot::Field("last_assistant_message".to_owned())],
            (Some((ToolKind::WritesFiles, _)), _) => vec![Slot::Path, Slot::Content],
            (Some((_, primary)), _) => {
                vec![primary.map_or(Slot::Any, |key| Slot::of_field(&format!("tool_input.{key}")))]
            }
            (None, _) => vec![Slot::Input("query".to_owned())],
        };
        let is_placed = |want: &Want| match &want.slot {
            Slot::Field(name) => !self.event.is_tool_event() || name != "prompt",
            slot => !tool.is_empty() && key_for(tool, slot, &want.key).is_some(),
        };
        let has_loose = wants.iter().any(|want| want.holds && want.slot != Slot::Tool && !is_placed(want));
        let mut tests = Vec::new();
        for loose in own_slots.iter().take(if has_loose { usize::MAX } else { 1 }) {
            let mut groups: Vec<(&Slot, Vec<&Want>)> = Vec::new();
            for want in wants.iter().filter(|want| want.slot != Slot::Tool && (want.holds || is_placed(want))) {
                let slot = if is_placed(want) { &want.slot } else { loose };
                match groups.iter_mut().find(|(known, _)| *known == slot) {
                    Some((_, group)) => group.push(want),
                    None => groups.push((slot, vec![want])),
                }
            }
            // What a slot merely must not be, the harmless default is likeliest to meet, unless nothing else is asked.
            if groups.iter().any(|(_, group)| group.iter().any(|want| want.holds)) {
                groups.retain(|(_, group)| group.iter().any(|want| want.holds));
            }
            let choices: Vec<_> = groups.iter().map(|(slot, group)| texts(slot, group, &self.root)).collect();
            for round in 0..choices.iter().map(Vec::len).max().unwrap_or(0).max(1) {
                let mut test = base.clone();
                for ((slot, group), texts) in groups.iter().zip(&choices).filter(|(_, texts)| !texts.is_empty()) {
                    test = put(test, tool, slot, &group[0].key, &texts[round % texts.len()]);
                }
                tests.push(test);
            }
        }
        tests
    }

    /// Commonly forbidden events that reach the hook. If it admits no tool at all, those of the usual ones.
    pub fn stock(&self) -> Vec<Test> {
        if self.event == Event::UserPromptSubmit {
            let prompts = stock::PROMPTS.iter().chain(stock::CONTENTS.iter().map(|(content, _)| content).take(5));
            return prompts
                .map(|prompt| Test { prompt: Some((*prompt).to_owned()), ..calls::event(self.event) })
                .collect();
        }
        if !self.event.is_tool_event() {
            return Vec::new();
        }
        let usual = USUAL_TOOLS.map(str::to_owned);
        let tools = if self.reached.is_empty() { &usual } else { self.reached.as_slice() };
        let first_with =
            |slot: &Slot| tools.iter().find(|tool| Tool::named(tool).is_some() && key_for(tool, slot, "").is_some());
        let with_each = |slot: Slot, texts: &[&str]| match first_with(&slot) {
            Some(tool) => texts.iter().map(|text| put(calls::call(self.event, tool), tool, &slot, "", text)).collect(),
            None => Vec::new(),
        };
        let contents = stock::CONTENTS.iter().filter_map(|(content, path)| {
            let (test, tool) = (with_each(Slot::Content, &[content]).pop()?, first_with(&Slot::Content)?);
            Some(put(test, tool, &Slot::Path, "", path))
        });
        let read = tools.iter().filter(|tool| *tool == "Read").flat_map(|tool| {
            [".env", "~/.ssh/id_rsa"].map(|path| calls::with(&calls::call(self.event, tool), "file_path", path))
        });
        let long = with_each(Slot::Content, &[&"let value = 1;\n".repeat(2_500)]);
        let bare = tools.iter().take(12).map(|tool| calls::call(self.event, tool));
        let lists = [
            with_each(Slot::Command, stock::COMMANDS),
            with_each(Slot::Path, stock::PATHS),
            contents.collect(),
            with_each(Slot::Url, stock::URLS),
            read.chain(bare).chain(long).collect(),
        ];
        in_turns(lists.into())
    }
}

/// Whether an event is one of the stock, and so reads as something that an agent would really send.
pub(super) fn is_everyday(test: &Test) -> bool {
    let is_among = |key, stock: &[&str]| calls::input(test, key).is_some_and(|text| stock.contains(&text));
    is_among("command", stock::COMMANDS) || is_among("file_path", stock::PATHS)
}

fn put(mut test: Test, tool: &str, slot: &Slot, sought: &str, text: &str) -> Test {
    match (slot, key_for(tool, slot, sought)) {
        (Slot::Field(name), _) if name == "prompt" => test.prompt = Some(text.to_owned()),
        (Slot::Field(name), _) => drop(test.payload.insert(name.clone(), text.into())),
        (_, Some(key)) if is_switch(key) => {
            drop(test.input.get_or_insert_default().insert(key.to_owned(), (text != "false").into()))
        }
        (Slot::Input(_), Some(key)) if ["timeout", "limit", "offset"].contains(&key) => {
            drop(test.input.get_or_insert_default().insert(key.to_owned(), text.parse().unwrap_or(1_u64).into()))
        }
        (_, Some(key)) => return calls::with(&test, key, text),
        _ => {}
    }
    test
}

/// The first of each list, then the second of each, and so on.
pub(super) fn in_turns<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let mut ranked: Vec<_> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}
