//! Hook scripts that no handler reaches.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookproof_engine::{Event, Handler, Location, SETTINGS_LIMIT, Scope, SourceFile, Tool, is_executable, real_path};
use hookproof_script::{Context, Facts, GapKind};
use serde_json::{Value, json};

use super::find::{entries, file_name};
use super::{Analysis, Project};
use crate::Intent;
use crate::spelling::{find_word, respelt};

/// A hook script that no handler reaches.
#[derive(Debug)]
pub struct Stray {
    /// Where it is.
    pub path: PathBuf,
    /// Its first line.
    pub at: Location,
    /// The event that it seems to be written for.
    pub event: Event,
    /// The tools that it seems to be written for; empty for all of them.
    pub matcher: String,
    /// A command that would start it.
    pub command: String,
    /// The file in which it would be registered.
    pub settings: PathBuf,
    /// What it would do as a hook.
    pub analysis: Analysis,
    /// Where a `CLAUDE.md` calls it a hook.
    pub claim: Option<Location>,
    /// Why it may be in use all the same, as a clause.
    pub doubt: Option<String>,
}

impl Stray {
    /// The group that would register it under [`Stray::event`].
    pub fn group(&self) -> Value {
        let hooks = json!([{"type": "command", "command": self.command}]);
        if self.matcher.is_empty() { json!({"hooks": hooks}) } else { json!({"matcher": self.matcher, "hooks": hooks}) }
    }
}

/// A project, a plugin or the user's Claude Code folder, as a place in which scripts are kept and registered.
struct Owner {
    scope: Scope,
    root: PathBuf,
    /// The variable that names `root` in a command.
    variable: &'static str,
    settings: PathBuf,
    /// The folder whose scripts are taken for hooks.
    hooks: PathBuf,
    /// Folders in which only a gate is.
    others: Vec<PathBuf>,
}

/// Words that only a script which takes part in the hook protocol has. They spare the rest from being parsed.
const PROTOCOL: &[&str] = &[
    "tool_input",
    "toolInput",
    "TOOL_INPUT",
    "tool_name",
    "hook_event_name",
    "hookSpecificOutput",
    "stop_hook_active",
    "transcript_path",
    "session_id",
    "PreToolUse",
    "PostToolUse",
    "UserPromptSubmit",
    "SessionStart",
    "exit 2",
    "exit(2)",
];

impl Project {
    pub(super) fn find_strays(&self) -> Vec<Stray> {
        let facts = || self.analyses.iter().map(|analysis| &analysis.facts);
        let mut reached: HashSet<PathBuf> = facts().flat_map(paths_reached).cloned().collect();
        let owners = self.owners();
        let unreached = |owner| scripts_of(owner).into_iter().map(move |path| (owner, path));
        let mut candidates: Vec<_> = owners.iter().flat_map(unreached).filter(|it| !reached.contains(&it.1)).collect();
        if candidates.is_empty() {
            return Vec::new();
        }
        reached = reached.iter().map(|path| real_path(path)).collect();
        // TypeScript is in use if its build is.
        let built: HashSet<_> = reached
            .iter()
            .filter(|path| file_name(path).ends_with("js"))
            .filter_map(|path| Some(path.file_stem()?.to_owned()))
            .collect();
        let is_built =
            |path: &Path| file_name(path).ends_with("ts") && path.file_stem().is_some_and(|stem| built.contains(stem));
        candidates.retain(|(_, path)| reached.insert(real_path(path)) && !is_built(path));
        let users = self.possible_users();
        let mut strays: Vec<_> =
            candidates.iter().filter_map(|(owner, path)| self.stray(owner, path, &users)).collect();
        // A helper of a script that is not registered is no second finding.
        let helpers_of = |stray: &Stray| -> Vec<PathBuf> {
            paths_reached(&stray.analysis.facts).filter(|path| **path != stray.path).cloned().collect()
        };
        let helpers: HashSet<_> = strays.iter().flat_map(helpers_of).collect();
        strays.retain(|stray| !helpers.contains(&stray.path));
        strays
    }

