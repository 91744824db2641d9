"""Braced lists that narrow a variable, or that need CUDA's vector types to be plain structs."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect import spellings
from cudascope.analysis.dialect.initialization import is_partial, leading_field_types, narrows
from cudascope.analysis.dialect.operands import canonical, is_short_vector
from cudascope.analysis.semantics.built_in_types import FLOATS, INTEGERS, vector_of
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION, MACRO, TYPE
from cudascope.program.files import File, Symbol
from cudascope.rules.dialect.common import gpu_definitions, gpu_files
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

BRACED_VALUE = Rule(
    id="braced-initializer",
    category="dialect",
    title="Braced list that only nvcc takes",
    explanation=(
        "CUDA's vector types are plain structs, so `float4 v = {0}` fills the rest with zeros. "
        "HIP's are classes that want every component. And where nvcc only warns that braces "
        "narrow a variable, as from `int` to the extent of a `dim3`, clang reports an error. HIP's "
        "16-bit floats can't be assigned a braced list at all."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("__global__ void clear(float4 *x) { float4 zero = {0}; *x = zero; }\n"),
        Example("dim3 shape(int rows) { dim3 grid{rows, 1}; return grid; }\n"),
    ),
    quiet=(
        Example("__global__ void clear(float2 *x) { float2 a = {0, 0}, b = {}; *x = a; }\n"),
        Example("dim3 shape(int rows) { dim3 grid(rows, 1); return grid; }\n"),
    ),
)

_ELEMENTS = ("char", "short", "int", "long", "longlong")
_VECTORS = frozenset(
    f"{element}{count}"
    for element in ("float", "double", *_ELEMENTS, *(f"u{each}" for each in _ELEMENTS))
    for count in "234"
) | {"cuComplex", "cuFloatComplex", "cuDoubleComplex"}
_BRACED_TYPES = _VECTORS | {"dim3"}
_SCALARS = frozenset(name for name in (*INTEGERS, *FLOATS) if name.isidentifier())
_HALVES = ("half", "half2", "bfloat162")
_HALF_WORDS = ("half", "__half", "half2", "__half2", "nv_bfloat162", "__nv_bfloat162")
_MESSAGES = {
    "narrowing": "These braces narrow a variable to `{}`.",
    "field": "The braces around this value narrow it to `{}`.",
    "partial": "These braces don't list a whole `{}` in order.",
    "assigned": "A braced list is assigned to a `{}`.",
}


@check(BRACED_VALUE, over=gpu_definitions(*sorted(_BRACED_TYPES)), merge=fold_by_cause)
def braced_values(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    """The lists that stand beside their type's name."""
    for found in spellings.braced_values(symbol, _BRACED_TYPES):
        if not found.items or context.program.names.lookup(found.type, symbol):
            continue
        node = spellings.node_at(found)
        if found.type != "dim3":
            if is_partial(found):
                yield _hazard(context, symbol, node, "partial", found.type)
        elif not found.is_array and _narrows(context, symbol, found.end, "unsigned"):
            yield _hazard(context, symbol, node, "narrowing", "unsigned")


@check(BRACED_VALUE, over=gpu_files, merge=fold_by_cause)
def braced_arrays(context: Context, file: File) -> Iterator[Hazard]:
    for symbol in (s for s in file.symbols if s.kind is FUNCTION and spellings.has_array_list(s)):
        for found in spellings.braced_values(symbol, _SCALARS):
            has_name = any(not item.lstrip("-.")[:1].isdigit() for item in found.items)
            if not found.is_array or not has_name or not context.is_analysed(symbol):
                continue
            frame = context.resolver.frame(symbol)
            for array in (
                d for d in frame.body.all(ir.Decl) if d.value and d.value.end == found.end
            ):
                element = _sole(context.types.named(array.type, frame))
                if _narrows(context, symbol, found.end, element):
                    yield _hazard(context, symbol, spellings.node_at(found), "narrowing", element)


