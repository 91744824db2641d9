"""Buffer identity: which memory a pointer expression may name.

Casts and offsets are stripped, local aliases followed, and field names kept.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudascope.analysis.semantics.frames import Fields, Frame, Part
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.analysis.semantics.stores import field_of, is_too_deep, written_indirectly
from cudascope.analysis.semantics.types import Types
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO, TYPE, VARIABLE
from cudascope.program.body import returned_by, without_casts
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of
from cudascope.program.walks import alternatives

#: Calls from outside the project that give the pointer inside their object or first argument.
_ACCESSOR = re.compile(
    r"data|ptr|pointer|begin$|^(get|at|front|forward|move|addressof)$|ref$|view$", re.I
)
#: What a class such as `Matrix` or `DeviceBuffer` calls the pointer that it wraps.
_ANY_BUFFER = re.compile(
    r"(?:[mpd_]|dev|device|gpu|cuda|raw)*?"
    r"(?:data|ptr|pointer|p|d|gpu|dev|device|buf|buffer|elements|mem|memory|values?|array|storage)"
    r"(?:[d_]|dev|device|gpu|ptr)*",
    re.IGNORECASE,
)
_PLAIN_RESULT = re.compile(r"(?:\b(?:void|bool|int|unsigned|size_t|float|double))$")


class AccessPath(NamedTuple):
    """A local of `frame`, a global, or a class (standing for `this`), and fields within it."""

    root: ir.Decl | Symbol
    frame: Frame | None
    fields: Fields = ()

    def overlaps(self, other: "AccessPath") -> bool:
        """Whether two paths are the same, or one holds the other."""
        if self[:2] != other[:2]:
            return False
        mine, theirs = list(self.fields), list(other.fields)
        while mine and theirs:
            # A constant subscript is compared only with another constant subscript.
            if _is_subscript(mine[0]) != _is_subscript(theirs[0]):
                (mine if _is_subscript(mine[0]) else theirs).pop(0)
            elif mine.pop(0) != theirs.pop(0):
                return False
        return True

    def __str__(self) -> str:
        is_this = isinstance(self.root, Symbol) and self.root.kind is TYPE
        parts = self.fields if is_this and self.fields else (self.root.name, *self.fields)
        # A container's private pointer is not what its users call the buffer.
        private = (at for at, part in enumerate(parts) if at and _is_wrapped(part))
        parts = parts[: next(private, len(parts))]
        return ".".join(parts).replace(".[", "[")


class GlobalOrMember(NamedTuple):
    """A global or a member. `holder` is the object's name, where the member alone says nothing."""

    symbol: Symbol
    holder: str = ""


