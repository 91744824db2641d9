"""Reads the preprocessor's lines, and gives views of the code without them.

Every branch of an `#if` stays in view where its brackets balance. Where they don't, as when each
branch opens the same loop, each view takes one branch.
"""

import re
from dataclasses import dataclass, field

from cudascope.frontend.cpp.lexer import blank_spans, count_code_lines, with_strings
from cudascope.frontend.cpp.mentions import mentions
from cudascope.model import limits
from cudascope.model.index import Branch, Definition, Include, Kind, Note

_DIRECTIVE = re.compile(r"#[ \t\r]*+(\w*+)[^\n]*+")
_DEFINE = re.compile(r"\s*+([^\W\d]\w*+)(\([^)]*+\))?")
#: A request to unroll before a brace, an `if`, a declaration or an assignment.
_STRAY_UNROLL = re.compile(
    r"[ \t]++unroll\b[^\n\\]*+\s++(?:[{}]|if\b|(?!do\b)[a-z]\w*+(?:[ \t]*+[=\[.]|[ \t]++[a-z]))"
)
_INCLUDE = re.compile(r'[^"<\n]*+(?:"([^"\n]+)"|<([^>\n]+)>)')
_GUARD = re.compile(r"!\s*defined\s*\(?\s*(\w+)\s*\)?")
_NEVER = re.compile(r"[( ]*(?:0|false)[) ]*(?:&&[^|?]*)?")
_ALWAYS = re.compile(r"[( ]*(?:1|true)[) ]*")
_TESTS = {
    "if": "{}", "ifdef": "defined({})", "ifndef": "!defined({})", "else": "",
    "elif": "{}", "elifdef": "defined({})", "elifndef": "!defined({})",
}  # fmt: skip
_MAX_VIEWS = 4


@dataclass
class _Arm:
    """A branch being read. `braces` and `parens` are what its code leaves open."""

    index: int
    at: int
    body: int
    test: str
    parent: int
    previous: int
    dead: bool
    end: int = 0
    braces: int = 0
    parens: int = 0
    empty: bool = True
    error: bool = False


@dataclass
class Directives:
    views: list[str] = field(default_factory=list)
    macros: list[Definition] = field(default_factory=list)
    includes: list[Include] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    #: The spans of code under `#if 0`.
    dead: list[tuple[int, int]] = field(default_factory=list)


def read_directives(masked: str, source: str) -> Directives:
    return _Reader(masked, source).read()


