"""What a size can be: the constants that it is chosen from, and its upper bound in a launch."""

from collections.abc import Sequence
from math import inf

from cudascope.analysis.dataflow.domains import intervals
from cudascope.analysis.dataflow.domains.intervals import Limit
from cudascope.analysis.dataflow.domains.values import Term, Value

#: The most threads that a block can have.
MOST_THREADS = 1024
#: The term for the size of a template's type, where that isn't known.
ELEMENT_SIZE = "sizeof parameter"


def choices(value: Value) -> set[int | None]:
    """The constants that the branches before it give a value. None stands for any other number."""
    known: dict[Term, set[int | None]] = {}

    def of(each: Value) -> set[int | None]:
        if not each.terms or len(each.terms) > 1:
            return {each.constant}
        ((term, factor),) = each.terms.items()
        start = term.operands[0].high if term.op == "loop" and term.operands else inf
        if each.literals and start * abs(factor) + each.offset < each.high < (1 << 31) - 1:
            # A size that doubles up to a limit gets there.
            return {int(each.high), None}
        if term not in known:
            known[term] = set().union(*map(of, term.operands)) if term.op == "join" else {None}
        found = {None if n is None else n * factor + each.offset for n in known[term]}
        # A later test, as in `n > 64 ? 64 : n`, may have ruled some of them out.
        return {n for n in found if n is None or each.low <= n <= each.high}

    return of(value)


def largest(value: Value) -> int:
    """The largest of its constants, or 0 if none is positive."""
    return max((each for each in choices(value) if each and each > 0), default=0)


def upper_bound(size: Value, block: Sequence[Value], element: Limit = inf) -> Limit:
    """The most that a size can be, if the launch of this block succeeds.

    Each part of a size is taken not to be negative, and a template's type to have at most
    `element` bytes.
    """
    known: dict[Term, Limit] = {}
    for extent in block:
        if extent.terms and min(extent.terms.values()) > 0:
            known |= {t: (MOST_THREADS - extent.offset) // n for t, n in extent.terms.items()}
    axes = [extent.form for extent in block if extent.terms]

    def of(value: Value) -> Limit:
        if value.terms is None:
            return inf
        parts = (factor * of_term(term) for term, factor in value.terms.items() if factor > 0)
        total = value.offset + sum(parts)
        # The range of a type is no bound worth the name.
        return min(total, value.high) if value.high < (1 << 31) - 1 else total

    def of_term(term: Term) -> Limit:
        if term not in known:
            known[term] = computed(term)
        return known[term]

    def computed(term: Term) -> Limit:
        if term.op == ELEMENT_SIZE:
            return element
        if term.op == "join":
            return max(map(of, term.operands))
        if term.op not in ("*", "/", "%", "min", "max"):
            return inf
        left, right = term.operands
        if term.op == "*" and left.form != right.form and {left.form, right.form} <= {*axes}:
            return MOST_THREADS
        low = right.constant or 1
        return intervals.apply(term.op, (0, of(left)), (low, max(low, of(right))))[1]

    return of(size)
