"""What every route adapter and every library hook must do."""

import asyncio
import gc
import logging
import re
from unittest.mock import patch

import pytest
from cachetools import Cache
from msgspec import Struct
from openclaw_memory_adapters.core import bridge, eraser, hook, route

from openclaw_memory import Unavailable
from tests.platforms import bots
from tests.platforms.bots import ALL, HOOKS, REPLY, ROUTES, WITH_MESSAGES
from tests.support import files_holding
from tests.web.support import journal, turns, until

COMMANDS = {"enabled": True}
HOSTILE = "@everyone <!channel> <@43> @ben_b *bold* <b>_x_</b> `y`"


def each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


async def heard(bot):
    return [event for event in await journal(bot.memory) if event.role == "user"]


async def has_heard(bot, *texts):
    return [event.text for event in await heard(bot)] == list(texts)


@each(ALL)
async def test_a_private_fact_survives_a_restart_and_stays_private(start, kind, workspace, caplog):
    caplog.set_level(logging.DEBUG, "openclaw_memory")
    bot = await start(kind)
    await bot.ask(bot.say("My locker is number 5871"))
    await start.stop()
    assert not bot.memory.is_open

    bot = await start(kind)
    assert "5871" in await bot.ask(bot.say("Which locker is mine?"))
    assert "5871" not in await bot.ask(bot.say("Which locker is mine?", room=True))
    assert "5871" not in await bot.ask(bot.say("Which locker is Ana's?", 43))
    await bot.memory.flush()
    assert not files_holding(workspace, bot.fake.TOKEN)
    ours = [record for record in caplog.records if record.name.startswith("openclaw_memory")]
    assert not any(bot.fake.TOKEN in record.getMessage() for record in ours)


@each(ALL)
async def test_a_room_remembers_who_said_what(start, kind):
    bot = await start(kind)
    await bot.ask(bot.say("The picnic is at Elm Park", room=True))
    assert "Elm Park" in await bot.ask(bot.say("Where is the picnic?", 43, room=True))
    events = await journal(bot.memory)
    assert {event.scope for event in events} == {f"room:{bot.fake.platform}:{bot.fake.room}"}
    assert [(event.role, event.sender[-2:]) for event in events] == [
        ("user", "42"),
        ("assistant", "42"),
        ("user", "43"),
        ("assistant", "43"),
    ]
    assert events[3].reply_to == events[2].id
    assert re.fullmatch(
        rf"agent:main:{bot.fake.platform}:(group|channel):[-\w]+", events[0].session
    )


@each(ALL)
async def test_a_second_delivery_is_stored_once_and_still_gets_its_context(start, kind):
    bot = await start(kind)
    await bot.ask(bot.say("The boiler is a Vaillant"))
    question = bot.say("Which boiler is it?")
    assert "Vaillant" in await bot.ask(question)
    assert "Vaillant" in await bot.ask(question)
    assert await has_heard(bot, "The boiler is a Vaillant", "Which boiler is it?")


@each(WITH_MESSAGES)
async def test_edits_replace_even_within_one_second(start, kind):
    bot = await start(kind)
    await bot.ask(said := bot.say("The train is at nine"))
    first, second = (bot.fake.edit(said, f"The train is at {hour}") for hour in ("ten", "six"))
    for edit in (first, second, first):
        await bot.push(edit)
    await until(lambda: has_heard(bot, "The train is at six"))
    prompt = await bot.ask(bot.say("When is the train?"))
    assert ("six" in prompt, "nine" in prompt, "at ten" in prompt) == (True, False, False)


@pytest.mark.parametrize("room", [False, True], ids=["direct", "room"])
@each([kind for kind in WITH_MESSAGES if hasattr(kind.Fake, "delete")])
async def test_a_deletion_erases_even_after_a_restart(start, kind, workspace, room):
    bot = await start(kind)
    await bot.ask(bot.say("Hello there", room=room))
    await bot.ask(said := bot.say("My door code is zebra", room=room))
    bot = await start(kind)
    await bot.push(bot.fake.delete(bot.say("Never seen", room=room)))
    await bot.push(bot.fake.delete(said))
    await until(lambda: has_heard(bot, "Hello there"))
    await start.stop()
    assert not files_holding(workspace, "zebra")


