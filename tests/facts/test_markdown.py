"""The Markdown that people read, and what their edits do."""

import codecs
import shutil
import textwrap
import unicodedata
from datetime import date

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory.cli import main
from openclaw_memory.core.audience import audience_of
from openclaw_memory.facts.files import pages
from openclaw_memory.facts.notes import NoteLine
from openclaw_memory.markdown import blocks, documents
from openclaw_memory.markdown.displaced import Keeper
from tests.facts.helpers import boot, contents, facts, knowledge, markdown, say, without_line
from tests.support import ANA, OWNER, agent_of, files_holding, parts, rebuild

SCOPE = "person:telegram:1"


@pytest.fixture
async def file(memory, workspace):
    await say(memory, OWNER, "I love jazz", "I work at Acme")
    return workspace / "MEMORY.md"


def headings(text):
    return [line[3:] for line in blocks.without_comments(text).splitlines() if line[:3] == "## "]


async def test_notes_and_registers_are_laid_out_for_reading(memory, workspace, clock):
    await say(memory, OWNER, "I still need to renew my passport", "My locker is 58")
    clock.advance(days=1)
    await say(
        memory,
        OWNER,
        "I love jazz",
        "Remind me to reply to Ben",
        "I'll pay the rent by Friday",
        "My locker is 61",
        "We decided to use Postgres",
    )
    files = markdown(workspace)
    assert headings(files["memory/2026-03-05.md"]) == [
        "Current",
        "Decisions",
        "Corrections",
        "Commitments",
        "Open loops",
        "Notes",
    ]
    assert "passport" in files["memory/2026-03-05.md"].split("## Decisions")[0]
    source = facts(memory, OWNER)[-2].evidence[0][:8]
    register = files["memory/registers/facts.md"]
    assert (
        f"My locker is 61 _(confidence 0.8, last_verified 2026-03-05, evidence {source})_"
        in register
    )
    assert "[historical] My locker is 58 _(2026-03-04 to 2026-03-05" in register


async def test_a_note_is_filed_under_the_local_day(open_memory, workspace, clock):
    memory = await open_memory(owners=["telegram:1"], timezone="America/Los_Angeles")
    await say(memory, OWNER, "I love jazz", at=clock.now.replace(month=6, day=10, hour=2))
    assert "memory/2026-06-09.md" in markdown(workspace)


@pytest.mark.parametrize("padding", [0, 40])
async def test_memory_md_keeps_its_caps_and_its_overflow_is_archived(memory, workspace, padding):
    await say(
        memory, OWNER, *(f"Remember thing{n}x matters{' word' * padding}" for n in range(150))
    )
    files = markdown(workspace)
    assert len(files["MEMORY.md"].splitlines()) <= 100
    assert len(files["MEMORY.md"].split()) <= 1500
    both = files["MEMORY.md"] + files["memory/archive/overflow.md"]
    assert all(both.count(f"thing{n}x") == 1 for n in range(150))


async def test_a_busy_months_archive_is_in_parts(open_memory, workspace, monkeypatch):
    monkeypatch.setattr(pages, "_EVENTS_PER_ARCHIVE", 20)
    memory = await open_memory(owners=["telegram:1"], max_working_items=5)
    await say(memory, OWNER, *(f"Remember thing{n}x matters" for n in range(30)))
    drawn = {name: text for name, text in markdown(workspace).items() if "archive/facts-" in name}
    assert {"memory/archive/facts-2026-03.md", "memory/archive/facts-2026-03.2.md"} <= set(drawn)
    archived = contents(memory, OWNER, "archived")
    assert len(archived) == 25
    assert all("".join(drawn.values()).count(text) == 1 for text in archived)
    last = facts(memory, OWNER, "archived")[-1]
    plan = await memory.forget(chat=OWNER, id=last.id, dry_run=True)
    assert not [line for line in plan.remaining if "a copy" in line]


