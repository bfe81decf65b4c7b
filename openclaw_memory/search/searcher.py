"""Finds what an audience may read that bears on a request."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import tzinfo
from functools import partial
from heapq import nlargest
from sqlite3 import Connection
from typing import Any, TypeVar, cast

import numpy as np
from msgspec.structs import replace

from openclaw_memory.core.audience import Source
from openclaw_memory.core.cache import MB, SizedCache
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.guard import Guard
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.chat import AGENT_SCOPE
from openclaw_memory.core.records.events import Message, Summary
from openclaw_memory.core.records.results import Hits
from openclaw_memory.core.threads import Lane
from openclaw_memory.search import index, notes
from openclaw_memory.search.corpus import Corpus, HeldCorpus
from openclaw_memory.search.documents import (
    ALL_KINDS,
    FACT,
    KIND_TRAITS,
    MESSAGE,
    NOTE,
    SUMMARY,
    Document,
    is_searchable,
)
from openclaw_memory.search.embeddings import vectors
from openclaw_memory.search.embeddings.protocol import Embedding
from openclaw_memory.search.embeddings.worker import EmbeddingWorker, Read, embedder_for
from openclaw_memory.search.hits import as_hit, restatements_last
from openclaw_memory.search.matching import Readable, match
from openclaw_memory.search.query import Query, gist, parse
from openclaw_memory.search.ranking import Ranking, Result, held_documents, rank
from openclaw_memory.search.request import Passage, Request
from openclaw_memory.store.database import Database, generation
from openclaw_memory.store.queries import Queries
from openclaw_memory.store.views import Change

C = TypeVar("C", bound=Corpus)

_SMALL_CORPORA, _LARGE_CORPORA = 16 * MB, 80 * MB
_MOST_SCOPES, _MOST_SCOPES_KEPT = 64, 500


class Searcher:
    schema = index.SCHEMA + vectors.SCHEMA

    def __init__(
        self,
        database: Database,
        layout: Layout,
        settings: Settings,
        guard: Guard,
        new_lane: Callable[[], Lane],
    ):
        self._database, self._layout, self._settings = database, layout, settings
        self._queries = Queries(database)
        self._corpora: SizedCache[Hashable, Corpus] = SizedCache(
            lambda corpus: corpus.nbytes,
            small=_SMALL_CORPORA,
            large=_LARGE_CORPORA,
            scopes_of=lambda _, corpus: corpus.scopes if isinstance(corpus, HeldCorpus) else (),
        )
        self._lock = threading.Lock()
        self._embedding = settings.embeddings and EmbeddingWorker(
            embedder_for(settings.embeddings, new_lane()), database, guard, new_lane()
        )

    @property
    def zone(self) -> tzinfo:
        return self._settings.zone

    def apply(self, db: Connection, change: Change) -> None:
        index.apply(db, change, self.zone)
        vectors.apply(db, change)
        if self._embedding:
            self._embedding.wake()

    def search(self, request: Request, limit: int) -> Hits:
        ranking = self.rank(request, parse(request, self.zone), limit * 2, thorough=True)
        first, rest = restatements_last(ranking.results)
        floor = first[-1].score if first else 0
        results = [*first, *(replace(it, score=min(it.score, floor)) for it in rest)][:limit]
        hits = Hits(as_hit(result, self.zone, names=request.names) for result in results)
        hits.mode = "hybrid" if ranking.is_hybrid else "keywords"
        return hits

    def rank(
        self, request: Request, query: Query, limit: int, *, thorough: bool = False
    ) -> Ranking:
        """`thorough` spends a little longer to be sure that no note has just been edited."""
        kinds = _kind_traits(request)
        with self._database.read() as db, ExitStack() as locks:
            sources = {it.scope: it for it in reversed(self._queries.sources(request.audience))}
            readable = {*sources, AGENT_SCOPE}
            if len(sources) > (most := max(limit, _MOST_SCOPES)):
                sources = self._likeliest(db, query, sources, most, request)
                scopes = tuple(scope for scope in request.audience.scopes if scope in sources)
                request = replace(request, audience=replace(request.audience, scopes=scopes))
            readables = []
            if kinds & (MESSAGE | SUMMARY):
                readables += self._scopes(db, request, sources, kinds, locks)
            if kinds & (FACT | NOTE):
                readables += self._held_corpora(request, readable, kinds, thorough, locks)
            meanings = None
            if embedding := request.embedding:
                indexes = (r.corpus for r in readables if isinstance(r.corpus, index.ScopeIndex))
                signs = {each.scope: each.signs(db, embedding.space) for each in indexes}
                meanings = vectors.VectorSearch(db, embedding, signs)
            found = rank(query, readables, limit, partial(_fetch, db), meanings, request.explain)
            self._add_message_ids(found.results, sources)
            return found

    def _add_message_ids(self, results: list[Result], sources: dict[str, Source]) -> None:
        """A fact is given the id of the latest message to state it, if that may be read."""
        passages = ((n, it) for n, r in enumerate(results) if isinstance(it := r.document, Passage))
        if not (facts := {place: it for place, it in passages if it.kind == "fact" and it.cites}):
            return
        said: dict[str, object] = {it.document.id: it.document for it in results}
        if missing := {it.cites[-1] for it in facts.values()} - said.keys():
            said |= self._queries.by_id(missing)
        for place, fact in facts.items():
            if isinstance(last := said.get(fact.cites[-1]), Message):
                source = sources.get(last.scope)
                if source and source.admits(last.session, _author(last)):
                    fact = replace(fact, message_id=last.message_id, link=last.link)
                    results[place] = replace(results[place], document=fact)

    @contextmanager
    def index_of(self, scope: str) -> Iterator[Corpus]:
        """A scope's whole index. Its searches wait meanwhile."""
        with self._database.read() as db, ExitStack() as locks:
            yield self._scope(db, scope, locks)

    def similarities(self, embedding: Embedding, ids: Sequence[str]) -> dict[str, float]:
        """To each of these messages that has a vector. The caller has checked who may read them."""
        with self._database.read() as db:
            return vectors.VectorSearch(db, embedding, {}).of_messages(ids)

    async def prepare(self, request: Request, timeout: float) -> Request:
        """The request with its embedding, if there is a model and it answers in time."""
        if not self._embedding or not request.text.strip():
            return request
        embedding = await self._embedding.embed_query(gist(request.text), timeout)
        return replace(request, embedding=embedding)

    async def run(self, read: Read | None) -> None:
        if self._embedding:
            await self._embedding.run(read)

    def embedding_health(self) -> dict[str, Any]:
        if self._embedding:
            return self._embedding.health()
        return {"mode": "keywords", "model": None, "coverage": 0.0, "models": {}, "error": None}

    async def aclose(self) -> None:
        if self._embedding:
            await self._embedding.aclose()

    # Every search takes its locks in one order: scopes by name, facts, then folders by path.

    def _likeliest(
        self, db: Connection, query: Query, sources: dict[str, Source], count: int, request: Request
    ) -> dict[str, Source]:
        """The sources that match best, tried one at a time so that no reply waits for them all."""

        def promise(source: Source) -> tuple[bool, float]:
            with ExitStack() as locks:
                if len(sources) <= _MOST_SCOPES_KEPT:
                    corpus = self._scope(db, source.scope, locks)
                else:  # Keeping so many would push out the scopes that are in use.
                    corpus = index.ScopeIndex(source.scope, self.zone)
                    corpus.catch_up(db)
                readable = Readable(corpus, source, ALL_KINDS, span=request.span)
                (found,) = match(query, [readable]).found
            scores = np.bincount(found.occurrences.position, found.occurrences.score)
            return source.scope == request.audience.home, float(scores.max(initial=0))

        return {source.scope: source for source in nlargest(count, sources.values(), key=promise)}

    def _scopes(
        self,
        db: Connection,
        request: Request,
        sources: dict[str, Source],
        kinds: int,
        locks: ExitStack,
    ) -> list[Readable]:
        excluded = self._queries.by_id(request.exclude).values() if request.exclude else ()
        readables = []
        for scope, source in sorted(sources.items()):
            hidden = [event.seq for event in excluded if event.scope == scope]
            corpus = self._scope(db, scope, locks)
            readables.append(Readable(corpus, source, kinds, hidden, span=request.span))
        return readables

    def _scope(self, db: Connection, scope: str, locks: ExitStack) -> index.ScopeIndex:
        create = partial(index.ScopeIndex, scope, self.zone)
        return self._open((generation(db), scope), create, lambda it: it.catch_up(db), locks)

    def _held_corpora(
        self, request: Request, scopes: set[str], kinds: int, thorough: bool, locks: ExitStack
    ) -> list[Readable]:
        held_corpora: list[HeldCorpus] = []
        if request.facts:
            key = ("facts", request.audience.home, request.audience.reader)
            create = partial(HeldCorpus, self.zone)
            held_corpora.append(
                self._open(key, create, lambda held: held.stock(request.facts), locks)
            )
            held_corpora[0].scopes |= scopes
        if kinds & NOTE:
            refresh = partial(notes.MarkdownCorpus.refresh, thorough=thorough)
            for folder in notes.folders(request, self._layout):
                if os.access(folder.path, os.F_OK):
                    read = partial(notes.MarkdownCorpus, folder, self._layout, self.zone)
                    held_corpora.append(self._open(folder, read, refresh, locks))
        return [Readable(it, None, kinds, span=request.span) for it in held_corpora if it.documents]

    def _open(
        self, key: Hashable, create: Callable[[], C], update: Callable[[C], bool], locks: ExitStack
    ) -> C:
        """A corpus, locked and brought up to date."""
        with self._lock:
            corpus = cast(C | None, self._corpora.get(key))
            if corpus is None or (isinstance(corpus, HeldCorpus) and corpus.is_mostly_gaps):
                self._corpora.put(key, corpus := create())
        locks.enter_context(corpus.lock)
        changed = None
        try:
            changed = update(corpus)
        finally:
            with self._lock:
                if changed is None:  # It failed half-way, so it cannot be trusted again.
                    self._corpora.pop(key)
                elif changed:
                    self._corpora.put(key, corpus)
                    if self._embedding and isinstance(corpus, HeldCorpus):
                        self._embedding.notice(corpus)
        return corpus


