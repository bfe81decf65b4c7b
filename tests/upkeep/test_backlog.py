from datetime import timedelta

from openclaw_memory.facts.fold import FactFold
from openclaw_memory.facts.snapshots import FactSnapshots
from tests.support import agent_of, group, parts


async def test_back_dated_history_refolds_no_facts(memory, clock, monkeypatch):
    for n in range(1500):
        text = f"I love flavour{n}" if n % 5 == 0 else f"that was number {n}"
        memory.record(
            group("-1", str(n % 97)), text, at=clock() - timedelta(minutes=15 * (1500 - n))
        )
    await memory.flush()
    agent, taken, take = agent_of(memory), [], FactFold.take
    with monkeypatch.context() as patch:
        patch.setattr(
            FactFold, "take", lambda fold, event: (taken.append(event.id), take(fold, event))
        )
        await memory.consolidate(group("-1", "1"))
    assert len(taken) == len(set(taken)) > 50

    known = agent.knowledge.snapshots.of("room:telegram:-1")
    afresh = FactSnapshots(parts(agent).store.database, agent.settings).of("room:telegram:-1")
    assert (known.notes, known.facts) == (afresh.notes, afresh.facts)
    assert sum(note.page == "history" for note in known.notes) > 50
