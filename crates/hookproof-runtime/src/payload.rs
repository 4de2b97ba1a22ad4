//! The few fields of a payload that `gate` and `wrap` need. The rest, which may be megabytes, is skipped unread.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use hookproof_engine::{Environment, Tool};
use hookproof_shell::{Context, Dialect, Effects, paths};
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::journal::{Entry, Writer};

/// The largest payload that is read.
pub const MAX_PAYLOAD: u64 = 256 << 20;

/// A JSON object whose values are decoded on demand.
#[derive(Default)]
pub(crate) struct Fields<'a> {
    values: BTreeMap<String, &'a RawValue>,
    /// Opened in the same pass as the payload, since it is where the megabytes are.
    pub tool_input: Option<Box<Self>>,
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == "tool_input" {
                let values = map.next_value::<Option<_>>()?;
                self.tool_input = values.map(|values| Box::new(Self { values, tool_input: None }));
            } else {
                self.values.insert(name, map.next_value()?);
            }
        }
        Ok(self)
    }
}

/// JavaScript can cut an emoji in half, and a Rust string cannot hold the half, so text is read as bytes.
struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), str::to_owned))
    }
}

impl<'a> Fields<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let fields = deserializer.deserialize_map(Self::default())?;
        deserializer.end().map(|()| fields)
    }

    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.values.get(name).map(|value| value.get())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        serde_json::Deserializer::from_str(self.raw(name)?).deserialize_bytes(LossyText).ok()
    }

    /// The folder that Claude has moved to, parted by `/`.
    pub fn directory(&self, environment: &Environment) -> String {
        let own = environment.current_dir.to_string_lossy().replace('\\', "/");
        paths::normalize(&paths::absolute(&own, &self.text("cwd").unwrap_or_default()))
    }

    /// The folder that the session was started in.
    pub fn project(&self, environment: &Environment) -> PathBuf {
        let named = environment.var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        environment.absolute(named.or_else(|| self.text("cwd").map(PathBuf::from)).unwrap_or_default())
    }

    /// The prompt, or the command or path of the call.
    pub fn subject(&self) -> Option<String> {
        self.text("prompt").or_else(|| self.tool_input.as_ref()?.text(Tool::named(&self.text("tool_name")?)?.primary?))
    }

    /// A journal entry that says which event this payload is.
    pub fn entry(&self, by: Writer, environment: &Environment, keeps_text: bool) -> Entry {
        Entry {
            text: keeps_text.then(|| self.subject()).flatten(),
            event: self.text("hook_event_name"),
            project: environment.var("CLAUDE_PROJECT_DIR").map(str::to_owned).or_else(|| self.text("cwd")),
            session: self.text("session_id"),
            tool_use_id: self.text("tool_use_id"),
            tool: self.text("tool_name"),
            ..Entry::new(by, environment)
        }
    }
}

/// What a shell tool's command would do.
pub(crate) fn effects_of(tool: &str, command: &str, directory: &str, environment: &Environment) -> Effects {
    let variable = |name: &str| match name {
        "HOME" => environment.home().map(|home| home.to_string_lossy().into_owned()),
        _ => environment.var(name).map(str::to_owned),
    };
    let dialect = if tool == "PowerShell" { Dialect::PowerShell } else { Dialect::Bash };
    hookproof_shell::effects(command, dialect, &Context { directory, variable: &variable })
}
