"""The hook for aiogram, polling or on a webhook."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from aiogram import Bot, Dispatcher
from aiogram.client.default import Default
from aiogram.client.session.middlewares.base import NextRequestMiddlewareType
from aiogram.exceptions import TelegramMigrateToChat, TelegramRetryAfter
from aiogram.methods import SendMessage, TelegramMethod
from aiogram.types import LinkPreviewOptions, TelegramObject
from pydantic import BaseModel

from openclaw_memory import Chat, Memory
from openclaw_memory_adapters.core.bridge import PATIENCE
from openclaw_memory_adapters.core.events import Event
from openclaw_memory_adapters.core.hook import ChatMemory, Hook
from openclaw_memory_adapters.telegram.hook import TelegramHook
from openclaw_memory_adapters.telegram.wire import outgoing

__all__ = ["ChatMemory", "install"]

_CHANGES = {
    "message": ("edited_message",),
    "channel_post": ("edited_channel_post",),
    "business_message": ("edited_business_message", "deleted_business_messages"),
}
_MEMBERS = ("chat_member", "my_chat_member")
_WATCHED = ("send", "editMessage", "deleteMessage", "answerGuestQuery")

_Handler = Callable[[TelegramObject, dict[str, Any]], Awaitable[Any]]


def install(dispatcher: Dispatcher, bot: Bot, memory: Memory, *, agent: str = "main") -> Hook:
    """Remember this bot's chats. A handler gets memory by taking an argument `chat_memory`."""
    hook = _AiogramHook(bot, memory, agent)
    dispatcher.update.outer_middleware(hook.on_update)
    bot.session.middleware(hook.on_call)
    dispatcher.startup.register(hook.open)
    dispatcher.shutdown.register(hook.close)

    # Polling asks only for the updates that have handlers, and few bots handle edits.
    handled = dispatcher.resolve_used_update_types

    def with_changes(skip_events: set[str] | None = None) -> list[str]:
        kinds = {"message", *handled(skip_events)}
        kinds.update(*(_CHANGES.get(kind, ()) for kind in kinds))
        kinds.update(_MEMBERS if memory.settings(agent).recall.member_rooms else ())
        return sorted(kinds - (skip_events or set()))

    vars(dispatcher)["resolve_used_update_types"] = with_changes
    return hook


class _AiogramHook(TelegramHook):
    _bot: Bot

    def __init__(self, bot: Bot, memory: Memory, agent: str) -> None:
        super().__init__(bot, memory, agent)
        self._returned: WeakValueDictionary[int, TelegramMethod[Any]] = WeakValueDictionary()
        self._naming: asyncio.Task[None] | None = None

    async def on_update(
        self, handler: _Handler, update: TelegramObject, data: dict[str, Any]
    ) -> Any:
        if data["bot"] != self._bot:
            return await handler(update, data)
        event: Event | None = None
        with self.memory.guard("telegram"):
            await self.open()
            await self._learn_username()
            if await self._receive(event := self._event_in(self._on_the_wire(update))):
                return None
        data["chat_memory"] = self._enter(event)
        result = await handler(update, data)
        if isinstance(result, TelegramMethod):
            with self.memory.guard("telegram"):
                self._on_returned(result)
        return result

    async def on_call(
        self, make_request: NextRequestMiddlewareType[Any], bot: Bot, method: TelegramMethod[Any]
    ) -> Any:
        name = method.__api_method__
        if bot != self._bot or not name.startswith(_WATCHED):
            return await make_request(bot, method)
        try:
            result = await make_request(bot, method)
        except TelegramMigrateToChat as error:
            with self.memory.guard("telegram"):
                old = getattr(method, "chat_id", None)
                self._sent(self._wire.moved(old, error.migrate_to_chat_id))
            raise
        if self._returned.pop(id(method), None) is None:
            with self.memory.guard("telegram"):
                self._called(name, self._on_the_wire(method), self._on_the_wire(result))
        return result

    def _on_returned(self, method: TelegramMethod[Any]) -> None:
        """A method that a handler returns may leave as the webhook's response, past the session."""
        params = self._on_the_wire(method)
        if reply := self._wire.unconfirmed(method.__api_method__, params, self._asked):
            self._returned[id(method)] = method
            self._sent(reply)

    async def _learn_username(self) -> None:
        async def ask() -> None:
            self._wire.username = (await self._bot.me()).username

        if self._wire.username is None and (self._naming is None or self._naming.done()):
            self._naming = self._bridge.spawn("telegram", ask())
            if self._naming:
                await asyncio.wait([self._naming], timeout=PATIENCE)

    async def _post(self, chat: Chat, text: str, whisper: dict[str, Any]) -> None:
        no_preview = LinkPreviewOptions(is_disabled=True)
        for part in outgoing(chat, text):
            part.update(whisper, parse_mode=None, link_preview_options=no_preview)
            # Not validated, because an older aiogram knows no reply to an ephemeral message.
            message = SendMessage.model_construct(**part)
            try:
                await self._send(partial(self._bot, message))
            except TelegramMigrateToChat as error:
                message.chat_id = error.migrate_to_chat_id
                await self._send(partial(self._bot, message))

    def _retry_after(self, error: Exception) -> float | None:
        return error.retry_after if isinstance(error, TelegramRetryAfter) else None

    def _on_the_wire(self, model: object) -> Any:
        """aiogram's own JSON dump fails on its `Default` markers and on files."""
        if isinstance(model, list):
            return [self._on_the_wire(item) for item in model]
        if not isinstance(model, BaseModel):
            return model
        return model.model_dump(
            mode="json", by_alias=True, exclude_none=True, fallback=self._default, warnings=False
        )

    def _default(self, value: object) -> object:
        return self._bot.default[value.name] if isinstance(value, Default) else None
