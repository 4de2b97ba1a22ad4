//! Today's hooks, arranged for asking which of them an occasion reaches, and which of them a record names.

use std::collections::HashMap;

use hookproof_engine::{Action, Event, HoldCause, Hook, Payload, Registry, Rule, Skip, Standing, Tool};
use hookproof_runtime::OwnHook;

use crate::occasion::{Label, Seen, Sighting};
use crate::{Occasion, Profile, Purpose, Source, Time};

/// Today's hooks, with what is known of each.
#[derive(Debug)]
pub struct Roster<'a> {
    /// Where they are registered.
    pub registry: &'a Registry,
    pub(crate) members: Vec<Member>,
    stranger: Profile,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub profile: Profile,
    /// The ways in which a source may name it.
    labels: Vec<Label>,
    /// Whether each of its runs is journalled.
    pub journals: bool,
    /// When its file was last saved. It has stood as it does now at least since then.
    pub saved: Time,
}

/// Whose run it was.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Who {
    /// The hook with this index in the registry.
    Today(usize),
    /// A hook with this command, which is not among today's: it has been edited or removed, or came with a flag.
    Other(Event, String),
    /// The record names no hook, and several could be meant.
    Unnamed(Event),
}

/// The hooks whose matchers take each event and subject met so far. A matcher is a regular expression, and a history
/// holds the same few tools a million times.
#[derive(Debug, Default)]
pub(crate) struct Matches(HashMap<Event, HashMap<String, Vec<usize>>>);

impl<'a> Roster<'a> {
    /// `profile` is asked about each hook by its index.
    pub fn new(registry: &'a Registry, profile: impl Fn(usize) -> Profile) -> Self {
        let member = |(index, hook): (usize, &Hook)| {
            let own = OwnHook::within(&hook.handler);
            let saved = Time::modified(hook.location().path()).unwrap_or(Time::EARLIEST);
            Member { profile: profile(index), journals: own.is_some(), labels: labels_of(hook, own, registry), saved }
        };
        Self {
            registry,
            members: registry.hooks.iter().enumerate().map(member).collect(),
            stranger: Profile::default(),
        }
    }

    /// What is known of a hook; nothing, unless it is one of today's.
    pub fn profile(&self, who: &Who) -> &Profile {
        match who {
            Who::Today(index) => &self.members[*index].profile,
            _ => &self.stranger,
        }
    }

    /// A short name for a hook. Secrets are not masked.
    pub fn name(&self, who: &Who) -> String {
        match who {
            Who::Today(index) => self.members[*index].profile.name.clone(),
            Who::Other(_, command) => command.clone(),
            Who::Unnamed(event) => format!("an unnamed {event} hook"),
        }
    }

    /// Adds the hooks whose matcher and `if` take one event of an occasion, loaded or not.
    pub(crate) fn reach(&self, event: Event, occasion: &Occasion, matches: &mut Matches, reached: &mut Vec<usize>) {
        let subject = occasion.subject.as_deref().unwrap_or_default();
        let known = matches.0.entry(event).or_default();
        if !known.contains_key(subject) {
            known.insert(subject.to_owned(), self.matching(event, subject));
        }
        let mut payload = None;
        let mut admits = |hook: &Hook| {
            hook.handler.condition.is_none()
                || self
                    .registry
                    .misses(hook, payload.get_or_insert_with(|| occasion.bare_payload(event, self.registry)))
                    .is_none()
        };
        reached.extend(known[subject].iter().filter(|index| admits(&self.registry.hooks[**index])));
    }

    fn matching(&self, event: Event, subject: &str) -> Vec<usize> {
        let mut payload = Payload::new(event, self.registry);
        match event.spec().subject {
            Some(_) if event.is_tool_event() => payload.set_call(subject, None, self.registry),
            Some(field) => payload.set(field.field, subject),
            None => {}
        }
        let hooks = &self.registry.hooks;
        let may_admit = |rule: &str| [Tool::canonical(subject), "Bash"].contains(&Rule::parse(rule).tool);
        let takes = |hook: &Hook| match self.registry.misses(hook, &payload) {
            Some(Skip::Condition) => hook.handler.condition.as_deref().is_some_and(may_admit),
            skip => skip.is_none(),
        };
        let all: Vec<_> =
            (0..hooks.len()).filter(|index| hooks[*index].event == event && takes(&hooks[*index])).collect();
        let is_replaced = |index: usize| {
            all.iter()
                .any(|later| *later > index && hooks[*later].is_loaded() && hooks[*later].is_copy_of(&hooks[index]))
        };
        all.iter().copied().filter(|index| !is_replaced(*index)).collect()
    }

