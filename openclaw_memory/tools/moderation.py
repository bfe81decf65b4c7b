"""What moderators do in their room: pin, and name a member to block or forget."""

from functools import partial

from msgspec.structs import replace

from openclaw_memory.core.errors import InvalidInput, NotAllowed, NotFound
from openclaw_memory.core.records.chat import sender_of
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.facts.gate import MAX_FACT_CHARS
from openclaw_memory.facts.validation import is_id
from openclaw_memory.tools import changes
from openclaw_memory.tools.definition import Call


async def pin(call: Call, what: str) -> Fact:
    """Pin a fact or a message by its id, or new text. In a direct chat anyone may."""
    if call.audience.is_room:
        _check_moderator(call)
    if not is_id(what):
        return await changes.remember(call, what, by="command", pinned=True)
    facts, audience = call.agent.knowledge.facts, call.audience
    for event in await call.agent.call(partial(facts.events_named, what)):
        is_here = event.scope in audience.scopes and audience.only_session in (None, event.session)
        if isinstance(event, Message) and is_here:
            remember = partial(
                facts.remember,
                event.scope,
                event.text[:MAX_FACT_CHARS],
                by="command",
                # The bot's words are not the own words of the person whom it answered.
                sender=event.sender if event.role == "user" else None,
                name=event.speaker,
                cites=[event.id],
                pinned=True,
            )
            return await call.agent.call(remember)
    return await changes.by_command(call, what, "pin")


async def block(call: Call, who: str, *, allowed: bool) -> None:
    address, consents = await member(call, who), call.agent.knowledge.consents
    for room in call.audience.scopes:
        await call.agent.call(partial(consents.record, address, allowed=allowed, room=room))


async def member(call: Call, who: str) -> str:
    """The address of someone named by user id, mention or display name."""
    _check_moderator(call)
    if not (who := who.strip().strip("<>").lstrip("@!").partition("|")[0]):
        raise InvalidInput("say who, by their name or user id")

    members, rooms = call.agent.events.members, call.audience.scopes
    known = await call.agent.call(lambda: [it for room in rooms for it in members(room)])
    # Ids come first, since anyone can take another's id as their display name.
    found = {address for address, _ in known if f":{address}".endswith(f":{who}")}
    if not found and not _looks_like_user_id(who):
        found = {address for address, name in known if name and name.casefold() == who.casefold()}
        if not found:
            raise NotFound("nobody of that name has spoken here; use their user id")
    if len(found) > 1:
        raise InvalidInput("several people here have that name; use a user id")
    return found.pop() if found else _beside_the_sender(call, who)


def _looks_like_user_id(who: str) -> bool:
    return ":" in who or (who.isalnum() and who == who.upper() and any(map(str.isdigit, who)))


def _beside_the_sender(call: Call, who: str) -> str:
    """The address of someone who has no message here, on the moderator's platform and team."""
    if who.startswith(f"{call.chat.platform}:"):
        return who
    team = "" if ":" in who else (call.chat.sender_id or "").rpartition(":")[0]
    return sender_of(replace(call.chat, sender_id=f"{team}:{who}" if team else who)) or who


def _check_moderator(call: Call) -> None:
    if not call.audience.moderates_room:
        raise NotAllowed("that is for a moderator, in their room")
