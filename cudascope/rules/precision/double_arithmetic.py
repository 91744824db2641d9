"""Finds the doubles in device code, and the place where each one's type is written."""

import re
from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.doubles import (
    DOUBLE_TYPE,
    TYPE_NAMING,
    double_mask,
    double_names,
    double_symbols,
    double_words,
    is_alias_template,
)
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.switches import shared_by
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.walks import closure
from cudascope.rules.framework.check import check
from cudascope.rules.framework.places import Gathered, name_of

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

_INTRINSIC = re.compile(r"__d(add|sub|mul|div|rcp|sqrt)_r[nzud]|__\w*double\w*|curand_\w*double")
_INTRINSIC_STEMS = ("dadd", "dsub", "dmul", "ddiv", "drcp", "dsqrt", "double")


@check(DOUBLE_ARITHMETIC)
def double_arithmetic(context: Context) -> Iterator[Hazard]:
    doubles = _Doubles(context)
    for frame in doubles.frames():
        doubles.read(frame)
    return doubles.gathered.hazards()


class _Doubles:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.gathered = Gathered(context, DOUBLE_ARITHMETIC)
        self._named = double_symbols(context)
        self._names = set(double_names(context))
        self._first: dict[Symbol, ExprInFrame] = {}

    def frames(self) -> list[Frame]:
        """The device code that spells `double`, or mentions a visible name that stands for one."""
        context = self._context
        mentions, around = context.program.mentions, context.program.includes.around
        intrinsics = mentions.words(_INTRINSIC_STEMS, _INTRINSIC.fullmatch)
        symbols = mentions.among([*double_words(context), *intrinsics])
        for named in self._named:
            is_field = named.kind is Kind.VARIABLE and named.scope
            if named.kind in TYPE_NAMING and named.owner:
                users = [s for s in named.file.symbols if s.scope.startswith(named.scope)]
                symbols.update(s for s in users if named.name in s.definition.mentions)
                qualified = (
                    u for m, found in mentions.spelled(named.name) if "::" in m for u in found
                )
                reaching = context.reach.mask([named])
                symbols.update(user for user in qualified if context.reach.mask([user]) & reaching)
                continue
            users = list(mentions.exactly(f".{named.name}")) if is_field else []
            users = [*users, *mentions.exactly(named.name)]
            users += [] if is_field else mentions.exactly(f"{named.name}(")
            symbols.update(
                user
                for user in users
                if around[named.file] & user.file.bit
                and (not is_field or context.reach.mask([user]) & context.reach.mask([named]))
            )
        return context.device_code(
            s for s in symbols if s.kind in (Kind.FUNCTION, Kind.MACRO) and s not in self._named
        )

    def read(self, frame: Frame) -> None:
        context, body = self._context, frame.body
        for node in body.nodes:
            if isinstance(node, ir.Name):
                is_candidate = node.id in self._names or DOUBLE_TYPE.fullmatch(node.id)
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
        chosen = [each.symbol for each in self._context.types.traits.aliases(name, frame, True)]
        if any(map(is_alias_template, meaning.symbols)) and not double_mask(
            self._context.types.named(name, frame, True)
        ):
            return
        for symbol in chosen or meaning.symbols:
            self._add_named(symbol, frame, places)
        if DOUBLE_TYPE.fullmatch(name.id) and not meaning.locals:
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
        option = context.program.option(frame.symbol, places[0].at)
        if isinstance(places[0], ir.Member):
            owners = context.types.of(places[0].base, frame)
            option = option or shared_by(t.option for t in owners if t.symbol is symbol.owner)
        # The line to change is the one that spells `double`.
        for root in closure(symbol, [symbol], self._aliased):
            mask &= context.program.branch_mask(root)
            option = option or context.program.option(root)
        place = ExprInFrame(name_of(root), context.resolver.frame(root))
        message = f"`{root.name}` is a double, and device code uses it."
        related = [related_at(frame, each, f"used in `{frame.symbol.name}`") for each in places]
        self.gathered.add(place, root.name, message, mask, frame.symbol, *related, option=option)

    def _aliased(self, alias: Symbol) -> list[Symbol]:
        """The name of a double that an alias or a field is written with."""
        words, lookup = alias.definition.mentions.split(), self._context.program.names.lookup
        found = (s for w in words for s in lookup(w, alias) if s in self._named)
        inner = [s for s in found if s.name != alias.name][:1]
        return [each for each in inner if each.kind in TYPE_NAMING]


def _uses(name: ir.Name, frame: Frame) -> list[ir.Name]:
    """The uses of the variable that a type's name declares."""
    parents = frame.body.parents
    written = parents.get(name)
    declared = parents.get(written) if written else None
    return frame.body.uses(declared) if isinstance(declared, ir.Decl) else []
