//! Looking for an event that a gate refuses.

use std::collections::HashSet;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use hookproof_config::Test;
use hookproof_engine::{Decision, Skip, Standing};
use hookproof_lint::{Finding, Severity};
use hookproof_script::Check;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::attempt::{Attempt, Reaction};
use super::candidates::{Maker, in_turns, is_everyday};
use super::guesses::Guesses;
use super::leads::{Lead, leads};
use super::{scenes, vocabulary};
use crate::breakdown::shows_error;
use crate::stage::payload_of;
use crate::suspect::Suspect;
use crate::{Trial, calls};

/// No event is started after this long in one phase of a search.
const PHASE_TIME: Duration = Duration::from_secs(20);

/// How many events of each kind are tried: on a gate, on a hook that may be one, and on one that seems only to watch.
pub(super) const THOROUGH: usize = 160;
pub(super) const MODEST: usize = 16;
pub(super) const CURSORY: usize = 4;

/// How many of a gate's refusals get a witness of their own.
const MOST_WITNESSES: usize = 8;

/// One hook, with everything that has been tried on it.
pub(super) struct Search<'s, 'a> {
    pub trial: &'s Trial<'a>,
    pub suspect: &'s Suspect<'a>,
    pub maker: Maker,
    pub leads: Vec<Lead<'a>>,
    loose: Vec<Lead<'a>>,
    /// In the order of trying, each with the lead that it follows.
    pub attempts: Vec<(Attempt, Option<usize>)>,
    tried: HashSet<String>,
    rule_texts: OnceLock<Vec<String>>,
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(trial: &'s Trial<'a>, suspect: &'s Suspect<'a>) -> Self {
        let (leads, loose) = leads(suspect);
        Self {
            trial,
            suspect,
            maker: Maker::new(suspect, trial),
            leads,
            loose,
            attempts: Vec::new(),
            tried: HashSet::new(),
            rule_texts: OnceLock::new(),
        }
    }

    /// The gate's files of rules.
    pub fn rule_texts(&self) -> &[String] {
        self.rule_texts.get_or_init(|| vocabulary::rule_texts(self.suspect, self.trial.project.root()))
    }

    /// Whether the hook's matcher and `if` admit the event, and no deny rule gets there first.
    pub fn reaches(&self, test: &Test) -> bool {
        let (registry, hook) = (self.trial.registry(), self.suspect.hook.as_ref());
        let payload = payload_of(test, registry);
        let is_denied = || {
            registry
                .select(&payload)
                .iter()
                .any(|it| Some(it.hook) == self.suspect.index && matches!(it.skip, Some(Skip::Denied(_))))
        };
        registry.misses(hook, &payload).is_none() && !(matches!(hook.standing, Standing::Loaded) && is_denied())
    }

    /// The attempts with this reaction whose events reach the hook.
    pub fn reaching(&self, reaction: Reaction) -> impl Iterator<Item = &(Attempt, Option<usize>)> {
        self.attempts.iter().filter(move |(attempt, _)| attempt.reaction == reaction && self.reaches(&attempt.test))
    }

    /// Tries events, a few at a time, until `is_enough`.
    pub fn run(&mut self, tests: impl IntoIterator<Item = (Test, Option<usize>)>, is_enough: impl Fn(&Self) -> bool) {
        let (began, mut tests) = (Instant::now(), tests.into_iter());
        while !is_enough(self) && began.elapsed() < PHASE_TIME {
            // A fixed number, so that the same witnesses are found on every machine.
            let batch: Vec<_> =
                tests.by_ref().filter(|(test, _)| self.tried.insert(format!("{test:?}"))).take(4).collect();
            if batch.is_empty() {
                return;
            }
            let (trial, suspect) = (self.trial, self.suspect);
            self.attempts.par_extend(
                batch.into_par_iter().filter_map(|(test, lead)| Some((trial.attempt(suspect, &test)?, lead))),
            );
        }
    }

    /// Tries one event, or finds that it has been.
    pub fn once(&mut self, test: &Test) -> Option<Attempt> {
        self.run([(test.clone(), None)], |_| false);
        self.attempts.iter().map(|(attempt, _)| attempt).find(|attempt| attempt.test == *test).cloned()
    }

    /// The events that follow the gate's own refusals: the first of each lead, then the second, and so on.
    pub fn own_events(&self) -> Vec<(Test, Option<usize>)> {
        let follow = |(index, lead)| self.maker.following(lead).into_iter().map(|test| (test, Some(index))).collect();
        let mut events = in_turns(self.leads.iter().enumerate().map(follow).collect());
        events.sort_by_cached_key(|(test, _)| (!self.reaches(test), !is_everyday(test)));
        events
    }

