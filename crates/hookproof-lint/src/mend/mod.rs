//! Fixes for the flaws that the engine finds in a settings file.

mod syntax;
mod tables;
mod values;

use hookproof_engine::{Event, Flaw, FlawKind, Place, Route, Standing, Step};
pub(crate) use tables::{move_hooks, nearest_event};

use crate::{Fix, Project};

/// The fix for a flaw, if its author's meaning can be told.
pub(crate) fn fix_for(flaw: &Flaw) -> Option<Fix> {
    match flaw.kind {
        FlawKind::Syntax => syntax::mend(flaw),
        FlawKind::BadValue(shape) => values::mend(flaw.place.as_ref()?, shape),
        FlawKind::UnknownEvent(meant) => tables::mend_event(flaw.place.as_ref()?, meant),
        FlawKind::Misplaced => tables::mend_nesting(flaw.place.as_ref()?),
        FlawKind::DuplicateKey => tables::merge_twins(flaw),
        FlawKind::Unreadable | FlawKind::EventTooNew(_) | FlawKind::UnsupportedType => None,
    }
}

/// Whether the flaw is that hooks stand one level too high or too deep.
pub(crate) fn is_nesting(flaw: &Flaw) -> bool {
    let holds_events = |place: &Place| place.entries().any(|(key, _)| Event::meant_by(key).is_some());
    match flaw.kind {
        FlawKind::Misplaced => true,
        FlawKind::UnknownEvent(None) => flaw.place.as_ref().is_some_and(holds_events),
        _ => false,
    }
}

/// For each flaw, the hooks that it costs their place.
pub(crate) fn victims(project: &Project) -> Vec<Vec<usize>> {
    let mut victims = vec![Vec::new(); project.registry.flaws.len()];
    for (index, hook) in project.registry.hooks.iter().enumerate() {
        if let Standing::Lost(flaw) = hook.standing {
            victims[flaw].push(index);
        }
    }
    victims
}

/// The key under which a place stands; empty for an item of an array.
pub(crate) fn key_of(place: &Place) -> &str {
    if let Some(Step::Key(key)) = place.route.0.last() { key } else { "" }
}

pub(crate) fn parent_of(place: &Place) -> Place {
    let above = place.route.0.split_last().map(|(_, rest)| rest.to_vec()).unwrap_or_default();
    place.document.root().along(&Route(above))
}
