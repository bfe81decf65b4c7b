"""Seeded histories, and the steps that only a bot in lockstep can take."""

import shutil
from random import Random
from unittest.mock import patch

from openclaw_memory.core.errors import Unavailable
from openclaw_memory.store.store import Store
from tests.faults.bot import CHATS, FORMS, READERS, SETUPS, Bot
from tests.faults.lockstep import let_time_pass
from tests.support import agent_of, parts


class SteppedBot(Bot):
    """`drive` is told what others write. While `outage` is set, explicit calls may raise."""

    drive = None
    outage = None

    @property
    def agent(self):
        return agent_of(self.memory)

    async def insist(self, call):
        try:
            return await call()
        except (Unavailable, OSError):
            if not self.outage:
                raise
        await self.recover()
        return await call()

    async def recover(self):
        """Replies must be safe while the disk fails. Then it works again."""
        await self.check_degraded_contexts()
        await self.check_contexts(may_lag=True)
        self.outage = None

    def save_by_hand(self, path, text, mode):
        super().save_by_hand(path, text, mode)
        self.drive.touch(path)
        self.drive.trust(path, path.parent)

    async def close(self):
        await self.flush()  # `close` does not raise, so it promises nothing on a failing disk.
        await super().close()

    async def abandon(self):
        """End as a killed process does, but for closing memory.db."""
        parts(self.agent).writer.queue.last_tickets = lambda scopes: {}
        with patch.object(Store, "flush"):
            await self.memory.close()

    async def write(self):
        parts(self.agent).writer.step()

    async def draw(self):
        """The saver, when the writer has got in between its sync and its save."""
        parts(self.agent).writer.step()
        with self.memory.guard("files"):
            self.agent.events.save()

    async def ask(self, readers=READERS):
        await self.check_degraded_contexts(readers)
        await self.check_contexts(readers)

    async def kill(self):
        """The next process finds what this one wrote, though none of it need be synced."""
        await self.abandon()
        self.model.settle(self.journalled())
        self.model.killed()
        await self.open()

    async def replace_journal(self, chat, form):
        """By a copy that went on elsewhere, as git or a sync folder would bring."""
        await self.close()
        elsewhere = Bot(self.folder.with_name("elsewhere"), self.model.copy(), self.now)
        shutil.copytree(self.data / "events", elsewhere.data / "events")
        await self.open()
        await self.say(chat, form)
        await self.close()
        ours = next(reversed(self.model.live))
        elsewhere.model.markers = self.model.markers
        await elsewhere.open()
        await elsewhere.say(chat, form)
        await elsewhere.say(chat, FORMS[0])
        await elsewhere.close()
        shutil.rmtree(self.data / "events")
        shutil.copytree(elsewhere.data / "events", self.data / "events")
        shutil.rmtree(elsewhere.folder)
        self.drive.trust(self.data, self.data / "events", *self.data.glob("events/**/*"))
        self.model.lose(ours)
        self.model.live = elsewhere.model.live
        self.model.markers, self.now = elsewhere.model.markers, elsewhere.now
        await self.open()

    async def take(self, steps):
        for name, *arguments in steps:
            await getattr(self, name)(*arguments)
            let_time_pass(1)

    async def check_all(self, readers=READERS):
        self.model.settle(self.journalled())
        await self.check_searches()
        await self.ask(readers)
        self.check_files()


def history(seed, length=7):
    """A setup, and steps: a bot's name for each, and its arguments."""
    random = Random(seed)
    chats = [CHATS[0], *random.sample(CHATS, 2)]  # Few, so that steps meet.

    def choices():
        chat, form, n = random.choice(chats), random.choice(FORMS), random.randrange(1000)
        say, then = ("say", chat, form), (random.choice(("write", "draw", "flush")),)
        return {
            (say, then): 4,
            (say, then, ("reply", -1), ("say", chat, FORMS[0]), ("write",)): 3,
            (("reply", n), then): 1,
            (("edit", n, form), then): 2,
            (("deliver_again", n, form), then): 1,
            (("delete", n),): 4,
            (("forget_person", n),): 2,
            (("write_by_hand",), then): 2,
            (("reword_by_hand", n), then): 2,
            (("upkeep", n),): 2,
            (("ask",),): 1,
            (
                say,
                ("write",),
                ("kill",),
                random.choice((say, ("deliver_again", -1, form))),
                then,
            ): 2,
            (("restart", None, n % 2),): 1,
            (("restart", random.choice(SETUPS)), then): 3,
            (("rebuild",),): 0.5,
            (("replace_journal", chat, form),): 1,
        }

    steps = [("say", chats[0], FORMS[1]), ("say", chats[1], random.choice(FORMS)), ("flush",)]
    for _ in range(length):
        weights = choices()
        steps += random.choices(list(weights), list(weights.values()))[0]
    return random.choice(SETUPS[:2] + SETUPS), steps
