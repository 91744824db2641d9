"""The types of names and expressions, through typedefs, macros, fields and template arguments."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from cudascope.analysis.semantics.built_in_types import (
    BUILT_IN_INDICES,
    FLOATS,
    GROUP_MAKERS,
    INTEGERS,
    built_in_size,
    literal_type,
    plain_spelling,
    vector_of,
)
from cudascope.analysis.semantics.constants import Possible, Values, merge
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.analysis.semantics.stores import fields_of
from cudascope.analysis.semantics.traits import Traits
from cudascope.analysis.semantics.type_info import (
    TypeInfo,
    deeper,
    is_container,
    needing,
    promoted,
    under,
)
from cudascope.model import ir
from cudascope.model.arithmetic import Value, binary
from cudascope.model.index import Kind
from cudascope.program.body import returned_by
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of
from cudascope.program.walks import alternatives

_POINTER_BYTES = 8


class Types:
    """Infers types. A question may have several answers, or none where the type isn't known."""

    def __init__(self, resolver: Resolver, values: Values) -> None:
        self._resolver = resolver
        self._program = resolver.program
        self._values = values
        self.traits = Traits(resolver, values)
        self._everywhere = resolver.program.conditions.everywhere
        self._known: dict[tuple[ir.Node, Frame, bool, bool], list[TypeInfo]] = {}
        self._sizes: dict[tuple[Frame, bool], int | None] = {}
        self._budget = resolver.budget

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
            if not self._budget.enter(frame.symbol):
                return []
            self._known[key] = []
            try:
                found = (self._named if written else self._of)(node, frame, merge_callers)
                distinct = list(dict.fromkeys(t for t in found if t.mask))
                self._known[key] = list(alternatives(frame.symbol, distinct))
            finally:
                self._budget.leave()
        return self._known[key]

    def _named(self, node: ir.Node, frame: Frame, merge_callers: bool) -> Iterable[TypeInfo]:
        if isinstance(node, ir.Type):
            return deeper(self.named(node.name, frame, merge_callers), node.pointers)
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
                meant = under(self.named(local.type, meaning.frame, merge_callers), where)
                found += self._optional(meant, meaning.frame.symbol, local.at)
            else:
                found += self._given(local, meaning.frame, merge_callers)
        if chosen := list(self.traits.aliases(node, frame, merge_callers)):
            return (t for inner in chosen for t in self._aliased(inner, merge_callers))
        name = plain_spelling(node.qualified)
        if not meaning.locals and (not meaning.symbols or built_in_size(name)):
            if picked := self.traits.conditional(node, frame, merge_callers):
                return (t for e, m in picked for t in under(self.named(e, frame, merge_callers), m))
            arguments = tuple(ExprInFrame(arg, frame) for arg in node.args)
            made = TypeInfo(name, 0, self._everywhere, arguments=arguments)
            return [made] if name not in ("auto", "") else []
        for symbol in alternatives(frame.symbol, meaning.symbols):
            if symbol.kind is Kind.TYPE:
                where = self._program.compiled(symbol)
                instance = self._resolver.inside(symbol, node, frame) if node.args else None
                found.append(TypeInfo(symbol.qualified, 0, where, symbol, instance))
            elif symbol.kind in (Kind.ALIAS, Kind.MACRO):
                meant = self._aliased(self._resolver.inside(symbol, node, frame), merge_callers)
                # Only a choice between aliases makes one of them optional.
                is_choice = len(meaning.symbols) > 1
                found += self._optional(meant, symbol, symbol.at) if is_choice else meant
        is_alike = len({each.name for each in found}) == 1 and len(meaning.symbols) > 1
        return [each._replace(option="") for each in found] if is_alike else found

    def _optional(self, types: list[TypeInfo], symbol: Symbol, at: int) -> list[TypeInfo]:
        """Notes the build switch that the place where the types are chosen needs."""
        option = self._program.option(symbol, at) if symbol.file.untracked_unit.branches else ""
        return needing(types, option)

    def _aliased(self, alias: Frame, merge_callers: bool) -> list[TypeInfo]:
        """What an alias or a macro stands for."""
        items = alias.body.code.body.items[:1]
        written = (each.type if isinstance(each, ir.Alias) else each for each in items)
        found = (t for each in written for t in self.named(each, alias, merge_callers))
        return under(found, self._program.compiled(alias.symbol))

    def _given(self, param: ir.Decl, frame: Frame, merge_callers: bool) -> Iterator[TypeInfo]:
        """What a template's parameter is given, or else is deduced to be from the arguments."""
        resolver = self._resolver
        is_open = merge_callers and not frame.site and resolver.is_parameter(param, frame)
        for each in (resolver.every_caller(frame.symbol) if is_open else ()) or [frame]:
            written = resolver.arguments(param, each, merge_callers)
            for given, scope in written:
                meant = self.named(given, scope, merge_callers)
                yield from self._optional(meant, scope.symbol, given.at)
            typed = (p for p in each.body.code.params if p.type.name.qualified == param.name)
            for other in () if written or self._is_ambiguous(each) else islice(typed, 1):
                levels = other.type.pointers + len(other.dims)
                for given, scope in resolver.arguments(other, each):
                    found = (
                        t for t in self.of(given, scope, merge_callers) if t.pointers >= levels
                    )
                    yield from self._optional(deeper(found, -levels), scope.symbol, given.at)

    def _is_ambiguous(self, entered: Frame) -> bool:
        """Whether the call may mean another overload, whose parameters are in other places."""
        site, caller = entered.site, entered.caller
        if caller is None or not isinstance(site, ir.Call | ir.Launch):
            return False
        return sum(each.kind is Kind.FUNCTION for each in self._resolver.callees(site, caller)) > 1

    def _of(self, node: ir.Node, frame: Frame, merge_callers: bool) -> Iterable[TypeInfo]:
        def of(inner: ir.Node) -> list[TypeInfo]:
            return self.of(inner, frame, merge_callers)

        match node:
            case ir.Number():
                return [TypeInfo(literal_type(node), 0, self._everywhere)]
            case ir.Decl():
                if node.type.name.id == "auto" and node.value:
                    return of(node.value)
                return deeper(self.named(node.type, frame, merge_callers), len(node.dims))
            case ir.Name():
                return self._of_name(node, frame, merge_callers)
            case ir.Cast():
                return self.named(node.type, frame, merge_callers)
            case ir.Member():
                return self._of_member(node, frame, merge_callers)
            case ir.Index(base=inner) | ir.Unary(op="*", operand=inner):
                held = (t.arguments[0] for t in of(inner) if is_container(t))
                items = [t for each in held for t in self.named(*each, merge_callers)]
                return items + deeper((t for t in of(inner) if t.pointers), -1)
            case ir.Unary(op="&"):
                return deeper(of(node.operand), 1)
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
                return promoted(of(one), of(other))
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
                yield from under(found, where if len(meaning.locals) > 1 else self._everywhere)
                for given, outer in (
                    () if found else self._resolver.arguments(local, scope, merge_callers)
                ):
                    yield from self.of(given, outer, merge_callers)
        for symbol in alternatives(frame.symbol, meaning.symbols):
            if symbol.kind in (Kind.CONSTANT, Kind.VARIABLE, Kind.MACRO):
                inner = self._resolver.inside(symbol, name, frame)
                if written := inner.body.declaration or inner.body.value:
                    yield from under(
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
                    found = list(deeper(own, len(declared.dims)))
                    found = found or self.of(declared, inner, merge_callers)
                    yield from needing(found, owner.option)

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
        return list(deeper(found, written.pointers))

    def _of_call(self, call: ir.Call, frame: Frame, merge_callers: bool) -> Iterable[TypeInfo]:
        for closure in frame.body.lambdas_called(call):
            if closure.result:
                yield from self.named(closure.result, frame, merge_callers)
            for value in () if closure.result else returned_by(closure)[:1]:
                yield from self.of(value, frame, merge_callers)
        is_known = _has_plain_result(self._resolver.callees(call, frame))
        for inner in self._resolver.entered(call, frame) if is_known else ():
            callee, result = inner.symbol, inner.body.code.result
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
        if not self._resolver.callees(call, frame):
            made = self.named(call.callee, frame, merge_callers)
            yield from (t for t in made if t.symbol or built_in_size(t.name) or _is_made(t))
            if group := GROUP_MAKERS.get(call.name):
                yield TypeInfo(f"cooperative_groups::{group}", 0, self._everywhere)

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
        if key not in self._sizes and self._budget.enter(info.symbol):
            self._sizes[key] = None
            try:
                self._sizes[key] = self._class_bytes(*key)
            finally:
                self._budget.leave()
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
        for member in fields_of(resolver := self._resolver, kind):
            frame = resolver.enter(member, site, instance) if site else resolver.frame(member)
            declared = frame.body.declaration
            found: list[Value] = [*self.size_of(declared, frame, merge_callers)] if declared else []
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


def _has_plain_result(overloads: Sequence[Symbol]) -> bool:
    """Overloads are not told apart by type, so the result is unknown if several deduce theirs."""
    headers = (each.definition.header.split() for each in overloads if each.kind is Kind.FUNCTION)
    return sum("auto" in words for words in headers) < 2


def _is_made(info: TypeInfo) -> bool:
    """Whether a library's template that is called is known to be a class, and no function."""
    return is_container(info) or info.name.endswith("::atomic_ref")
