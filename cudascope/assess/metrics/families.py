"""Groups near-identical kernels: after the first of a family, the rest are cheaper to port."""

from collections import defaultdict
from itertools import pairwise

from cudascope.analysis.context import Context
from cudascope.analysis.dead_code import DeadCode
from cudascope.assess.metrics.stamps import Stamps
from cudascope.model import ir
from cudascope.program.kernels import KernelDefinition

_SIMILARITY = 0.75
_MIN_NODES = 30
#: The most families that a kernel is compared with, so that the work stays linear.
_MAX_COMPARISONS = 24


def families(context: Context, stamped: Stamps) -> dict[KernelDefinition, str]:
    """Each kernel's family: the id of its first member."""
    program, dead = context.program, context.analysis(DeadCode)
    found: dict[KernelDefinition, str] = {}
    leaders: dict[str, list[tuple[str, set[tuple[str, str]]]]] = defaultdict(list)
    for kernel in program.kernels:
        first = program.kernel_of.get(stamped.firsts.get(kernel.symbol, kernel.symbol))
        if first in found:
            found[kernel] = found[first]
            continue
        nodes = program.body(kernel.symbol).nodes
        if spans := dead.spans(kernel.symbol):
            nodes = [node for node in nodes if not any(at <= node.at < end for at, end in spans)]
        shape = set(pairwise(map(_label, nodes)))
        # Variants share a file, or a name in another file.
        keys = (kernel.symbol.file.path, kernel.name)
        near = (leader for key in keys for leader in leaders[key][-_MAX_COMPARISONS:])
        alike = (
            name for name, other in near if len(shape & other) >= _SIMILARITY * len(shape | other)
        )
        family = next(alike, None) if len(nodes) >= _MIN_NODES else None
        found[kernel] = family or kernel.id
        for key in () if family else keys:
            leaders[key].append((kernel.id, shape))
    return found


def _label(node: ir.Node) -> str:
    if type(node) is ir.Name:
        return node.id
    return node.op if type(node) is ir.Binary or type(node) is ir.Assign else type(node).__name__
