"""Works out which message the bot is answering, when it does not say.

A link is a hint for ranking (`reply_to`). It is also provenance (`cites`) only until the question
has had its final answer, since what the bot says after that may be unprompted.
"""

from array import array
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from operator import attrgetter
from sqlite3 import Connection
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from openclaw_memory.core.cache import MB
from openclaw_memory.core.records.events import Erased, Event, Message
from openclaw_memory.journal.protocol import Journal, read_all
from openclaw_memory.language.analysis import terms
from openclaw_memory.store.views import Change

_ANSWER_WINDOW = timedelta(minutes=30)
_KEPT_PER_CHAT = 8
_EVENTS_LOOKED_BACK = 1000
_CHARS_COMPARED = 50_000
_BYTES_PER_QUESTION = 600

_Chat = tuple[str, str, str | None]


class _Words:
    """Hashed with this process's salt, and never stored: they outlive the text.

    Most messages of a batch are passed by later ones, so a text is hashed only when first asked.
    """

    def __init__(self, text: str, earlier: Iterable[int] = ()) -> None:
        self._text, self._earlier = text, earlier

    @cached_property
    def hashes(self) -> Sequence[int]:
        found = {*self._earlier, *map(hash, terms(self._text[:_CHARS_COMPARED]))}
        del self._text, self._earlier
        return array("q", found)[:_CHARS_COMPARED]


class _Question(NamedTuple):
    id: str
    at: datetime
    words: _Words
    answer: str | None = None
    is_forgotten: bool = False


_Recent = tuple[_Question, ...]


class Questions:
    """Each chat's latest messages from its person. Safe from any thread.

    With a journal, it also learns what earlier runs and other processes stored or forgot.
    """

    def __init__(self, journal: Journal | None = None) -> None:
        self._journal, self._lock = journal, Lock()
        self._chats: LRUCache[_Chat, _Recent] = LRUCache(12 * MB, _weight)
        self._read_to: LRUCache[str, int] = LRUCache(20_000)

    def link(self, scope: str, events: Sequence[Event]) -> None:
        """Link the bot's messages in place. Nothing is kept of them, so a retry links alike."""
        if not any(map(_is_unlinked, events)):
            return
        self._catch_up(scope)
        messages = [event for event in events if isinstance(event, Message)]
        with self._lock:
            chats = {chat: self._chats.get(chat, ()) for chat in map(_chat_of, messages)}
        for message in messages:
            chat = _chat_of(message)
            if _is_unlinked(message):
                _link(message, [asked for asked in chats[chat] if _is_near(asked, message)])
            chats[chat] = _after(chats[chat], message, is_newest=True)

    def note(self, scope: str, offered: Iterable[Event], stored: Sequence[Event] = ()) -> None:
        """Call it once the journal has taken or refused these events."""
        self._take(offered, is_newest=True)
        with self._lock:
            if stored and stored[0].seq == self._read_to.get(scope, 0) + 1:
                self._read_to[scope] = stored[-1].seq

    def apply(self, db: Connection, change: Change) -> None:
        """The last chance to see a question that was stored by another run."""
        if change.tombstones:
            since = change.tombstones[0].at - _ANSWER_WINDOW
            gone = sorted((e for e in change.removed if e.at >= since), key=attrgetter("seq"))
            self._take([*gone, *change.tombstones], is_newest=False)

    def _catch_up(self, scope: str) -> None:
        if self._journal is None:
            return
        head = self._journal.head(scope)
        with self._lock:
            start = max(self._read_to.get(scope, 0), head - _EVENTS_LOOKED_BACK)
        if start < head:
            self._take(read_all(self._journal, scope, start), is_newest=False)
        with self._lock:
            self._read_to[scope] = head

    def _take(self, events: Iterable[Event], *, is_newest: bool) -> None:
        changed: dict[_Chat, _Recent] = {}
        events = list(events)  # They may come from the disk.
        with self._lock:
            for event in events:
                if isinstance(event, Erased):
                    self._chats.update(changed)
                    changed.clear()
                    self._forget(event)
                elif isinstance(event, Message):
                    before = changed.get(chat := _chat_of(event)) or self._chats.get(chat, ())
                    if recent := _after(before, event, is_newest=is_newest):
                        changed[chat] = recent
            self._chats.update(changed)

    def _forget(self, tombstone: Erased) -> None:
        ids = set(tombstone.ids)
        for chat in [chat for chat in self._chats if chat[0] == tombstone.scope]:
            self._chats[chat] = tuple(
                asked._replace(is_forgotten=True) if asked.id in ids else asked
                for asked in self._chats[chat]
            )


