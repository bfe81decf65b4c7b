"""Which of a person's statements a request bears on, though they may share no word with it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import repeat
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.core.records.facts import Fact
from openclaw_memory.facts.profile import Sequel
from openclaw_memory.language.analysis import term_set
from openclaw_memory.language.scorer import SUBJECTS, Scores

Floats = NDArray[np.floating]

_MOST_STATEMENTS, _MOST_SINCE = 600, 3
_FURTHER_SUBJECT = 0.7
_KEY, _MEANING, _LASTING = 0.5, 1.6, 0.45
"""What each is worth, beside 1 for being surely on the request's subject."""
_UNRELATED = 0.08
"""The similarity that any two things that a person says may have."""
_LEAST_BEARING, _LEAST_WORTH = 0.15, 0.3
_IMPERSONAL = 2.5
"""How many times as much it takes when nothing shows that the request is about them."""


class Statements:
    """One person's facts and hints, laid out to be compared with a request all at once."""

    def __init__(self, statements: Iterable[Fact]) -> None:
        best = sorted(statements, key=lambda it: it.score + bool(it.keys))[-_MOST_STATEMENTS:]
        self._sequel = Sequel(best)
        self.all = self._sequel.all
        self._scores = np.array([it.score for it in self.all])
        rows = b"".join(map(_subjects_row, map(attrgetter("subjects"), self.all)))
        self._subjects = np.frombuffer(rows).reshape(-1, len(SUBJECTS))
        self._by_key = defaultdict[str, list[int]](list)
        self._by_message = defaultdict[str, list[Fact]](list)
        self._since: dict[str, list[Fact]] = {}
        for place, statement in enumerate(self.all):
            for term in term_set(" ".join(statement.keys)) if statement.keys else ():
                self._by_key[term].append(place)
            for id in statement.evidence:
                self._by_message[id].append(statement)

    @cached_property
    def messages(self) -> list[str]:
        """Those in which each was first said."""
        return [it.evidence[0] for it in self.all]

    def bearing_on(
        self,
        request: Scores,
        words: Iterable[str],
        similarities: Mapping[str, float],
        *,
        is_personal: bool,
    ) -> Iterator[Fact]:
        """Best first. `similarities` are of the request to each message that has a vector."""
        bar = 1 if is_personal else _IMPERSONAL
        asked = np.array([request[subject] for subject in SUBJECTS])
        bearing = (self._subjects * asked).max(axis=1, initial=0)
        keyed = np.zeros(len(self.all))
        for word in words:
            keyed[self._by_key.get(word, [])] += 1
        bearing += _KEY * np.sqrt(keyed)
        if similarities:
            near = map(similarities.get, self.messages, repeat(0))
            bearing += _MEANING * np.maximum(np.fromiter(near, float) - _UNRELATED, 0)
        worth = (bearing + _LASTING * self._scores) * (bearing >= _LEAST_BEARING * bar)
        ranked = np.argsort(-worth, kind="stable")[: np.count_nonzero(worth >= _LEAST_WORTH * bar)]
        return (self.all[place] for place in ranked.tolist())

    def since(self, message: str) -> list[Fact]:
        """What has been said since on the subjects of this message."""
        if (said := self._by_message.get(message)) and message not in self._since:
            self._since[message] = [new for it in said for new in self._sequel.to(it, _MOST_SINCE)]
        return self._since.get(message, [])


@lru_cache(maxsize=1024)
def _subjects_row(subjects: tuple[str, ...]) -> bytes:
    weights = {subject: _FURTHER_SUBJECT**order for order, subject in enumerate(subjects)}
    return np.array([weights.get(subject, 0) for subject in SUBJECTS], float).tobytes()
