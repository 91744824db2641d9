"""The interpreter's state: variables, the path condition, summaries and the budget.

A run follows one configuration. It notes which others agree with every choice that it makes, and
holds for them too, so code without an `#if` is evaluated once.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from cudascope.analysis.dataflow import lattice
from cudascope.analysis.dataflow.arithmetic import Arithmetic
from cudascope.analysis.dataflow.clamps import clamped
from cudascope.analysis.dataflow.definitions import Definitions, Selection, Symbols
from cudascope.analysis.dataflow.events import Event
from cudascope.analysis.dataflow.paths import Guard, Path
from cudascope.analysis.dataflow.values import (
    VOID,
    Cell,
    Function,
    Place,
    Scope,
    Site,
    Value,
    next_serial,
)
from cudascope.model import ir, limits
from cudascope.program.files import Symbol

Result = TypeVar("Result")
Arguments = Mapping[str, tuple[tuple[ir.Node, Scope], ...]]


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


class DeadlineError(Exception):
    """Ends a call that is followed only for its result, which is then unknown."""


class Mark(Struct):
    """A point that control flow forks from."""

    writes: int
    serial: int
    path: Path


class Exit(Struct):
    """One way to the end of a statement, with the variables that changed since the fork."""

    changes: dict[Cell, Value]
    path: Path
    value: Value = field(default_factory=lambda: VOID)


class Target(Struct):
    """Collects the jumps to one place."""

    mark: Mark
    exits: list[Exit] = []
    #: In a `switch`, its value, and whether some label surely takes it.
    subject: Site | None = None
    value: Value = field(default_factory=lambda: VOID)
    is_covered: bool = False
    #: Whether a `return` gives a reference.
    is_reference: bool = False


class Summary(Struct):
    """What a computation gave and did. It holds for `configs`, and its events start from `path`."""

    result: Any
    events: list[Event]
    path: Path
    configs: int
    serial: int
    entered: set[Symbol]
    is_exhausted: bool


class Machine:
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
        self._special_member = handlers.special_member
        #: Whether a local has been declared whose class has a destructor.
        self.has_destructors = False
        self._summaries: dict[Hashable, list[Summary]] = {}
        self._codes: dict[Symbol, ir.Code] = {}
        #: For what is worked out from the program, and so must be recorded as this query's read.
        self.facts: dict[Hashable, Any] = {}
        #: The functions that ran past their deadline.
        self.given_up: set[Symbol] = set()
        self.start(0)

    def start(self, config: int) -> None:
        """Begins a run for the configuration of one bit."""
        conditions = self.program.conditions
        self.config = config
        self.is_host = bool(config & conditions.host)
        self._pass = conditions.host if self.is_host else conditions.device
        self.configs = self._pass
        self.steps = 0
        self._first_serial = next_serial()
        self.deadline = inf
        self.unresolved: list[Value] = []
        self.path = Path()
        self.statement: ir.Node | None = None
        self.events: list[Event] = []
        #: The definitions whose bodies the run has covered.
        self.entered: set[Symbol] = set()
        #: Whether some call wasn't followed, or some loop not settled, for want of budget.
        self.is_exhausted = False
        #: The functions, macros and lambdas being run, and None for each other definition.
        self.calls: list[Symbol | ir.Lambda | None] = []
        self._defining: set[Hashable] = set()
        self.targets: dict[str, Target] = {}
        #: Each name that a block declared, with what it hid.
        self.declared: list[tuple[str, Place | None]] = []
        self.uncalled: dict[Function, None] = {}
        self._writes: list[tuple[Cell, Value]] = []
        #: The definitions that this run has already used, by their keys.
        self._used: dict[Hashable, Summary] = {}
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
        scope = self.macro_scope(macro, arguments)
        value = self.within(scope, self._statements, self, self.code(macro).body)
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

    def has_budget(self) -> bool:
        """Whether a call may be followed, or a loop run again."""
        if self.steps > limits.INTERPRETER_STEPS or len(self.calls) > limits.EXPANSION_DEPTH:
            self.is_exhausted = True
            return False
        return True

    def holds(self, configs: int) -> bool:
        """Whether this run's configuration is one of these. Those that differ need another run."""
        is_in = bool(configs & self.config)
        self.configs &= configs if is_in else ~configs
        return is_in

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

    def write(self, cell: Cell, value: Value) -> None:
        self._writes.append((cell, cell.value))
        cell.value = value

    def mark(self) -> Mark:
        return Mark(len(self._writes), next_serial(), self.path)

    def exit(self, mark: Mark, value: Value = VOID) -> Exit:
        if len(self._writes) == mark.writes:
            return Exit({}, self.path, value)
        writes, serial = self._writes[mark.writes :], mark.serial
        self.steps += len(writes) >> 4
        return Exit({c: c.value for c, _ in writes if c.serial < serial}, self.path, value)

    def rewind(self, mark: Mark) -> None:
        writes = self._writes
        while len(writes) > mark.writes:
            cell, old = writes.pop()
            if cell.serial < mark.serial:
                cell.value = old
        self.path = mark.path

    def merge(self, mark: Mark, exits: Sequence[Exit], decision: Value = VOID) -> Value:
        """Joins the exits that a thread can take, back at the mark. Returns their value."""
        self.rewind(mark)
        live = [each for each in exits if each.path.dead == mark.path.dead]
        if not live:
            self.path = mark.path.ended(next((e.path.jump for e in exits if e.path.jump), None))
            return VOID
        if len(live) == 1:
            for cell, value in live[0].changes.items():
                self.write(cell, value)
            return live[0].value
        for cell in {cell: None for each in live for cell in each.changes}:
            values = [clamped(e.changes.get(cell, cell.value), e.path, mark.path) for e in live]
            self.write(cell, lattice.join(values, decision))
        return lattice.join([clamped(e.value, e.path, mark.path) for e in live], decision)

    def either(
        self, site: Site, action: Callable[..., Value], choices: Sequence[object], *given: object
    ) -> Value:
        """Joins what several overloads or definitions do, since which one applies isn't known.

        `action` gets this machine, one of the choices and what else is given.
        """
        if len(choices) == 1:
            return action(self, choices[0], *given)
        mark, exits = self.mark(), []
        for number, choice in enumerate(choices):
            self.path = mark.path.under(self.alternative(site, site, number))
            exits.append(self.exit(mark, action(self, choice, *given)))
            self.rewind(mark)
        return self.merge(mark, exits)

    def alternative(self, site: Site, group: Hashable, number: int) -> Guard:
        """A guard for one of a group of alternatives. The first excludes the others."""
        term = self.math.term("alternative", (), 0, group)
        return Guard(site, Value(VOID.type, {term: 1}, 0, 0, 1), number == 0)

    def summarised(self, key: Hashable, compute: Callable[[], Any]) -> tuple[Summary, bool]:
        """Computes a result once for a key, and after that only repeats its events.

        Also returns whether it was computed earlier.
        """
        summaries = self._summaries.setdefault(key, [])
        for summary in summaries:
            # What an earlier run left unfinished is tried again, with this run's budget.
            is_stale = summary.is_exhausted and summary.serial < self._first_serial
            if summary.configs & self.config and not is_stale:
                self.configs &= summary.configs
                self.entered |= summary.entered
                self.is_exhausted |= summary.is_exhausted
                if summary.events:
                    self._replay(summary)
                return summary, True
        configs, entered, was_exhausted = self.configs, self.entered, self.is_exhausted
        self.configs, self.entered, self.is_exhausted = self._pass, set(), False
        first, path, serial = len(self.events), self.path, next_serial()
        try:
            result, events = compute(), self.events[first:]
            summary = Summary(
                result, events, path, self.configs, serial, self.entered, self.is_exhausted
            )
        finally:
            entered |= self.entered
            self.configs, self.entered = configs & self.configs, entered
            self.is_exhausted |= was_exhausted
        summaries.append(summary)
        return summary, False

    def guarded(
        self, key: Hashable, fallback: Result, compute: Callable[..., Result], *given: object
    ) -> Result:
        """Summarises a definition that may lead back to itself, and is then taken as `fallback`.

        `compute` gets this machine and what is given. Its events are reported once in a run.
        """
        summary = self._used.get(key)
        if summary is None:
            if key in self._defining or not (self._summaries.get(key) or self.has_budget()):
                return fallback
            summary, _ = self.summarised(key, lambda: self._define(key, compute, given))
            self._used[key] = summary
        self.configs &= summary.configs
        return summary.result  # type: ignore[no-any-return]

    def _define(
        self, key: Hashable, compute: Callable[..., Result], given: Sequence[object]
    ) -> Result:
        self.calls.append(None)
        self._defining.add(key)
        try:
            result = compute(self, *given)
        finally:
            self._defining.discard(key)
        self.calls.pop()
        return result

    def _replay(self, summary: Summary) -> None:
        self.steps += len(summary.events) >> 1
        paths = {summary.path: self.path}
        self.events += [replace(each, path=each.path.moved(paths)) for each in summary.events]
