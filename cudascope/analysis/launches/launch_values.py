"""Finds the values at each launch of a kernel, in the evaluations of the host code."""

from collections.abc import Callable, Sequence

from cudascope.analysis.dataflow.callees import takes
from cudascope.analysis.dataflow.events import Evaluation, Launch
from cudascope.analysis.dataflow.values import Function
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches import host_code
from cudascope.analysis.launches.inputs import Given
from cudascope.incremental.query import query
from cudascope.model import limits
from cudascope.model.index import FUNCTION
from cudascope.program.files import DEVICE, KERNEL, Symbol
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
        return [each for host in self._hosts for each in self._in(host, _alone)]

    def as_called(self) -> list[Given]:
        """With what the callers of those functions give them."""
        found = []
        for host in self._hosts:
            own = self._in(host, _alone)
            if any(each.open for each in own):
                runs = host_code.as_called(self._context, host, limits.CALLER_LEVELS)
                self.is_complete &= runs.is_complete
                own = self._in(host, _as_called, is_required=False)
            found += own
        return found

    def _in(
        self,
        host: Symbol,
        launches: Callable[[KernelContext, Symbol], _Launches],
        is_required: bool = True,
    ) -> list[Given]:
        program, symbol = self._context.program, self._kernel.symbol
        is_host = program.specifiers.space(host) not in (KERNEL, DEVICE)
        code, found = program.body(symbol).code, []
        for launch, function, run in (
            launches(self._context, host).get(symbol.name, ()) if is_host else ()
        ):
            defined = [each for each in function.symbols if each.kind is FUNCTION]
            is_meant = not defined or not set(defined).isdisjoint(self._kernel.symbols)
            if is_meant and (len(defined) < 2 or takes(code.params, len(launch.arguments))):
                found.append(Given(launch, function, run, bool(code.template)))
        self.has_unknown |= is_required and not found
        return found


@query
def _alone(context: KernelContext, host: Symbol) -> _Launches:
    return _by_name(host_code.alone(context, host).evaluations)


@query
def _as_called(context: KernelContext, host: Symbol) -> _Launches:
    return _by_name(host_code.as_called(context, host, limits.CALLER_LEVELS).evaluations)


def _by_name(evaluations: Sequence[Evaluation]) -> _Launches:
    found: _Launches = {}
    for evaluation in evaluations:
        for launch in evaluation.all(Launch):
            # As in `if (prop.warpSize == 32)`: the launch is for other hardware.
            failed = (g for g in launch.path.guards() if g.test.truth is (not g.outcome))
            is_foreign = any(s.kind == "width" for g in failed for s in g.test.sources)
            for function in () if is_foreign else launch.kernels:
                name = function.name.rpartition("::")[2]
                found.setdefault(name, []).append((launch, function, evaluation))
    return found
