//! Tests that need thousands of calls, and so run in this process. The CLI's tests cover the real binary.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod journal;
mod properties;
mod spellings;
mod support;
