"""The order in which stale files are drawn."""

from sqlite3 import Connection
from typing import Any

_HOLDS_ERASED = "(erased > max(drawn, 0))"


def stale_index(table: str) -> str:
    """What a `RedrawQueue` needs in the schema. SQLite adds the table's key to it."""
    return f"CREATE INDEX stale_{table} ON {table} ({_HOLDS_ERASED}) WHERE drawn < changed;"


class RedrawQueue:
    """Erasures first, then the rest in turn, so that busy chats keep no other waiting for good.

    The table has the columns of its key, and the cursors `changed`, `erased` and `drawn`.
    """

    def __init__(self, table: str, *key: str) -> None:
        columns, marks = ", ".join(key), ", ".join("?" * len(key))
        stale = (
            f"SELECT {columns}, erased, drawn FROM {table} INDEXED BY stale_{table} "
            f"WHERE drawn < changed AND {_HOLDS_ERASED}"
        )
        self._query = (
            f"{stale} = 1 UNION ALL {stale} = 0 AND ({columns}) > ({marks}) "
            f"UNION ALL {stale} = 0 AND ({columns}) <= ({marks}) LIMIT ?"
        )
        self._last: tuple[str, ...] = ("",) * len(key)
        self.laps = 0
        self.has_erasures = False
        """Whether some may be left that the last `take` had no room for."""

    def take(self, db: Connection, limit: int) -> list[Any]:
        """The next stale rows, each as its key, `erased` and `drawn`."""
        rows = db.execute(self._query, (*self._last, *self._last, limit)).fetchall()
        if len(rows) < limit:
            self.has_erasures = False
            self.laps += 1
        else:
            *key, erased, drawn = rows[-1]
            self.has_erasures = erased > max(drawn, 0)
            if not self.has_erasures:
                self.laps += tuple(key) <= self._last
                self._last = tuple(key)
        return rows
