//! Branching and joining.
//!
//! There is one state at a time. Where paths meet, a variable that differs becomes a [`Value::Either`] with an arm for
//! each path, and the join remembers how each was reached. A later branch on such a value narrows the join to the arms
//! that agree, which brings back their conditions and their output. That keeps `return 2` tied to the message before
//! it without enumerating paths.

use std::rc::Rc;

use super::Machine;
use super::merging::Variables;
use super::store::{Merge, Store};
use super::value::Value;
use crate::{Condition, Span};

pub(crate) type JoinId = usize;

/// For each join that has been narrowed, the arms that are left, in order.
pub(super) type Choices = Store<Rc<[usize]>>;

/// Of a run of failed tests, only this many are remembered.
const MAX_MISSES: usize = 10;
/// A longer chain of steps loses its newer half.
const MAX_STEPS: usize = 400;
/// The most alternative conditions that one narrowing records.
const MAX_ALTERNATIVES: usize = 150;

#[derive(Clone, Default)]
pub(crate) struct State {
    pub(super) variables: Store<Value>,
    pub(super) choices: Choices,
    /// The last step, in `Machine::steps`.
    pub(super) step: Option<usize>,
    /// The last effect, in `Machine::effects`.
    pub(super) effect: Option<usize>,
    /// The shell's `$?`.
    pub status: Value,
}

/// A state that has reached the end of a construct, with the construct's value.
pub(crate) type Outcome = (State, Value);

/// One narrowing on the way to a state.
pub(super) struct Step {
    parent: Option<usize>,
    join: JoinId,
    condition: Option<Condition>,
    depth: usize,
    misses: usize,
}

pub(super) enum Join {
    /// Arm 0 is the answer yes to this test, and arm 1 the answer no.
    Test(usize),
    /// A choice among values that rests on nothing.
    Free,
    Paths {
        arms: Vec<Arm>,
        /// The first join that was made after the paths parted.
        first_inner: JoinId,
    },
}

pub(super) struct Arm {
    /// The steps since the paths parted, the nearest first.
    pub steps: Vec<usize>,
    pub choices: Choices,
    pub effect: Option<usize>,
}

/// The arms of a value that give one answer, and within each the same again.
struct Selection(JoinId, Vec<(usize, Option<Selection>)>);

/// How much of a value gives one answer.
enum Share {
    None,
    All,
    Some(Selection),
}

struct Union;

impl Merge<Rc<[usize]>> for Union {
    const NEEDS_ALL: bool = true;

    fn combine(&mut self, column: &[Option<&Rc<[usize]>>]) -> Option<Rc<[usize]>> {
        let first = column[0]?;
        if column.iter().all(|arms| *arms == Some(first)) {
            return Some(Rc::clone(first));
        }
        let lists = column.iter().copied().collect::<Option<Vec<_>>>()?;
        Some(sorted(lists.iter().flat_map(|arms| arms.iter().copied()).collect()))
    }
}

struct Intersection;

impl Merge<Rc<[usize]>> for Intersection {
    const NEEDS_ALL: bool = false;
    const KEEPS_SOLE: bool = true;

    fn combine(&mut self, column: &[Option<&Rc<[usize]>>]) -> Option<Rc<[usize]>> {
        column.iter().flatten().min_by_key(|arms| arms.len()).map(|arms| Rc::clone(arms))
    }
}

fn sorted(mut arms: Vec<usize>) -> Rc<[usize]> {
    arms.sort_unstable();
    arms.dedup();
    arms.into()
}

