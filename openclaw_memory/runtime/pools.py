"""The threads of one Memory. Each is started only when there is work for it."""

from typing import Literal

from openclaw_memory.core.threads import Lane, Pool

Work = Literal["call", "reader", "spare", "follower"]

# For one agent, and for all. Each kind has its own pool, so that none waits behind a slower kind.
# None is the event loop's, which the host needs for its DNS look-ups.
_THREADS: dict[Work, tuple[int, int]] = {
    "call": (6, 32),
    "reader": (4, 32),
    "spare": (2, 16),
    "follower": (2, 16),
}


class Pools:
    def __init__(self) -> None:
        self._pools = {work: Pool(work, most) for work, (_, most) in _THREADS.items()}

    def lane(self, work: Work) -> Lane:
        return Lane(self._pools[work], _THREADS[work][0])

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()
