//! Text that flows between commands.

use std::borrow::Borrow;
use std::ops::Deref;
use std::rc::Rc;

/// Shared text. Unlike `Rc<str>` it takes a `String` over without a copy, and a here-document may be megabytes long.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Text(Rc<String>);

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(Rc::new(text))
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
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}
