"""Whether making an object of a class runs any code, and whether a value is a constant."""

from collections.abc import Iterator

from cudascope.analysis.dialect.operands import canonical
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.built_in_types import BUILT_IN_INDICES, INTEGERS, vector_of
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.frontend.cpp.dialect import BracedValue
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import CONSTANT, FUNCTION, MACRO, VARIABLE
from cudascope.program.files import Symbol
from cudascope.program.walks import closure

_INITIALIZED = frozenset(grammar("dialect")["initialized_types"])
#: For each type of arithmetic, those that hold all of its values. A later type wins in a sum.
_HOLDERS = {
    "int": ("int", "long", "long long"),
    "unsigned": ("unsigned", "long", "long long", "unsigned long", "unsigned long long"),
    "long": ("long", "long long"),
    "long long": ("long", "long long"),
    "unsigned long": ("unsigned long", "unsigned long long"),
    "unsigned long long": ("unsigned long", "unsigned long long"),
    "float": ("float", "double"),
    "double": ("double",),
}
_RANKS = list(_HOLDERS)


def initializer_of(context: KernelContext, made: TypeInfo) -> Symbol | str | None:
    """The member that runs code when an object is made, or the library's type that does."""

    def field_types(whole: TypeInfo) -> Iterator[TypeInfo]:
        for member in _members(context, whole):
            if declared := _field(context, member):
                found = context.types.named(declared.type, context.resolver.frame(member))
                yield from (each for each in found if not each.pointers)

    for part in closure(made.symbol, [made], field_types) if made.symbol else [made]:
        if part.symbol is None and part.name in _INITIALIZED:
            return part.name
        for member in _members(context, part):
            if member.kind is FUNCTION and _runs_by_default(context.program.peek(member).code):
                return member
            if (declared := _field(context, member)) and declared.value:
                return member
    return None


def _members(context: KernelContext, made: TypeInfo) -> Iterator[Symbol]:
    """The fields, constructors and destructors of a class and its bases."""
    names = context.program.names
    # Which specialisation is meant isn't known.
    if made.symbol and len(names.specialisations(made.symbol)) <= 1:
        for kind in names.lineage(made.symbol):
            for member in names.all_members(kind):
                is_special = member.kind is FUNCTION and member.name.lstrip("~") == kind.name
                if is_special or member.kind is VARIABLE:
                    yield member


def _runs_by_default(code: ir.Code) -> bool:
    """Whether a constructor or destructor needs no argument, and isn't empty."""
    has_statement = any(not isinstance(node, ir.Block) for node in ir.walk(code.body))
    return all(param.value for param in code.params) and (has_statement or bool(code.params))


def _field(context: KernelContext, member: Symbol) -> ir.Decl | None:
    """The declaration of a member that each object holds."""
    declared = context.program.body(member).declaration if member.kind is VARIABLE else None
    return declared if declared and "static" not in declared.type.words else None


def narrows(context: KernelContext, value: ir.Node, frame: Frame, to: str) -> bool:
    """Whether a value surely is no constant, and has a type that a built-in one can't hold."""
    leaves = _operands(value)
    types = [context.types.of(leaf, frame) for leaf in leaves]
    if not all(len(found) == 1 and not found[0].pointers for found in types):
        return False
    names = [canonical(found[0].name) for found in types]
    is_small = INTEGERS.get(to, 4) < 4 and to != "bool"
    if not all(name in _RANKS for name in names) or not (is_small or canonical(to) in _RANKS):
        return False
    is_lossy = canonical(to) not in _HOLDERS[max(names, key=_RANKS.index)]
    return is_lossy and is_variable(context, value, frame)


def is_variable(context: KernelContext, value: ir.Node, frame: Frame) -> bool:
    """Whether an arithmetic expression surely is no constant."""

    def sources(operand: ir.Node) -> list[ir.Node]:
        local = _local_read(context, operand, frame)
        return _operands(local.value) if local and local.value and _is_const(local, frame) else []

    operands = () if frame.symbol.kind is MACRO else _operands(value)
    return any(_varies(context, each, frame) for each in closure(frame.symbol, operands, sources))


