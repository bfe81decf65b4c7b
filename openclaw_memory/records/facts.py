"""The journal's events about facts."""

from openclaw_memory.records.base import BaseEvent


class Claim(BaseEvent, kw_only=True, tag="claim"):
    """Something that one person stated in one message."""

    text: str
    sender: str | None = None


FactEvent = Claim
