//! Names, and the slots of the state that hold their values.

use std::collections::HashMap;

use super::Machine;
use super::value::Value;
use crate::ir::{Binding, Name};

pub(crate) type ScopeId = usize;
pub(crate) type Slot = usize;

#[derive(Default)]
pub(crate) struct Scope {
    pub parent: Option<ScopeId>,
    pub slots: HashMap<Name, Slot>,
    /// Whether assignments stop here, as at a module or a subshell.
    pub is_barrier: bool,
    /// Whether something that outlives it can still read it.
    pub is_captured: bool,
    pub has_ended: bool,
    /// The names whose lists or maps were changed in place.
    pub mutated: Vec<Name>,
}

impl Machine<'_> {
    pub fn new_scope(&mut self, parent: Option<ScopeId>, is_barrier: bool) -> ScopeId {
        self.scopes.push(Scope { parent, is_barrier, ..Scope::default() });
        self.scopes.len() - 1
    }

    /// Runs `body` with another scope as the current one.
    pub fn within<T>(&mut self, scope: ScopeId, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = body(self);
        self.scope = outer;
        result
    }

    /// A slot that has no name, and lasts as long as the current process.
    pub fn new_slot(&mut self, value: Value) -> Slot {
        self.owners.push(self.process.scope);
        self.set_slot(self.owners.len() - 1, value);
        self.owners.len() - 1
    }

    pub fn slot(&mut self, slot: Slot) -> Value {
        let value = self.state.variables.get(slot).cloned().unwrap_or_default();
        self.settled(&value)
    }

    pub fn set_slot(&mut self, slot: Slot, value: Value) {
        self.state.variables.set(slot, value);
    }

    pub(super) fn is_in_use(&self, slot: Slot) -> bool {
        self.owners.get(slot).is_some_and(|owner| !self.scopes[*owner].has_ended)
    }

    fn chain(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent)
    }

    fn find(&self, scope: ScopeId, name: &str) -> Option<Slot> {
        let slots = self.chain(scope).filter_map(|scope| self.scopes[scope].slots.get(name));
        slots.copied().find(|slot| self.state.variables.get(*slot).is_some())
    }

    pub fn lookup_in(&mut self, scope: ScopeId, name: &str) -> Option<Value> {
        self.find(scope, name).map(|slot| self.slot(slot))
    }

    pub fn lookup(&mut self, name: &str) -> Option<Value> {
        self.lookup_in(self.scope, name)
    }

    /// The names that a script has defined in a scope, in that order, with their values.
    pub(super) fn members_of(&mut self, scope: ScopeId) -> Vec<(Name, Value)> {
        let mut slots: Vec<_> =
            self.scopes[scope].slots.clone().into_iter().filter(|(name, _)| !name.starts_with('%')).collect();
        slots.sort_by_key(|(_, slot)| *slot);
        slots.into_iter().map(|(name, slot)| (name, self.slot(slot))).collect()
    }

    pub fn define_in(&mut self, scope: ScopeId, name: &str, value: Value) {
        let slot = self.scopes[scope].slots.get(name).copied().unwrap_or_else(|| {
            self.owners.push(scope);
            self.scopes[scope].slots.insert(name.into(), self.owners.len() - 1);
            self.owners.len() - 1
        });
        self.set_slot(slot, value);
    }

    /// Binds a name, and gives the scope that has it.
    pub fn bind(&mut self, name: &str, value: Value, binding: Binding) -> ScopeId {
        let is_home = |scope: &ScopeId| self.scopes[*scope].is_barrier || self.scopes[*scope].slots.contains_key(name);
        let scope = match binding {
            Binding::Local => self.scope,
            Binding::Nearest => self.chain(self.scope).find(is_home).unwrap_or(self.scope),
        };
        self.define_in(scope, name, value);
        scope
    }

    /// Makes a name of the current scope another name for the outer one.
    pub(super) fn share_outer(&mut self, name: &Name) {
        let Some(parent) = self.scopes[self.scope].parent else { return };
        if self.find(parent, name).is_none() {
            self.within(parent, |machine| machine.bind(name, Value::Unset, Binding::Nearest));
        }
        let shared = self.find(parent, name).map(|slot| (name.clone(), slot));
        self.scopes[self.scope].slots.extend(shared);
    }
}
