"""A model server that speaks the four dialects, and remembers what it was asked."""

import asyncio
import json
from dataclasses import dataclass

from aiohttp import web

CHAT, RESPONSES, MESSAGES, OLLAMA = (
    "/v1/chat/completions",
    "/v1/responses",
    "/v1/messages",
    "/api/chat",
)


@dataclass
class Asked:
    path: str
    headers: object
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


@dataclass
class ToolCall:
    name: str
    arguments: dict


class ModelServer:
    """Answers from `script` (texts, ToolCalls or aiohttp handlers), and then with `reply`."""

    def __init__(self):
        self.reply = "Très bien ☕"
        self.script = []
        self.asked = []
        self.sent = []
        self.app = web.Application(client_max_size=2**27)
        self.app.router.add_route("*", "/{path:(v1|api)/.*}", self._answer)

    async def _answer(self, request):
        self.asked.append(Asked(request.path_qs, request.headers, await request.read()))
        answer = self.script.pop(0) if self.script else self.reply
        if callable(answer):
            return await answer(request)
        body = self.asked[-1].body
        if body.get("stream", request.path == OLLAMA):
            content_type = "application/x-ndjson" if request.path == OLLAMA else "text/event-stream"
            data = frames(request.path, answer)
        else:
            content_type, data = "application/json", _dumps(_DIALECTS[request.path](answer)[0])
        self.sent.append(data.encode())
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        for start in range(0, len(self.sent[-1]), 7):  # Splits lines, and characters too.
            await response.write(data.encode()[start : start + 7])
            await asyncio.sleep(0)
        return response


def frames(path, answer):
    """An answer as the dialect streams it."""
    _, events = _DIALECTS[path](answer)
    return "".join(f"{_dumps(e)}\n" if path == OLLAMA else _server_sent(e) for e in events)


def _dumps(value):
    return json.dumps(value, ensure_ascii=False)


def _server_sent(event):
    if event == "[DONE]":
        return "data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {_dumps(event)}\n\n"


def _chat(answer):
    head = {"id": "c1", "created": 1, "model": "m1", "x_unknown": [1.5]}
    if isinstance(answer, ToolCall):
        function = {"name": answer.name, "arguments": _dumps(answer.arguments)}
        call = {"index": 0, "id": "call1", "type": "function", "function": function}
        message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
        deltas = [message]
    else:
        message, reason = {"content": answer}, "stop"
        deltas = [{"content": answer[:3]}, {"content": answer[3:]}]
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
    chunks = [[{"index": 0, "delta": {"role": "assistant", **delta}}] for delta in deltas]
    chunks += [[{"index": 0, "delta": {}, "finish_reason": reason}], []]
    events = [{**head, "object": "chat.completion.chunk", "choices": c} for c in chunks]
    return {**head, "object": "chat.completion", "choices": [choice]}, [*events, "[DONE]"]


def _responses(answer):
    if isinstance(answer, ToolCall):
        arguments = _dumps(answer.arguments)
        item = {
            "type": "function_call",
            "call_id": "c",
            "name": answer.name,
            "arguments": arguments,
        }
        deltas = []
    else:
        part = {"type": "output_text", "text": answer, "annotations": []}
        item = {"type": "message", "id": "m", "role": "assistant", "content": [part]}
        deltas = [{"type": "response.output_text.delta", "delta": answer}]
    whole = {"id": "r1", "object": "response", "status": "completed", "output": [item]}
    started = {"type": "response.created", "response": {"id": "r1", "status": "in_progress"}}
    return whole, [started, *deltas, {"type": "response.completed", "response": whole}]


def _messages(answer):
    if isinstance(answer, ToolCall):
        block = {"type": "tool_use", "id": "t1", "name": answer.name, "input": answer.arguments}
        start, deltas, reason = block, [], "tool_use"
    else:
        block, start = {"type": "text", "text": answer}, {"type": "text", "text": ""}
        deltas = [{"type": "text_delta", "text": text} for text in (answer[:3], answer[3:])]
        reason = "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": "m", "type": "message", "role": "assistant", "model": "m1", "usage": usage}
    return {**head, "content": [block], "stop_reason": reason}, [
        {"type": "message_start", "message": {**head, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "ping"},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _ollama(answer):
    def line(done, **message):
        return {"model": "m1", "message": {"role": "assistant", **message}, "done": done}

    if isinstance(answer, ToolCall):
        calls = [{"function": {"name": answer.name, "arguments": answer.arguments}}]
        whole = line(True, content="", tool_calls=calls)
        return whole, [whole]
    pieces = [line(False, content=answer[:3]), line(False, content=answer[3:])]
    return line(True, content=answer), [*pieces, line(True, content="")]


_DIALECTS = {CHAT: _chat, RESPONSES: _responses, MESSAGES: _messages, OLLAMA: _ollama}
