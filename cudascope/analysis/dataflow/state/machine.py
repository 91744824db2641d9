"""The interpreter's state: its scopes and variables, over the layers in `flow` and `summaries`."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.arithmetic import Arithmetic
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.values import (
    VOID,
    Function,
    Place,
    Scope,
    Site,
    Type,
    Value,
)
from cudascope.analysis.dataflow.state.definitions import Definitions, Selection
from cudascope.analysis.dataflow.state.flow import Target
from cudascope.analysis.dataflow.state.macro_heads import Trailing, lacks_body
from cudascope.analysis.dataflow.state.summaries import Summaries
from cudascope.model import ir
from cudascope.program.files import Symbol
from cudascope.program.resolve.lookup import Symbols

Result = TypeVar("Result")
Arguments = Mapping[str, tuple[tuple[ir.Node, Scope], ...]]
#: Stands for the name of a class's conversion to a pointer.
TO_POINTER = "pointer"
#: Stands for the name of a class's copy constructor.
COPY = "copy"


class Handlers(NamedTuple):
    """What evaluates each kind of node, and what finds the place of those that can be lvalues."""

    values: Mapping[type, Callable[[Machine, Any], Value]]
    places: Mapping[type, Callable[[Machine, Any], Place | Value]]
    #: Runs a block's statements in the scope around it.
    statements: Callable[[Machine, ir.Node], Value]
    #: Runs one of a constructor's initialisers.
    initialiser: Callable[[Machine, ir.Node], None]
    #: Calls an object's destructor, conversion or operator, as `special_members.call` does.
    special_member: Callable[..., Value | None]
    #: Calls a constructor for a conversion, as `special_members.implicit_object` does.
    implicit_object: Callable[[Machine, Type, Sequence[Value], Site], Value | None]


class DeadlineError(Exception):
    """Ends a call that is followed only for its result, which is then unknown."""


class Machine(Summaries):
    # Without slots, CPython takes the slow way to each method of an object with over 30 attributes.
    __slots__ = (
        "_codes", "_definitions", "_implicit_object", "_initialiser", "_places", "_selected",
        "_special_member", "_statements", "_values", "active", "block", "block_key", "called",
        "converting", "deadline", "declared", "facts", "given_up", "has_destructors",
        "launch_wrappers", "math", "names", "program", "scope", "skipped", "statement", "syntax",
        "targets", "template_steps", "temporaries", "trailing", "uncalled", "unresolved", "wide",
    )  # fmt: skip

    scope: Scope
    block: tuple[Value, ...]
    #: What tells the block from others, for the keys of summaries.
    block_key: Hashable

    def __init__(
        self,
        definitions: Definitions,
        handlers: Handlers,
        skipped: Container[ir.Node],
        active: Container[Symbol],
    ) -> None:
        super().__init__()
        self.skipped = skipped
        self.active = active
        #: The steps of a run after which no template is entered.
        self.template_steps: float = inf
        self._definitions = definitions
        self.program = program = definitions.program
        self.names = program.names
        self.wide = definitions.wide
        self.syntax = definitions.syntax
        #: The launch functions that the config names, as in grammars/cuda.toml.
        self.launch_wrappers = {
            w.name.rpartition("::")[2]: {"kernel": str(w.kernel), "arguments": f"{w.arguments}..."}
            for w in program.settings.launch_wrappers
        }
        self.math = Arithmetic()
        self._values, self._places, self._statements, self._initialiser = handlers[:4]
        self._special_member, self._implicit_object = handlers[4:]
        #: Whether a local has been declared whose class has a destructor.
        self.has_destructors = False
        self._codes: dict[Symbol, ir.Code] = {}
        #: For what is worked out from the program, and so must be recorded as this query's read.
        self.facts: dict[Hashable, Any] = {}
        #: The functions that ran past their deadline.
        self.given_up: set[Symbol] = set()
        self.start(0)

    def start(self, config: int) -> None:
        """Begins a run for the configuration of one bit."""
        conditions = self.program.conditions
        self.is_host = bool(config & conditions.host)
        self.begin(config, conditions.host if self.is_host else conditions.device)
        self.deadline = inf
        self.unresolved: list[Value] = []
        self.statement: ir.Node | None = None
        #: The objects to destroy, each after its statement.
        self.temporaries: list[tuple[ir.Node | None, Value, Site]] = []
        self.trailing: Trailing | None = None
        self.targets: dict[str, Target] = {}
        #: Each name that a block declared, with what it hid.
        self.declared: list[tuple[str, Place | None]] = []
        #: The classes whose implicit construction is under way.
        self.converting: set[Hashable] = set()
        self.uncalled: dict[Function, None] = {}
        #: The scopes of the lambdas that were called, in any function.
        self.called: set[Scope] = set()
        self._selected: dict[Symbols, Selection] = {}

    def evaluate(self, node: ir.Node) -> Value:
        self.steps += 1
        return self._values[type(node)](self, node)

    def locate(self, node: ir.Node) -> Place | Value:
        """The place of an lvalue, or else the value."""
        self.steps += 1
        return (self._places.get(type(node)) or self._values[type(node)])(self, node)

    def initialise(self, node: ir.Node) -> None:
        self._initialiser(self, node)

    def special_member(
        self, name: str, owner: Place | Value, site: Site, *given: Value
    ) -> Value | None:
        return self._special_member(self, name, owner, site, *given)

    def implicit_object(self, type: Type, given: Sequence[Value], site: Site) -> Value | None:
        return self._implicit_object(self, type, given, site)

    def as_number(self, value: Value, site: Site) -> Value:
        """What an object converts to, if its class has a conversion to an integer."""
        return self._special_member(self, "", value, site) or value

    def destroy(self, count: int) -> None:
        """Runs the destructors of the function's locals, but for the first `count`."""
        for name, _ in reversed(self.declared[count:]):
            place = self.scope.variables.get(name)
            if name[:1] == "~" and place and place.declared_at and not self.path.dead:
                self.special_member("~", place, place.declared_at)

    def run_apart(self, node: ir.Node) -> None:
        """Runs a declaration that belongs to no block of the current function."""
        outer, self.declared = self.declared, []
        self.evaluate(node)
        self.declared = outer

    def macro_scope(self, macro: Symbol, arguments: Arguments) -> Scope:
        return replace(self.scope, symbol=macro, arguments=arguments, outer=self.scope)

    def expand(self, macro: Symbol, arguments: Arguments) -> Value:
        if not self.has_budget():
            return VOID
        self.entered.add(macro)
        self.calls.append(macro)
        scope, body = self.macro_scope(macro, arguments), self.code(macro).body
        if self.trailing and lacks_body(macro, body):
            self.trailing.is_taken = True
        value = self.within(scope, self._statements, self, body)
        self.calls.pop()
        return value

    def spread(self, nodes: Sequence[ir.Node]) -> list[tuple[ir.Node, Scope]]:
        """Arguments with their scopes, where a macro's parameter gives way to what it was given."""
        scope = self.scope
        if not scope.arguments:
            return [(node, scope) for node in nodes]
        found: list[tuple[ir.Node, Scope]] = []
        for node in nodes:
            is_plain = type(node) is ir.Name and not node.args and not node.owner
            given = scope.arguments.get(node.id.lstrip("#")) if is_plain else None  # type: ignore[union-attr]
            found += [(node, scope)] if given is None else given
        return found

    def built_in_macro(self, name: str) -> int | None:
        """The value that this configuration's compiler gives a macro."""
        compilers = self.program.conditions.compilers
        values = [c.macro(name, bool(side)).value for c in compilers for side in (0, 1)]
        own = values[self.config.bit_length() - 1]
        self.holds(sum(1 << bit for bit, value in enumerate(values) if value == own))
        return own

    def within(self, scope: Scope, action: Callable[..., Result], *arguments: Any) -> Result:
        outer, self.scope = self.scope, scope
        result = action(*arguments)
        self.scope = outer
        return result

    def site(self, node: ir.Node) -> Site:
        return Site(self.scope.symbol, node)

    def statement_site(self, node: ir.Loop | ir.If) -> Site:
        """A loop or a branch whose head is a macro stands where that is used."""
        trailing = self.trailing
        if trailing is None or not lacks_body(self.scope.symbol, node):
            return Site(self.scope.symbol, node)
        use, body = trailing.use, trailing.statement
        moved = (
            ir.Loop(use.at, body.end, None, use, None, body, node.keyword)
            if isinstance(node, ir.Loop)
            else ir.If(use.at, body.end, use, body, None, node.keyword)
        )
        return Site(trailing.scope.symbol, self.syntax.setdefault((node, use), moved))

    def code(self, symbol: Symbol) -> ir.Code:
        code = self._codes.get(symbol)
        if code is None:
            code = self._codes[symbol] = self.program.body(symbol).code
        return code

    def lookup(self, name: str, user: Symbol) -> Symbols:
        """The definitions that a name can mean, in any configuration."""
        meanings = self._definitions.meanings
        found = meanings.get((name, user))
        if found is None:
            found = meanings[name, user] = self.names.lookup(name, user)
        return found

    def compiled(self, symbols: Symbols) -> Symbols:
        """Those of a name's definitions that this configuration compiles."""
        found = self._selected.get(symbols)
        if found is None:
            found = self._selected[symbols] = self._definitions.select(symbols, self.config)
        self.configs &= found.agreeing
        return found.symbols

    def word(self, spelling: str, scope: Scope | None = None) -> str:
        """An identifier, after a macro's arguments are put in and pasted."""
        scope = scope or self.scope
        if not scope.arguments:
            return spelling
        if "#" in spelling:
            pasted = "".join(self.word(part, scope) for part in spelling.split("##"))
            self.program.note_pasted(pasted)
            return pasted
        for node, outer in scope.arguments.get(spelling, ())[:1]:
            if type(node) is ir.Name and not node.owner:
                return self.word(node.id, outer)
            if type(node) is ir.Number:
                return node.text
        return spelling

    def declare(self, name: str, place: Place) -> None:
        variables = self.scope.variables
        self.declared.append((name, variables.get(name)))
        variables[name] = place

    def forget(self, count: int) -> None:
        """Ends the scope of all but the first `count` declarations."""
        variables, declared = self.scope.variables, self.declared
        while len(declared) > count:
            name, hidden = declared.pop()
            if hidden is None:
                variables.pop(name, None)
            else:
                variables[name] = hidden

    def either(
        self,
        site: Site,
        action: Callable[..., Value],
        choices: Sequence[object],
        *given: object,
        flags: int = 0,
    ) -> Value:
        """Joins what several overloads or definitions do, since which one applies isn't known.

        `action` gets this machine, one of the choices and what else is given. `flags` are those
        of the pointer that chooses.
        """
        if len(choices) == 1:
            return action(self, choices[0], *given)
        mark, exits = self.mark(), []
        for number, choice in enumerate(choices):
            self.path = mark.path.under(self.alternative(site, site, number, flags))
            exits.append(self.exit(mark, action(self, choice, *given)))
            self.rewind(mark)
        return self.merge(mark, exits)

    def alternative(self, site: Site, group: Hashable, number: int, flags: int = 0) -> Guard:
        """A guard for one of a group of alternatives. The first excludes the others."""
        term = self.math.term("alternative", (), flags, group)
        return Guard(site, Value(VOID.type, {term: 1}, 0, 0, 1, flags), number == 0)
