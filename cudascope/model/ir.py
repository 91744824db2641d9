"""The IR: the small, serialisable form of code that every rule reads.

`at` and `end` are offsets into the text of the node's unit, which turns them into a location
and an `#if` condition. Nodes compare by identity, so they can key a dictionary.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct


class _Node(Struct, frozen=True, eq=False, array_like=True, gc=False, tag_field="node"):
    at: int
    end: int

    def children(self) -> tuple[Node | None, ...]:
        return ()


class Name(_Node, frozen=True, tag=0):
    """`owner::id<args>`. Built-in types are names too: `unsigned long long`."""

    id: str
    owner: Name | None = None
    args: tuple[Node, ...] = ()
    #: Whether it is written `::id`, which no local hides.
    is_global: bool = False

    @property
    def qualified(self) -> str:
        """The name with its qualifiers and without template arguments."""
        return f"{self.owner.qualified}::{self.id}" if self.owner else self.id

    def children(self) -> tuple[Node | None, ...]:
        return (self.owner, *self.args) if self.owner or self.args else ()


class Type(_Node, frozen=True, tag=1):
    """A written type. `words` holds qualifiers, storage classes and `&`: `__shared__`, `extern`.

    `(*)` among them says that a declaration's last pointer points at its whole array.
    """

    name: Name
    pointers: int = 0
    words: tuple[str, ...] = ()

    def children(self) -> tuple[Node | None, ...]:
        return (self.name,)


class Number(_Node, frozen=True, tag=2):
    """A numeric, boolean or character literal. `text` keeps its suffix."""

    text: str
    value: int | float | None


class Text(_Node, frozen=True, tag=3):
    value: str


class Member(_Node, frozen=True, tag=4):
    """`base.field<args>` or `base->field`. A structured binding names a field by its position."""

    base: Node
    field: str
    args: tuple[Node, ...] = ()

    def children(self) -> tuple[Node | None, ...]:
        return (self.base, *self.args)


class Index(_Node, frozen=True, tag=5):
    base: Node
    index: Node

    def children(self) -> tuple[Node | None, ...]:
        return (self.base, self.index)


class Call(_Node, frozen=True, tag=6):
    """A call, a use of a function-like macro, or a construction such as `dim3(1, 2)`."""

    callee: Node
    args: tuple[Node, ...] = ()

    @property
    def name(self) -> str:
        """The callee's last name, or "" when it is computed."""
        callee = self.callee
        return callee.id if type(callee) is Name else callee.field if type(callee) is Member else ""

    def children(self) -> tuple[Node | None, ...]:
        return (self.callee, *self.args)


class Launch(_Node, frozen=True, tag=7):
    """`callee<<<config>>>(args)`; `config` is grid, block, shared bytes and stream."""

    callee: Node
    config: tuple[Node, ...]
    args: tuple[Node, ...]

    def children(self) -> tuple[Node | None, ...]:
        return (self.callee, *self.config, *self.args)


class Unary(_Node, frozen=True, tag=8):
    """`op` is an operator, or `sizeof`, `new`, `delete` or `throw`.

    It is `...` for a pack's expansion, and `...+` for a fold with `+`.
    """

    op: str
    operand: Node

    def children(self) -> tuple[Node | None, ...]:
        return (self.operand,)


class Binary(_Node, frozen=True, tag=9):
    op: str
    left: Node
    right: Node

    def children(self) -> tuple[Node | None, ...]:
        return (self.left, self.right)


class Assign(_Node, frozen=True, tag=10):
    """`op` is `=` or a compound form. `i++` is `i += 1`."""

    op: str
    target: Node
    value: Node

    def children(self) -> tuple[Node | None, ...]:
        return (self.target, self.value)


class Choice(_Node, frozen=True, tag=11):
    """`test ? then : otherwise`."""

    test: Node
    then: Node
    otherwise: Node

    def children(self) -> tuple[Node | None, ...]:
        return (self.test, self.then, self.otherwise)


class Cast(_Node, frozen=True, tag=12):
    type: Type
    value: Node

    def children(self) -> tuple[Node | None, ...]:
        return (self.type, self.value)


class Items(_Node, frozen=True, tag=13):
    """A braced list, or the constructor arguments in a declaration."""

    items: tuple[Node, ...]

    def children(self) -> tuple[Node | None, ...]:
        return self.items


class Lambda(_Node, frozen=True, tag=14):
    """`words` holds execution-space annotations such as `__device__`.

    `captures` are spelled as written: `=`, `&`, `x` or `&x`. `members` are those with a value.
    A local class's method is one too, and a constructor's body starts with its `initialisers`.
    """

    params: tuple[Decl, ...]
    body: Block
    words: tuple[str, ...] = ()
    template: tuple[Decl, ...] = ()
    captures: tuple[str, ...] = ()
    members: tuple[Decl, ...] = ()
    result: Type | None = None
    initialisers: int = 0

    def children(self) -> tuple[Node | None, ...]:
        return (*self.members, *self.template, *self.params, self.result, self.body)


