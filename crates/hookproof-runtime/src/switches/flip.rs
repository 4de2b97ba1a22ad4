//! `disable` and `enable`: from a name to the rule or hook that it means.

use std::path::PathBuf;

use hookproof_engine::{Environment, Registry, Scope};
use jiff::Timestamp;

use super::{Kind, Switch, Switches, SwitchesError, project_key};
use crate::OwnHook;
use crate::gate::Gate;
use crate::journal::{self, Entry, Writer};

/// A rule or a wrapped hook.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// Which of the two it is.
    pub kind: Kind,
    /// What `disable` calls it.
    pub name: String,
    /// The project that it belongs to; `None` for the user's own.
    pub project: Option<PathBuf>,
    /// Whether managed settings register it, or the gate that applies it.
    pub is_managed: bool,
}

/// Why a switch was not changed.
#[derive(Debug, thiserror::Error)]
pub enum FlipError {
    /// Nothing has the name.
    #[error("no rule or wrapped hook is named {name:?}; {}", choices(.known, "`hookproof wrap install` wraps the hooks"))]
    Unknown {
        /// As given.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// Nothing of the name is off.
    #[error("{name:?} is not switched off here; {}", choices(.off, "nothing is"))]
    NotOff {
        /// As given.
        name: String,
        /// The names that are off.
        off: Vec<String>,
    },
    /// The organisation's policy holds it on.
    #[error("{0:?} runs under managed settings, so it cannot be switched off")]
    Managed(String),
    /// The file of switches cannot be used.
    #[error(transparent)]
    Store(#[from] SwitchesError),
}

fn choices(names: &[String], otherwise: &str) -> String {
    if names.is_empty() { otherwise.to_owned() } else { format!("try {}", names.join(", ")) }
}

/// Every rule and wrapped hook that applies in the registry's project.
pub fn targets(registry: &Registry) -> Vec<Target> {
    let project = &registry.launch.project_dir;
    let own_hooks = registry.hooks.iter().filter_map(|hook| Some((hook.origin.scope, OwnHook::within(&hook.handler)?)));
    let (mut targets, mut has_managed_gate) = (Vec::new(), false);
    for (scope, own) in own_hooks {
        let is_managed = scope == Scope::Managed;
        match own {
            OwnHook::Gate(_) => has_managed_gate |= is_managed,
            OwnHook::Wrap(wrapped) => {
                let project = matches!(scope, Scope::Project | Scope::Local).then(|| project_key(project));
                targets.push(Target { kind: Kind::Hook, name: wrapped.name, project, is_managed });
            }
        }
    }
    for file in Gate::load(&registry.environment, project).files {
        let project = file.project.as_deref().map(project_key);
        let names = file.rules.into_iter().flat_map(|file| file.rules).map(|rule| rule.name);
        targets.extend(names.map(|name| Target {
            kind: Kind::Rule,
            name,
            project: project.clone(),
            is_managed: has_managed_gate,
        }));
    }
    targets
}

/// The switches that hold something back in the registry's project.
pub fn in_force(registry: &Registry) -> Vec<Switch> {
    let stored = Switches::load(&registry.environment).ok().filter(|_| !registry.launch.project_only);
    let mut off = stored.unwrap_or_default().off;
    off.retain(|switch| switch.holds_in(&registry.launch.project_dir));
    let all = if off.is_empty() { Vec::new() } else { targets(registry) };
    off.retain(|switch| {
        let mut named = all.iter().filter(|target| target.kind == switch.kind && target.name == switch.name).peekable();
        named.peek().is_some() && named.all(|target| !target.is_managed)
    });
    off
}

/// Switches off what `name` means: the project's rule or hook if there is one and `of_user` is false, else the user's.
pub fn disable(
    registry: &Registry,
    name: &str,
    of_user: bool,
    until: Option<Timestamp>,
) -> Result<Vec<Switch>, FlipError> {
    let all = targets(registry);
    let mut named: Vec<_> = all.iter().filter(|target| target.name == name).collect();
    if named.iter().any(|target| target.is_managed) {
        return Err(FlipError::Managed(name.to_owned()));
    }
    let of_project = !of_user && named.iter().any(|target| target.project.is_some());
    named.retain(|target| target.project.is_some() == of_project);
    let mut switches = Vec::new();
    for Target { kind, name, project, .. } in named {
        let switch = Switch { kind: *kind, name: name.clone(), project: project.clone(), until };
        switches.extend((!switches.contains(&switch)).then_some(switch));
    }
    if switches.is_empty() {
        let fitting = all.into_iter().filter(|target| !target.is_managed && (!of_user || target.project.is_none()));
        let known: std::collections::BTreeSet<_> = fitting.map(|target| target.name).collect();
        return Err(FlipError::Unknown { name: name.to_owned(), known: known.into_iter().collect() });
    }
    Switches::update(&registry.environment, |off| {
        off.retain(|old| !switches.contains(&Switch { until, ..old.clone() }));
        off.extend(switches.iter().cloned());
    })?;
    note(Writer::Disable, &switches, &registry.environment);
    Ok(switches)
}

/// Switches back on what `name` means here, or with `None` all that is off here.
pub fn enable(registry: &Registry, name: Option<&str>) -> Result<Vec<Switch>, FlipError> {
    let project = &registry.launch.project_dir;
    let is_meant = |switch: &mut Switch| switch.holds_in(project) && name.is_none_or(|name| switch.name == name);
    let (lifted, off) = Switches::update(&registry.environment, |off| {
        let lifted: Vec<_> = off.extract_if(.., is_meant).collect();
        (lifted, off.iter().filter(|switch| switch.holds_in(project)).map(|switch| switch.name.clone()).collect())
    })?;
    match name {
        Some(name) if lifted.is_empty() && targets(registry).iter().all(|target| target.name != name) => {
            return Err(FlipError::NotOff { name: name.to_owned(), off });
        }
        _ => note(Writer::Enable, &lifted, &registry.environment),
    }
    Ok(lifted)
}

fn note(by: Writer, switches: &[Switch], environment: &Environment) {
    for switch in switches {
        let project = switch.project.as_ref().map(|project| project.to_string_lossy().into_owned());
        journal::record(environment, Entry { name: Some(switch.name.clone()), project, ..Entry::new(by, environment) });
    }
}
