"""Messages, summaries and passages in the form that the index keeps."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.core.cache import clear_on_forgetting
from openclaw_memory.core.records.events import Event, Message, Summary
from openclaw_memory.core.records.parts import own_text
from openclaw_memory.core.records.results import HitKind
from openclaw_memory.language import cues, hollow
from openclaw_memory.language.analysis import terms, terms_of_chunk
from openclaw_memory.language.dates import HINT_TERMS, Meant, days_meant
from openclaw_memory.search.postings import (
    ABOUT_SELF,
    IN_QUESTION,
    POSITION_SHIFT,
    Postings,
)
from openclaw_memory.search.request import Passage

Document = Message | Summary | Passage

# A document's traits are the cues of its statements, ASKS if it holds a question, and these.
HOLLOW, ENDS_ASKING, BOT, MESSAGE, SUMMARY, FACT, NOTE = (1 << n for n in range(7, 14))
DATED, NEEDS_ITS_DATE = 1 << 14, 1 << 15
"""It speaks of some days; and of one in such words as "tomorrow"."""
KIND_TRAITS: dict[HitKind, int] = {
    "message": MESSAGE,
    "summary": SUMMARY,
    "fact": FACT,
    "note": NOTE,
}

ALL_KINDS = MESSAGE | SUMMARY | FACT | NOTE

_PLAIN_QUESTION_WORDS = 15
_LONGEST_KEPT = 600
_days_in_part = lru_cache(maxsize=2048)(days_meant)
clear_on_forgetting(_days_in_part.cache_clear)

SPEAKER_MARK = "@"
"""Starts the terms of a speaker's name, which are indexed with all that they say."""
DAY_MARK, WEEK_MARK = "#", "~"
"""Start the number of a day that a message speaks of, by itself or as one of several."""

ROW = np.dtype(
    [
        ("position", "<u4"),
        ("length", "<u2"),
        ("traits", "<u2"),
        ("at", "<f8"),
        ("session", "<i8"),
        ("author", "<i8"),
        ("id", "<i8"),
        ("answers", "<i8"),
    ]
)
Rows = NDArray[np.void]


class Batch(NamedTuple):
    rows: Rows
    postings: Postings


def is_searchable(event: Event) -> TypeGuard[Message | Summary]:
    """Tool calls and results are not: they are untrusted."""
    return isinstance(event, Summary) or (isinstance(event, Message) and event.role != "tool")


def kind_of(document: Document) -> HitKind:
    if isinstance(document, Message):
        return "message"
    return document.kind if isinstance(document, Passage) else "summary"


def days_of(message: Message, zone: tzinfo, part: str | None = None) -> list[Meant]:
    """The days that it speaks of. Not those in others' words, said we know not when.

    The dates in the bot's long answers are seldom anyone's plans.
    """
    if message.quoted or (message.role != "user" and len(message.text) > hollow.LONGEST):
        return []
    read = _days_in_part if part and len(part) <= _LONGEST_KEPT else days_meant
    return read(own_text(part or message.text), message.at.astimezone(zone).date())


def is_a_relative_day(it: Meant) -> bool:
    (first, end), *others = it.readings
    return it.is_relative and not others and (end - first).days == 1


def is_hollow(reply: Message, zone: tzinfo, its_terms: list[str] | None = None) -> bool:
    return hollow.is_hollow(reply.text, reply.at.astimezone(zone).date(), its_terms)


def fingerprint(key: str) -> int:
    """Stands for a session, a sender or a message in a row."""
    return int.from_bytes(blake2b(key.encode(), digest_size=8).digest(), signed=True)


def analyse(documents: Iterable[tuple[int, Document]], zone: tzinfo) -> Batch:
    """Index documents, each at its position. Positions must rise."""
    rows = []
    found: list[str] = []
    uses: list[int] = []
    ends = [0]
    for position, document in documents:
        start, traits, last, seen = len(found), 0, 0, 0
        for chunks, last in cues.sentences(_searchable_text(document)):
            found += chain.from_iterable(map(terms_of_chunk, chunks))
            ends.append(len(found))
            asks = last & cues.ASKS
            # A long question tells something too: "I'm moving to Porto in May, so what should…?"
            told = last if not asks or len(chunks) > _PLAIN_QUESTION_WORDS else 0
            use = (IN_QUESTION if asks else 0) | (ABOUT_SELF if told & cues.SELF else 0)
            uses.append(position << POSITION_SHIFT | use)
            traits, seen = traits | told | asks, seen | last
        if last & cues.ASKS:
            traits |= ENDS_ASKING
        length, marks = len(found) - start, _speaker_terms(_name(document))
        if isinstance(document, Message):
            if document.role != "user" and is_hollow(document, zone, found[start:]):
                traits |= HOLLOW
            elif seen & cues.NUMBER or not HINT_TERMS.isdisjoint(found[start:]):
                marks += _day_terms(meant := days_of(document, zone))
                traits |= DATED * bool(meant) | NEEDS_ITS_DATE * any(map(is_a_relative_day, meant))
        rows.append(_row(position, document, length, traits))
        if marks:
            found += marks
            ends.append(len(found))
            uses.append(position << POSITION_SHIFT)
    entries = np.repeat(np.array(uses, np.uint32), np.diff(ends))
    return Batch(np.array(rows, ROW), Postings.of(found, entries))


def _row(position: int, document: Document, length: int, traits: int) -> tuple[float, ...]:
    traits |= KIND_TRAITS[kind_of(document)]
    author = id = answers = 0
    if isinstance(document, Message):
        id = fingerprint(document.id)
        answers = fingerprint(document.reply_to) if document.reply_to else 0
        if document.role != "user":
            traits |= BOT
        elif document.sender:
            author = fingerprint(document.sender)
        if document.quoted:
            traits &= ~cues.SELF
    session = 0 if isinstance(document, Passage) else fingerprint(document.session)
    at = document.at.timestamp() if document.at else 0
    return position, min(length, 0xFFFF), traits, at, session, author, id, answers


def _searchable_text(document: Document) -> str:
    if isinstance(document, Passage) and document.title:
        return f"{document.title}\n{document.text}"
    return document.text


def _name(document: Document) -> str | None:
    if isinstance(document, Message):
        return document.name if document.role == "user" else None
    return None if document.speaker in ("user", "assistant") else document.speaker


def _speaker_terms(name: str | None) -> list[str]:
    return [SPEAKER_MARK + term for term in terms(name[:80])] if name else []


def _day_terms(meant: Iterable[Meant]) -> Iterator[str]:
    for first, end in chain.from_iterable(it.readings for it in meant):
        mark = DAY_MARK if (end - first).days == 1 else WEEK_MARK
        yield from (f"{mark}{day}" for day in range(first.toordinal(), end.toordinal()))