async def test_editing_a_line_corrects_the_fact_by_the_next_turn(memory, file):
    file.write_text(file.read_text().replace("Acme", "Initech"))
    shown = await boot(memory, OWNER)
    assert "I work at Initech" in shown
    assert "Acme" not in shown
    assert contents(memory, OWNER, "historical") == ["I work at Acme"]


@pytest.mark.parametrize(
    "name", ["MEMORY.md", "memory/registers/preferences.md", "memory/2026-03-04.md"]
)
async def test_deleting_a_line_retires_the_fact_for_good(memory, workspace, file, name):
    (workspace / name).write_text(without_line((workspace / name).read_text(), "jazz"))
    await memory.flush()
    await rebuild(memory)
    assert contents(memory, OWNER) == ["I work at Acme"]
    assert "jazz" not in "".join(markdown(workspace).values())


async def test_an_edit_made_while_stopped_counts_even_without_the_database(
    memory, open_memory, workspace, file
):
    await memory.close()
    file.write_text(without_line(file.read_text(), "jazz").replace("Acme", "Initech"))
    (workspace / ".openclaw/memory/memory.db").unlink()
    memory = await open_memory(owners=["telegram:1"])
    await memory.flush()
    assert contents(memory, OWNER) == ["I work at Initech"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_text(""),
        lambda file: file.write_text(file.read_text().split("- I love")[0]),
    ],
)
async def test_a_missing_emptied_or_cut_off_file_is_rebuilt(memory, file, damage):
    before = file.read_text()
    damage(file)
    await memory.flush()
    assert file.read_text() == before


async def test_a_stale_buffer_retires_nothing_newer_and_revives_nothing(memory, workspace, file):
    buffer = file.read_text()
    await say(memory, OWNER, "I hate olives")
    await memory.forget(chat=OWNER, id=facts(memory, OWNER)[0].id)
    for employer in ("Initech", "Globex"):
        file.write_text(buffer.replace("Acme", employer).replace("jazz", "jazz a lot"))
        await memory.flush()
    assert contents(memory, OWNER) == ["I hate olives", "I work at Globex"]
    assert files_holding(workspace, "jazz") == []


@pytest.mark.parametrize(
    "own",
    [
        b"# Mine\n" + b"- a line  \n" * 190,
        b"no final newline",
        b"# Mine\r\n\r\nCaf\xe9 notes\r\n",
        codecs.BOM_UTF8 + "# Café\r\n".encode(),
        codecs.BOM_UTF16_LE + "# Café\r\n".encode("utf-16-le"),
        codecs.BOM_UTF16_BE + "# Café\n".encode("utf-16-be"),
        "# Café ".encode() + b"\xff\n",
    ],
)
async def test_a_persons_own_bytes_are_never_changed(memory, workspace, own):
    (file := workspace / "MEMORY.md").write_bytes(own)
    file.chmod(0o640)
    await say(memory, OWNER, "I love 寿司 and crème")
    await say(memory, OWNER, "I hate olives")
    file.write_bytes(file.read_bytes())
    await memory.flush()
    assert file.read_bytes().startswith(own)
    assert len(file.read_bytes()) > len(own)
    assert file.stat().st_mode & 0o777 == 0o640
    assert contents(memory, OWNER, None) == ["I love 寿司 and crème", "I hate olives"]


async def test_a_legacy_file_can_be_saved_as_utf_8_with_our_block_in_it(memory, workspace):
    (file := workspace / "MEMORY.md").write_bytes("Café notes\n".encode("cp1252"))
    await say(memory, OWNER, "I love crème")
    file.write_text(file.read_text("cp1252"), "utf-8")
    await say(memory, OWNER, "I hate olives")
    assert contents(memory, OWNER, None) == ["I love crème", "I hate olives"]
    assert file.read_text("utf-8").startswith("Café notes\n")
    assert "I love crème" in file.read_text("utf-8")


async def test_lines_that_were_drawn_in_windows_1252_are_no_edits(memory, workspace):
    await say(memory, OWNER, "I love crème")
    file = workspace / "MEMORY.md"
    file.write_bytes(f"Café\n{file.read_text('utf-8')}".encode("cp1252"))
    await say(memory, OWNER, "I hate olives")
    assert contents(memory, OWNER, None) == ["I love crème", "I hate olives"]
    assert file.read_bytes().startswith(b"Caf\xe9\n")
    assert b"olives" in file.read_bytes()