class Buffers:
    def __init__(self, resolver: Resolver, types: Types) -> None:
        self._resolver = resolver
        self._origins = Origins(resolver)
        self._types = types
        self._names = resolver.program.names
        self._known: dict[tuple[ir.Node, Frame, Fields], list[AccessPath]] = {}
        self._lasting: dict[AccessPath, GlobalOrMember | None] = {}
        self._seen: set[tuple[ir.Node, Frame, Fields]] = set()
        #: Where each local root is declared. A path that a function returns has its caller's frame.
        self.declarers: dict[ir.Decl, Symbol] = {}

    def paths(self, node: ir.Node, frame: Frame, fields: Fields = ()) -> list[AccessPath]:
        """The path as written comes first, then those that it is an alias of."""
        key = (node, frame, fields)
        if key not in self._known:
            self._known[key] = []
            outer, self._seen = self._seen, set()
            found: Iterable[AccessPath]
            if frame.site and frame.symbol.kind is FUNCTION:
                # Work inside a function is done once, and then applied to each call's arguments.
                alone = self.paths(node, self._resolver.frame(frame.symbol), fields)
                found = (each for path in alone for each in self._applied(path, frame))
            else:
                found = self._paths(node, frame, fields)
            self._known[key] = list(dict.fromkeys(found))
            self._seen = outer
        return self._known[key]

    def _applied(self, path: AccessPath, frame: Frame) -> Iterator[AccessPath]:
        """A path inside a function, rewritten in terms of one call's arguments."""
        root, _, fields = path
        if isinstance(root, Symbol):
            yield from self._this(frame, fields) if root.kind is TYPE else (path,)
        elif self._resolver.is_parameter(root, frame):
            for given, caller in self._resolver.arguments(root, frame):
                yield from self.paths(given, caller, fields)
        else:
            yield AccessPath(root, frame, fields)

    def with_escapes(self, paths: list[AccessPath]) -> list[AccessPath]:
        """Adds where a local pointer is then kept: a member, a global, or an out-parameter."""
        found = list(paths)
        for root, frame, fields in paths:
            if isinstance(root, ir.Decl) and frame and not fields:
                for store in frame.body.all(ir.Assign):
                    value = without_casts(store.value)
                    if isinstance(value, ir.Name) and root in frame.body.binding(value):
                        kept = self.paths(store.target, frame)
                        is_local = isinstance(store.target, ir.Name) and frame.body.binding(
                            store.target
                        )
                        found += [] if is_local else kept
        return list(dict.fromkeys(found))

    def lasting(self, path: AccessPath) -> GlobalOrMember | None:
        """The global or the member that a path spells, which other functions can spell too."""
        if path not in self._lasting:
            self._lasting[path] = self._find_lasting(path)
        return self._lasting[path]

    def _find_lasting(self, path: AccessPath) -> GlobalOrMember | None:
        root = path.root
        is_global = isinstance(root, Symbol) and root.kind is not TYPE
        found = GlobalOrMember(root) if isinstance(root, Symbol) and is_global else None
        if not path.fields:
            return found
        if isinstance(root, Symbol):
            owners = self._names.classes([root])
        else:
            assert path.frame
            written = ir.Name(root.end, root.end, root.name)
            owners = tuple(self._resolver.classes_of_value(written, path.frame))
        fields = _named(path.fields)
        for position, field in enumerate(fields):
            members = [m for owner in owners for m in self._names.members(owner, field)]
            if not members or members[0].kind is not VARIABLE:
                break
            # In `sim.device.positions` the last name still tells one buffer from another.
            if all(map(_ANY_BUFFER.fullmatch, fields[position:])) or _is_wrapped(field):
                # `a.data` and `b.data` are one member but two buffers.
                holder = f"{path.frame.symbol.file.path}:{root.name}" if path.frame else root.name
                # So are `inputs[0]->data` and `inputs[1]->data`.
                element = "".join(filter(_is_subscript, path.fields)) if path.frame else ""
                return (
                    found._replace(holder=element) if found else GlobalOrMember(members[0], holder)
                )
            found, owners = GlobalOrMember(members[0]), self._names.classes(members)
        return found

    def _paths(self, node: ir.Node, frame: Frame, fields: Fields) -> list[AccessPath]:
        key, budget = (node, frame, fields), self._resolver.budget
        if key in self._seen or is_too_deep(fields, frame) or not budget.enter(frame.symbol):
            return []
        self._seen.add(key)
        try:
            return list(self._aliases(node, frame, fields))
        finally:
            budget.leave()

    def _aliases(self, node: ir.Node, frame: Frame, fields: Fields) -> Iterator[AccessPath]:
        match node:
            case ir.Name(id="this"):
                yield from self._this(frame, fields)
            case ir.Name():
                yield from self._name(node, frame, fields)
            case ir.Member():
                field = field_of(self._resolver, node, frame)
                yield from self._paths(node.base, frame, (field, *fields))
            case ir.Unary(op="&", operand=ir.Index(base=inner)):
                yield from self._paths(inner, frame, fields)
            case ir.Index(index=ir.Number(value=int(position))):
                yield from self._paths(node.base, frame, (f"[{position}]", *fields))
            case ir.Binary(op="+") if self._is_pointer(node.right, frame):
                yield from self._paths(node.right, frame, fields)
            case ir.Binary(op="+" | "-", left=inner) | ir.Index(base=inner) | ir.Cast(value=inner):
                yield from self._paths(inner, frame, fields)
            case ir.Unary(op="&" | "*" | "...", operand=inner) | ir.Assign(value=inner):
                yield from self._paths(inner, frame, fields)
            case ir.Choice():
                yield from self._paths(node.then, frame, fields)
                yield from self._paths(node.otherwise, frame, fields)
            case ir.Items() if named := _named(fields):
                yield from self._parts(self._origins.steps(Part(node, frame, named)))
            case ir.Items():
                yield from (path for item in node.items for path in self._paths(item, frame, ()))
            case ir.Call():
                yield from self._call(node, frame, fields)

    def _parts(self, parts: Iterable[Part]) -> Iterator[AccessPath]:
        for node, frame, fields in parts:
            if not _is_step(node, frame):
                yield from self._paths(node, frame, tuple(filter(str.isidentifier, fields)))

    def _this(self, frame: Frame, fields: Fields) -> Iterator[AccessPath]:
        site, caller = frame.site, frame.caller
        if caller and isinstance(site, ir.Call) and isinstance(site.callee, ir.Member):
            yield from self.paths(site.callee.base, caller, fields)
        elif caller and (frame.symbol.kind is MACRO or caller.symbol.scope == frame.symbol.scope):
            yield from self._this(caller, fields)
        else:
            yield from (
                AccessPath(kind, None, fields) for kind in self._names.owners(frame.symbol)[:1]
            )

    def _name(self, name: ir.Name, frame: Frame, fields: Fields) -> Iterator[AccessPath]:
        resolver = self._resolver
        meaning = resolver.resolve(name, frame)
        scope = meaning.frame
        for local in meaning.locals:
            is_given = scope.site is not None and resolver.is_parameter(local, scope)
            if isinstance(local, ir.Decl) and not is_given:
                self.declarers[local] = scope.symbol
                yield AccessPath(local, scope, fields)
                given = written_indirectly(resolver, Part(local, scope, _named(fields)))
                # A callee's own local names no buffer here: each call may cut another from a pool.
                yield from (
                    p for p in self._parts(given) if not p.frame or p.frame.depth <= scope.depth
                )
        for symbol in alternatives(frame.symbol, meaning.symbols):
            if symbol.kind is VARIABLE and self._names.is_member(symbol):
                yield from self._this(scope, (symbol.name, *fields))
            elif symbol.kind is VARIABLE:
                yield AccessPath(symbol, None, fields)
        if meaning.locals or any(symbol.kind is MACRO for symbol in meaning.symbols):
            for value, outer in resolver.definitions(name, frame):
                if not _is_step(value, outer):
                    yield from self._paths(value, outer, fields)
        for store in scope.body.stores.get(name.id, ()):
            stored = _fields_of(store.target)
            is_whole = isinstance(store.target, ir.Name) and meaning.locals
            is_match = all(a == b for a, b in zip(stored, _named(fields), strict=False))
            is_alias = store.op == "=" and not is_whole and is_match
            if is_alias and self._may_point(store, scope):
                yield from self._paths(store.value, scope, _named(fields)[len(stored) :])

    def _is_pointer(self, node: ir.Node, frame: Frame) -> bool:
        return isinstance(node, ir.Name) and any(t.pointers for t in self._types.of(node, frame))

    def _may_point(self, store: ir.Assign, frame: Frame) -> bool:
        """Whether a store may keep a pointer. `a[i] = b[i]` joins no buffers if they hold data."""
        if found := self._types.of(store.target, frame):
            return any(each.pointers or each.symbol for each in found)
        is_loaded = isinstance(without_casts(store.value), ir.Index | ir.Binary)
        return isinstance(store.target, ir.Member) or not is_loaded

    def _call(self, call: ir.Call, frame: Frame, fields: Fields) -> Iterator[AccessPath]:
        resolver = self._resolver
        callees = resolver.callees(call, frame)
        for closure in frame.body.lambdas_called(call):
            yield from self._parts(
                Part(each, frame, _named(fields)) for each in returned_by(closure)
            )
        for callee in alternatives(frame.symbol, list(filter(_may_give_pointer, callees))):
            inner = resolver.enter(callee, call, frame)
            for result in inner.body.results:
                found = self.paths(result, inner, fields)
                # An allocator returns a new buffer, even if it is cut from the allocator's own
                # pool.
                is_allocator = "alloc" in callee.name.lower()
                yield from (path for path in found if path.frame is inner or not is_allocator)
        if isinstance(call.callee, ir.Member):
            if not callees and _ACCESSOR.search(call.name):
                yield from self._paths(call.callee.base, frame, ())
        elif not callees:
            is_made = isinstance(call.callee, ir.Name) and resolver.classes(call.callee, frame)
            if is_made and not fields:
                yield from (path for arg in call.args for path in self._paths(arg, frame, ()))
            elif call.args and (is_made or _ACCESSOR.search(call.name) or call.name == ""):
                yield from self._paths(call.args[0], frame, ())


def _may_give_pointer(callee: Symbol) -> bool:
    definition = callee.definition
    result = text_of(callee)[: definition.at - definition.start].rstrip()
    return not _PLAIN_RESULT.search(result[-40:])


def _is_wrapped(field: str) -> bool:
    """Whether a field is a container's private pointer, or the smart pointer that holds that."""
    return field.endswith("_") and bool(_ANY_BUFFER.fullmatch(field))


def _is_subscript(field: str) -> bool:
    return field.startswith("[")


def _named(fields: Fields) -> Fields:
    return tuple(field for field in fields if not _is_subscript(field))


def _is_step(value: ir.Node, frame: Frame) -> bool:
    """Whether a node is `p += n`, or its right side."""
    return any(
        isinstance(each, ir.Assign) and each.op != "="
        for each in (value, frame.body.parents.get(value))
    )


def _fields_of(target: ir.Node) -> Fields:
    fields: list[str] = []
    while isinstance(target, ir.Member | ir.Index):
        fields += [target.field] if isinstance(target, ir.Member) else []
        target = target.base
    return tuple(reversed(fields))
