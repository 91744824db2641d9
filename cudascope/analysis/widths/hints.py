"""Finds the numbers that names call the warp's width, where no values are there to tell."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.values import Site
from cudascope.analysis.gpu.warp_names import NAME_KINDS, STEMS, is_named
from cudascope.analysis.launches.roots import active_code
from cudascope.analysis.semantics.resolver import is_value
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_ID

#: The kind of name that says that a constant with this value is about the width.
_PROMISES = {16: "half", 5: "shift", 31: "lane_mask", 32: "width"}
_OPERATORS = (ir.Binary, ir.Cast, ir.Unary, ir.Items)
_NUMBERS = [f"{n}{u}" for n in ("32", "31", "0x1f", "0x1F", "0x20", "5") for u in ("", "u", "U")]


def candidates(context: Context) -> list[Symbol]:
    mentions = context.program.mentions
    words = mentions.words(STEMS, lambda word: is_named(word, *NAME_KINDS))
    found = mentions.among(words) & mentions.among(_NUMBERS)
    promising = (word for word in words if is_named(word, *_PROMISES.values()))
    found.update(s for word in promising for s in context.program.named(word) if is_value(s))
    wanted = (s for s in found if s.kind is FUNCTION or s.kind is MACRO or is_value(s))
    return [s for s in sorted(wanted, key=BY_ID) if context.is_analysed(s) and _is_used(context, s)]


def _is_used(context: Context, symbol: Symbol) -> bool:
    """Whether it is GPU code, or a value that such code uses."""
    if symbol.kind is FUNCTION:
        return context.is_gpu_code(symbol)
    users = (user for user in context.symbols([symbol.name]) if user is not symbol)
    return any(context.is_gpu_code(user) for user in users)


def named_literals(context: Context, symbol: Symbol) -> Iterator[Site]:
    """The values of the constants that are called a width, and the 32s beside a telling name.

    The arithmetic of device code that works with threads is judged by its values alone.
    """
    body = context.program.body(symbol)
    is_judged = symbol.kind is FUNCTION and context.is_device(symbol)
    is_judged = is_judged and symbol in active_code(context)
    for number in (each for each in body.all(ir.Number) if each.value in _PROMISES):
        node: ir.Node = number
        while isinstance(outer := body.parents.get(node), _OPERATORS):
            node = outer
        parent, holder = body.parents.get(number), _holder(symbol, outer, node)
        if not isinstance(parent, ir.Binary):
            is_whole = not isinstance(node, ir.Items) or not node.items[1:]
            is_width = is_whole and is_named(holder, _PROMISES[int(number.value or 0)])
        elif parent.op == "<<" and isinstance(parent.left, ir.Number):
            is_width = number.value == 5 and is_named(holder, "width")
        else:
            is_open = not is_judged or outer in body.code.attributes
            is_width = is_open and _is_about_lanes(parent, number, holder, body.parents.get(parent))
        if is_width and isinstance(number.value, int):
            yield Site(symbol, number)


def _holder(symbol: Symbol, parent: ir.Node | None, value: ir.Node) -> str:
    """The name of what takes an expression's value."""
    if isinstance(parent, ir.Decl):
        return parent.name if parent.value is value else ""
    if isinstance(parent, ir.Assign):
        return _name(parent.target) if parent.op == "=" else ""
    is_macro = isinstance(parent, ir.Block) and symbol.kind is MACRO
    return symbol.name if is_macro or isinstance(parent, ir.Jump) else ""


def _is_about_lanes(operation: ir.Binary, number: ir.Number, holder: str, outer: object) -> bool:
    """As in `warps = threads / 32`, `warps * 32`, `row * 32 + lane` and `31 - lane`."""
    other = operation.left if operation.right is number else operation.right
    key = (operation.op, number.value)
    if key in (("/", 32), ("%", 32), (">>", 5), ("&", 31)) and operation.right is number:
        is_of_threads = any(is_named(_name(n), "lane", "block_size") for n in ir.walk(other))
        return is_of_threads or is_named(holder, "lane", "warps")
    if key in (("*", 32), ("<<", 5)):
        beside = outer.right if isinstance(outer, ir.Binary) and outer.op == "+" else number
        return is_named(_name(other), "warps") or is_named(_name(beside), "lane")
    if key == ("/", 32) and is_named(holder, "per_warp"):
        return True
    is_shift = operation.op in ("<<", ">>")
    return number.value in (31, 32) and not is_shift and is_named(_name(other), "lane")


def _name(node: ir.Node) -> str:
    return node.field if isinstance(node, ir.Member) else getattr(node, "id", "")
