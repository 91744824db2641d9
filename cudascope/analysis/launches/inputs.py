"""What a launch gives its kernel, without what only the host knows, and what launches share."""

from collections.abc import Container, Hashable, Sequence
from copy import copy
from functools import reduce
from operator import or_
from typing import Self

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.bounds import MOST_THREADS
from cudascope.analysis.dataflow.domains.uniformity import INPUT, PARAMETER, SHAPE
from cudascope.analysis.dataflow.domains.values import (
    NONE,
    UNSIGNED,
    UNTYPED,
    Cell,
    Function,
    Literal,
    Place,
    Record,
    Site,
    Source,
    Term,
    Value,
    key_of,
    next_serial,
    unknown,
)
from cudascope.analysis.dataflow.events import Evaluation, Launch

#: The kinds of input. With its number among those of its kind, one makes a position.
TEMPLATE, BLOCK, ARGUMENT, SHARED = "template", "block", "argument", "shared"
Position = tuple[str, int]
_MOST_CHOICES = 4


class Given:
    """One launch's `values`, their `keys`, and the positions that a caller leaves `open`."""

    def __init__(self, launch: Launch, kernel: Function, host: Evaluation, is_typed: bool) -> None:
        self.launch = launch
        self.host = host
        #: The device's passes that go with the host's.
        self.configs = host.configs << 1
        parts = {BLOCK: launch.block, TEMPLATE: kernel.arguments, ARGUMENT: launch.arguments}
        self.values = {(k, at): v for k, values in parts.items() for at, v in enumerate(values)}
        self._numbers: dict[Hashable, int] = {}
        self.keys = {at: self._key(value, is_typed) for at, value in self.values.items()}
        self.open = {at for at, value in self.values.items() if is_open(value, at[0] != ARGUMENT)}
        if launch.shared_bytes.flags & PARAMETER:
            self.open.add((SHARED, 0))

    @property
    def template_keys(self) -> tuple[Hashable, ...]:
        return tuple(key for at, key in self.keys.items() if at[0] == TEMPLATE)

    def choices(self, positions: Container[Position]) -> list[Self]:
        """One launch for each constant that the host may choose, at run time, for an argument.

        Only the first such argument is split, since a second may depend on the same test.
        """
        for at, value in self.values.items():
            if at[0] == ARGUMENT and at in positions and (options := _options(value)):
                return [self._with(value, each) for each in options]
        return [self]

    def _with(self, choice: Value, option: Value) -> Self:
        found = copy(self)
        same = [at for at, each in self.values.items() if each.term is choice.term]
        found.values = self.values | dict.fromkeys(same, option)
        found.keys = self.keys | dict.fromkeys(same, self._key(option, False))
        return found

    def _key(self, value: Value, is_typed: bool) -> Hashable:
        """Unknown numbers are told apart only from one another, in the order that they come."""
        content, type = value.content, is_typed and value.type
        if isinstance(content, Record):
            fields = tuple((name, self._key(v, is_typed)) for name, v in content.fields.items())
            return type, content.is_new, fields
        if isinstance(content, tuple) and content[0].closure:
            node, scope = content[0].closure
            cells = (each.root for each in scope.variables.values() if isinstance(each.root, Cell))
            return node, *((cell.value.type, cell.value.constant) for cell in cells)
        if _is_static(value):
            return key_of(value)
        if value.terms is None or value.constant is not None:
            return type, value.constant
        number = self._numbers.setdefault(value.form, len(self._numbers))
        return type, number, _is_choice(value) and value.interval


def is_open(value: Value, is_static: bool = False) -> bool:
    """Whether a caller decides a value. A run-time value counts only if it is passed on as is."""
    if isinstance(value.content, Record):
        return any(is_open(each) for each in value.content.fields.values())
    if not value.flags & PARAMETER or value.type.element or value.type.is_float:
        return False
    return is_static or value.constant is not None or bool(value.term and not _is_computed(value))


def is_up_to_callers(size: Value) -> bool:
    """Whether a size is computed from its function's parameters and from nothing else unknown."""
    if not size.flags & PARAMETER:
        return False
    pending: list[Term] = list(size.terms or ())
    seen = set(pending)
    for term in pending:
        if not term.flags & PARAMETER and not term.operands:
            return False
        inner = {each for operand in term.operands for each in operand.terms or ()} - seen
        seen |= inner
        pending += inner
    return True


