"""The store against a plain model of it: no leak, no loss, and no return of forgotten text."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.faults.bot import CHATS, FORMS, SETUPS, Bot

chats, forms, picks = st.sampled_from(CHATS), st.sampled_from(FORMS), st.integers(0, 1000)


def step(action, **arguments):
    def take(self, **chosen):
        self.runner.run(action(self.bot, **chosen))

    take.__name__ = action.__name__
    return rule(**arguments)(take)


class Machine(RuleBasedStateMachine):
    """With the product's own threads, and a disk that works."""

    def __init__(self):
        super().__init__()
        self.bot, self.runner = Bot(Path(tempfile.mkdtemp())), asyncio.Runner()
        self.runner.run(self.bot.open())

    def teardown(self):
        self.runner.run(self.bot.close())
        self.runner.close()
        shutil.rmtree(self.bot.folder)

    say = step(Bot.say, chat=chats, form=forms)
    reply = step(Bot.reply, n=picks)
    edit = step(Bot.edit, n=picks, form=forms)
    deliver_again = step(Bot.deliver_again, n=picks, form=forms)
    delete = step(Bot.delete, n=picks)
    forget_person = step(Bot.forget_person, n=picks)
    upkeep = step(Bot.upkeep, n=picks)
    restart = step(Bot.restart, setup=st.sampled_from([None, *SETUPS]), lose_views=st.booleans())
    rebuild = step(Bot.rebuild)

    @invariant()
    def each_reader_finds_what_the_model_says(self):
        self.runner.run(self.bot.check_searches())
        self.runner.run(self.bot.check_contexts())

    @invariant()
    def no_file_holds_what_was_forgotten(self):
        self.bot.check_files()


TestMachine = Machine.TestCase
TestMachine.settings = settings(
    max_examples=int(os.environ.get("MODEL_EXAMPLES", 12)), stateful_step_count=25
)
