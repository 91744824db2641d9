"""Finds comparisons of a device's compute capability, by following it through names.

Only the lines that mention it are parsed. The notes have the kind `capability`,
`capability-check` where the test only refuses to run, or `capability-dispatch` where it picks
kernels. Their value is the major version that it is compared with, or "".
"""

import re
from dataclasses import dataclass, field

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from cudascope.frontend.python.dispatch import picks_kernels
from cudascope.frontend.python.lexer import Lexed, Line
from cudascope.frontend.python.refusals import only_refuses
from cudascope.frontend.python.syntax import children, is_too_large, last_name
from cudascope.model.grammars import grammar
from cudascope.model.index import Note

_CAPABILITY = re.compile(grammar("python")["patterns"]["capability"])
_PROPERTIES = re.compile(grammar("python")["patterns"]["properties"])
_WORD = re.compile(r"\w+")
_DEF = re.compile(r"(?:async\s+)?def\s+(\w+)")
_MATTERS = re.compile(r"[=<>]|\b(?:in|return)\b")
_CONVERSIONS = frozenset({"int", "float", "str", "tuple", "list", "min", "max", "map", "join"})
_MAX_LINE_CHARS = 4000
#: What an expression may hold.
_NOTHING, _OWNER, _VALUE = range(3)


@dataclass
class _Function:
    name: str
    indent: int
    names: dict[str, int] = field(default_factory=dict)


def capability_notes(lexed: Lexed) -> list[Note]:
    reader = _Reader(lexed)
    known = -1
    # A function that returns the capability may be defined after its use.
    for _ in range(3):
        if known < (known := len(reader.lasting)):
            reader.read()
    return sorted(reader.notes.values(), key=lambda note: note.at)


