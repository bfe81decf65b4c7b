"""What is asked of search, and the texts other than messages that it can rank."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from openclaw_memory.core.audience import Audience
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.results import HitKind
from openclaw_memory.core.records.span import ALWAYS, Span
from openclaw_memory.search.embeddings.protocol import Embedding
from openclaw_memory.store.names import Names


class Passage(Struct, frozen=True, kw_only=True):
    """A fact, or a section of a Markdown file."""

    id: str
    kind: HitKind
    text: str
    source: str
    scope: str = ""
    """For a fact, where it was said."""
    file: str = ""
    """For a section, its file as `source` cites it, without the heading."""
    title: str = ""
    """Searched like the text, but not shown with it: a section's headings."""
    at: datetime | None = None
    speaker: str | None = None
    message_id: str | None = None
    """For a fact, the id that the latest message to state it was recorded with."""
    link: str | None = None
    weight: float = 1.0
    """Scales its score: below 1 for what is historical or archived."""
    is_historical: bool = False
    cites: tuple[str, ...] = ()
    """The messages that it came from, which a block need not repeat."""


class Request(Struct, frozen=True, kw_only=True):
    audience: Audience
    text: str
    now: datetime
    recent: Sequence[Message] = ()
    """The turns before this one, oldest first."""
    exclude: frozenset[str] = frozenset()
    """Ids of what the caller already has."""
    facts: Sequence[Passage] = ()
    """The facts that this audience may see."""
    preferences: Sequence[Passage] = ()
    """In a room, the speaker's, which belong in the recall block whatever was asked."""
    is_listed: bool = False
    """Whether the list that it asks for is given whole beside the results."""
    granted_registers: tuple[str, ...] = ()
    """Topics of the owner's registers that a sub-agent's runbook opens to it."""
    kinds: frozenset[HitKind] | None = None
    span: Span = ALWAYS
    names: Names | None = None
    """None where memory.db cannot be asked."""
    explain: bool = False
    embedding: Embedding | None = None
    """The text's vectors, which `Searcher.prepare` attaches."""
