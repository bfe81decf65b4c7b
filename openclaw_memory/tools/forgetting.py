"""Forgetting by id, message, session or person, and who may ask for it."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from openclaw_memory.core.audience import Audience
from openclaw_memory.core.errors import InvalidInput, NotAllowed, NotFound
from openclaw_memory.core.records.base import event_id
from openclaw_memory.core.records.chat import AGENT_SCOPE, PERSON, Chat, checked_key
from openclaw_memory.core.records.events import Erased, Event, Message
from openclaw_memory.core.records.facts import Claim, Fact
from openclaw_memory.core.records.results import Forgotten
from openclaw_memory.facts.notes import is_read_by_all
from openclaw_memory.facts.selection import in_session
from openclaw_memory.facts.validation import is_id
from openclaw_memory.forgetting.erasure import MAX_ITEMS, Erasure, Reader
from openclaw_memory.journal.protocol import read_all
from openclaw_memory.runtime.agent import Agent
from openclaw_memory.runtime.agents import Agents
from openclaw_memory.search import notes
from openclaw_memory.search.request import Passage, Request
from openclaw_memory.store import ledger
from openclaw_memory.tools.definition import Call

_Choice = Callable[[Erasure], None]
_STRANGER = Reader((), lambda _: False)
"""What a chat is to every agent but its own."""
_NOT_YOURS = "in a room, only a moderator can erase what someone else said"


async def forget(
    agents: Agents,
    *,
    chat: Chat | None = None,
    id: str | None = None,
    message_id: str | None = None,
    session: bool = False,
    person: str | None = None,
    dry_run: bool = False,
) -> Forgotten:
    """A chat with no sender stands for the host, which may erase anything in that chat."""
    if sum((id is not None, message_id is not None, bool(session), person is not None)) != 1:
        raise InvalidInput("say what to forget with one of id, message_id, session and person")
    if person is not None:
        return await _forget_person(agents, checked_key("person", person), dry_run)
    if not isinstance(chat, Chat):
        raise InvalidInput("forgetting by id, message_id or session needs the chat")
    call = await Call.of(agents, chat)
    is_host = chat.sender_id is None
    if id is not None:
        choose = partial(_choose_id, call, checked_key("id", id), is_host)
    elif message_id is not None:
        choose = partial(_choose_message, call, checked_key("message_id", message_id), is_host)
    else:
        choose = partial(_choose_session, call, is_host)
    return await _erase(agents, call.agent, choose, dry_run, call)


async def forget_for(call: Call, id: str, *, dry_run: bool = False) -> Forgotten:
    """For a tool or a command, where a chat with no sender has no special powers."""
    choose = partial(_choose_id, call, id, False)
    return await _erase(call.agents, call.agent, choose, dry_run, call)


async def forget_in_room(call: Call, address: str) -> Forgotten:
    """All that one person has said in the caller's room."""

    def choose(erasure: Erasure) -> None:
        for scope in call.audience.scopes:
            erasure.add(_events_of(call.agent, scope, {address}))
            erasure.add(e for e in erasure.in_strays() if (e.scope, _author(e)) == (scope, address))

    return await _erase(call.agents, call.agent, choose, False, call)


async def forget_anywhere(
    agents: Agents, agent_name: str, id: str, *, dry_run: bool = False
) -> Forgotten:
    """The operator's: an id in any scope."""
    agent = agents.get(agent_name)

    def choose(erasure: Erasure) -> None:
        agent.store.sync()
        erasure.add_named(_only(agent.knowledge.facts.events_named(id), id))

    return await _erase(agents, agent, choose, dry_run, None)


def is_in_view(audience: Audience, fact: Fact) -> bool:
    """Whether `isolation` lets a chat see a fact of its own scope. Proposals wait for any chat."""
    return fact.status == "staged" or in_session(fact, audience.only_session)


