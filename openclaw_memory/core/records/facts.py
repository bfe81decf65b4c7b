"""Facts, and the journal's events from which they and our Markdown are derived."""

from datetime import date, datetime, time
from typing import Literal

from msgspec import Struct

from openclaw_memory.core.records.base import BaseEvent

CONSENT_SCOPE = "consent"
"""Holds opt-outs and blocks. They belong to no person's scope, so they outlast forgetting."""

Kind = Literal["preference", "rule", "fact", "decision", "commitment", "open_loop"]
"""A `rule` says how the bot should behave. Every other kind is about the person."""
Remark = Literal["request", "one_off", "done"]
"""Not facts: a request that may recur, a correction for this once, and a task reported done."""
Status = Literal["active", "historical", "archived", "staged", "hypothesis"]
"""A forgotten fact has no status, since nothing is left of it but ids in a tombstone."""
Action = Literal[
    "pin", "unpin", "verify", "promote", "demote", "archive", "expire", "retire", "done",
    "restore", "merge",
]  # fmt: skip

Order = Literal["cancel", "drop", "move", "name", "snooze"]
"""What is asked of a reminder that is already set. `drop` applies to any open loop."""

OPEN_KINDS = ("commitment", "open_loop")
REMARKS = ("request", "one_off", "done")
FLOOR = 0.42
"""A statement that scores less is no fact. It is only a hint, which recall may follow."""
ZONE_SLOT = "time zone"
_TITLE_CHARS = 60


class Alarm(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Makes a commitment a reminder that was asked for. It first rings when that is `due`."""

    unit: Literal["", "minute", "day", "week", "month", "year"] = ""
    """What it repeats by, if it does."""
    every: int = 1
    weekdays: tuple[int, ...] = ()
    day: int = 0
    """Of the month or, with `weekdays`, which of them in the month. The last is -1."""
    times: tuple[time, ...] = ()
    until: datetime | None = None
    zone: str = ""
    """Unless it is the agent's."""


class Claim(BaseEvent, kw_only=True, tag="claim"):
    """Something that was stated once. Claims that say the same thing make one fact."""

    text: str
    kind: Kind | Remark = "fact"
    sender: str | None = None
    name: str | None = None
    by: str = "rules"
    """`rules`, `tool`, `command`, `operator`, `hand`, or the name of a model."""
    status: Status = "active"
    importance: int = 3
    confidence: float = 0.8
    slot: str | None = None
    """What it gives the value of, where a person has only one: `call me`, `time zone`."""
    verbatim: bool = False
    """It is a slice of the message that it cites, and counts only while that holds."""
    correction: bool = False
    replaces: str | None = None
    """A claim of the fact that it supersedes."""
    topic: str | None = None
    due: datetime | None = None
    expires: datetime | None = None
    score: float | None = None
    """How lasting it is, from 0 to 1. None if it is kept whatever it says."""
    subjects: tuple[str, ...] = ()
    about: str | None = None
    """The name of the other person, pet or project that it is about."""
    keys: tuple[str, ...] = ()
    """Other words of requests that it bears on. They are searched, and never shown."""
    change: bool = False
    """It seems to tell of an end or a new value."""
    follows: bool = False
    """It goes on from the sender's message before it."""
    retracts: str | None = None
    """The message whose statements it takes back."""
    reader: str = ""
    """The encoder or model that scored it, if one did."""
    rereads: str | None = None
    """The claim whose place it takes, and whose id its fact keeps."""
    alarm: Alarm | None = None
    order: Order | None = None
    """With the kind `done`: what it asks in place of that."""

    @property
    def is_only_a_hint(self) -> bool:
        """Whatever else was said: it makes no fact and alters none, but one that it rereads."""
        acts = self.change or self.correction or self.retracts or self.replaces or self.alarm
        return self.score is not None and self.score < FLOOR and not acts and self.kind != "done"


class Mark(BaseEvent, kw_only=True, tag="mark"):
    """A change to the standing of a fact, a note, or the message that it cites. It has no text."""

    action: Action
    targets: tuple[str, ...]
    """The note, or some of the fact's claims: it applies as long as any of them is left."""
    by: str
    into: str | None = None
    """For a merge: a claim of the fact that takes its place."""


class Note(BaseEvent, kw_only=True, tag="note"):
    """One line of a generated page, such as a daily note or HISTORY.md."""

    page: str
    text: str
    by: str
    section: str = ""
    sender: str | None = None
    replaces: str | None = None
    weight: float = 0
    """For a line of HISTORY.md: how much it matters, from 0 to 1."""


class Filed(BaseEvent, kw_only=True, tag="filed"):
    """The daily notes from before this day now belong in the archive."""

    before: date


class Consent(BaseEvent, kw_only=True, tag="consent"):
    """A person opted out or back in, or a moderator blocked or unblocked them in a room."""

    who: str
    """A hash of their address and, for a block, of the room."""
    allowed: bool


FactEvent = Claim | Mark | Note | Filed | Consent


class Fact(Struct, frozen=True, kw_only=True):
    """What is known, as it stands after every claim and change so far."""

    id: str
    scope: str
    kind: Kind
    content: str
    subject: str | None
    speaker: str | None
    topic: str
    importance: int
    confidence: float
    status: Status
    by: str
    created: datetime
    updated: datetime
    last_verified: datetime
    evidence: tuple[str, ...]
    """The ids of the messages that it came from."""
    claims: tuple[str, ...]
    sessions: tuple[str, ...]
    seq: int = 0
    """Its first claim's place in the journal."""
    reason: str | None = None
    """Why it is not active: superseded, done, expired, retired, merged, cap or stale."""
    pinned: bool = False
    working: bool = True
    """False once it is demoted from MEMORY.md and boot. Its register and recall still have it."""
    correction: bool = False
    due: datetime | None = None
    expires: datetime | None = None
    supersedes: bool = False
    superseded_by: str | None = None
    score: float = 1.0
    subjects: tuple[str, ...] = ()
    about: str | None = None
    keys: tuple[str, ...] = ()
    change: bool = False
    follows: bool = False
    alarm: Alarm | None = None
    closed_by: str | None = None
    """The message that reported it done, or cancelled it."""
    ended_seq: int = 0
    """The place in the journal of the event that last ended it."""

    @property
    def title(self) -> str:
        if len(self.content) <= _TITLE_CHARS:
            return self.content
        return self.content[:_TITLE_CHARS].rsplit(" ", 1)[0] + "…"


class Step(Struct, frozen=True):
    """One moment in a fact's history."""

    at: datetime
    action: str
    by: str
    text: str = ""
