import re
from pathlib import Path

import pytest

from openclaw_memory import ConfigError, Memory
from openclaw_memory.core.config.example import example

EXAMPLE = Path(__file__).parents[2] / "config.example.toml"


@pytest.fixture
def configured(workspace):
    def configured(text, encoding="utf-8"):
        (path := workspace / "memory.toml").write_bytes(text.encode(encoding))
        return Memory(workspace, config=path)

    return configured


def test_the_example_is_current():
    assert EXAMPLE.read_text() == example(), "run `make config-example`"


def test_the_example_shows_the_real_defaults(workspace):
    assert Memory(workspace, EXAMPLE).settings() == Memory(workspace).settings()


def test_what_the_example_leaves_off_is_valid_when_switched_on(configured):
    memory = configured(re.sub(r"^# ", "", EXAMPLE.read_text(), flags=re.MULTILINE))
    assert memory.settings().llm.model
    assert not memory.settings("scout").enabled


def test_an_agents_settings_lie_over_the_top_level_ones(configured):
    memory = configured("[recall]\nbudget = 5\ndeadline_ms = 7\n[agents.scout.recall]\nbudget = 9")
    recalls = (memory.settings(agent).recall for agent in ("main", "scout", "unlisted"))
    assert [(r.budget, r.deadline_ms) for r in recalls] == [(5, 7), (9, 7), (5, 7)]


def test_a_file_in_a_legacy_encoding_is_refused_with_the_remedy(configured):
    with pytest.raises(ConfigError, match=r"memory\.toml is not valid UTF-8.*save it as UTF-8"):
        configured('owners = ["telegram:é"]', "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(configured, encoding):
    memory = configured('owners = ["telegram:é"]\r\n[recall]\r\nbudget = 5\r\n', encoding)
    assert (memory.settings().owners, memory.settings().recall.budget) == (("telegram:é",), 5)


def test_the_workspaces_own_file_is_read_when_none_is_given(workspace):
    (workspace / ".openclaw").mkdir()
    (workspace / ".openclaw" / "memory.toml").write_text("memory_window = 7")
    assert Memory(workspace).settings().memory_window == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('owner = ["telegram:1"]', "owner is not a setting; did you mean owners?"),
        ("[recall]\nbudgte = 5", "recall.budgte is not a setting; did you mean recall.budget?"),
        ("deadline_ms = 5", "did you mean recall.deadline_ms?"),
        ('[recall]\nowners = ["a:1"]', "did you mean owners (above the first [table])?"),
        ("[agents.scout]\nenable = false", "agents.scout.enable is not a setting; did you mean"),
        ("[agent.scout]\nenabled = false", "did you mean agents?"),
        ('owners = "telegram:1"', "owners must be a list"),
        ('owners = ["42"]', "owners: '42' must be written platform:id"),
        ('timezone = "Lisbon"', "timezone: 'Lisbon' is not a time zone"),
        ("[flash]\nmax_turns = 0", "flash.max_turns: Input should be greater than 0"),
        ('[capture]\nredact = ["("]', "capture.redact: Input should be a valid regular expression"),
        ('[identities]\na = ["x:1"]\nb = ["x:1"]', "x:1 is listed under both a and b"),
        ('[agents.scout]\nworkspace = "."', "agents.scout.workspace is also the workspace of main"),
        ("owners = [", "is not valid TOML"),
    ],
)
def test_a_mistake_names_the_key_and_the_remedy(configured, text, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        configured(text)


def test_a_missing_file_is_named(workspace):
    with pytest.raises(ConfigError, match=r"absent\.toml cannot be read"):
        Memory(workspace, workspace / "absent.toml")


def test_a_mistake_never_shows_the_databases_password(configured):
    with pytest.raises(ConfigError) as raised:
        configured('[journal]\nurl = "mysql://me:hunter2@127.0.0.1/db"')
    assert "hunter2" not in str(raised.value)
