"""`rebuild`: every view, drawn again from the journal."""

import click

from openclaw_memory import Memory
from openclaw_memory.cli.common import asynchronous, print_json
from openclaw_memory.cli.display import say, working
from openclaw_memory.cli.opening import memory_options
from openclaw_memory.operator import Operator


@click.command()
@click.option("--agent", metavar="ID", help="Only this agent's.")
@memory_options
@asynchronous
async def command(agent: str | None, as_json: bool, memory: Memory) -> None:
    """Make the search index, facts and session files again from the journal. No model is needed."""
    messages = {}
    async with memory:
        operator = Operator(memory)
        enabled = [name for name in await operator.names() if memory.settings(name).enabled]
        for name in [agent] if agent else enabled:
            with working(f"Rebuilding {name}"):
                await operator.rebuild(name)
            messages[name] = (await operator.overview(name))["health"]["messages"]
            if not as_json:
                say(f"Rebuilt {name} from {messages[name]:,} messages.")
    if as_json:
        print_json({"messages": messages})
