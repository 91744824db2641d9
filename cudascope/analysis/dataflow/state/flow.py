"""Forks and joins control flow, by undoing and merging the writes to local variables."""

from collections.abc import Sequence

from msgspec import Struct, field

from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.clamps import clamped, note_arrivals
from cudascope.analysis.dataflow.domains.paths import Guard, Path
from cudascope.analysis.dataflow.domains.values import VOID, Cell, Site, Value, next_serial


class Mark(Struct):
    """A point that control flow forks from."""

    writes: int
    serial: int
    path: Path


class Exit(Struct):
    """One way to the end of a statement, with the variables that changed since the fork."""

    changes: dict[Cell, Value]
    path: Path
    value: Value = field(default_factory=lambda: VOID)


class Target(Struct):
    """Collects the jumps to one place."""

    mark: Mark
    exits: list[Exit] = []
    #: In a `switch`, its value, and whether some label surely takes it.
    subject: Site | None = None
    value: Value = field(default_factory=lambda: VOID)
    is_covered: bool = False
    #: The guards of the cases that end in a jump past the code after the `switch`.
    departures: list[Guard] = []
    #: Whether a `return` gives a reference.
    is_reference: bool = False


class Flow:
    __slots__ = ("_writes", "is_host", "path", "steps")

    is_host: bool

    def __init__(self) -> None:
        self.path = Path()
        #: The work that the run has done, in nodes.
        self.steps = 0
        #: Each cell that was written to, with what it held before.
        self._writes: list[tuple[Cell, Value]] = []

    def write(self, cell: Cell, value: Value) -> None:
        self._writes.append((cell, cell.value))
        cell.value = value

    def mark(self) -> Mark:
        return Mark(len(self._writes), next_serial(), self.path)

    def exit(self, mark: Mark, value: Value = VOID) -> Exit:
        if len(self._writes) == mark.writes:
            return Exit({}, self.path, value)
        writes, serial = self._writes[mark.writes :], mark.serial
        self.steps += len(writes) >> 4
        return Exit({c: c.value for c, _ in writes if c.serial < serial}, self.path, value)

    def rewind(self, mark: Mark) -> None:
        writes = self._writes
        while len(writes) > mark.writes:
            cell, old = writes.pop()
            if cell.serial < mark.serial:
                cell.value = old
        self.path = mark.path

    def merge(self, mark: Mark, exits: Sequence[Exit], decision: Value = VOID) -> Value:
        """Joins the exits that a thread can take, back at the mark. Returns their value."""
        self.rewind(mark)
        live = [each for each in exits if each.path.dead == mark.path.dead]
        if not live:
            self.path = mark.path.ended(next((e.path.jump for e in exits if e.path.jump), None))
            return VOID
        if len(live) == 1:
            for cell, value in live[0].changes.items():
                self.write(cell, value)
            return live[0].value
        for cell in {cell: None for each in live for cell in each.changes}:
            values = [clamped(e.changes.get(cell, cell.value), e.path, mark.path) for e in live]
            self.write(cell, self._join(values, live, decision))
        return self._join([clamped(e.value, e.path, mark.path) for e in live], live, decision)

    def _join(self, values: Sequence[Value], exits: Sequence[Exit], decision: Value) -> Value:
        joined = lattice.join(values, decision)
        if self.is_host:
            note_arrivals(joined, values, [each.path for each in exits])
        return joined
