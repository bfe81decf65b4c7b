"""What a request is about: its terms, the days it names, and the kind of answer it wants."""

import re
from collections.abc import Sequence
from datetime import timedelta, tzinfo
from typing import NamedTuple

from openclaw_memory.core.records.events import Message
from openclaw_memory.language import cues
from openclaw_memory.language.analysis import fold, terms, terms_for, terms_of_chunk, words
from openclaw_memory.language.dates import find_dates
from openclaw_memory.language.languages import FUNCTION_WORDS, likely_languages
from openclaw_memory.language.vocabulary import any_of, finder, words_for
from openclaw_memory.search.embeddings.protocol import Embedding
from openclaw_memory.search.request import Request

LIGHT = 0.3
"""The weight of a word that frames a question instead of giving its subject."""
_BORROWED = 0.5
_MOST_CHARS = 2000
_MOST_TERMS = 48
_MOST_BORROWED = 8
_SAME_EXCHANGE = timedelta(hours=3)

_FRAMING = terms_for("framing")
_SMALL_TALK = terms_for("small_talk")
_POINTS_BACK = words_for("points_back")
_GOES_ON = re.compile(f"{any_of('goes_on')} |{any_of('goes_on_marks')}")
_WANTS = {cues.TIME: finder("asks_when"), cues.NAME: finder("asks_name")}
_ASKS_WHAT_BOT_SAID = finder("asks_what_bot_said")


class Term(NamedTuple):
    text: str
    word: str
    """As it was typed, folded."""
    weight: float


class Query(NamedTuple):
    terms: list[Term]
    languages: list[str]
    periods: list[tuple[float, float]]
    cues: int
    wants: int
    """The cues that an answer would have: a time for "when", a name for "who"."""
    about_bot: bool
    is_small_talk: bool
    asker: frozenset[str]
    now: float
    embedding: Embedding | None


def parse(request: Request, zone: tzinfo) -> Query:
    text = gist(request.text)
    folded, all_words = fold(text), words(text)
    languages = likely_languages(all_words)
    dates = find_dates(text, request.now, zone)
    light = _FRAMING.union(terms(" ".join(dates.phrases)))
    own = _weighed(text, light, FUNCTION_WORDS[languages[0]] if len(languages) == 1 else ())
    found = cues.cues_in(text)
    is_small_talk = own.keys() <= _SMALL_TALK and (bool(own) or not found & cues.ASKS)
    subjects = sum(term.weight == 1 for term in own.values())
    leans_back = _GOES_ON.match(folded) or not _POINTS_BACK.isdisjoint(all_words)
    if not is_small_talk and subjects <= 2 and (leans_back or not (subjects or dates.periods)):
        own = _borrowed(request, _BORROWED if subjects else 1) | own
    return Query(
        terms=list(own.values()),
        languages=languages,
        periods=dates.periods[:8],
        cues=found,
        wants=sum(cue for cue, pattern in _WANTS.items() if pattern.search(folded)),
        about_bot=bool(_ASKS_WHAT_BOT_SAID.search(folded)),
        is_small_talk=is_small_talk,
        asker=request.audience.sender_ids,
        now=request.now.timestamp(),
        embedding=request.embedding,
    )


def gist(text: str) -> str:
    """People say what they want before or after what they paste."""
    if len(text) <= _MOST_CHARS:
        return text
    return f"{text[: _MOST_CHARS // 2]}\n{text[-_MOST_CHARS // 2 :]}"


def _weighed(text: str, light: frozenset[str], skip: frozenset[str] | tuple[()]) -> dict[str, Term]:
    found: dict[str, Term] = {}
    for chunk in text.split():
        if chunk_terms := terms_of_chunk(chunk):
            typed = _longest_word(chunk) if len(chunk_terms) == 1 else ""
            for term in chunk_terms:
                weight = LIGHT if term in light or typed in skip else 1
                found.setdefault(term, Term(term, typed or term, weight))
    kept = list(found)
    del kept[_MOST_TERMS // 2 : -_MOST_TERMS // 2]
    return {term: found[term] for term in kept}


def _longest_word(chunk: str) -> str:
    return max(words(chunk), key=len, default="")


def _borrowed(request: Request, weight: float) -> dict[str, Term]:
    """The subject of the last exchange. The bot's words count for less than the person's."""
    borrowed: dict[str, Term] = {}
    framing = _FRAMING | _SMALL_TALK
    for turn in _last_exchange(request):
        subject = [term for term in dict.fromkeys(terms(gist(turn.text))) if term not in framing]
        share = weight if turn.role == "user" else weight * LIGHT
        borrowed |= {term: Term(term, term, share) for term in subject[:_MOST_BORROWED]}
    return borrowed


def _last_exchange(request: Request) -> Sequence[Message]:
    turns = [turn for turn in request.recent[-3:] if turn.text != request.text.strip()][-2:]
    turns = [turn for turn in turns if request.now - turn.at < _SAME_EXCHANGE]
    return sorted(turns, key=lambda turn: turn.role == "user")
