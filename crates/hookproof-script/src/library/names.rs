//! The names that Python and Node define. A library's members go by dotted names, and the streams, the environment and
//! the path module by one short name each, whatever the language calls them.

use std::path::Path;

use super::programs::{is_predefined, is_standard_node, is_standard_python};
use crate::ir::Access;
use crate::machine::{Machine, Value};
use crate::{HazardKind, Language, Span};

/// A longer dotted name is no library's.
const MAX_NAME: usize = 200;

fn path_value(path: Option<&Path>, at: &Span) -> Value {
    path.map_or_else(Value::unknown, |path| Value::literal(&path.to_string_lossy(), at))
}

fn canonical(name: &str) -> &str {
    match name {
        "sys.stdin" | "process.stdin" | "Bun.stdin" | "Deno.stdin" | "stdin.buffer" | "stdin.readable" => "stdin",
        "sys.stdout" | "process.stdout" | "Bun.stdout" | "Deno.stdout" | "stdout.buffer" | "stdout.fd" => "stdout",
        "sys.stderr" | "process.stderr" | "Bun.stderr" | "Deno.stderr" | "stderr.buffer" | "stderr.fd" => "stderr",
        "os.environ" | "process.env" | "Bun.env" | "Deno.env" | "import.meta.env" | "$ENV" => "env",
        "os.path" | "posixpath" | "path.posix" | "path/posix" => "path",
        "fs/promises" | "fs.promises" | "fs-extra" => "fs",
        "pathlib.Path" | "pathlib.PurePath" | "pathlib.PurePosixPath" | "pathlib.PosixPath" => "Path",
        "re.I" => "re.IGNORECASE",
        "bun" => "Bun",
        _ => name,
    }
}

