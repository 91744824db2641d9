"""Tells whether a variable that isn't declared `const` keeps its first value all the same."""

from cudascope.analysis.gpu.warp_names import INTRINSICS
from cudascope.model import ir
from cudascope.model.index import FUNCTION, PROTOTYPE
from cudascope.program.body import Body
from cudascope.program.files import Symbol
from cudascope.program.program import Program


def is_never_written(program: Program, symbol: Symbol, decl: ir.Decl) -> bool:
    """Whether every mention of a global only reads its value."""
    # A 0 or a 1 is mostly a flag or a placeholder, which code that isn't seen may set by its name.
    numbers = (each.value or 0 for each in ir.walk(decl.value) if isinstance(each, ir.Number))
    if symbol.owner or "volatile" in decl.type.words or max(numbers, default=2) < 2:
        return False
    users = (each for each in program.mentions.of([symbol.name]) if each is not symbol)
    return all(only_reads(program, user, decl) for user in users)


def only_reads(program: Program, user: Symbol, variable: ir.Decl) -> bool:
    body = program.body(user)
    is_hidden = bool(body.code.unparsed) or any(body.all(ir.Asm))
    uses = body.named(variable.name)
    return not is_hidden and all(is_read(program, body, use, len(variable.dims)) for use in uses)


def is_read(program: Program, body: Body, node: ir.Node, dimensions: int = 0) -> bool:
    """Whether a mention of a variable, or of an element of it, only takes its value."""
    for _ in range(dimensions):
        element = body.parents.get(node)
        if not isinstance(element, ir.Index) or element.base is not node:
            return False
        node = element
    while isinstance(member := body.parents.get(node), ir.Member):
        node = member
    match parent := body.parents.get(node):
        case ir.Assign():
            return parent.value is node
        case ir.Unary():
            return parent.op != "&"
        case ir.Binary():
            # A stream, as in `cin >> n`, writes to its operand.
            return parent.op != ">>" or parent.left is node
        case ir.Decl() | ir.Cast():
            return "&" not in parent.type.words
        case ir.Jump():
            return body.code.result is not None and "&" not in body.code.result.words
        case ir.Call():
            return parent.callee is not node and _takes_copies(program, parent.name)
        case ir.Index() if parent.base is node:
            # A field may be an array.
            return is_read(program, body, parent)
    return isinstance(parent, ir.Index | ir.If | ir.Loop | ir.Launch)


def _takes_copies(program: Program, name: str) -> bool:
    if name in INTRINSICS or name in ("min", "max", "dim3"):
        return True
    callees = [each for each in program.named(name) if each.kind is not PROTOTYPE]
    if not callees or any(each.kind is not FUNCTION for each in callees):
        return False
    params = (param for each in callees for param in program.body(each).code.params)
    return all(
        "&" not in p.type.words or ("const" in p.type.words and not p.type.pointers) for p in params
    )
