"""Whether one message supports what a model says it says."""

import re

from openclaw_memory.knowledge.gate import own_statements
from openclaw_memory.knowledge.meaning import meaning_of
from openclaw_memory.records.events import Message
from openclaw_memory.search.analysis import terms

_FRAMING = frozenset(terms("user speaker person says said mentioned wants plans named called"))
_SHARE = 0.75
_NAME_OR_NUMBER = re.compile(r"(?<=[^.!?] )[A-Z][\w-]+|\w*\d\w*")


def is_supported(text: str, message: Message) -> bool:
    """True if the speaker stated nearly all its words, every name and number, and the same sense.

    Questions, quotations, suppositions and text handed over to be worked on support nothing.
    """
    if message.role != "user" or message.quoted:
        return False
    claimed, framing = meaning_of(text), _FRAMING.union(terms(message.name or ""))
    wanted = claimed.words - framing
    statements = [(set(terms(said)), meaning_of(said)) for said in own_statements(message.text)]
    bearing = [(words, meaning) for words, meaning in statements if words & wanted]
    if not bearing:
        return False
    stated = set().union(*(words for words, _ in bearing))
    exact = set(terms(" ".join(_NAME_OR_NUMBER.findall(text)))) - framing
    _, closest = max(bearing, key=lambda statement: len(statement[0] & wanted))
    return (
        len(wanted & stated) >= _SHARE * len(wanted)
        and exact <= stated
        and closest.negative == claimed.negative
    )
