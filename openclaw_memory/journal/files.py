"""The journal as JSONL files, which several processes may share."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from threading import Lock

from msgspec import Struct, json

from openclaw_memory.core import disk
from openclaw_memory.core.cache import MB, SizedCache
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.records.events import Event
from openclaw_memory.journal import strays
from openclaw_memory.journal.changelog import ChangeLog
from openclaw_memory.journal.protocol import FORMAT, Replaced, tombstone, with_dependants
from openclaw_memory.journal.sealing import Seal
from openclaw_memory.journal.seen import Seen
from openclaw_memory.journal.segments import DAMAGED, SEGMENT_BYTES, Segments

log = logging.getLogger(__name__)

_LINES_LOST = "!lines lost"
"""Noted in place of a scope."""
_LOCK_WAIT = 10.0


class FormatFile(Struct):
    """format.json"""

    format: int
    agent: str = ""


class _Stream:
    """What a writer knows of one scope, and the state of the file that it knows it from."""

    def __init__(self, segments: Segments) -> None:
        self.segments = segments
        self.seen = Seen()
        self.seal = Seal()
        self.tail = segments.path(1)
        self.stamp: disk.Stamp = None

    def has_room(self) -> bool:
        return self.stamp is not None and self.stamp[1] < SEGMENT_BYTES


class FileJournal:
    shared = False

    def __init__(self, folder: Path, agent: str) -> None:
        self._folder, self._agent = folder, agent
        self._changes = ChangeLog(folder / "changes.log")
        self._erasing = folder / "erasing"
        self._unsynced: dict[Path, None] = {}
        self._syncing = Lock()
        self._format_known = False
        self._streams: SizedCache[str, _Stream] = SizedCache(
            lambda stream: stream.seen.size(), small=32 * MB, large=32 * MB
        )
        self._purged = SizedCache[tuple[object, ...], Seal](lambda _: 400, small=MB, large=MB)
        """The seal after each late erasure, by the scope and its size and checksum before."""

    def append(self, scope: str, events: Sequence[Event]) -> list[Event]:
        with self._locked(), self._stream(scope) as stream:
            return self._append(scope, stream, events)

    def restore(self, scope: str, events: Sequence[Event]) -> None:
        with self._locked(), self._stream(scope) as stream:
            for event in events:
                stream.seen.add(event)
            self._write(scope, stream, events)
            if stream.seen.last_tombstone >= events[0].seq:
                self._mark_erased(stream)

    def read(self, scope: str, after: int = 0, limit: int = 1000) -> list[Event]:
        damaged: set[Path] = set()
        events = list(islice(self._segments(scope).events(after, damaged), limit))
        self._repair_if_free(self._segments(scope), damaged)
        return events

    def head(self, scope: str) -> int:
        last = self._segments(scope).last()
        return last.seq if last else 0

    def changes(self, since: str | None) -> tuple[set[str], str]:
        scopes, point = self._changes.read(since)
        if point == since and not self._erasing.exists():  # The lock finishes an erasure.
            return set(), point
        try:
            with self._locked(wait=0.01):
                scopes, point = self._changes.read(since)
        except OSError:
            # A write is noted before it is made, so without the lock it must be reported again.
            point = since or ""
        if scopes and _LINES_LOST in scopes:
            raise Replaced("damaged journal lines were set aside")
        return (self.scopes_besides(()) if scopes is None else scopes), point

    def reseal(self, scope: str, seal: str) -> str | None:
        renewed = (parsed := Seal.parse(seal)) and self._segments(scope).reseal(parsed)
        return renewed and renewed.text()

    def past_erasures(self, scope: str, seal: str) -> str:
        with suppress(OSError), disk.lock(self._locks / "journal", _LOCK_WAIT):
            pass  # An erasure that is under way notes its seal last.
        while (was := Seal.parse(seal)) and (now := self._purged.get((scope, *was[:2]))):
            seal = now.text()
        return seal

    def scopes_besides(self, known: Collection[str]) -> set[str]:
        names = set(map(disk.folder_name, known))
        scopes = set()
        for segments in (Segments(f) for f in self._folder.glob("*~*/") if f.name not in names):
            if last := segments.last():
                scopes.add(last.scope)
            else:  # Nobody will ask to read it, but its first line may have been torn.
                self._repair_if_free(segments, {p for p in segments.paths() if p.stat().st_size})
        return scopes

    def scopes_of(self, sender: str) -> set[str]:
        field = b'"sender":' + json.encode(sender)
        return {scope for scope in self.scopes_besides(()) if self._segments(scope).mention(field)}

    def scopes_holding(self, ids: Collection[str]) -> set[str]:
        scopes = self.scopes_besides(())
        return {s for s in scopes if any(e.id in ids for e in self._segments(s).events())}

    def erase(
        self, scope: str, ids: Collection[str], at: datetime, *, dry_run: bool = False
    ) -> list[Event]:
        doomed = set(ids)
        if dry_run:
            return list(with_dependants(self._segments(scope).near(doomed, set()), doomed))
        with self._locked(), self._stream(scope) as stream:
            damaged: set[Path] = set()
            removed = list(with_dependants(stream.segments.near(doomed, damaged), doomed))
            self._repair(stream.segments, damaged)  # Skimming lets some damage pass.
            if doomed <= stream.seen.erased and not removed:
                return []
            disk.replace(self._erasing, json.encode(scope), durable=True)
            before = stream.seal
            self._append(scope, stream, [tombstone(scope, doomed, removed, at)])
            marked = stream.seal
            was_intact = stream.segments.reseal(marked) is not None
            self._finish_erasing(stream, doomed)
            for seal in (before, marked) if was_intact and stream.seal.size < marked.size else ():
                self._purged.put((scope, *seal[:2]), stream.seal)
        return removed

    def erased_at(self, scope: str) -> int:
        try:
            return int(disk.below(self._folder, disk.folder_name(scope), "erased").read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return 0
        except ValueError:
            return self.head(scope)

    @contextmanager
    def lease(self, name: str, parts: Collection[int] = ()) -> Iterator[bool]:
        with ExitStack() as held:
            try:
                held.enter_context(disk.lock(self._locks / disk.folder_name("lease", name), 0))
            except TimeoutError:
                yield False
            else:
                yield True

    def sync(self, scopes: Iterable[str] = ()) -> None:
        for scope in scopes:
            stream = self._streams.get(scope)
            if stream is None or disk.stamp(stream.tail) != stream.stamp:
                self._adopt(self._segments(scope))
        with self._syncing:
            while self._unsynced:
                path, _ = self._unsynced.popitem()
                try:
                    with suppress(FileNotFoundError):
                        disk.sync(path)
                except OSError:
                    self._owe(path)
                    raise

    def problems(self) -> list[str]:
        found = sorted(self._folder.glob(f"*/{DAMAGED}"))
        return [f"damaged journal lines were set aside in {path}" for path in found] + [
            f"{path} is a stray copy, so what only it holds is not remembered"
            for path in strays.find(self._folder)
        ]

    def check_format(self) -> None:
        header = read_header(self._folder)
        if header and header.format > FORMAT:
            raise Unavailable(
                f"{self._folder} has format {header.format}, and this version reads up to "
                f"{FORMAT}. Nothing was changed; upgrade openclaw_memory."
            )

    def close(self) -> None:
        self._streams.clear()

    @property
    def _locks(self) -> Path:
        return self._folder.with_name("locks")

    def _segments(self, scope: str) -> Segments:
        return Segments(disk.below(self._folder, disk.folder_name(scope)))

    @contextmanager
    def _locked(self, wait: float = _LOCK_WAIT) -> Iterator[None]:
        self._format_known &= self._folder.exists()  # The agent may have been deleted.
        if not self._format_known:
            self.check_format()
        with disk.lock(self._locks / "journal", wait):
            if not self._format_known and read_header(self._folder) is None:
                header = json.encode(FormatFile(FORMAT, self._agent)) + b"\n"
                disk.replace(self._folder / "format.json", header, durable=True)
            if not self._format_known:
                disk.sync_names(*self._folder.parents)
            self._format_known = True
            if self._erasing.exists():  # Its owner died halfway.
                with self._stream(json.decode(self._erasing.read_bytes(), type=str)) as stream:
                    self._finish_erasing(stream, stream.seen.erased)
            yield

    @contextmanager
    def _stream(self, scope: str) -> Iterator[_Stream]:
        """The scope's state, brought up to date. A failure drops it, since it may now be wrong."""
        stream = self._streams.pop(scope) or _Stream(self._segments(scope))
        if not stream.has_room() or disk.stamp(stream.tail) != stream.stamp:
            stream = self._catch_up(stream)
        yield stream
        self._streams.put(scope, stream)

    def _catch_up(self, stream: _Stream) -> _Stream:
        segments = stream.segments
        if segments.reseal(stream.seal) is None:
            stream = _Stream(segments)
        if full := list(segments.paths(stream.seen.head))[:-1]:
            stream.seen.skim(map(Path.read_bytes, full))
        while True:
            damaged: set[Path] = set()
            for event in segments.events(stream.seen.head, damaged):
                stream.seen.add(event)
            if not damaged:
                break
            self._repair(segments, damaged)
        stream.seal = segments.reseal(Seal()) or Seal()
        stream.tail = segments.path(max(segments.starts(), default=1))
        stream.stamp = disk.stamp(stream.tail)
        self._adopt(segments)
        return stream

    def _adopt(self, segments: Segments) -> None:
        """Another process may have written the last events, and died before it synced them."""
        if newest := segments.starts()[-2:]:
            self._owe(self._folder, segments.folder, *map(segments.path, newest))

    def _owe(self, *paths: Path) -> None:
        self._unsynced.update(dict.fromkeys(paths))

    def _append(self, scope: str, stream: _Stream, events: Sequence[Event]) -> list[Event]:
        if new := stream.seen.take_new(events):
            self._write(scope, stream, new)
        return new

    def _write(self, scope: str, stream: _Stream, events: Sequence[Event]) -> None:
        folders: tuple[Path, ...] = ()
        if not stream.has_room():
            stream.tail = stream.segments.path(events[0].seq)
            folders = (stream.segments.folder, self._folder)
        self._changes.note(scope)
        stream.seal = stream.seal.extended(stream.segments.append(stream.tail, events))
        stream.stamp = disk.stamp(stream.tail)
        self._owe(*folders, self._changes.path, stream.tail)

    def _mark_erased(self, stream: _Stream) -> None:
        marker = b"%d\n" % stream.seen.last_tombstone
        disk.replace(stream.segments.folder / "erased", marker, durable=True)

    def _finish_erasing(self, stream: _Stream, ids: set[str]) -> None:
        self.sync()  # The tombstone first, or a power cut could leave the ids free to come back.
        self._mark_erased(stream)
        stream.segments.purge(ids)
        stream.seal = stream.segments.reseal(Seal()) or Seal()
        disk.unlink(self._erasing)

    def _repair_if_free(self, segments: Segments, paths: set[Path]) -> None:
        """It may only be a write in progress, which the lock will tell. A reader does not wait."""
        if paths:
            with suppress(OSError), self._locked(wait=0):
                self._repair(segments, paths)

    def _repair(self, segments: Segments, paths: set[Path]) -> None:
        for path in paths:
            if lines := segments.set_aside_damage(path):
                log.warning("damaged lines of %s were set aside in %s", path, DAMAGED)
            # Views never saw a torn last line, but they may hold one that was whole once.
            if any(line.endswith(b"\n") for line in lines):
                self._changes.note(_LINES_LOST)
                self._streams.clear()  # So that what was lost may be stored again.


def read_header(folder: Path) -> FormatFile | None:
    return disk.load(folder / "format.json", FormatFile)
