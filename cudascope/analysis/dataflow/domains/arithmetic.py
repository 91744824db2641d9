"""C's integer operators on abstract values: the product of the affine, interval and uniformity
domains. Signed arithmetic is taken not to overflow, and an index to fit the type that holds it.
"""

from collections.abc import Hashable
from math import inf
from operator import attrgetter

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import affine, intervals
from cudascope.analysis.dataflow.domains.intervals import Interval
from cudascope.analysis.dataflow.domains.uniformity import BY_HALF, BY_LANE, BY_WARP
from cudascope.analysis.dataflow.domains.values import (
    BOOL,
    FLOAT,
    INT,
    MOST_LITERALS,
    NO_TERMS,
    UNTYPED,
    ZERO,
    Term,
    Type,
    Value,
    constant,
    unknown,
)
from cudascope.model import arithmetic as concrete

#: Uniformity over a warp is judged for NVIDIA's, which the code was written for.
WARP = constant(32)
COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
#: Keeps of a value's flags those that hold when a whole block agrees on it.
_BY_BLOCK = ~(BY_LANE | BY_WARP | BY_HALF)
_FORM = attrgetter("form")
_COMMUTATIVE = frozenset({"*", "&", "|", "^", "==", "min", "max"})


class Arithmetic:
    """Holds the table that gives equal operations the same term."""

    def __init__(self) -> None:
        self._terms: dict[Hashable, Term] = {}

    def term(self, op: str, operands: tuple[Value, ...], flags: int, tag: Hashable = None) -> Term:
        forms = map(_FORM, operands)
        key = (op, tag, flags, frozenset(forms) if op in _COMMUTATIVE else tuple(forms))
        found = self._terms.get(key)
        if found is None:
            serial = 0
            for each in operands:
                for term in each.terms or ():
                    if term.serial > serial:
                        serial = term.serial
            found = self._terms[key] = Term(op, flags, serial, operands)
        return found

    def binary(self, op: str, left: Value, right: Value) -> Value:
        """The result is a new object, which the caller may still change."""
        sources = left.sources | right.sources if right.sources else left.sources
        if left.terms is None or right.terms is None:
            is_test = op in COMPARISONS or op in ("&&", "||")
            floats = left.type.is_float or right.type.is_float
            type = BOOL if is_test else FLOAT if floats else UNTYPED
            return unknown(type, left.flags | right.flags, sources)
        if op in ("&&", "||"):
            result = self._logical(op, left, right)
        else:
            type = _common(left.type, INT if op in ("<<", ">>") else right.type)
            if not type.is_signed and op not in ("+", "-", "*", "<<", ">>"):
                left, right = fitted(left, type), fitted(right, type)
            if op in COMPARISONS:
                result = self._compare(op, left, right, type.is_signed)
            else:
                result = fitted(self._compute(op, left, right, type), type)
        has_room = right.literals and len(left.literals) < MOST_LITERALS
        result.literals = left.literals | right.literals if has_room else left.literals
        result.sources = sources
        return result

    def unary(self, op: str, value: Value) -> Value:
        if op == "!":
            return self._negated(self.truth(value))
        if op == "-":
            return self.binary("-", ZERO, value)
        if op != "~":
            return replace(value)
        if value.constant is None:
            return self.binary("^", value, fitted(constant(-1), _common(value.type, INT)))
        return self.binary("-", self.binary("-", ZERO, value), constant(1))

    def truth(self, value: Value) -> Value:
        """A value as a condition."""
        if value.low >= 0 and value.high <= 1 and value.terms is not None:
            return value
        return self.binary("!=", value, ZERO)

    def _compute(self, op: str, left: Value, right: Value, type: Type) -> Value:
        assert left.terms is not None and right.terms is not None
        number = right.offset if right.terms is NO_TERMS else None
        if number is not None and left.terms is NO_TERMS:
            exact = concrete.binary(op, left.offset, number)
            result = constant(exact, type) if isinstance(exact, int) else unknown(type, 0)
            result.flags = left.flags | right.flags
            return result
        bounds = intervals.apply(op, (left.low, left.high), (right.low, right.high))
        if op in ("+", "-"):
            return self._sum(op, left, right, type, bounds)
        if op == "*":
            return self._product(left, right, type, bounds)
        if op == "<<" and number is not None and 0 <= number < 64:
            return self._product(left, constant(1 << number), type, intervals.ANY)
        if split := splitting(op, left, right):
            return self._split(*split, op, type, bounds)
        return self._opaque(op, (left, right), left.flags | right.flags, type, bounds)

    def _sum(self, op: str, left: Value, right: Value, type: Type, bounds: Interval) -> Value:
        assert left.terms is not None and right.terms is not None
        sign = 1 if op == "+" else -1
        if sign < 0 and len(right.terms) == 1 and not right.offset:
            ((term, factor),) = right.terms.items()
            if term.op == "/" and (left.form, factor) == tuple(o.form for o in term.operands):
                # `x - x / n * n` is `x % n`.
                return self._compute("%", left, term.operands[1], type)
        terms = affine.add(left.terms, right.terms, sign)
        offset = left.offset + sign * right.offset
        if terms is NO_TERMS:
            return constant(offset, type)
        if len(terms) > affine.MOST_TERMS:
            return self._opaque(op, (left, right), left.flags | right.flags, type, bounds)
        return Value(type, terms, offset, *bounds, affine.flags_of(terms))

    def _product(self, left: Value, right: Value, type: Type, bounds: Interval) -> Value:
        if bounds is intervals.ANY:
            bounds = intervals.apply("*", left.interval, right.interval)
        if left.terms is NO_TERMS:
            left, right = right, left
        assert left.terms
        if (factor := right.constant) is not None:
            if not factor:
                return constant(0, type)
            largest = max(map(abs, (left.offset, *left.terms.values())))
            if largest * abs(factor) < 1 << 64:
                terms = affine.add(NO_TERMS, left.terms, factor)
                return Value(type, terms, left.offset * factor, *bounds, left.flags)
            return self._opaque("scaled", (left, right), left.flags, type, bounds)
        operands, factor = [], 1
        for side in (left, right):
            common, terms, offset = affine.without_common_factor(side)
            operands.append(Value(type, terms, offset, flags=side.flags))
            factor *= common
        flags = left.flags | right.flags
        return Value(type, {self.term("*", tuple(operands), flags): factor}, 0, *bounds, flags)

    def _split(
        self, part: str, index: Value, size: int, op: str, type: Type, bounds: Interval
    ) -> Value:
        """A quotient or a remainder by a constant, however it is spelled."""
        assert index.terms is not None
        divisor, flags = constant(size), index.flags
        found = affine.thread_index(index.terms)
        if found and part == "%":
            if 32 % size == 0 and index.low >= 0 and _fills_warps(found[0]):
                flags &= ~BY_HALF
        elif found and found[1] == 1:
            rest, extent = affine.add(index.terms, {found[0]: 1}, -1), found[0].operands[0]
            # C's division rounds a negative number the other way.
            is_floor = index.low >= 0 or op != "/"
            # A group of threads agrees on the quotient if its indices lie between two multiples.
            covers_block = is_floor and affine.is_multiple(NO_TERMS, size, extent)
            covers_warp = is_floor and size % 32 == 0 and _fills_warps(found[0])
            if covers_block and affine.is_multiple(rest, index.offset, extent):
                flags &= _BY_BLOCK
            if covers_warp and affine.is_multiple(rest, index.offset, WARP):
                flags &= ~BY_LANE
        if bounds[0] == bounds[1]:
            flags &= _BY_BLOCK
        # For a negative index `/` and `%` differ from `>>` and `&`, so they get terms of their own.
        tag = index.low < 0 and op in ("/", "%")
        term = self.term("%" if part == "%" else "/", (index, divisor), flags, tag)
        return Value(type, {term: size if part == "floor" else 1}, 0, *bounds, flags)

    def _opaque(
        self, op: str, operands: tuple[Value, ...], flags: int, type: Type, bounds: Interval
    ) -> Value:
        return Value(type, {self.term(op, operands, flags): 1}, 0, *bounds, flags)

    def _compare(self, op: str, left: Value, right: Value, is_signed: bool) -> Value:
        """Each comparison becomes `<` or `==`, or the negation of one."""
        if left.terms is NO_TERMS and right.terms is NO_TERMS:
            return constant(int(concrete.binary(op, left.offset, right.offset) or 0), BOOL)
        if op in (">", "<="):
            left, right = right, left
        base = "==" if op in ("==", "!=") else "<"
        terms, offset = affine.difference(left, right)
        known = intervals.decide(base, (left.low, left.high), (right.low, right.high))
        if known is None and not terms and (is_signed or base == "=="):
            known = offset < 0 if base == "<" else offset == 0
        flags = affine.flags_of(terms) if terms or is_signed else left.flags
        if known is None and base == "<" and (found := affine.thread_index(terms)):
            extent = found[0].operands[0]
            if right.form == extent.form and left.term is found[0]:
                known = True
            elif affine.is_aligned(terms, offset, extent):
                flags &= _BY_BLOCK
            elif _fills_warps(found[0]) and affine.is_aligned(terms, offset, WARP):
                flags &= ~BY_LANE
        if known is None:
            result = self._opaque(base, (left, right), flags, BOOL, (0, 1))
        else:
            result = constant(int(known), BOOL)
        return self._negated(result) if op in ("!=", "<=", ">=") else result

    def _negated(self, test: Value) -> Value:
        if (known := test.truth) is not None:
            result = constant(int(not known), BOOL)
        elif (term := test.term) and term.op == "!":
            result = replace(term.operands[0])
        else:
            result = self._opaque("!", (test,), test.flags, BOOL, (0, 1))
        result.literals, result.sources = test.literals, test.sources
        return result

    def _logical(self, op: str, left: Value, right: Value) -> Value:
        decisive = op == "||"
        if decisive in (left.truth, right.truth):
            return constant(int(decisive), BOOL)
        unsettled = tuple(self.truth(side) for side in (left, right) if side.truth is None)
        if len(unsettled) < 2:
            return replace(unsettled[0], type=BOOL) if unsettled else constant(1 - decisive, BOOL)
        if _is_negation(*unsettled) or _is_negation(*unsettled[::-1]):
            return constant(int(decisive), BOOL)
        return self._opaque(op, unsettled, left.flags | right.flags, BOOL, (0, 1))


