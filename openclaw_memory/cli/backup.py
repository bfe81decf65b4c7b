"""`backup`: a consistent archive, while the service runs."""

import asyncio
import shlex
from pathlib import Path

import click

from openclaw_memory import Memory
from openclaw_memory.cli.common import print_json
from openclaw_memory.cli.display import counted, say, working
from openclaw_memory.cli.opening import memory_options
from openclaw_memory.operator import Operator
from openclaw_memory.transfer.backup import backup


@click.command()
@click.argument("destination", type=click.Path(path_type=Path), default=".")
@memory_options
def command(destination: Path, as_json: bool, memory: Memory) -> None:
    """Save the journal and the Markdown in a folder, under today's date, or as a named .tar.gz."""
    operator = Operator(memory)
    if destination.is_dir() or destination.suffix not in (".gz", ".tgz"):
        destination /= f"memory-{operator.clock():%Y%m%dT%H%M%SZ}.tar.gz"
    with working("Backing up"):
        counts = backup(operator, asyncio.run(operator.names()), destination.absolute())
    if as_json:
        print_json({"path": destination, "saved": counts})
    else:
        say(f"Saved {counted(counts)} in {destination}")
        say(f"To restore it: mkdir -m 700 NEW && tar -xzf {shlex.quote(str(destination))} -C NEW")
