//! The flag of every command that runs hooks.

use hookproof_engine::{Environment, Registry};
use hookproof_trial::{Confinement, Sandbox};

#[derive(Debug, Clone, clap::Args)]
pub struct SandboxArgs {
    /// Run the hooks unconfined, as Claude Code does
    #[arg(long)]
    no_sandbox: bool,
}

impl SandboxArgs {
    /// Where this registry's hooks are to be run. `environment` is the command's own.
    pub fn open(&self, environment: &Environment, registry: &Registry) -> anyhow::Result<Sandbox> {
        let confinement = if self.no_sandbox { Confinement::Off } else { Confinement::Required };
        Ok(Sandbox::open(environment, registry, confinement)?)
    }
}
