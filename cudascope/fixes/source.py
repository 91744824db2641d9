"""One file's text as it was analysed, and the edits that can be made in it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from cudascope.frontend.cpp.lexer import mask
from cudascope.model.fix import Edit
from cudascope.program.files import File

#: At one offset, closing brackets come first, then plain insertions, then opening brackets.
_FAR = 1 << 40
_LINE_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?:line[ \t]+)?(\d+)\b", re.MULTILINE)


class NoFixError(Exception):
    """A root cause has to be fixed by hand. The message says why, if there is more to say."""


class Source:
    """Offsets are those of the IR. In HIP they count CUDA's names, and edits count the file's own.

    With `keeps_lines`, no edit moves the number that the compiler gives a line.
    """

    def __init__(self, file: File, written: str, keeps_lines: bool) -> None:
        self.file = file
        self._keeps_lines = keeps_lines
        pieces: list[str] = []
        done = 0
        for each in file.unit.respellings:
            start = file.in_source(each.at)
            pieces += (written[done:start], each.name)
            done = start + len(each.spelling)
        self._written = written
        self.text = "".join(pieces) + written[done:]

    @cached_property
    def code(self) -> str:
        """The text without its comments and strings. Each line feed ends a logical line."""
        return mask(self.text).text

    def written(self, start: int, end: int) -> str:
        """A range in the file's own spelling."""
        return self._written[self._own(start) : self._own(end)]

    def replace(self, start: int, end: int, text: str, order: int = 0) -> Edit:
        return Edit(self.file.path, self._own(start), self._own(end), order, text)

    def insert(self, at: int, text: str) -> Edit:
        return self.replace(at, at, text)

    def wrap(
        self, start: int, end: int, before: str, after: str = ")", *, outer: bool = False
    ) -> list[Edit]:
        """Puts brackets around a range. An `outer` pair goes around any other on that range."""
        inside = self.code[start:end]
        if "\n" in inside and re.search(r"\n[ \t]*#", inside):
            raise NoFixError("a directive splits the expression")
        if inside.count("(") != inside.count(")"):
            raise NoFixError("the expression's brackets don't pair up")
        size = 2 * (end - start) + outer
        return [
            self.replace(start, start, before, _FAR - size),
            self.replace(end, end, after, size - _FAR),
        ]

    def line_start(self, at: int) -> int:
        return self.code.rfind("\n", 0, at) + 1

    def line_end(self, at: int) -> int:
        """The offset after the logical line, and after its line feed if it has one."""
        return self.code.find("\n", at) + 1 or len(self.code)

    def add_lines(self, at: int, lines: list[str], *, closes: bool = False) -> list[Edit]:
        """Whole lines, put where a line starts. Those that close a block go before any others."""
        text = "".join(f"{line}\n" for line in lines)
        order = -_FAR if closes else 0
        if at and self.text[at - 1] != "\n":
            return [self.replace(at, at, f"\n{text[:-1]}", order)]
        if not self._keeps_lines or at == len(self.text):
            return [self.replace(at, at, text, order)]
        for blank in (at, at - 1) if len(lines) == 1 else ():
            is_blank = blank >= 0 and self.code[blank] == "\n" == self.text[blank]
            if is_blank and self.line_start(blank) == blank:
                return [self.replace(blank, blank + 1, text)]
        return [self.replace(at, at, text, order), *self._renumbered(at)]

    def replace_lines(self, start: int, end: int, lines: list[str]) -> list[Edit]:
        """As `add_lines`, in place of some."""
        edit = self.replace(start, end - self.text.endswith("\n", 0, end), "\n".join(lines))
        return [edit, *self._renumbered(end)] if self._keeps_lines else [edit]

    def _renumbered(self, at: int) -> Iterator[Edit]:
        """A `#line` after lines that were added at an offset.

        The compiler counts the lines of a branch that it skips, but not its directives, so each
        way out of the branches around the offset gets one too.
        """
        starts, ways_out = {at}, set[int]()
        for branch in self.file.unit.branches:
            is_around = branch.at < at <= branch.end and branch.test != "1"
            if is_around or branch.at in ways_out:
                ways_out.add(branch.end)
                starts.add(self.line_end(branch.end))
        for start in sorted(starts - {len(self.text)}):
            yield self.replace(start, start, f"#line {self._line_number(start)}\n", 1)

    def _line_number(self, at: int) -> int:
        """The number that the compiler gives the line at an offset."""
        if directives := list(_LINE_DIRECTIVE.finditer(self.code, 0, at)):
            last = directives[-1]
            return int(last[1]) + self.text.count("\n", self.line_end(last.end()), at)
        return self.text.count("\n", 0, at) + 1

    def analysed(self, at: int) -> int:
        """The IR's offset for one of an edit's."""
        return bisect_left(range(len(self.text)), at, key=self.file.in_source)

    def _own(self, at: int) -> int:
        if any(each.at < at < each.at + len(each.name) for each in self.file.unit.respellings):
            raise NoFixError("the edit would split a name")
        return self.file.in_source(at)
