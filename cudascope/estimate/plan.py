"""The order of the work, and the kernel to try first."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import sqrt
from typing import NamedTuple

from cudascope.estimate.charges import Charge
from cudascope.estimate.credit import Credit
from cudascope.estimate.ledger import quantities
from cudascope.estimate.pace import Reading
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Work
from cudascope.model.assessment import Kernel
from cudascope.model.estimate import KernelEstimate, PlanStep
from cudascope.model.settings import Done

#: Groups of kernels that get a step each. The rest share one.
_MAX_GROUPS = 10
_NAMED = 3
#: A trial gains nothing by being shorter than this.
_TRIAL_LINES = 40
_SETUP, _SHARED, _TRIAL, _HOST, _LIBRARIES, _GROUPS, _DEBUG, _TUNE, _OPTIONAL = range(9)


class _Step(NamedTuple):
    rank: int
    number: int
    id: str
    title: str


_BY_PHASE = {
    "setup": _Step(_SETUP, 0, "setup", "Set up the toolchain, the build and the tests"),
    "host": _Step(_HOST, 0, "host", "Port the host code: memory, streams and errors"),
    "library": _Step(_LIBRARIES, 0, "libraries", "Move to the target's libraries"),
    "debug": _Step(_DEBUG, 0, "debug", "Test the whole against CUDA's results"),
    "tune": _Step(_TUNE, 0, "tune", "Profile and tune"),
    "device": _Step(
        _SHARED, 0, "shared", "Port the shared helpers, and fix the root causes that kernels share"
    ),
}
#: Each kernel is tested as it is ported. Only the trial is tuned at once.
_PER_KERNEL = ("device", "debug")


def trial_kernel(work: Work, verdicts: Mapping[str, KernelEstimate], rates: Rates) -> str:
    """The one that meets the most of the port's difficulties for its size, short of a rewrite."""

    def merit(kernel: Kernel) -> tuple[bool, bool, bool, bool, float]:
        priced = verdicts[kernel.id]
        # A short kernel may be a shell round much more, and its weeks show that.
        weeks = rates.weeks(priced.quantities, shipped=True)
        size = sqrt(max(work.lines[kernel.definition or kernel.id], _TRIAL_LINES) * (1 + weeks))
        lessons = 10 + min(priced.risk, 70) + 5 * (kernel.shared_memory + kernel.warp_intrinsics)
        is_usual = (not priced.ported, bool(kernel.launches), not kernel.option)
        return *is_usual, priced.verdict != "rewrite", lessons / size

    return max(work.assessment.kernels, key=merit).id if verdicts else ""


class Plan:
    """Each charge belongs to one step. `unknown` has the recorded items that nothing prices."""

    def __init__(
        self, work: Work, charges: Sequence[Charge], rates: Rates, trial: str, credit: Credit
    ) -> None:
        self._rates = rates
        self._trial = trial
        self._kernels = _kernel_steps(work, trial, {c.option for c in charges} - {""}, credit)
        self._charged = self._by_step(charges)
        self._planned = {s: rates.weeks(quantities(own, rates)) for s, own in self._charged.items()}
        self._done: set[_Step] = set()
        self.unknown: list[str] = []

    def finish(self, records: Sequence[Done]) -> list[Reading]:
        """Marks the recorded steps as done, and sets what each took against what was planned."""
        named = {name: step for step in self._charged for name in (step.id, step.title)}
        readings = []
        for record in records:
            step = named.get(record.item)
            if planned := record.planned or (step and self._planned[step]):
                has_tuning = bool(step and not all(c.is_correct for c in self._charged[step]))
                readings.append(Reading(planned, record.weeks, has_tuning))
                self._done.update([step] if step else [])
            else:
                self.unknown.append(record.item)
        return readings

    def is_done(self, charge: Charge) -> bool:
        return bool(self._done) and self._step(charge) in self._done

    def steps(self, charges: Sequence[Charge]) -> tuple[PlanStep, ...]:
        """Every step, with the weeks of the charges that remain."""
        charged, kernels = self._by_step(charges), defaultdict(list)
        for kernel, step in self._kernels.items():
            kernels[step].append(kernel)
        return tuple(
            PlanStep(
                id=step.id,
                title=step.title,
                weeks=self._rates.weeks(total := quantities(charged[step], self._rates)),
                planned=self._planned[step],
                done=step in self._done,
                quantities=total,
                kernels=tuple(kernels[step]),
                causes=tuple(dict.fromkeys(c.cause for c in charged[step] if c.cause)),
            )
            for step in sorted(self._planned)
        )

    def _by_step(self, charges: Sequence[Charge]) -> dict[_Step, list[Charge]]:
        found: dict[_Step, list[Charge]] = defaultdict(list)
        found.update({step: [] for step in self._kernels.values()})
        for charge in charges:
            found[self._step(charge)].append(charge)
        return found

    def _step(self, charge: Charge) -> _Step:
        phase, kernels = charge.heading.phase, charge.kernels
        if charge.option:
            return _optional(charge.option)
        if len(kernels) == 1 and (phase in _PER_KERNEL or kernels[0] == self._trial):
            return self._kernels[kernels[0]]
        return _BY_PHASE[phase]


def _optional(option: str) -> _Step:
    return _Step(_OPTIONAL, 0, f"option:{option}", f"Optional: the code behind `{option}`")


def _kernel_steps(work: Work, trial: str, options: set[str], credit: Credit) -> dict[str, _Step]:
    steps = {k.id: _optional(k.option) for k in work.kernels.values() if k.option in options}
    if ported := [k for k in work.kernels.values() if credit.is_ported(k.id) and k.id not in steps]:
        step = _Step(_SETUP, 1, "ported", f"Check the existing port of {_names(ported)}")
        steps.update(dict.fromkeys((kernel.id for kernel in ported), step))
    if trial:
        name = work.kernels[trial].name
        step = _Step(_TRIAL, 0, f"trial:{name}", f"Port and tune `{name}` as a trial")
        steps.setdefault(trial, step)
    groups = [[k for k in group if k.id not in steps] for group in work.buffer_groups]
    joined = sorted((group for group in groups if len(group) > 1), key=len, reverse=True)
    taken: set[str] = set()
    for number, group in enumerate(joined[:_MAX_GROUPS]):
        name = group[0].id if group[0].name in taken else group[0].name
        taken.add(name)
        step = _Step(_GROUPS, number, f"group:{name}", f"Port {_names(group)}, which share buffers")
        steps.update(dict.fromkeys((kernel.id for kernel in group), step))
    if rest := [kernel for kernel in work.kernels.values() if kernel.id not in steps]:
        title = f"Port {_names(rest)}{', in any order' * (len(rest) > 1)}"
        step = _Step(_GROUPS, _MAX_GROUPS, "other-kernels", title)
        steps.update(dict.fromkeys((kernel.id for kernel in rest), step))
    return steps


def _names(kernels: Sequence[Kernel]) -> str:
    names = [f"`{kernel.name}`" for kernel in kernels]
    if len(names) > _NAMED:
        names[_NAMED - 1 :] = [f"{len(names) - _NAMED + 1:,} more kernels"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
