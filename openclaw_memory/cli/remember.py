"""`remember`: a fact from the operator."""

from pathlib import Path

import click

from openclaw_memory import Chat
from openclaw_memory.cli.common import asynchronous, json_option, print_json, workspace_options
from openclaw_memory.cli.display import say
from openclaw_memory.cli.opening import BriefMemory, chat_options, or_owner
from openclaw_memory.core.records.base import short_id
from openclaw_memory.operator import Operator


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--pin", is_flag=True, help="Keep it in every prompt of that chat.")
@click.option("--topic", help="The register to file it in.")
@chat_options
@json_option
@workspace_options
@asynchronous
async def command(
    text: tuple[str, ...],
    pin: bool,
    topic: str | None,
    chat: Chat | None,
    agent: str,
    as_json: bool,
    workspace: Path,
    config: Path | None,
) -> None:
    """Store a fact about a person (by default the owner) or for a room."""
    memory = BriefMemory(workspace, config)
    chat = or_owner(chat, memory, agent)
    async with memory:
        fact = await Operator(memory).remember(chat, " ".join(text), topic, pinned=pin)
        await memory.flush()
    if as_json:
        print_json(fact)
    else:
        say(f"Remembered in {fact.scope} as {short_id(fact.id)}: {fact.content}")
