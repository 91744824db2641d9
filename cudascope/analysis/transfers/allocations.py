"""Where a pointer's memory comes from: across helpers and launches, back to its allocation."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cudascope.analysis.apis.uses import ApiCall, ApiUses
from cudascope.analysis.launches.index import Launches
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.analysis.semantics.stores import is_too_deep
from cudascope.analysis.transfers.buffers import AccessPath, Buffers, GlobalOrMember
from cudascope.analysis.transfers.copies import ALLOCATORS
from cudascope.model import ir
from cudascope.program.files import Symbol
from cudascope.program.walks import closure


class Allocation(NamedTuple):
    """`kind` is `pinned` or `managed`."""

    kind: str
    site: ApiCall


class Memory:
    def __init__(
        self, resolver: Resolver, buffers: Buffers, launches: Launches, apis: ApiUses
    ) -> None:
        self._resolver = resolver
        self._buffers = buffers
        self._launches = launches
        self._given: dict[tuple[ir.Decl, tuple[str, ...]], list[AccessPath]] = {}
        calls = apis.calls([name for name, kind in ALLOCATORS.items() if kind != "device"])
        #: The memory that host and device share.
        self.allocations = [Allocation(ALLOCATORS[c.name], c) for c in calls if c.call.args]

    def origins(self, node: ir.Node, frame: Frame) -> list[AccessPath]:
        """The paths of an expression, and for a parameter those that callers and launches give."""
        return list(closure(frame.symbol, self._buffers.paths(node, frame), self._arguments))

    def space_of(self, paths: list[AccessPath]) -> str:
        """`shared` if it may be shared memory, else `global` if it surely isn't, else `unknown`."""
        program, space = self._resolver.program, "unknown"
        for root, frame, _ in paths:
            if isinstance(root, Symbol):
                words = program.specifiers.of(root)
                is_global = "__device__" in words or "__managed__" in words
            else:
                assert frame
                words = program.specifiers.among(root.type.words, frame.symbol.file)
                is_global = (
                    frame.symbol in program.kernel_numbers and root in frame.body.code.params
                )
            if "__shared__" in words:
                return "shared"
            space = "global" if is_global else space
        return space

    def allocations_of(self, paths: list[AccessPath]) -> list[Allocation]:
        found: dict[Allocation, None] = {}
        by_root, by_lasting = self._index
        for path in paths if self.allocations else ():
            for made, allocation in by_root.get(path.root, ()):
                # An object that holds a pinned member is not pinned itself.
                is_within = len(made.fields) <= len(path.fields)
                if is_within and made._replace(frame=path.frame).overlaps(path):
                    found[allocation] = None
            if lasting := self._buffers.lasting(path):
                found.update(dict.fromkeys(by_lasting.get((lasting, path.fields[-1:]), ())))
        return list(found)

    @cached_property
    def _index(
        self,
    ) -> tuple[
        dict[ir.Decl | Symbol, list[tuple[AccessPath, Allocation]]],
        dict[tuple[GlobalOrMember, tuple[str, ...]], list[Allocation]],
    ]:
        by_root, by_lasting = defaultdict(list), defaultdict(list)
        for allocation in self.allocations:
            site = allocation.site
            for path in self._buffers.with_escapes(self.origins(site.call.args[0], site.frame)):
                by_root[path.root].append((path, allocation))
                if lasting := self._buffers.lasting(path):
                    by_lasting[lasting, path.fields[-1:]].append(allocation)
        return by_root, by_lasting

    def _arguments(self, path: AccessPath) -> list[AccessPath]:
        root, frame, fields = path
        if not isinstance(root, ir.Decl) or not frame or root not in frame.body.code.params:
            return []
        if (root, fields) not in self._given and not is_too_deep(fields, frame):
            given = self._bound_to(root, frame)
            paths = (found for arg in given for found in self._buffers.paths(*arg, fields))
            self._given[root, fields] = list(dict.fromkeys(paths))
        return self._given.get((root, fields), [])

    def _bound_to(self, param: ir.Decl, frame: Frame) -> Iterator[ExprInFrame]:
        program, params = self._resolver.program, frame.body.code.params
        if frame.symbol not in program.kernel_numbers:
            yield from self._resolver.arguments(param, frame, merge_callers=True)
            return
        kernel = program.kernels[program.kernel_numbers[frame.symbol]]
        for launch in self._launches.of(kernel):
            args = launch.args
            if len(args) == 1 < len(params):
                args = self._unpacked(args[0])
            yield from args[params.index(param) :][:1]

    def _unpacked(self, array: ExprInFrame) -> list[ExprInFrame]:
        """The items of `void *args[] = {&a, &b}`, which a launch API takes."""
        for value, scope in Origins(self._resolver).trail(*array):
            if isinstance(value, ir.Items):
                return [ExprInFrame(item, scope) for item in value.items]
        return []
