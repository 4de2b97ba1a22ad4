//! A small project in one expression, for the rules' pages and their tests.

use serde_json::{Map, Value};

/// A project with at most one hook, and any other files.
///
/// ```
/// # use hookproof_lint::Example;
/// const BAD: Example = Example::hook("PreToolUse", "Bash").script("guard.sh", "#!/bin/sh\nexit 1\n");
/// assert_eq!(BAD.laid_out()[1].0, ".claude/hooks/guard.sh");
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Example {
    event: Option<(&'static str, &'static str)>,
    script: Option<(&'static str, &'static str)>,
    command: Option<&'static str>,
    fields: &'static str,
    settings: &'static str,
    files: &'static [(&'static str, &'static str)],
}

impl Example {
    /// A project without settings, to be filled with [`Example::files`].
    pub const EMPTY: Self = Self { event: None, script: None, command: None, fields: "", settings: "", files: &[] };
    /// A hook on PreToolUse for Bash.
    pub const BASH: Self = Self::hook("PreToolUse", "Bash");

    /// A hook on this event. An empty matcher is left out.
    pub const fn hook(event: &'static str, matcher: &'static str) -> Self {
        Self { event: Some((event, matcher)), ..Self::EMPTY }
    }

    /// Its script in `.claude/hooks`. Unless there is a [`Example::command`], it is started as its extension suggests.
    pub const fn script(self, name: &'static str, text: &'static str) -> Self {
        Self { script: Some((name, text)), ..self }
    }

    /// Its `command`.
    pub const fn command(self, command: &'static str) -> Self {
        Self { command: Some(command), ..self }
    }

    /// More fields of its handler, as in `"async": true`.
    pub const fn fields(self, fields: &'static str) -> Self {
        Self { fields, ..self }
    }

    /// More top-level settings, as in `"env": {}`.
    pub const fn settings(self, settings: &'static str) -> Self {
        Self { settings, ..self }
    }

    /// More files, by their paths in the project or, after `~/`, in the home folder.
    pub const fn files(self, files: &'static [(&'static str, &'static str)]) -> Self {
        Self { files, ..self }
    }

    /// Every file with its path. One that starts with `#!` is meant to have its run bit.
    pub fn laid_out(&self) -> Vec<(String, String)> {
        let settings = self.event.map(|hook| (".claude/settings.json".to_owned(), self.json(hook)));
        let script = self.script.map(|(name, text)| (format!(".claude/hooks/{name}"), text.to_owned()));
        let others = self.files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned()));
        settings.into_iter().chain(script).chain(others).collect()
    }

    fn json(&self, (event, matcher): (&str, &str)) -> String {
        let members = |text: &str| -> Map<String, Value> {
            serde_json::from_str(&format!("{{{text}}}")).expect("an example's fields are JSON")
        };
        let mut handler = members(r#""type": "command""#);
        let command = self.command.map(str::to_owned).or_else(|| Some(usual_command(self.script?.0)));
        handler.extend(command.map(|command| ("command".to_owned(), command.into())));
        handler.extend(members(self.fields));
        let handler: Vec<_> = handler.iter().map(|(key, value)| format!("\"{key}\": {value}")).collect();
        let matcher =
            if matcher.is_empty() { String::new() } else { format!("\"matcher\": {}, ", Value::from(matcher)) };
        let settings = if self.settings.is_empty() { String::new() } else { format!("{},\n ", self.settings) };
        // Laid out tightly, since a page shows it twice.
        let handler = handler.join(", ");
        format!("{{{settings}\"hooks\": {{\"{event}\": [{{{matcher}\"hooks\": [\n  {{{handler}}}\n]}}]}}}}\n")
    }

    /// Whether its settings do nothing but start its script on PreToolUse for Bash.
    pub(crate) fn is_usual(&self) -> bool {
        self.event == Self::BASH.event && self.command.is_none() && self.fields.is_empty() && self.settings.is_empty()
    }
}

fn usual_command(name: &str) -> String {
    let interpreter = match name.rsplit('.').next() {
        Some("py") => "python3 ",
        Some("js" | "cjs" | "mjs" | "ts") => "node ",
        _ => "",
    };
    format!("{interpreter}\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/{name}")
}
