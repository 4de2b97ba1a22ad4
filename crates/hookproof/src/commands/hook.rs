//! `gate` and `wrap` as Claude Code runs them: before any other set-up, and with exit 2 for every failure of their own.

use std::ffi::OsString;
use std::io::{IsTerminal, Read, Write};
use std::panic;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use hookproof_engine::{Action, Environment, Event, SourceFile};
use hookproof_runtime::gate::{self, GateOptions};
use hookproof_runtime::wrap::{self, WrapOptions};
use hookproof_runtime::{MAX_PAYLOAD, Reply};

/// Runs as a hook if the arguments ask for that. Help, and `wrap install`, are left to the ordinary command line.
pub fn run_if_meant(args: &[OsString]) -> Option<ExitCode> {
    let (directory, args) = match args.get(1..)? {
        [flag, directory, rest @ ..] if flag == "-C" => (Some(Path::new(directory)), rest),
        all => (None, all),
    };
    let mut own = args.iter().take_while(|word| *word != "--");
    let is_gate = match own.next()?.to_str()? {
        "gate" => true,
        "wrap" if !args.get(1).is_some_and(|word| word == "install" || word == "uninstall") => false,
        _ => return None,
    };
    if own.clone().any(|word| word == "-h" || word == "--help") {
        return None;
    }
    let is_observer = !is_gate && own.clone().any(|word| word == "--observer") && own.all(|word| word != "--gate");
    let attempt = panic::catch_unwind(|| answer(is_gate, args, directory));
    let reply =
        attempt.unwrap_or_else(|_| Err("it crashed, which is a bug in hookproof".to_owned())).unwrap_or_else(|cause| {
            let reply = Reply::block(&format!("hookproof {} failed: {}", args[0].display(), cause.trim_end()));
            Reply { status: if is_observer { 1 } else { reply.status }, ..reply }
        });
    let _ = std::io::stderr().write_all(&reply.stderr);
    let mut stdout = std::io::stdout();
    // An `ask` that was not delivered would be taken for a pass.
    let is_lost = stdout.write_all(&reply.stdout).and_then(|()| stdout.flush()).is_err() && is_gate;
    Some(ExitCode::from(if is_lost { 2 } else { reply.status }))
}

fn answer(is_gate: bool, args: &[OsString], directory: Option<&Path>) -> Result<Reply, String> {
    let usage = |error: clap::Error| error.to_string().trim_start_matches("error: ").to_owned();
    let mut environment = Environment::of_this_process().map_err(|error| format!("no working directory: {error}"))?;
    environment.current_dir = environment.absolute(directory.unwrap_or(Path::new("")));
    if is_gate {
        let options = GateOptions::try_parse_from(args).map_err(usage)?;
        let text = String::from_utf8(payload()?).map_err(std::string::FromUtf8Error::into_bytes);
        let text = text.unwrap_or_else(|bytes| SourceFile::decode("", &bytes).text);
        Ok(gate::run(&options, text.trim_start_matches('\u{feff}'), &environment))
    } else {
        let options = WrapOptions::try_parse_from(args).map_err(usage)?;
        let means_to_refuse = |event: Event, action: Action, project: &Path| {
            super::wrap::means_to_refuse(event, action, project, &environment)
        };
        Ok(wrap::run(&options, &payload()?, &environment, &mut std::io::stdout(), &means_to_refuse))
    }
}

fn payload() -> Result<Vec<u8>, String> {
    if std::io::stdin().is_terminal() {
        return Err(
            "it is a hook, and reads Claude Code's payload on stdin; to try it, use `hookproof fire`".to_owned()
        );
    }
    let mut bytes = Vec::with_capacity(1 << 14);
    std::io::stdin().take(MAX_PAYLOAD + 1).read_to_end(&mut bytes).map_err(|error| format!("stdin: {error}"))?;
    if bytes.len() as u64 > MAX_PAYLOAD {
        return Err(format!("the payload is larger than {} MiB", MAX_PAYLOAD >> 20));
    }
    Ok(bytes)
}
