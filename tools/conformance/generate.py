#!/usr/bin/env python3
"""Prints random cases as JSON Lines, for record.py. The same seed gives the same cases."""

import argparse
import json
import random

import answers
import loading
import matching

FAMILIES = {
    "answers": (answers.answers, 5),
    "loading": (loading.layers, 4),
    "commands": (matching.commands, 1),
    "files": (matching.files, 1),
    "rules": (matching.permission_rules, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--family", choices=FAMILIES)
    args = parser.parse_args()
    weighted = [name for name, (_, weight) in FAMILIES.items() for _ in range(weight)]
    for number in range(args.count):
        dice = random.Random(f"{args.seed}/{number}")
        family = args.family or dice.choice(weighted)
        print(json.dumps({"name": f"random/{family}/{args.seed}-{number}"} | FAMILIES[family][0](dice)))


if __name__ == "__main__":
    main()
