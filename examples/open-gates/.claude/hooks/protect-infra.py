#!/usr/bin/env python3
"""PreToolUse: changes to infra/ go through review."""

import json
import sys

path: str = json.load(sys.stdin)["tool_input"].get("file_path", "")
if "/infra/" in path.replace("\\", "/"):
    print("infra/ is protected: propose the change instead", file=sys.stderr)
    sys.exit(2)
