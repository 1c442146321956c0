"""A stand-in for a model's API. It keeps every request, and answers each with the next tool call of a script."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

FINAL_WORDS = "Finished."
SUMMARY = "<state_snapshot>Work was done.</state_snapshot>"
REFUSAL = object()  # In a script, the API answers this request with an error.


class Call(NamedTuple):
    tool: str
    arguments: dict
    namespace: str = ""  # Only OpenAI's API groups tools.


class ScriptedModel(ThreadingHTTPServer):
    """Use it as a context manager. A `None` in the script ends a turn, as does the script's end."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        self.tokens = []  # How full the context is said to be at each coming reply.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def next_call(self, request):
        if not request.get("tools"):
            return None  # The program wants a title or a summary, which is no step of the work.
        self.requests.append(request)
        return self.script.pop(0) if self.script else None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        dialect = next((dialect for ending, dialect in DIALECTS.items() if route.endswith(ending)), None)
        if dialect:
            is_work = bool(request.get("tools"))
            tokens = self.server.tokens.pop(0) if self.server.tokens and is_work else 1
            if (call := self.server.next_call(request)) is REFUSAL:
                self.answer("application/json", json.dumps({"error": {"code": 400, "message": "Refused."}}), 400)
                return
            events = dialect(call, uuid.uuid4().hex, FINAL_WORDS if is_work else SUMMARY, tokens)
            self.answer("text/event-stream", "".join(map(as_server_sent_event, events)))
        elif route.endswith(":generateContent"):
            self.answer("application/json", json.dumps(gemini_content(None, "", SUMMARY, 1)[0]))
        else:
            self.answer("application/json", json.dumps({"input_tokens": 1, "totalTokens": 1}))

    def answer(self, content_type, text, status=200):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def as_server_sent_event(event):
    heading = f"event: {event['type']}\n" if "type" in event else ""
    return f"{heading}data: {json.dumps(event)}\n\n"


def anthropic_messages(call, serial, words, tokens):
    if call:
        opening = {"type": "tool_use", "id": f"toolu_{serial}", "name": call.tool, "input": {}}
        content = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        opening, content = {"type": "text", "text": ""}, {"type": "text_delta", "text": words}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": "scripted-1", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": content},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_responses(call, serial, words, tokens):
    if call:
        item = {"type": "function_call", "call_id": serial, "name": call.tool, "arguments": json.dumps(call.arguments)}
        item |= {"namespace": call.namespace} if call.namespace else {}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}]}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": serial}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": serial, "usage": usage}},
    ]


def gemini_content(call, serial, words, tokens):
    part = {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": words}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens, "totalTokenCount": tokens + 1}}]


DIALECTS = {"/messages": anthropic_messages, "/responses": openai_responses, ":streamGenerateContent": gemini_content}
