"""Which facts an audience is shown: standing in boot, or offered to recall."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, tzinfo
from threading import Lock
from typing import TypeVar, cast

from openclaw_memory.core.audience import Audience, Source
from openclaw_memory.core.records.facts import OPEN_KINDS, Alarm, Fact, Note
from openclaw_memory.facts.bearing import Statements
from openclaw_memory.facts.fold import ONE_OFF, REQUESTS
from openclaw_memory.facts.profile import by_priority
from openclaw_memory.facts.snapshots import FactSnapshot
from openclaw_memory.language import alarms
from openclaw_memory.language.deadlines import describe
from openclaw_memory.search.request import Passage

T = TypeVar("T")

_SPEAKER_PREFERENCES = 6
_ACTIVE_PASSAGES, _PAST_PASSAGES, _NOTE_PASSAGES = 1000, 300, 3000
_UNSEARCHED = ("lessons", "history", "archive/", "reports/", "checkpoints/")
"""Boot has the first. The others only quote what search finds anyway."""
_WEIGHTS = {"active": 1.0, "archived": 0.8, "historical": 0.6}
_NOTE_WEIGHT = 0.8
_caching = Lock()


def cached(known: FactSnapshot, key: object, now: datetime, compute: Callable[[], T]) -> T:
    """`compute()`, kept until the facts change or one of them expires."""
    key = (key, bisect_right(known.expiries, now))
    with _caching:
        value = known.derived.get(key)
    if value is None:
        value = compute()
        with _caching:
            known.derived[key] = value
    return cast(T, value)


def in_force(known: FactSnapshot, now: datetime, session: str | None = None) -> list[Fact]:
    """The active facts. With a `session`, only those said in it or set from outside any."""
    return [fact for fact in known.active if _holds(fact, now) and in_session(fact, session)]


def open_items(facts: Iterable[Fact]) -> list[Fact]:
    """The commitments and loops that nobody has closed."""
    return [
        f for f in facts if f.kind in OPEN_KINDS and (f.status == "active" or f.reason == "cap")
    ]


def open_loops(known: FactSnapshot, source: Source, now: datetime) -> list[Fact]:
    return [
        f for f in open_items(known.facts.values()) if _holds(f, now) and _is_open_to(f, source)
    ]


def rings_next(fact: Fact, now: datetime, zone: tzinfo) -> datetime | None:
    is_set = fact.status == "active" or fact.reason == "cap"
    return (
        alarms.next_ring(fact.alarm, fact.due, now, zone)
        if is_set and fact.alarm and fact.due
        else None
    )


def timing(fact: Fact, zone: tzinfo, now: datetime | None = None) -> str:
    """When it is due or rings, if ever. Without `now`, the words never change."""
    if not fact.due:
        return ""
    if not fact.alarm:
        return f"{'was ' * bool(now and fact.due < now)}due {describe(fact.due, zone)}"
    rule = alarms.describe(fact.alarm, fact.due, zone)
    if now and fact.alarm.unit and (ring := rings_next(fact, now, zone)):
        rule += f", next {alarms.describe(Alarm(zone=fact.alarm.zone), ring, zone)}"
    return f"reminder {'was ' * bool(now and not fact.alarm.unit and fact.due <= now)}{rule}"


def wording(fact: Fact, zone: tzinfo) -> str:
    """The fact as a reader needs it: in its own words, with whatever qualifies them."""
    return "".join(qualified(fact, zone))


def qualified(fact: Fact, zone: tzinfo) -> tuple[str, str]:
    """Its words, and the remark that follows them."""
    text = fact.content
    if fact.topic == REQUESTS:
        text = f"[often asked] {text}"
    if fact.status == "historical":
        ending = "done" if fact.reason == "done" else "until"
        return f"[historical] {text}", f" ({ending} {fact.updated.astimezone(zone):%Y-%m-%d})"
    return text, f" ({timing(fact, zone)})" if fact.due else ""


def passages(
    known: FactSnapshot, source: Source, now: datetime, zone: tzinfo
) -> tuple[Passage, ...]:
    """What recall may rank."""
    facts = [fact for fact in known.facts.values() if _is_open_to(fact, source)]
    for fact in facts if source.senders else ():  # It grows: a correction may be corrected.
        later = known.facts.get(fact.superseded_by or "")
        facts += [later] if later and later.by == "operator" and later not in facts else []
    active = [fact for fact in facts if fact.status == "active" and _holds(fact, now)]
    past = [f for f in facts if f.status == "historical" or f.reason in ("cap", "stale")]
    notes = (
        it for it in known.notes if source.senders is None and not it.page.startswith(_UNSEARCHED)
    )
    offered = (*_newest(past, _PAST_PASSAGES), *_newest(active, _ACTIVE_PASSAGES))
    current = note_passages(current_notes(notes, known, source.session), zone)
    return current + tuple(_passage(fact, zone) for fact in offered)


def statements(known: FactSnapshot, now: datetime, session: str | None) -> Statements:
    """Each that is a person's own words: in force, crowded out by the cap, or only a hint."""
    facts = [f for f in known.facts.values() if f.status == "active" or f.reason == "cap"]
    said = [it for it in (*facts, *known.hinted) if it.by == "rules" and it.evidence]
    return Statements(it for it in said if _holds(it, now) and in_session(it, session))


