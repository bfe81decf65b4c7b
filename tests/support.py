"""Chats and checks that many tests share."""

import json
import socket
from contextlib import suppress
from types import SimpleNamespace

from openclaw_memory import Chat
from openclaw_memory.operator import Operator


def direct(sender_id, name=None, session=None, **fields):
    fields = {"platform": "telegram", "sender_id": sender_id, "sender_name": name, **fields}
    return Chat(session or f"dm:{sender_id}", "direct", **fields)


def group(chat_id, sender_id, name=None, session=None, **fields):
    fields = {"platform": "telegram", "sender_id": sender_id, "sender_name": name, **fields}
    return Chat(session or f"room:{chat_id}", "group", chat_id=chat_id, **fields)


OWNER = direct("1", "Olga")
ANA = direct("42", "Ana")
BEN = direct("43", "Ben")


def everything_in(context):
    """All the text that a model could be shown."""
    turns, hits = (turn.text for turn in context.recent), (hit.text for hit in context.hits)
    return "\n".join([context.boot, context.recall, *turns, *hits])


def files_holding(folder, text):
    """The files under a folder whose bytes hold this text, in any case."""
    needle, found = text.lower().encode(), []
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):  # A writer may be replacing it.
            found += [path] * (needle in path.read_bytes().lower())
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def journalled(workspace, type="message"):
    """The events of one type in `main`'s journal files."""
    files = sorted(workspace.glob(".openclaw/memory/events/*/*.jsonl"))
    events = [json.loads(line) for path in files for line in path.read_bytes().splitlines()]
    return [event for event in events if event["type"] == type]


def inside(memory):
    """The private parts, for what no way in can show or cause. No other test code names them."""
    return SimpleNamespace(agents=memory._agents, upkeep=memory._upkeep)


def agent_of(memory, name="main"):
    return inside(memory).agents.get(name)


def parts(agent):
    names = ("store", "writer", "searcher", "boot")
    return SimpleNamespace(**{name: getattr(agent, f"_{name}") for name in names})


async def overview(memory, agent="main"):
    return await Operator(memory).overview(agent)


async def health(memory, agent="main"):
    return (await overview(memory, agent))["health"]


async def rebuild(memory, agent="main"):
    await Operator(memory).rebuild(agent)


async def texts(memory, chat, query, limit=50):
    """The messages that a search finds, best first."""
    return [hit.text for hit in await memory.search(chat, query, limit=limit, kinds=["message"])]
