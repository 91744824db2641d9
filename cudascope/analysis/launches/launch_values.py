"""Finds the values at each launch of a kernel, in the evaluations of the host code."""

from collections.abc import Sequence, Set
from functools import partial

from cudascope.analysis.dataflow.calls.callees import takes
from cudascope.analysis.dataflow.domains.values import ZERO, Function, Value
from cudascope.analysis.dataflow.events import Evaluation, Launch
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches import host_code
from cudascope.analysis.launches.host_runs import is_for_other_hardware
from cudascope.analysis.launches.inputs import Given, Position
from cudascope.analysis.launches.instantiations import instantiations
from cudascope.analysis.launches.sizes import names, sized_launches
from cudascope.incremental.query import query
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition

#: Launches by their kernel's name.
_Launches = dict[str, list[tuple[Launch, Function, Evaluation]]]


class LaunchValues:
    def __init__(self, context: KernelContext, kernel: KernelDefinition) -> None:
        self._context = context
        self._kernel = kernel
        hosts = dict.fromkeys(launch.host for launch in context.launches.of(kernel))
        self._hosts = [host for host in hosts if host.kind is FUNCTION]
        #: Whether some launch is known whose values aren't.
        self.has_unknown = False
        #: Whether every caller that was wanted was also read.
        self.is_complete = True

    def alone(self) -> list[Given]:
        """As far as the function that launches decides them."""
        by_host = [self._in(host, 0) for host in self._hosts]
        self.has_unknown = not all(by_host)
        return self._with_instantiations([each for own in by_host for each in own])

    def as_called(self, wanted: Set[Position]) -> list[Given]:
        """With as many levels of those functions' callers as it takes to settle some inputs."""
        found = []
        for host in self._hosts:
            is_open = partial(self._leaves_open, wanted, host)
            levels, is_complete = host_code.settled(self._context, host, is_open)
            self.is_complete &= is_complete
            found += self._in(host, levels)
        return self._with_instantiations(found)

    def _leaves_open(self, wanted: Set[Position], host: Symbol, levels: int) -> bool:
        return any(each.open & wanted for each in self._in(host, levels))

    def _in(self, host: Symbol, levels: int) -> list[Given]:
        symbol = self._kernel.symbol
        code, found = self._context.program.body(symbol).code, []
        for launch, function, run in _launches(self._context, host, levels).get(symbol.name, ()):
            defined = [each for each in function.symbols if each.kind is FUNCTION]
            is_meant = not defined or not set(defined).isdisjoint(self._kernel.symbols)
            if is_meant and (len(defined) < 2 or takes(code.params, len(launch.arguments))):
                found.append(Given(launch, function, run, bool(code.template)))
        return found

    def _with_instantiations(self, launches: list[Given]) -> list[Given]:
        """Adds a template's other uses, which have no grid, if launches don't show it all."""
        symbol = self._kernel.symbol
        if (launches and not self.has_unknown) or not symbol.definition.template:
            return launches
        named = instantiations(self._context, symbol)
        self.is_complete &= named.is_complete
        # A macro's launch may have a user that wasn't found.
        self.has_unknown |= named.has_unknown or bool(self._context.launches.of(self._kernel))
        launched, found = {each.template_keys for each in launches}, []
        block = self._block_through_pointers() if named.calls else ()
        for call, run in named.calls:
            event = Launch(call.site, call.path, (call.function,), (), block, ZERO, call.arguments)
            found.append(Given(event, call.function, run, True))
        return launches + [each for each in found if each.template_keys not in launched]

    def _block_through_pointers(self) -> tuple[Value, ...]:
        """The block of the launches that don't name the kernel, if all have the same constants."""
        events = (each.event for each in sized_launches(self._context, self._kernel))
        blocks = [event.block for event in events if not names(event, self._kernel)]
        shapes = {tuple(extent.constant for extent in block) for block in blocks}
        return blocks[0] if len(shapes) == 1 and None not in shapes.pop() else ()


@query
def _launches(context: KernelContext, host: Symbol, levels: int) -> _Launches:
    return _by_name(host_code.as_called(context, host, levels).evaluations)


def _by_name(evaluations: Sequence[Evaluation]) -> _Launches:
    found: _Launches = {}
    for evaluation in evaluations:
        for launch in evaluation.all(Launch):
            for function in () if is_for_other_hardware(launch) else launch.kernels:
                name = function.name.rpartition("::")[2]
                found.setdefault(name, []).append((launch, function, evaluation))
    return found
