"""Finds each use of the runtime, the driver and the libraries. A project's own name is none."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.flow import Flow, Frame
from cudascope.targets import ApiName, lookup

#: Names that these bring in unqualified are looked up with them; `cuda` alone would claim too much.
_OPENED = ("cooperative_groups", "nvcuda::wmma", "nvcuda", "cub")


class ApiUse(NamedTuple):
    """`mask` holds the configurations in which the project doesn't redefine the name."""

    api: ApiName
    name: ir.Name
    frame: Frame
    mask: int

    @property
    def call(self) -> ir.Call | None:
        parent = self.frame.body.parents.get(self.name)
        return parent if isinstance(parent, ir.Call) and parent.callee is self.name else None


def native_mask(flow: Flow, name: ir.Name, frame: Frame) -> int:
    """The configurations in which a name is not the project's own.

    A shim for one target leaves it native on the others. A name that the toolkit reserves stays
    native on CUDA, where the project's definition can only be a fallback for old toolkits.
    """
    program = flow.program
    meaning = flow.meaning(name, frame)
    if meaning.locals:
        return 0
    own = 0
    for symbol in meaning.symbols:
        if symbol.kind is not Kind.PROTOTYPE:
            own |= program.branch_mask(symbol)
    everywhere = program.conditions.everywhere
    if own & program.conditions.cuda and name.id.startswith("__"):
        # Only those that are defined for a target alone are ports.
        ports = (program.branch_mask(symbol) for symbol in meaning.symbols)
        own = 0
        for mask in ports:
            own |= 0 if mask & program.conditions.cuda else mask
    return everywhere & ~own if not own & program.conditions.cuda else 0


class ApiUses:
    """`uses` has one entry for each name in the analysed code, in order."""

    def __init__(self, flow: Flow, is_analysed: Callable[[Symbol], bool]) -> None:
        self._flow = flow
        self._program = program = flow.program
        self._namespaces = {
            symbol.name
            for symbol in program.mentions.of(
                ["cooperative_groups", "nvcuda", "cub", "thrust", "cuda"]
            )
            if symbol.kind is Kind.FUNCTION or symbol.definition.text.startswith("namespace")
        }
        self._opened = [
            (symbol, namespace)
            for symbol in program.mentions.of(["cooperative_groups", "nvcuda", "wmma", "cub"])
            for namespace in self._opened_by(symbol)
        ]
        self.uses = [
            use
            for symbol in sorted(self._users(is_analysed), key=lambda each: each.id)
            for use in self._uses_in(flow.frame(symbol))
        ]

    def of_topic(self, *topics: str) -> list[ApiUse]:
        return [use for use in self.uses if use.api.topic in topics]

    def _opened_by(self, symbol: Symbol) -> Iterator[str]:
        if "using namespace" in " ".join(symbol.definition.text.split()):
            for alias in self._program.body(symbol).all(ir.Alias):
                written = alias.type.name.qualified
                written = "nvcuda::wmma" if written == "wmma" else written
                if not alias.name and written in _OPENED:
                    yield written

    def _users(self, is_analysed: Callable[[Symbol], bool]) -> set[Symbol]:
        """Those whose mentions may be API names. It spares reading a library's own source."""
        names = self._program.names
        prefixes = [f"{namespace}::" for namespace in {each for _, each in self._opened}]
        found: set[Symbol] = set()
        for mention, users in self._program.mentions.spellings().items():
            name = mention.rstrip("(").lstrip(":")
            first, separator, _ = name.partition("::")
            if name[0] == "." or not name[0].isidentifier():
                continue
            is_aliased = separator and first in ("cg", "wmma", *self._namespaces & {first})
            is_opened = any(
                (api := lookup(p + name)) and (api.listed or api.topic) for p in prefixes
            )
            if not (is_aliased or is_opened or lookup(name)):
                continue
            for user in users:
                if (
                    user not in found
                    and user.kind not in (Kind.OTHER, Kind.PROTOTYPE)
                    and is_analysed(user)
                ):
                    own = names.lookup(name, user) or (separator and self._is_own_namespace(first))
                    if not own or not separator:
                        found.add(user)
        return found

    def _is_own_namespace(self, name: str) -> bool:
        return name in self._program.own_namespaces

    def _uses_in(self, frame: Frame) -> Iterator[ApiUse]:
        body = frame.body
        owners = {name.owner for name in body.all(ir.Name) if name.owner}
        for name in body.all(ir.Name):
            if name in owners:
                continue
            # In `cub::BlockReduce<T>::TempStorage` the API is the class.
            outer: ir.Name | None = name
            used = name
            while outer:
                used = outer if outer.args else used
                outer = outer.owner
            api = self._api(used, frame)
            mask = native_mask(self._flow, used, frame) if api else 0
            if api and mask and self._is_plausible(api, used, frame):
                yield ApiUse(api, used, frame, mask)

    def _api(self, name: ir.Name, frame: Frame) -> ApiName | None:
        spelled = name.qualified
        if name.owner:
            first, _, rest = spelled.partition("::")
            if self._is_own_namespace(first):
                return None
            aliases = [a for a in frame.body.visible(first, name.at) if isinstance(a, ir.Alias)]
            full = (
                aliases[0].type.name.qualified
                if aliases
                else self._program.names.namespace(first, frame.symbol)
            )
            spelled = f"{first if full.startswith('hip') else full}::{rest}"
            if self._flow.meaning(_root(name), frame).locals and not aliases:
                return None
        if api := lookup(spelled):
            return api
        around = self._program.includes.below[frame.symbol.file]
        for opener, namespace in self._opened:
            is_in_force = opener is frame.symbol or (
                opener.kind is Kind.ALIAS and around >> opener.file.id & 1
            )
            api = lookup(f"{namespace}::{spelled}") if is_in_force else None
            if api and (api.listed or (name.owner and api.topic)):
                return api
        return None

    def _is_plausible(self, api: ApiName, name: ir.Name, frame: Frame) -> bool:
        """A name known only by its prefix may be somebody's variable."""
        parent = frame.body.parents.get(name)
        if isinstance(parent, ir.Type) and isinstance(frame.body.parents.get(parent), ir.Alias):
            alias = frame.body.parents[parent]
            if isinstance(alias, ir.Alias) and not alias.name:
                return False
        if api.listed or name.owner or api.kind == "constant":
            return True
        return isinstance(parent, ir.Type) or (
            isinstance(parent, ir.Call) and parent.callee is name
        )


def _root(name: ir.Name) -> ir.Name:
    while name.owner:
        name = name.owner
    return name
