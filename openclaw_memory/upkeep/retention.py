"""What Maintain erases: spent bookkeeping always, and old messages if `keep_days` is set."""

from collections.abc import Sequence
from datetime import timedelta
from sqlite3 import Connection

from msgspec import json

from openclaw_memory.core.config.upkeep import HeartbeatSettings
from openclaw_memory.core.records.chat import ROOM
from openclaw_memory.core.records.facts import CONSENT_SCOPE, Fact
from openclaw_memory.core.records.incoming import ACTIVITY_KINDS
from openclaw_memory.upkeep.run import Run

_BOOKKEEPING_LIFE = timedelta(days=90)
# Erasing rewrites a scope's journal and redraws its files, so bookkeeping waits until there is
# this much of it, and it is this share of the scope. The cost per week then stays level.
_WORTH_A_REWRITE, _SHARE_WORTH_A_REWRITE = 200, 0.2

# Markers and runs that later ones outdate, mail that was read, old checkpoints and reports, and
# marks whose targets are all gone.
_SPENT = """
SELECT id FROM events INDEXED BY events_by_session
WHERE scope = ?1 AND type BETWEEN 'activity:' AND 'activity;' AND at < ?2 AND (
    type IN ('activity:signal', 'activity:notice')
    OR type = 'activity:mail' AND id IN (SELECT cited FROM citations)
    OR type = 'activity:checkpoint' AND json_extract(CAST(body AS TEXT), '$.text') ISNULL
    OR (type LIKE 'activity:cursor:%' OR type = 'activity:run' AND session LIKE 'upkeep:%')
        AND session != 'upkeep:self_test'
        AND seq < (
            SELECT max(seq) FROM events AS later INDEXED BY events_by_session
            WHERE (later.scope, later.type, later.session) = (?1, events.type, events.session)
        )
)
UNION ALL
SELECT id FROM events INDEXED BY events_by_session
WHERE scope = ?1 AND type = 'note' AND at < ?2
    AND (
        json_extract(CAST(body AS TEXT), '$.page') LIKE 'reports/%'
        OR json_extract(CAST(body AS TEXT), '$.page') LIKE 'checkpoints/%'
    )
UNION ALL
SELECT id FROM events INDEXED BY events_by_session
WHERE scope = ?1 AND type = 'mark' AND at < ?2 AND NOT EXISTS (
    SELECT 1 FROM json_each(CAST(events.body AS TEXT), '$.targets')
    JOIN events AS target ON target.id = value
)"""
_CONTENT = ("turn", "tool", "summary", "activity:mail", *(f"activity:{k}" for k in ACTIVITY_KINDS))


def prune(run: Run, scope: str) -> None:
    """Blocks."""
    if scope == CONSENT_SCOPE:
        return
    store, keep_days = run.agent.store, _keep_days(run.agent.settings.heartbeat, scope)
    facts = run.agent.knowledge.facts.of(scope) if keep_days else []
    with store.database.read() as db:
        life = (run.now - _BOOKKEEPING_LIFE).timestamp()
        spent = {id for (id,) in db.execute(_SPENT, (scope, life))}
        (size,) = db.execute("SELECT count(*) FROM events WHERE scope = ?", (scope,)).fetchone()
        old = set[str]()
        if keep_days:
            old = _past_keeping(db, scope, facts, (run.now - timedelta(keep_days)).timestamp())
    if old or len(spent) >= max(_WORTH_A_REWRITE, size * _SHARE_WORTH_A_REWRITE):
        run.counts["erased"] += len(store.erase(scope, old | spent, run.now))
        store.sync([scope])


def _keep_days(settings: HeartbeatSettings, scope: str) -> int | None:
    is_room = scope.startswith((ROOM, "session:group:"))
    return min(
        filter(None, (settings.keep_days, is_room and settings.keep_room_days)), default=None
    )


def _past_keeping(db: Connection, scope: str, facts: Sequence[Fact], cutoff: float) -> set[str]:
    """Whatever cites these goes with them, so what is still wanted must rest on none of them."""
    rows = db.execute(
        "SELECT id FROM events WHERE scope = ? AND type IN (SELECT value FROM json_each(?)) "
        "AND at < ? AND session NOT LIKE 'upkeep:%'",
        (scope, json.encode(_CONTENT).decode(), cutoff),
    )
    old = {id for (id,) in rows}
    kept = set[str]()
    for fact in facts:
        if fact.status in ("active", "staged") or fact.last_verified.timestamp() >= cutoff:
            kept.update(fact.evidence, fact.claims)
        else:
            old.update(fact.claims)
    return old - kept
