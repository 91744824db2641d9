"""The types that overload resolution sees, under one name each."""

from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.built_in_types import vector_of
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.program.files import KERNEL
from cudascope.program.walks import closure

#: The operand of a call whose type couldn't be worked out, and that of a braced list.
UNKNOWN, BRACES = "unknown", "braces"
#: The operand that is a kernel or its address, and wasn't cast to another pointer.
KERNEL_OPERAND = "kernel"

_DATA = grammar("dialect")
_SYNONYMS: dict[str, str] = {
    other: name for name, others in _DATA["synonyms"].items() for other in others
}
_ENUMERATORS: dict[str, str] = _DATA["enumerators"]
_ARITHMETIC = ("+", "-", "*", "/")


def canonical(type_name: str) -> str:
    """`unsigned long` for `uint64_t`, and `float2` for `cuComplex`."""
    return _SYNONYMS.get(type_name, type_name)


def parameter_type(context: KernelContext, param: ir.Decl, frame: Frame) -> TypeInfo | None:
    """A parameter's type under its canonical name, if it has just one."""
    found = context.types.of(param, frame)
    return found[0]._replace(name=canonical(found[0].name)) if len(found) == 1 else None


def operand_types(context: KernelContext, argument: ir.Node, frame: Frame) -> dict[str, int]:
    """The configurations in which an argument has each type, or points to it."""
    if isinstance(argument, ir.Items):
        return {BRACES: -1}
    if _is_kernel(context, argument, frame):
        return {KERNEL_OPERAND: -1}
    masks: dict[str, int] = {}
    for found in context.types.of(argument, frame, merge_callers=True):
        name = canonical(found.name)
        masks[name] = masks.get(name, 0) | found.mask
    return masks or {_enumeration(context, argument, frame): -1}


def _is_kernel(context: KernelContext, argument: ir.Node, frame: Frame) -> bool:
    resolver, space = context.resolver, context.program.specifiers.space

    def definitions(value: ExprInFrame) -> Iterator[ExprInFrame]:
        if name := _named(value.node):
            scope, locals_, _ = resolver.resolve(name, value.frame)
            declared = (each.type for each in locals_ if isinstance(each, ir.Decl))
            # A variable or a parameter of the type `void *` has converted the kernel already.
            if not any(t.name == "void" for d in declared for t in context.types.named(d, scope)):
                yield from resolver.definitions(name, value.frame, True)

    return any(
        space(symbol) == KERNEL
        for node, scope in closure(frame.symbol, [ExprInFrame(argument, frame)], definitions)
        if (name := _named(node))
        for symbol in resolver.resolve(name, scope).symbols
    )


def _named(node: ir.Node) -> ir.Name | None:
    """`f` for `f` and for `&f`."""
    inner = node.operand if isinstance(node, ir.Unary) and node.op == "&" else node
    return inner if isinstance(inner, ir.Name) else None


def is_plain_kernel(kernel: ir.Node) -> bool:
    """Whether a kernel is written with no comma or parenthesis, where hipify-perl's cast ends."""
    return not any(
        isinstance(node, ir.Call | ir.Cast)
        or (isinstance(node, ir.Unary) and node.op == "sizeof")
        or (isinstance(node, ir.Name) and len(node.args) > 1)
        for node in ir.walk(kernel)
    )


def _enumeration(context: KernelContext, argument: ir.Node, frame: Frame) -> str:
    """The type of a library's enumerator, which may be spelled through macros and variables."""
    trail = context.origins.trail(argument, frame) if isinstance(argument, ir.Name) else ()
    words = (node.id for node, _ in trail if isinstance(node, ir.Name))
    types = (
        name for word in words for start, name in _ENUMERATORS.items() if word.startswith(start)
    )
    return next(types, UNKNOWN)


def is_short_vector(name: str) -> bool:
    """Whether a canonical name is that of a built-in vector such as `float4`."""
    return vector_of(name) is not None and name not in ("dim3", "half2")


def vector_type(context: KernelContext, node: ir.Node, frame: Frame) -> str:
    """The built-in vector type of an expression, through arithmetic on vectors; else ""."""
    if isinstance(node, ir.Binary) and node.op in _ARITHMETIC:
        return vector_type(context, node.left, frame) or vector_type(context, node.right, frame)
    if isinstance(node, ir.Call) and node.name.startswith("make_"):
        names = {canonical(node.name.removeprefix("make_"))}
    else:
        found = context.types.of(node, frame)
        names = {"" if each.pointers else canonical(each.name) for each in found}
    return names.pop() if len(names) == 1 and all(map(is_short_vector, names)) else ""
