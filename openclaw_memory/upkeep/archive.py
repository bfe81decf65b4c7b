"""Archive: files old daily notes by month, and writes a review of each quarter."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from openclaw_memory.core.records.base import random_id
from openclaw_memory.core.records.events import Activity, Message
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.facts.notes import NoteLine
from openclaw_memory.facts.selection import open_items
from openclaw_memory.upkeep.distil import distil
from openclaw_memory.upkeep.handwritten import daily_notes
from openclaw_memory.upkeep.reading import about, said_between
from openclaw_memory.upkeep.run import BY, Job, Run
from openclaw_memory.upkeep.themes import Theme, keywords, themes

_NOTE_LIFE = timedelta(days=30)
_MAX_THEMES, _MAX_LISTED = 8, 20
_RECURRING = 3
_OUTCOMES = {"superseded": "later changed", "done": "done", "expired": "lapsed"}


async def _file_notes(run: Run) -> None:
    before = run.today - _NOTE_LIFE

    def file_away(scope: str) -> None:
        if any(day < before for day, _ in daily_notes(run.agent.layout, scope)):
            run.counts["notes"] += run.agent.knowledge.notes.file_away(scope, before)

    await run.call(run.agent.events.flush)
    await run.for_each(await run.scopes_with_markdown(), lambda scope: run.call(file_away, scope))


async def _review_quarters(run: Run) -> None:
    if (drive := run.agent.layout.archive_drive) and not await run.call(drive.is_dir):
        run.counts["archive_absent"] = 1
        return

    async def review(scope: str) -> None:
        starts, marker = await run.call(_unreviewed, run, scope)
        for start in starts:
            await _review(run, scope, start)
        if starts:
            await run.call(run.agent.events.commit, scope, [marker])

    await run.for_each(await run.scopes(), review)


ARCHIVE = Job("archive", shared=_review_quarters, local=_file_notes)


def _unreviewed(run: Run, scope: str) -> tuple[list[datetime], Activity]:
    """The starts of closed quarters that have turns which no review has seen, and the new cursor.

    An import can add to a quarter that was reviewed long ago, so a date alone is no cursor.
    """
    current = _quarter_of(run, run.now)
    with (events := run.agent.events).snapshot():
        marker, cursor = events.last_activity(scope, "cursor:archive", ""), events.cursor(scope)
        through, since = (marker.data["through"], marker.data["since"]) if marker else (0, 0)
        times = events.times_of_turns(scope, current.timestamp(), through, since)
    epoch = datetime.fromtimestamp(0, UTC)
    starts = sorted({_quarter_of(run, epoch + timedelta(seconds=at)) for at in times})
    data = {"through": cursor, "since": current.timestamp()}
    return starts, Activity(
        id=random_id(), scope=scope, at=run.now, kind="cursor:archive", data=data
    )


async def _review(run: Run, scope: str, start: datetime) -> None:
    end = _quarter_of(run, start + timedelta(days=95))
    facts = await run.call(run.agent.knowledge.facts.of, scope)
    said = await run.call(said_between, run.agent.events, scope, start, end - timedelta.resolution)
    found = await run.call(_closed_themes, run, said, facts)
    examples = await distil(run, list({t.turns[-1].id: t.turns[-1] for t in found}.values()))
    lines = [
        *(_theme_line(theme, {x.source.id: x.text for x in examples}) for theme in found),
        *_fact_lines([fact for fact in facts if start <= fact.created < end]),
    ]
    page = f"archive/{start.year}-Q{start.month // 3 + 1}"
    await run.call(run.agent.knowledge.notes.add, scope, page, lines, by=BY, replace=True)
    run.counts["quarters"] += bool(lines)


def _closed_themes(run: Run, said: Sequence[Message], facts: Sequence[Fact]) -> list[Theme]:
    """Whatever an open loop names is still an active project."""
    active = {term for fact in open_items(facts) for term in keywords(fact.content)}
    closed = (turn for turn in said if active.isdisjoint(keywords(turn.text)))
    return themes(((run.local(turn.at).date(), turn) for turn in closed), _MAX_THEMES)


def _theme_line(theme: Theme, examples: dict[str, str]) -> NoteLine:
    last = theme.turns[-1]
    text = f"{theme.word}, on {len(theme.turns)} days."
    if example := examples.get(last.id):
        text += f" {last.speaker}: {example}"
    return NoteLine(text, cites=(last.id,), section="Themes", key=text, sender=last.sender)


def _fact_lines(facts: Sequence[Fact]) -> Iterator[NoteLine]:
    told = [f for f in facts if f.status in ("active", "historical", "archived")]
    told = [f for f in told if f.reason not in ("retired", "merged") and f not in open_items([f])]
    told.sort(key=lambda fact: -fact.importance)
    decided = [fact for fact in told if fact.kind == "decision" or fact.reason == "done"]
    for fact in decided[:_MAX_LISTED]:
        outcome = _OUTCOMES.get(fact.reason or "", "stands")
        yield about(fact, section="Decisions", remark=outcome)
    for fact in [fact for fact in told if len(fact.evidence) >= _RECURRING][:_MAX_LISTED]:
        yield about(fact, section="Recurring patterns", remark=f"said {len(fact.evidence)} times")
    lessons = [f for f in told if f.status == "active" and f.kind == "rule"]
    yield from (about(fact, section="Lessons") for fact in lessons[:_MAX_LISTED])


def _quarter_of(run: Run, time: datetime) -> datetime:
    local = run.local(time)
    return datetime(local.year, (local.month - 1) // 3 * 3 + 1, 1, tzinfo=local.tzinfo)
