"""A simulated year of one bot's life, on an injected clock: `python -m benchmarks.year`.

Three people talk in private and in two rooms. The clocks change twice, the bot is down for three
weeks, the model fails at random, and the owner edits files by hand while jobs run. It prints what
each quarter's weeks cost, as a ratio to the second quarter, the first in which every job has work.
CPU time is noisy on a shared machine, and `--calls` counts function calls in its place.
"""

import argparse
import asyncio
import json
import logging
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from openclaw_memory import Chat, Memory
from openclaw_memory.language.tokens import estimate_tokens

START = datetime(2026, 1, 5, 9, tzinfo=UTC)
DOWNTIME = range(28, 31)
CONFIG = {
    "timezone": "Europe/Lisbon",
    "owners": ["telegram:1"],
    "max_working_items": 20,
    "knowledge": {"standing_budget": 500},
    "flash": {"max_turns": 10},
    "warm": {"max_lines": 8, "max_weeks": 12},
    "recall": {"deadline_ms": 30_000},
    "signals": {"enabled": True},
}
NAMES = {"1": "Olga", "42": "Ana", "43": "Ben"}
DIRECT = [Chat(f"dm:{id}", "direct", "main", "telegram", None, id, NAMES[id]) for id in NAMES]
ROOMS = [
    Chat(f"room:{room}", "group", "main", "telegram", room, id, NAMES[id])
    for room, id in (("-1", "1"), ("-1", "42"), ("-2", "42"), ("-2", "43"))
]
OWNER, CHATS = DIRECT[0], DIRECT[:1] * 3 + DIRECT + ROOMS
MILESTONES = {
    0: "Remember that my locker is 58",
    1: "I live in Graz",
    6: "Stop using emojis",
    21: "Actually, I moved to Porto",
}
_SHAPES = (
    "Yesterday we took the {0} past the {1} for {n} minutes",
    "The {0} at the {1} costs {n} euros now",
    "Could you look up the {0} near the {1}?",
    "lol ok",
    "I love {0} {1}",
    "My {0} is called {name}",
    "We decided to use {0} for the {1}",
    "I will fix the {0} {1} by Friday",
)
_WEIGHTS = (4, 4, 3, 2, 1, 1, 1, 1)


@dataclass
class Week:
    upkeep: float = 0
    """What its heartbeats cost, by the year's meter."""
    boot_tokens: int = 0
    counts: Counter[str] = field(default_factory=Counter)


class MoodyModel:
    """Copies its input, invents, breaks off or is down. `meanwhile` runs while it thinks."""

    name = "moody"

    def __init__(self, dice: random.Random, meanwhile: Callable[[], None]) -> None:
        self._dice, self._meanwhile = dice, meanwhile

    async def complete(self, system: str, prompt: str, schema: Mapping[str, Any]) -> str:
        self._meanwhile()
        mood, rows = self._dice.random(), map(json.loads, prompt.split("\n"))
        if mood < 0.1:
            raise ConnectionError
        line = next(row for row in rows if "id" not in row)
        text = f"{line.get('speaker')} is a dentist" if mood < 0.4 else line["text"]
        answer = json.dumps({"spans": [{"n": 1, "quote": text, "lasting": 2}]})
        return answer[:20] if mood > 0.8 else answer


