"""The abstract domains on their own: intervals, affine forms, uniformity, joins and widening."""

from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cudascope.analysis.dataflow.domains import affine, intervals, lattice, uniformity
from cudascope.analysis.dataflow.domains.arithmetic import Arithmetic, fitted
from cudascope.analysis.dataflow.domains.uniformity import (
    BY_BLOCK,
    BY_LANE,
    COUNTER,
    DATA,
    INPUT,
    LEVELS,
    OPAQUE,
    THREAD_X,
    Uniformity,
)
from cudascope.analysis.dataflow.domains.values import (
    BOOL,
    INT,
    NOTHING,
    UNSIGNED,
    Record,
    Value,
    constant,
    next_serial,
    unknown,
)
from cudascope.model import arithmetic as concrete

MATH = Arithmetic()


def calculated(left, *steps):
    for op, right in zip(steps[::2], steps[1::2], strict=True):
        left = MATH.binary(op, left, constant(right) if isinstance(right, int) else right)
    return left


def thread(extent):
    flags = THREAD_X | LEVELS
    term = MATH.term("threadIdx.x", (constant(extent),), flags)
    return Value(UNSIGNED, {term: 1}, 0, 0, extent - 1, flags)


def record(**fields):
    return Value(INT, None, content=Record(fields, is_new=True))


@st.composite
def numbers_in_intervals(draw):
    number, slack = draw(st.integers(-40, 40)), st.sampled_from([0, 1, 9, inf])
    return number, (number - draw(slack), number + draw(slack))


@given(numbers_in_intervals(), numbers_in_intervals())
def test_an_interval_holds_each_result(left, right):
    (a, first), (b, second) = left, right
    results = {op: concrete.binary(op, a, b) for op in ("+", "-", "*", "/", "%", "&", "|", "^")}
    results |= {"min": min(a, b), "max": max(a, b)}
    results |= {"<<": a << b, ">>": a >> b} if b >= 0 else {}
    for op, result in results.items():
        low, high = intervals.apply(op, first, second)
        assert result is None or low <= result <= high, op
    assert intervals.decide("<", first, second) in (None, a < b)
    assert intervals.decide("==", first, second) in (None, a == b)


@pytest.mark.parametrize(
    ("op", "right", "expected"),
    [
        ("%", 32, (0, 31)),
        ("&", 31, (0, 31)),
        ("/", 32, (0, 7)),
        (">>", 5, (0, 7)),
        ("-", 1, (-1, 254)),
    ],
)
def test_intervals_are_tight_for_a_threads_index(op, right, expected):
    assert intervals.apply(op, (0, 255), (right, right)) == expected


def test_a_constant_wraps_into_its_type():
    assert fitted(constant(-1), UNSIGNED).constant == 0xFFFFFFFF
    assert fitted(constant(0xFFFFFFFF), INT).constant == -1


def test_equal_sums_have_one_form():
    x, y = unknown(INT, INPUT), unknown(INT, INPUT)
    assert calculated(x, "+", y, "*", 2, "-", y).form == calculated(x, "<<", 1, "+", y).form
    assert calculated(x, "*", y).form == calculated(y, "*", x).form
    assert calculated(x, "+", 5, "-", x).constant == 5
    assert calculated(x, "+", y).form != calculated(x, "-", y).form


def test_each_spelling_of_a_lane_has_one_form():
    index = thread(256)
    by_subtraction = calculated(index, "-", calculated(index, "/", 32, "*", 32))
    assert calculated(index, "%", 32).form == calculated(index, "&", 31).form == by_subtraction.form


def test_multiples():
    x, size = unknown(INT, INPUT), unknown(INT, INPUT)
    rounded = calculated(x, "*", 64, "+", 32)
    assert affine.is_multiple(rounded.terms, rounded.offset, constant(32))
    assert not affine.is_multiple(rounded.terms, rounded.offset, constant(64))
    assert affine.is_multiple(calculated(x, "*", size).terms, 0, size)
    assert not affine.is_multiple(calculated(x, "+", size).terms, 0, size)


@pytest.mark.parametrize(
    ("extent", "steps", "expected"),
    [
        (256, ("%", 32), Uniformity.NONE),
        (256, ("/", 16), Uniformity.NONE),
        (256, ("/", 32), Uniformity.WARP),
        (256, ("+", 1, "/", 32), Uniformity.NONE),
        (256, ("<", 64), Uniformity.WARP),
        (256, ("<=", 64), Uniformity.NONE),
        (48, ("/", 32), Uniformity.NONE),
        (256, ("<", 256), Uniformity.GRID),
    ],
)
def test_uniformity_of_arithmetic_on_a_threads_index(extent, steps, expected):
    assert calculated(thread(extent), *steps).uniformity is expected


def test_loads_and_unknown_calls_are_as_uniform_as_their_inputs():
    assert uniformity.loaded(BY_BLOCK) == uniformity.returned(BY_BLOCK) == BY_BLOCK | INPUT
    assert uniformity.loaded(LEVELS | THREAD_X) == LEVELS | DATA
    assert uniformity.returned(LEVELS | THREAD_X) == LEVELS | OPAQUE


def test_a_join_depends_on_the_decision_only_if_the_values_differ():
    decision = unknown(BOOL, LEVELS | THREAD_X)
    joined = lattice.join([constant(3), constant(8)], decision)
    assert (joined.interval, joined.uniformity) == ((3, 8), Uniformity.NONE)
    same = lattice.join([constant(3), constant(3), NOTHING], decision)
    assert (same.constant, same.uniformity) == (3, Uniformity.GRID)


def test_objects_are_joined_by_field():
    both = [record(a=constant(1), b=constant(2)), record(a=constant(1), b=constant(5))]
    fields = lattice.join(both).content.fields
    assert (fields["a"].constant, fields["b"].interval) == (1, (2, 5))


def test_widening_covers_a_change_and_then_stops():
    loop, head = next_serial(), constant(0)
    assert lattice.widen(head, constant(0), loop) is head
    wide = lattice.widen(head, constant(1), loop)
    assert wide.interval == intervals.ANY and wide.flags == COUNTER
    assert lattice.widen(wide, calculated(wide, "+", 1), loop) is wide
    wider = lattice.widen(wide, thread(64), loop)
    assert wider.flags & BY_LANE
    assert lattice.widen(wider, thread(64), loop) is wider


def test_joins_and_widening_cover_a_fields_default():
    after = record(count=constant(1))
    after.content.defaults = {"count": constant(0)}
    assert lattice.join([record(), after]).content.fields["count"].interval == (0, 1)
    wide = lattice.widen(record(), after, next_serial())
    assert wide.content.fields["count"].interval == intervals.ANY
