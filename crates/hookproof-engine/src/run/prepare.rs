//! From a hook and a payload to the process or request that Claude Code would start.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use hookproof_shell::quote;

use super::{Completion, Ending, HttpRequest, Process, Runner};
use crate::changes::{BUDGET_IS_DEFAULT_TIMEOUT, OUTPUT_GRACE};
use crate::{Action, Event, HoldCause, Hook, Payload, Platform, Registry, Scope, is_executable};

/// What running a hook takes.
#[derive(Debug, Clone)]
pub enum Work {
    /// A process.
    Process(Process),
    /// A request.
    Request(HttpRequest),
    /// Nothing can be run, and this is the ending.
    None(Ending),
}

impl Work {
    /// Carries it out.
    pub fn run(self, runner: &dyn Runner) -> Completion {
        match self {
            Self::Process(process) => runner.process(process),
            Self::Request(request) => runner.request(request),
            Self::None(ending) => Completion::of(ending),
        }
    }

    /// Its timeout, to read or to shorten.
    pub fn timeout_mut(&mut self) -> Option<&mut Duration> {
        match self {
            Self::Process(Process { timeout, .. }) | Self::Request(HttpRequest { timeout, .. }) => Some(timeout),
            Self::None(_) => None,
        }
    }
}

impl Registry {
    /// What Claude Code would start for this hook, whatever its standing and its matcher.
    pub fn prepare(&self, hook: &Hook, payload: &Payload) -> Work {
        let json = if self.reaches_as_bash(hook, payload) {
            let mut as_bash = payload.clone();
            as_bash.set("tool_name", "Bash");
            as_bash.to_json()
        } else {
            payload.to_json()
        };
        let timeout = self.timeout_of(hook);
        match &hook.handler.action {
            Action::Command { command, args, powershell } => {
                let is_exec_form = args.is_some();
                let (program, args) = match self.command_line(hook, command, args.as_deref(), *powershell) {
                    Ok(line) => line,
                    Err(reason) => return Work::None(Ending::NotStarted(reason)),
                };
                if let Some(reason) = is_exec_form.then(|| self.needs_a_shell(&program, &payload.cwd)).flatten() {
                    return Work::None(Ending::NotStarted(reason));
                }
                let mut variables = self.variables_for(hook);
                variables.insert("PWD".into(), payload.cwd.clone().into());
                // What a hook exports there would reach only Claude's later commands, so it is thrown away.
                if hook.event.spec().has_env_file {
                    variables.insert("CLAUDE_ENV_FILE".into(), if cfg!(windows) { "NUL" } else { "/dev/null" }.into());
                }
                // It bears on few hooks, so an unrecorded release raises no doubt.
                let grace = (self.launch.release.version() >= OUTPUT_GRACE.since).then_some(Duration::from_millis(500));
                let stdin = (json + "\n").into_bytes();
                Work::Process(Process { program, args, cwd: payload.cwd.clone(), variables, stdin, timeout, grace })
            }
            Action::Http { .. } if hook.has_forbidden_url() => {
                Work::None(Ending::NotStarted(HoldCause::UrlNotAllowed.to_string()))
            }
            Action::Http { url, headers, allowed_env_vars } => {
                let headers =
                    headers.iter().map(|(name, value)| (name.clone(), self.fill_header(value, allowed_env_vars)));
                Work::Request(HttpRequest { url: url.clone(), headers: headers.collect(), body: json, timeout })
            }
            Action::Prompt { .. } | Action::Agent { .. } => {
                Work::None(Ending::Unknown("not run: it needs a model".into()))
            }
            Action::McpTool { .. } => Work::None(Ending::Unknown("not run: it needs its MCP server".into())),
        }
    }

    /// How long Claude Code really waits for a hook. On SessionEnd, a budget that all hooks share cuts that short.
    pub fn timeout_of(&self, hook: &Hook) -> Duration {
        const LARGEST_BUDGET: Duration = Duration::from_secs(60);
        if hook.event != Event::SessionEnd {
            return hook.handler.timeout_on(hook.event);
        }
        let default = Event::SessionEnd.spec().timeout;
        let chosen = self.environment.var("CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS").and_then(|text| text.parse().ok());
        let chosen = chosen.filter(|milliseconds| *milliseconds > 0).map(Duration::from_millis);
        let raises =
            |other: &&Hook| other.event == hook.event && other.is_loaded() && other.origin.scope != Scope::Plugin;
        let longest = self.hooks.iter().filter(raises).filter_map(|other| other.handler.timeout).max();
        let budget = chosen.unwrap_or_else(|| longest.unwrap_or(default).clamp(default, LARGEST_BUDGET));
        let inherited = || chosen.filter(|_| self.launch.release.has(BUDGET_IS_DEFAULT_TIMEOUT));
        hook.handler.timeout.or_else(inherited).unwrap_or(default).min(budget)
    }

