import asyncio

import discord
import pytest
from aiohttp import web
from discord.ext import commands
from openclaw_memory_adapters.discord import DiscordInteractions
from openclaw_memory_adapters.discord.discordpy import install
from openclaw_memory_adapters.discord.wire import EPHEMERAL, Discord

from openclaw_memory import ConfigError
from tests.platforms.bots import REPLY, DiscordPy, DiscordRoute
from tests.platforms.fake_discord import FakeDiscord
from tests.web.support import journal, turns, turns_are, until

fake = FakeDiscord()


@pytest.mark.parametrize(
    ("fields", "kind", "key", "room"),
    [
        ({}, "direct", "direct:42", "742"),
        ({"context": 2}, "group", "group:742", "742"),
        ({"context": None}, "group", "group:742", "742"),
        ({"context": 2, "channel": {"id": "8", "type": 3}}, "group", "group:8", "8"),
        (
            {"room": True, "channel": {"id": "8", "type": 0, "parent_id": "3"}},
            "group",
            "channel:8",
            "8",
        ),
        (
            {"room": True, "channel": {"id": "8", "type": 11, "parent_id": "3"}},
            "group",
            "channel:3:thread:8",
            "3",
        ),
        (
            {"room": True, "channel": {"id": "8", "type": 12, "parent_id": "3"}},
            "group",
            "channel:3:thread:8",
            "8",
        ),
    ],
)
def test_where_an_interaction_is(fields, kind, key, room):
    chat = Discord("main").interaction(fake.slash("/ask x", **fields)[1]).message.chat
    assert (chat.kind, chat.session_key, chat.chat_id) == (kind, f"agent:main:discord:{key}", room)


@pytest.mark.parametrize(
    ("fields", "sender", "hidden"),
    [
        ({"channel_type": 3}, "42", False),
        ({"channel_type": None}, "42", False),
        ({"channel_type": 0, "flags": EPHEMERAL}, "42", True),
        ({"room": True, "webhook_id": "1"}, None, False),
    ],
)
def test_no_guild_does_not_prove_a_direct_chat_nor_an_author_a_person(fields, sender, hidden):
    said = Discord("main").message(fake.say("x", **fields)[1], "900", {})
    assert (said.message.chat.kind, said.message.chat.sender_id, said.hidden) == (
        "group",
        sender,
        hidden,
    )


async def test_markup_becomes_readable(start):
    bot = await start(DiscordPy)
    text = "<@!43> <@&6> <#500> <:yum:12> </menu:1> <t:1772625600:R>\n>>> I am\na farmer"
    await bot.ask(bot.say(text, room=True, mentions=[fake.user(43)]))
    readable = "@Ben @cooks #general :yum: /menu 2026-03-04 12:00 UTC\n> I am\n> a farmer"
    assert (await turns(bot.memory))[0] == ("user", readable)


async def test_a_public_thread_shares_its_channel_and_a_private_one_does_not(start):
    bot = await start(DiscordPy)
    await bot.ask(bot.say("The picnic is at Elm Park", channel=fake.PUBLIC_THREAD))
    await bot.ask(bot.say("The picnic hides a zebra", channel=fake.PRIVATE_THREAD))
    prompt = await bot.ask(bot.say("What about the picnic?", 43, room=True))
    assert ("Elm Park" in prompt, "zebra" in prompt) == (True, False)


async def test_a_channel_of_unknown_kind_is_a_room_until_it_is_looked_up(start):
    bot = await start(DiscordPy)
    await bot.ask(first := bot.say("One", channel_type=None))
    await until(lambda: bot.hook._wire.channel("742").person)
    await bot.ask(second := bot.say("Two", channel_type=None))
    heard = {e.text: e.scope for e in await journal(bot.memory) if e.role == "user"}
    assert heard == {"One": "room:discord:742", "Two": "person:discord:42"}

    await bot.push(
        ("MESSAGE_DELETE_BULK", {"channel_id": "742", "ids": [first[1]["id"], second[1]["id"]]})
    )
    await until(lambda: turns_are(bot.memory))


@pytest.mark.parametrize("kind", [DiscordRoute, DiscordPy])
@pytest.mark.parametrize("ephemeral", [False, True])
async def test_a_room_remembers_a_slash_command_only_if_it_saw_it(start, kind, ephemeral):
    bot = await start(kind)
    if kind is DiscordRoute:
        data = {"content": REPLY, "flags": EPHEMERAL * ephemeral}
        bot.answer = lambda _: web.json_response({"type": 4, "data": data})
    else:

        @bot.tree.command()
        async def ask(interaction: discord.Interaction, text: str):
            await interaction.response.send_message(REPLY, ephemeral=ephemeral)
            bot.prompts.append(await bot.hook.chat_memory(interaction).messages())

    assert "salary" in await bot.ask(bot.fake.slash("/ask about my salary", room=True))
    await bot.ask(bot.say("Hello"))
    public = [("user", "about my salary"), ("assistant", REPLY)]
    assert (await turns(bot.memory))[2:] == ([] if ephemeral else public)


