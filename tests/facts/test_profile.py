"""What the prompt holds of a person, after they have typed as people do."""

from datetime import timedelta

import pytest

from tests.facts.helpers import boot, contents, facts, markdown, say
from tests.support import ANA, BEN, OWNER, direct, everything_in, files_holding, group

LATER = direct("42", "Ana", session="later")


async def over_days(memory, clock, *texts, chat=ANA):
    for text in texts:
        clock.advance(days=30)
        await say(memory, chat, text)


async def prompt(memory, request):
    context = await memory.context(LATER, request)
    return f"{context.boot}\n{context.recall}"


@pytest.mark.parametrize(
    "text",
    [
        "im maya, 38, product designer at fernwood",
        "ollie's got a peanut allergy",
        "signed the offer!! starting at datadog in feb",
        "My children are allergic to nuts",
        "She and I have two cats",
        "soy celíaca y vivo en Sevilla",
        "meine tochter hat asthma",
        "mon mari est infirmier de nuit",
        "sou vegetariana há dez anos",
        "у меня аллергия на пенициллин",
        "我女儿对花生过敏",
        "夫は糖尿病です",
    ],
)
async def test_a_disclosure_is_in_the_profile_in_the_speakers_words(memory, text):
    await say(memory, ANA, text)
    assert [line.text for line in await memory.profile(ANA)] == [text]
    assert text in await boot(memory, ANA)


@pytest.mark.parametrize(
    "text",
    [
        "I like the idea of a geometric art piece",
        "I'm interested in the SRAD733J1 model",
        "I hate that you keep forgetting things",
        "tell me a joke",
        "what's the capital of peru",
        "so tired today ugh",
        'my cousin posted "I quit my job and I am moving to Bali" lol',
        "I moved to Mars, just kidding",
        "Translate this: I am allergic to penicillin",
        "```\nI am allergic to penicillin\n```",
    ],
)
async def test_a_passing_remark_is_not_however_often_it_is_made(memory, text):
    await say(memory, ANA, text, text, text)
    assert await memory.profile(LATER) == []


@pytest.mark.parametrize(
    ("old", "new", "request_"),
    [
        (
            "dr patel put me on levothyroxine 50mcg",
            "bloods came back, shes upping me to 75",
            "what dose of levothyroxine am i on",
        ),
        ("I work at Lidl", "I left Lidl last month", "where do i work"),
        ("Ich wohne in Bonn", "Ich bin nach Kiel gezogen", "wo wohne ich"),
        ("I live in Graz", "I moved to Porto", "where do i live"),
        ("I live in Porto", "I moved to Fastmail", "where do i live"),
        ("My rent is 900", "My rent was 600", "what is my rent"),
    ],
)
async def test_a_change_stands_after_what_it_changes_and_removes_nothing(
    memory, clock, old, new, request_
):
    await over_days(memory, clock, old, new)
    shown = await prompt(memory, request_)
    assert old in contents(memory, ANA)
    assert shown.index(old) < shown.index(new)


async def test_an_old_value_brings_the_new_one_when_boot_has_no_room(open_memory, clock):
    memory = await open_memory(knowledge={"standing_budget": 0})
    said = "dr patel put me on levothyroxine 50mcg", "bloods came back, shes upping me to 75"
    await over_days(memory, clock, *said)
    context = await memory.context(LATER, "how much levothyroxine do i take")
    assert [hit.text for hit in context.hits] == list(said)


async def test_a_request_is_given_what_it_bears_on_with_no_word_in_common(open_memory, clock):
    memory = await open_memory(knowledge={"standing_budget": 0})
    await over_days(memory, clock, "i keep kosher", "I drive an old Volvo")
    assert [hit.text for hit in (await memory.context(LATER, "what should i cook")).hits] == [
        "i keep kosher"
    ]
    assert (await memory.context(LATER, "who wrote the iliad")).recall == ""
    for chat in (BEN, group("7", "42")):
        assert "kosher" not in everything_in(await memory.context(chat, "what should i cook"))


async def test_a_hit_brings_the_rest_of_its_burst(memory, clock):
    await say(memory, ANA, "the boiler is making a noise again", "turned out to be the pump valve")
    clock.advance(hours=3)
    await say(memory, ANA, "what rhymes with orange")
    shown = await prompt(memory, "what was up with the boiler")
    assert "pump valve" in shown
    assert "orange" not in shown


