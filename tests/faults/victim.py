"""A process that works on a workspace until it is killed, saying what it has done as it goes."""

import asyncio
import random
import sys
import time

from openclaw_memory import Chat, Memory

CONFIG = {"timezone": "UTC", "flash": {"max_turns": 5}}


def chat_of(marker):
    n = str(sum(marker.encode()) % 4)
    return Chat(f"s{n}", "direct" if n < "2" else "group", "main", "telegram", n, n, f"Person {n}")


def say(*words):
    print(*words, time.monotonic(), flush=True)


async def talk(memory, rng, name, spoken):
    for n in range(100_000):
        marker = f"zq{name}x{n}qz"
        form = rng.choice(["the parcel {} left today", "I prefer parcel {}", "We decided on {}."])
        assert memory.record(chat_of(marker), form.format(marker), id=marker)
        spoken.append(marker)
        say("recorded", marker)
        await asyncio.sleep(0.005)


async def tend(memory, rng, spoken):
    while True:
        await asyncio.sleep(rng.random() / 10)
        action = rng.choice(["flush", "upkeep", "forget"])
        if action == "upkeep":
            await memory.heartbeat(force=True)
        elif action == "flush" and spoken:
            last = spoken[-1]
            await memory.flush()
            say("flushed", last)
        elif spoken:
            say("forgetting", marker := spoken.pop(rng.randrange(len(spoken))))
            await memory.forget(chat=chat_of(marker), message_id=marker)
            say("forgot", marker)


async def main(workspace, name):
    rng, spoken = random.Random(name), []
    async with Memory(workspace, CONFIG) as memory:
        say("ready", "-")
        await asyncio.gather(talk(memory, rng, name, spoken), tend(memory, rng, spoken))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
