"""The stages of a scan, in order."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.assess.coverage import coverage
from cudascope.assess.dead_hazards import in_use, live_hazards
from cudascope.assess.evidence import ScanEvidence
from cudascope.assess.existing_ports.stated import unmatched
from cudascope.assess.existing_ports.support import existing_ports
from cudascope.assess.existing_ports.unported import mark_unported
from cudascope.assess.findings import (
    is_reported,
    judge,
    merge_hazards,
    root_causes,
    selected,
    unfolded,
)
from cudascope.assess.guarded import doubt_guarded, with_options
from cudascope.assess.inventory import libraries
from cudascope.assess.metrics.pieces import pieces, sizes
from cudascope.assess.metrics.sizes import Measured, measure_files
from cudascope.assess.metrics.stamps import Stamps, stamps
from cudascope.assess.other_kernels import other_kernels
from cudascope.assess.profiles import profiles, summarise
from cudascope.assess.respelling import as_spelled
from cudascope.assess.triage.baseline import read_baseline
from cudascope.assess.triage.extent import extent_of
from cudascope.assess.triage.sorting import triage
from cudascope.assess.triage.statements import statements_of
from cudascope.assess.unjudged import path_for_globs, still_unread, unread_sources, with_unjudged
from cudascope.assess.unused import doubt_unused
from cudascope.estimate import estimates, read_cost_model
from cudascope.fixes.planner import Planner
from cudascope.model.assessment import Assessment, BlindSpot
from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import Hazard
from cudascope.model.location import Location
from cudascope.model.settings import Settings
from cudascope.model.triage import Baseline
from cudascope.pipeline.indexing import Indexer, Progress
from cudascope.pipeline.opening import Opened
from cudascope.pipeline.runtime import analysis_runtime, with_large_stack
from cudascope.pipeline.selection import settle_selection
from cudascope.program.program import Program
from cudascope.rules import RULES
from cudascope.rules.framework.check import Check
from cudascope.rules.framework.run import find_hazards
from cudascope.rules.registry import CHECKS
from cudascope.sources.tree import Tree
from cudascope.targets import Target, load_targets


@with_large_stack
def run(
    path: Path, settings: Settings, progress: Progress | None = None, tree: Tree | None = None
) -> Assessment:
    """A `tree` stands in for the files at `path`."""
    report = progress or (lambda stage, done, total: None)
    # Whatever the user may have got wrong is read first, so that it fails at once.
    targets = load_targets(settings.targets)
    baseline = read_baseline(settings.baseline) if settings.baseline else None
    cost_model = read_cost_model(settings.cost_model) if settings.cost_model else {}
    tree = tree or Tree(path)
    unread = [*tree.absent_submodules(), *tree.skipped(), *unread_sources(tree)]
    if not tree.files and all(spot.kind != "unread" for spot in unread):
        raise _no_sources(path, unread)
    settings, warnings = settle_selection(
        settings, tree, [*tree.files, *map(path_for_globs, unread)]
    )
    with analysis_runtime():
        opened = Opened(tree, settings, targets, report)
        context, indexer, settings = opened.context, opened.indexer, opened.context.program.settings
        unread = still_unread([*unread, *opened.skipped], opened.sources, settings)
        context.program.blind_spots += unread
        report("Checking", 1, 3)
        stamped = stamps(context)
        measured = measure_files(context, stamped)
        found = find_hazards(context, _needed_checks(context.program))
        hazards = merge_hazards(with_options(context, live_hazards(context, found)))
        report("Estimating", 2, 3)
        assessment = _assess(
            context, hazards, measured(), stamped, targets, tree, indexer, baseline
        )
        opened.keep()
        assessment = replace(
            assessment,
            coverage=with_unjudged(assessment.coverage, context.program, unread, tree),
            ci_prefix=tree.ci_prefix,
            warnings=(*warnings, *unmatched(settings, tree.files, assessment.kernels)),
        )
        priced = estimates(assessment, targets, cost_model, settings.done)
        return replace(assessment, estimates=priced, cost_model=cost_model)


def linked(path: Path, settings: Settings) -> Context:
    """The first stages alone, with no cache: a context to ask about the program."""
    tree = Tree(path)
    settings, _ = settle_selection(replace(settings, cache=False), tree, tree.files)
    return Opened(tree, settings, load_targets(settings.targets), lambda *progress: None).context


def _assess(
    context: Context,
    hazards: Sequence[Hazard],
    files: Sequence[Measured],
    stamped: Stamps,
    targets: Sequence[Target],
    tree: Tree,
    indexer: Indexer,
    baseline: Baseline | None,
) -> Assessment:
    kernels = profiles(context, hazards, stamped)
    judged = judge(context, hazards, targets)
    findings = selected(mark_unported(judged, context.program, targets), context.program.settings)
    findings = as_spelled(doubt_guarded(context, doubt_unused(context, findings)), context.program)
    evidence = ScanEvidence(context, indexer.text, kernels, findings)
    statements = statements_of(context, findings, evidence.text)
    measured = sizes(files)
    covered = coverage(context, tree)
    priced = unfolded(context, hazards, judged, targets)
    shown, hidden, triaged = triage(
        findings,
        statements,
        comments=_comments(context.program),
        hazards=hazards,
        rules=RULES,
        lines=evidence.lines,
        extent=extent_of(context.program, tree, targets, covered.blind_spots, RULES),
        baseline=baseline,
    )
    causes = root_causes(shown)
    return Assessment(
        name=tree.name,
        prefix=tree.prefix,
        summary=summarise(kernels),
        kernels=kernels,
        findings=shown,
        causes=causes,
        libraries=libraries(context, targets, priced),
        sizes=measured,
        coverage=covered,
        rules=RULES,
        evidence=evidence,
        fixes=Planner(context, hazards, causes, tree, indexer.scanned_text),
        pieces=pieces(context, files, stamped),
        priced=in_use(context, priced),
        hidden=hidden,
        triage=triaged,
        other_kernels=other_kernels(context.program),
        ports=existing_ports(context, tree, hazards, kernels, measured),
    )


def _needed_checks(program: Program) -> Sequence[Check]:
    """A rule that a comment suppresses runs even if unreported, to tell if the comment is stale."""
    if not program.settings.findings_only:
        return CHECKS
    comments = " ".join(text for _, text in _comments(program))
    needed = {
        id
        for id, rule in RULES.items()
        if is_reported(rule, program.settings) or id in comments or rule.category in comments
    }
    return [check for check in CHECKS if any(rule.id in needed for rule in check.rules)]


def _comments(program: Program) -> list[tuple[Location, str]]:
    return [
        (file.locate(note.at, note.end), note.value)
        for file in program.files
        for note in file.unit.notes
        if note.kind == "comment" and file.counted
    ]


def _no_sources(path: Path, skipped: Sequence[BlindSpot]) -> CudascopeError:
    hint = "cudascope reads CUDA, C++, Python and build files, unless git ignores them."
    if skipped:
        hint = f"{skipped[0].file}: {skipped[0].reason}"
    return CudascopeError(f"no source files in {path}", hint)
