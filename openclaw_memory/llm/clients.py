"""Ollama and OpenAI-compatible servers.

They use plain HTTP because Ollama's own client cannot send `truncate`, without which a long prompt
silently loses its instructions.
"""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from msgspec import MsgspecError, Struct, json

from openclaw_memory.core.config.upkeep import LlmSettings
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.threads import in_thread
from openclaw_memory.llm.connection import http_client
from openclaw_memory.llm.model import ModelError

if TYPE_CHECKING:
    import httpx  # It is slow to import, and most workspaces have no model.

T = TypeVar("T")

_MAX_ANSWER_TOKENS = 1024
_MAX_RESPONSE_BYTES = 1_000_000
_FINISHED = ("stop", "eos", "eos_token")
_REMEDIES = {
    401: "check llm.api_key_env",
    403: "check llm.api_key_env",
    404: "check llm.url, and that the server has llm.model",
}


class _Message(Struct):
    content: str | None = None


class _OllamaReply(Struct):
    message: _Message
    done_reason: str = ""


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _OpenAiReply(Struct):
    choices: list[_Choice]


class _Listed(Struct):
    id: str


class _ModelList(Struct):
    data: list[_Listed] | None


class _Server:
    """It sets no time limit. Whoever calls it holds one deadline over the whole exchange."""

    def __init__(self, settings: LlmSettings) -> None:
        self.name, self._settings = settings.model, settings
        self._url = settings.url.rstrip("/")
        self._http: httpx.AsyncClient | None = None

    async def aclose(self) -> None:
        if http := self._http:
            self._http = None
            await http.aclose()

    async def _request(self, path: str, body: object, shape: type[T]) -> T:
        method, content = ("GET", None) if body is None else ("POST", json.encode(body))
        # In a thread, since httpx and the trusted certificates would stall the loop as they load.
        self._http = self._http or await in_thread(self._connect)
        import httpx

        try:
            async with self._http.stream(method, self._url + path, content=content) as response:
                data = await _read(response)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = type(error).__name__
            raise ModelError("down", f"no answer from llm.url ({cause})") from error
        status = response.status_code
        if status == 413 or (status == 400 and b"context" in data.lower()):
            raise ModelError("too_long", "the prompt is longer than the model's context")
        if status != 200:
            remedy = _REMEDIES.get(status, "see the server's log")
            raise ModelError("down", f"the server answered {status}; {remedy}")
        try:
            return json.decode(data, type=shape)
        except (MsgspecError, ValueError, RecursionError):
            raise ModelError("malformed", "the answer is not what llm.provider sends") from None

    def _connect(self) -> "httpx.AsyncClient":
        headers = {"Content-Type": "application/json"}
        if variable := self._settings.api_key_env:
            key = os.environ.get(variable, "").strip()
            if not (key and key.isascii() and key.isprintable()):
                raise ModelError("down", f"the environment variable {variable} holds no key")
            headers["Authorization"] = f"Bearer {key}"
        try:
            return http_client(self._url, None, headers)
        except Unavailable as error:
            raise ModelError("down", str(error)) from error


class Ollama(_Server):
    async def complete(self, system: str, prompt: str, schema: Mapping[str, Any]) -> str:
        options = {"temperature": 0, "num_predict": _MAX_ANSWER_TOKENS, **self._settings.options}
        body = {
            "model": self.name,
            "messages": _messages(system, prompt),
            "format": schema,
            "stream": False,
            "think": False,
            "truncate": False,
            "options": options,
        }
        reply = await self._request("/api/chat", body, _OllamaReply)
        return _finished(reply.message, reply.done_reason)

    async def check(self) -> None:
        """Raise `ModelError` unless the server has the model. Nothing is loaded."""
        await self._request("/api/show", {"model": self.name}, dict)


class OpenAiCompatible(_Server):
    def __init__(self, settings: LlmSettings) -> None:
        super().__init__(settings)
        if not urlsplit(self._url).path:
            self._url += "/v1"

    async def complete(self, system: str, prompt: str, schema: Mapping[str, Any]) -> str:
        options = {"temperature": 0, **self._settings.options}
        if "max_completion_tokens" not in options:
            options.setdefault("max_tokens", _MAX_ANSWER_TOKENS)
        answer = {"name": "answer", "schema": schema}
        body = {
            **options,
            "model": self.name,
            "messages": _messages(system, prompt),
            "response_format": {"type": "json_schema", "json_schema": answer},
            "stream": False,
        }
        for choice in (await self._request("/chat/completions", body, _OpenAiReply)).choices:
            return _finished(choice.message, choice.finish_reason)
        raise ModelError("malformed", "the answer holds no choices")

    async def check(self) -> None:
        """Raise `ModelError` unless the server lists the model."""
        listed = (await self._request("/models", None, _ModelList)).data or ()
        if not any(model.id in (self.name, f"{self.name}:latest") for model in listed):
            raise ModelError("down", "the server does not list llm.model")


def client_for(settings: LlmSettings) -> Ollama | OpenAiCompatible:
    return Ollama(settings) if settings.provider == "ollama" else OpenAiCompatible(settings)


def _messages(system: str, prompt: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": system}, {"role": "user", "content": prompt}]


def _finished(message: _Message, reason: str | None) -> str:
    # A server that ran out of tokens still answers 200.
    if reason not in _FINISHED:
        raise ModelError("cut_off", "the model stopped before the end of its answer")
    return message.content or ""


async def _read(response: "httpx.Response") -> bytes:
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > _MAX_RESPONSE_BYTES:
            raise ModelError("malformed", "the answer is far too long")
    return bytes(data)
