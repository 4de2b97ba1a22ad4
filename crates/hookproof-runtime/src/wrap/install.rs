//! `wrap install` and `wrap uninstall`: putting the wrapper round the hooks of settings files, and taking it away.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hookproof_config::settings::{SettingsError, SettingsFile, remove, replace_in_string, set};
use hookproof_engine::{Action, Hook, Registry, Scope, Standing};

use super::options::name_of_line;
use super::{WrapOptions, installed};
use crate::{OwnHook, Program};

/// What became of one hook.
#[derive(Debug, Clone)]
pub struct Change {
    /// Its index in the registry.
    pub hook: usize,
    /// What the journal and the switches call it.
    pub name: String,
    /// What was done.
    pub changed: Changed,
}

/// What was done to a hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Changed {
    /// It is wrapped as a gate, so its failures block.
    Gate,
    /// It is wrapped as an observer.
    Observer,
    /// It is as it was before it was wrapped.
    Unwrapped,
    /// It is left as it is, for this reason.
    Left(&'static str),
}

/// The files being edited. None is saved until all the edits have worked.
#[derive(Default)]
struct Drafts(BTreeMap<PathBuf, SettingsFile>);

impl Drafts {
    fn of(&mut self, hook: &Hook) -> Result<&mut SettingsFile, SettingsError> {
        let path = &hook.place.document.file.path;
        Ok(match self.0.entry(path.clone()) {
            std::collections::btree_map::Entry::Occupied(entry) => entry.into_mut(),
            std::collections::btree_map::Entry::Vacant(entry) => entry.insert(SettingsFile::open(path)?),
        })
    }

    fn save(self) -> Result<(), SettingsError> {
        self.0.values().try_for_each(SettingsFile::save)
    }
}

/// The command hooks in the settings files of `scopes`, each with its index and its command.
fn commands<'a>(registry: &'a Registry, scopes: &'a [Scope]) -> impl Iterator<Item = (usize, &'a Hook, &'a str)> {
    let is_settings = |hook: &Hook| registry.files.iter().any(|file| file.path == hook.place.document.file.path);
    registry.hooks.iter().enumerate().filter_map(move |(index, hook)| match &hook.handler.action {
        Action::Command { command, .. }
            if scopes.contains(&hook.origin.scope) && hook.origin.component.is_none() && is_settings(hook) =>
        {
            Some((index, hook, command.as_str()))
        }
        _ => None,
    })
}

/// Wraps the hooks named in `names`, or all of them if that is empty. `is_gate` is asked about a hook's index.
pub fn install(
    registry: &Registry,
    scopes: &[Scope],
    names: &[String],
    program: &Program,
    is_gate: &dyn Fn(usize) -> bool,
) -> Result<Vec<Change>, SettingsError> {
    // Two different commands must not share a name, or one switch would turn off both.
    let mut taken = BTreeMap::new();
    for hook in &registry.hooks {
        if let Some(OwnHook::Wrap(wrapped)) = OwnHook::within(&hook.handler) {
            taken.insert(wrapped.name, wrapped.inner);
        }
    }
    let (mut drafts, mut changes) = (Drafts::default(), Vec::new());
    for (index, hook, command) in commands(registry, scopes) {
        let (name, obstacle) = match OwnHook::within(&hook.handler) {
            Some(OwnHook::Gate(_)) => continue,
            Some(OwnHook::Wrap(wrapped)) => (wrapped.name, Some("it is wrapped already")),
            None => (unique_name(hook, &mut taken), obstacle(hook)),
        };
        if !names.is_empty() && !names.contains(&name) {
            continue;
        }
        let changed = match obstacle {
            Some(reason) => Changed::Left(reason),
            None => {
                wrap(drafts.of(hook)?, hook, command, program, &name, is_gate(index) && !hook.handler.in_background)?
            }
        };
        changes.push(Change { hook: index, name, changed });
    }
    drafts.save()?;
    Ok(changes)
}

fn unique_name(hook: &Hook, taken: &mut BTreeMap<String, Action>) -> String {
    let (stem, action) = (name_of_line(&hook.handler.action.summary()), &hook.handler.action);
    let mut candidates = (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}-{count}") });
    candidates.find(|name| taken.entry(name.clone()).or_insert_with(|| action.clone()) == action).unwrap_or_default()
}

fn obstacle(hook: &Hook) -> Option<&'static str> {
    match (&hook.handler.action, &hook.standing) {
        (_, Standing::Lost(_)) => Some("Claude Code does not load it; see `hookproof check`"),
        (Action::Command { args: None, powershell: false, .. }, _) => None,
        _ => Some("without a POSIX shell round it, it could not run for someone who lacks hookproof"),
    }
}

fn wrap(
    file: &mut SettingsFile,
    hook: &Hook,
    command: &str,
    program: &Program,
    name: &str,
    is_gate: bool,
) -> Result<Changed, SettingsError> {
    let can_fail_closed = is_gate && hook.event.has_veto() && hook.event.spec().heeds_on_failure;
    let mut options =
        format!("--{} --name {}", if is_gate { "gate" } else { "observer" }, hookproof_shell::quote(name));
    if let Some(limit) = hook.handler.timeout.filter(|_| is_gate) {
        options += &format!(" --timeout {}", WrapOptions::deadline_within(limit).as_secs_f64().max(0.001));
    }
    if can_fail_closed && hook.place.child("onFailure").value().is_none() {
        options += " --added-on-failure";
        file.edit(|root| set(&root.along(&hook.place.route).child("onFailure"), &"block".into()))?;
    }
    let changes = installed::wrapping(command, &program.word(), &options);
    file.edit(|root| replace_in_string(&root.along(&hook.place.route).child("command"), &changes))?;
    Ok(if is_gate { Changed::Gate } else { Changed::Observer })
}

/// Undoes [`install`] for the hooks named in `names`, or all of them if that is empty.
pub fn uninstall(registry: &Registry, scopes: &[Scope], names: &[String]) -> Result<Vec<Change>, SettingsError> {
    let (mut drafts, mut changes) = (Drafts::default(), Vec::new());
    for (index, hook, command) in commands(registry, scopes) {
        let Some(OwnHook::Wrap(wrapped)) = OwnHook::within(&hook.handler) else { continue };
        if !names.is_empty() && !names.contains(&wrapped.name) {
            continue;
        }
        let mut changed = Changed::Left("`wrap install` did not write this command");
        if let Some(edits) = installed::unwrapping(command) {
            let file = drafts.of(hook)?;
            file.edit(|root| replace_in_string(&root.along(&hook.place.route).child("command"), &edits))?;
            if wrapped.options.added_on_failure && hook.handler.blocks_on_failure {
                file.edit(|root| remove(&root.along(&hook.place.route).child("onFailure")))?;
            }
            changed = Changed::Unwrapped;
        }
        changes.push(Change { hook: index, name: wrapped.name, changed });
    }
    drafts.save()?;
    Ok(changes)
}
