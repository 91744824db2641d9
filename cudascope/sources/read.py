"""Reads one source file, or says why it can't be."""

import io
import os
import stat
from pathlib import Path

from cudascope.model import limits

#: Without O_NONBLOCK, opening a FIFO waits for a writer.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class UnreadableError(Exception):
    """The file is skipped; the message is the reason."""


def read_bytes(path: Path | str, limit: int = limits.FILE_BYTES) -> bytes:
    try:
        descriptor = os.open(path, _FLAGS)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError("it is not a regular file")
            if status.st_size > limit:
                raise UnreadableError(f"it is over the size limit of {limit >> 20} MiB")
            with io.FileIO(descriptor, closefd=False) as file:
                return file.readall()
        finally:
            os.close(descriptor)
    except OSError as error:
        raise UnreadableError(f"it can't be read: {error.strerror or error}") from error
