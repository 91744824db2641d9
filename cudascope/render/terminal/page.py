"""Text for a terminal: wrapped paragraphs and aligned columns, with colour if it is wanted.

All text is escaped here, so callers pass source text as it is.
"""

import textwrap
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

from cudascope.render.escape import log_safe, printable

_STYLES = {
    "bold": "1", "dim": "2", "accent": "1;36", "good": "32",
    "wrong": "1;31", "blocked": "1;33", "slow": "35", "manual": "34",
}  # fmt: skip
_GAP = 2
_NARROWEST_WRAP = 24


class Screen(NamedTuple):
    """What the output's destination can show. The default suits files and pipes."""

    width: int = 100
    color: bool = False
    unicode: bool = False


class Span(NamedTuple):
    text: str
    style: str = ""


Cell: TypeAlias = str | Span


class Page:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self._lines: list[str] = []

    def __str__(self) -> str:
        return "".join(line.rstrip() + "\n" for line in self._lines)

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, title: str, aside: str = "") -> None:
        self.gap()
        self.line(Span(title, "bold"), Span(aside, "dim"))

    def line(self, *cells: Cell, indent: int = 0, hang: int = 2) -> None:
        """Cells side by side. One that doesn't fit moves, whole, to a line indented by `hang`."""
        column, parts = indent, [" " * indent]
        for span in map(_clean, cells):
            if not span.text:
                continue
            if len(parts) > 1 and column + _width(span.text) > self.screen.width:
                self._lines.append("".join(parts))
                column, parts = indent + hang, [" " * (indent + hang)]
            parts.append(self._paint(span, first=len(parts) == 1) + " " * _GAP)
            column += _width(span.text) + _GAP
        self._lines.append("".join(parts))

    def paragraph(self, cell: Cell, indent: int = 0) -> None:
        span = _clean(cell)
        for text in self._wrap(span.text, indent):
            self._lines.append(" " * indent + self._paint(Span(text, span.style), first=True))

    def table(
        self,
        rows: Sequence[Sequence[Cell]],
        *,
        header: Sequence[str] = (),
        right: Collection[int] = (),
        indent: int = 2,
        wrap: bool = False,
    ) -> None:
        """`right` holds the columns to align right. With `wrap`, the last column is wrapped."""
        head = [[Span(title, "dim") for title in header]] if header else []
        grid = [[_clean(cell) for cell in row] for row in (*head, *rows)]
        widths = [max(_width(span.text) for span in column) for column in zip(*grid, strict=True)]
        last_at = indent + sum(width + _GAP for width in widths[:-1] if width)
        for row in grid:
            more: list[str] = []
            if wrap:
                first, *more = self._wrap(row[-1].text, last_at) or [""]
                row[-1] = Span(first, row[-1].style)
            line = " " * indent
            for i, span in enumerate(row):
                if widths[i]:
                    pad = " " * (widths[i] - _width(span.text))
                    text = self._paint(span, first=not line.strip())
                    line += (pad + text if i in right else text + pad) + " " * _GAP
            self._lines.append(line)
            for text in more:
                self.paragraph(Span(text, row[-1].style), last_at)

    def _wrap(self, text: str, indent: int) -> list[str]:
        room = max(self.screen.width - indent, _NARROWEST_WRAP)
        if len(text) <= room:
            return [text] if text else []
        # Paths stay whole, so that a terminal can link them.
        return textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)

    def _paint(self, span: Span, *, first: bool) -> str:
        text = log_safe(span.text) if first or "##" in span.text else span.text
        if self.screen.color and span.style and text:
            return f"\x1b[{_STYLES[span.style]}m{text}\x1b[0m"
        return text


def _clean(cell: Cell) -> Span:
    return Span(printable(cell)) if isinstance(cell, str) else Span(printable(cell[0]), cell[1])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
