"""`check` on a small project beside agnix, on many projects, and on ever larger scripts and settings."""

from collections.abc import Mapping, Sequence

from timing import Job, World, race, row

SHELL_GATE = """#!/bin/bash
set -euo pipefail
command=$(jq -r '.tool_input.command // ""') || exit 2
if [[ "$command" == *"rm -rf"* ]]; then
  echo "recursive delete is not allowed" >&2
  exit 2
fi
"""
PYTHON_GATE = """import json
import sys

path = json.load(sys.stdin)["tool_input"].get("file_path", "")
if path.endswith(".env"):
    print("secrets are edited by hand", file=sys.stderr)
    sys.exit(2)
"""
LOGGER = """const call = JSON.parse(require("fs").readFileSync(0, "utf8"));
require("fs").appendFileSync("edits.log", `${call.tool_input.file_path}\\n`);
"""
SHELL_RULE = """if [[ "$command" == *"toolNUMBER --force"* ]]; then
  echo "no toolNUMBER" >&2
  exit 2
fi
"""
PYTHON_RULE = """if "toolNUMBER" in path:
    print("no toolNUMBER", file=sys.stderr)
    sys.exit(2)
"""
NODE_RULE = """if (/toolNUMBER --force/.test(call.tool_input.command)) {
  console.error("no toolNUMBER");
  process.exit(2);
}
"""
# For each script: its interpreter, its first lines, and the rule that is repeated after them.
LONG_GATES = {
    "gate.sh": ("bash", SHELL_GATE, SHELL_RULE),
    "gate.py": ("python3", PYTHON_GATE.replace("file_path", "command"), PYTHON_RULE),
    "gate.js": ("node", LOGGER.splitlines(keepends=True)[0], NODE_RULE),
    "gate.ts": ("npx tsx", LOGGER.splitlines(keepends=True)[0].replace("call =", "call: any ="), NODE_RULE),
}
HOOKS = '"$CLAUDE_PROJECT_DIR"/.claude/hooks'
FOUND_FAULTS_OR_NOT = (0, 1)


def group(matcher: str, commands: Sequence[str]) -> Mapping[str, object]:
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command} for command in commands]}


def write_small_project(world: World, folder: str) -> None:
    """Three hooks, in three languages."""
    world.write(f"{folder}/.claude/hooks/shell.sh", SHELL_GATE, executable=True)
    world.write(f"{folder}/.claude/hooks/paths.py", PYTHON_GATE)
    world.write(f"{folder}/.claude/hooks/log.js", LOGGER)
    before = [group("Bash", [f"{HOOKS}/shell.sh"]), group("Edit|Write", [f"python3 {HOOKS}/paths.py"])]
    after = [group("Edit|Write", [f"node {HOOKS}/log.js"])]
    world.write(f"{folder}/.claude/settings.json", {"hooks": {"PreToolUse": before, "PostToolUse": after}})


def time_check(world: World, what: str, folder: str, *flags: str) -> None:
    job = Job([world.hookproof, "check", *flags], statuses=FOUND_FAULTS_OR_NOT, cwd=world.root / folder)
    row(what, race(world, [job], rounds=5)[0])


def measure(world: World, peers: Mapping[str, str]) -> None:
    write_small_project(world, "project")
    jobs = [Job([world.hookproof, "check"], statuses=FOUND_FAULTS_OR_NOT)]
    if "agnix" in peers:
        jobs.append(Job([peers["agnix"], "."], statuses=FOUND_FAULTS_OR_NOT))
    ours, *theirs = race(world, jobs, rounds=200)
    row("`check`, three hooks in three languages", ours, "agnix", theirs[0] if theirs else None)

    for number in range(1000):
        write_small_project(world, f"many/{number}")
    time_check(world, "`check --recursive`, 1,000 such projects", "many", "--recursive")

    for name, (interpreter, head, rule) in LONG_GATES.items():
        for lines in (1000, 10_000):
            folder = f"long-{lines}-{name}"
            rules = (rule.replace("NUMBER", str(number)) for number in range(lines // rule.count("\n")))
            world.write(f"{folder}/.claude/hooks/{name}", head + "".join(rules))
            hooks = {"PreToolUse": [group("Bash", [f"{interpreter} {HOOKS}/{name}"])]}
            world.write(f"{folder}/.claude/settings.json", {"hooks": hooks})
            time_check(world, f"`check`, {name} of {lines:,} lines", folder)

    for handlers in (100, 1000):
        groups = [group(f"mcp__server{n}__.*", [f"{HOOKS}/shell.sh {n}"]) for n in range(handlers)]
        world.write(f"wide{handlers}/.claude/hooks/shell.sh", SHELL_GATE, executable=True)
        world.write(f"wide{handlers}/.claude/settings.json", {"hooks": {"PreToolUse": groups}})
        time_check(world, f"`check`, {handlers:,} handlers", f"wide{handlers}")
