"""The hook for discord.py: any `Client`, `Bot` or sharded one.

Its listeners run beside the bot's own, in no fixed order, and its objects drop the channel type
that tells a direct chat from a group. So this hook reads each gateway event just before it does.
"""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import copy_context
from copy import copy
from functools import partial
from typing import Any

import discord
from aiohttp import ClientError
from cachetools import LRUCache
from discord import app_commands
from discord.http import Route
from discord.webhook.async_ import async_context

from openclaw_memory import Chat, Memory, Unavailable
from openclaw_memory_adapters.core.events import Deleted, Said, key_part, user_of
from openclaw_memory_adapters.core.hook import ChatMemory, Hook
from openclaw_memory_adapters.discord import members
from openclaw_memory_adapters.discord.wire import (
    DM,
    PLATFORM,
    SLASH_COMMANDS,
    Channel,
    Discord,
    parts,
)

__all__ = ["ChatMemory", "DiscordHook", "install"]

_ROLE_OR_CHANNEL = re.compile(r"<(?:@&|#)(\d{1,20})>")
_MESSAGE_PATHS = ("/channels/{channel_id}/messages", "/channels/{channel_id}/messages/{message_id}")

_Payload = dict[str, Any]
_Parser = Callable[[_Payload], None]


def install(
    client: discord.Client,
    memory: Memory,
    *,
    agent: str = "main",
    tree: app_commands.CommandTree[Any] | None = None,
) -> "DiscordHook":
    """Remember this bot's chats. A handler gets memory from `hook.chat_memory(message)`.

    If chat commands are on, they are added to `tree` (by default a `Bot`'s own) for you to sync.
    """
    hook = DiscordHook(client, memory, agent)
    tree = tree or getattr(client, "tree", None)
    if tree and memory.settings(agent).commands.enabled:
        for definition in SLASH_COMMANDS:
            tree.add_command(hook._slash_command(definition))
    return hook


