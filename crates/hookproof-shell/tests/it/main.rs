//! Tests of the public interface.

mod glob;
mod launchers;
mod syntax;
