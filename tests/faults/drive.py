"""A drive under `disk.py` that can fail any call, and knows what a power cut could leave.

It promises only what POSIX does. A file holds what it held at its last sync or at any time since,
or a part of that. So does a folder's list of names, whatever became of the files in it.
"""

import os
from contextlib import ExitStack, contextmanager
from itertools import count
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from openclaw_memory.core import disk

SYNCED, LATEST = itemgetter(0), itemgetter(-1)
_CALLS = ("_mkdir", "_open", "_write", "truncate", "fsync", "unlink", "rmdir")
_RENAMES = ("rename", "rename_new", "exchange")
_NOT_OURS = ("locks", "memory.db", "memory.db-wal", "memory.db-shm", "memory.db-journal")
_FIRST_MTIME = 1_772_000_000 * 10**9


class Content(NamedTuple):
    data: bytes
    mtime: int


class Call(NamedTuple):
    name: str
    path: str
    arguments: tuple


class Drive:
    """`before(call)` runs ahead of each call that would change something, and may raise."""

    def __init__(self, root, before):
        self.root, self.before = root, before
        self._states = {}
        """By inode: what it held at its last sync, and each state that was seen since."""
        self._pins = []
        self._mtimes = count(_FIRST_MTIME, 1000)
        self.trust(root)

    @contextmanager
    def mounted(self):
        with ExitStack() as stack:
            for name in (*_CALLS, *_RENAMES):
                stack.enter_context(patch.object(disk, name, self._wrap(name, getattr(disk, name))))
            stack.callback(lambda: [os.close(pin) for pin in self._pins])
            yield self

    def trust(self, *paths):
        """Someone has synced these."""
        for path in paths:
            inode, state = self._read(path)
            self._states[inode] = [state]

    def touch(self, file):
        """The kernel's clock is too coarse to tell two quick writes apart the same way each run."""
        os.utime(file, ns=(mtime := next(self._mtimes), mtime))

    def observe(self, path=None):
        inode, state = self._read(path := path or str(self.root))
        if (states := self._states[inode])[-1] != state:
            states.append(state)
        for name in state if isinstance(state, dict) else ():
            self.observe(f"{path}/{name}")

    def image(self, names, content):
        """The tree, if each folder and each file came back in the state chosen from its list."""

        def below(inode, path):
            states = self._states[inode]
            if isinstance(states[0], Content):
                yield path, content(states)
                return
            yield path, None
            for name, child in sorted(names(states).items()):
                yield from below(child, f"{path}/{name}")

        return dict(below(self.root.stat().st_ino, "."))

    def _read(self, path):
        inode = self._known(path)
        if isinstance(self._states[inode][0], dict):
            names = (name for name in os.listdir(path) if name not in _NOT_OURS)  # noqa: PTH208
            return inode, {name: self._known(f"{path}/{name}") for name in names}
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a `Path` is slow to make)
            return inode, Content(file.readall(), os.fstat(file.fileno()).st_mtime_ns)

    def _known(self, path):
        if (inode := os.stat(path).st_ino) not in self._states:  # noqa: PTH116
            self._pins.append(os.open(path, os.O_PATH))  # So that the number is not used again.
            self._states[inode] = [{} if Path(path).is_dir() else Content(b"", 0)]
        return inode

    def _wrap(self, name, real):
        def call(*arguments):
            target = arguments[name in _RENAMES]
            opened = Path(f"/proc/self/fd/{target}") if isinstance(target, int) else None
            path = opened.readlink() if opened else target
            is_ours = path.is_relative_to(self.root) and path.name not in _NOT_OURS
            if is_ours and _changes_something(name, path, arguments):
                self.before(Call(name, str(path.relative_to(self.root)), arguments))
            if name == "fsync":
                return self.trust(opened) if is_ours else None
            result = real(*arguments)
            if is_ours and name in ("_write", "truncate"):
                self.touch(target)
            return result

        return call


def _changes_something(name, path, arguments):
    if name == "_open":
        is_new = arguments[1] & os.O_CREAT and path.parent.exists() and not path.exists()
        return is_new or (arguments[1] & os.O_TRUNC and path.exists())
    if name == "_mkdir":
        return path.parent.exists() and not path.exists()
    return name != "unlink" or path.exists()


def restore(image, folder):
    for name, content in image.items():
        if content is None:
            (folder / name).mkdir(exist_ok=True)
        else:
            (folder / name).write_bytes(content.data)
            os.utime(folder / name, ns=(content.mtime, content.mtime))


@contextmanager
def stamps_that_survive_a_copy():
    """A restored page has a new inode, where a real one would keep its own and not look edited."""
    stamp = disk.stamp

    def without_inode(path):
        found = stamp(path)
        return (0, *found[1:]) if found and str(path).endswith(".md") else found

    with patch.object(disk, "stamp", without_inode):
        yield
