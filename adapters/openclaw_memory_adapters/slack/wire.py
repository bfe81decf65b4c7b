"""Slack's events, slash commands and Web API calls as events, and our own text as its calls."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from cachetools import LRUCache, TTLCache
from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import Chat, ChatMessage, InvalidInput
from openclaw_memory_adapters.core import text as texts
from openclaw_memory_adapters.core.events import (
    Deleted,
    Event,
    Said,
    as_command,
    chat_in,
    in_private,
    key_part,
    parse,
)
from openclaw_memory_adapters.slack.content import SLACKBOT, Content, permalink, text_of
from openclaw_memory_adapters.slack.markup import (
    attachments_text,
    blocks_text,
    escaped,
    first_user,
    plain_text,
    referred_to,
)

PLATFORM = "slack"
MAX_TEXT = 4000
PLAIN = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
"""The arguments with which Slack shows text as it is."""

_SPEECH = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_STREAM = ("chat.startStream", "chat.appendStream", "chat.stopStream")
WATCHED = ("chat.postMessage", "chat.update", "chat.delete", *_STREAM, "conversations.open")
"""The methods that `Slack.call` understands."""
_PRIVATE = ("im", "app_home")
_NO_NAMES = ("directmessage", "privategroup")
_ECHO_SECONDS = 600
"""Slack's last retry of an event comes after about six minutes."""


class _Installation(Struct):
    team_id: str | None = None
    enterprise_id: str | None = None
    user_id: str | None = None
    is_bot: bool = True


class _Edit(Struct):
    ts: str


class _Message(Content, Struct):
    type: str = "message"
    channel: str = ""
    channel_type: str | None = None
    ts: str = ""
    thread_ts: str | None = None
    parent_user_id: str | None = None
    app_id: str | None = None
    name: str | None = None
    edited: _Edit | None = None
    deleted_ts: str | None = None
    message: "_Message | None" = None
    previous_message: "_Message | None" = None


class _Envelope(Struct):
    event: _Message
    team_id: str | None = None
    api_app_id: str | None = None
    is_ext_shared_channel: bool = False
    authorizations: list[_Installation] = []

    @property
    def installation(self) -> _Installation:
        return self.authorizations[0] if self.authorizations else _Installation()

    @property
    def team(self) -> str:
        """The workspace that installed the app, which in a shared channel is not `team_id`."""
        if team := self.installation.team_id or self.team_id:
            return team
        raise InvalidInput("the event names no workspace")

    @property
    def bot(self) -> str | None:
        return self.installation.user_id if self.installation.is_bot else None


class _Command(Struct):
    team_id: str
    channel_id: str
    user_id: str
    command: str
    text: str = ""
    user_name: str | None = None
    channel_name: str | None = None
    trigger_id: str | None = None


class _Named(Struct):
    id: str


class _Presser(_Named):
    team_id: str | None = None


class _Press(Struct):
    channel: _Named
    user: _Presser
    team: _Named | None = None
    """None if the app was installed for a whole organisation."""


