"""LongMemEval: is all the evidence for a question among the first ten hits, and in the prompt?"""

import asyncio
from pathlib import Path

from benchmarks import datasets
from benchmarks.harness import TOP, bench_with, percent, share_found, table


def run(data: Path) -> None:
    asyncio.run(_measure(data))


async def _measure(data: Path) -> None:
    found, recalled = [], []
    for history in datasets.longmemeval(data / "longmemeval"):
        for question in history.questions:
            async with bench_with([history]) as bench:
                chat = bench.asker(history)
                hits = await bench.memory.search(chat, question.text, limit=TOP, kinds=["message"])
                context = await bench.memory.context(chat, question.text)
            found.append(share_found(question, (hit.message_id for hit in hits)))
            recalled.append(share_found(question, (hit.message_id for hit in context.hits)))
    rows = [
        (name, percent([share > 0 for share in shares]), percent([share == 1 for share in shares]))
        for name, shares in (("Top 10 messages", found), ("In the 1,000-token block", recalled))
    ]
    table(f"LongMemEval with no model, {len(found)} questions (%)", ("", "Any", "All"), rows)