class Year:
    def __init__(
        self,
        workspace: Path,
        messages_a_week: int,
        beats_a_week: int,
        *,
        years: int = 1,
        meter: Callable[[], float] = time.process_time,
    ) -> None:
        self.workspace, self.now = workspace, START
        self.weeks = [Week() for _ in range(52 * years)]
        self.hand_written: list[str] = []
        self.recorded = 0
        self._messages, self._beats = messages_a_week // beats_a_week, beats_a_week
        self._dice, self._may_edit = random.Random(6), False
        self._meter = meter

    def open(self) -> Memory:
        model = MoodyModel(self._dice, self._edit_by_hand)
        return Memory(self.workspace, CONFIG, clock=lambda: self.now, model=model)

    async def live(self) -> None:
        for weeks in (range(DOWNTIME.start), range(DOWNTIME.stop, len(self.weeks))):
            async with self.open() as memory:
                for week in weeks:
                    await self._live_week(memory, week)

    async def _live_week(self, memory: Memory, number: int) -> None:
        week, self._may_edit = self.weeks[number], True
        for beat in range(self._beats):
            self.now = START + timedelta(weeks=number + beat / self._beats)
            said = [(self._dice.choice(CHATS), talk(self._dice)) for _ in range(self._messages)]
            said += [(OWNER, MILESTONES[number])] if number in MILESTONES and not beat else []
            for chat, text in said:
                self.recorded += memory.record(chat, text, at=self.now - timedelta(minutes=5))
            await memory.flush()
            started = self._meter()
            reports = (await memory.heartbeat()).get("main", {})
            await memory.flush()
            week.upkeep += self._meter() - started
            week.counts["signals"] += len(await memory.signals.take())
            for job, report in reports.items():
                week.counts.update({f"{job}.{key}": n for key, n in report["counts"].items()})
                week.counts[f"{job}.{report['status']}"] += 1
        week.boot_tokens = estimate_tokens((await memory.context(OWNER, "hello")).boot)

    def _edit_by_hand(self) -> None:
        if self._may_edit:
            self._may_edit = False
            self.hand_written.append(line := f"Pencilled in {len(self.hand_written)}th thought")
            path = self.workspace / "memory" / f"{self.now.date()}.md"
            path.parent.mkdir(exist_ok=True)
            with path.open("a") as note:
                note.write(f"\n{line}\n")


def talk(dice: random.Random) -> str:
    """One message, about made-up things."""
    (shape,) = dice.choices(_SHAPES, _WEIGHTS)
    syllables = [dice.choice("bdfgklmnprtvz") + dice.choice("aou") for _ in range(6)]
    one, other, name = map("".join, zip(syllables[::2], syllables[1::2], strict=True))
    return shape.format(one, other, n=dice.randrange(2, 90), name=name.title())


def quarters(weeks: list[Week], measure: Callable[[Week], float]) -> list[float]:
    """The median of each quarter, leaving out the weeks that the bot missed."""
    whole = [(n, week) for n, week in enumerate(weeks) if n not in DOWNTIME]
    return [
        statistics.median(measure(week) for n, week in whole if n // 13 == quarter)
        for quarter in range(len(weeks) // 13)
    ]


def count_calls() -> Callable[[], float]:
    """A meter of the calls to Python and C functions, in this thread and all that start later."""
    calls = 0

    def count(_frame: object, event: str, _argument: object) -> None:
        nonlocal calls
        calls += event in ("call", "c_call")

    threading.setprofile(count)
    sys.setprofile(count)
    return lambda: calls / 1e6


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=140, help="a week")
    parser.add_argument("--beats", type=int, default=7, help="a week")
    parser.add_argument("--years", type=int, default=1)
    parser.add_argument("--calls", action="store_true", help="count calls; slower")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # The model is meant to fail, and the downtime to be noticed.
    meter = count_calls() if arguments.calls else time.process_time
    unit = "millions of calls" if arguments.calls else "CPU seconds"
    with tempfile.TemporaryDirectory() as folder:
        year = Year(
            Path(folder), arguments.messages, arguments.beats, years=arguments.years, meter=meter
        )
        await year.live()
    print(f"{year.recorded:,} messages")
    measures: dict[str, Callable[[Week], float]] = {
        f"upkeep, in {unit} a week": lambda week: week.upkeep,
        "the owner's boot, in tokens": lambda week: week.boot_tokens,
    }
    for name, measure in measures.items():
        medians = quarters(year.weeks, measure)
        print(f"{name}:", ", ".join(f"{m:,.4g} ({m / medians[1]:.2f}x)" for m in medians))


if __name__ == "__main__":
    asyncio.run(main())
