"""Copies and their buffers as plain data, for the steps that read host functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from cudascope.analysis.semantics.addresses import Address, address_of
from cudascope.analysis.steps import Result, Step
from cudascope.analysis.transfers.buffers import Lasting, Path
from cudascope.analysis.transfers.copies import HostCopy
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.program.files import HOST, Symbol
from cudascope.program.word_index import BY_ID

if TYPE_CHECKING:
    from cudascope.analysis.context import Context


class Home(Struct, frozen=True, array_like=True, gc=False):
    """A buffer. `key` is the same for all of its spellings."""

    key: str
    name: str
    location: Location


class CopySite(Struct, frozen=True, array_like=True):
    """A `HostCopy`, between two offsets in a symbol. One that is asynchronous has its `frame`."""

    symbol: Symbol
    at: int
    end: int
    location: Location
    buffer: str
    to_device: bool
    scalar: bool
    home: Home | None
    frame: Address | None
    #: The offset of the copy itself, which tells apart those that one wrapper makes.
    api_at: int


class HostStep(Step[Symbol, Result]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._program = context.program
        self._resolver = context.resolver
        self._buffers = context.buffers
        self._copies = context.copies
        self._launches = context.launches

    def counted(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        space = self._program.specifiers.space
        functions = (s for s in symbols if s.kind is Kind.FUNCTION and s.file.counted)
        return sorted((s for s in functions if space(s) == HOST), key=BY_ID)

    def site(self, copy: HostCopy) -> CopySite:
        call, frame = copy.api.node, copy.frame
        is_async = isinstance(call, ir.Call) and "async" in call.name.lower()
        return CopySite(
            frame.symbol,
            copy.node.at,
            copy.node.end,
            copy.location,
            copy.buffer,
            copy.to_device,
            copy.scalar,
            self.home(copy.device) if copy.device else None,
            address_of(frame.body.code.body, frame) if is_async else None,
            call.at,
        )

    def home(self, paths: list[Path]) -> Home:
        """One buffer for all spellings: a member or global if it is one, else its first home."""
        outer = [path for path in paths if path.frame is None or path.frame.site is None]
        path = (outer or paths)[-1]
        found = filter(None, map(self._buffers.lasting, outer))
        if lasting := next((each.symbol for each in found if not each.holder), None):
            return Home(str(lasting.id), lasting.name, lasting.location)
        root, fields = path.root, " ".join(path.fields)
        if isinstance(root, Symbol):
            return Home(f"{root.id} {fields}", str(path), root.location)
        symbol = self._buffers.declarers[root]
        key = f"{symbol.id}:{root.at}:{root.name} {fields}"
        return Home(key, str(path), symbol.locate(root.at, root.end))


#: For each path of a copy's buffer, the member or global that it spells, and its variable.
Spellings = list[tuple[Lasting | None, Symbol | None]]


class OwnCopies(HostStep[list[tuple[CopySite, Spellings]]]):
    result_type = list[tuple[CopySite, Spellings]]

    def run(self, item: Symbol) -> list[tuple[CopySite, Spellings]]:
        copies = self._copies.within(self._resolver.frame(item))
        return [(self.site(copy), list(map(self._spelling, copy.device))) for copy in copies]

    def _spelling(self, path: Path) -> tuple[Lasting | None, Symbol | None]:
        root = path.root
        variable = root if isinstance(root, Symbol) and root.kind is Kind.VARIABLE else None
        return self._buffers.lasting(path), variable