    /// The hook that a sighting names, with a preference for those that its occasion reached.
    pub(crate) fn identify(&self, sighting: &Sighting, reached: &[usize]) -> Who {
        let hooks = &self.registry.hooks;
        let of_event = |index: &usize| hooks[*index].event == sighting.event;
        let is_named = |index: &usize| of_event(index) && self.members[*index].labels.contains(&sighting.label);
        let stranger = match &sighting.label {
            Label::Nameless => return self.deduce(sighting, reached.iter().copied().filter(of_event).collect()),
            Label::Text(text) | Label::Wrapped(text) => text,
            Label::Gate => "hookproof gate",
        };
        let best = |index: &usize| hooks[*index].is_loaded();
        let found = reached
            .iter()
            .copied()
            .filter(is_named)
            .max_by_key(best)
            .or_else(|| (0..hooks.len()).filter(is_named).max_by_key(best));
        found.map_or_else(|| Who::Other(sighting.event, stranger.to_owned()), Who::Today)
    }

    /// HTTP hooks, background hooks and JSON denials are recorded with no name. Often only one hook fits.
    fn deduce(&self, sighting: &Sighting, mut candidates: Vec<usize>) -> Who {
        let handler = |index: usize| &self.registry.hooks[index].handler;
        candidates.retain(|index| self.registry.hooks[*index].is_loaded());
        match &sighting.seen {
            Seen::Background(_) => candidates.retain(|index| handler(*index).in_background),
            Seen::Ended(_) | Seen::Failed(_) if sighting.source == Source::Transcript => {
                candidates.retain(|index| !matches!(handler(*index).action, Action::Command { .. }))
            }
            _ => candidates.retain(|index| !handler(*index).in_background),
        }
        let said = match &sighting.seen {
            Seen::Objected(reason) => reason.as_str(),
            Seen::Background(completion) | Seen::Failed(completion) => &completion.stderr,
            _ => "",
        };
        let preferences: [&dyn Fn(&Profile) -> bool; 2] =
            [&|profile| profile.refusals.iter().flatten().any(|part| said.contains(part)), &|profile| {
                profile.purpose != Purpose::Observer || !matches!(sighting.seen, Seen::Objected(_))
            }];
        for is_preferred in preferences {
            if candidates.iter().any(|index| is_preferred(&self.members[*index].profile)) {
                candidates.retain(|index| is_preferred(&self.members[*index].profile));
            }
        }
        if let [only] = candidates[..] { Who::Today(only) } else { Who::Unnamed(sighting.event) }
    }

    /// Whether a hook is worth a row: those of a plugin that is turned off are not.
    pub(crate) fn is_listed(&self, index: usize) -> bool {
        !matches!(&self.registry.hooks[index].standing, Standing::HeldBack(hold) if hold.cause == HoldCause::PluginDisabled)
    }
}

fn labels_of(hook: &Hook, own: Option<OwnHook>, registry: &Registry) -> Vec<Label> {
    let mut texts = vec![hook.handler.action.summary()];
    let mut labels = Vec::new();
    match own {
        Some(OwnHook::Gate(_)) => labels.push(Label::Gate),
        Some(OwnHook::Wrap(wrapped)) => {
            // Its runs from before it was wrapped are its own too.
            texts.push(wrapped.inner.summary());
            labels.push(Label::Wrapped(wrapped.name));
        }
        None => {}
    }
    // Some records give the command as written, and some with its placeholders filled in.
    let mut filled = texts[0].clone();
    for (name, path) in registry.path_variables(hook).into_iter().rev() {
        let fill = |text: &str| text.replace(&format!("${{{name}}}"), &path.to_string_lossy());
        filled = fill(&filled);
        texts.extend([fill(&texts[0]), filled.clone()]);
    }
    texts.extend(hook.place.child("statusMessage").value().and_then(|value| value.as_str()).map(str::to_owned));
    texts.sort();
    texts.dedup();
    labels.extend(texts.into_iter().map(Label::Text));
    labels
}