class _Reader:
    def __init__(self, lexed: Lexed) -> None:
        self._lexed = lexed
        #: Globals, attributes and functions that hold or return it.
        self.lasting: dict[str, int] = {}
        self.notes: dict[int, Note] = {}
        self._functions: list[_Function] = []
        self._trees: dict[Line, MetadataWrapper | None] = {}

    def read(self) -> None:
        self._functions = []
        for line in self._lexed.lines:
            text = self._lexed.text(line)
            while self._functions and self._functions[-1].indent >= line.indent:
                self._functions.pop()
            if function := _DEF.match(text):
                self._functions.append(_Function(function[1], line.indent))
            elif len(text) < _MAX_LINE_CHARS and self._mentions(line) and _MATTERS.search(text):
                self._statement(line)

    def _mentions(self, line: Line) -> bool:
        masked = self._lexed.text(line)
        # The fields of an f-string are code.
        text = self._lexed.source[line.at : line.end] if 'f"' in masked else masked
        if "apab" in text or "APAB" in text or "roperties" in text:
            return True
        local = self._functions[-1].names if self._functions else {}
        return bool(local or self.lasting) and any(
            word in local or word in self.lasting for word in _WORD.findall(text)
        )

    def _parse(self, line: Line) -> MetadataWrapper | None:
        masked, text = self._lexed.text(line).rstrip(), self._lexed.source[line.at : line.end]
        text = re.sub(r"^elif\b", "if  ", re.sub(r"^@", "+", text))
        if is_too_large(masked, [masked]):
            return None
        try:
            module = cst.parse_module(text + "\n pass\n" * masked.endswith(":") + "\n")
        except (cst.ParserSyntaxError, cst.CSTValidationError):
            return None
        return MetadataWrapper(module, unsafe_skip_copy=True)

    def _statement(self, line: Line) -> None:
        if line not in self._trees:
            self._trees[line] = self._parse(line)
        tree = self._trees[line]
        stack: list[cst.CSTNode] = [tree.module] if tree else []
        while stack and tree:
            node = stack.pop()
            stack += children(node)
            if isinstance(node, cst.Assign):
                for target in node.targets:
                    self._bind(target.target, node.value)
            elif isinstance(node, cst.AnnAssign | cst.NamedExpr) and node.value:
                self._bind(node.target, node.value)
            elif isinstance(node, cst.Return) and node.value and self._functions:
                if held := self._holds(node.value):
                    self.lasting[self._functions[-1].name] = held
            elif isinstance(node, cst.Comparison):
                self._compare(node, tree, line)

    def _bind(self, target: cst.CSTNode, value: cst.CSTNode) -> None:
        if isinstance(target, cst.Tuple | cst.List) and target.elements:
            # The minor version alone tells nothing, and is tested beside the major one.
            first = (
                value.elements[0].value
                if isinstance(value, cst.Tuple) and value.elements
                else value
            )
            self._bind(target.elements[0].value, first)
        elif (held := self._holds(value)) and (name := last_name(target)):
            is_local = self._functions and isinstance(target, cst.Name)
            (self._functions[-1].names if is_local else self.lasting)[name] = held

    def _holds(self, node: cst.CSTNode) -> int:
        match node:
            case cst.Name(value=name):
                local = self._functions[-1].names if self._functions else {}
                return local.get(name) or self.lasting.get(name, _NOTHING)
            case cst.Attribute(value=base, attr=cst.Name(value=name)):
                is_major = name == "major" and self._holds(base)
                is_own = last_name(base) in ("self", "cls", "args", "options", "config")
                if is_major or (_CAPABILITY.fullmatch(name) and not is_own):
                    return _VALUE
                return self.lasting.get(name, _NOTHING) if is_own else _NOTHING
            case cst.Call():
                return self._result(node)
            case cst.Subscript(
                value=base, slice=[cst.SubscriptElement(slice=cst.Index(value=key))]
            ):
                held, written = self._holds(base), getattr(key, "value", "")
                is_major = held == _OWNER and str(written)[1:-1] == "major"
                return _VALUE if is_major or (held == _VALUE and written != "1") else _NOTHING
            case cst.Comparison() | cst.BooleanOperation() | cst.UnaryOperation() | cst.Dict():
                return _NOTHING
            case cst.IfExp():
                return max(self._holds(node.body), self._holds(node.orelse))
        return _VALUE if _VALUE in map(self._holds, children(node)) else _NOTHING

    def _result(self, call: cst.Call) -> int:
        name = last_name(call.func)
        if _CAPABILITY.fullmatch(name) or any(
            _CAPABILITY.fullmatch(last_name(a.value)) and last_name(a.value).isupper()
            for a in call.args
        ):
            return _VALUE
        if _PROPERTIES.fullmatch(name):
            return _OWNER
        if name in _CONVERSIONS or name == "format":
            return max((self._holds(arg.value) for arg in call.args), default=_NOTHING)
        return self.lasting.get(name, _NOTHING)

    def _compare(self, node: cst.Comparison, tree: MetadataWrapper, line: Line) -> None:
        sides = [node.left, *(link.comparator for link in node.comparisons)]
        others = [side for side in sides if self._holds(side) != _VALUE]
        if len(others) in (0, len(sides)) or last_name(others[0]) == "None":
            return
        where = tree.resolve(PositionProvider)[node]
        rows = self._lexed.source[line.at : line.end].split("\n")
        at, end = (
            line.at + sum(len(row) + 1 for row in rows[: place.line - 1]) + place.column
            for place in (where.start, where.end)
        )
        bounds = [_major(other) for other in others]
        bound = "" if None in bounds else str(max(each or 0 for each in bounds))
        function = self._functions[-1].name if self._functions else ""
        kind = "capability"
        if only_refuses(self._lexed, line, function):
            kind = "capability-check"
        elif picks_kernels(self._lexed, line, function):
            kind = "capability-dispatch"
        self.notes[at] = Note(kind, bound, at, end)


def _major(node: cst.CSTNode) -> int | None:
    """The major version in 8, 80, 8.6, "86" or (8, 6). In a list of versions, the highest."""
    if isinstance(node, cst.Tuple | cst.List | cst.Set) and node.elements:
        is_pair = isinstance(node, cst.Tuple) and isinstance(node.elements[0].value, cst.Integer)
        found = [_major(each.value) for each in node.elements[: 1 if is_pair else None]]
        return None if None in found else max(each or 0 for each in found)
    is_literal = isinstance(node, cst.Integer | cst.Float | cst.SimpleString)
    digits = re.search(r"\d{1,4}", str(getattr(node, "value", ""))) if is_literal else None
    number = int(digits[0]) if digits else None
    return number and (number if number < 20 else number // 10 if number < 130 else number // 100)
