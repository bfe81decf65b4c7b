"""`bootstrap`: what an imported history has to teach."""

import click

from openclaw_memory import Memory
from openclaw_memory.cli.common import agent_option, asynchronous, print_json
from openclaw_memory.cli.display import progress, say
from openclaw_memory.cli.opening import memory_options
from openclaw_memory.operator import Operator


@click.command()
@agent_option
@memory_options
@asynchronous
async def command(agent: str, as_json: bool, memory: Memory) -> None:
    """Distil existing history: first what was stated, then patterns, kept apart as hypotheses.

    It can be stopped and run again, and reads only what is new.
    """
    async with memory:
        with progress() as bars:
            bar = bars.add_task("Reading history", total=None)
            counts = await Operator(memory).bootstrap(
                agent, lambda done, total: bars.update(bar, completed=done, total=total)
            )
    if as_json:
        print_json(dict.fromkeys(("turns", "episodes", "stated", "hypotheses"), 0) | counts)
        return
    say(f"Read {counts['turns']:,} turns in {counts['episodes']:,} episodes.")
    say(f"Facts stated in them: {counts['stated']:,}. New hypotheses: {counts['hypotheses']:,}.")
    if counts["model_down"] or counts["model_slow"]:
        say("The model failed, so rules did some of its work. See `doctor`.", "yellow")
    if counts["hypotheses"]:
        say("No hypothesis reaches a prompt until you promote it in the console.")
