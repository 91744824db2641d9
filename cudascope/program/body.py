"""One definition's IR, with its local names resolved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.program.files import Symbol

NodeType = TypeVar("NodeType", bound=ir.Node)
Local = ir.Decl | ir.Alias

_OUT_PARAMETERS: dict[str, list[int]] = grammar("cuda")["out_parameters"]
_LOCALS = (ir.Decl, ir.Alias)
_EXITS = frozenset({"exit", "_exit", "abort", "quick_exit", "terminate"})
_ADDERS = frozenset({"push_back", "emplace_back"})


class Body:
    def __init__(self, symbol: Symbol, code: ir.Code) -> None:
        self.symbol = symbol
        self.code = code
        self._changes: dict[Local, bool] = {}
        self._uses: dict[Local, list[ir.Name]] = {}

    @cached_property
    def nodes(self) -> list[ir.Node]:
        """Every node, parents first, in source order."""
        found: list[ir.Node] = []
        _collect(self.code.roots(), found)
        return found

    @cached_property
    def positions(self) -> dict[ir.Node, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    @cached_property
    def _by_type(self) -> dict[type, list[ir.Node]]:
        table = defaultdict(list)
        for node in self.nodes:
            table[type(node)].append(node)
        return dict(table)

    def all(self, kind: type[NodeType]) -> list[NodeType]:
        return self._by_type.get(kind, [])  # type: ignore[return-value]

    @cached_property
    def parents(self) -> dict[ir.Node, ir.Node]:
        # Most nodes are plain names.
        name = ir.Name
        return {
            child: node
            for node in self.nodes
            if type(node) is not name or node.owner or node.args
            for child in node.children()
            if child is not None
        }

    def ancestors(self, node: ir.Node) -> Iterator[ir.Node]:
        parents = self.parents
        while node in parents:
            node = parents[node]
            yield node

    @property
    def value(self) -> ir.Node | None:
        """What a constant, a variable or an expression macro is defined as."""
        items = self.code.body.items
        if len(items) != 1 or self.symbol.kind is Kind.FUNCTION:
            return None
        return items[0].value if isinstance(items[0], ir.Decl) else items[0]

    @property
    def declaration(self) -> ir.Decl | None:
        """The declaration of a constant, variable or field."""
        is_variable = self.symbol.kind in (Kind.CONSTANT, Kind.VARIABLE)
        nodes = ir.walk(*self.code.roots()) if is_variable else ()
        return next((each for each in nodes if type(each) is ir.Decl), None)

    @cached_property
    def results(self) -> list[ir.Node]:
        """What a function may return, or a function-like macro stands for."""
        if self.symbol.kind is Kind.MACRO:
            return [self.value] if self.value else []
        lambdas = self.all(ir.Lambda)
        return [
            jump.value
            for jump in self.all(ir.Jump)
            if jump.value and not any(each.at < jump.at < each.end for each in lambdas)
        ]

    @cached_property
    def constructions(self) -> dict[ir.Node, ir.Call]:
        """Each `T object(args);` as the call `object.T(args)`, by its arguments."""
        found: dict[ir.Node, ir.Call] = {}
        for decl in self.all(ir.Decl):
            if isinstance(decl.value, ir.Items):
                made = ir.Name(decl.at, decl.end, decl.name)
                method = ir.Member(decl.at, decl.end, made, decl.type.name.id)
                found[decl.value] = ir.Call(decl.at, decl.value.end, method, decl.value.items)
        return found

    def type_made(self, items: ir.Items) -> ir.Type | None:
        """The type that a braced list makes, or of whose objects it is an array."""
        for holder in self.ancestors(items):
            if isinstance(holder, ir.Decl | ir.Cast):
                return holder.type
            if not isinstance(holder, ir.Items):
                return self.code.result if isinstance(holder, ir.Jump) else None
        return None

    @cached_property
    def _locals(self) -> dict[str, list[tuple[Local, int, int]]]:
        """By name: each declaration, and the offsets between which it can be used."""
        table: dict[str, list[tuple[Local, int, int]]] = defaultdict(list)
        whole = (-(1 << 40), 1 << 40)
        for decl in (*self.code.template, *self.code.params):
            table[decl.name].append((decl, *whole))
        if self.symbol.kind in (Kind.FUNCTION, Kind.MACRO):
            for scope in self.all(ir.Block):
                for item in scope.items:
                    if type(item) is ir.Decl:
                        table[item.name].append((item, item.at, scope.end))
                    elif type(item) is ir.Alias:
                        # The right side of `using Pack = Pack<T>::Type` means the outer `Pack`.
                        table[item.name].append((item, max(item.at, item.type.end), scope.end))
            heads: list[tuple[ir.Node, ir.Node | None]] = [
                *((loop, loop.start) for loop in self.all(ir.Loop)),
                *((branch, branch.test) for branch in self.all(ir.If)),
                *((each, param) for each in self.all(ir.Lambda) for param in each.params),
                *((each, member) for each in self.all(ir.Class) for member in each.members),
            ]
            for owner, head in heads:
                for local in head.items if isinstance(head, ir.Block) else (head,):
                    if isinstance(local, _LOCALS):
                        table[local.name].append((local, local.at, owner.end))
        return dict(table)

    def declares(self, name: str) -> bool:
        return name in self._locals

    def visible(self, name: str, at: int) -> tuple[Local, ...]:
        """The local that a name means at an offset; several where `#if` branches declare it."""
        entries = self._locals.get(name)
        if not entries:
            return ()
        live = [entry for entry in entries if entry[1] <= at <= entry[2]]
        if len(live) < 2:
            return (live[0][0],) if live else ()
        innermost = min(end for _, _, end in live)
        return tuple(local for local, _, end in live if end == innermost)

    def binding(self, name: ir.Name) -> tuple[Local, ...]:
        return () if name.owner or name.is_global else self.visible(name.id, name.at)

    @cached_property
    def names(self) -> dict[str, list[ir.Name]]:
        table = defaultdict(list)
        for name in self.all(ir.Name):
            table[name.id].append(name)
        return table

    def named(self, name: str) -> list[ir.Name]:
        return self.names.get(name, [])

    def uses(self, local: Local) -> list[ir.Name]:
        if local not in self._uses:
            self._uses[local] = [n for n in self.named(local.name) if local in self.binding(n)]
        return self._uses[local]

    @cached_property
    def stores(self) -> dict[str, list[ir.Assign]]:
        """Assignments, by the name at the root of their target. An out-parameter is one too."""
        table = defaultdict(list)
        found = list(self.all(ir.Assign))
        for call in self.all(ir.Call):
            name = call.name
            if name in _OUT_PARAMETERS and len(call.args) > _OUT_PARAMETERS[name][1]:
                target, value = (call.args[i] for i in _OUT_PARAMETERS[name])
                found.append(ir.Assign(call.at, call.end, "=", without_address(target), value))
            elif name == "swap" and len(call.args) == 2:
                one, other = map(without_address, call.args)
                found.append(ir.Assign(call.at, call.end, "=", one, other))
                found.append(ir.Assign(call.at, call.end, "=", other, one))
            elif name in _ADDERS and isinstance(call.callee, ir.Member) and call.args:
                slot = ir.Index(call.at, call.end, call.callee.base, call)
                found.append(ir.Assign(call.at, call.end, "=", slot, call.args[0]))
        for store in found:
            if root := root_name(store.target):
                table[root.id].append(store)
        return dict(table)

    def assignments(self, local: Local) -> list[ir.Assign]:
        """The assignments to a local itself, not to what it points at."""
        return [
            store
            for store in self.stores.get(local.name, ())
            if isinstance(store.target, ir.Name) and local in self.binding(store.target)
        ]

    def may_change(self, local: Local) -> bool:
        """Whether the local is assigned to, or lent. Each of its uses asks this."""
        if local not in self._changes:
            self._changes[local] = self.is_lent(local) or bool(self.assignments(local))
        return self._changes[local]

    def is_lent(self, local: Local) -> bool:
        """Whether a local's address is taken, or a reference that can change it is bound to it."""
        return local in self._lent

    @cached_property
    def _lent(self) -> set[Local]:
        references = (d for d in self.all(ir.Decl) if {"&", "const"} & set(d.type.words) == {"&"})
        given = [each.operand for each in self.all(ir.Unary) if each.op == "&"]
        given += (each.value for each in references if each.value)
        return {
            local for name in given if isinstance(name, ir.Name) for local in self.binding(name)
        }

    def may_write(self, name: str) -> bool:
        """Whether a variable or a part of it is assigned to, or has its address taken."""
        lent = (root_name(each) for each in self.all(ir.Unary) if each.op == "&")
        return name in self.stores or any(root and root.id == name for root in lent)

    def is_initialised_member(self, name: ir.Name) -> bool:
        """Whether it names a member in a constructor's list, as the first of `size(size)` does."""
        initialisers = self.code.body.items[: self.code.initialisers]
        return any(isinstance(each, ir.Assign) and each.target is name for each in initialisers)

    def lambdas_called(self, call: ir.Call) -> list[ir.Lambda]:
        """The lambda that a call runs, if it is written in place or is a local's value."""
        callee = call.callee
        holders = self.binding(callee) if isinstance(callee, ir.Name) else ()
        values = (callee, *(each.value for each in holders if isinstance(each, ir.Decl)))
        return [each for each in values if isinstance(each, ir.Lambda)]

    def lambda_arguments(self, param: ir.Decl) -> list[tuple[ir.Node, ir.Call]]:
        """What calls of a local lambda pass for one of its parameters."""
        closure = self.parents.get(param)
        holder = self.parents.get(closure) if closure else None
        if not isinstance(closure, ir.Lambda) or not isinstance(holder, ir.Decl):
            return []
        position = closure.params.index(param)
        calls = (self.parents.get(name) for name in self.uses(holder))
        return [
            (call.args[position], call)
            for call in calls
            if isinstance(call, ir.Call) and call.name == holder.name and position < len(call.args)
        ]


