"""Results as callers see them."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from functools import lru_cache

from msgspec.structs import replace

from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.chat import ROOM, chat_id_of, visible
from openclaw_memory.core.records.events import Message, Summary
from openclaw_memory.core.records.results import Hit
from openclaw_memory.language.analysis import term_set
from openclaw_memory.search.documents import Document, kind_of
from openclaw_memory.search.ranking import Result
from openclaw_memory.search.request import Passage
from openclaw_memory.store.names import Names

_LONGEST_COMPARED = 4000


def as_hit(
    result: Result, zone: tzinfo, text: str | None = None, names: Names | None = None
) -> Hit:
    """`text` is the part that is shown, if not all of it is."""
    document = result.document
    return Hit(
        id=short_id(document.id),
        kind=kind_of(document),
        text=document.text if text is None else text,
        score=round(result.score, 4),
        at=document.at,
        speaker=who_said(document, names),
        message_id=None if isinstance(document, Summary) else document.message_id,
        source=_citation(document, zone),
        why=result.why,
        room=where_said(document, names),
        link=None if isinstance(document, Summary) else document.link,
    )


def who_said(document: Document, names: Names | None) -> str | None:
    """Someone who was stored by their address goes by their name, once that is known."""
    if not (who := visible(document.speaker)) or not names:
        return who
    is_address = who == document.sender if isinstance(document, Message) else ":" in who
    return (is_address and names.person(who, document.scope)) or who


def where_said(document: Document, names: Names | None) -> str | None:
    """The room's name, or else its id. None outside rooms."""
    then = document.room if isinstance(document, Message) else None
    if not document.scope.startswith(ROOM):
        return then
    return (names and names.rooms.get(document.scope)) or then or chat_id_of(document.scope)


def as_evidence(message: Message, zone: tzinfo, names: Names | None = None) -> Hit:
    return as_hit(Result(message, 0, 0, None, {}), zone, names=names)


def restatements_last(results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    """The results that say something of their own, and those that only restate one of them.

    A message stands in for the facts and notes drawn from it, at the best of their places. A fact
    that no longer holds stands in for its message instead. A summary of what was found is dropped.
    """
    messages = {r.document.id: r for r in results if isinstance(r.document, Message)}
    by_time = {r.document.at: r for r in messages.values()}
    first: dict[str, Result] = {}
    rest: list[Result] = []
    outdated: set[str] = set()
    for result in results:
        it = result.document
        if isinstance(it, Summary) and not messages.keys().isdisjoint(it.cites):
            continue
        if isinstance(it, Passage) and it.cites:
            sources = [messages[id] for id in it.cites if id in messages]
            origin = sources[0] if sources else by_time.get(it.at)
            if it.kind == "fact" and it.weight < 1:
                outdated.update(s.document.id for s in sources if _restates(s.document, it))
            elif origin and _restates(it, origin.document):
                rest.append(result)
                result = replace(origin, score=result.score, why=result.why)
        first.setdefault(result.document.id, result)
    rest += [first.pop(id) for id in sorted(outdated) if id in first]
    return list(first.values()), rest


def _restates(document: Document, other: Document) -> bool:
    if len(document.text) > _LONGEST_COMPARED or len(other.text) > _LONGEST_COMPARED:
        return False
    if document.text == other.text:
        return True
    return term_set(document.text) - term_set(other.text) <= term_set(other.speaker or "")


def local_minute(at: datetime, zone: tzinfo) -> str:
    """`2026-03-04 12:00`"""
    return _minute(at.timestamp() // 60, zone)


@lru_cache(maxsize=2048)
def _minute(number: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(number * 60, zone).isoformat(" ")[:16]


def _citation(document: Document, zone: tzinfo) -> str:
    if isinstance(document, Passage):
        return document.source
    if isinstance(document, Message):
        remark = ", forwarded" if document.quoted else ""
        return f"{document.scope}, {local_minute(document.at, zone)}{remark}"
    return f"{document.scope}, summary of {document.week}"
