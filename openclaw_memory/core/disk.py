"""Private, atomic and portable files."""

import codecs
import ctypes
import errno
import logging
import os
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache, partial
from hashlib import blake2b
from json import detect_encoding
from pathlib import Path
from typing import TypeVar

from msgspec import MsgspecError, json

from openclaw_memory.core.errors import InvalidInput

log = logging.getLogger("openclaw_memory.files")

_HERE, _EXCHANGE, _NO_REPLACE = (-2, 2, 4) if sys.platform == "darwin" else (-100, 2, 1)
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM)
_LOCK_POLL = 0.002

T = TypeVar("T")
Stamp = tuple[int, int, int] | None


@lru_cache(maxsize=1024)
def below(folder: Path, *names: str) -> Path:
    """For the paths that every reply needs. A `Path` costs more to make than a file to look at."""
    return folder.joinpath(*names)


@lru_cache(maxsize=512)
def folder_name(*key: str) -> str:
    """A readable name that no other key shares, even on a file system that folds case."""
    readable = re.sub(r"[^a-z0-9]+", "-", "-".join(key).lower())[:60].strip("-")
    digest = blake2b("\0".join(key).encode(), digest_size=8).hexdigest()
    return f"{readable or 'key'}~{digest}"


# Every change to the journal and the file views is one of the next ten calls. Call them as
# `disk.rename(...)`, so that tests/faults can fail each in turn and tell what a power cut leaves.


def _mkdir(path: Path) -> None:
    path.mkdir(0o700, exist_ok=True)


def _open(path: Path, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_BINARY", 0), 0o600)


def _write(descriptor: int, data: memoryview) -> int:
    return os.write(descriptor, data)


def truncate(descriptor: int, size: int) -> None:
    os.ftruncate(descriptor, size)


def fsync(descriptor: int) -> None:
    os.fsync(descriptor)


def rename(source: Path, target: Path) -> None:
    """Over the target, if there is one."""
    source.replace(target)


def exchange(one: Path, other: Path) -> bool:
    """Swap two files at once. False, with nothing changed, where the system cannot."""
    return _rename_with(_EXCHANGE, one, other)


def rename_new(source: Path, target: Path) -> None:
    """Never over the target: that raises `FileExistsError`."""
    if os.name == "nt":
        source.rename(target)
    elif not _rename_with(_NO_REPLACE, source, target):
        try:
            os.link(source, target)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            # A drive without links: the nearest is to take the name first.
            os.close(_open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
            source.replace(target)
        else:
            source.unlink()


def unlink(path: Path) -> None:
    """A file that is already gone is no error."""
    path.unlink(missing_ok=True)


def rmdir(path: Path) -> None:
    path.rmdir()


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _rename_with(flag: int, source: Path, target: Path) -> bool:
    name = "renameatx_np" if sys.platform == "darwin" else "renameat2"
    if os.name == "nt" or (call := getattr(_libc(), name, None)) is None:
        return False
    if call(_HERE, bytes(source), _HERE, bytes(target), flag) == 0:
        return True
    if (code := ctypes.get_errno()) in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code), str(target))


