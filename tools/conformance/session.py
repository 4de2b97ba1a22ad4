"""Runs inside record.py's jail: plays the model and the host for one case, and prints what was observed."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PORT = 8811
DECLINED = "declined by the host"
CASE: Json = json.load(sys.stdin)
# What the model was sent on each turn of a conversation, as opposed to side requests such as a title.
TURNS: list[Json] = []


def model_events(request: Json, is_turn: bool) -> list[Json]:
    """The case's calls, one a turn, and after them the word "done"."""
    number = len(TURNS) - 1
    block: Json = {"type": "text", "text": ""}
    delta: Json = {"type": "text_delta", "text": "done"}
    if is_turn and number < len(CASE["calls"]):
        call = CASE["calls"][number]
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    opening = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"]}
    reason = "tool_use" if "id" in block else "end_turn"
    return [
        {"type": "message_start", "message": opening | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


class Loopback(BaseHTTPRequestHandler):
    """The Messages API, and under /hook the case's HTTP hook."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.startswith("/hook"):
            with Path("/case/marks").open("a") as marks:
                marks.write("http\n")
            time.sleep(CASE["http"].get("delay", 0))
            self.reply(CASE["http"]["status"], "application/json", CASE["http"]["body"])
        elif "api_status" in CASE:
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": "scripted"}}
            self.reply(CASE["api_status"], "application/json", json.dumps(error))
        elif not request.get("stream"):
            # Claude Code tries a model once before it switches to it.
            self.reply(200, "application/json", json.dumps(model_events(request, False)[0]["message"]))
        else:
            is_turn = bool(request.get("tools")) and "count_tokens" not in self.path
            TURNS.extend([request] if is_turn else [])
            events = model_events(request, is_turn)
            stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            self.reply(200, "text/event-stream", stream)

    def reply(self, status: int, kind: str, body: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())


def start_claude() -> "subprocess.Popen[str]":
    # A case with no HTTP hook of its own must find that port closed.
    server = ThreadingHTTPServer(("127.0.0.1", PORT if "http" in CASE else 0), Loopback)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    local = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}", "ANTHROPIC_API_KEY": "placeholder"}
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    argv = ["claude", "-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--max-turns=30"]
    argv += ["--permission-prompt-tool=stdio", "--debug-file=/case/debug.log", *CASE.get("args", [])]
    if "--permission-mode" not in argv:
        argv.append("--permission-mode=default")
    if CASE.get("preapproved", True):
        argv.append("--allowedTools=" + ",".join({"Bash", *(call["tool"] for call in CASE["calls"])}))
    env = os.environ | CASE.get("env", {}) | local | quiet
    cwd = Path("/case", CASE.get("cwd", "project"))
    return subprocess.Popen(argv, cwd=cwd, env=env, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def converse() -> list[Json]:
    """Sends the prompt and then each of `then`, declines every permission prompt, and returns all that was printed."""
    claude = start_claude()
    assert claude.stdin and claude.stdout
    waiting = [CASE.get("prompt", "go"), *CASE.get("then", [])]

    def send(message: Json) -> None:
        print(json.dumps(message), file=claude.stdin, flush=True)

    def control(request: Json) -> None:
        send({"type": "control_request", "request_id": request["subtype"], "request": request})

    def go_on() -> None:
        assert claude.stdin
        if not waiting:
            claude.stdin.close()
        elif isinstance(step := waiting.pop(0), str):
            send({"type": "user", "message": {"role": "user", "content": step}})
        else:
            control(step)

    go_on()
    printed = []
    for line in claude.stdout:
        printed.append(message := json.loads(line))
        if message["type"] == "control_request" and "at_prompt" in CASE:
            control(CASE["at_prompt"])
        elif message["type"] == "control_request" and not claude.stdin.closed:
            # PermissionRequest hooks race the prompt, so the host is as slow as a person.
            time.sleep(2 if CASE["event"] == "PermissionRequest" else 0)
            is_form = message["request"]["subtype"] == "elicitation"
            response = {"action": "accept", "content": {}} if is_form else {"behavior": "deny", "message": DECLINED}
            answer = {"request_id": message["request_id"], "response": response}
            send({"type": "control_response", "response": answer | {"subtype": "success"}})
        elif message["type"] == "result" or message["type"] == "control_response" and "at_prompt" not in CASE:
            go_on()
    claude.wait()
    return printed


def fate_of_last_call(printed: list[Json]) -> str:
    contents = [message["message"]["content"] for message in printed if message["type"] == "user"]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    results = [block for block in blocks if block.get("tool_use_id") == f"toolu_{len(CASE['calls']) - 1}"]
    if Path("/case/ran").exists() or any(not result.get("is_error") for result in results):
        return "ran"
    return "asked" if DECLINED in json.dumps(results) else "refused"


def main() -> None:
    printed = converse()
    Path("/case/printed.jsonl").write_text("".join(json.dumps(message) + "\n" for message in printed))
    marks = Path("/case/marks")
    seen: Json = {
        "fired": sorted(marks.read_text().split()) if marks.exists() else [],
        "turns": len(TURNS),
        "model_saw": sorted(set(re.findall("TOK_[A-Z]+", json.dumps([turn["messages"] for turn in TURNS[-1:]])))),
    }
    if CASE["calls"]:
        seen["call"] = fate_of_last_call(printed)
    if all(message["type"] != "result" for message in printed):
        seen["did_not_start"] = True
    if (payloads := Path("/case/payloads")).exists():
        sent = [json.loads(line) for line in payloads.read_text().splitlines()]
        seen["payload_fields"] = {payload["hook_event_name"]: sorted(payload) for payload in reversed(sent)}
    print(json.dumps(seen))


main()
