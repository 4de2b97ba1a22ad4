//! The part of a cell that runs inside it.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use hookproof_engine::{Completion, Ending, Host, Runner};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::link::{Job, Link};

/// The hidden command under which the binary must call [`serve_cell`].
pub const CELL_COMMAND: &str = "__cell";

/// What a cell's processes can connect to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Network {
    None,
    Loopback,
}

/// Why this program was started again.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Stage {
    /// To mount overlays for a bubblewrap that cannot, and then become the rest of the command line.
    Mount(Vec<PathBuf>),
    /// To run jobs.
    Serve {
        network: Network,
        /// The places whose file systems take everything that is written.
        watched: Vec<PathBuf>,
        /// Set where the process has to wall itself in.
        landlock: Option<Walls>,
    },
}

/// What Landlock is to enforce.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Walls {
    pub writable: PathBuf,
    pub hidden: Vec<PathBuf>,
}

impl Stage {
    /// The command line that starts it.
    pub fn words(&self) -> io::Result<Vec<OsString>> {
        Ok(vec![std::env::current_exe()?.into(), CELL_COMMAND.into(), serde_json::to_string(self)?.into()])
    }
}

/// Acts as a cell, given the arguments after [`CELL_COMMAND`], until the program that started it has gone.
pub fn serve_cell(args: &[OsString]) -> io::Result<()> {
    match serde_json::from_str(args.first().and_then(|it| it.to_str()).unwrap_or_default())? {
        #[cfg(target_os = "linux")]
        Stage::Mount(dirs) => super::kernel::mount_overlays_and_become(&dirs, &args[1..]),
        #[cfg(target_os = "linux")]
        Stage::Serve { network, watched, landlock } => {
            super::kernel::confine(network, landlock.as_ref())?;
            let at_start = super::kernel::usage(&watched);
            serve(move || super::kernel::usage(&watched) == at_start && !super::kernel::has_children());
            super::kernel::end_children();
            Ok(())
        }
        #[cfg(not(target_os = "linux"))]
        Stage::Serve { landlock: None, .. } => {
            serve(|| true);
            Ok(())
        }
        #[cfg(not(target_os = "linux"))]
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

fn serve(is_clean: impl Fn() -> bool + Send + Sync + 'static) {
    Link::new(io::stdout()).listen(io::stdin(), move |link, job| match job {
        Job::Process(spawn) => json!(Host.process(spawn.into())),
        Job::Session(session) => {
            let link = Arc::clone(link);
            let lost = |error: io::Error| Completion::of(Ending::Unknown(error.to_string()));
            json!(session.drive(Arc::new(move |request| link.ask(Job::Request(request)).unwrap_or_else(lost))))
        }
        Job::IsClean => is_clean().into(),
        Job::Request(_) => Value::Null,
    });
}