def preferences(
    facts: Iterable[Fact], speaker: frozenset[str], zone: tzinfo
) -> tuple[Passage, ...]:
    """What a room's recall shows of the person speaking, whatever they ask."""
    own = (fact for fact in facts if fact.subject in speaker and not fact.pinned)
    lasting = (f for f in own if f.kind in ("preference", "rule", "fact") and f.importance >= 4)
    return tuple(_passage(fact, zone) for fact in by_priority(lasting)[:_SPEAKER_PREFERENCES])


def current_notes(notes: Iterable[Note], known: FactSnapshot, session: str | None) -> list[Note]:
    """Without one-off corrections, or lines that restate a fact since corrected or retired."""

    def is_current(note: Note) -> bool:
        facts = (known.fact(id) for id in note.cites)
        return not any(fact and fact.reason in ("superseded", "retired") for fact in facts)

    own = (note for note in notes if note.by != ONE_OFF and session in (None, note.session))
    return list(filter(is_current, own))


def note_passages(notes: Iterable[Note], zone: tzinfo) -> tuple[Passage, ...]:
    return tuple(
        Passage(
            id=note.id,
            kind="note",
            text=note.text,
            source=cited_as(note, zone),
            at=note.at,
            weight=_NOTE_WEIGHT,
            cites=note.cites,
            scope=note.scope,
        )
        for note in list(notes)[-_NOTE_PASSAGES:]
    )


def cited_as(note: Note, zone: tzinfo) -> str:
    if note.page.startswith("shared/"):
        return f"{note.page}.md"
    names = {"daily": str(note.at.astimezone(zone).date()), "history": "HISTORY"}
    return f"memory/{names.get(note.page, note.page)}.md"


def _newest(facts: Sequence[Fact], count: int) -> Sequence[Fact]:
    """An older fact is still found through its message, if it has one."""
    return [*(fact for fact in facts[:-count] if not fact.evidence), *facts[-count:]]


def _passage(fact: Fact, zone: tzinfo) -> Passage:
    return Passage(
        id=fact.id,
        kind="fact",
        text=wording(fact, zone),
        source=f"memory/registers/{fact.topic}.md",
        scope=fact.scope,
        at=fact.created,
        speaker=fact.speaker or fact.subject,
        weight=_WEIGHTS[fact.status],
        # A correction is no repeat of the message that it corrects, however alike they are.
        cites=() if fact.by in ("operator", "hand") else fact.evidence,
        is_historical=fact.status == "historical",
    )


def _holds(fact: Fact, now: datetime) -> bool:
    return fact.expires is None or now < fact.expires


def in_session(fact: Fact, session: str | None) -> bool:
    return session is None or fact.pinned or not {session, ""}.isdisjoint(fact.sessions)


def is_in_view(audience: Audience, fact: Fact) -> bool:
    """Whether `isolation` lets a chat see a fact of its own scope. Proposals wait for any chat."""
    return fact.status == "staged" or in_session(fact, audience.only_session)


def _is_open_to(fact: Fact, source: Source) -> bool:
    if source.senders is None:
        return in_session(fact, source.session)
    # Only a person's own words leave a room. What a tool or model wrote may draw on others'.
    return fact.subject in source.senders and fact.by in ("rules", "command")
