"""Damaged files: the journal keeps what is whole, and views come back by themselves."""

import json
import shutil

import pytest

from openclaw_memory import Unavailable
from tests.support import ANA, agent_of, files_holding, group, health, parts, texts

ROOM = group("-1", "42", "Ana")


@pytest.fixture
def data(workspace):
    return workspace / ".openclaw" / "memory"


async def filled(open_memory, count=5):
    memory = await open_memory()
    for n in range(count):
        memory.record(ANA, f"parcel number{n}", id=str(n))
    await memory.flush()
    return memory


def segment(data):
    (path,) = data.glob("events/person-*/*.jsonl")
    return path


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: line[:-20],
        lambda line: b"\0" * len(line),
        lambda line: b"\xff\xfe" + line,
        lambda line: b"[" * 100_000,
        lambda line: line.replace(b'"id":"', b'"id":"not hex'),
        lambda line: line.replace(b'"role":"user"', b'"role":7'),
    ],
)
@pytest.mark.parametrize("place", [0, 2, 4])
async def test_a_corrupt_line_is_set_aside_and_the_rest_survive(open_memory, data, damage, place):
    await (await filled(open_memory)).close()
    lines = segment(data).read_bytes().splitlines()
    lines[place] = damage(lines[place])
    segment(data).write_bytes(b"\n".join(lines) + b"\n")
    (data / "memory.db").unlink()

    memory = await open_memory()
    memory.record(ANA, "parcel number5", id="5")
    expected = {f"parcel number{n}" for n in range(6) if n != place}
    assert set(await texts(memory, ANA, "parcel")) == expected
    assert "set aside" in (await health(memory))["problems"][0]
    assert segment(data).with_name("damaged.txt").read_bytes() == lines[place] + b"\n"


async def test_after_a_torn_tail_the_views_do_not_skip_new_messages(open_memory, data):
    await (await filled(open_memory)).close()
    segment(data).write_bytes(segment(data).read_bytes()[:-30])
    memory = await open_memory()
    memory.record(ANA, "parcel number5", id="5")
    assert set(await texts(memory, ANA, "parcel")) == {f"parcel number{n}" for n in (0, 1, 2, 3, 5)}


async def test_a_journal_saved_by_an_editor_loses_nothing(open_memory, data):
    await (await filled(open_memory)).close()
    segment(data).write_bytes(
        b"\xef\xbb\xbf" + b"\r\n".join(segment(data).read_bytes().splitlines())
    )
    (data / "memory.db").unlink()
    memory = await open_memory()
    memory.record(ANA, "parcel number5", id="5")
    assert len(await texts(memory, ANA, "parcel")) == 6
    assert (await health(memory))["problems"] == []


async def test_forgetting_reaches_lines_that_were_set_aside(open_memory, data, workspace):
    await (await filled(open_memory)).close()
    segment(data).write_bytes(segment(data).read_bytes().replace(b'"role":"user"', b'"role":7', 1))
    memory = await open_memory()
    await memory.forget(person="telegram:42")
    assert files_holding(workspace, "number0") == []


def fill_with_garbage(path):
    for file in [path] if path.is_file() else filter(lambda p: p.is_file(), path.rglob("*")):
        file.write_bytes(b"\xde\xad" * (file.stat().st_size // 2 + 50))


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def spoil_pages(path):
    """Leaves the header and the schema, so that the damage is found only in use."""
    if path.name != "memory.db":
        return fill_with_garbage(path)
    with path.open("r+b") as file:
        file.seek(size := path.stat().st_size // 8192 * 4096)
        return file.write(b"\xde\xad" * (size // 2))


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("damage", [delete, fill_with_garbage, spoil_pages])
@pytest.mark.parametrize("view", ["memory.db", "sessions", "links", "events/changes.log"])
async def test_a_damaged_view_is_rebuilt_and_gives_the_same_results(
    open_memory, data, clock, faults, view, damage, running
):
    memory = await open_memory()
    for n in range(300):
        memory.record((ANA, ROOM)[n % 2], f"parcel {n} went by {('ferry', 'rail', 'van')[n % 3]}")
        clock.advance(minutes=20)
    memory.record(ANA, "I prefer the ferry")
    await memory.heartbeat(force=True)
    await memory.flush()

    async def results():
        hits = await memory.search(ANA, "which parcel went by ferry?", limit=20)
        context = await memory.context(ANA, "which parcel went by rail?")
        return [(hit.id, round(hit.score, 4)) for hit in hits], context

    before = await results()
    if running:
        parts(agent_of(memory)).store.database.scrub()
    else:
        await memory.close()
    damage(data / view)
    if not running:
        memory = await open_memory()
    await memory.context(ANA, "are you there?")
    await memory.heartbeat(force=True)
    assert await results() == before
    assert all(json.loads(path.read_text()) for path in data.glob("sessions/**/*.json"))
    assert len(list(data.glob("sessions/*/index.json"))) == 2


async def test_a_later_format_is_refused_untouched(open_memory, data, workspace):
    await (await filled(open_memory)).close()
    (data / "events" / "format.json").write_text('{"format": 2}')

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in workspace.rglob("*")}

    before = contents()
    with pytest.raises(Unavailable, match="has format 2"):
        await open_memory()
    assert contents() == before
