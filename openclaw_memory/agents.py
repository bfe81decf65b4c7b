"""The agents of a workspace, each opened when it is first needed."""

import asyncio
from contextlib import closing
from pathlib import Path
from threading import RLock

from openclaw_memory.agent import Agent
from openclaw_memory.config.loading import Config
from openclaw_memory.errors import ConfigError, InvalidInput, NotAllowed, Unavailable
from openclaw_memory.guard import Guard
from openclaw_memory.journal.opening import open_journal, stored_agents
from openclaw_memory.knowledge.knowledge import Knowledge
from openclaw_memory.layout import Layout
from openclaw_memory.records.base import Clock
from openclaw_memory.records.chat import checked_key

MAX_AGENTS = 256


class Agents:
    def __init__(self, root: Path, config: Config, clock: Clock, guard: Guard) -> None:
        self.root, self.config, self.clock, self.guard = root, config, clock, guard
        self.closed = False
        self._open: dict[str, Agent] = {}
        self._lock = RLock()
        owners: dict[Path, str] = {}
        for name in ("main", *config.agents):
            if (other := owners.setdefault(self.layout(name).workspace.resolve(), name)) != name:
                raise ConfigError(f"agents.{name}.workspace is also the workspace of {other}")

    def layout(self, name: str) -> Layout:
        return Layout.of(self.root, name, self.config.for_agent(name))

    def find(self, name: str) -> Agent | None:
        """None if the agent is disabled."""
        if agent := self._open.get(name):
            return agent
        settings = self.config.for_agent(checked_key("agent", name))
        if not settings.enabled:
            return None
        with self._lock:
            if self.closed:
                raise Unavailable("this Memory is closed")
            if name not in self._open:
                if len(self._open) >= MAX_AGENTS:
                    raise InvalidInput(f"one process serves at most {MAX_AGENTS} agents")
                agent = Agent(
                    self.layout(name),
                    settings,
                    self.clock,
                    self.guard,
                    inherited=lambda: self._knowledge_of(settings.inherit_from),
                )
                agent.start()
                self._open[name] = agent
            return self._open[name]

    def get(self, name: str) -> Agent:
        if agent := self.find(name):
            return agent
        raise NotAllowed(f"memory is disabled for the agent {name!r}; see `enabled` in the config")

    def opened(self) -> list[Agent]:
        return list(self._open.values())

    async def names(self) -> list[str]:
        """Every agent that is configured, open or has stored something, disabled ones too."""
        main = self.layout("main"), self.config.for_agent("main")
        stored = await asyncio.to_thread(stored_agents, *main)
        return list(dict.fromkeys(["main", *sorted({*self.config.agents, *self._open, *stored})]))

    async def all(self) -> list[Agent]:
        return [agent for name in await self.names() if (agent := self.find(name))]

    async def check_formats(self) -> None:
        """Refuse, before anything is touched, a workspace that a later version wrote."""
        for name in ("main", *self.config.agents):
            if (settings := self.config.for_agent(name)).enabled:
                with closing(open_journal(self.layout(name), settings)) as journal:
                    await asyncio.to_thread(journal.check_format)

    async def close(self) -> None:
        with self._lock:
            self.closed = True
        await asyncio.gather(*(agent.close() for agent in self.opened()))
        self._open.clear()

    def _knowledge_of(self, name: str | None) -> Knowledge | None:
        agent = self.find(name) if name else None
        return agent.knowledge if agent else None
