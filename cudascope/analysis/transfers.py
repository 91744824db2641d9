"""Ties copies to kernels through their buffers, and finds the kernels that share a buffer.

A copy and a launch are linked when the copy's device pointer reaches the launch's arguments and
each is in one function or a direct callee of it; when the launch spells the member or global that
was copied; or when the kernel reads the symbol that was copied. Reaching further would mark every
kernel that reuses a scratch buffer.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from cudascope.analysis.buffers import Buffers, Lasting, Path
from cudascope.analysis.copies import Copies, HostCopy
from cudascope.analysis.types import built_in_size, plain_spelling
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.program.files import HOST, Symbol
from cudascope.program.flow import Bound, Flow, Frame
from cudascope.program.kernels import KernelDefinition
from cudascope.program.launches import KernelLaunch, Launches
from cudascope.program.reach import Reach

_MAX_SIZE_STEPS = 200


@dataclass(eq=False)
class Buffer:
    """Memory that launches pass or copies fill."""

    name: str
    location: Location
    kernels: dict[KernelDefinition, None] = field(default_factory=dict)


class Transfers:
    def __init__(
        self, flow: Flow, buffers: Buffers, copies: Copies, launches: Launches, reach: Reach
    ) -> None:
        self._flow = flow
        self._program = program = flow.program
        self._buffers = buffers
        self._copies = copies
        self._launches = launches
        #: Every copy in counted code, once, and the kernels that each is linked to.
        self.copies: dict[Location, HostCopy] = {}
        self.kernels: dict[Location, dict[KernelDefinition, None]] = defaultdict(dict)
        self.linked: dict[KernelDefinition, dict[Location, HostCopy]] = defaultdict(dict)
        self.buffer_of: dict[Location, Buffer] = {}
        self._named: dict[object, Buffer] = {}
        self._spelled: dict[Lasting, dict[KernelDefinition, None]] = defaultdict(dict)
        self._called: set[Symbol] = set()
        views = self._view_hosts()
        for symbol, found in views.items():
            self._share(symbol, found)
        users = program.mentions.of({lasting.symbol.name for lasting in self._spelled})
        for symbol in self._counted({*copies.direct, *views, *users}):
            for copy in copies.within(flow.frame(symbol)) if copies.routes(symbol) else ():
                self.copies.setdefault(copy.location, copy)
                self._link_lasting(copy, reach)
        self.buffers = [buffer for buffer in self._named.values() if buffer.kernels]

    def _counted(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        space = self._program.specifiers.space
        functions = (s for s in symbols if s.kind is Kind.FUNCTION and s.file.counted)
        return sorted((s for s in functions if space(s) == HOST), key=lambda symbol: symbol.id)

    def _view_hosts(self) -> dict[Symbol, list[KernelLaunch]]:
        """Links within each function that launches, or that calls one that does."""
        hosts = self._launches.hosts
        views = {}
        for symbol in self._counted({*hosts, *self._program.users(hosts)}):
            frame = self._flow.frame(symbol)
            frames = [frame, *self._callees(frame)]
            launches = [launch for each in frames for launch in self._launches.within(each)]
            if launches:
                views[symbol] = launches
                self._link(
                    [copy for each in frames for copy in self._copies.within(each)], launches
                )
        return views

    def _callees(self, frame: Frame) -> Iterator[Frame]:
        launches, copies = self._launches, self._copies
        for call in frame.body.all(ir.Call):
            if call.name in launches.host_names or call.name in copies.names:
                for callee in self._flow.callees(call, frame)[:8]:
                    if callee.kind is Kind.FUNCTION and callee is not frame.symbol:
                        self._called.add(callee)
                        does_copy = copies.routes(callee) and not copies.is_wrapper(callee)
                        if does_copy or callee in launches.hosts:
                            yield self._flow.enter(callee, call, frame)

    def _link(self, copies: list[HostCopy], launches: list[KernelLaunch]) -> None:
        by_root: dict[object, list[tuple[Path, HostCopy]]] = defaultdict(list)
        for copy in copies:
            for path in copy.device:
                by_root[path[:2]].append((path, copy))
        readbacks = [copy for copy in copies if copy.scalar and not copy.to_device]
        for launch in launches if copies else ():
            for arg in self._memory_arguments(launch):
                for passed in self._buffers.paths(*arg):
                    for path, copy in by_root.get(passed[:2], ()):
                        if path.overlaps(passed) and _is_in_order(copy, launch):
                            self._tie(copy, launch.kernel)
            sizes = self._size_paths(launch) if readbacks else []
            for copy in readbacks:
                if any(path.overlaps(size) for path in copy.result[:1] for size in sizes):
                    self._tie(copy, launch.kernel, passes=False)

    def _memory_arguments(self, launch: KernelLaunch) -> Sequence[Bound]:
        """Leaves out those that the kernel takes as plain numbers."""
        params = self._program.body(launch.kernel.symbol).code.params
        if len(params) != len(launch.args):
            return launch.args
        return [
            arg
            for param, arg in zip(params, launch.args, strict=True)
            if param.type.pointers or param.dims or not _is_number(param.type.name.qualified)
        ]

    def _size_paths(self, launch: KernelLaunch) -> list[Path]:
        """The variables that a launch's grid and block are computed from."""
        pending = list(launch.config.values())
        seen, found = set(pending), []
        while pending and len(seen) < _MAX_SIZE_STEPS:
            root, frame = pending.pop()
            for node in ir.walk(root):
                is_base = isinstance(frame.body.parents.get(node), ir.Member)
                if isinstance(node, ir.Name | ir.Member) and not is_base:
                    found += self._buffers.paths(node, frame)
                if isinstance(node, ir.Name):
                    steps = [s for s in self._flow.definitions(node, frame) if s not in seen]
                    stores = frame.body.stores.get(node.id, ()) if not is_base else ()
                    steps += [b for s in stores if (b := Bound(s.value, frame)) not in seen]
                    pending += steps
                    seen.update(steps)
        return found

    def _tie(self, copy: HostCopy, kernel: KernelDefinition, passes: bool = True) -> None:
        location = copy.location
        self.copies.setdefault(location, copy)
        self.kernels[location][kernel] = None
        # One site may copy a scalar for one caller and an array for another.
        if not copy.scalar or location not in self.linked[kernel]:
            self.linked[kernel][location] = copy
        if copy.device:
            if location not in self.buffer_of:
                self.buffer_of[location] = self._buffer(copy.device)
            if passes:
                self.buffer_of[location].kernels[kernel] = None

    def _share(self, host: Symbol, launches: list[KernelLaunch]) -> None:
        """Notes the buffers that a function's launches pass, and the members that they spell."""
        own = self._flow.frame(host)
        for launch in launches:
            params = self._program.body(launch.kernel.symbol).code.params
            # A launch API takes all the arguments in one array.
            is_positional = len(launch.args) == len(params)
            for position, arg in enumerate(launch.args):
                paths = self._buffers.paths(*arg)
                if launch.frame is own or launch.frame.symbol.kind is Kind.MACRO:
                    for path in paths[:1] if is_positional else paths:
                        if lasting := self._buffers.lasting(path):
                            self._spelled[lasting][launch.kernel] = None
                if (
                    paths
                    and is_positional
                    and (params[position].type.pointers or params[position].dims)
                ):
                    is_given = paths[-1].root in own.body.code.params and not paths[-1].fields
                    if not (is_given and host in self._called):
                        self._buffer(paths).kernels[launch.kernel] = None

    def _buffer(self, paths: list[Path]) -> Buffer:
        """One buffer for all spellings: a member or global if it is one, else its first home."""
        outer = [path for path in paths if path.frame is None or path.frame.site is None]
        path = (outer or paths)[-1]
        found = filter(None, map(self._buffers.lasting, outer))
        lasting = next((each.symbol for each in found if not each.holder), None)
        key = lasting or (path.root, path.fields)
        if key not in self._named:
            root = lasting or path.root
            if isinstance(root, Symbol):
                location = root.location
            else:
                assert path.frame
                location = path.frame.symbol.locate(root.at, root.end)
            self._named[key] = Buffer(lasting.name if lasting else str(path), location)
        return self._named[key]

    def _link_lasting(self, copy: HostCopy, reach: Reach) -> None:
        for path in copy.device:
            lasting = self._buffers.lasting(path)
            for kernel in self._spelled.get(lasting, ()) if lasting else ():
                self._tie(copy, kernel)
            if isinstance(path.root, Symbol) and path.root.kind is Kind.VARIABLE:
                for number in reach.kernels([path.root]):
                    self._tie(copy, self._program.kernels[number])


