"""Abstract values: what the interpreter knows of an expression in one configuration.

An integer is an affine form, `offset + sum(factor * term)`, with an interval and a uniformity.
Whatever isn't affine, such as `threadIdx.x % 32` or a load, is a term of its own.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from itertools import count, zip_longest
from math import inf
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import intervals, uniformity
from cudascope.analysis.dataflow.domains.intervals import Interval, Limit
from cudascope.model import ir
from cudascope.model.location import Location
from cudascope.program.files import Symbol

#: Orders the creation of terms and cells, to tell what a call or a branch made from what it found.
next_serial = count(1).__next__


class Site(Struct, frozen=True, cache_hash=True):
    """A node of the IR, and the definition that it is written in."""

    symbol: Symbol
    node: ir.Node

    @property
    def location(self) -> Location:
        return self.symbol.locate(self.node.at, self.node.end)

    def is_inside(self, outer: Site) -> bool:
        return self.symbol is outer.symbol and outer.node.at <= self.node.at < outer.node.end


class Literal(Struct, frozen=True, cache_hash=True):
    site: Site
    value: int


NONE: frozenset[Any] = frozenset()
#: A value that is made of more literals than this, as a table's element is, notes no further ones.
MOST_LITERALS = 64


class Source(Struct, frozen=True, cache_hash=True):
    """An operation that values depend on, through data or control.

    `kind` is `width` (the hardware's), `lane` or `warp` (a thread's index, split by `lanes`),
    `atomic`, `narrowing`, or the `op` of a collective, which spans `lanes`. `literals` set `lanes`.
    """

    kind: str
    site: Site
    name: str = ""
    lanes: int = 0
    literals: frozenset[Literal] = NONE


class LocalClass(Struct, eq=False):
    """A class that a function defines. Its methods are lambdas that don't have their object yet."""

    node: ir.Class
    fields: dict[str, tuple[Type, Site]]
    methods: dict[str, list[Function]]
    bases: tuple[Type, ...]


class Class(Struct, eq=False):
    """A class with its template arguments. A library's has no `symbol`, nor has a `local` one."""

    symbol: Symbol | None
    arguments: tuple[Value, ...]
    bindings: Mapping[str, Place]
    outer: Class | None
    key: Hashable
    local: LocalClass | None = None
    #: That of a library's class.
    name: str = ""
    #: Keys nest as deeply as template arguments do, so each is hashed only once.
    _hash: int = 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Class) and hash(self) == hash(other) and self.key == other.key

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash(self.key)
        return self._hash


class Type(Struct, frozen=True, cache_hash=True):
    """`bits` is set for integers, and `element` for pointers and arrays. "" isn't known."""

    name: str = ""
    size: int = 0
    bits: int = 0
    is_signed: bool = True
    is_float: bool = False
    is_volatile: bool = False
    element: Type | None = None
    is_array: bool = False
    length: int | None = None
    of_class: Class | None = None

    @property
    def symbol(self) -> Symbol | None:
        """Its class, if the project defines that."""
        return self.of_class.symbol if self.of_class else None

    @property
    def is_defined(self) -> bool:
        """Whether it is a class that the project defines, be it inside a function."""
        return self.of_class is not None and bool(self.of_class.symbol or self.of_class.local)


UNTYPED = Type()
BOOL = Type("bool", 1, 1, False)
INT = Type("int", 4, 32)
UNSIGNED = Type("unsigned", 4, 32, False)
LONG = Type("long long", 8, 64)
UNSIGNED_LONG = Type("unsigned long long", 8, 64, False)
FLOAT = Type("float", 4, is_float=True)
#: The result of a function that returns a reference. Its content is the place.
REFERENCE = Type("&", 8, element=UNTYPED)


class Term(Struct, eq=False):
    """An unknown integer. Equal operations on equal operands give the same term.

    `serial` is that of the newest unknown in it, and `source` the operation that made it.
    """

    op: str
    flags: int
    serial: int = 0
    operands: tuple[Value, ...] = ()
    source: Source | None = None
    #: For a join in host code: each value that met there, with the `Path` that it came by.
    arrivals: tuple[tuple[Value, Any], ...] = ()


