"""The PostgreSQL journal beside the file journal, and the costs that size a large deployment.

python -m benchmarks.postgres DATA [MESSAGES]
"""

import asyncio
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from statistics import median, quantiles
from timeit import repeat

from benchmarks import datasets
from openclaw_memory import Chat, Memory
from openclaw_memory.journal.postgres import PostgresJournal
from openclaw_memory.journal.postgres_schema import key
from tests.integration.postgres.server import Postgres, running_postgres

_PER_PERSON = 200
_TURNS = 500
_ERASURES = 10
_SCOPES = 1_000_000

Figures = dict[str, float]


def run(data: Path, messages: int = 100_000) -> None:
    chats = [c for name in ("locomo", "realtalk") for c in getattr(datasets, name)(data / name)]
    texts = [line.text for chat in chats for line in chat.lines]
    people = max(messages // _PER_PERSON, _ERASURES)
    with running_postgres() as server, tempfile.TemporaryDirectory() as folder:
        files = asyncio.run(_measure(Path(folder, "files"), texts, people))
        rows = asyncio.run(_measure(Path(folder, "rows"), texts, people, server))
        print(f"\n## PostgreSQL: {people:,} people, {_PER_PERSON} messages each\n")
        print("| Measure | PostgreSQL | Files | Ratio |\n|---|---|---|---|")
        for name, value in (rows | _many_scopes(server)).items():
            beside = f"{_shown(files[name])} | {value / files[name]:.2f}" if name in files else "|"
            print(f"| {name} | {_shown(value)} | {beside} |")


def _shown(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _chat(person: int) -> Chat:
    return Chat(f"dm:{person}", "direct", platform="bench", sender_id=str(person))


async def _measure(
    folder: Path, texts: list[str], people: int, server: Postgres | None = None
) -> Figures:
    url = server and server.new_database()
    config = {"journal": {"url": url}, "recall": {"deadline_ms": 10_000}}
    async with Memory(folder / "a", config) as memory:
        figures = await _ingest(memory, texts, people)
    # Measured while closed, when SQLite's write-ahead log has been folded into memory.db.
    data, messages = folder / "a/.openclaw/memory", people * _PER_PERSON
    journal = _table_bytes(server, url) if server else _bytes(data / "events")
    figures["Journal, bytes per message"] = journal / messages
    figures["Views, bytes per message"] = (_bytes(data) - _bytes(data / "events")) / messages
    async with Memory(folder / "a", config) as memory:
        figures |= await _turns(memory, texts, people, server)
        # With files, the second memory shares the first one's disk.
        async with Memory(folder / ("b" if server else "a"), config) as other:
            if server:
                figures |= await _first_contexts(other, texts, people)
            figures |= await _forgetting(memory, other)
    return figures


async def _ingest(memory: Memory, texts: list[str], people: int) -> Figures:
    began = time.perf_counter()
    for n in range(people * _PER_PERSON):
        role = "assistant" if n % 2 else "user"
        if not memory.record(_chat(n // _PER_PERSON), texts[n % len(texts)], role=role, id=str(n)):
            raise SystemExit("a message was dropped")
        if n % 1000 == 999:
            await memory.flush()
    await memory.flush()
    return {"Durable bulk ingest, messages/s": people * _PER_PERSON / (time.perf_counter() - began)}


async def _turns(memory: Memory, texts: list[str], people: int, server: Postgres | None) -> Figures:
    """A turn is a message, its context and the reply, each time for another person."""
    rng, taken = random.Random(0), []
    began, cpu, server_cpu = time.perf_counter(), time.process_time(), _server_seconds(server)
    for n in range(_TURNS):
        chat, text = _chat(rng.randrange(people)), rng.choice(texts)
        memory.record(chat, text, id=f"turn {n}")
        taken.append(await _context_ms(memory, chat, text))
        memory.record(chat, rng.choice(texts), role="assistant")
    await memory.flush()
    figures = {
        "Turns/s, one after another": _TURNS / (time.perf_counter() - began),
        "Context after a record, p50 ms": median(taken),
        "Context after a record, p95 ms": quantiles(taken, n=20)[18],
        "Our CPU per turn, ms": (time.process_time() - cpu) * 1000 / _TURNS,
    }
    if server:
        spent = _server_seconds(server) - server_cpu
        figures["The server's CPU per turn, ms"] = spent * 1000 / _TURNS
    alone = [await _context_ms(memory, _chat(0), rng.choice(texts)) for _ in range(_TURNS)]
    return figures | {"Context alone, p50 ms": median(alone)}


async def _context_ms(memory: Memory, chat: Chat, text: str) -> float:
    began = time.perf_counter()
    context = await memory.context(chat, text)
    if context.degraded or not context.recent:
        raise SystemExit("a context was degraded or empty")
    return (time.perf_counter() - began) * 1000


async def _first_contexts(memory: Memory, texts: list[str], people: int) -> Figures:
    taken = [await _context_ms(memory, _chat(n), texts[n]) for n in range(min(people, 100))]
    return {"A person's first context on a new replica, p50 ms": median(taken)}


async def _forgetting(memory: Memory, other: Memory) -> Figures:
    rng, taken, lags = random.Random(0), [], []
    for person in range(_ERASURES):
        chat, secret = _chat(person), f"zanzibar{person}x"
        other.record(chat, f"The locker opens with {secret}", id=secret)
        await other.flush()
        if not (holders := _holding(secret, [other.workspace])):
            raise SystemExit("the message never reached the disk")
        await asyncio.sleep(rng.random())  # So as not to keep step with the other's polling.
        began = time.perf_counter()
        await memory.forget(chat=chat, message_id=secret)
        taken.append((forgotten := time.perf_counter()) - began)
        while holders := _holding(secret, holders):
            await asyncio.sleep(0.05)
        lags.append(time.perf_counter() - forgotten)
    figures = {"Forgetting a message, p50 ms": median(taken) * 1000}
    if other.workspace != memory.workspace:
        figures["...until it has left an idle replica's disk, slowest ms"] = max(lags) * 1000
    return figures


def _many_scopes(server: Postgres) -> Figures:
    """The scopes are empty rows, since neither call reads an event."""
    url = server.new_database()
    with closing(PostgresJournal(url, "main")) as journal:
        journal.check_format()
        server.sql(
            url,
            "INSERT INTO openclaw_scopes (scope, agent, name) SELECT decode(md5(n::text), 'hex'), "
            "%s, 'person:bench:' || n FROM generate_series(1, %s) n",
            (key("main"), _SCOPES),
        )
        scopes, point = journal.changes(None)
        if len(scopes) != _SCOPES:
            raise SystemExit("scopes are missing")
        return {
            f"An idle poll among {_SCOPES:,} scopes, ms": _ms(lambda: journal.changes(point), 1000),
            f"Listing {_SCOPES:,} scopes, ms": _ms(lambda: journal.changes(None), 3),
        }


def _ms(call: Callable[[], object], times: int) -> float:
    return median(repeat(call, number=1, repeat=times)) * 1000


def _holding(text: str, paths: list[Path]) -> list[Path]:
    # In another process: closing a file here would release the locks that SQLite has on it.
    found = subprocess.run(["grep", "-rlsF", text, *paths], capture_output=True, text=True)
    return list(map(Path, found.stdout.splitlines()))


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _table_bytes(server: Postgres, url: str | None) -> int:
    query = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
    return int(server.sql(url, query)[0][0])


def _server_seconds(server: Postgres | None) -> float:
    """The CPU time of the server's living processes. Linux only."""
    total = 0
    for pid in server.processes() if server else ():
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            total += int(fields[11]) + int(fields[12])
    return total / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    run(Path(sys.argv[1]), *map(int, sys.argv[2:]))
