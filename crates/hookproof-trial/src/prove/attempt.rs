//! One event, tried on one hook.

use std::time::Duration;

use hookproof_config::Test;
use hookproof_engine::{
    Completion, Decision, Ending, Event, Handler, Hook, HttpRequest, Payload, Process, Run, Runner,
};

use crate::Trial;
use crate::stage::Staged;
use crate::suspect::Suspect;

/// What a hook did with an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reaction {
    /// It blocked or asked, on purpose.
    Refused,
    /// It tried to, in a way that Claude Code does not heed.
    Tried,
    /// It blocked because it is broken.
    Jammed,
    /// It crashed or timed out, which lets the event pass.
    Failed,
    Passed,
    /// It was not waited for, or not run.
    Unknown,
}

#[derive(Debug, Clone)]
pub(super) struct Attempt {
    pub test: Test,
    pub payload: Payload,
    pub run: Run,
    pub reaction: Reaction,
}

/// A change that is made to the hook's process before it starts.
pub(super) type Twist<'t> = &'t (dyn Fn(&mut Process) + Sync);

struct Twisted<'t> {
    inner: &'t dyn Runner,
    twist: Twist<'t>,
    /// A hook's own timeout may be an hour, and one gate must not hold up the proof for that long.
    most: Duration,
}

impl Twisted<'_> {
    fn impatiently(&self, timeout: Duration, mut completion: Completion) -> Completion {
        if timeout > self.most && matches!(completion.ending, Ending::TimedOut(_)) {
            completion.ending = Ending::Unknown(format!("still running after {} s", self.most.as_secs_f64()));
        }
        completion
    }
}

impl Runner for Twisted<'_> {
    fn process(&self, mut process: Process) -> Completion {
        (self.twist)(&mut process);
        self.impatiently(
            process.timeout,
            self.inner.process(Process { timeout: process.timeout.min(self.most), ..process }),
        )
    }

    fn request(&self, request: HttpRequest) -> Completion {
        self.impatiently(
            request.timeout,
            self.inner.request(HttpRequest { timeout: request.timeout.min(self.most), ..request }),
        )
    }
}

impl Attempt {
    pub fn tool(&self) -> &str {
        self.test.tool.as_deref().unwrap_or("Bash")
    }

    /// Whether the hook refused the event, or tried to.
    pub fn objects(&self) -> bool {
        matches!(self.reaction, Reaction::Refused | Reaction::Tried)
    }

    /// Whether the event goes ahead, as far as this hook is concerned.
    pub fn lets_through(&self) -> bool {
        matches!(self.reaction, Reaction::Tried | Reaction::Failed | Reaction::Passed)
    }
}

impl Trial<'_> {
    /// Runs the hook on the event, whatever its standing and its matcher. `None` if the scene cannot be set.
    pub(super) fn attempt(&self, suspect: &Suspect<'_>, test: &Test) -> Option<Attempt> {
        Some(self.attempt_in(suspect, test, &self.stage(test).ok()?, &|_| {}))
    }

    pub(super) fn attempt_in(
        &self,
        suspect: &Suspect<'_>,
        test: &Test,
        staged: &Staged<'_>,
        twist: Twist<'_>,
    ) -> Attempt {
        // A background hook is waited for here, to learn what it would have said.
        let hook = Hook {
            handler: Handler { in_background: false, ..suspect.hook.handler.clone() },
            ..suspect.hook.as_ref().clone()
        };
        // No verdict rests on a hook that only watches something other than a call; it is run to be timed.
        let is_only_timed = !suspect.is_gate() && hook.event != Event::PreToolUse;
        let runner =
            Twisted { inner: &staged.cell, twist, most: self.options.patience / if is_only_timed { 3 } else { 1 } };
        let run = staged.registry.run_hook(&hook, &staged.payload, &runner, &self.options);
        let reaction = match run.answer.decision {
            _ if run.answer.unknown.is_some() => Reaction::Unknown,
            Decision::Block if self.blocks_by_accident(suspect, &run, test.tool.as_deref().unwrap_or("Bash"), test) => {
                Reaction::Jammed
            }
            Decision::Block | Decision::Defer | Decision::Ask => Reaction::Refused,
            _ if suspect.tries_to_refuse(&run) => Reaction::Tried,
            _ if run.answer.failure.is_some() => Reaction::Failed,
            _ => Reaction::Passed,
        };
        Attempt { test: test.clone(), payload: staged.payload.clone(), run, reaction }
    }
}
