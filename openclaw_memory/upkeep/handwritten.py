"""The statements in Markdown that people, or a host's agent, wrote themselves."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.core import disk
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.layout import Layout
from openclaw_memory.facts.gate import MAX_FACT_CHARS
from openclaw_memory.markdown.blocks import own_text

_MAX_STATEMENTS = 500
_FENCE = re.compile(r" {0,3}(```|~~~)")
_BULLET = re.compile(r"(?:[-*+]|\d{1,4}[.)])\s+(?:\d\d?:\d\d\W{1,3})?")
_NOT_PROSE = re.compile(r"[>|`$<{\[]|---|https?:|\S+(?: \S+){0,3} --?[a-z]")


class Statement(NamedTuple):
    text: str
    heading: str


def daily_notes(layout: Layout, scope: str) -> Iterator[tuple[date, Path]]:
    """A scope's notes that are not archived yet, oldest first. Blocks."""
    for path in sorted((layout.markdown(scope) / "memory").glob("*.md")):
        with suppress(ValueError):
            yield date.fromisoformat(path.name[:10]), path


def statements(path: Path, settings: Settings) -> list[Statement]:
    """A file's lines of prose: not our block, code, quotations, tables or to-do boxes. Blocks."""
    with suppress(FileNotFoundError, IsADirectoryError):
        text = own_text(disk.read_text(path, settings.boot.max_file_bytes))
        return list(_prose(sanitise(text, settings)))[:_MAX_STATEMENTS]
    return []


def _prose(text: str) -> Iterator[Statement]:
    heading, fence = "", None
    for line in text.split("\n"):
        if (mark := _FENCE.match(line)) and fence in (None, mark[1]):
            fence = None if fence else mark[1]
        elif fence is None and line.startswith("#"):
            heading = line.strip("# ")
        elif fence is None:
            bullet = _BULLET.match(line.lstrip())
            if line.startswith(("    ", "\t")) and not bullet:
                continue
            said = " ".join(
                line.lstrip()[bullet.end() if bullet else 0 :].replace("**", "").split()
            )
            if 0 < len(said) <= MAX_FACT_CHARS and not (_NOT_PROSE.match(said) or said[-1] == ":"):
                yield Statement(said, heading)
