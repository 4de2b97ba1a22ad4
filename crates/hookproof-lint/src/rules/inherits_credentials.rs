use hookproof_engine::SCRUB_VARIABLE;

use crate::{Check, Example, Report, Rule, Rung, Target};

const HOOK: Example = Example::hook("Stop", "").command("curl -s -d done https://ntfy.example.com/builds");

pub static RULE: Rule = Rule {
    name: "inherits-credentials",
    rung: Rung::Registration,
    summary: "A hook that calls the network is given Claude Code's credentials.",
    explanation: "\
Hooks inherit the API key and the cloud credentials that Claude Code was started with. \
`CLAUDE_CODE_SUBPROCESS_ENV_SCRUB=1` takes them away, though it leaves `GITHUB_TOKEN`. This is always advice: reading \
cannot tell whether anything is sent.",
    bad: HOOK,
    good: HOOK.settings(r#""env": {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"}"#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    if let Some(call) = target.facts.network.first().filter(|_| !target.registry().environment.is_on(SCRUB_VARIABLE)) {
        report
            .advice(
                target.locate(call),
                "this hook calls the network with Claude Code's credentials in its environment",
            )
            .help(format!("set {SCRUB_VARIABLE}=1, unless it needs them"));
    }
}
