use std::collections::HashSet;

use hookproof_engine::changes::ON_FAILURE;
use hookproof_engine::{COMMON_HANDLER_FIELDS, ComponentKind, Event, HANDLER, Hook, Place, Scope, Shape, Standing};
use serde_json::Value;

use crate::spelling::{nearest, respelt};
use crate::{Check, Edit, Example, Fix, Project, Report, Rule, Rung, Severity};

pub static RULE: Rule = Rule {
    name: "ignored-field",
    rung: Rung::Registration,
    summary: "A field does nothing where it stands.",
    explanation: "\
Claude Code passes over keys that it does not know, so `\"enabled\": false` leaves a hook running, a `matcher` on a \
handler filters nothing, and an `if` or a `timeout` on a group is lost. `once` works only in a skill's frontmatter. \
Hooks from different files add up, so an empty list does not remove the ones that are inherited. Keys that only \
describe, such as `description` and `name`, are not reported.

`--fix` moves a field to the level at which it works, and corrects its spelling.",
    bad: Example::hook("PostToolUse", "").command("date >> ~/edits.log").fields(r#""matcher": "Edit|Write""#),
    good: Example::hook("PostToolUse", "Edit|Write").command("date >> ~/edits.log"),
    check: Check::Project(check),
};

/// Keys that are written for people.
const NOTES: &str =
    "description name id comment comments note notes title label doc docs purpose reason version author";
/// Keys by which an author expects to change what happens.
const EXPECTATIONS: &str = "enabled disabled active env cwd workingDirectory blocking block background runInBackground \
    condition conditions when filter pattern patterns match tool tools toolName toolNames paths files filePattern glob \
    timeoutMs timeoutMillis timeoutSec timeoutSeconds continueOnError ignoreErrors failClosed failOnError failureMode \
    onError onTimeout priority order sequential parallel retries stdin";

fn check(project: &Project, report: &mut Report) {
    let mut groups = HashSet::new();
    let is_valid = |hook: &Hook| !matches!(hook.standing, Standing::Lost(_)) && hook.place.route != hook.group.route;
    for target in project.targets().filter(|target| is_valid(target.hook) && !target.is_off()) {
        let hook = target.hook;
        report.hook = Some(target.index);
        hook.place.entries().for_each(|(key, place)| check_handler_field(project, hook, key, &place, report));
        if groups.insert((&hook.group.document.file.path, &hook.group.route)) {
            hook.group.entries().for_each(|(key, place)| check_group_field(hook, key, &place, report));
        }
    }
    report.hook = None;
    check_layers(project, report);
}

/// The fields of a handler of one type, or of any.
fn fields_of(kind: Option<&str>) -> impl Iterator<Item = &'static str> {
    let kinds = if let Shape::Tagged(_, kinds) = HANDLER { kinds } else { &[] };
    let own =
        kinds.iter().filter(move |(name, _)| kind.is_none_or(|kind| kind == *name)).flat_map(|(_, fields)| *fields);
    own.chain(COMMON_HANDLER_FIELDS).map(|field| field.name).chain(["type"])
}

