"""Identities for findings that outlast moved lines, reformatting and changed line ends.

Baselines store these hashes, so a change to what they cover needs a new baseline version.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from cudascope.model.assessment import Finding
from cudascope.model.location import Location
from cudascope.model.triage import Entry

#: How far a statement's ends are looked for, which bounds the work on generated tables.
_REACH = 2000
_NEAR_LENGTH = 40
CODE_LENGTH = 100

_HASH_COMMENT_FILE = re.compile(r"(?i)(\.(py|pyi|cmake|mk|mak|txt)|(^|/)(gnu)?makefile[^/]*)$")
_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*(?>[^*]++|\*(?!/))*+(?:\*/)?|\\\n|"(?>[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]|\\.)'""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"\n[ \t]*#[^\n]*")
_STATEMENT_END = re.compile(r"[;{}]|\n[ \t]*#")
_CONTROL = re.compile(r"\s*(?:(?:else|do)\b|(?:if\s*constexpr|if|for|while|switch)\s*\()")
#: Inside a literal these end no statement.
_PUNCTUATION = str.maketrans(";{}()", "     ")
_PARENTHESIS = re.compile(r"[()]")
_PYTHON_NOISE = re.compile(r"#[ \t].*|,(?=\s*[)\]}])|[\"'\\]")


class Statement(NamedTuple):
    """The code that a finding stands for: its offset, its text, and a hash of the code near it."""

    at: int
    code: str
    near: str


def statements(
    file: str, text: str, line_starts: Sequence[int], places: Sequence[Location]
) -> list[Statement]:
    source = _Source(text, line_starts, max(places), c_like=not uses_hash_comments(file))
    found = map(source.identify, places)
    return [Statement(at, code, _hash(near, size=2)) for at, code, near in found]


def entry_for(finding: Finding, statement: Statement, prefix: str) -> Entry:
    _, code, near = statement
    path = posixpath.normpath(prefix + finding.location.file)
    digest = _hash(f"{finding.rule}\0{squeeze(code)}", size=8)
    excerpt = " ".join(code.split())[:CODE_LENGTH]
    return Entry(path, finding.symbol, finding.rule, digest, near, finding.worst or "none", excerpt)


def fingerprints(entries: Iterable[Entry]) -> Iterator[str]:
    """A distinct string per entry. Equal statements in one function are numbered."""
    seen: Counter[str] = Counter()
    for entry in entries:
        key = f"{entry.file}\0{entry.symbol}\0{entry.hash}"
        seen[key] += 1
        yield _hash(f"{key}\0{seen[key]}", size=16)


def searchable(file: str, text: str) -> str:
    """A file's text in the form of an entry's squeezed `code`, so that this can be looked for."""
    if uses_hash_comments(file):
        return squeeze(_PYTHON_NOISE.sub("", text))
    return squeeze(_COMMENT_OR_LITERAL.sub(_blank, text))


def uses_hash_comments(file: str) -> bool:
    return _HASH_COMMENT_FILE.search(file) is not None


class _Source:
    def __init__(
        self, text: str, line_starts: Sequence[int], last: Location, *, c_like: bool
    ) -> None:
        self._c_like = c_like
        self._line_starts = line_starts
        # The newlines at the ends let the first and last lines be treated like any other.
        self._text = f"\n{text}\n"
        if c_like:
            needed = self._text[: self._offset(last.line, last.column) + 2 * _REACH]
            self._text = _COMMENT_OR_LITERAL.sub(_blank, needed)

    def identify(self, location: Location) -> tuple[int, str, str]:
        """The offset and text of the code that a finding stands for, and the code near it."""
        text, at = self._text, self._offset(location.line, location.column)
        if self._c_like:
            start, end = self._statement(at)
            before = squeeze(text[max(start - _REACH // 4, 0) : start]).rstrip(";{}")
            return start, text[start:end], _STATEMENT_END.split(before[-_NEAR_LENGTH:])[-1]
        # Formatters of Python and CMake rewrap whole calls, so only the span itself is stable.
        start, end = self._line(at)
        line = _PYTHON_NOISE.sub("", text[start:end])
        stop = min(self._offset(location.end_line, location.end_column), at + _REACH)
        span = _PYTHON_NOISE.sub("", text[at:stop]) if location.end_line else ""
        return at, span or line, squeeze(line)

    def _offset(self, line: int, column: int) -> int:
        line = min(max(line, 1), len(self._line_starts))
        start = self._line_starts[line - 1] + 1
        return min(start + max(column, 1) - 1, len(self._text))

    def _line(self, at: int) -> tuple[int, int]:
        low, high = max(at - _REACH, 0), at + _REACH
        start, end = self._text.rfind("\n", low, at), self._text.find("\n", at, high)
        return max(start + 1, low), high if end < 0 else end

    def _statement(self, at: int) -> tuple[int, int]:
        text = self._text
        low, high = self._line(at)
        if not text[low:high].lstrip().startswith("#"):
            low, high = max(at - _REACH, 0), at + _REACH
        start = max(low, *(text.rfind(mark, low, at) + 1 for mark in ";{}"))
        for directive in _DIRECTIVE.finditer(text, start, at):
            start = directive.end()
        found = _STATEMENT_END.search(text, at, high)
        return self._innermost(start, found.start() if found else high, at)

    def _innermost(self, start: int, end: int, at: int) -> tuple[int, int]:
        """Part `if (…)` and the like from their bodies, since formatters add and drop braces."""
        while header := _CONTROL.match(self._text, start, end):
            close = header.end()
            if header[0].endswith("("):
                close = self._closing(close, end)
            if at < close:
                return start, close
            start = close
        return start, end

    def _closing(self, start: int, end: int) -> int:
        depth = 1
        for mark in _PARENTHESIS.finditer(self._text, start, end):
            depth += 1 if mark[0] == "(" else -1
            if not depth:
                return mark.end()
        return end


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    return text.translate(_PUNCTUATION) if text[0] in "\"'" else " " * len(text)


def squeeze(code: str) -> str:
    """Without white space, and with a string that a formatter split joined again."""
    return "".join(code.split()).replace('""', "")


def _hash(text: str, size: int) -> str:
    return blake2b(text.encode(errors="backslashreplace"), digest_size=size).hexdigest()
