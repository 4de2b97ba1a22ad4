//! What common programs do with the paths that they are given.

/// How one program treats its arguments. Each list is a string of names parted by spaces.
pub(super) struct Usage {
    pub programs: &'static str,
    /// The word that must come first, if any.
    pub subcommands: &'static str,
    /// Options that take a value, those in `reads` and `writes` included.
    pub valued: &'static str,
    pub attached: &'static str,
    pub single_dash_words: bool,
    pub operands: Role,
    /// If set, the first operand is not a path but a script or a mode, unless one of these options stands in for it.
    pub leading: Option<&'static str>,
    /// Options whose value is a file that is read.
    pub reads: &'static str,
    /// Options whose value is a path that is written.
    pub writes: &'static str,
    /// Options with which the operands are written.
    pub in_place: &'static str,
    /// Options with which operands that would be written are only read.
    pub dry: &'static str,
    /// Options with which it enters folders; `*` if it always does.
    pub recursive: &'static str,
    /// The files that it takes from a folder; all of them if this is empty.
    pub takes: &'static str,
    /// Whether it works on the current folder when it is given no path.
    pub defaults_to_here: bool,
}

/// What a program does with its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// They are text, or only their names and metadata matter.
    Name,
    Read,
    /// Nothing is known of the program, so an operand that names an existing path is taken to be read.
    Guess,
    Write,
    /// Shown and then written, as by an editor.
    Edit,
    /// The first is read and the second written.
    Convert,
    /// The last is written and the others are read.
    Copy,
    /// As `Copy`, and the others are removed.
    Move,
    /// The last is written.
    Link,
}

const BASE: Usage = Usage {
    programs: "",
    subcommands: "",
    valued: "",
    attached: "",
    single_dash_words: false,
    operands: Role::Name,
    leading: None,
    reads: "",
    writes: "",
    in_place: "",
    dry: "",
    recursive: "",
    takes: "",
    defaults_to_here: false,
};

const fn with(operands: Role, programs: &'static str, valued: &'static str) -> Usage {
    Usage { programs, valued, operands, ..BASE }
}

/// A formatter that rewrites files unless it is told only to check them.
const fn rewriter(programs: &'static str, takes: &'static str, dry: &'static str) -> Usage {
    Usage { takes, dry, recursive: "*", ..with(Role::Write, programs, "--config --exclude --extend-exclude") }
}

/// A formatter or linter that rewrites files only when it is told to.
const fn fixer(programs: &'static str, takes: &'static str, in_place: &'static str) -> Usage {
    Usage { in_place, operands: Role::Read, ..rewriter(programs, takes, "") }
}

const PYTHON: &str = "*.py *.pyi *.ipynb";
const WEB: &str = "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}";
const DOCUMENTS: &str = "*.{js,jsx,mjs,cjs,ts,tsx,vue,json,md,yml,yaml,css,scss,html}";
const TERRAFORM: &str = "*.tf *.tfvars *.hcl";

/// Conventions that most programs keep, for one that is not in the table.
pub(super) const UNLISTED: Usage = Usage {
    reads: "--env-file --from-env-file --from-file --file --input --body-file --config --var-file",
    writes: "-o --output --out --outfile --out-file --output-file --out-dir --outdir --output-dir",
    in_place: "--write --fix --in-place --inplace",
    ..with(
        Role::Guess,
        "",
        "--env-file --from-env-file --from-file --file --input --body-file --config --var-file -o --output --out \
        --outfile --out-file --output-file --out-dir --outdir --output-dir -m --message --title --body --notes --name \
        --description --label --search --exclude --exclude-dir --ignore --ignore-pattern --omit --skip",
    )
};

