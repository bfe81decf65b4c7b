import json
import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from openclaw_memory_adapters.openclaw import install, json5
from openclaw_memory_adapters.openclaw.checks import check
from openclaw_memory_adapters.openclaw.host import ENTRY, Host

from openclaw_memory import Memory
from openclaw_memory.cli import main

CONFIG = """\
// My bot.
{
  gateway: { auth: { token: 'gateway-secret' } },
  commands: { ownerAllowFrom: ["telegram:1001", "Discord:user:88", "+15550100", "*"] },
  session: { identityLinks: { ben: ['telegram:43', 'slack:U8'] } },
  channels: { telegram: { dmPolicy: "allowlist", allowFrom: [1001] } },
  plugins: {
    allow: [
      "telegram", // the only channel
    ],
    /* Keep the "dreams" off. */
    entries: { "memory-core": { enabled: true } },
  },
}
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENCLAW_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    (path := tmp_path / ".openclaw" / "openclaw.json").parent.mkdir()
    path.write_text(CONFIG)
    return path


@pytest.fixture
def workspace(config):
    return config.with_name("workspace")


@pytest.fixture
def settings(workspace):
    (workspace / ".openclaw").mkdir(parents=True)
    return workspace / ".openclaw" / "memory.toml"


def run(action, *options, answer=None, exit_code=0):
    result = CliRunner().invoke(main, [action, "openclaw", *map(str, options)], input=answer)
    assert result.exit_code == exit_code, result.output
    return result.output


def test_install_links_the_plugin_and_grants_it_the_conversation(config, workspace):
    output = run("install", "--port", 9000, answer="y\n")

    host = Host.read()
    assert host.get(*ENTRY) == {
        "enabled": True,
        "hooks": {"allowConversationAccess": True},
        "config": {"workspace": str(workspace), "python": sys.executable, "port": 9000},
    }
    assert host.get("plugins", "allow") == ["openclaw-memory", "telegram"]
    [folder] = host.get("plugins", "load", "paths")
    assert Path(folder, "openclaw.plugin.json").is_file()
    assert output.index("allowConversationAccess") < output.index("Make these changes?")
    assert "Warning" not in output


def test_install_proposes_our_settings_from_the_hosts(config, workspace):
    assert "If they are different people" in run("install", "--yes")
    settings = Memory(workspace).settings()
    assert settings.owners == ("telegram:1001", "discord:88", "openclaw:operator")
    assert settings.identities == {"ben": ("telegram:43", "slack:U8")}
    assert settings.host_markdown and settings.commands.enabled
    assert (settings.boot.owner, settings.boot.room) == (
        ("lessons.md", "TOOLS.md"),
        ("lessons.md",),
    )


@pytest.mark.parametrize(
    "text",
    [
        CONFIG,
        CONFIG.replace("\n", "\r\n"),
        "\ufeff" + CONFIG,
        "{}",
        '{"gateway": {"port": 1}}',
        json.dumps({"plugins": {"load": {"paths": ["/theirs"]}, "allow": ["a"]}}, indent=4),
    ],
)
def test_a_second_install_changes_nothing_and_uninstall_restores_every_byte(config, text):
    config.write_bytes(text.encode())
    run("install", "--yes")
    installed = config.read_bytes()
    assert "needs no change" in run("install")
    assert config.read_bytes() == installed
    if text.startswith('{"'):
        assert json.loads(installed)["plugins"]["entries"]

    run("uninstall", "--yes")
    assert config.read_bytes() == text.encode()


def test_nothing_changes_without_consent(config, workspace):
    run("install", answer="n\n", exit_code=1)
    assert "allowConversationAccess" in run("install", "--dry-run")
    assert config.read_text() == CONFIG and not workspace.exists()


def test_the_shown_change_hides_the_hosts_secrets(config):
    output = run("install", "--dry-run") + run("install", "--yes")
    config.write_text('{gateway: {auth: {token: "gateway-secret"}}}')
    assert "gateway-secret" not in output + run("install", "--dry-run")


def test_a_persons_own_settings_are_kept(settings):
    theirs = '# Mine.\nowners = ["slack:U1"]\n\n[boot]\nroom = []  # Nothing.\n'
    settings.write_text(theirs + '\n[identities]\nb = ["slack:U8", "discord:9"]\n')
    run("install", "--yes")

    text = settings.read_text()
    assert "# Mine." in text and "room = []  # Nothing." in text
    written = tomllib.loads(text)
    assert written["owners"] == ["slack:U1", "openclaw:operator"]
    assert written["identities"] == {"b": ["slack:U8", "discord:9"]}
    assert written["host_markdown"] and written["boot"]["person"] == ["lessons.md"]


def test_includes_and_each_agents_workspace_are_followed(config, tmp_path):
    config.write_text("{$include: 'base.json5', plugins: {$include: ['./plugins.json5']}}")
    config.with_name("plugins.json5").write_text("{allow: ['telegram']}")
    config.with_name("base.json5").write_text(
        "{agents: {entries: {main: {workspace: '~/bot'}, scout: {}, twin: {workspace: '~/bot'}}}}"
    )
    run("install", "--yes")

    assert Host.read().get("plugins", "allow") == ["telegram", "openclaw-memory"]
    memory = Memory(tmp_path / "bot")
    assert memory.settings("scout").workspace == config.with_name("workspace-scout")
    assert memory.settings("twin").workspace is None


def test_a_config_that_is_a_link_stays_one(config, tmp_path):
    config.symlink_to(config.rename(tmp_path / "dotfile"))
    run("install", "--yes")
    assert config.is_symlink() and Host.read().get(*ENTRY)


def test_a_hard_linked_plugin_is_copied(config, tmp_path, monkeypatch):
    package = shutil.copytree(install.PLUGIN_FOLDER, tmp_path / "package")
    (tmp_path / "cached.js").hardlink_to(package / "index.js")
    monkeypatch.setattr(install, "PLUGIN_FOLDER", package)
    run("install", "--yes")

    [folder] = map(Path, Host.read().get("plugins", "load", "paths"))
    assert (folder / "index.js").stat().st_nlink == 1
    run("uninstall", "--yes")
    assert not folder.exists() and config.read_text() == CONFIG


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "does not exist"),
        ("", "line 1"),
        ("{\n a: 1\n b: 2}", "line 3"),
        ("{a: 'open}", "line 1"),
        ("[" * 5000, "nesting"),
        ("[]", "one object"),
        ("{plugins: []}", "plugins must be an object"),
        ("{$include: 'openclaw.json'}", "circle"),
        ("{$include: 'absent.json'}", "absent.json cannot be read"),
    ],
)
def test_a_bad_host_config_is_explained_and_nothing_is_written(config, workspace, text, cause):
    config.unlink() if text is None else config.write_text(text)
    assert cause in run("install", "--yes", exit_code=2)
    assert not workspace.exists()


@pytest.mark.parametrize("text", ["owners = [", "owners = 3", "onwers = []"])
def test_bad_settings_of_ours_are_explained_and_nothing_is_written(config, settings, text):
    settings.write_text(text)
    assert "memory.toml" in run("install", "--yes", exit_code=2)
    assert (config.read_text(), settings.read_text()) == (CONFIG, text)


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("channels.telegram.allowFrom", [1001, 7], ["session.dmScope", "contextInjection"]),
        ("channels.telegram.dmPolicy", "pairing", ["session.dmScope", "contextInjection"]),
        ("session.groupScope", "main", ["session.groupScope"]),
        ("plugins.entries.openclaw-memory.hooks", {}, ["allowConversationAccess"]),
        ("plugins.load.paths", [], ["not linked"]),
        ("agents.defaults.contextInjection", "never", ["Neither"]),
    ],
)
def test_doctor_names_the_setting_at_fault(config, workspace, path, value, named):
    run("install", "--yes")
    config.write_text(json5.put(config.read_text(), path.split("."), value))
    concerns = [" ".join(concern) for concern in check(Memory(workspace))]
    assert len(concerns) == len(named)
    assert all(name in concern for name, concern in zip(named, concerns, strict=True))
    assert check(Memory(workspace.with_name("another"))) == []


def test_following_the_remedies_leaves_no_warning(config, workspace):
    text = json5.put(CONFIG, ["channels", "telegram", "dmPolicy"], "open")
    text = json5.put(text, ["session", "dmScope"], "per-channel-peer")
    config.write_text(json5.put(text, ["agents", "defaults", "contextInjection"], "never"))
    assert "Warning" not in run("install", "--yes")
    boot = Memory(workspace).settings().boot
    assert {"AGENTS.md", "MEMORY.md"} <= set(boot.owner) and "MEMORY.md" not in boot.person


def test_json5_syntax_is_read():
    text = r"""{a: 0x1F, $b: +.5, 'c': 'it\'s \x41\u00e9\ud83d\ude00 \
// kept', d: [1., -2e1, null,], /**/ é: "/*"}"""
    expected = {"a": 31, "$b": 0.5, "c": "it's Aé😀 // kept", "d": [1, -20, None], "é": "/*"}
    assert json5.loads(text) == expected


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.text(max_size=3), VALUES, min_size=1), VALUES, st.sampled_from([None, 2]))
def test_editing_plain_json_leaves_plain_json(document, value, indent):
    text = json.dumps(document, indent=indent)
    assert json5.loads(text) == document
    added = json5.put(text, ["added", "inner"], value)
    assert json.loads(added) == {**document, "added": {"inner": value}}
    assert json5.remove(added, ["added", "inner"]) == text
    for key in document:
        assert json.loads(json5.remove(text, [key])) == {
            k: document[k] for k in document.keys() - {key}
        }
