"""Finds the shared arrays in which each thread keeps its own copy of one value."""

from cudascope.analysis.dataflow.domains.uniformity import BY_WARP, THREAD
from cudascope.analysis.dataflow.domains.values import Region, Term, Value
from cudascope.analysis.dataflow.events import Access, Evaluation


def copied_loads(run: Evaluation) -> set[Term]:
    """The loads that agree across a block, as after `turn[threadIdx.x] = blockIdx.x`.

    Each thread touches only its own slot of such an array, and all of them store the same.
    """
    arrays: dict[object, list[Access]] = {}
    for access in run.live(Access):
        root = access.place.root
        if isinstance(root, Region) and root.is_shared and root.site:
            arrays.setdefault(root.site, []).append(access)
    found: set[Term] = set()
    for accesses in arrays.values():
        loads = {each.value.term for each in accesses if each.value.term and not each.is_write}
        stores = [each for each in accesses if each.is_write]
        slots = {tuple(index.form for index in each.place.indices) for each in accesses}
        inputs = [each.value for each in stores]
        inputs += (guard.test for each in stores for guard in each.path.guards())
        if stores and len(slots) == 1 and all(varies_only_by(each, loads) for each in inputs):
            found |= loads
    return found


def varies_only_by(value: Value, terms: set[Term]) -> bool:
    """Whether a block would agree on a value if it agreed on these terms."""
    pending, seen = [value], set(terms)
    for each in pending:
        if each.flags & BY_WARP and each.terms is None:
            return False
        for term in each.terms or ():
            if term.flags & BY_WARP and term not in seen:
                # A join also depends on the test that chose between its operands.
                if term.flags & THREAD or not term.operands or term.op == "join":
                    return False
                seen.add(term)
                pending += term.operands
    return True
