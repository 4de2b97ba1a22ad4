//! One hook, as a rule sees it.

use hookproof_config::settings::locate_in_string;
use hookproof_engine::{Hook, Location, Place, Registry, Release};
use hookproof_script::{self as script, Facts, Span};

use crate::{Edit, Intent, Project};

/// One hook with its facts.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// The project that it is in.
    pub project: &'a Project,
    /// Its index in the registry.
    pub index: usize,
    /// Its registration.
    pub hook: &'a Hook,
    /// What its command does.
    pub facts: &'a Facts,
    /// What it is for.
    pub intent: &'a Intent,
}

impl<'a> Target<'a> {
    /// The registry that it is in.
    pub fn registry(&self) -> &'a Registry {
        &self.project.registry
    }

    /// The release of Claude Code that is modelled.
    pub fn release(&self) -> &'a Release {
        self.project.release()
    }

    /// Where a span of its facts is written, be that a script or a string in the settings.
    pub fn locate(&self, span: &Span) -> Location {
        self.project.locate(span).unwrap_or_else(|| locate_in_string(&self.string_of(span), span.range()))
    }

    /// Replaces a span of its facts. Inside the settings, the text is escaped as the file needs.
    pub fn replace(&self, span: &Span, text: impl Into<String>) -> Option<Edit> {
        match self.project.locate(span) {
            Some(at) => Edit::replace(at, text),
            None => {
                let place = self.string_of(span);
                (*place.value()? == span.source.text).then(|| Edit::InString(place, span.range(), text.into()))
            }
        }
    }

    /// Inserts text just before a span.
    pub fn insert_before(&self, span: &Span, text: impl Into<String>) -> Option<Edit> {
        self.replace(&span.with(span.start..span.start), text)
    }

    /// Inserts text just after a span.
    pub fn insert_after(&self, span: &Span, text: impl Into<String>) -> Option<Edit> {
        self.replace(&span.with(span.end..span.end), text)
    }

    fn string_of(&self, span: &Span) -> Place {
        match span.source.place {
            script::Place::Argument(index) => self.hook.place.child("args").child(index),
            _ if self.hook.place.value().is_some_and(serde_json::Value::is_string) => self.hook.place.clone(),
            _ => self.hook.place.child("command"),
        }
    }
}
