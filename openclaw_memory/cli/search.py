"""`search`: what one chat may find, or the operator's view of every scope."""

from collections.abc import Sequence
from datetime import tzinfo

import click

from openclaw_memory import Chat, Hit, Memory
from openclaw_memory.cli.common import asynchronous, print_json
from openclaw_memory.cli.display import day, print_table, say, shortened
from openclaw_memory.cli.opening import chat_options, check_named, memory_options
from openclaw_memory.memory import MAX_HITS
from openclaw_memory.operator import Operator


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option(
    "--limit",
    type=click.IntRange(1, MAX_HITS),
    default=10,
    help="The most hits.",
    show_default=True,
)
@click.option("--explain", is_flag=True, help="Show what each signal added to each score.")
@chat_options
@memory_options
@asynchronous
async def command(
    query: tuple[str, ...],
    limit: int,
    explain: bool,
    chat: Chat | None,
    agent: str,
    as_json: bool,
    memory: Memory,
) -> None:
    """Search every person and room or, with --as or --in, only what that chat may see."""
    async with memory:
        if chat:
            await check_named(memory, agent, chat)
            hits = await memory.search(chat, " ".join(query), limit=limit, explain=explain)
        else:
            hits = await Operator(memory).search(agent, " ".join(query), limit, explain=explain)
    if as_json:
        print_json({"hits": list(hits), "mode": hits.mode})
    elif hits:
        print_hits(hits, memory.settings(agent).zone)
    else:
        say("Nothing matches.")


def print_hits(hits: Sequence[Hit], zone: tzinfo) -> None:
    """A table or, where the hits explain themselves, a paragraph for each."""
    if not any(hit.why for hit in hits):
        rows = (
            (h.id, h.kind, day(h.at, zone), h.speaker, shortened(h.text), h.source) for h in hits
        )
        print_table(("id", "kind", "date", "speaker", "text", "source"), rows)
        return
    for hit in hits:
        signals = sorted(hit.why.items(), key=lambda signal: -abs(signal[1]))
        say(f"{hit.id}  {hit.speaker or hit.kind}: {shortened(hit.text)}", "bold")
        say(f"{hit.kind} from {hit.source}", "dim")
        say(f"score {hit.score:.2f}: {', '.join(f'{k} {v:+.2f}' for k, v in signals)}\n")
