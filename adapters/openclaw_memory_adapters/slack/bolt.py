"""The hook for slack-bolt's `AsyncApp`, over HTTP or Socket Mode."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltContext, AsyncRespond
from slack_bolt.middleware.async_builtins import AsyncIgnoringSelfEvents
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from openclaw_memory import Chat, Memory
from openclaw_memory_adapters.core import memberships
from openclaw_memory_adapters.core.bridge import Answer
from openclaw_memory_adapters.core.events import Deleted, Event, Said, user_of
from openclaw_memory_adapters.core.hook import ChatMemory, Hook
from openclaw_memory_adapters.core.text import split
from openclaw_memory_adapters.slack import directory
from openclaw_memory_adapters.slack.installations import Installations
from openclaw_memory_adapters.slack.markup import escaped, referred_to
from openclaw_memory_adapters.slack.wire import MAX_TEXT, PLATFORM, WATCHED, Slack, outgoing

__all__ = ["ChatMemory", "install"]

_MAX_RESPONSES = 5
"""Slack's limit for one `response_url`."""
_MAX_MENTIONS = 10
_REPLACING = ("chat.update", "chat.appendStream", "chat.stopStream")
_EVENT = "openclaw_memory_event"

_Seen = Callable[[dict[str, Any]], None]


def install(app: AsyncApp, memory: Memory, *, agent: str = "main") -> Hook:
    """Remember this app's chats. A listener gets memory by taking an argument `chat_memory`.

    Bolt has no start-up hook: run the app inside `async with install(...)`, or else memory opens
    with the first event.
    """
    if not isinstance(app, AsyncApp):
        raise TypeError("memory needs slack_bolt.async_app.AsyncApp, not the synchronous App")
    hook = _BoltHook(app, memory, agent)
    app.use(hook.on_request)
    app.use(hook.on_any_request)
    # Bolt takes the deletion of the bot's message for an event of its own, and drops it.
    chain = app._async_middleware_list
    drops = (n for n, step in enumerate(chain) if isinstance(step, AsyncIgnoringSelfEvents))
    chain.insert(next(drops, len(chain) - 2), chain.pop())
    return hook


