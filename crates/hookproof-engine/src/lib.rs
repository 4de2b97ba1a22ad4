//! Claude Code's hook system as a library.
