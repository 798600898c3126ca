"""A model server on loopback that plays a script, in the wire format of whichever CLI asks."""

import gzip
import json
import threading
import uuid
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What every answer uses.
INPUT, CACHED, OUTPUT = 1000, 400, 50


@dataclass
class Say:
    text: str


@dataclass
class Shell:
    command: str


@dataclass
class Tool:
    name: str
    arguments: dict
    is_paperclips: bool = True


@dataclass
class Refuse:
    """It stays at the head of the script, however often the CLI retries."""

    status: int
    message: str
    headers: dict = field(default_factory=dict)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def anthropic(step, request):
    if isinstance(step, Say):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    else:
        name, arguments = call(step, "Bash", "command", "mcp__paperclip__")
        block = {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    model = request.get("model", "claude-sonnet-4-5")  # Vertex has it in the URL
    usage = {"input_tokens": INPUT, "cache_read_input_tokens": CACHED, "output_tokens": 1}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    ending = {"stop_reason": "end_turn" if isinstance(step, Say) else "tool_use"}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT}}
    yield {"type": "message_stop"}


def responses(step, request):
    if isinstance(step, Say):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
    else:
        is_opencode = any(tool.get("name") == "bash" for tool in request.get("tools", []))
        name, arguments = call(step, "bash", "command", "") if is_opencode else call(step, "exec_command", "cmd", "")
        item = {"type": "function_call", "call_id": new_id("call"), "name": name, "arguments": json.dumps(arguments)}
        item |= {"namespace": "mcp__paperclip"} if isinstance(step, Tool) and step.is_paperclips else {}
    usage = {
        "input_tokens": INPUT + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "output_tokens_details": {"reasoning_tokens": 10},
        "total_tokens": INPUT + CACHED + OUTPUT,
    }
    response = {"id": new_id("resp"), "created_at": 0, "model": request.get("model", "")}
    item |= {"id": new_id("item"), "status": "completed"}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    if isinstance(step, Say):
        yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": step.text}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def gemini(step, request):
    if isinstance(step, Say):
        part = {"text": step.text}
    else:
        name, arguments = call(step, "run_shell_command", "command", "mcp_paperclip_")
        part = {"functionCall": {"name": name, "args": arguments}}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT + CACHED,
            "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": OUTPUT - 10,
            "thoughtsTokenCount": 10,
            "totalTokenCount": INPUT + CACHED + OUTPUT,
        },
    }


def code_assist(step, request):
    return ({"response": event} for event in gemini(step, request))


def chat(step, request):
    if isinstance(step, Say):
        delta, reason = {"content": step.text}, "stop"
    else:
        name, arguments = call(step, "bash", "command", "paperclip_")
        function = {"name": name, "arguments": json.dumps(arguments)}
        delta = {"tool_calls": [{"index": 0, "id": new_id("call"), "type": "function", "function": function}]}
        reason = "tool_calls"
    usage = {
        "prompt_tokens": INPUT + CACHED,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
        "completion_tokens_details": {"reasoning_tokens": 10},
    }
    chunk = {"id": new_id("chat"), "model": request["model"]}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}


def call(step, shell_tool, shell_argument, mcp_prefix):
    if isinstance(step, Shell):
        # Codex otherwise returns to the model after ten seconds.
        patience = {"yield_time_ms": 120_000} if shell_tool == "exec_command" else {}
        return shell_tool, {shell_argument: step.command, **patience}
    return (mcp_prefix if step.is_paperclips else "") + step.name, step.arguments


FORMATS = {
    "/messages": anthropic,
    ":streamRawPredict": anthropic,
    "/responses": responses,
    "/v1internal:streamGenerateContent": code_assist,
    ":streamGenerateContent": gemini,
    "/completions": chat,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        refusal = 400 if "x-goog-api-key" in self.headers else 401
        self.reply(200 if self.is_authorised() else refusal, "application/json", "{}")

    def do_POST(self):
        body = self.body()
        route = self.path.partition("?")[0]
        speak = next((speak for ending, speak in FORMATS.items() if route.endswith(ending)), None)
        if speak is None:
            return self.refuse(Refuse(404, "No such route."))
        request = json.loads(body)
        step = self.server.next_step([route, request]) if self.is_authorised() else Refuse(401, "Invalid API key.")
        if isinstance(step, Refuse):
            return self.refuse(step)
        events = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in speak(step, request)
        )
        return self.reply(200, "text/event-stream", events + ("data: [DONE]\n\n" if speak is chat else ""))

    def body(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            return gzip.decompress(data)
        # Codex compresses its requests to ChatGPT in a format that Python cannot read.
        return b"{}" if self.headers.get("Content-Encoding") == "zstd" else data

    def is_authorised(self):
        return any(self.server.key in value for value in self.headers.values())

    def refuse(self, step):
        error = {"type": "error", "error": {"type": "error", "code": step.status, "message": step.message}}
        self.reply(step.status, "application/json", json.dumps(error), step.headers)

    def reply(self, status, content_type, text, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": len(text), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    handler = Handler

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.handler)
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = new_id("scripted-key")
        self.script, self.requests = deque(), []

    def play(self, *steps):
        self.script, self.requests = deque(steps), []

    def next_step(self, request):
        self.requests.append(json.dumps(request, ensure_ascii=False))
        if not self.script:
            return Refuse(400, "The script has ended.")
        return self.script[0] if isinstance(self.script[0], Refuse) else self.script.popleft()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
