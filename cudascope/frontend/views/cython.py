"""Indexes a Cython file: its Python, its verbatim C, and its calls of CUDA's C APIs."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.frontend import lines
from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.cpp.lexer import blank_spans
from cudascope.frontend.cpp.parse import Parse
from cudascope.frontend.python.definitions import define
from cudascope.frontend.python.index import index_python
from cudascope.frontend.python.lexer import Lexed, Line
from cudascope.frontend.views.cpp import cpp_view
from cudascope.frontend.views.merge import View, merged
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import Definition, Include, Kind, Unit

_EXTERN = re.compile(r"cdef\s++extern\s++from\b")
_DECLARATION_BLOCK = re.compile(
    r"ctypedef\b|cp?def\s*+:|cp?def\s++(?:\w++\s++)?(?:struct|union|enum|cppclass)\b"
)
_CLASS = re.compile(r"cdef\s++(?:\w++\s++)?(class\s++\w++)")
_FUNCTION = re.compile(r"(?:c|cp)?def\s(?:[^=(]*?[\s*&])?(\w++)\s*+\(")
_VARIABLE = re.compile(r"(?:cdef\s[^=(]*?|DEF\s++)(\w++)\s*+=")
_C_ONLY = re.compile(r"(?:cdef|cpdef|cimport|include)\s|from\s++[\w.]++\s++cimport\b")
_TYPED_PARAMETER = re.compile(r"(?<=[(,])\s*+([\w.]++(?:\[[^\]]*+\])?[\s*&]++)+(?=\w)")
_CAST = re.compile(r"(?<![\w)\]<])<[A-Za-z_][\w\s.*?\[\]:]*+>")
_ADDRESS = re.compile(r"(?<=[(,=])(\s*+)&")
_API_CALL = re.compile(rf"\b(?:{'|'.join(grammar('cuda')['patterns']['c_api'])})\w*+(?=\s*+\()")


def index_cython(source: str, language: str) -> Unit:
    lexed = Lexed(source)
    casts = [cast.span() for cast in _CAST.finditer(lexed.masked)]
    plain = blank_spans(source, casts)
    text = list(plain)
    for address in _ADDRESS.finditer(blank_spans(lexed.masked, casts)):
        text[address.end() - 1] = " "
    views: list[View] = []
    includes: list[Include] = []
    #: The lines of C that each function holds, by the function's name and its offset.
    calls: dict[tuple[str, int], list[ir.Node]] = {}
    functions = [(-1, "__main__", 0)]
    index = 0
    while index < len(lexed.lines):
        line, end = lexed.lines[index], index + 1
        is_extern = _EXTERN.match(lexed.masked, line.at)
        if is_extern or _DECLARATION_BLOCK.match(lexed.masked, line.at):
            end = lexed.block_end(index)
            if is_extern:
                includes += _header(lexed, line)
                views += _verbatim(lexed, lexed.lines[index + 1 : end][:1])
            _put(text, line._replace(end=lexed.lines[end - 1].end), "pass")
        else:
            functions = [each for each in functions if each[0] < line.indent]
            if function := _FUNCTION.match(lexed.masked, line.at, line.end):
                functions.append((line.indent, function[1], function.start(1)))
            else:
                found = _api_calls(plain, lexed.masked, line)
                calls.setdefault(functions[-1][1:], []).extend(found)
            _as_python(text, lexed, line)
        index = end
    python = "".join(text)
    views = [View(0, python, index_python(python, "python")), *views]
    return merged(source, "python", [*views, _c_calls(source, calls, includes)])


def _put(text: list[str], line: Line, code: str) -> None:
    text[line.at : line.end] = code[: line.end - line.at].ljust(line.end - line.at)


def _as_python(text: list[str], lexed: Lexed, line: Line) -> None:
    """Takes the C types out of one logical line."""
    masked = lexed.masked
    function = _FUNCTION.match(masked, line.at, line.end)
    close = closing(masked[: line.end], function.end() - 1) if function else -1
    if named := _CLASS.match(masked, line.at, line.end):
        _put(text, line._replace(end=named.end()), named[1])
    elif function and close >= 0 and (colon := masked.find(":", close, line.end)) >= 0:
        _put(text, line._replace(end=function.start(1)), "def")
        for typed in _TYPED_PARAMETER.finditer(masked, function.end() - 1, close):
            text[typed.start() : typed.end()] = " " * len(typed[0])
        text[close + 1 : colon] = " " * (colon - close - 1)
    elif variable := _VARIABLE.match(masked, line.at, line.end):
        _put(text, line._replace(end=variable.end(1)), variable[1])
    elif _C_ONLY.match(masked, line.at, line.end):
        _put(text, line, "pass")


def _header(lexed: Lexed, line: Line) -> Iterator[Include]:
    for literal in list(lexed.literals(line.at, line.end))[:1]:
        yield Include(literal.body.strip("<>"), not literal.body.startswith("<"), line.at)


def _verbatim(lexed: Lexed, first: list[Line]) -> Iterator[View]:
    """A string that opens an `extern` block is copied into the generated C."""
    for line in first:
        for literal in lexed.literals(line.at, line.at + 2):
            yield cpp_view(literal.body_at, literal.body)


def _api_calls(plain: str, masked: str, line: Line) -> Iterator[ir.Node]:
    """Without its casts, a call of a C function is spelled as in C."""
    done = line.at
    for call in _API_CALL.finditer(masked, line.at, line.end):
        opening = masked.index("(", call.end())
        if call.start() >= done and (size := closing(masked[opening : line.end], 0)) >= 0:
            done = opening + size + 1
            yield from (
                Parse("void f(){", plain[call.start() : done], ";}", call.start()).body().items
            )


def _c_calls(
    source: str, calls: dict[tuple[str, int], list[ir.Node]], includes: list[Include]
) -> View:
    starts = lines.line_starts(source)
    definitions: list[Definition] = []
    for (name, at), items in calls.items():
        if items:
            code = ir.Code(ir.Block(at or items[0].at, items[-1].end, tuple(items)))
            definitions.append(define(Kind.FUNCTION, name, code.body.at, code, lines=len(items)))
    used = sorted({bisect_right(starts, item.at) for items in calls.values() for item in items})
    unit = Unit("python", starts.tobytes(), len(used), lines.pack(used), tuple(definitions))
    return View(0, source, replace(unit, includes=tuple(includes)))
