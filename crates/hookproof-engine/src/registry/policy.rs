//! The settings and flags that hold valid hooks back.

use serde_json::Value;

use super::{Action, Cost, Flaw, Hold, HoldCause, Hook, Registry, Scope, Standing};
use crate::Place;
use crate::changes::{BAD_LOCK_LOCKS, PROJECT_CANNOT_ENABLE};
use crate::matching::stars_match;

impl Registry {
    pub(super) fn apply_policy(&mut self) {
        // Lost policy hooks stop Claude Code only if they leave it with none, and hooks are not switched off anyway.
        let has_others = self.hooks.iter().any(|hook| hook.origin.scope == Scope::Managed && hook.is_loaded());
        if has_others || self.managed("disableAllHooks").is_some_and(|place| is_true(&place)) {
            let lost_hooks = |flaw: &&mut Flaw| flaw.cost == Cost::PreventsStart && flaw.place.is_some();
            self.flaws.iter_mut().filter(lost_hooks).for_each(|flaw| flaw.cost = Cost::DropsHooks);
        }
        let cannot_start = self.flaws.iter().find(|flaw| flaw.cost == Cost::PreventsStart);
        let everything = cannot_start
            .map(|flaw| Hold { cause: HoldCause::DoesNotStart, place: flaw.place.clone() })
            .or_else(|| held(HoldCause::DisableAllHooks, self.managed("disableAllHooks").filter(is_true)))
            .or_else(|| (self.launch.interactive && !self.trust().allows_hooks()).then(|| HoldCause::Untrusted.into()));
        let unmanaged = held(HoldCause::ManagedHooksOnly, self.managed_hooks_only())
            .or_else(|| held(HoldCause::DisableAllHooks, self.disable_all_hooks()));
        let unpackaged = held(HoldCause::PluginHooksOnly, self.plugin_hooks_only());
        let allowed_urls = self.merged_list("allowedHttpHookUrls");

        let hold_on = |hook: &Hook| {
            let scope = hook.origin.scope;
            (everything.clone())
                .or_else(|| self.mode_hold(hook))
                .or_else(|| unmanaged.clone().filter(|_| !self.is_managed(hook)))
                .or_else(|| unpackaged.clone().filter(|_| !matches!(scope, Scope::Managed | Scope::Plugin)))
                .or_else(|| match (&hook.handler.action, &allowed_urls) {
                    (Action::Http { url, .. }, Some(allowed)) if !allowed.iter().any(|it| stars_match(it, url)) => {
                        held(HoldCause::UrlNotAllowed, self.setting("allowedHttpHookUrls"))
                    }
                    _ => None,
                })
        };
        let holds: Vec<_> = self.hooks.iter().map(hold_on).collect();
        for (hook, hold) in self.hooks.iter_mut().zip(holds) {
            if let (Standing::Loaded | Standing::Dormant, Some(hold)) = (&hook.standing, hold) {
                hook.standing = Standing::HeldBack(hold);
            }
        }
    }

    /// Whether the hook is the organisation's: in managed settings, or in a plugin that they switch on.
    pub fn is_managed(&self, hook: &Hook) -> bool {
        let is_forced =
            |id: &str| self.layers_in(Scope::Managed).any(|root| root.document.value["enabledPlugins"][id] == true);
        hook.origin.scope == Scope::Managed || hook.origin.plugin.as_ref().is_some_and(|plugin| is_forced(&plugin.id))
    }

    fn layers_in(&self, scope: Scope) -> impl DoubleEndedIterator<Item = &Place> {
        self.layers.iter().filter(move |(other, _)| *other == scope).map(|(_, root)| root)
    }

    pub(crate) fn managed(&self, key: &str) -> Option<Place> {
        self.layers_in(Scope::Managed).rev().map(|root| root.child(key)).find(|place| place.value().is_some())
    }

    fn managed_hooks_only(&self) -> Option<Place> {
        self.managed("allowManagedHooksOnly").filter(|place| match place.value() {
            Some(Value::Bool(on)) => *on,
            _ => self.launch.release.has(BAD_LOCK_LOCKS),
        })
    }

    fn plugin_hooks_only(&self) -> Option<Place> {
        let names_hooks = |place: &Place| place.items().any(|item| item.value().is_some_and(|it| it == "hooks"));
        self.managed("strictPluginOnlyCustomization").filter(|place| is_true(place) || names_hooks(place))
    }

    fn disable_all_hooks(&self) -> Option<Place> {
        let switches = self.layers.iter().map(|(scope, root)| (*scope, root.child("disableAllHooks")));
        let switches: Vec<_> = switches.filter(|(_, place)| place.value().is_some_and(Value::is_boolean)).collect();
        match switches.as_slice() {
            [.., (_, last)] if is_true(last) => Some(last.clone()),
            [(Scope::User, user), (Scope::Project, _)]
                if is_true(user) && self.launch.release.has(PROJECT_CANNOT_ENABLE) =>
            {
                Some(user.clone())
            }
            _ => None,
        }
    }
}

fn is_true(place: &Place) -> bool {
    place.value() == Some(&Value::Bool(true))
}

fn held(cause: HoldCause, place: Option<Place>) -> Option<Hold> {
    place.map(|place| Hold { cause, place: Some(place) })
}
