"""Shares a token budget among the sections of a prompt."""

from openclaw_memory.core.cache import text_cache
from openclaw_memory.language.tokens import cut_to_tokens, estimate_tokens

Section = tuple[str, str]
"""A title and a text."""

_CUT = "\n[cut to fit]"


@text_cache(maxsize=256)
def fit(sections: tuple[Section, ...], budget: int) -> str:
    """The sections in order. The longest are cut first, so none crowds out the rest."""
    texts = [f"## {title}\n{text.strip()}" for title, text in sections if text.strip()]
    costs = [estimate_tokens(text) + 1 for text in texts]
    for taken, place in enumerate(sorted(range(len(texts)), key=costs.__getitem__)):
        share = budget // (len(texts) - taken)
        if costs[place] > share:
            start = cut_to_tokens(texts[place], share - estimate_tokens(_CUT) - 1)
            texts[place] = start + _CUT if "\n" in start else ""
        budget -= min(costs[place], share)
    return "\n\n".join(filter(None, texts))
