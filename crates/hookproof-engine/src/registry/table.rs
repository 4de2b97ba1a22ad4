//! Reading one `hooks` table: events, then groups, then handlers.

use std::sync::Arc;

use serde_json::Value;

use super::{Cost, Flaw, FlawKind, Handler, Hook, Origin, Registry, Scope, Standing};
use crate::changes::ONLY_GUARDS_VOID;
use crate::facts::shape::{ARRAY, RECORD, check_fields};
use crate::{COMMON_HANDLER_FIELDS, ComponentKind, Event, GROUP, HANDLER, Location, Matcher, Place, Shape, Violation};

/// Adds the hooks and flaws of one file to a registry.
pub(super) struct FileReader<'a> {
    pub registry: &'a mut Registry,
    pub origin: Arc<Origin>,
    /// What a flaw costs in this file when it is not confined to its entry.
    pub worst: Cost,
    first_hook: usize,
    first_flaw: usize,
}

impl<'a> FileReader<'a> {
    pub fn new(registry: &'a mut Registry, origin: Arc<Origin>, worst: Cost) -> Self {
        Self { first_hook: registry.hooks.len(), first_flaw: registry.flaws.len(), registry, origin, worst }
    }

    /// Records a flaw and returns its index.
    pub fn flaw(&mut self, kind: FlawKind, cost: Cost, message: String, at: Location, place: Option<&Place>) -> usize {
        let origin = Arc::clone(&self.origin);
        self.registry.flaws.push(Flaw { kind, cost, message, location: at, place: place.cloned(), origin });
        self.registry.flaws.len() - 1
    }

    /// Records the violations found at `place`, and returns the index of the first.
    pub fn violations(&mut self, place: &Place, violations: Vec<Violation>, cost: Cost) -> Option<usize> {
        let first = (!violations.is_empty()).then_some(self.registry.flaws.len());
        for violation in violations {
            let place = place.along(&violation.route);
            let violation = Violation { route: place.route.clone(), ..violation };
            self.flaw(
                FlawKind::BadValue(violation.expected),
                cost,
                violation.to_string(),
                place.location(),
                Some(&place),
            );
        }
        first
    }

    /// Strikes out the file's hooks if a flaw costs more than its entry, and gives the worst such flaw.
    pub fn finish(self) -> (&'a mut Registry, Option<usize>) {
        let flaws = &self.registry.flaws;
        let worst = (self.first_flaw..flaws.len()).rev().max_by_key(|&index| flaws[index].cost);
        let fatal = worst.filter(|&index| flaws[index].cost > Cost::DropsEntry);
        if let Some(flaw) = fatal {
            self.registry.strike_hooks_from(self.first_hook, &Standing::Lost(flaw));
        }
        (self.registry, fatal)
    }

    /// Reads a whole file whose hooks belong under the key `hooks`.
    pub fn read_wrapped(&mut self, root: &Place) {
        self.read_table(&root.child("hooks"));
        self.read_beside_hooks(root);
        for lost in &root.document.lost_keys {
            let is_about_hooks = lost.route.0.first() == Some(&"hooks".into());
            let place = root.along(&lost.route);
            if is_about_hooks && place.value() != Some(&lost.value) && !is_comment(&lost.route.to_string()) {
                let message = format!("`{}` is written twice, and only the later one counts", lost.route);
                self.flaw(FlawKind::DuplicateKey, Cost::DropsEntry, message, lost.location.clone(), Some(&place));
            }
        }
    }

    /// Looks under every other key of a file for hooks that belong under `hooks`.
    pub fn read_beside_hooks(&mut self, root: &Place) {
        for (key, place) in root.entries().filter(|(key, _)| !["hooks", "env", "enabledPlugins"].contains(key)) {
            self.read_misplaced(key, &place);
        }
    }

