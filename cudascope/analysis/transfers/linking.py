"""Ties copies to kernels through their buffers, and finds the kernels that share a buffer.

A copy and a launch are linked when the copy's device pointer reaches the launch's arguments and
each is in one function or a direct callee of it; when the launch spells the member or global that
was copied; or when the kernel reads the symbol that was copied. Reaching further would mark every
kernel that reuses a scratch buffer.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.addresses import expr_at
from cudascope.analysis.transfers.buffers import GlobalOrMember
from cudascope.analysis.transfers.copies import HostCopy
from cudascope.analysis.transfers.copy_sites import (
    BufferIdentity,
    CopySite,
    Spellings,
    host_functions,
    own_copies,
)
from cudascope.analysis.transfers.copy_wrappers import copies_of, direct_copiers
from cudascope.analysis.transfers.per_function import FunctionTransfers, function_transfers
from cudascope.incremental.query import query
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition

_Spelling = tuple[GlobalOrMember | None, Symbol | None]


@dataclass(eq=False)
class Buffer:
    """Memory that launches pass or copies fill."""

    name: str
    location: Location
    kernels: dict[KernelDefinition, None] = field(default_factory=dict)


class Transfers:
    def __init__(self, context: KernelContext) -> None:
        self._reach = context.reach
        self._counted = context.program.kernels
        self._kernel_of = context.program.kernel_of
        #: Every copy in counted code, once, and the kernels that each is linked to. Keys with the
        #: same links share one dict, since all rounds on a buffer are linked to all its kernels.
        self.copies: dict[Location, CopySite] = {}
        self.kernels: dict[Location, dict[KernelDefinition, None]] = {}
        self.linked: dict[KernelDefinition, dict[Location, CopySite]] = {}
        self.buffer_of: dict[Location, Buffer] = {}
        self._ties: list[tuple[list[CopySite], dict[KernelDefinition, None]]] = []
        self._by_spellings: dict[tuple[_Spelling, ...], list[CopySite]] = defaultdict(list)
        self._named: dict[str, Buffer] = {}
        self._spelled: dict[GlobalOrMember, dict[KernelDefinition, None]] = defaultdict(dict)
        hosts = list(context.launches.hosts)
        functions = host_functions(context, {*hosts, *context.program.users(hosts)})
        views = dict(zip(functions, function_transfers.map(context, functions), strict=True))
        self._merge(views)
        users = context.program.mentions.among({each.symbol.name for each in self._spelled})
        users.update(
            direct_copiers(context), (host for host, view in views.items() if view.launches)
        )
        copiers = host_functions(context, filter(context.analysis(copies_of).may_copy, users))
        for found in own_copies.map(context, copiers):
            for copy, spellings in found:
                self.copies.setdefault(copy.location, copy)
                self._by_spellings[tuple(spellings)].append(copy)
        for key, copies in self._by_spellings.items():
            self._link_lasting(copies, list(key))
        self._index_ties()
        self.buffers = [buffer for buffer in self._named.values() if buffer.kernels]

    def asynchronous(self, context: KernelContext) -> list[HostCopy]:
        """The asynchronous copies, with their IR."""
        found: list[HostCopy] = []
        for site in self.copies.values():
            if site.frame:
                frame = expr_at(context.resolver, site.frame).frame
                made = context.analysis(copies_of).within(frame)
                same = [c for c in made if (c.node.at, c.api.node.at) == (site.at, site.api_at)]
                found += same[:1]
        return found

    def _merge(self, views: dict[Symbol, FunctionTransfers]) -> None:
        for view in views.values():
            for copies, kernels in view.ties:
                self._tie(copies, [(self._kernel_of[kernel], passes) for kernel, passes in kernels])
        called = {callee for view in views.values() for callee in view.called}
        for host, view in views.items():
            for lasting, kernel in view.spelled:
                self._spelled[lasting][self._kernel_of[kernel]] = None
            for home, kernel, is_given in view.passed:
                # A parameter's buffer is noted where the caller passes it.
                if not (is_given and host in called):
                    self._buffer(home).kernels[self._kernel_of[kernel]] = None

    def _tie(self, copies: list[CopySite], kernels: list[tuple[KernelDefinition, bool]]) -> None:
        """Links each copy to each kernel, which gets the buffer or only a size from it."""
        if not kernels:
            return
        self._ties.append((copies, {kernel: None for kernel, _ in kernels}))
        for copy in copies:
            self.copies.setdefault(copy.location, copy)
            if copy.home and copy.location not in self.buffer_of:
                self.buffer_of[copy.location] = self._buffer(copy.home)
        for buffer in {self.buffer_of[copy.location] for copy in copies if copy.home}:
            buffer.kernels.update({kernel: None for kernel, passes in kernels if passes})

    def _index_ties(self) -> None:
        by_location: dict[Location, list[int]] = defaultdict(list)
        by_kernel: dict[KernelDefinition, list[int]] = defaultdict(list)
        for number, (copies, kernels) in enumerate(self._ties):
            for copy in copies:
                by_location[copy.location].append(number)
            for kernel in kernels:
                by_kernel[kernel].append(number)
        kernels_of, copies_of_ties = cache(self._tied_kernels), cache(self._tied_copies)
        self.kernels = {at: kernels_of(*numbers) for at, numbers in by_location.items()}
        self.linked = {kernel: copies_of_ties(*numbers) for kernel, numbers in by_kernel.items()}

    def _tied_kernels(self, *numbers: int) -> dict[KernelDefinition, None]:
        return {kernel: None for number in numbers for kernel in self._ties[number][1]}

    def _tied_copies(self, *numbers: int) -> dict[Location, CopySite]:
        found: dict[Location, CopySite] = {}
        for copy in (copy for number in numbers for copy in self._ties[number][0]):
            # One site may copy a scalar for one caller and an array for another.
            if not copy.scalar or copy.location not in found:
                found[copy.location] = copy
        return found

    def _buffer(self, home: BufferIdentity) -> Buffer:
        if home.key not in self._named:
            self._named[home.key] = Buffer(home.name, home.location)
        return self._named[home.key]

    def _link_lasting(self, copies: list[CopySite], spellings: Spellings) -> None:
        kernels: list[KernelDefinition] = []
        for lasting, variable in spellings:
            kernels += self._spelled.get(lasting, ()) if lasting else ()
            for number in self._reach.kernels([variable]) if variable else ():
                kernels.append(self._counted[number])
        self._tie(copies, [(kernel, True) for kernel in kernels])


@query
def transfers(context: KernelContext) -> Transfers:
    return Transfers(context)
