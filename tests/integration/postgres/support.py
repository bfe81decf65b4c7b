import asyncio
import sqlite3
from contextlib import closing, suppress

from openclaw_memory import Unavailable
from tests.support import files_holding

ANAS = "person:telegram:42"
LOCKER, QUESTION = "My locker code is zanzibar", "what is my locker code?"


async def eventually(check, seconds=30):
    async with asyncio.timeout(seconds):
        while not (await result if asyncio.iscoroutine(result := check()) else result):
            await asyncio.sleep(0.05)


async def flushed(memory):
    with suppress(Unavailable):
        await memory.flush()
        return True
    return False


async def tell(memory, chat, text, **fields):
    assert memory.record(chat, text, **fields)
    await memory.flush()


def is_clean(memory, text):
    with suppress(FileNotFoundError):  # A folder went while we looked; look again.
        return not files_holding(memory.workspace, text)
    return False


def served(memory):
    with closing(sqlite3.connect(memory.workspace / ".openclaw/memory/memory.db")) as db:
        return {scope for (scope,) in db.execute("SELECT scope FROM scopes")}
