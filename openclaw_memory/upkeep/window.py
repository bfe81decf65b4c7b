"""Notices the sessions that should be consolidated before their schedule says so."""

from openclaw_memory.store.database import generation
from openclaw_memory.store.store import Store
from openclaw_memory.upkeep.cursors import cursor_of
from openclaw_memory.upkeep.run import MAX_TURNS_PER_RUN


class WindowWatch:
    """Finds the sessions that have outgrown `memory_window`, reading only what is new."""

    def __init__(self, store: Store, window: int) -> None:
        self._store, self._window = store, window
        self._seen = ("", 0)

    def crowded(self) -> list[tuple[str, str]]:
        """Blocks. Each is reported once; one that is then missed waits for the schedule."""
        with self._store.database.read() as db:
            (newest,) = db.execute("SELECT coalesce(max(rowid), 0) FROM events").fetchone()
            known, after = self._seen
            if known != generation(db) or after > newest:
                after = max(newest - MAX_TURNS_PER_RUN, 0)
            sessions = db.execute(
                "SELECT DISTINCT scope, session FROM events NOT INDEXED "
                "WHERE rowid > ? AND type = 'turn'",
                (after,),
            ).fetchall()
            cursors = [cursor_of(db, "consolidate", *session) for session in sessions]
            self._seen = (generation(db), newest)
            return [(c.scope, c.session) for c in cursors if c.count_unread(db) > self._window]
