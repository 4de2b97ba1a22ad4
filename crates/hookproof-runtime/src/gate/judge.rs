//! One call against all the rules.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::time::Duration;

use hookproof_config::{Rule, RuleDecision, project_file};
use hookproof_engine::{Launch, Registry, Runner, Scope, Tool};
use hookproof_shell::{CommandPattern, Mode, Search, SearchTooLarge, UNKNOWN, paths, wildcard_matches};

use super::call::{Call, Touch};
use super::protected::{Protected, Root, with_home};
use super::when::Condition;
use super::{Gate, GateOptions, RulesFile, Ruling};
use crate::journal::{Decided, Note};
use crate::switches::Switches;
use crate::{OwnHook, state_dir};

/// Commands that open a gate.
const OPENERS: [&[&str]; 2] = [&["hookproof", "disable"], &["hookproof", "wrap", "uninstall"]];

pub(super) struct Judge<'a> {
    pub gate: &'a Gate<'a>,
    pub call: &'a Call,
    pub payload: &'a str,
    pub options: &'a GateOptions,
    pub runner: &'a dyn Runner,
    /// What the `when` commands may still take.
    pub time_left: Cell<Duration>,
    search: RefCell<Search>,
    search_ran_out: Cell<bool>,
    /// For each of the gate's files, what its patterns are relative to.
    roots: Vec<OnceCell<Vec<Root>>>,
    registry: OnceCell<Registry>,
    switches: OnceCell<Switches>,
}

/// One way in which a call meets a rule.
struct Hit<'a> {
    /// As a message puts it.
    what: String,
    tokens: &'a [String],
}

impl<'a> Judge<'a> {
    pub fn new(
        gate: &'a Gate,
        call: &'a Call,
        payload: &'a str,
        options: &'a GateOptions,
        runner: &'a dyn Runner,
    ) -> Self {
        Self {
            gate,
            call,
            payload,
            options,
            runner,
            time_left: Cell::new(Duration::from_secs_f64(Rule::MAX_WHEN_SECONDS)),
            search: RefCell::default(),
            search_ran_out: Cell::new(false),
            roots: vec![OnceCell::new(); gate.files.len()],
            registry: OnceCell::new(),
            switches: OnceCell::new(),
        }
    }

    /// Claude Code's settings, which are slow to load and seldom needed.
    pub fn registry(&self) -> &Registry {
        self.registry.get_or_init(|| Registry::load(self.gate.environment, Launch::new(&self.gate.project)))
    }

    /// Every rule is tried on its own and the strictest answer stands, so no file can weaken another.
    pub fn ruling(&self) -> Ruling {
        let mut lifted = Vec::new();
        let mut asked = None;
        for (index, file) in self.gate.files.iter().enumerate() {
            for rule in file.rules.iter().flat_map(|file| &file.rules) {
                match self.apply(rule, file, index, &mut lifted) {
                    Some(ruling) if ruling.decision == Decided::Block => return Ruling { lifted, ..ruling },
                    ruling => asked = asked.or(ruling),
                }
            }
        }
        let ruling = self.broken_file().or_else(|| self.opens_gate()).or(asked).or_else(|| self.doubt());
        Ruling { lifted, ..ruling.unwrap_or_default() }
    }

    fn apply(&self, rule: &Rule, file: &RulesFile, index: usize, lifted: &mut Vec<(String, Note)>) -> Option<Ruling> {
        let hits = self.hits(rule, index);
        if hits.is_empty() {
            return None;
        }
        if self.is_switched_off(rule, file) {
            lifted.push((rule.name.clone(), Note::SwitchedOff));
            return None;
        }
        let token = rule.bypass.as_ref();
        let is_set = token.is_some_and(|token| self.is_in_environment(token, file));
        let Some(hit) = hits.iter().find(|hit| !is_set && token.is_none_or(|token| !hit.tokens.contains(token))) else {
            lifted.push((rule.name.clone(), Note::Bypassed));
            return None;
        };
        let (decision, verb) = match rule.decision {
            RuleDecision::Block => (Decided::Block, "refuses"),
            RuleDecision::Ask => (Decided::Ask, "asks before"),
        };
        let reason = rule.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        let mut message = format!("hookproof rule {:?} {verb} {}{reason}", rule.name, hit.what);
        let ruling = match self.condition(rule, file) {
            Condition::DoesNotHold => return None,
            Condition::Holds => Ruling::new(decision, message, None),
            Condition::NotTried(why) => {
                message.extend(["\n", &why]);
                Ruling::new(decision, message, None)
            }
            Condition::Failed(how) => {
                let place = format!("{}:{}", file.path.display(), rule.place.line);
                let message = format!(
                    "hookproof rule {:?} refuses {}{reason}\nIts `when` command failed ({how}). That command must \
                    exit 0 to apply the rule or 1 to skip it; mend it, or the rule at {place}.",
                    rule.name, hit.what
                );
                Ruling::new(Decided::Block, message, Some(Note::Failed))
            }
        };
        Some(Ruling { rule: Some(rule.name.clone()), ..ruling })
    }

