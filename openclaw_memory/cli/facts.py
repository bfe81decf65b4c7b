"""`facts`: what is known, and what it rests on."""

from datetime import tzinfo
from itertools import groupby
from operator import attrgetter

import click

from openclaw_memory import Chat, Memory
from openclaw_memory.cli.common import asynchronous, print_json
from openclaw_memory.cli.display import day, print_table, say, shortened
from openclaw_memory.cli.opening import chat_options, check_named, memory_options
from openclaw_memory.core.audience import audience_of
from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.operator import Holdings, Operator


@click.command()
@click.argument("id", required=False)
@click.option("--all", "every", is_flag=True, help="Also past, staged and archived facts.")
@chat_options
@memory_options
@asynchronous
async def command(
    id: str | None, every: bool, chat: Chat | None, agent: str, as_json: bool, memory: Memory
) -> None:
    """List everyone's facts, or one person's or room's. With an ID: its evidence and history."""
    async with memory:
        await check_named(memory, agent, chat)
        if id:
            await Operator(memory).call(agent, lambda held: _show(held, id, as_json))
        else:
            await Operator(memory).call(agent, lambda held: _list(held, chat, every, as_json))


def _list(held: Holdings, chat: Chat | None, every: bool, as_json: bool) -> None:
    known, zone = held.facts, held.settings.zone
    scopes = audience_of(chat, held.settings).scopes if chat else sorted(known.scopes())
    facts = [fact for scope in scopes for fact in known.of(scope, None if every else "active")]
    if as_json:
        print_json({"facts": facts})
    elif not facts:
        say("No facts yet.")
    else:
        for scope, filed in groupby(facts, attrgetter("scope")):
            say(scope, "bold")
            rows = (_row(fact, zone) for fact in filed)
            print_table(("id", "updated", "kind", "speaker", "fact"), rows)
            say()


def _row(fact: Fact, zone: tzinfo) -> tuple[object, ...]:
    standing = fact.status if fact.status != "active" else "pinned" if fact.pinned else ""
    kind, speaker = f"{standing} {fact.kind}".strip(), fact.speaker or fact.subject
    return short_id(fact.id), day(fact.updated, zone), kind, speaker, shortened(fact.content)


def _show(held: Holdings, id: str, as_json: bool) -> None:
    known, zone = held.facts, held.settings.zone
    fact = known.get(id)
    evidence, history = known.evidence(fact), known.history(fact)
    if as_json:
        print_json({"fact": fact, "evidence": evidence, "history": history})
        return
    say(fact.content, "bold")
    say(f"{fact.status} {fact.kind} in {fact.scope}, confidence {fact.confidence:.0%}\n")
    if evidence:
        rows = [(short_id(m.id), day(m.at, zone), m.speaker, m.text) for m in evidence]
        print_table(("id", "date", "speaker", "evidence"), rows)
        say()
    steps = [(day(s.at, zone), s.action, s.by, s.text) for s in history]
    print_table(("date", "change", "by", "text"), steps)
