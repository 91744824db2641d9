"""The types of names and expressions, through typedefs, macros, fields and template arguments."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from cudascope.analysis.semantics.constants import Possible, Values, merge
from cudascope.analysis.semantics.resolver import Frame, Resolver
from cudascope.model import ir
from cudascope.model.arithmetic import Value, binary
from cudascope.model.bitsets import ConfigSet
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

_DATA = grammar("types")
INTEGERS: dict[str, int] = {
    n: int(size) for size, names in _DATA["integers"].items() for n in names
}
FLOATS: dict[str, int] = {n: int(size) for size, names in _DATA["floats"].items() for n in names}
_VECTOR = re.compile(r"u?(char|short|int|long|longlong|float|double)([1-4])(?:_\d+a)?")
_POINTER_BYTES = 8
_MAX_DEPTH = 24
_MAX_TYPES = 6


class TypeInfo(NamedTuple):
    """A type that something has in the configurations of `mask`.

    `name` is a built-in type in its plain spelling, a class (then `symbol` is set if it is the
    project's) or a library's type. `pointers` counts array dimensions too. `instance` holds the
    arguments of a class template. `option` is the build switch that an alias needs to be this type.
    """

    name: str
    pointers: int
    mask: ConfigSet
    symbol: Symbol | None = None
    instance: Frame | None = None
    option: str = ""


@cache
def plain_spelling(name: str) -> str:
    """`unsigned long` for `long unsigned int`, and `size_t` for `std::size_t`."""
    words = name.rpartition("::")[2].split()
    if not set(words) <= {"unsigned", "signed", "long", "short", "int", "char", "double"}:
        return (
            words[0] if len(words) == 1 and (words[0] in INTEGERS or words[0] in FLOATS) else name
        )
    rest = [word for word in words if word not in ("unsigned", "signed", "int")]
    return " ".join(["unsigned"] * ("unsigned" in words) + rest) or ("int" if words else "")


def vector_of(name: str) -> tuple[str, int] | None:
    """The element and the count of a built-in vector type."""
    if found := _VECTOR.fullmatch(name):
        return found[1].replace("longlong", "long long"), int(found[2])
    listed = _DATA["vectors"].get(name)
    return (listed[0], listed[1]) if listed else None


def built_in_size(name: str) -> int | None:
    element, count = vector_of(name) or (name, 1)
    size = INTEGERS.get(element) or FLOATS.get(element)
    return size * count if size else None


class Types:
    """Infers types. A question may have several answers, or none where the type isn't known."""

    def __init__(self, resolver: Resolver, values: Values) -> None:
        self._resolver = resolver
        self._program = resolver.program
        self._values = values
        self._everywhere = resolver.program.conditions.everywhere
        self._known: dict[tuple[ir.Node, Frame, bool, bool], list[TypeInfo]] = {}
        self._sizes: dict[tuple[Frame, bool], int | None] = {}
        self._depth = 0

    def named(self, node: ir.Node, frame: Frame, merge_callers: bool = False) -> list[TypeInfo]:
        """What a written type stands for."""
        return self._remember(node, frame, merge_callers, True)

    def of(self, node: ir.Node, frame: Frame, merge_callers: bool = False) -> list[TypeInfo]:
        """The type of an expression, or of what a `Decl` declares."""
        return self._remember(node, frame, merge_callers, False)

    def is_arithmetic(self, written: ir.Node, frame: Frame) -> bool:
        found = self.named(written, frame)
        return bool(found) and all(t.name in INTEGERS or t.name in FLOATS for t in found)

    def _remember(
        self, node: ir.Node, frame: Frame, merge_callers: bool, written: bool
    ) -> list[TypeInfo]:
        key = (node, frame, merge_callers, written)
        if key not in self._known:
            if self._depth > _MAX_DEPTH:
                return []
            self._known[key] = []
            self._depth += 1
            try:
                found = (self._named if written else self._of)(node, frame, merge_callers)
                self._known[key] = list(dict.fromkeys(t for t in found if t.mask))[:_MAX_TYPES]
            finally:
                self._depth -= 1
        return self._known[key]

    def _named(self, node: ir.Node, frame: Frame, merge_callers: bool) -> Iterable[TypeInfo]:
        if isinstance(node, ir.Type):
            return _deeper(self.named(node.name, frame, merge_callers), node.pointers)
        if isinstance(node, ir.Decl):
            # A macro that stands for a type is read as a declaration.
            return self.named(node.type, frame, merge_callers)
        if not isinstance(node, ir.Name):
            return []
        if node.id == "decltype" and node.args:
            return self.of(node.args[0], frame, merge_callers)
        meaning = self._resolver.resolve(node, frame)
        found: list[TypeInfo] = []
        for local in meaning.locals:
            if isinstance(local, ir.Alias):
                where = self._program.branch_mask(meaning.frame.symbol, local.at)
                meant = _under(self.named(local.type, meaning.frame, merge_callers), where)
                found += self._optional(meant, meaning.frame.symbol, local.at)
            else:
                for given, scope in self._resolver.arguments(local, meaning.frame, merge_callers):
                    meant = self.named(given, scope, merge_callers)
                    found += self._optional(meant, scope.symbol, given.at)
        name = plain_spelling(node.qualified)
        if not meaning.locals and (not meaning.symbols or built_in_size(name)):
            return [TypeInfo(name, 0, self._everywhere)] if name not in ("auto", "") else []
        for symbol in meaning.symbols[:_MAX_TYPES]:
            where = self._program.compiled(symbol)
            if symbol.kind is Kind.TYPE:
                instance = self._resolver.inside(symbol, node, frame) if node.args else None
                found.append(TypeInfo(symbol.qualified, 0, where, symbol, instance))
            elif symbol.kind in (Kind.ALIAS, Kind.MACRO):
                inner = self._resolver.inside(symbol, node, frame)
                for item in inner.body.code.body.items[:1]:
                    written = item.type if isinstance(item, ir.Alias) else item
                    meant = _under(self.named(written, inner, merge_callers), where)
                    # Only a choice between aliases makes one of them optional.
                    is_choice = len(meaning.symbols) > 1
                    found += self._optional(meant, symbol, symbol.at) if is_choice else meant
        is_alike = len({each.name for each in found}) == 1 and len(meaning.symbols) > 1
        return [each._replace(option="") for each in found] if is_alike else found

    def _optional(self, types: list[TypeInfo], symbol: Symbol, at: int) -> list[TypeInfo]:
        """Notes the build switch that the place where the types are chosen needs."""
        option = self._program.option(symbol, at) if symbol.file.untracked_unit.branches else ""
        return _needing(types, option)

    def _of(self, node: ir.Node, frame: Frame, merge_callers: bool) -> Iterable[TypeInfo]:
        def of(inner: ir.Node) -> list[TypeInfo]:
            return self.of(inner, frame, merge_callers)

        match node:
            case ir.Number():
                return [TypeInfo(_literal_type(node), 0, self._everywhere)]
            case ir.Decl():
                if node.type.name.id == "auto" and node.value:
                    return of(node.value)
                return _deeper(self.named(node.type, frame, merge_callers), len(node.dims))
            case ir.Name():
                return self._of_name(node, frame, merge_callers)
            case ir.Cast():
                return self.named(node.type, frame, merge_callers)
            case ir.Member():
                return self._of_member(node, frame, merge_callers)
            case ir.Index(base=inner) | ir.Unary(op="*", operand=inner):
                return _deeper((t for t in of(inner) if t.pointers), -1)
            case ir.Unary(op="&"):
                return _deeper(of(node.operand), 1)
            case ir.Unary(op="sizeof"):
                return [TypeInfo("size_t", 0, self._everywhere)]
            case (
                ir.Unary(op="!") | ir.Binary(op="<" | ">" | "<=" | ">=" | "==" | "!=" | "&&" | "||")
            ):
                return [TypeInfo("bool", 0, self._everywhere)]
            case ir.Unary(operand=inner) | ir.Assign(target=inner) | ir.Items(items=(inner,)):
                return of(inner)
            case ir.Binary(op="<<" | ">>"):
                return of(node.left)
            case ir.Binary(left=one, right=other) | ir.Choice(then=one, otherwise=other):
                return _promoted(of(one), of(other))
            case ir.Call():
                return self._of_call(node, frame, merge_callers)
        return []

    def _of_name(self, name: ir.Name, frame: Frame, merge_callers: bool) -> Iterable[TypeInfo]:
        meaning = self._resolver.resolve(name, frame)
        scope = meaning.frame
        for local in meaning.locals:
            if isinstance(local, ir.Decl):
                found = self.of(local, scope, merge_callers)
                where = self._program.branch_mask(scope.symbol, local.at)
                yield from _under(found, where if len(meaning.locals) > 1 else self._everywhere)
                for given, outer in (
                    () if found else self._resolver.arguments(local, scope, merge_callers)
                ):
                    yield from self.of(given, outer, merge_callers)
        for symbol in meaning.symbols[:_MAX_TYPES]:
            if symbol.kind in (Kind.CONSTANT, Kind.VARIABLE, Kind.MACRO):
                inner = self._resolver.inside(symbol, name, frame)
                if written := inner.body.declaration or inner.body.value:
                    yield from _under(
                        self.of(written, inner, merge_callers), self._program.compiled(symbol)
                    )

    def _of_member(self, node: ir.Member, frame: Frame, merge_callers: bool) -> Iterable[TypeInfo]:
        if isinstance(node.base, ir.Name) and node.base.id in BUILT_IN_INDICES:
            yield TypeInfo("unsigned", 0, self._everywhere)
            return
        owners = self.of(node.base, frame, merge_callers)
        for owner in owners:
            if vector := vector_of(owner.name):
                yield TypeInfo(vector[0], 0, owner.mask, option=owner.option)
        classes = [t for t in owners if t.symbol] or [
            TypeInfo(kind.qualified, 0, self._everywhere, kind)
            for kind in self._resolver.classes_of_value(node.base, frame)
        ]
        for owner in classes:
            members = self._program.names.members(owner.symbol, node.field) if owner.symbol else ()
            for inner in map(self._resolver.frame, members):
                if declared := inner.body.declaration:
                    own = self._of_instance(declared.type, owner, merge_callers)
                    found = list(_deeper(own, len(declared.dims)))
                    found = found or self.of(declared, inner, merge_callers)
                    yield from _needing(found, owner.option)

    def _of_instance(
        self, written: ir.Type, owner: TypeInfo, merge_callers: bool
    ) -> list[TypeInfo]:
        """A member's type that is a parameter of its class, for the arguments of one object."""
        instance = owner.instance
        if instance is None or written.name.owner or written.name.args:
            return []
        found = [
            each
            for param in instance.body.code.template
            if param.name == written.name.id
            for given, scope in self._resolver.arguments(param, instance)
            for each in self.named(given, scope, merge_callers)
        ]
        return list(_deeper(found, written.pointers))

    def _of_call(self, call: ir.Call, frame: Frame, merge_callers: bool) -> Iterable[TypeInfo]:
        callees = self._resolver.callees(call, frame)[:4] if frame.depth < 6 else []
        for callee in callees:
            inner = self._resolver.enter(callee, call, frame)
            result = inner.body.code.result
            if result and result.name.id != "auto":
                held = call.callee.base if isinstance(call.callee, ir.Member) else call.callee
                is_generic = callee.owner and callee.owner.definition.template
                owners = self.of(held, frame, merge_callers) if is_generic else ()
                found = [
                    each
                    for owner in owners
                    if owner.symbol is callee.owner
                    for each in self._of_instance(result, owner, merge_callers)
                ]
                yield from found or self.named(result, inner, merge_callers)
            elif inner.body.results:
                yield from self.of(inner.body.results[0], inner, merge_callers)
        if not callees:
            made = self.named(call.callee, frame, merge_callers)
            yield from (t for t in made if t.symbol or built_in_size(t.name))

    def size_of(self, node: ir.Node, frame: Frame, merge_callers: bool = False) -> Possible:
        """The bytes in a type, in an expression or in what a `Decl` declares."""
        if isinstance(node, ir.Name):
            meaning = self._resolver.resolve(node, frame)
            for local in meaning.locals[:1]:
                if isinstance(local, ir.Decl) and not self._resolver.is_parameter(
                    local, meaning.frame
                ):
                    return self.size_of(local, meaning.frame, merge_callers)
            for symbol in meaning.symbols[:1]:
                if declared := self._program.body(symbol).declaration:
                    return self.size_of(declared, self._resolver.frame(symbol), merge_callers)
        is_array = isinstance(node, ir.Decl) and bool(node.dims)
        written = node.type if isinstance(node, ir.Decl) and is_array else node
        found = (
            self.named(written, frame, merge_callers)
            if isinstance(written, ir.Name | ir.Type)
            else []
        )
        found = found or self.of(node, frame, merge_callers)
        sizes = merge((self.bytes(t, merge_callers), t.mask) for t in found)
        for dim in node.dims if isinstance(node, ir.Decl) else ():
            counts = self._values.of(dim, frame, merge_callers)
            sizes = merge(
                (binary("*", size, count), one & other)
                for size, one in sizes.items()
                for count, other in counts.items()
            )
        return sizes or {None: self._everywhere}

    def bytes(self, info: TypeInfo, merge_callers: bool = False) -> int | None:
        if info.pointers:
            return _POINTER_BYTES
        if info.symbol is None:
            return built_in_size(info.name)
        key = (info.instance or self._resolver.frame(info.symbol), merge_callers)
        if key not in self._sizes and self._depth <= _MAX_DEPTH:
            self._sizes[key] = None
            self._depth += 1
            try:
                self._sizes[key] = self._class_bytes(*key)
            finally:
                self._depth -= 1
        return self._sizes.get(key)

    def _class_bytes(self, instance: Frame, merge_callers: bool) -> int | None:
        """A class's size: the sum of its fields without padding or, in a union, the largest."""
        kind, site = instance.symbol, instance.site
        words = text_of(kind).split()
        if "enum" in words:
            return INTEGERS["int"]
        if kind.definition.header or (kind.definition.template and not self._is_sole(instance)):
            return None
        sizes: list[int] = []
        for member in self._program.names.all_members(kind):
            if member.kind is Kind.VARIABLE and "static" not in member.definition.header.split():
                resolver = self._resolver
                frame = resolver.enter(member, site, instance) if site else resolver.frame(member)
                declared = frame.body.declaration
                found: list[Value] = (
                    [*self.size_of(declared, frame, merge_callers)] if declared else []
                )
                if len(found) != 1 or not isinstance(found[0], int):
                    return None
                sizes.append(found[0])
        return (max if "union" in words else sum)(sizes) if sizes else None

    def _is_sole(self, instance: Frame) -> bool:
        """Whether a template has arguments, and no specialisation that they might choose."""
        if not isinstance(instance.site, ir.Name) or not instance.caller:
            return False
        rivals = self._resolver.resolve(instance.site, instance.caller).symbols
        return sum(symbol.kind is Kind.TYPE for symbol in rivals) == 1


BUILT_IN_INDICES = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})


