"""python -m tests.core.heap FOLDER

Prints what still holds a forgotten word, in each case. It is a process of its own because each
look walks every object, and pytest's process has millions.
"""

import asyncio
import gc
import json
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from secrets import token_bytes

from openclaw_memory import Memory
from tests.support import OWNER, group

CHATS = {"direct": OWNER, "room": group("-1", "1", "Olga"), "hint": OWNER}
WAYS = ("here", "elsewhere", "closing")
CONFIG = {"timezone": "UTC", "owners": ["telegram:1"], "recall": {"deadline_ms": 30_000}}


def holders(reversed_word):
    """The types of what refers to the word, which is given backwards so as not to be among them."""
    gc.collect()
    waiting, seen, found = gc.get_objects(), set(), []
    while waiting:
        if id(it := waiting.pop()) in seen:
            continue
        seen.add(id(it))
        parts = gc.get_referents(it)
        if type(it) is dict:
            parts += list(it)
        parts += (getattr(it, name, None) for name in _fields(type(it)))
        for part in parts:
            if type(part) is str or type(part) is bytes:
                word = reversed_word if type(part) is str else reversed_word.encode()
                if word in part[::-1].lower():
                    found.append(type(it).__name__)
            elif not gc.is_tracked(part):
                waiting.append(part)
    return found


def _fields(kind):
    """The collector does not look inside a struct that is exempt from it."""
    fields = kind.__dict__.get("__struct_fields__")
    return fields if isinstance(fields, tuple) else ()


def a_word():
    return "".join("bdfgkmpqvxz"[byte % 11] for byte in token_bytes(12))


async def tell(memory, chat, opening, reversed_word):
    memory.record(chat, "I love jazz")
    memory.record(chat, f"{opening} {reversed_word[::-1]} tea", id="1")
    memory.record(chat, f"Noted, {reversed_word[::-1]} tea.", role="assistant")
    await memory.flush()


async def use(memory, chat):
    await memory.context(chat, "which tea do I love?")
    assert await memory.search(chat, "tea")


async def left_after(workspace, name, how):
    chat = CHATS[name]
    async with Memory(workspace, CONFIG) as memory, AsyncExitStack() as stack:
        await tell(memory, chat, "I am trying" if name == "hint" else "I love", word := a_word())
        await use(memory, chat)
        assert holders(word)
        other = memory
        if how == "closing":
            await memory.close()
        else:
            if how == "elsewhere":
                other = await stack.enter_async_context(Memory(workspace, CONFIG))
            await other.forget(chat=chat, message_id="1")
        for _ in range(10 if how == "elsewhere" else 2):
            await asyncio.sleep(0.05)
            if not (found := holders(word)):
                break
        assert not memory.guard.failures and not other.guard.failures
        return found


async def main(folder):
    cases = {f"{name} {how}": (name, how) for name in CHATS for how in WAYS}
    return {name: await left_after(folder / name, *case) for name, case in cases.items()}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(Path(sys.argv[1])))))