class DiscordHook(Hook):
    platform = PLATFORM

    def __init__(self, client: discord.Client, memory: Memory, agent: str) -> None:
        super().__init__(memory, agent)
        self._client, self._wire = client, Discord(agent, self._cached_channel)
        self._seen: LRUCache[str, Said] = LRUCache(2048)
        self._bridge.eraser.locate = self._locate
        parsers = client._connection.parsers
        watchers: dict[str, Callable[[_Parser, _Payload], None]] = {
            "MESSAGE_CREATE": self._on_message,
            "MESSAGE_UPDATE": self._on_message,
            "MESSAGE_DELETE": self._on_deletion,
            "MESSAGE_DELETE_BULK": self._on_deletion,
            "INTERACTION_CREATE": self._on_interaction,
            **{name: partial(self._on_regrouping, name) for name in members.EVENTS},
        }
        for name, watcher in watchers.items():
            parsers[name] = partial(_in_own_context, watcher, parsers[name])
        vars(client.http)["request"] = partial(self._request, client.http.request)
        vars(client)["login"] = partial(self._login, client.login)
        vars(client)["close"] = partial(self._close, client.close)

    def chat_memory(self, source: discord.Message | discord.Interaction[Any]) -> ChatMemory:
        """Memory for a message or interaction that has just arrived. It is recorded already."""
        return ChatMemory(self._bridge, self._seen.get(str(source.id)))

    def _recall(self, direct_chats: dict[str, str]) -> None:
        for id, person in direct_chats.items():
            self._wire.channels.setdefault(id, Channel(id, DM, person=person))

    async def _login(self, login: Callable[[str], Awaitable[None]], token: str) -> None:
        await login(token)
        await self.open()

    async def _close(self, close: Callable[[], Awaitable[None]]) -> None:
        await self.close()
        await close()

    def _on_message(self, parse: _Parser, data: _Payload) -> None:
        with self.memory.guard("discord"):
            said = self._translate(data)
            if said and said.message.role == "assistant":
                # An interaction may be answered by a task or a process that we do not watch.
                cause = data.get("interaction_metadata") or data.get("interaction") or {}
                self._answered(cause.get("id", ""), said)
            elif said and self._bridge.may_be_command(said) and not said.message.edited_at:
                if self._bridge.spawn("discord", self._on_command(said, partial(parse, data))):
                    return
            else:
                self._bridge.take(said)
                self._begin(said)
            self._learn_channel(data)
        parse(data)

    async def _on_command(self, said: Said, dispatch: Callable[[], None]) -> None:
        with self.memory.guard("discord"):
            if await self._receive(said):
                return
            self._begin(said)
        dispatch()

    def _answered(self, interaction_id: str, reply: Said | None) -> None:
        if reply and (seen := self._seen.get(interaction_id)):
            self._bridge.answered(reply, seen, is_edit=True)

    def _on_interaction(self, parse: _Parser, data: _Payload) -> None:
        with self.memory.guard("discord"):
            said = self._wire.interaction(data)
            if said and not self._is_our_slash_command(said):
                self._bridge.take(said)
            self._begin(said, data["id"])
            if said:
                self._watch_answers(data["id"], data["token"])
        parse(data)

    def _watch_answers(self, id: str, token: str) -> None:
        """Answers go out past `_request`, and where the bot is no member, no echo comes back."""
        adapter = copy(async_context.get())
        request, original = adapter.request, ""

        async def watched(route: Route, *args: Any, **options: Any) -> Any:
            nonlocal original
            if route.webhook_token != token or route.method == "GET":
                return await request(route, *args, **options)
            if is_first := route.path.endswith("/callback"):
                options["params"] = {"with_response": "1"}
            result = await request(route, *args, **options)
            with self.memory.guard("discord"):
                message = result
                if is_first and result:
                    original = result["interaction"].get("response_message_id", "")
                    message = (result.get("resource") or {}).get("message")
                if route.method == "DELETE":
                    self._withdrawn(id, route.url.rpartition("/")[2].replace("@original", original))
                elif message:
                    self._answered(id, self._translate(message))
            return result

        vars(adapter)["request"] = watched
        async_context.set(adapter)

    def _withdrawn(self, interaction_id: str, message_id: str) -> None:
        if message_id and (seen := self._seen.get(interaction_id)):
            self._bridge.take(Deleted([seen.message.chat], [message_id]))

    def _on_deletion(self, parse: _Parser, data: _Payload) -> None:
        with self.memory.guard("discord"):
            ids = data.get("ids") or [data["id"]]
            for id in ids:
                self._seen.pop(id, None)
            self._bridge.take(self._wire.deleted(data["channel_id"], ids))
        parse(data)

    async def _locate(self, deleted: Deleted) -> Deleted:
        """A deletion names no author, so a direct chat's person may have to be looked up."""
        chat = deleted.chats[0]
        if len(deleted.chats) > 1 or chat.sender_id or not (chat.chat_id and deleted.for_good):
            return deleted
        try:
            await self._fetch_channel(chat.chat_id)
        except (discord.HTTPException, ClientError) as error:
            raise Unavailable("Discord did not say what kind of channel it is") from error
        return self._wire.deleted(chat.chat_id, deleted.ids)

    def _on_regrouping(self, name: str, parse: _Parser, data: _Payload) -> None:
        with self.memory.guard("discord"):
            for user in members.who_moved(name, data):
                self._bridge.members.drop(user)
        parse(data)

    async def _rooms_of(self, chat: Chat) -> list[str]:
        heard = self._bridge.places.rooms(chat.sender_id)
        return await members.channels_of(self._client, int(user_of(chat)), heard)

    async def _request(
        self, request: Callable[..., Awaitable[Any]], route: Route, **options: Any
    ) -> Any:
        result = await request(route, **options)
        if route.method in ("POST", "PATCH") and route.path in _MESSAGE_PATHS:
            with self.memory.guard("discord"):
                reply = self._translate(result)
                if reply and reply.message.role == "assistant":
                    self._sent(reply, is_edit=route.method == "PATCH")
        return result

    def _translate(self, data: _Payload) -> Said | None:
        names = {}
        guild = self._client.get_guild(int(data.get("guild_id") or 0))
        for id in _ROLE_OR_CHANNEL.findall(data.get("content") or ""):
            if named := guild and (guild.get_role(int(id)) or guild.get_channel_or_thread(int(id))):
                names[id] = named.name
        return self._wire.message(data, str(self._client.user and self._client.user.id), names)

    def _begin(self, said: Said | None, id: str | None = None) -> None:
        self._enter(said)
        if said and (id := id or said.message.id):
            self._seen[id] = said

    def _cached_channel(self, id: str) -> Channel | None:
        return _described(self._client.get_channel(int(id)))

    def _learn_channel(self, data: _Payload) -> None:
        """Look up a channel that its message did not place, for the sake of the next one."""
        id = data["channel_id"]
        if self._wire.channel(id).type is None and id not in self._wire.channels:
            self._wire.channels[id] = Channel(id)
            self._bridge.spawn("discord", self._fetch_channel(id))

    async def _fetch_channel(self, id: str) -> None:
        if self._wire.channel(id).type is None:
            with suppress(discord.NotFound, discord.Forbidden):
                found = _described(await self._client.fetch_channel(int(id)))
                self._wire.channels[id] = found or Channel(id)

    def _is_our_slash_command(self, said: Said) -> bool:
        name = (said.command or "").partition(" ")[0].removeprefix("/")
        is_ours = any(name == definition["name"] for definition in SLASH_COMMANDS)
        return is_ours and self._bridge.may_be_command(said)

    def _slash_command(self, definition: _Payload) -> app_commands.Command[Any, ..., None]:
        @app_commands.describe(text=definition["options"][0]["description"])
        async def run(interaction: discord.Interaction[Any], text: str = "") -> None:
            # Taken out, so that the answer's echo is not recorded.
            said = self._seen.pop(str(interaction.id))
            await interaction.response.defer(ephemeral=True)
            answer = await self._bridge.command(said)
            for part in parts((answer and await answer) or "Done."):
                await interaction.followup.send(part, ephemeral=True, **_plain())

        name, description = definition["name"], definition["description"]
        return app_commands.Command(name=name, description=description, callback=run)

    async def _post(self, chat: Chat, text: str, whisper: dict[str, Any]) -> None:
        id = key_part(chat, "thread") or chat.chat_id
        if id is None:
            id = str((await self._client.create_dm(discord.Object(chat.sender_id or 0))).id)
        channel = self._client.get_partial_messageable(int(id))
        for part in parts(text):
            await channel.send(part, **_plain())


def _in_own_context(
    watcher: Callable[[_Parser, _Payload], None], parse: _Parser, data: _Payload
) -> None:
    """The handlers' tasks inherit what is being answered, and the gateway's own task does not."""
    copy_context().run(watcher, parse, data)


def _described(channel: object) -> Channel | None:
    if isinstance(channel, discord.Thread | discord.abc.GuildChannel):
        parent = str(channel.parent_id) if isinstance(channel, discord.Thread) else None
        guild = str(channel.guild.id)
        return Channel(str(channel.id), channel.type.value, parent, None, channel.name, guild)
    if isinstance(channel, discord.DMChannel):
        person = channel.recipient and str(channel.recipient.id)
        return Channel(str(channel.id), DM, person=person) if person else None
    if isinstance(channel, discord.GroupChannel):
        return Channel(str(channel.id), channel.type.value, name=channel.name)
    return None


def _plain() -> dict[str, Any]:
    return {"allowed_mentions": discord.AllowedMentions.none(), "suppress_embeds": True}
