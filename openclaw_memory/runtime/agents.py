"""The agents of a workspace, each opened when it is needed and closed to make room."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock, Thread, current_thread
from typing import Any
from weakref import WeakKeyDictionary

from openclaw_memory.core.config.loading import Config
from openclaw_memory.core.confinement import check_reach, only_agent, reaches
from openclaw_memory.core.errors import ConfigError, NotAllowed, Unavailable
from openclaw_memory.core.guard import Guard
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.base import Clock
from openclaw_memory.core.records.chat import checked_key
from openclaw_memory.core.threads import in_thread
from openclaw_memory.facts.knowledge import Knowledge
from openclaw_memory.journal.opening import open_journal, open_registry, stored_agents
from openclaw_memory.journal.registry import Registry
from openclaw_memory.runtime.agent import Agent
from openclaw_memory.runtime.one_loop import OneLoop
from openclaw_memory.runtime.pools import Pools

MAX_AGENTS = 256
_FLUSHED_AT_ONCE = 16
"""Not all, so that a message for a further agent still finds an idle one to close."""

_User = asyncio.Task[Any] | Thread


class Agents:
    """An agent stays open for the task or thread that found it, until that finds another.

    To keep one while finding others, use `holding`. Confined work finds and lists one only.
    """

    def __init__(self, root: Path, config: Config, clock: Clock, guard: Guard) -> None:
        self.root, self.config, self.clock, self.guard = root, config, clock, guard
        self.closed, self.loop = False, OneLoop()
        self._pools = Pools()
        self._open: dict[str, Agent] = {}
        """The one that was found longest ago comes first."""
        self._last_found: WeakKeyDictionary[_User, str] = WeakKeyDictionary()
        # An heir reads these from its own threads, at any time.
        inherited = (config.for_agent(name).inherit_from for name in ("main", *config.agents))
        self._held = Counter(["main", *filter(None, inherited)])
        self._closing: set[Future[None]] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = RLock()
        self._registry: Registry | None = None
        owners: dict[Path, str] = {}
        self._folders = {Layout.of(root, n, its).workspace: n for n, its in config.agents.items()}
        for name in ("main", *config.agents):
            if (other := owners.setdefault(self.layout(name).workspace.resolve(), name)) != name:
                raise ConfigError(f"agents.{name}.workspace is also the workspace of {other}")

    def layout(self, name: str) -> Layout:
        layout = Layout.of(self.root, name, self.config.for_agent(name))
        if name not in self.config.agents and (other := self._folders.get(layout.workspace)):
            raise ConfigError(f"agents.{other}.workspace is also the workspace of {name}")
        return layout

    @property
    def registry(self) -> Registry:
        with self._lock:
            main = self.layout("main"), self.config.for_agent("main")
            self._registry = self._registry or open_registry(*main)
            return self._registry

    def find(self, name: str) -> Agent | None:
        """None if the agent is disabled."""
        check_reach(name)
        settings = self.config.for_agent(name if name in self._open else checked_key("agent", name))
        if not settings.enabled:
            return None
        with self._lock:
            if self.closed and name not in self._open:
                raise Unavailable("this Memory is closed")
            self._last_found[_user()] = name
            if name not in self._open:
                self._make_room()
                agent = Agent(
                    self.layout(name),
                    settings,
                    self.clock,
                    self.guard.for_agent(),
                    self._pools,
                    inherited=lambda: self._knowledge_of(settings.inherit_from),
                )
                agent.start()
                self._open[name] = agent
            self._open[name] = agent = self._open.pop(name)
            return agent

    def get(self, name: str) -> Agent:
        if agent := self.find(name):
            return agent
        raise NotAllowed(f"memory is disabled for the agent {name!r}; see `enabled` in the config")

    @contextmanager
    def holding(self, *agents: Agent) -> Iterator[None]:
        names = Counter(agent.name for agent in agents)
        with self._lock:
            self._held += names
        try:
            yield
        finally:
            with self._lock:
                self._held -= names

    def is_open(self, agent: Agent) -> bool:
        with self._lock:
            return self._open.get(agent.name) is agent

    def opened(self) -> Iterator[Agent]:
        """Those that are open when their turn comes. Each stays so until the next is taken."""
        for name in self._open_names():
            with self._lock:
                if agent := self._open.get(name):
                    self._last_found[_user()] = name
            if agent:
                yield agent
        with self._lock:  # Or a task that sleeps between its rounds would keep the last one open.
            self._last_found.pop(_user(), None)

    async def names(self) -> list[str]:
        """Every agent that is configured, open or has stored something, disabled ones too."""
        if only := only_agent():
            return [only]
        main = self.layout("main"), self.config.for_agent("main")
        stored = await in_thread(lambda: stored_agents(*main))
        known = {*self.config.agents, *self._open_names(), *stored}
        return list(dict.fromkeys(["main", *sorted(known)]))

    async def each(self, wanted: Callable[[str], bool] = bool) -> AsyncIterator[Agent]:
        """Every enabled agent in turn. The open ones come first, so that few have to make room."""
        names, opened = await self.names(), set(self._open_names())
        for name in sorted(names, key=lambda name: name != "main" and name not in opened):
            if wanted(name) and (agent := self.find(name)):
                yield agent

    async def flush(self) -> None:
        async def flush(name: str) -> None:
            async with turn:
                with self._lock:
                    agent = self.find(name) if name in self._open else None
                if agent:
                    await agent.flush()

        turn = asyncio.Semaphore(_FLUSHED_AT_ONCE)
        await asyncio.gather(*map(flush, self._open_names()))
        await self._closed_ones()

    async def check_formats(self) -> None:
        """Refuse, before anything is touched, a workspace that a later version wrote."""
        self._loop = asyncio.get_running_loop()
        for name in ("main", *self.config.agents):
            if (settings := self.config.for_agent(name)).enabled:
                with closing(open_journal(self.layout(name), settings)) as journal:
                    await in_thread(journal.check_format)

    async def drop(self, name: str) -> None:
        """Close an agent now, whoever is using it."""
        with self._lock:
            agent = self._open.pop(name, None)
        if agent:
            await self._close(agent)

    async def close(self) -> None:
        with self._lock:
            self.closed = True
        await asyncio.gather(self._closed_ones(), *(agent.close() for agent in self.opened()))
        self._open.clear()
        if registry := self._registry:
            self._registry = None
            registry.close()
        self._pools.close()
        self._pools = Pools()  # It may be opened again.

    def _open_names(self) -> list[str]:
        with self._lock:
            return list(filter(reaches, self._open))

    def _make_room(self) -> None:
        if len(self._open) < MAX_AGENTS:
            return
        self._closing = {closing for closing in self._closing if not closing.done()}
        in_use = {name for user, name in self._last_found.items() if _is_running(user)}
        in_use.update(self._held)
        idle = (a for a in self._open.values() if not (a.name in in_use or a.queued))
        if not (self._loop and len(self._closing) < MAX_AGENTS and (agent := next(idle, None))):
            raise Unavailable(f"{MAX_AGENTS} agents are busy, which is all that one process serves")
        del self._open[agent.name]
        self._closing.add(asyncio.run_coroutine_threadsafe(self._close(agent), self._loop))

    async def _close(self, agent: Agent) -> None:
        with self.guard("closing"):
            await agent.close()

    async def _closed_ones(self) -> None:
        """Wait for those that made room, whose last messages are durable only then."""
        with self._lock:
            closing = [asyncio.wrap_future(it) for it in self._closing if not it.done()]
        if closing:
            await asyncio.wait(closing)

    def _knowledge_of(self, name: str | None) -> Knowledge | None:
        agent = self.find(name) if name and reaches(name) else None
        return agent.knowledge if agent else None


def _user() -> _User:
    try:
        return asyncio.current_task() or current_thread()
    except RuntimeError:  # This thread has no event loop.
        return current_thread()


def _is_running(user: _User) -> bool:
    return user.is_alive() if isinstance(user, Thread) else not user.done()