class _BoltHook(Hook):
    platform = PLATFORM

    def __init__(self, app: AsyncApp, memory: Memory, agent: str) -> None:
        super().__init__(memory, agent)
        self._app, self._wire = app, Slack(agent)
        self._installations = Installations(app, self._bridge.notebook)
        self._directory = directory.Directory(self._wire, self._bridge.spawn)
        self._is_listening = False
        self._watch(app.client, None, is_org_wide=False)

    async def on_any_request(
        self, body: dict[str, Any], context: AsyncBoltContext, next: Callable[[], Awaitable[Any]]
    ) -> None:
        with self.memory.guard("slack"):
            await self._prepare()
            self._bridge.members.drop(directory.who_moved(body))
            context[_EVENT] = event = self._wire.inbound(body)
            team = self._wire.team_of(context.channel_id) if event else None
            if team := context.team_id or team or body.get("team_id"):
                self._installations.note(team, context)
            # Bolt makes a new client for each request.
            self._watch(context.client, team, is_org_wide=bool(context.is_enterprise_install))
            if isinstance(event, Deleted):
                await self._receive(event)
        await next()

    async def on_request(
        self, body: dict[str, Any], context: AsyncBoltContext, next: Callable[[], Awaitable[Any]]
    ) -> BoltResponse | None:
        event: Event | None = context.pop(_EVENT, None)
        with self.memory.guard("slack"):
            # The bot's own are echoes, of calls that were seen already.
            if isinstance(event, Said) and event.message.role == "user":
                event, late = await self._named(event, body, context)
                if await self._take(event, body, context):
                    return BoltResponse(status=200, body="")
                if late and "event" in body:
                    self._bridge.spawn("slack", self._name_later(event, body, late))
        context["chat_memory"] = self._enter(event)
        await next()
        return None

    async def _prepare(self) -> None:
        if not self._is_listening:
            # Added now, so as to come last. Bolt would answer 404 to a message that only we want,
            # and Slack turns off the events of an app that fails too often.
            self._is_listening = True
            for kind in ("message", *(directory.EVENTS if self._bridge.members.ask else ())):
                self._app.event(kind)(_acknowledge)
        await self.open()

    def _recall(self, direct_chats: dict[str, str]) -> None:
        self._wire.recall(direct_chats, self._bridge.places.rooms())

    async def _named(
        self, said: Said, body: dict[str, Any], context: AsyncBoltContext
    ) -> tuple[Said, set[asyncio.Task[None]]]:
        """The message with the names that Slack gives in a moment, and the calls that are late."""
        chat = said.message.chat
        mentioned = list(referred_to((body.get("event") or body).get("text") or ""))[:_MAX_MENTIONS]
        room = context.channel_id if chat.kind == "group" else None
        wanted = (chat.chat_id or "").partition(":")[0], user_of(chat), room, *mentioned
        ids = (id for id in wanted if id and id != context.bot_user_id)
        if not (calls := self._directory.look_up(context.client, ids)):
            return said, calls
        self._bridge.members.refresh(chat)
        _, late = await asyncio.wait(calls, timeout=memberships.GRACE)
        return cast(Said, self._wire.inbound(body)), late

    async def _name_later(
        self, said: Said, body: dict[str, Any], late: set[asyncio.Task[None]]
    ) -> None:
        await asyncio.wait(late)
        if (named := cast(Said, self._wire.inbound(body))).message != said.message:
            self._bridge.amend(named)

    async def _take(self, event: Said, body: dict[str, Any], context: AsyncBoltContext) -> bool:
        if "command" not in body:
            return await self._receive(event)
        respond = context.respond
        answer = await self._bridge.command(self._wire.for_our_command(event, body))
        if answer and respond:
            self._bridge.spawn("command", _respond(respond, answer))
        elif respond:
            self._bridge.take(event)
            context["ack"] = _WatchedAck(lambda sent: self._responded(event, sent, is_ack=True))
            context["respond"] = _WatchedRespond(respond, lambda sent: self._responded(event, sent))
        return answer is not None

    def _responded(self, asked: Said, sent: dict[str, Any], *, is_ack: bool = False) -> None:
        with self.memory.guard("slack"):
            reply = self._wire.response(sent, asked)
            if is_ack:
                self._bridge.answered(reply, asked, is_edit=True)
            elif reply.message.text:  # Which does not show the command to the room.
                self._bridge.sent(reply, asked, is_edit=True)

    def _watch(self, client: AsyncWebClient, team: str | None, *, is_org_wide: bool) -> None:
        """`team` is that of the request which the client serves."""
        api_call = client.api_call

        async def watched(api_method: str, **options: Any) -> Any:
            given = options.get("json") or options.get("params") or options.get("data")
            params = dict(given) if isinstance(given, dict) else {}  # The SDK takes the token out.
            response = await api_call(api_method, **options)
            if api_method in WATCHED and isinstance(result := response.data, dict):
                with self.memory.guard("slack"):
                    where = team or await self._installations.owner(client, params.get("token"))
                    # An organisation's token serves all its workspaces.
                    if is_org_wide or where.startswith("E"):
                        ids = result.get("channel"), params.get("channel") or params.get("users")
                        posted_in = (result.get("message") or {}).get("team")
                        where = self._wire.team_of(*ids) or team or posted_in or where
                    event = self._wire.call(where, api_method, params, result)
                    self._sent(event, is_edit=api_method in _REPLACING)
            return response

        vars(client)["api_call"] = watched

    async def _rooms_of(self, chat: Chat) -> list[str]:
        person = chat.sender_id or ""
        token = await self._installations.token(person.partition(":")[0])
        return await self._directory.channels_of(self._app.client, token, person)

    async def _post(self, chat: Chat, text: str, whisper: dict[str, Any]) -> None:
        team = (chat.chat_id or chat.sender_id or "").partition(":")[0]
        token = await self._installations.token(team)
        for part in outgoing(chat, text):
            await self._send(partial(self._app.client.chat_postMessage, **part, token=token))

    def _retry_after(self, error: Exception) -> float | None:
        if isinstance(error, SlackApiError) and getattr(error.response, "status_code", 0) == 429:
            return float(error.response.headers.get("Retry-After", 1))
        return None


class _WatchedAck(AsyncAck):
    def __init__(self, seen: _Seen) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._seen = seen

    async def __call__(self, text: Any = "", *args: Any, **options: Any) -> BoltResponse:
        response = await super().__call__(text, *args, **options)
        self._seen(text if isinstance(text, dict) else {"text": text, **options})
        return response


class _WatchedRespond(AsyncRespond):
    def __init__(self, inner: AsyncRespond, seen: _Seen) -> None:
        super().__init__(response_url=inner.response_url, proxy=inner.proxy, ssl=inner.ssl)
        self._seen = seen

    async def __call__(self, text: Any = "", *args: Any, **options: Any) -> Any:
        response = await super().__call__(text, *args, **options)
        if response.status_code == 200:
            self._seen(text if isinstance(text, dict) else {"text": text, **options})
        return response


async def _respond(respond: AsyncRespond, answer: Answer) -> None:
    """Answer a slash command for its sender's eyes. `respond` has no `mrkdwn`, hence the block."""
    for part in split(await answer or "", MAX_TEXT - 1000)[:_MAX_RESPONSES]:
        text = {"type": "plain_text", "text": part, "emoji": False}
        await respond(
            text=split(escaped(part), MAX_TEXT)[0],
            blocks=[{"type": "section", "text": text}],
            response_type="ephemeral",
        )


async def _acknowledge() -> None: ...
