"""`heartbeat`: upkeep, for a workspace whose host does not run it."""

from typing import Any

import click

from openclaw_memory import Memory
from openclaw_memory.cli.common import asynchronous, print_json
from openclaw_memory.cli.display import print_table, say, working
from openclaw_memory.cli.opening import memory_options


@click.command()
@click.option("--force", is_flag=True, help="Run every job, due or not.")
@memory_options
@asynchronous
async def command(force: bool, as_json: bool, memory: Memory) -> None:
    """Run the upkeep that is due. Exits with 1 if a job failed."""
    async with memory:
        with working("Running upkeep"):
            report = await memory.heartbeat(force=force)
    jobs = [(agent, job, run) for agent, runs in report.items() for job, run in runs.items()]
    if as_json:
        print_json(report)
    elif jobs:
        rows = ((agent, job, run["status"], _outcome(run)) for agent, job, run in jobs)
        print_table(("agent", "job", "status", "result"), rows)
    else:
        say("Nothing is due. Use --force to run every job now.")
    if failed := [job for _, job, run in jobs if run["status"] == "failed"]:
        raise click.ClickException(f"these jobs failed: {', '.join(failed)}")


def _outcome(run: dict[str, Any]) -> str:
    counts = (f"{name.replace('_', ' ')} {count:,}" for name, count in run["counts"].items())
    return run.get("error") or ", ".join(counts)
