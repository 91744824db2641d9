"""Reads of shared memory that another lane wrote since the last sync."""

from collections.abc import Hashable, Iterator, Sequence

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.values import Region, Site
from cudascope.analysis.dataflow.events import Access, Evaluation, Loop
from cudascope.analysis.dataflow.facts.phases import shared_accesses
from cudascope.analysis.sync.neighbours import STEP, Neighbours
from cudascope.model import ir, limits
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.program.walks import at_most
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, related


def _tree(qualifier: str, sync: str) -> Example:
    return Example(
        f"__device__ void fold({qualifier}float *part, int t) {{\n"
        "  for (int d = 16; d > 0; d /= 2) {\n"
        f"    if (t < d) part[t] += part[t + d];\n{sync}"
        "  }\n"
        "}\n"
        "__global__ void total(float *v) {\n"
        "  __shared__ float part[32];\n"
        "  part[threadIdx.x] = v[threadIdx.x];\n"
        "  __syncthreads();\n"
        "  fold(part, threadIdx.x);\n"
        "}\n"
    )


def _broadcast(sync: str) -> Example:
    return Example(
        "__global__ void take(int *next, int *out) {\n"
        "  __shared__ int job;\n"
        f"  if (threadIdx.x == 0) job = atomicAdd(next, 1);\n{sync}"
        "  out[threadIdx.x] = job;\n"
        "}\n"
    )


WARP_SYNCHRONOUS = Rule(
    id="warp-synchronous",
    category="warp-sync",
    title="Steps that rely on a warp running in lockstep",
    explanation=(
        "Each step reads what a neighbouring lane wrote in the step before, with no sync between "
        "them. That holds only while those lanes run as one, and only `volatile` keeps the "
        "compiler from reordering the steps. A narrower SIMD group gives wrong sums."
    ),
    confidence=Confidence.HIGH,
    fires=(_tree("volatile ", ""), _tree("", "")),
    quiet=(_tree("", "    __syncwarp();\n"),),
)

EXCHANGE = Rule(
    id="unsynced-shared-exchange",
    category="warp-sync",
    title="Shared memory passes between lanes with no sync",
    explanation=(
        "One thread writes to shared memory and another reads it, with no barrier or "
        "`__syncwarp` in between. It often works on NVIDIA by luck. Another compiler may move the "
        "read ahead of the write, or run the readers first."
    ),
    confidence=Confidence.MEDIUM,
    fires=(_broadcast(""),),
    quiet=(_broadcast("  __syncthreads();\n"),),
)

_Pair = tuple[Access, Access, str]


@instance_check(WARP_SYNCHRONOUS, EXCHANGE)
def unsynced_exchanges(context: Context, run: Evaluation) -> Iterator[Hazard]:
    found: dict[tuple[str, Symbol], list[_Pair]] = {}
    for pair in _pairs(context, run):
        array = pair[0].place.root
        assert isinstance(array, Region)
        found.setdefault((array.name, pair[1].site.symbol), []).append(pair)
    trees = {key[0]: key for key, pairs in found.items() if any(p[2] == STEP for p in pairs)}
    for key, pairs in list(found.items()):
        # Reading a tree's result in its caller is part of the same fault.
        if key[0] in trees and not any(kind == STEP for _, _, kind in pairs):
            found[trees[key[0]]] += found.pop(key)
    for (name, _), pairs in found.items():
        is_volatile = all(each.place.type.is_volatile for pair in pairs for each in pair[:2])
        is_tree = any(kind == STEP for _, _, kind in pairs)
        is_lockstep = is_tree or is_volatile
        memory = "volatile memory" if name in ("", "unknown") else f"`{name}`"
        places: list[RelatedLocation] = []
        for write, read, _ in pairs:
            places += (related(write.site, "written here"), related(read.site, "read here"))
        yield hazard_at(
            context, run, WARP_SYNCHRONOUS if is_lockstep else EXCHANGE, pairs[0][1].site,
            f"This reads what another lane wrote to {memory}, with no sync in between.",
            facts={"volatile": is_volatile} if is_lockstep else None,
            related=places,
            confidence=None if is_tree else Confidence.MEDIUM,
        )  # fmt: skip


def _pairs(context: Context, run: Evaluation) -> Iterator[_Pair]:
    for phase in shared_accesses(run):
        neighbours = Neighbours(run, phase.accesses)
        writes: dict[Hashable, Access] = {}
        reads: dict[Hashable, Access] = {}
        for access in phase.accesses:
            if access.is_write:
                _note(writes, access)
                # The next turn of a loop reads what this one wrote.
                for loop in _halving(phase.loops, access):
                    steps = [
                        r for r in _latest(run, reads) if neighbours.is_tree_step(access, r, loop)
                    ]
                    yield from ((access, read, STEP) for read in reversed(steps))
            elif not _is_printed(context, access.site):
                _note(reads, access)
                if source := neighbours.source(access, _latest(run, writes)):
                    yield source[0], access, source[1]


def _note(earlier: dict[Hashable, Access], access: Access) -> None:
    """An access takes the place of one to the same slot under the same conditions."""
    steps = (step if isinstance(step, str) else step.form for step in access.place.path)
    earlier.pop(key := (access.path, *steps), None)
    earlier[key] = access


def _latest(run: Evaluation, accesses: dict[Hashable, Access]) -> Iterator[Access]:
    return at_most(run.root, reversed(accesses.values()), limits.SHARED_WRITES)


def _halving(loops: Sequence[Loop], access: Access) -> Iterator[Loop]:
    """Those around an access that halve or double a counter."""
    geometric = (loop for loop in loops if any(each.op not in "+-" for each in loop.counters))
    return (loop for loop in geometric if loop.guard in access.path.guards())


def _is_printed(context: Context, site: Site) -> bool:
    """A stale value in a message changes no result."""
    around = context.program.body(site.symbol).ancestors(site.node)
    return any(isinstance(each, ir.Call) and each.name == "printf" for each in around)
