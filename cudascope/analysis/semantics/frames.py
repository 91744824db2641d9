"""Frames: an expression means something only in its definition and, where known, its call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from cudascope.model import ir
from cudascope.program.body import Body
from cudascope.program.files import Symbol

Fields = tuple[str, ...]
Site = ir.Call | ir.Launch | ir.Name


@dataclass(frozen=True, eq=False, slots=True)
class Frame:
    body: Body
    site: Site | None = None
    caller: Frame | None = None
    depth: int = 0

    @property
    def symbol(self) -> Symbol:
        return self.body.symbol

    def is_inside(self, symbol: Symbol) -> bool:
        return self.symbol is symbol or bool(self.caller and self.caller.is_inside(symbol))


class ExprInFrame(NamedTuple):
    node: ir.Node
    frame: Frame


class Part(NamedTuple):
    """What lies at `fields` within the value of an expression, or within a declared variable."""

    node: ir.Node
    frame: Frame
    fields: Fields = ()


class FramePool:
    """Frames compare by identity, so all the resolvers of a scan draw theirs from one pool."""

    def __init__(self) -> None:
        self.roots: dict[Symbol, Frame] = {}
        self.entered: dict[tuple[Symbol, Site, Frame], Frame] = {}
