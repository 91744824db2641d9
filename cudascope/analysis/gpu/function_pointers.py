"""Finds the declarations of pointers to functions, and the expressions that read one."""

from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.text_filters import pointer_declarers
from cudascope.model import ir
from cudascope.model.index import ALIAS, CONSTANT, VARIABLE
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.program.walks import closure
from cudascope.program.word_index import BY_PLACE

_DATA = (ALIAS, VARIABLE, CONSTANT)


class FunctionPointers:
    def __init__(self, context: KernelContext) -> None:
        self._program = context.program
        self._resolver = context.resolver
        self._declarers = list(pointer_declarers(context))
        starts = [each for each in self._declarers if each.kind in _DATA]
        #: The aliases of a function pointer, and the globals and fields that hold one.
        self._pointers = set(closure(starts[0], starts, self._declared_with) if starts else ())

    def users(self) -> list[Symbol]:
        """The definitions that may call through a pointer."""
        named = self._program.mentions.among({each.name for each in self._pointers})
        return sorted(named.union(self._declarers), key=BY_PLACE)

    def read_by(self, callee: ir.Node, frame: Frame) -> Location | None:
        """The declaration of the function pointer that an expression reads, if it reads one."""
        values = closure(frame.symbol, [ExprInFrame(callee, frame)], self._taken_from)
        return next((place for value in values for place in self._declarations(*value)), None)

    def _declared_with(self, alias: Symbol) -> Iterator[Symbol]:
        for user in self._program.mentions.of([alias.name]) if alias.kind is ALIAS else ():
            if user.kind in _DATA:
                frame = self._resolver.frame(user)
                items = frame.body.code.body.items
                names = (i.type.name for i in items if isinstance(i, ir.Decl | ir.Alias))
                if any(alias in self._resolver.resolve(name, frame).symbols for name in names):
                    yield user

    def _taken_from(self, value: ExprInFrame) -> Iterator[ExprInFrame]:
        match value.node:
            case ir.Unary(op="*", operand=inner) | ir.Index(base=inner):
                yield ExprInFrame(inner, value.frame)
            case ir.Name() as name:
                for local, scope in self._variables(name, value.frame):
                    if local.type.name.id == "auto" and local.value:
                        yield ExprInFrame(local.value, scope)

    def _declarations(self, node: ir.Node, frame: Frame) -> Iterator[Location]:
        symbols: list[Symbol] = []
        match node:
            case ir.Cast() if self._is_pointer(node.type, frame):
                yield frame.symbol.locate(node.type.at, node.type.end)
            case ir.Member(field=field):
                owners = self._resolver.classes_of_value(node.base, frame)
                symbols = [m for kind in owners for m in self._program.names.members(kind, field)]
            case ir.Name():
                symbols = list(self._resolver.resolve(node, frame).symbols)
                for local, scope in self._variables(node, frame):
                    if self._is_pointer(local.type, scope):
                        yield scope.symbol.locate(local.at, local.end)
        held = (each for each in symbols if each in self._pointers and each.kind is not ALIAS)
        yield from (each.location for each in held if "constexpr" not in each.definition.header)

    def _variables(self, name: ir.Name, frame: Frame) -> Iterator[tuple[ir.Decl, Frame]]:
        """The locals that a name means, but for those that are known while compiling."""
        scope, locals_, _ = self._resolver.resolve(name, frame)
        for local in locals_:
            is_fixed = local in scope.body.code.template or "constexpr" in local.type.words
            if isinstance(local, ir.Decl) and not is_fixed:
                yield local, scope

    def _is_pointer(self, written: ir.Type, frame: Frame) -> bool:
        if "()" in written.words or written.name.qualified == "nvstd::function":
            return True
        meaning = self._resolver.resolve(written.name, frame)
        is_local = any(isinstance(a, ir.Alias) and "()" in a.type.words for a in meaning.locals)
        return is_local or not self._pointers.isdisjoint(meaning.symbols)
