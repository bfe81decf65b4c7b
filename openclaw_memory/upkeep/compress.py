"""Compress: summarises into Warm the turns that have left Flash or whose week is over."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from openclaw_memory.core.records.base import event_id
from openclaw_memory.core.records.events import Event, Message, Summary
from openclaw_memory.upkeep.cursors import Cursor, still_current, with_work
from openclaw_memory.upkeep.distil import Line, distil
from openclaw_memory.upkeep.run import MAX_TURNS_PER_RUN, PIECE, Job, Run


async def _summarise(run: Run) -> None:
    async def summarise(scope: str) -> None:
        for cursor in await run.call(with_work, run.agent.events, "compress", scope):
            while True:
                turns, moved = await run.call(_next_piece, run, cursor)
                if moved == cursor:
                    break
                if run.counts["turns"] >= MAX_TURNS_PER_RUN:
                    run.unfinished = True
                    return
                await _compress(run, turns, moved)
                cursor = moved

    await run.for_each(await run.scopes(), summarise)


async def _tidy(run: Run) -> None:
    await run.call(run.agent.tidy_tiers)


COMPRESS = Job("compress", shared=_summarise, local=_tidy)


def _next_piece(run: Run, cursor: Cursor) -> tuple[list[Message], Cursor]:
    """The turns that are ready for Warm, and where the cursor stands once they are in it."""
    with (events := run.agent.events).snapshot():
        unread = cursor.unread(events, PIECE)
        seen = events.turns_at(cursor.scope, cursor.held) + unread
        is_last = len(unread) == cursor.count_unread(events)
        flash = run.agent.flash(cursor.scope, cursor.session)
    this_week = run.week_of(run.now)
    hot = {turn.seq for turn in flash if run.week_of(turn.at) >= this_week}
    ready = [turn for turn in seen if turn.seq not in hot]
    if not ready and is_last:
        return [], cursor  # Not worth a marker: they are all still in Flash.
    held = tuple(turn.seq for turn in seen if turn.seq in hot)
    return ready, replace(cursor, through=unread[-1].seq if unread else cursor.through, held=held)


async def _compress(run: Run, turns: Sequence[Message], cursor: Cursor) -> None:
    by_week = defaultdict(list)
    for turn in sorted(turns, key=attrgetter("at", "seq")):
        by_week[run.week_of(turn.at)].append(turn)
    summaries = []
    for week, of_week in by_week.items():
        lines = await distil(run, of_week)
        summaries += await run.call(_within_cap, run, cursor, week, lines)
    current = await run.call(still_current, run.agent.events, turns)
    events: list[Event] = [line for line in summaries if line.cites[0] in current]
    stored = await run.call(
        run.agent.events.commit, cursor.scope, [*events, cursor.marker(run.now)]
    )
    run.counts["turns"] += len(turns)
    run.counts["lines"] += sum(isinstance(event, Summary) for event in stored)


def _within_cap(run: Run, cursor: Cursor, week: str, lines: Sequence[Line]) -> list[Summary]:
    """Only lines that Warm has room for, or that outweigh one that it holds, are journalled."""
    earlier = run.agent.events.summaries(cursor.scope, cursor.session, *_week_around(lines))
    held = [line for line in earlier if line.week == week]
    covered = {id for line in held for id in line.cites}
    new = [_summary(line, week) for line in lines if line.source.id not in covered]
    ranked = sorted(held + new, key=lambda line: -line.weight)
    kept = {line.id for line in ranked[: run.agent.settings.warm.max_lines]}
    return [line for line in new if line.id in kept]


def _week_around(lines: Sequence[Line]) -> tuple[float, float]:
    moment, span = (lines[0].source.at.timestamp() if lines else 0), 8 * 86_400
    return moment - span, moment + span


def _summary(line: Line, week: str) -> Summary:
    source = line.source
    return Summary(
        id=event_id(source.scope, "summary", source.id, str(source.edited_at), line.text),
        scope=source.scope,
        at=source.at,
        session=source.session,
        cites=(source.id,),
        week=week,
        text=line.text,
        speaker=source.speaker,
        by=line.by,
        weight=line.weight,
    )
