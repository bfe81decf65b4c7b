from tests.core.surface import LISTING, surface


def test_nothing_public_is_removed_or_changed():
    now = surface()
    assert [line for line in LISTING.read_text().splitlines() if line not in now] == []


def test_whatever_is_new_is_listed():
    listed = LISTING.read_text().splitlines()
    assert [line for line in surface() if line not in listed] == [], "if meant, run `make surface`"
