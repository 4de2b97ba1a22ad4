//! Tests of the real binary, each in a throwaway project with a throwaway home.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod check;
mod conformance;
mod describe;
mod fire;
mod fix;
mod gate;
mod history;
mod init;
mod manual;
mod own_hooks;
mod plugin;
mod prove;
mod sandbox;
mod support;
mod switches;
mod test;
mod wrap;
