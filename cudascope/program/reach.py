"""What each kernel reaches: device functions, macros, constants, variables and types."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.closure import bits, spread
from cudascope.program.files import HOST, KERNEL, Symbol

if TYPE_CHECKING:
    from cudascope.program.program import Program

_CALLABLE = (Kind.FUNCTION, Kind.PROTOTYPE)


class Reach:
    """Kernels are numbered by their position in `program.kernels`; sets of them are bit masks.

    A method is reached when it is called on a class that the caller names. Where the class isn't
    known, as with a template parameter, the method's name is *open*: every class that a kernel
    reaches then leads to its member of that name.
    """

    def __init__(self, program: Program, passed: Mapping[int, Iterable[Symbol]]) -> None:
        """`passed` holds, per kernel, what its launches hand it as types or functions."""
        self._program = program
        self._names = program.names
        self.edges: dict[Symbol, dict[Symbol, None]] = {}
        self._open: set[str] = set()
        self._waiting: dict[str, list[tuple[Symbol, Symbol]]] = defaultdict(list)
        self._pending: list[Symbol] = []
        self._direct: dict[Symbol, tuple[list[Symbol], list[str]]] = {}
        self._trails: dict[int, dict[Symbol, Symbol | None]] = {}
        seeds: dict[Symbol, int] = {}
        for number, kernel in enumerate(program.kernels):
            for symbol in kernel.symbols:
                seeds[symbol] = 1 << number
                self._add(symbol)
                for target in passed.get(number, ()):
                    self._link(symbol, target)
        while self._pending:
            self._explore(self._pending.pop())
        self.masks = spread(seeds, self.edges.__getitem__)

    def mask(self, symbols: Iterable[Symbol]) -> int:
        found = 0
        for symbol in symbols:
            found |= self.masks.get(symbol, 0)
        return found

    def kernels(self, symbols: Iterable[Symbol]) -> list[int]:
        return list(bits(self.mask(symbols)))

    def trail(self, kernel: int) -> dict[Symbol, Symbol | None]:
        """All that a kernel reaches, nearest first, each with the symbol that leads to it."""
        if kernel not in self._trails:
            came: dict[Symbol, Symbol | None] = dict.fromkeys(self._program.kernels[kernel].symbols)
            queue = deque(came)
            while queue:
                symbol = queue.popleft()
                for target in self.edges[symbol]:
                    if target not in came:
                        came[target] = symbol
                        queue.append(target)
            if len(self._trails) > 64:
                self._trails.clear()
            self._trails[kernel] = came
        return self._trails[kernel]

    def uses(self, symbol: Symbol) -> Sequence[Symbol]:
        """What device code in a symbol names directly, whether or not a kernel reaches it."""
        return self._resolve(symbol)[0]

    def _add(self, symbol: Symbol) -> None:
        if symbol not in self.edges:
            self.edges[symbol] = {}
            self._pending.append(symbol)

    def _link(self, source: Symbol, target: Symbol) -> None:
        if target is not source and self._runs_on_device(target):
            self.edges[source][target] = None
            self._add(target)

    def _runs_on_device(self, symbol: Symbol) -> bool:
        if symbol.kind not in _CALLABLE:
            return True
        specifiers = self._program.specifiers
        space = specifiers.space(symbol)
        if space != HOST:
            return space != KERNEL and symbol.kind is Kind.FUNCTION
        # A specifier macro that the repository doesn't define may well mean `__device__`.
        words = symbol.definition.header.split()[:-1]
        unknown = (w for w in words if w.isupper() and len(w) > 3 and w not in self._names.by_name)
        return symbol.kind is Kind.FUNCTION and (
            "constexpr" in specifiers.of(symbol) or any(unknown)
        )

    def _explore(self, symbol: Symbol) -> None:
        targets, open_names = self._resolve(symbol)
        for target in targets:
            self._link(symbol, target)
        for name in open_names:
            if name not in self._open:
                self._open.add(name)
                for owner, member in self._waiting.pop(name, ()):
                    self._link(owner, member)
        if symbol.kind is Kind.TYPE:
            for member in self._names.all_members(symbol):
                implicit = member.name == symbol.name or member.name.startswith(("operator", "~"))
                if implicit or member.kind is Kind.VARIABLE or member.name in self._open:
                    self._link(symbol, member)
                else:
                    self._waiting[member.name].append((symbol, member))

    def _resolve(self, symbol: Symbol) -> tuple[list[Symbol], list[str]]:
        if symbol in self._direct:
            return self._direct[symbol]
        names, definition = self._names, symbol.definition
        own = {*definition.template.split()}
        if symbol.kind is Kind.MACRO:
            own.update(definition.header.strip("()").split(","))
        found: list[Symbol] = []
        members: list[str] = []
        for word in definition.mentions.split():
            name = word.rstrip("(")
            if name[0] in ".:":
                members += [part for part in name.lstrip(".:").split("::") if part in names.by_name]
                found += names.lookup(name[2:], symbol) if name[0] == ":" and name != word else ()
            elif "::" in name:
                first, *rest = name.split("::")
                targets = () if first in own else names.lookup(name, symbol)
                found += targets
                if first not in own:
                    found += [s for s in names.lookup(first, symbol) if s.kind is not Kind.FUNCTION]
                members += [] if targets else [part for part in rest if part in names.by_name]
            elif name in names.by_name and name not in own:
                found += self._plain(name, name != word, symbol)
        open_names = []
        if members:
            context = names.classes((*names.owners(symbol), *found))
            for name in members:
                targets = tuple(m for owner in context for m in names.members(owner, name))
                found += targets
                context = (*context, *(k for k in names.classes(targets) if k not in context))
                open_names += [] if targets else [name]
        live = [s for s in dict.fromkeys(found) if s is not symbol and self._runs_on_device(s)]
        self._direct[symbol] = live, open_names
        return live, open_names

    def _plain(self, name: str, is_called: bool, user: Symbol) -> Sequence[Symbol]:
        if is_called and name == user.name and user.kind is Kind.ALIAS:
            return self._names.shadowed(user)
        found = self._names.lookup(name, user)
        if not found or user.kind is not Kind.FUNCTION:
            return found if name != user.name else ()
        if name == user.name and self._program.specifiers.space(user) == KERNEL:
            return ()
        is_ambiguous = name == user.name or (
            not is_called
            and found[-1].kind in (Kind.FUNCTION, Kind.VARIABLE, Kind.CONSTANT)
            and (found[-1].kind is Kind.FUNCTION or not self._names.is_member(found[-1]))
        )
        if not is_ambiguous or (len(found) == 1 and found[0] is user):
            return found
        # It may be a local, or only the function's own name in its head.
        body = self._program.body(user)
        spelled: list[ir.Name] = body.named(name)
        is_used = any(not body.binding(each) for each in spelled)
        return found if is_used or not (spelled or body.declares(name) or name == user.name) else ()
