"""One agent's facts, as the rest of the package sees them."""

from collections.abc import Callable, Sequence
from sqlite3 import Connection
from typing import Any

from openclaw_memory.audience import Audience
from openclaw_memory.config.settings import Settings
from openclaw_memory.guard import Guard
from openclaw_memory.records.base import Clock
from openclaw_memory.records.events import Activity, Event, Message
from openclaw_memory.search.request import Passage
from openclaw_memory.storage.store import Store
from openclaw_memory.storage.views import Change


class Knowledge:
    schema = ""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        clock: Clock,
        guard: Guard,
        inherited: Callable[[], "Knowledge | None"],
    ) -> None:
        self._store = store

    def admit(self, scope: str, messages: Sequence[Message | Activity]) -> Sequence[Event]:
        """The events to journal for these new messages. Runs in the writer's thread."""
        return messages

    def apply(self, db: Connection, change: Change) -> None: ...

    def save(self) -> bool:
        return False

    def passages(self, audience: Audience) -> Sequence[Passage]:
        """The facts that recall may show this audience."""
        return ()

    def overview(self) -> tuple[int, list[dict[str, Any]]]:
        """For the operator: how many facts are active, and the most important of them."""
        return 0, []
