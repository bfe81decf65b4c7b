"""Cuts a long text down to the passage that matters."""

from collections.abc import Iterator, Mapping
from math import fsum
from typing import NamedTuple

from openclaw_memory.core.cache import memo
from openclaw_memory.language.analysis import terms
from openclaw_memory.language.sentences import rough_sentences
from openclaw_memory.language.tokens import cut_to_tokens, estimate_tokens
from openclaw_memory.search.postings import KEY

Forms = Mapping[str, tuple[int, float]]

_PIECE_CHARS = 240
_MOST_CHARS = 20_000
_AROUND = 400
GAP = "…"


def pieces(text: str, size: int = _PIECE_CHARS) -> Iterator[str]:
    """Sentences, and runs of `size` characters where a sentence goes on and on."""
    for sentence in rough_sentences(text):
        start = 0
        while len(sentence) - start > size:
            space = sentence.rfind(" ", start + size // 2, start + size)
            end = space if space > 0 else start + size
            yield sentence[start:end].strip()
            start = end
        if rest := sentence[start:].strip():
            yield rest


def excerpt(text: str, forms: Forms, budget: int) -> str:
    """The sentences that cover most of the query, then those around them, within `budget`."""
    parts = _parts(_near_matches(text, forms))
    if not parts:
        return ""
    core = _covering([_worths(part, forms) for part in parts]) or [0]
    if parts[core[0]].tokens > budget - 3:
        return _around_best_word(parts[core[0]].text, forms, budget)
    nearby = [index + step for step in (1, -1, 2, 3, 4, 5) for index in core]
    chosen: set[int] = set()
    left = budget - 2
    for index in dict.fromkeys(core + nearby):
        touches = index in core or not chosen.isdisjoint((index - 1, index + 1))
        if 0 <= index < len(parts) and touches:
            cost = parts[index].tokens + (index in core)
            if cost <= left:
                chosen.add(index)
                left -= cost
    joined = [
        f"{GAP} {parts[index].text}" if index and index - 1 not in chosen else parts[index].text
        for index in sorted(chosen)
    ]
    return " ".join(joined if len(parts) - 1 in chosen else [*joined, GAP])


class _Part(NamedTuple):
    text: str
    tokens: int
    terms: frozenset[str]


@memo(longest=_MOST_CHARS, chars=500_000)
def _parts(text: str) -> list[_Part]:
    return [_Part(part, estimate_tokens(part), _indexed_terms(part)) for part in pieces(text)]


def _indexed_terms(text: str) -> frozenset[str]:
    found = frozenset(terms(text))
    if max(map(len, found), default=0) * (1 if text.isascii() else 4) <= KEY.itemsize:
        return found
    return frozenset(term.encode()[: KEY.itemsize].decode(errors="ignore") for term in found)


def _worths(part: _Part, forms: Forms) -> dict[int, float]:
    """By query term, the worth of its best form here."""
    return dict(sorted(map(forms.__getitem__, part.terms & forms.keys())))


def _around_best_word(sentence: str, forms: Forms, budget: int) -> str:
    steps = list(pieces(sentence, 30 if sentence.isascii() else 12))
    worths = [fsum(forms[it][1] for it in _indexed_terms(step) & forms.keys()) for step in steps]
    best = start = worths.index(max(worths))
    while start and estimate_tokens(" ".join(steps[start - 1 : best + 1])) < budget * 2 // 3:
        start -= 1
    rest = sentence[sentence.index(steps[start]) :] if start else sentence
    cut = cut_to_tokens(rest, budget - 4)
    return f"{GAP} " * bool(start) + cut + f" {GAP}" * (cut != rest)


def _covering(worths: list[dict[int, float]]) -> list[int]:
    """Up to three parts, each adding most to what those before it cover."""
    left = {index: worth for index, worth in enumerate(worths) if worth}
    if len(left) < 2:
        return list(left)
    chosen: list[int] = []
    covered: dict[int, float] = {}

    def gain(index: int) -> float:
        return sum(
            max(worth - covered.get(term, 0) * 0.8, 0) for term, worth in left[index].items()
        )

    while left and len(chosen) < 3:
        chosen.append(best := max(left, key=gain))
        covered |= left.pop(best)
    return chosen


def _near_matches(text: str, forms: Forms) -> str:
    """Of a text too long to analyse in time, the stretches where the best forms first occur."""
    if len(text) <= _MOST_CHARS:
        return text
    lowered = text.replace("İ", "I").lower()  # The one letter whose lower case is longer.
    best = sorted(forms, key=lambda form: -forms[form][1])[:12]
    # A stem may end differently from its word: "happi".
    places = [
        place if (place := lowered.find(form)) >= 0 else lowered.find(form[:-1]) for form in best
    ]
    stretches, end = [text[:_AROUND]], _AROUND
    for place in sorted(places):
        start, stop = max(end, place - _AROUND), place + _AROUND
        if stop > start:
            stretches.append(("\n" if start > end else "") + text[start:stop])
            end = stop
    return "".join(stretches)
