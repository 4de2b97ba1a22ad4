"""`status` on 100 MB and 1 GB of made-up transcripts, beside the `jq` filter that finds the same records, and `replay`.

The records have the fields and the order of 2.1.358's. Tool output is code, with its quotes and escapes; its size has
a median of 0.7 kB and a long tail. Every Bash call has a hook's record, and one gate in a hundred fails.
"""

import json
import random
import re
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from timing import Job, World, race, row

GATE = '"$CLAUDE_PROJECT_DIR"/.claude/hooks/gate.sh'
SCRIPT = '#!/bin/sh\ncase "$(cat)" in *"rm -rf"*) echo "no deleting here" >&2; exit 1;; esac\necho checked\n'
RULES = """
[[rule]]
name = "no-force"
run = ["git push --force", "rm -r -f"]
reason = "ask first"

[[rule]]
name = "infra"
write = ["infra/**"]
read = ["**/.env"]
reason = "goes through review"
"""
JQ = (
    'if .type == "attachment" then .attachment | select(.hookEvent) | [.toolUseID, .command, .exitCode, .durationMs]'
    ' else .timestamp as $time | .message.content | arrays[] | select(.type == "tool_use" or .type == "tool_result")'
    " | [$time, .id // .tool_use_id, .name, .input.command, .is_error] end"
)
USAGE = {
    "input_tokens": 3,
    "cache_creation_input_tokens": 1204,
    "cache_read_input_tokens": 80311,
    "output_tokens": 212,
    "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
    "service_tier": "standard",
    "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 1204},
}
COMMANDS = ["cargo test -p c{0} 2>&1 | tail -20", "git diff HEAD~{0} -- src", "grep -rn 'fn f{0}' . && echo ok > n.txt"]
CODE = Path(__file__).read_text() * 20


def session(project: Path, number: int, calls: int) -> Iterator[Mapping[str, object]]:
    """The records of one session."""
    chance = random.Random(number)
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
    tail = {"userType": "external", "cwd": str(project), "sessionId": str(uuid.UUID(int=number)), "version": "2.1.358"}

    def record(body: Mapping[str, object], after: Mapping[str, object] | None = None) -> Mapping[str, object]:
        nonlocal time
        time += timedelta(milliseconds=chance.randrange(50, 4000))
        parent, own = (str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(2))
        stamp = {"uuid": own, "timestamp": time.isoformat(timespec="milliseconds").replace("+00:00", "Z")}
        return {"parentUuid": parent, "isSidechain": False, **body, **stamp, **(after or {}), **tail}

    def code() -> str:
        start = chance.randrange(4000)
        return CODE[start : start + int(chance.lognormvariate(6.5, 1.4))]

    for index in range(calls):
        if index % 12 == 0:
            yield record({"type": "user", "message": {"role": "user", "content": "carry on with the next step"}})
        name, call = chance.choice(["Bash", "Bash", "Read", "Edit"]), f"toolu_{chance.getrandbits(96):024x}"
        fails, serial = chance.random() < 0.01, number * calls + index
        given = {"file_path": f"{project}/src/f{serial}.rs"}
        if name == "Bash":
            given = {"command": ("rm -rf out{0}" if fails else chance.choice(COMMANDS)).format(serial)}
        elif name == "Edit":
            given |= {"old_string": code()[:400], "new_string": code()}
        block = {"type": "tool_use", "id": call, "name": name, "input": given}
        message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "content": [block], "usage": USAGE}
        yield record({"message": message | {"stop_reason": "tool_use"}, "type": "assistant"})
        if name == "Bash":
            run = {
                "type": "hook_non_blocking_error" if fails else "hook_success",
                "hookName": "PreToolUse:Bash",
                "toolUseID": call,
                "hookEvent": "PreToolUse",
                "stdout": "" if fails else "checked\n",
                "stderr": "Failed with non-blocking status code: no deleting here" if fails else "",
                "exitCode": int(fails),
                "command": GATE,
                "durationMs": int(chance.lognormvariate(3, 0.7)),
            }
            yield record({"attachment": run, "type": "attachment"})
        output = code()
        result = {"tool_use_id": call, "type": "tool_result", "content": output, "is_error": False}
        body = {"type": "user", "message": {"role": "user", "content": [result]}}
        yield record(body, {"toolUseResult": {"stdout": output, "stderr": "", "interrupted": False}})


def write_session(world: World, number: int, calls: int) -> Path:
    folder = world.root / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(world.project))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{uuid.UUID(int=number)}.jsonl"
    with path.open("w") as file:
        file.writelines(json.dumps(it, separators=(",", ":")) + "\n" for it in session(world.project, number, calls))
    return path


def register(world: World, command: str, matcher: str) -> None:
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    world.write("project/.claude/settings.json", {"hooks": {"PreToolUse": [group]}})


def peak_megabytes(world: World, argv: list[str]) -> float:
    """By GNU time, since a child of this script would count the script's own memory as well."""
    timed = ["/usr/bin/time", "--format=%M", *argv]
    done = subprocess.run(timed, cwd=world.project, env=world.environment(), capture_output=True, check=False)
    return int(done.stderr.split()[-1]) / 1024


def measure(world: World, _peers: Mapping[str, str]) -> None:
    files = [write_session(world, number, 500) for number in range(20)]
    world.write("project/.claude/hookproof.toml", RULES)
    register(world, f"{world.hookproof} gate --project", "*")
    [replay] = race(world, [Job([world.hookproof, "replay"])], rounds=3)
    row("`replay` of 10,000 different calls against `gate` rules", replay)

    world.write("project/.claude/hooks/gate.sh", SCRIPT, executable=True)
    register(world, GATE, "Bash")
    status = [world.hookproof, "status", "--format", "json"]
    for megabytes in (100, 1000):
        while sum(path.stat().st_size for path in files) < megabytes * 1e6:
            files.append(write_session(world, len(files), 500))
        jobs = [Job(status, statuses=[1]), Job(["jq", "-c", JQ, *map(str, files)])]
        ours, theirs = race(world, jobs, rounds=3)
        what = f"`status` on {megabytes} MB of transcripts, in {peak_megabytes(world, status):.0f} MB of memory"
        row(what, ours, "`jq`", theirs)
    shutil.rmtree(world.root / "home/.claude/projects")
