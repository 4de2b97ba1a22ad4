"""What `gate` and `wrap` cost on every tool call, with the journal on. The peer is `cc-safety-net`."""

import json
from collections.abc import Mapping

from timing import Job, World, race, row

COMMANDS = [
    "git push --force",
    "git reset --hard",
    "git clean --force",
    "git branch -D",
    "git commit --no-verify",
    "rm -r -f",
    "npm publish",
    "cargo publish",
    "terraform destroy",
    "kubectl delete",
    "helm uninstall",
    "docker system prune",
    "gh repo delete",
    "deploy workflow run",
]
WRITES = ["infra/**", "migrations/**", "*.lock"]
READS = ["**/.env", "~/.ssh/**", "**/*.pem"]
EVERYDAY = "cd src && git status --short && grep -n TODO app.py | head -20 > notes.txt"
TEN_MEGABYTES = 'print("one more line of a generated file")\n' * 220_000


def payload(world: World, tool: str, **fields: str) -> bytes:
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(world.project)}
    return json.dumps(call | {"tool_name": tool, "tool_input": fields}).encode()


def measure(world: World, peers: Mapping[str, str]) -> None:
    patterns = [("run", it) for it in COMMANDS] + [("write", it) for it in WRITES] + [("read", it) for it in READS]
    rules = (f'[[rule]]\nname = "r{n}"\n{key} = ["{it}"]\nreason = "no"\n' for n, (key, it) in enumerate(patterns))
    world.write("project/.claude/hookproof.toml", "\n".join(rules))
    world.write("project/src/app.py", "")
    gate = [world.hookproof, "gate", "--project"]
    passing = payload(world, "Bash", command=EVERYDAY)
    refused = payload(world, "Bash", command="git add -A && git push -f origin main")

    nothing, *times = race(
        world,
        [
            Job(["/bin/true"], stdin=passing),
            Job(gate, stdin=passing),
            Job(gate, stdin=refused, statuses=[2]),
            Job([world.hookproof, "wrap", "--", "/bin/true"], stdin=passing),
        ],
        rounds=500,
    )
    names = ["`gate`, 20 rules, a command that passes", "`gate`, 20 rules, a refusal", "`wrap -- /bin/true`"]
    for name, ours in zip(names, times, strict=True):
        row(name, ours, "`/bin/true`", nothing)
    if "cc-safety-net" in peers:
        peer = Job([peers["cc-safety-net"], "hook", "--claude-code"], stdin=passing)
        ours, theirs = race(world, [Job(gate, stdin=passing), peer], rounds=50)
        row(names[0], ours, "cc-safety-net", theirs)

    for name, large in [
        ("a 10 MB Write", payload(world, "Write", file_path=str(world.project / "a.py"), content=TEN_MEGABYTES)),
        ("a 10 MB here-document", payload(world, "Bash", command=f"cat > a.py <<'EOF'\n{TEN_MEGABYTES}EOF")),
        ("a 10 MB word", payload(world, "Bash", command=f"echo {'A' * 10_000_000} | base64 -d > a.bin")),
        ("10 MB of commands, which it asks about", payload(world, "Bash", command="echo one more line\n" * 500_000)),
        (
            "10 MB of Python, which it asks about",
            payload(world, "Bash", command=f"python3 <<'EOF'\n{TEN_MEGABYTES}EOF"),
        ),
    ]:
        row(f"`gate`, 20 rules, {name}", race(world, [Job(gate, stdin=large)], rounds=20)[0])
