#!/usr/bin/env python3
"""Has real Claude Codes write the histories of small projects, then scores `status` and `why` on them or stores them.

The projects are the cases of footguns.jsonl and sessions.jsonl that can be run. One with `expect` is scored: that lists
the rules that explain its last call, and is empty if the project is healthy.
"""

import argparse
import json
import os
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jail import run_in
from record import Case, lay_out, play, version_of

Json = dict[str, Any]

CASES = Path(__file__).resolve().parents[2] / "crates/hookproof/tests/cases"
DELEGATION = {"description": "d", "prompt": "p", "subagent_type": "general-purpose", "run_in_background": False}
# What hookproof reads. Nothing else is stored, and so none of Claude Code's own prompts.
FIELDS = "type subtype uuid timestamp cwd version isSidechain isMeta permissionMode attributionAgent toolDenialKind"
RUN_FIELDS = (
    "type hookName hookEvent toolUseID command stdout stderr decision exitCode durationMs timedOut blockingError"
)
LOGGED = re.compile(
    r'\] ("?Hook \w+ \(.*\) returned permissionDecision'
    r'|"Hook PreToolUse:\S+ \(PreToolUse\) \w+:\\n(?!.*Expected schema)'
    r"|(Hooks: )?\w+(:\S+)? \[.*\] (\w+ with status|timed out|failed to|cancelled)"
    r"|\[Stall\] tool_dispatch_start|Watching for changes in setting|Detected change)"
)


@dataclass(frozen=True)
class History:
    """What one release left behind in one project."""

    case: Case
    version: str
    root: Path

    def transcripts(self) -> dict[str, list[Json]]:
        return {
            str(path.relative_to(folder)): [json.loads(line) for line in path.read_text().splitlines()]
            for folder in self.root.glob("home/.claude/projects/*")
            for path in sorted(folder.rglob("*.jsonl"))
        }

    def records(self) -> list[Json]:
        return [record for records in self.transcripts().values() for record in records]

    def last_call(self) -> str:
        return f"toolu_{len(self.case['calls']) - 1}"

    def has_run(self) -> bool:
        """Whether the last call went ahead. Each either leaves a file or succeeds."""
        contents = [record["message"]["content"] for record in self.records() if record["type"] == "user"]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        succeeded = any(it.get("tool_use_id") == self.last_call() and not it.get("is_error") for it in blocks)
        return succeeded or (self.root / "ran").exists()

    def has_trace(self) -> bool:
        """Whether the last call's transcript tells of a hook's run on it. A background hook's record names no call."""
        own = [records for records in self.transcripts().values() if f'"{self.last_call()}"' in json.dumps(records)]
        runs = [record["attachment"] for record in own[0] if "hookEvent" in record.get("attachment", {})]
        return any(
            "ToolUse" in it["hookEvent"] and it.get("toolUseID", self.last_call()) == self.last_call() for it in runs
        )


def record(case: Case, claude: Path, root: Path) -> None:
    if not (root / "debug.log").exists():
        shutil.rmtree(root, ignore_errors=True)
        lay_out(case, root)
        play(root, {"claude": claude}, case)


def score(history: History, hookproof: Path, flags: list[str]) -> list[tuple[str, bool, str]]:
    """Each question that the history puts, whether hookproof's answer is right, and that answer."""

    def ask(*words: str) -> Json:
        argv = ["hookproof", "-C", "/case/project", *words, *flags, "--format", "json"]
        answer: Json = json.loads(run_in(history.root, {"hookproof": hookproof}, argv).stdout)
        return answer

    problems, why, rules = ask("status")["problems"], ask("why", history.last_call()), history.case["expect"]
    said = f"{[problem['message'] for problem in problems]} {why['conclusion']} {why['rule']}"
    if not rules:
        return [("healthy histories with nothing reported", not problems and not why["causes"], said)]
    if not history.has_run():
        return []
    named = [call["tool_use_id"] for it in problems if it["kind"] == "got-through" for call in it["calls"]]
    answers = [("calls that got through, with the right rule from `why`", why["rule"] in rules, said)]
    if history.has_trace():
        answers.append(
            ("calls that got through and left a trace, named by `status`", history.last_call() in named, said)
        )
    return answers


