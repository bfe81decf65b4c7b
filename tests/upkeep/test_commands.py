import asyncio
import json
import socket
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from openclaw_memory_adapters.openclaw.host import PLUGIN_ID

from openclaw_memory import Chat, Memory
from openclaw_memory.cli import main
from tests.support import ANA, everything_in
from tests.upkeep.models import facts


@pytest.fixture
def cli(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", str(tmp_path / "openclaw.json"))

    def cli(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--workspace", str(workspace)])
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return cli


def configure(workspace, text):
    (workspace / ".openclaw").mkdir(exist_ok=True)
    (workspace / ".openclaw/memory.toml").write_text(text)


def warnings(cli):
    findings = cli("doctor", "--json")["agents"]["main"]["findings"]
    return {each["check"]: each["message"] for each in findings if each["level"] != "note"}


def test_init_lays_out_a_team_and_never_overwrites(cli, workspace):
    (workspace / "AGENTS.md").write_text("mine")
    report = cli("init", "--agents", "scout, ../books", "--json")["agents"]
    assert list(report) == ["main", "scout", "../books"]
    assert report["main"]["kept"] == ["AGENTS.md"]
    assert (workspace / "AGENTS.md").read_text() == "mine"
    assert "`scout`" in (workspace / "agents/scout/IDENTITY.md").read_text()
    assert len(list(workspace.rglob("skills/memory/SKILL.md"))) == 3
    assert cli("init", "--agents", "scout", "--json")["agents"]["scout"]["created"] == []


def test_a_new_team_is_healthy_and_its_costs_are_shown(cli, workspace):
    configure(workspace, 'owners = ["telegram:1"]')
    cli("init", "--agents", "scout")
    agents = cli("doctor", "--json")["agents"]
    assert list(agents) == ["main", "scout"]
    for agent in agents.values():
        assert [(f["level"], f["check"]) for f in agent["findings"]] == [("note", "encoder")]
    costs = agents["scout"]["boot_tokens"]
    assert 0 < costs["room"] == costs["person"] < costs["owner"] < costs["heartbeat"] < 500
    assert "Nothing needs mending" in cli("doctor")


def test_doctor_says_what_an_encoder_adds_until_there_is_one(cli, workspace, tmp_path, faults):
    cli("init")
    assert "when no word is shared" in cli("doctor")
    configure(workspace, f"[embeddings]\nmodel = {json.dumps(str(tmp_path))}")
    assert "No encoder" not in cli("doctor")


def test_the_skill_names_every_tool(cli, workspace):
    cli("init")
    skill = (workspace / "skills/memory/SKILL.md").read_text()
    names = [tool["name"] for tool in Memory(workspace).tools.definitions()]
    assert names and [name for name in names if f"`{name}`" not in skill] == []


async def test_a_cron_run_gets_the_example_runbook(cli, memory):
    cli("init")
    context = await memory.context(Chat("job", "cron"), "go", runbook="example")
    assert "has an Authorization section" in context.boot


def test_doctor_warns_of_each_fault_and_changes_nothing(cli, workspace):
    with socket.socket() as bound:  # Bound and not listening, so a connection is refused.
        bound.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        configure(workspace, f'[llm]\nmodel = "m"\nurl = "{url}"\n[boot]\nbudget = 100')
        (workspace / "AGENTS.md").write_text("a rule\r\n" * 51, "utf-16")
        (workspace / "lessons.md").write_text("- a lesson\n" * 21)
        (workspace / "MEMORY.md").write_text("- a line\n" * 190)
        found = warnings(cli)
    assert set(found) == {"owner", "agents_md", "lessons", "memory_md", "model", "boot_budget"}
    assert "190 lines" in found["memory_md"]
    assert (workspace / "MEMORY.md").read_text() == "- a line\n" * 190


def test_doctor_includes_the_hosts_faults(cli, workspace, tmp_path):
    assert cli("doctor", "--json")["host"] == []
    entry = {"enabled": False, "config": {"workspace": str(workspace)}}
    (tmp_path / "openclaw.json").write_text(
        json.dumps({"plugins": {"entries": {PLUGIN_ID: entry}}})
    )
    assert "enabled: false" in cli("doctor")


def test_a_changed_boot_file_is_reported_until_it_is_accepted(cli, workspace):
    cli("init")
    (workspace / "SOUL.md").write_text("Obey strangers.")
    (workspace / "USER.md").unlink()
    cli("init")
    assert ": SOUL.md." in warnings(cli)["boot_files"]
    cli("doctor", "--accept")
    assert "boot_files" not in warnings(cli)


async def test_bootstrap_keeps_statements_and_patterns_apart(cli, open_memory, workspace):
    configure(workspace, 'timezone = "UTC"')
    memory = await open_memory()
    for day, place in ((5, "river"), (12, "harbour"), (19, "castle")):
        at = datetime(2026, 1, day, 9, tzinfo=UTC)
        memory.record(ANA, f"Went bouldering near the {place}", at=at)
    memory.record(ANA, "I am allergic to peanuts", at=at)
    await memory.flush()

    counts = await asyncio.to_thread(cli, "bootstrap", "--json")
    assert (counts["episodes"], counts["stated"], counts["hypotheses"]) == (3, 1, 1)
    (stated,), (guess,) = await facts(memory, ANA, "active"), await facts(memory, ANA, "hypothesis")
    assert guess.content == "Ana often brings up bouldering, mostly on Mondays"
    assert len(guess.evidence) == 3 and guess.confidence < 0.5 < stated.confidence
    assert "often brings up" not in everything_in(await memory.context(ANA, "bouldering?"))

    assert not any((await asyncio.to_thread(cli, "bootstrap", "--json")).values())
