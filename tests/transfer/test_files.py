"""Exports as people really hand them over: re-saved, zipped, damaged or hostile."""

import io
import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from openclaw_memory_adapters.importers import FORMATS, sort_by_format
from openclaw_memory_adapters.importers.common import Hints

from openclaw_memory import InvalidInput
from openclaw_memory.transfer import json_stream
from openclaw_memory.transfer.json_stream import JsonStream
from openclaw_memory.transfer.source import ImportSource
from tests.support import ANA, texts
from tests.transfer import exports
from tests.transfer.exports import bot_chat, posted, said, write, write_lines

MAKERS = {
    "telegram": lambda folder: write(folder / "result.json", exports.telegram_account()),
    "slack": exports.slack_export,
    "discord": lambda folder: write(
        folder / "a.json", exports.discord_channel("GuildTextChat", 5, posted(1, 42, "Café 🛶"))
    ),
    "openclaw": lambda folder: write_lines(
        folder / "a.jsonl", [{"type": "session"}, exports.asked(1, 42, "Café")]
    ),
    "nanobot": lambda folder: write_lines(
        folder / "history.jsonl", [{"cursor": 1, "timestamp": "2026-02-01 09:30", "content": "é"}]
    ),
}


def resave(change):
    def in_folder(folder):
        for path in folder.rglob("*.json*"):
            path.write_bytes(change(path.read_text(encoding="utf-8"), path))
        return folder

    return in_folder


def sort_keys(text, path):
    values = map(json.loads, text.splitlines() if path.suffix == ".jsonl" else [text])
    return "\n".join(json.dumps(value, sort_keys=True) for value in values).encode()


def zip_with_top_folder(folder):
    write(folder.parent / "__MACOSX" / "._result.json", "not an export")
    return shutil.make_archive(folder.parent, "zip", folder.parent)


