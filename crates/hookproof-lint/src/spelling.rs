//! What a misspelt word may mean.

/// The candidate that `word` is, but for case and separators.
pub(crate) fn respelt<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = letters(word);
    candidates.into_iter().find(|candidate| self::letters(candidate) == letters)
}

/// The candidate that `word` is but for a slip or two.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// The distance is quadratic in the length, and no name is this long.
    const LONGEST: usize = 64;
    let letters = Some(letters(word)).filter(|letters| letters.len() <= LONGEST)?;
    let scored = candidates.into_iter().map(|it| (strsim::damerau_levenshtein(&letters, &self::letters(it)), it));
    scored.filter(|(distance, _)| *distance <= letters.len() / 4).min().map(|(_, candidate)| candidate)
}

/// Where `word` first stands as a whole name.
pub(crate) fn find_word(text: &str, word: &str) -> Option<usize> {
    let is_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-');
    let stands_alone =
        |start: &usize| !text[..*start].ends_with(is_name) && !text[start + word.len()..].starts_with(is_name);
    text.match_indices(word).map(|(start, _)| start).find(stands_alone)
}

fn letters(word: &str) -> String {
    word.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}
