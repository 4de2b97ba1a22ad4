//! Claude Code's debug logs. From 2.1.358 they name every run of a command hook, the silent ones too. Older releases
//! name only the runs of SessionEnd hooks and the decisions given in JSON.

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hookproof_engine::{Completion, Ending, Event};
use memchr::memmem::Finder;

use crate::Time;
use crate::lines::{Line, each_line};
use crate::occasion::{Label, Seen, Sighting, Source};

/// What one log tells.
#[derive(Debug, Default)]
pub(crate) struct DebugLog {
    /// Each run, with what its matcher was compared with.
    pub runs: Vec<(Sighting, Option<String>)>,
    /// What each PreToolUse hook has written since the last call was started, with its tool.
    outputs: Vec<(String, Sighting)>,
    /// The outputs that each call went ahead after, by the call's id.
    pub outputs_before: Vec<(String, Sighting)>,
    /// The calls that were started while the log was kept.
    pub calls: HashSet<String>,
    /// When it began to watch the settings files, and the list of them as it is written.
    pub watching: Option<(Time, String)>,
    /// Each change of a settings file that it noticed.
    pub changes: Vec<(Time, PathBuf)>,
    /// The time of the last call.
    pub last_call: Option<Time>,
}

impl DebugLog {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut log = Self::default();
        let telltales = ["Hook", "with status", "tool_dispatch_start", " change"].map(Finder::new);
        each_line(path, 128 << 10, |line| {
            if let Line::Whole(line) | Line::Unended(line) = line
                && telltales.iter().any(|telltale| telltale.find(line).is_some())
            {
                log.take(&String::from_utf8_lossy(line));
            }
            ControlFlow::Continue(())
        })?;
        Ok(log)
    }

    /// Whether its session watched this settings file for changes.
    pub fn watches(&self, file: &Path) -> bool {
        self.watching.as_ref().is_some_and(|(_, files)| files.contains(&format!(" {}", file.display())))
    }

    /// Takes in `TIME [LEVEL] MESSAGE`. A message of several lines is written as a JSON string.
    fn take(&mut self, line: &str) -> Option<()> {
        let (time, rest) = line.split_once(" [")?;
        let (time, message) = (Time::parse(time.as_bytes())?, rest.split_once("] ")?.1);
        let unquoted: Option<String> = message.starts_with('"').then(|| serde_json::from_str(message).ok()).flatten();
        let message = unquoted.as_deref().unwrap_or(message);
        if let Some(rest) = message.strip_prefix("[Stall] tool_dispatch_start ") {
            let field = |name: &str| rest.split(' ').find_map(|word| word.strip_prefix(name));
            let (tool, id) = (field("tool=")?, field("toolUseId=")?);
            let own = self.outputs.extract_if(.., |(own, _)| own == tool);
            self.outputs_before.extend(own.map(|(_, output)| (id.to_owned(), output)));
            self.calls.insert(id.to_owned());
            self.last_call = Some(time);
        } else if let Some(files) = message.strip_prefix("Watching for changes in setting files") {
            self.watching = Some((time, files.to_owned()));
        } else if let Some(file) = message.strip_prefix("Detected change to ") {
            self.changes.push((time, file.into()));
        } else if let Some(rest) = message.strip_prefix("Hook ") {
            self.take_output(rest, time).or_else(|| self.take_denial(rest, time));
        } else {
            self.take_run(message.strip_prefix("Hooks: ").unwrap_or(message), time);
        }
        Some(())
    }

    /// `EVENT:SUBJECT [COMMAND] finished with status 0 (12ms)`, and its kin.
    fn take_run(&mut self, message: &str, time: Time) -> Option<()> {
        let (name, rest) = message.split_once(" [")?;
        let (event, subject) = name.split_once(':').map_or((name, None), |(event, subject)| (event, Some(subject)));
        let (event, (command, rest)) = (event.parse().ok()?, rest.rsplit_once("] ")?);
        let (how, duration) = rest.split_once(" (").unwrap_or((rest, ""));
        let mut duration_ms: Option<u32> = duration.strip_suffix("ms)").and_then(|number| number.parse().ok());
        let ending = match how.split_once(" with status ") {
            Some((_, code)) => Some(Ending::Exited(code.parse().unwrap_or(1))),
            None if how.starts_with("timed out") => Some(Ending::TimedOut(Duration::from_millis(duration_ms?.into()))),
            None if how == "failed to start" => Some(Ending::NotStarted("see the debug log".to_owned())),
            None => None,
        };
        duration_ms = duration_ms.filter(|_| ending.is_some());
        let seen = ending.map_or(Seen::Ran, |ending| Seen::Ended(Completion::of(ending)));
        let label = Label::Text(command.to_owned());
        self.runs.push((
            Sighting { source: Source::DebugLog, event, time, label, seen, duration_ms },
            subject.map(str::to_owned),
        ));
        Some(())
    }

    /// `PreToolUse:TOOL (PreToolUse) error:` or `success:`, and the hook's output, as older releases write it. It names no hook.
    fn take_output(&mut self, message: &str, time: Time) -> Option<()> {
        let (tool, rest) = message.strip_prefix("PreToolUse:")?.split_once(" (PreToolUse) ")?;
        let seen = match rest.split_once(":\n")? {
            ("error", output) => Seen::Failed(Completion {
                stderr: output.to_owned(),
                ..Completion::of(Ending::Unknown("an error".to_owned()))
            }),
            // The log does not say which stream it was.
            ("success", output) if output.contains('{') => Seen::Ended(Completion::exited(0, output, "")),
            ("success", output) => Seen::Ended(Completion::exited(0, "", output)),
            _ => return None,
        };
        let (source, event, label) = (Source::DebugLog, Event::PreToolUse, Label::Nameless);
        self.outputs.push((tool.to_owned(), Sighting { source, event, time, label, seen, duration_ms: None }));
        Some(())
    }

    /// `EVENT (COMMAND) returned permissionDecision: deny (reason: TEXT)`: the only record of whose denial it was.
    fn take_denial(&mut self, message: &str, time: Time) -> Option<()> {
        let (event, rest) = message.split_once(" (")?;
        let (command, rest) = rest.split_once(") returned permissionDecision: deny")?;
        let reason = rest.strip_prefix(" (reason: ").and_then(|reason| reason.strip_suffix(')')).unwrap_or_default();
        let (event, label): (Event, _) = (event.parse().ok()?, Label::Text(command.to_owned()));
        let seen = Seen::Objected(reason.to_owned());
        // Its call is never started, and what it wrote must not be put down to the next.
        self.outputs.retain(|(_, output)| !matches!(output.seen, Seen::Ended(_)));
        // Where the run has a line of its own, that came a moment ago.
        let mut recent = self.runs.iter_mut().rev().take_while(|(run, _)| run.time >= time.plus(-1000));
        match recent.find(|(run, _)| run.event == event && run.label == label && matches!(run.seen, Seen::Ended(_))) {
            Some((run, _)) => run.seen = seen,
            None => self
                .runs
                .push((Sighting { source: Source::DebugLog, event, time, label, seen, duration_ms: None }, None)),
        }
        Some(())
    }
}