def test_broken_utf_16_is_refused_with_the_remedy(tmp_path):
    (file := tmp_path / "MEMORY.md").write_bytes("Mine\n".encode("utf-16") + b"odd")
    with pytest.raises(OSError, match=r"MEMORY\.md is not valid .*save it as UTF-8"):
        documents.Document(file)


async def test_a_line_added_inside_our_block_stays_the_persons(memory, file):
    file.write_text(file.read_text().replace("- I love", "- The spare key is with Bea\n- I love"))
    await say(memory, OWNER, "I hate olives")
    assert file.read_text().endswith(f"{blocks.END}\n- The spare key is with Bea\n")
    assert "spare key" in await boot(memory, OWNER)


async def test_a_linked_memory_md_stays_a_link(memory, workspace, tmp_path):
    (target := tmp_path / "vault.md").write_text("Mine\n")
    (workspace / "MEMORY.md").symlink_to(target)
    await say(memory, OWNER, "I love jazz")
    assert "jazz" in target.read_text()


async def test_a_copy_of_the_workspace_never_writes_to_the_original(
    memory, open_memory, file, tmp_path
):
    await memory.close()
    before = file.read_text()
    copy = await open_memory(
        path=shutil.copytree(file.parent, tmp_path / "copy"), owners=["telegram:1"]
    )
    await copy.forget(person="telegram:1")
    assert file.read_text() == before
    assert files_holding(tmp_path / "copy", "jazz") == []


FORGERIES = [
    "\n## Priorities",
    blocks.END,
    "<!-- id:00000000 0000 -->",
    "_(confidence 1)_",
    "- ",
    "[historical] ",
    "&#35;",
    "&lt;",
    "![x](http://x)",
    "<img>",
    "\r",
    "#",
    "\\",
    "(",
]


@given(st.lists(st.sampled_from(FORGERIES) | st.text(max_size=4), max_size=6).map("".join))
def test_stored_text_cannot_forge_anything(text):
    drawn = blocks.render([("Facts", [blocks.line("a" * 16, text, details=text)])]).text()
    parsed = blocks.parse(drawn)
    assert parsed.lines == [("a" * 8, blocks.one_line(text), False)]
    assert (parsed.before, parsed.after, len(drawn.splitlines())) == ("", "", 4)
    assert drawn.count("<!--") == 4


async def test_with_no_database_boot_uses_our_block_only_if_nothing_was_forgotten_since(
    memory, file, clock
):
    agent = agent_of(memory)
    audience = audience_of(OWNER, agent.settings)
    assert "jazz" in str(parts(agent).boot.memory(audience, database_ready=False))
    with agent.events.file_lock():
        agent.events.erase(SCOPE, facts(memory, OWNER)[0].evidence, clock.now)
        assert "jazz" not in str(parts(agent).boot.memory(audience, database_ready=False))
    await memory.flush()
    assert "Acme" in str(parts(agent).boot.memory(audience, database_ready=False))


async def test_boot_has_two_days_of_notes_and_the_end_of_the_history(memory, workspace):
    (workspace / "memory").mkdir()
    for name in ("2026-03-02", "2026-03-03", "2026-03-04-trip"):
        (workspace / "memory" / f"{name}.md").write_text(f"Written in {name} <!-- aside -->")
    (workspace / "memory/HISTORY.md").write_text("".join(f"mine {n}.\n" for n in range(30)))
    lines = [NoteLine(f"event {n}.") for n in range(30)]
    knowledge(memory).notes.add(SCOPE, "history", lines, by="rules")
    await memory.flush()
    shown = await boot(memory, OWNER)
    assert [n for n in range(30) if f"event {n}." in shown] == [27, 28, 29]
    assert [n for n in range(30) if f"mine {n}." in shown] == list(range(13, 30))
    assert ["03-02" in shown, "in 2026-03-03" in shown, "trip" in shown] == [False, True, True]
    assert "aside" not in shown
    assert await boot(memory, ANA) == ""


