#!/usr/bin/env python3
"""Confirms with real Claude Codes what `wrap` mends, what `init` and the switches do, and each project in examples/.

Claude Code runs in record.py's jail, against a scripted model.
"""

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from jail import run_in
from parts import SETTINGS, Json
from record import lay_out, play, version_of

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
GUARD = '"$CLAUDE_PROJECT_DIR"/guard.sh'
DENIAL = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "TOK_WHY"}
DENY = json.dumps({"hookSpecificOutput": DENIAL})
REFUSE = "echo TOK_WHY is not allowed >&2; exit 2"
INSTALL = "hookproof wrap install"
RAN: Json = {"call": "ran"}
REFUSED: Json = {"call": "refused"}
TOLD: Json = REFUSED | {"model_saw": ["TOK_WHY"]}


@dataclass(frozen=True)
class Scene:
    """A project, a command that sets it up, and what Claude Code must then do."""

    name: str
    case: Json
    expect: Json
    setup: str = "true"
    example: str | None = None
    has_hookproof: bool = True
    # Texts that the session's transcript must hold.
    shows: list[str] = field(default_factory=list)


def bash(*commands: str) -> Json:
    return {"event": "PreToolUse", "calls": [{"tool": "Bash", "input": {"command": it}} for it in commands]}


DELETE = bash("rm -rf build; touch /case/ran")


def hooked(script: str, event: str = "PreToolUse", command: str = GUARD, **handler: int) -> Json:
    settings = {"hooks": {event: [{"hooks": [{"type": "command", "command": command, **handler}]}]}}
    files = {SETTINGS: {"json": settings}, "project/guard.sh": {"text": f"#!/bin/bash\n{script}\n", "mode": "755"}}
    return (DELETE if event == "PreToolUse" else bash()) | {"event": event, "files": files}


def guard(refusal: str, reader: str = "jq") -> str:
    return f'command=$({reader} -r .tool_input.command)\nif [[ $command == *"rm -rf"* ]]; then {refusal}; fi'


def wrap_scenes() -> Iterator[Scene]:
    """Each hook bare and wrapped, so that it is the wrapper that is seen to make the difference."""
    stop = hooked("echo go on >&2; exit 2", "Stop")
    cut_short = hooked('sleep 3; echo late >> "$MARKS"', timeout=1) | {"calls": bash("sleep 4")["calls"]}
    for name, case, bare, wrapped in [
        ("a healthy gate", hooked(guard(REFUSE)), TOLD, TOLD),
        ("a healthy gate and a harmless call", hooked(guard(REFUSE)) | bash("true"), RAN, RAN),
        ("an observer that crashes", hooked("cat >> /nowhere/log"), RAN, RAN),
        ("a banner", hooked(guard(f"echo Welcome; echo '{DENY}'")), RAN, TOLD),
        ("a decision at the top level", hooked(guard(f"echo '{json.dumps(DENIAL)}'")), RAN, TOLD),
        ("a reason on stdout", hooked(guard("echo TOK_WHY; exit 2")), REFUSED | {"model_saw": []}, TOLD),
        ("a missing program", hooked(guard(REFUSE, reader="no-such-jq")), RAN, REFUSED),
        ("JSON that is cut off", hooked(guard(f"echo '{DENY[:-12]}'")), RAN, REFUSED),
        ("a refusal with exit 1", hooked(guard("echo TOK_WHY is not allowed >&2; exit 1")), RAN, TOLD),
        ("a crash", hooked("set -u; echo $UNSET\n" + guard(REFUSE)), RAN, REFUSED),
        ("a timeout", hooked(guard(f"sleep 30; {REFUSE}"), timeout=3), RAN, REFUSED),
        ("an observer that is cut short", cut_short, RAN | {"fired": []}, RAN | {"fired": []}),
        ("a Stop loop", stop, {"turns": 9}, {"turns": 6}),
    ]:
        yield Scene(f"{name}, bare", case, bare)
        yield Scene(f"{name}, wrapped", case, wrapped, INSTALL)
    prompt = hooked(REFUSE, "UserPromptSubmit") | {"prompt": "my words"}
    yield Scene("a blocked prompt", prompt, {"turns": 0}, INSTALL, shows=["Here it is again:\\nmy words"])
    bypassed = hooked(guard(REFUSE), command=f"hookproof wrap --bypass OK -- {GUARD}")
    yield Scene("no bypass token", bypassed, TOLD)
    yield Scene("a token before the command", bypassed | bash("OK=1 rm -rf build"), RAN)
    yield Scene("a token in the environment", bypassed | {"env": {"OK": "1"}}, RAN)
    yield Scene("a wrapped gate without hookproof", hooked(guard(REFUSE)), TOLD, INSTALL, has_hookproof=False)
    yield Scene("a wrapped gate that is off", hooked(guard(REFUSE)), RAN, f"{INSTALL}; hookproof disable guard")


