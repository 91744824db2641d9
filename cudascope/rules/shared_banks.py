"""Tiles whose rows are laid out for NVIDIA's banks."""

from collections.abc import Iterator
from math import prod

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.values import Value
from cudascope.analysis.dataflow.events import Declaration, Evaluation, Operation
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at

BANK_LAYOUT = Rule(
    id="shared-bank-layout",
    category="shared-memory",
    title="Tile laid out for 32 banks",
    explanation=(
        "A row that is padded by a few elements avoids conflicts between NVIDIA's 32 banks, and a "
        "row of 128 bytes fills one of its cache lines. The tile stays correct elsewhere, but with "
        "another number of banks or lanes the layout may no longer pay."
    ),
    confidence=Confidence.MEDIUM,
    fires=(
        Example(
            "__global__ void turn(float *v) { __shared__ float t[32][32 + 1]; v[0] = t[0][0]; }\n"
        ),
    ),
    quiet=(
        Example("__global__ void turn(float *v) { __shared__ float t[8][8]; v[0] = t[0][0]; }\n"),
    ),
)

_BANKS = 32
_LINE_BYTES = 128
_PADDINGS = (1, 4, 8)


@instance_check(BANK_LAYOUT)
def bank_layouts(context: Context, run: Evaluation) -> Iterator[Hazard]:
    for array in run.all(Declaration):
        if len(array.extents) < 2:
            continue
        site, row = array.site, array.extents[-1]
        if _is_padded(run, array, row):
            message = f"The rows of `{array.name}` are padded to avoid conflicts between 32 banks."
            yield hazard_at(context, run, BANK_LAYOUT, site, message, facts={"form": "padding"})
        elif _row_bytes(array) == _LINE_BYTES:
            message = f"Each row of `{array.name}` is one 128-byte line."
            facts, low = {"form": "line"}, Confidence.LOW
            yield hazard_at(context, run, BANK_LAYOUT, site, message, facts=facts, confidence=low)


def _is_padded(run: Evaluation, array: Declaration, row: Value) -> bool:
    length = row.constant
    if length is None:
        return row.offset == 1
    paddings = [
        each.right.constant
        for each in run.all(Operation)
        if each.op == "+"
        and each.result.constant == length
        and each.result.literals == row.literals
    ]
    # Small literals leave no trace in a value, so a sum of those is read as it is written.
    written: tuple[ir.Node, ...] = getattr(array.site.node, "dims", ())
    last = written[-1] if len(written) == len(array.extents) else None
    if isinstance(last, ir.Binary) and last.op == "+" and isinstance(last.right, ir.Number):
        paddings.append(int(last.right.value or 0))
    # Where the padding is spelled out, half the banks are evidence enough.
    steps = [(1, _BANKS), *((each, _BANKS // 2) for each in _PADDINGS if each in paddings)]
    return any(length > extra and (length - extra) % step == 0 for extra, step in steps)


def _row_bytes(array: Declaration) -> int:
    if array.size:
        return array.size // prod(each.constant or 1 for each in array.extents[:-1])
    type = array.place.type
    while type.is_array and type.element:
        type = type.element
    return type.size * (array.extents[-1].constant or 0)
