"""Finds nvcc's options, architectures and libraries in a piece of any build file.

The notes have the kinds `flag`, `architectures`, `toolchain`, `link` and `builds`.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from cudascope.frontend import lines
from cudascope.model.build import Step
from cudascope.model.grammars import grammar
from cudascope.model.index import Note, Unit

_DATA = grammar("build")
_NVCC = frozenset(_DATA["flags"]["nvcc"])
_AMBIGUOUS = frozenset(_DATA["flags"]["ambiguous"])
_ARCHITECTURE = re.compile(_DATA["patterns"]["architecture"])
_COMPILER = re.compile(_DATA["patterns"]["compiler"])
_LIBRARY = re.compile(_DATA["patterns"]["library"])
_BUILDS = {family: re.compile(pattern) for family, pattern in _DATA["builds"].items()}
_OPTION = re.compile(r"""(?<![^\s"';:,(=\[])(--?([A-Za-z][\w-]*+))(=[^\s"';>)\\]*+)?""")
_PASSES_ON = re.compile(r"--?(?:X[a-z]+|[a-z]+-options)")
_ARCHIVE = re.compile(r"\blib\w+\.(?:so|a)\b")
_NAMES_CUDA = re.compile(r"(?i)cuda|nvcc|nvflags|cuflags")

MENTIONS = re.compile(_DATA["patterns"]["mentions"])
_FINDINGS = ("flag", "architectures", "toolchain", "link", "package")


def is_for_nvcc(statement: str) -> bool:
    """Whether the options in a statement go to nvcc."""
    options = (match[2] for match in _OPTION.finditer(statement))
    is_named = _NAMES_CUDA.search(statement) and "cmake " not in statement.lower()
    return bool(is_named) or not _NVCC.isdisjoint(options)


def option_notes(text: str, at: int, for_nvcc: bool) -> Iterator[Note]:
    """`text` starts at the offset `at`."""
    passed_on = -1
    for match in _OPTION.finditer(text):
        name, start, end = match[2], at + match.start(), at + match.end()
        # What follows `-Xptxas` is an option of another tool.
        if not text[passed_on : match.start()].strip(" \t\"'=") and passed_on >= 0:
            passed_on = -1
            continue
        passed_on = match.end() if _PASSES_ON.fullmatch(match[0]) else -1
        if name in _NVCC or (for_nvcc and name.rstrip("0123456789") in _AMBIGUOUS):
            yield Note("flag", match[0].rstrip("=,"), start, end)
        elif match[1].startswith("-l"):
            yield from link_note(name[1:], start, end)
    for match in _ARCHIVE.finditer(text):
        yield from link_note(match[0][3:], at + match.start(), at + match.end())
    for match in _ARCHITECTURE.finditer(text):
        yield Note("architectures", match[0].rstrip("= \t"), at + match.start(), at + match.end())


def link_note(name: str, at: int, end: int) -> Iterator[Note]:
    if _LIBRARY.search(name):
        yield Note("link", name, at, end)


def compiler_notes(text: str, at: int) -> Iterator[Note]:
    for match in _COMPILER.finditer(text):
        yield Note("toolchain", "nvcc", at + match.start(), at + match.end())


def build_notes(text: str) -> Iterator[Note]:
    """The other toolchains that a whole file uses."""
    for family, pattern in _BUILDS.items():
        if match := pattern.search(text):
            yield Note("builds", family, *match.span())


def build_unit(
    source: str, language: str, notes: Iterable[Note], steps: tuple[Step, ...] = ()
) -> Unit:
    """Only the lines that concern CUDA are code to be moved."""
    starts, found = lines.line_starts(source), tuple(notes)
    noted = {bisect_right(starts, note.at) for note in found if note.kind in _FINDINGS}
    # A gap is reported only in a file that has to do with CUDA, as any that was read may.
    gaps = lines.pack(bisect_right(starts, note.at) for note in found if note.kind == "gap")
    return Unit(language, starts.tobytes(), len(noted), gaps, notes=found, steps=steps)
