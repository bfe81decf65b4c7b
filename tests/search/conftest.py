import pytest


@pytest.fixture
def say(clock):
    """`say(memory, chat, text, ...)` records each text, and lets an hour pass after each."""

    def say(memory, chat, *texts, **keywords):
        for text in texts:
            memory.record(chat, text, **keywords)
            clock.advance(hours=1)

    return say