class _Reader:
    def __init__(self, masked: str, source: str) -> None:
        self.text = masked
        self.source = source
        self.result = Directives()
        self.arms: list[_Arm] = []
        self.open: list[list[_Arm]] = []
        self.split: list[list[_Arm]] = []
        self.lines: list[tuple[int, int]] = []

    def read(self) -> Directives:
        text, done = self.text, 0
        for match in _DIRECTIVE.finditer(text):
            at = match.start()
            if text[text.rfind("\n", 0, at) + 1 : at].strip():
                continue
            self._count(done, at)
            self._directive(match)
            self.lines.append(match.span())
            done = match.end()
        self._count(done, len(text))
        if self.open:
            first = self.open[0][0]
            self.result.notes.append(Note("gap", "an #if is never closed", first.at, first.body))
        while self.open:
            self._close_group(len(text))
        self.result.branches = [
            Branch(a.at, a.end, a.test, a.parent, a.previous, a.body, a.empty, a.error)
            for a in self.arms
        ]
        self.result.views = self._views()
        return self.result

    def _count(self, start: int, end: int) -> None:
        if self.open and (code := self.text[start:end].strip()):
            arm = self.open[-1][-1]
            arm.braces += code.count("{") - code.count("}")
            arm.parens += code.count("(") - code.count(")")
            arm.empty = False

    def _directive(self, match: re.Match[str]) -> None:
        word, rest = match[1], self.text[match.end(1) : match.end()]
        arm = self.open[-1][-1] if self.open else None
        if word in _TESTS:
            self._branch(word, _TESTS[word].format(" ".join(rest.split())), match)
        elif word == "endif":
            if self.open:
                self._close_group(match.start())
        elif not (arm and arm.dead):
            if arm:
                arm.empty &= word in ("pragma", "warning")
                arm.error |= word == "error"
            if word == "define":
                self._define(match, arm)
            elif word == "undef":
                self.result.notes.append(Note("undef", rest.strip(), *match.span()))
            elif word == "pragma" and _STRAY_UNROLL.match(self.text, match.end(1)):
                self.result.notes.append(Note("unroll", "", *match.span()))
            elif word == "include" and (path := _INCLUDE.match(self.source, match.end(1))):
                name = (path[1] or path[2]).replace("\\", "/")
                self.result.includes.append(Include(name, bool(path[1]), match.start()))

    def _branch(self, word: str, test: str, match: re.Match[str]) -> None:
        if word.startswith("if"):
            if len(self.open) == limits.NESTING:
                reason = f"#if is nested over {limits.NESTING} deep; deeper ones all count"
                self.result.notes.append(Note("gap", reason, *match.span()))
            self.open.append([])
        elif self.open:
            self.open[-1][-1].end = match.start()
        else:
            return
        group = self.open[-1]
        parent = self.open[-2][-1] if len(self.open) > 1 else None
        dead = bool(
            (parent and parent.dead)
            or _NEVER.fullmatch(test)
            or (group and _ALWAYS.fullmatch(group[0].test))
        )
        outer, previous = parent.index if parent else -1, group[-1].index if group else -1
        group.append(_Arm(len(self.arms), *match.span(), test, outer, previous, dead))
        self.arms.append(group[-1])

    def _close_group(self, at: int) -> None:
        group = self.open.pop()
        group[-1].end = at
        self.result.dead += [(arm.at, arm.end) for arm in group if arm.dead]
        live = [arm for arm in group if not arm.dead]
        # One `extern "C" {` guard always pairs with another, so both can stay.
        uncertain = len(live) > 1 or any(_is_choice(arm.test) for arm in live)
        if uncertain and any(arm.braces or arm.parens for arm in live):
            self.split.append(live)
            live = live[:1]
        if self.open:
            parent = self.open[-1][-1]
            parent.braces += sum(arm.braces for arm in live)
            parent.parens += sum(arm.parens for arm in live)
            parent.empty &= all(arm.empty for arm in group)

    def _define(self, match: re.Match[str], arm: _Arm | None) -> None:
        found = _DEFINE.match(self.text, match.end(1), match.end())
        if not found:
            return
        name, start = found[1], found.end()
        body = self.text[start : match.end()].rstrip()
        if arm and not body and self._is_guard(arm, name, match.start()):
            arm.test = "1"
        if len(body) > limits.DEFINITION_CHARS:
            reason = f"the macro {name} is over the size limit"
            self.result.notes.append(Note("gap", reason, *found.span(1)))
            return
        self.result.macros.append(
            Definition(
                Kind.MACRO, name, "", found.start(1), start, start + len(body),
                header="".join((found[2] or "").split()),
                mentions=mentions(body),
                text=with_strings(body, self.source, start),
                lines=count_code_lines(body) or 1,
            )
        )  # fmt: skip

    def _is_guard(self, arm: _Arm, name: str, at: int) -> bool:
        guard = _GUARD.fullmatch(arm.test)
        is_first = arm.index == 0 and not self.text[arm.body : at].strip()
        return bool(guard and guard[1] == name and is_first and not self.text[: arm.at].strip())

    def _views(self) -> list[str]:
        common = blank_spans(self.text, self.lines + self.result.dead)
        if not self.split:
            return [common]
        count = min(max(2, *map(len, self.split)), _MAX_VIEWS)
        for group in self.split:
            if len(group) > _MAX_VIEWS:
                arm = group[_MAX_VIEWS - 1]
                reason = "too many #if branches split the same brackets"
                self.result.notes.append(Note("gap", reason, arm.at, arm.body))
        return [blank_spans(common, self._hidden(view)) for view in range(count)]

    def _hidden(self, view: int) -> list[tuple[int, int]]:
        return [
            (arm.at, arm.end)
            for group in self.split
            for position, arm in enumerate(group)
            if position != _chosen(group, view)
        ]


def _is_choice(test: str) -> bool:
    return bool(test) and "__cplusplus" not in test and not _ALWAYS.fullmatch(test)


def _chosen(group: list[_Arm], view: int) -> int:
    """View 0 takes tests as true and view 1 as false, so `#ifdef X` and `#ifndef X` agree."""
    if view > 1:
        return min(view - 1, len(group) - 1)
    if group[0].test.startswith("!") == bool(view):
        return 0
    return len(group) - 1 if len(group) > 1 else -1
