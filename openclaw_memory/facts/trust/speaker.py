"""One speaker's active facts, indexed so that a claim is compared with few of them."""

from collections import defaultdict

from openclaw_memory.core.cache import text_cache
from openclaw_memory.core.records.facts import Claim, Fact
from openclaw_memory.facts.trust.meaning import Meaning, meaning_of

_PINNED = 6


class Speaker:
    """What is needed to place one person's next claim."""

    def __init__(self) -> None:
        self.active: dict[str, int] = {}
        """Each active fact's rank: its importance, or more if it is pinned."""
        self.by_rank: list[dict[str, None]] = [{} for _ in range(_PINNED + 1)]
        """Within a rank, the one that was confirmed longest ago comes first."""
        self.by_word: defaultdict[str, list[str]] = defaultdict(list)
        self.by_slot: dict[str, str] = {}
        self.by_gist: dict[int, str] = {}
        self.requests: dict[int, list[Claim]] = {}
        self.latest: str | None = None

    def add(self, fact: Fact) -> None:
        self.remove(fact)
        rank = self.active[fact.id] = _PINNED if fact.pinned else min(max(fact.importance, 1), 5)
        self.by_rank[rank][fact.id] = None
        for word in meaning_of_fact(fact).words:
            self.by_word[word].append(fact.id)

    def remove(self, fact: Fact) -> None:
        if rank := self.active.pop(fact.id, None):
            del self.by_rank[rank][fact.id]
            for word in meaning_of_fact(fact).words:
                self.by_word[word].remove(fact.id)

    def least_useful(self) -> str | None:
        return next((id for rank in self.by_rank[:_PINNED] for id in rank), None)


@text_cache(maxsize=4096)
def meaning_for(text: str, name: str | None) -> Meaning:
    """Without the speaker's name, so that "Ana lives in Porto" repeats her "I live in Porto"."""
    is_named = name and text.startswith((f"{name} ", f"{name}'s "))
    return meaning_of(text.partition(" ")[2] if is_named else text)


def meaning_of_fact(fact: Fact) -> Meaning:
    return meaning_for(fact.content, fact.speaker)