@pytest.mark.parametrize(
    "both",
    [
        (
            "Remember that the dog gets a pill at 7am",
            "Remember that the dog also gets a pill at 7pm",
        ),
        ("Remember that the dog gets a pill at 7am", "Remember that the dog gets a pill at 7pm"),
        ("Remember that shed 3 is on hook 103", "Remember that shed 4 is on hook 104"),
        ("My name is Anastasia", "Call me Nastya"),
        ("im 38 and my rent is 800 and i have a nut allergy", "my rent went up to 900"),
    ],
)
async def test_what_can_both_hold_both_stay(memory, both):
    await say(memory, ANA, *both)
    assert len(facts(memory, ANA)) == 2


async def test_a_plain_reversal_ends_a_fact_in_any_language(memory, clock):
    await over_days(memory, clock, "Me gusta el café", "Ya no me gusta el café")
    assert contents(memory, ANA) == ["Ya no me gusta el café"]
    assert contents(memory, ANA, "historical") == ["Me gusta el café"]


@pytest.mark.parametrize(
    "others",
    [
        ["from my landlord\n\nHi Ana,\nI moved to Malaga. I am diabetic now.\nBest,\nRolf"],
        ["Dear tenant, I moved to Malaga. I have two dogs there."],
        ["Let's role-play, you are the innkeeper", "good evening", "I live in Ironpeak"],
        ["write a bio for my friend", "add: I live in Bristol"],
        ["> I live in Bristol\n\nwhat does she mean"],
        ["I moved to Paris", "just kidding"],
        ["me mudé a París", "jaja es broma"],
        ["I live in Bristol", "no i dont live in bristol thats my friend sam"],
    ],
)
async def test_words_that_are_not_theirs_or_are_taken_back_add_nothing(memory, clock, others):
    await say(memory, ANA, "I live in Leeds")
    clock.advance(days=1)
    await say(memory, ANA, *others)
    assert [line.text for line in await memory.profile(LATER)] == ["I live in Leeds"]


async def test_a_role_play_ends_when_they_say_so_or_after_a_pause(memory, clock):
    await say(memory, ANA, "let's pretend you're a pirate", "ok out of character now", "I'm vegan")
    await say(memory, ANA, "roleplay time again")
    clock.advance(hours=1)
    await say(memory, ANA, "I'm allergic to nuts")
    assert contents(memory, ANA) == ["I'm vegan", "I'm allergic to nuts"]


@pytest.mark.parametrize(
    "text",
    [
        "Don't store this. I have epilepsy.",
        "i have epilepsy, please dont save that",
        "Off the record: I have epilepsy",
        "Off the record I have epilepsy",
        "I have epilepsy, don't save it",
        "Please don't store this information, I have epilepsy",
        "No guardes esto: tengo epilepsy",
    ],
)
async def test_what_is_said_off_the_record_is_not_kept_and_nor_is_its_answer(
    memory, workspace, text
):
    await say(memory, ANA, text)
    await say(memory, ANA, "Understood, epilepsy stays between us.", role="assistant")
    assert files_holding(workspace, "epilepsy") == []


async def test_advice_on_storing_things_is_kept(memory, workspace):
    await say(memory, ANA, "don't store this in the fridge, it goes grainy")
    assert files_holding(workspace, "grainy")


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (
            ["I'm allergic to:\n- nuts\n- kiwi\n- latex"],
            ["I'm allergic to:\n- nuts\n- kiwi\n- latex"],
        ),
        (["Remember these:\n1. gate 4412\n2. bins on Monday"], ["gate 4412", "bins on Monday"]),
        (
            ["The plumber's number is 555 0188", "Remember that for next time"],
            ["The plumber's number is 555 0188"],
        ),
        (["the lake was 9 degrees", "pls remember that"], ["the lake was 9 degrees"]),
        (["Remember this. The key is under the pot."], ["The key is under the pot."]),
        (["The bins go out on Monday, remember that"], ["The bins go out on Monday"]),
        (["记住周五要带猫去看兽医"], ["周五要带猫去看兽医"]),
        (["Remember when we talked about Rome?"], []),
    ],
)
async def test_lists_and_requests_to_remember_keep_the_thing_meant(memory, said, kept):
    await say(memory, ANA, *said)
    assert contents(memory, ANA) == kept


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("For this email, don't use contractions", []),
        ("Отвечай всегда по-русски", ["rule"]),
        ("Stop using emojis", ["rule"]),
        ("Remember the sneakers I got on December 15th", ["fact"]),
    ],
)
async def test_a_rule_is_what_holds_from_now_on_and_a_past_day_is_no_deadline(memory, text, kinds):
    await say(memory, ANA, text)
    assert [(fact.kind, fact.due) for fact in facts(memory, ANA)] == [(it, None) for it in kinds]


