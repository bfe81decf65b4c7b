"""Finds what an audience may read that bears on a request."""

from sqlite3 import Connection
from typing import Any

from openclaw_memory.config.settings import Settings
from openclaw_memory.guard import Guard
from openclaw_memory.layout import Layout
from openclaw_memory.records.base import short_id
from openclaw_memory.records.events import Message
from openclaw_memory.records.results import Hit, Hits
from openclaw_memory.search.analysis import terms
from openclaw_memory.search.request import Request
from openclaw_memory.storage import ledger
from openclaw_memory.storage.database import Database
from openclaw_memory.storage.views import Change


class Searcher:
    schema = ""

    def __init__(self, database: Database, layout: Layout, settings: Settings, guard: Guard):
        self._database = database

    def apply(self, db: Connection, change: Change) -> None:
        """Messages are read from the ledger when they are sought."""

    def search(self, request: Request, limit: int) -> Hits:
        wanted = set(terms(request.text))
        hits = [
            Hit(id=short_id(f.id), kind=f.kind, text=f.text, score=n, at=f.at, speaker=f.speaker)
            for f in request.facts
            if (n := len(wanted.intersection(terms(f.text))))
        ]
        with self._database.read() as db:
            for source in ledger.sources(db, request.audience):
                for m in ledger.select(db, "scope = ? AND type = 'turn'", source.scope):
                    assert isinstance(m, Message)
                    author = m.sender if m.role == "user" else None
                    if m.id in request.exclude or not source.admits(m.session, author):
                        continue
                    if n := len(wanted.intersection(terms(m.text))):
                        hits.append(
                            Hit(
                                id=short_id(m.id),
                                kind="message",
                                text=m.text,
                                score=n,
                                at=m.at,
                                speaker=m.speaker,
                                message_id=m.message_id,
                            )
                        )
        hits = [hit for hit in hits if request.kinds is None or hit.kind in request.kinds]
        return Hits(sorted(hits, key=lambda hit: -hit.score)[:limit])

    async def prepare(self, request: Request, timeout: float) -> Request:
        return request

    async def run(self) -> None:
        return

    def embedding_health(self) -> dict[str, Any]:
        return {"mode": "keywords", "models": {}}

    async def aclose(self) -> None:
        return