    fn owners(&self) -> Vec<Owner> {
        let (root, environment) = (self.root(), &self.registry.environment);
        let mut owners = Vec::new();
        if let Some(folder) = environment.config_dir().filter(|_| !self.is_audit()) {
            let (root, variable) = match environment.home().filter(|home| folder.starts_with(home)) {
                Some(home) => (home.to_owned(), "HOME"),
                None => (folder.clone(), "CLAUDE_CONFIG_DIR"),
            };
            let (settings, hooks) = (folder.join("settings.json"), folder.join("hooks"));
            owners.push(Owner { scope: Scope::User, root, variable, settings, hooks, others: Vec::new() });
        }
        let own_plugins = self.registry.plugins.iter().filter(|plugin| plugin.root.starts_with(root));
        owners.extend(own_plugins.map(|plugin| Owner {
            scope: Scope::Plugin,
            root: plugin.root.clone(),
            variable: "CLAUDE_PLUGIN_ROOT",
            settings: plugin.root.join("hooks/hooks.json"),
            hooks: plugin.root.join("hooks"),
            others: Vec::new(),
        }));
        owners.push(Owner {
            scope: Scope::Project,
            root: root.to_owned(),
            variable: "CLAUDE_PROJECT_DIR",
            settings: root.join(".claude/settings.json"),
            hooks: root.join(".claude/hooks"),
            others: [".claude", ".claude/scripts", "hooks", "scripts/hooks"].map(|name| root.join(name)).into(),
        });
        owners
    }

    fn stray(&self, owner: &Owner, path: &Path, users: &Users) -> Option<Stray> {
        let file = Arc::new(self.registry.environment.read(path, SETTINGS_LIMIT).ok()?);
        let says = |word: &str| file.text.contains(word);
        let stem = path.file_stem()?.to_str()?;
        let named_event = respelt(stem, Event::ALL.iter().map(|event| event.name()).filter(is_distinctive))
            .and_then(|name| name.parse().ok());
        let takes_part = named_event.is_some() || PROTOCOL.iter().any(|word| says(word));
        let claim = claim_on(path, users, takes_part);
        if users.name(path) || claim.is_none() && !takes_part {
            return None;
        }
        let event = named_event.unwrap_or_else(|| guess_event(&file.text));
        let mut context = Context { event: Some(event.name().to_owned()), ..self.base_context() };
        context.variables.entry(owner.variable.to_owned()).or_insert_with(|| owner.root.to_string_lossy().into_owned());
        let facts = self.analyzer.script(path, &context);
        let command = self.command_for(owner, path, &file.text);
        let intent = Intent::of(event, &Handler::command(&command), &facts, self.release());
        let reads_payload = !facts.field_reads.is_empty()
            || facts.outside_reads.iter().any(|read| read.name.contains("TOOL_"))
            || !facts.stdin_reads.is_empty() && says("tool_input");
        let answers = facts.writes.iter().any(|write| write.text.sample().contains("hookSpecificOutput"));
        let is_in_hooks_folder = path.starts_with(&owner.hooks);
        // A gate may search the payload as plain text, and so name no field. Git's own hooks read stdin too.
        let searches_payload = is_in_hooks_folder && owner.scope != Scope::Plugin && !facts.stdin_reads.is_empty();
        let is_gate = intent.is_gate && (reads_payload || searches_payload || says("PreToolUse"));
        let is_library = facts.writes.is_empty() && facts.stdin_reads.is_empty() && facts.launches.is_empty();
        if !(is_gate
            || claim.is_some() && !is_library
            || is_in_hooks_folder && (reads_payload || answers || named_event.is_some() && !is_library))
        {
            return None;
        }
        let is_handed_out = owner.scope == Scope::Plugin && !is_gate || !is_in_hooks_folder && self.is_audit();
        let doubt =
            users.doubt(path).or_else(|| is_handed_out.then(|| "it may be meant for others to install".to_owned()));
        let at = Location { span: 0..file.text.lines().next().unwrap_or_default().len(), file };
        let matcher = if event.is_tool_event() { guess_matcher(&facts) } else { String::new() };
        let analysis = Analysis { facts, intent };
        Some(Stray {
            path: path.to_owned(),
            at,
            event,
            matcher,
            command,
            settings: owner.settings.clone(),
            analysis,
            claim,
            doubt,
        })
    }

    fn command_for(&self, owner: &Owner, path: &Path, text: &str) -> String {
        let starts_itself = text.starts_with("#!") && is_executable(path);
        let interpreter = match path.extension().and_then(|extension| extension.to_str()) {
            _ if starts_itself => "",
            Some("py") => "python3 ",
            Some("js" | "mjs" | "cjs") => "node ",
            Some("ts" | "mts") if text.contains("Bun.") => "bun ",
            Some("ts" | "mts") => "npx tsx ",
            _ => "bash ",
        };
        let below = path.strip_prefix(&owner.root).unwrap_or(path).to_string_lossy().replace('\\', "/");
        format!("{interpreter}\"${}\"/{}", owner.variable, hookproof_shell::quote(&below))
    }

