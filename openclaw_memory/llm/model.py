"""What upkeep needs of a model."""

from collections.abc import Mapping
from typing import Any, Protocol


class Model(Protocol):
    name: str

    async def complete(self, system: str, prompt: str, schema: Mapping[str, Any]) -> str:
        """JSON text that should follow `schema`. Raises if the model is down or was cut off."""
