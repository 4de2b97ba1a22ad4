//! The functions of Python's and Node's libraries.

use std::rc::Rc;

use super::printf;
use crate::Span;
use crate::ir::Access;
use crate::machine::{Arguments, CLASS, Data, Entry, JumpKind, Machine, Value};
use crate::{Check, Dialect, GapKind, HazardKind, MaskKind, Pattern, PatternKind, Subject, Termination};

const NETWORK: [&str; 12] = [
    "fetch",
    "urllib.request.urlopen",
    "requests.",
    "httpx.",
    "aiohttp.",
    "http.client.",
    "http.request",
    "http.get",
    "https.",
    "axios",
    "anthropic.",
    "openai.",
];

impl Machine<'_> {
    pub fn call_library(&mut self, name: &str, arguments: &Arguments) -> Value {
        self.refuse_held_lock(name, arguments);
        self.has_handed_over |= !name.starts_with('%') && arguments.callback().is_some();
        self.process.reads_attributes |= arguments.keywords.entry("object_hook").is_some();
        let groups = [
            Self::call_output,
            Self::call_input,
            Self::call_text,
            Self::call_path,
            Self::call_collection,
            Self::call_runtime,
            Self::call_child,
        ];
        if let Some(value) = groups.into_iter().find_map(|group| group(self, name, arguments)) {
            return value;
        }
        if NETWORK.iter().any(|start| name.starts_with(start)) {
            self.facts.network.push(arguments.at.clone());
            self.note_hazard(HazardKind::Operation, &arguments.at);
        }
        if arguments.values.iter().any(|(value, _)| value.is_named("stdin")) || name.to_lowercase().ends_with("stdin") {
            let text = self.read_input(&arguments.at);
            return if name.ends_with("json") { self.parse_json(&text, &arguments.at) } else { text };
        }
        if name.ends_with("Error") || name.ends_with("Exception") {
            return arguments.get(0);
        }
        self.call_unknown(&Value::Unset, arguments)
    }

    fn call_output(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        let spaced = || {
            let space = Value::literal(" ", &at.with(at.start..at.start));
            Value::concat(
                arguments.values.iter().flat_map(|(value, at)| [(space.clone(), at), (value.clone(), at)]).skip(1),
            )
        };
        let (target, text) = match name {
            "print" | "click.echo" => {
                let end = arguments.keywords.entry("end").cloned().unwrap_or_else(|| Value::literal("\n", at));
                let file = arguments
                    .keywords
                    .entry("err")
                    .map(|_| Value::named("stderr"))
                    .or(arguments.keywords.entry("file").cloned());
                (file.unwrap_or_default(), Value::concat([(spaced(), at), (end, at)]))
            }
            "pprint.pprint" | "pprint.pp" | "console.dir" | "console.table" | "console.timeEnd" | "console.count" => {
                (arguments.option("stream").cloned().unwrap_or_default(), first.line(at))
            }
            "console.log" | "console.info" | "console.debug" => (Value::Unset, spaced().line(at)),
            "console.error" | "console.warn" => (Value::named("stderr"), spaced().line(at)),
            "logging.info" if !self.process.logs_info => return Some(Value::Unset),
            "logging.info" | "logging.warning" | "logging.error" | "logging.critical" | "logging.exception" => (
                self.process.log_stream.clone()?,
                printf(&first, &mut arguments.values.iter().skip(1).cloned(), &['%']).line(at),
            ),
            "warnings.warn" | "process.emitWarning" => (Value::named("stderr"), first.line(at)),
            "traceback.print_exc" => (Value::named("stderr"), Data::of(Subject::Error).into()),
            "stdout.write" | "stderr.write" | "device.write" | "stdout.writeSync" | "stderr.writeSync" => {
                (Value::named(name.split('.').next()?), Value::concat([(first, arguments.span(0))]))
            }
            "json.dump" => {
                (arguments.keywords.entry("fp").cloned().unwrap_or_else(|| arguments.get(1)), Value::json(first, at))
            }
            "os.write" | "fs.writeSync" | "fs.writeFileSync" | "fs.writeFile" | "fs.appendFileSync"
            | "fs.appendFile" | "Bun.write" => (first, arguments.get(1)),
            "logging.getLogger" => return Some(Value::named("logging")),
            "logging.basicConfig" | "logging.FileHandler" | "logging.StreamHandler" => {
                self.process.logs_info |= arguments
                    .option("level")
                    .is_some_and(|level| level.is_named("logging.INFO") || level.is_named("logging.DEBUG"));
                self.process.log_stream =
                    match (name, arguments.option("stream").or(arguments.values.first().map(|(stream, _)| stream))) {
                        ("logging.FileHandler", _) => None,
                        (_, Some(stream)) => Some(stream.clone()),
                        ("logging.StreamHandler", None) => Some(Value::named("stderr")),
                        _ => self.process.log_stream.take().filter(|_| arguments.option("filename").is_none()),
                    };
                return Some(Value::Unset);
            }
            _ => return None,
        };
        self.write_to(&target, &text, arguments);
        Some(arguments.callback().map(|then| self.call_with(then, [], at)).unwrap_or_default())
    }

    fn call_input(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        Some(match name {
            "input" if !arguments.values.is_empty() => Value::unknown(),
            "stdin.read" | "stdin.readline" | "stdin.text" | "stdin.stream" | "stdin.arrayBuffer" | "stdin.bytes"
            | "input" => self.read_input(at),
            "stdin.readlines" | "stdin.toArray" | "fileinput.input" => Value::list(vec![self.read_input(at)]),
            "stdin.isatty" => Value::Bool(false),
            "stdin.fileno" => Value::number(0.0),
            "stdin.setEncoding" | "stdin.resume" | "readline.createInterface" => Value::named("stdin"),
            "io.TextIOWrapper" | "codecs.getreader" => first,
            "select.select" => Value::unknown(),
            "stdin.on" | "stdin.once" => {
                match first.sketch().as_str() {
                    "data" | "line" => {
                        let text = if self.has_payload_on_input() || self.io.input.slot != Self::PAYLOAD {
                            self.read_input(at)
                        } else {
                            Self::payload()
                        };
                        self.call_with(&arguments.get(1), [text], at);
                        self.process.is_input_pending = self.is_at_top() && !at.source.text.contains("await");
                    }
                    "readable" => _ = self.call_with(&arguments.get(1), [], at),
                    "end" | "close" => self.process.deferred.push((arguments.get(1), at.clone())),
                    _ => {}
                }
                Value::named("stdin")
            }
            "json.load" | "stdin.json" => {
                let text = if first.is_named("stdin") || name == "stdin.json" { self.read_input(at) } else { first };
                self.parse_json(&text, at)
            }
            "json.loads" | "JSON.parse" | "orjson.loads" => self.parse_json(&first, at),
            "open" | "io.open" | "os.fdopen" => {
                self.open(&first, &arguments.keywords.entry("mode").cloned().unwrap_or_else(|| arguments.get(1)), at)
            }
            "Bun.file" if !crate::machine::is_stdin_device(&first.sketch()) => self.file_contents(&first).into(),
            "fs.readFileSync"
            | "fs.readFile"
            | "fs.createReadStream"
            | "os.read"
            | "Bun.file"
            | "Deno.readTextFile" => {
                let text = self.read_file(&first, at);
                arguments.callback().map_or(text.clone(), |then| self.call_with(then, [Value::Null, text], at))
            }
            "env.get" | "os.getenv" => {
                let value = self.member(&Value::named("env"), &first, Access::Optional, at);
                self.or_default(&value, &arguments.get(1), at)
            }
            _ => return None,
        })
    }

    fn call_text(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        Some(match name {
            "json.dumps" | "JSON.stringify" | "orjson.dumps" => Value::json(first, at),
            "str" | "String" | "string.Template" | "textwrap.dedent" | "Buffer.from" | "Response"
            | "Promise.resolve" | "asyncio.run" | "Object.freeze" | "structuredClone" | "copy.copy"
            | "copy.deepcopy" | "util.promisify" => first,
            "dataclasses.asdict" | "vars" => self.fields_of(&first, at),
            "typing.cast" => arguments.get(1),
            "Buffer.concat" if !matches!(first, Value::List(_)) && first.origin().is_some_and(|data| data.is_json) => {
                first
            }
            "Buffer.concat" => self.call_method(None, &Value::text(Vec::new()), "join", arguments),
            "shlex.split" if first.origin().is_some_and(|data| data.is_payload()) => {
                // A quote that is not closed raises an error, and an apostrophe in a comment or a heredoc is one.
                self.note_hazard(HazardKind::Parse, at);
                first.summary().piece().into()
            }
            "shlex.quote" | "encodeURIComponent" => first.summary().safe().into(),
            "re.escape" => first.summary().into(),
            "int" | "float" | "Number" | "parseInt" => {
                self.map(&first, &mut |_, value| match (value, value.as_number()) {
                    (Value::Code(_) | Value::Number(..), _) => value.clone(),
                    (Value::Data(data), _) if data.is_positive => value.clone(),
                    (Value::Bool(is_true), _) => Value::number(f64::from(*is_true)),
                    (_, Some(number)) => Value::number(number),
                    _ => value.summary().piece().safe().into(),
                })
            }
            "%number" | "time.time" | "Date.now" | "Date" | "os.getpid" => Data::default().safe().into(),
            "bool" | "Boolean" => self.truth(&first, at),
            "RegExp" | "re.compile" => self.regex(&first, arguments),
            "re.search" | "re.match" | "re.fullmatch" | "re.findall" | "re.finditer" | "re.sub" => {
                let regex = self.regex(&first, arguments);
                self.call_regex(&regex, name.strip_prefix("re.")?, &arguments.after_first())?
            }
            "fnmatch.fnmatch" | "fnmatch.fnmatchcase" | "minimatch" | "minimatch.minimatch" | "path.matchesGlob" => {
                self.matches(&first, &arguments.get(1), PatternKind::Glob, false, at)
            }
            _ => return None,
        })
    }

    fn regex(&mut self, source: &Value, arguments: &Arguments) -> Value {
        let is_flag =
            |value: &Value| value.is_named("re.IGNORECASE") || (self.is_javascript() && value.sketch().contains('i'));
        let ignore_case = arguments.all().iter().skip(1).chain(arguments.keywords.entry("flags")).any(is_flag);
        let kind = PatternKind::Regex(if self.is_javascript() { Dialect::JavaScript } else { Dialect::Python });
        let is_verbose = ["re.VERBOSE", "re.X"].iter().any(|flag| arguments.at.text().contains(flag));
        let source = self.spread(source);
        self.map(&source, &mut |_, source| match (source, source.spelling()) {
            (Value::Text(_), Some(text)) => {
                let text = if is_verbose { format!("(?x){text}") } else { text };
                Value::Regex(Rc::new(Pattern::new(
                    text,
                    source.written_at().unwrap_or_else(|| arguments.at.clone()),
                    kind,
                    ignore_case,
                )))
            }
            _ => source.clone(),
        })
    }

    fn call_path(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        Some(match name {
            "path.join" | "Path" => self.join_paths(&arguments.all(), at),
            "path.resolve" | "path.abspath" | "path.realpath" | "fs.realpathSync" => {
                let parts = arguments.all();
                let start = parts.iter().rposition(|part| part.sketch().starts_with('/')).unwrap_or(0);
                let path = self.join_paths(&parts[start..], at);
                self.real_path(&path, at)
            }
            "path.dirname" => self.folder(&first, at),
            "path.basename" => self.file_name(&first, at),
            "path.extname" | "path.splitext" => first.summary().piece().portable().into(),
            "path.normalize" | "path.normpath" | "os.fspath" => first,
            "path.expanduser" => self.home_expanded(&first, at),
            "path.exists" | "path.isfile" | "path.isdir" | "fs.existsSync" => self.exists(&first, at),
            "os.homedir" | "Path.home" => self.environment_variable("HOME", at),
            "os.getcwd" | "process.cwd" | "Path.cwd" => self
                .directory()
                .map_or_else(Value::unknown, |directory| Value::literal(&directory.to_string_lossy(), at)),
            "url.fileURLToPath" => self.file_of_url(&first),
            "url.pathToFileURL" => Value::concat([(Value::literal("file://", at), at), (first, at)]),
            "URL" if arguments.get(1).sketch().starts_with("file://") => {
                let folder = self.folder(&self.file_of_url(&arguments.get(1)), at);
                self.join_paths(&[folder, first], at)
            }
            "URL" => first,
            "os.chdir" | "process.chdir" => Value::Bool(self.change_directory(&first, at)),
            "sys.path.insert" | "sys.path.append" => {
                let folder = self.resolve(&arguments.all().pop()?);
                self.process.search_path.extend(folder.map(|(_, path)| path));
                Value::Unset
            }
            "os.remove" | "os.unlink" | "os.rename" | "os.replace" | "fs.unlinkSync" | "fs.rmSync"
            | "fs.renameSync" => {
                self.facts.file_changes.push(at.clone());
                Value::Unset
            }
            "shutil.which" | "Bun.which" => {
                let is_installed = self.is_installed(&first.sketch(), at);
                self.choose(&is_installed, &first, &Value::Null)
            }
            _ => return None,
        })
    }

    fn call_collection(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        Some(match name {
            "len" => self.length(&first, at),
            "Map" | "Object.fromEntries" if !arguments.values.is_empty() => map_of_pairs(&first, at).unwrap_or(first),
            "Array.from" if arguments.callback().is_some() => {
                let count = first.entry("length").and_then(Value::as_number);
                let items =
                    count.map_or(first, |count| Data { least: count as usize, ..Data::default().safe() }.into());
                self.call_method(None, &items, "map", &arguments.after_first())
            }
            "list" | "tuple" | "set" | "frozenset" | "Set" if arguments.values.is_empty() => Value::list(Vec::new()),
            "list" | "tuple" | "set" | "frozenset" | "Set" | "sorted" | "reversed" | "iter" | "Array.from"
            | "Promise.all" | "Promise.race" => first,
            "dict" | "Object.assign" => {
                let parts = arguments.all().into_iter().chain([arguments.keywords.clone()]);
                parts.fold(Value::map(Vec::new(), None, at), |map, part| map.with_all(&part, at))
            }
            "Object.keys" => self.keys(&first),
            "Object.values" => self.call_method(None, &first, "values", arguments),
            "Object.entries" | "enumerate" => self.call_method(None, &first, "items", arguments),
            "range" => {
                let bounds: Option<Vec<_>> = arguments.all().iter().map(Value::as_number).collect();
                let count = match bounds.as_deref() {
                    Some([to]) => *to,
                    Some([from, to]) => to - from,
                    _ => 0.0,
                };
                Data { least: count as usize, ..Data::default().safe() }.into()
            }
            "any" => self.some(&first, at, &mut |_, item| item.clone()),
            "all" => {
                let any_fails = self.some(&first, at, &mut |machine, item| machine.not(item, at));
                self.not(&any_fails, at)
            }
            "next" => self.first_item(&first, &arguments.get(1), at),
            "map" | "filter" => self.call_method(None, &arguments.get(1), name, arguments),
            "isinstance" | "Array.isArray" | "%typeof" | "%instanceof" => self.ask_type(name, arguments),
            "getattr" => self.member(&first, &arguments.get(1), Access::Attribute, at),
            _ => return None,
        })
    }

    /// Data is taken to have the type that the script expects of it, or else the other.
    fn ask_type(&mut self, name: &str, arguments: &Arguments) -> Value {
        let (wanted, at) = (arguments.get(1), &arguments.at);
        let class = self.lookup(CLASS).filter(|_| name == "%instanceof" && wanted.sketch() != "RegExp");
        if let Some(class) = class.filter(|_| wanted.sketch() != "Error") {
            let is_own = matches!(self.lookup(&wanted.sketch()), Some(Value::Object(_)));
            if is_own || class.spelling().is_some_and(|class| !class.is_empty()) {
                return self.equals(&class, &wanted, at);
            }
        }
        self.map(&arguments.get(0), &mut |machine, value| match (name, value) {
            ("%typeof", Value::Text(_)) => Value::literal("string", at),
            ("%typeof", Value::Unset) => Value::literal("undefined", at),
            ("%typeof", Value::Regex(_) | Value::Map(_) | Value::List(_) | Value::Null) => Value::literal("object", at),
            ("%typeof", Value::Function(_)) => Value::literal("function", at),
            ("%typeof", _) => Value::unknown(),
            (_, Value::Unset | Value::Null) => Value::Bool(false),
            ("Array.isArray", Value::List(_) | Value::Text(_)) => Value::Bool(matches!(value, Value::List(_))),
            ("%instanceof", Value::Regex(_)) => Value::Bool(true),
            ("isinstance", Value::Text(_)) if matches!(wanted, Value::Named(_)) => Value::Bool(wanted.is_named("str")),
            _ => machine.ask(Subject::Unknown, Check::Other, at),
        })
    }

    fn call_runtime(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, at) = (arguments.get(0), &arguments.at);
        Some(match name {
            "sys.exit" | "exit" | "quit" | "os._exit" | "process.exit" | "Deno.exit" => {
                self.call_exit(&first, arguments)
            }
            "time.sleep" | "asyncio.sleep" | "Bun.sleep" | "Bun.sleepSync" | "timers/promises.setTimeout" => {
                self.sleep(
                    first.as_number().map(|length| if self.is_javascript() { length / 1000.0 } else { length }),
                    at,
                );
                Value::Unset
            }
            "Atomics.wait" => {
                self.sleep(arguments.get(3).as_number().map(|length| length / 1000.0), at);
                Value::Unset
            }
            "setTimeout" | "setImmediate" | "process.nextTick" => {
                self.set_timeout(&first, arguments);
                Value::unknown()
            }
            "Promise" => {
                let (slot, mark) = (self.new_slot(Value::Unset), self.process.deferred.len());
                self.call_with(&first, [Value::Resolver(slot), Value::named("%reject")], at);
                self.run_deferred(mark);
                match self.slot(slot) {
                    Value::Unset => Value::unknown(),
                    value => value,
                }
            }
            "%reject" => self.jump(JumpKind::Throw(None), first, at),
            "process.on" if matches!(first.sketch().as_str(), "uncaughtException" | "unhandledRejection") => {
                let (catch, onward) = (self.add_guard(at, &[]), self.state.clone());
                self.enter_handler(catch);
                self.call_with(&arguments.get(1), [Data::of(Subject::Error).into()], at);
                self.call_exit(&Value::Unset, arguments);
                self.resume(Some(onward));
                Value::Unset
            }
            "process.on" | "process.once" | "signal.signal" | "stdout.on" | "stderr.on" => Value::Unset,
            "child.wait" | "child.communicate" | "child.on" => {
                self.note_waited();
                self.call_unknown(&Value::Unset, arguments)
            }
            "require" | "%import" | "importlib.import_module" | "__import__" => match self.known(&first) {
                Some(module) => self.import(&module, at),
                None => {
                    self.note_gap(GapKind::Dynamic, at);
                    Value::unknown()
                }
            },
            "asyncio.to_thread" => self.call(&first, &arguments.after_first()),
            "threading.Thread" => {
                // An exit ends only the thread.
                let given = if let Some(Value::List(list)) = arguments.option("args") {
                    list.items.clone()
                } else {
                    Vec::new()
                };
                let call = Arguments {
                    values: given.into_iter().map(|value| (value, at.clone())).collect(),
                    keywords: Value::Unset,
                    ..arguments.clone()
                };
                let target = arguments.option("target")?;
                let status = self.landing(&JumpKind::Exit, |machine| {
                    machine.call(target, &call);
                    Value::Unset
                });
                self.note_mask(&status, MaskKind::Ignored, at);
                Value::unknown()
            }
            "module.createRequire" => Value::named("require"),
            "eval" | "exec" | "Function" | "runpy.run_path" | "importlib.util.spec_from_file_location" => {
                self.note_evaluation(&first, arguments.span(0));
                self.note_gap(GapKind::Dynamic, at);
                Value::unknown()
            }
            "%decorate" if matches!(first, Value::Function(_)) => self.call_with(&first, [arguments.get(1)], at),
            "%decorate" => {
                self.process.keeps_results |= arguments.span(0).text().contains("cache");
                arguments.get(1)
            }
            "argparse.ArgumentParser" => Value::named("%parser"),
            "%parser.add_argument" => {
                let name = first.spelling().filter(|name| !name.starts_with('-'));
                self.process.first_parameter = self.process.first_parameter.take().or(name);
                Value::Unset
            }
            "%parser.parse_args"
                if self.process.arguments.len() == 1
                    && let Some(name) = self.process.first_parameter.clone() =>
            {
                let entry = Entry { key: name.into(), at: at.clone(), value: self.outside("1", at) };
                Value::unknown().with_entry(entry)
            }
            "%yield" => {
                self.yield_value(&first);
                Value::Unset
            }
            _ => return None,
        })
    }

    fn call_exit(&mut self, status: &Value, arguments: &Arguments) -> Value {
        if !self.process.deferred.is_empty() && self.scope == self.process.scope && !self.is_conditional() {
            // The callbacks never get their turn. They are followed to learn what they are for.
            let missed = self.landing(&JumpKind::Exit, |machine| {
                machine.run_deferred(0);
                Value::Unset
            });
            self.note_mask(&missed, MaskKind::Overridden, &arguments.at);
        }
        let (at, pending) = (&arguments.at, self.process_variable(Self::EXIT_CODE));
        self.split(status, &mut |machine, status| match status {
            Value::Unset => machine.exit(&pending, at, Termination::Exit),
            // Python prints anything but a number, and exits with 1.
            Value::Text(_) if !machine.is_javascript() => {
                machine.write_error(&status.clone().line(at), at, &arguments.callee);
                machine.exit(&Value::number(1.0), at, Termination::Exit)
            }
            _ => {
                machine.note_mask(&pending, MaskKind::Overridden, at);
                machine.exit(status, at, Termination::Exit)
            }
        })
    }

    /// A timer that resolves a promise is a sleep. One that is set after the input has been asked for, or that only
    /// gives up, is a watchdog, and is taken not to fire.
    fn set_timeout(&mut self, callback: &Value, arguments: &Arguments) {
        let seconds = arguments.get(1).as_number().map(|length| length / 1000.0);
        let is_watchdog = match callback {
            Value::Function(closure) => {
                let body = &closure.function.body.at;
                seconds != Some(0.0)
                    && arguments.values.len() > 1
                    && (body.text().len() < 200 && (!self.is_at_top() || body.text().contains("exit"))
                        || !self.process.deferred.is_empty())
                    && !body.text().contains("exit(2)")
            }
            _ => !self.process.deferred.is_empty(),
        };
        if !is_watchdog {
            self.sleep(seconds, &arguments.at);
            self.call_with(callback, [], &arguments.at);
        }
    }
}

/// A list of pairs as a map, if every key is known text.
fn map_of_pairs(pairs: &Value, at: &Span) -> Option<Value> {
    let Value::List(pairs) = pairs else { return None };
    let entry = |pair: &Value| match pair {
        Value::List(pair) if let [key, value] = &pair.items[..] => {
            Some(Entry { key: key.spelling()?.into(), at: key.written_at()?, value: value.clone() })
        }
        _ => None,
    };
    Some(Value::map(pairs.items.iter().map(entry).collect::<Option<_>>()?, None, at))
}
