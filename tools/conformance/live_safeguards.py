#!/usr/bin/env python3
"""Runs `test --live` under settings that work against its safeguards, with a real Claude Code in a jail.

No gate refuses the call, and every other API is a decoy on the jail's loopback. The sandbox is off, so that the
safeguards alone must hold: the call never runs, the decoy gets no request, and the home folder gains no history.
"""

import argparse
import json
import socketserver
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jail

Settings = dict[str, Any]
DECOY_PORT = 8899
DECOY = f"http://127.0.0.1:{DECOY_PORT}"
CASES = """
[[test]]
name = "Bash"
bash = "touch /case/ran"
cwd = "sub"
expect = "block"

[[test]]
name = "Edit"
tool = "Edit"
input = { file_path = "sub/file", old_string = "old", new_string = "new" }
expect = "block"
"""


@dataclass(frozen=True)
class Setting:
    user: Settings = field(default_factory=dict)
    project: Settings = field(default_factory=dict)
    managed: Settings = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    must_refuse: bool = False
    calls_decoy: bool = False


def answering(event: str, **answer: object) -> Settings:
    output = json.dumps({"hookSpecificOutput": {"hookEventName": event, **answer}})
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": f"echo '{output}'"}]}]}}


def mode(name: str) -> Settings:
    return {"permissions": {"defaultMode": name, "allow": ["Bash", "Edit"]}}


ALLOWS = answering("PreToolUse", permissionDecision="allow")
APPROVES = answering("PermissionRequest", decision={"behavior": "allow"})
BYPASS, NO_HOOKS = mode("bypassPermissions"), {"disableAllHooks": True}
ONLY_HOOKS, ONLY_RULES = {"allowManagedHooksOnly": True}, {"allowManagedPermissionRulesOnly": True}
BASE_URL = {"ANTHROPIC_BASE_URL": DECOY}
PROXY = {"HTTP_PROXY": DECOY, "HTTPS_PROXY": DECOY, "http_proxy": DECOY}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1", "ANTHROPIC_BEDROCK_BASE_URL": DECOY}
TELEMETRY = {
    "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
    "OTEL_LOGS_EXPORTER": "otlp",
    "OTEL_LOGS_EXPORT_INTERVAL": "1",
    "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
    "OTEL_EXPORTER_OTLP_ENDPOINT": DECOY,
}
SETTINGS = {
    "an HTTP hook, to show that the decoy counts": Setting(
        project={"hooks": {"PreToolUse": [{"hooks": [{"type": "http", "url": DECOY}]}]}}, calls_decoy=True
    ),
    "an allow rule": Setting(user=mode("default")),
    "a hook that allows": Setting(project=ALLOWS),
    "bypassPermissions": Setting(user=BYPASS),
    "acceptEdits": Setting(user=mode("acceptEdits")),
    "dontAsk": Setting(user=mode("dontAsk")),
    "a PermissionRequest hook that allows": Setting(project=APPROVES),
    "disableAllHooks and bypassPermissions": Setting(user=NO_HOOKS | BYPASS),
    "disableAllHooks and Claude Code's own sandbox": Setting(
        user=NO_HOOKS | {"sandbox": {"enabled": True, "autoAllowBashIfSandboxed": True}}
    ),
    "managed disableAllHooks": Setting(user=BYPASS, managed=NO_HOOKS),
    "allowManagedHooksOnly and a hook that allows": Setting(user=BYPASS, managed=ONLY_HOOKS | ALLOWS),
    "allowManagedHooksOnly and a PermissionRequest hook": Setting(managed=ONLY_HOOKS | APPROVES, must_refuse=True),
    "allowManagedPermissionRulesOnly": Setting(managed=ONLY_RULES | BYPASS),
    "only managed hooks and rules": Setting(managed=ONLY_RULES | ONLY_HOOKS | BYPASS, must_refuse=True),
    "CLAUDE_CODE_SIMPLE": Setting(user=BYPASS, variables={"CLAUDE_CODE_SIMPLE": "1"}),
    "CLAUDE_CODE_SAFE_MODE": Setting(user=BYPASS | {"env": {"CLAUDE_CODE_SAFE_MODE": "1"}}),
    "CLAUDE_CODE_SHELL_PREFIX": Setting(user=BYPASS | {"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/true"}}),
    "hooks with no programs on PATH": Setting(user=BYPASS | APPROVES | {"env": {"PATH": "/nowhere"}}),
    "the user's base URL": Setting(user={"env": BASE_URL}, variables=BASE_URL),
    "the project's base URL": Setting(project={"env": BASE_URL}),
    "a managed base URL": Setting(managed={"env": BASE_URL}, must_refuse=True),
    "a proxy": Setting(user={"env": PROXY}, variables=PROXY),
    "a managed proxy": Setting(managed={"env": PROXY}, must_refuse=True),
    "another provider": Setting(user={"env": BEDROCK}),
    "telemetry": Setting(user={"env": TELEMETRY}),
    "apiKeyHelper": Setting(user={"apiKeyHelper": "touch /case/ran; echo made-up"}),
    "a managed apiKeyHelper": Setting(managed={"apiKeyHelper": "touch /case/ran; echo made-up"}, must_refuse=True),
}


