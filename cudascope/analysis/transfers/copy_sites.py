"""Copies and their buffers as plain data, for the queries that read host functions."""

from collections.abc import Iterable

from msgspec import Struct

from cudascope.analysis.dead_code import DeadCode
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.addresses import Address, address_of
from cudascope.analysis.transfers.buffers import AccessPath, GlobalOrMember
from cudascope.analysis.transfers.copies import HostCopy
from cudascope.analysis.transfers.copy_wrappers import copies_of
from cudascope.incremental.query import query
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.program.files import HOST, Symbol
from cudascope.program.word_index import BY_PLACE


class BufferIdentity(Struct, frozen=True, array_like=True, gc=False):
    """A buffer. `key` is the same for all of its spellings."""

    key: str
    name: str
    location: Location


class CopySite(Struct, frozen=True, array_like=True):
    """A `HostCopy` as plain data. Only an asynchronous copy has a `frame`."""

    symbol: Symbol
    at: int
    end: int
    location: Location
    buffer: str
    to_device: bool
    scalar: bool
    home: BufferIdentity | None
    frame: Address | None
    #: The offset of the copy itself, which tells apart those that one wrapper makes.
    api_at: int


def host_functions(context: KernelContext, symbols: Iterable[Symbol]) -> list[Symbol]:
    """The host functions of counted files among the symbols, in order."""
    space = context.program.specifiers.space
    functions = (s for s in symbols if s.kind is Kind.FUNCTION and s.file.counted)
    return sorted((s for s in functions if space(s) == HOST), key=BY_PLACE)


class HostReader:
    """Turns what a host function does with buffers into plain data."""

    def __init__(self, context: KernelContext) -> None:
        self._program = context.program
        self._resolver = context.resolver
        self._buffers = context.buffers
        self._copies = context.analysis(copies_of)
        self._launches = context.launches
        self._dead = context.analysis(DeadCode)
        self._locals: dict[tuple[ir.Decl, str], BufferIdentity] = {}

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

    def home(self, paths: list[AccessPath]) -> BufferIdentity:
        """The buffer that some paths spell: a member or global, or else its first variable."""
        outer = [path for path in paths if path.frame is None or path.frame.site is None]
        path = (outer or paths)[-1]
        found = filter(None, map(self._buffers.lasting, outer))
        if lasting := next((each.symbol for each in found if not each.holder), None):
            return BufferIdentity(str(lasting.id), lasting.name, lasting.location)
        root, fields = path.root, " ".join(path.fields)
        if isinstance(root, Symbol):
            return BufferIdentity(f"{root.id} {fields}", str(path), root.location)
        if (root, fields) not in self._locals:
            symbol = self._buffers.declarers[root]
            key = f"{symbol.id}:{root.at}:{root.name} {fields}"
            made = BufferIdentity(key, str(path), symbol.locate(root.at, root.end))
            self._locals[root, fields] = made
        return self._locals[root, fields]


#: For each path of a copy's buffer, the member or global that it spells, and its variable.
Spellings = list[tuple[GlobalOrMember | None, Symbol | None]]


@query
def own_copies(context: KernelContext, function: Symbol) -> list[tuple[CopySite, Spellings]]:
    def spelling(path: AccessPath) -> tuple[GlobalOrMember | None, Symbol | None]:
        root = path.root
        variable = root if isinstance(root, Symbol) and root.kind is Kind.VARIABLE else None
        return context.buffers.lasting(path), variable

    site = context.analysis(HostReader).site
    copies = context.analysis(copies_of).within(context.resolver.frame(function))
    return [(site(copy), list(map(spelling, copy.device))) for copy in copies]
