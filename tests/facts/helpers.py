from openclaw_memory.core.records.chat import scope_of
from tests.support import agent_of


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
