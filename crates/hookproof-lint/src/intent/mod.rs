//! Whether a hook means to refuse anything, and what comes of each way that it can end.

mod reading;
mod words;

use std::collections::{HashMap, HashSet};

use hookproof_engine::{Action, Event, Handler, Release};
use hookproof_script::{Check, Condition, Ending, Facts, Span, Status, Stream, Subject, Termination, Test, Write};
pub use reading::{Attempt, Reading, Trigger, Verdict};
pub use words::Wording;

use crate::fix::script::{after, before};

/// What a hook is for.
#[derive(Debug, Clone, Default)]
pub struct Intent {
    /// Whether it means to refuse something. Any other hook is an observer.
    pub is_gate: bool,
    /// The endings that mean to refuse or to ask, whether or not they succeed, as indexes into `Facts::endings`. An
    /// ending that blocks only because something broke is not one.
    pub refusals: Vec<usize>,
    /// What Claude Code makes of each of `Facts::endings`.
    pub readings: Vec<Reading>,
    /// The writes that lie on the way to some ending that objects, by where they stand.
    objecting_writes: HashSet<usize>,
    /// Those on the way to some ending that means to let the action pass.
    passing_writes: HashSet<usize>,
    /// The statements whose exit 2 is, on some path, the hook's own status or at least an objection.
    heeded_exits: HashSet<Span>,
    /// The endings that take their status from each number in the code.
    by_literal: HashMap<Span, Vec<usize>>,
}

impl Intent {
    /// Reads a hook's purpose from its facts.
    pub fn of(event: Event, handler: &Handler, facts: &Facts, release: &Release) -> Self {
        let waited_for = Handler { in_background: false, ..handler.clone() };
        let readings = facts.endings.iter().map(|ending| Reading::of(ending, facts, event, &waited_for, release));
        let mut intent = Self { readings: readings.collect(), ..Self::default() };
        // A script that answers for several events is a router whose choice of branch could not be followed.
        let named: HashSet<_> = intent.readings.iter().filter_map(Reading::named_event).collect();
        let is_router = named.len() > 1 && facts.files.iter().any(|file| file.source.text.contains("hook_event_name"));
        for reading in intent.readings.iter_mut().filter(|_| is_router) {
            reading.is_foreign |= reading.named_event().map_or(!event.has_veto(), |named| named != event);
        }
        for (index, (ending, reading)) in facts.endings.iter().zip(&intent.readings).enumerate() {
            if let Some(literal) = &ending.literal {
                intent.by_literal.entry(literal.clone()).or_default().push(index);
            }
            if reading.objects() || ending.status == Status::Code(2) {
                intent.objecting_writes.extend(&ending.writes);
                intent.heeded_exits.extend(ending.exits_two.iter().cloned());
            }
        }
        let has_real_refusals =
            intent.readings.iter().any(|reading| reading.objects() && reading.trigger != Trigger::Error);
        let judge = Judge { event, handler, facts, intent: &intent, has_real_refusals };
        let refusals: Vec<_> = (0..facts.endings.len()).filter(|index| judge.means_to_refuse(*index)).collect();
        for (index, (ending, reading)) in facts.endings.iter().zip(&intent.readings).enumerate() {
            if refusals.binary_search(&index).is_err() && !reading.objects() && ending.status != Status::Code(2) {
                intent.passing_writes.extend(&ending.writes);
            }
        }
        // Context on Stop keeps the turn going, but whoever sends it refuses nothing.
        let is_refusal = |index: &usize| {
            let (ending, reading) = (&facts.endings[*index], &intent.readings[*index]);
            ending.status != Status::Code(0) || reading.verdict().is_some() || !reading.objects()
        };
        intent.is_gate =
            refusals.iter().any(is_refusal) || (event.has_veto() && is_gate_by_kind(event, handler, facts));
        Self { refusals, ..intent }
    }

    /// The endings that mean to refuse, each with its reading.
    pub fn refusing<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = (&'a Ending, &'a Reading)> + Clone {
        self.refusals.iter().map(|&index| (&facts.endings[index], &self.readings[index]))
    }

    /// Every ending that Claude Code can bring about, with its reading and whether it means to refuse.
    pub fn endings<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = (&'a Ending, &'a Reading, bool)> + Clone {
        let all = facts.endings.iter().zip(&self.readings).enumerate();
        all.filter(|(_, (_, reading))| !reading.is_foreign)
            .map(|(index, (ending, reading))| (ending, reading, self.refusals.binary_search(&index).is_ok()))
    }

