"""What the interpreter reports: the things that a function does, in order, with their values.

The events of a callee stand in those of its caller. Each has the place and the path condition.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import TypeVar

from msgspec import Struct

from cudascope.analysis.dataflow.domains.paths import Guard, Path
from cudascope.analysis.dataflow.domains.values import (
    NONE,
    Function,
    Literal,
    Place,
    Region,
    Site,
    Source,
    Type,
    Value,
)
from cudascope.model import ir
from cudascope.program.files import Symbol


class Event(Struct, eq=False):
    site: Site
    path: Path


class Operation(Event):
    """Integer arithmetic or a comparison, on an operand that has literals or sources."""

    op: str
    left: Value
    right: Value
    result: Value


class Narrowing(Event):
    """A value that depends on a collective is converted to 32 bits or fewer."""

    value: Value
    source: Source


class Declaration(Event):
    """A variable is declared in shared memory. The launch sizes a dynamic one."""

    place: Place
    extents: tuple[Value, ...]
    is_dynamic: bool
    #: Its bytes, where they are known.
    size: int | None
    #: Whether it is of a class whose size isn't known, and which has an array among its fields.
    holds_array: bool = False
    #: Its function's template arguments, as far as they are known. Each instance has its own.
    instance: tuple[int | str, ...] = ()

    @property
    def name(self) -> str:
        return self.place.root.name if isinstance(self.place.root, Region) else ""


class Access(Event):
    """A read or a write of memory that isn't a local. `value` is what was read or written."""

    place: Place
    is_write: bool
    value: Value
    statement: ir.Node | None


class Collective(Event):
    """An operation on a whole warp. `family` is `intrinsic`, `tile`, `cub`, `matrix` or `ptx`.

    `lane` is a shuffle's lane or distance. `source.kind` is its `op` in grammars/warp.toml.
    """

    source: Source
    family: str
    mask: Value | None = None
    data: Value | None = None
    lane: Value | None = None
    width: Value | None = None


class Sync(Event):
    """Orders accesses to memory. `kind` is `block`, `warp`, or `unseen` for code that may."""

    kind: str


class HostCall(Event, kw_only=True):
    """In host code, `macros` has the uses of the macros that it lies in, innermost first."""

    macros: tuple[Site, ...] = ()


class ExternalCall(HostCall):
    """A call with no visible body. For a method, the first argument points at the object."""

    name: str
    arguments: tuple[Value, ...]
    result: Value


class Call(Event):
    """A call of the project's `function` in host code, where few calls are followed."""

    function: Function
    arguments: tuple[Value, ...]


class TemplateUse(Event):
    """Host code names one of the project's templates with its arguments, perhaps not to call it.

    A `function` with no symbols stands for every method of an explicitly instantiated class.
    """

    function: Function


class Counter(Struct, eq=False):
    """An induction variable: each turn does `value op step`, and compares it with `bound`."""

    start: Value
    op: str
    step: Value
    value: Value
    bound: Value | None = None


class Loop(Event):
    """It comes after the events of its body, whose paths hold `guard`.

    `again` is the loop's test after a turn. Terms from `serial` on may differ between turns.
    `length` counts the events of its test, body and step.
    """

    guard: Guard
    again: Value
    counters: tuple[Counter, ...]
    serial: int
    length: int

    @property
    def head(self) -> Site:
        """The statement up to its body."""
        node = self.site.node
        if not isinstance(node, ir.Loop):
            return self.site
        end = node.at + len("do") if node.keyword == "do" else node.body.at
        return Site(self.site.symbol, ir.Block(node.at, end, ()))


class Launch(HostCall):
    """`block` and `grid` have three extents each."""

    kernels: tuple[Function, ...]
    grid: tuple[Value, ...]
    block: tuple[Value, ...]
    shared_bytes: Value
    arguments: tuple[Value, ...]


class Instantiation(Event):
    """A library's template is named, with these arguments."""

    type: Type
    arguments: tuple[Value, ...]


class Branch(Event):
    """A branch of an `if constexpr`, which is compiled or discarded."""

    is_discarded: bool


SomeEvent = TypeVar("SomeEvent", bound=Event)


@dataclass(eq=False)
class Evaluation:
    """One run of the interpreter over a `root`, which holds for the configurations in `configs`.

    `inputs` are its template's and its own arguments, and `block` has the block's extents.
    `unresolved` has the unknown types and objects that kept a call from being followed, and
    `entered` the definitions that were. It is `exhausted` if the budget left some of them out.

    For a kernel instance, `launches` has each launch that gives it, with the host code's
    evaluation, and `swept` has the literals that are one of a series of sizes for the same input.
    """

    root: Symbol
    configs: int
    inputs: tuple[Value, ...]
    block: tuple[Value, ...]
    events: list[Event]
    result: Value
    unresolved: list[Value]
    entered: set[Symbol]
    is_exhausted: bool
    steps: int
    is_kernel: bool
    #: The most threads that the kernel's `__launch_bounds__` allows.
    launch_bound: float = inf
    launches: Sequence[tuple[Launch, "Evaluation"]] = ()
    swept: frozenset[Literal] = NONE

    def all(self, kind: type[SomeEvent]) -> list[SomeEvent]:
        """The events of a kind, whether or not any thread gets to them."""
        return self._by_kind.get(kind, [])  # type: ignore[return-value]

    def live(self, kind: type[SomeEvent]) -> list[SomeEvent]:
        """Those that a thread may get to."""
        return [event for event in self.all(kind) if not event.path.dead]

    def events_in(self, loop: Loop) -> list[Event]:
        """Those of a loop's test, body and step."""
        end = self._loop_positions[loop]
        return self.events[end - loop.length : end]

    @cached_property
    def _loop_positions(self) -> dict[Event, int]:
        return {event: at for at, event in enumerate(self.events) if type(event) is Loop}

    def operations_on(self, *numbers: int) -> list[Operation]:
        """Those with one of these constants as an operand, or its complement, signed or not."""
        if numbers not in self._with_numbers:
            wanted = {ones ^ n for n in numbers for ones in (0, -1, 2**32 - 1, 2**64 - 1)}
            operations = self.all(Operation)
            found = [e for e in operations if e.right.offset in wanted or e.left.offset in wanted]
            found = [e for e in found if e.right.constant in wanted or e.left.constant in wanted]
            self._with_numbers[numbers] = found
        return self._with_numbers[numbers]

    @cached_property
    def _with_numbers(self) -> dict[tuple[int, ...], list[Operation]]:
        return {}

    @cached_property
    def widths(self) -> frozenset[Source]:
        """The places where it reads the hardware's width."""
        values = [each.result for each in self.all(Operation)]
        values += (each.step for loop in self.all(Loop) for each in loop.counters)
        return frozenset(s for value in values for s in value.sources if s.kind == "width")

    @property
    def threads(self) -> float:
        """The most that a block can have."""
        x, y, z = (extent.high for extent in self.block)
        return min(x * y * z, self.launch_bound)

    @cached_property
    def _by_kind(self) -> dict[type, list[Event]]:
        table: dict[type, list[Event]] = {}
        for event in self.events:
            table.setdefault(type(event), []).append(event)
        return table
