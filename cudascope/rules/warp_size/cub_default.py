"""CUB's warp classes with no width."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.events import Collective, Evaluation, Instantiation
from cudascope.analysis.gpu.warp_names import CUB_CLASSES
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at

CUB_DEFAULT = Rule(
    id="cub-default-width",
    category="warp-size",
    title="A CUB warp collective takes the hardware's width",
    explanation=(
        "Without a width argument, a CUB warp class spans the hardware's warp. hipCUB then works "
        "on 64 lanes, while the storage, the indices or the block around it were made for 32."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void total(int *v) {\n"
            "  __shared__ cub::WarpReduce<int>::TempStorage storage[4];\n"
            "  v[0] = cub::WarpReduce<int>(storage[threadIdx.x / 32]).Sum(v[threadIdx.x]);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__global__ void total(int *v) {\n"
            "  __shared__ cub::WarpReduce<int, 16>::TempStorage storage;\n"
            "  v[0] = cub::WarpReduce<int, 16>(storage).Sum(v[threadIdx.x]);\n"
            "}\n"
        ),
    ),
)


@instance_check(CUB_DEFAULT)
def cub_defaults(context: Context, run: Evaluation) -> Iterator[Hazard]:
    found = [
        e for e in run.all(Instantiation) if len(e.arguments) <= CUB_CLASSES.get(e.type.name, 0)
    ]
    calls = [call for call in run.all(Collective) if call.family == "cub"]
    # A segmented sum whose segments start again at lane 32 spans no more than 32 lanes.
    if not found or (calls and all(call.source.lanes for call in calls)):
        return
    sources = (s for each in run.operations_on(32, 31, 5) for s in each.result.sources)
    is_near_32 = run.block[0].constant == 32 or any(s.lanes == 32 and s.literals for s in sources)
    if not is_near_32 and (run.widths or run.operations_on(64)):
        # The code around it follows the hardware's width too.
        return
    for each in found:
        name = f"cub::{each.type.name}"
        yield hazard_at(
            context, run, CUB_DEFAULT, each.site,
            f"`{name}` is given no width, so it spans the hardware's warp.",
            facts={"name": name}, confidence=None if is_near_32 else Confidence.LOW,
        )  # fmt: skip
