"""Shares a token budget among the sections of boot, and renders them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from openclaw_memory.core.records.facts import Fact
from openclaw_memory.language.tokens import cut_to_tokens, estimate_tokens

_CUT = "\n[cut to fit]"


class Entry(NamedTuple):
    """A fact, a note, or text that is shown as it was written."""

    words: str
    before: str = ""
    """What we put around the words, such as an id and a date."""
    after: str = ""
    fact: Fact | None = None

    @property
    def text(self) -> str:
        return f"{self.before}{self.words}{self.after}"


class Section(NamedTuple):
    title: str
    entries: tuple[Entry, ...]

    @classmethod
    def of(cls, title: str, text: str) -> "Section":
        return cls(title, (Entry(text),) if (text := text.strip()) else ())

    @property
    def text(self) -> str:
        return "\n".join((f"## {self.title}", *(entry.text for entry in self.entries)))


class BootBlock(NamedTuple):
    text: str = ""
    facts: tuple[Fact, ...] = ()
    """Those that it shows whole."""
    words: str = ""
    """All that it says, without our labels, so that recall need not repeat it."""


NO_BOOT = BootBlock()


def fit(sections: tuple[Section, ...], budget: int) -> BootBlock:
    """The sections in order. The longest are cut first, so none crowds out the rest."""
    sections = tuple(section for section in sections if section.entries)
    texts = [section.text for section in sections]
    shown: list[Iterable[Entry]] = [section.entries for section in sections]
    costs = [estimate_tokens(text) + 1 for text in texts]
    for taken, place in enumerate(sorted(range(len(texts)), key=costs.__getitem__)):
        share = budget // (len(texts) - taken)
        if costs[place] > share:
            start = cut_to_tokens(texts[place], share - estimate_tokens(_CUT) - 1)
            texts[place] = start + _CUT if "\n" in start else ""
            shown[place] = _within(sections[place], len(start))
        budget -= min(costs[place], share)
    entries = [entry for part in shown for entry in part]
    facts = tuple(entry.fact for entry in entries if entry.fact)
    return BootBlock("\n\n".join(filter(None, texts)), facts, "\n".join(e.words for e in entries))


def _within(section: Section, chars: int) -> Iterator[Entry]:
    """What the first `chars` of its text show."""
    chars -= len(Section(section.title, ()).text)
    for entry in section.entries:
        if chars <= len(entry.text):
            yield Entry(entry.words[: max(chars - len(entry.before) - 1, 0)])
            return
        yield entry
        chars -= len(entry.text) + 1
