"""Lowers Python's statements to the IR."""

import re
from collections.abc import Iterable, Sequence

import libcst as cst

from cudascope.frontend.python.constants import Constants, operator
from cudascope.frontend.python.definitions import named_type
from cudascope.frontend.python.expressions import Expressions
from cudascope.frontend.python.script import Scope, Script
from cudascope.frontend.python.syntax import last_name
from cudascope.model import ir


class Statements(Expressions):
    """Python's locals last for the whole function, and the IR's for a block."""

    def __init__(self, script: Script, constants: Constants, scope: Scope) -> None:
        super().__init__(script, constants, scope)
        self.declared: set[str] = set()
        #: Statements that the one being lowered needs before it.
        self.before: list[ir.Node] = []
        self._hoisted: list[ir.Node] = []
        self.extent = self._block = (0, 0)

    def function(self, node: cst.FunctionDef) -> ir.Code:
        given = node.params
        params = (*given.posonly_params, *given.params, *given.kwonly_params)
        skipped = bool(self.scope.owner and params and params[0].name.value in ("self", "cls"))
        self.declared.update(param.name.value for param in params)
        self.extent = self.script.span(node.body)
        decls = tuple(self.parameter(param, i) for i, param in enumerate(params[skipped:]))
        return ir.Code(self.whole(node.body.body, self.extent), decls)

    def parameter(self, param: cst.Param, position: int) -> ir.Decl:
        at, end = self.script.span(param.name)
        default = self.lower(param.default) if param.default else None
        return ir.Decl(at, end, param.name.value, named_type("auto", at), (), default)

    def whole(self, statements: Sequence[cst.CSTNode], extent: tuple[int, int]) -> ir.Block:
        self.extent = extent
        items = self._items(statements, extent)
        return ir.Block(*extent, (*self._hoisted, *items))

    def occurs(self, pattern: str, at: int, end: int) -> bool:
        return bool(re.search(pattern, self.script.lexed.masked[at:end]))

    def block(self, node: cst.BaseSuite) -> ir.Block:
        span, declared = self.script.span(node), set(self.declared)
        items = self._items(node.body, span)
        self.declared = declared | {
            each.name for each in self._hoisted if isinstance(each, ir.Decl)
        }
        return ir.Block(*span, tuple(items))

    def _items(self, statements: Iterable[cst.CSTNode], span: tuple[int, int]) -> list[ir.Node]:
        items: list[ir.Node] = []
        outer = self._block, self.before
        for line in statements:
            for statement in line.body if isinstance(line, cst.SimpleStatementLine) else (line,):
                self._block, self.before = span, []
                made = self.statement(statement)
                items += (*self.before, *made)
        self._block, self.before = outer
        return items

    def statement(self, node: cst.CSTNode) -> Sequence[ir.Node]:
        at, end = self.script.span(node)
        match node:
            case cst.Expr():
                return () if isinstance(node.value, cst.BaseString) else [self.lower(node.value)]
            case cst.Assign():
                return self.assign(node.targets[0].target, node.value)
            case cst.AnnAssign() if node.value:
                return self.assign(node.target, node.value)
            case cst.AugAssign():
                op = (operator(node.operator) or "*") + "="
                return [ir.Assign(at, end, op, self.lower(node.target), self.lower(node.value))]
            case cst.Return():
                return [ir.Jump(at, end, "return", self.lower(node.value) if node.value else None)]
            case cst.Break() | cst.Continue():
                return [ir.Jump(at, end, type(node).__name__.lower())]
            case cst.If():
                test, then = self.lower(node.test), self.block(node.body)
                rest = self.statement(node.orelse) if node.orelse else ()
                return [ir.If(at, end, test, then, rest[0] if rest else None)]
            case cst.While():
                test = self.lower(node.test)
                return [ir.Loop(at, end, None, test, None, self.block(node.body), "while")]
            case cst.For():
                return [self._loop(node)]
            case cst.Else() | cst.Finally() | cst.ExceptHandler():
                return [self.block(node.body)]
            case cst.With():
                return [*self.each(item.item for item in node.items), self.block(node.body)]
            case cst.Try():
                clauses = filter(None, (*node.handlers, node.orelse, node.finalbody))
                return [self.block(node.body), *(self.block(each.body) for each in clauses)]
        return ()

    def assign(self, target: cst.BaseExpression, value: cst.BaseExpression) -> Sequence[ir.Node]:
        if isinstance(target, cst.Name) and self.is_constant(target):
            return ()
        if isinstance(target, cst.Tuple) and isinstance(value, cst.Tuple):
            pairs = zip(target.elements, value.elements, strict=False)
            return [made for one, other in pairs for made in self.assign(one.value, other.value)]
        lowered = self.lower(value)
        if not isinstance(target, cst.Tuple):
            return [self.store(target, lowered)]
        parts = lowered.items if isinstance(lowered, ir.Items) else (lowered,)
        return [
            self.store(element.value, parts[position] if position < len(parts) else None)
            for position, element in enumerate(target.elements)
        ]

    def store(
        self,
        target: cst.BaseExpression,
        value: ir.Node | None,
        made: ir.Type | None = None,
        dims: tuple[ir.Node, ...] = (),
    ) -> ir.Node:
        """The first store to a name declares it: in place, unless it is used after its block."""
        at, end = self.script.span(target)
        if isinstance(target, cst.Name) and (target.value not in self.declared or made):
            name = target.value
            self.declared.add(name)
            is_read_later = self._is_read(name, self._block[1], self.extent[1])
            if made or not is_read_later:
                return ir.Decl(at, end, name, made or named_type("auto", at), dims, value)
            start = self.extent[0]
            self._hoisted.append(ir.Decl(start, start, name, named_type("auto", start)))
        value = value or ir.Items(end, end, ())
        return ir.Assign(at, max(value.end, end), "=", self.lower(target), value)

    def _is_read(self, name: str, at: int, end: int) -> bool:
        return at < end and self.occurs(rf"(?<![\w.]){re.escape(name)}\b", at, end)

    def _loop(self, node: cst.For) -> ir.Loop:
        at, end = self.script.span(node)
        here, name = self.script.span(node.target), last_name(node.target)
        first, op, limit, step = self._progression(node.iter)
        start = ir.Decl(*here, name, named_type("auto", here[0]), (), first)
        outer = set(self.declared)
        self.declared.add(name)
        body = self.block(node.body)
        self.declared -= {name} - outer
        if not limit or not step:
            return ir.Loop(at, end, start, None, None, body)
        test = ir.Binary(here[0], limit.end, op, ir.Name(*here, name), limit)
        update = ir.Assign(here[0], step[1].end, step[0], ir.Name(*here, name), step[1])
        return ir.Loop(at, end, start, test, update, body)

    def _progression(
        self, over: cst.BaseExpression
    ) -> tuple[ir.Node, str, ir.Node | None, tuple[str, ir.Node] | None]:
        """A loop's first value, its test against a limit, and its step."""
        at, end = self.script.span(over)

        def number(value: int) -> ir.Number:
            return ir.Number(at, end, str(value), value)

        if isinstance(over, cst.Call) and last_name(over.func) == "range" and over.args:
            args = self.each(over.args)
            first, limit = args[:2] if len(args) > 1 else (number(0), args[0])
            step = args[2] if len(args) > 2 else number(1)
            if isinstance(step, ir.Unary) and step.op == "-":
                return first, ">", limit, ("-=", step.operand)
            return first, "<", limit, ("+=", step)
        if isinstance(over, cst.Tuple | cst.List) and len(over.elements) > 2:
            values = [self.constants.value(each.value, self.scope) for each in over.elements]
            halving = [1 << bit for bit in reversed(range(min(len(values), 64)))]
            if values == halving:
                return self.lower(over.elements[0]), ">", number(0), ("/=", number(2))
            if values == halving[::-1]:
                return number(1), "<=", self.lower(over.elements[-1]), ("*=", number(2))
        return ir.Index(at, end, self.lower(over), ir.Items(end, end, ())), "", None, None