NO_TERMS: dict[Term, int] = {}


class Value(Struct, eq=False):
    """`terms` is None for a value that has no affine form, such as a float or a pointer.

    `literals` are those that it was computed from, and `typed_at` is what last set its type.
    """

    type: Type
    terms: dict[Term, int] | None
    offset: int = 0
    low: Limit = -inf
    high: Limit = inf
    flags: int = 0
    literals: frozenset[Literal] = NONE
    sources: frozenset[Source] = NONE
    content: Content = None
    typed_at: Site | None = None

    @property
    def constant(self) -> int | None:
        return self.offset if self.terms is NO_TERMS else None

    @property
    def interval(self) -> Interval:
        return self.low, self.high

    @property
    def term(self) -> Term | None:
        """The term that the value equals, if it is just one."""
        if self.terms and len(self.terms) == 1 and not self.offset:
            ((term, factor),) = self.terms.items()
            return term if factor == 1 else None
        return None

    @property
    def truth(self) -> bool | None:
        return True if self.low > 0 or self.high < 0 else False if self.low == self.high else None

    @property
    def uniformity(self) -> uniformity.Uniformity:
        return uniformity.level(self.flags)

    @property
    def form(self) -> Hashable:
        """Equal for two values that are surely the same number."""
        terms = self.terms
        if not terms:
            return self if terms is None else self.offset
        return self.offset, (*terms.items(),) if len(terms) == 1 else frozenset(terms.items())


class Cell(Struct, eq=False):
    """A local variable's storage."""

    value: Value
    serial: int


class Region(Struct, eq=False):
    """Memory whose contents aren't tracked. `flags` are those of its address."""

    name: str = ""
    site: Site | None = None
    flags: int = 0
    is_shared: bool = False
    extents: tuple[Value, ...] = ()
    #: It stands for one of these, as the target of `test ? &a : &b` does.
    alternatives: tuple[Place, ...] = ()
    #: By their paths, the parts that only ever hold one value, with that value once it is stored.
    fixed: dict[Hashable, Value | None] | None = None
    #: By name, the declaration and the extents of each array that was used among its fields.
    arrays: dict[str, tuple[Site, tuple[Value, ...]]] = {}


class Place(Struct, eq=False):
    """Where a value is stored. `path` holds the fields and indices that lead there."""

    root: Cell | Region
    type: Type
    path: tuple[str | Value, ...] = ()
    declared_at: Site | None = None

    @property
    def indices(self) -> list[Value]:
        return [step for step in self.path if isinstance(step, Value)]


class Record(Struct, eq=False):
    """An object's known fields. In one that `is_new`, the others have their initial values.

    `defaults` has the initial values that were overwritten, for a path that didn't overwrite them.
    An array has `ELEMENTS`, which covers all of them, and a field for each that is known exactly.
    """

    fields: Mapping[str, Value]
    is_new: bool = False
    defaults: Mapping[str, Value] = {}


ELEMENTS = "[]"
#: The library classes whose fields are known by their positions, as "0" and "1".
TUPLES = frozenset({"pair", "tuple"})
#: An array's later elements are known only together.
EXACT_ELEMENTS = {index: f"[{index}]" for index in range(32)}


def is_exact_element(field: str) -> bool:
    return field[0] == "[" and field != ELEMENTS


class Pack(Struct, eq=False):
    """A braced list or a parameter pack. `names` holds the designators, if there are any."""

    items: tuple[Value, ...]
    names: tuple[str, ...] = ()
    #: For a pack of references, the place of each item that has one.
    places: tuple[Place | None, ...] = ()

    def located(self) -> list[Place | Value]:
        return [place or item for item, place in zip_longest(self.items, self.places)]