    fn hits(&self, rule: &Rule, index: usize) -> Vec<Hit<'a>> {
        let (call, environment) = (self.call, self.gate.environment);
        let mut hits = Vec::new();
        if rule.tool.iter().any(|pattern| names_tool(pattern, &call.tool)) {
            hits.push(Hit { what: format!("using {:.200}", call.tool), tokens: &[] });
        }
        for text in rule.run.iter().filter(|_| !call.invocations.is_empty()) {
            let words = Rule::words_of(text).unwrap_or_default();
            let pattern =
                CommandPattern::new(words.iter().map(|word| with_home(word, environment).into_owned()).collect());
            let matching = pattern.iter().flat_map(|pattern| call.runs(pattern));
            hits.extend(matching.map(|run| Hit { what: format!("running `{text}`"), tokens: &run.tokens }));
        }
        for (mode, verb, patterns) in [(Mode::Write, "changing", &rule.write), (Mode::Read, "reading", &rule.read)] {
            let protected = OnceCell::new();
            for touch in self.touches(mode).filter(|_| !patterns.is_empty()) {
                let roots = self.roots(index);
                let is_windows = paths::has_drive(&call.directory) || self.touches(mode).take(8).any(Touch::has_drive);
                let protected = protected.get_or_init(|| Protected::new(patterns, roots, is_windows, environment));
                if let Some(path) = self.reach(protected, touch) {
                    hits.push(Hit {
                        what: format!("{verb} {:.300}", roots[0].shorten(&path).replace(UNKNOWN, "…")),
                        tokens: &touch.access.tokens,
                    });
                    if rule.bypass.is_none() {
                        return hits;
                    }
                }
            }
        }
        hits
    }

    fn touches(&self, mode: Mode) -> impl Iterator<Item = &'a Touch> {
        self.call.touches.iter().filter(move |touch| touch.access.mode == mode)
    }

    fn reach(&self, protected: &Protected, touch: &Touch) -> Option<String> {
        protected.reached_by(touch, &mut self.search.borrow_mut()).unwrap_or_else(|SearchTooLarge| {
            self.search_ran_out.set(true);
            None
        })
    }

    /// A project's patterns are relative to that project, and the user's to every project that the session is in.
    fn roots(&self, index: usize) -> &[Root] {
        self.roots[index].get_or_init(|| {
            let mut folders: Vec<&Path> = match &self.gate.files[index].project {
                Some(project) => vec![project],
                None => self.projects().chain(hookproof_engine::repository_root(&self.gate.project)).collect(),
            };
            folders.dedup();
            let mut roots: Vec<_> = folders.into_iter().map(Root::new).collect();
            let places =
                self.call.touches.iter().take(16).map(|touch| &touch.spellings()[0]).chain([&self.call.directory]);
            roots.extend(places.filter_map(|place| roots[0].worktree_of(place)).collect::<Vec<_>>());
            roots
        })
    }

    fn projects(&self) -> impl Iterator<Item = &'a Path> {
        [self.gate.project.as_path()]
            .into_iter()
            .chain(self.gate.files.iter().filter_map(|file| file.project.as_deref()))
    }

    /// Switches that cannot be read leave every rule on.
    fn is_switched_off(&self, rule: &Rule, file: &RulesFile) -> bool {
        let switches = self.switches.get_or_init(|| Switches::load(self.gate.environment).unwrap_or_default());
        switches.on_rule(&rule.name, file.project.as_deref()).is_some()
            && self.gates_of(&[Scope::Managed]).next().is_none()
    }

    /// The options of each gate that these layers of the settings register.
    pub fn gates_of(&self, scopes: &[Scope]) -> impl Iterator<Item = GateOptions> {
        let hooks = self.registry().hooks.iter().filter(|hook| scopes.contains(&hook.origin.scope));
        hooks.filter_map(|hook| match OwnHook::within(&hook.handler)? {
            OwnHook::Gate(options) => Some(options),
            OwnHook::Wrap(_) => None,
        })
    }

    /// A project's settings can put a variable into the environment, and must not lift the user's rule that way.
    fn is_in_environment(&self, token: &str, file: &RulesFile) -> bool {
        let is_from_project = || {
            let mut layers =
                self.registry().layers.iter().filter(|(scope, _)| matches!(scope, Scope::Project | Scope::Local));
            layers.any(|(_, root)| root.child("env").child(token).value().is_some())
        };
        self.gate.environment.var(token) == Some("1") && (file.project.is_some() || !is_from_project())
    }

    fn exactly(&self, files: impl Iterator<Item = impl AsRef<Path>>) -> Protected {
        Protected::exactly(
            files.map(|file| paths::absolute("", &file.as_ref().to_string_lossy())),
            self.gate.environment,
        )
    }

    /// Rules that cannot be read block every call but those that mend them.
    fn broken_file(&self) -> Option<Ruling> {
        let broken =
            self.gate.files.iter().find_map(|file| Some((file.path.clone(), file.rules.as_ref().err()?.to_string())));
        let (path, error) = broken.or_else(|| {
            let path = self.options.project.then(|| project_file(&self.gate.project))?;
            let is_missing = self.gate.files.iter().all(|file| file.project.is_none()) && !path.exists();
            is_missing.then(|| (path.clone(), format!("{}: it does not exist", path.display())))
        })?;
        let file = self.exactly([&path].into_iter());
        let is_file_tool = self.call.invocations.is_empty() && !self.call.touches.is_empty();
        if is_file_tool
            && self.call.touches.iter().all(|touch| touch.access.steps.is_empty() && self.reach(&file, touch).is_some())
        {
            let message = format!("this changes hookproof's rules, which need mending: {error}");
            let asks = self.touches(Mode::Write).next().is_some();
            return Some(if asks {
                Ruling::new(Decided::Ask, message, Some(Note::TouchesGate))
            } else {
                Ruling::default()
            });
        }
        let advice = "Mend the file with the Read, Edit or Write tool, which still work on it.";
        let message = format!("hookproof gate blocks every call until its rules can be read.\n{error}\n{advice}");
        Some(Ruling::new(Decided::Block, message, Some(Note::Failed)))
    }

    /// A call that would switch a gate off, or change what it rests on, goes to a person.
    fn opens_gate(&self) -> Option<Ruling> {
        let ask = |what: String| {
            Some(Ruling::new(Decided::Ask, format!("hookproof asks before {what}"), Some(Note::TouchesGate)))
        };
        for opener in OPENERS {
            let pattern = CommandPattern::new(opener.iter().map(|word| (*word).to_owned()).collect())?;
            if self.call.runs(&pattern).next().is_some() {
                return ask(format!("`{}`, which opens a gate", opener.join(" ")));
            }
        }
        self.touches(Mode::Write).next()?;
        let environment = self.gate.environment;
        let mut folders: Vec<_> =
            self.projects().map(|project| project.join(".claude")).chain(environment.config_dir()).collect();
        folders.dedup();
        let names = [hookproof_config::FILE_NAME, "settings.json", "settings.local.json"];
        let settings = folders.iter().flat_map(|folder| names.map(|name| folder.join(name)));
        let scripts = self.gate.files.iter().flat_map(|file| {
            file.rules.iter().flat_map(|rules| &rules.rules).flat_map(|rule| file.when_scripts(rule, environment))
        });
        let own_files = self.exactly(settings.chain(state_dir(environment)).chain(scripts));
        // A formatter or `git restore .` passes over these files without changing what was agreed to.
        let is_tidying = |touch: &Touch| {
            touch.access.steps.iter().any(|step| step.is_tidying) && !touch.access.path.contains(".claude")
        };
        let path = self
            .touches(Mode::Write)
            .filter(|touch| !is_tidying(touch))
            .find_map(|touch| self.reach(&own_files, touch))?;
        ask(format!("changing {path:.300}, which its gates depend on"))
    }

    fn doubt(&self) -> Option<Ruling> {
        let cause = match &self.call.doubt {
            Some(doubt) => doubt.to_string(),
            None if self.search_ran_out.get() => SearchTooLarge.to_string(),
            None => return None,
        };
        let message = format!("hookproof cannot tell what this command would do, because {cause}");
        Some(Ruling::new(Decided::Ask, message, Some(Note::NotUnderstood)))
    }
}

/// As in a permission rule, `mcp__server` names all of a server's tools.
fn names_tool(pattern: &str, tool: &str) -> bool {
    let names_server =
        pattern.starts_with("mcp__") && tool.strip_prefix(pattern).is_some_and(|rest| rest.starts_with("__"));
    names_server || wildcard_matches(Tool::canonical(pattern), Tool::canonical(tool))
}
