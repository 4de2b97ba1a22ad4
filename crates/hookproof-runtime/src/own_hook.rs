//! Recognising `hookproof gate` and `hookproof wrap` in a handler.

use clap::Parser;
use hookproof_engine::{Action, Handler};
use hookproof_shell::syntax::Joint;
use hookproof_shell::{Word, program_name};

use crate::gate::GateOptions;
use crate::wrap::{WrapOptions, installed};

/// A handler that is one of hookproof's own.
#[derive(Debug, Clone)]
pub enum OwnHook {
    /// `hookproof gate`
    Gate(GateOptions),
    /// `hookproof wrap -- …`
    Wrap(Box<Wrapped>),
}

/// A hook under `hookproof wrap`.
#[derive(Debug, Clone)]
pub struct Wrapped {
    /// What the journal and the switches call it.
    pub name: String,
    /// The wrapper's options.
    pub options: WrapOptions,
    /// The hook inside.
    pub inner: Action,
}

impl OwnHook {
    /// What the handler is, provided that nothing else in its command can change the answer.
    pub fn of(handler: &Handler) -> Option<Self> {
        Self::find(handler).and_then(|(own, stands_alone)| stands_alone.then_some(own))
    }

    /// What the handler runs, whatever else its command does.
    pub fn within(handler: &Handler) -> Option<Self> {
        Self::find(handler).map(|(own, _)| own)
    }

    /// Whether its command line says that it is a gate.
    pub fn is_declared_gate(&self) -> bool {
        match self {
            Self::Gate(_) => true,
            Self::Wrap(wrapped) => wrapped.options.gate,
        }
    }

    fn find(handler: &Handler) -> Option<(Self, bool)> {
        let Action::Command { command, args, powershell } = &handler.action else { return None };
        if let Some(args) = args {
            let words: Vec<_> = [command].into_iter().chain(args).cloned().collect();
            let inner = |start: usize| Action::Command {
                command: words[start].clone(),
                args: Some(words[start + 1..].to_vec()),
                powershell: false,
            };
            return Some((Self::from_words(&words, inner)?, true));
        }
        let shell = |command: String| Action::Command { command, args: None, powershell: *powershell };
        if let Some((options, original)) = installed::read(command) {
            return Some((
                Self::Wrap(Box::new(Wrapped { name: options.hook_name(), options, inner: shell(original) })),
                true,
            ));
        }
        let script = hookproof_shell::parse(command).ok().filter(|_| command.contains("hookproof"))?;
        let commands = script.simple_commands();
        commands.iter().find_map(|found| {
            let words: Vec<_> = found.words.iter().map(Word::value).collect();
            let own = Self::from_words(&words, |start| match &found.words[start..] {
                [line] if !line.has_expansion() => shell(line.value()),
                rest => shell(rest.iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" ")),
            })?;
            let stands_alone = match (&script.pipelines[..], &commands[..]) {
                ([only], [_]) => !only.background && !only.negated,
                ([first, second], [_, last]) => !first.negated && second.joint == Joint::Or && last.raw == "exit 2",
                _ => false,
            };
            Some((own, stands_alone && found.redirects.is_empty()))
        })
    }

    /// `inner` makes the wrapped hook out of the words from an index on.
    fn from_words(words: &[String], inner: impl FnOnce(usize) -> Action) -> Option<Self> {
        let (program, arguments) = words[hookproof_shell::unwrap(words).start..].split_first()?;
        if program_name(program).split('@').next() != Some("hookproof") {
            return None;
        }
        match arguments.first()?.as_str() {
            "gate" => GateOptions::try_parse_from(arguments).ok().map(Self::Gate),
            "wrap" => {
                let options = WrapOptions::try_parse_from(arguments).ok()?;
                let inner = inner(words.len() - options.command.len());
                Some(Self::Wrap(Box::new(Wrapped { name: options.hook_name(), options, inner })))
            }
            _ => None,
        }
    }
}
