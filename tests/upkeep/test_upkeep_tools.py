import pytest

from openclaw_memory import Chat, NotAllowed, Unavailable
from openclaw_memory.tools import mail
from tests.support import ANA, OWNER, files_holding, group

SCOUT, MAIN = Chat("run", "cron", agent="scout"), Chat("run", "cron")


@pytest.fixture
async def memory(open_memory):
    agents = {"scout": {"signals": {"message_agents": ["main"]}}}
    return await open_memory(owners=["telegram:1"], agents=agents)


async def send(memory, text, chat=SCOUT, to="main"):
    return await memory.tools.call(chat, "agent.message.send", {"to": to, "text": text})


async def inbox(memory, chat=MAIN, **arguments):
    return await memory.tools.call(chat, "agent.message.inbox", arguments)


async def test_messages_arrive_in_order_and_once(memory):
    for text in ("first", "second", "third"):
        await send(memory, text)
    read = await inbox(memory, limit=2)
    assert [(m["from"], m["text"]) for m in read["messages"]] == [
        ("scout", "first"),
        ("scout", "second"),
    ]
    assert read["waiting"] == 1
    assert [m["text"] for m in (await inbox(memory, OWNER))["messages"]] == ["third"]
    assert await inbox(memory) == {"messages": [], "waiting": 0}


async def test_only_the_config_opens_a_way_between_agents(memory):
    with pytest.raises(NotAllowed, match="message_agents"):
        await send(memory, "hello", MAIN, to="scout")


@pytest.mark.parametrize("chat", [ANA, group("g", "1")])
async def test_strangers_and_rooms_cannot_read_the_inbox(memory, chat):
    with pytest.raises(NotAllowed):
        await inbox(memory, chat)


async def test_a_full_inbox_refuses_more(memory, monkeypatch):
    monkeypatch.setattr(mail, "MAX_UNREAD", 1)
    await send(memory, "first")
    with pytest.raises(Unavailable, match="unread"):
        await send(memory, "second")


async def test_a_secret_in_a_message_never_reaches_the_disk(memory, workspace):
    await send(memory, "my password is Zanzibar99!")
    await memory.flush()
    assert files_holding(workspace, "zanzibar") == []


async def test_the_owner_can_run_a_checkpoint_and_maintenance(memory):
    memory.record(OWNER, "I love jazz")
    memory.record(ANA, "I love opera")
    assert (await memory.tools.call(OWNER, "memory.checkpoint", {}))["counts"]["turns"] == 1
    assert (await memory.tools.call(MAIN, "memory.checkpoint", {}))["counts"]["turns"] == 1
    assert (await memory.tools.call(OWNER, "memory.maintenance", {}))["status"] == "ok"
    with pytest.raises(NotAllowed):
        await memory.tools.call(ANA, "memory.maintenance", {})