@pytest.mark.parametrize("retry_seconds", [0.01, 3600], ids=["retried", "at shutdown"])
@each([kind for kind in WITH_MESSAGES if hasattr(kind.Fake, "delete")])
async def test_a_deletion_outlasts_an_outage(
    start, kind, workspace, monkeypatch, faults, retry_seconds
):
    async def away(**_):
        raise Unavailable("the database is away")

    monkeypatch.setattr(eraser, "_RETRY_SECONDS", retry_seconds)
    monkeypatch.setattr(bridge, "PATIENCE", 0.01)
    bot = await start(kind)
    await bot.ask(said := bot.say("My door code is zebra"))
    bot.memory.forget = away
    await bot.push(bot.fake.delete(said))
    await until(lambda: faults)
    del bot.memory.forget
    if retry_seconds < 1:
        await until(lambda: has_heard(bot))
    await start.stop()
    assert not files_holding(workspace, "zebra")


@each(WITH_MESSAGES)
async def test_captions_links_and_forwards(start, kind):
    bot = await start(kind)
    for payload in (bot.fake.attach("The lease", "lease.pdf"), bot.fake.link()):
        await bot.ask(payload)
    prompt = await bot.ask(bot.fake.forward("I am allergic to nuts"))
    assert "> I am allergic" in prompt or kind in ROUTES
    file, link, forward = await heard(bot)
    assert re.fullmatch(r"The lease\n\[\w+: lease.pdf]", file.text)
    assert link.text == "🍕 see the menu (https://menu.example) & more"
    assert (forward.text, forward.quoted, link.quoted) == ("I am allergic to nuts", True, False)


@each(HOOKS)
async def test_a_streamed_reply_ends_as_one_message(start, kind):
    bot = await start(kind)
    bot.answer = bot.stream
    await bot.ask(bot.say("Count"))
    asked, reply = await journal(bot.memory)
    assert (reply.text, reply.kind, reply.reply_to) == ("One, two, three", None, asked.id)


@each([*ROUTES, bots.BoltHttp])
async def test_a_forged_or_stale_request_stores_nothing_and_gets_no_context(start, kind):
    bot = await start(kind)
    await bot.ask(bot.say("My locker is number 5871"))
    bot.prompts.clear()
    await bot.push(bot.say("Which locker?"), forged=True)
    if bot.fake.platform != "telegram":  # Its secret is a constant.
        await bot.push(bot.say("Which locker?"), age=400)
        await bot.push(bot.say("Which locker?"), age=-400)
    assert "5871" not in str(bot.prompts)
    assert await has_heard(bot, "My locker is number 5871")


@each([*ROUTES, bots.Aiogram, bots.Ptb, bots.DiscordPy])
async def test_unknown_updates_pass_through(start, kind):
    bot = await start(kind)
    assert await bot.push(bot.fake.unknown()) == ("passed" if kind in ROUTES else None)
    await bot.ask(bot.say("Hello"))
    assert await turns(bot.memory) == [("user", "Hello"), ("assistant", REPLY)]


@each(ALL)
async def test_the_bot_answers_though_memory_cannot_write(start, kind, workspace, faults):
    (workspace / ".openclaw").write_text("a file, where a folder should be")
    bot = await start(kind)
    assert "Hello" in await bot.ask(bot.say("Hello"))
    await until(lambda: faults)
    (workspace / ".openclaw").unlink()


@each(WITH_MESSAGES)
async def test_mentions_only(start, kind):
    bot = await start(kind, capture={"mentions_only": True})
    await bot.ask(said := bot.say(f"{bot.fake.mention} the picnic is at Elm Park", room=True))
    assert "Elm Park" in await bot.ask(bot.say("Where is the picnic, Ana?", 43, room=True))
    await bot.ask(bot.say("In private"))
    assert await has_heard(bot, "In private", "the picnic is at Elm Park")

    edit = bot.fake.edit(said, "never mind")
    if kind is bots.DiscordPy:
        edit[1]["mentions"] = []
    await bot.push(edit)
    await until(lambda: has_heard(bot, "In private"))


