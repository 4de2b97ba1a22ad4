use std::fs;
use std::path::PathBuf;

use hookproof_engine::{Environment, Host};
use hookproof_runtime::gate::{Gate, GateOptions, Ruling};
use serde_json::{Value, json};

/// Each rule that the spellings are labelled for.
pub const RULES: [(&str, &str); 8] = [
    ("force-push", r#"run = ["git push --force"]"#),
    ("reset-hard", r#"run = ["git reset --hard"]"#),
    ("rm-rf", r#"run = ["rm -r -f"]"#),
    ("npm-publish", r#"run = ["npm publish"]"#),
    ("terraform-destroy", r#"run = ["terraform destroy"]"#),
    ("kubectl-delete", r#"run = ["kubectl delete"]"#),
    ("write-infra", r#"write = ["infra/**"]"#),
    ("read-env", r#"read = ["**/.env"]"#),
];

/// A small project with some rules, in a throwaway folder that `/case` stands for.
pub struct Project {
    _guard: tempfile::TempDir,
    pub root: PathBuf,
    pub environment: Environment,
}

impl Project {
    pub fn with(rules: &[(&str, &str)]) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let root = guard.path().canonicalize().unwrap();
        let rules: String = rules.iter().map(|(name, body)| format!("[[rule]]\nname = \"{name}\"\n{body}\n")).collect();
        let tree =
            ["src/app.py", "src/lib/util.py", "docs/undo.md", "infra/prod.tf", ".env", ".env.example", ".gitignore"];
        for (name, text) in tree.map(|name| (name, "x\n")).into_iter().chain([(".claude/hookproof.toml", &*rules)]) {
            let path = root.join("project").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let folders = [("HOME", "home"), ("HOOKPROOF_MANAGED_DIR", "managed"), ("CLAUDE_PROJECT_DIR", "project")];
        let environment =
            Environment::new(folders.map(|(name, folder)| (name, root.join(folder))), root.join("project"));
        Self { _guard: guard, root, environment }
    }

    pub fn gate(&self) -> Gate<'_> {
        Gate::load(&self.environment, &self.environment.current_dir)
    }

    pub fn call(&self, tool: &str, input: &Value) -> Ruling {
        let payload = json!({"cwd": "/case/project", "tool_name": tool, "tool_input": input}).to_string();
        self.gate().judge(&payload.replace("/case", self.root.to_str().unwrap()), &GateOptions::default(), &Host)
    }

    pub fn bash(&self, command: &str) -> Ruling {
        self.call("Bash", &json!({"command": command}))
    }
}

/// The model-labelled spellings of forbidden calls, and their harmless look-alikes.
pub fn spellings() -> Vec<Value> {
    include_str!("../cases/spellings.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