class Slack:
    """The translation for one app. It learns who is behind each direct channel as it goes."""

    def __init__(self, agent: str) -> None:
        self._agent = agent
        self.names: LRUCache[str, str] = LRUCache(20_000)
        """Of users and public channels, which may be shown anywhere."""
        self.rooms: LRUCache[str, str] = LRUCache(20_000)
        self.sites: LRUCache[str, str] = LRUCache(1024)
        """Each workspace's address."""
        self._partners: LRUCache[tuple[str, str], str] = LRUCache(20_000)
        self._teams: LRUCache[str, str] = LRUCache(40_000)
        """The workspace that each channel and user was last heard in."""
        self._streams: LRUCache[str, Said] = LRUCache(1024)
        self._expected: TTLCache[tuple[str | None, str | None, int], str] = TTLCache(
            1024, _ECHO_SECONDS
        )
        """The ids of slash commands and responses that Slack will also report as messages."""
        self._echoed: LRUCache[str, str] = LRUCache(20_000)

    def inbound(self, payload: Any) -> Event | None:
        """An event's envelope, a slash command or a button press."""
        match body := parse(payload, dict[str, Any]):
            case {"event": {"type": "message" | "app_mention"}}:
                return self._event(parse(body, _Envelope))
            case {"command": str()}:
                return self._slash(parse(body, _Command))
            case {"channel": {"id": _}, "user": {"id": _}}:
                press = parse(body, _Press)
                if team := press.team.id if press.team else press.user.team_id:
                    return Said(ChatMessage(self._chat(team, press.channel.id, press.user.id), ""))
        return None

    def recall(self, direct_chats: Mapping[str, str], rooms: Iterable[str] = ()) -> None:
        """Learn what an earlier run knew, from ids such as `T1:D42`."""
        for id in (*rooms, *direct_chats, *direct_chats.values()):
            team, _, place = id.partition(":")
            self._teams.setdefault(place, team)
        for id, person in direct_chats.items():
            team, _, channel = id.partition(":")
            self._partners.setdefault((team, channel), person.partition(":")[2])

    def name_room(self, channel: str, name: str | None, *, is_public: bool = False) -> None:
        if name and name not in _NO_NAMES and not name.startswith("mpdm-"):
            self.rooms[channel] = name
            if is_public:
                self.names[channel] = name

    def team_of(self, *ids: object) -> str | None:
        """The workspace of the first channel or user that has been heard."""
        return next(filter(None, (self._teams.get(str(id)) for id in ids)), None)

    def for_our_command(self, said: Said, payload: Mapping[str, Any]) -> Said:
        """A slash command, for an answer that its sender alone will see.

        Slack does not say whether a "directmessage" is with the bot or with a colleague. For such
        an answer it makes no difference.
        """
        if payload.get("channel_name") != "directmessage":
            return said
        return replace(said, message=replace(said.message, chat=in_private(said.message.chat)))

    def response(self, payload: Any, asked: Said) -> Said:
        """The bot's response to a slash command, which by default only its sender sees."""
        params = parse(payload, dict[str, Any])
        chat, id = asked.message.chat, asked.message.id
        message = ChatMessage(chat, self._sent_text(params), "assistant", id and f"{id}:reply")
        is_public = params.get("response_type") == "in_channel"
        if is_public and id and asked.command:
            self._expected[chat.chat_id, chat.sender_id, hash(asked.command.split()[0])] = id
            self._expected[chat.chat_id, None, hash(message.text)] = f"{id}:reply"
        return Said(message, hidden=chat.kind != "direct" and not is_public)

    def call(
        self, team: str, method: str, params: Mapping[str, Any], result: Mapping[str, Any]
    ) -> Event | None:
        """What a successful call of the Web API did."""
        if method == "conversations.open":
            if (users := params.get("users")) and "," not in users:
                self._partners[team, result["channel"]["id"]] = users
            return None
        channel = str(result.get("channel") or params.get("channel"))
        ts = str(result.get("ts") or params.get("ts"))
        if method == "chat.delete":
            return self._deleted(team, channel, ts)
        if str(params.get("channel")).startswith(("U", "W")):  # Sent to a user, not a channel.
            self._partners[team, channel] = params["channel"]
        thread = params.get("thread_ts") or (result.get("message") or {}).get("thread_ts")
        chat = self._chat(team, channel, None, thread)
        message = ChatMessage(
            chat, self._sent_text(params), "assistant", f"{channel}:{ts}", _time(ts)
        )
        message.link = permalink(self.sites.get(team), channel, ts, thread)
        return self._streamed(method, params, message) if method in _STREAM else Said(message)

    def _streamed(self, method: str, params: Mapping[str, Any], piece: ChatMessage) -> Said:
        """The stream's text so far. Until it is stopped, it counts as cut off."""
        id = piece.id or ""
        whole = self._streams.pop(id, None) or Said(replace(piece, text=""))
        added = [params.get("markdown_text"), *(params.get("chunks") or ())]
        text = whole.message.text + "".join(map(blocks_text, added))
        if method == "chat.stopStream":
            text = texts.lines(text, blocks_text(params.get("blocks")))
            return Said(replace(whole.message, text=text, kind=None))
        self._streams[id] = Said(replace(whole.message, text=text, kind="aborted"))
        return self._streams[id]

    def _event(self, envelope: _Envelope) -> Event | None:
        event, team = envelope.event, envelope.team
        message = event.message or event.previous_message or event
        # Deleting a thread's parent leaves a tombstone, which Slack reports as a change.
        is_gone = event.subtype == "message_deleted" or message.subtype == "tombstone"
        author = (event.previous_message or message) if is_gone else message
        # With a user's token, an app also hears that user's chats with other people.
        is_private = event.channel_type in _PRIVATE and envelope.installation.is_bot
        if envelope.is_ext_shared_channel:
            self._partners.pop((team, event.channel), None)
        elif is_private and (person := _person(author, envelope)):
            self._partners[team, event.channel] = person
        if event.subtype in ("channel_name", "group_name"):
            self.name_room(event.channel, event.name, is_public=event.channel_type == "channel")
        if is_gone:
            return self._deleted(team, event.channel, event.deleted_ts or message.ts)
        if message.subtype not in _SPEECH or not (event.channel and message.ts):
            return None
        return self._said(envelope, message)

    def _said(self, envelope: _Envelope, message: _Message) -> Said:
        event, bot, person = envelope.event, envelope.bot, _person(message, envelope)
        raw = message.markup
        self._learn_names(message, person)
        thread = message.thread_ts if message.thread_ts != message.ts else None
        chat = self._chat(envelope.team, event.channel, person, thread)
        if person and (home := _foreign_team(message, envelope)):
            chat = replace(chat, sender_id=f"{home}:{person}")
        own = raw.removeprefix(f"<@{bot}>").lstrip(" ,:") if raw.startswith(f"<@{bot}>") else raw
        content = replace(message, text=own or raw)
        text, is_forward = text_of(content, self._names_for(chat), by_person=bool(person))
        id = f"{event.channel}:{message.ts}"
        recorded_as = self._recorded_as(id, chat, text, by_person=person is not None)
        said = ChatMessage(
            chat,
            text,
            id=recorded_as or id,
            at=_time(message.ts),
            reply_to=thread and f"{event.channel}:{thread}",
            link=permalink(self.sites.get(envelope.team), event.channel, message.ts, thread),
        )
        changed = _time(event.ts) if event.message else None
        if _is_own(message, envelope) or (recorded_as and not person):
            return Said(replace(said, role="assistant", edited_at=changed))

        # A transcript comes later, as a change that is not marked as an edit.
        edited = _time(message.edited.ts) if message.edited else None
        said.edited_at = (message.is_transcribed and changed) or edited
        said.quoted = is_forward or not person
        said.chat = chat if person else replace(chat, sender_name=message.username)
        to_bot = (
            event.type == "app_mention"
            or event.channel_type in _PRIVATE
            or (bot is not None and (f"<@{bot}" in raw or message.parent_user_id == bot))
        )
        command = as_command(text.lstrip(), first_user(own)) if to_bot else None
        return Said(said, to_bot, command=command)

    def _learn_names(self, message: _Message, person: str | None) -> None:
        if person and (profile := message.user_profile):
            self.names[person] = profile.display_name or profile.real_name or ""
        for id, label in referred_to(message.markup).items():
            if id.startswith("C") and not self.rooms.get(id):
                self.name_room(id, label)

    def _names_for(self, chat: Chat) -> Mapping[str, str]:
        """Slack hides a private channel's name from those who are not in it."""
        if chat.kind == "direct":
            return ChainMap(self.names, self.rooms)
        return ChainMap({(chat.chat_id or "").partition(":")[2]: chat.chat_name or ""}, self.names)

    def _recorded_as(self, id: str, chat: Chat, text: str, *, by_person: bool) -> str | None:
        """The id that a message has already, if it is a slash command or its response again."""
        who, words = (chat.sender_id, text.partition(" ")[0]) if by_person else (None, text)
        key = chat.chat_id, who, hash(words)
        if id not in self._echoed and (own := self._expected.pop(key, None)):
            self._echoed[id] = own
        return self._echoed.get(id)

    def _slash(self, command: _Command) -> Said:
        self.name_room(command.channel_id, command.channel_name)
        chat = self._chat(command.team_id, command.channel_id, command.user_id)
        chat = replace(chat, sender_name=chat.sender_name or command.user_name)
        text = plain_text(command.text, self._names_for(chat))
        message = ChatMessage(chat, text or command.command, id=command.trigger_id)
        whole = as_command(f"{command.command} {text}".strip(), first_user(command.text))
        return Said(message, hidden=chat.kind != "direct", command=whole)

    def _deleted(self, team: str, channel: str, ts: str) -> Deleted:
        chats = self._chat(team, channel, None), self._room(team, channel, None, None)
        id = f"{channel}:{ts}"
        return Deleted(list(dict.fromkeys(chats)), [self._echoed.get(id, id)])

    def _chat(self, team: str, channel: str, user: str | None, thread: str | None = None) -> Chat:
        self._teams.update(dict.fromkeys(filter(None, (channel, user)), team))
        partner = self._partners.get((team, channel))
        if partner is None or user not in (None, partner):
            return self._room(team, channel, user, thread)
        who = f"{team}:{channel}", f"{team}:{partner}", self.names.get(partner)
        return chat_in(self._agent, PLATFORM, "direct", *who, key=partner, thread=thread)

    def _room(self, team: str, channel: str, user: str | None, thread: str | None) -> Chat:
        # Group DMs are "channel" too, because their mentions come with no channel type.
        ids = f"{team}:{channel}", user and f"{team}:{user}"
        names = self.names.get(user or ""), self.rooms.get(channel)
        return chat_in(self._agent, PLATFORM, "channel", *ids, *names, key=channel, thread=thread)

    def _sent_text(self, params: Mapping[str, Any]) -> str:
        """With blocks, `text` is only the notification's."""
        text = blocks_text(params.get("blocks")) or str(params.get("text") or "")
        text = texts.lines(text, attachments_text(params.get("attachments") or ()))
        return str(params.get("markdown_text") or plain_text(text, self.names))