@each(ALL)
async def test_commands_are_off_unless_asked_for(start, kind):
    bot = await start(kind)
    assert "/memory" in await bot.ask(bot.say("/memory"))
    assert await has_heard(bot, "/memory")


@each(ALL)
async def test_commands_obey_the_audience_and_are_inert(start, kind):
    bot = await start(kind, commands=COMMANDS)
    await bot.order(f"/remember my locker is 5871 {HOSTILE}")
    assert "5871" in await bot.order("/memory")
    assert "5871" not in await bot.order("/memory", room=True)
    assert "5871" not in await bot.order("/memory", 43)
    assert all(map(bot.fake.is_inert, bot.fake.sent))
    assert bot.prompts == [], "the bot's own handlers never saw them"
    assert "5871" in await bot.ask(bot.say("Which locker is mine?"))
    assert (await turns(bot.memory))[-2:] == [
        ("user", "Which locker is mine?"),
        ("assistant", REPLY),
    ]
    assert len(await turns(bot.memory)) == 2
    await bot.ask(bot.say("/start"))


@each(ALL)
async def test_a_room_does_not_learn_from_a_command_that_it_did_not_see(start, kind):
    bot = await start(kind, commands=COMMANDS)
    bot.command = bot.fake.unseen
    assert "direct chat" in await bot.order("/remember my locker is 5871")
    assert "5871" not in await bot.ask(bot.say("Which locker is Ana's?", 43, room=True))
    assert "5871" not in await bot.ask(bot.say("Which locker is mine?", room=True))
    assert "5871" in await bot.ask(bot.say("Which locker is mine?"))


@each(ALL)
async def test_forget_me_needs_confirming_and_keeps_the_opt_out(start, kind, workspace):
    bot = await start(kind, commands=COMMANDS)
    await bot.ask(bot.say("My door code is zebra"))
    await bot.order("/memory off")
    question = await bot.order("/forget me")
    assert await has_heard(bot, "My door code is zebra")
    await bot.order(re.search(r"/forget \w+ confirm", question)[0])
    await until(lambda: has_heard(bot))
    await bot.ask(bot.say("My new code is okapi"))
    await start.stop()
    assert files_holding(workspace, "zebra") + files_holding(workspace, "okapi") == []


def held_by_adapters():
    """Every string in an adapter's own objects, but not in the bot's library or in `Memory`."""
    kinds = (bridge.Bridge, hook.Hook, route.PlatformRoute)
    gc.collect()
    waiting, seen = [it for it in gc.get_objects() if issubclass(type(it), kinds)], {}
    parts = dict | list | tuple | set | Struct | Cache | asyncio.Future
    while waiting:
        is_ours = type(it := waiting.pop()).__module__.startswith("openclaw_memory_adapters")
        if id(it) not in seen and (is_ours or isinstance(it, parts | str)):
            seen[id(it)] = it
            waiting += gc.get_referents(it)
    return " ".join(it for it in seen.values() if isinstance(it, str))


@each([kind for kind in ALL if kind is not bots.DiscordPy])  # That one is asked for them later.
async def test_an_adapter_lets_go_of_what_was_said(start, kind):
    bot = await start(kind, commands=COMMANDS)
    await bot.ask(bot.say("My cat is called Quokkalina"))
    await bot.order("/remember my dog is called Quokkalino")
    assert "Quokkalino" in await bot.order("/memory")
    await bot.ask(bot.say("hello"))
    await until(lambda: "Quokkalin" not in held_by_adapters())


@each(ALL)
async def test_a_moderator_pins_blocks_and_forgets_in_their_room(start, kind):
    bot = await start(kind, commands=COMMANDS, moderators=[kind.Fake.ana])
    await bot.ask(bot.say("Buy my zebra", 43, room=True))
    assert "moderator" in await bot.order("/memory pin Zebras are welcome", 43, room=True)
    await bot.order("/memory pin No selling here", room=True)
    for order in ("/memory block", "/forget user"):
        await bot.order(f"{order} {bot.fake.ben}", room=True)
    prompt = await bot.ask(bot.say("Buy my okapi", 43, room=True))
    assert ("No selling" in prompt, "zebra" in prompt.lower()) == (True, False)
    assert await has_heard(bot)


