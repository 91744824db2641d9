"""Puts each target's estimate together."""

from collections.abc import Mapping, Sequence

from cudascope.estimate import notes, risk
from cudascope.estimate.charges import Charge, Heading
from cudascope.estimate.fixes import fixes
from cudascope.estimate.kernels import Judge
from cudascope.estimate.ledger import absorb_stray_options, kernel_quantities, ledger
from cudascope.estimate.libraries import libraries
from cudascope.estimate.lines import writing
from cudascope.estimate.plan import plan, trial_kernel
from cudascope.estimate.rates import Rates, load_rates
from cudascope.estimate.tuning import debugging, reshaping, tuning
from cudascope.estimate.work import Cause, Work
from cudascope.model.assessment import Assessment, ExistingPort
from cudascope.model.estimate import Estimate, Range
from cudascope.targets import Target

#: What reviewing ported code costs, beside porting it.
_REVIEW = 0.02
#: The share of set-up that a build which hipifies has done.
_HIPIFIED = 0.5
_SETUP = Heading("Set up the toolchain, the build and CI", "setup", "setup")
_EXISTING = Heading("Build and test the port that exists", "existing", "setup")


def estimates(
    assessment: Assessment,
    targets: Sequence[Target],
    cost_model: Mapping[str, float],
) -> dict[str, Estimate]:
    work = Work(assessment)
    return {t.name: estimate(work, t, load_rates(t.family, cost_model)) for t in targets}


def estimate(work: Work, target: Target, rates: Rates) -> Estimate:
    assessment = work.assessment
    port, left = existing_port(assessment, target)
    causes = work.causes(target.name)
    judge = Judge(work, causes, rates)
    written = writing(work, causes, rates)
    covered, uncovered = _split(work, causes, left)
    charges = [
        *written,
        *fixes(covered, rates, assessment.rules),
        *libraries(work, target, rates),
        *reshaping(work, judge.misfits),
        *debugging(work),
        *tuning(work, causes),
    ]
    for charge in charges if left < 1 else ():
        charge.quantity *= left
    charges += fixes(uncovered, rates, assessment.rules)
    for charge in written:
        charge.count = charge.quantity
    charges = [charge for charge in (*_setup(work, causes, port), *charges) if charge.quantity > 0]
    absorb_stray_options(charges, rates)
    rows = ledger(work, charges, rates)
    verdicts = judge.verdicts(kernel_quantities(charges, rates), left)
    trial = trial_kernel(work, verdicts, rates)
    spread, used = rates.values["spread"], {row.rate for row in rows}

    def span(likely: float) -> Range:
        return Range(likely / spread, likely, likely * spread)

    return Estimate(
        target=target.name,
        title=target.title,
        risk=risk.target_risk(covered, uncovered, assessment.kernels, judge.misfits, left),
        changed_lines=sum((charge.quantity for charge in written), 0.0),
        correct=span(sum((row.weeks for row in rows if row.stage == "correct"), 0.0)),
        tuned=span(sum((row.weeks for row in rows), 0.0)),
        memory_model_bound=span(sum((row.weeks * row.bound_share for row in rows), 0.0)),
        ledger=rows,
        rates=tuple(rates.rate(key) for key in rates.values if f"{rates.family}.{key}" in used),
        kernels=verdicts,
        plan=plan(work, charges, rates, trial),
        trial_kernel=trial,
        notes=tuple(notes.notes(work, rates, rows, causes, port, judge.misfits, len(uncovered))),
        assumptions=tuple(notes.assumptions(work, target, rows, causes, left < 1)),
        training={team: rates.values[f"training.{team}"] for team in ("cpp", "python", "hpc")},
        upkeep=rates.values["upkeep"] * (len(work.kernels) - len(work.repeats)),
        ceiling=rates.ceiling,
    )


def existing_port(assessment: Assessment, target: Target) -> tuple[ExistingPort | None, float]:
    """The fullest one, and the share of the work that it leaves."""
    ports = [port for port in assessment.ports if port.target == target.family]
    # Translation at build time does the renames, which cost nothing here, and fixes no hazard.
    if real := [port for port in ports if port.kind != "hipified"]:
        fullest = max(real, key=lambda port: port.coverage)
        return fullest, 1 - (1 - _REVIEW) * fullest.coverage
    return next(iter(ports), None), 1.0


def _split(work: Work, causes: Sequence[Cause], left: float) -> tuple[list[Cause], list[Cause]]:
    """A port of the CUDA kernels does nothing for Triton kernels, or the Python around them."""
    with_kernels = {kernel.location.file for kernel in work.assessment.kernels}
    covered: list[Cause] = []
    uncovered: list[Cause] = []
    for cause in causes:
        is_apart = (
            left < 1
            and cause.first.category not in ("build", "library")
            and any(
                at.file.endswith(".py") and at.file not in with_kernels for at in cause.locations
            )
        )
        (uncovered if is_apart else covered).append(cause)
    return covered, uncovered


def _setup(work: Work, causes: Sequence[Cause], port: ExistingPort | None) -> list[Charge]:
    """It points at the build files, or failing those at the code."""
    places = [cause.locations[0] for cause in causes if cause.first.category == "build"]
    places = places or [piece.location for piece in work.pieces[:1]]
    places = places or [cause.locations[0] for cause in causes[:1]]
    if not places:
        return []
    if port and port.kind == "hipified":
        return [Charge(_SETUP, 1 - _HIPIFIED * port.coverage, port.locations)]
    if port:
        return [Charge(_EXISTING, 1.0, port.locations)]
    return [Charge(_SETUP, 1.0, places)]
