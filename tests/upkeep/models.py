"""Stand-ins for a model, and what the upkeep tests share."""

import json

from openclaw_memory.core.records.chat import scope_of
from openclaw_memory.upkeep.upkeep import JOBS
from tests.support import agent_of, inside


class FakeModel:
    """`answer` is given the prompt's rows, and returns spans, a whole answer, text or an error."""

    name = "fake"

    def __init__(self, answer=lambda messages: []):
        self.answer, self.prompts = answer, []

    async def complete(self, system, prompt, schema):
        self.prompts.append(prompt)
        answer = self.answer([json.loads(line) for line in prompt.split("\n")])
        if hasattr(answer, "__await__"):
            answer = await answer
        if isinstance(answer, Exception):
            raise answer
        answer = {"spans": answer} if isinstance(answer, list) else answer
        return json.dumps(answer) if isinstance(answer, dict) else answer


def span(message, quote=None, **labels):
    return {"n": message["n"], "quote": quote or message["text"], "lasting": 3, **labels}


def messages_in(rows):
    return [row for row in rows if "n" in row]


def only(*jobs, **settings):
    """The `heartbeat` table with every other job off."""
    return {job.name: "off" for job in JOBS if job.name not in jobs} | settings


def warm_lines(workspace):
    weeks = sorted(workspace.rglob("hot/warm/week-*.json"))
    return [line for week in weeks for line in json.loads(week.read_text())["lines"]]


def journalled(workspace, **fields):
    """The journal's events that have these values."""
    segments = sorted(workspace.glob(".openclaw/memory/events/*/*.jsonl"))
    events = [json.loads(line) for path in segments for line in path.read_bytes().splitlines()]
    return [event for event in events if fields.items() <= event.items()]


async def run_job(memory, name):
    """The counts of one forced run."""
    report = await inside(memory).upkeep.run_now(agent_of(memory), name)
    await memory.flush()
    return report["counts"]


def knowledge(memory):
    return agent_of(memory).knowledge


async def facts(memory, chat, status=None):
    await memory.flush()
    return knowledge(memory).facts.of(scope_of(chat), status)


def text_of(folder, pattern):
    return "\n".join(path.read_text() for path in sorted(folder.rglob(pattern)))
