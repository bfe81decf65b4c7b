"""Markdown that was drawn under other settings is never served, and moves to where it belongs."""

import re
import shutil

import pytest

from openclaw_memory import Chat
from openclaw_memory.facts.files.sync import MarkdownSync
from openclaw_memory.store.follower import Follower
from tests.facts.helpers import contents, knowledge
from tests.support import ANA, BEN, OWNER, agent_of, everything_in, files_holding

OLGA, ANAS = "person:telegram:1", "person:telegram:42"
CRON = Chat("cron:1", "cron", platform="telegram", sender_id="42")
OLGA_OWNS, ANA_OWNS = {"owners": ["telegram:1"]}, {"owners": ["telegram:42"]}
JOINED = {"identities": {"one": ["telegram:1", "telegram:42"]}}
PAIRS = [
    (OLGA_OWNS, ANA_OWNS),
    (OLGA_OWNS, {}),
    (OLGA_OWNS, {"owners": ["telegram:43"]}),
    (ANA_OWNS, {**ANA_OWNS, **JOINED}),
    ({}, JOINED),
    (OLGA_OWNS, {**OLGA_OWNS, "host_markdown": True}),
    ({**OLGA_OWNS, "archive_folder": "drive"}, {**ANA_OWNS, "archive_folder": "drive"}),
    ({**OLGA_OWNS, "archive_folder": "drive"}, {**ANA_OWNS, "archive_folder": "disk"}),
    (OLGA_OWNS, {**OLGA_OWNS, "archive_folder": "drive"}),
]
CHANGES = [*PAIRS, *((new, old) for old, new in PAIRS)]


def keep(workspace, kept):
    """Leave `all`, or only the `files`, or `old` ones as the first release wrote them."""
    data = workspace / ".openclaw/memory"
    if kept != "all":
        (data / "memory.db").unlink()
    if kept == "old":
        shutil.rmtree(data / "drawn")
        for path in workspace.rglob("*.md"):
            path.write_text(re.sub(r" of=\w+", "", path.read_text()))


def markdown(workspace):
    files = workspace.rglob("*.md")
    return {str(path.relative_to(workspace)): path.read_text() for path in files}


async def lived_in(open_memory, workspace, clock, settings):
    for drive in ("drive", "disk"):
        (workspace / drive).mkdir()
    memory = await open_memory(**settings)
    facts = knowledge(memory).facts
    facts.change(facts.remember(OLGA, "Olga once had scurvy"), "archive", by="tool")
    facts.remember(OLGA, "Olga has zygomycosis", topic="health")
    facts.remember(OLGA, "Olga takes quinine", topic="health")
    facts.remember(ANAS, "Ana keeps bees")
    await memory.flush()
    layout = agent_of(memory).layout
    await memory.close()
    return layout


@pytest.mark.parametrize("kept", ["all", "files", "old"])
@pytest.mark.parametrize(("old", "new"), CHANGES)
async def test_blocks_end_up_as_if_drawn_under_the_new_settings(
    open_memory, workspace, clock, tmp_path, old, new, kept
):
    await lived_in(open_memory, workspace, clock, old)
    fresh = tmp_path / "fresh"
    shutil.copytree(workspace / ".openclaw/memory/events", fresh / ".openclaw/memory/events")
    for drive in ("drive", "disk"):
        (fresh / drive).mkdir()
    await (await open_memory(path=fresh, **new)).flush()
    keep(workspace, kept)

    memory = await open_memory(**new)
    await memory.flush()
    assert markdown(workspace) == markdown(fresh)
    assert files_holding(workspace, "scurvy")
    await memory.forget(person="telegram:1")
    assert files_holding(workspace, "zygomycosis") == files_holding(workspace, "scurvy") == []