    /// The program and arguments of a command hook, or why Claude Code will not start it.
    pub fn command_line(
        &self,
        hook: &Hook,
        command: &str,
        args: Option<&[String]>,
        powershell: bool,
    ) -> Result<(OsString, Vec<OsString>), String> {
        let paths = self.path_variables(hook);
        let placeholder = |name: &str| format!("${{{name}}}");
        for name in ["CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA"] {
            let is_used = args
                .into_iter()
                .flatten()
                .map(String::as_str)
                .chain([command])
                .any(|it| it.contains(&placeholder(name)));
            if is_used && paths.iter().all(|(known, _)| *known != name) {
                return Err(format!("it uses {}, and only a plugin's hooks have that", placeholder(name)));
            }
        }
        if let Some(args) = args {
            let options = hook.origin.plugin.iter().flat_map(|plugin| &plugin.options);
            let values: Vec<_> =
                (paths.iter().map(|(name, path)| (placeholder(name), path.to_string_lossy().into_owned())))
                    .chain(options.map(|(key, value)| (placeholder(&format!("user_config.{key}")), value.clone())))
                    .collect();
            let fill = |text: &str| {
                OsString::from(values.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to)))
            };
            return Ok((fill(command), args.iter().map(|argument| fill(argument)).collect()));
        }
        if hook.origin.plugin.is_some() && command.contains("${user_config.") {
            return Err("${user_config.…} is allowed only in exec form, with `args`".to_owned());
        }
        match self.environment.posix_shell().filter(|_| !powershell) {
            Some(shell) => Ok((shell.into(), vec!["-c".into(), self.prefixed(command).into()])),
            None => {
                let program = ["pwsh", "powershell"].iter().find_map(|name| self.environment.find_program(name));
                let script = paths.iter().fold(command.to_owned(), |text, (name, _)| {
                    text.replace(&placeholder(name), &placeholder(&format!("env:{name}")))
                });
                let bypasses_policy = !self.environment.is_on("CLAUDE_CODE_POWERSHELL_RESPECT_EXECUTION_POLICY");
                let policy: &[_] = if bypasses_policy { &["-ExecutionPolicy", "Bypass"] } else { &[] };
                let args = [&["-NoProfile", "-NonInteractive"], policy, &["-Command", &script]].concat();
                Ok((program.ok_or("PowerShell is not installed")?.into(), args.into_iter().map(Into::into).collect()))
            }
        }
    }

    /// The command as the one argument of `CLAUDE_CODE_SHELL_PREFIX`, of which only a last option is a word of its own.
    fn prefixed(&self, command: &str) -> String {
        let Some(prefix) = self.environment.var("CLAUDE_CODE_SHELL_PREFIX") else { return command.to_owned() };
        let (program, option) = prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()));
        format!("{}{option} {}", quote(program), quote(command))
    }

    /// Why a program that a shell could start does not start in exec form. The C library would hand a script with no
    /// `#!` line to `sh`, and Claude Code does not.
    pub fn needs_a_shell(&self, program: &OsStr, cwd: &Path) -> Option<String> {
        let is_path = Path::new(program).components().nth(1).is_some();
        let file = if is_path { cwd.join(program) } else { self.environment.find_program(program.to_str()?)? };
        if self.environment.platform == Platform::Windows {
            let is_batch =
                ["cmd", "bat"].iter().any(|it| file.extension().is_some_and(|own| own.eq_ignore_ascii_case(it)));
            return is_batch.then(|| format!("{} is a batch file, which exec form cannot start", file.display()));
        }
        let mut start = Vec::new();
        File::open(Some(&file).filter(|it| is_executable(it))?).ok()?.take(128).read_to_end(&mut start).ok()?;
        let is_bare_script = !start.starts_with(b"#!") && !start.contains(&0);
        is_bare_script.then(|| format!("{} does not begin with `#!`, which exec form needs", file.display()))
    }

    /// Fills in `$NAME` and `${NAME}`. A variable that the handler or the settings do not allow becomes nothing.
    fn fill_header(&self, template: &str, allowed: &[String]) -> String {
        let policy = self.merged_list("httpHookAllowedEnvVars");
        let lists = |name: &str, list: &[String]| list.iter().any(|it| it == name);
        let mut pieces = template.split('$');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece
                .find(|it: char| !it.is_ascii_uppercase() && !it.is_ascii_digit() && it != '_')
                .unwrap_or(piece.len());
            let (name, rest) =
                piece.strip_prefix('{').and_then(|rest| rest.split_once('}')).unwrap_or_else(|| piece.split_at(end));
            if name.is_empty() {
                filled.push('$');
            } else if lists(name, allowed) && policy.as_ref().is_none_or(|policy| lists(name, policy)) {
                filled.push_str(self.environment.var(name).unwrap_or_default());
            }
            filled.push_str(rest);
        }
        filled.replace(['\r', '\n', '\0'], "")
    }
}
