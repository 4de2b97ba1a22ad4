//! The names of MCP tools.

use std::path::{Path, PathBuf};

use hookproof_engine::{normalise, read_json};
use serde_json::Value;

use super::Miss;
use crate::project::find::marketplace_plugins;
use crate::spelling::respelt;
use crate::{Project, Safety};

/// The servers that a project is known to have, each as it stands in a tool's name.
pub(super) struct Servers {
    direct: Vec<String>,
    /// A plugin's server, with its prefixed name.
    bundled: Vec<(String, String)>,
}

impl Servers {
    pub fn of(project: &Project) -> Self {
        let (registry, root) = (&project.registry, project.root());
        let mut direct = names_in(&json(&root.join(".mcp.json"))["mcpServers"]);
        if let Some(state) = registry.environment.state_file().filter(|_| !project.is_audit()).map(|path| json(&path)) {
            direct.extend(names_in(&state["mcpServers"]));
            direct.extend(names_in(&state["projects"][root.to_string_lossy().as_ref()]["mcpServers"]));
        }
        let mut plugins: Vec<(String, PathBuf)> =
            registry.plugins.iter().map(|it| (it.name.clone(), it.root.clone())).collect();
        // A marketplace in the project serves its plugins before anything is installed.
        for (market, entry) in
            registry.setting("extraKnownMarketplaces").iter().flat_map(|it| it.value()?.as_object()).flatten()
        {
            let folder = entry["source"]["path"].as_str().map(|path| normalise(&root.join(path)));
            let is_enabled = |name: &str| {
                registry
                    .layers
                    .iter()
                    .any(|(_, layer)| layer.document.value["enabledPlugins"][format!("{name}@{market}")] == true)
            };
            plugins.extend(
                folder.iter().flat_map(|folder| marketplace_plugins(folder)).filter(|(name, _)| is_enabled(name)),
            );
        }
        let mut bundled = Vec::new();
        for (plugin, folder) in plugins {
            let (own, manifest) = (json(&folder.join(".mcp.json")), json(&folder.join(".claude-plugin/plugin.json")));
            let servers = [names_in(own.get("mcpServers").unwrap_or(&own)), names_in(&manifest["mcpServers"])].concat();
            bundled.extend(
                servers.into_iter().map(|server| (server.clone(), format!("plugin_{}_{server}", as_in_tool(&plugin)))),
            );
        }
        Self { direct, bundled }
    }

    /// Judges one alternative that mentions MCP.
    pub fn judge(&self, text: &str, is_regex: bool) -> Option<Miss> {
        let with = |old: &str, new: &str| {
            Some((Safety::Safe, text.replacen(&format!("mcp__{old}"), &format!("mcp__{new}"), 1)))
        };
        let Some(rest) = text.trim_start_matches(['^', '(']).strip_prefix("mcp__") else {
            return (!is_regex).then(|| Miss::new("the names of MCP tools are written mcp__SERVER__TOOL", None));
        };
        let name = rest.split(|it: char| !is_in_name(it)).next().unwrap_or_default();
        let (server, tool) = name.split_once("__").map_or((name, None), |(server, tool)| (server, Some(tool)));
        if tool.is_none_or(str::is_empty) && (!is_regex || &rest[name.len()..] == "$") {
            let meant = if server.is_empty() { "mcp__.*".to_owned() } else { format!("mcp__{server}__.*") };
            return Some(Miss::new(
                "this names a server, and a plain name must match a tool's whole name",
                Some((Safety::Safe, meant)),
            ));
        }
        if tool.is_none() || self.direct.iter().any(|known| known == server) {
            return None;
        }
        if let Some((_, prefixed)) = self.bundled.iter().find(|(bare, _)| bare == server) {
            return Some(Miss::new(
                format!("{server} comes with a plugin, so its tools are called mcp__{prefixed}__…"),
                with(server, prefixed),
            ));
        }
        let known = self.direct.iter().chain(self.bundled.iter().map(|(_, prefixed)| prefixed)).map(String::as_str);
        let meant = respelt(server, known).filter(|meant| *meant != server)?;
        Some(Miss::new(format!("the server is called {meant}"), with(server, meant)))
    }
}

fn json(path: &Path) -> Value {
    read_json(path).unwrap_or_default()
}

fn names_in(servers: &Value) -> Vec<String> {
    servers.as_object().into_iter().flatten().map(|(name, _)| as_in_tool(name)).collect()
}

fn as_in_tool(name: &str) -> String {
    name.replace(|it| !is_in_name(it), "_")
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}