async def _erase(
    agents: Agents,
    agent: Agent,
    choose: _Choice,
    dry_run: bool,
    call: Call | None,
    names: Sequence[str] = (),
) -> Forgotten:
    """With no `call`, it is the operator's. `names` saves listing the agents again."""
    await _settle(agent)
    erasure = _erasure(agent)
    await agent.call(partial(choose, erasure))
    await agent.call(erasure.trace)
    reader = await agent.call(partial(_reader, call)) if call else None
    reports, recipients = [], agent.settings.signals.message_agents
    with agents.holding(agent):
        for name in names or await agents.names():
            inherits = agents.config.for_agent(name).inherit_from == agent.name
            gets_mail = name in recipients or "*" in recipients
            learnt = erasure.passed_to(inherits=inherits, gets_mail=gets_mail)
            if learnt and name != agent.name and (other := agents.find(name)):
                await _settle(other)
                echoes = _erasure(other)
                await other.call(partial(echoes.trace, learnt))
                reports.append(await _run(other, echoes, dry_run, _STRANGER if call else None))
        return _together([await _run(agent, erasure, dry_run, reader), *reports])


async def _settle(agent: Agent) -> None:
    """A replica is spared every other scope: the erasure takes in those that it reaches."""
    await agent.sync([AGENT_SCOPE], and_served=True)


async def _run(agent: Agent, erasure: Erasure, dry_run: bool, reader: Reader | None) -> Forgotten:
    return await agent.call(partial(erasure.run, agent.clock(), dry_run=dry_run, reader=reader))


async def _forget_person(agents: Agents, person: str, dry_run: bool) -> Forgotten:
    if not all(person.partition(":")):
        raise InvalidInput('person must be written platform:id, as in "telegram:42"')
    reports, names = [], await agents.names()
    for name in names:
        if agent := agents.find(name):
            choose = partial(_choose_person, agent, person)
            reports.append(await _erase(agents, agent, choose, dry_run, None, names))
        elif agents.layout(name).data.exists() or agents.config.for_agent(name).journal.url:
            reason = f"the agent {name}: it is disabled; enable it and forget again"
            reports.append(Forgotten(erased={}, remaining=[reason]))
    return _together(reports)


def _choose_person(agent: Agent, person: str, erasure: Erasure) -> None:
    # Not every owner: they may be several people, and erasing cannot be undone.
    joined = (ids for ids in agent.settings.identities.values() if person in ids)
    addresses = set(next(joined, (person,)))
    scopes = {PERSON + address for address in addresses}
    spoken_in = scopes.union(*map(agent.store.journal.scopes_of, addresses))
    spoken_in.update(e.scope for e in erasure.in_strays() if _author(e) in addresses)
    theirs = scopes | {scope for scope in spoken_in if scope.startswith("session:direct:")}
    for scope in spoken_in:
        erasure.add(_events_of(agent, scope, None if scope in theirs else addresses))
    erasure.add(e for e in erasure.in_strays() if e.scope in theirs or _author(e) in addresses)
    for scope in sorted(scopes):
        erasure.add_notes_about(scope)
    if scopes & (owners := agent.layout.owner_scopes):
        others = sorted(scope.removeprefix(PERSON) for scope in owners - scopes)
        erasure.remaining += (
            f"{other}: another owner id, to be forgotten apart" for other in others
        )


def _reader(call: Call) -> Reader:
    agent, audience = call.agent, call.audience
    with agent.store.database.read() as db:
        sources = {source.scope: source for source in ledger.sources(db, audience)}

    def is_visible(event: Event) -> bool:
        if event.scope == AGENT_SCOPE:
            return is_read_by_all(event)
        if isinstance(event, Claim) and event.scope in audience.scopes:
            fact = agent.knowledge.snapshots.known(audience.scopes).fact(event.id)
            if fact and is_in_view(audience, fact):
                return True
        is_reply = isinstance(event, Message) and event.role != "user"
        source = sources.get(event.scope)
        return bool(source and source.admits(event.session, None if is_reply else _author(event)))

    return Reader(audience.scopes, is_visible)