/// Where several entries name one program, the first that fits is used.
pub(super) static USAGES: &[Usage] = &[
    with(
        Role::Name,
        "echo printf ls dir tree stat test [ du df file basename dirname realpath readlink which whereis type command \
        true false : set sleep date pwd man help alias tr seq yes expr let kill pkill pgrep ps lsof lsattr getfacl \
        eza exa locate mktemp venv virtualenv logger say notify-send write-host write-output test-path get-childitem \
        tldr info apropos",
        "",
    ),
    // Readers.
    with(
        Role::Read,
        "cat tac nl less more most bat batcat view od hexdump strings wc md5 md5sum sha1sum sha256sum sha512sum shasum \
        cksum paste column fold fmt rev expand pr cmp comm join zcat zless bzcat xzcat pv code",
        "",
    ),
    with(Role::Read, "head tail ghead gtail", "-n -c --lines --bytes"),
    with(Role::Read, "cut", "-d -f -c -b --delimiter --fields"),
    Usage { recursive: "-r --recursive", ..with(Role::Read, "diff colordiff sdiff delta", "-x --exclude -I --label") },
    Usage { writes: "-o --output", ..with(Role::Read, "sort shuf iconv base64 base32", "-o --output -k -t -f -w") },
    Usage { leading: Some("-f --from-file"), reads: "-f", ..with(Role::Read, "jq gojq jaq", "-f --indent") },
    with(Role::Convert, "uniq xxd split json.tool", "-f -s -w -l -c -b -n --indent"),
    // Stream editors.
    Usage {
        attached: "-i -I",
        leading: Some("-e --expression -f --file"),
        reads: "-f --file",
        in_place: "-i -I --in-place",
        ..with(Role::Read, "sed gsed", "-e --expression -f --file -l")
    },
    Usage {
        leading: Some("-f --file -e"),
        reads: "-f --file",
        in_place: "-i",
        ..with(Role::Read, "awk gawk mawk nawk", "-F -v -f --file -e -i")
    },
    Usage { in_place: "-i --inplace --in-place", ..with(Role::Read, "yq tomlq dasel", "-o --output-format -p -I") },
    Usage {
        in_place: "-U --update-all",
        recursive: "*",
        ..with(Role::Guess, "ast-grep", "-p --pattern -r --rewrite -l")
    },
    Usage { dry: "-p --preview", ..with(Role::Write, "sd", "") },
    with(Role::Edit, "ed ex vi vim nvim nano pico emacs micro hx sudoedit", "-c --cmd -u --eval"),
    // Writers.
    with(Role::Write, "tee sponge unlink rmdir mkfifo shred dos2unix unix2dos rename setfacl chattr", ""),
    with(Role::Write, "touch truncate fallocate", "-r --reference -d --date -t -s --size -l"),
    with(Role::Write, "mkdir", "-m --mode"),
    Usage { subcommands: "new init create", ..with(Role::Write, "cargo uv poetry helm", "--name --python --edition") },
    Usage { recursive: "-r -R --recursive", ..with(Role::Write, "rm grm", "") },
    Usage { recursive: "*", ..with(Role::Write, "trash trash-put rimraf del erase rd", "") },
    Usage { leading: Some("--reference"), recursive: "-R --recursive", ..with(Role::Write, "chown chgrp", "") },
    // A mode such as `-x` looks like an option, so the mode is taken for one more path.
    Usage { recursive: "-R --recursive", ..with(Role::Write, "chmod", "") },
    Usage {
        dry: "-c --stdout -l --list -t --test",
        recursive: "-r --recursive",
        ..with(Role::Write, "gzip gunzip bzip2 bunzip2 xz unxz zstd", "")
    },
    // Copiers.
    Usage {
        recursive: "-r -R -a --recursive --archive",
        ..with(Role::Copy, "cp gcp", "-t --target-directory -S --suffix")
    },
    Usage {
        recursive: "-r -a --recursive --archive",
        dry: "-n --dry-run",
        ..with(Role::Copy, "rsync", "-e --rsh --exclude --include --exclude-from -f --filter")
    },
    Usage { recursive: "-r", ..with(Role::Copy, "scp", "-i -P -o -F -J") },
    Usage { recursive: "*", ..with(Role::Copy, "ditto", "") },
    Usage { subcommands: "cp", recursive: "*", ..with(Role::Copy, "docker podman kubectl gsutil", "-n -c") },
    Usage {
        subcommands: "cp sync",
        recursive: "*",
        dry: "--dryrun",
        ..with(Role::Copy, "aws-s3", "--exclude --include --profile --region --acl --content-type --cache-control")
    },
    Usage { in_place: "-d --directory", ..with(Role::Copy, "install", "-m --mode -o -g -t --target-directory") },
    with(Role::Move, "mv gmv", "-t --target-directory -S --suffix"),
    with(Role::Link, "ln", "-t --target-directory -S --suffix"),
    Usage { writes: "-d", ..with(Role::Read, "unzip", "-d") },
    // Downloads and uploads.
    Usage {
        reads: "-T --upload-file -K --config",
        writes: "-o --output --output-dir -D --dump-header -c --cookie-jar",
        ..with(
            Role::Name,
            "curl",
            "-T --upload-file -K --config -o --output --output-dir -D --dump-header -c --cookie-jar",
        )
    },
    Usage {
        reads: "--post-file -i",
        writes: "-O --output-document -P --directory-prefix -o",
        ..with(Role::Name, "wget", "--post-file -i -O --output-document -P --directory-prefix -o")
    },
    Usage {
        single_dash_words: true,
        reads: "-in",
        writes: "-out -keyout",
        ..with(Role::Guess, "openssl", "-in -out -keyout")
    },
    // Formatters and linters.
    Usage {
        subcommands: "fmt",
        single_dash_words: true,
        recursive: "-recursive --recursive",
        defaults_to_here: true,
        ..rewriter("terraform tofu", TERRAFORM, "-check --check")
    },
    Usage {
        single_dash_words: true,
        reads: "-var-file",
        writes: "-out",
        ..with(Role::Name, "terraform tofu", "-out -var -var-file")
    },
    Usage { subcommands: "format", defaults_to_here: true, ..rewriter("ruff", PYTHON, "--check --diff") },
    Usage { subcommands: "check", defaults_to_here: true, ..fixer("ruff", PYTHON, "--fix --fix-only") },
    rewriter("black isort", PYTHON, "--check --check-only --diff"),
    rewriter("rustfmt", "*.rs", "--check"),
    rewriter("yamlfmt", "*.yml *.yaml", "--lint --dry"),
    fixer("autopep8 yapf autoflake", PYTHON, "-i --in-place"),
    fixer("prettier", DOCUMENTS, "-w --write"),
    fixer("eslint biome oxlint", WEB, "--fix --write --apply"),
    fixer("gofmt goimports gofumpt", "*.go", "-w"),
    fixer("shfmt", "*.sh *.bash", "-w --write"),
    fixer("clang-format", "*.{c,cc,cpp,h,hpp}", "-i"),
    fixer("rubocop", "*.rb", "-a -A --autocorrect --autocorrect-all"),
    // PowerShell, with its parameters in lower case.
    cmdlet(Role::Read, "get-content gc select-string sls import-csv"),
    cmdlet(Role::Write, "set-content add-content clear-content out-file new-item ni tee-object export-csv"),
    Usage { recursive: "*", ..cmdlet(Role::Write, "remove-item ri rename-item") },
    Usage { recursive: "*", ..cmdlet(Role::Copy, "copy-item copy cpi") },
    cmdlet(Role::Move, "move-item move mi"),
];

const fn cmdlet(operands: Role, programs: &'static str) -> Usage {
    let valued =
        "-Value -value -Encoding -encoding -ItemType -Pattern -pattern -Exclude -ErrorAction -Tail -TotalCount";
    Usage { single_dash_words: true, ..with(operands, programs, valued) }
}