def leading_field_types(context: KernelContext, kind: Symbol, items: int) -> list[str]:
    """The built-in types of a plain struct's leading fields, which a list of `items` fills.

    A shorter list isn't matched up, since the members of an unnamed union count as fields too.
    """
    program, found = context.program, []
    members = sorted(program.names.all_members(kind), key=lambda each: each.at)
    is_plain = not kind.definition.template and not kind.definition.header
    if not is_plain or any(member.name == kind.name for member in members):
        return []
    fields = [m for m in members if m.kind is VARIABLE and "static" not in m.definition.header]
    for member in fields if len(fields) == items else ():
        frame = context.resolver.frame(member)
        declared = frame.body.declaration
        types = context.types.of(declared, frame) if declared else []
        if len(types) != 1 or types[0].symbol or vector_of(types[0].name):
            break
        if declared is None or declared.dims:
            break
        found.append("" if types[0].pointers else types[0].name)
    return found


def _operands(value: ir.Node) -> list[ir.Node]:
    if isinstance(value, ir.Binary) and value.op in ("+", "-", "*", "/", "%"):
        return _operands(value.left) + _operands(value.right)
    return [value]


def _varies(context: KernelContext, operand: ir.Node, frame: Frame) -> bool:
    """Whether it reads a thread's index, a parameter or a local that isn't `const`."""
    read, root = _read_by(operand)
    if local := _local_read(context, operand, frame):
        # A member of a template's instance may be a constant.
        is_plain = not isinstance(read, ir.Member) or not local.type.name.args
        return is_plain and not _is_const(local, frame)
    return root is not None and root.id in BUILT_IN_INDICES


def _read_by(operand: ir.Node) -> tuple[ir.Node, ir.Name | None]:
    """`a.b` and `a`, for `(T)a.b`."""
    read = operand.value if isinstance(operand, ir.Cast) else operand
    root = read.base if isinstance(read, ir.Member | ir.Index) else read
    return read, root if isinstance(root, ir.Name) else None


def _local_read(context: KernelContext, operand: ir.Node, frame: Frame) -> ir.Decl | None:
    """The parameter or local whose storage an operand reads."""
    read, root = _read_by(operand)
    for local in frame.body.binding(root) if root else ():
        if isinstance(local, ir.Decl) and local not in frame.body.code.template:
            is_static = isinstance(read, ir.Member) and _is_static(context, read, frame)
            return None if is_static else local
    return None


def _is_const(local: ir.Decl, frame: Frame) -> bool:
    is_marked = not {"const", "constexpr"}.isdisjoint(local.type.words)
    return is_marked and local not in frame.body.code.params


def _is_static(context: KernelContext, member: ir.Member, frame: Frame) -> bool:
    """A class's constant is a constant even when it is read through an object."""
    kinds = context.resolver.classes_of_value(member.base, frame)
    fields = (each for kind in kinds for each in context.program.names.members(kind, member.field))
    return any(each.kind is CONSTANT for each in fields)


def is_partial(found: BracedValue) -> bool:
    """Whether a list leaves out some of a vector, names its members, or runs on through an array.

    A name may be a whole vector, and one in capitals a macro for several values.
    """
    if found.items[0].startswith(".") and "=" in found.items[0]:
        return True
    are_numbers = all(item.lstrip("-.")[:1].isdigit() for item in found.items)
    if found.is_array or len(found.items) == 1:
        return are_numbers and (found.is_array or found.has_equals)
    _, count = vector_of(canonical(found.type)) or ("", 0)
    has_macro = any(item.partition("(")[0].isupper() for item in found.items)
    return len(found.items) < count and (are_numbers or not has_macro)
