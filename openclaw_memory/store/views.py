"""The contract between the store and whatever is derived from the journal."""

from sqlite3 import Connection
from typing import Protocol

from msgspec import Struct

from openclaw_memory.core.records.events import Erased, Event
from openclaw_memory.store.redraw_queue import RedrawQueue


class Change(Struct, frozen=True):
    """The net effect of a run of one scope's events. Apply `removed` before `added`."""

    scope: str
    cursor: int
    """The number of the last event in the run."""
    added: list[Event]
    """In journal order. An edited message is in both lists: the old text, and the new."""
    removed: list[Event]
    """Events that an earlier change added, and that are now edited or erased."""
    tombstones: list[Erased]
    """If there are any, no trace of `removed` may stay in the view."""


class View(Protocol):
    """Tables in memory.db. Any change to a schema makes the database rebuild itself."""

    def apply(self, db: Connection, change: Change) -> None:
        """Runs in the transaction that moves the cursor, after the ledger has the change.

        It may be rolled back, and another process may be the one to run it, so whatever a view
        keeps in RAM must be checked against the database.
        """


class FileView(Protocol):
    """Files drawn from memory.db, by one process at a time.

    Its table view notes what is stale in the same transaction as the change, so that a crash
    leaves the work to whoever comes next.
    """

    redraws: RedrawQueue

    def save(self) -> bool:
        """Write some of what is stale; True if more remains."""
