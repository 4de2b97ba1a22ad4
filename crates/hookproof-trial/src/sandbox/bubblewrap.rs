//! A cell made of Linux namespaces: the machine read-only, with throwaway overlays where hooks write.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::inside::{Network, Stage};
use super::plan::Plan;

/// Where [`Overlay::Own`] mounts its overlays, in a namespace that nothing else sees.
pub(super) const MOUNTS: &str = "/dev/shm";

pub(super) fn merged_dir(index: usize) -> String {
    format!("{MOUNTS}/merged{index}")
}

/// Who mounts the overlays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Overlay {
    /// Bubblewrap, which can from 0.11.
    BuiltIn,
    /// This program, before it starts bubblewrap.
    Own,
}

/// One way to call bubblewrap.
#[derive(Debug, Clone)]
pub(super) struct Bubblewrap {
    program: PathBuf,
    /// With `None`, hooks write to a copy of the project.
    pub overlay: Option<Overlay>,
    /// Inside a container that covers parts of `/proc`, the kernel refuses a new one.
    fresh_proc: bool,
    mounts: Vec<PathBuf>,
}

/// A command line in the making.
struct Layout<'a> {
    bubblewrap: &'a Bubblewrap,
    plan: &'a Plan,
    words: Vec<OsString>,
    overlaid: Vec<PathBuf>,
    watched: Vec<PathBuf>,
}

impl Bubblewrap {
    pub fn candidates(plan: &Plan) -> impl Iterator<Item = Self> {
        let mounts = mount_points(&fs::read_to_string("/proc/self/mountinfo").unwrap_or_default());
        let proc_is_covered =
            mounts.iter().any(|it| it.starts_with("/proc") && it != Path::new("/proc") && !it.ends_with("binfmt_misc"));
        let procs = if proc_is_covered { [false].as_slice() } else { &[true, false] };
        let ways = [Some(Overlay::BuiltIn), Some(Overlay::Own), None]
            .into_iter()
            .flat_map(|overlay| procs.iter().map(move |it| (overlay, *it)));
        ways.filter_map(move |(overlay, fresh_proc)| {
            Some(Self { program: plan.bubblewrap.clone()?, overlay, fresh_proc, mounts: mounts.clone() })
        })
    }

    /// The command line of a cell. `scratch` is the one folder to write to, where there are no overlays.
    pub fn words(&self, plan: &Plan, network: Network, scratch: Option<&Path>) -> io::Result<Vec<OsString>> {
        let mut layout = Layout {
            bubblewrap: self,
            plan,
            words: vec![self.program.clone().into()],
            overlaid: Vec::new(),
            watched: vec!["/dev".into()],
        };
        // No --die-with-parent, which means the parent thread: the cell ends when its input does.
        layout.add(&[&"--unshare-all", &"--unshare-user", &"--new-session", &"--as-pid-1", &"--cap-drop", &"ALL"]);
        layout.add(&[&"--ro-bind", &"/", &"/", &"--dev", &"/dev", &"--chdir", &"/"]);
        if self.fresh_proc {
            layout.add(&[&"--proc", &"/proc"]);
        }
        match scratch {
            Some(scratch) => layout.add(&[&"--bind", &scratch, &scratch]),
            None => plan.writable.iter().for_each(|dir| layout.make_writable(dir)),
        }
        layout.add(&[&"--ro-bind", &plan.props, &plan.props]);
        for secret in &plan.hidden {
            if secret.is_dir() {
                layout.add(&[&"--tmpfs", secret]);
                layout.watched.push(secret.clone());
            } else {
                layout.add(&[&"--dev-bind", &"/dev/null", secret]);
            }
        }
        let Layout { words, overlaid, watched, .. } = layout;
        let before = if self.overlay == Some(Overlay::Own) { Stage::Mount(overlaid).words()? } else { Vec::new() };
        Ok([before, words, Stage::Serve { network, watched, landlock: None }.words()?].concat())
    }
}

impl Layout<'_> {
    fn add(&mut self, words: &[&dyn AsRef<OsStr>]) {
        self.words.extend(words.iter().map(|word| word.as_ref().to_owned()));
    }

    fn make_writable(&mut self, dir: &Path) {
        if self.overlaid.iter().any(|done| dir.starts_with(done)) || self.watched.iter().any(|done| done == dir) {
            return;
        }
        self.watched.push(dir.to_owned());
        if self.bubblewrap.mounts.iter().any(|mount| mount.starts_with(dir) && mount != dir) {
            return self.rebuild(dir);
        }
        match self.bubblewrap.overlay {
            Some(Overlay::Own) => self.add(&[&"--bind", &merged_dir(self.overlaid.len()), &dir]),
            _ => self.add(&[&"--overlay-src", &dir, &"--tmp-overlay", &dir]),
        }
        self.overlaid.push(dir.to_owned());
    }

    /// The kernel refuses an overlay of a folder with a mount below it, so such a folder is put together entry by entry.
    fn rebuild(&mut self, dir: &Path) {
        /// Each entry is a mount. A folder with more stays read-only, but for the writable ones below it.
        const MOST_ENTRIES: usize = 400;
        let entries: Vec<_> = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        if entries.len() > MOST_ENTRIES {
            return self.add(&[&"--ro-bind", &dir, &dir]);
        }
        self.add(&[&"--tmpfs", &dir]);
        for entry in entries {
            let is_foreign = self.bubblewrap.mounts.contains(&entry) && !self.plan.writable.contains(&entry);
            match fs::read_link(&entry) {
                Ok(target) => self.add(&[&"--symlink", &target, &entry]),
                Err(_) if !is_foreign && fs::read_dir(&entry).is_ok() => self.make_writable(&entry),
                Err(_) if entry.exists() => self.add(&[&"--ro-bind-try", &entry, &entry]),
                Err(_) => {}
            }
        }
    }
}

/// The mount points in the text of `/proc/self/mountinfo`.
fn mount_points(table: &str) -> Vec<PathBuf> {
    let unescape =
        |text: &str| text.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\");
    table.lines().filter_map(|line| line.split(' ').nth(4)).map(|point| unescape(point).into()).collect()
}
