import copy

import pytest

from openclaw_memory import Memory
from tests.core.surface import LISTING, surface


def test_nothing_public_is_removed_or_changed():
    now = surface()
    assert [line for line in LISTING.read_text().splitlines() if line not in now] == []


def test_whatever_is_new_is_listed():
    listed = LISTING.read_text().splitlines()
    assert [line for line in surface() if line not in listed] == [], "if meant, run `make surface`"


def test_settings_show_the_keys_of_the_config_and_no_more(workspace):
    share = [{"rooms": ["slack:T1:C1"], "with": ["slack:T1:*"]}]
    settings = Memory(workspace, {"timezone": "Asia/Tokyo", "share": share}).settings()
    assert (settings.zone.key, settings.share[0].rooms) == ("Asia/Tokyo", ("slack:T1:C1",))
    assert settings.llm is None and copy.deepcopy(settings) == settings
    assert not hasattr(settings.signals, "is_quiet") and not hasattr(settings, "model_copy")
    with pytest.raises(AttributeError):
        settings.recall.budget = 5
