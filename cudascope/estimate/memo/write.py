"""Gathers the memo's facts."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import asdict

from cudascope.estimate.memo.choose import Pick, choose, strategies
from cudascope.estimate.memo.ports import VENDORS, families, ports, total
from cudascope.model.assessment import Assessment
from cudascope.model.decision_memo import STAY, Answers, Choice, Memo, Spread
from cudascope.model.estimate import Estimate, Range

_WEEKS_PER_MONTH = 52 / 12
_CHEAP_MONTHS = 2.0
_DRIVERS = 3
_NOTES = 2
_TEAMS = {"cpp": "C++", "python": "Python", "hpc": "HPC code in Fortran or C++"}
_INTEROP = {"none": "no renderer or browser", "graphics": "a renderer", "browser": "a browser"}


def write_memo(assessment: Assessment, given: Answers) -> Memo:
    """The assessment needs an estimate for every target. The first of each family is used."""
    by_family = {t.partition(":")[0]: e for t, e in reversed(list(assessment.estimates.items()))}
    answers = _complete(assessment, given)
    assumed = tuple(name for name, value in asdict(given).items() if not value)
    picks = choose(assessment, by_family, answers)
    first, second = (_choice(pick, by_family, answers) for pick in picks)
    way_out = second if first.target == STAY else first
    estimate, weeks = by_family[way_out.target], way_out.tuned
    months = Range(*(value / _WEEKS_PER_MONTH for value in (weeks.low, weeks.likely, weeks.high)))
    needed = [by_family[family] for family in families(way_out.target, answers)]
    return Memo(
        name=assessment.name,
        scope=assessment.coverage.scope,
        answers=answers,
        assumed=assumed,
        recommendation=first,
        runner_up=second,
        way_out=way_out,
        summary=assessment.summary,
        lock_in=months,
        lock_in_is_cheap=months.likely < _CHEAP_MONTHS,
        spread=_spread(assessment),
        trial_kernel=next((k for k in assessment.kernels if k.id == estimate.trial_kernel), None),
        trial_weeks=estimate.kernels[estimate.trial_kernel].weeks if estimate.trial_kernel else 0.0,
        drivers=tuple(_drivers(needed)),
        strategies=strategies(by_family, answers),
        notes=(*_port_notes(needed), *_notes(assessment)),
        assumptions=tuple(_assumptions(answers, assumed, first, way_out)),
    )


def _complete(assessment: Assessment, given: Answers) -> Answers:
    in_python = sum(kernel.location.file.endswith(".py") for kernel in assessment.kernels)
    in_python += len(assessment.other_kernels)
    count = len(assessment.kernels) + len(assessment.other_kernels)
    return Answers(
        hardware=tuple(name for name in VENDORS if name in given.hardware) or ("nvidia",),
        team=given.team or ("python" if in_python > count / 2 else "cpp"),
        performance=given.performance or "adequate",
        interop=given.interop or "none",
    )


def _choice(pick: Pick, by_family: Mapping[str, Estimate], answers: Answers) -> Choice:
    needed = [by_family[family] for family in families(pick.target, answers)]
    priced = ports(pick.target, by_family, answers)
    return Choice(
        target=pick.target,
        title=" and ".join(each.title for each in needed) or "CUDA",
        reason=pick.reason,
        correct=total(port.correct for port in priced),
        tuned=total(port.tuned for port in priced),
        memory_model_bound=total(each.memory_model_bound for each in needed),
        risk=max((each.risk for each in needed), default=0),
        training=sum((each.training[answers.team] for each in needed), 0.0),
        ceiling=needed[0].ceiling if needed else "Today's speed, which the others are measured by",
        ports=priced,
    )


def _drivers(needed: Sequence[Estimate]) -> Iterator[str]:
    rows = ((row, estimate) for estimate in needed for row in estimate.ledger)
    for row, estimate in sorted(rows, key=lambda pair: -pair[0].weeks)[:_DRIVERS]:
        remarks = [estimate.title.partition(" (")[0]] * (len(needed) > 1)
        remarks += [f"only with {row.option}"] * bool(row.option)
        yield f"{row.item} ({', '.join(remarks)})" if remarks else row.item


def _spread(assessment: Assessment) -> Spread:
    direct = {
        finding.location.file
        for finding in assessment.priced
        if finding.category in ("library", "warp-intrinsic") or finding.rule == "stream-api"
    }
    coverage = assessment.coverage
    return Spread(files=coverage.files, cuda_files=coverage.gpu_files, direct_files=len(direct))


def _port_notes(needed: Sequence[Estimate]) -> Iterator[str]:
    for estimate in needed:
        label = f"{estimate.title.partition(' (')[0]}: " * (len(needed) > 1)
        yield from (label + note for note in estimate.notes[: _NOTES // len(needed)])


def _notes(assessment: Assessment) -> Iterator[str]:
    if any(library.id == "tensorrt" for library in assessment.libraries):
        yield (
            "The code uses TensorRT. For inference, MIGraphX, OpenVINO, Core ML or ONNX Runtime "
            "may make a port needless"
        )
    if spots := len(assessment.coverage.blind_spots):
        yield f"The scan has blind spots ({spots:,}), and work hidden there isn't priced"


def _assumptions(
    answers: Answers, assumed: tuple[str, ...], first: Choice, way_out: Choice
) -> Iterator[tuple[str, str]]:
    def said(name: str, text: str) -> str:
        return f"{text} (assumed: no --{name} was given)" if name in assumed else text

    vendors = ", ".join(VENDORS[name] for name in answers.hardware)
    yield (
        said("hardware", f"The hardware for three years is {vendors}"),
        "Another vendor is funded" if first.target == STAY else "A vendor is added or dropped",
    )
    yield (
        said("team", f"The team writes {_TEAMS[answers.team]}"),
        "Those who do the port have other skills",
    )
    is_peak = answers.performance == "peak"
    yield (
        said("performance", "It must run near peak" if is_peak else "Adequate speed will do"),
        "The heaviest workload needs more than the ceiling",
    )
    yield (
        said("interop", f"The results feed {_INTEROP[answers.interop]}"),
        "That changes: it overrides the other answers",
    )
    yield "The lock-in figure holds", "The trial kernel takes far more or less than its share"
    name = " and ".join(p.title.partition(" (")[0] for p in way_out.ports if p.correct.likely)
    missing = "Triton's own wheel has only NVIDIA and AMD" if name == "Triton" else ""
    yield (
        f"The toolchain for {name or way_out.title} is tested on that hardware",
        f"Its own CI doesn't run the back end needed{f' ({missing})' * bool(missing)}",
    )
