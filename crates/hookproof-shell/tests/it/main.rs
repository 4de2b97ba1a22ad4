//! Tests of the public interface.

mod launchers;
mod syntax;
