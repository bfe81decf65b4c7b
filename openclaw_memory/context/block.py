"""The recall block as it is filled: each thing once, within a budget, subject by subject."""

from collections import defaultdict
from collections.abc import Hashable
from datetime import tzinfo
from math import inf
from operator import itemgetter

from openclaw_memory.context.budget import BootBlock
from openclaw_memory.context.freshness import Outdated
from openclaw_memory.context.labels import FRAME_TOKENS, days_in, framed, label_of
from openclaw_memory.context.quotes import (
    Gist,
    Quote,
    Said,
    asking_part,
    quoted,
    quoted_whole,
    said_in,
)
from openclaw_memory.context.thoughts import SHORT, has_a_figure
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.results import Hit
from openclaw_memory.language.tokens import estimate_tokens
from openclaw_memory.search.documents import DATED, NEEDS_ITS_DATE, Document, kind_of
from openclaw_memory.search.excerpts import Forms
from openclaw_memory.search.hits import as_hit
from openclaw_memory.search.query import Query
from openclaw_memory.search.ranking import Result
from openclaw_memory.search.request import Request

_MORE = "There may be more than these, in other words or beyond what fits."
_MORE_TOKENS = estimate_tokens(_MORE + "\n")
_LEAST_TOKENS, _QUESTION_TOKENS, _LONG_LABEL = 8, 20, 100
_BARE_ANSWER_TERMS, _TERSE_QUESTION = 2, 80

_Line = tuple[float, int, str]
"""Its time, its number in its scope, and its text."""


