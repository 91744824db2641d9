"""Finds the copies between host and device that a function makes, itself or through wrappers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from cudascope.analysis.dead_code import DeadCode
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.arguments import arguments_at
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.transfers.buffers import AccessPath
from cudascope.analysis.transfers.scalars import Scalars
from cudascope.model import ir, limits
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.program.walks import alternatives

_DIRECTIONS = {"HostToDevice": "to-device", "DeviceToHost": "to-host"}
_OTHER_KINDS = ("DeviceToDevice", "HostToHost")
_Route = tuple[tuple[Symbol, ir.Call], ...]
_SIDES = ("destination", "source")
_FIELDS_3D: dict[str, list[tuple[str, ...]]] = {
    "destination": [("dstPtr",), ("dstArray",)],
    "source": [("srcPtr",), ("srcArray",)],
}


def _with_variants(names: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    forms = ("", "Async", "_v2", "Async_v2")
    found = {name + form: api for name, api in names.items() for form in forms}
    # Code that is already portable may call the HIP names.
    return found | {"hip" + name[4:]: api for name, api in found.items() if name[:4] == "cuda"}


COPY_APIS = _with_variants(grammar("cuda")["copy_apis"])
ALLOCATORS = {name: kind for kind, names in grammar("cuda")["allocators"].items() for name in names}


def copy_apis(context: KernelContext) -> dict[str, dict[str, str]]:
    """CUDA's own, and the wrappers that the settings name."""
    apis = dict(COPY_APIS)
    for w in context.program.settings.copy_wrappers:
        positions = {"destination": w.destination, "source": w.source, "size": w.size}
        api = {key: str(at) for key, at in positions.items() if at is not None}
        apis[w.name.rpartition("::")[2]] = api | {"direction": w.direction}
    return apis


@dataclass(frozen=True, eq=False)
class HostCopy:
    """`node` is the copy, or the call of its wrapper, in `frame`; `api` is the copy itself."""

    node: ir.Node
    frame: Frame
    api: ExprInFrame
    to_device: bool
    scalar: bool
    device: list[AccessPath]
    #: Where a scalar that is read back goes.
    result: list[AccessPath]

    @property
    def location(self) -> Location:
        return self.frame.symbol.locate(self.node.at, self.node.end)

    @property
    def buffer(self) -> str:
        depth = self.frame.depth
        own = [path for path in self.device if not path.frame or path.frame.depth <= depth]
        return str((own or self.device)[0]) if self.device else ""


class CopyRole(IntEnum):
    """What a name that copies may stand for. Of namesakes, the highest role counts."""

    CALLER = 0
    WRAPPER = 1
    #: A macro that names a copy API, and may be no more than another name for it.
    RENAME = 2


