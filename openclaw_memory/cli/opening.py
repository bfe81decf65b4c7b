"""For commands that work on stored memory: the workspace, and the chat to look through."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import wraps
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import click

from openclaw_memory import Chat, Memory, NotFound
from openclaw_memory.cli.common import ADDRESS, agent_option, json_option, workspace_options
from openclaw_memory.cli.display import shown
from openclaw_memory.core.records.chat import scope_of
from openclaw_memory.operator import Operator


class BriefMemory(Memory):
    """For one command. It skips the warming up that a bot's first reply needs."""

    _answers_chats = False


def existing_memory(workspace: Path, config: Path | None) -> Memory:
    """A mistyped path is an error, rather than a new and empty workspace."""
    if not workspace.is_dir():
        raise NotFound(f"there is no workspace at {workspace}; name one with --workspace")
    return BriefMemory(workspace, config)


def memory_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds `as_json: bool`, and the `memory: Memory` of an existing workspace, not yet open."""

    @json_option
    @workspace_options
    @wraps(function)
    def with_memory(workspace: Path, config: Path | None, **rest: Any) -> None:
        function(memory=existing_memory(workspace, config), **rest)

    return with_memory


async def check_named(memory: Memory, agent: str, chat: Chat | None) -> None:
    """Refuse an unknown agent. A mistyped chat would look like an empty one, so it gets a note."""
    known = await Operator(memory).call(agent, lambda held: held.events.scopes())
    if chat and (scope := scope_of(chat)) not in known:
        alike = "".join(f" Did you mean {each}?" for each in get_close_matches(scope, known, 1))
        click.echo(shown(f"Note: nothing is stored under {scope}.{alike}"), err=True)


def chat_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds `agent: str`, and `chat: Chat | None` made from --as, --in and --session."""

    @click.option("--as", "sender", type=ADDRESS, help="This person; alone, their direct chat.")
    @click.option("--in", "room", type=ADDRESS, help="This room, such as slack:T1:C01.")
    @click.option("--session", metavar="KEY", help="This session of that chat.")
    @agent_option
    @wraps(function)
    def with_chat(sender: str | None, room: str | None, session: str | None, **rest: Any) -> None:
        function(chat=_chat(sender, room, session, rest["agent"]), **rest)

    return with_chat


def _chat(sender: str | None, room: str | None, session: str | None, agent: str) -> Chat | None:
    if not (address := room or sender):
        if session:
            raise click.UsageError("--session needs --as or --in, to say whose it is")
        return None
    platform, _, id = address.partition(":")
    if sender and not sender.startswith(f"{platform}:"):
        raise click.UsageError("--as and --in must be on the same platform")
    return Chat(
        session or "command-line",
        "group" if room else "direct",
        agent,
        unquote(platform),
        chat_id=id if room else None,
        sender_id=sender.partition(":")[2] if sender else None,
    )


def or_owner(chat: Chat | None, memory: Memory, agent: str) -> Chat:
    """The chat that was named, or else the owner's direct chat."""
    owner = next(iter(memory.settings(agent).owners), None)
    if chat := chat or _chat(owner, None, None, agent):
        return chat
    raise click.UsageError("say whose chat with --as or --in; the config names no owner")