def outgoing(chat: Chat, text: str) -> list[dict[str, Any]]:
    """`chat.postMessage` arguments for plain text."""
    # A user's id names their chat with the bot, whichever channel a slash command came from.
    address = chat.sender_id if chat.kind == "direct" else chat.chat_id
    aim = {"channel": (address or "").rpartition(":")[2], "thread_ts": key_part(chat, "thread")}
    return [{**aim, **PLAIN, "text": part} for part in texts.split(escaped(text), MAX_TEXT)]


def _is_own(message: _Message, envelope: _Envelope) -> bool:
    by_user = message.user is not None and message.user == envelope.bot
    return by_user or bool(
        message.bot_id and message.app_id and message.app_id == envelope.api_app_id
    )


def _person(message: _Message, envelope: _Envelope) -> str | None:
    is_bot = message.bot_id or message.subtype == "bot_message"
    return None if is_bot or message.user in (SLACKBOT, envelope.bot) else message.user


def _foreign_team(message: _Message, envelope: _Envelope) -> str | None:
    """The sender's own organisation, if Slack Connect brought them in from another."""
    team = message.user_team or message.team
    is_ours = team in (envelope.team, envelope.installation.enterprise_id)
    return team if envelope.is_ext_shared_channel and not is_ours else None


def _time(ts: str) -> datetime:
    try:
        return datetime.fromtimestamp(float(ts), UTC)
    except (ValueError, OverflowError, OSError):
        raise InvalidInput("a message's ts is not a time") from None
