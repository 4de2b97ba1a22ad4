//! The deny and ask rules of the settings, which no hook can overrule.

use std::path::PathBuf;

use serde_json::Value;

use super::{Call, Rule};
use crate::{Decision, Place, Registry, Scope};

/// An entry of `permissions.deny` or `permissions.ask`.
#[derive(Debug, Clone)]
pub struct Restriction {
    /// [`Decision::Block`] or [`Decision::Ask`].
    pub decision: Decision,
    /// The rule as written.
    pub rule: String,
    /// Where it is written.
    pub place: Place,
    /// The folder that a leading `/` stands for.
    source: PathBuf,
}

impl Registry {
    /// Every deny rule that counts, then every ask rule.
    pub fn restrictions(&self) -> Vec<Restriction> {
        let managed_only =
            self.managed("allowManagedPermissionRulesOnly").is_some_and(|it| it.value() == Some(&Value::Bool(true)));
        let mut found = Vec::new();
        for (list, decision) in [("deny", Decision::Block), ("ask", Decision::Ask)] {
            for (scope, root) in self.layers.iter().filter(|(scope, _)| !managed_only || *scope == Scope::Managed) {
                let own_folder = root
                    .document
                    .file
                    .path
                    .parent()
                    .filter(|dir| dir.is_absolute() && matches!(scope, Scope::User | Scope::Flag));
                let source = own_folder.unwrap_or(&self.launch.project_dir);
                for place in root.child("permissions").child(list).items() {
                    if let Some(rule) = place.value().and_then(Value::as_str).map(str::to_owned) {
                        found.push(Restriction { decision, rule, place, source: source.to_owned() });
                    }
                }
            }
        }
        found
    }

    /// The strongest rule that applies to a call.
    pub fn restriction_on(&self, call: &Call<'_>) -> Option<Restriction> {
        self.restrictions().into_iter().find(|it| {
            let rule = Rule::parse(&it.rule);
            // Only a rule that denies reading reaches the tools that write.
            let overreaches =
                it.decision == Decision::Ask && rule.tool == "Read" && matches!(call.tool, "Edit" | "Write");
            !overreaches && rule.restricts(call, &it.source, self)
        })
    }
}

impl Restriction {
    /// Whether the call is turned down before any hook sees it. A tool that is denied outright is not even offered to
    /// Claude, and a file tool checks its path while it validates its input.
    pub fn precedes_hooks(&self, call: &Call<'_>) -> bool {
        let is_file_tool = matches!(call.tool, "Read" | "Edit" | "Write");
        self.decision == Decision::Block && (Rule::parse(&self.rule).pattern.is_none() || is_file_tool)
    }
}
