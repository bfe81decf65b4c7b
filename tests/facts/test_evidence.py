"""A message leads to the facts that it is evidence for, however they came by it."""

from datetime import UTC, datetime

from openclaw_memory.core.records.facts import Claim, Mark
from openclaw_memory.facts.fold import FactFold
from openclaw_memory.facts.snapshots import FactSnapshot

WHERE = {"scope": "person:telegram:42", "at": datetime(2026, 3, 4, tzinfo=UTC)}


def test_each_snapshot_has_the_evidence_of_its_own_moment():
    fold, snapshots = FactFold(), []
    fold.begin(lambda _: None, 100, UTC)
    for event in (
        Claim(id="tea", text="I love tea", cites=("m1",), **WHERE),
        Claim(id="again", text="I love tea", cites=("m2",), **WHERE),
        Claim(id="cat", text="My cat is called Tom", cites=("m2",), **WHERE),
        Claim(id="pet", text="Tom sleeps all day", cites=("m3",), **WHERE),
        Mark(id="merged", action="merge", targets=("pet",), into="cat", by="upkeep", **WHERE),
        Claim(id="edit", text="I love green tea", cites=("tea",), replaces="tea", **WHERE),
    ):
        fold.take(event)
        snapshots.append(FactSnapshot.of(fold, {}))

    def found(known):
        return [" ".join(it.id for it in known.facts_in(id)) for id in ("m1", "m2", "m3")]

    assert list(map(found, snapshots)) == [
        ["tea", "", ""],
        ["tea", "tea", ""],
        ["tea", "tea cat", ""],
        ["tea", "tea cat", "pet"],
        ["tea", "tea cat", "pet cat"],
        ["tea edit", "tea cat edit", "pet cat"],
    ]
