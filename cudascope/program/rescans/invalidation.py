"""Spreads a change from the file that was edited to the files that use what it declares.

Name lookups are not recorded as reads. So a changed declaration invalidates every file that names
it, or that names an alias, a variable or a class that leads to it.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from cudascope.incremental.snapshot import Edits
from cudascope.model.index import Definition, Kind, Unit
from cudascope.program.files import File, Symbol
from cudascope.program.program import Program
from cudascope.program.rescans import units
from cudascope.program.resolve.declarations import is_declaration
from cudascope.program.word_index import words_in

#: A macro may stand for a base class.
TYPES = (Kind.TYPE, Kind.ALIAS, Kind.MACRO)
#: With more users of a change than this, next to nothing would be left to reuse.
_MAX_USERS = 20_000
_EVERY_FILE = -1


class UnboundedError(Exception):
    """A change may alter any result, so none can be reused."""


class _Change(NamedTuple):
    """A name whose meaning may have changed, in the set of files that is `near`."""

    name: str
    near: int
    is_type: bool


class Invalidation:
    """Collects the `edits`. `changed` holds the files whose contents are new."""

    def __init__(self, program: Program, changed: Collection[File]) -> None:
        self.edits = Edits()
        self._program = program
        self._changed = changed
        self._pending: list[_Change] = []
        self._seen: set[_Change] = set()
        self._marked: set[Symbol] = set()
        self._budget = _MAX_USERS

    def edited(self, file: File, old: Unit) -> None:
        edits, new = self.edits, file.unit
        edits.mark(file.id, units.first_difference(old, new))
        was, now = (list(units.declarations(each.definitions)) for each in (old, new))
        if was == now:
            for a, b in zip(old.definitions, new.definitions, strict=True):
                edits.words.update(_words({*a.mentions.split()} ^ {*b.mentions.split()}))
            return
        if was != now[: len(was)] or len(file.numbered) > len(now):
            edits.renumbered.add(file.id)
        for definitions in units.between_common_ends(old.definitions, new.definitions):
            self._respell(definitions)
        for name, kinds in units.differences(was, now):
            self._redeclare(name, self._program.includes.around[file], not kinds.isdisjoint(TYPES))
        self._check_capitals({each.name for each in was} ^ {each.name for each in now})

    def came_or_went(self, id: int, definitions: Sequence[Definition]) -> None:
        """For a file that was added or removed. Who can see its names is left to `views`."""
        self.edits.mark(id)
        self.edits.renumbered.add(id)
        self._respell(definitions)
        if any(each.top.startswith("operator") for each in units.declarations(definitions)):
            raise UnboundedError
        self._check_capitals({each.name for each in definitions})

    def affected(self, user: Symbol, name: str, is_type: bool) -> None:
        """For a definition in which a name may now mean something else."""
        self._budget -= 1
        if self._budget < 0:
            raise UnboundedError
        self.edits.words.add(name)
        mark_from(self.edits, user)
        for each in self._with_members(user):
            self.edits.words.update(_words(each.untracked_definition.mentions.split()))
        if _is_linked(user, name) or _propagates(user, name, is_type):
            top, near = _top(user), self._program.includes.around[user.file]
            self._add(_Change(top.name, near, top.kind in TYPES))

    def spread(self) -> Edits:
        program = self._program
        while self._pending:
            name, near, is_type = self._pending.pop()
            self.edits.words.add(name)
            namesakes = program.named(name)
            is_type = is_type or any(each.kind in TYPES for each in namesakes)
            for user in program.mentions.among([name]).union(namesakes):
                # A macro's words are looked up where it is used.
                if near & user.file.bit or _is_linked(user, name) or user.kind is Kind.MACRO:
                    is_operator = near == _EVERY_FILE and _top(user).name.startswith("operator")
                    if is_operator and _propagates(user, name, is_type):
                        raise UnboundedError
                    self.affected(user, name, is_type)
        return self.edits

    def _respell(self, definitions: Iterable[Definition]) -> None:
        for each in definitions:
            self.edits.words.update(_words([each.name, *each.mentions.split()]))

    def _redeclare(self, name: str, near: int, is_type: bool) -> None:
        if name.startswith("operator"):
            # An operator is used without being named, so its users can't be listed.
            raise UnboundedError
        self._add(_Change(name, near, is_type))

    def _check_capitals(self, names: Iterable[str]) -> None:
        """A word in capitals that is defined nowhere, not even as a member, may be a specifier."""
        for name in filter(str.isupper, names):
            if all(each.file in self._changed for each in self._program.named(name)):
                self._add(_Change(name, _EVERY_FILE, False))

    def _add(self, change: _Change) -> None:
        if change not in self._seen:
            self._seen.add(change)
            self._pending.append(change)

    def _with_members(self, user: Symbol) -> Iterator[Symbol]:
        """A user and, if it is a class, its members, which look names up through its bases."""
        pending = [user]
        while pending:
            if (symbol := pending.pop()) not in self._marked:
                self._marked.add(symbol)
                yield symbol
                if symbol.kind is Kind.TYPE and symbol.name:
                    pending += self._program.names.all_members(symbol)


def mark_from(edits: Edits, symbol: Symbol) -> None:
    """Invalidates a symbol's file from where the symbol, or its outermost class, starts."""
    top = _top(symbol)
    edits.mark(symbol.file.id, 0 if top.expansion else top.untracked_definition.start)


def _top(symbol: Symbol) -> Symbol:
    while symbol.owner:
        symbol = symbol.owner
    return symbol


def _is_linked(user: Symbol, name: str) -> bool:
    return user.name == name and is_declaration(user)


def _propagates(user: Symbol, name: str, is_type: bool) -> bool:
    """Whether a change to `name` also invalidates the users of `user`."""
    if user.kind in units.FUNCTIONS:
        return (is_type or name.isupper()) and name in user.untracked_definition.header.split()
    return bool(user.name) and (is_type or user.kind is Kind.ALIAS)


def _words(mentions: Iterable[str]) -> Iterator[str]:
    return (word for mention in mentions for word in words_in(mention))
