"""Output for people. Stored text is never read as markup, and cannot drive the terminal."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, tzinfo

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_CELL_CHARS = 300
_UNBROKEN = ("id", "date", "updated")
_PIPE_WIDTH = 10_000
"""Rows that go to a pipe stay on one line, so that grep finds them."""


def shown(value: object) -> str:
    return "" if value is None else _CONTROLS.sub("\ufffd", str(value))


def shortened(text: str) -> str:
    """For a table. JSON output has the whole text."""
    line = " ".join(text[: _CELL_CHARS * 2].split())
    return line if len(text) <= _CELL_CHARS else f"{line[:_CELL_CHARS]}…"


def day(time: datetime | None, zone: tzinfo) -> date | None:
    return time.astimezone(zone).date() if time else None


def counted(counts: Mapping[str, int]) -> str:
    """Counts by kind, as in "1,200 messages, 1 file"."""
    return (
        ", ".join(f"{count:,} {_noun(kind, count)}" for kind, count in counts.items()) or "nothing"
    )


def _noun(kind: str, count: int) -> str:
    singular = kind.removesuffix("s")
    return singular if count == 1 else re.sub("y$", "ie", singular) + "s"


def say(text: object = "", style: str | None = None) -> None:
    _console().print(shown(text), style=style, soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading in _UNBROKEN)
    for row in rows:
        table.add_row(*map(shown, row))
    console = _console()
    if console.is_terminal:
        console.print(table)
        return
    console.width = _PIPE_WIDTH
    for line in console.render_lines(table, pad=False):
        console.out("".join(segment.text for segment in line).rstrip())


@contextmanager
def progress() -> Iterator[Progress]:
    """Progress bars on standard error, drawn only for a terminal and cleared afterwards."""
    console = _console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn())
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bars:
        yield bars


@contextmanager
def working(description: str) -> Iterator[None]:
    """A spinner, for long work whose length is not known."""
    with progress() as bars:
        bars.add_task(description, total=None)
        yield


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
