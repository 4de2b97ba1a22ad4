//! The library calls that build paths, touch files or start commands.

use super::evaluate::{Deed, Evaluator, is_environment};
use super::value::Value;
use crate::arguments::listed;
use crate::effects::{Mode, UNKNOWN};

/// Their result is their owner and their arguments, joined as a path.
const JOIN: &str = "Path PurePath PosixPath Pathname URL join joinpath resolve absolute abspath realpath expanduser \
    normpath normalize expand_path str String sorted list glob iglob globSync walk";
/// Their first path is read.
const READ: &str = "read_text read_bytes readFile readFileSync createReadStream readTextFile readTextFileSync \
    file_get_contents readfile parse_ini_file read_csv read_json readlines foreach loadEnvFile read_file";
/// Their first path is written.
const WRITE: &str = "write_text write_bytes touch unlink unlinkSync mkdir mkdirSync makedirs mkdir_p rmdir chmod \
    chmodSync writeFile writeFileSync appendFile appendFileSync createWriteStream truncate truncateSync writeTextFile \
    writeTextFileSync outputFile outputFileSync writeJson writeJsonSync file_put_contents to_csv to_json write_file";
/// Their first path is deleted, with all that is in it.
const DELETE: &str = "rmtree rm rmSync rmdirSync removeSync rm_r rm_rf rm_f removedirs";
const COPY: &str = "copy copy2 copyfile copytree copyFile copyFileSync copySync cp cpSync cp_r";
const RUN: &str = "system popen Popen check_call check_output getoutput execSync execFile execFileSync spawn spawnSync \
    shell_exec passthru";
/// Modules whose `write`, `remove`, `replace` and the like work on paths, where other objects' do not.
const FILE_MODULES: &str = "os shutil fs promises File IO FileUtils Bun Deno fileinput";
const PROCESS_MODULES: &str = "subprocess sp child_process node:child_process cp";

