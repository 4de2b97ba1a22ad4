#!/usr/bin/env python3
"""Packs the npm packages: one for each binary given, and `hookproof`, which depends on them all as optional."""

import argparse
import json
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"]


def pack(manifest: Mapping[str, object], program: Path, program_name: str, out: Path) -> None:
    common = {"version": VERSION, "description": "Proves whether Claude Code hooks work", "license": "MIT"}
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch)
        (package / "bin").mkdir()
        shutil.copy(program, package / "bin" / program_name)
        (package / "bin" / program_name).chmod(0o755)
        for name in ("LICENSE", "README.md"):
            shutil.copy(ROOT / name, package)
        (package / "package.json").write_text(json.dumps({**manifest, **common}, indent=2) + "\n")
        subprocess.run(["npm", "pack", "--silent", "--pack-destination", out.resolve()], cwd=package, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("binaries", nargs="+", metavar="PLATFORM=BINARY", help=", ".join(PLATFORMS))
    args = parser.parse_args()
    binaries = dict(pair.split("=", 1) for pair in args.binaries)
    if unknown := set(binaries) - set(PLATFORMS):
        parser.error(f"unknown platform: {', '.join(unknown)}")
    args.out.mkdir(parents=True, exist_ok=True)
    for platform, binary in binaries.items():
        system, cpu = platform.split("-")
        manifest = {"name": f"hookproof-{platform}", "os": [system], "cpu": [cpu], "preferUnplugged": True}
        libc = {"libc": ["glibc"]} if system == "linux" else {}
        pack(manifest | libc, Path(binary), "hookproof.exe" if system == "win32" else "hookproof", args.out)
    launcher = {
        "name": "hookproof",
        "bin": {"hookproof": "bin/hookproof.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"hookproof-{platform}": VERSION for platform in binaries},
    }
    pack(launcher, Path(__file__).with_name("hookproof.js"), "hookproof.js", args.out)


if __name__ == "__main__":
    main()
