#!/usr/bin/env python3
"""Times every hookproof command as a whole process, beside its peer or baseline, and prints a Markdown table.

Each other module in this folder has a `measure(world, peers)`. `peers` maps a name such as `agnix` to a program; a
row whose peer is not given is printed without a ratio.
"""

import argparse
import importlib
import tempfile
from pathlib import Path

from timing import World


def main() -> None:
    modules = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"run", "timing"})
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hookproof", type=Path, help="a release build")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PROGRAM")
    parser.add_argument("--only", action="append", choices=modules)
    args = parser.parse_args()
    peers = dict(peer.split("=", 1) for peer in args.peer)
    print("| What | hookproof | Beside | Its time | Ratio |\n|---|---|---|---|---|")
    for name in args.only or modules:
        with tempfile.TemporaryDirectory() as scratch:
            world = World(Path(scratch).resolve(), str(args.hookproof.resolve()))
            for folder in ("project", "home", "managed"):
                (world.root / folder).mkdir()
            importlib.import_module(name).measure(world, peers)


if __name__ == "__main__":
    main()
