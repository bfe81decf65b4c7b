"""Checks on the ids, text and names that tools, commands and files give."""

import re

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import InvalidInput
from openclaw_memory.core.records.base import SHORT_ID_LENGTH

_ID = re.compile(rf"[0-9a-f]{{{SHORT_ID_LENGTH},16}}")
_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[^\W_][\w-]{0,59}", re.IGNORECASE)


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text.strip("[] ").lower()))


def checked_text(text: str, settings: Settings, most: int | None) -> str:
    """Text from a tool, a command or a file, as it may be stored."""
    if most and len(text) > most:
        raise InvalidInput(f"the text is longer than {most} characters; split it or shorten it")
    if not (safe := " ".join(sanitise(text, settings).split())):
        raise InvalidInput("the text is empty")
    return safe


def checked_name(what: str, name: str) -> str:
    """A name that is safe as a file's on every system."""
    if not _NAME.fullmatch(name := name.strip().removesuffix(".md").replace(" ", "-")):
        raise InvalidInput(f"{what} must be up to 60 letters, digits and hyphens")
    return name
