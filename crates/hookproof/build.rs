//! Links the binary so that it starts quickly on Linux.
//!
//! `gate` and `wrap` start on every tool call. A position-independent binary of this size has tens of thousands of
//! pointers to patch at each start, which takes longer than judging the call does.

#![allow(clippy::disallowed_methods, reason = "Cargo talks to a build script through its environment")]

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    // A static build is linked with start files of its own, which this flag does not suit.
    if setting("OS") == "linux" && setting("ENV") == "gnu" && !setting("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, there is one shared library fewer to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
