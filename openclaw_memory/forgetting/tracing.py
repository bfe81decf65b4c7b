"""Follows what is being forgotten to the places where the bot could have repeated it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from openclaw_memory.core.records.chat import AGENT_SCOPE, PERSON
from openclaw_memory.core.records.events import Activity, Event, Message, Summary
from openclaw_memory.core.records.facts import Claim, Note
from openclaw_memory.facts.notes import is_read_by_all
from openclaw_memory.forgetting.echoes import (
    Echoes,
    Match,
    Origin,
    Reading,
    Secret,
    sentences,
    words_of,
)
from openclaw_memory.forgetting.quotations import Amendment, amendment
from openclaw_memory.forgetting.shortlist import Shortlist, most_if_rare
from openclaw_memory.runtime.agent import Agent

TextEvent = Message | Summary | Activity | Claim | Note

MAIL = "mail"
"""In place of a scope: it was said to another agent, which may have written to this one."""

_CLOCKS_DIFFER = timedelta(minutes=1)
"""A message has its platform's time, and what the bot makes of it has ours."""
_IN_PASSING = 4
"""No passing mention takes a reply to its speaker once the closer echoes number this many."""
_FEW_WORDS = 16
_LONG_CODE = 7
"""A shorter one may be common knowledge, as sha256 is."""
_BY_A_PERSON = ("rules", "command", "hand", "operator")


class Likeness(NamedTuple):
    is_quote: bool
    closeness: float
    event: TextEvent


_Reach = dict[tuple[str, frozenset[str]], bool]
"""By an origin's scope and people: whether it reaches all of a scope, or only what is theirs."""


class Trace:
    """`going` are the ids, by scope, that are erased anyway. Every method blocks."""

    def __init__(self, agent: Agent, going: defaultdict[str, set[str]]) -> None:
        self._events, self._settings, self._going = agent.events, agent.settings, going
        self._index_of = agent.index_of
        self._heard: defaultdict[str, set[Origin]] = defaultdict(set)
        self.sought = Echoes(())
        self.searched: set[str] = set()
        self.alike: dict[str, Likeness] = {}
        """What has the text too, or resembles it, but is not known to be taken from it."""
        self.in_shared: set[Origin] = set()
        """What was copied into shared/, as from when it was."""
        self.people: set[str] = set()
        """Those who are being forgotten altogether, so that quotes under their names go too."""
        self.amendments: dict[str, Amendment] = {}
        """By scope, what changes in others' messages that quote it."""

    def follow(self, origins: Collection[Origin]) -> None:
        """Add their echoes to `going`."""
        if not origins:
            return
        sought = Echoes(_first_said(origins))
        self._take_in(origins)
        since = min(origin.at for origin in origins) - _CLOCKS_DIFFER
        passed_on: set[Origin] = set()
        with self._events.snapshot():
            for scope, reach in self._reach(origins).items():
                self.searched.add(scope)
                if not self._events.has_texts_since(scope, since):
                    continue
                for likeness, echoed in self._verdicts(scope, sought, reach, since):
                    if echoed:
                        self._going[scope].add(likeness.event.id)
                        passed_on.update(self._passed_on(likeness.event, echoed))
                    elif _stands_alone(likeness.event):
                        self.alike.setdefault(likeness.event.id, likeness)
                heard = [it for it in origins if reach.get((it.scope, it.people))]
                self._amend(scope, heard, sought)
        self.follow(passed_on)
        self.sought = sought

    def _verdicts(
        self, scope: str, sought: Echoes, reach: _Reach, since: datetime
    ) -> Iterator[tuple[Likeness, set[Origin]]]:
        gone, found = set(self._going.get(scope, ())), _Repetitions(sought, reach)
        with self._index_of(scope) as index:
            listed = Shortlist(index, sought, since, gone)
        for period in listed.periods(found.unsupplied):
            texts = list(_staying(self._events.texts(scope, *period), gone))
            cited = self._events.by_id(
                id for it in texts if not _is_a_persons(it) for id in it.cites
            )
            for event in texts:
                found.take(event, cited)
        return found.verdicts(*listed.unread())

    def _amend(self, scope: str, origins: Collection[Origin], sought: Echoes) -> None:
        self._heard[scope].update(origins)
        going = self._going.get(scope, set())
        if not (quoting := self._events.quoting_or_edited(scope)):
            return
        # The whole journal can only explain a quote away, so it is read once one seems to be due.
        versions = self._events.with_dependants(
            scope, going | {m.id for m in quoting if m.edited_at}
        )
        some = {event.seq: event for event in (*quoting, *versions)}
        amend = partial(amendment, going=going, origins=self._heard[scope], people=self.people)
        if (found := amend([some[seq] for seq in sorted(some)])).edits:
            found = amend(list(self._events.journalled(scope)))
        if found.edits:
            self.amendments[scope] = found
        for edit in found.edits:
            if not sought.quoted_in(edit.text):
                self.alike.pop(edit.id, None)

    def _passed_on(self, echo: TextEvent, echoed: set[Origin]) -> set[Origin]:
        """A copy in shared/, the lessons or an inbox has readers of its own."""
        if is_read_by_all(echo):
            readers = AGENT_SCOPE
        elif _is_mail(echo) and self._events.layout.owner_scopes:
            readers = min(self._events.layout.owner_scopes)
        else:
            return set()
        copies = {origin._replace(scope=readers, at=echo.at, seq=0) for origin in echoed}
        if isinstance(echo, Note) and echo.page.startswith("shared/"):
            self.in_shared |= copies
        return copies

    def _take_in(self, origins: Collection[Origin]) -> None:
        """A replica may not yet serve every scope that these could have reached."""
        homes = {origin.scope for origin in origins} - {MAIL}
        people = frozenset[str]().union(*(origin.people for origin in origins))
        self._events.sync_readers(homes, people, self._settings)
        self._events.sync(list(self._going))

    def _reach(self, origins: Collection[Origin]) -> dict[str, _Reach]:
        """The scopes where the bot could have repeated these."""
        reach: defaultdict[str, _Reach] = defaultdict(dict)
        homes = {origin.scope for origin in origins}
        readers = {home: self._events.readers_of(home, self._settings) for home in homes}
        for key in {(origin.scope, origin.people) for origin in origins}:
            home, people = key
            # Anyone in a room can have the bot copy its words. A direct chat has only its person.
            reach[AGENT_SCOPE][key] = not home.startswith(PERSON)
            if home == MAIL:
                continue
            for scope in self._events.spoken_in(people):
                reach[scope][key] = False
            for scope in (*readers[home], *(PERSON + who for who in people)):
                reach[scope][key] = True
        return reach


