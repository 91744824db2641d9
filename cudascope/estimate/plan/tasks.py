"""Sorts the charges into tasks: one kind of work, in one place. Items are runs of tasks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct, field

from cudascope.estimate.charges import Charge
from cudascope.estimate.credit import Credit
from cudascope.estimate.plan.ids import Place, place
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Work
from cudascope.model.assessment import Kernel

#: In the order of the plan.
KindName: TypeAlias = Literal[
    "setup", "ported", "shared", "trial", "host", "libraries", "kernels", "debug", "tune",
    "tune-libraries", "option",
]  # fmt: skip


class Kind(NamedTuple):
    """A kind of work. `subject` is the trial's kernel, or the build switch of optional code."""

    name: KindName
    subject: str = ""

    @property
    def id(self) -> str:
        return f"{self.name}:{self.subject}" if self.subject else self.name


class Task(Struct, eq=False):
    """`kernels` are those that it ports, and `tunes` those that it makes fast.

    `size` is its weeks at the shipped rates, so that no cost model changes how the plan is cut.
    """

    kind: Kind
    place: Place
    charges: list[Charge] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    tunes: list[Kernel] = field(default_factory=list)
    size: float = 0.0


class Tasks:
    """Each charge is in one task, and one task ports each kernel."""

    def __init__(
        self, work: Work, charges: Sequence[Charge], rates: Rates, trial: str, credit: Credit
    ) -> None:
        self._work = work
        self._trial = trial
        self._options = {charge.option for charge in charges} - {""}
        self.by_kind: dict[Kind, dict[Place, Task]] = defaultdict(dict)
        self._trial_kind = _trial_kind(work, trial)
        for charge in charges:
            task = self._for_charge(charge)
            task.charges.append(charge)
            task.size += charge.quantity * rates.shipped(charge.heading.rate)
        for kernel in work.kernels.values():
            kind, where = self._home(kernel)
            if credit.is_ported(kernel.id) and where not in self.by_kind.get(kind, ()):
                kind, where = Kind("ported"), ()
            self._task(kind, where).kernels.append(kernel)
            if tuning := self.by_kind.get(Kind("tune"), {}).get(_place_of(kernel)):
                tuning.tunes.append(kernel)

    def _task(self, kind: Kind, where: Place) -> Task:
        tasks = self.by_kind[kind]
        if where not in tasks:
            tasks[where] = Task(kind, where)
        return tasks[where]

    def _home(self, kernel: Kernel) -> tuple[Kind, Place]:
        if kernel.option in self._options:
            return Kind("option", kernel.option), _place_of(kernel)
        if kernel.id == self._trial:
            return self._trial_kind, ()
        return Kind("kernels"), _place_of(kernel)

    def _for_charge(self, charge: Charge) -> Task:
        """Each kernel is tested as it is ported. Only the trial is tuned at once."""
        heading = charge.heading
        kernel = self._work.kernels[charge.kernels[0]] if len(charge.kernels) == 1 else None
        is_library = "library" in heading.rate
        if is_library:
            where: Place = (heading.topic,)
        elif kernel:
            where = _place_of(kernel)
        else:
            where = place(charge.locations[0].file, heading.topic or "code")
        if charge.option:
            return self._task(Kind("option", charge.option), where)
        if heading.phase == "setup":
            return self._task(Kind("ported" if heading.rate == "existing" else "setup"), ())
        if is_library:
            return self._task(Kind("libraries" if charge.is_correct else "tune-libraries"), where)
        if kernel and (charge.is_correct or kernel.id == self._trial):
            return self._task(*self._home(kernel))
        return self._task(Kind(_BY_PHASE[heading.phase]), where)


_BY_PHASE: dict[str, KindName] = {
    "device": "shared",
    "host": "host",
    "debug": "debug",
    "tune": "tune",
}


def _place_of(kernel: Kernel) -> Place:
    file = kernel.location.file
    return place(file, kernel.id.removeprefix(f"{file}::"))


def _trial_kind(work: Work, trial: str) -> Kind:
    if not trial:
        return Kind("trial")
    name = work.kernels[trial].name
    is_unique = Counter(kernel.name for kernel in work.kernels.values())[name] == 1
    return Kind("trial", name if is_unique else trial)
