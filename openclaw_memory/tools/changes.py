"""What a chat may write and change, and where it goes. Tools and commands share these rules."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Any, Literal

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.core.errors import NotAllowed, NotFound
from openclaw_memory.core.records.chat import AGENT_SCOPE, PERSON, is_conversation
from openclaw_memory.core.records.facts import Action, Fact, Note, Status
from openclaw_memory.facts.notes import NoteLine
from openclaw_memory.facts.roles import needs_librarian
from openclaw_memory.facts.selection import is_in_view
from openclaw_memory.language.analysis import terms
from openclaw_memory.runtime.agent import Agent
from openclaw_memory.tools.definition import Call

_TURNS_SEARCHED = 12


async def remember(call: Call, text: str, *, by: str, inferred: bool = False, **more: Any) -> Fact:
    """Store a fact for this chat. `more` is passed to `Facts.remember`."""
    scope = _home(call)
    is_staged = by == "tool" and (not is_conversation(call.chat) or defers_to_librarian(call))
    status: Status = "hypothesis" if inferred else "staged" if is_staged else "active"

    def store() -> Fact:
        _check_consent(call, scope)
        cites = _evidence(call, scope, text) if by == "tool" else ()
        return call.agent.knowledge.facts.remember(
            scope,
            text,
            by=by,
            sender=call.sender,
            name=call.chat.sender_name,
            status=status,
            session=call.chat.session_key,
            cites=cites,
            **more,
        )

    return await call.agent.call(store)


async def note(
    call: Call, target: Literal["note", "shared", "lesson"], text: str, name: str = "", *, by: str
) -> Note:
    if target == "lesson" and not (call.audience.is_owner and is_conversation(call.chat)):
        raise NotAllowed("every chat is shown the lessons, so only the owner can add one")
    if target == "shared" and is_conversation(call.chat) and not call.audience.is_owner:
        raise NotAllowed("every chat can search shared/, so only the owner and sub-agents write it")
    scope = _home(call) if target == "note" else AGENT_SCOPE
    name = sanitise(name, call.agent.settings)  # A secret must not become a file's name.
    page = {"note": "daily", "lesson": "lessons"}.get(target) or f"shared/{name or 'notes'}"

    def store() -> Note:
        _check_consent(call, scope)
        cites = _evidence(call, scope, text)
        line = NoteLine(text, cites, session=call.chat.session_key, sender=call.sender)
        if not (stored := call.agent.knowledge.notes.add(scope, page, [line], by=by)):
            raise NotFound("what this came from has been forgotten, so it was not stored")
        if scope == AGENT_SCOPE:
            call.agent.events.flush()  # These are read from their files.
        return stored[0]

    return await call.agent.call(store)


async def correct(call: Call, agent: Agent, fact: Fact, text: str) -> Fact:
    def store() -> Fact:
        _check_consent(call, fact.scope)
        said = _evidence(call, fact.scope, text) if agent is call.agent else ()
        cites = [id for id in said if id not in fact.evidence]
        is_staged = defers_to_librarian(call)
        return agent.knowledge.facts.edit(fact, text, by="tool", cites=cites, staged=is_staged)

    return await agent.call(store)


async def find(call: Call, id: str, action: Action | None = None) -> tuple[Agent, Fact]:
    """The fact with this id, if the chat may change it, or apply `action` to it."""
    audience = call.audience
    async for agent in _curated(call):
        try:
            fact = await agent.call(partial(agent.knowledge.facts.get, id))
        except NotFound:
            continue
        is_own = (
            agent is call.agent and fact.scope in audience.scopes and is_in_view(audience, fact)
        )
        if not (is_own or (fact.status == "staged" and fact.scope in _staging(call, agent))):
            continue
        if not audience.may_curate:
            if fact.pinned or action in ("pin", "promote"):
                raise NotAllowed("in a room, only a moderator can pin, approve or change a pin")
            if not audience.may_change(fact.scope, fact.subject):
                raise NotAllowed("in a room, only a moderator can change what someone else said")
        return agent, fact
    raise NotFound(f"no fact here has the id {id[:40]!r}; use one that recall or search showed")


async def by_command(call: Call, id: str, action: Action) -> Fact:
    agent, fact = await find(call, id, action)
    return await agent.call(partial(agent.knowledge.facts.change, fact, action, by="command"))


async def staged(call: Call) -> list[tuple[Agent, Fact]]:
    """The proposals that this chat may see."""
    return [
        (agent, fact)
        async for agent in _curated(call)
        for scope in _staging(call, agent)
        for fact in await agent.call(partial(agent.knowledge.facts.of, scope, "staged"))
    ]


def defers_to_librarian(call: Call) -> bool:
    return needs_librarian(call.agents.config, call.agent.name)


def _is_librarian(call: Call) -> bool:
    return call.agent.settings.knowledge.role == "librarian"


async def _curated(call: Call) -> AsyncIterator[Agent]:
    if not _is_librarian(call):
        yield call.agent
        return
    with call.agents.holding(call.agent):
        async for agent in call.agents.each():
            await agent.sync()
            yield agent


def _staging(call: Call, agent: Agent) -> tuple[str, ...]:
    audience = call.audience
    if audience.is_subagent:
        is_trusted = call.is_own and _is_librarian(call)
        return (*sorted(agent.layout.owner_scopes), AGENT_SCOPE) if is_trusted else ()
    return audience.scopes


def _home(call: Call) -> str:
    """A sub-agent or cron run writes for the person it runs for, who by default is the owner."""
    if is_conversation(call.chat):
        return call.audience.home
    if call.sender:
        return PERSON + call.sender
    return min(call.agent.layout.owner_scopes, default=AGENT_SCOPE)


def _check_consent(call: Call, scope: str) -> None:
    about = call.sender or (scope.removeprefix(PERSON) if scope.startswith(PERSON) else None)
    if call.agent.knowledge.consents.refused(scope, [about]):
        raise NotAllowed("memory is off for this person here, so nothing was stored")


def _evidence(call: Call, scope: str, text: str) -> tuple[str, ...]:
    """The speaker's recent message that has most of this text, if one has half of it."""
    turns = call.agent.events.last_turns(scope, call.chat.session_key, _TURNS_SEARCHED)
    wanted = set(terms(text)) - set(terms(call.chat.sender_name or ""))
    shares = {
        turn.id: len(wanted.intersection(terms(turn.text)))
        for turn in reversed(turns)
        if turn.role == "user" and turn.sender == call.sender
    }
    best = max(shares, key=shares.__getitem__, default=None)
    return (best,) if best and shares[best] >= max(1, len(wanted) / 2) else ()
