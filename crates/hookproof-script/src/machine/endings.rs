//! Exits, and the effects that lead up to each.

use std::collections::HashSet;
use std::rc::Rc;

use super::Machine;
use super::control::JumpKind;
use super::paths::{Choices, Join, JoinId};
use super::value::{Exit, Value};
use crate::{Ending, Mask, MaskKind, Span, Status, Stream, Termination};

/// The most endings that one exit is expanded to, until there are [`PLENTY`] in all; after that, two.
const MAX_VARIANTS: usize = 96;
const PLENTY: usize = 1000;
/// Only this many effects before an exit are looked at.
const MAX_EFFECTS: usize = 300;

/// Something on a path that an ending has to tell apart from other paths.
#[derive(Clone)]
pub(crate) enum Effect {
    Write(usize),
    ExitTwo(Span),
    /// An error handler ran.
    Caught,
}

pub(super) struct EffectNode {
    kind: EffectKind,
    /// How many effects lie on the quietest path to here.
    count: usize,
}

enum EffectKind {
    One(Effect, Option<usize>),
    /// The arms of a join, each with its last effect.
    Join(JoinId, Vec<(usize, Option<usize>)>),
}

/// A walk back from an exit along one path.
#[derive(Clone)]
struct Walk<'a> {
    next: Option<usize>,
    contexts: Vec<&'a Choices>,
    effects: Vec<&'a Effect>,
    steps: Vec<usize>,
    has_output: bool,
}

