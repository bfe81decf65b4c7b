"""What every journal event has in common."""

from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import blake2b
from secrets import token_hex

from msgspec import Struct

Clock = Callable[[], datetime]

SHORT_ID_LENGTH = 8


class BaseEvent(Struct, kw_only=True, omit_defaults=True, tag_field="type", gc=False):
    seq: int = 0
    """Its place in its scope's stream, counted from 1. The journal sets it."""
    id: str
    """Sixteen hex digits, from `event_id` or `random_id`."""
    scope: str
    at: datetime
    session: str = ""
    cites: tuple[str, ...] = ()
    """The events of this scope that it was derived from. Erasing any of them erases it too."""


def event_id(scope: str, *source: str) -> str:
    """The same id for the same source, which is how a repeat or a forgotten event is recognised."""
    return blake2b("\0".join((scope, *source)).encode(), digest_size=8).hexdigest()


def random_id() -> str:
    return token_hex(8)


def short_id(id: str) -> str:
    """The form shown to people and models. Whatever takes an id takes this too."""
    return id[:SHORT_ID_LENGTH]


def system_clock() -> datetime:
    return datetime.now(UTC)