def _deeper(found: Iterable[TypeInfo], levels: int) -> list[TypeInfo]:
    return [t._replace(pointers=t.pointers + levels) if levels else t for t in found]


def _under(found: Iterable[TypeInfo], mask: ConfigSet) -> list[TypeInfo]:
    return [t._replace(mask=t.mask & mask) for t in found]


def _needing(found: list[TypeInfo], option: str) -> list[TypeInfo]:
    return [t._replace(option=t.option or option) for t in found] if option else found


def _literal_type(number: ir.Number) -> str:
    text = number.text.lower()
    if isinstance(number.value, float):
        return "float" if "f" in text else "double"
    is_wide = "l" in text[-3:] or (number.value or 0) >= 1 << 32
    is_unsigned = "u" in text[-3:] or (text.startswith("0x") and (number.value or 0) >= 1 << 31)
    if is_wide:
        return "unsigned long long" if is_unsigned else "long long"
    return "unsigned" if is_unsigned else "int"


def _promoted(one: list[TypeInfo], other: list[TypeInfo]) -> list[TypeInfo]:
    """The wider operand's type. If one is unknown, only a pointer or a double is sure to win."""

    def rank(info: TypeInfo) -> tuple[int, int, int]:
        return info.pointers, FLOATS.get(info.name, 0), INTEGERS.get(info.name, 0)

    if not one or not other:
        return [t for t in one or other if t.pointers or t.name == "double"]
    return [max(a, b, key=rank)._replace(mask=a.mask & b.mask) for a in one for b in other]
