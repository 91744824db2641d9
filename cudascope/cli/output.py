"""Where results and messages go."""

import os
import re
import shutil
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import TextIO

from cudascope.model.errors import CudascopeError
from cudascope.render.terminal.page import Screen

_WIDEST = 120
_OPEN_STREAM = re.compile(r"/dev/std(in|out|err)|/(dev|proc/self)/fd/\d+")


class ExitCode(IntEnum):
    GATE_FAILED = 1
    BAD_INPUT = 2
    BUG = 3
    INTERRUPTED = 130


def choose_format(
    given: str | None, output: Path | None, by_suffix: Mapping[str, str], default: str
) -> str:
    """`--format`, else what the `-o` file's extension implies."""
    return given or by_suffix.get(output.suffix.lower() if output else "", default)


def screen_for(output: Path | None) -> Screen:
    """Only a terminal changes the layout, so that files and pipes always get the same bytes."""
    if output is not None:
        return Screen()
    color = _wants_color(sys.stdout)
    if not sys.stdout.isatty():
        return Screen(color=color)
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "")
    unicode = sys.stdout.encoding.lower().startswith("utf") and locale not in ("C", "POSIX")
    return Screen(width, color, unicode)


def write(text: str | bytes, output: Path | None) -> None:
    """Write bytes or UTF-8 to stdout or to a file. If that fails, an old file stays whole."""
    data = text if isinstance(text, bytes) else text.encode(errors="backslashreplace")
    try:
        if output is None:
            _write_stream(sys.stdout, data)
        elif is_stream(output):
            with suppress(BrokenPipeError), output.open("ab") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(output)), data)
    except OSError as error:
        raise CudascopeError(f"can't write {output or 'the output'}: {error.strerror}") from None


def warn(first: str, *rest: str, label: str = "warning") -> None:
    """A message on stderr. Its lines may hold source text."""
    from cudascope.render.escape import log_safe, printable

    prefix = f"{label}: " if label else ""
    if prefix and _wants_color(sys.stderr):
        prefix = f"\x1b[1;{33 if label == 'warning' else 31}m{label}:\x1b[0m "
    lines = [prefix + printable(first), *(f"  {printable(line)}" for line in rest if line)]
    with suppress(OSError):
        _write_stream(sys.stderr, log_safe("\n".join(lines) + "\n").encode())


def _wants_color(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR"):
        return True
    if sys.platform == "win32" and not {"WT_SESSION", "TERM_PROGRAM"} & os.environ.keys():
        return False  # the old console prints escape sequences as they are
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _write_stream(stream: TextIO, data: bytes) -> None:
    """A reader that has gone, as with `| head`, is no error and doesn't change the exit code."""
    try:
        stream.flush()
        stream.buffer.write(data)
        stream.buffer.flush()
    except OSError as error:
        # Otherwise Python flushes again at exit, and reports that failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def is_stream(path: Path) -> bool:
    """Pipes and devices can't be replaced, and /dev/stdout may stand for a file that is open."""
    named = _OPEN_STREAM.fullmatch(path.as_posix()) is not None
    return named or (os.path.exists(path) and not path.is_file())  # noqa: PTH110  it never raises


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".cudascope-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            with suppress(FileNotFoundError):
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
