"""Indexes one Makefile."""

import re
from collections import defaultdict
from collections.abc import Iterator

from cudascope.frontend.build.choices import Clause, choice_notes, inherited_notes
from cudascope.frontend.build.make_steps import CONDITION, make_steps
from cudascope.frontend.build.words import (
    MENTIONS,
    build_notes,
    build_unit,
    compiler_notes,
    is_for_nvcc,
    link_note,
    option_notes,
)
from cudascope.model import limits
from cudascope.model.index import Note, Unit

_COMMENT = re.compile(r"(?<![\\$])#(?>[^\n\\]++|\\.|\\\Z)*+", re.DOTALL)
_STATEMENT = re.compile(r"(?>[^\n\\]++|\\.)++", re.DOTALL)
_PROSE = re.compile(
    r"""\$[({](?:info|warning|error)\s(?>[^\n\\]|\\.)*+"""
    r"""|(?<![\w(])(?:echo|printf)\s(?>"[^"\n]*+"|'[^'\n]*+'|[^;&|\n])*+""",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"\s*+(?:(?:export|override)\s++)?([\w.]++)\s*+[:+?!]{0,2}=")
_NAMED_ARCHITECTURES = re.compile(r"(?i)(?:(?:cuda|gpu|sm|nv\w*)_?arch\w*|sms?|\w*compute_cap\w*)")
_NUMBERS = re.compile(r"\s*+\d\.?\d{1,2}[af]?\b")
_NAME = re.compile(r"(?<!\S)[\w-]++(?!\S)")


def index_make(source: str, language: str) -> Unit:
    code = _COMMENT.sub(_blank, source)
    steps = make_steps(_STATEMENT.findall(code)) if len(code) <= limits.DEFINITION_CHARS else ()
    if not MENTIONS.search(source):
        return build_unit(source, language, (), steps)
    comments = [m for m in _COMMENT.finditer(source) if "cudascope:" in m[0]]
    text = _PROSE.sub(_blank, code)
    notes = [Note("comment", match[0], *match.span()) for match in comments]
    guards = list(_choices(code))
    parts: dict[str, list[tuple[int, int]]] = defaultdict(list)
    uses_nvcc = any(compiler_notes(text, 0))
    for statement in _STATEMENT.finditer(text):
        if not CONDITION.match(statement[0]):
            found = list(_statement(statement[0], statement.start(), uses_nvcc))
            notes += found
            if found and (assigned := _ASSIGNMENT.match(statement[0])):
                parts[assigned[1]].append(statement.span())
    notes += (*guards, *inherited_notes(text, parts, guards), *build_notes(text))
    return build_unit(source, language, notes, steps)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _statement(text: str, at: int, uses_nvcc: bool) -> Iterator[Note]:
    assigned = _ASSIGNMENT.match(text)
    name, start = (assigned[1], assigned.end()) if assigned else ("", 0)
    is_shared = uses_nvcc and name in ("CFLAGS", "CXXFLAGS", "FLAGS")
    yield from option_notes(text, at, is_shared or is_for_nvcc(text))
    if assigned or text.startswith("\t"):
        yield from compiler_notes(text[start:], at + start)
    if _NAMED_ARCHITECTURES.fullmatch(name) and (numbers := _NUMBERS.match(text, start)):
        yield Note("architectures", name, at + start - len(name), at + numbers.end())
    if "LIB" in name.upper():
        # A list of bare names, which a later rule gives their `-l`.
        for word in _NAME.finditer(text, start):
            if not word[0].startswith("-"):
                yield from link_note(word[0], at + word.start(), at + word.end())


def _choices(code: str) -> Iterator[Note]:
    open_ifs: list[list[Clause]] = []
    for statement in _STATEMENT.finditer(code):
        line = CONDITION.match(statement[0])
        if not line or not any(line.groups()):
            continue
        otherwise, test, closes = line.groups()
        if (otherwise or closes) and open_ifs:
            last = open_ifs[-1][-1]
            refuses = code[last.at : statement.start()].lstrip().startswith("$(error")
            open_ifs[-1][-1] = Clause(last.test, last.at, statement.start(), refuses)
        if closes:
            yield from choice_notes(open_ifs.pop()) if open_ifs else ()
            continue
        if not otherwise or not open_ifs:
            open_ifs.append([])
        open_ifs[-1].append(Clause(test or "", statement.end(), len(code)))
