"""One scope's journal on disk: JSONL files, each named after its first event's number."""

import os
import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from zlib import crc32

import numpy as np
from msgspec import MsgspecError
from numpy.typing import NDArray

from openclaw_memory.core import disk
from openclaw_memory.core.records.events import Erased, Event, decode_event, encode_event, is_among
from openclaw_memory.journal.protocol import ID_CHARS, MOST_SOUGHT
from openclaw_memory.journal.sealing import Seal

SEGMENT_BYTES = 1 << 20
_END_BYTES = 8192
_ID = re.compile(rb'"(\w{%d})' % ID_CHARS)
DAMAGED = "damaged.txt"
"""Where lines that are not events are set aside."""


class Segments:
    """Reading needs no lock. Whoever changes the files holds the journal's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def starts(self) -> list[int]:
        try:
            names = os.listdir(self.folder)  # noqa: PTH208 (no Path for each of many names)
        except FileNotFoundError:
            return []
        return sorted(int(n[:-6]) for n in names if n.endswith(".jsonl") and n[:-6].isdecimal())

    def path(self, start: int) -> Path:
        return self.folder / f"{start:012}.jsonl"

    def paths(self, after: int = 0) -> Iterator[Path]:
        """The files that may hold events past a cursor."""
        starts = self.starts()
        return map(self.path, starts[max(bisect_right(starts, after + 1) - 1, 0) :])

    def events(self, after: int = 0, damaged: set[Path] | None = None) -> Iterator[Event]:
        """The events past a cursor. Files with lines that had to be skipped go in `damaged`."""
        damaged = set() if damaged is None else damaged
        for path in self.paths(after):
            *lines, unfinished = _read_from(after, path).split(b"\n")
            if unfinished:
                damaged.add(path)
            for line in lines:
                if (event := parse(line)) is None:
                    damaged.add(path)
                elif event.seq > after:
                    after = event.seq
                    yield event

    def near(self, ids: Collection[str], damaged: set[Path]) -> Iterator[Event]:
        """The events of the files that name any of these ids, to which the caller may add."""
        for path in self.paths():
            if _may_name(path, ids):
                events = [*map(parse, path.read_bytes().split(b"\n")[:-1])]
                if not all(events):
                    damaged.add(path)
                yield from filter(None, events)

    def last(self) -> Event | None:
        for start in reversed(self.starts()):
            with self.path(start).open("rb", buffering=0) as file:
                end = file.seek(0, os.SEEK_END)
                for skipped in dict.fromkeys((max(end - _END_BYTES, 0), 0)):
                    file.seek(skipped)
                    lines = file.readall().split(b"\n")[bool(skipped) : -1]
                    if event := next(filter(None, map(parse, reversed(lines))), None):
                        return event
        return None

    def mention(self, needle: bytes) -> bool:
        return any(needle in path.read_bytes() for path in self.paths())

    def reseal(self, seal: Seal) -> Seal | None:
        return seal.renewed([f"{self.folder}/{start:012}.jsonl" for start in self.starts()])

    def append(self, path: Path, events: Sequence[Event]) -> bytes:
        disk.append(path, data := b"\n".join([*map(encode_event, events), b""]))
        return data

    def set_aside_damage(self, path: Path) -> list[bytes]:
        """Leave only whole events in a file. Returns the lines taken out, with their line ends."""
        data = path.read_bytes()
        lines = [(line, parse(line)) for line in BytesIO(data) if line.strip()]
        if damaged := [line for line, event in lines if event is None]:
            disk.append(self.folder / DAMAGED, _joined([*map(_fit_to_keep, damaged)]))
            disk.sync(self.folder / DAMAGED)
        if (whole := _joined([line for line, event in lines if event])) != data:
            disk.replace(path, whole, durable=True)
        return damaged

    def purge(self, ids: Collection[str]) -> None:
        """Rewrite the files without these events."""
        needles = [id[:ID_CHARS].encode() for id in ids]
        only_tombstones = True
        for path in self.paths():
            if not _may_name(path, ids):
                only_tombstones = only_tombstones and not path.stat().st_size
                continue
            lines = [(line, parse(line)) for line in path.read_bytes().split(b"\n") if line]
            kept = [(line, event) for line, event in lines if not (event and is_among(event, ids))]
            only_tombstones = only_tombstones and all(isinstance(e, Erased) for _, e in kept)
            if len(kept) < len(lines):
                disk.replace(path, _joined([line for line, _ in kept]), durable=True)
        self._purge_damaged(needles, everything=only_tombstones)

    def _purge_damaged(self, needles: list[bytes], everything: bool) -> None:
        path = self.folder / DAMAGED
        with suppress(FileNotFoundError):
            lines = [] if everything else path.read_bytes().splitlines()
            if kept := [line for line in lines if not any(needle in line for needle in needles)]:
                disk.replace(path, _joined(kept), durable=True)
            else:
                disk.unlink(path)


def parse(line: bytes) -> Event | None:
    try:
        event = decode_event(line.removeprefix(BOM_UTF8))
        return event if len(bytes.fromhex(event.id)) == 8 and event.at.tzinfo else None
    except (MsgspecError, ValueError, RecursionError):
        return None


def _may_name(path: Path, ids: Collection[str]) -> bool:
    if len(ids) > MOST_SOUGHT:
        return True
    named = _ids_in(path, disk.stamp(path))
    return any(crc32(id[:ID_CHARS].encode()) in named for id in ids)


@lru_cache(maxsize=512)
def _ids_in(path: Path, _stamp: disk.Stamp) -> NDArray[np.uint32]:
    """Their checksums, remembered so that an erasure reads only the files that it changes."""
    return np.fromiter(map(crc32, set(_ID.findall(path.read_bytes()))), np.uint32)


def _fit_to_keep(line: bytes) -> bytes:
    """A write that was cut short was never flushed, and may not say whose words it holds.

    Forgetting could not find those, so only a note is kept.
    """
    is_cut_short = not line.endswith(b"\n") and not line.rstrip().endswith(b"}")
    return b"(an unfinished line of %d bytes)" % len(line) if is_cut_short else line


def _read_from(seq: int, path: Path) -> bytes:
    """The file from this event's line, or all of it. A follower mostly wants the last few."""
    with path.open("rb", buffering=0) as file:
        skipped = file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
        data = file.readall()
        if not (start := _line_of(seq, data)) and skipped:
            file.seek(0)
            start = _line_of(seq, data := file.readall())
    return data[start:]


def _line_of(seq: int, data: bytes) -> int:
    """Where this event's line starts, or 0 if that takes more than a glance to tell."""
    place = data.rfind(b',"seq":%d,' % seq)
    start = data.rfind(b"\n", 0, max(place, 0)) + 1
    # It is the second field. Anywhere else, it is part of an activity's data.
    return start if place > 0 and data.find(b",", start) == place else 0


def _joined(lines: list[bytes]) -> bytes:
    return b"".join(line.removesuffix(b"\n") + b"\n" for line in lines)
