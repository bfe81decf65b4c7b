"""What one agent holds, shaped for the console. Every function blocks."""

from collections.abc import Iterable
from datetime import datetime
from sqlite3 import Connection
from typing import Any, Literal

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from openclaw_memory.core.errors import NotFound
from openclaw_memory.core.records.chat import AGENT_SCOPE, PERSON, ROOM
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import CONSENT_SCOPE, Fact
from openclaw_memory.core.records.results import Hit
from openclaw_memory.facts.selection import by_priority
from openclaw_memory.runtime.agent import Agent
from openclaw_memory.store import ledger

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


def scopes(agent: Agent, containing: str, offset: int) -> dict[str, Any]:
    """People and rooms, the most lately active first."""
    wanted = containing.casefold()
    with agent.store.database.read() as db:
        rows = db.execute("SELECT scope, messages FROM scopes").fetchall()
        found = [
            _described(agent, db, scope, messages)
            for scope, messages in rows
            if scope != CONSENT_SCOPE and (messages or agent.knowledge.facts.of(scope))
        ]
    found = [scope for scope in found if wanted in f"{scope.name}\n{scope.address}".casefold()]
    found.sort(key=lambda scope: -scope.last_at.timestamp() if scope.last_at else 0)
    return _page(found[offset : offset + PAGE], len(found))


def scope(agent: Agent, name: str) -> Scope:
    with agent.store.database.read() as db:
        return _described(agent, db, name, _count_messages(db, name))


def messages(agent: Agent, scope: str, offset: int) -> dict[str, Any]:
    with agent.store.database.read() as db:
        turns = newest_turns(db, scope, PAGE, offset)
        return _page(map(_shown, turns), _count_messages(db, scope))


def facts(agent: Agent, only: str | None, standing: Standing, offset: int) -> dict[str, Any]:
    """One scope's facts, or everyone's."""
    known = agent.knowledge.facts
    every = (fact for name in ([only] if only else known.scopes()) for fact in known.of(name))
    found = sorted((f for f in every if f.status in _STATUSES[standing]), key=lambda f: f.updated)
    ordered = by_priority(found) if only and standing == "active" else found[::-1]
    shown = ordered[offset : offset + PAGE]
    places = {name: scope(agent, name) for name in {fact.scope for fact in shown}}
    return _page(({**asdict(fact), "scope": places[fact.scope]} for fact in shown), len(ordered))


def fact_in_full(agent: Agent, fact: Fact) -> dict[str, Any]:
    """The fact, with the latest of its evidence and history."""
    known = agent.knowledge.facts
    return {
        "fact": fact,
        "scope": scope(agent, fact.scope),
        "evidence": [_shown(message) for message in known.evidence(fact)[-PAGE:]],
        "history": known.history(fact)[-PAGE:],
    }


def located(agent: Agent, hit: Hit) -> dict[str, Any]:
    """A search result with its scope, which a line written by hand in Markdown does not have."""
    events = agent.knowledge.facts.events_named(hit.id)
    where = scope(agent, events[0].scope) if len(events) == 1 else None
    return {**asdict(replace(hit, text=_cut(hit.text))), "scope": where}


def newest_turns(db: Connection, scope: str, limit: int, offset: int = 0) -> list[Message]:
    """Newest first by when they were said, since an import journals old messages late."""
    newest = (
        "SELECT rowid FROM events WHERE scope = ? AND type = 'turn' "
        "ORDER BY at DESC, seq DESC LIMIT ? OFFSET ?"
    )
    events = ledger.select(db, f"rowid IN ({newest})", scope, limit, offset)
    turns = (event for event in events if isinstance(event, Message))
    return sorted(turns, key=lambda turn: (turn.at, turn.seq), reverse=True)


def _count_messages(db: Connection, scope: str) -> int:
    row = db.execute("SELECT messages FROM scopes WHERE scope = ?", (scope,)).fetchone()
    if row is None:
        raise NotFound("nothing is stored for that person or room")
    return int(row[0])


def _described(agent: Agent, db: Connection, scope: str, messages: int) -> Scope:
    turns = newest_turns(db, scope, _TURNS_FOR_A_NAME)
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
        is_owner=scope in agent.layout.owner_scopes,
        messages=messages,
        last_at=turns[0].at if turns else None,
    )


def _shown(message: Message) -> dict[str, Any]:
    return {**to_builtins(replace(message, text=_cut(message.text))), "speaker": message.speaker}


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + "…"


def _page(items: Iterable[object], total: int) -> dict[str, Any]:
    return {"items": list(items), "total": total}
