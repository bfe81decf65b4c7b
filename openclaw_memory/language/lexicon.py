"""Related words, so that "where do I live?" finds "I moved to Porto"."""

from functools import cache
from itertools import product

from openclaw_memory.language.analysis import terms
from openclaw_memory.language.vocabulary import phrases_for

RELATED = 0.6
"""What a related word is worth beside the word itself."""


@cache
def related_terms() -> dict[str, dict[str, float]]:
    """For each term, the terms that may stand for it, and how well."""
    related: dict[str, dict[str, float]] = {}

    def relate(asked: list[str], told: list[str], strength: float) -> None:
        for a, b in product(asked, told):
            if a != b:
                known = related.setdefault(a, {})
                known[b] = max(strength, known.get(b, 0))

    for line in phrases_for("related"):
        heads, _, examples = map(terms, line.partition(":"))
        relate(heads, examples or heads, RELATED)
        relate(examples, heads, RELATED / 2)
    return related
