//! How well-known programs spell their subcommands and options.
//!
//! Each list is a string of names parted by spaces. A list of groups parts the groups by commas, and the first name
//! in a group stands for the others.

pub(super) struct Program {
    pub names: &'static str,
    /// Options that take a value.
    pub valued: &'static str,
    pub single_dash_words: bool,
    /// Groups of equal subcommands. If any are listed, a pattern's first word must be the subcommand.
    pub subcommands: &'static str,
    /// Groups of equal options.
    pub options: &'static str,
    /// Options with which it changes nothing.
    pub rehearsal: &'static str,
    /// Subcommands that read their options in their own way.
    pub special: &'static [Program],
}

pub(super) const UNLISTED: Program = Program {
    names: "",
    valued: "",
    single_dash_words: false,
    subcommands: "",
    options: "",
    rehearsal: "",
    special: &[],
};

const fn with(names: &'static str, valued: &'static str, options: &'static str) -> Program {
    Program { names, valued, options, ..UNLISTED }
}

const fn git(names: &'static str, valued: &'static str, options: &'static str) -> Program {
    Program { rehearsal: "--dry-run --help -h", ..with(names, valued, options) }
}

/// The options before git's subcommand that take a value.
pub(crate) const GIT_GLOBAL_OPTIONS: &str = "-C -c --git-dir --work-tree --namespace --config-env";

const GIT: &[Program] = &[
    git(
        "push",
        "-o --push-option --repo --receive-pack --exec",
        "--force -f, --force-with-lease, --force-if-includes, --follow-tags, --delete -d, --set-upstream -u, \
        --dry-run -n, --mirror, --no-verify",
    ),
    git("reset", "", "--hard, --soft, --mixed, --merge, --quiet -q"),
    git("clean", "-e --exclude", "--force -f, --dry-run -n, --quiet -q"),
    git(
        "commit",
        "-m --message -F --file -C -c --author --date --fixup --squash --trailer -t",
        "--no-verify -n, --all -a, --amend, --message -m, --signoff -s",
    ),
    git("branch", "-u --set-upstream-to", "--delete -d, --force -f, --move -m"),
    git("checkout", "-b -B --orphan", "--force -f"),
    git("switch", "-c -C --create", "--force -f --discard-changes, --create -c"),
    git("restore", "-s --source", "--staged -S, --worktree -W, --source -s"),
    git("tag", "-m --message -F", "--delete -d, --force -f, --annotate -a"),
    git("add", "", "--all -A, --force -f, --update -u, --dry-run -n"),
    git("rm", "", "--force -f, --dry-run -n, --cached"),
    git("rebase", "--onto -x --exec -s -X", "--interactive -i"),
    git("stash merge", "-m --message", "--include-untracked -u"),
    git("log show diff grep", "--grep -S -G -e --author", ""),
    git("*", "", "--force -f"),
];

const NODE_SUBCOMMANDS: &str = "install i in, ci, add, uninstall un remove rm, update up upgrade, publish pub publi publis, \
    unpublish, run run-script, test t, start, exec, dlx, view info show v, help, pack, version, ls list, config, search, \
    audit, init, link, login, whoami, owner, access, dist-tag, deprecate, docs, explain why, pkg, outdated, workspace, \
    query, create, cache, diff, fund, prune, rebuild, team, token";

pub(super) static PROGRAMS: &[Program] = &[
    Program { subcommands: "*", special: GIT, ..git("git", GIT_GLOBAL_OPTIONS, "") },
    with("rm", "", "--recursive -r -R, --force -f, --verbose -v, --dir -d"),
    with("chmod chown chgrp", "", "--recursive -R"),
    with("cp", "", "--recursive -r -R, --force -f, --archive -a"),
    with("mv ln", "", "--force -f, --symbolic -s"),
    with("grep", "-e -f", "--recursive -r -R"),
    Program { rehearsal: "--dry-run", ..with("rsync", "-e", "--archive -a, --recursive -r, --dry-run -n") },
    with(
        "curl",
        "-X --request -H --header -d --data -o --output -u --user",
        "--request -X, --insecure -k, --data -d, --output -o, --header -H, --user -u",
    ),
    Program { single_dash_words: true, ..with("find go java xcodebuild openssl ffmpeg remove-item", "", "") },
    Program {
        subcommands: NODE_SUBCOMMANDS,
        rehearsal: "--dry-run --help -h",
        ..with(
            "npm",
            "-w --workspace --prefix -C --registry --tag --access --otp --loglevel --userconfig",
            "--global -g, --force -f, --save-dev -D, --workspace -w",
        )
    },
    Program {
        subcommands: NODE_SUBCOMMANDS,
        rehearsal: "--dry-run --help -h",
        ..with(
            "pnpm yarn bun",
            "-C --dir --cwd --filter -F --registry --tag --access --otp --loglevel --userconfig",
            "--global -g, --force -f, --save-dev -D",
        )
    },
    Program {
        single_dash_words: true,
        subcommands: "*",
        rehearsal: "-help -h",
        ..with("terraform tofu", "-chdir -var -var-file -target -out -state", "")
    },
    Program {
        subcommands: "get, describe, delete, apply, create, edit, patch, replace, logs, exec, run, auth, config, rollout, \
            scale, drain, explain, help, diff, label, annotate, wait, top, cp, port-forward, api-resources, set, events",
        rehearsal: "--dry-run --help -h",
        ..with(
            "kubectl oc",
            "-n --namespace --context --kubeconfig --cluster --user -s --server --token --as -l --selector -o --output \
            -c --container --request-timeout -v",
            "--namespace -n, --all-namespaces -A, --filename -f, --selector -l, --output -o",
        )
    },
    Program {
        subcommands: "install, upgrade, uninstall delete del un, list ls, status, rollback, template, get, repo, help",
        rehearsal: "--dry-run --help -h",
        ..with("helm", "-n --namespace --kube-context --kubeconfig -f --values --set", "--namespace -n, --values -f")
    },
    Program {
        subcommands: "*",
        rehearsal: "--help",
        special: &[
            with("rm rmi system volume image container network builder", "--filter", "--force -f, --all -a"),
            with("compose", "-f --file -p --project-name --profile --env-file", "--volumes -v, --file -f"),
        ],
        ..with("docker podman", "-H --host -c --context --config -l --log-level", "")
    },
    Program {
        subcommands: "*",
        rehearsal: "--help",
        ..with(
            "gh",
            "-R --repo -t --title -b --body -X --method -H --header -f -F --search",
            "--repo -R, --method -X, --yes -y",
        )
    },
    Program {
        subcommands: "*",
        rehearsal: "--dry-run --help -h",
        ..with("cargo", "-p --package --manifest-path --color --config -Z -C", "--package -p")
    },
    Program {
        subcommands: "install, uninstall, download, freeze, list, show, config, cache, help, wheel, check",
        rehearsal: "--dry-run --help -h",
        ..with("pip", "-r --requirement -i --index-url --python", "--upgrade -U, --requirement -r, --editable -e")
    },
];
