//! Wildcards and braces, matched directly: compiling a regular expression would cost more than the whole gate.

/// The most words that one brace expression is expanded to.
const MAX_ALTERNATIVES: usize = 1024;

/// Whether `text` matches `pattern`, in which `*`, `?` and `[…]` are wildcards and a backslash escapes.
///
/// `/` is an ordinary character here; [`Glob`] matches paths.
pub fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text);
    // Only the latest `*` ever needs to take more, which keeps the time polynomial.
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(after) = pattern.strip_prefix('*') {
            (pattern, retry) = (after, Some((after, text)));
            continue;
        }
        let mut characters = text.chars();
        let Some(character) = characters.next() else { return pattern.is_empty() };
        if let Some(after) = match_one(pattern, character) {
            (pattern, text) = (after, characters.as_str());
        } else if let Some((after_star, from)) = retry {
            let mut from = from.chars();
            from.next();
            (pattern, text) = (after_star, from.as_str());
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
}

/// The rest of `pattern`, if its first element matches `character`.
fn match_one(pattern: &str, character: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let matched = match rest.next()? {
        '?' => true,
        '\\' => rest.next().unwrap_or('\\') == character,
        '[' => match split_class(rest.as_str()) {
            Some((class, after)) => return class_holds(class, character).then_some(after),
            None => character == '[',
        },
        literal => literal == character,
    };
    matched.then_some(rest.as_str())
}

/// Splits the text after a `[` at the `]` that closes the class.
fn split_class(text: &str) -> Option<(&str, &str)> {
    let negation = usize::from(text.starts_with(['!', '^']));
    let (end, _) = text[negation..].char_indices().skip(1).find(|(_, character)| *character == ']')?;
    Some((&text[..negation + end], &text[negation + end + 1..]))
}

fn class_holds(class: &str, character: char) -> bool {
    let members = class.strip_prefix(['!', '^']);
    let mut rest = members.unwrap_or(class).chars();
    let mut holds = false;
    while let Some(low) = rest.next() {
        let mut ahead = rest.clone();
        if let (Some('-'), Some(high)) = (ahead.next(), ahead.next()) {
            holds |= (low..=high).contains(&character);
            rest = ahead;
        } else {
            holds |= low == character;
        }
    }
    holds != members.is_some()
}

/// Expands `{a,b}`, skipping what a backslash escapes. `None` if there would be too many results.
pub(crate) fn expand_braces(text: &str) -> Option<Vec<String>> {
    let mut finished = Vec::new();
    let mut pending = vec![text.to_owned()];
    while let Some(text) = pending.pop() {
        match first_alternation(&text) {
            Some(cuts) => {
                let (before, after) = (&text[..cuts[0]], &text[cuts[cuts.len() - 1] + 1..]);
                if finished.len() + pending.len() + cuts.len() > MAX_ALTERNATIVES {
                    return None;
                }
                pending.extend(cuts.windows(2).rev().map(|cut| [before, &text[cut[0] + 1..cut[1]], after].concat()));
            }
            None => finished.push(text),
        }
    }
    Some(finished)
}

/// The places of the `{`, the commas and the `}` of the first alternation to close.
fn first_alternation(text: &str) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, open.last_mut()) {
            (b'\\', _) => drop(bytes.next()),
            (b'{', _) => open.push(vec![at]),
            (b',', Some(cuts)) => cuts.push(at),
            (b'}', Some(cuts)) if cuts.len() > 1 => return Some([cuts.as_slice(), &[at]].concat()),
            (b'}', Some(_)) => drop(open.pop()),
            _ => {}
        }
    }
    None
}

/// A pattern for paths, read as `.gitignore` reads one, with `{a,b}` besides.
///
/// Without a `/` before its end it matches at any depth, and matching a folder covers all that is in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Glob {
    /// One list of segments for each brace alternative.
    alternatives: Vec<Vec<String>>,
}

/// How a path stands to a [`Glob`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// Neither it nor anything in it can match.
    Unrelated,
    /// It does not match, but something in it could.
    Above,
    /// It matches, or a folder that holds it does.
    Covered,
}

/// Why some text is not a [`Glob`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum GlobError {
    /// It holds nothing to match.
    #[error("it is empty")]
    Empty,
    /// A bracket or brace is never closed.
    #[error("its `{0}` is never closed")]
    Unclosed(char),
    /// Its braces multiply past the limit.
    #[error("its braces give more than {MAX_ALTERNATIVES} alternatives")]
    TooManyAlternatives,
}

impl Glob {
    /// Reads a pattern. A backslash parts folders as `/` does, so a literal wildcard is written `[*]`.
    pub fn new(pattern: &str) -> Result<Self, GlobError> {
        if pattern.trim().is_empty() {
            return Err(GlobError::Empty);
        }
        for (opener, closer) in [('[', ']'), ('{', '}')] {
            if pattern.rfind(opener) > pattern.rfind(closer) {
                return Err(GlobError::Unclosed(opener));
            }
        }
        let spellings = expand_braces(&pattern.replace('\\', "/")).ok_or(GlobError::TooManyAlternatives)?;
        let segments = |spelling: &String| {
            let floats = !spelling.trim_end_matches('/').contains('/');
            let named = spelling.split('/').filter(|segment| !matches!(*segment, "" | "."));
            floats.then_some("**").into_iter().chain(named).map(str::to_owned).collect()
        };
        Ok(Self { alternatives: spellings.iter().map(segments).collect() })
    }

    /// Whether it can match at any depth.
    pub fn floats(&self) -> bool {
        self.alternatives.iter().all(|segments| segments.first().is_some_and(|first| first == "**"))
    }

    /// How `path`, whose folders are parted by `/`, stands to the pattern.
    pub fn relation(&self, path: &str) -> Relation {
        self.alternatives.iter().map(|segments| relation(segments, path)).max().unwrap_or(Relation::Unrelated)
    }
}

fn relation(segments: &[String], path: &str) -> Relation {
    // reached[n]: the names read so far can be matched by the first n segments.
    let mut reached = vec![false; segments.len() + 1];
    reached[0] = true;
    let mut names = path.split('/').filter(|name| !name.is_empty());
    loop {
        for (index, segment) in segments.iter().enumerate() {
            reached[index + 1] |= reached[index] && segment == "**";
        }
        if reached[segments.len()] {
            return Relation::Covered;
        }
        if !reached.contains(&true) {
            return Relation::Unrelated;
        }
        let Some(name) = names.next() else { return Relation::Above };
        for (index, segment) in segments.iter().enumerate().rev() {
            // Folders such as `[id]` are common in web projects, so a segment also matches its own spelling.
            reached[index + 1] |= reached[index] && (segment == name || wildcard_matches(segment, name));
            reached[index] &= segment == "**";
        }
    }
}