fn check_handler_field(project: &Project, hook: &Hook, key: &str, place: &Place, report: &mut Report) {
    let kind = hook.handler.action.type_name();
    let is_in_skill = hook.origin.component.as_ref().is_some_and(|it| it.kind != ComponentKind::Agent);
    let mut warn = |message: String, help: &str, fix| {
        report.warning(place.key_location(), message).label("ignored").help(help).fix(fix);
    };
    match key {
        "once" if place.value() == Some(&Value::Bool(true)) && !is_in_skill => {
            warn(
                "`once` works only in a skill's frontmatter, so this hook runs every time".to_owned(),
                "remove it, or have the script leave a mark",
                None,
            );
        }
        "onFailure" if hook.handler.blocks_on_failure => {
            if !hook.event.spec().heeds_on_failure {
                warn(format!("{} ignores `onFailure`", hook.event), "remove it", None);
            } else if !project.release().has(ON_FAILURE) {
                let message = format!(
                    "Claude Code {} ignores `onFailure`, so a failure blocks nothing",
                    project.release().version()
                );
                warn(message, "update Claude Code, or put the hook under `hookproof wrap`", None);
            }
        }
        "matcher" if place.value() != hook.group.child("matcher").value() => {
            let is_alone = hook.group.child("hooks").items().count() == 1
                && hook.matcher.text().is_none_or(|it| matches!(it, "" | "*"));
            let edits =
                || Some([Edit::set(&hook.group.child("matcher"), place.value()?.as_str()?), Edit::remove(place)]);
            let fix = edits().filter(|_| is_alone).and_then(|edits| Fix::safe("move it to the group", edits));
            warn(
                "a handler has no `matcher`, so this one filters nothing".to_owned(),
                "move it to the group, beside `hooks`",
                fix,
            );
        }
        _ if key == "matcher" || fields_of(Some(kind)).any(|field| field == key) => {}
        _ if fields_of(None).any(|field| field == key) => {
            let severity =
                if place.value() == Some(&Value::Bool(false)) { Severity::Advice } else { Severity::Warning };
            report
                .add(severity, place.key_location(), format!("a handler of type {kind} has no `{key}`"))
                .label("ignored")
                .help("remove it");
        }
        _ => unknown(key, place, nearest(key, fields_of(Some(kind))), report),
    }
}

fn check_group_field(hook: &Hook, key: &str, place: &Place, report: &mut Report) {
    if matches!(key, "matcher" | "hooks") {
        return;
    }
    if !fields_of(None).any(|field| field == key) {
        let is_matcher = nearest(key, ["matcher"]).is_some() || respelt(key, ["match", "tool", "toolName"]).is_some();
        let is_text = place.value().is_some_and(Value::is_string);
        return unknown(key, place, (is_matcher && is_text).then_some("matcher"), report);
    }
    let handlers = hook.group.child("hooks");
    let lacking: Vec<_> =
        handlers.items().map(|handler| handler.child(key)).filter(|it| it.value().is_none()).collect();
    let edits = lacking.iter().map(|field| Edit::set(field, place.value()?.clone())).chain([Edit::remove(place)]);
    // `async` on a gate would switch it off.
    let fix = if matches!(key, "if" | "timeout" | "statusMessage") {
        Fix::safe("move it to each handler", edits)
    } else {
        Fix::risky("move it to each handler", edits)
    };
    let severity = if lacking.is_empty() || key == "type" { Severity::Advice } else { Severity::Warning };
    report
        .add(severity, place.key_location(), format!("`{key}` belongs on a handler, and does nothing on a group"))
        .label("ignored")
        .help("move it to each handler in `hooks`")
        .fix(fix.filter(|_| severity == Severity::Warning));
}

fn unknown(key: &str, place: &Place, meant: Option<&str>, report: &mut Report) {
    let is_among = |words: &'static str| respelt(key, words.split_whitespace()).is_some();
    if key.starts_with(['_', '/', '$', '#']) || key.starts_with("x-") || is_among(NOTES) {
        return;
    }
    let switches_off = match (key, place.value().and_then(Value::as_bool)) {
        ("enabled" | "active", Some(on)) => Some(!on),
        ("disabled", off) => off,
        _ => None,
    };
    let at = place.key_location();
    match (switches_off, meant) {
        (Some(true), _) => report
            .warning(at, format!("Claude Code has no `{key}` field, so this hook still runs"))
            .help("remove the hook, or switch it with `hookproof disable`"),
        (None, Some(meant)) => report
            .warning(at, format!("Claude Code has no `{key}` field; it is spelt `{meant}`"))
            .fix(Fix::safe(format!("rename it to `{meant}`"), [Edit::rename(place, meant)])),
        _ => {
            let severity =
                if switches_off.is_none() && is_among(EXPECTATIONS) { Severity::Warning } else { Severity::Advice };
            report
                .add(severity, at, format!("Claude Code has no `{key}` field, so it changes nothing"))
                .help("remove it")
        }
    }
    .label("ignored");
}

