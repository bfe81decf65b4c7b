from datetime import UTC

import pytest

from openclaw_memory import Chat
from openclaw_memory.search.sections import passages
from tests.support import ANA, BEN, OWNER, agent_of, group, parts

SUBAGENT = Chat("job", "subagent")


def write(folder, name, text, encoding="utf-8"):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


async def sources(memory, chat, query="kiln"):
    return [hit.source for hit in await memory.search(chat, query, limit=50, kinds=["note"])]


async def test_working_memory_then_registers_then_archives(memory, workspace):
    names = ["MEMORY.md", "memory/registers/studio.md", "memory/archive/2025-Q1.md"]
    for name in reversed(names):
        write(workspace, name, "# Studio\n## Firing\nThe kiln is shared\n## Clay\nStoneware")
    assert await sources(memory, OWNER) == [f"{name} › Firing" for name in names]


async def test_each_audience_searches_only_its_own_markdown(open_memory, workspace, tmp_path):
    memory = await open_memory(owners=["telegram:1"], archive_folder="drive")
    layout = agent_of(memory).events.layout
    closed = [".hidden/a.md", "agents/scout/a.md", "scout/a.md", "node_modules/x/a.md"]
    for name in ["own.md", "shared/all.md", "runbooks/job.md", *closed]:
        write(workspace, name, "kiln")
    (workspace / "scout" / ".openclaw").mkdir()
    write(layout.markdown("person:telegram:42"), "ana.md", "kiln")
    write(layout.archive("person:telegram:42"), "old.md", "kiln")
    (workspace / "shared" / "link.md").symlink_to(workspace / "own.md")
    (workspace / "shared" / "out").symlink_to(write(tmp_path, "out/a.md", "kiln").parent)
    for chat, own in [
        (OWNER, ["own.md", "runbooks/job.md"]),
        (ANA, ["ana.md", "memory/archive/old.md"]),
        (BEN, []),
        (group("-5", "1"), []),
        (SUBAGENT, ["runbooks/job.md"]),
    ]:
        assert sorted(await sources(memory, chat)) == sorted([*own, "shared/all.md"])


async def test_edits_are_seen_at_once(memory, workspace):
    path = write(workspace, "memory/2026-01-05-trip.md", "The ferry leaves at nine")
    assert "2026-01-05 memory/2026-01-05-trip.md" in (await memory.context(OWNER, "ferry")).recall
    path.write_text("The ferry leaves at eleven")
    write(workspace, "memory/new.md", "The ferry has a bar")
    hits = (await memory.context(OWNER, "ferry")).hits
    assert {hit.text for hit in hits} == {"The ferry leaves at eleven", "The ferry has a bar"}
    path.unlink()
    assert await sources(memory, OWNER, "ferry") == ["memory/new.md"]


async def test_among_many_files_a_deleted_line_is_never_shown(memory, workspace):
    oldest = write(workspace, "memory/a.md", "The kiln code is 58")
    for n in range(80):
        write(workspace, f"memory/{n}.md", f"Entry {n}")
    assert "58" in (await memory.context(OWNER, "kiln code")).recall
    oldest.write_text("Nothing")
    assert "58" not in (await memory.context(OWNER, "kiln code")).recall


async def test_a_note_edited_again_and_again_does_not_grow_the_index(memory, workspace):
    for round in range(40):
        write(workspace, "log.md", "".join(f"# {n}\nkiln round{round}\n" for n in range(60)))
        assert await sources(memory, OWNER, f"round{round}")
    corpora = parts(agent_of(memory)).searcher._corpora.values()
    assert max(corpus.size for corpus in corpora) < 1500


async def test_our_lines_are_found_as_facts_and_comments_never_show(memory, workspace):
    memory.record(OWNER, "I'm allergic to walnuts")
    await memory.flush()
    write(workspace, "tips.md", "Roast walnuts <!-- private\nremark --> slowly")
    hits = await memory.search(OWNER, "walnuts remark")
    assert "Roast walnuts  slowly" in [hit.text for hit in hits]
    assert not any("<!--" in hit.text or hit.source.startswith("MEMORY") for hit in hits)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
async def test_whatever_an_editor_saved_is_read(memory, workspace, encoding):
    write(workspace, "Notes.MD", "# Café\r\nThe kiln is hot\r\n", encoding)
    write(workspace, "junk.md", "\0\xff" * 5000, "latin-1")
    assert await sources(memory, OWNER) == ["Notes.MD › Café"]


def test_sections():
    text = (
        "---\ntags: x\n---\nintro\n\nTitle\n=====\none\n## Empty\n## Code ##\n"
        "```\n# not a heading\n```\n# Log\n- 2026-01-02 first\n- 2026-01-03 second\n"
    )
    found = passages("a.md", text, UTC, 1)
    assert [(it.source, it.text, it.at and it.at.day) for it in found] == [
        ("a.md", "intro", None),
        ("a.md › Title", "one", None),
        ("a.md › Code", "# not a heading", None),
        ("a.md › Log", "- 2026-01-02 first", 2),
        ("a.md › Log", "- 2026-01-03 second", 3),
    ]
