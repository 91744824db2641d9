"""What a value or a path condition says about lanes, warps and threads."""

from collections.abc import Iterator

from cudascope.analysis.dataflow import affine
from cudascope.analysis.dataflow.events import Collective, Evaluation, Operation
from cudascope.analysis.dataflow.paths import Path
from cudascope.analysis.dataflow.uniformity import BY_LANE, DATA, OPAQUE, THREAD
from cudascope.analysis.dataflow.values import Source, Term, Value

#: A thread's lane, its warp's number, or `threadIdx` itself.
LANE, WARP, INDEX = "lane", "warp", "index"


def is_index(value: Value | Term) -> bool:
    """Whether it is arithmetic on the thread's position, with nothing loaded."""
    return bool(value.flags & THREAD) and not value.flags & (DATA | OPAQUE)


def role_of(term: Term) -> str:
    """`LANE`, `WARP`, `INDEX`, or "" for any other term."""
    if term.op in affine.THREAD_INDICES:
        return INDEX
    if term.op in ("%", "/") and term.operands[1].constant in (32, 64) and is_index(term):
        return LANE if term.op == "%" else WARP
    return ""


def roles(value: Value) -> set[str]:
    """Those of the terms that a value is computed from. A lane or a warp isn't looked into."""
    found, pending = set(), list(value.terms or ())
    seen = set(pending)
    for term in pending:
        if role := role_of(term):
            found.add(role)
        elif is_index(term):
            inner = {each for operand in term.operands for each in operand.terms or ()} - seen
            seen |= inner
            pending += inner
    return found


def wide_terms(value: Value, role: str) -> Iterator[tuple[Term, int]]:
    """The lanes, or the numbers, of 64-lane warps in a sum, each with its factor."""
    for term, factor in (value.terms or {}).items():
        if role_of(term) == role and term.operands[1].constant == 64:
            yield term, factor


def is_bounded(path: Path, term: Term) -> bool:
    """Whether a path keeps a term to some of its values, by comparing it with a constant."""
    for _, left, right, _ in comparisons(path):
        for index, bound in ((left, right), (right, left)):
            if term in (index.terms or ()) and bound.constant is not None:
                return True
    return False


def comparisons(path: Path) -> Iterator[tuple[str, Value, Value, bool]]:
    """Each `<` or `==` of two integers that surely had an outcome on a path."""
    for test, outcome in path.facts():
        if (term := test.term) and term.op in ("<", "=="):
            yield term.op, term.operands[0], term.operands[1], outcome


def chosen_indices(path: Path) -> Iterator[Value]:
    """The indices that a path holds at one value, as `lane == 0` does, or `threadIdx.x < 1`."""
    for op, left, right, outcome in comparisons(path):
        if op == "==" and outcome:
            yield from filter(is_index, (left, right))
        elif op == "<":
            index, bound = (left, right) if outcome else (right, left)
            if is_index(index) and bound.high - outcome <= max(index.low, 0):
                yield index


def has_one_lane(path: Path) -> bool:
    """Whether at most one lane of each warp gets here."""
    return any(index.flags & BY_LANE for index in chosen_indices(path))


def exclude_each_other(one: Path, other: Path) -> bool:
    """Whether no thread can take both paths."""
    facts = {test.form: outcome for test, outcome in one.facts()}
    if any(facts.get(test.form, outcome) != outcome for test, outcome in other.facts()):
        return True
    cases = {
        g.statement: g for g in one.guards() if getattr(g.statement.node, "keyword", "") == "switch"
    }
    return any(cases.get(guard.statement, guard) is not guard for guard in other.guards())


def harmless_widths(run: Evaluation) -> set[Source]:
    """What follows the hardware's width, and yet agrees with groups of 32 lanes."""
    found: set[Source] = set()
    for shuffle in run.all(Collective):
        if shuffle.lane and _picks_half(shuffle.lane):
            found |= {shuffle.source, *shuffle.lane.sources}
    if run.threads <= 32:
        # In a block of one warp, only a stride or an offset can tell 64 from 32.
        sums = (each for each in run.all(Operation) if each.op in "+-*" and each.result.terms)
        sides = (side for each in sums for side in (each.left, each.right) if side.constant)
        found |= run.widths.difference(*(side.sources for side in sides))
    return found


def _picks_half(lane: Value) -> bool:
    """As `lane & 32`: a lane in the same 32 of a wider warp."""
    terms = [(term, factor) for term, factor in (lane.terms or {}).items() if term.flags & THREAD]
    return lane.high < 64 and any(
        factor == 32 or (term.op == "&" and any(each.constant == 32 for each in term.operands))
        for term, factor in terms
    )