impl Evaluator<'_> {
    /// Notes what the call `owner.name(arguments)` does, and returns its result.
    pub(super) fn call(&mut self, owner: &Value, name: &str, arguments: &[Value]) -> Value {
        // A method of a path takes its owner for the first argument.
        let all: Vec<_> = (!owner.items.is_empty()).then_some(owner).into_iter().chain(arguments).collect();
        let none = Value::default();
        let nth = |index: usize| all.get(index).copied().unwrap_or(&none);
        let is_bare = owner.name.is_empty() && owner.items.is_empty();
        let of_files = listed(FILE_MODULES, &owner.name);
        match name {
            "require" | "__import__" | "import" => return Value::default().named(&nth(0).items.concat()),
            "cwd" | "getcwd" | "pwd" => return Value::text("."),
            "home" | "homedir" => return Value::text("~"),
            "iterdir" => return owner.joined("/", &Value::text(UNKNOWN)),
            "with_name" | "with_suffix" => return owner.joined(if name == "with_name" { "/../" } else { "" }, nth(1)),
            "split" if !owner.items.is_empty() || owner.name == "shlex" => {
                return nth(0).clone().named("");
            }
            "items" | "entries" | "filter" | "sort" => return nth(0).clone().named(""),
            "format" => return owner.filled(&["{}"], arguments.iter()),
            "rglob" => return owner.joined("/**/", nth(1)),
            "getenv" | "get" if name == "getenv" || is_environment(owner) => {
                let set = nth(0).items.first().and_then(|name| (self.environment)(name));
                return set.map_or_else(|| nth(1).clone(), Value::text);
            }
            "chdir" => self.deeds.extend(nth(0).items.first().cloned().map(Deed::Move)),
            _ if listed(JOIN, name) => {
                let first = nth(0).clone().named("");
                return all.iter().skip(1).take(16).fold(first, |path, next| path.joined("/", next));
            }
            "open" | "openSync" | "fopen" => self.open(&all),
            "new" if of_files => self.open(&all),
            "load_dotenv" | "dotenv_values" if all.is_empty() => self.touch(Mode::Read, &Value::text(".env"), false),
            "config" if owner.name == "dotenv" && all.is_empty() => self.touch(Mode::Read, &Value::text(".env"), false),
            "load_dotenv" | "dotenv_values" | "read" => self.touch(Mode::Read, nth(0), false),
            "config" if owner.name == "dotenv" => self.touch(Mode::Read, nth(0), false),
            "file" if of_files || is_bare => self.touch(Mode::Read, nth(0), false),
            "input" | "FileInput" if of_files => {
                let is_in_place = all.iter().any(|argument| argument.name == "inplace");
                self.touch(if is_in_place { Mode::Write } else { Mode::Read }, nth(0), false);
            }
            "write" | "binwrite" if of_files => self.touch(Mode::Write, nth(0), false),
            "remove" | "delete" if of_files || is_bare => self.touch(Mode::Write, nth(0), true),
            // `Path.replace` takes one argument, a string's takes two.
            "replace" if !of_files && arguments.len() != 1 => {}
            "rename" | "renameSync" | "replace" | "move" | "moveSync" | "mv" => {
                self.touch(Mode::Write, nth(0), true);
                self.touch(Mode::Write, nth(1), false);
            }
            "symlink" | "symlinkSync" => self.touch(Mode::Write, nth(1), false),
            _ if listed(READ, name) => self.touch(Mode::Read, nth(0), false),
            _ if listed(WRITE, name) => self.touch(Mode::Write, nth(0), false),
            _ if listed(DELETE, name) => self.touch(Mode::Write, nth(0), true),
            _ if listed(COPY, name) && all.len() > 1 => {
                self.touch(Mode::Read, nth(0), true);
                self.touch(Mode::Write, nth(1), false);
            }
            "run" | "call" | "exec" if is_bare || listed(PROCESS_MODULES, &owner.name) => self.start(name, arguments),
            _ if listed(RUN, name) => self.start(name, arguments),
            _ => {}
        }
        none
    }

    pub(super) fn touch(&mut self, mode: Mode, paths: &Value, is_recursive: bool) {
        self.deeds.extend(paths.items.iter().map(|path| Deed::Touch { mode, path: path.clone(), is_recursive }));
    }

    fn open(&mut self, arguments: &[&Value]) {
        let is_mode = |text: &str| text.len() <= 4 && text.chars().all(|letter| "rwaxbt+<>".contains(letter));
        let is_mode_argument = |(index, argument): (usize, &&Value)| {
            (index > 0 || argument.name == "mode") && argument.items.iter().any(|item| is_mode(item))
        };
        let at = arguments.iter().enumerate().position(is_mode_argument);
        let is_path = |(index, argument): &(usize, &&Value)| Some(*index) != at && !argument.items.is_empty();
        let Some((_, paths)) = arguments.iter().enumerate().find(is_path) else { return };
        for spelt in &paths.items {
            // Perl's older form has the mode before the path, in one string.
            let path = spelt.trim_start_matches(['<', '>', '+', ' ']);
            let mode = at.map_or(String::new(), |at| arguments[at].items.concat()) + &spelt[..spelt.len() - path.len()];
            let writes = mode.contains(['w', 'a', 'x', '+', '>']);
            if writes {
                self.touch(Mode::Write, &Value::text(path), false);
            }
            if !writes || mode.contains('+') {
                self.touch(Mode::Read, &Value::text(path), false);
            }
        }
    }

    fn start(&mut self, name: &str, arguments: &[Value]) {
        match arguments {
            [words, ..] if words.is_list => self.deeds.push(Deed::Words(words.items.clone())),
            [program, words, ..] if words.is_list && (name.starts_with("spawn") || name.starts_with("execFile")) => {
                self.deeds.push(Deed::Words([program.items_or_unknown(), words.items.clone()].concat()));
            }
            [_, _, ..] if name == "system" => {
                self.deeds.push(Deed::Words(arguments.iter().flat_map(Value::items_or_unknown).collect()));
            }
            // Python's own `exec` takes Python.
            _ if name == "exec" && self.language == super::Language::Python => {}
            [lines, ..] => self.deeds.extend(lines.items.iter().cloned().map(Deed::Line)),
            [] => {}
        }
    }
}
