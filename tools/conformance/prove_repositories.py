#!/usr/bin/env python3
"""Runs `prove` on public repositories, each in a bubblewrap jail, and counts the verdicts on PreToolUse gates.

REPOSITORIES is a JSON Lines file of {"name": "owner/name", "commit": …}. CLONES holds a git directory for each, named
owner+name or owner+name/repo. With --claude, the real Claude Code is asked to confirm each witness.
The exit status is 1 if fewer than 85% of the gates have a verdict, or if a witness is not confirmed.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import jail

LEAST_SHARE = 0.85
INTERPRETERS = ("uv", "uvx", "bun", "deno", "tsx", "python", "pwsh", "powershell", "ruby", "php")
NO_INTERPRETER = re.compile(rf"\b({'|'.join(INTERPRETERS)})\b\W*(not found|No such file)|PowerShell is not installed")


def check_out(git_dir: Path, commit: str, root: Path) -> None:
    git = ["git", "--git-dir", str(git_dir), "-C", str(root)]
    env = {"GIT_INDEX_FILE": str(root / "index"), "GIT_WORK_TREE": str(root / "project"), "PATH": "/usr/bin:/bin"}
    subprocess.run([*git, "read-tree", commit], env=env, check=True)
    # Unlike `archive`, this carries on past files that a partial clone lacks.
    subprocess.run([*git, "checkout-index", "--all"], env=env, capture_output=True, check=False)


def prove(root: Path, hookproof: Path, claude: Path | None) -> dict[str, Any]:
    # Under another name, so that a hook that starts `claude` finds none.
    programs = {"hookproof": hookproof} | ({"claude-code": claude} if claude else {})
    live = ["--live", "--claude", "/opt/bin/claude-code"] if claude else []
    done = jail.run_in(root, programs, ["hookproof", "prove", "--format", "json", *live], timeout=None)
    if done.returncode not in (0, 1):
        raise SystemExit(f"exit {done.returncode}: {done.stderr}")
    proof: dict[str, Any] = json.loads(done.stdout)
    return proof


def count(name: str, proof: dict[str, Any], totals: Counter[str]) -> None:
    troubles = {(hook["file"], hook["line"]): hook["trouble"] or "" for hook in proof["hooks"]}
    for gate in (gate for gate in proof["gates"] if gate["event"] == "PreToolUse"):
        if NO_INTERPRETER.search(troubles[gate["file"], gate["line"]]):
            totals["left out: no interpreter"] += 1
            continue
        totals[gate["verdict"]] += 1
        confirmed = (gate["live"] or {}).get("confirmed", "not asked")
        if gate["live"]:
            totals[f"live: {confirmed}"] += 1
            totals["live: witnesses sent"] += gate["live"]["witnesses"]
        if gate["verdict"] == "unproven" or confirmed in (False, None):
            print(f"{name} {gate['name']:.40}: {gate['verdict']}, {gate['live']}, {gate['cause']}", flush=True)


def examine(git_dir: Path, commit: str, hookproof: Path, claude: Path | None) -> dict[str, Any]:
    with jail.case_folder() as root:
        check_out(git_dir, commit, root)
        return prove(root, hookproof, claude)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hookproof", type=Path)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--claude", type=Path)
    parser.add_argument("--only", default="", help="a regex for the repositories' names")
    parser.add_argument("--cache", type=Path, help="a folder for each repository's JSON; delete a file to run it again")
    args = parser.parse_args()
    totals: Counter[str] = Counter()
    for repository in map(json.loads, args.repositories.read_text().splitlines()):
        name = repository["name"].replace("/", "+")
        if not re.search(args.only, name):
            continue
        cached = args.cache and args.cache / f"{name}.json"
        if cached and cached.exists():
            proof = json.loads(cached.read_text())
        else:
            clone = args.clones.resolve() / name
            git_dir = clone / "repo" if (clone / "repo").is_dir() else clone
            proof = examine(git_dir, repository["commit"], args.hookproof, args.claude)
            if cached:
                cached.parent.mkdir(parents=True, exist_ok=True)
                cached.write_text(json.dumps(proof))
        count(name, proof, totals)
    gates = sum(totals[verdict] for verdict in ("refuses", "open", "locked", "unproven"))
    decided = gates - totals["unproven"]
    print(dict(sorted(totals.items())), f"\n{decided} of {gates} gates have a verdict")
    return int(not gates or decided < LEAST_SHARE * gates or totals["live: False"] + totals["live: None"] > 0)


if __name__ == "__main__":
    sys.exit(main())