async def test_chat_commands_join_the_command_tree(start):
    bot = await start(DiscordPy, commands={"enabled": True})
    await bot.tree.sync()
    assert [command["name"] for command in bot.fake.commands] == ["memory", "remember", "forget"]
    bot.command = bot.fake.slash
    await bot.order("/remember my locker is *5871*")
    assert "5871" in await bot.order("/memory")
    assert all(bot.fake.is_inert(sent) and sent["flags"] & EPHEMERAL for sent in bot.fake.sent)
    await bot.ask(bot.say("Hello"))
    assert await turns(bot.memory) == [("user", "Hello"), ("assistant", REPLY)]


async def test_a_bot_with_prefix_commands_keeps_them_and_gains_ours(serve_fake, open_memory):
    fake, memory = await serve_fake(FakeDiscord()), await open_memory(commands={"enabled": True})
    bot = commands.Bot("/", intents=discord.Intents.all(), chunk_guilds_at_startup=False)
    hook = install(bot, memory)

    @bot.command()
    async def echo(ctx):
        await ctx.reply(hook.chat_memory(ctx.message).text)

    async with bot:
        running = asyncio.create_task(bot.start(fake.TOKEN, reconnect=False))
        await fake.push(fake.say("/echo hello"))
        await until(
            lambda: turns_are(memory, ("user", "/echo hello"), ("assistant", "/echo hello"))
        )
    await running
    assert len(bot.tree.get_commands()) == 3


async def test_a_message_that_is_handled_again_recalls_nothing_forgotten(start):
    bot = await start(DiscordPy)
    await bot.ask(bot.say("My locker is number 5871"))
    question = bot.say("Which locker is mine?")
    assert "5871" in await bot.ask(question)
    [said] = (event for event in await journal(bot.memory) if "5871" in event.text)
    await bot.memory.forget(chat=bot.chat_memory.chat, id=said.id)
    again = bot.hook.chat_memory(discord.Object(question[1]["id"]))
    assert again.text == "Which locker is mine?" and "5871" not in str(await again.messages())


async def test_a_ping_is_the_handlers_to_answer(start):
    assert await (await start(DiscordRoute)).push(("", {"type": 1, "id": "1"})) == "passed"


@pytest.mark.parametrize("key", ["", "abc", "zz" * 32, None])
def test_a_bad_public_key_is_explained(key):
    with pytest.raises(ConfigError, match="64 hex digits"):
        DiscordInteractions(public_key=key)


def text_display(content):
    return {"type": 10, "content": content}


BUTTON = {"type": 2, "style": 1, "label": "More", "custom_id": "more"}
SECTION = {"type": 9, "components": [text_display("At noon")], "accessory": BUTTON}
LAYOUT = [{"type": 17, "components": [text_display("# Picnic"), SECTION]}]
CARD = {"title": "Picnic", "fields": [{"name": "When", "value": "noon"}], "footer": {"text": "Bye"}}


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ({"components": LAYOUT, "flags": 1 << 15}, "# Picnic\nAt noon"),
        ({"embeds": [CARD]}, "Picnic\nWhen: noon\nBye"),
    ],
)
async def test_a_response_with_no_content_is_stored(start, data, text):
    bot = await start(DiscordRoute)
    bot.answer = lambda _: web.json_response({"type": 4, "data": data})
    await bot.ask(bot.say("When?"))
    assert (await turns(bot.memory))[1] == ("assistant", text)


@pytest.mark.skipif(not hasattr(discord.ui, "LayoutView"), reason="an older discord.py")
async def test_a_reply_made_of_components_is_stored(start):
    async def answer(message):
        ui = discord.ui
        section = ui.Section("At noon", accessory=ui.Button(label="More"))
        view = ui.LayoutView().add_item(ui.Container(ui.TextDisplay("# Picnic"), section))
        await message.channel.send(view=view)
        view.stop()

    bot = await start(DiscordPy)
    bot.answer = answer
    await bot.ask(bot.say("When?"))
    assert (await turns(bot.memory))[1] == ("assistant", "# Picnic\nAt noon")


@pytest.mark.parametrize("echoes", [False, True])
async def test_answers_to_a_command_are_followed_with_or_without_an_echo(start, echoes):
    bot = await start(DiscordPy)
    bot.fake.echoes = echoes

    @bot.tree.command()
    async def ask(interaction: discord.Interaction, text: str):
        await interaction.response.send_message("One")
        await interaction.edit_original_response(content="One, two")
        await interaction.followup.send("Psst", ephemeral=True)
        await (await interaction.followup.send("Oops")).delete()
        await interaction.followup.send("Three")
        if text == "never mind":
            await interaction.delete_original_response()
        bot.prompts.append(text)

    elsewhere = {"context": 2, "channel": {"id": "8", "type": 3, "recipients": [], "owner_id": "4"}}
    for text in ("count", "never mind"):
        await bot.ask(bot.fake.slash(f"/ask {text}", **elsewhere))
    first = [("user", "count"), ("assistant", "One, two"), ("assistant", "Three")]
    await until(lambda: turns_are(bot.memory, *first, ("user", "never mind"), first[2]))
