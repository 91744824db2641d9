"""The types that overload resolution sees, under one name each."""

from itertools import islice

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.built_in_types import vector_of
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.program.files import KERNEL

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
_MAX_STEPS = 4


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
    if _is_kernel(context, argument, frame, 0):
        return {KERNEL_OPERAND: -1}
    masks: dict[str, int] = {}
    for found in context.types.of(argument, frame, merge_callers=True):
        name = canonical(found.name)
        masks[name] = masks.get(name, 0) | found.mask
    return masks or {_enumeration(context, argument, frame): -1}


def _is_kernel(context: KernelContext, node: ir.Node, frame: Frame, depth: int) -> bool:
    if isinstance(node, ir.Unary) and node.op == "&":
        node = node.operand
    if not isinstance(node, ir.Name) or depth > _MAX_STEPS:
        return False
    meaning = context.resolver.resolve(node, frame)
    if any(context.program.specifiers.space(each) == KERNEL for each in meaning.symbols):
        return True
    for local in (each for each in meaning.locals if isinstance(each, ir.Decl)):
        # A variable or a parameter with a type of its own has converted the kernel already.
        if any(t.name == "void" for t in context.types.named(local.type, meaning.frame)):
            return False
    values = islice(context.resolver.definitions(node, frame, True), _MAX_STEPS)
    return any(_is_kernel(context, *value, depth + 1) for value in values)


def _enumeration(context: KernelContext, node: ir.Node, frame: Frame) -> str:
    """The type of a library's enumerator, which may be spelled through macros."""
    for _ in range(_MAX_STEPS):
        if not isinstance(node, ir.Name):
            break
        for prefix, name in _ENUMERATORS.items():
            if node.id.startswith(prefix):
                return name
        if not (value := next(context.resolver.definitions(node, frame), None)):
            break
        node, frame = value
    return UNKNOWN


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
