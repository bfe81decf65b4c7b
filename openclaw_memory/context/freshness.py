"""Keeps a value that has changed from passing for the current one in the recall block."""

import re
from collections.abc import Sequence

from openclaw_memory.context.quotes import quoted_whole
from openclaw_memory.core.records.events import Message
from openclaw_memory.facts.outdating import Outdating
from openclaw_memory.language.vocabulary import finder
from openclaw_memory.search.documents import Document
from openclaw_memory.search.ranking import Ranking, Result
from openclaw_memory.search.request import Passage

_COMPARED = 8
_BRIEF, _LONGEST = 200, 2000
_FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")
_CHANGE = finder("tells_of_change")
_SAME_SUBJECT = 0.5


class Outdated:
    """Which results no longer hold. With no `outdating`, as from files, none is known not to."""

    def __init__(self, outdating: Outdating | None) -> None:
        self._outdating = outdating
        self._remarks: dict[str, str] = {}

    def includes(self, result: Result) -> bool:
        it = result.document
        return (isinstance(it, Passage) and it.is_historical) or bool(self.remark(it))

    def remark(self, it: Document) -> str:
        """What to say of it beside its speaker, if anything."""
        if (remark := self._remarks.get(it.id)) is None:
            remark = self._remarks[it.id] = self._remark(it)
        return remark

    def _remark(self, it: Document) -> str:
        if not (outdating := self._outdating) or not it.scope:
            return ""
        if isinstance(it, Message):
            return outdating.of_message(it)
        if isinstance(it, Passage) and it.kind == "fact":
            return "" if it.is_historical else outdating.of_claim(it.scope, it.id)
        # A summary or a note is as current as what it was drawn from.
        drawn = (
            outdating.of_claim(it.scope, id) or outdating.of_source(it.scope, id, it.text)
            for id in it.cites
        )
        return next(filter(None, drawn), "")

    def is_echo(self, result: Result) -> bool:
        """Whether it is the bot's answer to one of them, such as "Noted, you live in Graz"."""
        it = result.document
        if not isinstance(it, Message) or it.role == "user" or len(it.text) > _BRIEF:
            return False
        outdating, asked = self._outdating, it.reply_to
        return bool(outdating and asked and outdating.of_source(it.scope, asked))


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
