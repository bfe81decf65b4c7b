"""Tells a text that repeats what is being forgotten from one that only resembles it.

A shared word proves nothing. A repetition has a code, or a value in its setting: "58" with
"locker". Whether the value could have come from elsewhere is for `tracing` to say.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from math import fsum
from typing import NamedTuple

from openclaw_memory.core.audience import same_person
from openclaw_memory.core.cache import memo
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import Claim, Note
from openclaw_memory.language import analysis
from openclaw_memory.language.sentences import sentence_spans
from openclaw_memory.language.vocabulary import words_for

Words = frozenset[str]
_NOTHING = Words()

_CLAUSES = re.compile(r"[,;:]\s|\s[-–]\s|[，、；—()]")
_UNSPACED = re.compile(f"[{analysis.UNSPACED}]")
_CODE = re.compile(r"(?=\D*\d)(?:[a-z\d]{5,}|\d{4})")
_NO_CODE = re.compile(r"[a-z]+\d\d?|\d{1,4}[a-z]{1,4}|\d{1,3}00+|(?:19|20)\d\d(?:[01]\d[0-3]\d)?")
"""Versions, measures, round numbers and dates come up anywhere: python3, 500mg, 10000."""
STEM_LETTERS = 6
"""Words are compared by their start, so that "allergy" echoes "allergic"."""
_EVERYDAY = frozenset(term[:STEM_LETTERS] for term in analysis.terms_for("everyday"))
_SPEAKER, _LISTENER = words_for("speaker"), words_for("listener")
_GRAM = 0.25
"""What a term of an unspaced script weighs, since a word gives about four."""
VALUE_AND_SETTING = 1.5
"""More than any one word or name weighs."""
_PER_WORD = 16
"""The sentences tried for each word, shortest first, so that a pasted log costs linear time."""


class Origin(NamedTuple):
    """A text that is being forgotten, and where and when the bot came to know it."""

    id: str
    """That of its message, if it is a fact that was found in one."""
    text: str
    size: int
    """How many different words it has."""
    scope: str
    at: datetime
    seq: int
    """0 where it was passed on, since a number says nothing in another journal."""
    people: frozenset[str]
    """Every address of whoever said it."""
    name: Words
    is_a_persons: bool
    """False for the bot's own reply. Its stock phrases recur, so repeats are only reported."""

    @classmethod
    def of(cls, event: Message | Claim | Note, settings: Settings) -> "Origin":
        people = same_person(event.sender, settings) if event.sender else frozenset()
        is_a_persons = not isinstance(event, Message) or event.role == "user"
        name = words_of(event.name or "") if isinstance(event, Message) else Words()
        size = len(words_of(event.text))
        id = event.cites[0] if isinstance(event, Claim) and event.cites else event.id
        return cls(
            id, event.text, size, event.scope, event.at, event.seq, people, name, is_a_persons
        )


@dataclass(frozen=True, eq=False)
class Secret:
    """One sentence that is being forgotten."""

    origin: Origin
    words: Words
    weights: dict[str, float]
    """Its telling words. "San Francisco" weighs 1 in all, and "Monday" nothing."""
    weight: float
    codes: Words
    is_of_oneself: bool

    def weigh(self, words: Iterable[str]) -> float:
        return fsum(self.weights.get(word, 0) for word in words)


class Match(NamedTuple):
    secret: Secret
    shared: Words
    told: Words
    """Those of the shared words that the question has not."""
    is_in_setting: bool
    """They come with a code or with more of the sentence."""
    is_repeat: bool
    is_exact: bool
    """It has the whole sentence, or only answers a question about it. Common words will do."""


class Echoes:
    def __init__(self, texts: Iterable[tuple[Origin, str]]) -> None:
        secrets = (_secret(origin, sentence) for origin, sentence in texts)
        self._by_word: defaultdict[str, set[Secret]] = defaultdict(set)
        self._telling: dict[str, set[Secret]] = {}
        self.secrets = sorted((s for s in secrets if s.weight), key=lambda s: len(s.words))
        for secret in self.secrets:
            for word in secret.words:
                if len(self._by_word[word]) < _PER_WORD:
                    self._by_word[word].add(secret)
            for word in secret.weights:
                self._telling.setdefault(word, set()).add(secret)
        self.words = frozenset(self._by_word)
        self._names = _NOTHING.union(*{secret.origin.name for secret in self.secrets})
        self._with_codes = {secret for secret in self.secrets if secret.codes}

    def read(self, text: str, asked: Words = _NOTHING, to: str | None = None) -> "Reading":
        """A text that answers `asked`, of `to`. A match takes a telling word in one of the two."""
        wanted = self._telling.keys()
        wanted = wanted if wanted.isdisjoint(asked) else self._by_word.keys()
        every, places = set[str](), []
        for sentence in sentences(text):
            every |= (whole := words_of(sentence))
            for part in () if wanted.isdisjoint(whole) else {sentence, *_CLAUSES.split(sentence)}:
                words = whole if part == sentence else words_of(part)
                if not wanted.isdisjoint(words):
                    places.append(_Place(part, words, words - _EVERYDAY, to))
        return Reading(every, asked, places)

    def quoted_in(self, text: str) -> bool:
        return any(match.is_repeat for match in self.quotes(self.read(text)))

    def quotes(self, text: "Reading") -> Iterator[Match]:
        """The matches that are repeats or in their setting, whatever was asked."""
        for place in text.places:
            near, once, twice = self._with_any(place.words), set[Secret](), set[Secret]()
            for having in filter(None, map(self._telling.get, place.words)):
                twice |= once & having
                once |= near & having
            # Most have one word in common amid other news, which counts only if it is a code.
            is_brief = len(place.news - self._names) <= 1
            for secret in once if is_brief else twice | (once & self._with_codes):
                match = _match(secret, place, _NOTHING)
                if match and (match.is_in_setting or match.is_repeat):
                    yield match

    def matches(self, text: "Reading") -> Iterator[Match]:
        """Each place where the text shares words with a secret, beyond what was asked."""
        for place in text.places:
            secrets = self._with_any(place.words - text.asked)
            yield from filter(None, (_match(secret, place, text.asked) for secret in secrets))

    def _with_any(self, words: Words) -> set[Secret]:
        return set[Secret]().union(*map(self._by_word.__getitem__, words & self.words))


