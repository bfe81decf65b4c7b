"""The plain strings of which a text must hold one, if a regular expression is to match in it.

`re` tries a pattern of many phrases at every position. Looking for these first is ten times faster.
"""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import groupby, starmap
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_ANYTHING, _UNKNOWN = frozenset({""}), frozenset[str]()
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
_MOST_SPELLINGS = 24


def needles(source: str) -> frozenset[str]:
    """Just the empty string, which every text holds, if nothing can be said."""
    parsed = _parser.parse(source)
    found = _ANYTHING if parsed.state.flags & re.IGNORECASE else _rarest(parsed)
    return frozenset(it for it in found if not any(other in it for other in found - {it}))


def _rarest(sequence: Any) -> frozenset[str]:
    return min(_required(sequence), key=_chance, default=_ANYTHING)


def _required(sequence: Any) -> Iterator[frozenset[str]]:
    """Each of these sets would do. What is not understood requires nothing."""
    runs: list[frozenset[str]] = []  # The spellings of each run of items that ends here.
    for kind, part in _items(sequence):
        spelt = _spellings(kind, part)
        yield from (runs := [*filter(None, (_joined(run, spelt) for run in (*runs, _ANYTHING)))])
        is_plain_group = kind == "SUBPATTERN" and not part[1]
        if kind == "BRANCH":
            yield _UNKNOWN.union(*map(_rarest, part[1]))
        elif kind == "ASSERT" or is_plain_group or (kind in _REPEATS and part[0]):
            yield _rarest(part[-1])


def _items(sequence: Any) -> Iterator[tuple[str, Any]]:
    for kind, group in groupby(sequence, lambda item: str(item[0])):
        parts = [part for _, part in group]
        yield from (
            (kind, it) for it in (["".join(map(chr, parts))] if kind == "LITERAL" else parts)
        )


def _spellings(kind: str, part: Any) -> frozenset[str]:
    """All that it can match, if that is little."""
    if kind == "LITERAL":
        return frozenset({part})
    if kind == "IN" and all(str(member) == "LITERAL" for member, _ in part):
        return frozenset(chr(code) for _, code in part)
    is_optional = kind in _REPEATS and part[:2] == (0, 1)
    options = part[1] if kind == "BRANCH" else [part[2], ()] if is_optional else []
    spelt = [reduce(_joined, starmap(_spellings, _items(it)), _ANYTHING) for it in options]
    return _UNKNOWN.union(*spelt) if all(spelt) else _UNKNOWN


def _joined(starts: frozenset[str], ends: frozenset[str]) -> frozenset[str]:
    is_few = len(starts) * len(ends) <= _MOST_SPELLINGS
    return frozenset(start + end for start in starts for end in ends) if is_few else _UNKNOWN


def _chance(strings: frozenset[str]) -> float:
    """Roughly, that one of them starts at some position. Each also takes time to look for."""
    return sum(0.1 ** len(it.strip().encode()) + 0.0001 for it in strings)
