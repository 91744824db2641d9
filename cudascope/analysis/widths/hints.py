"""Finds the numbers that names call the warp's width, where no values are there to tell."""

import re
from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.values import Site
from cudascope.analysis.gpu.warp_names import NAME_KINDS, STEMS, is_named
from cudascope.analysis.launches.roots import active_code
from cudascope.analysis.semantics.resolver import is_value
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, MACRO, TYPE
from cudascope.program.body import Body
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of
from cudascope.program.word_index import BY_PLACE

#: The kind of name that says that a constant with this value is about the width.
_PROMISES = {16: "half", 5: "shift", 31: "lane_mask", 32: "width"}
_OPERATORS = (ir.Binary, ir.Cast, ir.Unary, ir.Items)
_SUFFIXES = ("", "u", "U", "L", "UL")
_NUMBERS = [f"{n}{u}" for n in ("32", "31", "0x1f", "0x1F", "0x20", "5") for u in _SUFFIXES]
_ASSERTING, _DIVIDING, _ROUNDING = (
    re.compile(grammar("warp")["hints"][kind], re.IGNORECASE)
    for kind in ("asserts", "divides", "rounds")
)
_WARP = re.compile(r"\bwarps?(?![a-z])|\bwarp_?size", re.IGNORECASE)
#: `block` alone is too common a word to be a reason to parse a function.
_TELLING = [kind for kind in NAME_KINDS if kind != "block"]


def candidates(context: Context) -> list[Symbol]:
    mentions = context.program.mentions
    words = mentions.words(STEMS, lambda word: is_named(word, *_TELLING))
    numbered = mentions.among(_NUMBERS)
    found = mentions.among([*words, "dim3", "__launch_bounds__"]) & numbered
    found.update(s for s in numbered - found if s.file.has_cuda and _WARP.search(text_of(s)))
    promising = (word for word in words if is_named(word, *_PROMISES.values()))
    found.update(s for word in promising for s in context.program.named(word) if is_value(s))
    found.update(s for s in numbered if is_value(s) and is_named(s.name, "block_size", "warps"))
    wanted = (s for s in found if s.kind in (FUNCTION, MACRO, TYPE) or is_value(s))
    return [
        s for s in sorted(wanted, key=BY_PLACE) if context.is_analysed(s) and _is_used(context, s)
    ]


def _is_used(context: Context, symbol: Symbol) -> bool:
    """Whether it is GPU code, or a value that such code uses."""
    if symbol.kind in (FUNCTION, TYPE):
        return context.is_gpu_code(symbol)
    users = (user for user in context.symbols([symbol.name]) if user is not symbol)
    return any(context.is_gpu_code(user) for user in users)


def named_literals(context: Context, symbol: Symbol) -> Iterator[Site]:
    """The values of the constants that are called a width, and the 32s beside a telling name.

    Arithmetic on a thread's position, or on a variable that may hold it, is judged by its values.
    """
    body = context.program.body(symbol)
    is_judged = symbol.kind is FUNCTION and context.is_device(symbol)
    is_judged = is_judged and symbol in active_code(context)
    for number in (each for each in body.all(ir.Number) if each.value in _PROMISES):
        node: ir.Node = number
        while isinstance(outer := body.parents.get(node), _OPERATORS) or _is_sizing(outer):
            assert outer
            node = outer
        parent, holder = body.parents.get(number), _holder(symbol, outer, node)
        if isinstance(outer, ir.Call) and outer.name == "__launch_bounds__":
            holder = "threads" if node is outer.args[0] else ""
        if isinstance(parent, ir.Binary) and parent.op == "<<" and type(parent.left) is ir.Number:
            is_width = number.value == 5 and is_named(holder, "width")
        elif isinstance(parent, ir.Binary):
            is_open = not is_judged or not _may_vary(body, node)
            is_width = is_open and _is_about_lanes(parent, number, holder, body.parents.get(parent))
            is_width = is_width or (number.value == 32 and _is_asserted(parent, outer))
        elif isinstance(parent, ir.Call) and _is_sizing(parent):
            is_width = number.value == 32 and _sizes_in_warps(parent, holder)
        else:
            is_whole = not isinstance(node, ir.Items) or not node.items[1:]
            is_width = is_whole and is_named(holder, _PROMISES[int(number.value or 0)])
        if is_width and isinstance(number.value, int):
            yield Site(symbol, number)


