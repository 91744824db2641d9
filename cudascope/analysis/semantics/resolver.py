"""Follows a name back to what it stands for, across calls and macros."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cudascope.analysis.semantics.frames import ExprInFrame, Frame, FramePool, Part, Site
from cudascope.model import ir, limits
from cudascope.model.index import ALIAS, CONSTANT, FUNCTION, MACRO, OTHER, PROTOTYPE, TYPE, VARIABLE
from cudascope.model.location import RelatedLocation
from cudascope.program.body import Local
from cudascope.program.files import Symbol, is_instantiation
from cudascope.program.preprocessor.conditions import in_force_at
from cudascope.program.program import Program
from cudascope.program.source_text import is_qualified
from cudascope.program.walks import Budget, alternatives, closure

CALL_OPERATOR = "operator()"


class Resolution(NamedTuple):
    """A name is either `locals` of `frame`, or `symbols`, or nothing that the project defines."""

    frame: Frame
    locals: tuple[Local, ...] = ()
    symbols: Sequence[Symbol] = ()


class Resolver:
    def __init__(self, program: Program, frames: FramePool) -> None:
        self.program = program
        self.budget = Budget()
        #: The memo of `stores.written_indirectly`.
        self.indirect_stores: dict[Part, list[Part]] = {}
        #: The memo of `provenance.definitions_behind`.
        self.provenance: dict[tuple[ir.Node, Frame], list[RelatedLocation]] = {}
        self._roots = frames.roots
        self._entered = frames.entered
        self._sites: dict[Symbol, list[Frame]] = {}
        #: The definitions that have more callers than were read.
        self._crowded: set[Symbol] = set()
        self._owners: dict[tuple[ir.Node, Frame], Sequence[Symbol]] = {}
        self._callees: dict[tuple[ir.Node, Frame], list[Symbol]] = {}
        self._resolutions: dict[tuple[ir.Name, Frame], Resolution] = {}

    def frame(self, symbol: Symbol) -> Frame:
        """A definition on its own, with nothing known of its caller."""
        body = self.program.body(symbol)
        if symbol not in self._roots:
            self._roots[symbol] = Frame(body)
        return self._roots[symbol]

    def enter(self, symbol: Symbol, site: Site, caller: Frame) -> Frame:
        key, body = (symbol, site, caller), self.program.body(symbol)
        if key not in self._entered:
            self._entered[key] = Frame(body, site, caller, caller.depth + 1)
        return self._entered[key]

    def resolve(self, name: ir.Name, frame: Frame) -> Resolution:
        found = self._resolutions.get((name, frame))
        if found is None:
            if name.owner:
                # A qualifier can lead back to its own name, which then means nothing.
                self._resolutions[name, frame] = Resolution(frame, (), ())
            found = self._resolutions[name, frame] = self._resolve(name, frame)
        return found

    def spelling(self, name: ir.Name, frame: Frame) -> str:
        """A name's last part, once a macro's arguments are put in `a##B` or in `ns::B`."""
        is_parameter = name.owner and frame.symbol.kind is MACRO and frame.body.declares(name.id)
        return self._pasted(name.id, frame) if is_parameter or "#" in name.id else name.id

    def _resolve(self, name: ir.Name, frame: Frame) -> Resolution:
        word = self.spelling(name, frame)
        scope, at = frame, name.at
        while not name.owner:
            if (found := scope.body.visible(word, at)) and not _looks_past(name, scope):
                return Resolution(scope, found)
            # A macro's free names are looked up where the macro is used.
            site = scope.site
            if scope.symbol.kind is not MACRO or not scope.caller or not site:
                break
            scope, at = scope.caller, site.at
        names, user = self.program.names, scope.symbol
        if name.owner:
            return Resolution(scope, (), self._qualified(name, name.owner, word, frame))
        for owner in names.owners(user) if user.scope else ():
            if word in owner.untracked_definition.template.split() and owner.file is user.file:
                # A member that was entered from its class has that instance's arguments.
                outer = scope.caller
                outer = outer if outer and outer.symbol is owner else self.frame(owner)
                return Resolution(outer, outer.body.visible(word, 0))
        symbols = names.lookup(word, user) or names.lookup(word, frame.symbol)
        if len(symbols) > 1 and user.kind is not MACRO and symbols[0].kind is MACRO:
            symbols = (
                tuple(in_force_at(symbols, user.file, user.at if user.expansion else at)) or symbols
            )
        return Resolution(scope, (), symbols)

    def _qualified(
        self, name: ir.Name, owner: ir.Name, word: str, frame: Frame
    ) -> Sequence[Symbol]:
        names, root = self.program.names, owner
        while root.owner:
            root = root.owner
        if not self.resolve(root, frame).locals:
            user = frame.caller if word != name.id and frame.caller else frame
            return names.lookup(f"{owner.qualified}::{word}", user.symbol)
        found = [m for kind in self.classes(owner, frame) for m in names.members(kind, word)]
        if found or frame.symbol.kind is not MACRO or owner.owner or not frame.caller:
            return found
        # A macro's parameter may name a namespace.
        return names.lookup(f"{self._pasted(owner.id, frame)}::{word}", frame.caller.symbol)

    def classes(self, name: ir.Name, frame: Frame) -> Sequence[Symbol]:
        """The project's classes that a type's name stands for."""
        meaning, classes = self.resolve(name, frame), self.program.names.classes
        if not meaning.locals:
            return classes(meaning.symbols)
        names = closure(frame.symbol, [(name, frame)], lambda each: self._local_types(*each))
        return [kind for each in names for kind in classes(self.resolve(*each).symbols)]

    def type_names(
        self, name: ir.Name, frame: Frame, merge_callers: bool = False
    ) -> Iterator[tuple[ir.Name, Frame]]:
        """A type's name, then those that it stands for through aliases and template arguments."""

        def steps(each: tuple[ir.Name, Frame]) -> Iterator[tuple[ir.Name, Frame]]:
            yield from self._local_types(*each, merge_callers)
            for symbol in self.resolve(*each).symbols:
                if symbol.kind is ALIAS:
                    inner = self.inside(symbol, *each)
                    yield from ((alias.type.name, inner) for alias in inner.body.all(ir.Alias))

        return closure(frame.symbol, [(name, frame)], steps)

    def _local_types(
        self, name: ir.Name, frame: Frame, merge_callers: bool = False
    ) -> Iterator[tuple[ir.Name, Frame]]:
        """What a local alias or a template parameter stands for."""
        scope, locals_, _ = self.resolve(name, frame)
        for local in locals_:
            written = (
                [ExprInFrame(local.type, scope)]
                if isinstance(local, ir.Alias)
                else self.arguments(local, scope, merge_callers)
            )
            for node, outer in written:
                inner = node.name if isinstance(node, ir.Type) else node
                if isinstance(inner, ir.Name):
                    yield inner, outer

    def _pasted(self, spelling: str, frame: Frame) -> str:
        def part(word: str, scope: Frame) -> str:
            for local in scope.body.visible(word, 0):
                for node, outer in (
                    self.arguments(local, scope) if isinstance(local, ir.Decl) else ()
                ):
                    if isinstance(node, ir.Name):
                        is_macro = outer.symbol.kind is MACRO
                        return self._pasted(node.id, outer) if is_macro else node.id
                    if isinstance(node, ir.Number):
                        return node.text
            return word

        name = "".join(part(word, frame) for word in spelling.split("##"))
        self.program.note_pasted(name)
        return name

    def is_parameter(self, local: Local, frame: Frame) -> bool:
        return local in frame.body.code.params or local in frame.body.code.template

    def arguments(
        self, param: ir.Decl, frame: Frame, merge_callers: bool = False
    ) -> list[ExprInFrame]:
        """What a parameter or template parameter is given, or defaults to.

        With `merge_callers`, a frame with no known caller takes the arguments of all its callers.
        """
        code, site = frame.body.code, frame.site
        if not self.is_parameter(param, frame):
            return [ExprInFrame(node, frame) for node, _ in frame.body.lambda_arguments(param)]
        if site is None or frame.caller is None:
            entered = self.every_caller(frame.symbol) if merge_callers else []
            found = [bound for each in entered for bound in self.arguments(param, each)]
            return found or (
                [ExprInFrame(param.value, frame)] if param.value and merge_callers else []
            )
        if param in code.params:
            written, position = () if type(site) is ir.Name else site.args, code.params.index(param)
        else:
            named = site if isinstance(site, ir.Name) else site.callee
            written = named.args if isinstance(named, ir.Name | ir.Member) else ()
            if isinstance(named, ir.Name) and named.owner and is_qualified(frame.symbol):
                # A member that is defined outside its class has that class's parameters first.
                written = (*named.owner.args, *written)
            position = code.template.index(param)
        wanted = slice(position, None if "..." in param.type.words else position + 1)
        if _has_pack(frame.caller):
            taken = self.spread(written, frame.caller)[wanted]
        else:
            taken = [ExprInFrame(arg, frame.caller) for arg in written[wanted]]
        return taken or ([ExprInFrame(param.value, frame)] if param.value else [])

    def spread(self, args: Sequence[ir.Node], frame: Frame) -> list[ExprInFrame]:
        """Arguments, with each pack whose contents are known replaced by them."""
        if not _has_pack(frame):
            return [ExprInFrame(arg, frame) for arg in args]
        params = frame.body.code.params
        found: list[ExprInFrame] = []
        for arg in args:
            is_pack = isinstance(arg, ir.Unary) and arg.op == "..."
            contents: list[ExprInFrame] = []
            if is_pack or isinstance(arg, ir.Name):
                used = {node.id for node in ir.walk(arg) if isinstance(node, ir.Name)}
                contents = self.arguments(params[-1], frame) if params[-1].name in used else []
            found += contents or [ExprInFrame(arg, frame)]
        return found

    def definitions(
        self, name: ir.Name, frame: Frame, merge_callers: bool = False
    ) -> Iterator[ExprInFrame]:
        """Every expression whose value a name may have been given: one step back."""
        meaning = self.resolve(name, frame)
        scope = meaning.frame
        for local in meaning.locals:
            if isinstance(local, ir.Decl):
                if local.value and not self.is_parameter(local, scope):
                    yield ExprInFrame(local.value, scope)
                else:
                    yield from self.arguments(local, scope, merge_callers)
                yield from (
                    ExprInFrame(store.value, scope) for store in scope.body.assignments(local)
                )
        for symbol in meaning.symbols:
            if is_value(symbol) and (value := self.program.body(symbol).value):
                yield ExprInFrame(value, self.inside(symbol, name, frame))

    def inside(self, symbol: Symbol, name: ir.Name, frame: Frame) -> Frame:
        """The frame for the definition of a value; most don't depend on where they are used."""
        is_relative = name.args or (symbol.kind is MACRO and self._has_free_names(symbol))
        if is_relative and self._may_enter(symbol, frame):
            return self.enter(symbol, name, frame)
        return self.frame(symbol)

    def _may_enter(self, symbol: Symbol, frame: Frame) -> bool:
        if frame.depth >= limits.WALK_DEPTH:
            symbol.note_cut_short()
            return False
        return not frame.is_inside(symbol)

    def entered(self, call: ir.Call | ir.Launch, frame: Frame) -> list[Frame]:
        """A frame for each function or macro that a call may mean, unless it is recursive."""
        callees = alternatives(frame.symbol, self.callees(call, frame))
        return [self.enter(each, call, frame) for each in callees if self._may_enter(each, frame)]

    def _has_free_names(self, macro: Symbol) -> bool:
        lookup = self.program.names.lookup
        words = (word.rstrip("(") for word in macro.definition.mentions.split())
        return any(
            w.isidentifier()
            and not self.program.names.macros(w, macro.file)
            and len(lookup(w, macro)) != 1
            for w in words
        )

    def callees(self, call: ir.Call | ir.Launch, frame: Frame) -> list[Symbol]:
        """The project's functions and function-like macros that a call may mean."""
        found = self._callees.get((call, frame))
        if found is None:
            found = self._callees[call, frame] = self._find_callees(call, frame)
        return found

    def _find_callees(self, call: ir.Call | ir.Launch, frame: Frame) -> list[Symbol]:
        callee = call.callee
        found: Sequence[Symbol] = ()
        if isinstance(callee, ir.Name):
            found = self.resolve(callee, frame).symbols
        elif isinstance(callee, ir.Member) and callee.field in self.program.names.by_name:
            members = self.program.names.members
            owners = self.classes_of_value(callee.base, frame)
            found = [member for owner in owners for member in members(owner, callee.field)]
        if isinstance(callee, ir.Call) or (
            isinstance(callee, ir.Name) and frame.body.binding(callee)
        ):
            owners = self.classes_of_value(callee, frame)
            found = [
                m for owner in owners for m in self.program.names.members(owner, CALL_OPERATOR)
            ]
        functions = [symbol for symbol in found if symbol.kind is FUNCTION]
        if 1 < len(functions) <= limits.CALLERS:
            functions = self.fitting(functions, len(self.spread(call.args, frame)))
        return [s for s in found if s.kind is MACRO and s.untracked_definition.header] + functions

    def fitting(self, overloads: list[Symbol], count: int) -> list[Symbol]:
        """The overloads that take this many arguments, or all of them if none does."""

        def fits(symbol: Symbol) -> bool:
            params = self.program.body(symbol).code.params
            needed = sum(not p.value and "..." not in p.type.words for p in params)
            return needed <= count and (
                count <= len(params) or any("..." in p.type.words for p in params)
            )

        return [symbol for symbol in overloads if fits(symbol)] or overloads

    def classes_of_value(self, node: ir.Node, frame: Frame) -> Sequence[Symbol]:
        """The project's classes that an object may have, or point to, or hold as elements."""
        key = (node, frame)
        if key not in self._owners and self.budget.enter(frame.symbol):
            self._owners[key] = ()
            try:
                self._owners[key] = tuple(dict.fromkeys(self._classes_of_value(node, frame)))
            finally:
                self.budget.leave()
        return self._owners.get(key, ())

    def _classes_of_value(self, node: ir.Node, frame: Frame) -> Sequence[Symbol]:
        names = self.program.names
        match node:
            case ir.Name(id="this"):
                return names.classes(names.owners(frame.symbol))
            case ir.Name():
                meaning = self.resolve(node, frame)
                found = list(names.classes(meaning.symbols))
                for local in meaning.locals:
                    written = [n for n in ir.walk(local.type) if isinstance(n, ir.Name)]
                    kinds = next(
                        filter(None, (self.classes(n, meaning.frame) for n in written)), ()
                    )
                    found += kinds
                    for value, scope in () if kinds else self.definitions(node, frame):
                        found += self.classes_of_value(value, scope)
                return found
            case ir.Member(base=base, field=field):
                owners = self.classes_of_value(base, frame)
                return names.classes(m for owner in owners for m in names.members(owner, field))
            case ir.Index(base=inner) | ir.Unary(operand=inner) | ir.Call(callee=inner):
                return self.classes_of_value(inner, frame)
            case ir.Cast(type=made):
                return self.classes(made.name, frame)
        return ()

    def callers(self, symbol: Symbol) -> list[Frame]:
        """A frame for each call or launch, up to a few dozen, or else for each instantiation."""
        if symbol not in self._sites:
            self._sites[symbol] = []
            self._add_sites(symbol, lambda user: user.kind not in (PROTOTYPE, OTHER, TYPE))
            if not self._sites[symbol] or symbol.kind is TYPE:
                self._add_sites(symbol, is_instantiation)
        return self._sites[symbol]

    def _add_sites(self, symbol: Symbol, is_wanted: Callable[[Symbol], bool]) -> None:
        found = self._sites[symbol]
        # One more shows that some are left out, and another may be the symbol itself.
        users = self.program.users([named_by(symbol)], limits.CALLERS + 2, is_wanted)
        users = [user for user in users if user is not symbol]
        # A class template may be instantiated by thousands of tests, of which a few must do.
        is_sampled = symbol.kind is TYPE and len(users) > limits.CALLERS
        most = limits.ALTERNATIVES // 2 if is_sampled else limits.CALLERS
        for position, user in enumerate(users):
            if len(found) > most or position == limits.CALLERS:
                self._crowded.add(symbol)
                break
            found += self._sites_in(symbol, self.frame(user))

    def every_caller(self, symbol: Symbol) -> Sequence[Frame]:
        """As `callers`, for a question whose answer lacks something if any is left out."""
        found = self.callers(symbol)
        if symbol in self._crowded:
            symbol.note_cut_short()
        return alternatives(symbol, found, limits.CALLERS)

    def _sites_in(self, symbol: Symbol, frame: Frame) -> Iterator[Frame]:
        body = frame.body
        for name in body.named(symbol.name):
            parent = body.parents.get(name)
            if isinstance(parent, ir.Call | ir.Launch) and parent.callee is name:
                if symbol in self.callees(parent, frame) or symbol.kind is TYPE:
                    yield self.enter(symbol, parent, frame)
            elif symbol in self.resolve(name, frame).symbols and symbol.definition.template:
                yield self.enter(symbol, name, frame)
        for call in body.all(ir.Call):
            is_method = type(call.callee) is ir.Member and call.callee.field == symbol.name
            if (is_method or symbol.name == CALL_OPERATOR) and symbol in self.callees(call, frame):
                yield self.enter(symbol, call, frame)


def _looks_past(name: ir.Name, scope: Frame) -> bool:
    """`::name` passes over a function's locals, but a macro's parameter is still put in."""
    return name.is_global and scope.symbol.kind is not MACRO


def _has_pack(frame: Frame) -> bool:
    """Whether a frame's function takes a parameter pack whose contents are known."""
    params = frame.body.code.params
    return bool(frame.site and params and "..." in params[-1].type.words)


def named_by(function: Symbol) -> Symbol:
    """The symbol that a function's callers name: for a constructor or `operator()`, its class."""
    owner = function.owner
    return owner if owner and function.name in (CALL_OPERATOR, owner.name) else function


def is_value(symbol: Symbol) -> bool:
    """Whether a symbol's name stands for an expression."""
    if symbol.kind is MACRO:
        return not symbol.untracked_definition.header
    return symbol.kind in (CONSTANT, VARIABLE)
