//! From an event to the handlers that run for it.

use std::collections::HashMap;
use std::path::PathBuf;

use super::{MatcherError, Rule};
use crate::changes::{BASH_COVERS_MONITOR, MANAGED_HOOKS_GO_FIRST};
use crate::{Action, Decision, Event, Hook, Payload, Registry};

/// One hook of the event, and whether it runs.
#[derive(Debug, Clone)]
pub struct Selection {
    /// Its index in [`Registry::hooks`].
    pub hook: usize,
    /// Why it does not run; `None` when it does.
    pub skip: Option<Skip>,
    /// Whether it is a managed hook that runs before the others, which run only if no such hook blocks.
    pub goes_first: bool,
}

/// Why a hook of the event does not run.
#[derive(Debug, Clone)]
pub enum Skip {
    /// [`Registry::why_not_loaded`] says why.
    NotLoaded,
    /// Its matcher does not match this subject.
    Matcher(String),
    /// Its matcher matches nothing.
    BadMatcher(MatcherError),
    /// Its `if` does not admit the call.
    Condition,
    /// It has an `if`, and the event is not about a tool call.
    ConditionWithoutTool,
    /// An equal handler, with this index in [`Registry::hooks`], runs in its place.
    Duplicate(usize),
    /// This deny rule turns the call down before the event.
    Denied(String),
    /// A managed hook has already blocked.
    Preempted,
}

impl Skip {
    /// The reason as a clause.
    pub fn explain(&self, hook: &Hook, registry: &Registry) -> String {
        let matcher = hook.matcher.text().unwrap_or_default();
        let condition = hook.handler.condition.as_deref().unwrap_or_default();
        match self {
            Self::NotLoaded => registry.why_not_loaded(hook).unwrap_or_default(),
            Self::Matcher(subject) => format!("its matcher \"{matcher}\" does not match {subject}"),
            Self::BadMatcher(error) => format!("its matcher \"{matcher}\" matches nothing: {error}"),
            Self::Condition => format!("its `if` {condition} does not match this call"),
            Self::ConditionWithoutTool => format!("it has an `if`, which never matches on {}", hook.event),
            Self::Duplicate(index) => format!("an equal handler ({}) runs in its place", registry.hooks[*index].origin),
            Self::Preempted => "a managed hook has already blocked".to_owned(),
            Self::Denied(rule) => format!("the deny rule {rule} turns the call down before hooks run"),
        }
    }
}

impl Registry {
    /// Every hook registered for the payload's event, each with the reason if it does not run.
    pub fn select(&self, payload: &Payload) -> Vec<Selection> {
        let denied = self.denied_before_hooks(payload);
        let of_event = self.hooks.iter().enumerate().filter(|(_, hook)| hook.event == payload.event);
        let judge = |(index, hook): (usize, &Hook)| {
            // A forbidden URL counts as a failed request, and so can still block.
            let skip = if hook.is_loaded() || hook.has_forbidden_url() && hook.handler.blocks_on_failure {
                self.misses(hook, payload).or_else(|| denied.clone())
            } else {
                Some(Skip::NotLoaded)
            };
            Selection { hook: index, skip, goes_first: false }
        };
        let selections: Vec<_> = of_event.map(judge).collect();
        let undivided = self.without_duplicates(selections.clone(), |_| false);
        let runs = |managed: bool| {
            undivided.iter().any(|it| it.skip.is_none() && self.is_managed(&self.hooks[it.hook]) == managed)
        };
        let is_staged = matches!(payload.event, Event::PreToolUse | Event::UserPromptSubmit)
            && runs(true)
            && runs(false)
            && self.launch.release.has(MANAGED_HOOKS_GO_FIRST);
        if is_staged { self.without_duplicates(selections, |hook| self.is_managed(hook)) } else { undivided }
    }

    /// Sorts the hooks into two stages, and in each keeps the last of equal handlers.
    fn without_duplicates(&self, mut selections: Vec<Selection>, goes_first: impl Fn(&Hook) -> bool) -> Vec<Selection> {
        let mut last_copies = HashMap::new();
        for selection in selections.iter_mut().rev().filter(|selection| selection.skip.is_none()) {
            let hook = &self.hooks[selection.hook];
            selection.goes_first = goes_first(hook);
            let last = *last_copies.entry((selection.goes_first, identity(hook))).or_insert(selection.hook);
            selection.skip = (last != selection.hook).then_some(Skip::Duplicate(last));
        }
        selections
    }

    /// Why the hook's matcher or `if` keeps the payload from it, whatever its standing.
    pub fn misses(&self, hook: &Hook, payload: &Payload) -> Option<Skip> {
        if let Some(subject) = payload.subject() {
            match hook.matcher.try_match(subject) {
                Ok(true) => {}
                Ok(false) if self.reaches_as_bash(hook, payload) => {}
                Ok(false) => return Some(Skip::Matcher(subject.to_owned())),
                Err(error) => return Some(Skip::BadMatcher(error)),
            }
        }
        let rule = Rule::parse(hook.handler.condition.as_ref()?);
        match payload.call() {
            Some(call) => (!rule.admits(&call, self)).then_some(Skip::Condition),
            None => Some(Skip::ConditionWithoutTool),
        }
    }

    /// Whether the hook sees a Monitor command only because it matches Bash, and is told that the tool is Bash.
    pub(crate) fn reaches_as_bash(&self, hook: &Hook, payload: &Payload) -> bool {
        payload.call().is_some_and(|call| call.tool == "Monitor" && call.primary_input().is_some())
            && !hook.matcher.matches("Monitor")
            && hook.matcher.matches("Bash")
            && self.launch.release.has(BASH_COVERS_MONITOR)
    }

    fn denied_before_hooks(&self, payload: &Payload) -> Option<Skip> {
        let call = payload.call().filter(|_| matches!(payload.event, Event::PreToolUse | Event::PermissionRequest))?;
        let restriction = self.restriction_on(&call).filter(|it| it.decision == Decision::Block)?;
        (payload.event == Event::PermissionRequest || restriction.precedes_hooks(&call))
            .then_some(Skip::Denied(restriction.rule))
    }
}

impl Hook {
    /// Whether Claude Code takes the two for one handler, and runs only the later when an event reaches both.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        identity(self) == identity(other)
    }
}

/// What makes two handlers the same. Timeouts, `async` and headers are no part of it.
fn identity(hook: &Hook) -> (Option<&PathBuf>, Option<&String>, Action) {
    let action = match hook.handler.action.clone() {
        Action::Http { url, .. } => Action::Http { url, headers: Vec::new(), allowed_env_vars: Vec::new() },
        Action::Prompt { prompt, .. } => Action::Prompt { prompt, continue_on_block: false },
        other => other,
    };
    (hook.origin.plugin_root(), hook.handler.condition.as_ref(), action)
}