def _choose_id(call: Call, id: str, is_host: bool, erasure: Erasure) -> None:
    agent, audience = call.agent, call.audience
    events = list(filter(_reader(call).may_read, agent.knowledge.facts.events_named(id)))
    if not events and (source := _hand_written(call, id)):
        erasure.remaining.append(f"{source}: written by hand, so only editing the file removes it")
        return
    event = _only(events, id)
    is_own_chat = is_host and event.scope in audience.scopes
    if not (is_own_chat or audience.may_change(event.scope, _author(event))):
        raise NotAllowed(
            "only the owner can erase that" if event.scope == AGENT_SCOPE else _NOT_YOURS
        )
    erasure.add_named(event)


def _hand_written(call: Call, id: str) -> str | None:
    """The file that a passage with this id is in, among those that the chat may search."""
    agent = call.agent
    request = Request(audience=call.audience, text="", now=agent.clock())
    for folder in notes.folders(request, agent.layout) if is_id(id) else ():
        found = notes.MarkdownCorpus(folder, agent.layout, agent.settings.zone)
        found.refresh(thorough=True)
        for passage in found.documents.values():
            if isinstance(passage, Passage) and passage.id.startswith(id):
                return passage.source
    return None


def _choose_message(call: Call, message_id: str, is_host: bool, erasure: Erasure) -> None:
    home = call.audience.home
    id = event_id(home, message_id)
    with call.agent.store.database.read() as db:
        found = list(ledger.by_id(db, [id]).values())
        # An imported message may have an event id of its own.
        found = found or ledger.select(
            db,
            "scope = ? AND type = 'turn' AND json_extract(CAST(body AS TEXT), '$.message_id') = ?",
            home,
            message_id,
        )
    if not (is_host or all(call.audience.may_change(e.scope, _author(e)) for e in found)):
        raise NotAllowed(_NOT_YOURS)
    erasure.add(found)
    erasure.add_unseen(home, id)


def _choose_session(call: Call, is_host: bool, erasure: Erasure) -> None:
    audience = call.audience
    with call.agent.store.database.read() as db:
        events = ledger.select(
            db, "scope = ? AND session = ?", audience.home, call.chat.session_key
        )
    key, ids = (audience.home, call.chat.session_key), {event.id for event in events}
    events += (e for e in erasure.in_strays() if (e.scope, e.session) == key and e.id not in ids)
    own = [e for e in events if is_host or audience.may_change(e.scope, _author(e))]
    erasure.add(own)
    if others := sum(isinstance(e, Message) for e in events) - sum(
        isinstance(e, Message) for e in own
    ):
        erasure.remaining.append(f"{others} messages of other people: {_NOT_YOURS}")


def _only(events: Sequence[Event], id: str) -> Event:
    if not events:
        raise NotFound(
            f"nothing stored here has the id {id[:40]!r}; use an id that recall or search showed"
        )
    if len(events) > 1:
        raise InvalidInput(f"that id is ambiguous; use one of {', '.join(e.id for e in events)}")
    return events[0]


def _events_of(agent: Agent, scope: str, authors: set[str] | None) -> list[Event]:
    events = (e for e in read_all(agent.store.journal, scope) if not isinstance(e, Erased))
    return [event for event in events if authors is None or _author(event) in authors]


def _author(event: Event) -> str | None:
    """Who wrote it or, for the bot's words, who was being answered."""
    sender: str | None = getattr(event, "sender", None)
    return sender


def _erasure(agent: Agent) -> Erasure:
    return Erasure(agent.store, agent.knowledge.snapshots, agent.settings)


def _together(reports: Sequence[Forgotten]) -> Forgotten:
    erased = sum((Counter(report.erased) for report in reports), Counter[str]())
    remaining = dict.fromkeys(line for report in reports for line in report.remaining)
    items = {(item.place, item.id): item for report in reports for item in report.items}
    listed = sorted(items.values(), key=lambda item: item.at)[:MAX_ITEMS]
    return Forgotten(erased=dict(erased), remaining=list(remaining), items=listed)
