//! `hookproof wrap`: runs round an existing hook, records it, and mends the ways in which it could die silently.

mod install;
pub(crate) mod installed;
mod options;
mod repair;
mod stop_loop;

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use hookproof_engine::{
    Action, Completion, Decision, Ending, Environment, Event, Host, Launch, Output, Process, Registry, Release, Scope,
};

pub use self::install::{Change, Changed, install, uninstall};
pub use self::installed::without_wrapper;
pub use self::options::WrapOptions;

use self::repair::{Repaired, Role};
use crate::journal::{self, Decided, Entry, Note, Writer};
use crate::payload::{Fields, effects_of};
use crate::shell::{GRACE, posix_shell};
use crate::switches::Switches;
use crate::{OwnHook, Reply};

/// One run of the wrapper. The reply holds what is still to be written after `early`.
///
/// `means_to_refuse` reads a hook's script. It is asked only when the hook has broken and no option says what it is.
pub fn run(
    options: &WrapOptions,
    payload: &[u8],
    environment: &Environment,
    early: &mut dyn Write,
    means_to_refuse: &dyn Fn(Event, Action, &Path) -> bool,
) -> Reply {
    let text = str::from_utf8(payload).map_or_else(|_| String::from_utf8_lossy(payload), Into::into);
    // A payload that makes no sense here is still the hook's to judge.
    let fields = Fields::parse(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let event = fields.text("hook_event_name").map_or(Some(Event::PreToolUse), |name| name.parse().ok());
    let (name, project) = (options.hook_name(), fields.project(environment));
    let entry = Entry { name: Some(name.clone()), ..fields.entry(Writer::Wrap, environment, options.journal_text) };
    if let Some(note) = lifted(options, &name, &fields, &project, environment) {
        journal::record(environment, Entry { note: Some(note), ..entry });
        return Reply::default();
    }

    let mut first_line = FirstLine { early, event, is_seen: false, sent: 0 };
    let completion = start(options, event, payload, environment, &mut |stdout| first_line.watch(stdout));
    let exit = if let Ending::Exited(code) = completion.ending { Some(code) } else { None };
    let Repaired { mut reply, decision, note } = match event {
        // Nothing is known of a newer event's answers, so they go on as they are.
        None => Repaired::unchanged(&completion, Decision::None, None),
        Some(event) => {
            let is_gate = || options.gate || means_to_refuse(event, options.action(), &project);
            let role = if options.observer { Role::Observer } else { Role::GateIf(&is_gate) };
            let repaired = repair::repair(&name, event, &completion, &role, &fields);
            if event.is_stop() { stop_loop::bound(repaired, &name, options, &fields, environment) } else { repaired }
        }
    };
    journal::record(environment, Entry { decision: decision.into(), note, exit, ..entry });
    reply.stdout.drain(..first_line.sent.min(reply.stdout.len()));
    reply
}

/// Passes on a first line of `{"async": true}` at once, since it tells Claude Code not to wait for the rest.
struct FirstLine<'a> {
    early: &'a mut dyn Write,
    event: Option<Event>,
    is_seen: bool,
    sent: usize,
}

impl FirstLine<'_> {
    fn watch(&mut self, stdout: &[u8]) {
        const LONGEST: usize = 256;
        let end = stdout.iter().take(if self.is_seen { 0 } else { LONGEST }).position(|byte| *byte == b'\n');
        let (Some(line), Some(event)) = (end.map(|end| &stdout[..=end]), self.event) else { return };
        self.is_seen = true;
        if matches!(Output::parse(&String::from_utf8_lossy(line), event, &Release::default()), Output::Background)
            && self.early.write_all(line).and_then(|()| self.early.flush()).is_ok()
        {
            self.sent = line.len();
        }
    }
}

/// Why the hook is not to be run, if it is not.
fn lifted(
    options: &WrapOptions,
    name: &str,
    fields: &Fields,
    project: &Path,
    environment: &Environment,
) -> Option<Note> {
    let is_managed = || {
        let hooks = Registry::load(environment, Launch::new(project)).hooks;
        let mut managed = hooks.iter().filter(|hook| hook.origin.scope == Scope::Managed);
        managed
            .any(|hook| matches!(OwnHook::within(&hook.handler), Some(OwnHook::Wrap(wrapped)) if wrapped.name == name))
    };
    if Switches::load(environment).is_ok_and(|switches| switches.on_hook(name, project).is_some()) && !is_managed() {
        return Some(Note::SwitchedOff);
    }
    let token = options.bypass.as_ref()?;
    let is_inline = || {
        let command = fields.tool_input.as_ref()?.text("command").filter(|command| command.contains(token))?;
        let effects = effects_of(&fields.text("tool_name")?, &command, &fields.directory(environment), environment);
        Some(effects.invocations.iter().any(|run| run.tokens.contains(token)))
    };
    (environment.var(token) == Some("1") || is_inline() == Some(true)).then_some(Note::Bypassed)
}

fn start(
    options: &WrapOptions,
    event: Option<Event>,
    payload: &[u8],
    environment: &Environment,
    watch: &mut dyn FnMut(&[u8]),
) -> Completion {
    const NO_LIMIT: Duration = Duration::from_secs(u32::MAX as u64);
    // A gate has to be given up on just before Claude Code does, or the call goes through.
    let usual = event.filter(|_| options.gate).map(|event| WrapOptions::deadline_within(event.spec().timeout));
    let mut run = |program, args| {
        Host.process_watched(
            Process {
                program,
                args,
                cwd: environment.current_dir.clone(),
                variables: environment.variables.clone(),
                stdin: payload.to_vec(),
                timeout: options.timeout.or(usual).unwrap_or(NO_LIMIT),
                grace: Some(GRACE),
            },
            watch,
        )
    };
    if let Some(line) = options.line() {
        return run(posix_shell(environment), vec!["-c".into(), line.into()]);
    }
    let Some((program, args)) = options.command.split_first() else {
        return Completion::of(Ending::NotStarted("no command".into()));
    };
    match run(program.clone(), args.to_vec()) {
        // A shell also knows builtins and scripts without a shebang, and fails in the words that people know.
        Completion { ending: Ending::NotStarted(_), .. } => run(
            posix_shell(environment),
            ["-c", "\"$@\"", "sh"].map(Into::into).into_iter().chain(options.command.iter().cloned()).collect(),
        ),
        completion => completion,
    }
}

impl From<Decision> for Decided {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::None => Self::None,
            Decision::Allow => Self::Allow,
            Decision::Ask => Self::Ask,
            Decision::Defer => Self::Defer,
            Decision::Block => Self::Block,
        }
    }
}
