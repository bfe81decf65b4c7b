"""The links index: which sessions mention a keyword. It only points; the audience rule decides."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import MsgspecError, json

from openclaw_memory import disk
from openclaw_memory.config.settings import LinkSettings
from openclaw_memory.records.base import Clock
from openclaw_memory.tiers.formats import Link, LinkIndex, LinkMeta, load, store

SessionId = tuple[str, str]
"""A scope and a session key."""

_SMALL_INDEX_BYTES, _WORTH_A_REWRITE = 10_000, 0.2
_decode_link = json.Decoder(Link).decode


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
        found: set[tuple[SessionId, str]] = set()
        if index := load(self._index, LinkIndex):
            for keyword in keywords:
                found.update((index.sessions[n], keyword) for n in index.keywords.get(keyword, ()))
        for link in self._logged():
            if link and allowed(link.scope, link.session):
                session = (link.scope, link.session)
                found.update((session, word) for word in link.keywords if word in keywords)
        counts = Counter(session for session, _ in sorted(found) if allowed(*session))
        return [session for session, _ in counts.most_common(limit)]

    def compact(self, *, without: Collection[SessionId] = (), afresh: bool = False) -> None:
        """Fold the log into the index, within the caps, and empty it."""
        table: dict[str, dict[SessionId, None]] = {}
        if not afresh and (index := load(self._index, LinkIndex)):
            for keyword, places in index.keywords.items():
                table[keyword] = dict.fromkeys(index.sessions[place] for place in places)
        for link in filter(None, () if afresh else self._logged()):
            session = (link.scope, link.session)
            for keyword in link.keywords:
                sessions = table[keyword] = table.pop(keyword, {})
                sessions.pop(session, None)
                sessions[session] = None
        self._write(table, set(without))

    def is_worth_compacting(self) -> bool:
        """Compacting rewrites the whole index, so a large one waits for a log in proportion."""
        logged, indexed = self._log.stat().st_size, self._index.stat().st_size
        return logged > 0 and (indexed < _SMALL_INDEX_BYTES or logged > indexed * _WORTH_A_REWRITE)

    def is_whole(self) -> bool:
        index, meta = load(self._index, LinkIndex), load(self._meta, LinkMeta)
        agree = index and meta and meta.keywords == len(index.keywords)
        return bool(agree) and self._log.exists() and all(self._logged())

    def _write(self, table: dict[str, dict[SessionId, None]], without: set[SessionId]) -> None:
        places: dict[SessionId, int] = {}
        keywords = {}
        surplus = max(len(table) - self._caps.max_keywords, 0)
        for keyword, sessions in islice(table.items(), surplus, None):
            if kept := [s for s in sessions if s not in without][-self._caps.max_sessions :]:
                keywords[keyword] = [places.setdefault(session, len(places)) for session in kept]
        store(self._index, LinkIndex(sessions=list(places), keywords=keywords))
        meta = LinkMeta(compacted_at=self._clock(), keywords=len(keywords), sessions=len(places))
        store(self._meta, meta)
        disk.replace(self._log, b"")

    def _logged(self) -> Iterator[Link | None]:
        """The log's lines, with None for any that is damaged."""
        with suppress(FileNotFoundError), self._log.open("rb") as log:
            for line in log:
                try:
                    yield _decode_link(line)
                except (MsgspecError, ValueError):
                    yield None