impl Machine<'_> {
    /// A name that the script does not define.
    pub fn global(&mut self, name: &str, at: &Span) -> Value {
        if self.is_javascript() && matches!(name, "require" | "module" | "exports" | "__dirname" | "__filename") {
            self.file_of(at).into_iter().for_each(|file| _ = file.commonjs.get_or_insert_with(|| at.clone()));
        }
        let is_forgotten = match self.process.language {
            Language::Python => matches!(name, "sys" | "json" | "re" | "os" | "subprocess"),
            Language::Shell => false,
            _ => matches!(name, "fs" | "path") && self.process.script.is_some(),
        };
        // A name that stands only once in its script cannot have been bound in a way that was not followed.
        let is_misspelt = || {
            self.process.language != Language::Shell
                && self.is_main(at)
                && name.starts_with(char::is_lowercase)
                && !is_predefined(name)
                && at.text().contains(name)
                && !at.lines().text().contains("typeof")
                && !at.source.text.contains("import *")
                && at.source.text.matches(name).nth(1).is_none()
        };
        if (is_forgotten || is_misspelt()) && self.facts.is_complete() {
            self.note_hazard(HazardKind::Undefined(name.to_owned()), at);
        }
        match name {
            "__name__" => Value::literal(if self.is_main(at) { "__main__" } else { "module" }, at),
            "__file__" | "__filename" => path_value(at.path(), at),
            "__dirname" => path_value(at.path().and_then(Path::parent), at),
            "module" if self.is_javascript() => self.commonjs_module(),
            "exports" if self.is_javascript() => {
                let module = self.commonjs_module();
                self.member(&module, &Value::literal(name, at), Access::Optional, at)
            }
            _ if name.starts_with('$') && name != "$ENV" => Value::unknown(),
            _ => Value::named(canonical(name)),
        }
    }

    fn is_main(&self, at: &Span) -> bool {
        at.path().is_none_or(|path| !self.process.modules.contains_key(path))
    }

    /// A module that is not the project's.
    pub fn import_library(&mut self, name: &str, at: &Span) -> Value {
        if !(if self.is_javascript() { is_standard_node(name) } else { is_standard_python(name) }) {
            self.note_hazard(HazardKind::Import(name.to_owned()), at);
            self.note_stranger(name, at);
        }
        Value::named(canonical(name.strip_prefix("node:").unwrap_or(name)))
    }

    pub fn library_member(&mut self, library: &str, member: &str, at: &Span) -> Value {
        let is_method = member.starts_with(|first: char| first.is_ascii_lowercase()) && !member.contains('_');
        let name = format!("{library}.{member}");
        match canonical(&name) {
            _ if library == "env" && !is_method => self.environment_variable(member, at),
            _ if member == "default" => Value::named(library),
            _ if name.len() > MAX_NAME => Value::unknown(),
            "stdin.fd" | "os.EX_OK" => Value::number(0.0),
            // The others are all between 64 and 78.
            constant if constant.starts_with("os.EX_") => Value::number(64.0),
            "stdin.isTTY" => Value::Bool(false),
            "os.sep" | "path.sep" => Value::literal("\\", at).summary().safe().into(),
            "sys.executable" => Value::literal("python3", at),
            "process.execPath" => Value::literal("node", at),
            "process.exitCode" => self.process_variable(Self::EXIT_CODE),
            "sys.argv" | "process.argv" | "Bun.argv" => self.arguments(at),
            "require.main" => self.within(self.process.scope, Self::commonjs_module),
            "import.meta.main" => Value::Bool(self.is_main(at)),
            "import.meta.filename" | "import.meta.path" => path_value(at.path(), at),
            "import.meta.dirname" | "import.meta.dir" => path_value(at.path().and_then(Path::parent), at),
            "import.meta.url" => Value::concat([(Value::literal("file://", at), at), (path_value(at.path(), at), at)]),
            name => Value::named(name),
        }
    }

    /// The process's arguments. If it was given none, the first is still offered as one from outside, to learn
    /// whether the script looks for the payload there.
    fn arguments(&mut self, at: &Span) -> Value {
        let mut arguments = self.process.arguments.clone();
        if arguments.len() == 1 {
            let first = self.outside("1", at);
            let is_given = self.truth(&first, at);
            arguments.push(self.choose(&is_given, &first, &Value::Unset));
        }
        if self.is_javascript() && self.process.script.is_some() {
            arguments.insert(0, Value::literal("node", at));
        }
        Value::list(arguments)
    }

    pub fn set_library_member(&mut self, library: &str, member: &str, value: Value, at: &Span) {
        match (library, member) {
            ("process", "exitCode") => {
                let (before, status) =
                    (self.process_variable(Self::EXIT_CODE), self.asked_status(&value, at, crate::Termination::Exit));
                self.note_mask(&before, crate::MaskKind::Overridden, at);
                self.set_process_variable(Self::EXIT_CODE, status);
            }
            ("sys" | "process", "argv") => {
                if let Value::List(list) = value {
                    let given = list.items.iter().skip(usize::from(self.is_javascript()));
                    self.process.arguments = given.filter(|argument| !argument.may_be_unset()).cloned().collect();
                }
            }
            ("env", _) => _ = self.process.environment.insert(member.into(), value),
            _ => {}
        }
    }

    /// A property of text or of a path.
    pub fn property(&mut self, value: &Value, name: &str, at: &Span) -> Value {
        match name {
            "parent" => self.folder(value, at),
            "parents" if value.spelling().is_some() => Value::list(
                Path::new(&value.sketch()).ancestors().skip(1).map(|folder| path_value(Some(folder), at)).collect(),
            ),
            "name" if !self.is_javascript() => self.file_name(value, at),
            "parts" | "parents" | "suffix" | "stem" => value.summary().piece().portable().into(),
            "value" | "message" | "reason" | "href" => value.clone(),
            "pathname" => self.file_of_url(value),
            "source" | "pattern" if matches!(value, Value::Regex(_)) => value.summary().into(),
            _ => value.summary().piece().into(),
        }
    }

    pub(super) fn file_of_url(&self, url: &Value) -> Value {
        if url.sketch().starts_with("file://") { url.after("file://".len()) } else { url.clone() }
    }
}
