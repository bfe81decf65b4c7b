"""Function words, and which language they show a text to be in."""

from collections.abc import Iterable

from openclaw_memory.language.vocabulary import LANGUAGES, phrases_for, words_for


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS: dict[str, frozenset[str]] = {
    data["stemmer"]: words_for("function_words", code)
    for code, data in LANGUAGES.items()
    if "stemmer" in data
}
"""By the name of the language's Snowball stemmer."""

STOP_WORDS = FUNCTION_WORDS["english"] | (words_for("function_words") - words_for("ambiguous"))

BASE_FORMS = {
    form: base
    for base, _, forms in (entry.partition(":") for entry in phrases_for("irregular_forms"))
    for form in forms.split(",")
}


def likely_languages(words: Iterable[str]) -> list[str]:
    """The languages whose function words are commonest here: all of them, if there are none."""
    present = set(words)
    votes = {name: len(present & known) for name, known in FUNCTION_WORDS.items()}
    most = max(votes.values())
    return [name for name, count in votes.items() if count == most]
