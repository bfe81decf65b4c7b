"""Messages that wait for the journal, in a lane per scope."""

from collections import deque
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import chain, islice
from threading import Lock

from msgspec import Struct

from openclaw_memory.core.config.settings import CaptureSettings
from openclaw_memory.core.records.incoming import ChatMessage


class Waiting(Struct, gc=False):
    ticket: int
    message: ChatMessage
    sender: str | None
    received: datetime


class _Lane:
    def __init__(self) -> None:
        self.items: deque[Waiting] = deque()
        self.chars = 0
        self.senders: set[str | None] = set()


class CaptureQueue:
    """A message holds its place until it is stored, so the bounds also cover a failing disk."""

    def __init__(self, caps: CaptureSettings) -> None:
        self._max_messages, self._max_chars = caps.queue_messages, caps.queue_chars
        self._lanes: dict[str, _Lane] = {}
        self._messages = self._chars = self._tickets = 0
        self._lock = Lock()

    def __len__(self) -> int:
        return self._messages

    def put(self, scope: str, message: ChatMessage, sender: str | None, now: datetime) -> bool:
        size = len(message.text)
        with self._lock:
            lane = self._lanes.get(scope) or _Lane()
            # A lane counts twice against the bounds, so a flood leaves half of what was free.
            if (
                self._messages + len(lane.items) >= self._max_messages
                or self._chars + lane.chars + size > self._max_chars
            ):
                return False
            self._lanes[scope] = lane
            self._tickets += 1
            lane.items.append(Waiting(self._tickets, message, sender, now))
            lane.senders.add(sender)
            lane.chars += size
            self._messages += 1
            self._chars += size
        return True

    def peek(self, limit: int, first: Iterable[str]) -> dict[str, list[Waiting]]:
        """Up to `limit` messages by scope: the lanes in `first`, then the longest unserved."""
        batch: dict[str, list[Waiting]] = {}
        with self._lock:
            for scope in chain(first, self._lanes):
                if limit and scope not in batch and (lane := self._lanes.get(scope)):
                    batch[scope] = list(islice(lane.items, limit))
                    limit -= len(batch[scope])
        return batch

    def remove(self, scope: str, count: int) -> None:
        """Let go of a lane's first messages, and send the lane to the back."""
        with self._lock:
            lane = self._lanes.pop(scope)
            size = sum(len(lane.items.popleft().message.text) for _ in range(count))
            lane.chars -= size
            self._messages -= count
            self._chars -= size
            if lane.items:
                self._lanes[scope] = lane

    def scopes(self, senders: Collection[str] | None = None) -> list[str]:
        """The scopes with messages waiting: all, or those that have some from these people."""
        with self._lock:
            lanes = self._lanes.items()
            return [
                s for s, lane in lanes if senders is None or not lane.senders.isdisjoint(senders)
            ]

    def last_tickets(self, scopes: Iterable[str]) -> dict[str, int]:
        with self._lock:
            return {s: lane.items[-1].ticket for s in scopes if (lane := self._lanes.get(s))}

    def has_passed(self, tickets: dict[str, int]) -> bool:
        with self._lock:
            lanes = ((self._lanes.get(scope), ticket) for scope, ticket in tickets.items())
            return all(lane is None or lane.items[0].ticket > ticket for lane, ticket in lanes)
