"""Messages between agents. They wait in the recipient's journal. Every function blocks."""

from datetime import UTC, datetime

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.core.errors import InvalidInput, Unavailable
from openclaw_memory.core.records.base import event_id, random_id
from openclaw_memory.core.records.chat import AGENT_SCOPE
from openclaw_memory.core.records.events import Activity
from openclaw_memory.runtime.agent import Agent

MAX_UNREAD = 100

_EVER = datetime.fromtimestamp(0, UTC)


def send(author: Agent, recipient: Agent, text: str, on_behalf_of: str | None) -> Activity:
    """`on_behalf_of` is a person's address. Forgetting them erases the message."""
    if not (text := sanitise(sanitise(text, author.settings), recipient.settings)):
        raise InvalidInput("the message is empty")
    if len(_unread(recipient)) >= MAX_UNREAD:
        raise Unavailable(f"{recipient.name} has {MAX_UNREAD} unread messages; try again later")
    mail = Activity(
        id=random_id(),
        scope=AGENT_SCOPE,
        at=author.clock(),
        kind="mail",
        text=text,
        sender=on_behalf_of,
        data={"from": author.name},
    )
    recipient.events.commit(AGENT_SCOPE, [mail])
    return mail


def collect(agent: Agent, limit: int) -> tuple[list[Activity], int]:
    """The oldest unread messages, which nobody else is then given, and how many still wait."""
    unread, now = _unread(agent), agent.clock()
    receipts = [
        Activity(id=_receipt(mail), scope=AGENT_SCOPE, at=now, cites=(mail.id,), kind="mail:read")
        for mail in unread[:limit]
    ]
    ours = {receipt.id for receipt in agent.events.commit(AGENT_SCOPE, receipts)}
    return [mail for mail in unread if _receipt(mail) in ours], len(unread[limit:])


def _unread(agent: Agent) -> list[Activity]:
    agent.events.sync([AGENT_SCOPE])
    received = agent.events.activities(AGENT_SCOPE, "mail", since=_EVER)
    read = agent.events.by_id(map(_receipt, received))
    return [mail for mail in received if _receipt(mail) not in read]


def _receipt(mail: Activity) -> str:
    return event_id(AGENT_SCOPE, "read", mail.id)
