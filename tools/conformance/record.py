#!/usr/bin/env python3
"""Records what a real Claude Code does with each case in a JSON Lines file, under `observed` and its version.

Claude Code runs in a bubblewrap jail with no network, against a scripted model on loopback. docs/new-release.md
describes the case format.
"""

import argparse
import base64
import json
import os
import re
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from jail import case_folder, run_in

Case = dict[str, Any]


def lay_out(case: Case, root: Path) -> None:
    for folder in ("project", "home", "managed"):
        (root / folder).mkdir(parents=True)
    for name, given in case.get("files", {}).items():
        spec = given if isinstance(given, dict) else {"text": given}
        text = json.dumps(spec["json"], indent=2) + "\n" if "json" in spec else spec.get("text", "")
        file = root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(base64.b64decode(spec["base64"]) if "base64" in spec else text.encode())
        file.chmod(int(spec.get("mode", "644"), 8))


def play(root: Path, programs: Mapping[str, Path], case: Case) -> Case:
    """What the `claude` among the programs does with a case that is laid out in root."""
    done = run_in(root, programs, ["python3", "-B", "/opt/tools/session.py"], json.dumps(case))
    if done.returncode:
        raise RuntimeError(f"{case['name']}: {done.stderr}")
    seen: Case = json.loads(done.stdout)
    return seen


def version_of(claude: Path) -> str:
    with case_folder() as root:
        return run_in(root, {"claude": claude}, ["claude", "--version"]).stdout.split()[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="rewritten in place")
    parser.add_argument("claude", type=Path, nargs="+", help="the `claude` of an unpacked npm platform package")
    parser.add_argument("--only", default="", help="a regular expression over case names")
    parser.add_argument("--spread", action="store_true", help="give each case to one Claude Code, in turn")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep each run's files and debug log")
    args = parser.parse_args()

    programs = [path.resolve() for path in args.claude]
    versions = {path: version_of(path) for path in programs}
    cases = [json.loads(line) for line in args.cases.read_text().splitlines()]
    runs = [
        (case, claude)
        for number, case in enumerate(case for case in cases if re.search(args.only, case["name"]))
        for claude in ([programs[number % len(programs)]] if args.spread else programs)
    ]

    def observe(case: Case, claude: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            root = (args.keep or Path(scratch)).resolve() / versions[claude] / case["name"]
            lay_out(case, root)
            seen = play(root, {"claude": claude}, case)
        case["observed"] = dict(sorted((case.get("observed", {}) | {versions[claude]: seen}).items()))

    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for future in [pool.submit(observe, *run) for run in runs]:
                future.result()
    finally:
        args.cases.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in cases))


if __name__ == "__main__":
    main()
