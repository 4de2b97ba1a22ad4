//! As much of the syntax of regular expressions as all their dialects share.

use hookproof_script::Dialect;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    Plain(char),
    /// A backslash and this character.
    Escape(char),
    /// A whole `[…]`.
    Class(&'a str),
    /// A `[` that nothing closes.
    OpenClass,
}

/// In a POSIX bracket a backslash is an ordinary character.
pub(crate) fn tokens(mut pattern: &str, is_posix: bool) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let mut characters = pattern.chars();
        let (token, length) = match (characters.next()?, characters.next()) {
            ('\\', Some(escaped)) => (Token::Escape(escaped), 1 + escaped.len_utf8()),
            ('[', _) => class_length(pattern, is_posix)
                .map_or((Token::OpenClass, pattern.len()), |length| (Token::Class(&pattern[..length]), length)),
            (plain, _) => (Token::Plain(plain), plain.len_utf8()),
        };
        pattern = &pattern[length..];
        Some(token)
    })
}

fn class_length(class: &str, is_posix: bool) -> Option<usize> {
    let bytes = class.as_bytes();
    let first = 1 + usize::from(bytes.get(1) == Some(&b'^'));
    // A `]` that comes first is a member, except in JavaScript's `[^]`, which no later `]` closes.
    let mut at = first + usize::from(bytes.get(first) == Some(&b']') && bytes[first + 1..].contains(&b']'));
    loop {
        at += match bytes.get(at..)? {
            [] => return None,
            [b']', ..] => return Some(at + 1),
            [b'\\', ..] if !is_posix => 2,
            [b'[', b':', rest @ ..] => {
                rest.windows(2).take(8).position(|pair| pair == b":]").map_or(1, |length| length + 4)
            }
            _ => 1,
        };
    }
}

/// Why every engine of the dialect rejects a pattern, if it does.
pub(crate) fn problem(tokens: &[Token], dialect: Dialect) -> Option<&'static str> {
    if tokens.contains(&Token::OpenClass) {
        return Some("a `[` is never closed");
    }
    let (open, close) = if dialect == Dialect::Basic {
        (Token::Escape('('), Token::Escape(')'))
    } else {
        (Token::Plain('('), Token::Plain(')'))
    };
    let is_strict = !matches!(dialect, Dialect::Basic | Dialect::Extended);
    let (mut depth, mut previous) = (0_usize, None);
    for (index, &token) in tokens.iter().enumerate() {
        let is_at_start = matches!(previous, None | Some(Token::Plain('|' | '(')))
            || tokens[..index].ends_with(&"(?:".chars().map(Token::Plain).collect::<Vec<_>>());
        match token {
            _ if token == open => depth += 1,
            _ if token == close && depth > 0 => depth -= 1,
            _ if token == close && dialect != Dialect::Extended => return Some("a `)` closes nothing"),
            Token::Plain('*' | '+') if is_strict && is_at_start && dialect != Dialect::Perl => {
                return Some("a `*` or `+` has nothing to repeat, as in a glob");
            }
            _ => {}
        }
        previous = Some(token);
    }
    (depth > 0).then_some("a `(` is never closed")
}

/// Whether a pattern given to plain `grep` was written for `grep -E`. A lone `|` is often a shell's pipe.
pub(crate) fn looks_extended(pattern: &str) -> bool {
    let tokens: Vec<_> = tokens(pattern, true).collect();
    if tokens.iter().any(|token| matches!(token, Token::Escape('|' | '(' | '+'))) {
        return false;
    }
    let is_word = |token: &Token| {
        matches!(token, Token::Plain(letter) if letter.is_alphanumeric()) || *token == Token::Escape('.')
    };
    let is_piped_to_shell = ["|sh", "|bash", "|zsh", "|sudo"].iter().any(|pipe| pattern.contains(pipe));
    tokens.windows(2).any(|pair| matches!(pair, [Token::Class(_) | Token::Escape('s' | 'w' | 'S'), Token::Plain('+')]))
        || pattern.contains("(^|")
        || (!is_piped_to_shell
            && tokens.windows(3).any(|three| three[1] == Token::Plain('|') && is_word(&three[0]) && is_word(&three[2])))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem_of(pattern: &str, dialect: Dialect) -> Option<&'static str> {
        problem(&tokens(pattern, matches!(dialect, Dialect::Basic | Dialect::Extended)).collect::<Vec<_>>(), dialect)
    }

    #[test]
    fn brackets_are_counted_as_each_dialect_counts_them() {
        for (pattern, dialect, is_valid) in [
            (r"[]()]\(", Dialect::Python, true),
            (r"[\]", Dialect::Extended, true),
            (r"[\]", Dialect::Python, false),
            (r"[^]", Dialect::JavaScript, true),
            ("[[:space:](]", Dialect::Extended, true),
            (":(){", Dialect::Extended, true),
            ("(a", Dialect::Basic, true),
            ("(a", Dialect::Extended, false),
            ("a)", Dialect::Extended, true),
            ("a)", Dialect::JavaScript, false),
            ("*.env", Dialect::Extended, true),
            ("^(?:*.env)", Dialect::Python, false),
        ] {
            assert_eq!(problem_of(pattern, dialect).is_none(), is_valid, "{pattern} as {dialect:?}");
        }
    }
}