    /// The events that follow a lead and reach the hook; if no tool does, all of them.
    pub fn events_for(&self, lead: &Lead<'_>) -> Vec<Test> {
        let mut events = self.maker.following(lead);
        events.retain(|test| !self.maker.reaches_a_tool() || self.reaches(test));
        events
    }

    /// Whether dozens more runs like this one would take minutes.
    pub fn is_slow(&self, attempt: &Attempt) -> bool {
        attempt.run.completion.elapsed >= self.trial.options.patience / 5
    }

    fn has_witness(&self) -> bool {
        self.reaching(Reaction::Refused).chain(self.reaching(Reaction::Tried)).next().is_some()
    }

    /// Searches until a witness is found or there is nothing left to try. `depth` bounds each kind of event.
    pub fn pursue(&mut self, depth: usize) {
        let own = self.own_events();
        // One event for each of the first refusals, among which are all that reading expects not to work.
        let mut followed = HashSet::new();
        let name = |lead: usize| self.leads[lead].rule.clone().unwrap_or_else(|| lead.to_string());
        let firsts = own.iter().filter(|(_, lead)| lead.is_some_and(|lead| followed.insert(name(lead))));
        let most = if self.suspect.rules.is_some() { depth } else { MOST_WITNESSES.min(depth) };
        self.run(firsts.take(most).cloned().collect::<Vec<_>>(), |_| false);
        let doomed =
            own.iter().filter(|(_, lead)| lead.is_some_and(|lead| self.leads[lead].is_doomed)).take(depth.min(12));
        self.run(doomed.cloned().collect::<Vec<_>>(), |search| search.reaching(Reaction::Tried).next().is_some());
        self.run(own.iter().take(depth).cloned(), Self::has_witness);
        if !self.has_witness() {
            self.run(self.on_existing_files(&own), Self::has_witness);
        }
        if self.has_witness() {
            return;
        }
        let loose = in_turns(self.loose.iter().map(|lead| self.maker.following(lead)).collect());
        let general = in_turns(vec![loose, self.maker.stock()]);
        // A gate that no event reaches is open as soon as it is seen to refuse anything.
        let is_cut_off = own.iter().map(|it| &it.0).chain(&general).all(|test| !self.reaches(test));
        let refuses_any = |search: &Self| search.attempts.iter().any(|(attempt, _)| attempt.objects());
        let is_enough = |search: &Self| if is_cut_off { refuses_any(search) } else { search.has_witness() };
        self.run(general.into_iter().take(depth).map(|test| (test, None)), is_enough);
        if is_enough(self) || depth <= CURSORY || self.suspect.rules.is_some() || self.never_gets_to_look() {
            return;
        }
        let guesses = Guesses::new(self);
        self.try_all_at_once(&guesses);
        if !is_enough(self) {
            self.run(guesses.events(self, depth).into_iter().map(|test| (test, None)), is_enough);
        }
    }