def _is_number(type_name: str) -> bool:
    # A pointer may travel as an integer of its own size.
    return built_in_size(plain_spelling(type_name)) is not None and "ptr" not in type_name


def _is_in_order(copy: HostCopy, launch: KernelLaunch) -> bool:
    """Whether the data can flow between two different callees of one function.

    A callee that uploads into a scratch buffer doesn't feed the kernels that used it earlier.
    """
    one, other = _entry(copy.frame), _entry(launch.frame)
    if not one.site or not other.site or not one.caller or one.site is other.site:
        return True
    first, last = sorted((one.site.at, other.site.at))
    around = [
        node for node in one.caller.body.ancestors(one.site) if node.at <= first < last < node.end
    ]
    if any(isinstance(node, ir.Loop) for node in around):
        return True
    return copy.to_device == (one.site.at == first) and not _are_alternatives(around, first, last)


def _are_alternatives(around: list[ir.Node], first: int, last: int) -> bool:
    """Whether two offsets lie in different branches of the innermost node around both."""
    match around:
        case [ir.If(otherwise=otherwise, then=then), *_]:
            return otherwise is not None and then.at <= first < otherwise.at <= last
        case [ir.Block() as cases, ir.If(keyword="switch"), *_]:
            return any(isinstance(n, ir.Jump) and first < n.at < last for n in ir.walk(cases))
    return False


def _entry(frame: Frame) -> Frame:
    """The frame that the outermost function called."""
    while frame.caller and frame.caller.caller:
        frame = frame.caller
    return frame
