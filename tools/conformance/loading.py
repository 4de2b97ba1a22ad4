"""Cases about which hooks load: layers, plugins, switches, duplicates, and flaws of every size."""

import json
from random import Random
from typing import Any

from parts import SETTINGS, TOUCH, WRONG_VALUES, Json, marker, table

LAYERS = {
    "user": "home/.claude/settings.json",
    "project": SETTINGS,
    "local": "project/.claude/settings.local.json",
    "managed": "managed/managed-settings.json",
    "dropin": "managed/managed-settings.d/10-team.json",
    "plugin": "plugin/hooks/hooks.json",
    "inline": "plugin/.claude-plugin/plugin.json",
    "flag": "project/flag.json",
}
# None of these fires in a case's one turn, so whatever is registered under them leaves no mark.
OTHER_EVENTS = ["Notification", "PreCompact", "SubagentStop", "DirectoryAdded", "PostModelSwitch", "PermissionRequest"]
NO_EVENTS = ["preToolUse", "PreCommit", "_comment", "hooks"]
HANDLER_FIELDS = ["type", "command", "timeout", "if", "once", "statusMessage", "onFailure", "enabled", "model"]
SETTING_NAMES = [
    *("theme", "effortLevel", "verbose", "cleanupPeriodDays", "includeCoAuthoredBy", "attribution", "statusLine"),
    *("enabledPlugins", "extraKnownMarketplaces", "enabledMcpjsonServers", "enableAllProjectMcpServers", "$schema"),
    *("alwaysThinkingEnabled", "spinnerTipsOverride", "language", "worktree", "autoUpdatesChannel", "mcpServers"),
    *("permissions", "allowedHttpHookUrls", "disableAllHooks", "allowManagedHooksOnly", "description", "hooks", "env"),
]
MANIFEST_FIELDS = ["name", "version", "description", "author", "keywords", "license", "homepage", "repository"]
MANIFEST_FIELDS += ["commands", "agents", "skills", "category"]


def spoil_table(dice: Random, hooks: Json) -> None:
    event = dice.choice(["PreToolUse", "PreToolUse", *OTHER_EVENTS, *NO_EVENTS])
    wrong, quiet = dice.choice(WRONG_VALUES), {"type": "command", "command": "true"}
    entries: list[Any] = [
        {"hooks": [quiet | {dice.choice(HANDLER_FIELDS): wrong}]},
        {"hooks": [quiet | {dice.choice(HANDLER_FIELDS): wrong}]},
        {"hooks": [quiet]} | {dice.choice(["matcher", "hooks", "if"]): wrong},
        {"hooks": [quiet]},
        quiet,
        wrong,
    ]
    if dice.random() < 0.2:
        hooks[event] = dice.choice([wrong, {"hooks": [quiet]}])
    elif isinstance(hooks.setdefault(event, []), list):
        hooks[event] = [*hooks[event], dice.choice(entries)]


def spoil(dice: Random, layer: str, document: Json) -> Any:  # noqa: ANN401 (a file is JSON or its raw text)
    roll = dice.random()
    if roll < 0.3:
        spoil_table(dice, document["hooks"])
    elif roll < 0.48:
        document[dice.choice(MANIFEST_FIELDS if layer == "inline" else SETTING_NAMES)] = dice.choice(WRONG_VALUES)
    elif roll < 0.55:
        parked = table(dice.choice(["PreToolUse", "Stop"]), {"type": "command", "command": "true"})
        groups = next(iter(parked.values()))
        document |= dice.choice([parked, {"_parked": parked}, {"parked": {"hooks": parked}}, {"spare": groups}])
    elif roll < 0.6:
        text = json.dumps(document)
        return dice.choice(["\ufeff" + text, text[:-1] + ",}", "// hooks\n" + text, "", "[]", text + "\r\n"])
    return {"json": document}


def layers(dice: Random) -> Json:
    case: Json = {"event": "PreToolUse", "files": {}, "calls": [TOUCH], "args": []}
    chosen = dice.sample(sorted(LAYERS), dice.randint(2, 4))
    for layer in chosen:
        handlers = [marker(layer)]
        if dice.random() < 0.4:
            variants: list[Json] = [{}, {"timeout": 9}, {"shell": "bash"}, {"if": "Bash"}, {"onFailure": "block"}]
            handlers.append(marker("shared") | dice.choice(variants))
        document: Json = {"hooks": table("PreToolUse", *handlers)} | ({"name": "kit"} if layer == "inline" else {})
        if dice.random() < 0.2:
            document[dice.choice(["disableAllHooks"] * 3 + ["allowManagedHooksOnly"])] = dice.random() < 0.5
        case["files"][LAYERS[layer]] = spoil(dice, layer, document)
    if {"plugin", "inline"} & set(chosen):
        case["args"] += ["--plugin-dir", "/case/plugin"]
    if "flag" in chosen:
        case["args"] += ["--settings", "/case/project/flag.json"]
    if dice.random() < 0.12:
        case["args"] += dice.choice([["--bare"], *(["--setting-sources", it] for it in ("user", "project,local", ""))])
    return case