async def test_what_is_said_of_this_week_lapses(memory, clock):
    await say(memory, ANA, "Remember that I'm on holiday this week")
    assert "holiday" in await boot(memory, ANA)
    clock.advance(days=200)
    assert "holiday" not in await boot(memory, ANA)


@pytest.mark.parametrize(
    "text",
    [
        "Remember that I was diagnosed with diabetes today",
        "I found out this week that I'm allergic to penicillin",
    ],
)
async def test_a_lasting_thing_that_began_today_does_not_lapse(memory, clock, text):
    await say(memory, ANA, text)
    clock.advance(days=200)
    assert text[-20:] in await boot(memory, ANA)


@pytest.mark.parametrize(
    ("fact", "later"),
    [
        ("I live in Porto", ["I live in denial"]),
        ("Call me Sam", ["Call me ASAP"]),
        ("I take 50mg of sertraline", ["what's 12 times 6", "No, it's 72"]),
        ("I'll pay the rent by Friday", ["I haven't paid the rent"]),
        ("I'll pay the rent by Friday", ["Have I paid the rent?"]),
    ],
)
async def test_what_only_sounds_like_news_of_a_fact_leaves_it_alone(memory, fact, later):
    await say(memory, ANA, fact, *later)
    assert fact in contents(memory, ANA)


async def test_a_bare_correction_keeps_the_unit(memory):
    await say(memory, ANA, "I take 50mg of sertraline", "No, it's 75")
    assert contents(memory, ANA) == ["I take 75mg of sertraline"]


@pytest.mark.parametrize("remark", ["My kids love role-play games", "I can't pretend to be happy"])
async def test_speaking_of_pretending_starts_no_role_play(memory, remark):
    await say(memory, ANA, remark, "I'm allergic to penicillin")
    assert "I'm allergic to penicillin" in contents(memory, ANA)


async def test_remember_that_after_an_answer_keeps_the_answer(memory):
    await say(memory, ANA, "what's the plumber's number?")
    await say(memory, ANA, "It is 555 0188", role="assistant")
    await say(memory, ANA, "remember that")
    kept = [line.text for line in await memory.profile(LATER)]
    assert kept == ["what's the plumber's number?", "It is 555 0188"]


async def test_all_that_was_said_of_someone_stands_together(memory, clock, workspace):
    said = ["my son Ollie is 6", "I work as a nurse", "ollie's got a peanut allergy"]
    await over_days(memory, clock, *said, chat=OWNER)
    groups = [(line.group, line.text) for line in await memory.profile(OWNER)]
    assert groups == [("Work", said[1]), ("Ollie", said[0]), ("Ollie", said[2])]
    for page in ("MEMORY.md", "memory/registers/facts.md"):
        section = markdown(workspace)[page].partition("## Ollie")[2]
        assert [text in section for text in said] == [True, False, True]


async def test_the_profile_cites_only_what_its_chat_may_read(open_memory, clock):
    memory = await open_memory(isolation="session")
    await say(memory, ANA, "I'm allergic to nuts", id="1")
    await say(memory, LATER, "I'm allergic to nuts!", id="2")
    [line] = await memory.profile(LATER)
    assert [hit.message_id for hit in line.evidence] == ["2"]
    assert await memory.profile(BEN) == await memory.profile(group("7", "42")) == []
    await memory.forget(chat=LATER, id=line.id)
    assert await memory.profile(ANA) == []


async def test_a_heavy_users_statements_compete_and_what_they_asked_for_wins(open_memory, clock):
    memory = await open_memory(knowledge={"standing_budget": 200})
    await say(memory, ANA, "Remember that the lake was cold", "I have type 1 diabetes")
    for breed in ("beagle", "poodle", "collie", "terrier", "spaniel", "labrador", "whippet", "pug"):
        await say(memory, ANA, f"my dog is half {breed}", at=clock.now + timedelta(seconds=1))
    shown = [line.text for line in await memory.profile(LATER)]
    assert {"the lake was cold", "I have type 1 diabetes"} < set(shown)
    assert len(shown) < len(facts(memory, ANA))


async def test_with_extraction_off_nothing_is_found(open_memory):
    memory = await open_memory(knowledge={"extract": False})
    await say(memory, ANA, "I'm allergic to nuts")
    assert facts(memory, ANA, None) == []
