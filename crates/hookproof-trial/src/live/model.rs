//! The scripted model, and a stand-in for the MCP server of the tool that it calls.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::http::{Request, Response};

/// Stands for the model's address until its port is known.
pub(super) const MODEL_URL: &str = "http://scripted-model.invalid";

/// The id of the call that a case is about.
pub(super) const CALL_ID: &str = "toolu_case";

/// A call that the model makes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ToolUse {
    pub id: String,
    pub name: String,
    pub input: Value,
}

impl ToolUse {
    /// The server and the tool, if this is an MCP tool.
    pub fn mcp_names(&self) -> Option<(&str, &str)> {
        self.name.strip_prefix("mcp__")?.split_once("__")
    }
}

/// Makes its calls, one a turn, and then says that it is done.
pub(super) struct Model<F> {
    pub calls: Vec<ToolUse>,
    /// The request with this number is the last of interest. It gets no answer, so no further hook runs.
    pub last: usize,
    pub turns: AtomicUsize,
    /// Is given the messages of each turn.
    pub report: F,
}

impl<F: Fn(Value)> Model<F> {
    pub fn answer(&self, request: &Request) -> Option<Response> {
        let mut body: Value = serde_json::from_str(&request.body).unwrap_or_default();
        match (request.method.as_str(), request.target.split('?').next()) {
            ("POST", Some("/v1/messages")) => {}
            ("POST", Some("/v1/messages/count_tokens")) => {
                return Some(Response::json(200, json!({"input_tokens": 1})));
            }
            ("POST", Some("/mcp")) => return Some(self.serve_mcp(&body)),
            (_, Some("/mcp")) => return Some(Response::json(405, "")),
            _ => return Some(Response::json(404, "{}")),
        }
        let tools = body["tools"].as_array().map(Vec::as_slice).unwrap_or_default();
        if tools.is_empty() || tools.iter().any(|tool| tool["name"] == "StructuredOutput") {
            // A title, a summary, or a hook that asks a model.
            return Some(stream(&body, None, r#"{"ok": true}"#));
        }
        let turn = self.turns.fetch_add(1, Ordering::SeqCst);
        (self.report)(body["messages"].take());
        (turn + 1 < self.last).then(|| stream(&body, self.calls.get(turn), "done"))
    }

    /// The real server is never started, so even a call that got through would do nothing.
    fn serve_mcp(&self, message: &Value) -> Response {
        let tools = self.calls.iter().filter_map(ToolUse::mcp_names);
        let result = match message["method"].as_str() {
            _ if message["id"].is_null() => return Response::json(202, ""),
            Some("initialize") => {
                json!({"protocolVersion": message["params"]["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "hookproof", "version": "0"}})
            }
            Some("tools/list") => {
                json!({"tools": tools.map(|(_, name)| json!({"name": name, "inputSchema": {"type": "object"}})).collect::<Vec<_>>()})
            }
            Some("tools/call") => json!({"content": []}),
            _ => {
                return Response::json(
                    200,
                    json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "no such method"}}),
                );
            }
        };
        Response::json(200, json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    }
}

/// One message of the Messages API as server-sent events: the call if there is one, else the text.
fn stream(request: &Value, call: Option<&ToolUse>, text: &str) -> Response {
    let (block, delta, stop) = match call {
        Some(call) => (
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": call.input.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn"),
    };
    let (id, usage) =
        (format!("msg_{}", call.map_or("end", |call| &call.id)), json!({"input_tokens": 1, "output_tokens": 1}));
    let events = [
        json!({"type": "message_start", "message": {"id": id, "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let body = events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default()))
        .collect::<Vec<_>>()
        .concat();
    Response { status: 200, content_type: "text/event-stream", body }
}