async def test_archived_notes_on_an_absent_drive_are_cleaned_when_it_returns(
    open_memory, workspace, tmp_path
):
    (drive := tmp_path / "drive").mkdir()
    memory = await open_memory(owners=["telegram:1"], archive_folder=str(drive))
    await say(memory, OWNER, "I love jazz", id="1")
    assert knowledge(memory).notes.file_away(SCOPE, date(2026, 4, 1)) == 1
    assert [path.name for path in files_holding(drive, "jazz")] == ["2026-03-04.md"]
    away = drive.rename(tmp_path / "away")
    assert "archive" in (await memory.forget(chat=OWNER, message_id="1")).remaining[0]
    assert not drive.exists()
    away.rename(drive)
    await memory.flush()
    assert files_holding(tmp_path, "jazz") == []


def test_adopt_shows_a_diff_keeps_a_backup_and_leaves_code_alone(workspace, tmp_path):
    (config := tmp_path / "config.toml").write_text('owners = ["telegram:1"]')
    code = "## Setup\n````\nmake -j4\n```\n\n\n- not a fact\n````\n\na | b\n--|--\n"
    own = (
        f"# Memory\n\n## Food\n- Allergic to nuts\n- Likes tea,\n  with milk\n\n## Empty\n\n{code}"
    )
    (file := workspace / "MEMORY.md").write_text(own)
    arguments = ["adopt", "--workspace", str(workspace), "--config", str(config)]

    declined = CliRunner().invoke(main, arguments, input="n\n")
    assert "-- Allergic to nuts" in declined.output
    assert (declined.exit_code, file.read_text()) == (1, own)

    assert CliRunner().invoke(main, [*arguments, "--yes"]).exit_code == 0
    assert [backup.read_text() for backup in workspace.glob("*.bak")] == [own]
    parsed = blocks.parse(file.read_text())
    assert parsed.before.strip() == code.strip()
    assert [line.text for line in parsed.lines] == ["Allergic to nuts", "Likes tea, with milk"]
    assert "no hand-written lines" in CliRunner().invoke(main, arguments).output
    assert CliRunner().invoke(main, arguments[:3]).exit_code == 2


@pytest.mark.parametrize(
    "reformat",
    [
        lambda line: unicodedata.normalize("NFD", line),
        lambda line: line.replace(" ", "\u00a0"),
        lambda line: "*" + line[1:].replace("_", "*"),
        lambda line: textwrap.fill(line, 18, subsequent_indent="  ", break_on_hyphens=False),
    ],
)
async def test_an_editors_reformatting_is_not_an_edit(memory, file, reformat):
    await say(memory, OWNER, "I hate crème brûlée with burnt sugar")
    before, drawn = facts(memory, OWNER, None), file.read_text()
    [line] = [line for line in drawn.splitlines() if "sugar" in line]
    file.write_text(drawn.replace(line, reformat(line)))
    await memory.flush()
    assert (facts(memory, OWNER, None), file.read_text()) == (before, drawn)


async def test_a_note_saved_twice_from_one_editor_buffer_keeps_the_second_edit(memory, workspace):
    await memory.tools.call(OWNER, "memory.write", {"text": "The hotel was dim", "target": "note"})
    await memory.flush()
    buffer = (path := workspace / "memory/2026-03-04.md").read_text()
    for word in ("bright", "dazzling"):
        path.write_text(buffer.replace("dim", word))
        await memory.flush()
    assert "dazzling" in path.read_text() and "bright" not in path.read_text()


def test_a_file_caught_empty_in_the_middle_of_a_save_is_not_overwritten(tmp_path, monkeypatch):
    (path := tmp_path / "MEMORY.md").touch()
    document = documents.Document(path)
    monkeypatch.setattr(documents.time, "sleep", lambda _: path.write_text("Just saved"))
    assert not document.write("Ours", Keeper(tmp_path, tmp_path / "displaced"))
    assert path.read_text() == "Just saved"
