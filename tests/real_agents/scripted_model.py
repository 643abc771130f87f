"""A model on loopback that searches the palace once and then signs off, in three vendors' protocols."""

import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FIRST_PROMPT = "Which port does the ledger database use?"
LAST_PROMPT = "Good, now wrap up."
LAST_REPLY = "We settled on the marzipan rollout for Tuesday."
QUERY = {"query": "ledger database port"}
LOOKING, STALLING = "I will look that up.", "The palace is not there yet."


def search_tool(tools):
    """The name and namespace under which the agent offers the tool. Each has its own prefix."""
    for tool in tools:
        for inner in tool.get("functionDeclarations") or tool.get("tools") or [tool]:
            if inner.get("name", "").endswith("palace_search"):
                return inner["name"], tool["name"] if tool.get("type") == "namespace" else None
    return None


def decide(request):
    """The text to say, and the tool to call if any."""
    talk = json.dumps([request.get(key) for key in ("messages", "input", "contents")])
    if not request.get("tools"):
        return "A title", None
    if LAST_PROMPT in talk:
        return LAST_REPLY, None
    if LOOKING in talk or talk.count(STALLING) > 20:
        return "That is all I can find.", None
    if tool := search_tool(request["tools"]):
        return LOOKING, tool
    # Some agents declare a server's tools only when asked for them, or take every call through one tool.
    offered = [tool.get("name") for tool in request["tools"]]
    if "ToolSearch" in offered and (deferred := re.search("(mcp__)?palace_+palace_search", talk)):
        return STALLING, ("ToolSearch", None, {"query": f"select:{deferred[0]}"})
    if "tool_call" in offered and "openclaw" in offered:
        return LOOKING, ("tool_call", None, {"id": "palace__palace_search", "args": QUERY})
    # Codex and opencode 2 do not wait for servers to start, and a real model would take this long.
    time.sleep(2)
    return STALLING, ("no_such_tool", None)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def anthropic(text, tool):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    if tool:
        call = {"type": "tool_use", "id": new_id("call"), "name": tool[0], "input": {}}
        arguments = tool[2] if len(tool) > 2 else QUERY
        blocks.append((call, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if tool else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai(text, tool):
    yield {"type": "response.created", "response": {"id": "resp_1"}}
    content = [{"type": "output_text", "text": text}]
    items = [{"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}]
    if tool:
        call = {"name": tool[0], "namespace": tool[1], "arguments": json.dumps(QUERY)}
        items.append({"type": "function_call", "call_id": new_id("call"), **call})
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "resp_1"}}


def google(text, tool):
    parts = [{"text": text}, *([{"functionCall": {"name": tool[0], "args": QUERY}}] if tool else [])]
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.split("?")[0].replace(":", "/").rsplit("/", 1)[-1]
        protocol = {"messages": anthropic, "responses": openai, "streamGenerateContent": google}.get(route)
        if not protocol:
            self.send_error(404)
            return
        self.server.requests.append(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in protocol(*decide(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


def serve():
    """The server's address, and the list in which it keeps every request."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}", server.requests
