"""Token estimates that need no tokenizer."""

from string import ascii_letters, whitespace

_CHEAP = f"{ascii_letters}_{whitespace}".encode()


def estimate_tokens(text: str) -> int:
    """Close to what current models count, and on the high side for scripts they split finely.

    Letters cost a quarter of a token, digits and punctuation a half, and each further byte of
    UTF-8 a little more: about half a token for a Cyrillic letter and 1.25 for a CJK character.
    """
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    dense = len(text.encode("ascii", "replace").translate(None, _CHEAP))
    return (len(text) + dense + extra_bytes * 3 // 2 + 3) // 4


def cut_to_tokens(text: str, budget: int) -> str:
    """The longest start of `text` within the budget, ending at a line or word where it can."""
    if estimate_tokens(text) <= budget:
        return text
    length = min(len(text), max(budget, 0) * 4)
    while length and (cost := estimate_tokens(text[:length])) > budget:
        length = min(length - 1, length * budget // cost)
    for separator in ("\n", " "):
        if (end := text.rfind(separator, length * 3 // 4, length)) > 0:
            return text[:end].rstrip()
    return text[:length]
