"""A model that upkeep can do without: each question has a deadline, and None is an answer."""

import asyncio
import logging
from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar

from msgspec import MsgspecError, json

from openclaw_memory.core.config.upkeep import LlmSettings
from openclaw_memory.core.guard import describe
from openclaw_memory.core.records.base import Clock
from openclaw_memory.llm.clients import Ollama, OpenAiCompatible, client_for
from openclaw_memory.llm.model import Model, ModelError

log = logging.getLogger(__name__)

T = TypeVar("T")

_REST = timedelta(minutes=10)
_BAD_ANSWERS_IN_A_ROW = 3


class OptionalModel:
    """`model`, if given, stands in for the server that the settings name."""

    def __init__(self, settings: LlmSettings | None, model: Model | None, clock: Clock) -> None:
        self._settings = settings or LlmSettings(model="none")
        self.exists = bool(settings or model)
        self.name = model.name if model else self._settings.model
        self._model, self._clock = model, clock
        self._client: Ollama | OpenAiCompatible | None = None
        self._failed_at: datetime | None = None
        self._bad_answers = 0

    def is_available(self, counts: Counter[str]) -> bool:
        """False without a model, for a while after it failed, and once a run has had its calls."""
        resting = self._failed_at and self._failed_at <= self._clock() < self._failed_at + _REST
        return self.exists and not resting and counts["model_calls"] < self._settings.max_calls

    async def ask(
        self,
        system: str,
        prompt: str,
        schema: Mapping[str, Any],
        shape: type[T],
        counts: Counter[str],
    ) -> T | None:
        """The answer, or None if rules must take over. Calls and rejections go into `counts`."""
        if not self.is_available(counts):
            return None
        counts["model_calls"] += 1
        try:
            answer = _decode(await self._complete(system, prompt, schema), shape)
        except ModelError as error:
            counts[f"model_{error.failure}"] += 1
            self._bad_answers += 1
            if error.failure in ("down", "slow") or self._bad_answers >= _BAD_ANSWERS_IN_A_ROW:
                self._failed_at, self._bad_answers = self._clock(), 0
                log.warning("rules take over from the model %s for now: %s", self.name, error)
            return None
        self._bad_answers = 0
        return answer

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _complete(self, system: str, prompt: str, schema: Mapping[str, Any]) -> str:
        model = self._model or self._client
        if model is None:
            model = self._client = client_for(self._settings)
        try:
            async with asyncio.timeout(self._settings.timeout):
                return await model.complete(system, prompt, schema)
        except TimeoutError:
            raise ModelError("slow", "no answer within llm.timeout") from None
        except ModelError:
            raise
        except Exception as error:  # A host's own model may raise anything.
            raise ModelError("down", describe(error)) from error


def _decode(text: str, shape: type[T]) -> T:
    try:
        # Servers that ignore the schema pass on the model's habit of fencing its JSON.
        bare = text.strip().removeprefix("```json").strip("`")
        return json.decode(bare, type=shape)
    except (MsgspecError, ValueError, RecursionError, AttributeError):
        raise ModelError("malformed", "the answer is not JSON of the shape asked for") from None
