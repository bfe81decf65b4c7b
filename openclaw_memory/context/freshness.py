"""Keeps a value that has changed from passing for the current one in the recall block."""

import re
from collections.abc import Collection, Sequence

from openclaw_memory.context.quotes import quoted_whole
from openclaw_memory.core.records.events import Message
from openclaw_memory.language.vocabulary import finder
from openclaw_memory.search.ranking import Ranking, Result
from openclaw_memory.search.request import Passage

_COMPARED = 8
_BRIEF, _LONGEST = 200, 2000
_FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")
_CHANGE = finder("tells_of_change")
_SAME_SUBJECT = 0.5


class Outdated:
    """The facts that no longer hold, and the messages that stated them."""

    def __init__(self, facts: Sequence[Passage], retracted: Collection[str]) -> None:
        self._facts = facts
        past = [fact for fact in facts if fact.is_historical]
        self._past = {fact.id for fact in past}
        self._sources = {id for fact in past for id in fact.cites}.union(retracted)

    def includes(self, result: Result) -> bool:
        return result.document.id in self._past or result.document.id in self._sources

    def remark(self, id: str) -> str:
        """What to say of a message beside its speaker, if anything."""
        if id not in self._sources:
            return ""
        others = (f for f in self._facts if f.kind == "fact" and f.id not in self._past)
        return "partly outdated" if any(id in fact.cites for fact in others) else "outdated"

    def is_echo(self, result: Result) -> bool:
        """Whether it is the bot's answer to one of them, such as "Noted, you live in Graz"."""
        it = result.document
        if not isinstance(it, Message) or it.role == "user":
            return False
        return it.reply_to in self._sources and len(it.text) <= _BRIEF


def with_updates(results: Sequence[Result], ranking: Ranking) -> list[Result]:
    """With "the offsite moved to 21 April" straight after "the offsite is on 14 April".

    The first statement usually matches a question better, because an update is terse.
    """
    ordered, asked = list(results), frozenset(term.text for term in ranking.query.terms)
    for place in range(1, min(len(ordered), _COMPARED)):
        if len(text := ordered[place].document.text) <= _LONGEST and _tells_of_a_change(text):
            earlier = (n for n in range(place) if _updates(ordered[place], ordered[n], asked))
            if (changed := next(earlier, None)) is not None:
                ordered.insert(changed + 1, ordered.pop(place))
    return ordered


def _updates(later: Result, earlier: Result, asked: frozenset[str]) -> bool:
    new, old = later.document, earlier.document
    if not (new.at and old.at and new.at > old.at) or len(old.text) > _LONGEST:
        return False
    if isinstance(new, Message) and new.role != "user":
        return False
    if not (before := _figures(old.text)) or before >= _figures(new.text):
        return False
    subject = asked & quoted_whole(old.text).gist.terms
    return len(subject & quoted_whole(new.text).gist.terms) > _SAME_SUBJECT * len(subject)


def _tells_of_a_change(text: str) -> bool:
    return bool(_figures(text) and _CHANGE.search(text.lower()))


def _figures(text: str) -> frozenset[str]:
    return frozenset(_FIGURE.findall(text))