@each(ALL)
async def test_a_long_answer_fits_and_a_repeat_runs_nothing(start, kind, monkeypatch):
    bot, calls = await start(kind, commands=COMMANDS), []

    async def command(chat, text):
        calls.append(text)
        return "😀<*&" * 2000 + "\nthe end"

    monkeypatch.setattr(bot.memory, "command", command)
    payload = bot.command("/memory")
    for _ in range(2):
        await bot.push(payload)
    await until(lambda: any(text.endswith(("the end", "…")) for text in bot.fake.texts()))
    assert calls == ["/memory"]
    assert max(len(text.encode("utf-16-le")) // 2 for text in bot.fake.texts()) <= bot.fake.limit
    assert all(map(bot.fake.is_inert, bot.fake.sent))


@each([*ROUTES, bots.BoltHttp, bots.BoltSocket])
async def test_a_slow_command_is_acknowledged_and_runs_to_its_end(start, kind, monkeypatch):
    bot, release, done = await start(kind, commands=COMMANDS), asyncio.Event(), []

    async def command(chat, text):
        done.append(await release.wait())
        return "Finished"

    monkeypatch.setattr(bot.memory, "command", command)
    monkeypatch.setattr(bridge, "PATIENCE", 0.01)
    await bot.push(bot.command("/forget me confirm"))
    release.set()
    await until(lambda: done and bot.fake.sent)
    assert ("working on it" if kind in ROUTES else "Finished") in bot.fake.texts()[0]


@each([bots.Aiogram, bots.Ptb, bots.BoltSocket])  # discord.py waits by itself.
async def test_an_answer_waits_out_a_rate_limit(start, kind):
    bot = await start(kind, commands=COMMANDS)
    bot.command, bot.fake.refusals = bot.say, 1
    assert "/remember" in await bot.order("/memory help")
    assert bot.fake.refusals == 0


@each(ALL)
async def test_a_command_that_fails_says_so(start, kind, monkeypatch, faults):
    async def command(chat, text):
        raise Unavailable("the disk is full")

    bot = await start(kind, commands=COMMANDS)
    monkeypatch.setattr(bot.memory, "command", command)
    assert "did not work" in await bot.order("/forget me confirm")


@each(HOOKS)
async def test_a_reminder_that_could_not_be_sent_is_sent_again(start, kind, clock, faults):
    async def down(*_):
        raise ConnectionError

    bot = await start(kind, signals={"enabled": True})
    await bot.ask(bot.say("remind me in 20 min to take my pill"))
    await bot.memory.flush()
    clock.advance(minutes=21)
    with patch("openclaw_memory_adapters.core.hook.Hook._say", down):
        await bot.memory.heartbeat()
    assert len(bot.fake.sent) == 1
    for _ in range(2):
        await bot.memory.heartbeat()
    assert bot.fake.texts()[1:] == ["Reminder: take my pill"]


@pytest.mark.parametrize("room", [False, True], ids=["direct", "room"])
@each(HOOKS)
async def test_a_reminder_goes_back_to_its_chat(start, kind, clock, room):
    bot = await start(kind, signals={"enabled": True, "quiet_hours": "off"})
    await bot.ask(bot.say("I will send @ben_b the *report* by tomorrow", room=room))
    await bot.memory.flush()
    clock.advance(days=1)
    for _ in range(2):
        await bot.memory.heartbeat()
    reply, reminder = bot.fake.sent
    assert "report" in bot.fake.texts()[1]
    assert bot.fake.is_inert(reminder)
    assert (
        len({str(s.get("chat_id") or s["channel"]).replace("U", "D") for s in (reply, reminder)})
        == 1
    )
    assert len(await turns(bot.memory)) == 2
