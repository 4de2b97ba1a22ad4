//! Running other people's scripts so that they reach nothing and leave nothing.
//!
//! A [`Sandbox`] hands out [`Cell`]s. A cell is one throwaway view of the machine, with a copy of this program inside
//! that starts the hooks, so they get the sockets and sessions that the engine gives them anywhere else.

mod bubblewrap;
mod cell;
mod copy;
mod inside;
#[cfg(target_os = "linux")]
mod kernel;
mod link;
mod plan;
mod props;
mod seatbelt;
mod suspicion;

use std::io;
use std::sync::{Mutex, PoisonError};

use hookproof_engine::{Completion, Environment, HttpRequest, Platform, Process, Registry, Runner};

pub use cell::Cell;
pub use inside::{CELL_COMMAND, serve_cell};
pub(crate) use plan::{Address, holds_credential};
pub(crate) use props::symlink;

use bubblewrap::{Bubblewrap, Overlay};
use cell::Room;
use inside::Network;
use plan::Plan;
use props::Props;

/// Names the one method to use, where the first that works would otherwise be taken.
const METHOD_VARIABLE: &str = "HOOKPROOF_SANDBOX";

/// Whether hooks are confined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    /// They are, or nothing is run.
    Required,
    /// They run as Claude Code would run them. That is the user's choice to make.
    Off,
}

/// Why hooks cannot be run.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// Nothing on this machine can confine a process.
    #[error("there is no sandbox to run hooks in{tried}\n{advice}, or pass --no-sandbox to run them unconfined")]
    Unavailable {
        /// What each method failed with, a line for each.
        tried: String,
        /// How to get one.
        advice: &'static str,
    },
    /// A method that worked before has failed, or the temporary folder has.
    #[error("the sandbox failed: {0}")]
    Failed(#[from] io::Error),
}

/// How a cell is walled in.
#[derive(Debug, Clone)]
enum Method {
    Bubblewrap(Bubblewrap),
    Landlock,
    Seatbelt,
    Unconfined,
}

impl Method {
    fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(Bubblewrap { overlay: Some(Overlay::BuiltIn), .. }) => "bubblewrap",
            Self::Bubblewrap(Bubblewrap { overlay: Some(Overlay::Own), .. }) => "bubblewrap-mount",
            Self::Bubblewrap(Bubblewrap { overlay: None, .. }) => "bubblewrap-copy",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::Unconfined => "none",
        }
    }

    /// The methods worth trying on this machine, the best first.
    fn candidates(registry: &Registry, plan: &Plan) -> Vec<Self> {
        match registry.environment.platform {
            Platform::Linux => Bubblewrap::candidates(plan).map(Self::Bubblewrap).chain([Self::Landlock]).collect(),
            Platform::MacOs => vec![Self::Seatbelt],
            Platform::Windows => Vec::new(),
        }
    }
}

/// Where one project's hooks are run. As a [`Runner`], it gives each process a view of its own.
pub struct Sandbox {
    method: Method,
    plan: Plan,
    /// Rooms in which nothing has been written. Building one takes longer than most hooks do.
    spare: Mutex<Vec<Room>>,
    pub(crate) props: Props,
}

impl Sandbox {
    /// Finds a method that works here, by starting a cell with it. `environment` is this program's own, without the
    /// settings' `env`: a project has no say in how its hooks are confined.
    pub fn open(
        environment: &Environment,
        registry: &Registry,
        confinement: Confinement,
    ) -> Result<Self, SandboxError> {
        let props = Props::new()?;
        let plan = Plan::new(environment, registry, props.path());
        if confinement == Confinement::Off {
            return Ok(Self { method: Method::Unconfined, plan, spare: Mutex::default(), props });
        }
        let chosen = environment.var(METHOD_VARIABLE);
        let mut failures: Vec<String> = Vec::new();
        for method in Method::candidates(registry, &plan) {
            if chosen.is_some_and(|name| name != method.name()) {
                continue;
            }
            match Room::build(&method, &plan, Network::None) {
                Ok(room) => return Ok(Self { method, plan, spare: Mutex::new(vec![room]), props }),
                Err(error) => failures.push(format!("\n  {}: {error}", method.name())),
            }
        }
        failures.dedup();
        if let Some(name) = chosen.filter(|_| failures.is_empty()) {
            failures.push(format!("\n  {METHOD_VARIABLE} is {name}, and there is no such method here"));
        }
        let advice = match registry.environment.platform {
            Platform::Linux => {
                "Install bubblewrap (apt install bubblewrap, dnf install bubblewrap) and allow it user namespaces"
            }
            Platform::MacOs => "Run hookproof outside any other sandbox, since macOS does not nest them",
            Platform::Windows => "Run hookproof under WSL with bubblewrap installed",
        };
        Err(SandboxError::Unavailable { tried: failures.concat(), advice })
    }

    /// The method's name, as `HOOKPROOF_SANDBOX` takes it; `none` when hooks are not confined.
    pub fn name(&self) -> &'static str {
        self.method.name()
    }

    /// Whether hooks are confined.
    pub fn confines(&self) -> bool {
        !matches!(self.method, Method::Unconfined)
    }

    /// A fresh view, in which each process sees what the ones before it wrote.
    pub fn cell(&self) -> Result<Cell<'_>, SandboxError> {
        if !self.confines() {
            return Ok(Cell::new(self, Room::host(), false));
        }
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let room = spare.map_or_else(|| Room::build(&self.method, &self.plan, Network::None), Ok)?;
        Ok(Cell::new(self, room, true))
    }

    /// Like [`Sandbox::cell`], and apart from the real project even when hooks are not confined.
    pub(crate) fn private_cell(&self) -> Result<Cell<'_>, SandboxError> {
        if self.confines() {
            self.cell()
        } else {
            Ok(Cell::new(self, Room::build(&self.method, &self.plan, Network::None)?, false))
        }
    }

    /// A cell in which Claude Code can reach a scripted model.
    pub(crate) fn live_cell(&self, private: bool) -> Result<Cell<'_>, SandboxError> {
        match self.method {
            Method::Unconfined if !private => self.cell(),
            _ => Ok(Cell::new(self, Room::build(&self.method, &self.plan, Network::Loopback)?, false)),
        }
    }

    /// Landlock has no loopback of its own to offer: a port that it opens is open on every host.
    pub(crate) fn can_hold_live(&self) -> bool {
        !matches!(self.method, Method::Landlock)
    }

    fn in_own_cell(&self, work: impl FnOnce(&Cell<'_>) -> Completion) -> Completion {
        self.cell().map_or_else(|error| cell::failed(&error), |cell| work(&cell))
    }
}

impl Runner for Sandbox {
    fn process(&self, process: Process) -> Completion {
        self.in_own_cell(|cell| cell.process(process))
    }

    fn request(&self, request: HttpRequest) -> Completion {
        self.plan.request(request, self.confines())
    }
}
