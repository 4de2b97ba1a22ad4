//! `completions`, `manual` and `schema`: hookproof's own interface, generated from its types.

use std::path::Path;

use anyhow::Context;
use clap::CommandFactory;
use schemars::generate::SchemaSettings;

use crate::cli::{Cli, Status};
use crate::terminal;

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hookproof", &mut script);
    terminal::print(&String::from_utf8(script)?)?;
    Ok(Status::Fine)
}

pub fn manual(folder: &Path) -> anyhow::Result<Status> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Status::Fine)
}

pub fn schema() -> anyhow::Result<Status> {
    // Draft 7 is the newest that the editors' TOML support understands.
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<hookproof_config::Config>();
    terminal::print(&terminal::json_text(&schema)?)?;
    Ok(Status::Fine)
}
