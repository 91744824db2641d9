"""Puts each target's estimate together."""

from collections.abc import Mapping, Sequence

from cudascope.estimate import notes, risk
from cudascope.estimate.charges import Charge, Heading
from cudascope.estimate.fixes import fixes
from cudascope.estimate.kernels import Judge
from cudascope.estimate.ledger import kernel_weeks, ledger
from cudascope.estimate.libraries import libraries
from cudascope.estimate.lines import writing
from cudascope.estimate.plan import plan, trial_kernel
from cudascope.estimate.rates import Rates, load_rates
from cudascope.estimate.tuning import debugging, reshaping, tuning
from cudascope.estimate.work import Work
from cudascope.model.assessment import Assessment, ExistingPort, Finding
from cudascope.model.estimate import Estimate, Range
from cudascope.targets import Target

#: What reviewing ported code costs, beside porting it.
_REVIEW = 0.02
_SETUP = Heading("Set up the toolchain, the build and CI", "setup", "setup")
_EXISTING = Heading("Build and test the port that exists", "existing", "setup")


def estimates(
    assessment: Assessment,
    findings: Sequence[Finding],
    targets: Sequence[Target],
    cost_model: Mapping[str, float],
) -> dict[str, Estimate]:
    """`findings` is all of them, whatever the user has chosen to see."""
    work = Work(assessment, findings)
    return {t.name: estimate(work, t, load_rates(t.family, cost_model)) for t in targets}


def estimate(work: Work, target: Target, rates: Rates) -> Estimate:
    assessment = work.assessment
    ports = (port for port in assessment.ports if port.target in (target.name, target.family))
    port = max(ports, key=lambda port: port.coverage, default=None)
    left = 1 - (1 - _REVIEW) * port.coverage if port else 1.0
    causes = work.causes(target.name)
    judge = Judge(work, causes, rates)
    written = writing(work, causes, rates)
    charges = [
        *written,
        *fixes(causes, rates, assessment.rules),
        *libraries(work, target, rates),
        *reshaping(work, judge.misfits),
        *debugging(work),
        *tuning(work, causes, rates),
    ]
    for charge in charges if port else ():
        charge.quantity *= left
    for charge in written:
        charge.count = charge.quantity
    charges = [charge for charge in (*_setup(work, port), *charges) if charge.quantity > 0]
    rows = ledger(work, charges, rates)
    verdicts = judge.verdicts(kernel_weeks(charges, rates), left)
    trial = trial_kernel(work, verdicts)
    spread, used = rates.values["spread"], {row.rate for row in rows}

    def span(likely: float) -> Range:
        return Range(likely / spread, likely, likely * spread)

    return Estimate(
        target=target.name,
        title=target.title,
        risk=risk.target_risk(causes, assessment.kernels, judge.misfits, left),
        changed_lines=sum((charge.quantity for charge in written), 0.0),
        correct=span(sum((row.weeks for row in rows if row.stage == "correct"), 0.0)),
        tuned=span(sum((row.weeks for row in rows), 0.0)),
        memory_model_bound=span(sum((row.weeks * row.bound_share for row in rows), 0.0)),
        ledger=rows,
        rates=tuple(rates.rate(key) for key in rates.values if f"{rates.family}.{key}" in used),
        kernels=verdicts,
        plan=plan(work, charges, rates, trial),
        trial_kernel=trial,
        notes=tuple(notes.notes(work, rates, rows, port, judge.misfits)),
        assumptions=tuple(notes.assumptions(work, target, rows, causes, port is not None)),
    )


def _setup(work: Work, port: ExistingPort | None) -> list[Charge]:
    if work.is_empty:
        return []
    if port:
        return [Charge(_EXISTING, 1.0, port.locations)]
    return [Charge(_SETUP, 1.0, work.build_places)]
