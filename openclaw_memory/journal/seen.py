"""Which events a scope already has, so that a repeat or a forgotten one can be refused."""

import sys
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from operator import lt

import numpy as np
from msgspec import MsgspecError, Struct, json

from openclaw_memory.core.records.events import Erased, Event, Message

_FEWEST_LOOSE, _PACKED_PER_LOOSE = 16, 32


class _Heading(Struct, gc=False):
    """All of an event that matters here. It is read three times as fast as the whole."""

    type: str
    seq: int
    id: str
    ids: tuple[str, ...] = ()
    edited_at: datetime | None = None


_decode_headings = json.Decoder(_Heading).decode_lines


class Seen:
    def __init__(self) -> None:
        self.head = 0
        self.last_tombstone = 0
        self.erased: set[str] = set()
        self._edits: dict[str, datetime] = {}
        # A million ids take 8 MB in a sorted array, and 100 MB in a set.
        self._packed = array("Q")
        self._loose: set[str] = set()

    def add(self, event: Event) -> None:
        self.head = event.seq
        if isinstance(event, Erased):
            self.erased.update(event.ids)
            self.last_tombstone = event.seq
        elif isinstance(event, Message) and event.edited_at:
            self._edits[event.id] = event.edited_at
        self._loose.add(event.id)
        if len(self._loose) > _FEWEST_LOOSE + len(self._packed) // _PACKED_PER_LOOSE:
            self._packed.frombytes(bytes.fromhex("".join(self._loose)))
            self._sort()
            self._loose = set()

    def skim(self, files: Iterable[bytes]) -> None:
        """Add whole files of events, up to the first that needs a closer look."""
        with suppress(MsgspecError, ValueError, RecursionError):
            for headings in filter(None, map(_decode_headings, files)):
                ids = bytes.fromhex("".join([it.id for it in headings]))
                seqs = [self.head, *[it.seq for it in headings]]
                if len(ids) != 8 * len(headings) or not all(map(lt, seqs, seqs[1:])):
                    break
                self.head = seqs[-1]
                self._packed.frombytes(ids)
                for it in headings:
                    if it.type == "erased":
                        self.erased.update(it.ids)
                        self.last_tombstone = it.seq
                    elif it.edited_at:
                        self._edits[it.id] = it.edited_at
        self._sort()

    def take_new(self, events: Iterable[Event]) -> list[Event]:
        """Number and add those that are neither repeats nor forgotten."""
        new = []
        for event in events:
            if self.admits(event):
                event.seq = self.head + 1
                self.add(event)
                new.append(event)
        return new

    def admits(self, event: Event) -> bool:
        if self.erased and (event.id in self.erased or not self.erased.isdisjoint(event.cites)):
            return False
        if isinstance(event, Message) and event.edited_at:
            return event.id not in self._edits or event.edited_at > self._edits[event.id]
        return not self._has(event.id)

    def holds(self, id: str) -> bool:
        return id not in self.erased and self._has(id)

    def size(self) -> int:
        """Roughly the bytes that this takes."""
        loose = len(self._loose) + len(self.erased) + len(self._edits)
        return 2000 + 100 * loose + 8 * len(self._packed)

    def _sort(self) -> None:
        np.frombuffer(self._packed, np.uint64).sort(kind="stable")

    def _has(self, id: str) -> bool:
        place = bisect_left(self._packed, number := _number(id))
        return id in self._loose or (place < len(self._packed) and self._packed[place] == number)


def _number(id: str) -> int:
    return int.from_bytes(bytes.fromhex(id), sys.byteorder)
