//! The command line of `hookproof wrap`.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use hookproof_engine::Action;
use hookproof_shell::Word;

use crate::shell::looks_like_script;

/// Run a hook, journal it, and mend the ways in which it could die silently
#[derive(Debug, Clone, Default, clap::Parser)]
#[command(name = "wrap", bin_name = "hookproof wrap")]
pub struct WrapOptions {
    /// The hook means to refuse things, so its failures block [default: judged from its script when it fails]
    #[arg(long, conflicts_with = "observer")]
    pub gate: bool,
    /// The hook only watches, and is never made to block
    #[arg(long)]
    pub observer: bool,
    /// What the journal and `hookproof disable` call it [default: its script's name]
    #[arg(long)]
    pub name: Option<String>,
    /// End the hook after this long; keep it below the handler's own timeout
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Skip the hook when VARIABLE=1 is in the environment or before a command of the call
    #[arg(long, value_name = "VARIABLE", value_parser = variable)]
    pub bypass: Option<String>,
    /// Let a turn end after a Stop hook has blocked it this many times in a row [default: 5]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_blocks: Option<u32>,
    /// Keep the start of each command, path or prompt in the journal
    #[arg(long)]
    pub journal_text: bool,
    /// `wrap install` added the handler's `onFailure`, so `wrap uninstall` takes it away.
    #[arg(long, hide = true)]
    pub added_on_failure: bool,
    /// The hook: a program with its arguments, or one quoted command line
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=f64::from(u32::MAX)).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds above 0")
}

fn variable(text: &str) -> Result<String, &'static str> {
    hookproof_shell::is_variable_name(text).then(|| text.to_owned()).ok_or("give the variable's name alone")
}

/// A short name for a hook: its script's, else its program's.
pub(crate) fn name_of(words: &[String]) -> String {
    // A command line, bare or after `sh -c`, is named by its own words.
    let line = match hookproof_shell::launch(words).map(|launch| launch.launched) {
        Some(hookproof_shell::Launched::Script { text, .. }) => Some(text),
        _ => words.first().filter(|only| words.len() == 1 && is_line(only)).cloned(),
    };
    line.map_or_else(|| name_among(words), |line| name_of_line(&line))
}

pub(crate) fn name_of_line(line: &str) -> String {
    let script = hookproof_shell::parse(line).unwrap_or_default();
    name_among(&script.simple_commands().iter().flat_map(|command| &command.words).map(Word::value).collect::<Vec<_>>())
}

fn name_among(words: &[String]) -> String {
    let named = words.iter().find(|word| looks_like_script(word)).or(words.get(hookproof_shell::unwrap(words).start));
    let file = named.and_then(|word| word.rsplit(['/', '\\']).next()).unwrap_or_default();
    let stem = file.rsplit_once('.').filter(|_| looks_like_script(file)).map_or(file, |(stem, _)| stem);
    let name: String =
        stem.chars().filter(|letter| letter.is_alphanumeric() || "-_.".contains(*letter)).take(40).collect();
    Some(name.trim_start_matches('-')).filter(|name| !name.is_empty()).unwrap_or("hook").to_owned()
}

fn is_line(word: &str) -> bool {
    word.contains(|letter: char| letter.is_whitespace() || "$;|&<>`'\"".contains(letter)) && !Path::new(word).is_file()
}

impl WrapOptions {
    /// What the journal and the switches call the hook.
    pub fn hook_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| name_of(&self.words()))
    }

    /// A timeout that leaves the wrapper time to answer before Claude Code's own, `limit`, runs out.
    pub(crate) fn deadline_within(limit: Duration) -> Duration {
        limit - (limit / 5).min(Duration::from_millis(500))
    }

    fn words(&self) -> Vec<String> {
        self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }

    /// The command line, if the hook is given as one rather than as a program with arguments.
    pub(super) fn line(&self) -> Option<&str> {
        let [only] = &self.command[..] else { return None };
        only.to_str().filter(|word| is_line(word))
    }

    pub(super) fn action(&self) -> Action {
        let quoted = || self.words().iter().map(|word| hookproof_shell::quote(word)).collect::<Vec<_>>().join(" ");
        Action::Command { command: self.line().map_or_else(quoted, str::to_owned), args: None, powershell: false }
    }
}
