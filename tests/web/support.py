import asyncio
import inspect

from openclaw_memory.core.records.events import Activity, Message
from openclaw_memory.journal.protocol import read_all
from tests.support import agent_of, parts


async def journal(memory, agent="main"):
    """Every message in its newest version, and every error, scope by scope."""
    await memory.flush()
    stored = parts(agent_of(memory, agent)).store.journal
    events = (e for scope in sorted(stored.changes(None)[0]) for e in read_all(stored, scope))
    kept = (
        e
        for e in events
        if isinstance(e, Message) or (isinstance(e, Activity) and e.kind == "error")
    )
    return list({event.id: event for event in kept}.values())


async def turns(memory):
    return [(event.role, event.text) for event in await journal(memory)]


async def turns_are(memory, *expected):
    return await turns(memory) == list(expected)


async def until(condition, seconds=60, pause=0.01):
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := (await value if inspect.isawaitable(value) else value):
                return value
            await asyncio.sleep(pause)
