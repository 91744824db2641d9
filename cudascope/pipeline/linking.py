"""Links the program, and works out the facts about all of it that the rules share."""

from collections.abc import Sequence

from cudascope.analysis.context import Context
from cudascope.analysis.launches.template_arguments import passed_to
from cudascope.analysis.transfers.copy_wrappers import find_copiers
from cudascope.incremental.snapshot import IncrementalState, ScanSnapshot
from cudascope.model.settings import Settings
from cudascope.pipeline.indexing import Indexer
from cudascope.pipeline.workers.analysis_pool import AnalysisPool
from cudascope.program.program import Program
from cudascope.program.rescans.resume import compare_roles, resume
from cudascope.program.sources import Sources
from cudascope.targets import Target, load_targets


def link(
    sources: Sources,
    settings: Settings,
    targets: Sequence[Target],
    last: ScanSnapshot,
    indexer: Indexer,
) -> Context:
    platforms = _with_wide_warps(targets)
    program = Program(sources, settings, platforms)
    state = IncrementalState()
    if indexer.is_cached:
        state = resume(program, indexer.keys, last, indexer.cached)
    context = Context.open(program, platforms, state, AnalysisPool(program))
    program.count_launched(set(context.launches.kernels))
    compare_roles(program, state)
    _compute_shared_facts(context)
    return context


def _compute_shared_facts(context: Context) -> None:
    """Computes the costly facts before the rules fork, or each process would repeat the work."""
    find_copiers.submit_whole(context)
    passed_to.map(context, context.program.kernels)
    _ = context.reach, context.warps, context.apis, context.copies, context.transfers


def _with_wide_warps(targets: Sequence[Target]) -> list[Target]:
    """The targets, with one of 64 lanes added if they have none.

    Whether a 32 is harmless is judged on 64 lanes, so that a finding has the same rule for any
    targets.
    """
    if any(target.limits.simd_width > 32 for target in targets):
        return list(targets)
    (wide,) = load_targets(["hip"])
    return [*targets, wide.renamed("wide")]