class _Place(NamedTuple):
    """A sentence or clause."""

    text: str
    words: Words
    news: Words
    """Its telling words."""
    to: str | None

    def is_of(self, origin: Origin) -> bool:
        """Whether it names whoever said that, or calls them "you"."""
        return not origin.name.isdisjoint(self.words) or (
            self.to in origin.people and not _LISTENER.isdisjoint(analysis.words(self.text))
        )


class Reading(NamedTuple):
    words: set[str]
    asked: Words
    places: list[_Place]
    """Those that may repeat a secret."""


def _match(secret: Secret, place: _Place, asked: Words) -> Match | None:
    said = secret.words & place.words
    told, shared = said - asked, said | (secret.words & asked)
    if codes := told & secret.codes:
        return Match(secret, shared, codes, is_in_setting=True, is_repeat=True, is_exact=False)
    weight, is_whole = secret.weigh(shared), shared == secret.words and len(shared) > 1
    is_in_setting = weight >= VALUE_AND_SETTING
    if not is_whole and not (told := frozenset(word for word in told if word in secret.weights)):
        return None
    name, topic = secret.origin.name, asked - _EVERYDAY
    other_news = len(place.news.difference(asked, told, name))
    other_topics = len(topic.difference(shared, name))
    if is_in_setting:  # It has most of the secret, or is mostly made of it.
        is_repeat = weight > secret.weight / 2 or len(shared) > 2 * (other_news + other_topics)
    else:  # A lone value counts if nothing else explains it, or if it is said of its speaker.
        is_the_gist = secret.is_of_oneself and weight >= secret.weight / 2
        is_repeat = weight > 0 and not other_news
        is_repeat = is_repeat and (not other_topics or (is_the_gist and place.is_of(secret.origin)))
    is_answer = is_in_setting and bool(topic) and not (other_news or other_topics)
    return Match(
        secret, shared, told, is_in_setting, is_repeat, is_repeat and (is_whole or is_answer)
    )


def sentences(text: str) -> list[str]:
    return list(dict.fromkeys(text[start:end] for start, end in sentence_spans(text)))


def words_of(text: str) -> Words:
    return frozenset(chain.from_iterable(map(_words_of_chunk, text.split())))


def word_of(term: str) -> str:
    return term[:STEM_LETTERS] if term.isalpha() and len(term) < 10 else term


@memo(longest=24, chars=500_000)
def _words_of_chunk(chunk: str) -> tuple[str, ...]:
    return tuple(map(word_of, analysis.terms_of_chunk(chunk)))


def _secret(origin: Origin, sentence: str) -> Secret:
    words = words_of(sentence)
    capitalised = " ".join(chunk for chunk in sentence.split()[1:] if chunk.istitle())
    weights = dict.fromkeys(words_of(capitalised), 0.0)
    for unit in _units(sentence):
        grams = set(filter(_UNSPACED.match, unit))
        spaced = unit - grams - _EVERYDAY
        weights |= dict.fromkeys(grams, _GRAM) | {word: 1 / len(spaced) for word in spaced}
    # Sent alone, it may be a password however plain it looks.
    codes = (w for w in words if _CODE.fullmatch(w) and not (words - {w} and _NO_CODE.fullmatch(w)))
    is_of_oneself = not (sentence.endswith("?") or _SPEAKER.isdisjoint(analysis.words(sentence)))
    return Secret(origin, words, weights, fsum(weights.values()), frozenset(codes), is_of_oneself)


def _units(sentence: str) -> list[set[str]]:
    """Its words, with those of a name such as "Python 3" or "San Francisco" together."""
    units: list[set[str]] = []
    is_in_name = False
    for index, chunk in enumerate(sentence.split()):
        if not (is_in_name and (chunk[0].isupper() or chunk[0].isdigit())):
            units.append(set())
        units[-1] |= words_of(chunk)
        is_in_name = index > 0 and chunk.istitle() and chunk[-1].isalpha()
    return units
