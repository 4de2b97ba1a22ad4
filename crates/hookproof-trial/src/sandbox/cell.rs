//! One throwaway view of the machine, from the outside.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, PoisonError};
use std::thread;

use hookproof_engine::{Completion, Ending, Host, HttpRequest, Process, Runner};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::copy::ProjectCopy;
use super::inside::{Network, Stage, Walls};
use super::link::{Job, Link, Spawn};
use super::plan::{Plan, send_if_local};
use super::{Method, Sandbox, seatbelt};
use crate::live::{Recording, Session};

/// A view in which processes run, and see each other's writes. Dropping it throws those away.
pub struct Cell<'a> {
    sandbox: &'a Sandbox,
    room: Room,
    reusable: bool,
    /// Variables that are passed on although their names say that they are secret, because a test made them up.
    pub(crate) made_up: Vec<String>,
}

/// What a cell is made of.
pub(super) struct Room {
    keeper: Option<Keeper>,
    copy: Option<ProjectCopy>,
}

/// The copy of this program that runs inside.
struct Keeper {
    child: Child,
    link: Arc<Link>,
}

pub(super) fn failed(error: &dyn std::error::Error) -> Completion {
    Completion::of(Ending::Unknown(format!("not run: {error}")))
}

impl Room {
    /// The machine itself.
    pub fn host() -> Self {
        Self { keeper: None, copy: None }
    }

    pub fn build(method: &Method, plan: &Plan, network: Network) -> io::Result<Self> {
        if let Method::Bubblewrap(bubblewrap) = method
            && bubblewrap.overlay.is_some()
        {
            return Ok(Self {
                keeper: Some(Keeper::start(&bubblewrap.words(plan, network, None)?, plan)?),
                copy: None,
            });
        }
        let copy = ProjectCopy::make(plan, !matches!(method, Method::Unconfined))?;
        let words = match method {
            Method::Bubblewrap(bubblewrap) => bubblewrap.words(plan, network, Some(&copy.root))?,
            Method::Seatbelt => seatbelt::words(plan, network, &copy.root)?,
            Method::Landlock => {
                let walls = Walls { writable: copy.root.clone(), hidden: plan.hidden.clone() };
                Stage::Serve { network, watched: Vec::new(), landlock: Some(walls) }.words()?
            }
            Method::Unconfined => return Ok(Self { keeper: None, copy: Some(copy) }),
        };
        Ok(Self { keeper: Some(Keeper::start(&words, plan)?), copy: Some(copy) })
    }

    fn is_clean(&self) -> bool {
        self.keeper.as_ref().is_some_and(|keeper| keeper.link.ask(Job::IsClean).unwrap_or(false))
            && self.copy.as_ref().is_none_or(ProjectCopy::is_clean)
    }
}

impl Keeper {
    fn start(words: &[OsString], plan: &Plan) -> io::Result<Self> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (Some(input), Some(output), Some(mut errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (keeper, urls) = (Self { child, link: Link::new(input) }, plan.urls.clone());
        let link = Arc::clone(&keeper.link);
        thread::spawn(move || {
            link.listen(output, move |_, job| match job {
                Job::Request(request) => json!(send_if_local(request, &urls)),
                _ => Value::Null,
            });
        });
        if keeper.link.ask::<bool>(Job::IsClean).is_ok() {
            return Ok(keeper);
        }
        drop(keeper);
        let mut complaint = String::new();
        errors.read_to_string(&mut complaint)?;
        Err(io::Error::other(complaint.lines().next().unwrap_or("it ended without a word").to_owned()))
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.link.hang_up();
        // Its status says nothing; what matters is that it and its hooks have ended.
        let _ = self.child.wait();
    }
}

impl<'a> Cell<'a> {
    pub(super) fn new(sandbox: &'a Sandbox, room: Room, reusable: bool) -> Self {
        Self { sandbox, room, reusable, made_up: Vec::new() }
    }

    /// Whether what is written here is thrown away.
    pub(crate) fn is_private(&self) -> bool {
        self.room.keeper.is_some() || self.room.copy.is_some()
    }

    /// Drives Claude Code in here.
    pub(crate) fn drive(&self, mut session: Session) -> io::Result<Recording> {
        // Only a network namespace parts Claude Code from the servers of HTTP hooks.
        if matches!(self.sandbox.method, Method::Bubblewrap(_)) {
            session.relayed.clone_from(&self.sandbox.plan.urls);
        }
        let recorded = self.carry_out(
            session,
            |it| &mut it.variables,
            |it| Job::Session(it.into()),
            |it| it.drive(Arc::new(|request| Host.request(request))),
        );
        recorded?.map_err(io::Error::other)
    }

    /// Does a job through the keeper, or else in this process.
    fn carry_out<J: Serialize + DeserializeOwned, R: Serialize + DeserializeOwned>(
        &self,
        mut job: J,
        variables: impl FnOnce(&mut J) -> &mut BTreeMap<String, String>,
        wrap: impl FnOnce(J) -> Job,
        here: impl FnOnce(J) -> R,
    ) -> io::Result<R> {
        if let Some(copy) = &self.room.copy {
            job = copy.inward(&job)?;
        }
        let result = match &self.room.keeper {
            Some(keeper) => {
                self.adjust(variables(&mut job));
                keeper.link.ask(wrap(job))?
            }
            None => here(job),
        };
        match &self.room.copy {
            Some(copy) => copy.outward(&result),
            None => Ok(result),
        }
    }

    fn adjust(&self, variables: &mut BTreeMap<String, String>) {
        variables.retain(|name, _| !self.sandbox.plan.withheld.contains(name) || self.made_up.contains(name));
        // Python's cache would count as a write, and cost a new room for every run.
        variables.entry("PYTHONDONTWRITEBYTECODE".into()).or_insert("1".into());
        // With no network, these would retry for minutes before they used what is cached.
        variables.entry("UV_OFFLINE".into()).or_insert("1".into());
        variables.entry("npm_config_offline".into()).or_insert("true".into());
        if let Some(copy) = &self.room.copy {
            variables.insert("TMPDIR".into(), copy.root.join("tmp").to_string_lossy().into_owned());
        }
    }
}

impl Runner for Cell<'_> {
    fn process(&self, process: Process) -> Completion {
        if !self.is_private() {
            return Host.process(process);
        }
        let run = |spawn: Spawn| Host.process(spawn.into());
        self.carry_out(Spawn::from(process), |it| &mut it.variables, Job::Process, run)
            .unwrap_or_else(|error| failed(&error))
    }

    fn request(&self, request: HttpRequest) -> Completion {
        self.sandbox.request(request)
    }
}

impl Drop for Cell<'_> {
    fn drop(&mut self) {
        if self.reusable && self.room.is_clean() {
            let room = std::mem::replace(&mut self.room, Room::host());
            self.sandbox.spare.lock().unwrap_or_else(PoisonError::into_inner).push(room);
        }
    }
}
