"""Reads the defines and include paths of a compile_commands.json."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec


class _Entry(msgspec.Struct):
    file: str
    directory: str = ""
    command: str = ""
    arguments: list[str] = []


class Command(NamedTuple):
    """Paths are as on the machine that wrote them, with forward slashes.

    A macro that the command undefines has the value None.
    """

    file: str
    defines: dict[str, str | None]
    folders: list[str]


_ENTRIES = msgspec.json.Decoder(list[_Entry])
_OPTION = re.compile(r"(-[DUI]|-isystem|-iquote|--(?:define|undefine)-macro|--include-path)=?(.*)")
_KINDS = {"-D": "define", "--define-macro": "define", "-U": "undef", "--undefine-macro": "undef"}
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:)?/")


def read_commands(text: str) -> list[Command]:
    """Raises ValueError, with the reason, for a text that is no compilation database."""
    try:
        entries = _ENTRIES.decode(text.encode(errors="replace"))
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error
    return [_command(entry) for entry in entries]


def _command(entry: _Entry) -> Command:
    def path(written: str) -> str:
        written = written.replace("\\", "/")
        base = "" if _ABSOLUTE.match(written) else entry.directory.replace("\\", "/")
        return posixpath.normpath(posixpath.join(base, written))

    found = Command(path(entry.file), {}, [])
    for option, value in _options(entry.arguments or _split(entry.command)):
        name, equals, text = value.partition("=")
        if option not in _KINDS:
            found.folders.append(path(value))
        elif name.isidentifier():
            is_defined = _KINDS[option] == "define"
            found.defines[name] = (text if equals else "1") if is_defined else None
    return found


def _split(command: str) -> list[str]:
    if not any(mark in command for mark in "\"'\\"):
        return command.split()
    is_windows = re.search(r"[A-Za-z]:\\", command)
    return shlex.split(command.replace("\\", "/") if is_windows else command)


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    rest = iter(words)
    for word in rest:
        if option := _OPTION.fullmatch(word):
            yield option[1], option[2] or next(rest, "")
