//! Writing to the terminal. Text from a project or a hook goes through [`line`] or [`indented`] first.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use hookproof_engine::{Environment, Location};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// The version of the JSON documents. It rises only when a field is removed or changes its meaning.
const JSON_VERSION: u32 = 1;

/// The formats that most commands have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
}

/// Writes a report to stdout, in colour if that is a terminal. A reader that has gone away is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    // Stripped in one piece, since the stream would make a system call for each stretch between two styles.
    let written = match anstream::AutoStream::choice(&std::io::stdout()) {
        anstream::ColorChoice::Never if text.contains('\u{1b}') => {
            std::io::stdout().write_all(anstream::adapter::strip_str(text).to_string().as_bytes())
        }
        anstream::ColorChoice::Never => std::io::stdout().write_all(text.as_bytes()),
        _ => anstream::stdout().write_all(text.as_bytes()),
    };
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a JSON document to stdout, with its `version` first.
pub fn print_json(body: &impl Serialize) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        body: T,
    }
    print(&json_text(&Versioned { version: JSON_VERSION, body })?)
}

/// Pretty JSON that is safe to show: JSON itself lets DEL and the C1 controls through.
pub fn json_text(value: &impl Serialize) -> anyhow::Result<String> {
    let text = serde_json::to_string_pretty(value)? + "\n";
    Ok(escape(&text, |it| it != '\n', |it| format!("\\u{:04x}", u32::from(it))))
}

/// Writes an error and its causes to stderr.
pub fn complain(error: &anyhow::Error) {
    let message = indented(&format!("{error:#}"), "");
    // With no stderr there is nobody left to tell.
    let _ = write!(anstream::stderr(), "{BAD}error{BAD:#}: {message}");
}

/// Someone else's text as one line, with every control character spelt out.
pub fn line(text: &str) -> String {
    escape(text, |_| true, |it| it.escape_default().to_string())
}

/// Like [`line`], cut to at most `width` characters.
pub fn brief(text: &str, width: usize) -> String {
    let shown = line(&text.trim().chars().take(width + 1).collect::<String>());
    if shown.chars().count() <= width { shown } else { shown.chars().take(width - 1).chain(['…']).collect() }
}

/// Someone else's text as whole lines, each after `prefix`.
pub fn indented(text: &str, prefix: &str) -> String {
    text.lines().map(|each| format!("{prefix}{}\n", line(&each.replace('\t', "    ")))).collect()
}

/// Respells control characters, and those that reorder text, where `chosen` says so.
fn escape(text: &str, chosen: fn(char) -> bool, spell: fn(char) -> String) -> String {
    let is_unsafe =
        |it: char| (it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')) && chosen(it);
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) { safe.push_str(&spell(character)) } else { safe.push(character) }
    }
    safe
}

/// A path as JSON documents give it: relative to the working directory if it is below that, with forward slashes.
pub fn relative(path: &Path, environment: &Environment) -> String {
    let text = path.strip_prefix(&environment.current_dir).unwrap_or(path).to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

/// A path for a person: like [`relative`], with `~` for the home folder, and safe to print.
pub fn shown_path(path: &Path, environment: &Environment) -> String {
    match environment.home().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) if !path.starts_with(&environment.current_dir) => line(&format!("~/{}", rest.display())),
        _ => line(&relative(path, environment)),
    }
}

/// `path:line:column`, safe to print.
pub fn shown_location(location: &Location, environment: &Environment) -> String {
    format!("{}:{}:{}", shown_path(location.path(), environment), location.line(), location.column())
}

/// A bar on stderr that shows once a run has taken a second, if that is a terminal, and goes when it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// `what` names the things that are counted, in the plural.
    pub fn new(total: usize, what: &'static str) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(Some(total as u64), ProgressDrawTarget::hidden())
            .with_style(style)
            .with_message(what);
        let pending = bar.downgrade();
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_secs(1));
            if let Some(bar) = pending.upgrade() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.tick();
            }
        });
        Self(bar)
    }

    /// One more is done.
    pub fn step(&self) {
        self.0.inc(1);
    }
}

/// The bar's estimate is this program's only use of the C maths library. With `pow` defined here that library is not
/// loaded, which is a twentieth of the time of `gate`.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[allow(unsafe_code, reason = "it takes the place of a C function, with the same signature and meaning")]
#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
