import shutil

from tests.core.test_released_formats import FORMAT_1, knows_all_of_format_1, opened


async def test_a_dump_of_format_1_opens_whole(postgres, url, workspace):
    postgres.sql(url, (FORMAT_1 / "postgres.sql").read_text())
    shutil.copytree(
        FORMAT_1 / "workspace",
        workspace,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("events"),
    )
    with (workspace / ".openclaw/memory.toml").open("a") as config:
        config.write(f'journal.url = "{url}"\n')
    async with opened(workspace) as memory:
        await knows_all_of_format_1(memory)
