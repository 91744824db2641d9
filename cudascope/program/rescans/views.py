"""Finds the definitions that see other names than before, since files or includes have changed.

A file's view is what it includes and, for a name that isn't found there, all that it is compiled
with.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cudascope.frontend.cpp.conditions import macro_names
from cudascope.incremental.snapshot import FileState
from cudascope.model.grammars import grammar
from cudascope.model.index import MACRO, TYPE, Definition
from cudascope.program.files import File, Symbol
from cudascope.program.program import Program
from cudascope.program.rescans.invalidation import TYPES, Invalidation, UnboundedError
from cudascope.program.rescans.units import declarations
from cudascope.program.resolve.declarations import inner_scope, is_declaration
from cudascope.program.scc import bits, propagate

_KEYWORDS = frozenset(grammar("cuda")["words"]["keywords"])


class _View(NamedTuple):
    below: int
    around: int
    #: Whether several includes lead to it, so that it can't rely on one includer's macros.
    is_shared: bool


class _Seers(NamedTuple):
    """The files into whose views, or out of them, a file has come. `below` is some of `around`."""

    below: int
    around: int
    #: The files whose declarations the linker may pair differently with its definitions.
    linked: int


class Views:
    """Removed files take the bits after those of the program's files."""

    def __init__(
        self,
        program: Program,
        last: Mapping[str, FileState],
        before: Mapping[str, Sequence[Definition]],
    ) -> None:
        """`before` holds the old definitions of each file that was edited or removed."""
        self._program = program
        self._before = before
        self._paths = [file.path for file in program.files]
        self._paths += sorted(last.keys() - self._paths)
        self._last = last
        was, includes = self._old_views(), program.includes
        #: Each file whose view has changed, with the old one and the new.
        self._changed: list[tuple[File, _View, _View]] = []
        for file in program.files:
            is_shared = len(includes.includers[file]) > 1
            now = _View(includes.below[file], includes.around[file], is_shared)
            if was.get(file.path, now) != now:
                self._changed.append((file, was[file.path], now))

    def _old_views(self) -> dict[str, _View]:
        last = self._last
        direct = {path: [p for p in state.includes if p in last] for path, state in last.items()}
        includers: dict[str, list[str]] = {path: [] for path in last}
        for path, headers in direct.items():
            for header in headers:
                includers[header].append(path)
        own = {path: 1 << number for number, path in enumerate(self._paths) if path in last}
        below = propagate(own, includers.__getitem__)
        around = propagate(below, direct.__getitem__)
        return {path: _View(below[path], around[path], len(includers[path]) > 1) for path in last}

    def check_conditions(self) -> None:
        """An `#if` that sees other macros can change what any file compiles."""
        definers: dict[str, int] = defaultdict(int)
        for name, found in self._program.macros.by_name.items():
            for macro in found.symbols:
                definers[name] |= macro.file.bit
        for number in range(len(self._program.files), len(self._paths)):
            for each in self._before[self._paths[number]]:
                definers[each.name] |= (each.kind is MACRO) << number
        for file, was, now in self._changed:
            for files in filter(None, map(definers.get, self._tested_in(file))):
                if _seen(files, was) != _seen(files, now):
                    raise UnboundedError

    def _tested_in(self, file: File) -> set[str]:
        deciding = self._program.conditions.deciding
        texts = {branch.test for branch in file.unit.branches}
        macros = (each for each in file.unit.definitions if each.kind is MACRO)
        texts.update(each.text for each in macros if each.name in deciding)
        return {name for text in texts for name in macro_names(text)}

    def invalidate(self, invalidation: Invalidation, spellers: set[str]) -> None:
        """`spellers` are the macros that may stand for a specifier."""
        pending = [
            (name, is_macro, is_type, scope, seers)
            for number, seers in self._seers().items()
            for name, is_macro, is_type, scope in self._declared_in(number)
        ]
        seen = set(pending)
        for name, is_macro, is_type, scope, seers in pending:
            if is_macro and name in _KEYWORDS:
                raise UnboundedError
            for user in self._affected(name, is_macro, scope, seers):
                if is_macro and name in spellers and user.kind is not MACRO:
                    raise UnboundedError
                if seers.around & user.file.bit or user.kind is not MACRO:
                    invalidation.affected(user, name, is_type)
                if user.name.startswith("operator"):
                    # A class's edges lead to the free operators that can see it.
                    for each in self._program.named(name):
                        invalidation.edits.mark(each.file.id)
                # A macro's words are looked up where it is used.
                step = (user.name, True, True, "", _Seers(seers.around, seers.around, 0))
                if user.kind is MACRO and step not in seen:
                    seen.add(step)
                    pending.append(step)

    def _seers(self) -> dict[int, _Seers]:
        """By the number of the file that is seen."""
        # Many files' views change alike.
        groups: dict[tuple[int, int], int] = defaultdict(int)
        for file, was, now in self._changed:
            groups[was.below ^ now.below, was.around ^ now.around] |= file.bit
        below: dict[int, int] = defaultdict(int)
        around: dict[int, int] = defaultdict(int)
        for (included, compiled), files in groups.items():
            for number in bits(included):
                below[number] |= files
            for number in bits(included | compiled):
                around[number] |= files
        found = {number: _Seers(below[number], files, files) for number, files in around.items()}
        for number, path in enumerate(self._paths):
            if path not in self._last or number >= len(self._program.files):
                found[number] = _Seers(below[number], around[number], -1)
        return found

    def _declared_in(self, number: int) -> set[tuple[str, bool, bool, str]]:
        """A file's names outside classes: whether each is a macro or a type, and its scope."""
        files = self._program.files
        now = files[number].numbered if number < len(files) else ()
        sides = [each.untracked_definition for each in now], self._before.get(self._paths[number])
        return {
            (each.name, each.kind is MACRO, each.kind in TYPES, each.scope)
            for definitions in sides
            for each in declarations(definitions or ())
            if each.name and each.name == each.top
        }

    def _affected(self, name: str, is_macro: bool, scope: str, seers: _Seers) -> Iterator[Symbol]:
        program = self._program
        for each in program.named(name):
            is_linked = is_declaration(each) and inner_scope(each.scope) == inner_scope(scope)
            if seers.linked & each.file.bit if is_linked else seers.below & each.file.bit:
                yield each
        for mention, users in program.mentions.spelled(name):
            may_hide = is_macro or mention.rstrip("(").partition("::")[0] == name
            # Neither `a.name` nor `a::name` means a name at the top level.
            is_meant = may_hide or mention[0] == ":" or (scope and mention[0] != ".")
            for user in users if is_meant else ():
                if user.kind is MACRO or (
                    seers.around & user.file.bit
                    and not (may_hide and self._is_hidden(name, is_macro, user, seers))
                ):
                    yield user

    def _is_hidden(self, name: str, is_macro: bool, user: Symbol, seers: _Seers) -> bool:
        """Whether a nearer definition decides what the user means by a name, now as before."""
        names, is_outer = self._program.names, not seers.below & user.file.bit
        if is_macro:
            below = self._program.includes.below[user.file]
            return is_outer and any(below & s.file.bit for s in names.macros(name, user.file))
        # A class names its bases from outside, as `using Scan = Scan<T>` does the template.
        is_member = user.kind is not TYPE and user.name != name and name in names.view(user)
        return is_member or (is_outer and names.is_included(name, user))


def _seen(files: int, view: _View) -> tuple[int, bool]:
    """Those of a macro's files that an `#if` goes by, and whether it can rely on them."""
    if included := files & view.below:
        return included, True
    return files & view.around, not (files & view.around and view.is_shared)