class Asm(_Node, frozen=True, tag=15):
    """Inline assembly. It has the outputs that are plain names, and such inputs of a store."""

    template: str
    outputs: tuple[Node, ...] = ()
    inputs: tuple[Node, ...] = ()

    def children(self) -> tuple[Node | None, ...]:
        return (*self.outputs, *self.inputs)


class Decl(_Node, frozen=True, tag=16):
    """A variable or parameter; its span is its name. An unsized dimension is an empty `Items`."""

    name: str
    type: Type
    dims: tuple[Node, ...] = ()
    value: Node | None = None

    def children(self) -> tuple[Node | None, ...]:
        return (self.type, *self.dims, self.value)


class Alias(_Node, frozen=True, tag=17):
    """A typedef, a `using` alias or declaration, or a namespace alias.

    `name` is "" for `using namespace`.
    """

    name: str
    type: Type
    dims: tuple[Node, ...] = ()

    def children(self) -> tuple[Node | None, ...]:
        return (self.type, *self.dims)


class Block(_Node, frozen=True, tag=18):
    """Statements in order. It also holds what was recovered from text that didn't parse."""

    items: tuple[Node, ...]

    def children(self) -> tuple[Node | None, ...]:
        return self.items


class If(_Node, frozen=True, tag=19):
    """A branch. A `switch` is an `If` whose `then` holds all of its cases."""

    test: Node
    then: Node
    otherwise: Node | None = None
    keyword: str = "if"  # or `constexpr`, `switch`

    def children(self) -> tuple[Node | None, ...]:
        return (self.test, self.then, self.otherwise)


class Loop(_Node, frozen=True, tag=20):
    start: Node | None
    test: Node | None
    step: Node | None
    body: Node
    keyword: str = "for"  # or `while`, `do`

    def children(self) -> tuple[Node | None, ...]:
        return (self.start, self.test, self.step, self.body)


class Jump(_Node, frozen=True, tag=21):
    keyword: str  # `return`, `break`, `continue` or `goto`
    value: Node | None = None
    label: str = ""

    def children(self) -> tuple[Node | None, ...]:
        return (self.value,)


class Case(_Node, frozen=True, tag=22):
    """A label in a `switch`, where `default` has no value, or the `label` of a `goto`."""

    value: Node | None = None
    label: str = ""

    def children(self) -> tuple[Node | None, ...]:
        return (self.value,)


class Class(_Node, frozen=True, tag=23):
    """A class that a function defines. One without a name has its `keyword` for a name.

    Each of its `methods` is a `Decl` whose value is a `Lambda`.
    """

    name: str
    keyword: str  # `struct` or `union`
    members: tuple[Node, ...]
    methods: tuple[Decl, ...] = ()
    bases: tuple[Name, ...] = ()

    def children(self) -> tuple[Node | None, ...]:
        return (*self.bases, *self.members, *self.methods)


Node: TypeAlias = (
    Name | Type | Number | Text | Member | Index | Call | Launch | Unary | Binary | Assign | Choice
    | Cast | Items | Lambda | Asm | Decl | Alias | Block | If | Loop | Jump | Case | Class
)  # fmt: skip


class Code(Struct, frozen=True, eq=False, array_like=True):
    """One lowered definition.

    A function has `params`, `result` and statements. A macro has `params` and its replacement as
    the only items of `body`. A variable, constant or alias has its `Decl` or `Alias` nodes there.
    `attributes` holds calls from a function's header, such as `__launch_bounds__(128, 4)`.
    `unparsed` holds the offsets of text that didn't parse.
    `specialised` holds the arguments that a template's specialisation is for, and `bases` the base
    classes of a class. A constructor's body starts with its `initialisers`, which are counted here.
    """

    body: Block
    params: tuple[Decl, ...] = ()
    result: Type | None = None
    attributes: tuple[Call, ...] = ()
    template: tuple[Decl, ...] = ()
    unparsed: tuple[tuple[int, int], ...] = ()
    specialised: tuple[Node, ...] = ()
    bases: tuple[Name, ...] = ()
    initialisers: int = 0

    def roots(self) -> tuple[Node, ...]:
        result = (self.result,) if self.result else ()
        return (*self.template, *self.attributes, *result, *self.params, self.body)


def walk(*roots: Node | None) -> Iterator[Node]:
    """Every node under the roots, parents first, in source order."""
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        if node is not None:
            yield node
            stack += node.children()[::-1]
