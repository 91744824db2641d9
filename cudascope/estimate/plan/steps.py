"""The plan: its items, which of them are done, and the weeks that each has left."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cudascope.estimate.charges import Charge
from cudascope.estimate.credit import Credit
from cudascope.estimate.ledger import quantities
from cudascope.estimate.pace import Reading
from cudascope.estimate.plan.ids import covered, without_part
from cudascope.estimate.plan.items import Item, cut, parts
from cudascope.estimate.plan.order import ordered
from cudascope.estimate.plan.tasks import Kind, Task, Tasks
from cudascope.estimate.plan.titles import titles
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Work
from cudascope.model.estimate import PlanStep, Quantities
from cudascope.model.settings import Done


class Plan:
    """`unknown` has the recorded items that nothing prices."""

    def __init__(
        self, work: Work, charges: Sequence[Charge], rates: Rates, trial: str, credit: Credit
    ) -> None:
        self._rates = rates
        self._credit = credit
        self._code_files = {piece.location.file for piece in work.pieces}
        self._tasks = Tasks(work, charges, rates, trial, credit).by_kind
        self._items = [
            item
            for kind, tasks in self._tasks.items()
            for item in cut(kind, [tasks[place] for place in sorted(tasks)])
        ]
        self._recorded: dict[str, Item] = {}
        self._claimed: set[Task] = set()
        #: The share of each charge that is done, by the charge's identity.
        self._done: dict[int, float] = defaultdict(float)
        self.unknown: list[str] = []

    def finish(self, records: Sequence[Done]) -> list[Reading]:
        """Marks the recorded items as done, and sets what each took against what was planned."""
        if not records:
            return []
        by_title = {text: item.id for item, text in titles(self._items, self._credit).items()}
        readings = []
        for record in records:
            item = self._claim(by_title.get(record.item, record.item))
            charges = _charges(item) if item else []
            planned = record.planned or self._rates.values.get(f"planned.{record.item}")
            if item and not planned:
                planned = self._rates.weeks(self._share(item, charges))
            if not planned:
                self.unknown.append(record.item)
                continue
            has_tuning = not all(charge.is_correct for charge in charges)
            name = "" if record.planned else record.item
            readings.append(Reading(planned, record.weeks, has_tuning, name))
            if item:
                item.done = True
                for charge in charges:
                    self._done[id(charge)] += 1 / item.part.of
        return readings

    def _claim(self, id: str) -> Item | None:
        """The item that an id stands for, even if today's plan would be cut elsewhere."""
        base, part = without_part(id)
        if id not in self._recorded:
            for kind, named in self._meanings(base):
                if free := [task for task in named if task not in self._claimed]:
                    self._claimed.update(free)
                    self._recorded |= {each.id: each for each in parts(kind, base, free, part.of)}
                    break
        item = self._recorded.get(id)
        return item if item and not item.done else None

    def _meanings(self, base: str) -> Iterator[tuple[Kind, list[Task]]]:
        yield from ((item.kind, item.tasks) for item in self._items if item.base == base)
        for kind, tasks in self._tasks.items():
            if base.startswith(kind.id):
                yield kind, [tasks[place] for place in covered(base, kind.id, sorted(tasks))]

    def left(self, charge: Charge) -> float:
        """The share of a charge that no finished item covers."""
        return 1.0 if self._stays(charge) else round(1 - self._done.get(id(charge), 0.0), 9)

    def _stays(self, charge: Charge) -> bool:
        """A fault that is still in the source isn't fixed, where HIP compiles that source."""
        return charge.is_fault and self._rates.family == "hip"

    def steps(self, pace: float) -> tuple[PlanStep, ...]:
        for item in self._items:
            item.tasks = [task for task in item.tasks if task not in self._claimed]
        items = [*self._recorded.values(), *(item for item in self._items if item.tasks)]
        named = titles(items, self._credit)
        order = ordered(items).items()
        return tuple(self._step(item, named[item], waits, pace) for item, waits in order)

    def _step(self, item: Item, title: str, waits: Sequence[Item], pace: float) -> PlanStep:
        charges = _charges(item)
        planned = self._share(item, charges)
        if item.done:
            charges = [charge for charge in charges if self._stays(charge)]
        left = self._share(item, charges, pace)
        ports = [kernel for task in item.tasks for kernel in task.kernels]
        tunes = [kernel for task in item.tasks for kernel in task.tunes]
        files = {location.file for charge in charges for location in charge.locations}
        if item.kind.name == "setup":
            # Without a build file, the set-up's charge points at any code.
            files -= self._code_files
        elif item.kind.name != "ported":
            files.update(kernel.location.file for kernel in ports)
        dearest = sorted(charges, key=lambda c: -c.quantity * self._rates.shipped(c.heading.rate))
        causes = (cause for charge in dearest for cause in (charge.cause, *charge.covers) if cause)
        is_first = item.part.number == 1
        return PlanStep(
            id=item.id,
            title=title,
            weeks=self._rates.weeks(left),
            planned=self._rates.weeks(planned),
            done=item.done,
            optional=item.kind.name == "option",
            waits_for=tuple(earlier.id for earlier in waits),
            files=tuple(sorted(files)),
            kernels=tuple(kernel.id for kernel in ports if is_first),
            revisits=tuple(kernel.id for kernel in (tunes if is_first else ports + tunes)),
            causes=tuple(dict.fromkeys(causes)),
            quantities=left,
        )

    def _share(self, item: Item, charges: Sequence[Charge], pace: float = 1.0) -> Quantities:
        return quantities(charges, self._rates, pace / item.part.of)


def _charges(item: Item) -> list[Charge]:
    return [charge for task in item.tasks for charge in task.charges]
