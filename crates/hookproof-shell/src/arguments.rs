//! Sorting a program's arguments into flags and operands.

/// How one program reads its options. Each list is a string of names parted by spaces, as in `"-u --user"`.
#[derive(Debug, Clone, Copy, Default)]
pub struct OptionSyntax {
    /// Options that take a value, attached or in the next word.
    pub valued: &'static str,
    /// Short options whose value, if any, is the rest of the same word, like `sed -i.bak`.
    pub attached: &'static str,
    /// Whether `-name` is one option rather than four.
    pub single_dash_words: bool,
    /// Options end once this many operands have been seen. `None` lets them stand anywhere.
    pub ends_after_operands: Option<usize>,
}

/// One option, as it was given.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flag<'a> {
    /// With its dashes: `-f` or `--force`.
    pub name: String,
    /// Its value, which is always the end of a word.
    pub value: Option<&'a str>,
    /// The index of the word that holds the value, or else the flag.
    pub word: usize,
}

/// A program's arguments, sorted.
#[derive(Debug, Clone, Default)]
pub struct Arguments<'a> {
    /// In the order given, with `-rf` taken apart.
    pub flags: Vec<Flag<'a>>,
    /// The indices of the other words.
    pub operands: Vec<usize>,
    /// The index of the `--` that ended the options.
    pub separator: Option<usize>,
}

/// Whether `name` is in a list of names parted by spaces.
pub(crate) fn listed(list: &str, name: &str) -> bool {
    // Whole tables are scanned on every tool call, and the substring search rules most entries out at once.
    !name.is_empty() && list.contains(name) && list.split(' ').any(|entry| entry == name)
}

/// The name by which a program is known, however it was spelt: `git` for `/usr/bin/git` and `C:\Git\Git.EXE`.
pub fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_ascii_lowercase();
    [".exe", ".cmd", ".bat"].iter().find_map(|suffix| name.strip_suffix(suffix)).map(str::to_owned).unwrap_or(name)
}

impl OptionSyntax {
    /// The usual syntax, with these options taking a value.
    pub const fn valued(valued: &'static str) -> Self {
        Self { valued, attached: "", single_dash_words: false, ends_after_operands: None }
    }

    /// Sorts `words[start..]`. Indices in the result count from the start of `words`.
    pub fn read<'a, W: AsRef<str>>(&self, words: &'a [W], start: usize) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        let mut index = start;
        while let Some(word) = words.get(index).map(AsRef::as_ref) {
            let has_ended = self.ends_after_operands.is_some_and(|count| arguments.operands.len() >= count);
            if has_ended || arguments.separator.is_some() || word.len() < 2 || !word.starts_with('-') {
                arguments.operands.push(index);
            } else if word == "--" {
                arguments.separator = Some(index);
            } else if self.read_option(word, index, &mut arguments.flags)
                && let (Some(flag), Some(value)) = (arguments.flags.last_mut(), words.get(index + 1))
            {
                index += 1;
                (flag.value, flag.word) = (Some(value.as_ref()), index);
            }
            index += 1;
        }
        arguments
    }

    /// Returns whether the last flag still needs its value.
    fn read_option<'a>(&self, text: &'a str, word: usize, flags: &mut Vec<Flag<'a>>) -> bool {
        let is_cluster = !(text.starts_with("--") || self.single_dash_words || listed(self.valued, text));
        if !is_cluster {
            let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
            flags.push(Flag { name: name.to_owned(), value, word });
            return value.is_none() && listed(self.valued, name);
        }
        for (at, letter) in text.char_indices().skip(1).take(MAX_CLUSTER) {
            let name = format!("-{letter}");
            let rest = Some(&text[at + letter.len_utf8()..]).filter(|rest| !rest.is_empty());
            let is_valued = listed(self.valued, &name);
            if is_valued || listed(self.attached, &name) || rest.is_some_and(|rest| rest.starts_with('=')) {
                flags.push(Flag { name, value: rest.map(|rest| rest.strip_prefix('=').unwrap_or(rest)), word });
                return is_valued && rest.is_none();
            }
            flags.push(Flag { name, value: None, word });
        }
        false
    }
}

/// No real cluster of short options is longer, and taking a huge word apart letter by letter would be slow.
const MAX_CLUSTER: usize = 64;

impl<'a> Arguments<'a> {
    /// The flags whose name is in `names`, a list parted by spaces.
    pub fn named<'s>(&'s self, names: &'s str) -> impl Iterator<Item = &'s Flag<'a>> {
        self.flags.iter().filter(move |flag| listed(names, &flag.name))
    }

    /// Whether any of `names` was given.
    pub fn has(&self, names: &str) -> bool {
        self.named(names).next().is_some()
    }

    /// The last value given to any of `names`.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.named(names).filter_map(|flag| flag.value).last()
    }
}

/// `python` for `python3.12`, and `npm` for `npm@10` or the image `npm:10`.
pub(crate) fn without_version(program: &str) -> &str {
    let name = program.split(['@', ':']).next().filter(|name| !name.is_empty()).unwrap_or(program);
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    if listed("python pypy pip ruby perl php", stem) { stem } else { name }
}
