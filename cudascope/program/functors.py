"""Finds the classes that a library's generic kernel runs, as CUTLASS's `device_kernel<Op>` does.

Their entry method is a kernel in all but its qualifier. The library is often not in the
repository, and a class often reaches it through several templates, so a class also counts if it
has the form that the launchers ask for.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import ALIAS, FUNCTION, TYPE
from cudascope.program.body import Body
from cudascope.program.files import DEVICE, HOST_DEVICE, File, Symbol
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.preprocessor.specifiers import Specifiers
from cudascope.program.resolve.lookup import Names
from cudascope.program.resolve.parameters import parameter_types
from cudascope.program.walks import closure
from cudascope.program.word_index import BY_PLACE, WordIndex

_DATA = grammar("cuda")["functors"]
#: The launchers by their last name, each with the method that it calls.
LAUNCHERS: dict[str, str] = _DATA["launchers"]
_NAMESPACE: str = _DATA["namespace"]
_PARAMETERS = [re.compile(pattern) for pattern in _DATA["parameters"]]

#: Where a name is written: a definition, or a frame of one.
Scope = TypeVar("Scope", bound=Hashable)
#: The types that a local name stands for, or else the definitions that the name means.
Meaning = tuple[Sequence[tuple[ir.Node, Scope]], Sequence[Symbol]]


def is_launcher(name: ir.Name) -> bool:
    """Whether a name may be a launcher's, with the functor as its first template argument."""
    is_own = not name.owner or name.owner.id == _NAMESPACE
    return name.id in LAUNCHERS and bool(name.args) and is_own


class Functors:
    """`entries` maps each entry method to its class."""

    def __init__(
        self,
        files: Sequence[File],
        includes: Includes,
        names: Names,
        mentions: WordIndex,
        specifiers: Specifiers,
        body: Callable[[Symbol], Body],
    ) -> None:
        self._names = names
        self._specifiers = specifiers
        self._body = body
        self.entries: dict[Symbol, Symbol] = {}
        #: The files that include the library's headers.
        users = sum(
            file.bit
            for file in files
            if any(include.path.startswith(f"{_NAMESPACE}/") for include in file.unit.includes)
        )
        for method in dict.fromkeys(LAUNCHERS.values()) if users else ():
            for symbol in names.by_name.get(method, ()):
                if self._has_form(symbol) and includes.around[symbol.file] & users:
                    self._add(names.owners(symbol)[:1], [symbol])
        spelled = [f"{_NAMESPACE}::{name}(" for name in LAUNCHERS]
        hosts = {s for mention in spelled for s in mentions.exactly(mention) if s.kind is FUNCTION}
        for host in sorted(hosts, key=BY_PLACE):
            for name in filter(is_launcher, body(host).all(ir.Name)):
                for kind in functors_of(name, host, host, self._meaning, self._aliased):
                    self._add([kind], names.members(kind, LAUNCHERS[name.id]))

    def _add(self, classes: Sequence[Symbol], methods: Sequence[Symbol]) -> None:
        for kind in classes:
            if not _is_adapter(kind):
                self.entries.update((m, m.owner or kind) for m in methods if self._is_device(m))

    def _is_device(self, method: Symbol) -> bool:
        if method.kind is not FUNCTION:
            return False
        return self._specifiers.space(method) in (DEVICE, HOST_DEVICE)

    def _has_form(self, method: Symbol) -> bool:
        written = method.untracked_definition
        if "Params" not in written.mentions or not self._is_device(method):
            return False
        types = parameter_types(written)
        return len(types) == len(_PARAMETERS) and all(map(re.fullmatch, _PARAMETERS, types))

    def _meaning(self, name: ir.Name, user: Symbol) -> Meaning[Symbol]:
        if bound := self._body(user).binding(name):
            return [(each.type, user) for each in bound if isinstance(each, ir.Alias)], ()
        return (), self._names.lookup(name.qualified, user)

    def _aliased(self, alias: Symbol) -> tuple[Body, Symbol]:
        return self._body(alias), alias


def functors_of(
    launcher: ir.Name,
    host: Symbol,
    scope: Scope,
    meaning: Callable[[ir.Name, Scope], Meaning[Scope]],
    aliased: Callable[[Symbol], tuple[Body, Scope]],
) -> list[Symbol]:
    """The classes that a launcher is given, through aliases, adapters and `std::conditional`."""
    classes: list[Symbol] = []

    def steps(written: tuple[ir.Node, Scope]) -> Iterator[tuple[ir.Node, Scope]]:
        node, user = written
        name = node.name if isinstance(node, ir.Type) else node
        if isinstance(name, ir.Name):
            given, symbols = meaning(name, user)
            classes.extend(symbol for symbol in symbols if symbol.kind is TYPE)
            yield from given
            for body, inner in (aliased(symbol) for symbol in symbols if symbol.kind is ALIAS):
                yield from ((each.type, inner) for each in body.all(ir.Alias))
            yield from ((each, user) for each in _passed_on(name, symbols))

    list(closure(host, [(launcher.args[0], scope)], steps))
    return classes


def _passed_on(name: ir.Name, symbols: Sequence[Symbol]) -> tuple[ir.Node, ...]:
    """The template arguments that may be the functor, where a name is not the functor itself."""
    if symbols:
        return name.args if all(s.kind is TYPE and _is_adapter(s) for s in symbols) else ()
    template = name.owner if name.id == "type" and name.owner else name
    return template.args[1:] if template.id.startswith("conditional") else ()


def _is_adapter(kind: Symbol) -> bool:
    """A class that derives from its template's parameter only passes the call on."""
    written = kind.untracked_definition
    return not set(written.template.split()).isdisjoint(written.header.split())
