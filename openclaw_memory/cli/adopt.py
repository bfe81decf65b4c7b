"""`adopt`: a hand-written MEMORY.md becomes facts."""

from difflib import unified_diff
from pathlib import Path

import click

from openclaw_memory.cli.common import agent_option, asynchronous, workspace_options
from openclaw_memory.cli.display import say
from openclaw_memory.cli.opening import existing_memory
from openclaw_memory.context.standing import OF_A_PERSON, standing
from openclaw_memory.core.errors import InvalidInput
from openclaw_memory.facts.adoption import Adoption
from openclaw_memory.operator import Holdings, Operator

_STYLES = {"+": "green", "-": "red"}


@click.command()
@workspace_options
@agent_option
@click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before changing the file.")
@asynchronous
async def command(
    workspace: Path, config: Path | None, agent: str, dry_run: bool, yes: bool
) -> None:
    """Turn the lines of the owner's MEMORY.md into facts, to be curated from now on.

    It shows a diff first, and keeps a backup beside the file.
    """
    async with existing_memory(workspace, config) as memory:
        operator = Operator(memory)
        adoption = await operator.call(agent, _plan, sync=False)
        if not adoption.claims:
            say(f"{adoption.document.path} has no hand-written lines to adopt.")
            return
        before, after = adoption.document.text.splitlines(), adoption.after.splitlines()
        for line in unified_diff(before, after, "MEMORY.md", "MEMORY.md (adopted)", lineterm=""):
            say(line, _STYLES.get(line[:1]))
        say(f"\nLines that become facts: {len(adoption.claims)}. Any that do not fit in MEMORY.md")
        say("are kept in memory/registers/ and memory/archive/.")
        _say_what_boot_would_lose(adoption)
        if not dry_run and (yes or click.confirm("Adopt them?", abort=True)):
            backup = await operator.call(agent, lambda _: adoption.carry_out(), sync=False)
            say(f"Adopted. The old file is {backup}")


def _say_what_boot_would_lose(adoption: Adoption) -> None:
    settings = adoption.facts.settings
    budget = settings.knowledge.standing_budget
    entries = standing(adoption.snapshot.active, OF_A_PERSON, budget, settings.zone)
    shown = {id for entry in entries if entry.fact for id in entry.fact.claims}
    if lost := sum(claim.id not in shown for claim in adoption.claims):
        total = len(adoption.claims)
        say(
            f"Boot now has the whole file. It would hold {total - lost} of these {total},", "yellow"
        )
        say(
            f"and {lost} would come only through recall. To keep more in boot, first raise",
            "yellow",
        )
        say(f"`knowledge.standing_budget`, which is {budget} tokens.", "yellow")


def _plan(held: Holdings) -> Adoption:
    if not held.layout.owner_scopes:
        raise InvalidInput("MEMORY.md is the owner's: set `owners` in the config first")
    if held.settings.host_markdown or not held.facts.store.takes_hand_edits:
        raise InvalidInput("with `host_markdown` or `journal.url`, MEMORY.md is not ours to curate")
    return Adoption.of(held.facts, min(held.layout.owner_scopes))
