"""Cases about what hooks answer: JSON that is right, wrong or spoilt, on any exit status, alone and combined."""

import json
from random import Random
from typing import Any

from parts import SETTINGS, TOUCH, WRONG_VALUES, Json, table

EVENTS = ["PreToolUse"] * 5 + ["UserPromptSubmit", "Stop", "PostToolUse", "PermissionRequest"] * 2
EVENTS += ["SessionStart", "PostToolUseFailure", "PostToolBatch"]
MODES = ["bypassPermissions", "dontAsk", "default"]

Options = dict[str, tuple[float, list[Any]]]


def some_of(dice: Random, options: Options) -> Json:
    """Each key with its chance; now and then with a value of the wrong type."""
    return {
        key: dice.choice(WRONG_VALUES if dice.random() < 0.06 else values)
        for key, (chance, values) in options.items()
        if dice.random() < chance
    }


def answer(dice: Random, event: str, tag: str) -> Json:
    requested = [{"behavior": "allow"}, {"behavior": "deny", "message": f"TOK_MESSAGE{tag}"}, {"behavior": "ask"}]
    requested_more = [{"behavior": "deny", "interrupt": True}, {"behavior": "allow", "updatedInput": TOUCH["input"]}]
    specific: Options = {
        "hookEventName": (0.95, [event] * 12 + ["PreToolUse", "PostToolUse", "Stop", "SessionEnd", "pretooluse"]),
        "permissionDecision": (0.7 if event == "PreToolUse" else 0.1, ["allow", "deny", "ask", "defer"]),
        "permissionDecisionReason": (0.5, [f"TOK_WHY{tag}", f"TOK_WHY{tag}", ""]),
        "additionalContext": (0.35, [f"TOK_CONTEXT{tag}"] * 4 + [f"TOK_HEAD{tag} {'x' * 10_000} TOK_TAIL{tag}"]),
        "updatedInput": (0.12, [TOUCH["input"], TOUCH["input"] | {"extra": 1}, {"command": 5}, {}]),
        "decision": (0.8 if event == "PermissionRequest" else 0.03, requested * 2 + requested_more),
    }
    top: Options = {
        "decision": (0.3, ["block", "block", "block", "approve", "deny"]),
        "reason": (0.4, [f"TOK_REASON{tag}"]),
        "continue": (0.2, [False, False, True]),
        "stopReason": (0.15, [f"TOK_STOP{tag}"]),
        "systemMessage": (0.15, [f"TOK_SYSTEM{tag}"]),
        "suppressOutput": (0.05, [True]),
        "async": (0.02, [False]),
        "hookSpecificOutput": (0.65, [some_of(dice, specific)]),
    }
    return some_of(dice, top)


def stdout(dice: Random, event: str, tag: str) -> str:
    text = json.dumps(answer(dice, event, tag), indent=dice.choice([None, None, 2]))
    spoilt = ["", "", f"TOK_STDOUT{tag}\n", f"hello\n{text}", f"{text}\nbye", f"{text}\n{text}", text[:-1]]
    spoilt += [text[:-1] + ",}", f"\ufeff {text}\r\n", f"[{text}]", '{"level":1}\n{"level":2}', "{not json}"]
    return text + "\n" if dice.random() < 0.68 else dice.choice(spoilt)


def answers(dice: Random) -> Json:
    event = dice.choice(EVENTS)
    case: Json = {"event": event, "files": {}, "calls": [TOUCH] if "Tool" in event or "Permission" in event else []}
    handlers = []
    for tag in "ABC"[: dice.choice([1, 1, 1, 2, 2, 3])]:
        if tag == "A" and dice.random() < 0.12:
            case["http"] = {"status": dice.choice([200, 200, 200, 202, 404]), "body": stdout(dice, event, tag)}
            handler: Json = {"type": "http", "url": "http://127.0.0.1:8811/hook"}
        else:
            case["files"][f"project/{tag}.out"] = stdout(dice, event, tag)
            stderr = dice.choice([f"TOK_STDERR{tag}"] * 5 + ["", f"TOK_STDERR{tag} x: No such file or directory"])
            ending = dice.choice(["exit 0"] * 5 + ["exit 2"] * 3 + ["exit 1"] * 2 + ["exit 127", "kill -KILL $$"])
            case["files"][f"project/{tag}.err"] = stderr
            # Where several hooks object, the order in which they end matters, so it is not left to chance.
            pause = f"sleep {0.6 * 'ABC'.index(tag):.1f}"
            command = f'cat >/dev/null; echo {tag} >> "$MARKS"; {pause}; cat {tag}.out; cat {tag}.err >&2; {ending}'
            handler = {"type": "command", "command": command}
        handlers.append(handler | ({"onFailure": "block"} if dice.random() < 0.2 else {}))
    settings: Json = {"hooks": table(event, *handlers)}
    if event == "PostToolUseFailure":
        case["calls"] = [{"tool": "Bash", "input": {"command": "touch /case/ran; exit 7"}}]
    if event in ("PreToolUse", "PermissionRequest"):
        # What follows a prompt is up to whoever answers it, so a hook that stops Claude is tried on approved calls.
        stops = "continue" in json.dumps(case)
        case["preapproved"] = event == "PreToolUse" and (dice.random() < 0.5 or stops)
        if dice.random() < 0.2:
            settings["permissions"] = {dice.choice(["deny", "ask"]): ["Bash(touch *)"]}
    # The recorder cannot tell a call that a mode denies from one that a hook denies, unless the call is approved.
    if event == "PreToolUse" and case["preapproved"] and dice.random() < 0.3:
        case["args"] = ["--permission-mode", dice.choice(MODES)]
    case["files"][SETTINGS] = {"json": settings}
    return case
