"""The pieces that generated cases are made of."""

from typing import Any

Json = dict[str, Any]

SETTINGS = "project/.claude/settings.json"
TOUCH: Json = {"tool": "Bash", "input": {"command": "touch /case/ran"}}
WRONG_VALUES: list[Any] = [None, 7, 0, -1, 1.5, "yes", "", True, [], ["x"], [3], {}, {"a": 1}]


def marker(name: str, then: str = "") -> Json:
    """A handler that leaves its name where the recorder looks."""
    return {"type": "command", "command": f'echo {name} >> "$MARKS"{then}'}


def table(event: str, *handlers: Json) -> Json:
    return {event: [{"hooks": list(handlers)}]}
