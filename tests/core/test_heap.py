"""Forgotten text stays in no object of the process."""

import asyncio
import gc
from secrets import token_bytes

import pytest

from tests.support import OWNER, group

ROOM = group("-1", "1", "Olga")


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


async def tell(memory, chat, reversed_word):
    memory.record(chat, "I love jazz")
    memory.record(chat, f"I love {reversed_word[::-1]} tea", id="1")
    memory.record(chat, f"Noted, {reversed_word[::-1]} tea.", role="assistant")
    await memory.flush()


async def use(memory, chat):
    await memory.context(chat, "which tea do I love?")
    assert await memory.search(chat, "tea")


@pytest.mark.parametrize("chat", [OWNER, ROOM])
@pytest.mark.parametrize("how", ["here", "elsewhere", "closing"])
async def test_no_cache_keeps_it(open_memory, chat, how):
    memory, word = await open_memory(owners=["telegram:1"]), a_word()
    await tell(memory, chat, word)
    await use(memory, chat)
    assert holders(word)
    if how == "closing":
        await memory.close()
    else:
        other = memory if how == "here" else await open_memory(owners=["telegram:1"])
        await other.forget(chat=chat, message_id="1")
    for _ in range(10 if how == "elsewhere" else 2):
        await asyncio.sleep(0.05)
        if not (found := holders(word)):
            break
    assert not found
