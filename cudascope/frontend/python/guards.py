"""Finds the Python that doesn't run on some platform, such as the `else` of a test for ROCm."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from cudascope.frontend.build.choices import Clause, choice_notes, inherited_notes, stances
from cudascope.frontend.python.lexer import Lexed, Line
from cudascope.model.index import Note

_HEAD = re.compile(r"(if|elif|else)\b([^:]*+)")
#: PyTorch calls ROCm `cuda` too, so only these tell the two apart.
_NVIDIA = re.compile(
    r"version\.cuda\b|is_cuda\(|(?i:nvidia)|CUDA_HOME|(?:USE|WITH|BUILD)_CUDA"
    r"|(?i:backend|target|platform)\w*\s*[=!]=\s*[\"']cuda"
)
_PLATFORM = re.compile(r"(?i)hip|rocm|sycl|xpu|nvidia|cuda|amd")
_INLINE = re.compile(r"if(?<!\wif)\b([^\n]{1,200}?)\belse\b")
_OTHER = re.compile(r"hip|rocm|version\.cuda|is_cuda\(")
_JOINER = re.compile(r"\b(?:and|or)\b")
_MAKES = re.compile(r"(\w++)\s*+(?:\+?=(?!=)|\.(?:append|extend)\()")
_FUNCTION = re.compile(r"def\s++(\w++)")
_OPENS, _CLOSES = "([{", ")]}"


def guard_notes(lexed: Lexed, edits: Iterable[int]) -> list[Note]:
    """`edits` are the offsets of what the guards may matter for."""
    guards = list(_guards(lexed))
    parts: dict[str, list[tuple[int, int]]] = defaultdict(list)
    lines = lexed.lines
    for index in sorted({lexed.line_at(at) for at in edits}) if guards else ():
        if made := _MAKES.match(lexed.masked, lines[index].at):
            parts[made[1]].append(lines[index][:2])
        while index and lines[index].indent:
            index -= 1
        if function := _FUNCTION.match(lexed.masked, lines[index].at):
            parts[function[1]] = [(lines[index].at, lines[lexed.block_end(index) - 1].end)]
    return [*guards, *inherited_notes(lexed.masked, parts, guards)]


def _guards(lexed: Lexed) -> Iterator[Note]:
    for index, line in enumerate(lexed.lines):
        head = _HEAD.match(lexed.masked, line.at, line.end)
        if head and head[1] == "if":
            yield from _statement(lexed, index)
        yield from _shortcuts(lexed, line)
        for choice in _INLINE.finditer(lexed.masked, line.at, line.end):
            test = _test(lexed.source[choice.start(1) : choice.end(1)])
            before = _operand(lexed.masked, range(choice.start() - 1, line.at - 1, -1), _CLOSES)
            after = _operand(lexed.masked, range(choice.end(), line.end), _OPENS)
            clauses = [Clause(test, before, choice.start()), Clause("", choice.end(), after + 1)]
            yield from choice_notes(clauses)


def _shortcuts(lexed: Lexed, line: Line) -> Iterator[Note]:
    """In `not is_hip() and test`, or `is_hip() or test`, the test doesn't decide for HIP."""
    text = lexed.source[line.at : line.end]
    if len(text) < 2000 and _OTHER.search(text.lower()):
        joiners = set(_JOINER.findall(lexed.text(line)))
        test = _test(re.sub(r"^[\w.]+\s*=(?!=)", "", text))
        if joiners == {"and"}:
            yield from choice_notes([Clause(test, line.at, line.end)])
        elif joiners == {"or"}:
            yield from choice_notes([Clause(test, line.at, line.at), Clause("", line.at, line.end)])


def _test(text: str) -> str:
    if not _PLATFORM.search(text):
        return "other"
    return text if _NVIDIA.search(text) else re.sub("(?i)cuda", "", text)


def _operand(masked: str, offsets: range, deeper: str) -> int:
    """Where one side of a conditional expression ends, read away from its test."""
    depth = 0
    for at in offsets[:20_000]:
        mark = masked[at]
        if mark in _OPENS + _CLOSES:
            depth += 1 if mark in deeper else -1
        if depth < 0 or (mark == "," and not depth):
            return at
    return offsets[-1] if offsets else offsets.start


def _statement(lexed: Lexed, index: int) -> Iterator[Note]:
    lines, first = lexed.lines, index
    clauses: list[Clause] = []
    leaves = False
    while index < len(lines) and lines[index].indent == lines[first].indent:
        head = _HEAD.match(lexed.masked, lines[index].at, lines[index].end)
        if not head or (head[1] == "if") != (index == first):
            break
        end = lexed.block_end(index)
        body = lexed.masked[head.end() + 1 : lines[end - 1].end].lstrip()
        test = _test(lexed.source[head.start(2) : head.end(2)]) if head[1] != "else" else ""
        clauses.append(Clause(test, head.start(), lines[end - 1].end, body.startswith("raise")))
        is_direct = end - 1 == index or lines[end - 1].indent == lines[index + 1].indent
        leaves = is_direct and "return" in lexed.text(lines[end - 1]).split()
        index = end
    if len(clauses) == 1 and leaves and stances(clauses[0].test):
        # What follows an early return is its `else`.
        while index < len(lines) and lines[index].indent >= lines[first].indent:
            index += 1
        clauses.append(Clause("", clauses[0].end, lines[index - 1].end))
    yield from choice_notes(clauses)
