//! The fact model: what a command does, in terms that name no language.

mod ending;
mod launch;
mod payload;
mod text;

pub use ending::{
    Catch, Condition, Ending, Hazard, HazardKind, Mask, MaskKind, Status, Stream, Termination, Wait, Write,
};
pub use launch::{Expansion, Gap, GapKind, Launch, Reach, ScriptFile, SyntaxFault, SyntaxFaultKind, Word};
pub use payload::{
    Check, Dialect, Evaluation, EvaluationKind, FieldRead, OutsideRead, Pattern, PatternKind, ReadMistake, StdinRead,
    StdinReadKind, Subject, Test,
};
pub use text::{Hole, Part, Text};

use std::path::PathBuf;

use crate::Span;

/// Everything that reading a command found out. Lists are in the order of execution, and hold only what can be
/// reached: a function that nothing calls leaves no trace. Code that runs twice may leave a fact twice.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Every script that is run, sourced or imported, once each.
    pub files: Vec<ScriptFile>,
    /// Every program that is started, by the command or by any script under it.
    pub launches: Vec<Launch>,
    /// What could not be followed. While there is any, the absence of a fact proves nothing.
    pub gaps: Vec<Gap>,
    /// Syntax that the interpreter will reject or misread.
    pub syntax_faults: Vec<SyntaxFault>,
    /// Calls to the network.
    pub network: Vec<Span>,
    /// Reads of the hook's standard input.
    pub stdin_reads: Vec<StdinRead>,
    /// Reads of the payload's fields.
    pub field_reads: Vec<FieldRead>,
    /// Reads of environment variables and arguments that nothing in the command sets.
    pub outside_reads: Vec<OutsideRead>,
    /// Places where text from the payload is run as code.
    pub evaluations: Vec<Evaluation>,
    /// Every question that is asked of a value known only at run time.
    pub tests: Vec<Test>,
    /// Text written to the hook's standard output and error, or diverted from them.
    pub writes: Vec<Write>,
    /// Places where a file is written, made or removed.
    pub file_changes: Vec<Span>,
    /// Files that are read by a path that rests on the directory in which the hook starts, with where that is written.
    pub relative_reads: Vec<(PathBuf, Span)>,
    /// The body of a function, if the scripts define some and nothing could ever call one.
    pub idle_function: Option<Span>,
    /// Sleeps.
    pub waits: Vec<Wait>,
    /// Operations that can crash the script.
    pub hazards: Vec<Hazard>,
    /// Error handlers.
    pub catches: Vec<Catch>,
    /// Constructs that receive an exit status of 2 and may drop it.
    pub masks: Vec<Mask>,
    /// The ways in which the command can end. Every write is in at least one, as far as the limits allow.
    pub endings: Vec<Ending>,
}

impl Facts {
    /// Whether all the code that the command runs was read.
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }

    /// The tests on the way to an ending, the nearest last.
    pub fn tests_before<'a>(&'a self, ending: &'a Ending) -> impl DoubleEndedIterator<Item = (&'a Test, Condition)> {
        ending.conditions.iter().map(|condition| (&self.tests[condition.test], *condition))
    }

    /// The patterns tested against the payload on the way to an ending, each with its field, the nearest last.
    pub fn patterns_before<'a>(
        &'a self,
        ending: &'a Ending,
    ) -> impl DoubleEndedIterator<Item = (&'a str, &'a Pattern, Condition)> {
        self.tests_before(ending)
            .filter_map(|(test, condition)| Some((test.subject.field()?, test.pattern()?, condition)))
    }

    /// What is written on the way to an ending, in order.
    pub fn writes_before<'a>(&'a self, ending: &'a Ending) -> impl DoubleEndedIterator<Item = &'a Write> {
        ending.writes.iter().map(|&write| &self.writes[write])
    }

    /// What a stream could hold at an ending, with a stand-in for whatever is known only at run time.
    pub fn sample(&self, ending: &Ending, stream: Stream) -> String {
        self.writes_before(ending).filter(|write| write.stream == stream).map(|write| write.text.sample()).collect()
    }
}
