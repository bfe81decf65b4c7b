"""What a person's recall adds to the search: what bears on the request, and whole thoughts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.facts.bearing import Statements
from openclaw_memory.facts.gate import BURST
from openclaw_memory.language import cues
from openclaw_memory.language.analysis import terms
from openclaw_memory.language.scorer import Scores
from openclaw_memory.search.query import Query
from openclaw_memory.search.ranking import Result
from openclaw_memory.search.request import Request
from openclaw_memory.store.queries import Queries

_SHORT = 200
_MOST_BEARING = 24
_NEIGHBOURS = 2
_FEWEST_TERMS = 2
_SOURCES = 4


@dataclass
class Thoughts:
    queries: Queries
    request: Request
    statements: Statements
    request_scores: Scores
    similarities: Mapping[str, float]

    def bearing(self, query: Query, *, has_matches: bool) -> list[Result]:
        """The person's own statements that the request bears on, best first."""
        words = [term.text for term in query.terms if term.weight == 1]
        is_personal = has_matches or bool(query.cues & cues.SELF)
        found = self.statements.bearing_on(
            self.request_scores, words, self.similarities, is_personal=is_personal
        )
        return list(self._as_results(list(islice(found, _MOST_BEARING))))

    def around(self, result: Result) -> tuple[list[Result], list[Result]]:
        """What a short message needs before and after it: the rest of its burst, and the answer."""
        it = result.document
        if not self._is_own(result) or not isinstance(it, Message) or len(it.text) > _SHORT:
            return [], []
        before = self.queries.turns_beside(it, -_NEIGHBOURS)
        after = self.queries.turns_beside(it, _NEIGHBOURS)
        before = [turn for turn in before if turn.role == "user" or it.role != "user"]
        return self._of_the_burst(it, before[-1:]), self._of_the_burst(it, after)

    def since(self, result: Result) -> list[Result]:
        """What they have said later on the same subject, oldest first."""
        return list(self._as_results(self.statements.since(result.document.id)))

    def _is_own(self, result: Result) -> bool:
        """Of a room, a person may be shown their own words and nothing around them."""
        return isinstance(result.document, Message) and self._sees(result.document)

    def _sees(self, message: Message) -> bool:
        """One fact may have been said in several sessions, which `isolation` keeps apart."""
        audience = self.request.audience
        return message.scope in audience.scopes and audience.only_session in (None, message.session)

    def _of_the_burst(self, message: Message, turns: Sequence[Message]) -> list[Result]:
        return [
            _result(turn)
            for turn in turns
            if abs(turn.at - message.at) <= BURST
            and len(turn.text) <= _SHORT
            and turn.id not in self.request.exclude
            and len(terms(turn.text)) >= _FEWEST_TERMS
        ]

    def _as_results(self, statements: Sequence[Fact]) -> Iterator[Result]:
        sources = self.queries.by_id(id for it in statements for id in it.evidence[-_SOURCES:])
        for statement in statements:
            said = (sources.get(id) for id in reversed(statement.evidence[-_SOURCES:]))
            source = next((it for it in said if isinstance(it, Message) and self._sees(it)), None)
            if source and source.id not in self.request.exclude:
                is_part = len(source.text) > _SHORT and statement.content in source.text
                yield _result(replace(source, text=statement.content) if is_part else source)


def _result(message: Message) -> Result:
    return Result(message, 0, 0, None, {})
