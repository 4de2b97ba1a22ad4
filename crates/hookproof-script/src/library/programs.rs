//! What is known of programs and modules by their names alone.

/// Checkers, builders and formatters, which print what they find.
const TALKATIVE: &str = "npm pnpm yarn bun deno tsc vue-tsc eslint biome prettier stylelint oxlint jest vitest pytest \
    unittest ruff mypy pyright black flake8 pylint isort cargo go golangci-lint make just mvn gradle gradlew dotnet \
    shellcheck rubocop rspec phpstan swiftlint terraform tflint pre-commit markdownlint";
/// Other programs that are never a hook in their own right.
const FAMILIAR: &str = "git gh glab afplay paplay aplay say espeak osascript notify-send terminal-notifier tmux open \
    powershell pwsh logger ls find test stat du ps pgrep kill pkill lsof uname whoami hostname id diff cmp docker \
    kubectl gofmt goimports rustfmt clang-format shfmt swiftformat ktlint dart mix sqlite3 tput pip pip3 uv ioreg \
    rsync tar zip unzip gzip tree ss netstat df sysctl xdg-open pbcopy autopep8 pint";
const NETWORK: &str = "curl wget nc ncat http xh ssh scp gh glab";
const STANDARD_PYTHON: &str = "__future__ abc aifc antigravity argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb \
    binascii bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop collections \
    colorsys compileall concurrent configparser contextlib contextvars copy copyreg crypt csv ctypes curses \
    dataclasses datetime dbm decimal difflib dis distutils doctest email encodings ensurepip enum errno \
    faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass gettext \
    glob graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io ipaddress \
    itertools json keyword lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap \
    modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator \
    optparse os ossaudiodev pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath \
    pprint profile pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline \
    reprlib resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site smtpd \
    smtplib sndhdr socket socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string \
    stringprep struct subprocess sunau symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios \
    textwrap this threading time timeit tkinter token tokenize tomllib trace traceback tracemalloc tty turtle \
    turtledemo types typing unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg \
    winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib zoneinfo";
const STANDARD_NODE: &str = "assert async_hooks buffer bun child_process console crypto dns events fs http https module \
    net os path perf_hooks process querystring readline stream string_decoder timers tls tty url util v8 vm \
    worker_threads zlib";

/// The names in lower case that Python or a JavaScript runtime defines for every script.
const PREDEFINED: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod compile \
    complex delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr globals hasattr hash \
    help hex id input int isinstance issubclass iter len list locals map max memoryview min next object oct open ord \
    pow print property quit range repr reversed round set setattr slice sorted staticmethod str sum super tuple type \
    vars zip arguments atob btoa clearImmediate clearInterval clearTimeout console crypto decodeURI \
    decodeURIComponent encodeURI encodeURIComponent escape exports fetch global globalThis import.meta isFinite isNaN \
    module navigator parseFloat parseInt performance process queueMicrotask require self setImmediate setInterval \
    setTimeout structuredClone this undefined unescape";

pub(super) fn is_predefined(name: &str) -> bool {
    is_listed(PREDEFINED, name)
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// Whether a program is a checker, a builder or a formatter, which prints what it finds.
pub fn is_talkative(program: &str) -> bool {
    is_listed(TALKATIVE, program)
}

/// Whether a program prints plain facts about the machine or the repository, and never an answer to Claude Code.
pub fn is_reporter(program: &str) -> bool {
    is_listed("git date uname whoami hostname id ls du df ps tree", program)
}

/// Whether it is a common program, which has no hook logic of its own.
pub fn is_familiar(program: &str) -> bool {
    is_talkative(program) || is_listed(FAMILIAR, program) || uses_network(program)
}

pub(crate) fn uses_network(program: &str) -> bool {
    is_listed(NETWORK, program)
}

pub(crate) fn is_standard_python(module: &str) -> bool {
    is_listed(STANDARD_PYTHON, module.split('.').next().unwrap_or(module))
}

pub(super) fn is_standard_node(module: &str) -> bool {
    module.contains(':') || is_listed(STANDARD_NODE, module.split('/').next().unwrap_or(module))
}
