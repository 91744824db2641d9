"""Finds what a name means: by scope, and among the files that the user's file can see."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cudascope.model.index import Kind
from cudascope.program.files import File, Symbol
from cudascope.program.includes import Includes, distance

Symbols = tuple[Symbol, ...]

_MACROS = "#"
_NO_SCOPES: dict[str, list[Symbol]] = {}
_TYPES = (Kind.TYPE, Kind.ALIAS)


class Names:
    def __init__(self, includes: Includes) -> None:
        self._includes = includes
        self.by_name: dict[str, list[Symbol]] = defaultdict(list)
        self._in_scope: dict[str, list[Symbol]] = defaultdict(list)
        self._classes: dict[str, list[Symbol]] = defaultdict(list)
        self._forget()

    def _forget(self) -> None:
        self._grouped: dict[str, dict[str, list[Symbol]]] = {}
        self._found: dict[tuple[File, str, str], Symbols] = {}
        self._chains: dict[tuple[File, str], list[str]] = {}
        self._types: dict[Symbol, Symbols] = {}
        self._bases: dict[Symbol, Symbols] = {}

    def add(self, symbols: Iterable[Symbol]) -> None:
        for symbol in symbols:
            if symbol.name:
                self.by_name[symbol.name].append(symbol)
                if symbol.scope:
                    self._in_scope[symbol.scope].append(symbol)
                if symbol.kind is Kind.TYPE:
                    self._classes[symbol.qualified].append(symbol)
        self._forget()

    def remove(self, symbols: set[Symbol]) -> None:
        for table, keys in (
            (self.by_name, {symbol.name for symbol in symbols}),
            (self._in_scope, {symbol.scope for symbol in symbols}),
        ):
            for key in keys & table.keys():
                table[key] = [symbol for symbol in table[key] if symbol not in symbols]
        self._forget()

    def is_member(self, symbol: Symbol) -> bool:
        return symbol.scope in self._classes

    def owners(self, member: Symbol) -> Symbols:
        """The class that a member is in, with its specialisations."""
        return self._visible(self._classes.get(member.scope, ()), member.file)

    def macros(self, name: str, file: File) -> Symbols:
        if name not in self.by_name:
            return ()
        key = (file, _MACROS, name)
        if key not in self._found:
            self._found[key] = self._visible(self._scopes(name).get(_MACROS, ()), file)
        return self._found[key]

    def lookup(self, name: str, user: Symbol) -> Symbols:
        """The definitions that `name`, which may be qualified, can mean inside `user`."""
        last = name.rpartition("::")[2]
        if last not in self.by_name:
            return ()
        scope = user.qualified if user.kind is Kind.TYPE else user.scope
        key = (user.file, scope, name)
        found = self._found.get(key)
        if found is None:
            self._found[key] = ()
            if last == name:
                plain = self._through_using(self._plain(name, scope, user.file))
                found = self.macros(name, user.file) + plain
            else:
                found = self._qualified(name, user)
            found = self._found[key] = self._with_definitions(found, user.file)
        return found

    def shadowed(self, alias: Symbol) -> Symbols:
        """What `using Scan = Scan<T>;` means by its own name."""
        found = self._plain(alias.name, alias.scope.rpartition("::")[0], alias.file)
        return tuple(symbol for symbol in found if symbol is not alias)

    def _through_using(self, found: Symbols) -> Symbols:
        """`using ns::f;` stands for what it names."""
        named: list[Symbol] = []
        for symbol in found:
            definition = symbol.definition
            is_import = symbol.kind is Kind.ALIAS and definition.header.startswith("using")
            inner = self.lookup(definition.mentions.lstrip(":"), symbol) if is_import else ()
            named += inner or (symbol,)
        return tuple(dict.fromkeys(named))

    def members(self, owner: Symbol, name: str) -> Symbols:
        """What `name` means in a class or in its bases."""
        if not (scopes := self._scopes(name)):
            return ()
        for kind in self.lineage(owner):
            if found := self._visible(scopes.get(kind.qualified, ()), kind.file):
                return self._with_definitions(found, kind.file)
        return ()

    def all_members(self, owner: Symbol) -> Symbols:
        return self._visible(self._in_scope.get(owner.qualified, ()), owner.file)

    def lineage(self, owner: Symbol) -> Symbols:
        """A class, then its bases, nearest first."""
        if owner not in self._bases:
            self._bases[owner] = (owner,)
            found = {owner: None}
            for word in owner.definition.header.split():
                for base in self.classes(self.lookup(word.lstrip(":"), owner)):
                    found.update(dict.fromkeys(self.lineage(base)))
            self._bases[owner] = tuple(found)[:64]
        return self._bases[owner]

    def classes(self, symbols: Iterable[Symbol]) -> Symbols:
        """The classes that these are, stand for, hold or return; specialisations are one."""
        found = {kind.qualified: kind for symbol in symbols for kind in self._classes_of(symbol)}
        return tuple(found.values())

    def _classes_of(self, symbol: Symbol) -> Symbols:
        if symbol.kind is Kind.TYPE:
            return (symbol,)
        if symbol not in self._types:
            self._types[symbol] = ()
            definition = symbol.definition
            is_function = symbol.kind in (Kind.FUNCTION, Kind.PROTOTYPE)
            words = (definition.header if is_function else definition.mentions).split()
            found: Symbols = ()
            for word in words:
                name = word.rstrip("(")
                if found and name.startswith("::"):
                    inner = (m for kind in found for m in self.members(kind, name[2:]))
                    found = self.classes(m for m in inner if m.kind in _TYPES) or found
                elif not found and word == symbol.name + "(" and not is_function:
                    found = self.classes(self.shadowed(symbol))
                elif not found and (name != symbol.name or is_function):
                    found = self.classes(s for s in self.lookup(name, symbol) if s.kind in _TYPES)
            self._types[symbol] = found[:8]
        return self._types[symbol]

    def _scopes(self, name: str) -> dict[str, list[Symbol]]:
        if name not in self.by_name:
            return _NO_SCOPES
        if name not in self._grouped:
            grouped = self._grouped[name] = {}
            for symbol in self.by_name[name]:
                key = _MACROS if symbol.kind is Kind.MACRO else symbol.scope
                grouped.setdefault(key, []).append(symbol)
        return self._grouped[name]

    def _visible(self, symbols: Sequence[Symbol], file: File) -> Symbols:
        if not symbols:
            return ()
        return _within(symbols, self._includes.below[file]) or _within(
            symbols, self._includes.around[file]
        )

    def _plain(self, name: str, scope: str, file: File) -> Symbols:
        scopes = self._scopes(name)
        chain = [outer for outer in self._chain(scope, file) if outer in scopes]
        for view in (self._includes.below, self._includes.around):
            for outer in chain:
                # A constructor shares its class's name, but the name means the class.
                is_constructor = outer.rpartition("::")[2] == name and outer in self._classes
                if not is_constructor and (found := _within(scopes[outer], view[file])):
                    return found
        # A using-directive, or an argument's namespace, may bring in any other namespace.
        free = [
            s for key in scopes if key != _MACROS and key not in self._classes for s in scopes[key]
        ]
        return self._visible(free, file)

    def _chain(self, scope: str, file: File) -> list[str]:
        """The scopes to search from one: itself, its bases, and so on outwards."""
        key = (file, scope)
        if key not in self._chains:
            self._chains[key] = list(_outwards(scope))
            chain: list[str] = []
            for outer in _outwards(scope):
                chain.append(outer)
                for kind in _within(self._classes.get(outer, ()), self._includes.below[file])[:8]:
                    chain += [base.qualified for base in self.lineage(kind)[1:]]
            self._chains[key] = list(dict.fromkeys(chain))
        return self._chains[key]

    def _qualified(self, name: str, user: Symbol) -> Symbols:
        qualifier, _, last = name.rpartition("::")
        named = self.lookup(qualifier, user) if name.count("::") < 16 else ()
        if owners := self.classes(symbol for symbol in named if symbol.kind in _TYPES):
            return tuple(dict.fromkeys(m for owner in owners for m in self.members(owner, last)))
        suffix = "::" + self.namespace(qualifier, user)
        scopes = self._scopes(last)
        fitting = [s for key in scopes if f"::{key}".endswith(suffix) for s in scopes[key]]
        return self._visible(fitting, user.file)

    def namespace(self, qualifier: str, user: Symbol) -> str:
        """A qualifier with its namespace alias spelled out."""
        first, separator, rest = qualifier.partition("::")
        for alias in self.lookup(first, user):
            if alias.kind is Kind.ALIAS and alias.definition.text.startswith("namespace"):
                return alias.definition.mentions.split()[-1].lstrip(":") + separator + rest
        return qualifier

    def _with_definitions(self, found: Symbols, file: File) -> Symbols:
        """A declaration stands for its definitions, which the linker would find in another file."""
        declared = [symbol for symbol in found if _is_declaration(symbol)]
        if not declared:
            return found
        defined = [symbol for symbol in found if not _is_declaration(symbol)]
        if any(symbol.kind is not Kind.MACRO for symbol in defined):
            return tuple(defined)
        scopes = {symbol.scope.rpartition("::")[2] for symbol in declared}
        elsewhere = [
            symbol
            for symbol in self.by_name[declared[0].name]
            if symbol.kind in (Kind.FUNCTION, Kind.VARIABLE, Kind.CONSTANT)
            and not _is_declaration(symbol)
            and symbol.scope.rpartition("::")[2] in scopes
        ]
        # The right one is compiled with the declaration; failing that, it is the nearest.
        header = declared[0].file
        linked = self._visible(elsewhere, header) or [
            symbol for symbol in elsewhere if "static" not in symbol.definition.header.split()
        ]
        if not linked:
            return found
        nearest = min(distance(file.path, symbol.file.path)[:2] for symbol in linked)
        return (*defined, *(s for s in linked if distance(file.path, s.file.path)[:2] == nearest))


def _is_declaration(symbol: Symbol) -> bool:
    if symbol.kind is Kind.VARIABLE:
        header = symbol.definition.header
        return "extern" in header and "__shared__" not in header
    return symbol.kind is Kind.PROTOTYPE


def _within(symbols: Iterable[Symbol], mask: int) -> Symbols:
    return tuple([symbol for symbol in symbols if mask >> symbol.file.id & 1])


def _outwards(scope: str) -> Iterator[str]:
    while scope:
        yield scope
        scope = scope.rpartition("::")[0]
    yield ""
