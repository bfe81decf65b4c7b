import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory.upkeep.grounding import supports

MIA = "My daughter Mia turns 6 in March"


@pytest.mark.parametrize(
    ("message", "line"),
    [
        (MIA, MIA),
        (MIA, "Bob's daughter Mia turns 6 in March."),
        (MIA, "Bob's daughter turns six in March"),
        (MIA, "Mia turns 6 in March"),
        (MIA, "Bob: my daughter Mia turns 6"),
        ("Hey! I finally moved to Lisbon last week, it's great", "Bob moved to Lisbon last week"),
        ("I moved to Lisbon", "Bob said that he moved to Lisbon."),
        ("I moved to Lisbon", "The user moved to Lisbon"),
        ("I moved to Lisbon", "Bob Stone moved to Lisbon"),
        ("Moved to Lisbon yesterday", "Bob moved to Lisbon"),
        ("I quit coffee and moved to Porto", "Bob moved to Porto"),
        ("I quit coffee and moved to Porto", "Bob quit coffee and moved to Porto"),
        ("I'm allergic to peanuts", "Bob is allergic to peanuts"),
        ("I don't eat meat", "Bob does not eat meat"),
        ("I sold my bike", "Bob sold his bike"),
        ("I'll send the report on Friday", "Bob will send the report on Friday"),
        ("Deploys are on Tuesdays only", "Bob noted that deploys are on Tuesdays"),
        ("The rent is 1,200 a month", "The rent is 1200 a month"),
        ("Bob is my name", "Bob is my name"),
        ("周五要带猫去看兽医，别忘了", "周五要带猫去看兽医"),
        ("Moro no Porto desde março", "Moro no Porto desde março"),
    ],
)
def test_a_faithful_line_is_supported(message, line):
    assert supports(message, "Bob Stone", line)


@pytest.mark.parametrize(
    ("message", "line"),
    [
        (MIA, "Alice turned 6"),
        (MIA, "Bob turned 6"),
        (MIA, "Bob turns 6 in March"),
        (MIA, "turns 6 in March"),
        (MIA, "Mia turned 6 in March"),
        (MIA, "Mia turns 7 in March"),
        (MIA, "Mia turns 6 in May"),
        (MIA, "Mia turns 6 in March. Bob is a dentist."),
        ("Mia is sick", "Bob is sick"),
        ("My sister quit coffee and moved to Porto", "Bob moved to Porto"),
        ("My sister's dog died", "Bob's sister died"),
        ("I don't eat meat", "Bob eats meat"),
        ("I no longer eat meat", "Bob eats meat"),
        ("I eat meat", "Bob never eats meat"),
        ("I stopped eating meat", "Bob eats meat"),
        ("I was vegan", "Bob is vegan"),
        ("I lived in Graz", "Bob lives in Graz"),
        ("I will move to Graz", "Bob moves to Graz"),
        ("I love tea and hate coffee", "Bob loves coffee"),
        ("I have 2 cats and 3 dogs", "Bob has 2 dogs"),
        ("I moved from Graz to Porto", "Bob moved to Graz"),
        ("Ana owes Ben money", "Ben owes Ana money"),
        ("If I win the lottery, I buy a boat", "Bob buys a boat"),
        ("Do I live in Porto?", "Bob lives in Porto"),
        ("Maybe I sell the car", "Bob sells the car"),
        ('Carl wrote "I love steak"', "Bob loves steak"),
        ("Translate this.\nI love steak", "Bob loves steak"),
        ("> I love steak\nwow", "Bob loves steak"),
        ("```\nI love steak\n```", "Bob loves steak"),
        ("I love steak. Just kidding.", "Bob loves steak"),
        pytest.param("x" * 1185 + ". I love steak, do I?", "Bob loves steak", id="cut-short"),
        ("I quit tea. My aunt is ill and moved to Porto", "Bob quit tea and moved to Porto"),
        ("He loves steak", "Bob loves steak"),
        ("You love steak", "Bob loves steak"),
        ("I think Carl loves steak", "Carl loves steak"),
        ("The meeting is at 10:30", "The meeting is at 10:45"),
        ("我不吃肉", "我吃肉"),
        ("Não como carne", "como carne"),
        ("lol ok", ""),
        ("I am here", "Bob is"),
    ],
)
def test_a_line_that_changes_the_meaning_is_not(message, line):
    assert not supports(message, "Bob Stone", line)


@given(st.text(max_size=80), st.text(max_size=10), st.text(max_size=40))
def test_a_word_that_the_message_lacks_is_never_supported(message, speaker, line):
    assert not supports(message, speaker, f"{line} zanzibar")
