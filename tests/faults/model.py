"""A plain model of the store: what was said, what is promised, and who may read it.

Every text holds a marker of its own, so a marker says whose words were shown, lost or kept.
"""

import re
from dataclasses import dataclass, field, replace

from openclaw_memory import Chat

MARKER = re.compile(r"zq\d+qz")


@dataclass(frozen=True)
class Setup:
    """The settings that say who reads what, for the people 1 and 2 and the rooms 1 and 2."""

    owners: str = ""
    are_one_person: bool = False
    opens_room_1_to: str = ""

    def config(self):
        share = {"rooms": ["telegram:-1"], "with": [f"telegram:{self.opens_room_1_to}"]}
        return {
            "owners": [f"telegram:{person}" for person in self.owners],
            "identities": {"both": ["telegram:1", "telegram:2"]} if self.are_one_person else {},
            "share": [share] if self.opens_room_1_to else [],
        }

    def reads_as(self, person):
        return "12" if self.are_one_person or self.owners == "12" else person

    def is_owner(self, reader):
        return reader.kind != "group" and bool({*self.reads_as(reader.sender_id)} & {*self.owners})

    def may_read(self, reader, said):
        source = said.chat
        listeners = [reader.chat_id] if reader.kind == "group" else self.reads_as(reader.sender_id)
        if source.chat_id == "-1" and self.opens_room_1_to in list(listeners):
            return True
        if reader.kind == "group":
            return source.chat_id == reader.chat_id
        return source.sender_id in listeners and not (source.kind == "group" and said.answers)


@dataclass(frozen=True)
class Said:
    chat: Chat
    versions: tuple[str, ...]
    """Their markers, oldest first."""
    answers: str | None = None
    flushed: int = 0
    """How many versions must survive anything."""
    is_orphan: bool = False
    """Its process was killed before it flushed, so no later flush promises it."""
    is_doomed: bool = False
    """Forgetting it was begun and has not returned, so it may be there or not."""
    rewordings: tuple[str, ...] = ()
    """What a person made of its fact in MEMORY.md."""


@dataclass
class Model:
    setup: Setup = Setup()
    live: dict[str, Said] = field(default_factory=dict)
    gone: dict[str, Said] = field(default_factory=dict)
    lost: dict[str, Said] = field(default_factory=dict)
    """By marker: what was never flushed and did not survive, or left with a replaced journal."""
    by_hand: tuple[str, ...] = ()
    """Lines that a person added to the workspace's MEMORY.md."""
    markers: int = 0

    def copy(self):
        return replace(self, live={**self.live}, gone={**self.gone}, lost={**self.lost})

    def marker(self):
        self.markers += 1
        return f"zq{self.markers}qz"

    def change(self, id, **fields):
        self.live[id] = replace(self.live[id], **fields)

    def flushed(self):
        for id, said in self.live.items():
            if not said.is_orphan:
                self.change(id, flushed=len(said.versions))

    def killed(self):
        for id, said in self.live.items():
            self.change(id, is_orphan=said.flushed < len(said.versions))

    def doom(self, ids):
        for id, said in self.live.items():
            if id in ids or said.answers in ids:
                self.change(id, is_doomed=True)

    def forgotten(self, ids, people=""):
        for id, said in list(self.live.items()):
            if id in ids or said.answers in ids:
                self.gone[id] = self.live.pop(id)
        for marker, said in list(self.lost.items()):
            if said.chat.sender_id in people:
                self.gone[marker] = self.lost.pop(marker)

    def lose(self, id, keeping=0):
        said = self.live[id]
        self.lost |= {marker: Said(said.chat, (marker,)) for marker in said.versions[keeping:]}
        self.change(id, versions=said.versions[:keeping])
        if not keeping:
            del self.live[id]

    def settle(self, stored):
        """Check the markers that a journal holds after a crash, and take them as the truth."""
        assert len(stored) == len(set(stored)), f"doubled: {sorted(stored)}"
        assert set(stored) <= {m for said in self.live.values() for m in said.versions}, (
            f"returned: {sorted(stored)}"
        )
        for id, said in list(self.live.items()):
            kept = tuple(marker for marker in said.versions if marker in stored)
            if said.is_doomed and not kept:
                self.gone[id] = self.live.pop(id)
                continue
            assert kept == said.versions[: len(kept)], f"lost: a version of {said.versions}"
            assert len(kept) >= said.flushed, f"lost: {said.versions}"
            assert said.answers not in self.gone, f"returned: {kept} outlived its question"
            self.change(id, is_doomed=False)
            self.lose(id, keeping=len(kept))

    def current(self, reader):
        """What a search by this reader finds."""
        visible = (said for said in self.live.values() if self.setup.may_read(reader, said))
        return sorted(said.versions[-1] for said in visible)

    def showable(self, reader, *, may_lag):
        """With `may_lag`, also the earlier versions that a file can still hold."""
        markers = set(self.by_hand if self.setup.is_owner(reader) else ())
        for said in (*self.live.values(), *(self.lost.values() if may_lag else ())):
            if self.setup.may_read(reader, said):
                markers.update(said.versions if may_lag else said.versions[-1:], said.rewordings)
        return markers
