from datetime import timedelta

from openclaw_memory import Chat
from openclaw_memory.web.console.browsing import PAGE
from tests.support import ANA, BEN, OWNER, agent_of, direct, files_holding, group

ANAS = "person:telegram:42"


async def boot(console):
    return (await console.memory.context(ANA, "hello")).boot


async def test_agents_are_listed_and_kept_apart(open_console):
    console = await open_console(agents={"off": {"enabled": False}})
    console.memory.record(direct("42", "Ana", agent="scout"), "I live in Graz")
    agents = {agent["name"]: agent["enabled"] for agent in await console.ask("agents")}
    assert agents == {"main": True, "off": False, "scout": True}
    assert await console.listed("facts", "content") == []
    assert await console.listed("facts", "content", agent="scout") == ["I live in Graz"]


async def test_a_chat_with_no_id_is_named_after_its_sender(console):
    console.memory.record(Chat("private:43", sender_id="42", sender_name="Ana"), "hello there")
    (found,) = (await console.ask("scopes"))["items"]
    assert (found["name"], found["address"]) == ("Ana's side of a chat", "private:43")


async def test_people_and_rooms_come_by_last_activity_and_can_be_filtered(console, clock):
    for chat in (OWNER, ANA, group("-7", "42", "Ana"), Chat("anon"), direct("42", "Ana Straße")):
        clock.advance(minutes=1)
        console.memory.record(chat, "hello there")
    console.memory.record(OWNER, "imported late", at=clock() - timedelta(days=9))

    found = (await console.ask("scopes"))["items"]
    assert [(s["kind"], s["name"], s["messages"], s["is_owner"]) for s in found] == [
        ("person", "Ana Straße", 2, False),
        ("other", "Unidentified chat", 1, False),
        ("room", "-7", 1, False),
        ("person", "Olga", 2, True),
    ]
    for typed in ("STRASSE", "gram:42"):
        assert await console.listed("scopes", "scope", containing=typed) == [ANAS]


async def test_upkeep_and_opting_out_add_nobody_to_an_empty_workspace(open_console):
    console = await open_console(commands={"enabled": True})
    assert await console.memory.command(ANA, "/memory off")
    await console.memory.heartbeat(force=True)
    assert await console.ask("scopes") == {"items": [], "total": 0}


async def test_messages_come_newest_first_in_pages_and_long_ones_are_cut(console, clock):
    for n in range(PAGE + 2):
        console.memory.record(ANA, f"parcel {n}", at=clock() - timedelta(minutes=n))
    console.memory.record(BEN, "long " * 100_000)
    first = await console.ask("messages", scope=ANAS)
    assert (first["total"], first["items"][0]["text"]) == (PAGE + 2, "parcel 0")
    rest = await console.listed("messages", "text", scope=ANAS, offset=PAGE)
    assert rest == [f"parcel {PAGE}", f"parcel {PAGE + 1}"]
    (text,) = await console.listed("messages", "text", scope="person:telegram:43")
    assert (len(text) < 5000, text[-1]) == (True, "…")


async def test_search_reaches_every_scope_and_says_where(console, workspace):
    console.memory.record(ANA, "The kayak is in the shed")
    console.memory.record(group("-7", "43", "Ben"), "Who borrowed the kayak paddle?")
    (workspace / "MEMORY.md").write_text("The kayak needs a patch.\n")
    hits = await console.ask("search", text="kayak")
    assert {hit["scope"] and hit["scope"]["name"] for hit in hits} == {"Ana", "-7", None}


async def test_a_fact_has_its_evidence_and_history(console, clock):
    for text in ("I love jazz", "I hate jazz", "I hate jazz"):
        clock.advance(days=1)
        console.memory.record(ANA, text)
    assert await console.listed("facts", "content", scope=ANAS, shelf="past") == ["I love jazz"]
    whole = await console.ask("fact", id=(await console.listed("facts", "id"))[0])
    assert [(m["speaker"], m["text"]) for m in whole["evidence"]] == [("Ana", "I hate jazz")] * 2
    assert [step["action"] for step in whole["history"]] == ["earlier", "stated", "repeated"]


async def test_an_edit_reaches_the_bot_without_its_secrets(console, workspace):
    console.memory.record(ANA, "I live in Graz")
    (id,) = await console.listed("facts", "id")
    assert "empty" in (await console.ask("fact/edit", 400, id=id, text=" "))["error"]
    secret = "ghp_" + "a1B2" * 9
    await console.ask("fact/edit", id=id, text=f"I live in Linz {secret}")
    assert "Linz" in await boot(console)
    assert "Graz" not in await boot(console)
    await console.memory.flush()
    assert not files_holding(workspace, secret)


async def test_a_staged_fact_is_promoted_pinned_and_verified(console, clock):
    facts = agent_of(console.memory).knowledge.facts
    id = facts.remember(ANAS, "Works night shifts", status="hypothesis").id
    assert await console.listed("facts", "id", shelf="staged") == [id]
    assert await console.listed("scopes", "scope") == [ANAS]
    assert "night shifts" not in await boot(console)

    clock.advance(days=1)
    for action in ("promote", "pin", "verify"):
        fact = (await console.ask("fact/change", id=id, action=action))["fact"]
    assert (fact["pinned"], fact["last_verified"]) == (True, "2026-03-05T12:00:00Z")
    assert await console.listed("facts", "id", shelf="staged") == []
    assert "night shifts" in await boot(console)


async def test_the_dry_run_erases_nothing_and_foretells_the_real_one(console, workspace):
    console.memory.record(ANA, "I live in Zanzibar")
    (id,) = await console.listed("facts", "id")
    planned = await console.ask("forget", id=id, dry_run=True)
    assert planned["erased"] == {"message": 1, "fact": 1}
    assert "Zanzibar" in await boot(console)
    assert await console.ask("forget", id=id, dry_run=False) == planned
    assert not files_holding(workspace, "zanzibar")
