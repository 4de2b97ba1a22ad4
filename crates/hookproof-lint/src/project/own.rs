//! hookproof's own hooks: `gate`, whose script is its rules, and `wrap`, which mends some faults of the hook inside.

use hookproof_runtime::OwnHook;
use hookproof_runtime::gate::Gate;

use crate::{Finding, Project, Severity, Target};

/// The faults that the wrapper makes up for round any hook, and those that it does round a gate.
const MENDED: [&str; 2] = ["stop-loop", "stop-cap-off"];
const MENDED_IN_GATES: [&str; 5] =
    ["stdout-noise", "refusal-exit-code", "uncaught-error", "gate-fails-open", "prompt-erased"];

impl Project {
    /// The rules that `hookproof gate` would apply here.
    pub fn gate(&self) -> Gate<'_> {
        let mut gate = Gate::load(&self.registry.environment, self.root());
        gate.files.retain(|file| file.project.is_some() || !self.is_audit());
        gate
    }

    /// Turns into advice what the wrapper mends. It still bites whoever runs the hook without hookproof.
    pub(crate) fn soften_wrapped(&self, findings: &mut [Finding]) {
        for finding in findings.iter_mut().filter(|finding| !finding.hooks.is_empty()) {
            let name = finding.rule.name;
            let is_mended = |target: Target<'_>| {
                let Some(OwnHook::Wrap(wrapped)) = OwnHook::of(&target.hook.handler) else { return false };
                MENDED.contains(&name)
                    || (name == "bypass-env-only" && wrapped.options.bypass.is_some())
                    || (target.is_hookproof_gate() && MENDED_IN_GATES.contains(&name))
            };
            if finding.hooks.iter().all(|&hook| is_mended(self.target(hook))) {
                (finding.severity, finding.death) = (Severity::Advice, None);
                finding.message.push_str(" (`hookproof wrap` makes up for this)");
            }
        }
    }
}

impl Target<'_> {
    /// Whether it is `hookproof gate`, or a gate under `hookproof wrap`. Both block on every failure.
    pub fn is_hookproof_gate(&self) -> bool {
        match OwnHook::of(&self.hook.handler) {
            Some(OwnHook::Gate(_)) => true,
            Some(OwnHook::Wrap(wrapped)) => {
                self.intent.is_gate && !wrapped.options.observer && self.hook.event.spec().heeds_on_failure
            }
            None => false,
        }
    }
}
