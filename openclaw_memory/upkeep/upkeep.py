"""Upkeep, as the rest of the package sees it."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from openclaw_memory.agent import Agent
from openclaw_memory.agents import Agents
from openclaw_memory.llm.adviser import Adviser
from openclaw_memory.llm.model import Model
from openclaw_memory.records.chat import Chat
from openclaw_memory.upkeep.compress import COMPRESS
from openclaw_memory.upkeep.scheduler import Scheduler

log = logging.getLogger(__name__)

JOBS = (COMPRESS,)

_BEAT_SECONDS = 30
_OVERDUE = timedelta(days=1)


class Upkeep:
    def __init__(self, agents: Agents, model: Model | None) -> None:
        self._agents, self._model = agents, model
        self._schedulers: dict[str, Scheduler] = {}
        self._advisers: dict[str, Adviser] = {}

    async def heartbeat(self, *, force: bool = False) -> dict[str, Any]:
        """Run what is due for every agent, and report by agent and job. Never raises."""
        reports: dict[str, Any] = {}
        with self._agents.guard("heartbeat"):
            for agent in await self._beating():
                with self._agents.guard("heartbeat"):
                    for job, report in (await self._scheduler(agent).beat(force=force)).items():
                        reports.setdefault(agent.name, {})[job] = report.plain()
        return reports

    async def consolidate(self, chat: Chat) -> dict[str, Any]:
        raise NotImplementedError

    async def run(self) -> None:
        """Beat until cancelled."""
        while True:
            await self.heartbeat()
            await asyncio.sleep(_BEAT_SECONDS)

    async def overdue(self, agent: Agent) -> list[str]:
        """The jobs that should have run more than a day ago."""
        scheduler, late = self._scheduler(agent), agent.clock() - _OVERDUE
        if last := await scheduler.last_reports():
            times = {job.name: scheduler.due_at(job, last.get(job.name)) for job in JOBS}
        else:
            first = await agent.call(lambda: _first_event(agent))
            times = {job.name: scheduler.due_at(job, None) and first for job in JOBS}
        return [name for name, due_at in times.items() if due_at and due_at < late]

    async def warn_if_overdue(self) -> None:
        """Called on opening and then hourly, when nothing runs the heartbeat for the host."""
        for agent in self._agents.opened():
            if agent.settings.heartbeat.enabled and (jobs := await self.overdue(agent)):
                log.warning(
                    "upkeep of the agent %s is overdue (%s). Open Memory with heartbeat=True, "
                    "call memory.heartbeat(), or run `openclaw-memory heartbeat`.",
                    agent.name, ", ".join(jobs),
                )  # fmt: skip

    async def aclose(self) -> None:
        for adviser in self._advisers.values():
            await adviser.aclose()
        self._schedulers.clear()

    async def _beating(self) -> list[Agent]:
        wanted = self._agents.config.for_agent
        names = [name for name in await self._agents.names() if wanted(name).heartbeat.enabled]
        return [agent for name in names if (agent := self._agents.find(name))]

    def _scheduler(self, agent: Agent) -> Scheduler:
        if agent.name not in self._schedulers:
            # Agents that name the same server share what is learned of its health.
            llm = agent.settings.llm
            adviser = self._advisers.setdefault(repr(llm), Adviser(llm, self._model, agent.clock))
            self._schedulers[agent.name] = Scheduler(agent, adviser, JOBS)
        return self._schedulers[agent.name]


def _first_event(agent: Agent) -> datetime | None:
    with agent.store.database.read() as db:
        row = db.execute("SELECT at FROM events ORDER BY rowid LIMIT 1").fetchone()
    return datetime.fromtimestamp(max(row[0], 0), UTC) if row else None