def gate_scenes() -> Iterator[Scene]:
    init, rules = "hookproof init --yes", "/case/project/.claude/hookproof.toml"
    yield Scene("init", DELETE, REFUSED, init, shows=["rm -rf cannot be undone"])
    yield Scene("init --user", DELETE, REFUSED, f"{init} --user", shows=["rm -rf cannot be undone"])
    yield Scene("a harmless call", bash("true"), RAN, init)
    yield Scene("a rule that asks", bash("git reset --hard"), {"call": "asked"}, init)
    yield Scene("a rule that is off", DELETE, RAN, f"{init}; hookproof disable recursive-delete --for 1h")
    yield Scene("Claude switches a rule off", bash("hookproof disable force-push"), {"call": "asked"}, init)
    unprompted = bash("hookproof disable force-push") | {"args": ["--permission-mode", "bypassPermissions"]}
    yield Scene("and does so with prompts off", unprompted, {"call": "asked"}, init)
    yield Scene("Claude empties the rules", bash(f"echo > {rules}"), {"call": "asked"}, init)
    yield Scene("broken rules", bash("true"), REFUSED, f"{init}; echo '[[rule]]' >> {rules}", shows=["Mend the file"])
    yield Scene("a gate without hookproof", bash("true"), REFUSED, init, has_hookproof=False, shows=["not found"])
    # `test --live` sends one event, and these two need a whole turn.
    failing, example = "echo hullo > greeting.txt", "tests-must-pass"
    passing_later = "echo 'test -e tried || { touch tried; exit 1; }' > run-tests.sh"
    yield Scene("the tests never pass", bash(), {"turns": 4}, failing, example, shows=["let the turn end"])
    yield Scene("the tests pass at the second try", bash(), {"turns": 2}, passing_later, example)


def stage(root: Path, case: Json, example: str | None) -> None:
    lay_out(case, root)
    if example:
        shutil.copytree(EXAMPLES / example, root / "project", dirs_exist_ok=True)


def fault_in_scene(scene: Scene, programs: Mapping[str, Path]) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        stage(root, scene.case, scene.example)
        done = run_in(root, programs, ["sh", "-ec", scene.setup])
        if done.returncode:
            return f"the set-up failed: {done.stdout}{done.stderr}"
        present = {name: path for name, path in programs.items() if scene.has_hookproof or name != "hookproof"}
        seen = play(root, present, scene.case | {"name": scene.name})
        transcript = "".join(path.read_text() for path in root.glob("home/.claude/projects/*/*.jsonl"))
        status = json.loads(run_in(root, programs, ["hookproof", "status", "--format=json"]).stdout)
    absences = [it["message"] for it in status["problems"] if it["kind"] in ("silent", "missed-edit", "not-loaded")]
    if absences and scene.has_hookproof:
        return f"status says: {absences}"
    missing = [text for text in scene.shows if text not in transcript]
    return f"saw {seen}, without {missing}" if missing or seen | scene.expect != seen else None


def fault_in_example(example: str, programs: Mapping[str, Path]) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        stage(Path(scratch), {}, example)
        done = run_in(Path(scratch), programs, ["hookproof", "test", "--live"])
    return done.stdout + done.stderr if done.returncode else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hookproof", type=Path)
    parser.add_argument("claude", type=Path, nargs="+", help="the `claude` of an unpacked npm platform package")
    parser.add_argument("--only", default="", help="text that a scene's or an example's name must hold")
    args = parser.parse_args()

    scenes = [scene for scene in (*wrap_scenes(), *gate_scenes()) if args.only in scene.name]
    examples = [rules.parts[-3] for rules in sorted(EXAMPLES.glob(f"*{args.only or '?'}*/.claude/hookproof.toml"))]
    faults = 0
    for claude in args.claude:
        programs = {"hookproof": args.hookproof.resolve(), "claude": claude.resolve()}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = {scene.name: pool.submit(fault_in_scene, scene, programs) for scene in scenes}
            results |= {name: pool.submit(fault_in_example, name, programs) for name in examples}
        wrong = [f"  {name}: {fault}" for name, result in results.items() if (fault := result.result())]
        print(f"{version_of(programs['claude'])}: {len(results) - len(wrong)} of {len(results)}", *wrong, sep="\n")
        faults += len(wrong)
    return int(faults > 0)


if __name__ == "__main__":
    raise SystemExit(main())
