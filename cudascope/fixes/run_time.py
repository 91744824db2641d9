"""Finds the sources that a program may compile as it runs, where an include has no folder."""

import posixpath
from contextlib import suppress

from cudascope.fixes.workbench import Workbench
from cudascope.program.files import File
from cudascope.sources.read import UnreadableError

_COMPILERS = (
    "nvrtcCreateProgram", "compileFileToCUBIN", "compileFileToPTX", "jitify", "jitify2",
)  # fmt: skip
_PYTHON_COMPILERS = ("RawModule", "RawKernel", "SourceModule", "load_inline", "nvrtc")


def compiled_at_run_time(bench: Workbench) -> dict[File, str]:
    """Each such file and its headers, with the path of the file that names it."""
    program = bench.program
    in_cpp = {symbol.file for symbol in program.mentions.among(_COMPILERS)}
    found: dict[File, str] = {}
    for loader in (f for f in program.files if f in in_cpp or f.unit.language == "python"):
        with suppress(UnreadableError):
            text = bench.text(loader.path)
            if loader in in_cpp or any(word in text for word in _PYTHON_COMPILERS):
                named = (f for f in program.files if f.has_cuda and _is_named(f, loader, text))
                read = program.includes.closure(named)
                found |= {file: loader.path for file in program.files if read & file.bit}
    return found


def _is_named(file: File, loader: File, text: str) -> bool:
    name = posixpath.basename(file.path)
    included = sum(posixpath.basename(each.path) == name for each in loader.unit.includes)
    return text.count(f'{name}"') + text.count(f"{name}'") > included