    /// Reads an object of events.
    pub fn read_table(&mut self, table: &Place) {
        let Some(value) = table.value() else { return };
        let is_list = value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
        if let Some(flaw) = self.check_container(table, RECORD, is_list) {
            for group in table.items() {
                if let Some(event) = group.value().and_then(|group| Event::meant_by(group["event"].as_str()?)) {
                    self.read_group(event, &group, Some(flaw));
                }
            }
        }
        for (key, place) in table.entries() {
            match key.parse::<Event>() {
                Ok(event) if event.exists_in(&self.registry.launch.release) => self.read_event(event, &place),
                known => self.read_unknown_event(key, known.ok(), &place),
            }
        }
    }

    fn is_settings(&self) -> bool {
        self.origin.scope != Scope::Plugin && self.origin.component.is_none()
    }

    /// What a flaw costs: newer releases go by whether it touches a guard, older ones by whether they tolerated it.
    fn cost(&self, touches_guard: bool, was_tolerated: bool) -> Cost {
        let fatal_before = !was_tolerated;
        let fatal = if touches_guard == fatal_before || self.registry.launch.release.has(ONLY_GUARDS_VOID) {
            touches_guard
        } else {
            fatal_before
        };
        if fatal { self.worst } else { Cost::DropsEntry }
    }

    fn read_unknown_event(&mut self, key: &str, too_new: Option<Event>, place: &Place) {
        let Some(value) = place.value() else { return };
        let is_lone_group =
            is_group(Some(value)) || key == "hooks" && place.items().any(|item| item.child("type").value().is_some());
        let cost = self.cost(is_lone_group || holds_guard(value), self.is_settings());
        if cost == Cost::DropsEntry && !value.is_array() && !value.is_object() && Event::meant_by(key).is_none() {
            // A string under a key such as `_comment` loses nothing.
            return;
        }
        let meant = Event::meant_by(key);
        let (kind, message) = match (too_new, meant) {
            (Some(event), _) => {
                let version = self.registry.launch.release.version();
                (FlawKind::EventTooNew(event), format!("Claude Code {version} has no {event} event yet"))
            }
            (None, Some(event)) => {
                (FlawKind::UnknownEvent(meant), format!("`{key}` is not an event; it is spelt {event}"))
            }
            (None, None) => (FlawKind::UnknownEvent(None), format!("`{key}` is not an event")),
        };
        let flaw = self.flaw(kind, cost, message, place.key_location(), Some(place));
        self.salvage(key, place, flaw);
    }

    fn read_event(&mut self, event: Event, groups: &Place) {
        let Some(value) = groups.value() else { return };
        let touches_guard = !value.is_array() && (is_guard(event) && !value.is_null() || holds_guard(value));
        match self.check_container(groups, ARRAY, touches_guard) {
            Some(flaw) => self.read_group(event, groups, Some(flaw)),
            None => groups.items().for_each(|group| self.read_group(event, &group, None)),
        }
    }

    /// Checks that the table, or an event's list, is one, and returns the flaw if it is not.
    fn check_container(&mut self, place: &Place, shape: Shape, touches_guard: bool) -> Option<usize> {
        let violations = shape.check(place.value()?, &self.registry.launch.release);
        let cost = (!violations.is_empty()).then(|| self.cost(touches_guard, self.is_settings()))?;
        self.violations(place, violations, cost)
    }

    /// Checks one entry, unless it is `lost` already, and returns the flaw that loses it.
    fn check(&mut self, event: Event, place: &Place, shapes: &[Shape], lost: Option<usize>) -> Option<usize> {
        let value = place.value()?;
        lost.or_else(|| {
            let release = &self.registry.launch.release;
            let mut violations = shapes[0].check(value, release);
            if let [_, Shape::Object(fields)] = shapes {
                violations.extend(check_fields(fields, value, release));
            }
            let cost = (!violations.is_empty()).then(|| self.cost(is_guard(event) || holds_guard(value), false))?;
            self.violations(place, violations, cost)
        })
    }

