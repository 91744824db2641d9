"""Finds the sources that a program may compile as it runs, where an include has no folder."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from cudascope.fixes.workbench import Workbench
from cudascope.frontend.cpp.lexer import blank_spans, mask
from cudascope.program.files import File
from cudascope.sources.read import UnreadableError

_COMPILERS = (
    "nvrtcCreateProgram", "compileFileToCUBIN", "compileFileToPTX", "jitify", "jitify2",
)  # fmt: skip
_PYTHON_COMPILERS = re.compile(r"RawModule|RawKernel|SourceModule|load_inline|nvrtc")
_INCLUDE = re.compile(r"#[ \t]*include[^\n]*")
_FILE_NAME = re.compile(r"""(?<![\w.+-])[\w.+-]++(?=["'>\\])""")


def compiled_at_run_time(bench: Workbench) -> dict[File, str]:
    """Each such file and its headers, with the path of the file that names it in a string."""
    program = bench.program
    by_name: dict[str, list[File]] = {}
    for file in program.files:
        by_name.setdefault(posixpath.basename(file.path), []).append(file)
    found: dict[File, str] = {}
    for loader, text in _loaders(bench):
        names = set(_FILE_NAME.findall(text))
        if read := program.includes.closure(f for name in names for f in by_name.get(name, ())):
            found |= {file: loader.path for file in program.files if read & file.bit}
    return found


def _loaders(bench: Workbench) -> Iterator[tuple[File, str]]:
    """The files that may call a compiler, and their texts less their own includes."""
    program = bench.program
    callers = {symbol.file for symbol in program.mentions.among(_COMPILERS)}
    for file in program.files:
        is_python = file.unit.language == "python"
        with suppress(UnreadableError):
            if is_python and _PYTHON_COMPILERS.search(text := bench.text(file.path)):
                yield file, text
            elif file in callers and not is_python:
                text = bench.text(file.path)
                yield (
                    file,
                    blank_spans(text, [m.span() for m in _INCLUDE.finditer(mask(text).text)]),
                )
