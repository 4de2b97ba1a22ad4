"""What `fire --no-sandbox` adds to the time of the hooks that it runs."""

import json
from collections.abc import Mapping

from timing import Job, World, race, row

GATE = '#!/bin/sh\ncase "$(cat)" in *"rm -rf"*) echo "no deleting" >&2; exit 2;; esac\n'
COMMAND = '"$CLAUDE_PROJECT_DIR"/.claude/hooks/gate.sh'


def measure(world: World, _peers: Mapping[str, str]) -> None:
    world.write("project/.claude/hooks/gate.sh", GATE, executable=True)
    payload = json.dumps({"tool_name": "Bash", "tool_input": {"command": "rm -rf build"}}).encode()
    alone = Job(["/bin/sh", "-c", COMMAND], stdin=payload, statuses=[2])
    fired = Job([world.hookproof, "fire", "PreToolUse", "--bash", "rm -rf build", "--no-sandbox"])
    for others in (0, 100):
        groups = [{"matcher": "Bash", "hooks": [{"type": "command", "command": COMMAND}]}]
        groups += [
            {"matcher": f"mcp__server{n}__.*", "hooks": [{"type": "command", "command": f"echo {n}"}]}
            for n in range(others)
        ]
        world.write("project/.claude/settings.json", {"hooks": {"PreToolUse": groups}})
        ours, theirs = race(world, [fired, alone], rounds=200)
        row(f"`fire --no-sandbox`, one hook matching and {others} not", ours, "the hook alone", theirs)
