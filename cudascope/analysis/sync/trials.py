"""Works out a kernel's integers for one thread of one launch, with samples for what isn't known."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from cudascope.analysis.dataflow.builtins.launches import is_assertion
from cudascope.analysis.dataflow.builtins.threads import AXES
from cudascope.analysis.dataflow.domains.affine import inner_terms
from cudascope.analysis.dataflow.domains.bounds import MOST_THREADS
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.thread_facts import comparisons
from cudascope.analysis.dataflow.domains.uniformity import BY_WARP
from cudascope.analysis.dataflow.domains.values import Record, Term, Value, place_key
from cudascope.analysis.dataflow.events import Access, Evaluation, ExternalCall, Launch
from cudascope.model import arithmetic, limits

#: The values of `threadIdx.x` and its like, and of `TURNS`. Those left out are 0.
Position = dict[str, int]
TURNS = "turns"
_MOVING = (TURNS, *(f"{vector}.{axis}" for vector in ("threadIdx", "blockIdx") for axis in AXES))
_BINARY = frozenset({"*", "/", "%", "&", "|", "^", "<<", ">>", "<", "==", "&&", "||", "min", "max"})


class Samples(NamedTuple):
    """Unknown sizes get `size`, `size + gap` and so on. Joins take the `sides` in turn."""

    block_width: int
    size: int
    gap: int
    sides: tuple[int, int]


class NoNumberError(Exception):
    """A value can't be worked out, or the samples give no valid launch."""


class Trial:
    """One launch of an instance, or any launch if none is given.

    `sampled` collects the unknowns that were given a sample, and `moving` the names in `Position`.
    """

    def __init__(
        self, run: Evaluation, samples: Samples, launch: tuple[Launch, Evaluation] | None
    ) -> None:
        self.sampled: set[Term] = set()
        self.moving: set[str] = set()
        self._samples = samples
        self._root = run.root
        self._steps = 0
        self._numbers: dict[Term, int] = {}
        self._joins: dict[Term, int] = {}
        self._given = dict(_given(run, launch[0])) if launch else {}
        self._first_loads = _first_loads(launch[1]) if launch else {}
        self._divisors: dict[Term, int] = {}
        extents = launch[0].block if launch else run.block
        # A block whose launch can't be seen may be one thread high, or deep.
        height = samples.block_width // 16 if run.launches else 1
        for extent, sample in zip(extents, (samples.block_width, height, height), strict=True):
            if term := self._bare(extent):
                self._numbers.setdefault(term, sample)
        self._divisors.update(self._tested_divisors(*launch) if launch else ())
        self.sampled = set()
        self.block = [self.number(each, {}) for each in extents]
        if not all(0 < each <= MOST_THREADS for each in self.block):
            raise NoNumberError
        self.block_unknowns, self.sampled = self.sampled, set()

    def number(self, value: Value, position: Position, known: dict[Term, int] | None = None) -> int:
        if value.terms is None:
            raise NoNumberError
        known = {} if known is None else known
        for term in value.terms:
            if term not in known:
                known[term] = self._of_term(term, position, known)
        return value.offset + sum(factor * known[term] for term, factor in value.terms.items())

    def _of_term(self, term: Term, position: Position, known: dict[Term, int]) -> int:
        op, operands = term.op, term.operands
        self._steps += 1
        if self._steps > limits.WITNESS_STEPS:
            self._root.note_cut_short()
            raise NoNumberError
        if op in _MOVING:
            self.moving.add(op)
            return position.get(op, 0)
        if same := self._stand_in(term):
            return self.number(same, position, known)
        if op == "!":
            return int(not self.number(operands[0], position, known))
        if op in _BINARY and len(operands) == 2:
            result = arithmetic.binary(op, *(self.number(e, position, known) for e in operands))
            if not isinstance(result, int):
                raise NoNumberError
            return result
        if term.flags & BY_WARP:
            raise NoNumberError
        term = self._first_loads.get(term, term)
        self.sampled.add(term)
        sample = self._samples.size + self._samples.gap * len(self._numbers)
        return self._numbers.setdefault(term, sample * self._divisors.get(term, 1))

    def _stand_in(self, term: Term) -> Value | None:
        """The host's value for an input, one side of a join, or a thread's value before a loop."""
        found = self._given.get(term) or self._given.get(term.op)
        if found is None and term.op == "join":
            found = term.operands[self._side(term) % len(term.operands)]
        elif found is None and term.op in ("loop", "narrowing") and term.flags & BY_WARP:
            found = next(iter(term.operands), None)
        return found if found and found.terms is not None else None

    def _tested_divisors(self, launch: Launch, host: Evaluation) -> Iterator[tuple[Term, int]]:
        """The sizes that a launch is made for only if a number divides them, or so asserted."""
        path, around = launch.path, set(launch.path.guards())
        for call in host.all(ExternalCall):
            if is_assertion(call.name) and call.arguments and around.issuperset(call.path.guards()):
                path = path.under(Guard(call.site, call.arguments[0]))
        for op, left, right, outcome in comparisons(path):
            rest = left.term or right.term
            is_zero = op == "==" and outcome and 0 in (left.constant, right.constant)
            if is_zero and rest and rest.op == "%" and (size := self._bare(rest.operands[0])):
                yield size, self.number(rest.operands[1], {})

    def _side(self, join: Term) -> int:
        return self._samples.sides[self._joins.setdefault(join, len(self._joins)) % 2]

    def _bare(self, value: Value) -> Term | None:
        """The unknown that a value is, with no arithmetic on it."""
        term = value.term
        if term and (same := self._stand_in(term)):
            return self._bare(same)
        return self._first_loads.get(term, term) if term and term.op not in _BINARY else None


def _given(run: Evaluation, launch: Launch) -> Iterator[tuple[Term | str, Value]]:
    """The host's value for each unknown of an instance, and for those that its own tests fix."""
    # A member of the host's that is called `gridDim` is read as the built-in one.
    if not any(term.op.startswith("gridDim") for term in inner_terms(launch.grid)):
        yield from zip((f"gridDim.{axis}" for axis in AXES), launch.grid, strict=True)
    kernel = next((k for k in launch.kernels if k.name.endswith(run.root.name)), None)
    given = (*(kernel.arguments if kernel else ()), *launch.arguments)
    pairs = list(zip(run.block, launch.block, strict=True))
    pairs += zip(run.inputs, given, strict=True) if len(given) == len(run.inputs) else ()
    for inner, outer in pairs:
        if isinstance(inner.content, Record) and isinstance(outer.content, Record):
            fields = outer.content.fields
            pairs += ((v, fields[n]) for n, v in inner.content.fields.items() if n in fields)
        elif inner.term and inner.term is not outer.term:
            yield inner.term, outer
    for op, left, right, outcome in comparisons(launch.path):
        for unknown, fixed in ((left, right), (right, left)) if op == "==" and outcome else ():
            if unknown.term and fixed.constant is not None:
                yield unknown.term, fixed


def _first_loads(host: Evaluation) -> dict[Term, Term]:
    """Each load has a term of its own, but host code mostly reads a size more than once."""
    by_place: dict[Hashable, Term] = {}
    return {
        term: by_place.setdefault(place_key(load.place), term)
        for load in host.all(Access)
        if (term := load.value.term)
    }
