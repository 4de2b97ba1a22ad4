//! Paths and files.

use std::path::Path;

use crate::machine::{Arguments, Data, JumpKind, Machine, Sink, Value, is_stdin_device, normalized};
use crate::{HazardKind, Span, Subject};

/// A smaller file's length is of no interest.
const LARGE: u64 = 2000;
/// The most lines of a file that are taken as constants.
const MAX_LINES: usize = 200;

impl Machine<'_> {
    /// The slot in which the text of a file from `mktemp` gathers.
    pub fn scratch_file(&mut self, path: &Value) -> Option<usize> {
        let Value::Data(name) = path else { return None };
        if !matches!(&name.subject, Subject::Program(maker) if maker == "mktemp") {
            return None;
        }
        let known = self.scratch_files.iter().find(|(other, _)| other.is_same(path)).map(|(_, slot)| *slot);
        Some(known.unwrap_or_else(|| {
            let slot = self.new_slot(Value::Unset);
            self.scratch_files.push((path.clone(), slot));
            slot
        }))
    }

    /// What a file holds, which for a scratch file may be the payload.
    pub fn text_of_file(&mut self, path: &Value) -> Value {
        let kept = self.scratch_file(path).map(|slot| self.slot(slot));
        kept.filter(|text| text.origin().is_some_and(|data| data.is_payload()))
            .unwrap_or_else(|| self.file_contents(path).into())
    }

    /// What a file holds.
    pub fn file_contents(&mut self, path: &Value) -> Data {
        let found = self.resolve(path);
        if let Some(((spelling, file), at)) = found.as_ref().zip(path.written_at())
            && !Path::new(spelling).has_root()
            && !self.is_anchored()
        {
            self.facts.relative_reads.push((file.clone(), at));
        }
        let path = found.map(|(_, path)| path);
        let large = path.as_ref().filter(|path| path.metadata().is_ok_and(|metadata| metadata.len() > LARGE));
        let least = large.map_or(0, |path| match self.analyzer.source(path) {
            Ok(source) => source.text.chars().count(),
            Err(crate::GapKind::Limit) => crate::MAX_SCRIPT_BYTES as usize / 4,
            Err(_) => 0,
        });
        Data { least, ..Data::of(Subject::File(path)) }
    }

    /// Reads a file or a descriptor in a language where a missing file is an error.
    pub fn read_file(&mut self, path: &Value, at: &Span) -> Value {
        if path.is_named("stdin") || matches!(path, Value::Number(0.0, _)) {
            return self.read_input(at);
        }
        if is_stdin_device(&path.sketch()) {
            return self.read_input_device(&path.written_at().unwrap_or_else(|| at.clone()));
        }
        let contents = self.file_contents(path);
        let is_missing =
            |path: &&std::path::PathBuf| !path.exists() && !self.probed.contains_key(&*path.to_string_lossy());
        let missing = if let Subject::File(Some(path)) = &contents.subject {
            Some(path).filter(is_missing).cloned()
        } else {
            None
        };
        let is_certain = self.facts.file_changes.is_empty() && self.open_loops == 0;
        self.note_hazard(missing.filter(|_| is_certain).map_or(HazardKind::Operation, HazardKind::MissingFile), at);
        contents.into()
    }

    /// Makes a file or a folder that must be new, and says whether it was there already.
    pub(super) fn take_lock(&mut self, path: &Value, at: &Span) -> Value {
        self.facts.file_changes.push(at.clone());
        self.exists(path, at)
    }

    /// Raises the error of a call that takes a lock, on the paths where the lock is held.
    pub(super) fn refuse_held_lock(&mut self, name: &str, arguments: &Arguments) {
        let at = &arguments.at;
        let mode = arguments.option("flag").or(arguments.option("mode")).cloned().unwrap_or_else(|| arguments.get(1));
        let is_lock = match name {
            "open" | "fs.openSync" | "fs.writeFileSync" => matches!(&*mode.sketch(), "x" | "xb" | "wx"),
            "os.open" => at.text().contains("O_EXCL"),
            _ => false,
        };
        if is_lock {
            let is_held = self.take_lock(&arguments.get(0), at);
            let raise = |machine: &mut Self| {
                machine.jump(JumpKind::Throw(Some("FileExistsError".into())), Value::unknown(), at)
            };
            self.branch(&is_held, at, raise, |_| Value::Unset);
        }
    }

    pub(super) fn open(&mut self, path: &Value, mode: &Value, at: &Span) -> Value {
        if !mode.sketch().contains(['w', 'a', 'x']) {
            return self.read_file(path, at);
        }
        match self.sink_of(path, at).target {
            crate::machine::Target::Stream(crate::Stream::Device) => Value::named("device"),
            _ => Value::named("file"),
        }
    }

    /// Where a write to a stream, a descriptor or a path goes.
    pub(super) fn sink_of(&mut self, target: &Value, at: &Span) -> Sink {
        match target {
            _ if target.is_named("stdout") || matches!(target, Value::Number(1.0, _) | Value::Unset | Value::Null) => {
                self.io.output.clone()
            }
            _ if target.is_named("stderr") || matches!(target, Value::Number(2.0, _)) => self.io.error.clone(),
            _ if target.is_named("device") => Sink::of_file("/dev/stderr", at),
            _ => self.open_for_writing(&target.sketch(), &target.written_at().unwrap_or_else(|| at.clone())),
        }
    }

    /// Writes to each stream that a value can be.
    pub(super) fn write_to(&mut self, target: &Value, text: &Value, arguments: &Arguments) -> Value {
        self.split(target, &mut |machine, target| {
            let sink = machine.sink_of(target, &arguments.at);
            machine.write(&sink, text, &arguments.at, &arguments.callee);
            Value::Unset
        })
    }

    /// Something that stands for each line of a text. A file's present lines are among the possibilities.
    pub(super) fn any_line(&mut self, text: &Value, at: &Span) -> Value {
        let text = self.spread(text);
        self.map(&text, &mut |machine, text| {
            let stored = match text.origin().map(|data| &data.subject) {
                Some(Subject::File(Some(path))) if matches!(text, Value::Data(_)) => machine.analyzer.source(path).ok(),
                _ => None,
            };
            let lines = |known: &str, at: &Span| {
                let lines = known.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
                Some(lines.map(|line| Value::literal(line, at)).collect::<Vec<_>>())
                    .filter(|lines| lines.len() <= MAX_LINES)
            };
            let mut candidates =
                stored.and_then(|source| lines(&source.text, &Span::whole(&source))).unwrap_or_default();
            match text.spelling() {
                Some(known) if !known.contains('\n') => return text.clone(),
                known => {
                    match known.and_then(|known| lines(&known, &text.written_at().unwrap_or_else(|| at.clone()))) {
                        Some(lines) => candidates.extend(lines),
                        None => candidates.push(text.summary().piece().into()),
                    }
                }
            }
            machine.one_of(candidates)
        })
    }

    /// Joins parts of a path. One that is absolute starts the path afresh, as in Python.
    pub fn join_paths(&mut self, parts: &[Value], at: &Span) -> Value {
        let start = parts.iter().rposition(|part| part.sketch().starts_with('/') && !self.is_javascript()).unwrap_or(0);
        let joined = Value::joined(&parts[start..], &Value::literal("/", at), at);
        let joined = self.spread(&joined);
        self.map(&joined, &mut |_, path| match path.spelling() {
            Some(known) if known.contains("/.") => Value::literal(&normalized(Path::new(&known)).to_string_lossy(), at),
            _ => path.clone(),
        })
    }

    /// The absolute path, with symbolic links followed.
    pub(super) fn real_path(&mut self, path: &Value, at: &Span) -> Value {
        let path = self.spread(path);
        self.map(&path, &mut |machine, path| match machine.resolve(path) {
            Some((_, found)) => {
                let real = found.canonicalize().ok().filter(|_| found.is_symlink());
                Value::literal(&real.unwrap_or(found).to_string_lossy(), at)
            }
            None => path
                .origin()
                .filter(|data| data.is_payload())
                .map_or_else(|| path.clone(), |data| Value::Data(data.clone())),
        })
    }

    pub(super) fn home_expanded(&mut self, path: &Value, at: &Span) -> Value {
        if !path.sketch().starts_with('~') {
            return path.clone();
        }
        Value::concat([(self.environment_variable("HOME", at), at), (path.after(1), at)])
    }
}