def is_open_for_writing(path: Path) -> bool | None:
    """By any process. None where the system cannot tell: only Linux has leases."""
    if sys.platform != "linux":
        return None
    import fcntl

    with closing(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as descriptor:
        try:
            # An `open` during the lease signals its holder, and the usual SIGIO would kill us.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return True if error.errno == errno.EAGAIN else None
    return False


def make_folder(path: Path) -> None:
    """Create a folder and its missing parents, all closed to other users."""
    try:
        _mkdir(path)
    except FileNotFoundError:
        make_folder(path.parent)
        _mkdir(path)


def remove_tree(folder: Path) -> None:
    """Remove a folder and all that is in it. Links are not followed."""
    if folder.is_symlink() or not folder.is_dir():
        unlink(folder)
        return
    for path in sorted(folder.iterdir()):
        remove_tree(path)
    rmdir(folder)


def open_private(path: Path, flags: int) -> int:
    """A descriptor for a file that, if new, only its owner can read. Its folder is made too."""
    try:
        return _open(path, flags | os.O_CREAT)
    except FileNotFoundError:
        make_folder(path.parent)
        return _open(path, flags | os.O_CREAT)


@contextmanager
def closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def write(descriptor: int, data: bytes) -> None:
    unwritten = memoryview(data)
    while unwritten:
        unwritten = unwritten[_write(descriptor, unwritten) :]


def append(path: Path, data: bytes) -> None:
    """Add all of `data` or none of it. The caller holds whatever lock guards the file."""
    with closing(open_private(path, os.O_WRONLY | os.O_APPEND)) as descriptor:
        start = os.fstat(descriptor).st_size
        try:
            write(descriptor, data)
        except OSError:
            truncate(descriptor, start)
            raise


def temporary(path: Path) -> Path:
    return path.with_name(f".{path.name}.tmp")


def replace(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Swap in new contents at once. The caller holds whatever lock guards the file.

    The temporary name is fixed, so that what a crash leaves behind is overwritten by the next
    write instead of keeping text that is later forgotten.
    """
    staged = temporary(path)
    try:
        with closing(open_private(staged, os.O_WRONLY | os.O_TRUNC)) as descriptor:
            write(descriptor, data)
            if durable:
                fsync(descriptor)
        rename(staged, path)
    except OSError:
        unlink(staged)
        raise
    if durable:
        sync(path.parent)


def sync(path: Path) -> None:
    """Force a file, or a folder's list of names, onto the disk."""
    if os.name == "nt" and path.is_dir():
        return
    with closing(_open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)) as descriptor:
        fsync(descriptor)


def sync_names(*folders: Path) -> None:
    """So that what was made, replaced or removed in these folders stays so in a power cut.

    A folder that is gone was itself removed from the nearest one that is not.
    """
    nearest = (next(filter(Path.is_dir, (f, *f.parents)), f) for f in dict.fromkeys(folders))
    for folder in dict.fromkeys(nearest):
        if os.access(folder, os.R_OK | os.W_OK):  # Or we changed nothing in it.
            sync(folder)


@contextmanager
def lock(path: Path, wait: float) -> Iterator[None]:
    """A lock against other threads and processes. Entering raises `TimeoutError` after `wait`."""
    with ExitStack() as held:
        if not _flock(path, wait, held):
            from filelock import FileLock

            make_folder(path.parent)
            held.enter_context(FileLock(path, wait, 0o600, False, poll_interval=_LOCK_POLL))
        yield


def _flock(path: Path, wait: float, held: ExitStack) -> bool:
    """What `FileLock` does, in a tenth of the time. False where the system cannot."""
    if sys.platform == "win32":
        return False
    import fcntl

    opening = partial(os.open, path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        descriptor = opening()
    except FileNotFoundError:
        make_folder(path.parent)
        descriptor = opening()
    held.callback(os.close, descriptor)
    _locking.add(descriptor)
    held.callback(_locking.discard, descriptor)
    until = time.perf_counter() + wait
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            if time.perf_counter() >= until:
                raise TimeoutError(f"The file lock '{path}' could not be acquired.") from None
            time.sleep(_LOCK_POLL)
        except OSError:
            return False
        else:
            held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            return True


def _leave_locks_to_the_parent() -> None:
    """A forked child's copies would keep them held after the parent has died."""
    for descriptor in _locking:
        with closing(os.open(os.devnull, os.O_RDONLY)) as nothing:
            os.dup2(nothing, descriptor, inheritable=False)


_locking: set[int] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_locks_to_the_parent)


def stamp(path: Path | str) -> Stamp:
    """A value that changes when the file does; None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a `Path` costs more to make than this call does)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def folder_size(folder: Path) -> int:
    """The bytes of all files below a folder, which others may be changing."""
    stamps = (stamp(Path(root, name)) for root, _, names in os.walk(folder) for name in names)
    return sum(found[1] for found in stamps if found)


def load(path: Path, kind: type[T]) -> T | None:
    """A JSON file of ours that can be done without. None if it is missing or unusable."""
    try:
        return json.decode(path.read_bytes(), type=kind)
    except (OSError, MsgspecError, ValueError, RecursionError):
        return None


def not_unicode(path: Path) -> str:
    return f"{path} is not valid UTF-8 or UTF-16. Open it in an editor and save it as UTF-8."


def read_text(path: Path, limit: int = -1, *, strict: bool = False) -> str:
    """Up to `limit` bytes of a file that a person saved, in any form of Unicode.

    Other bytes are not guessed at. They are replaced, with a warning, or refused if `strict`.
    """
    with path.open("rb") as file:
        data = file.read(limit)
    decoder = codecs.getincrementaldecoder(detect_encoding(data))("strict" if strict else "replace")
    try:
        # Not `final`, because the limit may have cut a character in two.
        text = decoder.decode(data, final=len(data) != limit)
    except UnicodeDecodeError:
        raise InvalidInput(not_unicode(path)) from None
    if not strict and text.count("\ufffd") > data.count("\ufffd".encode()) and "\0" not in text:
        log.warning("Some characters could not be read: %s", not_unicode(path))
    return text.replace("\r\n", "\n").replace("\r", "\n")
