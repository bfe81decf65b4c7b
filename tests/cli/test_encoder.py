"""`init` and `install openclaw` offer the local encoder."""

import json
import shlex
import sys
import threading
import tomllib
from pathlib import Path

import pytest

from openclaw_memory import ConfigError, Memory
from openclaw_memory.search.embeddings.local import load
from tests.cli.hub import Hub, run, run_at_terminal

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MINE = '# Mine.\nowners = [ "telegram:1" ]  # Zoë\n\n[agents.scout]\ntimezone = "UTC"'
INSTALL = ("install", "openclaw")


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as hub:
        hub.publish(ENGLISH, "onnx/model.onnx", "onnx/model_quantized.onnx")
        hub.publish(MULTILINGUAL, "onnx/model.onnx", "onnx/model_quint8_avx2.onnx")
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def config(tmp_path):
    """In the default workspace, beside the host's own config."""
    path = tmp_path / ".openclaw/workspace/.openclaw/memory.toml"
    path.parent.mkdir(parents=True)
    (tmp_path / ".openclaw/openclaw.json").write_text("{}")
    return path


def model_in(config):
    embeddings = Memory(config.parents[1]).settings().embeddings
    return embeddings and embeddings.model


@pytest.mark.parametrize("options", [(), ("--encoder", "none")])
def test_a_script_gets_no_encoder_unless_it_asks(hub, config, options):
    assert run(hub.env, "init", *options).stderr == ""
    assert not hub.asked and not config.exists()


def test_the_flag_fetches_the_small_weights_and_can_change_its_mind(hub, config):
    assert "agents" in json.loads(run(hub.env, "init", "--encoder", "english", "--json").stdout)
    assert hub.fetched == ["tokenizer.json", "onnx/model_quantized.onnx"]
    assert model_in(config) == ENGLISH

    run(hub.env, "init", "--encoder", "multilingual")
    assert hub.fetched[2:] == ["tokenizer.json", "onnx/model_quint8_avx2.onnx"]
    assert model_in(config) == MULTILINGUAL


def test_a_terminal_is_asked_once_and_shown_progress(hub, config):
    shown = run_at_terminal(hub.env, "init", typed="\n")
    assert "24 MB" in shown and "128 MB" in shown and "when no word is shared" in shown
    assert "100%" in shown
    assert model_in(config) == ENGLISH
    assert "Which encoder" not in run_at_terminal(hub.env, "init")


def test_a_terminal_may_decline(hub, config):
    assert "Which encoder" in run_at_terminal(hub.env, "init", typed="none\n")
    assert not hub.asked and not config.exists()


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_rest_of_the_config_stays_as_it_is(hub, config, tmp_path, encoding, newline):
    (real := tmp_path / "dotfiles.toml").write_text(MINE, encoding, newline=newline)
    (link := tmp_path / "link.toml").symlink_to(real)
    before = real.read_bytes()
    run(hub.env, "init", "--encoder", "english", "--config", link)
    assert real.read_bytes().startswith(before) and link.is_symlink() and not config.exists()
    added = {"embeddings": {"provider": "local", "model": ENGLISH}}
    assert tomllib.loads(real.read_text(encoding)) == tomllib.loads(MINE) | added


@pytest.mark.parametrize("table", ["embeddings", "agents.scout.embeddings"])
def test_embeddings_of_ones_own_are_not_replaced(hub, config, table):
    config.write_text(mine := f'[{table}]\nprovider = "ollama"\n')
    assert "of your own" in run(hub.env, "init", "--encoder", "english", exit_code=2).stderr
    assert config.read_text() == mine and not hub.asked


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [("offline", "check the network"), ("refused", "HF_ENDPOINT"), ("damaged", "hf cache rm")],
)
def test_a_failure_names_its_remedy_and_leaves_a_working_workspace(hub, config, fault, remedy):
    hub.env["HF_HUB_OFFLINE"] = str(int(fault == "offline"))
    hub.refusal = 403 if fault == "refused" else None
    hub.publish(ENGLISH, "onnx/model_quantized.onnx", content=b"not a model")
    error = run(hub.env, "init", "--encoder", "english", exit_code=1).stderr
    assert remedy in error and "again with `--encoder english`" in error
    assert not config.exists() and (config.parents[1] / "AGENTS.md").exists()


@pytest.mark.parametrize("module", ["onnxruntime", "huggingface_hub"])
def test_a_missing_extra_is_installed_by_path(hub, config, tmp_path, module):
    (shadow := tmp_path / "shadow").mkdir()
    (shadow / f"{module}.py").write_text("raise ImportError")
    hub.env["PYTHONPATH"] = f"{shadow}:{hub.env.get('PYTHONPATH', '')}"
    error = run(hub.env, "init", "--encoder", "english", exit_code=1).stderr
    python, *_, target = shlex.split(error.split("`")[1])
    assert python == sys.executable and target.endswith("[embeddings]")
    assert Path(target.removesuffix("[embeddings]"), "pyproject.toml").is_file()
    assert not hub.asked and not config.exists()


def test_a_cached_model_with_only_full_weights_needs_no_network(hub, config):
    hub.files.clear()
    hub.publish(ENGLISH, "onnx/model.onnx")
    run(hub.env, "init", "--encoder", "english")
    config.unlink()
    run(hub.env | {"HF_HUB_OFFLINE": "1"}, "init", "--encoder", "english")
    assert model_in(config) == ENGLISH


def test_a_folder_that_is_missing_or_empty_is_not_blamed_on_the_network(tmp_path):
    with pytest.raises(ConfigError, match="is no folder"):
        load(str(tmp_path / "missing"))
    with pytest.raises(ConfigError, match="has no tokenizer"):
        load(str(tmp_path))


def test_the_installer_asks_too(hub, config):
    run_at_terminal(hub.env, *INSTALL, typed="y\nmultilingual\n")
    assert model_in(config) == MULTILINGUAL
    assert tomllib.loads(config.read_text())["host_markdown"]


def test_neither_yes_nor_a_dry_run_downloads(hub, config):
    assert "24 MB" in run(hub.env, *INSTALL, "--dry-run", "--encoder", "english").stderr
    assert "Which encoder" not in run_at_terminal(hub.env, *INSTALL, "--yes")
    assert not hub.asked and model_in(config) is None


def test_the_plugin_is_installed_even_if_the_encoder_is_not(hub, config, tmp_path):
    (own := tmp_path / "own.toml").write_text("")
    hub.refusal = 403
    first = run(hub.env, *INSTALL, "-y", "--config", own, "--encoder", "english", exit_code=1)
    assert "Installed." in first.stdout and "embeddings" not in own.read_text()

    hub.refusal = None
    run(hub.env, *INSTALL, "--encoder", "english")
    assert ENGLISH in own.read_text() and not config.exists()