    /// Whether any ending that means to refuse does so.
    pub fn can_refuse(&self) -> bool {
        self.refusals.iter().any(|&index| self.readings[index].objects())
    }

    /// Whether this text, which the hook was seen to write, is that of an ending that means to refuse.
    pub fn is_refusal_text(&self, facts: &Facts, text: &str) -> bool {
        self.refusal_texts(facts).any(|parts| parts.iter().all(|part| text.contains(part)))
    }

    /// The known stretches of each text that the hook writes only when it means to refuse.
    pub fn refusal_texts<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = Vec<String>> {
        const TELLING: usize = 8;
        let own = self.refusing(facts).flat_map(|(ending, _)| self.own_writes(facts, ending));
        let known = |sample: String| -> Vec<_> {
            sample
                .split(['…', '"', '\n'])
                .map(str::trim)
                .filter(|part| part.len() >= TELLING)
                .map(str::to_owned)
                .collect()
        };
        own.map(move |write| known(write.text.sample())).filter(|parts| !parts.is_empty())
    }

    /// The writes on the way to an ending that are on the way to none that lets the action pass.
    pub(crate) fn own_writes<'a>(
        &'a self,
        facts: &'a Facts,
        ending: &'a Ending,
    ) -> impl DoubleEndedIterator<Item = &'a Write> {
        ending.writes.iter().filter(|write| !self.passing_writes.contains(write)).map(|&write| &facts.writes[write])
    }

    /// The endings that take their status from this number.
    pub(crate) fn endings_from(&self, literal: &Span) -> &[usize] {
        self.by_literal.get(literal).map_or(&[], Vec::as_slice)
    }

    /// Whether a write is on the way to some ending that objects.
    pub(crate) fn is_before_objection(&self, write: usize) -> bool {
        self.objecting_writes.contains(&write)
    }

    /// The statement on the way to an ending whose exit 2 never becomes the hook's.
    pub(crate) fn masked_exit<'a>(&self, ending: &'a Ending) -> Option<&'a Span> {
        ending.exits_two.iter().find(|exit| !self.heeded_exits.contains(exit))
    }
}

/// A hook whose code is not at hand is a gate if its kind or its name says so.
fn is_gate_by_kind(event: Event, handler: &Handler, facts: &Facts) -> bool {
    handler.blocks_on_failure
        || match &handler.action {
            Action::Prompt { .. } | Action::Agent { .. } => true,
            Action::Http { .. } | Action::McpTool { .. } => event == Event::PreToolUse,
            Action::Command { .. } => {
                event == Event::PreToolUse
                    && facts.field_reads.is_empty()
                    && facts.gaps.iter().any(|gap| words::names_a_gate(gap.at.text()))
            }
        }
}

struct Judge<'a> {
    event: Event,
    handler: &'a Handler,
    facts: &'a Facts,
    intent: &'a Intent,
    /// Whether some refusal works, which shows that the author knows how to block.
    has_real_refusals: bool,
}

