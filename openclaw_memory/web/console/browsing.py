"""What one agent holds, shaped for the console. Every function blocks."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from openclaw_memory.core.errors import NotFound
from openclaw_memory.core.records.chat import AGENT_SCOPE, PERSON, ROOM
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import CONSENT_SCOPE, Fact
from openclaw_memory.core.records.results import Hit
from openclaw_memory.facts.profile import by_priority
from openclaw_memory.operator import Holdings

Standing = Literal["active", "staged", "past"]

PAGE = 50
_STATUSES = {
    "active": ("active",),
    "staged": ("staged", "hypothesis"),
    "past": ("historical", "archived"),
}
_SHOWN_CHARS = 4000
_TURNS_FOR_A_NAME = 8


class Scope(Struct, frozen=True, kw_only=True):
    scope: str
    kind: Literal["person", "room", "other"]
    name: str
    address: str
    is_owner: bool
    messages: int
    last_at: datetime | None


def scopes(held: Holdings, containing: str, offset: int) -> dict[str, Any]:
    """People and rooms, the most lately active first."""
    wanted = containing.casefold()
    with held.events.snapshot():
        found = [
            _described(held, scope, messages)
            for scope, messages in held.events.turn_counts().items()
            if scope != CONSENT_SCOPE and (messages or held.facts.of(scope))
        ]
    found = [scope for scope in found if wanted in f"{scope.name}\n{scope.address}".casefold()]
    found.sort(key=lambda scope: -scope.last_at.timestamp() if scope.last_at else 0)
    return _page(found[offset : offset + PAGE], len(found))


def scope(held: Holdings, name: str) -> Scope:
    return _described(held, name, _count_messages(held, name))


def messages(held: Holdings, scope: str, offset: int) -> dict[str, Any]:
    with held.events.snapshot():
        turns = held.events.newest_turns(scope, PAGE, offset)
        return _page(map(_shown, turns), _count_messages(held, scope))


def facts(held: Holdings, only: str | None, standing: Standing, offset: int) -> dict[str, Any]:
    """One scope's facts, or everyone's."""
    known = held.facts
    every = (fact for name in ([only] if only else known.scopes()) for fact in known.of(name))
    found = sorted((f for f in every if f.status in _STATUSES[standing]), key=lambda f: f.updated)
    ordered = by_priority(found) if only and standing == "active" else found[::-1]
    shown = ordered[offset : offset + PAGE]
    places = {name: scope(held, name) for name in {fact.scope for fact in shown}}
    return _page(({**asdict(fact), "scope": places[fact.scope]} for fact in shown), len(ordered))


def fact_in_full(held: Holdings, fact: Fact) -> dict[str, Any]:
    """The fact, with the latest of its evidence and history."""
    known = held.facts
    return {
        "fact": fact,
        "scope": scope(held, fact.scope),
        "evidence": [_shown(message) for message in known.evidence(fact)[-PAGE:]],
        "history": known.history(fact)[-PAGE:],
    }


def located(held: Holdings, hit: Hit) -> dict[str, Any]:
    """A search result with its scope, which a line written by hand in Markdown does not have."""
    events = held.facts.events_named(hit.id)
    where = scope(held, events[0].scope) if len(events) == 1 else None
    return {**asdict(replace(hit, text=_cut(hit.text))), "scope": where}


def _count_messages(held: Holdings, scope: str) -> int:
    if (count := held.events.turn_counts(scope).get(scope)) is None:
        raise NotFound("nothing is stored for that person or room")
    return count


def _described(held: Holdings, scope: str, messages: int) -> Scope:
    turns = held.events.newest_turns(scope, _TURNS_FOR_A_NAME)
    address = scope.removeprefix(PERSON) if scope.startswith(PERSON) else scope.removeprefix(ROOM)
    kind: Literal["person", "room", "other"] = "other"
    name = "The agent itself" if scope == AGENT_SCOPE else "Unidentified chat"
    if scope.startswith(PERSON):
        kind, name = "person", next((turn.name for turn in turns if turn.name), address)
    elif scope.startswith(ROOM):
        kind, name = "room", address.partition(":")[2]
    elif turns:
        # One sender's side of a private chat that was imported, or of a chat with no id.
        sender, address = next((turn.name for turn in turns if turn.name), None), turns[0].session
        name = f"{sender}'s side of a chat" if sender else name
    return Scope(
        scope=scope,
        kind=kind,
        name=name,
        address=address,
        is_owner=scope in held.layout.owner_scopes,
        messages=messages,
        last_at=turns[0].at if turns else None,
    )


def _shown(message: Message) -> dict[str, Any]:
    return {**to_builtins(replace(message, text=_cut(message.text))), "speaker": message.speaker}


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + "…"


def _page(items: Iterable[object], total: int) -> dict[str, Any]:
    return {"items": list(items), "total": total}
