"""Groups near-identical kernels: after the first of a family, the rest are cheaper to port."""

from collections import defaultdict
from itertools import pairwise

from cudascope.model import ir
from cudascope.program.kernels import KernelDefinition
from cudascope.program.program import Program

_SIMILARITY = 0.75
_MIN_NODES = 30
#: The most families that a kernel is compared with, so that the work stays linear.
_MAX_COMPARISONS = 24


def families(program: Program) -> dict[KernelDefinition, str]:
    """Each kernel's family: the id of its first member."""
    found = {}
    leaders: dict[str, list[tuple[str, set[tuple[str, str]]]]] = defaultdict(list)
    for kernel in program.kernels:
        nodes = program.body(kernel.symbol).nodes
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
