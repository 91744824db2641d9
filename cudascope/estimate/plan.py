"""The order of the work, and the kernel to try first."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import sqrt

from cudascope.estimate.charges import Charge
from cudascope.estimate.ledger import quantities
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Work
from cudascope.model.assessment import Kernel
from cudascope.model.estimate import KernelEstimate, PlanStep

#: Groups of kernels that get a step each. The rest share one.
_MAX_GROUPS = 10
_NAMED = 3
#: A trial gains nothing by being shorter than this.
_TRIAL_LINES = 40
_SETUP, _SHARED, _TRIAL, _HOST, _LIBRARIES, _GROUPS, _DEBUG, _TUNE, _OPTIONAL = range(9)
_BY_PHASE = {
    "setup": (_SETUP, 0, "Set up the toolchain, the build and the tests"),
    "host": (_HOST, 0, "Port the host code: memory, streams and errors"),
    "library": (_LIBRARIES, 0, "Move to the target's libraries"),
    "debug": (_DEBUG, 0, "Test the whole against CUDA's results"),
    "tune": (_TUNE, 0, "Profile and tune"),
    "device": (_SHARED, 0, "Port the shared helpers, and fix the root causes that kernels share"),
}
#: Each kernel is tested as it is ported. Only the trial is tuned at once.
_PER_KERNEL = ("device", "debug")
_Key = tuple[int, int, str]


def trial_kernel(work: Work, verdicts: Mapping[str, KernelEstimate], rates: Rates) -> str:
    """The one that meets the most of the port's difficulties for its size, short of a rewrite."""

    def merit(kernel: Kernel) -> tuple[bool, bool, bool, float]:
        priced = verdicts[kernel.id]
        # A short kernel may be a shell round much more, and its weeks show that.
        weeks = rates.weeks(priced.quantities, shipped=True)
        size = sqrt(max(kernel.lines, _TRIAL_LINES) * (1 + weeks))
        lessons = 10 + min(priced.risk, 70) + 5 * (kernel.shared_memory + kernel.warp_intrinsics)
        return bool(kernel.launches), not kernel.option, priced.verdict != "rewrite", lessons / size

    return max(work.assessment.kernels, key=merit).id if verdicts else ""


def plan(work: Work, charges: Sequence[Charge], rates: Rates, trial: str) -> tuple[PlanStep, ...]:
    steps = _kernel_steps(work, trial, {charge.option for charge in charges} - {""})
    charged: dict[_Key, list[Charge]] = defaultdict(list)
    causes: dict[_Key, dict[str, None]] = defaultdict(dict)
    kernels: dict[_Key, list[str]] = defaultdict(list)
    for kernel, step in steps.items():
        charged[step] = []
        kernels[step].append(kernel)
    for charge in charges:
        phase = charge.heading.phase
        if charge.option:
            key = _optional(charge.option)
        elif len(charge.kernels) == 1 and (phase in _PER_KERNEL or charge.kernels[0] == trial):
            key = steps[charge.kernels[0]]
        else:
            key = _BY_PHASE[phase]
        charged[key].append(charge)
        if charge.cause:
            causes[key][charge.cause] = None
    totals = {key: quantities(charged[key], rates) for key in sorted(charged)}
    return tuple(
        PlanStep(
            title=key[2],
            weeks=rates.weeks(total),
            quantities=total,
            kernels=tuple(kernels[key]),
            causes=tuple(causes[key]),
        )
        for key, total in totals.items()
    )


def _optional(option: str) -> _Key:
    return (_OPTIONAL, 0, f"Optional: the code behind `{option}`")


def _kernel_steps(work: Work, trial: str, options: set[str]) -> dict[str, _Key]:
    steps = {k.id: _optional(k.option) for k in work.kernels.values() if k.option in options}
    if trial:
        steps.setdefault(
            trial, (_TRIAL, 0, f"Port and tune `{work.kernels[trial].name}` as a trial")
        )
    groups = [[k for k in group if k.id not in steps] for group in work.buffer_groups]
    joined = sorted((group for group in groups if len(group) > 1), key=len, reverse=True)
    for number, group in enumerate(joined[:_MAX_GROUPS]):
        key = (_GROUPS, number, f"Port {_names(group)}, which share buffers")
        steps.update(dict.fromkeys((kernel.id for kernel in group), key))
    if rest := [kernel for kernel in work.kernels.values() if kernel.id not in steps]:
        key = (_GROUPS, _MAX_GROUPS, f"Port {_names(rest)}{', in any order' * (len(rest) > 1)}")
        steps.update(dict.fromkeys((kernel.id for kernel in rest), key))
    return steps


def _names(kernels: Sequence[Kernel]) -> str:
    names = [f"`{kernel.name}`" for kernel in kernels]
    if len(names) > _NAMED:
        names[_NAMED - 1 :] = [f"{len(names) - _NAMED + 1:,} more kernels"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
