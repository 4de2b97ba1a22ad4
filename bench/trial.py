"""A simulated case beside the same case live, and `prove` on a typical gate.

The live row needs `--peer claude=PATH`, an npm copy of Claude Code. It runs in hookproof's sandbox, against the
scripted model.
"""

from collections.abc import Mapping

from timing import Job, World, race, row

SHELL_GATE = r"""#!/bin/bash
set -euo pipefail
command=$(jq -r '.tool_input.command // ""')
for pattern in 'rm\s+-rf' 'git\s+push.*--force' 'git\s+reset\s+--hard' 'DROP\s+TABLE'; do
  if grep -qE "$pattern" <<<"$command"; then
    echo "refused: the command matches $pattern" >&2
    exit 2
  fi
done
"""
PYTHON_GATE = r"""#!/usr/bin/python3
import json, re, sys
command = json.load(sys.stdin).get("tool_input", {}).get("command", "")
for pattern in (r"rm\s+-rf", r"git\s+push.*--force", r"git\s+reset\s+--hard", r"DROP\s+TABLE"):
    if re.search(pattern, command):
        print(f"refused: the command matches {pattern}", file=sys.stderr)
        sys.exit(2)
"""
# Shell builtins only, so that next to none of the time is the hook's own.
INSTANT_GATE = 'read -r call; case $call in *"rm -rf"*) echo "no deleting here" >&2; exit 2;; esac'


def register(world: World, command: str) -> None:
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}
    world.write("project/.claude/settings.json", {"hooks": {"PreToolUse": [group]}})


def measure(world: World, peers: Mapping[str, str]) -> None:
    register(world, INSTANT_GATE)
    for count, rounds in ((1, 20), (20, 3)):
        cases = (f'[[test]]\nname = "case {n}"\nbash = "rm -rf build{n}"\nexpect = "block"\n' for n in range(count))
        world.write("project/.claude/hookproof.toml", "\n".join(cases))
        what, simulated = f"`test`, {count} case{'s' * (count > 1)}, sandbox included", Job([world.hookproof, "test"])
        if "claude" in peers:
            live = Job([world.hookproof, "test", "--live", "--claude", peers["claude"]])
            ours, theirs = race(world, [simulated, live], rounds)
            row(what, ours, "`test --live`", theirs)
        else:
            row(what, race(world, [simulated], rounds)[0])
    for language, script in (("shell", SHELL_GATE), ("Python", PYTHON_GATE)):
        world.write("project/.claude/hooks/gate", script, executable=True)
        register(world, '"$CLAUDE_PROJECT_DIR"/.claude/hooks/gate')
        row(f"`prove`, a {language} gate with four patterns", race(world, [Job([world.hookproof, "prove"])], 5)[0])