class Scope(Struct, eq=False):
    """What names mean in the text of `symbol`, which is `function` or a macro used in it.

    A macro shares its user's `variables`, and evaluates its `arguments` where they are written.
    """

    symbol: Symbol
    function: Symbol
    variables: dict[str, Place]
    of_class: Class | None = None
    this: Place | None = None
    arguments: Mapping[str, tuple[tuple[ir.Node, Scope], ...]] = {}
    outer: Scope | None = None

    def copy(self) -> Scope:
        """A scope for a lambda. A macro's arguments see what the lambda declares, too."""
        variables = dict(self.variables)
        copies: dict[Scope, Scope] = {}

        def moved(scope: Scope) -> Scope:
            if scope.variables is self.variables and scope not in copies:
                arguments = {
                    name: tuple((node, moved(home)) for node, home in given)
                    for name, given in scope.arguments.items()
                }
                copies[scope] = replace(scope, variables=variables, arguments=arguments)
            return copies.get(scope, scope)

        return moved(self)


class Function(Struct, eq=False):
    """Something to call: overloads or macros, a lambda, or a name that nothing here defines."""

    name: str
    symbols: tuple[Symbol, ...] = ()
    arguments: tuple[Value, ...] = ()
    of_class: Class | None = None
    this: Place | None = None
    closure: tuple[ir.Lambda, Scope] | None = None


class Marker(Struct, eq=False):
    name: str


#: The content of a value that stands for its type, as a template's argument does.
A_TYPE = Marker("type")
#: The content of a variable that hasn't been set.
UNSET = Marker("unset")

#: A place is what a pointer points at. Several functions are alternatives.
Content: TypeAlias = Place | Record | Pack | tuple[Function, ...] | Marker | None


def constant(number: int, type: Type = INT, literals: frozenset[Literal] = NONE) -> Value:
    return Value(type, NO_TERMS, number, number, number, 0, literals)


def unknown(
    type: Type, flags: int, sources: frozenset[Source] = NONE, name: str = "unknown"
) -> Value:
    """Any value of a type."""
    if type.is_float:
        return Value(type, None, 0, -inf, inf, flags, NONE, sources)
    if type.element:
        place = Place(Region(name, None, flags), type.element, (ZERO,))
        return Value(type, None, 0, -inf, inf, flags, NONE, sources, place)
    low, high = intervals.ANY if type.is_signed else intervals.of_type(type.bits, False)
    return Value(type, {Term(name, flags, next_serial()): 1}, 0, low, high, flags, NONE, sources)


def derived(term: Term, type: Type, sources: frozenset[Source] = NONE) -> Value:
    """As `unknown`, where an integer is always the same term."""
    value = unknown(type, term.flags, sources, term.op)
    if value.terms:
        value.terms = {term: 1}
    return value


def type_value(type: Type) -> Value:
    return Value(type, None, content=A_TYPE)


def pointer_to(type: Type) -> Type:
    return Type(f"{type.name} *", 8, element=type)


def local(value: Value, type: Type | None = None, declared_at: Site | None = None) -> Place:
    return Place(Cell(value, next_serial()), type or value.type, (), declared_at)


ZERO = constant(0)
ONE = constant(1)
#: The value of a statement.
VOID = Value(UNTYPED, None)
NOTHING = Value(UNTYPED, None, content=UNSET)


def key_of(value: Value) -> Hashable:
    """Equal for values that a function can't tell apart, so that one summary serves both."""
    content = value.content
    if content is None:
        form = None if value.terms is None else value.form
        bounds = value.low, value.high
        return value.type, form, bounds, value.flags, value.literals, value.sources, value.typed_at
    if isinstance(content, Place):
        return value.type, place_key(content), value.sources
    if isinstance(content, Record):
        fields = tuple([(name, key_of(each)) for name, each in content.fields.items()])
        return value.type, content.is_new or value.form, fields
    if isinstance(content, Pack):
        return content.names, tuple(map(key_of, content.items))
    if isinstance(content, tuple):
        return tuple(
            object() if f.closure else (f.name, f.symbols, f.of_class, *map(key_of, f.arguments))
            for f in content
        )
    return value.type, content


def place_key(place: Place) -> Hashable:
    """No two are equal for a local, whose contents may have changed between two calls."""
    if isinstance(place.root, Cell) or place.root.alternatives:
        return object()
    return place.root, tuple([key_of(p) if isinstance(p, Value) else p for p in place.path])
