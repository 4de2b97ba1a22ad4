//! Tests of the public interface.

mod file;
mod settings;