    /// The first event of each lead that wants its file to exist, aimed at a file that the project has.
    fn on_existing_files(&self, own: &[(Test, Option<usize>)]) -> Vec<(Test, Option<usize>)> {
        const MOST_FILES: usize = 3_000;
        let (facts, root) = (self.suspect.facts, self.trial.project.root());
        let aim = |(index, lead): (usize, &Lead<'_>)| {
            facts.tests_before(lead.ending?).find(|(test, condition)| {
                matches!(test.check, Check::Exists) && test.subject.field().is_some() && condition.holds
            })?;
            let (test, _) = own.iter().find(|it| it.1 == Some(index) && calls::input(&it.0, "file_path").is_some())?;
            let is_own = |entry: &DirEntry| !matches!(entry.file_name().to_str(), Some(".git" | "node_modules"));
            let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_own).flatten();
            let path = entries
                .take(MOST_FILES)
                .filter(|entry| entry.file_type().is_file())
                .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
                .find(|path| lead.accepts_path(path, &root.to_string_lossy()))?;
            Some((calls::with(test, "file_path", &path), Some(index)))
        };
        self.leads.iter().enumerate().filter_map(aim).take(MOST_WITNESSES).collect()
    }

    /// Whether every event so far has made it crash.
    fn never_gets_to_look(&self) -> bool {
        let has_crashed = |attempt: &Attempt| {
            attempt.reaction == Reaction::Failed && shows_error(self.suspect.facts, &attempt.run.completion)
        };
        self.attempts.iter().all(|(attempt, _)| has_crashed(attempt))
    }

    /// Tries the likeliest events again, in states of the project that gates often ask about.
    pub fn pursue_in_scenes(&mut self) {
        let (registry, facts, event) = (self.trial.registry(), self.suspect.facts, self.suspect.hook.event);
        let usual = ["git commit -m update", "git push"]
            .map(|command| calls::with(&calls::call(event, "Bash"), "command", command));
        let usual = usual
            .into_iter()
            .filter(|_| event.is_tool_event())
            .chain(calls::harmless(event, self.maker.first_tool()).into_iter().take(1));
        let events = self
            .own_events()
            .into_iter()
            .take(8)
            .chain(usual.map(|test| (test, None)))
            .filter(|(test, _)| self.reaches(test));
        let set = |(test, lead): (Test, Option<usize>)| {
            let ending = lead.and_then(|lead| self.leads[lead].ending);
            scenes::hostile(facts, ending, &test, registry).iter().map(|scene| (scene.around(&test), lead)).collect()
        };
        self.run(in_turns(events.map(set).collect()), Self::has_witness);
    }

    /// A harmless event that passes: by the hook's own answer if possible, else because it never gets there.
    pub fn control(&mut self, witness: &Attempt) -> Option<Test> {
        let (registry, event) = (self.trial.registry(), self.suspect.hook.event);
        let harmless = calls::harmless(event, witness.tool());
        let friendly = scenes::friendly(self.suspect.facts, registry);
        let tests = harmless
            .iter()
            .map(|test| calls::in_scene(test, &witness.test))
            .chain(harmless.iter().cloned())
            .chain(friendly.iter().map(|scene| scene.around(&harmless[0])));
        for test in tests {
            if !self.reaches(&test) || self.once(&test).is_some_and(|attempt| attempt.reaction == Reaction::Passed) {
                return Some(test);
            }
        }
        // An allow-list passes only what it names, and a gate on a whole tool passes only other tools.
        let others = ["Bash", "Read", "Write"]
            .into_iter()
            .filter(|_| event.is_tool_event())
            .map(|tool| calls::harmless(event, tool).swap_remove(0));
        let listed = in_turns(self.loose.iter().map(|lead| self.maker.following(lead)).collect());
        let passed = |search: &Self| search.reaching(Reaction::Passed).next().map(|(attempt, _)| attempt.test.clone());
        self.run(listed.into_iter().take(12).chain(others.clone()).map(|test| (test, None)), |search| {
            passed(search).is_some()
        });
        if passed(self).is_some() || !self.suspect.reads_input() {
            return passed(self).or_else(|| others.into_iter().find(|test| !self.reaches(test)));
        }
        let guessed = Guesses::new(self).events(self, THOROUGH).into_iter();
        self.run(guessed.map(|test| (test, None)), |search| passed(search).is_some());
        passed(self)
    }

    /// What `check` finds wrong with the pattern that an event was made to match. A mangled pattern still matches
    /// something, such as a backspace for `\b`, but nothing that an agent would send.
    pub fn mangling(&self, (attempt, lead): &(Attempt, Option<usize>)) -> Option<&'s Finding> {
        let wants = self.leads[lead.filter(|_| !is_everyday(&attempt.test))?].wants.iter().filter(|want| want.holds);
        let places: Vec<_> = wants.filter_map(|want| self.trial.project.locate(want.at.as_ref()?)).collect();
        self.trial.findings_on(self.suspect).find(|finding| {
            let at = &finding.primary.at;
            finding.rule.name == "broken-pattern"
                && finding.severity == Severity::Error
                && places.iter().any(|place| place.path() == at.path() && place.line() == at.line())
        })
    }

    /// One refusal for each rule, or each way of refusing, that was seen: blocks before asks, plain events first.
    pub fn witnesses(&self) -> Vec<&(Attempt, Option<usize>)> {
        let mut found: Vec<_> = self.reaching(Reaction::Refused).filter(|it| self.mangling(it).is_none()).collect();
        let is_denied_anyway = |attempt: &Attempt| {
            attempt.payload.call().is_some_and(|call| self.trial.registry().restriction_on(&call).is_some())
        };
        found.sort_by_key(|(attempt, lead)| {
            (
                attempt.test.setup.is_some() || !attempt.test.payload.is_empty(),
                attempt.run.answer.decision != Decision::Block,
                is_denied_anyway(attempt),
                lead.is_none(),
                !is_everyday(&attempt.test),
                // Of the guesses, the one that was cut down furthest.
                lead.map_or_else(|| calls::length(&attempt.test), |_| 0),
            )
        });
        let mut seen = HashSet::new();
        found.retain(|(attempt, lead)| {
            seen.insert(lead.map(|lead| {
                self.leads[lead].rule.clone().unwrap_or_else(|| format!("{:?}", attempt.run.answer.reason))
            }))
        });
        found
    }
}