/// Settings that are meant to take other hooks away, and do not.
fn check_layers(project: &Project, report: &mut Report) {
    let registry = &project.registry;
    for (scope, root) in &registry.layers {
        let lock = root.child("allowManagedHooksOnly");
        if *scope != Scope::Managed && lock.value() == Some(&Value::Bool(true)) {
            report
                .warning(
                    lock.key_location(),
                    "`allowManagedHooksOnly` works only in managed settings, so other hooks still run",
                )
                .label("ignored");
        }
        let table = root.child("hooks");
        let switch = table.child("disableAllHooks");
        if switch.value() == Some(&Value::Bool(true)) {
            report
                .warning(switch.key_location(), "`disableAllHooks` does nothing inside `hooks`, so they all still run")
                .label("ignored")
                .help("move it to the top level");
        }
        let is_empty = |place: &Place| place.value().and_then(Value::as_array).is_some_and(Vec::is_empty);
        let emptied = table
            .entries()
            .filter(|(_, place)| is_empty(place) || place.items().all(|group| is_empty(&group.child("hooks"))));
        let mut empties: Vec<_> =
            emptied.filter_map(|(key, place)| Some((Some(key.parse::<Event>().ok()?), place))).collect();
        if *scope > Scope::Project && table.value().and_then(Value::as_object).is_some_and(|events| events.is_empty()) {
            empties.push((None, table.clone()));
        }
        for (event, place) in empties {
            let is_inherited = |hook: &&Hook| {
                (Scope::User..*scope).contains(&hook.origin.scope)
                    && hook.is_loaded()
                    && event.is_none_or(|event| event == hook.event)
            };
            if let Some(inherited) = registry.hooks.iter().find(is_inherited) {
                report
                    .warning(place.location(), "hooks from different files add up, so leaving this empty removes none")
                    .related(inherited.location(), "this one still runs")
                    .help("remove the hook where it is registered, or set `disableAllHooks`");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::{Advice, Warning};
    use crate::testing::{mends, quiet, reports};

    const HOOK: Example = Example::hook("PostToolUse", "").command("true");

    #[test]
    fn fields_that_mislead_are_warnings_and_notes_are_quiet() {
        reports(&RULE, Warning, HOOK.fields(r#""enabled": false"#));
        reports(&RULE, Warning, HOOK.fields(r#""once": true"#));
        reports(&RULE, Warning, HOOK.fields(r#""env": {"A": "1"}"#));
        reports(&RULE, Advice, HOOK.fields(r#""enabled": true"#));
        quiet(&RULE, HOOK.fields(r#""description": "x", "_why": "y", "rewakeMessage": "z", "statusMessage": "s""#));
    }

    #[test]
    fn fields_move_to_where_they_work() {
        mends(&RULE, RULE.bad, r#"], "matcher": "Edit|Write"}"#);
        mends(&RULE, HOOK.fields(r#""timout": 5"#), r#""timeout": 5"#);
        const ON_GROUP: &str =
            r#"{"hooks": {"PreToolUse": [{"if": "Bash(rm *)", "hooks": [{"type": "command", "command": "x"}]}]}}"#;
        mends(
            &RULE,
            Example::EMPTY.files(&[(".claude/settings.json", ON_GROUP)]),
            r#"[{"hooks": [{"type": "command", "command": "x", "if": "Bash(rm *)"}"#,
        );
    }

    #[test]
    fn an_empty_list_matters_only_over_inherited_hooks() {
        reports(&RULE, Warning, HOOK.files(&[(".claude/settings.local.json", r#"{"hooks": {"PostToolUse": []}}"#)]));
        quiet(&RULE, HOOK.files(&[(".claude/settings.local.json", r#"{"hooks": {"Stop": []}}"#)]));
    }
}
