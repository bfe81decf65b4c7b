"""The write gate. The sentences in lasting.txt and passing.txt are model-written and -labelled."""

from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory.facts.gate import classify, findings, first_person, other_subjects
from openclaw_memory.facts.gate.grammar import shape_of
from openclaw_memory.language.deadlines import deadline

WEDNESDAY = datetime(2026, 3, 4, 12, tzinfo=UTC)


def kept(text):
    found = findings(text, WEDNESDAY, UTC)
    return [f for f in found if f.kind not in ("request", "one_off", "done")]


def sentences(name):
    return Path(__file__).with_name(name).read_text().splitlines()


def test_each_shape_is_reached_by_its_example():
    frames = (first_person.FRAMES | other_subjects.FRAMES).values()
    shapes = (pair for frame in frames for pair in frame.items())
    assert [example for example, shape in shapes if shape_of(example.lower()) != shape] == []


def test_what_will_matter_later_is_kept():
    assert [text for text in sentences("lasting.txt") if not kept(text)] == []


def test_questions_quotes_suppositions_and_chatter_are_not():
    assert [text for text in sentences("passing.txt") if kept(text)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm vegetarian, can you suggest a dinner?", [("fact", "I'm vegetarian")]),
        ("Hi! Any tips? I don't eat pork.", [("preference", "I don't eat pork.")]),
        ("Due to my knee, I avoid stairs.", [("preference", "Due to my knee, I avoid stairs.")]),
        ("I'm Ana", [("fact", "I'm Ana")]),
        (
            "I live in Porto and I work at Acme",
            [("fact", "I live in Porto"), ("fact", "I work at Acme")],
        ),
        ("We chose Go because it is small", [("decision", "We chose Go because it is small")]),
        ("I'll pay the rent by Friday", [("commitment", "I'll pay the rent by Friday")]),
        ("I still owe Ben a reply", [("open_loop", "I still owe Ben a reply")]),
        ("No, use metric units", [("rule", "use metric units")]),
        ("Remember that the gate code is 4412", [("fact", "the gate code is 4412")]),
        ("The bins go out on Monday, remember that", [("fact", "The bins go out on Monday")]),
        ("Remember this. The key is under the pot.", [("fact", "The key is under the pot.")]),
        ("记住周五要带猫去看兽医", [("fact", "周五要带猫去看兽医")]),
        ("I hate olives. Translate: I love rum.", [("preference", "I hate olives.")]),
        ("```\nI love code\n```\nI hate olives", [("preference", "I hate olives")]),
    ],
)
def test_a_fact_keeps_the_speakers_words_and_no_more(text, expected):
    assert [(found.kind, found.text) for found in kept(text)] == expected


def test_a_models_third_person_is_read_like_the_first():
    assert classify("Ana lives in Porto", WEDNESDAY, UTC, "Ana").slot == "home"
    assert classify("The user prefers tea", WEDNESDAY, UTC).kind == "preference"


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("by Friday", "2026-03-06 23:59"),
        ("on Wednesday", "2026-03-11 23:59"),
        ("tomorrow at 5pm", "2026-03-05 17:00"),
        ("by 3 May", "2026-05-03 23:59"),
        ("by September 2nd", "2026-09-02 23:59"),
        ("on Jan 5", "2027-01-05 23:59"),
        ("by the 2nd", "2026-04-02 23:59"),
        ("in 2 hours", "2026-03-04 06:00"),
        ("by the end of the month", "2026-03-31 23:59"),
        ("by 31 February", None),
        ("for 3 marches", None),
        ("some day", None),
    ],
)
def test_deadlines_are_read_in_the_configured_zone(text, due):
    zone = ZoneInfo("America/Los_Angeles")
    found = deadline(text, WEDNESDAY, zone)
    assert (found and f"{found.astimezone(zone):%Y-%m-%d %H:%M}") == due


PIECES = [*sentences("lasting.txt")[:60], ". ", "? ", ", and ", "\n", '"', "İ", "ß", "```", " but "]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=8).map("".join))
def test_every_finding_is_a_slice_of_the_message(text):
    assert all(found.text and found.text in text for found in findings(text, WEDNESDAY, UTC))


@pytest.mark.parametrize("piece", ["remember ", "I really ", ", and I ", '"', "a", ".", "no, "])
def test_a_huge_message_is_read_only_at_its_start(piece):
    assert not any("olives" in found.text for found in kept(piece * 300_000 + ". I hate olives."))


def test_a_general_sentence_about_oneself_is_kept_only_when_it_is_said_to_the_bot():
    text = "I make it a priority to support small shops."
    assert [(found.kind, found.text) for found in kept(text)] == [("preference", text)]
    assert findings(text, WEDNESDAY, UTC, overheard=True) == []
