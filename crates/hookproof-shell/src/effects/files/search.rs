//! `grep`, `rg` and their kin.

use super::super::selection::{Filter, Selection, needles};
use super::super::state::State;
use super::super::{Mode, Text, Walker, is_placeholder};
use super::{operands, values};
use crate::arguments::{Arguments, OptionSyntax, listed};

const GREP_VALUED: &str = "-e --regexp -f --file -A -B -C --after-context --before-context -m --max-count -d -D \
    --include --exclude --exclude-dir";
const RG_VALUED: &str = "-e --regexp -f --file -A -B -C --after-context --before-context --context -m --max-count -g \
    --glob --iglob -t --type -T --type-not -r --replace -j --threads -M --max-columns -d --max-depth --sort --color \
    --ignore --ignore-dir -G";

impl Walker<'_> {
    /// Returns the search's output if that is a list of paths.
    pub(super) fn search(&mut self, program: &str, words: &[String], state: &State) -> Option<Text> {
        let is_grep = !listed("rg ag ack", program);
        let arguments = OptionSyntax::valued(if is_grep { GREP_VALUED } else { RG_VALUED }).read(words, 1);
        let mut paths = operands(&arguments, words);
        let mut patterns = values(&arguments, "-e --regexp");
        if !arguments.has("-e --regexp -f --file --files") && !paths.is_empty() {
            patterns.push(paths.remove(0));
        }
        for file in values(&arguments, "-f --file") {
            self.touch(Mode::Read, file, None, state);
        }
        let is_recursive = !is_grep || arguments.has("-r -R --recursive --dereference-recursive");
        if paths.is_empty() && is_recursive {
            paths.push(".");
        }
        let lists =
            arguments.has("-l --files-with-matches --files --files-without-match") || (is_grep && arguments.has("-L"));
        let shows_text = !lists && !arguments.has("-c --count -q --quiet");
        let selection = selection(program, is_grep, &arguments, &patterns);
        let mut listing = String::new();
        for path in paths {
            // Over a whole tree, names and counts give nothing away; a file that is named outright is read regardless.
            if !arguments.has("--files") && (shows_text || !path.starts_with(is_placeholder)) {
                self.touch(Mode::Read, path, (is_recursive && shows_text).then_some(&selection), state);
            }
            if lists && self.spend(selection.size()) {
                listing.extend([
                    &self.listing(path, Selection { spelling: path.to_owned(), ..selection.clone() }, state),
                    "\n",
                ]);
            }
        }
        lists.then(|| listing.into())
    }
}

fn selection(program: &str, is_grep: bool, arguments: &Arguments, patterns: &[&str]) -> Selection {
    let globs = values(arguments, "-g --glob --iglob");
    let (negated, mut included): (Vec<_>, Vec<_>) = globs.into_iter().partition(|glob| glob.starts_with('!'));
    included.extend(values(arguments, "--include"));
    let excluded = negated.iter().map(|glob| &glob[1..]).chain(values(arguments, "--exclude --ignore"));
    let mut selection = Selection::everything();
    if !included.is_empty() {
        selection.picks = Filter::any_glob(included.into_iter());
    } else {
        if !arguments.has("-v --invert-match -L --files-without-match -f --file --files --passthru") {
            selection.needles = needles(patterns, program == "fgrep" || arguments.has("-F --fixed-strings"));
        }
        let shows_hidden = is_grep || arguments.has("--hidden -.") || arguments.named("-u").count() > 1;
        if !shows_hidden && (program == "rg" || !arguments.has("-u")) {
            selection = selection.without(Filter::Hidden);
        }
    }
    let folders = Filter::any_glob(values(arguments, "--exclude-dir --ignore-dir").into_iter());
    selection.without(Filter::Any(vec![Filter::any_glob(excluded), Filter::All(vec![Filter::Folder, folders])]))
}
