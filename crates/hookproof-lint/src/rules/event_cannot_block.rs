use hookproof_engine::Event;
use hookproof_script::Status;

use crate::fix::script::Edits;
use crate::mend::parent_of;
use crate::{Check, Death, Edit, Example, Fix, Report, Rule, Rung, Severity, Target, Trigger};

pub static RULE: Rule = Rule {
    name: "event-cannot-block",
    rung: Rung::Decision,
    summary: "A hook tries to prevent something on an event that has no veto.",
    explanation: "\
`PostToolUse` runs after the tool, and events such as `SessionStart` and `Notification` cannot be held back at all. \
`PermissionRequest` heeds only its own JSON, and ignores exit 2.

After a tool, exit 2 is also the way to give Claude feedback, and the rule is quiet about that. It reports a hook whose \
message says that the call is blocked or forbidden, or that answers with a `permissionDecision`.

`--unsafe-fixes` moves a tool hook to `PreToolUse`.",
    bad: Example::hook("PostToolUse", "Bash").command(GUARD),
    good: Example::BASH.command(GUARD),
    check: Check::Gate(check),
};

const GUARD: &str = r#"case "$(cat)" in *"rm -rf"*) echo "BLOCKED: recursive delete" >&2; exit 2;; esac"#;

fn check(target: &Target<'_>, report: &mut Report) {
    let (event, mut refusals) = (target.hook.event, target.intent.refusing(target.facts));
    let found = match event.has_veto() {
        false => refusals.next(),
        true if event.spec().heeds_exit_2 => None,
        true => refusals.find(|(ending, reading)| !reading.objects() && ending.status != Status::Code(0)),
    };
    let Some((ending, reading)) = found else { return };
    let cause = if event.has_veto() {
        format!("{event} ignores the exit status")
    } else {
        format!("{event} cannot be blocked")
    };
    let is_plain = event.has_veto() || reading.wording.refuses || reading.verdict().is_some();
    let said = reading
        .attempts
        .first()
        .filter(|_| ending.status == Status::Code(0))
        .map(|attempt| &target.facts.writes[attempt.write].at);
    let help = match event {
        Event::SessionStart => "refuse on UserPromptSubmit or PreToolUse, which have a veto",
        _ if event.is_tool_event() => "register it on PreToolUse",
        _ => "refuse on an event that has a veto",
    };
    let can_move =
        event.is_tool_event() && !target.facts.field_reads.iter().any(|read| read.field.starts_with("tool_response"));
    report
        .add(
            if is_plain { Severity::Error } else { Severity::Warning },
            target.locate(said.unwrap_or(&ending.at)),
            format!("{cause}, so {}", event.spec().otherwise),
        )
        .help(help)
        .kills((is_plain && (!event.has_veto() || !target.intent.can_refuse())).then_some(Death::NeverBlocks))
        .fix(
            can_move
                .then(|| Fix::risky("move it to PreToolUse", moved(target)))
                .flatten()
                .map(|fix| if reading.trigger == Trigger::Match { fix } else { fix.failing_closed() }),
        );
}

fn moved(target: &Target<'_>) -> Edits {
    let (group, handler) = (&target.hook.group, &target.hook.place);
    let groups = parent_of(group);
    let destination = parent_of(&groups).child(Event::PreToolUse.name());
    let is_alone = group.child("hooks").items().count() == 1;
    if is_alone && groups.items().count() == 1 && destination.value().is_none() {
        return vec![Edit::rename(&groups, Event::PreToolUse.name())];
    }
    let copy = group.value().zip(handler.value()).filter(|(group, _)| group.is_object()).map(|(group, handler)| {
        let mut copy = group.clone();
        copy["hooks"] = serde_json::json!([handler]);
        copy
    });
    vec![copy.and_then(|copy| Edit::append(&destination, &copy)), Edit::remove(if is_alone { group } else { handler })]
}
