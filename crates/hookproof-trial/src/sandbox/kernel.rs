//! What a cell asks of Linux itself: system call filters, Landlock and overlay mounts.

use std::collections::BTreeMap;
use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use rustix::mount::{MountFlags, mount};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::thread::{CapabilitySet, CapabilitySets, UnshareFlags, capabilities, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::bubblewrap::{MOUNTS, merged_dir};
use super::inside::{Network, Walls};

/// Calls that change a file's mode, owner, times or attributes, none of which Landlock stops.
const METADATA_CALLS: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
];
#[cfg(target_arch = "x86_64")]
const OLD_METADATA_CALLS: &[i64] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OLD_METADATA_CALLS: &[i64] = &[];

// These have one number on every architecture, and are newer than the libc crate's tables.
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;

/// Walls in this process and all that it starts. It must be called before any thread is.
pub(super) fn confine(network: Network, walls: Option<&Walls>) -> io::Result<()> {
    // Otherwise a hook could write into this process's pipes through /proc.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    process::set_child_subreaper(Some(process::getpid()))?;
    if let Some(walls) = walls {
        drop_privileges()?;
        restrict_files(walls)
            .map_err(|_| io::Error::other("this kernel does not have Landlock 3 (Linux 6.2) turned on"))?;
        // They are made to succeed and do nothing, since `touch` and `git init` give up if they fail.
        let calls = METADATA_CALLS.iter().chain(OLD_METADATA_CALLS).map(|call| (*call, Vec::new()));
        filter(calls.collect(), 0).map_err(io::Error::other)?;
    }
    restrict_sockets(network).map_err(io::Error::other)
}

/// With its other capabilities, root reads the variables of any process through `/proc`, whatever Landlock says.
fn drop_privileges() -> io::Result<()> {
    let kept = capabilities(None)?.permitted & CapabilitySet::DAC_OVERRIDE;
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?)
}

/// A read-only mount does not stop a connection to a socket on it, and a network namespace does not either.
fn restrict_sockets(network: Network) -> Result<(), seccompiler::Error> {
    let compare = |index, operator, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value.unsigned_abs().into())
    };
    let is_not = |family| compare(0, SeccompCmpOp::Ne, family);
    // A datagram socket can send to a path without connecting, and for local sockets "raw" means the same.
    let local_datagrams = || {
        let rule = |kind| {
            SeccompRule::new(vec![
                compare(0, SeccompCmpOp::Eq, libc::AF_UNIX)?,
                compare(1, SeccompCmpOp::MaskedEq(0xf), kind)?,
            ])
        };
        [libc::SOCK_DGRAM, libc::SOCK_RAW].into_iter().map(rule).collect::<Result<Vec<_>, _>>()
    };
    let mut calls = vec![(libc::SYS_socketpair, local_datagrams()?)];
    let mut sockets = local_datagrams()?;
    match network {
        // Listening stays possible, because `tsx` does not start without it.
        Network::None => {
            sockets.push(SeccompRule::new(vec![is_not(libc::AF_UNIX)?, is_not(libc::AF_NETLINK)?])?);
            calls.push((libc::SYS_connect, Vec::new()));
        }
        Network::Loopback => {
            sockets.push(SeccompRule::new(vec![
                is_not(libc::AF_INET)?,
                is_not(libc::AF_INET6)?,
                is_not(libc::AF_NETLINK)?,
            ])?);
        }
    }
    calls.push((libc::SYS_socket, sockets));
    filter(calls, libc::ENETUNREACH)?;
    // io_uring makes sockets without a system call, and the key ring holds credentials.
    filter(
        [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]
            .map(|call| (call, Vec::new()))
            .into(),
        libc::ENOSYS,
    )
}

/// Makes the calls that match return this error.
fn filter(calls: Vec<(i64, Vec<SeccompRule>)>, error: i32) -> Result<(), seccompiler::Error> {
    /// On x86-64, this bit selects a second table of the same calls.
    const X32: i64 = 0x4000_0000;
    let twins = calls.iter().filter(|_| cfg!(target_arch = "x86_64")).map(|(call, rules)| (call | X32, rules.clone()));
    let rules: BTreeMap<_, _> = twins.chain(calls.iter().cloned()).collect();
    let action = SeccompAction::Errno(error.unsigned_abs());
    let program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()?;
    seccompiler::apply_filter(&program)
}

fn restrict_files(walls: &Walls) -> Result<(), landlock::RulesetError> {
    // Before version 3, any file could be truncated.
    let (all, read) = (AccessFs::from_all(ABI::V3), AccessFs::from_read(ABI::V3));
    let mut readable = Vec::new();
    list_all_but(Path::new("/"), &walls.hidden, &mut readable);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules([walls.writable.as_path(), Path::new("/dev/null"), Path::new("/dev/zero")], all))?
        .restrict_self()
        .map(drop)
}

/// Landlock can only allow, so to hide a path is to allow everything beside it and beside its parents.
fn list_all_but(path: &Path, hidden: &[PathBuf], found: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|secret| secret.starts_with(path)) {
        found.push(path.to_owned());
    } else if !hidden.iter().any(|secret| secret == path) {
        // A rule on a link would hold for its target, which may be hidden.
        for entry in fs::read_dir(path).into_iter().flatten().flatten().filter(|entry| !entry.path().is_symlink()) {
            list_all_but(&entry.path(), hidden, found);
        }
    }
}

/// The free files and blocks under each place. An overlay copies a file before any change, which uses one up.
pub(super) fn usage(places: &[PathBuf]) -> Vec<Option<(u64, u64)>> {
    places.iter().map(|place| rustix::fs::statvfs(place).ok().map(|it| (it.f_ffree, it.f_bfree))).collect()
}

/// Whether a hook has left a process running. As the subreaper, this process inherits every such one.
pub(super) fn has_children() -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Ends what hooks have left running. The first process of a namespace takes all the others with it anyway.
pub(super) fn end_children() {
    while !process::getpid().is_init() && has_children() {
        let tasks = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        let listed: String = tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
        let children: Vec<_> = listed.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect();
        if children.is_empty() {
            return;
        }
        for child in children {
            // One that is already gone is what was wanted.
            let _ = process::kill_process(child, Signal::KILL);
            let _ = process::waitpid(Some(child), WaitOptions::empty());
        }
    }
}

/// Mounts a throwaway overlay of each folder at [`merged_dir`], in namespaces of its own, and runs `command` there.
pub(super) fn mount_overlays_and_become(dirs: &[PathBuf], command: &[OsString]) -> io::Result<()> {
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    #[allow(
        deprecated,
        reason = "its successor is unsafe only for the flag that unshares descriptors, which is not passed"
    )]
    rustix::thread::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    mount("tmpfs", MOUNTS, "tmpfs", MountFlags::empty(), None)?;
    for (index, dir) in dirs.iter().enumerate() {
        let (upper, work, merged) =
            (format!("{MOUNTS}/upper{index}"), format!("{MOUNTS}/work{index}"), merged_dir(index));
        [&upper, &work, &merged].into_iter().try_for_each(fs::create_dir)?;
        // By descriptor, since a comma or a colon in a path would be read as syntax.
        let lower = File::open(dir)?;
        let options = format!("lowerdir=/proc/self/fd/{},upperdir={upper},workdir={work},userxattr", lower.as_raw_fd());
        mount("overlay", merged, "overlay", MountFlags::empty(), CString::new(options)?.as_c_str())?;
    }
    let (program, args) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    Err(Command::new(program).args(args).exec())
}
