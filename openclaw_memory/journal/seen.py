"""Which events a scope already has, so that a repeat or a forgotten one can be refused."""

from datetime import datetime

import numpy as np

from openclaw_memory.records.events import Erased, Event, Message

_LOOSE_IDS = 50_000


class Seen:
    def __init__(self) -> None:
        self.head = 0
        self.last_tombstone = 0
        self.erased: set[str] = set()
        self._edits: dict[str, datetime] = {}
        # A million ids take 8 MB in a sorted array, and 100 MB in a set.
        self._packed = np.empty(0, np.uint64)
        self._loose: set[str] = set()

    def add(self, event: Event) -> None:
        self.head = event.seq
        if isinstance(event, Erased):
            self.erased.update(event.ids)
            self.last_tombstone = event.seq
        elif isinstance(event, Message) and event.edited_at:
            self._edits[event.id] = event.edited_at
        self._loose.add(event.id)
        if len(self._loose) >= _LOOSE_IDS:
            loose = np.frombuffer(bytes.fromhex("".join(self._loose)), ">u8")
            self._packed = np.sort(np.concatenate([self._packed, loose], dtype=np.uint64))
            self._loose.clear()

    def admits(self, event: Event) -> bool:
        if self.erased and (event.id in self.erased or not self.erased.isdisjoint(event.cites)):
            return False
        if isinstance(event, Message) and event.edited_at:
            return event.id not in self._edits or event.edited_at > self._edits[event.id]
        return not self._has(event.id)

    def size(self) -> int:
        """Roughly the bytes that this takes."""
        loose = len(self._loose) + len(self.erased) + len(self._edits)
        return 2000 + 100 * loose + self._packed.nbytes

    def _has(self, id: str) -> bool:
        if id in self._loose or not self._packed.size:
            return id in self._loose
        number = np.uint64(int(id, 16))
        place = self._packed.searchsorted(number)
        return bool(place < self._packed.size and self._packed[place] == number)
