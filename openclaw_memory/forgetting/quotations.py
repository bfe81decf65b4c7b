"""Takes what is being forgotten out of other people's quotes of it. Their own words stay."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from openclaw_memory.core.records.events import Erased, Event, Message, version_id
from openclaw_memory.core.records.parts import Part, has_parts, joined, own_text, parts_of
from openclaw_memory.forgetting.echoes import Echoes, Origin, sentences, words_of
from openclaw_memory.journal.protocol import with_dependants
from openclaw_memory.language.analysis import words
from openclaw_memory.language.sentences import sentence_spans

FORGOTTEN = "[forgotten]"

_CLOCKS_DIFFER = timedelta(minutes=1)
_WORDS_PER_STRANGER = 5
"""A quote may differ by a word in so many: a mention is spelt otherwise, or the end is cut off."""


class Amendment(NamedTuple):
    edits: list[Message]
    """The quoting messages, as they are to be."""
    outdated: set[str]
    """Their earlier versions, and what was drawn from wordings that were edited away."""


def _may_quote(event: Event) -> bool:
    return isinstance(event, Message) and event.role == "user" and event.holds_others_words


def amendment(
    journal: Sequence[Event],
    going: Collection[str],
    origins: Iterable[Origin],
    people: Collection[str],
) -> Amendment:
    """For one scope. `origins` were said elsewhere; `people` are being forgotten altogether."""
    gone = {event.id for event in with_dependants(journal, set(going))}
    messages = [event for event in journal if isinstance(event, Message)]
    staying = [it for it in messages if it.id not in gone]
    if not (quoting := {it.id for it in staying if _may_quote(it)}):
        return Amendment([], set())
    quotes = _Quotes([it for it in messages if it.id in gone], staying, origins, people)
    versions: defaultdict[str, list[Message]] = defaultdict(list)
    for message in staying:
        if message.id in quoting:
            versions[message.id].append(message)
    edits, outdated = [], set[str]()
    for each in versions.values():
        first, last, with_quotes = each[0], each[-1], list(filter(_may_quote, each))
        was_cut_short = last.amended and with_quotes[0] is not last
        if was_cut_short or any(quotes.out_of(it) != it.text for it in with_quotes):
            edit = replace(last, at=first.at, session=first.session, link=last.link or first.link)
            edited_at = (last.edited_at or first.at) + timedelta(microseconds=1)
            edits.append(replace(edit, text=quotes.out_of(edit), edited_at=edited_at, amended=True))
            outdated.update(map(version_id, with_quotes))
    return Amendment(edits, outdated.union(_edited_away(journal, {it.id for it in edits})))


def _origin(message: Message) -> Origin:
    none = frozenset[str]()
    return Origin(message.id, message.own_text, 0, message.scope, message.at, 0, none, none, True)


def _edited_away(journal: Sequence[Event], ids: set[str]) -> Iterator[str]:
    """Without the edit that ended them, a rebuild would bring these back."""
    last_edits = {
        event.id: event.seq
        for event in journal
        if isinstance(event, Message) and event.id in ids and event.edited_at and not event.amended
    }
    for event in journal if last_edits else ():
        is_derived = not isinstance(event, Message | Erased)
        if is_derived and any(event.seq < last_edits.get(id, 0) for id in event.cites):
            yield event.id


class _Quotes:
    def __init__(
        self,
        leaving: Sequence[Message],
        staying: Sequence[Message],
        origins: Iterable[Origin],
        people: Collection[str],
    ) -> None:
        self._staying = staying
        # Under a name that two people have, only the words themselves tell.
        names = {it.name for it in leaving if it.sender in people} - {it.name for it in staying}
        self._authors = {*filter(None, names), *(who.rpartition(":")[2] for who in people)}
        sources = sorted((*origins, *map(_origin, leaving)), key=lambda origin: origin.at)
        said = [(it, text) for it in sources for text in sentences(own_text(it.text))]
        self._echoes = Echoes(said)
        self._first_said = {tuple(words(text)): it.at for it, text in reversed(said)}

    @cached_property
    def _stays(self) -> set[tuple[str, ...]]:
        spoken = (it.own_text for it in self._staying if it.role == "user")
        return {tuple(words(text)) for own in spoken for text in sentences(own)}

    def out_of(self, message: Message) -> str:
        if message.quoted:
            return self._without(Part(message.text), message.at).text
        before = list(parts_of(message.text)) if has_parts(message.text) else []
        after = [self._without(part, message.at) if part.kind else part for part in before]
        return message.text if after == before else joined(after)

    def _without(self, part: Part, at: datetime) -> Part:
        if part.source in self._authors and part.kind != "file":
            return Part(FORGOTTEN, part.kind)
        pieces, end = list[str](), 0
        for start, stop in sentence_spans(part.text):
            if self._is_forgotten(part.text[start:stop], at + _CLOCKS_DIFFER):
                is_next = bool(pieces) and not part.text[end:start].strip()
                pieces += [] if is_next else [part.text[end:start], FORGOTTEN]
                end = stop
        return part._replace(text="".join(pieces) + part.text[end:])

    def _is_forgotten(self, sentence: str, at: datetime) -> bool:
        """Not if it was quoted before it was said, or if someone who stays said it too."""
        if not (wording := tuple(words(sentence))) or sentence == FORGOTTEN:
            return False
        if wording in self._first_said:
            return self._first_said[wording] <= at and wording not in self._stays
        telling, spare = words_of(sentence), len(wording) // _WORDS_PER_STRANGER
        is_quoted = any(
            match.is_in_setting
            and match.secret.origin.at <= at
            and len(telling - match.secret.words) <= spare
            for match in self._echoes.quotes(self._echoes.read(sentence))
        )
        return is_quoted and wording not in self._stays
