//! Text that flows between commands. A here-document may be megabytes long, so it is shared and never copied.

use std::borrow::Borrow;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use crate::syntax::{Redirect, Word};

#[derive(Clone)]
pub(super) enum Text {
    Made(Rc<String>),
    /// A here-document that is one literal part.
    Body(Arc<OnceLock<Word>>),
}

impl Text {
    /// The body of a here-document, unless it has something to expand.
    pub fn literal_body(redirect: &Redirect) -> Option<Self> {
        let is_literal = matches!(&redirect.body()?.parts[..], [only] if only.expansion.is_none());
        redirect.body.clone().filter(|_| is_literal).map(Self::Body)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::Made(Rc::new(text))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Made(text) => text,
            Self::Body(body) => body.get().map_or("", |word| &word.parts[0].text),
        }
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
