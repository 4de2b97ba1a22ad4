//! Hooks in the frontmatter of skills, commands and agents.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::table::FileReader;
use super::{Component, ComponentKind, Cost, FlawKind, HoldCause, Origin, Registry, Scope, Standing};
use crate::changes::{AGENT_HOOKS_NEED_TRUST, BOM_IN_COMPONENTS};
use crate::files::{Frontmatter, entries, files_below, repository_root};
use crate::{Encoding, Location, SETTINGS_LIMIT};

impl Registry {
    /// The `.claude` folders whose skills, commands and agents a session has. Unlike settings, these are also looked
    /// for in the parents of the project, up to its repository's root.
    pub(super) fn component_dirs(&self) -> Vec<(Scope, PathBuf)> {
        let project = &self.launch.project_dir;
        let top = repository_root(project).filter(|_| !self.launch.project_only).unwrap_or(project);
        let user = self.user_dir();
        let shared = project.ancestors().take_while(|dir| dir.starts_with(top)).map(|dir| dir.join(".claude"));
        let shared = shared.filter(|dir| Some(dir) != user.as_ref()).map(|dir| (Scope::Project, dir));
        user.clone().map(|dir| (Scope::User, dir)).into_iter().chain(shared).collect()
    }

    /// Reads the `skills`, `commands` and `agents` folders in `dir`.
    pub(super) fn read_components(&mut self, owner: &Origin, dir: &Path) {
        for folder in entries(&dir.join("skills")) {
            self.read_component(owner, ComponentKind::Skill, &folder.join("SKILL.md"));
        }
        for (kind, folder) in [(ComponentKind::Command, "commands"), (ComponentKind::Agent, "agents")] {
            for path in files_below(&dir.join(folder), "md") {
                self.read_component(owner, kind, &path);
            }
        }
    }

    pub(super) fn read_component(&mut self, owner: &Origin, kind: ComponentKind, path: &Path) {
        let Ok(file) = self.environment.read(path, SETTINGS_LIMIT).map(Arc::new) else { return };
        let Some(frontmatter) = Frontmatter::with_hooks(&file) else { return };
        let folder = path.parent().filter(|_| kind == ComponentKind::Skill).map(Path::to_owned);
        let stem = folder.as_deref().map_or(path.file_stem(), Path::file_name).unwrap_or_default().to_string_lossy();
        let name = frontmatter.name.filter(|_| kind == ComponentKind::Agent).unwrap_or_else(|| stem.into_owned());
        let name = owner.plugin.as_ref().map_or(name.clone(), |plugin| format!("{}:{name}", plugin.name));
        let standing = self.component_standing(owner, kind, &name);

        let first_hook = self.hooks.len();
        let origin = Origin { component: Some(Component { kind, name, folder }), ..owner.clone() };
        let mut reader = FileReader::new(self, Arc::new(origin), Cost::DropsHooks);
        let is_marked = file.encoding == Encoding::Utf8Bom && !reader.registry.launch.release.has(BOM_IN_COMPONENTS);
        if frontmatter.starts_late || is_marked {
            let first = if is_marked { "a byte-order mark" } else { "a blank line" };
            let message = format!("frontmatter must be the very first thing in the file, and {first} comes before it");
            reader.flaw(
                FlawKind::Syntax,
                Cost::DropsHooks,
                message,
                Location { file: Arc::clone(&file), span: 0..0 },
                None,
            );
        }
        let root = frontmatter.document.map(|document| document.root());
        match &root {
            Ok(root) if root.document.value["hooks"].is_null() => {}
            Ok(root) => reader.read_table(&root.child("hooks")),
            Err(error) => {
                let message = format!("its `hooks` are not valid YAML: {}", error.message);
                reader.flaw(FlawKind::Syntax, Cost::DropsHooks, message, error.location.clone(), None);
            }
        }
        reader.close(path, root.as_ref().ok());
        self.strike_hooks_from(first_hook, &standing);
    }

    fn component_standing(&self, owner: &Origin, kind: ComponentKind, name: &str) -> Standing {
        let is_agent = kind == ComponentKind::Agent;
        let needs_trust = is_agent && owner.scope == Scope::Project;
        let is_live = if is_agent {
            self.launch.agent.as_deref() == Some(name)
        } else {
            self.launch.skills.iter().any(|it| it == name)
        };
        let cause = match () {
            () if is_agent && owner.scope == Scope::Plugin => HoldCause::PluginAgent,
            () if !self.launch.loads(owner.scope) => HoldCause::SourceLeftOut,
            () if needs_trust && self.lacks_own_trust() && self.launch.release.has(AGENT_HOOKS_NEED_TRUST) => {
                HoldCause::Untrusted
            }
            () if is_live => return Standing::Loaded,
            () => return Standing::Dormant,
        };
        Standing::HeldBack(cause.into())
    }
}
