//! Telling when a hook's answer may be the sandbox's doing.

use hookproof_engine::{Completion, Ending, FireOptions, Payload, Registry, Trace};

use super::{Cell, Method, Sandbox};

/// What programs print, in lower case, when they have no network.
const OFFLINE: &[&str] = &[
    "network is unreachable",
    "enetunreach",
    "could not resolve host",
    "couldn't connect to server",
    "could not connect to server",
    "temporary failure in name resolution",
    "name or service not known",
    "eai_again",
    "enotfound",
    "enotcached",
    "fetch failed",
    "network connectivity is disabled",
    "network was disabled",
    "error connecting to",
    "cannot connect to the docker daemon",
];

/// What they print when a write is refused by a mount or an overlay.
const READ_ONLY: &[&str] =
    &["read-only file system", "erofs", "value too large for defined data type", "invalid cross-device link"];

/// What they print when Landlock or Seatbelt refuses, which is also what a file without its run bit gives.
const DENIED: &[&str] = &["permission denied", "eacces", "operation not permitted", "eperm"];

impl Sandbox {
    /// [`Registry::fire`] in a cell, with a note on each answer that the sandbox may have changed.
    pub fn fire(&self, cell: &Cell<'_>, registry: &Registry, payload: &Payload, options: &FireOptions) -> Trace {
        let mut trace = registry.fire(payload, cell, options);
        for run in trace.steps.iter_mut().filter_map(|step| step.run.as_mut().ok()) {
            run.answer
                .notes
                .extend(self.suspicion(&run.completion).map(|why| format!("the sandbox may have changed this: {why}")));
        }
        trace
    }

    /// Why the sandbox may have changed this answer, as a clause, if what the hook printed suggests so.
    pub fn suspicion(&self, completion: &Completion) -> Option<String> {
        if !self.confines() {
            return None;
        }
        let start = |text: &str| text.chars().take(20_000).collect::<String>();
        let printed = start(&completion.stderr) + &start(&completion.stdout);
        let lower = printed.to_lowercase();
        // From the start of a word, or ModuleNotFoundError would be taken for ENOTFOUND.
        let has =
            |phrase: &&str| lower.match_indices(phrase).any(|(at, _)| !lower[..at].ends_with(char::is_alphabetic));
        let says = |phrases: &[&str]| phrases.iter().any(has);
        let denies =
            matches!(self.method, Method::Landlock | Method::Seatbelt) && completion.ending != Ending::Exited(126);
        if says(OFFLINE) {
            Some("it tried to use the network, which the sandbox cuts off".to_owned())
        } else if says(READ_ONLY) || denies && says(DENIED) {
            Some("it tried to use a file that the sandbox keeps from it".to_owned())
        } else {
            self.withheld_among(printed.split(|it: char| !it.is_alphanumeric() && it != '_'))
        }
    }

    /// Says so, as a clause, if one of these variables is set here and kept from hooks.
    pub(crate) fn withheld_among<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> Option<String> {
        let name = names.find(|name| self.confines() && self.plan.withheld.iter().any(|it| it == name))?;
        Some(format!("it uses {name}, which the sandbox keeps from it"))
    }
}
