"""What is journalled for a batch of new messages: each one, and what it claims."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import TypeGuard

from cachetools import LRUCache
from msgspec.structs import replace

from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.guard import Guard
from openclaw_memory.core.records.events import Activity, Event, Message
from openclaw_memory.core.records.parts import Part, has_parts, joined, parts_of
from openclaw_memory.facts import gate, loops
from openclaw_memory.facts.claims import first_claims, is_readable
from openclaw_memory.facts.framing import is_off_the_record
from openclaw_memory.store.queries import Queries

OFF_THE_RECORD = "[off the record]"
_SCORED_AT_ONCE = 200


class Admission:
    """Used by one thread at a time. The same batch always gives the same events."""

    def __init__(self, queries: Queries, settings: Settings, guard: Guard) -> None:
        self._queries, self._settings, self._guard = queries, settings, guard
        self._withheld: LRUCache[str, bool] = LRUCache(1000)

    def events(self, batch: Sequence[Message | Activity]) -> list[Event]:
        events: list[Event] = []
        sessions: dict[str, deque[Message]] = {}
        for start in range(0, len(batch), _SCORED_AT_ONCE):
            some = batch[start : start + _SCORED_AT_ONCE]
            kept = [self._as_it_may_be_kept(it) if isinstance(it, Message) else it for it in some]
            events += (
                self._with_claims(kept, sessions) if self._settings.knowledge.extract else kept
            )
        return events

    def _with_claims(
        self, batch: Sequence[Message | Activity], sessions: dict[str, deque[Message]]
    ) -> Iterator[Event]:
        with self._guard("gate"):
            gate.expect([it.text for it in batch if _is_to_be_read(it)])
        for message in batch:
            yield message
            if not isinstance(message, Message) or message.role == "tool":
                continue
            if (earlier := sessions.get(message.session)) is None:
                earlier = deque(self._stored(message), gate.TURNS_LOOKED_BACK)
                sessions[message.session] = earlier
            if _is_to_be_read(message):
                with self._guard("gate"):
                    found = loops.findings(message, earlier, self._settings.zone)
                    yield from list(first_claims(message, found))
            earlier.append(message)

    def _as_it_may_be_kept(self, message: Message) -> Message:
        """Nothing is kept of what someone asked us not to store, or of the answer to it."""
        if is_readable(message) and is_off_the_record(message.own_text):
            self._withheld[message.id] = True
        if self._withheld and any(id in self._withheld for id in (message.id, *message.cites)):
            return replace(message, text=OFF_THE_RECORD)
        if has_parts(message.text):
            before = list(parts_of(message.text))
            if (after := [_as_it_may_be_quoted(part) for part in before]) != before:
                return replace(message, text=joined(after))
        return message

    def _stored(self, first: Message) -> list[Message]:
        with self._guard("views"):
            return self._queries.last_turns(first.scope, first.session, gate.TURNS_LOOKED_BACK)
        return []


def _is_to_be_read(it: Message | Activity) -> TypeGuard[Message]:
    return isinstance(it, Message) and is_readable(it) and it.text != OFF_THE_RECORD


def _as_it_may_be_quoted(part: Part) -> Part:
    is_withheld = part.kind in ("quote", "thread") and is_off_the_record(part.text)
    return part._replace(text=OFF_THE_RECORD) if is_withheld else part
