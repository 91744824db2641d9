"""Finds the 32s that are the side of a tile, in code that may work in warps as well."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.domains import affine
from cudascope.analysis.dataflow.domains.uniformity import INPUT
from cudascope.analysis.dataflow.domains.values import Site, Term
from cudascope.analysis.dataflow.events import Access, Collective, Evaluation, Operation


def has_tiled_block(run: Evaluation) -> bool:
    """Whether a block 32 wide covers a patch of an image, and numbers its threads across rows.

    Its warps then come from that number, and any other width of the block would serve.
    """
    if run.block[0].constant != 32 or run.block[1].high < 2:
        return False
    values = [value for each in run.all(Operation) for value in (each.left, each.result)]
    values += (index for each in run.all(Access) for index in each.place.indices)
    factors = [{term.op: factor for term, factor in (v.terms or {}).items()} for v in values]
    across = [each for each in factors if each.get("threadIdx.x") == 1]
    is_patch = any(each.get("blockIdx.x") == 32 for each in across)
    is_flat = any(
        e.get("threadIdx.y") == 32 and e.keys() <= {*affine.THREAD_INDICES} for e in across
    )
    if not is_patch or not is_flat:
        return False
    # Unless that number is split again, a shuffle can only take a row for a warp.
    splits = (e for e in run.operations_on(32, 31, 5) if e.op in ("/", "%", ">>", "&"))
    is_split = any(term.op == "threadIdx.y" for e in splits for term in e.left.terms or ())
    return is_split or not run.all(Collective)


def blocked_layouts(run: Evaluation) -> Iterator[Site]:
    """The indices into a matrix that is stored in blocks, as `(i & ~31) * rows + i % 32`."""
    floors = (e.result.terms or {} for e in run.operations_on(32, 31, 5))
    columns = {t for terms in floors for t, factor in terms.items() if (t.op, factor) == ("/", 32)}
    for total in run.all(Operation) if columns else ():
        products = (t for t in total.result.terms or () if t.op == "*" and t.flags & INPUT)
        if total.op == "+" and any(columns.intersection(affine.factors(t)) for t in products):
            yield total.site


def paddings(run: Evaluation) -> Iterator[Term]:
    """The quotient of each `i + i / 32`, which spreads an array over the banks of shared memory."""
    for each in (e for e in run.all(Operation) if e.op == "+" and e.result.sources):
        for index, term in ((each.left, each.right.term), (each.right, each.left.term)):
            if term and term.op == "/" and term.operands[0].form == index.form:
                yield term