impl Machine<'_> {
    fn count_to(&self, effect: Option<usize>) -> usize {
        effect.map_or(0, |effect| self.effects[effect].count)
    }

    pub fn push_effect(&mut self, effect: Effect) {
        let before = self.state.effect;
        self.effects.push(EffectNode { kind: EffectKind::One(effect, before), count: self.count_to(before) + 1 });
        self.state.effect = Some(self.effects.len() - 1);
    }

    pub(super) fn join_effects(&mut self, join: JoinId) -> Option<usize> {
        let Join::Paths { arms, .. } = &self.joins[join] else { return None };
        if arms.iter().all(|arm| arm.effect == arms[0].effect) {
            return arms[0].effect;
        }
        let count = arms.iter().map(|arm| self.count_to(arm.effect)).min().unwrap_or(0);
        let kind = EffectKind::Join(join, arms.iter().map(|arm| arm.effect).enumerate().collect());
        self.effects.push(EffectNode { kind, count });
        Some(self.effects.len() - 1)
    }

    /// A value as the exit status that `at` gives. A status that a child process asked for stays the child's.
    pub fn as_status(&mut self, value: &Value, at: &Span, termination: Termination) -> Value {
        self.map(value, &mut |_, leaf| {
            let (status, literal) = match leaf {
                Value::Code(exit) | Value::Status(exit) => {
                    if termination == Termination::End
                        || matches!(exit.termination, Termination::Exit | Termination::Raise)
                    {
                        return Value::Status(Rc::clone(exit));
                    }
                    (exit.status.clone(), exit.literal.clone())
                }
                Value::Unset | Value::Null => (Status::Code(0), None),
                Value::Bool(value) => (Status::Code((*value).into()), None),
                _ => (
                    leaf.as_number().map_or(Status::Unknown, |code| Status::Code((code as i32).rem_euclid(256))),
                    leaf.written_at(),
                ),
            };
            Value::Status(Rc::new(Exit { status, literal, at: at.clone(), termination }))
        })
    }

    /// Ends the current process or subshell.
    pub fn exit(&mut self, value: &Value, at: &Span, termination: Termination) -> Value {
        let status = self.asked_status(value, at, termination);
        self.jump(JumpKind::Exit, status, at)
    }

    /// The status that a statement asks the process to end with, now or later.
    pub fn asked_status(&mut self, value: &Value, at: &Span, termination: Termination) -> Value {
        let status = self.as_status(value, at, termination);
        self.note_exit_two(
            &status,
            at,
            &|leaf| matches!(leaf, Value::Status(exit) if exit.code() == Some(2) && exit.at == *at),
        );
        status
    }

    /// Adds the effect of exiting with 2 to the paths on which a status is one of these.
    fn note_exit_two(&mut self, status: &Value, at: &Span, is_chosen: &impl Fn(&Value) -> bool) {
        if status.any_leaf(is_chosen) {
            let chosen = self.map(status, &mut |_, leaf| Value::Bool(is_chosen(leaf)));
            let note = |machine: &mut Self| {
                machine.push_effect(Effect::ExitTwo(at.clone()));
                Value::Unset
            };
            self.branch(&chosen, at, note, |_| Value::Unset);
        }
    }

    /// Notes a construct that is given a status and may drop it.
    pub fn note_mask(&mut self, status: &Value, kind: MaskKind, at: &Span) {
        const MAX_RETURNS: usize = 8;
        let exit_of = |leaf: &Value| match leaf {
            _ if leaf.as_number() != Some(2.0) => None,
            Value::Code(exit) | Value::Status(exit) if exit.termination != Termination::End => {
                Some((exit.at.clone(), kind))
            }
            Value::Status(exit) => Some((exit.at.clone(), MaskKind::Returned)),
            Value::Number(_, Some(literal)) => Some(((**literal).clone(), MaskKind::Returned)),
            _ => None,
        };
        if !self.is_live || !status.any_leaf(&|leaf| exit_of(leaf).is_some()) {
            return;
        }
        let (status, mut exits, mut seen) = (self.settled(status), Vec::new(), HashSet::new());
        status.for_each_leaf(&mut |leaf| exits.extend(exit_of(leaf).filter(|(exit, _)| seen.insert(exit.clone()))));
        for (exit, _) in exits.iter().filter(|(_, kind)| *kind == MaskKind::Returned).take(MAX_RETURNS) {
            self.note_exit_two(&status, exit, &|leaf| exit_of(leaf).is_some_and(|(own, _)| own == *exit));
        }
        self.facts.masks.extend(exits.into_iter().map(|(exit, kind)| Mask { exit, at: at.clone(), kind }));
    }

    /// Records the endings of the whole command, given its status.
    pub(super) fn end(&mut self, status: &Value) {
        self.split(status, &mut |machine, status| {
            if let Value::Status(exit) = status {
                let endings = machine.endings_of(exit);
                machine.facts.endings.extend(endings);
            }
            machine.suspend();
            Value::Unset
        });
    }

    /// Walks back through the effects. A walk takes the quietest arm of each join, and each other arm starts a walk of
    /// its own once: every effect is seen, without trying every combination.
    fn endings_of(&self, exit: &Exit) -> Vec<Ending> {
        let most = if self.facts.endings.len() < PLENTY { MAX_VARIANTS } else { 2 };
        let steps = self.steps_from(self.state.step).collect();
        let first = Walk {
            next: self.state.effect,
            contexts: vec![&self.state.choices],
            effects: Vec::new(),
            steps,
            has_output: false,
        };
        let (mut pending, mut started, mut endings) =
            (std::collections::VecDeque::from([first]), HashSet::new(), Vec::new());
        while let Some(mut walk) = pending.pop_front() {
            for _ in 0..MAX_EFFECTS {
                let Some(node) = walk.next else { break };
                match &self.effects[node].kind {
                    EffectKind::One(effect, before) => {
                        walk.has_output |= matches!(effect, Effect::Write(write) if self.facts.writes[*write].stream == Stream::Stdout);
                        walk.effects.push(effect);
                        walk.next = *before;
                    }
                    EffectKind::Join(join, arms) => {
                        let mut live = self.allowed(*join, arms, &walk.contexts);
                        live.sort_by_key(|(_, last)| self.count_to(*last));
                        for (arm, last) in &live[1..] {
                            let is_new = *last != live[0].1
                                && started.len() < most
                                && started.insert((node, *last, walk.has_output));
                            pending.extend(is_new.then(|| self.entering(walk.clone(), *join, *arm, true)));
                        }
                        // The quietest arm needs its conditions too, if it has effects of its own.
                        let count = self.count_to(live[0].1);
                        let has_equal =
                            |(_, last): &&(usize, Option<usize>)| *last != live[0].1 && self.count_to(*last) == count;
                        let is_telling = count > self.effects[node].count
                            || live.iter().any(has_equal)
                                && matches!(live[0].1.map(|it| &self.effects[it].kind), Some(EffectKind::One(..)));
                        walk = self.entering(walk, *join, live[0].0, is_telling);
                    }
                }
            }
            endings.push(self.ending(exit, walk));
        }
        endings
    }

    fn entering<'a>(&'a self, mut walk: Walk<'a>, join: JoinId, arm: usize, takes_conditions: bool) -> Walk<'a> {
        const MAX_CONTEXTS: usize = 5;
        let Some(arm) = self.arm(join, arm) else { return walk };
        if walk.contexts.len() == MAX_CONTEXTS {
            walk.contexts.remove(MAX_CONTEXTS - 2);
        }
        walk.contexts.push(&arm.choices);
        walk.next = arm.effect;
        if takes_conditions {
            walk.steps.extend(&arm.steps);
        }
        walk
    }

    fn ending(&self, exit: &Exit, mut walk: Walk) -> Ending {
        let Exit { status, literal, at, termination } = exit.clone();
        let (mut writes, mut exits_two, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for effect in walk.effects.into_iter().rev() {
            match effect {
                Effect::Write(write) => writes.push(*write),
                Effect::ExitTwo(at) => exits_two.push(at.clone()),
                Effect::Caught => {}
            }
        }
        walk.steps.sort_unstable();
        let conditions = walk.steps.iter().filter_map(|step| self.condition_of(*step));
        let conditions = conditions.filter(|condition| seen.insert(*condition)).collect();
        Ending { status, termination, at, literal, conditions, writes, exits_two }
    }
}
