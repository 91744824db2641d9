"""Finds the doubles in device code, and the place where each one's type is written."""

import re
from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.analysis.semantics.types import TypeInfo, vector_of
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.framework.places import Gathered
from cudascope.rules.framework.repeats import MAX_RELATED

DOUBLE_ARITHMETIC = Rule(
    id="double-arithmetic",
    category="precision",
    title="Device code computes in double",
    explanation=(
        "Metal and WebGPU have no `double`, and some Intel GPUs refuse a kernel that holds one. "
        "Going to float changes the results, so someone has to decide where the precision "
        "matters. A typedef or a field is reported once, with its uses in device code."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("typedef double real;\n__global__ void twice(real *v) { v[threadIdx.x] *= 2; }\n"),
    ),
    quiet=(
        Example("__global__ void scale(float *v) { v[threadIdx.x] *= 0.1f; }\n"),
        Example("double seconds(long ticks) { return ticks * 1e-9; }\n"),
    ),
)

_TYPE = re.compile(r"(long )?double|double[1-4](_\d+a)?|cu(fft)?Double(Complex|Real)")
_INTRINSIC = re.compile(r"__d(add|sub|mul|div|rcp|sqrt)_r[nzud]|__\w*double\w*|curand_\w*double")
_INTRINSIC_STEMS = ("dadd", "dsub", "dmul", "ddiv", "drcp", "dsqrt", "double")
_NAMING = (Kind.ALIAS, Kind.MACRO)


def double_mask(types: list[TypeInfo]) -> ConfigSet:
    """The configurations in which a type is a double, a vector of them or a pointer to one."""
    found = 0
    for each in types:
        element, _ = vector_of(each.name) or (each.name, 1)
        found |= each.mask if _TYPE.fullmatch(element) else 0
    return found


@check(DOUBLE_ARITHMETIC)
def double_arithmetic(context: Context) -> Iterator[Hazard]:
    doubles = _Doubles(context)
    for frame in doubles.frames():
        doubles.read(frame)
    doubles.read_instantiations()
    return doubles.gathered.hazards()


