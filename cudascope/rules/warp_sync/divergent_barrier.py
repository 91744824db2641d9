"""Returns, branches and loops that keep some threads of a block from a barrier."""

from collections import Counter
from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.values import Site
from cudascope.analysis.dataflow.events import Evaluation, Loop, Sync
from cudascope.analysis.sync.divergence import divergent_guards
from cudascope.analysis.sync.witness import has_witness
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import MACRO
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, related


def _early_return(index: str) -> Example:
    return Example(
        "__global__ void shift(float *v, int n) {\n"
        "  __shared__ float seen[257];\n"
        f"  if ({index} >= n) return;\n"
        "  seen[threadIdx.x + 1] = v[threadIdx.x];\n"
        "  __syncthreads();\n"
        "  v[threadIdx.x] = seen[threadIdx.x];\n"
        "}\n"
    )


DIVERGENT_BARRIER = Rule(
    id="divergent-barrier",
    category="warp-sync",
    title="Only some threads reach a barrier",
    explanation=(
        "NVIDIA's barrier ignores threads that have exited, so returning early is common. Other "
        "targets want every thread of the block at the same barrier, and may hang without them. "
        "A test that is the same for the whole block is safe."
    ),
    confidence=Confidence.HIGH,
    fires=(_early_return("threadIdx.x"),),
    quiet=(_early_return("blockIdx.x"),),
)

_JUMPS = {"return": "return", "break": "leave the loop", "continue": "skip ahead", "goto": "jump"}
_LEAVE, _PART = "leave this loop at different turns", "take different sides of this branch"


@instance_check(DIVERGENT_BARRIER)
def divergent_barriers(context: Context, run: Evaluation) -> Iterator[Hazard]:
    barriers = [each for each in run.live(Sync) if each.kind == "block"]
    loops = {loop.guard: loop for loop in run.all(Loop)} if barriers else {}
    sides = Counter((g.statement, g.outcome) for each in barriers for g in each.path.guards())
    skipped: dict[tuple[Site, Site | None], tuple[Guard, list[Site]]] = {}
    for barrier in barriers:
        for guard, place in divergent_guards(run, barrier, loops):
            skipped.setdefault((guard.statement, guard.jump), (guard, []))[1].append(place)
    for guard, places in skipped.values():
        # Moving a barrier out of a branch also mends the jumps in that branch.
        if guard.jump and any(guard.jump.is_inside(s) for s, jump in skipped if jump is None):
            continue
        loop = loops.get(guard)
        is_paired = sides[guard.statement, True] == sides[guard.statement, False]
        if guard.jump:
            message = f"Some threads {_JUMPS[guard.keyword]} here, while others go on to a barrier."
        else:
            message = (
                f"Threads of one block can {_LEAVE if loop else _PART}, and it holds a barrier."
            )
        is_unsure = not has_witness(run, guard, loop)
        jumps = [related(guard.jump, f"the `{guard.keyword}`")] if guard.jump else []
        yield hazard_at(
            context, run, DIVERGENT_BARRIER, guard.site, message,
            facts={"form": _form(run, guard, is_paired), "unsure": is_unsure},
            related=[*jumps, *(related(each, "the barrier") for each in dict.fromkeys(places))],
            confidence=Confidence.MEDIUM if loop else None,
        )  # fmt: skip


def _form(run: Evaluation, guard: Guard, is_paired: bool) -> str:
    if guard.jump is None:
        return "paired" if is_paired else "branch"
    # A thread that returns from a helper hasn't exited.
    in_kernel = guard.jump.symbol.kind is MACRO or (run.is_kernel and guard.jump.symbol is run.root)
    return "return" if guard.keyword == "return" and in_kernel else "branch"