impl Judge<'_> {
    fn means_to_refuse(&self, index: usize) -> bool {
        let (ending, reading) = (&self.facts.endings[index], &self.intent.readings[index]);
        if reading.is_foreign || (reading.trigger == Trigger::Error && !self.is_worded_refusal(ending, reading)) {
            return false;
        }
        let is_plain = ending.status == Status::Code(2)
            || matches!(reading.verdict(), Some(Verdict::Refuse | Verdict::Ask))
            || (self.intent.masked_exit(ending).is_some()
                && (reading.trigger != Trigger::Other || reading.wording.refuses));
        if !self.event.has_veto() {
            return (is_plain || self.is_worded_refusal(ending, reading)) && self.means_to_prevent(ending, reading);
        }
        is_plain
            || (reading.objects() && reading.answer.failure.is_none())
            || self.is_worded_refusal(ending, reading)
            || self.is_failure_refusal(ending, reading)
    }

    /// It says that it refuses, and what it says is not also said on the way to a refusal that works.
    fn is_worded_refusal(&self, ending: &Ending, reading: &Reading) -> bool {
        let is_heard = |write: &&usize| matches!(self.facts.writes[**write].stream, Stream::Stdout | Stream::Stderr);
        let mut spoken = ending.writes.iter().filter(is_heard);
        let says_so = |write: &usize| {
            !self.intent.is_before_objection(*write)
                && Wording::of(&self.facts.writes[*write].text.sample()).announces_block
        };
        match (&ending.status, reading.trigger) {
            _ if reading.wording.softens || reading.objects() => false,
            (Status::Code(0), Trigger::Match) => {
                reading.answer.own_words().all(str::is_empty) && reading.attempts.is_empty() && spoken.any(says_so)
                // A verdict that is kept in a variable can make this path one that is never taken.
                && !self.intent.readings.iter().any(|other| other.objects() && other.trigger == Trigger::Match)
            }
            (Status::Code(0), _) | (_, Trigger::Error) => false,
            (Status::Code(_), _) => ending.termination != Termination::Errexit && spoken.any(says_so),
            _ => false,
        }
    }

    /// It fails on purpose, because of what it found.
    fn is_failure_refusal(&self, ending: &Ending, reading: &Reading) -> bool {
        let has_real_refusals = self.has_real_refusals;
        let Wording { refuses, softens, reports_fault, .. } = reading.wording;
        match (&ending.status, ending.termination, reading.trigger) {
            (Status::Code(0), ..) => false,
            _ if softens => false,
            (Status::Unknown, _, trigger) => trigger == Trigger::Match && refuses && !has_real_refusals,
            (Status::Code(_), termination, trigger)
                if matches!(termination, Termination::Exit | Termination::Raise) || ending.at.text() == "false" =>
            {
                match trigger {
                    Trigger::Match => refuses || !reports_fault,
                    Trigger::Check => refuses || !has_real_refusals,
                    Trigger::Mismatch | Trigger::Other if self.complains_of_the_call(ending) && !has_real_refusals => {
                        !reports_fault
                    }
                    Trigger::Mismatch | Trigger::Other => {
                        refuses && !reports_fault
                            || (self.event.is_stop() && !has_real_refusals && reading.wording.demands && !reports_fault)
                    }
                    Trigger::Error => false,
                }
            }
            // A test that is the last command, as in `! grep -q …`.
            (Status::Code(_), _, Trigger::Match) => {
                ending.literal.is_some()
                    || refuses
                    || (ending.termination == Termination::End
                        && !has_real_refusals
                        && (before(&ending.at).trim_end().ends_with('!') || self.is_bare_test(ending)))
            }
            (Status::FailureOf(_), _, Trigger::Check) => {
                !has_real_refusals && !self.handler.in_background && self.event != Event::UserPromptSubmit
            }
            _ => false,
        }
    }

    /// It says something after a look at what the call holds.
    fn complains_of_the_call(&self, ending: &Ending) -> bool {
        let is_a_look = |(test, condition): (&Test, Condition)| match (&test.subject, &test.check) {
            (Subject::Payload { piece, .. }, Check::Present) => *piece && condition.holds,
            (Subject::Payload { field, .. }, _) => field != "tool_name",
            _ => false,
        };
        self.event == Event::PreToolUse && !ending.writes.is_empty() && self.facts.tests_before(ending).any(is_a_look)
    }

    /// The hook does nothing but test the call, so that its status is all that it is for.
    fn is_bare_test(&self, ending: &Ending) -> bool {
        let is_silent = self.facts.writes.is_empty() && self.facts.file_changes.is_empty();
        self.event == Event::PreToolUse && is_silent && after(&ending.at).trim().is_empty()
    }

    /// On an event without a veto, an objection is usually feedback, which works.
    fn means_to_prevent(&self, ending: &Ending, reading: &Reading) -> bool {
        let denies = reading.attempts.iter().any(|attempt| attempt.text.sample().contains("\"permissionDecision\""));
        if !self.event.is_tool_event() {
            return !self.handler.rewakes
                && (denies || reading.verdict().is_some() || reading.wording.refuses || !reading.wording.softens);
        }
        let patterns = || {
            self.facts.patterns_before(ending).filter(|(field, _, condition)| condition.holds && *field != "tool_name")
        };
        let is_about_the_call = reading.trigger == Trigger::Match
            && patterns().all(|(field, ..)| matches!(field, "tool_input.command" | "tool_input.file_path"));
        let is_named = || {
            self.facts.files.first().and_then(|file| file.path.file_name()?.to_str()).is_some_and(words::names_a_gate)
        };
        denies
            || (reading.trigger == Trigger::Match && reading.wording.announces_block && !reading.wording.softens)
            || (is_about_the_call && (reading.wording.refuses || (is_named() && !reading.wording.advises)))
    }
}
