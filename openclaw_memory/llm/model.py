"""What upkeep needs of a model."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from openclaw_memory.core.errors import MemoryFault

Failure = Literal["down", "slow", "too_long", "cut_off", "malformed"]


class Model(Protocol):
    name: str

    async def complete(self, system: str, prompt: str, schema: Mapping[str, Any]) -> str:
        """JSON text that should follow `schema`. Raises if the model is down or was cut off."""


class ModelError(MemoryFault):
    """A call gave no usable answer. The message never quotes the prompt or the server."""

    def __init__(self, failure: Failure, detail: str) -> None:
        super().__init__(detail)
        self.failure = failure
