//! Which fields a hook's payload has, and which one a wrong name may mean.

use hookproof_engine::{Availability, COMMON_PAYLOAD_FIELDS, Event, MatcherKind, TOOLS, Tool};
use hookproof_script::FieldRead;

use crate::Target;
use crate::spelling::nearest;

/// What people call each field, in lower case and without separators.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("tool_name", &["tool", "name", "tooltype"]),
    ("tool_input", &["input", "parameters", "params", "args", "arguments", "toolargs", "toolparams", "toolparameters"]),
    ("tool_response", &["toolresult", "tooloutput", "result", "output", "response"]),
    ("prompt", &["userprompt", "usermessage", "userinput", "message", "text", "content", "input", "query"]),
    ("hook_event_name", &["event", "eventname", "eventtype", "hookevent", "hookname", "hooktype"]),
    ("stop_hook_active", &["hookactive", "stopactive"]),
    ("last_assistant_message", &["lastmessage", "assistantmessage", "response"]),
    ("cwd", &["workingdirectory", "projectdir"]),
    ("command", &["cmd", "commandline", "bashcommand", "shellcommand", "script"]),
    ("file_path", &["path", "file", "filename", "targetfile", "targetpath"]),
    ("content", &["contents", "text", "newcontent", "filetext", "filecontent"]),
    ("new_string", &["newstr", "newtext", "replacement"]),
    ("old_string", &["oldstr", "oldtext"]),
    ("subagent_type", &["agenttype", "agent", "subagent"]),
];

/// The one of these fields that a key may mean.
fn meant<'a>(key: &str, fields: &[&'a str]) -> Option<&'a str> {
    let letters = key.to_lowercase().replace(['_', '-'], "");
    let is_other_name =
        |field: &&str| OTHER_NAMES.iter().any(|(own, names)| own == field && names.contains(&&*letters));
    fields.iter().copied().find(is_other_name).or_else(|| nearest(key, fields.iter().copied()))
}

/// Whether an event sends a top-level field.
pub(crate) fn sends(event: Event, key: &str) -> bool {
    COMMON_PAYLOAD_FIELDS.contains(&key) || event.spec().payload.iter().any(|field| field.name == key)
}

impl Target<'_> {
    /// The built-in tools that reach the hook.
    pub(crate) fn matched_tools(&self) -> impl Iterator<Item = &'static Tool> + Clone {
        TOOLS.iter().filter(|tool| self.hook.event.is_tool_event() && self.hook.matcher.matches(tool.name))
    }

    /// The tools whose input a read may see, unless some of them are tools whose input is not known.
    pub(crate) fn tools_at(&self, read: &FieldRead) -> Option<Vec<&'static Tool>> {
        let matcher = &self.hook.matcher;
        let tools: Vec<_> = match (&read.tool, matcher.kind()) {
            (Some(name), _) => vec![Tool::named(name)?],
            (_, MatcherKind::Names(names)) if names.iter().all(|name| !name.starts_with("mcp_")) => {
                self.matched_tools().collect()
            }
            (_, MatcherKind::Regex) if !matcher.text()?.contains("mcp") && !matcher.matches("mcp__server__tool") => {
                self.matched_tools().collect()
            }
            _ => return None,
        };
        let is_known = |tool: &&Tool| !tool.input.is_empty() || tool.availability == Availability::Retired;
        Some(tools).filter(|tools| !tools.is_empty() && tools.iter().all(is_known))
    }

    fn input_fields(&self, read: &FieldRead) -> Vec<&'static str> {
        let tools = self.tools_at(read).unwrap_or_else(|| self.matched_tools().collect());
        tools.iter().flat_map(|tool| tool.input).map(|field| field.name).collect()
    }

    /// Whether the payload can have this field. Where that is not known, it can.
    pub(crate) fn is_sent(&self, read: &FieldRead) -> bool {
        let mut keys = read.field.split('.');
        let (Some(top), inner) = (keys.next(), keys.next()) else { return true };
        let is_bash = || self.tools_at(read).is_some_and(|tools| tools.iter().all(|tool| tool.name == "Bash"));
        sends(self.hook.event, top)
            && match (top, inner) {
                ("tool_input", Some(key)) => {
                    let fields = self.input_fields(read);
                    // An MCP tool may have any field, but one that is a built-in's misspelt is no such tool's.
                    fields.contains(&key)
                        || (self.tools_at(read).is_none()
                            && !matches!(meant(key, &fields), Some("command" | "file_path")))
                }
                ("tool_response", Some("exit_code" | "exitCode" | "returncode" | "output" | "success")) => !is_bash(),
                ("tool_name" | "prompt", Some(_)) => false,
                _ => true,
            }
    }

    /// The field that a read of one that is not sent may mean.
    pub(crate) fn meant_field(&self, read: &FieldRead) -> Option<String> {
        let in_input = |key| meant(key, &self.input_fields(read)).map(|field| format!("tool_input.{field}"));
        match read.field.split_once('.') {
            Some(("tool_input", key)) => in_input(key),
            Some(_) => None,
            None if read.field == "name" && self.hook.event.is_tool_event() => Some("tool_name".to_owned()),
            None => {
                let own = self.hook.event.spec().payload.iter().map(|field| field.name);
                let top: Vec<_> = own.chain(COMMON_PAYLOAD_FIELDS.iter().copied()).collect();
                // Among all the tools, some field has nearly any name.
                let is_likely = |field: &String| {
                    self.tools_at(read).is_some()
                        || ["command", "file_path", "content"].iter().any(|name| field.ends_with(name))
                };
                meant(&read.field, &top).map(str::to_owned).or_else(|| in_input(&read.field).filter(is_likely))
            }
        }
    }
}
