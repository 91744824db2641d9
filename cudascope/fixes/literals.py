"""Makes floats of the double literals that widen float arithmetic."""

import struct

from cudascope.analysis.gpu.double_constants import is_double, widens
from cudascope.fixes.source import NoFixError
from cudascope.fixes.workbench import Draft, Fixer, Workbench
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.model.index import MACRO
from cudascope.program.files import Symbol

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_ROUNDS = "NVIDIA then computes in float too, so the last bits of a result may change."
#: The range of a float's normal values.
_LEAST, _MOST = 1.1754944e-38, 3.4028234e38


def float_literals(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source = bench.place(hazard)
    symbol = bench.symbol_at(source.file, hazard.span.start)
    if symbol is None:
        raise NoFixError
    frame = bench.context.resolver.frame(symbol)
    doubles = [node for node in frame.body.nodes if is_double(node)]
    if hazard.span.start != symbol.definition.at:
        # A hazard stands for all those on its line.
        own = (each for each in doubles if source.file.line(each.at) == hazard.location.line)
        doubles = [each for each in own if widens(bench.context, each, frame)]
    elif symbol.kind is MACRO:
        draft.reviews.append(f"Host code that uses `{symbol.name}` gets a float too.")
    else:
        raise NoFixError(f"`{symbol.name}` is declared as a double")
    for node in doubles:
        if isinstance(node, ir.Number) and isinstance(node.value, float):
            if node.text[-1] in "lL" or (node.value and not _LEAST <= node.value <= _MOST):
                raise NoFixError(f"a float can't hold {node.text}")
            draft.edits.append(source.insert(node.end, "f"))
        elif isinstance(node, ir.Name) and not node.id.startswith("DBL_"):
            draft.edits += source.wrap(node.at, node.end, "float(")
        else:
            raise NoFixError("a float can't hold the limits of a double")
        if not _is_exact(bench, symbol, node):
            draft.reviews.append(_ROUNDS)
    draft.title = "Write the constants as floats"


def _is_exact(bench: Workbench, symbol: Symbol, literal: ir.Node) -> bool:
    """Whether nvcc already does the operation in float, since that gives the very same result.

    That takes a constant which a float holds exactly, and one operation on floats.
    """
    frame = bench.context.resolver.frame(symbol)

    def is_float(node: ir.Node) -> bool:
        types = bench.context.types.of(node, frame)
        is_plain = isinstance(node, ir.Name | ir.Index | ir.Member | ir.Decl)
        return is_plain and {(each.name, each.pointers) for each in types} == {("float", 0)}

    value = literal.value if isinstance(literal, ir.Number) else None
    if value is None or struct.unpack("f", struct.pack("f", value))[0] != value:
        return False
    operation = frame.body.parents.get(literal)
    if isinstance(operation, ir.Assign):
        return operation.op in ("*=", "+=", "-=") and is_float(operation.target)
    if not isinstance(operation, ir.Binary):
        return False
    if not is_float(operation.right if operation.left is literal else operation.left):
        return False
    store = frame.body.parents.get(operation)
    target = store.target if isinstance(store, ir.Assign) and store.op == "=" else store
    is_stored = operation.op in "*+-" and isinstance(store, ir.Assign | ir.Decl)
    return operation.op in _COMPARISONS or (is_stored and target is not None and is_float(target))


FIXERS: dict[str, Fixer] = {"double-literal": float_literals}
