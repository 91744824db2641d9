"""Indexes the code cells of a Jupyter notebook where they lie in its JSON."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.frontend import lines
from cudascope.frontend.build.requirements import install_notes
from cudascope.frontend.python.index import index_python
from cudascope.frontend.views.cpp import cpp_view
from cudascope.frontend.views.merge import View, merged
from cudascope.model.grammars import grammar
from cudascope.model.index import Note, Unit

_DATA = grammar("python")["notebook"]
_TOKEN = re.compile(r'"(?>[^"\\]++|\\.)*+"(\s*+:)?|[{}]', re.DOTALL)
_CELL_MAGIC = re.compile(r"\s*+%%(\w++)([^\n]*+)")
_LINE_MAGIC = re.compile(r"([ \t]*+)(?:[\w, ]++= *+)?(?:![^=]|%[a-z])")
_TIMED = re.compile(r"([ \t]*+)%time(?:it)?[ \t]++(?>-\w[ \t]*+\d*+[ \t]++)*+")
_CPP_FILE = re.compile(r"\.(?:cuh?|cc?|cpp|cxx|h|hpp)\b")
#: In a JSON string, what ends one line of the cell.
_SPELLED_LINE = re.compile(r"(?>[^\\]++|\\[^n])*+\\n|.++", re.DOTALL)


class _Line(NamedTuple):
    """A line of a cell, and the span of the file that spells it."""

    text: str
    at: int
    end: int


def index_notebook(source: str, language: str) -> Unit:
    try:
        json.loads(source)
    except (ValueError, RecursionError):
        gap = Note("gap", "this notebook is not valid JSON, which hides the rest of the file", 0, 1)
        return Unit("python", lines.line_starts(source).tobytes(), notes=(gap,))
    python: list[_Line] = []
    installs: list[Note] = []
    views = []
    for cell in _code_cells(source):
        first = next((i for i, line in enumerate(cell) if line.text.strip()), 0)
        magic = _CELL_MAGIC.match(cell[first].text)
        body = cell[first + 1 :] if magic else cell
        kind = _cell_language(magic[1], magic[2]) if magic else "python"
        if kind == "python":
            python += map(_without_magic, body)
            commands = (line for line in body if _LINE_MAGIC.match(line.text))
            installs += (note for line in commands for note in install_notes(line.text, line.at))
        elif kind == "cpp" and body:
            views.append(cpp_view(body[0].at, _laid_out(body, body[0].at)))
    text = _laid_out(python, 0)
    unit = index_python(text, "python")
    unit = replace(unit, notes=(*unit.notes, *installs))
    return merged(source, "python", [View(0, text, unit), *views])


def _code_cells(source: str) -> Iterator[list[_Line]]:
    """A JSON parser gives no offsets, so the strings are found by their keys."""
    depth, key, is_code = 0, "", False
    cell: list[_Line] = []
    for token in _TOKEN.finditer(source):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            if depth == 2:
                yield from [cell] if is_code and cell else ()
                cell, is_code = [], False
            depth -= 1
        elif depth == 2 and token[1]:
            key = token[0].rstrip(": \t\n")
        elif depth == 2 and key == '"cell_type"':
            is_code = token[0] == '"code"'
        elif depth == 2 and key == '"source"':
            for line in _SPELLED_LINE.finditer(source, token.start() + 1, token.end() - 1):
                text = json.loads(f'"{line[0]}"').encode(errors="replace").decode()
                cell.append(_Line(text.rstrip("\r\n"), *line.span()))


def _cell_language(magic: str, arguments: str) -> str:
    if magic in _DATA["writes"]:
        return "cpp" if _CPP_FILE.search(arguments) else "python" if ".py" in arguments else ""
    return "cpp" if magic in _DATA["cuda"] else "python" if magic in _DATA["python"] else ""


def _without_magic(line: _Line) -> _Line:
    """A shell command or a line magic becomes a comment."""
    if timed := _TIMED.match(line.text):
        return line._replace(text=timed[1] + line.text[timed.end() :])
    if magic := _LINE_MAGIC.match(line.text):
        return line._replace(text=f"{magic[1]}#{line.text[magic.end(1) + 1 :]}")
    return line


def _laid_out(cell_lines: list[_Line], start: int) -> str:
    """Each line begins where its spelling does, and is padded up to the next one."""
    parts = [" " * (cell_lines[0].at - start - 1) + "\n"] if cell_lines and not start else []
    for line, following in zip(cell_lines, [*cell_lines[1:], None], strict=False):
        size = (following.at if following else line.end + 1) - line.at
        if line.text.endswith("\\"):
            parts.append(line.text[:-1].ljust(size - 2) + "\\\n")
        else:
            # The padding, which may span a cell's whole output, gets a blank line of its own.
            parts.append(f"{line.text}\n".ljust(size - 1)[: size - 1] + "\n")
    return "".join(parts)
