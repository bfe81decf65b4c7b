"""Does the block stay empty when it should, and only then?"""

import asyncio
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks import datasets
from benchmarks.datasets import Conversation, Line, Question
from benchmarks.harness import bench_with, percent, table

_PEOPLE = 20


def run(data: Path) -> None:
    asyncio.run(measure(data))


async def measure(data: Path, **config: Any) -> None:
    histories = list(datasets.locomo(data / "locomo"))
    unrelated = datasets.unrelated_requests(data)
    people = _people_with_preferences(data, unrelated)
    silent, answered, reminded = [], [], []
    async with bench_with([*histories, *people], **config) as bench:
        context = bench.memory.context
        for history in histories:
            chat = bench.asker(history)
            silent += [not (await context(chat, text)).recall for text in unrelated]
            answered += [bool((await context(chat, q.text)).recall) for q in history.questions]
        for person in people:
            chat = bench.asker(person)
            for question in person.questions:
                prompt = await context(chat, question.text)
                (told,) = (line.text for line in person.lines if line.id in question.evidence)
                shown = question.evidence.intersection(hit.message_id for hit in prompt.hits)
                reminded.append(bool(shown) or told[:40] in prompt.boot + prompt.recall)
    rows = [
        ("Unrelated requests that get an empty block", len(silent), percent(silent)),
        ("LoCoMo's questions that get a block", len(answered), percent(answered)),
        (
            "Requests whose context has the preference they bear on",
            len(reminded),
            percent(reminded),
        ),
    ]
    table("Silence" + " with embeddings" * bool(config), ["", "Cases", "%"], rows)


def _people_with_preferences(data: Path, filler: list[str]) -> list[Conversation]:
    """Each states one preference per topic, on different days, among unrelated requests."""
    topics, people = list(datasets.preferences(data).values()), []
    for number in range(_PEOPLE):
        lines, questions = [], []
        for day, pairs in enumerate(topics):
            preference, request = pairs[number % len(pairs)]
            start = datetime(2024, 1, 1, 12, tzinfo=UTC) + timedelta(days=day)
            said = filler[day :: len(topics)]
            said.insert(len(said) // 2, preference)
            lines += [
                Line(f"{day}:{n}", "user", text, start + timedelta(minutes=n))
                for n, text in enumerate(said)
            ]
            questions.append(Question(request, frozenset([f"{day}:{said.index(preference)}"])))
        people.append(Conversation(f"person-{number}", "direct", lines, questions))
    return people
