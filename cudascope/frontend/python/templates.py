"""Text that knows where each of its characters stands in the file, and Python's ways to fill it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

from cudascope.frontend.python.lexer import Literal
from cudascope.model import limits

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|[0-7]{1,3}|.)", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": " ", "\n": "", "\\": "\\", '"': '"', "'": "'"}
_STYLES = {
    "%": re.compile(r"%%|%(?:\((?P<key>\w++)\))?[-+#0]*+\d*+(?:\.\d++)?[sdiurfgeExXo]"),
    "{": re.compile(r"\{\{|\}\}|\{(?P<key>[\w.\[\]]*+)(?:[!:][^{}\n]*+)?\}"),
    "f": re.compile(r"\{\{|\}\}|\{(?P<key>[^{}\n]++)\}"),
    "$": re.compile(r"\$\$|\$(\{)?(?P<key>(?(1)[^{}\n]++|[A-Za-z_]\w*+))(?(1)\})"),
    "jinja": re.compile(r"\{\{-?\s*+(?P<key>[A-Za-z_(][^{}\n;]*?)\s*+-?\}\}"),
}
#: Jinja's and Mako's statements. What they repeat or choose is read once, every branch of it.
_CONTROL = re.compile(
    r"\{%[^%]{0,400}+%\}|\{#[^#]{0,400}+#\}|<%[^%]{0,2000}+%>"
    r"|^[ \t]*+%[ \t]*+(?:end)?(?:for|if|elif|else)\b[^\n]*+",
    re.MULTILINE,
)
_NAMED_PERCENT = re.compile(r"%\(\w+\)[sd]")
_DOUBLED = re.compile(r"\)\s*\{\{")


class Traced(NamedTuple):
    """`origins` has the offset in the file of each character of `text`."""

    text: str
    origins: list[int]

    def part(self, start: int, end: int | None = None) -> Traced:
        return Traced(self.text[start:end], self.origins[start:end])


#: Gives the text for a placeholder, from its key and its offset.
Filler = Callable[[str, int], Traced]


def placed(text: str, at: int) -> Traced:
    """Text that is spelled nowhere, and stands for what is at an offset."""
    return Traced(text, [at] * len(text))


def joined(parts: Iterable[Traced]) -> Traced:
    texts: list[str] = []
    origins: list[int] = []
    for part in parts:
        texts.append(part.text)
        origins += part.origins
        if len(origins) > limits.EXPANSION_CHARS:
            raise OverflowError
    return Traced("".join(texts), origins)


def replaced(
    traced: Traced, pattern: re.Pattern[str], change: Callable[[re.Match[str], int], Traced]
) -> Traced:
    def parts() -> Iterable[Traced]:
        done = 0
        for match in pattern.finditer(traced.text):
            yield traced.part(done, match.start())
            yield change(match, traced.origins[match.start()])
            done = match.end()
        yield traced.part(done)

    return joined(parts())


def decoded(literal: Literal) -> Traced:
    """A literal's value. An f-string keeps its fields."""
    at = literal.body_at
    if len(literal.body) > limits.EXPANSION_CHARS:
        raise OverflowError
    traced = Traced(literal.body, list(range(at, at + len(literal.body))))
    if "r" in literal.prefix or "\\" not in literal.body:
        return traced
    return replaced(traced, _ESCAPE, lambda match, at: placed(_ESCAPES.get(match[1], match[0]), at))


def filled(template: Traced, style: str, fill: Filler) -> Traced:
    """`style` is `%`, `{` for `str.format`, `f`, `$` or `jinja`. Positions are keys too."""
    positions = count()

    def change(match: re.Match[str], at: int) -> Traced:
        if match[0] in ("%%", "{{", "}}", "$$"):
            return placed(match[0][0], at)
        return fill(match["key"] or str(next(positions)), at)

    if style in ("$", "jinja"):
        template = replaced(template, _CONTROL, lambda _, at: placed(" ", at))
    return replaced(template, _STYLES[style], change)


def styles_left(text: str) -> list[str]:
    """The kinds of placeholder in a template that is filled in out of sight."""
    found = ["%"] if _NAMED_PERCENT.search(text) else []
    found += ["$"] if _STYLES["$"].search(text) else []
    if _DOUBLED.search(text):
        return [*found, "{"]
    return found + (["jinja"] if "{%" in text or re.search(r"\{\{ ?\w+ ?\}\}", text) else [])