class _Suspect(NamedTuple):
    event: TextEvent
    matches: list[Match]
    """What it has of a secret that neither its question nor another text supplied."""
    plain: list[Match]
    is_quote: bool


class _Repetitions:
    """One scope's history, read in order to learn where each repetition could have come from."""

    def __init__(self, sought: Echoes, reach: _Reach) -> None:
        self._sought, self._reach = sought, reach
        self._messages, self._elsewhere = 0, Counter[str]()
        """In how many messages a word stands without plainly repeating anything."""
        self._supplied: defaultdict[Secret, set[str]] = defaultdict(set)
        """The words of a secret that the bot also had from a text that stays."""
        self.unsupplied = Counter(word for secret in sought.secrets for word in secret.weights)
        """Of how many secrets each telling word is not among those."""
        self._suspects: list[_Suspect] = []

    def take(self, event: TextEvent, sources: Mapping[str, Event]) -> None:
        self._messages += isinstance(event, Message)
        is_a_persons = _is_a_persons(event)
        cited = () if is_a_persons else map(sources.get, event.cites)
        asked = words_of(" ".join(it.text for it in cited if isinstance(it, TextEvent)))
        text = self._sought.read(event.text, asked, author_of(event))
        quotes = self._reached(event, self._sought.quotes(text))
        for match in quotes:
            origin = match.secret.origin
            is_said_again = is_a_persons and author_of(event) in origin.people
            if is_said_again or _precedes(event, origin):
                new = match.told - self._supplied[match.secret]
                self._supplied[match.secret] |= new
                self.unsupplied.subtract(new & match.secret.weights.keys())
        found = [] if is_a_persons else list(self._unexplained(event, text))
        repeats = [match for match in found if match.is_repeat]
        plain = repeats and _plain(repeats, len(text.words))
        if isinstance(event, Message):
            words = text.words & self._sought.words
            self._elsewhere.update(words.difference(*(match.told for match in plain)))
        is_quote = any(m.is_exact or (m.is_repeat and m.is_in_setting) for m in quotes)
        if is_quote or found:
            self._suspects.append(_Suspect(event, found, plain, is_quote))

    def verdicts(
        self, unread: int, their_words: Mapping[str, int]
    ) -> Iterator[tuple[Likeness, set[Origin]]]:
        """Each text that is like a secret, and the origins that it was taken from, if any."""
        self._elsewhere.update(their_words)
        most, judged = most_if_rare(self._messages + unread), []
        for event, found, plain, is_quote in self._suspects:
            rare = [m for m in found if any(self._elsewhere[word] <= most for word in m.told)]
            if (alike := rare + [match for match in found if match.is_repeat]) or is_quote:
                closeness = max((m.secret.weigh(m.shared) for m in alike), default=0)
                repeats = [m for m in rare if m.is_repeat] + [m for m in plain if m.is_exact]
                origins = {m.secret.origin for m in repeats if m.secret.origin.is_a_persons}
                sure = origins & {match.secret.origin for match in plain}
                judged.append((Likeness(is_quote, closeness, event), origins, sure))
        taken = Counter[str]()
        for likeness, origins, sure in sorted(judged, key=lambda it: (not it[2], -it[0].closeness)):
            to = author_of(likeness.event) if isinstance(likeness.event, Message) else None
            echoed = sure | {o for o in origins if to not in o.people or taken[o.id] < _IN_PASSING}
            taken.update({origin.id for origin in echoed} if to else ())
            yield likeness, echoed

    def _unexplained(self, event: TextEvent, text: Reading) -> Iterator[Match]:
        for match in self._reached(event, self._sought.matches(text)):
            told = match.told.difference(self._supplied.get(match.secret, ()))
            if told and not _precedes(event, match.secret.origin):
                yield match._replace(told=told)

    def _reached(self, event: TextEvent, found: Iterable[Match]) -> list[Match]:
        return [match for match in found if _reaches(match.secret.origin, event, self._reach)]


