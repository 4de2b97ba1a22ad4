use hookproof_engine::{Action, Event};
use hookproof_script::{Launch, Status, Stream};

use crate::{Check, Death, Example, Report, Rule, Rung, Target};

const HOOK: Example = Example::hook("WorktreeCreate", "");

pub static RULE: Rule = Rule {
    name: "worktree-observer",
    rung: Rung::Lockout,
    summary: "A `WorktreeCreate` hook only watches, and so breaks the making of worktrees.",
    explanation: "\
A hook on this event takes the place of `git worktree add`. It must make the folder and print its path. One that only \
logs or plays a sound, as happens when a script is registered on every event, makes `--worktree` and isolated \
subagents fail.",
    bad: HOOK.command("jq -r .name >> ~/worktrees.log"),
    good: HOOK.command("dir=\"$HOME/trees/$(jq -r .name)\"; git worktree add \"$dir\" >&2 && echo \"$dir\""),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let (hook, facts) = (target.hook, target.facts);
    if hook.event != Event::WorktreeCreate || !matches!(hook.handler.action, Action::Command { .. }) {
        return;
    }
    let checks_out = |launch: &Launch| {
        let is_copy = |word: &hookproof_script::Word| {
            matches!(word.value.as_deref(), Some("worktree" | "clone" | "workspace" | "checkout"))
        };
        launch.arguments.iter().any(is_copy) || matches!(launch.name(), "cp" | "rsync" | "mktemp")
    };
    let mut printed =
        facts.writes.iter().filter(|write| write.stream == Stream::Stdout).map(|write| write.text.sample());
    let prints_a_path =
        printed.any(|text| text.lines().any(|line| line.starts_with(['/', '…']) && !line.contains(' ')));
    // Where some code was not read, only a script that never speaks of worktrees is taken for an observer.
    let speaks_of_it = |text: &str| {
        ["WorktreeCreate", "WorktreeRemove"]
            .iter()
            .fold(text.to_owned(), |text, it| text.replace(it, ""))
            .contains("worktree add")
    };
    let may_be_hidden = target.gap().is_some()
        && (facts.files.is_empty() || facts.files.iter().any(|file| speaks_of_it(&file.source.text)));
    let is_stranger = |launch: &Launch| {
        launch.holds_output
            && launch.target().path.is_none()
            && !hookproof_script::is_familiar(launch.name())
            && facts.endings.iter().any(|it| matches!(&it.status, Status::FailureOf(name) if name == launch.name()))
            && launch.name() != "jq"
            && !launch.at.text().contains('>')
    };
    let message = match () {
        () if hook.handler.in_background => {
            "this hook runs in the background and so gives no path, and no worktree can be made"
        }
        () if prints_a_path || may_be_hidden || facts.launches.iter().any(is_stranger) => return,
        () if facts.launches.iter().any(checks_out) => {
            "this hook does not print the new worktree's path, so Claude Code takes it to have failed"
        }
        () => "this hook takes the place of `git worktree add` and makes nothing, so no worktree can be made",
    };
    report
        .error(hook.location(), message)
        .help("remove it from WorktreeCreate, or have it make the worktree and print the path")
        .kills(Death::BlocksEverything);
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::Severity::Error;
    use crate::testing::{quiet, reports};

    #[test]
    fn only_a_printed_path_will_do() {
        reports(&RULE, Error, HOOK.command("echo 'a worktree was made'"));
        reports(&RULE, Error, HOOK.command("git worktree add /tmp/tree >&2"));
        quiet(&RULE, HOOK.command("mkdir -p /tmp/tree && echo /tmp/tree"));
        quiet(&RULE, HOOK.command("name=$(jq -r .name); exec treemaker add \"$name\" --quiet"));
    }
}
