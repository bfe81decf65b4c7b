"""Keeps a piece of work inside one agent, in every task and thread that it goes on in.

Whatever finds or lists agents asks here, so a route or a tool need not know about keys.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from openclaw_memory.core.errors import NotAllowed

_ONLY: ContextVar[str | None] = ContextVar("only_agent", default=None)


@contextmanager
def confined_to(agent: str | None) -> Iterator[None]:
    """None changes nothing. Work that is confined cannot move to another agent."""
    if agent is not None:
        check_reach(agent)
    token = _ONLY.set(agent or only_agent())
    try:
        yield
    finally:
        _ONLY.reset(token)


def only_agent() -> str | None:
    return _ONLY.get()


def reaches(agent: str) -> bool:
    return only_agent() in (None, agent)


def check_reach(agent: str) -> None:
    """The refusal is the same whether or not the other agent exists."""
    if not reaches(agent):
        raise NotAllowed(f"this key opens only the agent {only_agent()!r}, not {agent[:60]!r}")
