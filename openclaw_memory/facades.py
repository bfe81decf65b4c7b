"""What `Memory` hands out in place of its parts, so that those stay free to change.

Every name here is a promise: see docs/public-surface.txt. So are those of `Tools` and `Checks`,
which only programs call, and so are façades themselves.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from openclaw_memory.core.config.base import ConfigTable
from openclaw_memory.core.guard import Attempt, Guard
from openclaw_memory.core.records.signals import Signal
from openclaw_memory.host.signals import Deliver, Signals
from openclaw_memory.runtime.agents import Agents
from openclaw_memory.runtime.one_loop import on_one_loop


@on_one_loop
@dataclass(frozen=True)
class SignalsFacade:
    _signals: Signals
    _agents: Agents

    def deliver_with(
        self, deliver: Deliver, *, platform: str | None = None, agent: str | None = None
    ) -> Callable[[], object]:
        """Have each heartbeat pass on the signals that are due. Returns a call that stops it."""
        return self._signals.deliver_with(deliver, platform=platform, agent=agent)

    async def take(
        self, *, platform: str | None = None, agent: str | None = None, failed: Collection[str] = ()
    ) -> list[Signal]:
        """The signals that are due now, for a host that polls.

        They count as sent, unless a later call has their ids in `failed`.
        """
        return await self._signals.take(platform=platform, agent=agent, failed=failed)

    async def push(self) -> None:
        """Pass on what is due now, without waiting for a heartbeat."""
        await self._signals.push()


@dataclass(frozen=True)
class GuardFacade:
    _guard: Guard

    def __call__(self, where: str) -> Attempt:
        """A `with` block that counts and absorbs a fault. Afterwards its `error` holds that."""
        return self._guard(where)

    def trip(self, where: str, error: Exception) -> None:
        """Count and log a fault that was not raised."""
        self._guard.trip(where, error)

    @property
    def failures(self) -> Mapping[str, int]:
        """How many faults each place has had so far."""
        return self._guard.failures.copy()


@dataclass(frozen=True)
class SettingsFacade:
    """A table of the config, to read. Its attributes are the keys, and `zone` for `timezone`."""

    _table: ConfigTable

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or not (key in type(self._table).model_fields or key == "zone"):
            raise AttributeError(f"there is no setting {key!r}")
        return _fronted(getattr(self._table, key))


def _fronted(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_fronted, value))
    return SettingsFacade(value) if isinstance(value, ConfigTable) else value
