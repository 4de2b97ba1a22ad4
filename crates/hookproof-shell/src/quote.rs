//! Making text safe inside a shell command.

use std::borrow::Cow;

/// Spells `word` so that any POSIX shell reads it back as that one word, with nothing expanded.
pub fn quote(word: &str) -> Cow<'_, str> {
    // `=` is left out because `a=b` in command position would be an assignment.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+./:,@%".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        Cow::Borrowed(word)
    } else {
        Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
    }
}

/// Whether `text` can be the name of a shell variable.
pub fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && crate::parser::name_length(text) == text.len()
}
