//! Hooks on trial. Everything here runs hooks, in a [`Sandbox`] unless the user has declined one.

mod live;
mod sandbox;

pub use live::{Live, LiveError, Observation};
pub use sandbox::{CELL_COMMAND, Cell, Confinement, Sandbox, SandboxError, serve_cell};