    fn read_group(&mut self, event: Event, group: &Place, lost: Option<usize>) {
        let lost = self.check(event, group, &[GROUP], lost);
        let pattern = group.value().and_then(|group| group["matcher"].as_str());
        let matcher = Arc::new(Matcher::new(pattern, event, &self.registry.launch.release));
        let list = group.child("hooks");
        let places = match list.value() {
            Some(Value::Array(_)) => list.items().collect(),
            Some(_) => vec![list],
            // A handler written where its group should be.
            None => vec![group.clone()],
        };
        for place in places {
            let mut lost = self.check(event, &place, &[HANDLER, Shape::Object(COMMON_HANDLER_FIELDS)], lost);
            let Some(handler) = place.value().and_then(Handler::from_json) else { continue };
            if lost.is_none() && handler.action.needs() > event.spec().handlers {
                let message = format!("{event} does not run {} handlers", handler.action.type_name());
                let at = place.child("type").location();
                lost = Some(self.flaw(FlawKind::UnsupportedType, Cost::DropsEntry, message, at, Some(&place)));
            }
            let is_agent = self.origin.component.as_ref().is_some_and(|it| it.kind == ComponentKind::Agent);
            let is_main_agent =
                self.origin.component.as_ref().map(|it| &it.name) == self.registry.launch.agent.as_ref();
            self.registry.hooks.push(Hook {
                event: if event == Event::Stop && is_agent && !is_main_agent { Event::SubagentStop } else { event },
                matcher: Arc::clone(&matcher),
                handler: Handler { from_plugin: self.origin.scope == Scope::Plugin, ..handler },
                origin: Arc::clone(&self.origin),
                place,
                group: group.clone(),
                standing: lost.map_or(Standing::Loaded, Standing::Lost),
            });
        }
    }

    fn read_misplaced(&mut self, key: &str, place: &Place) {
        let Some(value) = place.value() else { return };
        // Groups under a key that is no event could be meant for any event, a guard included.
        let is_stray_list = key.parse::<Event>().is_err() && place.items().any(|item| is_group(item.value()));
        let guards = is_stray_list || is_guard_entry(key, value) || holds_guard(value);
        if guards || holds_hooks(key, value) {
            // Managed settings are checked key by key, so a stray key cannot take the rest with it.
            let cost = self.cost(guards && self.origin.scope != Scope::Managed, true);
            let message = format!("`{key}` holds hooks, and only those under `hooks` are read");
            let flaw = self.flaw(FlawKind::Misplaced, cost, message, place.key_location(), Some(place));
            self.salvage(key, place, flaw);
        }
    }

    /// Keeps the hooks at or below a key that Claude Code does not read.
    fn salvage(&mut self, key: &str, place: &Place, flaw: usize) {
        match Event::meant_by(key) {
            Some(event) => place.items().for_each(|group| self.read_group(event, &group, Some(flaw))),
            None => place.entries().for_each(|(key, place)| self.salvage(key, &place, flaw)),
        }
    }
}

/// The events whose hooks may be what makes the permissions beside them safe.
fn is_guard(event: Event) -> bool {
    matches!(event, Event::PreToolUse | Event::PermissionRequest)
}

fn is_guard_entry(key: &str, value: &Value) -> bool {
    let is_empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    !is_empty && key.parse().is_ok_and(is_guard)
}

fn holds_guard(value: &Value) -> bool {
    match value {
        Value::Object(entries) => entries.iter().any(|(key, value)| is_guard_entry(key, value) || holds_guard(value)),
        Value::Array(items) => items.iter().any(holds_guard),
        _ => false,
    }
}

fn is_group(value: Option<&Value>) -> bool {
    value.and_then(|group| group["hooks"].as_array()).is_some_and(|handlers| handlers.iter().any(Value::is_object))
}

fn holds_hooks(key: &str, value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(Value::is_object) && Event::meant_by(key).is_some(),
        Value::Object(entries) => entries.iter().any(|(key, value)| holds_hooks(key, value)),
        _ => false,
    }
}

/// Keys such as `//` and `_comment` are repeated on purpose.
fn is_comment(route: &str) -> bool {
    route.ends_with("//") || route.to_lowercase().ends_with("comment")
}
