"""Replaces several files together: all of them, or none."""

import os
import shutil
import signal
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cudascope.model.errors import CudascopeError
from cudascope.model.fix import Change
from cudascope.sources.read import UnreadableError, read_bytes

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_NOTHING_CHANGED = "No file was changed."


def why_unwritable(path: Path, old: bytes | None) -> str:
    """Why a file that held `old`, or was absent, must be left alone; "" if it can be replaced."""
    try:
        if old is None and os.path.lexists(path):
            return "something else has its name"
        if old is not None:
            status = path.lstat()
            if stat.S_ISLNK(status.st_mode):
                return "it is a link"
            if read_bytes(path) != old:
                return "it changed after it was read"
            # The superuser may write anything, but the owner still marked this file.
            if not status.st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
                return "it is read-only"
            if status.st_nlink > 1:
                return "it has other hard links"
    except (OSError, UnreadableError):
        return "it can no longer be read"
    return "" if os.access(path.parent, os.W_OK | os.X_OK) else "its folder is read-only"


def write_all(changes: Sequence[Change]) -> None:
    """Every new text is on the disk before the first file is replaced, and so is every old one."""
    with _holding_signals() as stops, ExitStack() as cleanup:
        done: list[tuple[Path, Path | None]] = []
        try:
            staged = []
            for change in changes:
                path = change.path
                backup = None if change.old is None else _stage(path, change.old, cleanup)
                staged.append((path, _stage(path, change.new, cleanup), backup))
            for change in changes:
                if reason := why_unwritable(change.path, change.old):
                    raise CudascopeError(f"can't write {change.file}: {reason}", _NOTHING_CHANGED)
            for path, new, backup in staged:
                new.replace(path)
                done.append((path, backup))
            if stops:
                raise KeyboardInterrupt
        except BaseException as error:
            stuck = [str(file) for file, backup in reversed(done) if not _restore(file, backup)]
            if not isinstance(error, OSError):
                raise
            hint = f"These stay fixed: {', '.join(stuck)}." if stuck else _NOTHING_CHANGED
            raise CudascopeError(f"can't write {path}: {error.strerror}", hint) from None


def _stage(path: Path, data: bytes, cleanup: ExitStack) -> Path:
    """A file beside `path`, with its owner, mode and attributes, that can take its place."""
    temporary = path.with_name(f".cudascope-{os.urandom(6).hex()}.tmp")
    cleanup.callback(temporary.unlink, missing_ok=True)
    with temporary.open("xb") as file:
        if path.exists():
            status = path.stat()
            with suppress(OSError, AttributeError):
                os.chown(temporary, status.st_uid, status.st_gid)
            # Writing afterwards renews the time of change, which a build goes by.
            shutil.copystat(path, temporary)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return temporary


def _restore(path: Path, backup: Path | None) -> bool:
    try:
        if backup:
            backup.replace(path)
        else:
            path.unlink()
    except OSError:
        return False
    return True


@contextmanager
def _holding_signals() -> Iterator[list[int]]:
    """Holds back Ctrl-C and its kin until the block is over, and lists those that came."""
    held: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        each: signal.signal(each, lambda number, _: held.append(number))
        for each in (_STOPS if is_main else ())
    }
    try:
        yield held
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in held[:1]:
            signal.raise_signal(number)
