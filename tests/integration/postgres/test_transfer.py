"""Import, export and backup, with the journal in PostgreSQL."""

import shutil
from datetime import UTC, datetime

from tests.cli.running import Cli
from tests.support import ANA, files_holding, texts
from tests.transfer.exports import NOON, bot_chat, said, write


async def test_history_goes_in_through_one_replica_and_comes_out_as_files(
    replica, url, open_memory, tmp_path
):
    live = await replica("live")
    live.record(ANA, "The pear is ripe", id="900", at=datetime.fromtimestamp(NOON + 1, UTC))
    await live.flush()
    cli = Cli(tmp_path / "operator")
    cli.configure(f'[journal]\nurl = "{url}"')
    export = bot_chat(said(1, 42, "The pear is ripe"), said(2, 42, "The pear is gone"))

    report = cli.json("import", write(tmp_path / "result.json", export))
    cli("export", tmp_path / "hers", "--person", "telegram:42")
    shutil.unpack_archive(
        cli.json("backup", tmp_path)["path"], tmp_path / "restored", filter="data"
    )

    assert (report["taken"], report["skipped"]) == ({"messages": 1}, {"already stored": 1})
    assert files_holding(tmp_path / "hers", "The pear is gone")
    for memory in (live, await open_memory(path=tmp_path / "restored")):
        assert sorted(await texts(memory, ANA, "pear")) == ["The pear is gone", "The pear is ripe"]