impl Machine<'_> {
    /// Takes the state away, which leaves the machine on no path.
    pub fn suspend(&mut self) -> Option<State> {
        std::mem::replace(&mut self.is_live, false).then(|| std::mem::take(&mut self.state))
    }

    pub fn resume(&mut self, state: Option<State>) -> bool {
        self.is_live = state.is_some();
        self.state = state.unwrap_or_default();
        self.is_live
    }

    /// Runs `body` from a state, if there is one, and adds its end to `outcomes`, if it gets there.
    pub fn follow(&mut self, state: Option<State>, outcomes: &mut Vec<Outcome>, body: impl FnOnce(&mut Self) -> Value) {
        if self.resume(state) {
            let value = body(self);
            outcomes.extend(self.suspend().map(|state| (state, value)));
        }
    }

    /// Runs one of two bodies, by the truth of a value.
    pub fn branch(
        &mut self,
        condition: &Value,
        at: &Span,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (yes, no) = self.fork(condition, at);
        let mut outcomes = Vec::new();
        self.follow(yes, &mut outcomes, then);
        self.follow(no, &mut outcomes, otherwise);
        self.join(outcomes)
    }

    /// Parts the current path into one on which a value is true and one on which it is false.
    pub fn fork(&mut self, condition: &Value, at: &Span) -> (Option<State>, Option<State>) {
        if !self.is_live {
            return (None, None);
        }
        let truth = self.truth(condition, at);
        let [yes, no] = [true, false].map(|answer| self.select(&truth, answer, None));
        self.spend(truth.size());
        let state = self.suspend();
        match (yes, no) {
            (_, Share::None) => (state, None),
            (Share::None, _) => (None, state),
            (yes, no) => (self.narrowed(state.clone(), &yes), self.narrowed(state, &no)),
        }
    }

    fn narrowed(&mut self, state: Option<State>, share: &Share) -> Option<State> {
        if let (true, Share::Some(selection)) = (self.resume(state), share) {
            self.narrow(selection);
        }
        self.suspend()
    }

    fn select(&self, truth: &Value, answer: bool, within: Option<&Choices>) -> Share {
        let Value::Either(join, arms) = truth else {
            return if matches!(truth, Value::Bool(own) if *own != answer) { Share::None } else { Share::All };
        };
        let contexts: Vec<_> = std::iter::once(&self.state.choices).chain(within).collect();
        let live = self.allowed(*join, &arms.items, &contexts);
        let pick = |(arm, value): &&(usize, Value)| {
            let within = self.arm(*join, *arm).map(|arm| &arm.choices).or(within);
            match self.select(value, answer, within) {
                Share::None => None,
                Share::All => Some((*arm, None)),
                Share::Some(inner) => Some((*arm, Some(inner))),
            }
        };
        let picks: Vec<_> = live.iter().filter_map(pick).collect();
        match picks.len() {
            0 => Share::None,
            count if count == live.len() && picks.iter().all(|(_, inner)| inner.is_none()) => Share::All,
            _ => Share::Some(Selection(*join, picks)),
        }
    }

    pub(super) fn arm(&self, join: JoinId, arm: usize) -> Option<&Arm> {
        match &self.joins[join] {
            Join::Paths { arms, .. } => arms.get(arm),
            Join::Test(_) | Join::Free => None,
        }
    }

    /// The arms that agree with every one of these sets of choices. The first set outranks the rest, so that a
    /// contradiction, which the approximations can cause, never leaves a value without any arm.
    pub(super) fn allowed<'v, T>(
        &self,
        join: JoinId,
        arms: &'v [(usize, T)],
        contexts: &[&Choices],
    ) -> Vec<&'v (usize, T)> {
        const NEAREST: usize = 6;
        let mut live: Vec<_> = match contexts[0].get(join) {
            Some(left) => {
                left.iter().filter_map(|arm| arms.get(arms.binary_search_by_key(arm, |own| own.0).ok()?)).collect()
            }
            None => Vec::new(),
        };
        if live.is_empty() {
            live.extend(arms);
        }
        let agrees = |index: usize, context: &Choices| {
            let is_compatible = |arm: &Arm, step: &usize| {
                let narrowed = self.steps[*step].join;
                let Some((now, then)) = context.get(narrowed).zip(arm.choices.get(narrowed)) else { return true };
                then.iter().any(|arm| now.binary_search(arm).is_ok())
            };
            context.get(join).is_none_or(|left| left.binary_search(&index).is_ok())
                && self
                    .arm(join, index)
                    .is_none_or(|arm| arm.steps.iter().take(NEAREST).all(|step| is_compatible(arm, step)))
        };
        for context in contexts {
            let first = if live.len() > 1 { live.iter().position(|(index, _)| agrees(*index, context)) } else { None };
            if let Some(first) = first {
                let kept = live[first].0;
                live.retain(|(index, _)| *index == kept || (*index > kept && agrees(*index, context)));
            }
        }
        live
    }

    /// A value without the arms that the current path rules out.
    pub fn settled(&mut self, value: &Value) -> Value {
        match value {
            Value::Either(..) => self.map(value, &mut |_, leaf| leaf.clone()),
            _ => value.clone(),
        }
    }

    /// Transforms each alternative of a value. `transform` must leave the state as it is.
    pub fn map(&mut self, value: &Value, transform: &mut dyn FnMut(&mut Self, &Value) -> Value) -> Value {
        let Value::Either(join, arms) = value else { return transform(self, value) };
        let live = self.allowed(*join, &arms.items, &[&self.state.choices]);
        self.spend(live.len());
        let mapped: Vec<_> = live.into_iter().map(|(arm, value)| (*arm, self.map(value, transform))).collect();
        let is_unchanged = mapped.len() == arms.items.len()
            && mapped.iter().zip(&arms.items).all(|((_, new), (_, old))| new.is_same(old));
        if is_unchanged { value.clone() } else { Value::either(*join, mapped) }
    }

    /// Runs `body` once for each alternative of a value, on the path that gives it, and joins the results.
    pub fn split(&mut self, value: &Value, body: &mut dyn FnMut(&mut Self, &Value) -> Value) -> Value {
        let (Value::Either(join, arms), true) = (value, self.is_live) else {
            return if self.is_live { body(self, value) } else { Value::Unset };
        };
        let live = self.allowed(*join, &arms.items, &[&self.state.choices]);
        if let [(_, only)] = live[..] {
            return self.split(only, body);
        }
        let (state, mut outcomes) = (self.suspend(), Vec::new());
        self.spend(live.len());
        for (arm, value) in live {
            self.follow(state.clone(), &mut outcomes, |machine| {
                machine.narrow(&Selection(*join, vec![(*arm, None)]));
                machine.split(value, body)
            });
        }
        self.join(outcomes)
    }

    /// Any one of these values.
    pub fn one_of(&mut self, values: Vec<Value>) -> Value {
        self.joins.push(Join::Free);
        Value::either(self.joins.len() - 1, values.into_iter().enumerate().collect())
    }

    fn narrow(&mut self, Selection(join, picks): &Selection) {
        /// Adopting an arm's choices takes time that grows with the number of arms.
        const MAX_ADOPTED: usize = 64;
        self.state.choices.set(*join, picks.iter().map(|(arm, _)| *arm).collect());
        let [(arm, inner)] = &picks[..] else { return self.narrow_to_several(*join, picks) };
        match &self.joins[*join] {
            Join::Test(test) => {
                self.push_step(*join, Some(Condition { test: *test, holds: *arm == 0, required: true }))
            }
            Join::Free => self.push_step(*join, None),
            Join::Paths { arms, .. } => {
                let mut work = arms[*arm].steps.len() / 4;
                if arms.len() <= MAX_ADOPTED {
                    self.state.choices = Store::merge(
                        [&self.state.choices, &arms[*arm].choices].into_iter(),
                        &mut Intersection,
                        &mut work,
                    );
                }
                let steps = arms[*arm].steps.iter().rev().map(|step| &self.steps[*step]);
                let adopted: Vec<_> = steps.filter_map(|step| Some((step.join, step.condition?))).collect();
                self.spend(work);
                self.push_step(*join, None);
                for (join, condition) in adopted {
                    self.push_step(join, Some(condition));
                }
            }
        }
        if let Some(inner) = inner {
            self.narrow(inner);
        }
    }

    /// With several arms left, none of their conditions is required, and of the joins within them only those can be
    /// narrowed that exist nowhere else.
    fn narrow_to_several(&mut self, outer: JoinId, picks: &[(usize, Option<Selection>)]) {
        let first_inner = match &self.joins[outer] {
            Join::Paths { first_inner, .. } => *first_inner,
            Join::Test(_) | Join::Free => 0,
        };
        let mut inner_arms = std::collections::BTreeMap::<JoinId, Vec<usize>>::new();
        let mut conditions = Vec::new();
        let mut pending: Vec<_> = picks.iter().rev().map(|pick| (outer, pick)).collect();
        while let Some((join, (arm, inner))) = pending.pop() {
            match &self.joins[join] {
                Join::Test(test) => conditions.push(Condition { test: *test, holds: *arm == 0, required: false }),
                Join::Free => {}
                Join::Paths { arms, .. } => {
                    let own = arms[*arm].steps.iter().filter_map(|step| self.steps[*step].condition).enumerate();
                    let telling: Vec<_> = own.filter(|(index, condition)| *index == 0 || condition.holds).collect();
                    conditions.extend(
                        telling.into_iter().rev().map(|(_, condition)| Condition { required: false, ..condition }),
                    );
                    if join != outer && join >= first_inner {
                        inner_arms.entry(join).or_default().push(*arm);
                    }
                }
            }
            if let Some(Selection(join, picks)) = inner {
                pending.extend(picks.iter().rev().map(|pick| (*join, pick)));
            }
        }
        for (join, arms) in inner_arms {
            self.state.choices.set(join, sorted(arms));
        }
        self.spend(conditions.len() / 4);
        let mut seen = std::collections::HashSet::new();
        conditions.retain(|condition| seen.insert(*condition));
        self.push_step(outer, None);
        for condition in conditions.into_iter().take(MAX_ALTERNATIVES) {
            self.push_step(outer, Some(condition));
        }
    }

    pub(super) fn push_step(&mut self, join: JoinId, condition: Option<Condition>) {
        let is_miss = condition.is_none_or(|condition| !condition.holds);
        let mut parent = self.state.step;
        match parent.map(|step| &self.steps[step]) {
            Some(last) if last.depth >= MAX_STEPS => parent = self.steps_from(parent).nth(MAX_STEPS / 2),
            Some(last) if is_miss && last.misses >= MAX_MISSES => parent = last.parent,
            _ => {}
        }
        let (depth, misses) = parent.map_or((0, 0), |step| (self.steps[step].depth, self.steps[step].misses));
        self.steps.push(Step {
            parent,
            join,
            condition,
            depth: depth + 1,
            misses: if is_miss { misses + 1 } else { 0 },
        });
        self.state.step = Some(self.steps.len() - 1);
    }

    /// A step and those before it.
    pub(super) fn steps_from(&self, step: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(step, |step| self.steps[*step].parent)
    }

    pub(super) fn condition_of(&self, step: usize) -> Option<Condition> {
        self.steps[step].condition
    }

    /// The conditions on the current path, the nearest first.
    pub fn conditions(&self) -> impl Iterator<Item = Condition> {
        self.steps_from(self.state.step).filter_map(|step| self.steps[step].condition)
    }

    fn common_step(&self, mut one: Option<usize>, mut other: Option<usize>) -> Option<usize> {
        while one != other {
            let later = if one > other { &mut one } else { &mut other };
            *later = self.steps[(*later)?].parent;
        }
        one
    }

    /// Continues on all of these paths at once, and gives the value that each arrives with.
    pub fn join(&mut self, mut outcomes: Vec<Outcome>) -> Value {
        if outcomes.len() <= 1 {
            let (state, value) = outcomes.pop().unzip();
            self.resume(state);
            return value.unwrap_or_default();
        }
        self.spend(outcomes.len());
        let states = || outcomes.iter().map(|(state, _)| state);
        let step = states().map(|state| state.step).reduce(|one, other| self.common_step(one, other)).flatten();
        let arm = |state: &State| Arm {
            steps: self.steps_from(state.step).take_while(|own| Some(*own) != step).collect(),
            choices: state.choices.clone(),
            effect: state.effect,
        };
        let arms: Vec<_> = states().map(arm).collect();
        let parting = arms.iter().filter_map(|arm| arm.steps.last()).min();
        let join = self.joins.len();
        let first_inner = parting.map_or(join, |step| self.steps[*step].join + 1);
        self.joins.push(Join::Paths { arms, first_inner });

        let mut work = 0;
        let choices = Store::merge(states().map(|state| &state.choices), &mut Union, &mut work);
        let effect = self.join_effects(join);
        let mut merger = Variables { machine: self, join, is_result: false };
        let variables = Store::merge(states().map(|state| &state.variables), &mut merger, &mut work);
        merger.is_result = true;
        let status = merger.values(states().map(|state| &state.status));
        let value = merger.values(outcomes.iter().map(|(_, value)| value));
        self.spend(work);
        self.resume(Some(State { variables, choices, step, effect, status }));
        value
    }
}