def _is_negation(one: Value, other: Value) -> bool:
    term = one.term
    return term is not None and term.op == "!" and term.operands[0].form == other.form


def splitting(op: str, left: Value, right: Value) -> tuple[str, Value, int] | None:
    """Reads an operation as `/`, `%` or `floor` of an operand, by a positive constant.

    `floor` rounds down to a multiple, as `x & ~31` does.
    """
    if op == "&" and left.terms is NO_TERMS:
        left, right = right, left
    number = right.constant
    if number is None:
        return None
    if op in ("/", "%") and number > 0:
        return op, left, number
    if op == ">>" and 0 <= number < 64:
        return "/", left, 1 << number
    if op != "&":
        return None
    bits = max(right.type.bits, left.type.bits, 32)
    cleared = -number if number < 0 else (1 << bits) - number
    if 0 < number < 1 << 31 and (number + 1).bit_count() == 1:
        return "%", left, number + 1
    if 1 < cleared < 1 << 31 and cleared.bit_count() == 1:
        return "floor", left, cleared
    return None


def fitted(value: Value, type: Type) -> Value:
    """A value that has wrapped around into a type's range, if it had to."""
    if not type.bits:
        return value
    low, high = intervals.of_type(type.bits, type.is_signed)
    if low <= value.low and value.high <= high:
        return value
    if value.terms is NO_TERMS:
        wrapped = (value.offset - int(low)) % (1 << type.bits) + int(low)
        return replace(value, offset=wrapped, low=wrapped, high=wrapped, type=type)
    if not type.is_signed:
        return replace(value, low=low, high=high)
    # Only a conversion from another type can wrap, since signed overflow is undefined.
    return value if value.type == type else replace(value, low=-inf, high=inf)


def _fills_warps(index: Term) -> bool:
    """Whether each warp holds 32 consecutive values of a `threadIdx`."""
    extent = index.operands[0].constant
    return index.op == "threadIdx.x" and (extent is None or extent % 32 == 0)


def _common(one: Type, other: Type) -> Type:
    """C's usual arithmetic conversions. Where a type isn't known, only 64 bits surely win."""
    if one is other and one.bits >= 32:
        return one
    wider, narrower = (one, other) if one.bits >= other.bits else (other, one)
    if wider.bits == 64:
        return wider if not wider.is_signed or narrower.bits < 64 else narrower
    if not narrower.bits:
        return UNTYPED
    if wider.bits < 32:
        return INT
    return wider if not wider.is_signed or narrower.bits < 32 else narrower