class RecallBlock:
    def __init__(
        self,
        request: Request,
        query: Query,
        budget: int,
        zone: tzinfo,
        boot: BootBlock,
        outdated: Outdated,
    ) -> None:
        self.budget, self.left = budget, budget - FRAME_TOKENS - _MORE_TOKENS * query.wants_all
        self.outdated = outdated
        self.forms: Forms = {}
        self._request, self._query, self._zone = request, query, zone
        self._boot = said_in(boot.words)
        self._said = defaultdict[Hashable, Said](Said)
        self._shown: dict[str, Gist] = {}
        """By the id of what a line shows or was drawn from."""
        self._asked: set[str] = set()
        self._subjects: dict[Hashable, list[_Line]] = {}
        self._in_boot = defaultdict[Hashable, list[tuple[Result, int, Hashable, str]]](list)
        self._begun: set[Hashable] = set()
        self._hits: list[Hit] = []

    @property
    def is_full(self) -> bool:
        return self.left < _LEAST_TOKENS * 3

    @property
    def is_empty(self) -> bool:
        return not self._hits

    def has_subject(self, subject: Hashable) -> bool:
        return subject in self._subjects

    def repeat_boot(self) -> None:
        self._boot = Said()

    def add(self, result: Result, tokens: int, subject: Hashable, thought: str = "") -> bool:
        """What boot says is left out, unless a line here would be half the story without it.

        `thought` is the same for a match and for the lines that it brings.
        """
        it = result.document
        if isinstance(it, Message) and (it.id in self._shown or self._was_asked(it)):
            return False
        self._subjects.setdefault(subject, [])
        # Many come no further than this, so the label waits unless it may take the last room.
        label = self._label(result) if self.left < tokens + _LONG_LABEL else None
        if (room := min(tokens, self.left - label[1]) if label else tokens) < _LEAST_TOKENS:
            return False
        quote = quoted(it.text if isinstance(it, Message) else self._news_in(it), self.forms, room)
        said = self._said[self._occasion(it)]
        if not quote.text or self._is_repeat(result, quote.gist, said):
            return False
        begins, stories = self._stories(it, quote.gist, subject, thought or it.id)
        is_needed = not self._begun.isdisjoint(stories)
        is_needed = is_needed or bool(self._query.days and self._days(result, quote.text))
        if not is_needed and self._is_in_boot(result, quote.gist):
            for story in stories:
                self._in_boot[story].append((result, tokens, subject, thought))
            return False
        if not self._put(result, quote, subject, *(label or self._label(result))):
            return False
        said.add(quote.gist, it.speaker)
        self._begun.update(begins)
        for story in begins:
            for held in self._in_boot.pop(story, ()):
                self.add(*held)
        return True

    def _put(self, result: Result, quote: Quote, subject: Hashable, label: str, cost: int) -> bool:
        """False if it does not fit."""
        if days := self._days(result, quote.text):
            label, cost = label + days, cost + estimate_tokens(days)
        if quote.tokens + cost > self.left:
            return False
        it, self.left = result.document, self.left - quote.tokens - cost
        for id in _ids(it):
            self._shown[id] = quote.gist
        if result.question:
            self._asked.add(result.question.id)
        self._hits.append(as_hit(result, self._zone, quote.text, self._request.names))
        at, seq = it.at.timestamp() if it.at else -inf, it.seq if isinstance(it, Message) else 0
        self._subjects[subject].append((at, seq, f"{label}: {quote.text}"))
        return True

    def finish(self) -> tuple[str, list[Hit]]:
        """Subjects and hits come best first, and a subject's lines oldest first."""
        in_order = (sorted(it, key=itemgetter(0, 1)) for it in self._subjects.values())
        lines = [text for subject in in_order for _, _, text in subject]
        more = [_MORE] * self._query.wants_all
        return framed(lines and lines + more), self._hits

    def _stories(
        self, it: Document, gist: Gist, subject: Hashable, thought: str
    ) -> tuple[list[Hashable], list[Hashable]]:
        """Those that a person's line would leave half told, and those that it would complete.

        A figure or an instance is one of a series. A line with no word of the request is a
        fragment of its thought, which needs the match, as the match needs it.
        """
        if not isinstance(it, Message) or it.role != "user" or self._boot.is_empty:
            return [], []
        is_in_series = self._query.wants_all or (subject is not None and has_a_figure(it.text))
        series = [("series", subject)] * is_in_series
        match, fragment = ("match", thought), ("fragment", thought)
        if gist.terms.isdisjoint(self.forms):
            return [*series, fragment], [*series, match, fragment]
        return [*series, match], [*series, fragment]

    def _was_asked(self, it: Message) -> bool:
        """Whether it stands beside its answer already, and the rest of it is beside the point."""
        if it.id not in self._asked or len(it.text) > _TERSE_QUESTION:
            return False
        rest = quoted_whole(it.text).gist.terms - quoted_whole(asking_part(it.text)).gist.terms
        return rest.isdisjoint(self.forms)

    def _is_repeat(self, result: Result, gist: Gist, said: Said) -> bool:
        it = result.document
        # A fact and its message may be worded differently, but one often holds all of the other.
        for id in _ids(it):
            if (shown := self._shown.get(id)) and len(gist.terms - shown.terms) <= 1:
                return True
            if shown and not isinstance(it, Message) and shown.terms <= gist.terms:
                return True  # It quotes a message that is here.
        if result.question and len(gist.terms) <= _BARE_ANSWER_TERMS and it.speaker != "assistant":
            return False  # "Yes" to one question does not repeat "Yes" to another.
        return said.covers(gist, it.speaker)

    def _occasion(self, it: Document) -> Hashable:
        """To someone who counts their runs, "went for a run" on another day is no repeat."""
        if remark := self.outdated.remark(it):  # Nor is what holds again a repeat of what did not.
            return remark
        is_instance = self._query.wants_all and isinstance(it, Message) and it.role == "user"
        return it.at.date() if is_instance and it.at else None

    def _is_in_boot(self, result: Result, gist: Gist) -> bool:
        # Boot may hold one sentence of a long message, whose rest is still worth a line.
        if self._boot.is_empty:
            return False
        it = result.document
        is_whole = len(it.text) <= SHORT or not isinstance(it, Message)
        if isinstance(it, Message) and it.role != "user" and self._boot.is_echoed_by(gist):
            return not self._query.about_bot
        return is_whole and not result.question and self._boot.covers(gist)

    def _news_in(self, document: Document) -> str:
        """Of a note, the lines that boot lacks."""
        if kind_of(document) != "note":
            return document.text
        lines = document.text.splitlines()
        return "\n".join(line for line in lines if not self._boot.covers(quoted_whole(line).gist))

    def _days(self, result: Result, shown: str) -> str:
        trait = DATED if self._query.days else NEEDS_ITS_DATE
        if not isinstance(it := result.document, Message) or not result.traits & trait:
            return ""
        today = self._request.now.astimezone(self._zone).date()
        return days_in(it, shown, self._query.days, today, self._zone)

    def _label(self, result: Result) -> tuple[str, int]:
        it = result.document
        label, cost = label_of(it, self._request, self._zone, self.outdated.remark(it))
        if result.question and result.question.id not in self._shown:
            question = quoted(asking_part(result.question.text), self.forms, _QUESTION_TOKENS)
            text = question.text.replace('"', "'")
            return f'{label} (asked "{text}")', cost + question.tokens + 4
        return label, cost


def _ids(document: Document) -> tuple[str, ...]:
    return (document.id,) if isinstance(document, Message) else (document.id, *document.cites)
