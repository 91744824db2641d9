"""The affine domain: sums of terms, and what they are multiples of."""

from collections.abc import Iterable, Iterator
from math import gcd

from cudascope.analysis.dataflow.domains.uniformity import BY_WARP
from cudascope.analysis.dataflow.domains.values import NO_TERMS, Term, Value

Terms = dict[Term, int]

THREAD_INDICES = ("threadIdx.x", "threadIdx.y", "threadIdx.z")
#: A longer sum becomes a term of its own.
MOST_TERMS = 12


def add(one: Terms, other: Terms, factor: int = 1) -> Terms:
    """`one + factor * other`."""
    if not other or not factor:
        return one
    total = dict(one)
    for term, each in other.items():
        if summed := total.get(term, 0) + factor * each:
            total[term] = summed
        else:
            del total[term]
    return total or NO_TERMS


def flags_of(terms: Terms) -> int:
    flags = 0
    for term in terms:
        flags |= term.flags
    return flags


def difference(one: Value, other: Value) -> tuple[Terms, int]:
    """The terms and the offset of `one - other`, both of which must have a form."""
    assert one.terms is not None and other.terms is not None
    return add(one.terms, other.terms, -1), one.offset - other.offset


def is_multiple(terms: Terms, offset: int, of: Value) -> bool:
    """Whether a sum surely is a multiple of a constant, or of a single term."""
    if (size := of.constant) is not None:
        return size > 0 and _divisor(terms, offset) % size == 0
    wanted = of.term
    return wanted is not None and not offset and all(wanted in factors(term) for term in terms)


def factors(term: Term) -> Iterator[Term]:
    """A term, and if it is a product, those that it is a multiple of."""
    yield term
    for operand in term.operands if term.op == "*" else ():
        if operand.terms and len(operand.terms) == 1 and not operand.offset:
            yield from factors(next(iter(operand.terms)))


def inner_terms(values: Iterable[Value]) -> set[Term]:
    """The terms of some values, and those that each of them is computed from."""
    pending = [term for value in values for term in value.terms or ()]
    found = set(pending)
    for term in pending:
        inner = {each for operand in term.operands for each in operand.terms or ()} - found
        found |= inner
        pending += inner
    return found


def _divisor(terms: Terms, offset: int) -> int:
    # A product's operands have no common factor left: `Arithmetic` moves it out.
    return gcd(offset, *terms.values())


def without_common_factor(value: Value) -> tuple[int, Terms, int]:
    """The largest constant that divides a form, and the terms and offset that are left."""
    assert value.terms
    common = _divisor(value.terms, value.offset)
    if common == 1:
        return 1, value.terms, value.offset
    return common, {t: f // common for t, f in value.terms.items()}, value.offset // common


def thread_index(terms: Terms) -> tuple[Term, int] | None:
    """The only term that differs within a block, with its factor, if that is a `threadIdx`."""
    varying = [term for term in terms if term.flags & BY_WARP]
    if len(varying) == 1 and varying[0].op in THREAD_INDICES:
        return varying[0], terms[varying[0]]
    return None


def is_aligned(terms: Terms, offset: int, size: Value) -> bool:
    """Whether `sum < 0` has one result for each run of `size` consecutive values of `threadIdx`."""
    found = thread_index(terms)
    if found is None or abs(found[1]) != 1:
        return False
    index, factor = found
    return is_multiple(add(terms, {index: factor}, -1), offset + (factor < 0), size)
