from datetime import UTC, datetime

from openclaw_memory.core.records.chat import scope_of
from openclaw_memory.core.records.events import Message
from openclaw_memory.facts import gate
from tests.support import agent_of

WEDNESDAY = datetime(2026, 3, 4, 12, tzinfo=UTC)


def found_in(text, after=()):
    """What the gate finds in a message that follows these."""
    fields = {"scope": "person:telegram:42", "session": "dm:42", "role": "user", "at": WEDNESDAY}
    *earlier, message = (
        Message(id=str(n), text=said, **fields) for n, said in enumerate((*after, text))
    )
    return gate.findings(message, earlier, UTC)


def knowledge(memory, agent="main"):
    return agent_of(memory, agent).knowledge


async def say(memory, chat, *texts, **keywords):
    for text in texts:
        memory.record(chat, text, **keywords)
    await memory.flush()


def facts(memory, chat, status="active"):
    return knowledge(memory, chat.agent).facts.of(scope_of(chat), status)


def contents(memory, chat, status="active"):
    return [fact.content for fact in facts(memory, chat, status)]


async def boot(memory, chat):
    return (await memory.context(chat, "hello")).boot


def markdown(workspace):
    return {str(p.relative_to(workspace)): p.read_text() for p in sorted(workspace.rglob("*.md"))}


def without_line(text, holding):
    return "".join(line for line in text.splitlines(keepends=True) if holding not in line)
