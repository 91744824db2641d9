"""Where a value comes from: the one backward walk, through variables, fields, calls and macros."""

from collections.abc import Callable, Iterable, Iterator

from cudascope.analysis.semantics import stores
from cudascope.analysis.semantics.frames import ExprInFrame, Fields, Frame, Part
from cudascope.analysis.semantics.resolver import Resolver, is_value
from cudascope.model import ir, limits
from cudascope.model.index import CONSTANT, VARIABLE
from cudascope.program.body import returned_by
from cudascope.program.files import Symbol
from cudascope.program.walks import alternatives, closure

#: The field that stands for the result of calling a value.
RESULT = "()"
_UNKNOWN = ir.Block(0, 0, ())

Through = Callable[[ir.Node, Frame], Iterable[ir.Node] | None]


class Origins:
    """With `merge_callers`, a parameter has the values that all of its callers give it."""

    def __init__(self, resolver: Resolver, merge_callers: bool = False) -> None:
        self._resolver = resolver
        self._merge_callers = merge_callers

    def of(
        self, node: ir.Node, frame: Frame, through: Through | None = None
    ) -> Iterator[ExprInFrame]:
        """The expressions that compute a value: at least one, and an unknown one for what is lost.

        `through` may give the operands to follow in place of an expression, or none to stop there.
        """
        known: dict[Part, list[Part]] = {}
        for part in closure(frame.symbol, [Part(node, frame)], known.__getitem__):
            chosen = through(part.node, part.frame) if through and not part.fields else None
            steps = self.steps(part) if chosen is None else (Part(e, part.frame) for e in chosen)
            known[part] = list(steps)
            if not known[part]:
                yield ExprInFrame(_UNKNOWN if part.fields else part.node, part.frame)
        if all(known.values()) or len(known) > limits.WALK_STEPS:
            yield ExprInFrame(_UNKNOWN, frame)

    def trail(self, node: ir.Node, frame: Frame) -> Iterator[ExprInFrame]:
        """Every expression that a value passes through, nearest first."""
        parts = closure(frame.symbol, [Part(node, frame)], self.steps)
        return (ExprInFrame(*part[:2]) for part in parts if not part.fields)

    def behind(self, *starts: ExprInFrame) -> Iterator[ExprInFrame]:
        """All that some values are computed from, nearest first: operands and arguments too."""

        def steps(part: Part) -> Iterator[Part]:
            node, frame, fields = part
            earlier = list(self.steps(part))
            yield from earlier
            if isinstance(node, ir.Name) and not fields:
                # A whole object, such as a `dim3`, is computed from what its fields are given.
                filled = frame.body.stores.get(node.id, ())
                yield from (Part(s.value, frame) for s in filled if type(s.target) is not ir.Name)
            if not (fields and earlier) and not isinstance(node, ir.Decl | ir.Lambda | ir.Member):
                yield from (Part(each, frame) for each in node.children() if each)

        declared = (
            Part(e, s.frame)
            for s in starts
            if type(s.node) is ir.Decl
            for e in s.node.children()
            if e
        )
        parts = (*(Part(*start) for start in starts), *declared)
        found = closure(starts[0].frame.symbol, parts, steps) if starts else ()
        return (ExprInFrame(*part[:2]) for part in found)

    def of_field(self, node: ir.Node, frame: Frame, field: str) -> list[ExprInFrame]:
        """The expressions that a field of an object is set to."""
        start = Part(node, frame, (field,))
        parts = closure(frame.symbol, [start], lambda e: self.steps(e) if e.fields else ())
        return [ExprInFrame(*part[:2]) for part in parts if not part.fields]

    def steps(self, part: Part) -> Iterator[Part]:
        """One step back."""
        node, frame, fields = part
        if stores.is_too_deep(fields, frame):
            return
        match node:
            case ir.Name():
                yield from self._name(node, frame, fields)
            case ir.Decl():
                yield from self._initial(node, frame, fields)
            case ir.Member():
                yield Part(
                    node.base, frame, (stores.field_of(self._resolver, node, frame), *fields)
                )
            case ir.Index(base=inner) | ir.Unary(op="*", operand=inner):
                yield Part(inner, frame, fields if RESULT in fields[:1] else stores.element(fields))
            case ir.Unary(op="&") if (rest := stores.pointee(fields)) is not None:
                yield Part(node.operand, frame, rest)
            case ir.Cast(value=inner) | ir.Assign(op="=", value=inner) | ir.Type(name=inner):
                yield Part(inner, frame, fields)
            case ir.Choice():
                yield from (Part(each, frame, fields) for each in (node.then, node.otherwise))
            case ir.Items():
                yield from self._items(node, frame, fields)
            case ir.Lambda() if fields[:1] == (RESULT,):
                yield from (Part(each, frame, fields[1:]) for each in returned_by(node))
            case ir.Call():
                yield from self._call(node, frame, fields)

    def _name(self, name: ir.Name, frame: Frame, fields: Fields) -> Iterator[Part]:
        resolver = self._resolver
        if name.id == "this":
            yield from self._this(frame, fields) if fields else ()
            return
        meaning = resolver.resolve(name, frame)
        is_open = self._merge_callers and not frame.site and not meaning.symbols
        if is_open and name.owner and frame.body.binding(name.owner):
            # In `T::value`, each caller chooses the class.
            yield from (Part(name, each, fields) for each in resolver.every_caller(frame.symbol))
        for local in meaning.locals:
            if isinstance(local, ir.Decl):
                use = name if meaning.frame is frame else None
                yield from stores.given_to(resolver, Part(local, meaning.frame, fields), use)
        for symbol in alternatives(frame.symbol, [s for s in meaning.symbols if is_value(s)]):
            if symbol.kind is VARIABLE and resolver.program.names.is_member(symbol):
                yield from self._this(meaning.frame, (symbol.name, *fields))
            else:
                yield from self._global(symbol, resolver.inside(symbol, name, frame), fields)

    def _global(self, symbol: Symbol, frame: Frame, fields: Fields) -> Iterator[Part]:
        if written := frame.body.declaration or frame.body.value:
            yield Part(written, frame, fields)
        if symbol.kind is VARIABLE:
            found = stores.written_anywhere(self._resolver, symbol.name, symbol)
            yield from (each._replace(fields=fields) for each in found)

    def _this(self, frame: Frame, fields: Fields) -> Iterator[Part]:
        resolver, site = self._resolver, frame.site
        if frame.caller and isinstance(site, ir.Call) and isinstance(site.callee, ir.Member):
            yield from stores.written_to_member(frame, fields)
            yield Part(site.callee.base, frame.caller, fields)
            return
        names = resolver.program.names
        for member in (
            m for kind in names.owners(frame.symbol) for m in names.members(kind, fields[0])
        ):
            if member.kind in (VARIABLE, CONSTANT):
                yield from self._global(member, resolver.frame(member), fields[1:])

    def _initial(self, decl: ir.Decl, frame: Frame, fields: Fields) -> Iterator[Part]:
        resolver = self._resolver
        if decl.value and not resolver.is_parameter(decl, frame):
            yield Part(decl.value, frame, fields)
        elif given := resolver.arguments(decl, frame, self._merge_callers):
            yield from (Part(*each, fields) for each in given)
        elif not resolver.is_parameter(decl, frame):
            yield from stores.default_of(resolver, Part(decl, frame, fields))

    def _items(self, items: ir.Items, frame: Frame, fields: Fields) -> Iterator[Part]:
        made = frame.body.type_made(items)
        if stores.has_field(fields) and not getattr(frame.body.parents.get(items), "dims", ()):
            kinds = self._resolver.classes(made.name, frame) if made else ()
            yield from stores.constructed(self._resolver, kinds, items, frame, fields)
        elif (rest := stores.pointee(fields)) is not None:
            yield from (Part(each, frame, rest) for each in items.items)
        elif len(items.items) == 1:
            yield Part(items.items[0], frame, fields)

    def _call(self, call: ir.Call, frame: Frame, fields: Fields) -> Iterator[Part]:
        resolver, callee = self._resolver, call.callee
        entered = resolver.entered(call, frame)
        for inner in entered:
            yield from (Part(each, inner, fields) for each in inner.body.results)
        if entered:
            return
        if isinstance(callee, ir.Lambda) or (
            type(callee) is ir.Name and frame.body.binding(callee)
        ):
            yield Part(callee, frame, (RESULT, *fields))
        if isinstance(callee, ir.Name) and stores.has_field(fields):
            kinds = resolver.classes(callee, frame)
            yield from stores.constructed(resolver, kinds, call, frame, fields)
