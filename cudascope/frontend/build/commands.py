"""Reads the defines and include paths of a compile_commands.json."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from cudascope.model.grammars import grammar

_SYNTAX = grammar("build")["compile_commands"]
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:)?/")
_WINDOWS_PATH = re.compile(r'"?(?:[A-Za-z]:[\\/]|\\\\)')
_BACKSLASHES = re.compile(r'(\\+)([",]?)')
#: nvcc splits an option's value at commas that aren't quoted or escaped.
_LIST_ITEM = re.compile(r'(?:\\,|"[^"]*"|[^,])+')
_MAX_RESPONSE_FILES = 64


class Entry(msgspec.Struct):
    """Paths are as on the machine that wrote them."""

    file: str
    directory: str = ""
    command: str = ""
    arguments: list[str] = []

    def path(self, written: str) -> str:
        """A path in the command, made absolute and with forward slashes."""
        written = written.replace("\\", "/")
        base = "" if _ABSOLUTE.match(written) else self.directory.replace("\\", "/")
        return posixpath.normpath(posixpath.join(base, written))


class Command(NamedTuple):
    """A macro that is undefined has the value None. `headers` are included before the source."""

    file: str
    defines: dict[str, str | None]
    folders: list[str]
    headers: list[str]


_ENTRIES = msgspec.json.Decoder(list[Entry])


def read_entries(text: str) -> list[Entry]:
    """Raises ValueError, with the reason, for a text that is no compilation database."""
    try:
        return _ENTRIES.decode(text.encode(errors="replace"))
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error


def read_command(entry: Entry, response_file: Callable[[str], str]) -> Command:
    """`response_file` gives the text at a path. Raises ValueError for an unclosed quote."""
    is_windows = any(map(_WINDOWS_PATH.match, (entry.directory, entry.file, entry.command)))
    words = entry.arguments or _split(entry.command, is_windows)
    found = Command(entry.path(entry.file), {}, [], [])
    read: set[str] = set()

    def take(words: Sequence[str], compiler: str) -> None:
        for kind, value in _options(words, compiler):
            name, equals, text = value.partition("=")
            if kind == "response":
                if (path := entry.path(value)) not in read and len(read) < _MAX_RESPONSE_FILES:
                    read.add(path)
                    take(_split(response_file(path), is_windows), compiler)
            elif kind == "host":
                take(value.split(), "msvc" if is_windows else "gcc")
            elif kind == "folder":
                found.folders.append(entry.path(value))
            elif kind == "header":
                found.headers.append(value.replace("\\", "/"))
            elif name.isidentifier():
                found.defines[name] = (text if equals else "1") if kind == "define" else None

    take(words[1:], _compiler(words))
    return found


def _compiler(words: Sequence[str]) -> str:
    """Whose syntax a command has. A launcher such as ccache may come first."""
    for word in words[:3]:
        program = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
        if compiler := _SYNTAX["compilers"].get(program):
            return str(compiler)
    return "gcc"


def _split(command: str, is_windows: bool) -> list[str]:
    if not any(mark in command for mark in "\"'\\"):
        return command.split()
    lexer = shlex.shlex(_BACKSLASHES.sub(_unescape, command) if is_windows else command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.quotes = '"' if is_windows else lexer.quotes
    return list(lexer)


def _unescape(run: re.Match[str]) -> str:
    """On Windows a backslash escapes only before a quote. The others are doubled for shlex."""
    return run[0] if run[2] == '"' else run[1] * 2 + run[2]


def _pattern(compiler: str) -> tuple[re.Pattern[str], dict[str, str]]:
    tables = (_SYNTAX["options"]["gcc"], _SYNTAX["options"][compiler])
    kinds = {name: kind for table in tables for kind, names in table.items() for name in names}
    names = "|".join(map(re.escape, sorted(kinds, key=len, reverse=True)))
    return re.compile(f"({names})=?(.*)", re.DOTALL), kinds


_PATTERNS = {compiler: _pattern(compiler) for compiler in _SYNTAX["options"]}


def _options(words: Sequence[str], compiler: str) -> Iterator[tuple[str, str]]:
    """The kind and value of each option that matters."""
    pattern, kinds = _PATTERNS[compiler]
    rest = iter(words)
    for word in rest:
        option = pattern.fullmatch(word)
        if option is None:
            continue
        kind, value = kinds[option[1]], option[2] or next(rest, "")
        if kind != "other":
            items = _LIST_ITEM.findall(value) if compiler == "nvcc" else [value]
            yield from ((kind, i.replace("\\,", ",") if compiler == "nvcc" else i) for i in items)
