"""Results as callers see them."""

from collections.abc import Sequence
from datetime import tzinfo

from openclaw_memory.records.base import short_id
from openclaw_memory.records.events import Message, Summary
from openclaw_memory.records.results import Hit
from openclaw_memory.search.documents import Document, kind_of
from openclaw_memory.search.ranking import Result
from openclaw_memory.search.request import Passage


def as_hit(result: Result, zone: tzinfo, text: str | None = None) -> Hit:
    """`text` is the part that is shown, if not all of it is."""
    document = result.document
    return Hit(
        id=short_id(document.id),
        kind=kind_of(document),
        text=document.text if text is None else text,
        score=round(result.score, 4),
        at=document.at,
        speaker=document.speaker,
        message_id=None if isinstance(document, Summary) else document.message_id,
        source=_citation(document, zone),
        why=result.why,
    )


def without_restatements(results: Sequence[Result]) -> list[Result]:
    """A summary is left out where a message that it stands for was found itself."""
    found = {result.document.id for result in results}
    return [
        result
        for result in results
        if not isinstance(result.document, Summary) or found.isdisjoint(result.document.cites)
    ]


def _citation(document: Document, zone: tzinfo) -> str:
    if isinstance(document, Passage):
        return document.source
    if isinstance(document, Message):
        return f"{document.scope}, {document.at.astimezone(zone).isoformat(' ')[:16]}"
    return f"{document.scope}, summary of {document.week}"
