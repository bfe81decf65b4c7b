"""The threads of one Memory. Each is started when there is work for it, and ends when idle."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Literal

from openclaw_memory.core.chores import Chore, Timer
from openclaw_memory.core.precedence import turn
from openclaw_memory.core.threads import Lane, Pool
from openclaw_memory.runtime.heap import share_arenas

Work = Literal["call", "reader", "spare", "follower", "writer", "saver", "embedding"]

# For one agent, and for all: several agents may hang before another has to wait. Each kind has a
# pool of its own, so that a reply never waits behind slower work.
_THREADS: dict[Work, tuple[int, int]] = {
    "call": (6, 32),
    "reader": (4, 32),
    "spare": (2, 16),
    "follower": (2, 16),
    "writer": (1, 8),
    "saver": (2, 8),
    "embedding": (1, 8),
}


class Pools:
    def __init__(self) -> None:
        share_arenas()
        self._pools = {work: Pool(work, most) for work, (_, most) in _THREADS.items()}
        self._timer = Timer()

    def lane(self, work: Work) -> Lane:
        return Lane(self._pools[work], _THREADS[work][0], turn if work == "reader" else nullcontext)

    def chore(
        self, work: Work, step: Callable[[], float | None], every: float, *, in_turn: bool = False
    ) -> Chore:
        return Chore(self._timer, self._pools[work], turn()(step) if in_turn else step, every)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()
