//! The paths that a program reads and writes, going by its arguments.

mod archives;
mod git;
mod search;
mod table;

use self::table::{Role, UNLISTED, USAGES, Usage};
use super::selection::{Filter, Selection};
use super::state::State;
use super::{Mode, Text, Walker, is_placeholder, unknown};
use crate::arguments::{Arguments, OptionSyntax, listed};
use crate::paths;
use crate::pattern::has_subcommands;

fn values<'a>(arguments: &Arguments<'a>, names: &str) -> Vec<&'a str> {
    arguments.named(names).filter_map(|flag| flag.value).collect()
}

fn operands<'a>(arguments: &Arguments, words: &'a [String]) -> Vec<&'a str> {
    arguments.operands.iter().map(|index| words[*index].as_str()).collect()
}

/// `https://host/path` and `host:path` are not on this machine.
fn is_remote(operand: &str) -> bool {
    !paths::has_drive(operand) && operand.split('/').next().is_some_and(|first| first.contains(':'))
}

/// Whether the value of `-o` is a format, as in `kubectl get -o wide`, rather than a file.
fn names_format(value: &str) -> bool {
    value.contains('=') || listed("json jsonl jsonc yaml yml xml csv tsv table text wide name plain pretty none", value)
}

impl Walker<'_> {
    /// Records the paths that a program touches. Returns its output if that is a list of paths.
    pub(super) fn touch_files(&mut self, program: &str, words: &[String], state: &State, input: &Text) -> Option<Text> {
        match program {
            "git" => return self.git(words, state, input),
            "grep" | "egrep" | "fgrep" | "ggrep" | "zgrep" | "ugrep" | "rg" | "ag" | "ack" => {
                return self.search(program, words, state);
            }
            "tar" | "gtar" | "bsdtar" => self.tar(words, state),
            "zip" => self.zip(words, state),
            "patch" => self.patch(words, state, input),
            "dd" => {
                for (key, path) in words.iter().filter_map(|word| word.split_once('=')) {
                    if listed("if of", key) {
                        self.touch(if key == "if" { Mode::Read } else { Mode::Write }, path, None, state);
                    }
                }
            }
            "aws" if words.get(1).is_some_and(|service| service == "s3") => self.by_table("aws-s3", &words[1..], state),
            _ => self.by_table(program, words, state),
        }
        None
    }

    fn by_table(&mut self, program: &str, words: &[String], state: &State) {
        let subcommand = words[1..].iter().find(|word| !word.starts_with('-')).map_or("", String::as_str);
        let fits = |usage: &&Usage| usage.subcommands.is_empty() || listed(usage.subcommands, subcommand);
        let usage = USAGES.iter().filter(|usage| listed(usage.programs, program)).find(fits).unwrap_or(&UNLISTED);
        let Usage { valued, attached, single_dash_words, .. } = *usage;
        let arguments = OptionSyntax { valued, attached, single_dash_words, ends_after_operands: None }.read(words, 1);
        let state = &arguments.value("-chdir").map_or_else(|| state.clone(), |folder| state.moved_to(folder));
        for path in values(&arguments, usage.reads) {
            // As in `--from-file=key=path`.
            self.touch(Mode::Read, path.rsplit('=').next().unwrap_or(path), None, state);
        }
        let is_unlisted = usage.programs.is_empty();
        for path in values(&arguments, usage.writes).into_iter().filter(|value| !(is_unlisted && names_format(value))) {
            self.touch(Mode::Write, path, None, state);
        }
        let mut paths = operands(&arguments, words);
        // BSD's `sed -i ''` leaves an empty operand.
        paths.retain(|path| !path.is_empty() || usage.attached.is_empty());
        let has_leading = usage.leading.is_some_and(|stand_ins| !arguments.has(stand_ins));
        let skipped = usize::from(has_leading) + usize::from(!usage.subcommands.is_empty());
        let leading: Vec<_> = paths.drain(..skipped.min(paths.len())).collect();
        match program {
            "awk" | "gawk" | "mawk" | "nawk" => self.awk(&leading.concat(), &values(&arguments, "-v"), state),
            "sed" | "gsed" => self.sed_scripts(&[leading, values(&arguments, "-e --expression")].concat(), state),
            "curl" | "wget" => self.transfer(program, &arguments, words, state),
            "jq" | "gojq" | "jaq" => paths = jq_files(words, paths),
            // The expression may be left out, and a file follows it if it is not.
            "yq" | "tomlq" => {
                let skipped = usize::from(paths.first().is_some_and(|first| listed("e ea eval eval-all", first)));
                let is_expression =
                    |first: &&str| paths.len() > skipped + 1 || first.starts_with('.') && !first.contains('/');
                let skipped = skipped + usize::from(paths.get(skipped).is_some_and(is_expression));
                paths.drain(..skipped);
            }
            "sd" => drop(paths.drain(..paths.len().min(2))),
            "mkdir" => self.made_folders.extend(paths.iter().map(|path| paths::normalize(&state.absolute(path)))),
            _ => {}
        }
        if paths.is_empty() && usage.defaults_to_here {
            paths.push(".");
        }
        self.touch_operands(usage, &arguments, &paths, state);
        if !is_unlisted {
            return;
        }
        match arguments.separator {
            // Many tools that set up credentials or a sandbox take the command to run after `--`.
            Some(separator) if !has_subcommands(program) => drop(self.run(&words[separator + 1..], state, &unknown())),
            _ => self.guess_commands(program, words, state),
        }
    }

    fn touch_operands(&mut self, usage: &Usage, arguments: &Arguments, paths: &[&str], state: &State) {
        let is_dry = arguments.has(usage.dry) || arguments.value("-write") == Some("false");
        let role = match usage.operands {
            Role::Write if is_dry => Role::Read,
            _ if is_dry => Role::Name,
            _ if arguments.has(usage.in_place) => Role::Write,
            role => role,
        };
        let is_recursive = usage.recursive == "*" || arguments.has(usage.recursive);
        let within = (is_recursive || usage.defaults_to_here).then(|| {
            let picks = if usage.takes.is_empty() { Filter::Always } else { Filter::any_glob(usage.takes.split(' ')) };
            let depths = 0..=if is_recursive { usize::MAX } else { 1 };
            Selection { picks, depths, is_tidying: !usage.takes.is_empty(), ..Selection::everything() }
                .without(Filter::any_glob(values(arguments, "--exclude --extend-exclude -x").into_iter()))
        });
        if matches!(role, Role::Copy | Role::Move | Role::Link) {
            return self.copy(role, arguments, paths, within.as_ref(), state);
        }
        for (index, path) in paths.iter().enumerate().filter(|(_, path)| !path.contains("://")) {
            let is_read = match role {
                Role::Guess => self.exists(path.strip_prefix('@').unwrap_or(path), state),
                Role::Convert => index == 0,
                _ => matches!(role, Role::Read | Role::Edit),
            };
            if is_read {
                let path = path.strip_prefix('@').filter(|_| role == Role::Guess).unwrap_or(path);
                self.touch(Mode::Read, path, within.as_ref(), state);
            }
            if matches!(role, Role::Write | Role::Edit) || (role == Role::Convert && index == 1) {
                self.touch(Mode::Write, path, within.as_ref(), state);
            }
        }
    }

    fn copy(&mut self, role: Role, arguments: &Arguments, paths: &[&str], within: Option<&Selection>, state: &State) {
        let named = arguments.value("-t --target-directory");
        let (destination, sources) = match (named, paths) {
            (Some(folder), sources) => (folder, sources),
            (None, [_]) if role == Role::Link => (".", paths),
            (None, [sources @ .., destination]) => (*destination, sources),
            (None, []) => return,
        };
        let is_folder =
            named.is_some() || sources.len() > 1 || destination.ends_with('/') || self.is_folder(destination, state);
        let everything = Selection::everything();
        if arguments.has("--delete --delete-after --delete-before") {
            self.touch(Mode::Write, destination, within, state);
        }
        for source in sources {
            if role != Role::Link && !is_remote(source) {
                self.touch(Mode::Read, source, within, state);
            }
            if role == Role::Move || arguments.has("--remove-source-files") {
                self.touch(Mode::Write, source, Some(&everything), state);
            }
            if is_remote(destination) {
                continue;
            }
            let name = paths::file_name(source.rsplit(':').next().unwrap_or(source));
            // `cp -r a/. b` and `rsync -a a/ b` pour the folder's entries into the destination.
            let pours = name == "." || source.ends_with('/') || arguments.has("-T --no-target-directory");
            if pours && within.is_some() {
                for entry in std::fs::read_dir(state.absolute(source)).into_iter().flatten().flatten() {
                    self.touch(Mode::Write, &format!("{destination}/{}", entry.file_name().display()), within, state);
                }
            }
            if !is_folder {
                self.touch(Mode::Write, destination, None, state);
            } else if name.starts_with(is_placeholder) || matches!(name, "." | "..") {
                self.touch(Mode::Write, &format!("{destination}/{}", super::UNKNOWN), None, state);
            } else {
                self.touch(Mode::Write, &format!("{destination}/{name}"), within, state);
            }
        }
    }

    /// The files that `curl` sends with `@file`, and those that a download names after its URL.
    fn transfer(&mut self, program: &str, arguments: &Arguments, words: &[String], state: &State) {
        for word in &words[1..] {
            let sent = word.strip_prefix('@').or(word.strip_prefix("-d@")).or(word.strip_prefix("file://"));
            if let Some(path) = sent.or_else(|| Some(word.split_once("=@")?.1)) {
                self.touch(Mode::Read, path.split(';').next().unwrap_or(path), None, state);
            }
        }
        let keeps_name =
            if program == "curl" { arguments.has("-O --remote-name") } else { !arguments.has("-O --output-document") };
        let folder = arguments.value("--output-dir -P --directory-prefix").unwrap_or(".");
        for url in words.iter().filter(|word| keeps_name && word.contains("://")) {
            self.touch(Mode::Write, &format!("{folder}/{}", paths::file_name(url)), None, state);
        }
    }

    /// The files of `sed`'s `w` and `r` commands.
    fn sed_scripts(&mut self, scripts: &[&str], state: &State) {
        for line in scripts.iter().flat_map(|script| script.lines()) {
            let Some((command, path)) = line.split_once(' ') else { continue };
            let address = command.strip_suffix(['w', 'r']).map(|address| address.trim_end_matches(['g', 'p']));
            // In `s/a/w b/` the letter is part of the replacement.
            let is_complete =
                |address: &str| address.matches('/').count() == if address.starts_with('s') { 3 } else { 2 };
            let is_line = |address: &str| address.bytes().all(|byte| byte.is_ascii_digit() || b"$,".contains(&byte));
            if address.is_some_and(|address| is_line(address) || (address.ends_with('/') && is_complete(address))) {
                self.touch(if command.ends_with('w') { Mode::Write } else { Mode::Read }, path.trim(), None, state);
            }
        }
    }
}

/// `jq`'s `--arg NAME VALUE` takes two words, so its filter can be mistaken for a file; a filter such as `.env` is none.
fn jq_files<'a>(words: &'a [String], files: Vec<&'a str>) -> Vec<&'a str> {
    let pairs = words.iter().filter(|word| listed("--arg --argjson --rawfile --slurpfile", word)).count();
    let loaded = words.windows(3).filter(|triple| listed("--rawfile --slurpfile", &triple[0]));
    files.into_iter().skip(2 * pairs).chain(loaded.map(|triple| triple[2].as_str())).collect()
}
