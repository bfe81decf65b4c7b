"""The links index: which sessions mention a keyword. It only points; the audience rule decides."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from heapq import nlargest
from itertools import islice
from pathlib import Path

from msgspec import MsgspecError, json

from openclaw_memory.core import disk
from openclaw_memory.core.config.settings import LinkSettings
from openclaw_memory.core.precedence import give_way
from openclaw_memory.core.records.base import Clock
from openclaw_memory.store.tiers.formats import (
    Link,
    LinkIndex,
    LinkMeta,
    UnparsedLinkIndex,
    load,
    store,
)

SessionId = tuple[str, str]
"""A scope and a session key."""

_SMALL_INDEX_BYTES, _WORTH_A_REWRITE = 10_000, 0.2
_KEYWORDS_PER_LOOKUP = 16
_decode_link, _decode_places = json.Decoder(Link).decode, json.Decoder(list[int]).decode


class Links:
    """Whoever changes the files holds the store's file lock."""

    def __init__(self, folder: Path, caps: LinkSettings, clock: Clock) -> None:
        self._log = folder / "links.jsonl"
        self._index = folder / "index.json"
        self._meta = folder / "meta.json"
        self._caps, self._clock = caps, clock

    def add(self, links: Iterable[Link]) -> None:
        if lines := b"".join(json.encode(link) + b"\n" for link in links if link.keywords):
            disk.append(self._log, lines)
            if self._log.stat().st_size > self._caps.max_log_bytes:
                self.compact()

    def sessions_with(
        self, keywords: Collection[str], allowed: Callable[[str, str], bool], limit: int
    ) -> list[SessionId]:
        """The allowed sessions that mention the most of these keywords."""
        keywords = nlargest(_KEYWORDS_PER_LOOKUP, sorted(keywords), key=len)
        found = sorted({*self._indexed_with(keywords), *self._logged_with(keywords)})
        counts = Counter(session for session, _ in found)
        return list(islice((s for s, _ in counts.most_common() if allowed(*s)), limit))

    def compact(self, *, without: Collection[SessionId] = (), afresh: bool = False) -> None:
        """Fold the log into the index, within the caps, and empty it."""
        index = (not afresh and load(self._index, LinkIndex)) or LinkIndex(sessions=[], keywords={})
        places, table = {session: n for n, session in enumerate(index.sessions)}, index.keywords
        for link in filter(None, () if afresh else self._logged()):
            give_way()
            place = places.setdefault((link.scope, link.session), len(places))
            for keyword in link.keywords:
                held = table[keyword] = table.pop(keyword, [])
                if place in held:
                    held.remove(place)
                held.append(place)
        self._write(list(places), table, {places[it] for it in without if it in places})
        if without or afresh:
            disk.sync_names(self._log.parent)

    def is_worth_compacting(self) -> bool:
        """Compacting rewrites the whole index, so a large one waits for a log in proportion."""
        logged, indexed = self._log.stat().st_size, self._index.stat().st_size
        return logged > 0 and (indexed < _SMALL_INDEX_BYTES or logged > indexed * _WORTH_A_REWRITE)

    def is_whole(self) -> bool:
        index, meta = load(self._index, LinkIndex), load(self._meta, LinkMeta)
        agree = index and meta and meta.keywords == len(index.keywords)
        return bool(agree) and self._log.exists() and all(self._logged())

    def _indexed_with(self, keywords: Iterable[str]) -> Iterator[tuple[SessionId, str]]:
        """Parsed whole, the index would take eight times its size in RAM."""
        if (index := load(self._index, UnparsedLinkIndex)) is None:
            return
        table = bytes(index.keywords)
        for keyword in keywords:
            if (at := table.find(key := json.encode(keyword) + b":")) >= 0:
                with suppress(MsgspecError, ValueError, IndexError):
                    places = _decode_places(table[at + len(key) : table.index(b"]", at) + 1])
                    yield from ((index.sessions[place], keyword) for place in places)

    def _logged_with(self, keywords: Iterable[str]) -> Iterator[tuple[SessionId, str]]:
        """Each keyword's newest sessions, as the index would keep. No other line is parsed."""
        try:
            log = self._log.read_bytes()
        except FileNotFoundError:
            return
        for keyword in keywords:
            quoted, start = json.encode(keyword), len(log)
            for _ in range(self._caps.max_sessions):
                if (at := log.rfind(quoted, 0, start)) < 0:
                    break
                start = log.rfind(b"\n", 0, at) + 1
                link = _parse(log[start : log.find(b"\n", at)])
                if link and keyword in link.keywords:
                    yield (link.scope, link.session), keyword

    def _write(
        self, sessions: list[SessionId], table: dict[str, list[int]], gone: set[int]
    ) -> None:
        places: dict[int, int] = {}
        keywords = {}
        surplus = max(len(table) - self._caps.max_keywords, 0)
        for keyword, held in islice(table.items(), surplus, None):
            give_way()
            if kept := [place for place in held if place not in gone][-self._caps.max_sessions :]:
                keywords[keyword] = [places.setdefault(place, len(places)) for place in kept]
        store(self._index, LinkIndex(sessions=[sessions[n] for n in places], keywords=keywords))
        meta = LinkMeta(compacted_at=self._clock(), keywords=len(keywords), sessions=len(places))
        store(self._meta, meta)
        disk.replace(self._log, b"")

    def _logged(self) -> Iterator[Link | None]:
        """The log's lines, with None for any that is damaged."""
        with suppress(FileNotFoundError), self._log.open("rb") as log:
            yield from map(_parse, log)


def _parse(line: bytes) -> Link | None:
    try:
        return _decode_link(line)
    except (MsgspecError, ValueError):
        return None
