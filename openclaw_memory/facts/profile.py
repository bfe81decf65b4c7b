"""A person's profile: the most lasting of their statements that fit, grouped by subject."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from operator import attrgetter

from openclaw_memory.core.cache import memo
from openclaw_memory.core.records.facts import OPEN_KINDS, Fact
from openclaw_memory.facts.framing import BURST
from openclaw_memory.facts.wording import DAYS
from openclaw_memory.language.analysis import fold, term_set, words
from openclaw_memory.language.languages import STOP_WORDS

RULES, OPEN, OTHER = "How to behave", "Still open", "Other"
_HEADINGS = {
    "identity": "Who they are",
    "people": "Family and friends",
    "pets": "Pets",
    "health": "Health",
    "food": "Food",
    "home": "Home",
    "work": "Work",
    "study": "Study",
    "money": "Money",
    "routine": "Routine",
    "transport": "Getting about",
    "travel": "Travel",
    "sport": "Sport",
    "leisure": "Interests",
    "tech": "Technology",
    "shopping": "Belongings",
    "style": RULES,
}
_WEIGHTS = {"health": 0.4, "food": 0.25, "pets": 0.15} | dict.fromkeys(
    ("identity", "people", "home", "work"), 0.25
)
_HAVE_NAMES = frozenset({"people", "pets", "work"})
_NAME = re.compile(r"(?<=[^\s.!?:] )([A-ZÀ-ÞА-Я]\w{2,})|\b(\w{3,})['’]s\b")
_CROWDING = 0.04
"""What a statement's rank loses for each that is already shown on its subject."""
_CHANGES_SHOWN = 2
_ESSENTIAL = 5

in_order = attrgetter("created", "seq", "scope")


def by_priority(facts: Iterable[Fact]) -> list[Fact]:
    """Best first, and the newer of two equals. Saying a fact again does not move it."""
    return sorted(facts, key=rank)[::-1]


def rank(fact: Fact) -> float:
    """What a person pinned, corrected or asked for comes first, and then their rules."""
    is_theirs = fact.importance >= _ESSENTIAL or (fact.correction and fact.supersedes)
    return 8 * fact.pinned + 2 * is_theirs + _weight(fact) + fact.score


def _weight(fact: Fact) -> float:
    """Of two things that are as likely to last, an allergy matters more than a hobby."""
    if fact.kind == "rule":
        return max(_WEIGHTS.values())
    return max(filter(None, map(_WEIGHTS.get, fact.subjects)), default=0)


def chosen(facts: Sequence[Fact], cost: Callable[[Fact], float], budget: float) -> list[Fact]:
    """The best that fit, spread over subjects. None is shown without the later word on it."""
    ranks = [*map(rank, facts)]
    waiting = [(-its_rank, -place, 0) for place, its_rank in enumerate(ranks)]
    heapify(waiting)
    changes = Sequel(fact for fact in facts if fact.change)
    shown, crowd = set[str](), Counter[tuple[str, ...]]()
    while waiting:
        _, place, counted = heappop(waiting)
        if (fact := facts[-place]).id in shown or cost(fact) > budget:
            continue
        if (others := crowd[fact.subjects[:1]]) > counted:
            heappush(waiting, (others * _CROWDING - ranks[-place], place, others))
            continue
        together = [it for it in (fact, *changes.to(fact, _CHANGES_SHOWN)) if it.id not in shown]
        if (needed := sum(map(cost, together))) > budget and ranks[-place] > 2:
            together, needed = [fact], cost(fact)
        if needed <= budget:
            budget -= needed
            shown.update(it.id for it in together)
            crowd.update(it.subjects[:1] for it in together)
    return [fact for fact in facts if fact.id in shown]


class Sequel:
    """Finds the later statements of a speaker that are likeliest to alter an earlier one."""

    def __init__(self, statements: Iterable[Fact]) -> None:
        self.all = sorted(statements, key=in_order)
        self._changes = [place for place, it in enumerate(self.all) if it.change]
        self._on_subject = defaultdict[str, list[int]](list)
        for place, it in enumerate(self.all):
            for subject in it.subjects:
                self._on_subject[subject].append(place)

    def to(self, fact: Fact, most: int) -> list[Fact]:
        """Oldest first."""
        start = bisect_right(self.all, in_order(fact), key=in_order)
        own, main, alike = term_set(fact.content), fact.subjects[:1], set[int]()
        for places in filter(None, map(self._on_subject.get, fact.subjects)):
            alike.update(places[bisect_left(places, start) :])
        near = []
        for place in alike.union(self._changes[bisect_left(self._changes, start) :]):
            if (later := self.all[place]).subject == fact.subject:
                shared = min(len(own & term_set(later.content)), 2)
                value = shared + later.change + (later.subjects[:1] == main) + later.score
                if value and (shared > 1 or place in alike):
                    near.append((value, place))
        return [self.all[place] for place in sorted(place for _, place in sorted(near)[-most:])]


def grouped(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    """By heading, each oldest first. Someone or something that is named twice has their own."""
    facts = sorted(facts, key=in_order)
    named = _named([fact for fact in facts if _plain_heading(fact) not in (RULES, OPEN)])
    groups: dict[str, list[Fact]] = {heading: [] for heading in (RULES, *_HEADINGS.values())}
    before: tuple[Fact, str] | None = None
    for fact in facts:
        heading = named.get(fact.id) or _plain_heading(fact)
        if fact.follows and before and fact.created - before[0].created <= BURST:
            heading = heading if {heading, before[1]} & {RULES, OPEN} else before[1]
        groups.setdefault(heading, []).append(fact)
        before = fact, heading
    for heading in (OTHER, OPEN):
        groups[heading] = groups.pop(heading, [])
    return {heading: members for heading, members in groups.items() if members}


def _plain_heading(fact: Fact) -> str:
    if fact.kind in OPEN_KINDS:
        return OPEN
    subjects = (subject for subject in fact.subjects if subject != "style")
    return RULES if fact.kind == "rule" else _HEADINGS.get(next(subjects, ""), OTHER)


def _named(facts: Sequence[Fact]) -> dict[str, str]:
    """Each fact's name, by its id."""
    names = {fold(name): name for fact in facts for name in _names_in(fact)}
    bearers = defaultdict(list)
    for fact in facts if names else ():
        said = (fold(fact.about),) if fact.about else words(fact.content)
        for name in dict.fromkeys(word for word in said if word in names):
            bearers[name].append(fact.id)
    commonest_last = sorted(
        (n for n in bearers if len(bearers[n]) > 1), key=lambda n: len(bearers[n])
    )
    named = {id: name for name in commonest_last for id in bearers[name]}
    sizes = Counter(named.values())
    return {
        id: names[name][0].upper() + names[name][1:]
        for id, name in named.items()
        if sizes[name] > 1
    }


def _names_in(fact: Fact) -> Iterator[str]:
    if fact.about:
        yield fact.about
    elif not _HAVE_NAMES.isdisjoint(fact.subjects):
        yield from _capitalised(fact.content)


@memo(longest=600, chars=400_000)
def _capitalised(text: str) -> tuple[str, ...]:
    found = map("".join, _NAME.findall(text))
    return tuple(name for name in found if fold(name) not in STOP_WORDS and fold(name) not in DAYS)