@check(BRACED_VALUE, over=gpu_files, merge=fold_by_cause)
def braced_structs(context: Context, file: File) -> Iterator[Hazard]:
    for symbol in (s for s in file.symbols if s.kind is FUNCTION and spellings.has_bare_list(s)):
        for found in spellings.braced_values(symbol, frozenset(symbol.definition.mentions.split())):
            is_listed = found.has_equals and not found.is_array and len(found.items) > 1
            kinds = context.program.names.lookup(found.type, symbol) if is_listed else ()
            if len(kinds) != 1 or kinds[0].kind is not TYPE or found.items[0].startswith("."):
                continue
            fields = leading_field_types(context, kinds[0], len(found.items))
            frame = context.resolver.frame(symbol)
            lists = (n for n in frame.body.all(ir.Items) if n.end == found.end) if fields else ()
            for value, field in (p for n in lists for p in zip(n.items, fields, strict=False)):
                if narrows(context, value, frame, field):
                    yield _hazard(context, symbol, value, "field", field)


@check(
    BRACED_VALUE, over=gpu_definitions(*sorted(_BRACED_TYPES), *_HALF_WORDS), merge=fold_by_cause
)
def bare_lists(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    """The lists that are assigned or returned, and take their type from where they go."""
    if symbol.kind is not FUNCTION or not spellings.has_bare_list(symbol):
        return
    frame = context.resolver.frame(symbol)
    for listed, name, is_assigned in _bare_lists(context, frame):
        given = [_sole(context.types.of(each, frame)) for each in listed.items]
        # One value whose type isn't known may be a whole vector, and a macro several components.
        is_whole = len(given) == 1 and (not given[0] or given[0] == name)
        if is_whole or any(_may_be_macro(context, each, frame) for each in listed.items):
            continue
        if name == "dim3":
            if _narrows(context, symbol, listed.end, "unsigned"):
                yield _hazard(context, symbol, listed, "narrowing", "unsigned")
        elif name in _HALVES:
            if is_assigned and (given or name != "bfloat162"):
                yield _hazard(context, symbol, listed, "assigned", name)
        elif is_short_vector(name) and 0 < len(given) < (vector_of(name) or ("", 0))[1]:
            yield _hazard(context, symbol, listed, "partial", name)


def _bare_lists(context: Context, frame: Frame) -> Iterator[tuple[ir.Items, str, bool]]:
    """Each list, with the type that it goes to and whether it is assigned."""
    body = frame.body
    for store in body.all(ir.Assign):
        if store.op == "=" and isinstance(store.value, ir.Items):
            yield store.value, _sole(context.types.of(store.target, frame)), True
    for value in body.results:
        if isinstance(value, ir.Items) and body.code.result:
            yield value, _sole(context.types.named(body.code.result, frame)), False


def _sole(types: list[TypeInfo]) -> str:
    """The name of a built-in type, if there is no doubt of it."""
    is_sure = len(types) == 1 and not types[0].pointers and not types[0].symbol
    return canonical(types[0].name) if is_sure else ""


def _may_be_macro(context: Context, node: ir.Node, frame: Frame) -> bool:
    """A name in capitals may be one, unless it is seen to be something else."""
    name = node.callee if isinstance(node, ir.Call) else node
    if not isinstance(name, ir.Name):
        return False
    _, locals_, symbols = context.resolver.resolve(name, frame)
    return any(s.kind is MACRO for s in symbols) if symbols or locals_ else name.id.isupper()


def _narrows(context: Context, symbol: Symbol, end: int, to: str) -> bool:
    """Whether the braced list that ends at an offset narrows one of its values."""
    frame = context.resolver.frame(symbol)
    lists = (n for n in frame.body.nodes if n.end == end and isinstance(n, ir.Call | ir.Items))
    values = (v for n in lists for v in (n.args if isinstance(n, ir.Call) else n.items))
    return any(narrows(context, value, frame, to) for value in values)


def _hazard(context: Context, symbol: Symbol, node: ir.Node, form: str, name: str) -> Hazard:
    message = _MESSAGES[form].format(name)
    return context.hazard(
        BRACED_VALUE, symbol, node, message, subject=name, cause=form, facts={"form": form}
    )
