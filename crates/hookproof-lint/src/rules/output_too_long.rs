use hookproof_engine::{Audience, OUTPUT_CAP};
use hookproof_script::{Status, Stream, Write};

use crate::{Check, Example, Report, Rule, Rung, Target};

pub static RULE: Rule = Rule {
    name: "output-too-long",
    rung: Rung::Decision,
    summary: "A hook's context is longer than the cap of 10,000 characters.",
    explanation: "\
Past the cap, Claude Code saves the text to a file and gives Claude only a short preview and the path. Rules at the end \
of a long file are never read.

The rule counts what is certain: literal text, files as they are now, and loops of a known length.",
    bad: Example::hook("SessionStart", "").command("for n in $(seq 900); do echo \"rule $n: keep it short\"; done"),
    good: Example::hook("SessionStart", "").command("echo 'Read docs/rules.md before you edit.'"),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let length = |write: &&Write| write.text.least_length().saturating_mul(write.repeats);
    let endings = target.intent.endings(target.facts).filter(|(ending, reading, _)| {
        let has_context = reading.attempts.iter().any(|attempt| {
            ["additionalContext", "systemMessage"].iter().any(|key| attempt.text.sample().contains(key))
        });
        ending.status == Status::Code(0) && (has_context || target.hook.event.spec().stdout_to == Audience::Claude)
    });
    let outputs = endings.filter_map(|(ending, ..)| {
        let writes = target.facts.writes_before(ending).filter(|write| write.stream == Stream::Stdout);
        let writes: Vec<_> = writes.collect();
        Some((writes.iter().map(length).fold(0, usize::saturating_add), writes.into_iter().max_by_key(length)?))
    });
    if let Some((total, longest)) = outputs.max_by_key(|(total, _)| *total).filter(|(total, _)| *total > OUTPUT_CAP) {
        report
            .warning(
                target.locate(&longest.at),
                format!("this prints at least {total} characters, and past {OUTPUT_CAP} Claude gets only a preview"),
            )
            .help("shorten it, or print a pointer to a file that Claude can read");
    }
}
