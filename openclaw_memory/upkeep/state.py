"""coremem-maintenance.json: how each job last went in this workspace."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, MsgspecError, Struct, json, to_builtins

from openclaw_memory.core import disk
from openclaw_memory.core.layout import Layout

_LOCK_WAIT = 10.0


class JobReport(Struct, frozen=True, omit_defaults=True):
    status: Literal["ok", "unfinished", "failed", "busy"]
    at: Annotated[datetime, Meta(tz=True)]
    seconds: float = 0
    counts: dict[str, int] = {}
    error: str | None = None

    def plain(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "counts": self.counts, **to_builtins(self)}


class _Contents(Struct):
    jobs: dict[str, JobReport]


class State:
    """Losing the file costs nothing: the journal has each job's cursor and its last run."""

    def __init__(self, layout: Layout) -> None:
        self._path = layout.data / "coremem-maintenance.json"
        self._lock = layout.data / "locks" / "upkeep"

    def read(self) -> dict[str, JobReport]:
        try:
            return json.decode(self._path.read_bytes(), type=_Contents).jobs
        except (FileNotFoundError, MsgspecError, ValueError, RecursionError):
            return {}

    def write(self, job: str, report: JobReport) -> None:
        with disk.lock(self._lock, _LOCK_WAIT):
            contents = _Contents({**self.read(), job: report})
            disk.replace(self._path, json.format(json.encode(contents)) + b"\n")
