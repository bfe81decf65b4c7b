"""What forgetting needs of the runtime, which lies above it."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

from openclaw_memory.core.audience import Audience
from openclaw_memory.core.config.loading import Config
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.base import Clock
from openclaw_memory.facts.knowledge import Knowledge
from openclaw_memory.store.events import Events

T = TypeVar("T")


class AgentLike(Protocol):
    name: str
    settings: Settings
    layout: Layout
    clock: Clock
    events: Events
    knowledge: Knowledge

    async def call(self, work: Callable[[], T]) -> T: ...
    async def sync(self, wanted: Audience | Collection[str], *, and_served: bool = ...) -> None: ...


class AgentsLike(Protocol):
    config: Config

    async def names(self) -> list[str]: ...
    def find(self, name: str) -> AgentLike | None: ...
    def get(self, name: str) -> AgentLike: ...
    def holding(self, agent: Any, /) -> AbstractContextManager[None]: ...
    def layout(self, name: str) -> Layout: ...
