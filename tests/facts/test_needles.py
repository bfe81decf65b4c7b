import re
from itertools import product
from random import Random

import pytest

from openclaw_memory.language.needles import needles


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"\b(?:please )?(?:remind|nudge) me", {"remind me", "nudge me"}),
        (r"(?P<verb>cross|tick)+ ?", {"cross", "tick"}),
        (r"up(?= and away)(?! to something else)", {" and away"}),
        (r"[别別]\w", {"别", "別"}),
        (r"timer|egg timer", {"timer"}),
        (r"\bi'?m [io]n\b", {"m in", "m on"}),
    ],
)
def test_the_rarest_strings_that_a_match_needs(pattern, expected):
    assert needles(pattern) == expected


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"(?i)remind", "REMIND"),
        (r"(?i:remind)\b", "REMIND"),
        (r"remind|\d+", "7"),
        (r"(?:remind)*x?", ""),
        (r"(?:remind|)\w", "a"),
        (r"[^ab]", "c"),
        (r"[a-cx]", "b"),
        (r"(?<!remind )me", "me"),
        (r"(a)?(?(1)remind|b)", "b"),
    ],
)
def test_no_match_is_ruled_out(pattern, text):
    assert re.search(pattern, text)
    assert any(needle in text for needle in needles(pattern))


def test_no_match_of_a_random_pattern_is_ruled_out():
    random = Random(0)
    forms = (
        "{}{}",
        "{}{}",
        "(?:{}|{})",
        "(?:{})?{}",
        "{}(?:{})+",
        "{}(?={})",
        "(?!{}){}",
        "({}){}",
    )

    def pattern(depth):
        if not depth:
            return random.choice(["a", "b", "c", "ab", "[ac]", "[^a]", ".", ""])
        return random.choice(forms).format(pattern(depth - 1), pattern(random.randrange(depth)))

    texts = ["".join(it) for size in range(6) for it in product("abc", repeat=size)]
    for source in (pattern(3) for _ in range(500)):
        found = needles(source)
        for text in filter(re.compile(source).search, texts):
            assert any(needle in text for needle in found), (source, text)
