"""What a journal offers, and the rules that every journal applies."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Protocol

from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.records.base import random_id
from openclaw_memory.core.records.events import Erased, Event, Message, is_among, moment_id

FORMAT = 1
ID_CHARS = 16
"""The id of a message's version is longer, and starts with the message's."""
MOST_SOUGHT = 40
"""For more ids than this, it is quicker to read a whole scope than to look for each."""


class Replaced(Unavailable):
    """The point is from another history, as after a restore. Its views cannot be continued."""


class Journal(Protocol):
    """One agent's events. Calls block for a bounded time, and are safe from any thread."""

    shared: bool
    """Whether other replicas use it too, each with views of only the scopes that it serves."""

    def append(self, scope: str, events: Sequence[Event]) -> list[Event]:
        """Number and store the events that are new, and return them.

        Left out are repeats of an id (but for a message with a later `edited_at`), erased ids,
        and events that cite an erased id. After a failure it is safe to call again.
        """

    def restore(self, scope: str, events: Sequence[Event]) -> None:
        """Store the next events of a scope under the numbers that another journal gave them."""

    def read(self, scope: str, after: int = 0, limit: int = 1000) -> list[Event]:
        """The next events past a cursor, in order."""

    def head(self, scope: str) -> int:
        """The number of the scope's last event, or 0."""

    def changes(self, since: str | None) -> tuple[set[str], str]:
        """The scopes written to since a point (None: all), and the point to ask from next.

        May raise `Replaced`.
        """

    def reseal(self, scope: str, seal: str) -> str | None:
        """A seal of all that the scope holds now; None unless that begins with what `seal` covers.

        A view keeps the seal of what it was drawn from. "" covers nothing. While nothing has
        changed, the same seal comes back, and cheaply. An erasure may break a seal.
        """

    def past_erasures(self, scope: str, seal: str) -> str:
        """What a seal has become, if this process's own erasures broke it. Else the same."""

    def scopes_besides(self, known: Collection[str]) -> set[str]:
        """The other scopes that hold events, whether or not `changes` has heard of them."""

    def scopes_of(self, sender: str) -> set[str]:
        """The scopes that hold events by, or in answer to, this person."""

    def scopes_holding(self, ids: Collection[str]) -> set[str]:
        """The scopes of these events. Each scope is looked into, so it is for rare use."""

    def erase(
        self, scope: str, ids: Collection[str], at: datetime, *, dry_run: bool = False
    ) -> list[Event]:
        """Leave a tombstone, remove these events and all that cites them, and return those."""

    def erased_at(self, scope: str) -> int:
        """The number of the scope's last tombstone, or 0. No view behind it may be served."""

    def lease(self, name: str, parts: Collection[int] = ()) -> AbstractContextManager[bool]:
        """Hold a name against every other thread and process; False if someone else has it.

        On a shared journal, those who ask for different `parts` of it may hold it together.
        """

    def sync(self, scopes: Iterable[str] = ()) -> None:
        """Make what we appended survive a power cut, and what anyone did to these scopes."""

    def problems(self) -> list[str]:
        """Damage that was found and set aside, for the operator."""

    def check_format(self) -> None:
        """Raise `Unavailable`, having changed nothing, if a later version wrote this journal."""

    def close(self) -> None: ...


def read_all(journal: Journal, scope: str, after: int = 0) -> Iterator[Event]:
    while events := journal.read(scope, after):
        yield from events
        after = events[-1].seq


def with_dependants(events: Iterable[Event], ids: set[str]) -> Iterator[Event]:
    """The events that go when `ids` are erased. Their ids are added to `ids` on the way."""
    for event in events:
        if not isinstance(event, Erased) and (event.id in ids or not ids.isdisjoint(event.cites)):
            ids.add(event.id)
            yield event
        elif is_among(event, ids):  # Only an earlier version, so what cites it stays.
            yield event


def tombstone(scope: str, ids: Iterable[str], removed: Sequence[Event], at: datetime) -> Erased:
    ids = {*ids, *(moment_id(event) for event in removed if isinstance(event, Message))}
    sessions = tuple(sorted({event.session for event in removed if event.session}))
    return Erased(id=random_id(), scope=scope, at=at, ids=tuple(sorted(ids)), sessions=sessions)
