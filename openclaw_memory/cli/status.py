"""`status`: what each agent has stored."""

from typing import Any

import click
from rich.filesize import decimal

from openclaw_memory import Memory
from openclaw_memory.cli.common import asynchronous, print_json
from openclaw_memory.cli.display import print_table, say
from openclaw_memory.cli.opening import memory_options
from openclaw_memory.core.disk import folder_size
from openclaw_memory.operator import Operator

# The rest of an agent's health counts what one process has done, and this one has done nothing.
_STORED = ("enabled", "messages", "scopes", "active_facts", "problems")


@click.command()
@memory_options
@asynchronous
async def command(as_json: bool, memory: Memory) -> None:
    """Show what each agent has stored. Exits with 1 if the store has a problem."""
    agents: dict[str, dict[str, Any]] = {}
    async with memory:
        operator = Operator(memory)
        for name in await operator.names():
            overview = await operator.overview(name)
            agents[name] = {"scopes": 0, "problems": [], "embeddings": overview["embeddings"]}
            agents[name].update((k, v) for k, v in overview["health"].items() if k in _STORED)
    for name, status in agents.items():
        status["bytes"] = folder_size(operator.layout(name).data)

    if as_json:
        print_json({"workspace": memory.workspace, "agents": agents})
    else:
        say(memory.workspace, "bold")
        headings = ("agent", "messages", "scopes", "active facts", "on disk")
        print_table(headings, [_row(name, status) for name, status in agents.items()])
    if problems := [problem for status in agents.values() for problem in status["problems"]]:
        raise click.ClickException("; ".join(problems))


def _row(name: str, status: dict[str, Any]) -> list[str]:
    counts = [f"{status[key]:,}" for key in ("messages", "scopes", "active_facts")]
    return [
        name,
        *(counts if status["enabled"] else ["disabled", "", ""]),
        decimal(status["bytes"]),
    ]
