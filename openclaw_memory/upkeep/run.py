"""What a job is, and what it is given while it runs."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from typing import ParamSpec, TypeVar

from openclaw_memory.agent import Agent
from openclaw_memory.llm.adviser import Adviser
from openclaw_memory.storage import ledger

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class Run:
    agent: Agent
    adviser: Adviser
    now: datetime
    counts: Counter[str] = field(default_factory=Counter)
    """The job's report. It holds numbers only, so it can be kept whatever is forgotten."""
    unfinished: bool = False
    """Set by a job that stopped at its bound, so that the next beat carries on."""

    @property
    def today(self) -> date:
        return self.local(self.now).date()

    def local(self, time: datetime) -> datetime:
        return time.astimezone(self.agent.settings.zone)

    def week_of(self, time: datetime) -> str:
        year, week, _ = self.local(time).isocalendar()
        return f"{year}-W{week:02}"

    async def call(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await in_thread(self.agent, partial(work, *args, **kwargs))

    async def scopes(self) -> list[str]:
        def read() -> list[str]:
            with self.agent.store.database.read() as db:
                return ledger.scopes(db)

        return await self.call(read)


Step = Callable[[Run], Awaitable[None]]


@dataclass(frozen=True)
class Job:
    name: str
    """Also the name of its schedule in `[heartbeat]`."""
    shared: Step | None = None
    """Writes to the journal, so it runs once among all who share that."""
    local: Step | None = None
    """Looks after views, so it runs once in each workspace."""


async def in_thread(agent: Agent, work: Callable[[], T]) -> T:
    """Do a small piece of blocking work. Cancelling waits for it, so it never outlives a lease."""
    piece = asyncio.ensure_future(agent.call(work))
    try:
        return await asyncio.shield(piece)
    except asyncio.CancelledError:
        await asyncio.gather(piece, return_exceptions=True)
        raise
