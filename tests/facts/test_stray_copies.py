"""Copies of our files that a sync program, a merge or an editor left behind."""

import shutil

import pytest

from tests.facts.helpers import say
from tests.facts.test_forgetting import SECRET, exchange
from tests.facts.test_tracing import ANA_HERE, BEN_HERE, GATE
from tests.support import ANA, BEN, OWNER, files_holding, health

NAMES = [
    "{}.sync-conflict-20260304-101010-AB.{}",
    "{} (conflicted copy).{}",
    "{}.{}.orig",
    "{}.{}.bak",
]


def copy_of(path, name=NAMES[0]):
    return shutil.copy(path, path.with_name(name.format(path.stem, path.suffix[1:])))


def segment(workspace, kind):
    [path] = workspace.glob(f".openclaw/memory/events/{kind}*/000000000001.jsonl")
    return path


@pytest.mark.parametrize("name", NAMES)
async def test_a_copy_of_a_journal_file_is_purged_and_reported(memory, workspace, name):
    await exchange(memory, ANA_HERE, GATE, f"Noted, {SECRET}", id="1")
    await say(memory, BEN_HERE, "I love jazz")
    assert (await health(memory))["problems"] == []
    copy = copy_of(segment(workspace, "room"), name)
    plan = await memory.forget(chat=ANA_HERE, message_id="1", dry_run=True)
    assert SECRET in copy.read_text()

    assert await memory.forget(chat=ANA_HERE, message_id="1") == plan
    assert files_holding(workspace, SECRET) == []
    assert "jazz" in copy.read_text()
    [line], [problem] = (
        plan.remaining,
        (await health(memory))["problems"],
    )
    assert line.startswith(str(copy.relative_to(workspace)))
    assert str(copy) in problem
    assert (await memory.forget(chat=BEN, session=True)).remaining == []


@pytest.mark.parametrize("how", [{"person": "telegram:42"}, {"session": True}])
async def test_lines_that_only_the_copy_has_go_too(memory, workspace, how):
    await say(memory, ANA_HERE, "hello", id="1")
    await say(memory, BEN_HERE, "I love jazz")
    copy = copy_of(segment(workspace, "room"))
    first = copy.read_text().splitlines()[0]
    other = first.replace(first.split('"id":"')[1][:16], "ab" * 8).replace("hello", SECRET)
    torn = first.replace("hello", f"torn {SECRET}")[:-1]
    copy.write_text(f"{copy.read_text()}{other}\n<<<<<<< HEAD\n{torn}")
    await memory.forget(chat=ANA_HERE, **how)
    assert files_holding(workspace, SECRET) == []
    assert "jazz" in copy.read_text()


async def test_a_copied_folder_that_arrives_late_is_purged_by_the_next_forget(
    memory, workspace, tmp_path_factory
):
    await say(memory, ANA, GATE, id="1")
    folder = segment(workspace, "person").parent
    away = shutil.copytree(folder, tmp_path_factory.mktemp("away") / "copy")
    await memory.forget(chat=ANA, message_id="1")
    shutil.copytree(away, folder.with_name(f"{folder.name} (conflicted copy)"))
    await memory.forget(chat=ANA, message_id="1")
    assert files_holding(workspace, SECRET) == []


@pytest.mark.parametrize("name", NAMES)
async def test_copies_of_views_that_hold_the_text_are_reported(memory, workspace, name):
    await say(memory, OWNER, "I love jazz")
    harmless = copy_of(workspace / "MEMORY.md", "{} (1).{}")
    await say(memory, OWNER, f"My locker is {SECRET}", id="1")
    for path in files_holding(workspace, SECRET):
        if "events" not in path.parts and path.suffix in (".md", ".json", ".jsonl", ".db"):
            copy_of(path, name)
    remaining = (await memory.forget(chat=OWNER, message_id="1")).remaining
    left = {str(path.relative_to(workspace)) for path in files_holding(workspace, SECRET)}
    assert len(left) > 1
    assert left <= {line.partition(": ")[0] for line in remaining}
    assert harmless.name not in str(remaining)