def _link(reply: Message, recent: Sequence[_Question]) -> None:
    if not recent:
        return
    *earlier, last = recent
    is_owed_another = any(asked.answer is None for asked in earlier)
    words = _Words(reply.text)
    for place, asked in enumerate(recent):
        if asked.is_forgotten and _is_late_reply(words, asked, recent[place + 1 :]):
            reply.reply_to, reply.cites = asked.id, (asked.id,)  # So the journal refuses it.
            return
    if not last.is_forgotten:
        reply.reply_to = last.id
        if last.answer in (None, reply.id) or (is_owed_another and _shared(words, last)):
            reply.cites = (last.id,)


def _shared(words: _Words, asked: _Question) -> set[int]:
    return set(words.hashes).intersection(asked.words.hashes)


def _is_late_reply(words: _Words, asked: _Question, later: Sequence[_Question]) -> bool:
    """One word in common is enough while nothing else is to be expected. Else it takes more."""
    standing = [question for question in later if not question.is_forgotten]
    if standing and (asked.answer or any(question.answer for question in standing)):
        return False
    shared = _shared(words, asked).difference(*(it.words.hashes for it in standing))
    if asked.answer is None and not standing:
        return bool(shared)
    return len(shared) > min(2, (len(asked.words.hashes) - 1) // 2) and bool(shared)


def _after(recent: _Recent, message: Message, *, is_newest: bool) -> _Recent:
    """A chat's questions, once this message is among them or has answered one."""
    if message.role != "user":
        if message.role == "tool" or message.kind is not None:
            return recent
        return tuple(
            asked._replace(answer=asked.answer or message.id)
            if asked.id in message.cites
            else asked
            for asked in recent
        )
    known = next((asked for asked in recent if asked.id == message.id), None)
    if known and message.edited_at:
        both = _Words(message.text, known.words.hashes)
        return tuple(known._replace(words=both) if asked is known else asked for asked in recent)
    if known or (message.edited_at and not _is_in_its_place(message, message.edited_at, recent)):
        return recent
    kept = (q for q in recent if _is_near(q, message) or (q.at > message.at and not is_newest))
    new = _Question(message.id, message.at, _Words(message.text))
    ordered = (*kept, new) if is_newest else sorted((*kept, new), key=attrgetter("at"))
    return tuple(ordered[-_KEPT_PER_CHAT:])


def _is_in_its_place(edit: Message, edited_at: datetime, recent: _Recent) -> bool:
    """As in an export, which has only the last wording. Otherwise it is an old message's edit."""
    return edit.at <= edited_at and not (recent and edit.at < recent[-1].at)


def _is_unlinked(event: Event) -> bool:
    return isinstance(event, Message) and event.role != "user" and not event.reply_to


def _is_near(asked: _Question, message: Message) -> bool:
    return abs(message.at - asked.at) <= _ANSWER_WINDOW


def _chat_of(message: Message) -> _Chat:
    return message.scope, message.session, message.sender


def _weight(recent: _Recent) -> int:
    """Weighing hashes the words, so the cache never holds a text."""
    return sum(_BYTES_PER_QUESTION + 8 * len(asked.words.hashes) for asked in recent)
