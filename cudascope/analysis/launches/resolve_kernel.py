"""Works out which kernels an expression may stand for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cudascope.analysis.launches.functors import launched_functors
from cudascope.analysis.semantics.built_in_types import built_in_size, plain_spelling
from cudascope.analysis.semantics.frames import ExprInFrame, Frame, Part
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.analysis.semantics.stores import written_anywhere, written_indirectly
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.body import returned_by
from cudascope.program.files import KERNEL, Symbol
from cudascope.program.functors import is_launcher
from cudascope.program.kernels import KernelDefinition
from cudascope.program.preprocessor.includes import distance


@dataclass
class FoundKernels:
    """Each kernel comes with its spelling, and the depth of the frame that chose it.

    `is_open` says that the kernel is a parameter of the outermost frame.
    """

    kernels: list[tuple[KernelDefinition, ExprInFrame, int]] = field(default_factory=list)
    is_open: bool = False
    unknown: str = ""
    problem: str = "couldn't be traced to a definition"


class KernelFinder:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._program = program = resolver.program
        self._kernels = program.kernel_of
        self._result = FoundKernels()
        self._seen: set[ExprInFrame] = set()
        self._chain: set[Frame] = set()
        self._count = 0

    def resolve(self, written: Sequence[ExprInFrame], frame: Frame, arg_count: int) -> FoundKernels:
        self._result, self._seen, self._count = FoundKernels(), set(), arg_count
        self._chain = {frame}
        outer = frame
        while outer.caller:
            self._chain.add(outer := outer.caller)
        for node, scope in written:
            self._visit(node, scope, frame.depth)
        return self._result

    def _visit(self, node: ir.Node, frame: Frame, chosen: int) -> None:
        budget = self._resolver.budget
        if ExprInFrame(node, frame) in self._seen or not budget.enter(frame.symbol):
            return
        self._seen.add(ExprInFrame(node, frame))
        if frame in self._chain:
            chosen = min(chosen, frame.depth)
        try:
            for inner, scope in self._steps(node, frame, chosen):
                self._visit(inner, scope, chosen)
        finally:
            budget.leave()

    def _steps(self, node: ir.Node, frame: Frame, chosen: int) -> list[ExprInFrame]:
        resolver = self._resolver
        parts: Sequence[ir.Node] = ()
        match node:
            case ir.Name():
                return self._name(node, frame, chosen)
            case ir.Text(value=name):
                named = _latest_namesake(self._anywhere(name, frame.symbol), frame.symbol, node.at)
                self._add(named, ExprInFrame(node, frame), chosen)
            case ir.Member(base=base, field=name):
                stored = Origins(resolver).of_field(base, frame, name)
                stored = stored or _values(written_anywhere(resolver, name, frame.symbol))
                return stored or [ExprInFrame(base, frame)]
            case ir.Call():
                if entered := resolver.entered(node, frame):
                    return [
                        ExprInFrame(value, each) for each in entered for value in each.body.results
                    ]
                parts = self._without_numbers(node.args, frame)
                parts += [node.callee] if isinstance(node.callee, ir.Member) else []
            case ir.Unary(operand=inner) | ir.Cast(value=inner) | ir.Index(base=inner):
                parts = (inner,)
            case ir.Type(name=inner) | ir.Assign(value=inner):
                parts = (inner,)
            case ir.Choice():
                parts = (node.then, node.otherwise)
            case ir.Items() | ir.Block():
                parts = self._without_numbers(node.items, frame)
            case ir.Lambda():
                parts = returned_by(node)
        return [ExprInFrame(part, frame) for part in parts]

    def _without_numbers(self, nodes: Sequence[ir.Node], frame: Frame) -> list[ir.Node]:
        """A number among a call's arguments or an object's fields is a key or a size."""
        return [each for each in nodes if not self._is_number(each, frame)]

    def _is_number(self, node: ir.Node, frame: Frame) -> bool:
        """Whether it is a variable, or a call, whose declared type is an integer or a float."""
        types: list[ir.Type | None] = []
        if isinstance(node, ir.Name):
            types += (each.type for each in self._resolver.resolve(node, frame).locals)
        elif isinstance(node, ir.Call):
            types += (each.body.code.result for each in self._resolver.entered(node, frame))
        return bool(types) and all(
            each and not each.pointers and built_in_size(plain_spelling(each.name.qualified))
            for each in types
        )

    def _name(self, name: ir.Name, frame: Frame, chosen: int) -> list[ExprInFrame]:
        resolver, result = self._resolver, self._result
        meaning = resolver.resolve(name, frame)
        has_functor = is_launcher(name) and self._functors(name, frame, chosen)
        # The launcher's own kernel counts as launched only in a scan of its library.
        if has_functor and not any(symbol.file.counted for symbol in meaning.symbols):
            return []
        if meaning.frame in self._chain and meaning.locals:
            chosen = min(chosen, meaning.frame.depth)
        word = resolver.spelling(name, frame)
        if word != name.id or "#" in word:
            # A pasted or substituted name is chosen by the macro's user.
            chosen = min(chosen, self._speller(name, frame).depth)
        steps = list(resolver.definitions(name, frame))
        for local in meaning.locals:
            if resolver.is_parameter(local, meaning.frame) and meaning.frame.site is None:
                result.is_open |= meaning.frame in self._chain
            stores = meaning.frame.body.stores.get(local.name, ())
            steps += [
                ExprInFrame(s.value, meaning.frame)
                for s in stores
                if isinstance(s.target, ir.Index)
            ]
            if isinstance(local, ir.Decl):
                steps += _values(written_indirectly(resolver, Part(local, meaning.frame)))
        kernels = [symbol for symbol in meaning.symbols if symbol in self._kernels]
        if any(symbol.kind is Kind.VARIABLE for symbol in meaning.symbols):
            steps += _values(written_anywhere(resolver, name.id, meaning.symbols[0]))
        if not (kernels or steps or meaning.locals):
            declared = (self._program.specifiers.space(s) == KERNEL for s in meaning.symbols)
            if not meaning.symbols or any(declared):
                kernels = self._anywhere(word, frame.symbol)
                if not result.unknown:
                    result.problem = "is defined nowhere in the repository"
        self._add(kernels, ExprInFrame(name, frame), chosen)
        result.unknown = result.unknown or name.qualified
        return steps

    def _speller(self, name: ir.Name, frame: Frame) -> Frame:
        """The outermost frame that gives a macro a part of the name."""
        words = name.id.split("##")
        while frame.caller and frame.symbol.kind is Kind.MACRO:
            params = [param for param in frame.body.code.params if param.name in words]
            given = [arg for param in params for arg, _ in self._resolver.arguments(param, frame)]
            if not given:
                break
            words = [w for arg in given if isinstance(arg, ir.Name) for w in arg.id.split("##")]
            frame = frame.caller
        return frame

    def _functors(self, launcher: ir.Name, frame: Frame, chosen: int) -> bool:
        """Adds the functors that a launcher is given. Returns whether there are any."""
        entries, frames, open_in = launched_functors(self._resolver, launcher, frame)
        is_own = any(s.file.counted for s in self._resolver.resolve(launcher, frame).symbols)
        self._result.is_open |= not is_own and not self._chain.isdisjoint(open_in)
        chosen = min([chosen, *(each.depth for each in self._chain.intersection(frames))])
        for kernel in dict.fromkeys(self._kernels[entry] for entry in entries):
            self._result.kernels.append((kernel, ExprInFrame(launcher, frame), chosen))
        return bool(entries)

    def _add(self, symbols: list[Symbol], named: ExprInFrame, chosen: int) -> None:
        if len(symbols) > 1:
            symbols = self._resolver.fitting(symbols, self._count)
        for kernel in dict.fromkeys(self._kernels[symbol] for symbol in symbols):
            self._result.kernels.append((kernel, named, chosen))

    def _anywhere(self, name: str, user: Symbol) -> list[Symbol]:
        """The nearest kernels of a name, for a launch whose includes lead to none."""
        named = self._program.named(name.rpartition("::")[2].partition("<")[0])
        places = {s: distance(user.file.path, s.file.path)[:2] for s in named if s in self._kernels}
        own = [symbol for symbol in places if symbol.file is user.file]
        return own or [symbol for symbol, place in places.items() if place == min(places.values())]


def _values(parts: Iterable[Part]) -> list[ExprInFrame]:
    return [ExprInFrame(node, frame) for node, frame, _ in parts]


def _latest_namesake(kernels: list[Symbol], user: Symbol, at: int) -> list[Symbol]:
    """Where several of a file's strings define a kernel alike, its name means the last so far."""
    is_alike = len({(kernel.file, kernel.scope) for kernel in kernels}) == 1
    earlier = [kernel for kernel in kernels if kernel.file is user.file and kernel.at < at]
    return earlier[-1:] if is_alike and earlier and user.file.unit.language != "python" else kernels
