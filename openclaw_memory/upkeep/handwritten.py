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
from openclaw_memory.markdown.outline import outline

_MAX_STATEMENTS = 500
_TIME_OF_DAY = re.compile(r"^\d\d?:\d\d\W{1,3}")
_NOT_PROSE = re.compile(r"[#|`$<{\[]|https?:|\S+(?: \S+){0,3} --?[a-z]|.*(?::$|\ufffd)")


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
    heading, lines = "", text.split("\n")
    for it in outline(lines):
        if it.kind == "heading" and not it.inside:
            heading = it.text
        elif it.kind == "paragraph" and "blockquote" not in it.inside:
            for number, line in enumerate(it.text.split("\n")):
                if number and lines[it.start + number].startswith(("    ", "\t")):
                    continue  # Code, but for the empty line that should come before it.
                said = " ".join(line.replace("**", "").split())
                said = _TIME_OF_DAY.sub("", said) if it.inside else said
                if 0 < len(said) <= MAX_FACT_CHARS and not _NOT_PROSE.match(said):
                    yield Statement(said, heading)