class Copies:
    def __init__(
        self, context: KernelContext, copiers: Mapping[Symbol, bool], names: Mapping[str, CopyRole]
    ) -> None:
        """`copiers` maps all that copy, themselves or through a wrapper, to whether they wrap."""
        self._resolver = context.resolver
        self._origins = context.all_origins
        self._scalars = Scalars(context.resolver, context.values, context.types)
        self._buffers = context.buffers
        self._launches = context.launches
        self._dead = context.analysis(DeadCode)
        self._apis = copy_apis(context)
        self._known: dict[Frame, list[HostCopy]] = {}
        self._routes: dict[Symbol, list[tuple[ir.Call, _Route]]] = {}
        self._copiers = copiers
        self.names = names

    def within(self, frame: Frame) -> list[HostCopy]:
        if frame not in self._known:
            self._known[frame] = []
            made = (self._copy(call, scope, frame) for call, scope in self._sites(frame))
            self._known[frame] = [copy for copy in made if copy]
        return self._known[frame]

    def may_copy(self, symbol: Symbol) -> bool:
        return symbol in self._copiers

    def is_wrapper(self, symbol: Symbol) -> bool:
        return self._copiers.get(symbol, False)

    def only_copies(self, symbol: Symbol) -> bool:
        """Whether a symbol only wraps a copy.

        Any macro that copies does, and so does a function that copies a buffer which it is given,
        holds or returns.
        """
        if symbol.kind is Kind.MACRO or symbol in self._launches.hosts:
            return symbol.kind is Kind.MACRO
        frame = self._resolver.frame(symbol)
        is_lent = any(self._is_lent(*site, frame) for site in self._sites(frame))
        return is_lent and not self._calls_launcher(frame)

    def _calls_launcher(self, frame: Frame) -> bool:
        calls = (c for c in frame.body.all(ir.Call) if c.name in self._launches.host_names)
        return any(
            s in self._launches.hosts for c in calls for s in self._resolver.callees(c, frame)
        )

    def _is_lent(self, call: ir.Call, scope: Frame, frame: Frame) -> bool:
        copy = self._copy(call, scope, frame)
        paths = copy.device if copy else [p for s in _SIDES for p in self._side(call, scope, s)]
        returned = [p for value in frame.body.results for p in self._buffers.paths(value, frame)]
        is_small = frame.symbol.definition.lines <= 30
        for path in paths:
            is_this = isinstance(path.root, Symbol) and path.root.kind is Kind.TYPE
            is_given = path.root in frame.body.code.params and not path.fields
            # An accessor that brings its buffer up to date first is more than a copy.
            is_returned = any(map(path.overlaps, returned))
            if is_given or (is_small and not is_returned if is_this else is_returned):
                return True
        return False

    def _sites(self, frame: Frame) -> Iterator[tuple[ir.Call, Frame]]:
        for call, route in self.routes(frame.symbol):
            scope = frame
            for wrapper, site in route:
                scope = self._resolver.enter(wrapper, site, scope)
            yield call, scope

    def routes(self, symbol: Symbol) -> list[tuple[ir.Call, _Route]]:
        """Each copy that a definition makes, with the calls of wrappers that lead to it."""
        if symbol not in self._routes:
            found = self._routes[symbol] = []
            if symbol not in self._copiers:
                return found
            frame = self._resolver.frame(symbol)
            for call in (*frame.body.all(ir.Call), *frame.body.constructions.values()):
                if (name := call.name) not in self._apis and not self.names.get(name):
                    continue
                if self._dead.is_dead(symbol, call.at):
                    continue
                if self._api_behind(call, frame):
                    found.append((call, ()))
                    continue
                callees = self._resolver.callees(call, frame)
                for callee in alternatives(symbol, list(filter(self.is_wrapper, callees))):
                    routes = alternatives(callee, self.routes(callee), limits.CALLERS)
                    found += [(inner, ((callee, call), *route)) for inner, route in routes]
        return self._routes[symbol]

    def _api_behind(self, call: ir.Call, frame: Frame) -> str:
        """The API that a call names, also through `#define gpuMemcpy cudaMemcpy`."""
        if call.name in self._apis:
            return call.name
        if self.names.get(call.name) is CopyRole.RENAME and isinstance(call.callee, ir.Name):
            for value, _ in self._origins.trail(call.callee, frame):
                if isinstance(value, ir.Name) and value.id in self._apis:
                    return value.id
        return ""

    def _side(self, call: ir.Call, frame: Frame, side: str) -> list[AccessPath]:
        """The paths of the `destination` or the `source`."""
        name = self._api_behind(call, frame)
        given = arguments_at(self._resolver, call, frame, self._apis[name][side])
        fields = _FIELDS_3D[side] if "3D" in name else [()]
        found = [path for bound in given for f in fields for path in self._buffers.paths(*bound, f)]
        return self._buffers.with_escapes(found)

    def _copy(self, call: ir.Call, scope: Frame, frame: Frame) -> HostCopy | None:
        api = self._apis[self._api_behind(call, scope)]
        kinds = {
            k
            for bound in arguments_at(self._resolver, call, scope, api.get("kind"))
            for k in self._kinds(*bound)
        }
        directions = {_DIRECTIONS[kind] for kind in kinds if kind in _DIRECTIONS}
        if kinds and not directions:
            return None
        direction = directions.pop() if len(directions) == 1 else api.get("direction")
        if direction is None:
            on_device = [self._is_on_device(self._side(call, scope, s), frame) for s in _SIDES]
            if on_device[0] == on_device[1]:
                return None
            direction = "to-device" if on_device[0] else "to-host"
        to_device = direction == "to-device"
        size = arguments_at(self._resolver, call, scope, api.get("size"))
        node: ir.Node = call
        outer = scope
        # A macro that also launches is more than a wrapper, so its copies stay on their own lines.
        hosts = self._launches.hosts
        while outer is not frame and outer.caller and outer.site and outer.symbol not in hosts:
            node, outer = outer.site, outer.caller
        device = self._side(call, scope, "destination" if to_device else "source")
        is_scalar = bool(size) and self._scalars.is_one(*size[0])
        result = self._side(call, scope, "destination") if is_scalar and not to_device else []
        return HostCopy(node, outer, ExprInFrame(call, scope), to_device, is_scalar, device, result)

    def _kinds(self, node: ir.Node, frame: Frame) -> Iterator[str]:
        """The copy kinds that an expression may be; `cudaMemcpyDefault` is none."""
        for name, _ in self._origins.behind(ExprInFrame(node, frame)):
            if isinstance(name, ir.Name):
                yield from (
                    kind for kind in (*_DIRECTIONS, *_OTHER_KINDS) if name.id.endswith(kind)
                )

    def _is_on_device(self, paths: list[AccessPath], frame: Frame) -> bool:
        """Whether a buffer is on the device, judging by its allocation, launches or name."""
        memory = self.memory_of(paths, frame)
        if memory:
            return memory == "device"
        passed = (arg for launch in self._launches.within(frame) for arg in launch.args)
        if any(
            path.overlaps(p) for arg in passed for p in self._buffers.paths(*arg) for path in paths
        ):
            return True
        # A name such as `dev_table_host` is the host's copy.
        names = (str(path).rpartition(".")[2] for path in paths)
        return any(name.startswith(("d_", "dev")) and "host" not in name.lower() for name in names)

    def memory_of(self, paths: list[AccessPath], frame: Frame) -> str:
        """`device`, `managed` or `pinned` if this function or a caller in view allocates it so."""
        scope: Frame | None = frame
        while scope:
            for call in scope.body.all(ir.Call):
                if call.name in ALLOCATORS and call.args:
                    made = self._buffers.paths(call.args[0], scope)
                    if any(path.overlaps(other) for path in paths for other in made):
                        return str(ALLOCATORS[call.name])
            scope = scope.caller
        return ""
