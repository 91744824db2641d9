"""Links copies and launches as one host function sees them: its own, and its direct callees'."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches.find import KernelLaunch
from cudascope.analysis.semantics.built_in_types import built_in_size, plain_spelling
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.transfers.buffers import AccessPath, GlobalOrMember
from cudascope.analysis.transfers.copies import HostCopy
from cudascope.analysis.transfers.copy_sites import BufferIdentity, CopySite, HostReader
from cudascope.incremental.query import query
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.walks import alternatives


class FunctionTransfers(Struct, array_like=True):
    """What one host function does with copies and launches. Kernels stand as their symbols."""

    #: The functions that it calls and that may launch or copy.
    called: list[Symbol] = []
    launches: bool = False
    #: Like copies with their kernels, and whether those get the buffer, or only a size from it.
    ties: list[tuple[list[CopySite], list[tuple[Symbol, bool]]]] = []
    #: The members and globals that its own launches spell.
    spelled: list[tuple[GlobalOrMember, Symbol]] = []
    #: The buffers that launches pass, and whether each is a parameter of the function.
    passed: list[tuple[BufferIdentity, Symbol, bool]] = []


@query
def function_transfers(context: KernelContext, function: Symbol) -> FunctionTransfers:
    return context.analysis(_Viewer).view(function)


class _Viewer(HostReader):
    def view(self, function: Symbol) -> FunctionTransfers:
        view, frame = FunctionTransfers(), self._resolver.frame(function)
        frames = [frame, *self._callees(frame, view.called)]
        launches = [launch for each in frames for launch in self._launches.within(each)]
        launches = [x for x in launches if not self._dead.is_dead(x.frame.symbol, x.node.at)]
        if launches:
            view.launches = True
            copies = _alike(copy for each in frames for copy in self._copies.within(each))
            tied: dict[HostCopy, dict[tuple[Symbol, bool], None]] = defaultdict(dict)
            for copy, launch, passes in self._ties(list(copies), launches):
                tied[copy][launch.kernel.symbol, passes] = None
            view.ties = [
                (list(map(self.site, copies[first])), list(kernels))
                for first, kernels in tied.items()
            ]
            self._share(view, frame, launches)
        return view

    def _callees(self, frame: Frame, called: list[Symbol]) -> Iterator[Frame]:
        launches, copies = self._launches, self._copies
        for call in frame.body.all(ir.Call):
            is_wanted = call.name in launches.host_names or call.name in copies.names
            if is_wanted and not self._dead.is_dead(frame.symbol, call.at):
                for callee in alternatives(frame.symbol, self._resolver.callees(call, frame)):
                    if callee.kind is Kind.FUNCTION and callee is not frame.symbol:
                        called += () if callee in called else (callee,)
                        does_copy = copies.routes(callee) and not copies.is_wrapper(callee)
                        if does_copy or callee in launches.hosts:
                            yield self._resolver.enter(callee, call, frame)

    def _ties(
        self, copies: list[HostCopy], launches: list[KernelLaunch]
    ) -> Iterator[tuple[HostCopy, KernelLaunch, bool]]:
        by_root: dict[object, list[tuple[AccessPath, HostCopy]]] = defaultdict(list)
        for copy in copies:
            for path in copy.device:
                by_root[path[:2]].append((path, copy))
        readbacks = [copy for copy in copies if copy.scalar and not copy.to_device]
        results = {
            word for c in readbacks for p in c.result[:1] for word in (p.root.name, *p.fields)
        }
        for launch in launches if copies else ():
            for arg in self._memory_arguments(launch):
                for passed in self._buffers.paths(*arg):
                    for path, copy in by_root.get(passed[:2], ()):
                        if path.overlaps(passed) and _is_in_order(copy, launch):
                            yield copy, launch, True
            sizes = self._size_paths(launch, results) if readbacks else []
            for copy in readbacks:
                if any(path.overlaps(size) for path in copy.result[:1] for size in sizes):
                    yield copy, launch, False

    def _memory_arguments(self, launch: KernelLaunch) -> Sequence[ExprInFrame]:
        """A launch's arguments, without those that the kernel takes as plain numbers."""
        params = self._program.body(launch.kernel.symbol).code.params
        if len(params) != len(launch.args):
            return launch.args
        return [
            arg
            for param, arg in zip(params, launch.args, strict=True)
            if param.type.pointers or param.dims or not _is_number(param.type.name.qualified)
        ]

    def _size_paths(self, launch: KernelLaunch, names: set[str]) -> list[AccessPath]:
        """The variables of these names that a launch's grid and block are computed from."""
        return [
            path
            for node, frame in Origins(self._resolver).behind(*launch.config.values())
            if getattr(node, "id" if isinstance(node, ir.Name) else "field", "") in names
            and not isinstance(frame.body.parents.get(node), ir.Member)
            for path in self._buffers.paths(node, frame)
        ]

    def _share(self, view: FunctionTransfers, own: Frame, launches: list[KernelLaunch]) -> None:
        for launch in launches:
            kernel = launch.kernel.symbol
            params = self._program.body(kernel).code.params
            # A launch API takes all the arguments in one array.
            is_positional = len(launch.args) == len(params)
            is_own = launch.frame is own or launch.frame.symbol.kind is Kind.MACRO
            for position, arg in enumerate(launch.args):
                is_buffer = is_positional and (
                    params[position].type.pointers or params[position].dims
                )
                paths = self._buffers.paths(*arg) if is_own or is_buffer else []
                if is_own:
                    found = map(self._buffers.lasting, paths[:1] if is_positional else paths)
                    view.spelled += [(lasting, kernel) for lasting in found if lasting]
                if paths and is_buffer:
                    is_given = paths[-1].root in own.body.code.params and not paths[-1].fields
                    view.passed.append((self.home(paths), kernel, is_given))


def _alike(copies: Iterable[HostCopy]) -> dict[HostCopy, list[HostCopy]]:
    """Copies that must be linked to the same launches, by the first, which can stand for all."""
    groups: dict[object, list[HostCopy]] = defaultdict(list)
    for copy in copies:
        paths = (tuple(copy.device), tuple(copy.result))
        groups[paths, copy.to_device, copy.scalar, _entry(copy.frame)].append(copy)
    return {group[0]: group for group in groups.values()}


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
