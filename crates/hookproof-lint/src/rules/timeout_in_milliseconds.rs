use super::slow_hook::{is_heavy, longest_wait};
use crate::{Check, Edit, Example, Fix, Report, Rule, Rung, Safety, Target};

const HOOK: Example = Example::hook("SessionStart", "").command("git fetch --quiet");

pub static RULE: Rule = Rule {
    name: "timeout-in-milliseconds",
    rung: Rung::Lockout,
    summary: "A timeout is written in milliseconds, and Claude Code reads seconds.",
    explanation: "\
`\"timeout\": 5000` is 83 minutes, so a hook that hangs holds the session up for that long. Round thousands and half \
thousands are taken for milliseconds, and so is what makes no whole minutes. Whole hours, and values such as 1800, \
are taken to mean seconds.

`--fix` divides by 1000. Where a gate may need longer than that, and would then be open, it takes `--unsafe-fixes`.",
    bad: HOOK.fields(r#""timeout": 5000"#),
    good: HOOK.fields(r#""timeout": 5"#),
    check: Check::Hook(check),
};

fn check(target: &Target<'_>, report: &mut Report) {
    let Some(written) = target.hook.handler.timeout.map(|timeout| timeout.as_secs()) else { return };
    let is_hours = written % 3600 == 0 && written <= 86_400;
    if written < 1000 || (written % 500 != 0 && written % 60 == 0) || is_hours {
        return;
    }
    let seconds = written.div_ceil(1000);
    let span = if written < 7200 { format!("{} minutes", written / 60) } else { format!("{} hours", written / 3600) };
    let may_need_longer = longest_wait(target).is_some_and(|(_, wait, _)| wait >= seconds as f64)
        || target.facts.launches.iter().any(is_heavy)
        || !target.facts.network.is_empty();
    let safety = if target.intent.is_gate && may_need_longer { Safety::Unsafe } else { Safety::Safe };
    let place = target.hook.place.child("timeout");
    report
        .warning(
            place.location(),
            format!("a timeout is in seconds, so if this hook hangs, it is left to run for {span}"),
        )
        .fix(Fix::new(safety, format!("write {seconds}"), [Edit::set(&place, seconds)]));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{mends, quiet};

    #[test]
    fn only_round_thousands_are_milliseconds() {
        mends(&RULE, HOOK.fields(r#""timeout": 1500"#), r#""timeout": 2}"#);
        mends(&RULE, HOOK.fields(r#""timeout": 180000"#), r#""timeout": 180}"#);
        [r#""timeout": 600"#, r#""timeout": 1800"#, r#""timeout": 28800"#, r#""timeout": 36000"#]
            .iter()
            .for_each(|it| quiet(&RULE, HOOK.fields(it)));
    }
}
