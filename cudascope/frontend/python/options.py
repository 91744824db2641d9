"""Finds what a setup.py, or any Python that compiles CUDA, asks of the compiler and the linker."""

import re
from collections.abc import Iterator

from cudascope.frontend.build.words import (
    build_notes,
    compiler_notes,
    is_for_nvcc,
    link_note,
    option_notes,
)
from cudascope.frontend.python.lexer import Lexed, Literal
from cudascope.model.grammars import grammar
from cudascope.model.index import Note

_HIPIFIER = re.compile(
    rf"(?<![\w.])(?:\w++\.)*?({'|'.join(grammar('build')['python']['hipifiers'])})\s*+\("
)
_OPTIONS = re.compile(r"\s*+(?:-|arch=|(?:\S*/)?nvcc\s|TORCH_CUDA_ARCH_LIST$)")
_SOURCE = re.compile(r"[^\s]*\.(?:cu|cpp|cc)")
#: A statement that does one of these reads an option, or talks about it.
_NOT_PASSED = re.compile(
    r"\b(?:add_argument|add_option|option|print|warn\w*|info|debug|startswith|remove|getenv)\s*\("
    r"|^(?:raise|assert|if|elif)\b|\b(?:environ\.get|re\.\w+)\("
)
_LIBRARIES = re.compile(r"(?i)\b\w*lib(?:rarie)?s\b(?:\s*\+?=|\.(?:append|extend)\()\s*[\[(]?")
_EXTENDED = re.compile(r"\s*+([\w.]+?)(?:\s*+\+?=(?!=)|\.(?:append|extend|insert)\()")
_FOR_NVCC = re.compile(r"""["']nvcc["']\s*+(?::|\]\s*+\+?=)([^,}\n]{1,200})""")
_ROCM = re.compile(r"\bversion\.hip\b|\bIS_HIP_EXTENSION\b|\b(?:ROCM|HIP)_HOME\b")


def option_notes_of(lexed: Lexed) -> Iterator[Note]:
    hipifiers = list(_hipifiers(lexed))
    yield from hipifiers
    for_nvcc: dict[int, bool] = {}
    # A list that ends up as nvcc's options may be built up a line at a time.
    lists = {name for m in _FOR_NVCC.finditer(lexed.source) for name in re.findall(r"[\w.]+", m[1])}
    found = False
    is_setup = bool(hipifiers) or lexed.imports_from("setuptools", "distutils")
    for literal in lexed.literals():
        body = literal.body
        if hipifiers and _SOURCE.fullmatch(body):
            pattern = re.sub(r"\{[^}]*\}|%s|^(?=\.\w+$)", "*", body)
            yield Note("source", pattern, literal.at, literal.end)
        is_architecture = is_setup and body.startswith(("sm_", "compute_"))
        if not (is_architecture or _OPTIONS.match(body)) or len(body) > 2000:
            continue
        index = lexed.line_at(literal.at)
        line = lexed.lines[index]
        if _NOT_PASSED.search(lexed.masked[line.at : min(literal.at, line.at + 2000)]):
            continue
        if index not in for_nvcc:
            statement = lexed.source[line.at : line.end]
            extended = _EXTENDED.match(statement)
            for_nvcc[index] = is_for_nvcc(statement) or bool(extended and extended[1] in lists)
        if not _is_passed_on(lexed, literal):
            for note in option_notes(body, literal.body_at, for_nvcc[index]):
                found = True
                yield note
            yield from compiler_notes(body, literal.body_at)
    yield from _libraries(lexed)
    if found or hipifiers:
        yield from build_notes(lexed.source)
        yield from [Note("builds", "hip", *m.span()) for m in _ROCM.finditer(lexed.masked)][:1]


def _is_passed_on(lexed: Lexed, literal: Literal) -> bool:
    before = lexed.source[max(literal.at - 60, 0) : literal.at]
    return bool(re.search(r"""["'](?:-X[a-z]+|--[a-z]+-options)["'],\s*$""", before))


def _hipifiers(lexed: Lexed) -> Iterator[Note]:
    if "cpp_extension" not in lexed.masked and "CUDAExtension" not in lexed.masked:
        return
    for call in _HIPIFIER.finditer(lexed.masked):
        spelled = lexed.qualified(lexed.masked[call.start() : call.end(1)])
        is_pytorch = spelled.startswith("torch.utils.cpp_extension.") or spelled == "CUDAExtension"
        if is_pytorch and not lexed.masked.endswith(("def ", "class "), 0, call.start()):
            yield Note("hipify", call[1], call.start(), call.end(1))


def _libraries(lexed: Lexed) -> Iterator[Note]:
    """Names in `libraries=[...]`."""
    for named in _LIBRARIES.finditer(lexed.masked) if "Extension" in lexed.masked else ():
        items = re.match(r'[\s",]*', lexed.masked[named.end() : named.end() + 4000])
        for literal in lexed.literals(named.end(), named.end() + len(items[0] if items else "")):
            yield from link_note(literal.body, literal.at, literal.end)
