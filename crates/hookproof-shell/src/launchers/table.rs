//! The launchers that are known, and how each reads its arguments.

use super::{Launcher, Operands};

const PLAIN: Launcher = Launcher {
    programs: "",
    subcommands: &[],
    valued: "",
    skipped: 0,
    directory: "",
    script: "",
    inert: "--help --version",
    operands: Operands::Command,
    elsewhere: false,
};

const fn plain(programs: &'static str, valued: &'static str) -> Launcher {
    Launcher { programs, valued, ..PLAIN }
}

const fn under(programs: &'static str, subcommands: &'static [&'static str], valued: &'static str) -> Launcher {
    Launcher { programs, subcommands, valued, ..PLAIN }
}

const UV: &str = "--with --with-editable --with-requirements -w --python -p --project --directory --package --extra \
    --group --only-group --no-group --env-file --from --index --index-url --default-index --extra-index-url \
    --cache-dir --config-file --color";
const NPM: &str = "-p --package -c --call -w --workspace --prefix --registry --cache --loglevel";
const CONTAINER: &str = "-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name --network \
    --net --platform --entrypoint -l --label -h --hostname -m --memory --cpus --add-host --cap-add --cap-drop \
    --device --gpus --pull --restart --tmpfs --volumes-from --security-opt --index -f --file --project-name \
    --profile --context -H --host";
const KUBECTL: &str = "-n --namespace -c --container --context --kubeconfig --image";

/// Where several entries name one program, the first that fits is used.
pub(super) static LAUNCHERS: &[Launcher] = &[
    // The shell's own.
    plain("exec", "-a"),
    Launcher { inert: "-v -V", ..plain("command", "") },
    plain("builtin coproc noglob nocorrect", ""),
    Launcher { operands: Operands::Joined, ..plain("eval", "") },
    Launcher {
        operands: Operands::Shell,
        inert: "-n --help --version",
        ..plain("sh bash dash zsh ksh ash mksh fish", "-o -O --rcfile --init-file")
    },
    // Environment, privileges and scheduling.
    Launcher {
        directory: "-C --chdir",
        script: "-S --split-string",
        ..plain("env genv", "-u --unset -C --chdir -S --split-string -P")
    },
    Launcher {
        directory: "-D --chdir",
        inert: "-l --list -v --validate -e --edit -V --help --version",
        ..plain("sudo", "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -r -t -U")
    },
    plain("doas pkexec run0", "-u --user -C"),
    Launcher {
        operands: Operands::CommandAfterSeparator,
        script: "-c --command",
        ..plain("su runuser", "-c --command -s --shell -g --group -u --user")
    },
    Launcher { skipped: 1, ..plain("gosu su-exec chroot taskset chrt setarch faketime", "") },
    Launcher { skipped: 1, ..plain("timeout gtimeout", "-s --signal -k --kill-after") },
    Launcher { skipped: 1, script: "-c --command", ..plain("flock", "-w --timeout -E -c --command") },
    plain("time gtime", "-f --format -o --output"),
    plain("nice", "-n --adjustment"),
    plain("ionice", "-c --class -n --classdata"),
    plain("stdbuf gstdbuf", "-i -o -e"),
    plain("caffeinate", "-t -w"),
    plain("strace ltrace", "-e -o -p -s -u -E -P"),
    plain("sshpass", "-p -f -d -P"),
    plain("xvfb-run", "-n -s -e -f --server-args --server-num"),
    plain("systemd-run", "-u --unit -p --property -E --setenv"),
    plain("retry", "-t --times -d --delay"),
    plain("nohup setsid unbuffer chronic ifne fakeroot busybox toybox arch winpty torsocks proxychains4", ""),
    plain("entr shx unshare xcrun ssh-agent", ""),
    plain("nsenter", "-t --target"),
    Launcher { operands: Operands::Other, script: "-c --command", ..plain("script", "-c --command") },
    // Repeaters.
    plain("xargs gxargs", "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars"),
    Launcher { operands: Operands::Joined, ..plain("watch", "-n --interval") },
    Launcher { operands: Operands::Joined, ..plain("parallel", "-j --jobs -n -N -I -a --colsep --halt --delay") },
    Launcher { operands: Operands::Joined, ..under("git", &["submodule", "foreach"], "-C -c") },
    under("git", &["bisect", "run"], "-C -c"),
    Launcher { operands: Operands::Other, script: "-x --exec", ..under("git", &["rebase"], "-C -c -x --exec") },
    // Package runners and tool versions.
    Launcher { script: "-c --call", ..plain("npx pnpx bunx", NPM) },
    Launcher { script: "-c --call", ..under("npm bun", &["exec x"], NPM) },
    Launcher {
        directory: "-C --dir --cwd",
        ..under("pnpm yarn", &["exec dlx"], "-C --dir --cwd -F --filter --package")
    },
    under("lerna", &["exec"], "--scope --ignore --concurrency"),
    plain("corepack cross-env k3s k0s microk8s minikube", ""),
    Launcher { directory: "--directory", ..under("uv", &["run"], UV) },
    under("uv", &["tool", "run"], UV),
    plain("uvx", UV),
    under("poetry pipenv pdm hatch pipx pixi rye devbox", &["run"], "-C --directory -e --environment --spec"),
    under("conda mamba micromamba", &["run"], "-n --name -p --prefix --cwd"),
    under("bundle asdf rbenv pyenv nodenv tfenv", &["exec"], ""),
    Launcher { skipped: 1, ..under("direnv nvm", &["exec"], "") },
    under("volta", &["run"], "--node --npm --yarn"),
    Launcher { operands: Operands::CommandAfterSeparator, script: "-c", ..under("mise", &["exec x"], "-c") },
    Launcher { operands: Operands::Other, script: "--run --command", ..plain("nix-shell", "--run --command") },
    // Secrets and cloud credentials.
    plain("dotenv", "-e -c -v -f --file"),
    Launcher { skipped: 1, ..under("aws-vault", &["exec"], "-d --duration --region -t --mfa-token") },
    Launcher {
        operands: Operands::CommandAfterSeparator,
        script: "--command",
        ..under("doppler op infisical dotenvx", &["run"], "--command")
    },
    // Other machines and containers.
    Launcher {
        operands: Operands::Joined,
        skipped: 1,
        elsewhere: true,
        ..plain("ssh", "-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W")
    },
    Launcher { skipped: 1, elsewhere: true, ..under("docker podman nerdctl docker-compose", &["exec run"], CONTAINER) },
    Launcher { skipped: 1, elsewhere: true, ..under("docker podman", &["compose container", "exec run"], CONTAINER) },
    Launcher {
        operands: Operands::CommandAfterSeparator,
        elsewhere: true,
        ..under("kubectl oc", &["exec run"], KUBECTL)
    },
];
