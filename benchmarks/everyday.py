"""People's everyday chats, each mixed into other talk over 150 days."""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle, groupby, islice
from pathlib import Path
from typing import Any

from benchmarks import datasets
from benchmarks.datasets import Line

NOW = datetime(2026, 6, 1, 18, tzinfo=UTC)
_DAYS, _SITTING, _REALTALK_MESSAGES = 150, 12, 600
_SENTENCES_A_PERSON = 100

Turns = Sequence[dict[str, Any]]
"""Each has a `role` and its `content`."""


@dataclass(frozen=True)
class Person:
    name: str
    language: str
    lines: list[Line]
    probes: list[dict[str, Any]]
    passing: list[str]


def people(data: Path, folder: Path, *, heavy: bool) -> Iterator[Person]:
    """Light talk is PrefEval's filler. Heavy is by turns a LongMemEval history and REALTALK.

    A person's file may bring `other_talk` of its own, in their language, which is added.
    """
    light = [turn for chat in datasets.filler(data) for turn in chat]
    backgrounds = _heavy_talk(data) if heavy else cycle([light])
    for path, background in zip(sorted(folder.glob("*.json")), backgrounds, strict=False):
        person = json.loads(path.read_bytes())
        lines = [*_spread("other", background, hour=8), *_own(person["chat"])]
        lines += _spread("native", person.get("other_talk", []), hour=20)
        lines.sort(key=lambda line: line.at)
        yield Person(person["name"], person["lang"], lines, person["probes"], person["passing"])


def labelled_sentences(path: Path) -> Iterator[tuple[list[Line], list[str]]]:
    """For each person, a hundred sentences, one a day, and their labels."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    random.Random(0).shuffle(rows)
    for start in range(0, len(rows), _SENTENCES_A_PERSON):
        own = rows[start : start + _SENTENCES_A_PERSON]
        days = (NOW - timedelta(days=len(own) - n) for n in range(len(own)))
        lines = [Line(str(n), "user", own[n]["text"], at) for n, at in enumerate(days)]
        yield lines, [row["label"] for row in own]


def _own(chat: Turns) -> Iterator[Line]:
    for day, turns in groupby(chat, lambda turn: turn["day"]):
        start = (NOW - timedelta(days=day)).replace(hour=14)
        for n, turn in enumerate(turns):
            at = start + timedelta(minutes=n)
            yield Line(f"own:{day}:{n}", turn["role"], turn["text"], at, turn["role"])


def _spread(name: str, turns: Turns, hour: int) -> Iterator[Line]:
    for n, turn in enumerate(turns):
        sitting, place = divmod(n, _SITTING)
        day = _DAYS - sitting * _SITTING * (_DAYS - 1) // len(turns)
        at = (NOW - timedelta(days=day)).replace(hour=hour) + timedelta(minutes=place)
        yield Line(f"{name}:{n}", turn["role"], turn["content"], at, turn["role"])


def _heavy_talk(data: Path) -> Iterator[Turns]:
    histories = datasets.longmemeval(data / "longmemeval")
    for history, chat in zip(histories, cycle(datasets.realtalk(data / "realtalk")), strict=False):
        yield [{"role": line.role, "content": line.text} for line in history.lines]
        person = chat.lines[0].speaker
        yield [
            {"role": "user" if line.speaker == person else "assistant", "content": line.text}
            for line in islice(chat.lines, _REALTALK_MESSAGES)
        ]
