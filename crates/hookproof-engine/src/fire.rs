//! Sending one event through a registry.

use std::thread;
use std::time::Duration;

use crate::{
    Action, Answer, Completion, Decision, Ending, Hook, Outcome, Payload, Registry, Runner, Selection, Skip,
    read_answer,
};

/// How [`Registry::fire`] departs from Claude Code, which has a model at hand and all the time in the world.
#[derive(Debug, Clone)]
pub struct FireOptions {
    /// How long to wait for a hook that sets no timeout of its own. Claude Code would wait ten minutes; past this, the
    /// hook's answer is unknown.
    pub patience: Duration,
    /// How long to wait for a background hook, whose answer decides nothing.
    pub background_patience: Duration,
    /// What every `prompt`, `agent` and `mcp_tool` hook answers. With `None`, their answers are unknown.
    pub stand_in: Option<String>,
}

impl Default for FireOptions {
    fn default() -> Self {
        Self { patience: Duration::from_secs(15), background_patience: Duration::from_secs(2), stand_in: None }
    }
}

/// What happened to one event.
#[derive(Debug, Clone)]
pub struct Trace {
    /// Each hook of the event, in the order of loading.
    pub steps: Vec<TraceStep>,
    /// What Claude Code does next.
    pub outcome: Outcome,
}

/// What happened to one hook.
#[derive(Debug, Clone)]
pub struct TraceStep {
    /// Its index in [`Registry::hooks`].
    pub hook: usize,
    /// Its run, or why there was none.
    pub run: Result<Run, Skip>,
}

/// One run of a hook.
#[derive(Debug, Clone)]
pub struct Run {
    /// What the hook did.
    pub completion: Completion,
    /// What Claude Code makes of that.
    pub answer: Answer,
}

impl Registry {
    /// Runs the hooks that the payload reaches, side by side, and combines their answers.
    pub fn fire(&self, payload: &Payload, runner: &dyn Runner, options: &FireOptions) -> Trace {
        self.trace(payload, |hook| self.run_hook(hook, payload, runner, options))
    }

    /// Like [`Registry::fire`], but nothing is run, and so every answer is unknown.
    pub fn rehearse(&self, payload: &Payload) -> Trace {
        self.trace(payload, |hook| self.read(hook, Completion::of(Ending::Unknown("not run".to_owned()))))
    }

    /// Like [`Registry::fire`], with `run` deciding how each hook that the payload reaches is run.
    pub fn trace(&self, payload: &Payload, run: impl Fn(&Hook) -> Run + Sync) -> Trace {
        let (mut steps, mut first, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for Selection { hook, skip, goes_first } in self.select(payload) {
            match skip {
                Some(skip) => steps.push(TraceStep { hook, run: Err(skip) }),
                None if goes_first => first.push(hook),
                None => rest.push(hook),
            }
        }
        let step = |hook: usize| TraceStep { hook, run: Ok(run(&self.hooks[hook])) };
        steps.extend(side_by_side(&first, &step));
        if steps.iter().any(|step| step.run.as_ref().is_ok_and(|run| run.answer.decision == Decision::Block)) {
            steps.extend(rest.into_iter().map(|hook| TraceStep { hook, run: Err(Skip::Preempted) }));
        } else {
            steps.extend(side_by_side(&rest, &step));
        }
        steps.sort_by_key(|step| step.hook);
        let mut runs: Vec<_> = steps.iter().filter_map(|step| step.run.as_ref().ok()).collect();
        // Hooks that end close together keep their order of loading, so that the same hooks give the same trace.
        runs.sort_by_key(|run| run.completion.elapsed.as_millis() / 200);
        let outcome = Outcome::of(self, payload, runs.into_iter().map(|run| &run.answer));
        Trace { steps, outcome }
    }

    /// Runs one hook, whatever its standing and its matcher, and reads its answer.
    pub fn run_hook(&self, hook: &Hook, payload: &Payload, runner: &dyn Runner, options: &FireOptions) -> Run {
        let needs_stand_in = !matches!(hook.handler.action, Action::Command { .. } | Action::Http { .. });
        let completion = match options.stand_in.as_ref().filter(|_| needs_stand_in) {
            Some(answer) => Completion::exited(0, answer, ""),
            None => self.run_patiently(hook, payload, runner, options),
        };
        self.read(hook, completion)
    }

    /// Reads what a hook did.
    pub fn read(&self, hook: &Hook, completion: Completion) -> Run {
        Run { answer: read_answer(&self.launch.release, hook.event, &hook.handler, &completion), completion }
    }

    fn run_patiently(&self, hook: &Hook, payload: &Payload, runner: &dyn Runner, options: &FireOptions) -> Completion {
        let real = self.timeout_of(hook);
        let patience = match (hook.handler.in_background, hook.handler.timeout) {
            (true, _) => options.background_patience,
            (false, Some(_)) => real,
            (false, None) => options.patience,
        };
        let mut work = self.prepare(hook, payload);
        if let Some(timeout) = work.timeout_mut() {
            *timeout = real.min(patience);
        }
        let mut completion = work.run(runner);
        if completion.ending == Ending::TimedOut(patience) && patience < real {
            let (waited, real) = (patience.as_secs_f64(), real.as_secs_f64());
            completion.ending =
                Ending::Unknown(format!("still running after {waited} s; Claude Code would give it {real} s"));
        }
        completion
    }
}

fn side_by_side(hooks: &[usize], step: &(impl Fn(usize) -> TraceStep + Sync)) -> Vec<TraceStep> {
    /// Each hook takes several threads and descriptors, and a thousand at once would run out of them.
    const MOST_AT_ONCE: usize = 64;
    let mut steps = Vec::new();
    for batch in hooks.chunks(MOST_AT_ONCE) {
        thread::scope(|scope| {
            let others: Vec<_> = batch[1..].iter().map(|&hook| scope.spawn(move || step(hook))).collect();
            steps.push(step(batch[0]));
            steps.extend(
                others.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            );
        });
    }
    steps
}
