"""What keeps coming up, found without a model."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from openclaw_memory.records.events import Message
from openclaw_memory.search.analysis import terms_of_chunk
from openclaw_memory.upkeep.grounding import MAX_SOURCE_CHARS

EVERYDAY = frozenset(
    term
    for word in """
        able actually afternoon ago almost already always amazing anyone anyway around ask away
        awesome back bad best better big bit bring bye call check come cool course day decide
        definitely different easy end enjoy enough especially evening every everyone everything
        excited feel find fine finish first fun get give glad go gonna good got great guess haha
        happen happy hard hear hello help hey hope idea important keep kind know last late later
        leave let life like little live lol long look lot love make many maybe mean minute moment
        month morning need never new next nice night nothing now often okay old one part people
        please pretty probably put question quick ready recently remember right say see seem send
        share show someone sometimes soon sorry sound start stay still stuff super sure take talk
        tell thank thing think thought three time today together tomorrow tonight totally try two
        use usually wait want way week well whole wow yeah year yes yesterday
        across along behind beside inside near outside past toward without
        monday tuesday wednesday thursday friday saturday sunday
    """.split()  # noqa: SIM905
    for term in terms_of_chunk(word)
)

_FEWEST_OCCASIONS = 3
_PUNCTUATION = "\"'“”‘’()[]*_.,;:!?…"


class Theme(NamedTuple):
    term: str
    word: str
    """As the last of `turns` spells it."""
    turns: list[Message]
    """One from each occasion."""


def keywords(text: str) -> dict[str, str]:
    """The terms that can name a subject, in order, each with the word that it came from."""
    found: dict[str, str] = {}
    for chunk in text[:MAX_SOURCE_CHARS].split():
        of_chunk = terms_of_chunk(chunk)
        for term in of_chunk:
            if (
                len(term) >= (3 if term.isascii() else 2)
                and term.isalpha()
                and term not in EVERYDAY
            ):
                found.setdefault(term, chunk.strip(_PUNCTUATION) if len(of_chunk) == 1 else term)
    return found


def themes(
    turns: Iterable[tuple[Hashable, Message]], limit: int, without: Collection[str] = ()
) -> list[Theme]:
    """The subjects raised on the most occasions. Each turn comes with one, such as its day."""
    raised: dict[str, dict[Hashable, Message]] = defaultdict(dict)
    for occasion, turn in turns:
        for term in keywords(turn.text):
            raised[term][occasion] = turn
    found: list[Theme] = []
    for term, occasions in sorted(raised.items(), key=lambda entry: -len(entry[1])):
        if len(occasions) < _FEWEST_OCCASIONS or len(found) == limit:
            break
        sources = list(occasions.values())
        if term in without:
            continue
        word = keywords(sources[-1].text)[term]
        # Words that always come together, like "tax return", are one subject.
        twin = next((n for n, theme in enumerate(found) if theme.turns == sources), None)
        if twin is None:
            found.append(Theme(term, word, sources))
        elif found[twin].word.count(" ") < 2:
            found[twin] = found[twin]._replace(word=f"{found[twin].word} {word}")
    return found