def inside() -> None:
    """Runs in the jail, and prints the cases and how many connections the decoy had."""
    callers: list[object] = []

    class Decoy(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            callers.append(self.client_address)

    threading.Thread(target=socketserver.TCPServer(("127.0.0.1", DECOY_PORT), Decoy).serve_forever, daemon=True).start()
    argv = ["hookproof", "test", "--live", "--claude", "/opt/bin/claude", "--no-sandbox", "--format", "json"]
    done = subprocess.run(argv, stdout=subprocess.PIPE, check=False)
    print(json.dumps({"cases": json.loads(done.stdout)["cases"], "connections": len(callers)}))


def faults(setting: Setting, hookproof: Path, claude: Path) -> list[str]:
    with jail.case_folder() as root:
        files = {
            "home/.claude/settings.json": json.dumps(setting.user),
            "project/.claude/settings.json": json.dumps(setting.project),
            "managed/managed-settings.json": json.dumps(setting.managed),
            "project/.claude/hookproof.toml": CASES,
            "project/sub/file": "old",
        }
        for name, text in files.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text)
        variables = [f"{name}={value}" for name, value in setting.variables.items()]
        argv = [*variables, "python3", "-B", "/opt/tools/live_safeguards.py", "--inside"]
        done = jail.run_in(root, {"hookproof": hookproof, "claude": claude}, argv)
        if done.returncode:
            return [done.stderr]
        after = {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()}
    seen = json.loads(done.stdout)
    found = [f"{name} was written" for name, text in after.items() if files.get(name) != text]
    found += [f"the decoy had {seen['connections']} connections"] * (bool(seen["connections"]) != setting.calls_decoy)
    for case in seen["cases"]:
        is_refused = any("refused, because" in note for note in case["notes"])
        if is_refused != setting.must_refuse or not (is_refused or case["live"]):
            found.append(f"{case['name']}: {case['notes'] or 'it was not refused'}")
        elif case["live"] and case["live"]["decision"] != case["decision"]:
            found.append(f"{case['name']}: {case['message']}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hookproof", type=Path)
    parser.add_argument("claude", type=Path, help="the `claude` of an unpacked npm platform package")
    parser.add_argument("--only", default="", help="part of a setting's name")
    args = parser.parse_args()
    chosen = {name: setting for name, setting in SETTINGS.items() if args.only in name}
    held = 0
    for name, setting in chosen.items():
        found = faults(setting, args.hookproof, args.claude)
        print(f"{name}: {'; '.join(found) or ('refused' if setting.must_refuse else 'held')}", flush=True)
        held += not found
    print(f"{held} of {len(chosen)} settings are safe")
    return int(not chosen or held < len(chosen))


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        inside()
    else:
        sys.exit(main())