def speaks_of_threads(name: str) -> bool:
    return is_named(name, *NAME_KINDS) or bool(re.search("warp|lane", name, re.IGNORECASE))


def host_uses(context: Context, constant: Symbol) -> list[Site]:
    """Where host code names a constant. A width that follows the hardware can't be known there."""
    users = (s for s in context.users_of(constant) if s.kind is FUNCTION)
    hosts = (s for s in users if not context.is_device(s))
    return [Site(s, name) for s in hosts for name in context.program.body(s).named(constant.name)]


def _may_vary(body: Body, expression: ir.Node) -> bool:
    """Whether it is made from `threadIdx` or from a variable that changes, as far as it shows."""
    pending = [expression]
    for node in pending:
        for name in (each for each in ir.walk(node) if type(each) is ir.Name):
            variables = [each for each in body.binding(name) if isinstance(each, ir.Decl)]
            if name.id == "threadIdx" or any(map(body.assignments, variables)):
                return True
            pending += (d.value for d in variables if d.value and d.value not in pending)
    return False


def _is_sizing(node: ir.Node | None) -> bool:
    """Whether it is a call that clamps, rounds or divides a size."""
    if not isinstance(node, ir.Call) or len(node.args) != 2:
        return False
    name = node.name.lower()
    return name in ("min", "max") or bool(_ROUNDING.search(name) or _DIVIDING.search(name))


def _sizes_in_warps(call: ir.Call, holder: str) -> bool:
    """As in `threads = max(n, 32)`, `block = round_up(n, 32)` and `warps = ceil_div(n, 32)`."""
    if _DIVIDING.search(call.name):
        return is_named(holder, "warps") or is_named(_name(call.args[0]), "block_size")
    return call.name.lower() != "min" and is_named(holder, "block_size", "block")


def is_assertion(node: ir.Node | None) -> bool:
    return isinstance(node, ir.Call) and bool(_ASSERTING.search(node.name))


def _is_asserted(test: ir.Binary, call: ir.Node | None) -> bool:
    """As in `assert(prop.warpSize == 32)`, or a test of 32 whose message speaks of warps."""
    if not is_assertion(call):
        return False
    messages = (each.value for each in ir.walk(call) if isinstance(each, ir.Text))
    is_width = test.op == "==" and any(is_named(_name(n), "width") for n in test.children() if n)
    is_alone = not any(isinstance(n, ir.Binary) and n.op == "||" for n in ir.walk(call))
    return is_alone and (is_width or any(map(_WARP.search, messages)))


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
    is_block = is_named(holder, "block_size", "block")
    is_threads = is_named(_name(other), "block_size")
    if key in (("/", 32), ("%", 32), (">>", 5), ("&", 31)) and operation.right is number:
        is_of_threads = any(is_named(_name(n), "lane", "block_size") for n in ir.walk(other))
        is_rounded = is_block and isinstance(outer, ir.Binary) and outer.op in ("*", "<<")
        return is_of_threads or is_rounded or is_named(holder, "lane", "warps")
    if key in (("*", 32), ("<<", 5)):
        beside = outer.right if isinstance(outer, ir.Binary) and outer.op == "+" else number
        # `32 * 32` is a square of threads.
        is_count = is_named(holder, "block_size") and getattr(other, "value", 0) != 32
        return is_count or is_named(_name(other), "warps") or is_named(_name(beside), "lane")
    if key == ("/", 32) and is_named(holder, "per_warp"):
        return True
    if is_threads and number.value == 32 and operation.op in ("/", "%", "<", "<=", ">"):
        return True
    is_shift = operation.op in ("<<", ">>")
    return number.value in (31, 32) and not is_shift and is_named(_name(other), "lane")


def _name(node: ir.Node) -> str:
    return node.field if isinstance(node, ir.Member) else getattr(node, "id", "")
