"""What a value or a path condition says about lanes, warps and threads."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.domains import affine
from cudascope.analysis.dataflow.domains.paths import Path
from cudascope.analysis.dataflow.domains.uniformity import (
    BY_LANE,
    DATA,
    OPAQUE,
    PARAMETER,
    SHAPE,
    THREAD,
)
from cudascope.analysis.dataflow.domains.values import Term, Value
from cudascope.analysis.gpu.warp_names import is_named

#: A thread's lane, its warp's number, or `threadIdx` itself.
LANE, WARP, INDEX = "lane", "warp", "index"


def is_index(value: Value | Term) -> bool:
    """Whether it is arithmetic on the thread's position, with nothing loaded."""
    return bool(value.flags & THREAD) and not value.flags & (DATA | OPAQUE)


def is_parameter(term: Term, *kinds: str) -> bool:
    """Whether it is a parameter that no caller is seen to give a value, and its name has a kind."""
    is_open = term.flags & PARAMETER or not term.flags
    return bool(is_open) and not term.operands and is_named(term.op, *kinds)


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


def is_bounded(path: Path, index: Value | Term) -> bool:
    """Whether a path keeps an index to some of its values.

    A lane is also bounded by a test of the number that it is taken from, as in `threadIdx.x < 8`.
    """
    terms = [index] if isinstance(index, Term) else [t for t in index.terms or () if is_index(t)]
    wholes = [term.operands[0].form for term in terms if term.op == "%"]
    for _, left, right, _ in comparisons(path):
        for side, bound in ((left, right), (right, left)):
            # A block has at most 32 warps, whatever its size.
            is_small = bound.high <= 32 or _counts_warps(bound)
            is_alone = side.term in terms or (side.form in wholes and is_small)
            is_part = bound.constant is not None and any(t in (side.terms or ()) for t in terms)
            if is_alone or is_part:
                return True
    # A comparison of floats, as `threadIdx.x < blockDim.x / 32.f`, keeps only what it depends on.
    tests = (test for test, _ in path.facts() if test.term and not test.term.operands)
    return any(is_index(test) and test.flags & SHAPE for test in tests)


def is_under_count_of_warps(path: Path) -> bool:
    """As under `lane < blockDim.x / warpSize`."""
    return any(
        op == "<" and outcome and is_index(left) and (right.high <= 32 or _counts_warps(right))
        for op, left, right, outcome in comparisons(path)
    )


def first_warp_bounds(path: Path) -> Iterator[Value]:
    """The 64 of each `threadIdx.x < 64` that holds on a path."""
    for op, left, right, outcome in comparisons(path):
        is_x = left.term is not None and left.term.op == "threadIdx.x"
        if is_x and op == "<" and outcome and right.constant == 64:
            yield right


def _counts_warps(value: Value) -> bool:
    term = value.term
    return term is not None and term.op == "/" and term.operands[1].constant in (32, 64)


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