def rank_unindexed(
    events: Sequence[Message | Summary], request: Request, query: Query, zone: tzinfo, limit: int
) -> Ranking:
    """Rank events that the caller has checked the audience may read, with no database."""
    held = HeldCorpus(zone)
    held.stock([e for e in events if is_searchable(e) and e.id not in request.exclude])
    readable = Readable(held, None, _kind_traits(request), has_neighbours=True)
    return rank(query, [readable], limit, held_documents)


def _kind_traits(request: Request) -> int:
    kinds = KIND_TRAITS if request.kinds is None else request.kinds
    return sum(KIND_TRAITS[kind] for kind in kinds)


def _fetch(db: Connection, readable: Readable, positions: list[int]) -> Mapping[int, Document]:
    if (source := readable.source) and isinstance(readable.corpus, index.ScopeIndex):
        events = readable.corpus.events(db, positions)
        if source.senders is None and source.session is None:
            return events
        # The index has already obeyed the source. This does so again, from the events themselves.
        return {seq: e for seq, e in events.items() if source.admits(e.session, _author(e))}
    documents = held_documents(readable, positions)
    if not isinstance(held := readable.corpus, notes.MarkdownCorpus):
        return documents
    found = {position: documents.get(position) for position in positions}
    return {at: p for at, p in found.items() if isinstance(p, Passage) and held.is_current(p)}


def _author(event: Message | Summary) -> str | None:
    return event.sender if isinstance(event, Message) and event.role == "user" else None
