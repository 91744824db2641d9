"""What the report says, as plain data that the HTML and Markdown templates share."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from cudascope.model.assessment import Assessment, BlindSpot, Kernel
from cudascope.model.estimate import Estimate, LedgerRow
from cudascope.model.hazard import Effect
from cudascope.model.version import __version__
from cudascope.render import budget, glossary, overview, words
from cudascope.render.report import figures, ledger, libraries, numbers

_DRIVERS = 3
_Said = TypeVar("_Said")


class Target(NamedTuple):
    """`name` is the language or API alone, unless two targets differ only in their hardware.

    `ports` has the kinds of the ports that lower the weeks. Translation at build time isn't one.
    `ported` is the largest share of the kernels that one of them covers.
    """

    number: int
    key: str
    name: str
    hardware: str
    estimate: Estimate
    charges: list[ledger.Charge]
    trial: Kernel | None
    ports: set[str]
    ported: float
    spans: Mapping[str, figures.Span]
    shares: Mapping[str, str]

    @property
    def drivers(self) -> list[LedgerRow]:
        return ledger.largest_first(self.estimate.ledger)[:_DRIVERS]


class Spots(NamedTuple):
    """The blind spots of one kind."""

    title: str
    advice: str
    spots: list[BlindSpot]


_SPOT_ADVICE = {
    "unread": "Their kernels are neither counted nor priced. Estimate them separately.",
    "check": "Findings and their weeks are missing.",
    "skipped": "Nothing there is counted or priced.",
    "submodule": "Kernels or findings may lie there. Check the code out, and scan again.",
    "unparsed": "Findings there may be missed.",
    "launch": "A kernel may lack its launcher and copies. The config can name a wrapper.",
    "include": "Findings there are missed. Generate or add what is absent, and scan again.",
    "budget": "Findings that depend on a launch's arguments may be missed.",
    "value": "A fault that depends on that value may be missed. Read the code.",
    "template-call": "A kernel may reach more than its profile shows.",
}


def common(assessment: Assessment) -> dict[str, Any]:
    """The variables of every template."""
    kernels = {kernel.id: kernel for kernel in assessment.kernels}
    coverage = assessment.coverage
    targets = _targets(assessment, kernels)
    by_key = {target.key: target for target in targets}
    return {
        "assessment": assessment,
        "summary": assessment.summary,
        "coverage": coverage,
        "kernels": kernels,
        "targets": targets,
        "by_key": by_key,
        "target_names": {target.key: target.name for target in targets},
        "by_cost": [by_key[key] for key in ledger.cheapest_first(assessment.estimates)],
        "notes": _merged(targets, lambda t: (figures.sentence(n, t.key) for n in t.estimate.notes)),
        "assumptions": _merged(targets, lambda target: target.estimate.assumptions),
        "suppressed": {finding.fingerprint for finding in assessment.hidden},
        "uncounted": _uncounted(assessment),
        "left_out": overview.left_out(assessment),
        "spots": _spots(assessment),
        "gpu_lines": targets[0].estimate.gpu_lines,
        "libraries": libraries.library_rows(assessment),
        "version": __version__,
        "effects": list(Effect),
        "words": words,
        "overview": overview,
        "budget": budget,
        "ledger": ledger,
        "numbers": numbers,
        "figures": figures,
        "glossary": glossary,
    }


def _targets(assessment: Assessment, kernels: dict[str, Kernel]) -> list[Target]:
    titles = {key: estimate.title.partition(" (") for key, estimate in assessment.estimates.items()}
    names = Counter(name for name, _, _ in titles.values())
    found = []
    for number, (key, estimate) in enumerate(assessment.estimates.items()):
        name, _, hardware = titles[key]
        if names[name] > 1 and ":" in key:
            name = f"{name}:{key.partition(':')[2]}"
        trial = kernels.get(estimate.trial_kernel)
        hardware = hardware.removesuffix(")")
        own = (key, key.partition(":")[0])
        ports = [port for port in assessment.ports if port.target in own and estimate.is_credited]
        ports = [port for port in ports if port.kind != "hipified"]
        found.append(
            Target(
                number=number,
                key=key,
                name=name,
                hardware=hardware,
                estimate=estimate,
                charges=ledger.charges(estimate),
                trial=trial,
                ports={port.kind for port in ports},
                ported=max((port.coverage for port in ports), default=0.0),
                spans=figures.spans(estimate),
                shares=figures.shares(estimate),
            )
        )
    return found


def _merged(
    targets: list[Target], said: Callable[[Target], Iterable[_Said]]
) -> dict[str, list[_Said]]:
    """Each thing once, under the names of its targets. What holds for the most comes first."""
    names: dict[_Said, list[str]] = {}
    for target in targets:
        for thing in said(target):
            names.setdefault(thing, []).append(target.name)
    merged: dict[str, list[_Said]] = {}
    for thing, on in sorted(names.items(), key=lambda pair: -len(pair[1])):
        label = "All targets" if len(on) == len(targets) > 1 else ", ".join(on)
        merged.setdefault(label, []).append(thing)
    return merged


def _uncounted(assessment: Assessment) -> str:
    outside = sum(part.kernels for part in assessment.coverage.left_out)
    parts = words.count(outside, "other kernel") * bool(outside), overview.other_kernels(assessment)
    return ", ".join(filter(None, parts))


def _spots(assessment: Assessment) -> list[Spots]:
    by_kind: dict[str, list[BlindSpot]] = {}
    for spot in overview.blind_spots(assessment):
        by_kind.setdefault(spot.kind, []).append(spot)
    titles = overview.blind_spot_counts(assessment).split(", ") if by_kind else []
    return [
        Spots(title, _SPOT_ADVICE.get(kind, ""), spots)
        for title, (kind, spots) in zip(titles, by_kind.items(), strict=True)
    ]
