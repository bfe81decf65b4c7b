"""LongMemEval: is all the evidence for a question among the first ten hits, and in the prompt?"""

import asyncio
from collections import defaultdict
from pathlib import Path

from benchmarks import datasets
from benchmarks.harness import TOP, bench_with, percent, share_found, table


def run(data: Path) -> None:
    asyncio.run(_measure(data))


async def _measure(data: Path) -> None:
    measured = defaultdict[str, list[float]](list)
    for history in datasets.longmemeval(data / "longmemeval"):
        for question in history.questions:
            async with bench_with([history]) as bench:
                chat, memory, text = bench.asker(history), bench.memory, question.text
                hits = await memory.search(chat, text, limit=TOP, kinds=["message"])
                recalled = (await memory.context(chat, text)).hits
                found = {
                    "Top 10 messages": [hit.message_id for hit in hits],
                    "In the 1,000-token block": [hit.message_id for hit in recalled],
                    "In the block or in boot": await bench.in_prompt(chat, text),
                }
            for name, ids in found.items():
                measured[name].append(share_found(question, ids))
    rows = [
        (name, percent([share > 0 for share in shares]), percent([share == 1 for share in shares]))
        for name, shares in measured.items()
    ]
    table("LongMemEval with no model (%)", ("", "Any", "All"), rows)
