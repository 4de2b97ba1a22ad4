//! With `args`, no shell reads the command.

use hookproof_engine::Place;
use serde_json::Value;

use super::Failure;
use crate::{Edit, Fix, Report, Target};

/// Reports what only a shell would understand, and says whether there was any.
pub(super) fn check(target: &Target<'_>, command: &str, args: &[String], report: &mut Report) -> bool {
    let place = &target.hook.place;
    let list = place.child("args");
    let words =
        [(place.child("command"), command)].into_iter().chain(list.items().zip(args.iter().map(String::as_str)));
    let script = target.own_launches().next().map(|launch| launch.target());
    let exits_two = target.own_launches().next().is_some_and(super::missing::exits_two);
    let is_found = script.is_some_and(|word| word.path.as_ref().is_some_and(|path| path.exists()));
    if !is_found
        && command.trim().contains(' ')
        && !(command.starts_with("${") && command.split(' ').skip(1).all(|it| !it.starts_with(['-', '$'])))
    {
        let cause = "with `args`, all of `command` is taken for the program's name";
        Failure::of_hook(target)
            .report(report, place.child("command").location(), cause)
            .help("move its arguments to `args`")
            .fix(split(place, command, args));
        return true;
    }
    // Inline code may hold anything, so only the words that name the program and its script are judged.
    let names_code = |text: &str| text == command || script.is_some_and(|word| word.at.text() == text);
    for (word, text) in words.filter(|(_, text)| !is_found && names_code(text)) {
        let bare = text.replace(['"', '\''], "");
        let meant = ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"]
            .iter()
            .fold(bare.clone(), |text, name| text.replace(&format!("${name}"), &format!("${{{name}}}")));
        let (cause, help) = match () {
            () if meant != bare => {
                ("with `args`, a variable is replaced only when it is written in braces", format!("write {meant}"))
            }
            () if meant != text => ("with `args`, quotes are part of the name", format!("write {meant}")),
            () if text.starts_with('~') || text.contains("$HOME") || text.contains("${HOME}") => {
                ("with `args`, nothing expands the home folder", "write the whole path, or leave `args` out".to_owned())
            }
            () => continue,
        };
        let fix = Fix::safe(&help, (meant != text).then(|| Edit::set(&word, meant)));
        Failure::exiting(target, exits_two && text != command)
            .report(report, word.location(), cause)
            .help(help)
            .fix(fix);
        return true;
    }
    false
}

fn split(handler: &Place, command: &str, args: &[String]) -> Option<Fix> {
    if args.is_empty() {
        return Fix::safe("remove `args`, so that a shell reads the command", [Edit::remove(&handler.child("args"))]);
    }
    let script = hookproof_shell::parse(command).ok()?;
    let [only] = script.simple_commands()[..] else { return None };
    let mut words = only.words.iter().map(|word| word.value());
    let program = words.next().filter(|_| only.assignments.is_empty() && only.redirects.is_empty())?;
    let args: Value = words.chain(args.iter().cloned()).collect();
    Fix::safe(
        "move its arguments to `args`",
        [Edit::set(&handler.child("command"), program), Edit::set(&handler.child("args"), args)],
    )
}
