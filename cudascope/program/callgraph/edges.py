"""Finds each definition's edges in the call graph, as ids, so that a rescan can reuse them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from msgspec import Struct

from cudascope.incremental.snapshot import IncrementalState, digest, note_reads
from cudascope.model.index import PROTOTYPE, TYPE, VARIABLE
from cudascope.model.serialization import pack, unpack
from cudascope.program.callgraph import references
from cudascope.program.files import ID_STRIDE, Symbol
from cudascope.program.program import Program
from cudascope.program.resolve.lookup import Symbols


class OutEdges(Struct, frozen=True, array_like=True, gc=False, omit_defaults=True):
    """The edges that leave one symbol.

    A node is a symbol's id or, if negative, the id of an overload set. `open` is `References.open`,
    joined by spaces. `members` holds a class's members, each with the name that must be open for it
    to be reached, or "". `whole` holds the members of a class that is reached with all of them.
    """

    nodes: tuple[int, ...]
    open: str = ""
    members: tuple[tuple[str, int], ...] = ()
    whole: tuple[int, ...] = ()


class _OfFile(Struct, array_like=True, gc=False):
    """The edges of one file's symbols, the files read to find them, and the files they lead to."""

    edges: dict[int, OutEdges] = {}
    overloads: dict[int, tuple[int, ...]] = {}
    read: dict[int, int] = {}
    named: set[int] = set()


class EdgeFinder:
    def __init__(self, program: Program, state: IncrementalState) -> None:
        self._program = program
        self._names = program.names
        self._files: dict[int, _OfFile] = defaultdict(_OfFile)
        with suppress(ValueError):
            edits = state.edits
            for file, known in unpack(state.before.edges, dict[int, _OfFile]).items():
                if not edits.touch(known.read) and edits.renumbered.isdisjoint(known.named):
                    self._files[file] = known
        self._new: dict[int, list[OutEdges]] = defaultdict(list)
        self._node = cache(self.node)
        #: The symbols' ids in each overload set, by the set's negative id.
        self.overloads = {n: ids for f in self._files.values() for n, ids in f.overloads.items()}

    def encoded(self) -> bytes:
        while self._new:
            file, new = self._new.popitem()
            known = self._files[file]
            nodes = {node for edges in new for node in edges.nodes + edges.whole}
            nodes.update([node for edges in new for _, node in edges.members])
            overloads = {node: self.overloads[node] for node in nodes if node < 0}
            known.overloads |= overloads
            known.named.update(
                [id // ID_STRIDE for id in nodes.union(*overloads.values()) if id >= 0]
            )
        return pack(dict(self._files))

    def of(self, id: int) -> OutEdges:
        known = self._files[id // ID_STRIDE]
        edges = known.edges.get(id)
        if edges is None:
            with self._program.trace.recording() as reads:
                edges = known.edges[id] = self._find(self._program.symbol(id))
            self._new[id // ID_STRIDE].append(edges)
            note_reads(known.read, reads.files)
        return edges

    def node(self, group: Symbols) -> int | None:
        """One node for all that a name may mean on the device, so that each use adds one edge."""
        live = tuple([each.id for each in group if self._program.may_run_on_device(each)])
        if len(live) < 2:
            return live[0] if live else None
        node = ~(int.from_bytes(digest(live)[:8]) >> 1)
        self.overloads[node] = live
        return node

    def _find(self, symbol: Symbol) -> OutEdges:
        names = self._names
        whole: list[Symbol] = []
        members: list[tuple[str, Symbols]] = []
        is_class = symbol.kind is TYPE
        if is_class and names.has_many_forms(symbol):
            whole = list(self._device_members(symbol))
            found = references.of_whole_class(self._program, symbol, whole)
        else:
            found = references.of_definition(self._program, symbol)
            members = list(self._members(symbol)) if is_class else []
        return OutEdges(
            tuple([n for n in dict.fromkeys(map(self._node, found.groups)) if n is not None]),
            " ".join(dict.fromkeys(found.open)),
            tuple([(name, n) for name, group in members if (n := self._node(group)) is not None]),
            tuple([member.id for member in whole]),
        )

    def _members(self, kind: Symbol) -> Iterator[tuple[str, Symbols]]:
        for name, member_kind in dict.fromkeys(
            [(m.name, m.kind) for m in self._names.all_members(kind)]
        ):
            is_implicit = name == kind.name or name.startswith(("operator", "~"))
            needed = "" if is_implicit or member_kind is VARIABLE else name
            yield needed, self._names.members(kind, name)
        # The free operators on a class are used without being named.
        for operator in self._free_operators.get(kind.name, ()):
            if kind in self._names.lookup(kind.name, operator):
                yield "", (operator,)

    @cached_property
    def _free_operators(self) -> dict[str, list[Symbol]]:
        """The operators outside any class, by each word in their heads."""
        table = defaultdict(list)
        for name, found in self._names.free.items():
            for operator in found if name.startswith("operator") else ():
                head = operator.untracked_definition.text.partition("{")[0]
                for word in set(re.findall(r"\w+", head)):
                    table[word].append(operator)
        return table

    def _device_members(self, kind: Symbol) -> Iterator[Symbol]:
        may_run = self._program.may_run_on_device
        for member in self._names.all_members(kind):
            if member.kind is PROTOTYPE:
                yield from filter(may_run, self._names.members(kind, member.name))
            elif may_run(member):
                yield member
                if member.kind is TYPE:
                    yield from self._device_members(member)
