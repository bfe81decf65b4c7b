"""python -m benchmarks.person DATA

Does the prompt know the person? A probe passes if boot and recall together hold all that it needs.
"""

import argparse
import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import datasets, everyday
from benchmarks.datasets import Conversation, Line
from benchmarks.everyday import NOW, Person
from benchmarks.harness import Bench, bench_with, percent, table
from benchmarks.replay import Replay
from openclaw_memory import Chat, Context

_UNRELATED_ASKED = 20
_RECOGNISED_BY = 60
"""Characters of a sentence's start or end."""

Tally = defaultdict[str, list[float]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.person", description=__doc__)
    parser.add_argument("data", type=Path, help="the data sets' folder: see docs/benchmarks.md")
    parser.add_argument("--people", type=Path, help="chats other than DATA/everyday")
    parser.add_argument("--sentences", type=Path, help="other than DATA/sentences.jsonl")
    parser.add_argument("--encoder", help="a local embedding model: its name or folder")
    parser.add_argument("--answers", type=Path, help="a folder of a model's answers to replay")
    parser.add_argument("--english", action="store_true", help="leave out the other languages")
    parser.add_argument("--only", nargs="+", choices=("light", "heavy", "sentences"))
    parser.add_argument("--prompts", type=Path, help="write every prompt to this folder")
    asyncio.run(_measure(parser.parse_args()))


async def _measure(options: argparse.Namespace) -> None:
    parts, tallies = options.only or ("light", "heavy", "sentences"), {}
    for load in (part for part in parts if part != "sentences"):
        tallies[load] = tally = Tally(list)
        folder = options.people or options.data / "everyday"
        for person in everyday.people(options.data, folder, heavy=load == "heavy"):
            if person.language == "en" or not options.english:
                await _probe(person, load, tally, options)
    if tallies:
        names = sorted({name for tally in tallies.values() for name in tally})
        rows = [(name, *(_cell(name, tally[name]) for tally in tallies.values())) for name in names]
        table("Everyday chat", ("", *tallies), rows)
    if "sentences" in parts:
        await _sentences(options)


@asynccontextmanager
async def _after(lines: Sequence[Line], options: argparse.Namespace) -> AsyncIterator[Bench]:
    """A memory that has heard these lines, and has had its upkeep."""
    config: dict[str, Any] = {"embeddings": {"model": options.encoder}} if options.encoder else {}
    conversation = Conversation("person", "direct", list(lines), [], NOW)
    if model := options.answers and Replay(options.answers):
        config["llm"] = {"model": model.name, "max_calls": 10_000}
        config["heartbeat"] = dict.fromkeys(("compress", "archive", "self_test"), "off")
    async with bench_with([conversation], model, **config) as bench:
        await bench.memory.heartbeat()
        yield bench


async def _ask(bench: Bench, text: str) -> Context:
    return await bench.memory.context(Chat("new", "direct", "main", "bench", None, "person"), text)


async def _probe(person: Person, load: str, tally: Tally, options: argparse.Namespace) -> None:
    group = "English" if person.language == "en" else "other languages"
    heard = {line.text for line in person.lines}
    unrelated = [text for text in _unrelated(options.data) if text not in heard]
    async with _after(person.lines, options) as bench:
        contexts = [await _ask(bench, probe["ask"]) for probe in person.probes]
        silent = [not (await _ask(bench, text)).recall for text in unrelated]
    shown = [f"# Boot\n{contexts[0].boot}"]
    for probe, context in zip(person.probes, contexts, strict=True):
        prompt = f"{context.boot}\n{context.recall}".casefold()
        passes = all(need.casefold() in prompt for need in probe["need"])
        tally[f"Probes passed, {group}"].append(passes)
        tally[f"Probes passed: {probe['kind']}"].append(passes)
        tally["Most characters in a prompt"].append(len(prompt))
        tally["Boot unchanged"].append(context.boot == contexts[0].boot)
        if stale := probe.get("stale"):
            is_misled = not passes and any(old.casefold() in prompt for old in stale)
            tally["Changes with only the old value"].append(is_misled)
        shown.append(f"# {'Passed' if passes else 'FAILED'}: {probe}\n{context.recall}")
    boot = contexts[0].boot.casefold()
    tally["Passing remarks in boot"] += [remark.casefold() in boot for remark in person.passing]
    tally["Unrelated requests with no block"] += silent
    if options.prompts:
        options.prompts.mkdir(parents=True, exist_ok=True)
        (options.prompts / f"{load} {person.name}.md").write_text("\n\n".join(shown), "utf-8")


async def _sentences(options: argparse.Namespace) -> None:
    kept: Tally = Tally(list)
    for lines, labels in everyday.labelled_sentences(
        options.sentences or options.data / "sentences.jsonl"
    ):
        async with _after(lines, options) as bench:
            boot = (await _ask(bench, "hello")).boot
        for line, label in zip(lines, labels, strict=True):
            text = " ".join(line.text.split())
            kept[label].append(text[:_RECOGNISED_BY] in boot or text[-_RECOGNISED_BY:] in boot)
    in_boot = sum(map(sum, kept.values()))
    rows = [
        ("Lasting sentences that are in boot", percent(kept["lasting"])),
        ("Boot's lines that are `neither`", f"{100 * sum(kept['neither']) / (in_boot or 1):.1f}"),
    ]
    table("A hundred labelled sentences a person", ("", "%"), rows)


def _unrelated(data: Path) -> list[str]:
    requests = datasets.unrelated_requests(data)
    return requests[:: len(requests) // _UNRELATED_ASKED]


def _cell(name: str, values: Sequence[float]) -> str:
    if not values:
        return ""
    return f"{max(values):,}" if name.startswith("Most") else f"{100 * fmean(values):.0f}"


if __name__ == "__main__":
    main()
