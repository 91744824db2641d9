"""Places a picture's nodes in columns, for SVG. Labels are monospaced, so widths are known."""

from collections import defaultdict
from typing import NamedTuple
from unicodedata import east_asian_width

from cudascope.render.report.markup import shorten
from cudascope.render.report.picture import Node, Picture

BOX_HEIGHT = 38
_ROW = 46
_GAP = 40
_PADDING = 10
#: In pixels, for the font sizes in kernels.css.
_LABEL_CHARACTER = 7.25
_NOTE_CHARACTER = 6.35
#: Labels take the longest of these lengths at which the picture fits the page.
_LABEL_LENGTHS = (56, 40, 32, 26, 22)
_PAGE_WIDTH = 1120
#: Room for a hazard's number, and characters for its effect.
_HAZARD_INDENT = 20
_EFFECT_LENGTH = len("blocked · ")
#: After the host, the kernel and two helpers.
_HAZARD_COLUMN = 4


class Box(NamedTuple):
    node: Node
    label: str
    note: str
    x: int
    y: int
    width: int


class Edge(NamedTuple):
    path: str
    dashed: bool


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    edges: list[Edge]


def lay_out(picture: Picture) -> Drawing:
    cells = _cells(picture)
    for length in _LABEL_LENGTHS:
        texts = {node: _texts(node, length) for node in cells}
        widths: dict[int, int] = defaultdict(int)
        for node, (column, _) in cells.items():
            widths[column] = max(widths[column], _width(node, texts[node]))
        if sum(width + _GAP for width in widths.values()) <= _PAGE_WIDTH:
            break
    lefts, right = {}, 1 - _GAP
    for column in sorted(widths):
        lefts[column] = right + _GAP
        right = lefts[column] + widths[column]
    top = min(row for _, row in cells.values())
    boxes = {
        node: Box(node, *texts[node], lefts[column], round((row - top) * _ROW) + 1, widths[column])
        for node, (column, row) in cells.items()
    }
    kernel = boxes[picture.kernel]
    edges = [_edge(boxes[node], kernel, backward=not node.inward) for node in picture.host]
    edges += [
        _edge(boxes[node], boxes[child])
        for node in picture.kernel.walk()
        for child in node.children
    ]
    height = max(box.y for box in boxes.values()) + BOX_HEIGHT + 1
    return Drawing(right + 1, height, list(boxes.values()), edges)


def _cells(picture: Picture) -> dict[Node, tuple[int, float]]:
    """Each leaf has a row of its own, and a parent is centred on its children."""
    cells: dict[Node, tuple[int, float]] = {}
    leaves = 0

    def place(node: Node, column: int) -> float:
        nonlocal leaves
        rows = [place(child, column + 1) for child in node.children] or [leaves]
        leaves += not node.children
        cells[node] = (_HAZARD_COLUMN if node.hazard else column, (rows[0] + rows[-1]) / 2)
        return cells[node][1]

    first = place(picture.kernel, 1) - (len(picture.host) - 1) / 2
    return {node: (0, first + row) for row, node in enumerate(picture.host)} | cells


def _texts(node: Node, length: int) -> tuple[str, str]:
    note = f"via {node.skipped} more" if node.skipped else node.note
    return shorten(node.label, length), shorten(note, length - 4 if node.hazard else length + 4)


def _width(node: Node, texts: tuple[str, str]) -> int:
    label, note = (sum(1 + (east_asian_width(c) in "WF") for c in text) for text in texts)
    note += _EFFECT_LENGTH if node.hazard else 0
    width = round(max(label * _LABEL_CHARACTER, note * _NOTE_CHARACTER)) + 2 * _PADDING
    return width + (_HAZARD_INDENT if node.hazard else 0)


def _edge(left: Box, right: Box, *, backward: bool = False) -> Edge:
    """It changes rows in the first gap, and runs straight through any columns after that."""
    x1, y1 = left.x + left.width, left.y + BOX_HEIGHT // 2
    x2, y2 = right.x, right.y + BOX_HEIGHT // 2
    middle = x1 + _GAP // 2
    line = f"M{x1} {y1}h4C{middle} {y1} {middle - 4} {y2} {x1 + _GAP - 8} {y2}H{x2}"
    head = f"M{x1 + 6} {y1 - 3}l-5 3 5 3" if backward else f"M{x2 - 6} {y2 - 3}l5 3-5 3"
    return Edge(line + head, dashed=bool(right.node.skipped))