def _is_computed(value: Value) -> bool:
    return value.term is not None and len(value.term.operands) > 1


def _is_static(value: Value) -> bool:
    """Whether it is a type, a function or a lambda."""
    content = value.content
    return content is not None and not isinstance(content, Place | Record)


def _is_choice(value: Value) -> bool:
    return value.term is not None and value.term.op == "join" and value.high < 1 << 31


def _options(value: Value) -> tuple[Value, ...]:
    """The few values that it is one of. With a 64 among them, it may follow the hardware."""
    found = value.term.operands if value.term and value.term.op == "join" else ()
    numbers = {each.constant for each in found}
    # A default of 32 is judged as such, beside whatever may override it.
    is_fixed = 64 not in numbers and (None not in numbers or 32 in numbers)
    return found if is_fixed and len(found) <= _MOST_CHOICES else ()


def configs_of(launches: Sequence[Given]) -> int:
    return reduce(or_, (each.configs for each in launches))


def swept(launches: Sequence[Given]) -> frozenset[Literal]:
    """The literals of the inputs for which the launches give three or more constants."""
    given: dict[Position, list[Value]] = {}
    for each in launches:
        for at, value in each.values.items():
            if value.constant is not None and at[0] != BLOCK:
                given.setdefault(at, []).append(value)
    series = (values for values in given.values() if len({v.constant for v in values}) > 2)
    return NONE.union(*(v.literals for values in series for v in values if len(v.literals) == 1))


def common(launches: Sequence[Given], site: Site) -> tuple[tuple[Value, ...], ...]:
    """The template's arguments, the block and the arguments that some launches agree on.

    Any other input is unknown, and has a source that names its position.
    """
    first = launches[0]
    terms: dict[Hashable, Term] = {}
    found: dict[str, list[Value]] = {TEMPLATE: [], BLOCK: [], ARGUMENT: []}
    for at, key in first.keys.items():
        kind, values = at[0], [each.values[at] for each in launches]
        flags = {TEMPLATE: 0, BLOCK: SHAPE, ARGUMENT: INPUT}[kind]
        if is_same := all(each.keys[at] == key for each in launches):
            value = _general(values, terms, flags)
        else:
            is_one_type = all(each.type == values[0].type for each in values)
            value = unknown(values[0].type if is_one_type and kind != TEMPLATE else UNTYPED, flags)
        if kind == BLOCK:
            value = _extent(value)
        if not is_same or _options(values[0]) or any(at in each.open for each in launches):
            value.sources |= {Source("input", site, *at)}
        found[kind].append(value)
    return tuple(tuple(values) for values in found.values())


def _general(values: Sequence[Value], terms: dict[Hashable, Term], flags: int) -> Value:
    """One value for several with the same key. The same number may come from other literals."""
    first = values[0]
    if isinstance(content := first.content, Record):
        records = [each.content for each in values if isinstance(each.content, Record)]
        fields = {n: _general([r.fields[n] for r in records], terms, flags) for n in content.fields}
        return replace(unknown(first.type, flags), content=Record(fields, content.is_new))
    if _is_static(first):
        return replace(first, flags=0)
    if first.terms is None or first.content is not None:
        return unknown(first.type, flags)
    literals = NONE.union(*(each.literals for each in values))
    if first.constant is not None:
        return replace(first, flags=0, literals=literals)
    term = terms.setdefault(first.form, Term("argument", flags, next_serial()))
    value = replace(unknown(first.type, term.flags), terms={term: 1})
    if _is_choice(first):
        value.low, value.high, value.literals = first.low, first.high, literals
    return value


def _extent(value: Value) -> Value:
    """In the kernel, `blockDim` has the block's size but doesn't stand for its literals."""
    low, high = (min(max(limit, 1), MOST_THREADS) for limit in value.interval)
    if value.terms is None or value.constant not in (None, low):
        value, low, high = unknown(UNSIGNED, SHAPE), 1, MOST_THREADS
    return Value(UNSIGNED, value.terms, value.offset, low, high, SHAPE)