@pytest.mark.parametrize("kept", ["all", "files", "old"])
@pytest.mark.parametrize("old", [OLGA_OWNS, {**ANA_OWNS, **JOINED}])
async def test_until_it_is_redrawn_the_old_owners_markdown_reaches_nobody(
    open_memory, workspace, clock, monkeypatch, old, kept
):
    await lived_in(open_memory, workspace, clock, old)
    (workspace / "runbooks").mkdir()
    (workspace / "runbooks/job.md").write_text("Registers: health\n")

    async def shown(memory, to):
        question = "zygomycosis, quinine or scurvy?"
        contexts = [await memory.context(chat, question, runbook="job") for chat in to]
        hits = await memory.search(to[0], question)
        with monkeypatch.context() as cold:
            cold.setattr(Follower, "can_serve", lambda *_: False)
            contexts.append(await memory.context(to[0], question))
        return [everything_in(it) for it in contexts] + [" ".join(hit.text for hit in hits)]

    memory = await open_memory(**old)
    assert all("Olga has" in text for text in await shown(memory, [OWNER, CRON]))
    await memory.close()
    keep(workspace, kept)
    monkeypatch.setattr(MarkdownSync, "save", lambda _: False)
    memory = await open_memory(**ANA_OWNS, boot={"person": ["MEMORY.md"]})
    assert not any("Olga" in text for text in await shown(memory, [ANA, CRON, BEN]))
    assert "Olga has" in (workspace / "MEMORY.md").read_text()


@pytest.mark.parametrize("kept", ["all", "files", "old"])
@pytest.mark.parametrize(("old", "new"), [*PAIRS[:3], CHANGES[len(PAIRS)], CHANGES[len(PAIRS) + 3]])
async def test_edits_made_just_before_go_to_the_person_whose_lines_they_were(
    open_memory, workspace, clock, old, new, kept
):
    layout = await lived_in(open_memory, workspace, clock, old)
    page = layout.markdown(OLGA) / "MEMORY.md"
    block = re.sub(r".*quinine.*\n", "", page.read_text()).replace("zygomycosis", "a cold")
    page.write_text(f"Mine, above\n\n{block}Mine, below\n")
    keep(workspace, kept)

    memory = await open_memory(**new)
    await memory.flush()
    assert contents(memory, OWNER) == ["Olga has a cold"]
    assert contents(memory, ANA) == ["Ana keeps bees"]
    assert page.read_text().startswith("Mine, above\n\n")
    assert page.read_text().endswith("\nMine, below\n")
    assert "Olga" not in page.read_text()
    assert "a cold" in (agent_of(memory).layout.markdown(OLGA) / "MEMORY.md").read_text()


@pytest.mark.parametrize("new", [ANA_OWNS, {}])
async def test_an_editor_that_saves_the_old_owners_file_again_is_put_right(
    open_memory, workspace, clock, new
):
    await lived_in(open_memory, workspace, clock, OLGA_OWNS)
    buffer = (workspace / "MEMORY.md").read_text()
    memory = await open_memory(**new)
    await memory.flush()
    (workspace / "MEMORY.md").write_text(f"Mine\n{buffer}".replace("quinine", "aspirin"))
    await memory.flush()
    assert "Olga" not in (workspace / "MEMORY.md").read_text()
    assert "Olga takes aspirin" in contents(memory, OWNER)


async def test_an_earlier_archive_folder_stays_private_and_is_cleared_when_it_is_back(
    open_memory, workspace, clock, tmp_path
):
    layout = await lived_in(open_memory, workspace, clock, {**ANA_OWNS, "archive_folder": "drive"})
    (layout.archive(OLGA) / "diary.md").write_text("My kiln code is 58")
    (workspace / "drive").rename(tmp_path / "away")
    memory = await open_memory(**ANA_OWNS)
    await memory.forget(person="telegram:1")
    (tmp_path / "away").rename(workspace / "drive")
    assert not await memory.search(ANA, "kiln code")
    await memory.flush()
    assert files_holding(workspace, "scurvy") == []
    assert (layout.archive(OLGA) / "diary.md").read_text() == "My kiln code is 58"


@pytest.mark.parametrize(
    "new", [{}, {"isolation": "session", "share": [{"rooms": ["*"], "with": ["*"]}]}]
)
async def test_a_share_that_is_withdrawn_or_narrowed_ends_on_the_degraded_path_too(
    open_memory, monkeypatch, new
):
    memory = await open_memory(share=[{"rooms": ["*"], "with": ["*"]}])
    room = Chat("room:7", "group", platform="telegram", chat_id="-7", sender_id="1")
    memory.record(room, "The trombone is in the attic")
    await memory.flush()
    monkeypatch.setattr(Follower, "can_serve", lambda *_: False)
    assert "attic" in everything_in(await memory.context(ANA, "trombone"))
    await memory.close()
    memory = await open_memory(**new)
    assert "attic" not in everything_in(await memory.context(ANA, "trombone"))