    fn possible_users(&self) -> Users {
        let (root, environment) = (self.root(), &self.registry.environment);
        let read = |path: PathBuf| environment.read(&path, SETTINGS_LIMIT).ok().map(Arc::new);
        let user_folder = environment.config_dir().filter(|_| !self.is_audit());
        let memories = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"].map(|name| root.join(name));
        let memories = memories.into_iter().chain(user_folder.map(|folder| folder.join("CLAUDE.md")));
        let folders = [".claude", ".claude/hooks", ".codex", ".cursor", ".gemini", ".github/hooks", "hooks"];
        let is_loaded = |path: &PathBuf| self.registry.files.iter().any(|file| file.path == *path);
        let is_configuration =
            |path: &PathBuf| [".json", ".toml", ".yaml", ".yml"].iter().any(|it| file_name(path).contains(it));
        let others = folders.iter().flat_map(|folder| entries(&root.join(folder))).filter(is_configuration);
        let mut users = Users {
            memories: memories.filter_map(read).collect(),
            others: others.filter(|path| !is_loaded(path)).filter_map(read).collect(),
            ..Users::default()
        };
        let settings = self.registry.files.iter().filter_map(|file| file.document.as_ref()?.value.as_object());
        let values = settings.flatten().filter(|(key, _)| !["permissions", "description"].contains(&key.as_str()));
        users.code.extend(values.map(|(_, value)| value.to_string()));
        let documents = self.registry.files.iter().filter_map(|file| file.document.as_ref());
        users.code.extend(documents.flat_map(|document| &document.lost_keys).map(|lost| lost.value.to_string()));
        // A file that does not parse has a finding of its own, and its commands are not known.
        let unparsed = self.registry.flaws.iter().filter(|flaw| flaw.place.is_none()).map(|flaw| &flaw.location.file);
        users.code.extend(unparsed.map(|file| file.text.clone()));
        let mut seen = HashSet::new();
        for facts in self.analyses.iter().map(|analysis| &analysis.facts) {
            users.has_dispatcher |= facts.gaps.iter().any(|gap| matches!(gap.kind, GapKind::Dynamic | GapKind::Limit));
            let texts = facts.files.iter().filter(|file| seen.insert(&file.path)).map(|file| &file.source.text);
            let is_code = |line: &&str| !["#", "//", "*"].iter().any(|mark| line.trim_start().starts_with(mark));
            users.code.extend(texts.map(|text| text.lines().filter(is_code).collect::<Vec<_>>().join("\n")));
        }
        users
    }
}

/// The texts that may name a script.
#[derive(Default)]
struct Users {
    /// The settings, and the scripts that handlers reach, without their comments.
    code: Vec<String>,
    /// Templates, and the configuration of other agents.
    others: Vec<Arc<SourceFile>>,
    memories: Vec<Arc<SourceFile>>,
    /// Whether some handler chooses its script at run time.
    has_dispatcher: bool,
}

impl Users {
    /// Whether something that does run names the script, perhaps in a way that the analysis could not follow.
    fn name(&self, path: &Path) -> bool {
        let stem = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        let names = |text: &String| {
            find_word(text, file_name(path)).is_some() || self.has_dispatcher && find_word(text, stem).is_some()
        };
        self.code.iter().any(names)
    }

    fn doubt(&self, path: &Path) -> Option<String> {
        match self.others.iter().find(|file| find_word(&file.text, file_name(path)).is_some()) {
            Some(file) => Some(format!("{} names it", file_name(&file.path))),
            None => self.has_dispatcher.then(|| "another hook chooses what to run at run time".to_owned()),
        }
    }
}

/// The folder's name in a path is a claim only about a script that takes part in the hook protocol.
fn claim_on(path: &Path, users: &Users, takes_part: bool) -> Option<Location> {
    let name = file_name(path);
    users.memories.iter().find_map(|file| {
        let start = find_word(&file.text, name)?;
        let line = file.text[file.line_span(file.position(start).0)].to_lowercase();
        let line = if takes_part { line } else { line.replace("hooks/", "") };
        let is_retired = ["not registered", "disabled", "deprecated", "optional", "opt-in", "unused", "removed"];
        let is_claim = ["hook", "tooluse"].iter().any(|word| line.contains(word))
            && !is_retired.iter().any(|word| line.contains(word));
        is_claim.then(|| Location { file: Arc::clone(file), span: start..start + name.len() })
    })
}