class _Doubles:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.gathered = Gathered(context, DOUBLE_ARITHMETIC)
        mentions = context.program.mentions
        self._words = set(mentions.words(["double"], _TYPE.fullmatch))
        #: Typedefs, macros, fields and variables that are doubles.
        self._named: set[Symbol] = set()
        pending = mentions.of(self._words)
        for symbol in pending:
            if symbol not in self._named and self._is_double(symbol):
                self._named.add(symbol)
                # A member's name, such as `Element`, means something else in every other class.
                if symbol.kind in _NAMING and not symbol.owner:
                    around = context.program.includes.around[symbol.file]
                    pending += (s for s in mentions.of([symbol.name]) if around >> s.file.id & 1)
        self._names = {symbol.name for symbol in self._named}
        self._first: dict[Symbol, ExprInFrame] = {}

    def _is_double(self, symbol: Symbol) -> bool:
        context = self._context
        is_reached = context.reach.has(symbol)
        if symbol.kind is Kind.VARIABLE:
            is_wanted = is_reached
        else:
            is_free = not symbol.owner and context.is_analysed(symbol)
            is_wanted = symbol.kind in _NAMING and (is_reached or is_free)
        # A template's instance is no double, whatever its arguments.
        if not is_wanted or "(" in symbol.definition.mentions:
            return False
        frame = context.resolver.frame(symbol)
        items = frame.body.code.body.items
        if len(items) != 1 or (symbol.kind is Kind.MACRO and symbol.definition.header):
            return False
        written = items[0].type if isinstance(items[0], ir.Alias) else items[0]
        return bool(double_mask(context.types.named(written, frame)))

    def frames(self) -> list[Frame]:
        """The device code that spells `double`, or mentions a visible name that stands for one."""
        context = self._context
        mentions, around = context.program.mentions, context.program.includes.around
        intrinsics = mentions.words(_INTRINSIC_STEMS, _INTRINSIC.fullmatch)
        symbols = mentions.among([*self._words, *intrinsics])
        for named in self._named:
            is_field = named.kind is Kind.VARIABLE and named.scope
            if named.kind in _NAMING and named.owner:
                users = [s for s in named.file.symbols if s.scope.startswith(named.scope)]
                symbols.update(s for s in users if named.name in s.definition.mentions)
                continue
            users = list(mentions.exactly(f".{named.name}")) if is_field else []
            users = [*users, *mentions.exactly(named.name)]
            users += [] if is_field else mentions.exactly(f"{named.name}(")
            symbols.update(
                user
                for user in users
                if around[named.file] >> user.file.id & 1
                and (not is_field or context.reach.mask([user]) & context.reach.mask([named]))
            )
        return context.device_code(
            s for s in symbols if s.kind in (Kind.FUNCTION, Kind.MACRO) and s not in self._named
        )

    def read(self, frame: Frame) -> None:
        context, body = self._context, frame.body
        for node in body.nodes:
            if isinstance(node, ir.Name):
                is_candidate = node.id in self._names or _TYPE.fullmatch(node.id)
                if _INTRINSIC.fullmatch(node.id) and context.on_device(node, frame):
                    self._add_own(node, frame, [node])
                elif is_candidate and self._is_computed(node, frame):
                    self._name(node, frame)
            elif isinstance(node, ir.Member) and node.field in self._names:
                owners = context.resolver.classes_of_value(node.base, frame)
                fields = (m for k in owners for m in context.program.names.members(k, node.field))
                for field in fields if context.on_device(node, frame) else ():
                    self._add_named(field, frame, [node])

    def _is_computed(self, name: ir.Name, frame: Frame) -> bool:
        """Whether a type is more than a size, a trait's argument or a compile-time constant."""
        if not self._context.on_device(name, frame):
            return False
        for parent in frame.body.ancestors(name):
            if isinstance(parent, ir.Unary) and parent.op == "sizeof":
                return False
            if isinstance(parent, ir.Name) and parent.id.startswith(("is_", "enable_if", "sizeof")):
                return False
            if isinstance(parent, ir.Decl):
                return "constexpr" not in parent.type.words
            if not isinstance(parent, ir.Type | ir.Name):
                break
        return True

    def _name(self, name: ir.Name, frame: Frame) -> None:
        meaning = self._context.resolver.resolve(name, frame)
        places: list[ir.Node] = [name, *_uses(name, frame)]
        for symbol in meaning.symbols:
            self._add_named(symbol, frame, places)
        if _TYPE.fullmatch(name.id) and not meaning.locals:
            self._add_own(name, frame, places)

    def _add_own(self, node: ir.Node, frame: Frame, places: list[ir.Node]) -> None:
        """Adds a function's doubles as one hazard, at the first that the same targets compile."""
        symbol, program = frame.symbol, self._context.program
        mask = program.compiled(symbol, node.at)
        first = self._first.get(symbol)
        if first is None or program.compiled(symbol, first.node.at) != mask:
            first = self._first[symbol] = ExprInFrame(node, frame)
        related = [related_at(frame, each, "in double") for each in places]
        self.gathered.add(first, "", f"`{symbol.name}` computes in double.", mask, symbol, *related)

    def _add_named(self, symbol: Symbol, frame: Frame, places: list[ir.Node]) -> None:
        if symbol not in self._named:
            return
        context = self._context
        mask = context.program.compiled(frame.symbol, places[0].at)
        root = symbol
        for _ in range(8):
            # The line to change is the one that spells `double`.
            mask &= context.program.branch_mask(root)
            words = root.definition.mentions.split()
            found = (s for w in words for s in context.program.names.lookup(w, root))
            inner = next((s for s in found if s in self._named and s.name != root.name), None)
            if inner is None or inner.kind not in _NAMING:
                break
            root = inner
        at = root.definition.at
        place = ExprInFrame(
            ir.Name(at, at + len(root.name), root.name), context.resolver.frame(root)
        )
        message = f"`{root.name}` is a double, and device code uses it."
        related = [related_at(frame, each, f"used in `{frame.symbol.name}`") for each in places]
        self.gathered.add(place, root.name, message, mask, frame.symbol, *related)

    def read_instantiations(self) -> None:
        """Template kernels that a launch gives a double."""
        context = self._context
        for kernel in context.launches.kernels:
            symbol = kernel.symbol
            if not symbol.definition.template or not context.is_analysed(symbol):
                continue
            code = context.program.body(symbol).code
            for launch in context.launches.of(kernel)[:MAX_RELATED]:
                named, scope = launch.named
                written = named.args if isinstance(named, ir.Name) else ()
                deduced = {param.name for param in code.template[len(written) :]}
                given = [ExprInFrame(arg, scope) for arg in written]
                for param, (arg, outer) in zip(code.params, launch.args, strict=False):
                    if param.type.name.id in deduced:
                        given += (ExprInFrame(each, outer) for each in _written_types(arg, outer))
                types = [t for each in given for t in self._plain_type(*each)]
                mask = double_mask(types) & context.program.branch_mask(scope.symbol, named.at)
                if mask:
                    frame = context.resolver.frame(symbol)
                    place = ExprInFrame(code.template[0], frame) if code.template else launch.named
                    self.gathered.add(
                        place,
                        "",
                        f"`{symbol.name}` is instantiated for double.",
                        context.conditions.both_passes(mask),
                        symbol,
                        related_at(launch.frame, launch.node, "launched with a double"),
                    )

    def _plain_type(self, written: ir.Node, frame: Frame, depth: int = 0) -> list[TypeInfo]:
        """What a bare name or a template parameter stands for. Traits take too long to resolve."""
        name = written.name if isinstance(written, ir.Type) else written
        if not isinstance(name, ir.Name) or name.args or name.owner or depth > 3:
            return []
        if name.id in self._names or _TYPE.fullmatch(name.id):
            return self._context.types.named(name, frame)
        found = []
        for local in frame.body.binding(name):
            if isinstance(local, ir.Alias):
                found += self._plain_type(local.type, frame, depth + 1)
            elif local in frame.body.code.template:
                for each in self._context.resolver.arguments(local, frame, merge_callers=True):
                    found += self._plain_type(*each, depth + 1)
        return found


def _written_types(argument: ir.Node, frame: Frame) -> list[ir.Type]:
    if isinstance(argument, ir.Cast):
        return [argument.type]
    locals_ = frame.body.binding(argument) if isinstance(argument, ir.Name) else ()
    return [local.type for local in locals_]


def _uses(name: ir.Name, frame: Frame) -> list[ir.Name]:
    """The uses of the variable that a type's name declares."""
    parents = frame.body.parents
    written = parents.get(name)
    declared = parents.get(written) if written else None
    return frame.body.uses(declared) if isinstance(declared, ir.Decl) else []
