"""Our export's JSONL: for each agent a header line, then its Markdown and journal events."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, convert

from openclaw_memory.core.records.chat import checked_key
from openclaw_memory.core.records.events import Event
from openclaw_memory.journal.protocol import FORMAT
from openclaw_memory.transfer.source import SourceFile

NAME = "openclaw_memory"
FILE_NAME = "memory.jsonl"

_HEADER = re.compile(rf'[^\n]{{0,200}}"type"\s*:\s*"{NAME}"')
_EVENT_ID = re.compile("[0-9a-f]{16}")
_NAME = r"(?!\.\.?/)[^/\\]{1,255}"
_SCOPE_PAGE = re.compile(rf"(?:MEMORY|USER|memory(?:/{_NAME})+)\.md")
_WORKSPACE_PAGE = re.compile(rf"(?:(?!.:){_NAME}|(?:memory|shared|runbooks)(?:/{_NAME})+)\.md")


class Header(Struct, tag_field="type", tag=NAME):
    format: int
    agent: str


class Handwritten(Struct, tag_field="type", tag="markdown"):
    """What people wrote in one Markdown file, without the lines that we generate."""

    scope: str | None
    """None for the workspace's own files."""
    path: str
    text: str


class Exported(NamedTuple):
    agent: str
    record: Event | Handwritten


def claim(files: Sequence[SourceFile]) -> list[SourceFile]:
    return [file for file in files if _HEADER.match(file.head().lstrip())]


def read(files: Sequence[SourceFile]) -> Iterator[Exported]:
    for file in files:
        agent = "main"
        for value in file.values():
            record = convert(value, Header | Handwritten | Event)
            if isinstance(record, Header):
                if record.format > FORMAT:
                    raise ValueError("a later version wrote this export; upgrade openclaw_memory")
                agent = checked_key("agent", record.agent)
                continue
            if isinstance(record, Handwritten):
                _check_place(record)
            else:
                _check_event(record)
            yield Exported(agent, record)


def _check_place(record: Handwritten) -> None:
    """An export may come from anywhere, so it can name only the places that we export from."""
    place = _SCOPE_PAGE if record.scope else _WORKSPACE_PAGE
    if not (record.path.isprintable() and place.fullmatch(record.path)):
        raise ValueError(f"{record.path!r:.80} is not a place for Markdown in a workspace")
    record.scope = record.scope and checked_key("scope", record.scope)


def _check_event(event: Event) -> None:
    if not all(map(_EVENT_ID.fullmatch, (event.id, *event.cites))):
        raise ValueError("an event's id must be 16 hexadecimal digits")
    times = (event.at, getattr(event, "edited_at", None) or event.at)
    if not all(time.tzinfo and 1900 <= time.year < 9000 for time in times):
        raise ValueError("an event's time must have a zone, and a year from 1900 to 8999")
    event.scope = checked_key("scope", event.scope)