CHANGES = {
    "bom": resave(lambda text, _: text.encode("utf-8-sig")),
    "crlf": resave(lambda text, _: text.replace("\n", "\r\n").encode()),
    "utf-16": resave(lambda text, _: text.encode("utf-16")),
    "utf-16 big-endian, unmarked": resave(lambda text, _: text.encode("utf-16-be")),
    "sorted keys": resave(sort_keys),
    "zip": zip_with_top_folder,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_resaved_export_is_the_same_export(cli, tmp_path, make):
    make(tmp_path / "clean")
    taken = cli.json("import", tmp_path / "clean")["taken"]["messages"]
    for name, change in CHANGES.items():
        make(folder := tmp_path / name / "Top folder")
        report = cli.json("import", change(folder))
        assert (report["taken"]["messages"], report["skipped"]["already stored"]) == (0, taken), (
            name
        )


async def test_half_an_emoji_costs_only_itself(cli, memory, tmp_path):
    (path := tmp_path / "r.json").write_text(json.dumps(bot_chat(said(1, 42, "cut \udc08off"))))
    cli("import", path)
    assert await texts(memory, ANA, "cut") == ["cut off"]


def test_a_database_inside_a_zip(cli, tmp_path):
    sessions = {"agent:main:main": [exports.asked(1, 42, "Hello")]}
    exports.openclaw_database(tmp_path / "host" / "openclaw-agent.sqlite", sessions)
    archive = shutil.make_archive(tmp_path / "host", "zip", tmp_path / "host")
    assert cli.json("import", archive)["taken"] == {"messages": 1}


def test_rows_that_are_abandoned_can_be_closed_by_another_thread(tmp_path):
    path = exports.openclaw_database(tmp_path / "a.sqlite", {"a": [], "b": []})
    with ImportSource(path) as source, ThreadPoolExecutor(1) as pool:
        rows = source.files[0].rows("SELECT session_key FROM session_windows")
        assert next(rows) == ("a",)
        pool.submit(rows.close).result()


GOOD = json.dumps(bot_chat(*(said(n, 42, f"Line {n}") for n in range(1, 2501))), indent=1).encode()
LAST = GOOD.count(b"\n", 0, GOOD.index(b'"Line 2500"')) + 1
BROKEN = {
    "cut off": (GOOD[:-40], "not valid JSON", LAST - 1),
    "bad syntax": (GOOD.replace(b'"Line 2500"', b"Line 2500"), "column 12: not valid JSON", LAST),
    "wrong type": (GOOD.replace(b'"Line 2500"', b"{}"), "`$.text`", LAST - 6),
    "bad date": (GOOD.replace(b'"1772455300"', b'"noon"'), "'noon' is not a time", LAST - 6),
    "far date": (GOOD.replace(b'"1772455300"', b'"1e99"'), "", LAST - 6),
    "not UTF-8": (GOOD.replace(b"Line 2500", b"Caf\xe9"), "save it as UTF-8", LAST),
    "trailing junk": (GOOD + b"]", "expected the end of the file", LAST + 3),
    "not JSON": (b"<html>", "not valid JSON", 1),
    "empty": (b"", "ends too early", 1),
    "bottomless": (b"[" * 100_000, "nested too deeply", 1),
}


@pytest.mark.parametrize(("data", "cause", "line"), BROKEN.values(), ids=BROKEN)
def test_a_broken_file_is_refused_with_its_place_and_nothing_is_stored(
    cli, tmp_path, data, cause, line
):
    (tmp_path / "result.json").write_bytes(data)
    error = cli.error("import", tmp_path / "result.json")
    assert f"result.json, line {line}," in error
    assert cause in error
    assert not (cli.workspace / ".openclaw" / "memory").exists()


def test_one_broken_file_refuses_the_whole_folder(cli, tmp_path):
    folder = exports.slack_export(tmp_path / "slack")
    (folder / "café" / "2026-03-09.json").write_text('[{"text": ')
    assert "café/2026-03-09.json, line 1" in cli.error("import", folder)
    assert not (cli.workspace / ".openclaw" / "memory").exists()


def test_damaged_containers_and_strangers_are_named(cli, tmp_path):
    archive = shutil.make_archive(tmp_path / "a", "zip", exports.slack_export(tmp_path / "a"))
    database = exports.openclaw_database(tmp_path / "b.sqlite", {"agent:main:main": [b"junk"]})
    with Path(archive).open("r+b") as file:
        file.truncate(200)
    assert "a.zip" in cli.error("import", archive)
    assert "b.sqlite: event 2 of session s0" in cli.error("import", database)
    tarball = shutil.make_archive(tmp_path / "a", "gztar", tmp_path / "a")
    assert "unpack this one" in cli.error("import", tarball)
    assert "channels.json" in cli.error("import", tmp_path / "a" / "café")
    assert "holds no export" in cli.error("import", write(tmp_path / "c.json", {"a": 1}))


def test_an_archive_that_expands_too_far_is_refused(cli, tmp_path):
    padding = b" " * 101_000_000
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("result.json", padding)
    (tmp_path / "a.jsonl.zst").write_bytes(zstandard.compress(b'{"type": "session"}\n' + padding))
    for name in ("a.zip", "a.jsonl.zst"):
        assert "expands past the limit" in cli.error("import", tmp_path / name)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
VALUES = st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=8)


def spots(value):
    """Every (container, key) of a document."""
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from spots(value[key])


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@settings(max_examples=60)
@given(place=st.integers(0, 10_000), odd=VALUES)
def test_any_odd_value_is_taken_skipped_or_refused_but_never_a_crash(make, place, odd):
    with TemporaryDirectory() as name:
        make(folder := Path(name))
        texts = {path: path.read_text(encoding="utf-8") for path in sorted(folder.rglob("*.json*"))}
        files = {path: list(JsonStream(io.StringIO(text)).values()) for path, text in texts.items()}
        everywhere = [spot for values in files.values() for spot in spots(values)]
        container, key = everywhere[place % len(everywhere)]
        container[key] = odd
        for path, values in files.items():
            write_lines(path, values)
        with suppress(InvalidInput), ImportSource(folder) as source, source.blaming():
            for format, claimed in sort_by_format(source.files).items():
                for entry in FORMATS[format].read(claimed, Hints()):
                    assert isinstance(entry, str) or entry.message.at


@given(st.lists(VALUES, max_size=8), st.integers(1, 70), st.booleans())
def test_the_stream_agrees_with_the_standard_parser_wherever_its_buffer_ends(items, size, escaped):
    text = json.dumps({"messages": items, "id": 123456}, ensure_ascii=escaped, indent=size % 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", size)
        found = list(JsonStream(io.StringIO(text)).items_under("messages"))
    assert found == [(1, {"id": 123456}, item) for item in items]
