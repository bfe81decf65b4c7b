"""Where each model API keeps the conversation, and where memory goes in it.

A body is whatever JSON a client sent. What is not recognised is left as it is, for the upstream
to accept or refuse.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from openclaw_memory.core.records.results import Context

Json = dict[str, Any]

_TEXT_PARTS = ("text", "input_text", "output_text")
_INSTRUCTING_ROLES = ("system", "developer")
_CLIENT_CALLS = (
    "apply_patch_call",
    "computer_call",
    "custom_tool_call",
    "function_call",
    "local_shell_call",
    "mcp_approval_request",
    "shell_call",
)
"""The items of a response that the client must answer before the model goes on."""


@dataclass
class Reply:
    """The model's answer, as far as it has arrived."""

    pieces: list[str]
    finished: bool = False
    calls_tools: bool = False


class Dialect:
    """OpenAI's chat completions, from which the others differ a little."""

    text_part = "text"

    def messages(self, body: Json) -> list[Json]:
        return list(_objects(body.get("messages")))

    def inject(self, body: Json, asked: Json | None, context: Context) -> None:
        """Add the context to a request whose newest user message is `asked`."""
        if context.recall and asked:
            self._prepend(asked, context.recall)
        if context.boot:
            self._add_boot(body, context.boot)

    def read(self, data: Json, reply: Reply) -> None:
        """Take in a whole response, or one event of a stream."""
        for choice in _objects(data.get("choices")):
            if not choice.get("index"):
                _read_message(choice.get("delta") or choice.get("message"), reply)
                reply.finished |= choice.get("finish_reason") not in (None, "", "error")

    def _add_boot(self, body: Json, boot: str) -> None:
        first = self.messages(body)[0]
        if is_instruction(first):
            first["content"] = _appended(first.get("content"), boot)
        else:
            body["messages"].insert(0, {"role": "system", "content": boot})

    def _prepend(self, message: Json, text: str) -> None:
        content = message.get("content")
        if isinstance(content, list):
            content.insert(0, {"type": self.text_part, "text": text})
        else:
            message["content"] = f"{text}\n\n{content or ''}"


class Ollama(Dialect):
    def read(self, data: Json, reply: Reply) -> None:
        _read_message(data.get("message"), reply)
        reply.finished |= data.get("done") is True

    def _add_boot(self, body: Json, boot: str) -> None:
        first = self.messages(body)[0]
        if first.get("role") == "system":
            super()._add_boot(body, boot)
        else:  # A leading system message would replace the SYSTEM prompt of the Modelfile.
            self._prepend(first, boot)


class Anthropic(Dialect):
    def read(self, data: Json, reply: Reply) -> None:
        blocks = data.get("content") or [data.get("content_block"), data.get("delta")]
        for block in _objects(blocks):
            if block.get("type") in ("text", "text_delta"):
                _read_text(block.get("text"), reply)
            reply.calls_tools |= block.get("type") == "tool_use"
        reply.finished |= data.get("type") in ("message", "message_stop")

    def _add_boot(self, body: Json, boot: str) -> None:
        body["system"] = _appended(body.get("system"), boot)


class Responses(Dialect):
    text_part = "input_text"

    def messages(self, body: Json) -> list[Json]:
        if isinstance(text := body.get("input"), str):
            return [{"role": "user", "content": text}]
        return list(_objects(text))

    def inject(self, body: Json, asked: Json | None, context: Context) -> None:
        if not upstream_history(body):
            super().inject(body, asked, context)
            if asked and isinstance(body["input"], str):
                body["input"] = asked["content"]
            return
        # The upstream keeps the input for later turns, where recall would pile up.
        for text in filter(None, (context.boot, context.recall)):
            self._add_boot(body, text)

    def read(self, data: Json, reply: Reply) -> None:
        response = data.get("response", data)
        if isinstance(response, dict) and response.get("status") in ("completed", "incomplete"):
            items = list(_objects(response.get("output")))
            reply.pieces = [text_of(item) for item in items if item.get("type") == "message"]
            reply.calls_tools = any(item.get("type") in _CLIENT_CALLS for item in items)
            reply.finished = True

    def _add_boot(self, body: Json, boot: str) -> None:
        body["instructions"] = _appended(body.get("instructions"), boot)


DIALECTS = {
    "/v1/chat/completions": Dialect(),
    "/v1/responses": Responses(),
    "/v1/messages": Anthropic(),
    "/api/chat": Ollama(),
}


def upstream_history(body: Json) -> object:
    """What names the earlier turns, if the upstream holds them instead of the client."""
    return body.get("previous_response_id") or body.get("conversation")


def is_spoken(message: Json) -> bool:
    """Whether a person wrote it. Anthropic's tool results have the role `user` too."""
    parts = _objects(message.get("content"))
    return message.get("role") == "user" and all(p.get("type") != "tool_result" for p in parts)


def is_instruction(message: Json) -> bool:
    return message.get("role") in _INSTRUCTING_ROLES


def text_of(message: Json) -> str:
    if isinstance(content := message.get("content"), str):
        return content
    texts = (part.get("text") for part in _objects(content) if part.get("type") in _TEXT_PARTS)
    return "\n".join(text for text in texts if isinstance(text, str))


def _objects(value: object) -> Iterator[Json]:
    return (item for item in value if isinstance(item, dict)) if type(value) is list else iter(())


def _appended(content: object, text: str) -> object:
    if isinstance(content, list):
        return [*content, {"type": "text", "text": text}]
    return f"{content}\n\n{text}" if content else text


def _read_message(message: object, reply: Reply) -> None:
    if isinstance(message, dict):
        _read_text(text_of(message), reply)
        reply.calls_tools |= bool(message.get("tool_calls"))


def _read_text(text: object, reply: Reply) -> None:
    if text and isinstance(text, str):
        reply.pieces.append(text)
