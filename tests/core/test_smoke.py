from tests.support import ANA, BEN, everything_in


async def test_a_message_is_recalled_after_a_restart(open_memory):
    memory = await open_memory()
    memory.record(ANA, "My bike is a green Brompton", id="17")
    context = await memory.context(ANA, "which bike do I have?")
    assert "Brompton" in context.recall + context.boot
    assert not context.degraded
    await memory.close()

    memory = await open_memory()
    assert "Brompton" in everything_in(await memory.context(ANA, "which bike do I have?"))
    assert "Brompton" not in everything_in(await memory.context(BEN, "which bike do I have?"))
    assert (await memory.search(ANA, "brompton", kinds=["message"]))[0].message_id == "17"
    await memory._admin.rebuild("main")
    print(await memory._admin.overview("main"))
