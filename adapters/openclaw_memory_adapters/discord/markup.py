"""Discord's markup as readable text, and text made safe to post."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from openclaw_memory_adapters.core.text import as_quote, without_pings

_MENTION = re.compile(r"<(@[!&]?|#)(\d{1,20})>")
_EMOJI = re.compile(r"<a?(:\w{1,32}:)\d{1,20}>")
_COMMAND = re.compile(r"<(/[\w -]{1,100}):\d{1,20}>")
_TIME = re.compile(r"<t:(\d{1,10})(?::[a-zA-Z])?>")
_BLOCK_QUOTE = re.compile(r"^>>> (.*)", re.MULTILINE | re.DOTALL)
_SPECIAL = re.compile(r"[\\*_~`|<>\[\]]|(?<!\S)[#-]")


def plain_text(text: str, names: Mapping[str, str]) -> str:
    """`names` maps the ids of users, roles and channels to what people call them."""
    text = _MENTION.sub(lambda match: match[1][0] + names.get(match[2], match[2]), text)
    text = _COMMAND.sub(r"\1", _EMOJI.sub(r"\1", text))
    text = _TIME.sub(lambda m: f"{datetime.fromtimestamp(int(m[1]), UTC):%Y-%m-%d %H:%M} UTC", text)
    return _BLOCK_QUOTE.sub(lambda match: as_quote(match[1]), text)


def first_user(text: str, but: str | None = None) -> str | None:
    """The id of the first person whom a text mentions."""
    users = (match[2] for match in _MENTION.finditer(text) if match[1] in ("@", "@!"))
    return next((user for user in users if user != but), None)


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", without_pings(text))
