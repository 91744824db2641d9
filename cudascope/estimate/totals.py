"""Puts each target's estimate together."""

from collections.abc import Mapping, Sequence
from math import sqrt
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.estimate import risk
from cudascope.estimate.assumptions import assumptions
from cudascope.estimate.charges import Charge, Heading
from cudascope.estimate.credit import Credit
from cudascope.estimate.fixes import fixes
from cudascope.estimate.folders import folders
from cudascope.estimate.kernels import Judge
from cudascope.estimate.ledger import absorb_stray_options, kernel_quantities, ledger, quantities
from cudascope.estimate.libraries import libraries
from cudascope.estimate.lines import writing
from cudascope.estimate.nearest import nearest_ports
from cudascope.estimate.notes import notes
from cudascope.estimate.pace import uncertainty
from cudascope.estimate.plan.steps import Plan
from cudascope.estimate.plan.trial import trial_kernel
from cudascope.estimate.rates import Rates, load_rates
from cudascope.estimate.tuning import debugging, reshaping, tuning
from cudascope.estimate.work import Cause, Work, gpu_lines
from cudascope.model.assessment import Assessment
from cudascope.model.estimate import Estimate, FromScratch, Range
from cudascope.model.location import Location
from cudascope.model.settings import Done
from cudascope.targets import Target

_SETUP = Heading("Set up the toolchain, the build and CI", "setup", "setup")
_EXISTING = Heading("Build and test the port that exists", "existing", "setup")


class _Bill(NamedTuple):
    """What a port takes, given what exists. `written` are those of the charges that are lines."""

    charges: list[Charge]
    written: list[Charge]
    causes: list[Cause]
    judge: Judge
    weeks: float


def estimates(
    assessment: Assessment,
    targets: Sequence[Target],
    cost_model: Mapping[str, float],
    done: Sequence[Done] = (),
) -> dict[str, Estimate]:
    work = Work(assessment)
    return {t.name: estimate(work, t, load_rates(t.family, cost_model), done) for t in targets}


def estimate(work: Work, target: Target, rates: Rates, done: Sequence[Done] = ()) -> Estimate:
    credit = Credit([port for port in work.assessment.ports if port.target == target.family])
    ports = credit.ports
    unported = Credit([credit.hipified] if credit.hipified else [])
    bill = whole = _bill(work, target, rates, unported)
    if credit.ports:
        credited = _bill(work, target, rates, credit)
        # A port that has barely begun isn't worth the checking.
        bill, credit = (credited, credit) if credited.weeks < whole.weeks else (whole, unported)
    charges, written, causes, judge, _ = bill
    shares = kernel_quantities(charges, rates)
    verdicts = judge.verdicts(shares)
    records = [record for record in done if record.target == target.family]
    trial = trial_kernel(work, verdicts, rates, records)
    plan = Plan(work, charges, rates, trial, credit)
    readings = plan.finish(records)
    known = uncertainty(rates, readings)
    changed_lines = sum((charge.quantity * plan.left(charge) for charge in written), 0.0)
    if readings:
        charges = [
            replace(charge, quantity=charge.quantity * left * known.pace)
            for charge in charges
            if (left := plan.left(charge))
        ]
        shares = kernel_quantities(charges, rates)
        verdicts = judge.verdicts(shares)
    rows = ledger(work, charges, rates)

    def span(likely: float) -> Range:
        return Range(likely / known.factor, likely, likely * known.factor)

    correct = quantities((c for c in whole.charges if c.is_correct), rates, known.pace)
    tuned = quantities(whole.charges, rates, known.pace)
    scratch = FromScratch(
        correct=span(rates.weeks(correct)),
        tuned=span(rates.weeks(tuned)),
        quantities={"correct": correct, "tuned": tuned},
    )
    used = {row.rate for row in rows}
    return Estimate(
        target=target.name,
        title=target.title,
        risk=risk.target_risk(causes, work.assessment.kernels, judge.misfits, credit),
        changed_lines=changed_lines,
        correct=span(sum((row.weeks for row in rows if row.stage == "correct"), 0.0)),
        tuned=span(sum((row.weeks for row in rows), 0.0)),
        memory_model_bound=span(sum((row.weeks * row.bound_share for row in rows), 0.0)),
        from_scratch=scratch,
        uncertainty=known,
        ledger=rows,
        rates=tuple(rates.rate(key) for key in rates.values if f"{rates.family}.{key}" in used),
        kernels=verdicts,
        folders=folders(work, charges, shares, rates),
        plan=plan.steps(known.pace),
        planned={reading.item: reading.planned for reading in readings if reading.item},
        trial_kernel=trial,
        gpu_lines=work.gpu_lines,
        nearest=nearest_ports(work.gpu_lines, rates),
        notes=tuple(notes(work, rates, rows, causes, credit, ports, verdicts, known, plan.unknown)),
        assumptions=tuple(assumptions(work, target, rows, causes, credit, known)),
        training={team: rates.values[f"training.{team}"] for team in ("cpp", "python", "hpc")},
        upkeep=rates.values["upkeep"] * (len(work.kernels) - len(work.repeats)),
        ceiling=rates.ceiling,
    )


def _bill(work: Work, target: Target, rates: Rates, credit: Credit) -> _Bill:
    """Credit comes before any discount for size, so unported code costs what it would alone."""
    causes = work.causes(target.name, credit)
    judge = Judge(work, target.name, causes, rates, credit)
    written = writing(work, causes, rates, credit)
    charges = [
        *_setup(work, causes, credit),
        *written,
        *fixes(causes, rates, work.assessment.rules),
        *libraries(work, target, rates, credit),
        *reshaping(work, judge.misfits, credit),
        *debugging(work, credit),
        *tuning(work, causes, rates, credit),
    ]
    charges = [charge for charge in charges if charge.quantity > 0]
    absorb_stray_options(charges, rates)
    return _Bill(
        charges, written, causes, judge, rates.weeks(quantities(charges, rates), shipped=True)
    )


def _setup(work: Work, causes: Sequence[Cause], credit: Credit) -> list[Charge]:
    """It points at the build files, or failing those at the code."""
    places: Sequence[Location] = [c.locations[0] for c in causes if c.first.category == "build"]
    places = places or [piece.location for piece in work.pieces[:1]]
    places = places or [cause.locations[0] for cause in causes[:1]]
    if not places:
        return []
    left = credit.setup_left(work.assessment.kernels, (p.location.file for p in work.pieces))
    found = [Charge(_SETUP, left, credit.hipified.locations if credit.hipified else places)]
    done = [(1 - credit.routine.of(p.kernels, (p.location,)).share, p) for p in work.pieces]
    if any(share for share, _ in done):
        size = sqrt(sum(share * gpu_lines(piece) for share, piece in done) / 1000)
        found.append(Charge(_EXISTING, max(size, 1 - left), credit.ports[0].locations or places))
    return found
