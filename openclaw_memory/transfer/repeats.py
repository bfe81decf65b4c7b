"""Tells which imported events a scope has already, or has forgotten."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from cachetools import LRUCache

from openclaw_memory.core.records.events import Event, Message, moment_id
from openclaw_memory.journal.seen import Seen
from openclaw_memory.store.events import Events

STORED, FORGOTTEN = "already stored", "forgotten earlier"

_CLOCK_DIFFERENCE = 120
"""Seconds by which a host's time for a message may differ from the time it was recorded."""
_REMEMBERED = 20_000

_Candidates = dict[str | int, list[Message]]


class Repeats:
    """The journal refuses a repeated id by itself. This also finds a message under another id."""

    def __init__(self, store: Events, scope: str, head: int) -> None:
        """Only events up to `head`, which were there before this import, can be another's twin."""
        self._store, self._scope, self._head = store, scope, head
        self.seen = Seen()
        self._sessions: set[str] = set()
        for event in store.journalled(scope):
            self.seen.add(event)
            if event.seq <= head:
                self._sessions.add(event.session)
        self._matched: LRUCache[str, bool] = LRUCache(_REMEMBERED)
        self._known_as: LRUCache[str, str] = LRUCache(_REMEMBERED)

    def size(self) -> int:
        """Roughly the bytes that this takes."""
        return self.seen.size() + 250 * (len(self._matched) + len(self._known_as))

    def reasons(self, events: Sequence[Event], renumbered: Collection[str]) -> list[str | None]:
        """For each event, why to skip it. `renumbered` are the ids that a live bot never used."""
        unsure = [e for e in events if e.id in renumbered and self.seen.admits(e)]
        candidates = self._stored_around(unsure) if unsure and self._sessions else {}
        if self._sessions:
            self._matched.update((event.id, True) for event in events)
        reasons = []
        for event in events:
            if self._known_as:
                self._follow_aliases(event)
            reason = self._by_id(event)
            if reason is None and event.id in renumbered and isinstance(event, Message):
                reason = self._by_content(event, candidates)
            if reason is None:
                self.seen.add(event)
            reasons.append(reason)
        return reasons

    def _by_id(self, event: Event) -> str | None:
        if self.seen.admits(event):
            return None
        return STORED if self.seen.erased.isdisjoint((event.id, *event.cites)) else FORGOTTEN

    def _by_content(self, message: Message, candidates: _Candidates) -> str | None:
        if self.seen.erased and (moment := moment_id(message)) in self.seen.erased:
            self._known_as[message.id] = moment
            return FORGOTTEN
        # Within one second, the bot's copy may also differ by a mention or an attachment's name.
        alike = (
            stored
            for stored in candidates.get(int(message.at.timestamp()), ())
            if stored.text in message.text or message.text in stored.text
        )
        for twin in (*candidates.get(message.text, ()), *alike):
            if (
                twin.id not in self._matched  # Said twice, "ok" is two messages.
                and twin.role == message.role
                and message.sender in (twin.sender, None)
                and abs((twin.at - message.at).total_seconds()) <= _CLOCK_DIFFERENCE
            ):
                self._matched[twin.id] = True
                self._known_as[message.id] = twin.id
                return STORED
        return None

    def _follow_aliases(self, event: Event) -> None:
        """Have a reply cite its question under the id that the store knows it by."""
        event.cites = tuple(self._known_as.get(id, id) for id in event.cites)
        if isinstance(event, Message) and event.reply_to:
            event.reply_to = self._known_as.get(event.reply_to, event.reply_to)

    def _stored_around(self, events: Sequence[Event]) -> _Candidates:
        """Earlier messages, by text and by second, from the span of time that these cover."""
        times = [event.at.timestamp() for event in events]
        start, end = min(times) - _CLOCK_DIFFERENCE, max(times) + _CLOCK_DIFFERENCE
        texts = {event.text for event in events if isinstance(event, Message)}
        wanted: set[str | int] = {*texts, *map(int, times)}
        found: _Candidates = defaultdict(list)
        for session in self._sessions:
            for turn in self._store.session_turns(self._scope, session, start, end, self._head):
                for key in wanted.intersection((turn.text, int(turn.at.timestamp()))):
                    found[key].append(turn)
        return found