def _collect(nodes: tuple[ir.Node | None, ...], found: list[ir.Node]) -> None:
    """A faster `ir.walk`, which makes use of most nodes being plain names."""
    for node in nodes:
        if node is not None:
            found.append(node)
            if type(node) is not ir.Name or node.owner or node.args:
                _collect(node.children(), found)


def returned_by(closure: ir.Lambda) -> list[ir.Node]:
    return [each.value for each in ir.walk(closure.body) if type(each) is ir.Jump and each.value]


def without_casts(node: ir.Node) -> ir.Node:
    while isinstance(node, ir.Cast):
        node = node.value
    return node


def without_address(node: ir.Node) -> ir.Node:
    """`x` for `(void **)&x`."""
    node = without_casts(node)
    return node.operand if isinstance(node, ir.Unary) and node.op == "&" else node


def root_name(node: ir.Node) -> ir.Name | None:
    """`a` for `a.b[i]` or `*(T *)a`."""
    while True:
        if isinstance(node, ir.Member | ir.Index):
            node = node.base
        elif isinstance(node, ir.Unary):
            node = node.operand
        elif isinstance(node, ir.Cast):
            node = node.value
        else:
            return node if isinstance(node, ir.Name) else None


def is_fatal(statement: ir.Node) -> bool:
    """Whether it throws, or ends the process."""
    if type(statement) is ir.Call:
        return type(statement.callee) is ir.Name and statement.name in _EXITS
    return type(statement) is ir.Unary and statement.op == "throw"