def reduced(record: Json) -> Json | None:
    """The part of a transcript's record that hookproof reads, if there is any."""
    kept = {name: record[name] for name in FIELDS.split() if name in record}
    content = record.get("message", {}).get("content", record.get("content", ""))
    is_about_hook = isinstance(content, str) and re.match(r"\w+ (hook feedback|operation blocked by hook):", content)
    if "hookEvent" in record.get("attachment", {}):
        run = {name: value for name, value in record["attachment"].items() if name in RUN_FIELDS.split()}
        if "stderr" in run:
            run["stderr"] = re.sub(r"\s*Expected schema:.*", "", run["stderr"], flags=re.DOTALL)
        return kept | {"attachment": run}
    if record["type"] == "system" and "hookInfos" in record:
        return kept | {"hookInfos": record["hookInfos"]}
    if record["type"] == "system" and is_about_hook:
        return kept | {"content": content}
    if record["type"] not in ("user", "assistant") or record.get("isMeta") and not is_about_hook:
        return None
    if isinstance(content, list):
        content = [reduced_block(block) for block in content]
    message = {name: record["message"][name] for name in ("id", "stop_reason") if name in record["message"]}
    return kept | {"message": message | {"content": content}}


def reduced_block(block: Json) -> Json:
    """Of a result's text, only the first line of an error says what became of the call."""
    if block["type"] != "tool_result":
        return block
    return block | {"content": str(block["content"]).partition("\n")[0][:200] if block.get("is_error") else ""}


def stored(history: History) -> Json:
    row: Json = {"name": history.case["name"], "version": history.version}
    if "expect" in history.case:
        row |= {"ran": history.has_run(), "traced": history.has_trace()}
    else:
        row["debug"] = list(filter(LOGGED.search, (history.root / "debug.log").read_text().splitlines()))
    transcripts = history.transcripts().items()
    return row | {"transcripts": {name: list(filter(None, map(reduced, records))) for name, records in transcripts}}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("keep", type=Path, help="where the histories go; one that is there is not made again")
    parser.add_argument("claude", type=Path, nargs="+", help="the `claude` of an unpacked npm platform package")
    parser.add_argument("--only", default="", help="a regular expression over case names")
    parser.add_argument("--subagent", action="store_true", help="have a subagent make the calls")
    parser.add_argument("--score", type=Path, metavar="HOOKPROOF", help="score this binary on the whole histories")
    parser.add_argument("--debug-logs", action="store_true", help="let it read the debug logs too")
    parser.add_argument("--store", action="store_true", help="put them, cut down, in the tests' histories.jsonl")
    args = parser.parse_args()

    lines = [line for name in ("footguns", "sessions") for line in (CASES / f"{name}.jsonl").read_text().splitlines()]
    cases = [it for it in map(json.loads, lines) if not it.get("static_only") and re.search(args.only, it["name"])]
    if args.subagent:
        first = [{"tool": "Agent", "input": DELEGATION}]
        cases = [it | {"name": it["name"] + "-subagent", "calls": first + it["calls"]} for it in cases]
    claudes = {version_of(path.resolve()): path.resolve() for path in args.claude}
    histories = [
        History(it, version, args.keep.resolve() / version / it["name"]) for it in cases for version in claudes
    ]
    scored = [history for history in histories if args.score and "expect" in history.case]
    flags = ["--debug-file", "/case/debug.log"] if args.debug_logs else []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda it: record(it.case, claudes[it.version], it.root), histories))
        scores = list(pool.map(lambda it: score(it, args.score.resolve(), flags), scored))

    if args.store:
        path = CASES / "histories.jsonl"
        rows = [*map(json.loads, path.read_text().splitlines()), *map(stored, histories)]
        latest = sorted({(row["name"], row["version"]): row for row in rows}.items())
        path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for _, row in latest))
    asked, right = Counter[str](), Counter[str]()
    for history, answers in zip(scored, scores, strict=True):
        for question, is_right, said in answers:
            asked[question] += 1
            right[question] += is_right
            if not is_right:
                print(f"{history.case['name']} {history.version}, expecting {history.case['expect']}: {said}")
    for question, count in sorted(asked.items()):
        print(f"{question}: {right[question]} of {count}")
    return int(asked != right)


if __name__ == "__main__":
    raise SystemExit(main())
