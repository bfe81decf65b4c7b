"""Chooses what goes into the recall block, and how much of it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from openclaw_memory.context.block import RecallBlock
from openclaw_memory.context.budget import NO_BOOT, BootBlock
from openclaw_memory.context.freshness import Outdated, with_updates
from openclaw_memory.context.personal import Personal
from openclaw_memory.context.thoughts import SHORT, TERSE, Thoughts, only_asks
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.events import Message, Summary
from openclaw_memory.core.records.results import Hit
from openclaw_memory.facts.outdating import Outdating
from openclaw_memory.language import cues
from openclaw_memory.language.analysis import term_set
from openclaw_memory.search.documents import Document
from openclaw_memory.search.hits import restatements_last
from openclaw_memory.search.query import Query, parse
from openclaw_memory.search.ranking import Ranking, Result
from openclaw_memory.search.request import Request
from openclaw_memory.search.searcher import Searcher, rank_unindexed

ENOUGH_SUPPORT = 0.22
"""Unless something accounts for this share of the request, the block is empty."""
_SCORE_MARGIN = 7.0
_TOKENS_PER_RESULT, _MOST_IN_BOOT = 32, 120
_SUBJECT_CHARS = 600
_LEADING = 4
"""So many matches come before what only bears on the request."""
_WHOLE_THOUGHTS, _THOUGHTS_SHARE = 6, 0.3
"""So many matches bring their neighbours, which take at most this share of the budget."""
_BEARING_SHARE, _WHEN_ANSWERED = 0.35, 0.1
_LIKELY_MEANT, _ANSWERED = 0.3, 0.5
"""With this much support, a match is seldom chance, and is likely to be what was asked for."""
_WHOLE_TOKENS, _INSTANCE_TOKENS, _BRIEF_TOKENS, _STANDING_TOKENS = 110, 52, 36, 60


def recall_block(
    searcher: Searcher,
    request: Request,
    budget: int,
    boot: BootBlock = NO_BOOT,
    outdating: Outdating | None = None,
    thoughts: Thoughts | None = None,
    personal: Personal | None = None,
) -> tuple[str, list[Hit]]:
    """The block and its lines. Both are empty for small talk and unrelated requests."""
    query, outdated = parse(request, searcher.zone), Outdated(outdating)
    block = RecallBlock(request, query, budget, searcher.zone, boot, outdated)
    for fact in request.preferences:
        if block.left > budget * 2 // 3:
            block.add(Result(fact, 0, 1, None, {}), _STANDING_TOKENS, "always")
    if not query.is_small_talk and not block.is_full:
        ranking = searcher.rank(request, query, limit := _results_for(budget, query))
        has_matches = _Filling(block, ranking, thoughts, personal).fill()
        if has_matches and block.is_empty and len(ranking.results) >= limit:
            ranking = searcher.rank(request, query, limit + _MOST_IN_BOOT)
            _Filling(block, ranking, thoughts, personal).fill()
    return block.finish()


def fallback_block(
    events: Sequence[Message | Summary], request: Request, budget: int, settings: Settings
) -> tuple[str, list[Hit]]:
    """The same from a few hundred events that the audience may read, with no database."""
    query, zone = parse(request, settings.zone), settings.zone
    block = RecallBlock(request, query, budget, zone, NO_BOOT, Outdated(None))
    if not query.is_small_talk and not block.is_full:
        ranking = rank_unindexed(events, request, query, zone, _results_for(budget, query))
        _Filling(block, ranking, None, None).fill()
    return block.finish()


@dataclass
class _Filling:
    block: RecallBlock
    ranking: Ranking
    thoughts: Thoughts | None
    personal: Personal | None
    spent_on_neighbours: int = 0

    def fill(self) -> bool:
        """True if anything matched."""
        block, query = self.block, self.ranking.query
        block.forms = self.ranking.forms
        relevant = [it for it in _relevant(self.ranking) if not block.outdated.is_echo(it)]
        results = with_updates(relevant, self.ranking)
        if any(map(block.outdated.includes, results)):
            block.repeat_boot()  # An old value must not stand here without the new one.
        bearing = self.personal.bearing(query, has_matches=bool(results)) if self.personal else []
        is_answered = any(result.support >= _ANSWERED for result in results)
        leading = _LEADING * (2 if query.wants_all and is_answered else 1)
        for place, result in enumerate(results):
            if place == leading:
                self._add_moves(results[:leading])
                self._add_bearing(bearing, _WHEN_ANSWERED if is_answered else _BEARING_SHARE)
            if block.is_full:
                break
            tokens = self._tokens_for(result, place, len(results))
            self._add(result, tokens, self._subject_of(result), place)
        if len(results) <= leading:
            self._add_moves(results)
            self._add_bearing(bearing, _BEARING_SHARE)
        return bool(results)

    def _tokens_for(self, result: Result, place: int, count: int) -> int:
        """The first lines come whole, unless they are long. The rest get a sentence or two."""
        block = self.block
        tokens = max(block.budget // 8, _WHOLE_TOKENS) if place < 2 else _BRIEF_TOKENS
        if self.ranking.query.wants_all:
            tokens = max(tokens, _INSTANCE_TOKENS)
        elif block.left > block.budget // 4:
            is_long = len(result.document.text) > _WHOLE_TOKENS * 4
            tokens = max(tokens, _WHOLE_TOKENS * 2 // 3 if is_long else _WHOLE_TOKENS)
        return max(tokens, block.left // 2 // (count - place))

    def _subject_of(self, result: Result) -> Hashable:
        """The rarest word of the request that it has. What is counted is all one subject."""
        said, first = term_set(result.document.text[:_SUBJECT_CHARS]), None
        if result.question:
            said |= term_set(result.question.text[:_SUBJECT_CHARS])
        for form in filter(said.__contains__, self._subjects):
            if self.block.has_subject(term := self._subjects[form]):
                return term
            first = term if first is None else first
        return first

    @cached_property
    def _subjects(self) -> dict[str, int]:
        """The term of each form that may give a line its subject, the rarest first."""
        query, forms = self.ranking.query, self.ranking.forms
        if query.wants_all:
            return {}
        best = sorted((-worth, term, form) for form, (term, worth) in forms.items())
        return {form: term for _, term, form in best if query.terms[term].weight == 1}

    def _add_moves(self, results: Sequence[Result]) -> None:
        """People who move a date often name the old one, and not what it was for."""
        query = self.ranking.query
        meant = [it for it in results if it.support >= _LIKELY_MEANT]
        if self.thoughts and query.wants & cues.TIME and meant:
            for place, later in enumerate(self.thoughts.on_the_same_day(meant, query)):
                self._add(later, _INSTANCE_TOKENS, self._subject_of(meant[0]), place)

    def _add_bearing(self, results: Sequence[Result], share: float) -> None:
        until = self.block.left - self.block.budget * share
        for place, result in enumerate(results):
            if self.block.left > until:
                subject = self._subject_of(result)
                subject = result.document.id if subject is None else subject
                self._add(result, _WHOLE_TOKENS, subject, place)

    def _add(self, result: Result, tokens: int, subject: Hashable, place: int) -> None:
        """A line with what was said on its subject since, and near the top with its neighbours."""
        block, thought = self.block, result.document.id
        is_whole, is_count = place < _WHOLE_THOUGHTS, self.ranking.query.wants_all
        is_shown = block.add(result, tokens, subject)
        if self.personal and len(result.document.text) <= SHORT and (is_shown or is_whole):
            for later in self.personal.since(result, changes_only=is_count or place >= _LEADING):
                block.add(later, _WHOLE_TOKENS, subject, thought)
        is_chance = place > 0 and (0 < result.support < _LIKELY_MEANT or result.is_incidental)
        is_whole &= not (is_count and place > 1)
        if self.thoughts and is_whole and not is_chance and self._has_room_for_neighbours:
            for neighbour in self.thoughts.around(result):
                if self._has_room_for_neighbours and not block.outdated.is_echo(neighbour):
                    left = block.left
                    block.add(neighbour, _INSTANCE_TOKENS, subject, thought)
                    self.spent_on_neighbours += left - block.left

    @property
    def _has_room_for_neighbours(self) -> bool:
        return self.spent_on_neighbours < self.block.budget * _THOUGHTS_SHARE


def _results_for(budget: int, query: Query) -> int:
    return min(max(budget // _TOKENS_PER_RESULT, 8) * (2 if query.wants_all else 1), 200)


def _relevant(ranking: Ranking) -> list[Result]:
    query = ranking.query
    own_terms = frozenset(term.text for term in query.terms)
    results = [
        it
        for it in restatements_last(ranking.results)[0]
        if not (it.traits & cues.ASKS and only_asks(it.document.text, own_terms))
    ]
    if not any(result.support >= ENOUGH_SUPPORT for result in results):
        return []
    near = [result for result in results if result.score >= results[0].score - _SCORE_MARGIN]
    if not any(it.support >= _LIKELY_MEANT and not it.is_incidental for it in near):
        return near
    return [*near[:2], *(it for it in near[2:] if not it.is_incidental or _is_news(it.document))]


def _is_news(it: Document) -> bool:
    """A person's longer message may answer in other words, where a quip does not."""
    return isinstance(it, Message) and it.role == "user" and len(it.text) > TERSE
