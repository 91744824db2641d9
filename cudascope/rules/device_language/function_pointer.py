"""Calls through function pointers in device code."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.device_code import is_run_on_device
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.provenance import spelled
from cudascope.analysis.text_filters import pointer_declarers
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_PLACE
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

FUNCTION_POINTER = Rule(
    id="device-function-pointer",
    category="device-language",
    title="Call through a function pointer in device code",
    explanation=(
        "Most targets must know every callee when they compile a kernel. A function that is passed "
        "as a template argument is known then, and is not reported."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "typedef float (*Activation)(float);\n"
            "__global__ void apply(Activation f, float *v) { v[0] = f(v[0]); }\n"
        ),
    ),
    quiet=(
        Example(
            "typedef float (*Activation)(float);\n"
            "template <Activation f> __global__ void apply(float *v) { v[0] = f(v[0]); }\n"
        ),
    ),
)

_DATA = (Kind.ALIAS, Kind.VARIABLE, Kind.CONSTANT)
_MAX_STEPS = 4


@check(FUNCTION_POINTER)
def function_pointers(context: Context) -> Iterator[Hazard]:
    program, spelling = context.program, list(pointer_declarers(context))
    # The aliases of a function pointer, and the globals and fields that hold one.
    pointers = {symbol for symbol in spelling if symbol.kind in _DATA}
    for _ in range(2):
        aliases = {symbol.name for symbol in pointers if symbol.kind is Kind.ALIAS}
        declared = (s for s in program.mentions.of(aliases) if s.kind in _DATA)
        pointers |= {s for s in declared if _is_pointer_type(context, s, pointers)}
    users = (*spelling, *program.mentions.of({symbol.name for symbol in pointers}))
    hazards = []
    for symbol in sorted(set(users), key=BY_PLACE):
        if context.is_analysed(symbol) and is_run_on_device(context, symbol):
            frame = context.resolver.frame(symbol)
            for call in frame.body.all(ir.Call):
                if pointer := _pointer(context, call.callee, frame, pointers, 0):
                    message = f"`{spelled(call.callee)}` is called through a function pointer."
                    hazards.append(
                        context.hazard(
                            FUNCTION_POINTER, frame, call, message,
                            mask=context.conditions.device, related=[pointer],
                        )
                    )  # fmt: skip
    return fold(context, hazards)


def _is_pointer_type(context: Context, symbol: Symbol, pointers: set[Symbol]) -> bool:
    frame = context.resolver.frame(symbol)
    declared = (i for i in frame.body.code.body.items if isinstance(i, ir.Decl | ir.Alias))
    return any(_is_pointer(context, each.type, frame, pointers) for each in declared)


def _is_pointer(context: Context, written: ir.Type, frame: Frame, pointers: set[Symbol]) -> bool:
    if "()" in written.words or written.name.qualified == "nvstd::function":
        return True
    meaning = context.resolver.resolve(written.name, frame)
    is_local = any(isinstance(a, ir.Alias) and "()" in a.type.words for a in meaning.locals)
    return is_local or not pointers.isdisjoint(meaning.symbols)


def _pointer(
    context: Context, callee: ir.Node, frame: Frame, pointers: set[Symbol], depth: int
) -> RelatedLocation | None:
    """The declaration of the function pointer that an expression reads, if it reads one."""
    resolver, label = context.resolver, "the pointer"
    symbols: list[Symbol] = []
    match callee:
        case ir.Unary(op="*", operand=inner) | ir.Index(base=inner):
            return _pointer(context, inner, frame, pointers, depth)
        case ir.Cast():
            is_pointer = _is_pointer(context, callee.type, frame, pointers)
            return related_at(frame, callee.type, label) if is_pointer else None
        case ir.Member(field=field):
            owners = resolver.classes_of_value(callee.base, frame)
            symbols = [m for kind in owners for m in context.program.names.members(kind, field)]
        case ir.Name():
            meaning = resolver.resolve(callee, frame)
            symbols = list(meaning.symbols)
            for local in meaning.locals:
                is_fixed = (
                    local in meaning.frame.body.code.template or "constexpr" in local.type.words
                )
                if isinstance(local, ir.Decl) and not is_fixed:
                    if _is_pointer(context, local.type, meaning.frame, pointers):
                        return related_at(meaning.frame, local, label)
                    if local.type.name.id == "auto" and local.value and depth < _MAX_STEPS:
                        return _pointer(context, local.value, meaning.frame, pointers, depth + 1)
    held = (s for s in symbols if s in pointers and s.kind is not Kind.ALIAS)
    return next(
        (
            RelatedLocation(s.location, label)
            for s in held
            if "constexpr" not in s.definition.header
        ),
        None,
    )
