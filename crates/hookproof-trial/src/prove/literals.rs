//! A last resort for a gate whose tests could not be followed: whatever its scripts have between quotes.

use std::collections::HashSet;

/// The quoted texts of a script that could be patterns. Neighbours in one list also come joined, as the words of a command.
pub(super) fn quoted_texts(source: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for line in source.lines().filter(|line| line.len() < 2_000 && !line.trim_start().starts_with(['#', '*', '/'])) {
        let (mut rest, mut list) = (line, Vec::new());
        while let Some((between, inside, after)) = next_quoted(rest) {
            if between.trim() != "," {
                texts.extend((list.len() > 1).then(|| list.join(" ")));
                list.clear();
            }
            list.push(inside);
            texts.push(inside.to_owned());
            rest = after;
        }
        texts.extend((list.len() > 1).then(|| list.join(" ")));
    }
    let is_message = |text: &str| {
        text.split(' ').count() > 5 || text.contains(['{', '"']) || text.contains("tool_") || text.starts_with('$')
    };
    let mut seen = HashSet::new();
    texts.retain(|text| text.len() > 2 && !is_message(text) && seen.insert(text.clone()));
    // A lone word is more often a key or a module than a pattern.
    texts.sort_by_key(|text| text.chars().all(|it| it.is_alphanumeric() || it == '_'));
    texts
}

/// What stands before the next quotation, in it, and after it.
fn next_quoted(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.find(['"', '\''])?;
    let (inside, after) = text[start + 1..].split_once(&text[start..=start])?;
    Some((&text[..start], inside, after))
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_are_joined_and_messages_left_out() {
        let source = "# 'a comment'\nBAD = [('pulumi', 'destroy')]\nwarn(\"this is not to be done in here\")";
        assert_eq!(super::quoted_texts(source), ["pulumi destroy", "pulumi", "destroy"]);
    }
}
