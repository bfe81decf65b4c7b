"""Keeps the long folds in memory.db, so that after a restart only their newest events are taken."""

from collections.abc import Mapping
from sqlite3 import Connection

from msgspec import Struct, json, msgpack

from openclaw_memory.core.config.settings import Settings
from openclaw_memory.facts.fold import FactFold

# The comment is part of the schema. Raise its number when events fold differently.
SCHEMA = """
CREATE TABLE saved_folds ( -- folding 5
    scopes TEXT PRIMARY KEY, settings TEXT NOT NULL, through INTEGER NOT NULL, body BLOB NOT NULL
);
"""

LinkedScopes = tuple[str, ...]
"""The scopes whose facts are folded together: a person's joined ids, or one room."""
Place = tuple[float, int, str]
"""An event's time, number and scope, which is the order in which a fold takes them."""

_FEWEST_UNSAVED = 500
_UNSAVED_SHARE, _UNSAVED_AT_CLOSING = 1 / 8, 1 / 32
"""A save takes the whole fold, so frequent ones would slow a long history's growth."""


class Folding(Struct):
    """A fold, and how far it has got."""

    fold: FactFold
    cursors: Mapping[str, int] = {}
    last: Place | None = None
    named: set[str] = set()
    """The ids that a mark or an edit in the fold refers to."""
    saved: int = 0
    """How many events it had taken when it was last saved."""

    def is_worth_saving(self, *, is_closing: bool) -> bool:
        events, share = self.fold.events, _UNSAVED_AT_CLOSING if is_closing else _UNSAVED_SHARE
        return events - self.saved >= max(_FEWEST_UNSAVED, events * share)


class SavedFolds:
    def __init__(self, settings: Settings) -> None:
        people = settings.identities, sorted(settings.owners)
        self._settings = repr((settings.max_working_items, str(settings.zone), people))

    def load(self, db: Connection, linked: LinkedScopes) -> Folding | None:
        query = "SELECT body FROM saved_folds WHERE scopes = ? AND settings = ?"
        row = db.execute(query, (_key(linked), self._settings)).fetchone()
        return msgpack.decode(row[0], type=Folding) if row else None

    def save(self, db: Connection, linked: LinkedScopes, folding: Folding) -> None:
        folding.saved = folding.fold.events
        row = _key(linked), self._settings, max(folding.cursors.values()), msgpack.encode(folding)
        db.execute("REPLACE INTO saved_folds VALUES (?, ?, ?, ?)", row)

    def drop(self, db: Connection, scope: str, seq: int) -> None:
        """Those that may have taken this event, which is now gone."""
        query = "DELETE FROM saved_folds WHERE instr(scopes, ?) AND through >= ?"
        db.execute(query, (_key(scope), seq))


def _key(scopes: LinkedScopes | str) -> str:
    return json.encode(scopes).decode()
