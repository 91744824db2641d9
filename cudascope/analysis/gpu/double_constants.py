"""Finds the constants that are doubles, and whether one widens the arithmetic around it."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.doubles import double_mask
from cudascope.analysis.semantics.def_use import carried
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.resolver import is_value
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.walks import closure

STANDARD_DOUBLES = frozenset({
    "M_PI", "M_PI_2", "M_PI_4", "M_1_PI", "M_2_PI", "M_2_SQRTPI", "M_E", "M_LN2", "M_LN10",
    "M_LOG2E", "M_LOG10E", "M_SQRT2", "M_SQRT1_2", "DBL_EPSILON", "DBL_MAX", "DBL_MIN", "CUDART_PI",
    "CUDART_PIO2", "CUDART_PIO4", "CUDART_LN2", "CUDART_L2E", "CUDART_SQRT_TWO",
})  # fmt: skip
_OPERATORS = ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")
#: With one double among their arguments, the double overload is called.
_OVERLOADED = ("pow", "fmax", "fmin", "max", "min", "fmod", "atan2", "fma", "hypot", "copysign")


def double_constants(context: Context, symbols: set[Symbol]) -> set[Symbol]:
    """The macros and constants of device code whose value is a double."""
    found: set[Symbol] = set()
    while symbols:
        new = set()
        for symbol in symbols:
            if is_value(symbol) and symbol.kind is not Kind.VARIABLE and context.reach.has(symbol):
                frame = context.resolver.frame(symbol)
                value = frame.body.value
                if value and _is_constant(context, value, frame):
                    written = frame.body.declaration or value
                    is_standard = written is value and any(map(is_double, ir.walk(value)))
                    types = context.types.of(written, frame)
                    if double_mask(types) or (is_standard and not types):
                        new.add(symbol)
        found |= new
        symbols = set(context.program.mentions.of(each.name for each in new)) - found
    return found


def is_double(node: ir.Node) -> bool:
    if isinstance(node, ir.Number):
        return isinstance(node.value, float) and "f" not in node.text.lower()
    return isinstance(node, ir.Name) and node.id in STANDARD_DOUBLES


def _is_constant(context: Context, node: ir.Node, frame: Frame) -> bool:
    if isinstance(node, ir.Binary):
        return _is_constant(context, node.left, frame) and _is_constant(context, node.right, frame)
    if isinstance(node, ir.Call) and node.args and not context.resolver.callees(node, frame):
        return all(_is_constant(context, arg, frame) for arg in node.args)
    return is_double(node) or None not in context.values.of(node, frame)


def widens(context: Context, node: ir.Node, frame: Frame) -> bool:
    """Whether a double constant meets a run-time value that isn't a double already."""
    verdicts: list[bool] = []

    def onward(place: ExprInFrame) -> Iterator[ExprInFrame]:
        whole, is_widened = _meets(context, *place)
        verdicts.append(is_widened)
        # `auto`, a macro and a template keep the constant's type, which nobody wrote down.
        holder = place.frame.body.parents.get(whole) if whole else None
        if whole and isinstance(holder, ir.Decl | ir.Call):
            uses = carried(context.resolver, whole, place.frame)
            yield from (use for use in uses if _takes_its_type(context, *use))

    list(closure(frame.symbol, [ExprInFrame(node, frame)], onward))
    return any(verdicts) and context.on_device(node, frame)


def _takes_its_type(context: Context, name: ir.Node, frame: Frame) -> bool:
    """Whether a variable is a double only because of the value that it is given."""
    locals_ = frame.body.binding(name) if isinstance(name, ir.Name) else ()
    written = [each.type.name for each in locals_]
    is_open = any(each.id in ("auto", "") or frame.body.binding(each) for each in written)
    is_explicit = getattr(getattr(frame.site, "callee", None), "args", ())
    return is_open and not is_explicit and bool(double_mask(context.types.of(name, frame)))


def _meets(context: Context, node: ir.Node, frame: Frame) -> tuple[ir.Node | None, bool]:
    """Whether a constant widens what it meets or, if it meets nothing, the constant around it."""
    for parent in frame.body.ancestors(node):
        others: list[ir.Node] = []
        if isinstance(parent, ir.Binary) and parent.op in _OPERATORS:
            others = [parent.right if parent.left is node else parent.left]
        elif isinstance(parent, ir.Assign) and parent.op != "=":
            others = [parent.target]
        elif isinstance(parent, ir.Call) and parent.name in _OVERLOADED:
            others = [arg for arg in parent.args if arg is not node]
        elif isinstance(parent, ir.Choice) and parent.test is not node:
            others = [parent.then if parent.otherwise is node else parent.otherwise]
        elif not (isinstance(parent, ir.Unary) and parent.op in "+-"):
            return node, False
        if varying := [each for each in others if not _is_constant(context, each, frame)]:
            is_wide = any(_holds_double(context, each, frame) for each in varying)
            return None, not is_wide
        node = parent
    return None, False


def _holds_double(context: Context, node: ir.Node, frame: Frame) -> bool:
    """Whether an expression has a double variable, so that a suffix on a constant wouldn't help."""
    if isinstance(node, ir.Binary | ir.Choice) or (isinstance(node, ir.Unary) and node.op == "-"):
        return any(_holds_double(context, child, frame) for child in node.children() if child)
    if _is_constant(context, node, frame):
        return False
    types = context.types.of(node, frame)
    if isinstance(node, ir.Call) and not types:
        return any(_holds_double(context, arg, frame) for arg in node.args)
    return bool(double_mask(types))
