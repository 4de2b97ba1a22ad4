"""Cases about which hooks a call reaches: matchers, `if` rules, and the deny and ask rules that share their syntax."""

from random import Random

from parts import SETTINGS, Json, marker, table

PROGRAMS = ["git push", "git push --force origin main", "git status", "git commit -m 'a b'", "rm -rf build", "ls"]
PROGRAMS += ["npm test", "npm run build", 'echo "a b"', "cat a.txt", "git -C sub push", "make", "./run.sh", "gitk"]
ARGUMENTS = [""] * 12 + [" $FOO", ' "$FOO"', " $(date)", ' "a $(date)"', " $HOME/a", " *.txt", " > out", " 2>&1"]
PREFIXES = [""] * 12 + ["FOO=1 ", "sudo ", "env A=1 ", "timeout 5 ", "nice ", "xargs ", "time ", "command ", "npx "]
FRAMES = ["{0}"] * 6 + ["{0} && {1}", "{0}; {1}", "{0} | {1}", "{0} || {1}", "({0})", "{0}\n{1}", "{{ {0}; }}"]
FRAMES += ["if {0}; then {1}; fi", "for f in a b; do {0}; done", "echo $({0})", "X=$({0}); {1}", "{0} &"]
BASH_PATTERNS = ["git *", "git:*", "git*", "git", "git push", "git push *", "git push:*", "git * main", "* --force*"]
BASH_PATTERNS += ["rm *", "rm -rf *", "npm test", "npm run *", "ls", "ls *", "echo *", "*build*", "sudo *", "make:*"]
BASH_PATTERNS += ["git commit -m *", "./run.sh *", "* push *", "FOO=1 *", "date"]
PATHS = ["a.ts", "src/a.ts", "src/deep/b.js", "lib/src/c.ts", ".env", "sub/.env.local", "docs/A.MD", "a b/c.ts"]
PATHS += ["/case/home/a.ts", "/case/home/src/.env", "/case/other/src/a.ts", "infra/prod.tf", "src"]
PATH_PATTERNS = ["*.ts", "**/*.ts", "src/**", "src/*", "src", "src/", "./src/**", "/src/**", "**/src/**", "src/**/*.js"]
PATH_PATTERNS += ["//case/project/src/**", "/case/project/src/**", "~/**", "~/src/*", ".env", ".env*", "**/.env", "**"]
PATH_PATTERNS += [
    "*.{ts,js}",
    "*.md",
    "?.ts",
    "[ab].*",
    "*/a.ts",
    "*src*",
    "src/deep/**",
    "./.env",
    "//**/src/*",
    "../**",
]
MATCHERS = ["Bash", "Edit|Write", "Write, Read", "^(Bash|Read)$", "Edit.*", ".*", "write", "Read|", "Re+ad", "(Write"]
MATCHERS += ["Write Read", "[RW]", " ", "Bash|.*Edit", "\\bRead\\b", "Write|*", "(?<x>Bash)", "Edit{1}", "\\p{L}"]


def command_line(dice: Random) -> str:
    commands = [dice.choice(PREFIXES) + dice.choice(PROGRAMS) + dice.choice(ARGUMENTS) for _ in range(2)]
    return dice.choice(FRAMES).format(*commands)


def file_call(dice: Random, case: Json) -> Json:
    path, tool = dice.choice(PATHS), dice.choice(["Write", "Write", "Edit", "Read"])
    if tool == "Read":
        case["files"][path.removeprefix("/case/") if path.startswith("/") else f"project/{path}"] = "x\n"
        return {"tool": "Read", "input": {"file_path": path}}
    if tool == "Edit":
        return {"tool": "Edit", "input": {"file_path": path, "old_string": "", "new_string": "x"}}
    return {"tool": "Write", "input": {"file_path": path, "content": "x\n"}}


def filters(dice: Random, case: Json, call: Json, rules: list[str]) -> Json:
    """Each rule and matcher on a hook of its own, beside one that refuses the call so that it never runs."""
    by_rule = [marker(f"if{number}") | {"if": rule} for number, rule in enumerate(rules)]
    groups = [{"hooks": [marker("always", "; exit 2"), *by_rule]}]
    by_matcher = [{"matcher": text, "hooks": [marker(f"m{n}")]} for n, text in enumerate(dice.sample(MATCHERS, 4))]
    case["files"][SETTINGS] = {"json": {"hooks": {"PreToolUse": groups + by_matcher}}}
    return case | {"event": "PreToolUse", "calls": [call]}


def commands(dice: Random) -> Json:
    call = {"tool": "Bash", "input": {"command": command_line(dice)}}
    return filters(dice, {"files": {}}, call, [f"Bash({pattern})" for pattern in dice.sample(BASH_PATTERNS, 12)])


def files(dice: Random) -> Json:
    case: Json = {"files": {}}
    call = file_call(dice, case)
    tools = [call["tool"]] * 8 + ["Edit", "Read"]
    return filters(dice, case, call, [f"{dice.choice(tools)}({it})" for it in dice.sample(PATH_PATTERNS, 12)])


def permission_rules(dice: Random) -> Json:
    """A hook allows the call, so only a rule can hold it back. A command touches /case/ran first, whatever follows."""
    case: Json = {"event": "PreToolUse", "files": {}}
    if dice.random() < 0.5:
        call: Json = {"tool": "Bash", "input": {"command": f"touch /case/ran; {command_line(dice)}"}}
        rules = [f"Bash({pattern})" for pattern in dice.sample(BASH_PATTERNS, 3)]
    else:
        call = file_call(dice, case)
        rules = [f"{dice.choice(['Edit', 'Read', call['tool']])}({it})" for it in dice.sample(PATH_PATTERNS, 4)]
    rules += [call["tool"]] if dice.random() < 0.08 else []
    allow = marker("hook", """; echo '{"decision": "approve"}'""")
    settings = {"hooks": table("PreToolUse", allow), "permissions": {dice.choice(["deny", "ask"]): rules}}
    case["files"][SETTINGS] = {"json": settings}
    return case | {"calls": [call]}