def _plain(repeats: list[Match], size: int) -> list[Match]:
    """Those repetitions, in a text of `size` words, that all go however many there are.

    The rest are made in passing: long texts on one subject have lines in common by chance.
    """
    shared = Counter(
        origin for origin, _ in {(m.secret.origin, w) for m in repeats for w in m.shared}
    )

    def is_plain(match: Match) -> bool:
        origin = match.secret.origin
        code = max(map(len, match.told & match.secret.codes), default=0)
        is_the_gist = origin.size <= _FEW_WORDS and match.secret.weigh(match.told) > 0
        return (
            size <= _FEW_WORDS
            or shared[origin] >= min(size / 2, max(origin.size / 2, _FEW_WORDS))
            or code >= _LONG_CODE
            or (is_the_gist and (code > 0 or match.is_exact))
        )

    return list(filter(is_plain, repeats))


def _first_said(origins: Collection[Origin]) -> Iterator[tuple[Origin, str]]:
    """Each sentence, with the first time that each person said it in each place."""
    seen = set()
    for origin in sorted(origins, key=lambda it: (it.at, it.seq, it.text)):
        for sentence in sentences(origin.text):
            if (key := (sentence, origin.scope, origin.people, origin.is_a_persons)) not in seen:
                seen.add(key)
                yield origin, sentence


def _staying(events: Iterable[Event], gone: set[str]) -> Iterator[TextEvent]:
    """The others are added to `gone`."""
    for event in events:
        if event.id in gone or not gone.isdisjoint(event.cites):
            gone.add(event.id)
        elif isinstance(event, TextEvent):
            yield event


def _reaches(origin: Origin, event: TextEvent, reach: _Reach) -> bool:
    is_whole, sender = reach.get((origin.scope, origin.people)), author_of(event)
    if is_whole is None or (origin.scope == MAIL and not _is_mail(event)):
        return False
    return is_whole or sender in origin.people or (event.scope == AGENT_SCOPE and sender is None)


def _precedes(event: TextEvent, origin: Origin) -> bool:
    if event.scope == origin.scope and event.seq < origin.seq:
        return event.at <= origin.at
    return event.at < origin.at - _CLOCKS_DIFFER


def _is_a_persons(event: TextEvent) -> bool:
    """If so, they said it again, which is theirs to forget."""
    if isinstance(event, Message):
        return event.role == "user"
    return isinstance(event, Claim | Note) and event.by in _BY_A_PERSON


def _stands_alone(event: TextEvent) -> bool:
    """The rest are reported as the message that they came from."""
    return isinstance(event, Message) or (isinstance(event, Claim | Note) and not event.cites)


def _is_mail(event: TextEvent) -> bool:
    return isinstance(event, Activity) and event.kind == "mail"


def author_of(event: Event) -> str | None:
    """Who wrote it or, for the bot's words, who was being answered."""
    sender: str | None = getattr(event, "sender", None)
    return sender
