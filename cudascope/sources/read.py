"""Reads one source file, or says why it can't be."""

import io
import os
import stat
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from cudascope.model import limits

#: Without O_NONBLOCK, opening a FIFO waits for a writer.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_REFUSED: ContextVar[tuple[tuple[os.stat_result, Exception], ...]] = ContextVar("_", default=())


class UnreadableError(Exception):
    """The file is skipped; the message is the reason."""


@contextmanager
def refusing(errors: Mapping[Path, Exception]) -> Iterator[None]:
    """Within this block, reading one of these files, by any name, raises its error."""
    refused = []
    for path, error in errors.items():
        with suppress(OSError):
            if (status := path.stat()).st_ino:  # a file system that has no inodes gives 0
                refused.append((status, error))
    token = _REFUSED.set(tuple(refused))
    try:
        yield
    finally:
        _REFUSED.reset(token)


def read_bytes(path: Path | str, limit: int = limits.FILE_BYTES) -> bytes:
    with _opened(path) as (file, status):
        _refuse(status)
        if status.st_size > limit:
            raise UnreadableError(f"it is over the size limit of {limit >> 20} MiB")
        return file.readall()


def read_pieces(path: Path | str, size: int) -> Generator[bytes]:
    """A file of any length, `size` bytes at a time, for a look at what it is."""
    with _opened(path) as (file, status):
        while piece := file.read(min(size, status.st_size)):
            yield piece


def check_refused(path: Path) -> None:
    """For an input that was read some other way than by `read_bytes`: see `refusing`."""
    with _opened(path) as (_, status):
        _refuse(status)


def _refuse(status: os.stat_result) -> None:
    for refused, reason in _REFUSED.get():
        if os.path.samestat(status, refused):
            raise reason


@contextmanager
def _opened(path: Path | str) -> Iterator[tuple[io.FileIO, os.stat_result]]:
    """A regular file, and its status."""
    try:
        descriptor = os.open(path, _FLAGS)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError("it is not a regular file")
            with io.FileIO(descriptor, closefd=False) as file:
                yield file, status
        finally:
            os.close(descriptor)
    except OSError as error:
        raise UnreadableError(f"it can't be read: {error.strerror or error}") from error