fn paths_reached(facts: &Facts) -> impl Iterator<Item = &PathBuf> {
    let launched = facts.launches.iter().filter_map(|launch| launch.target().path.as_ref());
    facts.files.iter().map(|file| &file.path).chain(launched)
}

fn scripts_of(owner: &Owner) -> Vec<PathBuf> {
    const DEEPEST: usize = 3;
    let walk = walkdir::WalkDir::new(&owner.hooks).max_depth(DEEPEST).sort_by_file_name().into_iter();
    let below = walk.filter_entry(|entry| entry.depth() == 0 || !is_set_aside(entry.path())).flatten();
    let paths = below.map(walkdir::DirEntry::into_path).chain(owner.others.iter().flat_map(|folder| entries(folder)));
    let is_script = |path: &PathBuf| match path.extension().and_then(|extension| extension.to_str()) {
        Some(extension) => ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "mts"].contains(&extension),
        None => is_executable(path),
    };
    paths.filter(|path| is_script(path) && !is_set_aside(path)).collect()
}

/// Whether the name is that of a test, a library, a build product or a spare copy.
fn is_set_aside(path: &Path) -> bool {
    let name = file_name(path).to_lowercase();
    let mut words: Vec<_> = name.split(['.', '-', '_']).filter(|word| !word.is_empty()).collect();
    if path.extension().is_some() {
        words.pop();
    }
    let marks = "test tests spec selftest conftest fixtures example examples sample samples template templates lib libs \
        utils helpers common shared modules dist build vendor venv archive archived old backup bak disabled deprecated \
        legacy pycache install setup d";
    let is_mark = |word: Option<&&str>| word.is_some_and(|word| marks.split_whitespace().any(|mark| mark == *word));
    // `protect-tests.sh` and `no-npm-install.sh` are gates, so only some marks count at the end of a longer name.
    let ends_in_mark = matches!(
        words.last(),
        Some(&("test" | "spec" | "d" | "example" | "template" | "old" | "bak" | "modules" | "lib"))
    );
    name.starts_with(['.', '_'])
        || ends_in_mark
        || words.first() == Some(&"test")
        || words.len() == 1 && is_mark(words.first())
}

/// Whether an event's name is more than a word of English, as "Stop" is.
fn is_distinctive(event: &&str) -> bool {
    event.matches(char::is_uppercase).count() > 1
}

fn guess_event(text: &str) -> Event {
    let named = Event::ALL.iter().filter_map(|event| Some((find_word(text, event.name())?, *event)));
    let named = named.filter(|(_, event)| is_distinctive(&event.name())).min();
    let signs = [
        ("stop_hook_active", Event::Stop),
        ("tool_response", Event::PostToolUse),
        ("tool_input", Event::PreToolUse),
        ("TOOL_INPUT", Event::PreToolUse),
        ("tool_name", Event::PreToolUse),
        ("Stop hook", Event::Stop),
        ("prompt", Event::UserPromptSubmit),
        ("transcript_path", Event::Stop),
    ];
    let by_field = || signs.iter().find(|(sign, _)| text.contains(sign)).map(|(_, event)| *event);
    named.map(|(_, event)| event).or_else(by_field).unwrap_or(Event::PreToolUse)
}

/// The tools that a script seems to be written for; empty for all of them.
pub(crate) fn guess_matcher(facts: &Facts) -> String {
    let patterns =
        facts.tests.iter().filter(|test| test.subject.field() == Some("tool_name")).filter_map(|it| it.pattern());
    let words = patterns.flat_map(|pattern| pattern.text.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let mut tools: Vec<&str> = words.filter(|word| Tool::named(word).is_some() || word.starts_with("mcp")).collect();
    if tools.iter().any(|tool| tool.starts_with("mcp")) {
        return String::new();
    }
    let reads =
        |field: &str| facts.field_reads.iter().any(|read| read.field.strip_prefix("tool_input.") == Some(field));
    if reads("command") {
        tools.push("Bash");
    }
    if reads("url") {
        tools.push("WebFetch");
    }
    let names_a_file_tool = tools.iter().any(|tool| ["Read", "Edit", "Write"].contains(tool));
    if !names_a_file_tool && ["file_path", "content", "new_string"].into_iter().any(reads) {
        tools.extend(["Edit", "Write"]);
    }
    tools.sort_unstable();
    tools.dedup();
    tools.join("|")
}
