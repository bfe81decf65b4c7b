"""Who has asked not to be remembered, and who is blocked in which room."""

from collections.abc import Iterable
from threading import Lock

from openclaw_memory.core.audience import same_person
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.base import Clock, event_id, random_id
from openclaw_memory.core.records.facts import CONSENT_SCOPE, Consent
from openclaw_memory.journal.protocol import read_all
from openclaw_memory.store.store import Store


class Consents:
    """Read from the journal itself, so an opt-out holds whatever state memory.db is in."""

    def __init__(self, store: Store, settings: Settings, clock: Clock) -> None:
        self._store, self._settings, self._clock = store, settings, clock
        self._lock = Lock()
        self._cursor, self._seal = 0, ""
        self._refused: set[str] = set()

    def refused(self, scope: str, senders: Iterable[str | None]) -> set[str]:
        """Those of `senders` of whom nothing may be stored in this scope."""
        with self._lock:
            self._catch_up()
            if not self._refused:
                return set()
            return {who for who in set(senders) if who and self._refuses(who, scope)}

    def record(self, sender: str, *, allowed: bool, room: str = "") -> None:
        """Opt a person out or in everywhere, or with `room` block or unblock them there."""
        addresses = same_person(sender, self._settings) if allowed else {sender}
        events = [
            Consent(
                id=random_id(),
                scope=CONSENT_SCOPE,
                at=self._clock(),
                who=_key(address, room),
                allowed=allowed,
            )
            for address in addresses
        ]
        self._store.commit(CONSENT_SCOPE, events)
        self._store.make_durable()

    def _catch_up(self) -> None:
        journal = self._store.journal
        if (seal := journal.reseal(CONSENT_SCOPE, self._seal)) == self._seal:
            return
        if seal is None:
            self._cursor, self._seal, self._refused = 0, "", set()
            seal = journal.reseal(CONSENT_SCOPE, "")
        for event in read_all(journal, CONSENT_SCOPE, self._cursor):
            if isinstance(event, Consent):
                (self._refused.discard if event.allowed else self._refused.add)(event.who)
            self._cursor = event.seq
        self._seal = seal or ""

    def _refuses(self, sender: str, scope: str) -> bool:
        addresses = same_person(sender, self._settings)
        return any(_key(who, room) in self._refused for who in addresses for room in ("", scope))


def _key(address: str, room: str) -> str:
    return event_id(CONSENT_SCOPE, address, room)
