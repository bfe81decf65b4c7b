"""What the tiers' files hold."""

from datetime import datetime
from pathlib import Path
from typing import TypeVar

from msgspec import Raw, Struct, json

from openclaw_memory.core import disk
from openclaw_memory.core.records.events import Message, Summary

FORMAT = 1

T = TypeVar("T", bound="TierFile")


class TierFile(Struct, kw_only=True):
    format: int = FORMAT


class Flash(TierFile, kw_only=True):
    """hot/flash/current.json"""

    scope: str
    session: str
    cursor: int
    """The scope's cursor when this session's files were drawn."""
    turns: list[Message]
    weeks: list[str]
    """The weeks of Warm that were drawn with it."""
    seal: str = ""
    """The journal's seal of what they were drawn from."""


class Week(TierFile, kw_only=True):
    """hot/warm/week-YYYY-Www.json"""

    week: str
    lines: list[Summary]


class KeywordIndex(TierFile, kw_only=True):
    """A session's index.json"""

    keywords: dict[str, list[str]]
    """Keyword → ids of entries in Flash and Warm."""


class Link(Struct):
    """A line of links/links.jsonl"""

    scope: str
    session: str
    keywords: list[str]


class LinkIndex(TierFile, kw_only=True):
    """links/index.json"""

    sessions: list[tuple[str, str]]
    """Scope and session key."""
    keywords: dict[str, list[int]]
    """Keyword → places in `sessions`. The most recently used come last in both."""


class UnparsedLinkIndex(TierFile, kw_only=True):
    sessions: list[tuple[str, str]]
    keywords: Raw


class LinkMeta(TierFile, kw_only=True):
    """links/meta.json"""

    compacted_at: datetime
    keywords: int
    sessions: int


def load(path: Path, kind: type[T]) -> T | None:
    """None if the file is missing or unusable: it is a view, and will be drawn again."""
    content = disk.load(path, kind)
    return content if content and content.format == FORMAT else None


def store(path: Path, content: TierFile) -> None:
    disk.replace(path, json.encode(content) + b"\n")
