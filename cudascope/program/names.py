"""Finds what a name means: by scope, and among the files that the user's file can see."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.program.files import File, Symbol
from cudascope.program.includes import Includes
from cudascope.program.linker import Linker
from cudascope.program.namesakes import Namesakes

Symbols = tuple[Symbol, ...]

_MACROS = "#"
_TYPES = (Kind.TYPE, Kind.ALIAS)
#: Which specialisation a use means isn't known, so a member is looked for in this many.
_MAX_SPECIALISATIONS = 4
_MAX_BASES = 32
_OPENS = re.compile(r"using namespace\s+(?:\w*::)*(\w+)")
_BUILT_IN_TYPES = frozenset(
    [
        *grammar("types")["vectors"],
        *(n for names in grammar("types")["floats"].values() for n in names),
    ]
)


class Names:
    def __init__(self, files: Sequence[File], includes: Includes) -> None:
        self._includes = includes
        self.by_name: dict[str, list[Symbol]] = {}
        #: Those that stand outside any class's body.
        self.free: dict[str, list[Symbol]] = {}
        self._classes: dict[str, Namesakes] = defaultdict(Namesakes)
        self._members: dict[Symbol, list[Symbol]] = {}
        #: The files whose using-directives open a namespace, by its last name.
        self._opened: dict[str, int] = {}
        for file in files:
            self._add(file)
        self._linker = Linker(self.free, includes)
        self._grouped: dict[str, dict[str, Namesakes]] = {}
        self._by_suffix: dict[tuple[str, str], Namesakes] = {}
        self._tables: dict[Symbol, dict[str, Symbols]] = {}
        self._views: dict[Symbol, dict[str, Symbols]] = {}
        self._found: dict[tuple[File, str, str], Symbols] = {}
        self._paths: dict[tuple[Symbol | File, str], Symbols] = {}
        self._types: dict[Symbol, Symbols] = {}
        self._bases: dict[Symbol, Symbols] = {}
        self._in_siblings: dict[tuple[Symbol, str], Symbols] = {}

    def _add(self, file: File) -> None:
        by_name, free, members = self.by_name, self.free, self._members
        latest: dict[str, Symbol] = {}
        for symbol in file.symbols:
            if name := symbol.name:
                by_name.setdefault(name, []).append(symbol)
                owner = symbol.owner = latest.get(symbol.scope)
                (members[owner] if owner else free.setdefault(name, [])).append(symbol)
                if symbol.kind is Kind.TYPE:
                    latest[symbol.qualified] = symbol
                    members[symbol] = []
                    self._classes[symbol.qualified].symbols.append(symbol)
            if "using namespace" in symbol.definition.text:
                for opened in _OPENS.findall(symbol.definition.text):
                    self._opened[opened] = self._opened.get(opened, 0) | file.bit

    def is_member(self, symbol: Symbol) -> bool:
        return symbol.scope in self._classes

    def owners(self, member: Symbol) -> Symbols:
        """The class that a member is in; it has to be looked for if that is in another file."""
        if member.owner:
            return (member.owner,)
        return self._visible(self._classes.get(member.scope), member.file)[:1]

    def specialisations(self, kind: Symbol) -> Symbols:
        """A class, and the others of its name that it is compiled with."""
        return self._visible(self._classes[kind.qualified], kind.file)

    def has_many_forms(self, kind: Symbol) -> bool:
        return bool(kind.definition.template) and len(self.specialisations(kind)) > 3

    def macros(self, name: str, file: File) -> Symbols:
        if name not in self.free:
            return ()
        key = (file, _MACROS, name)
        if key not in self._found:
            self._found[key] = self._visible(self._scopes(name).get(_MACROS), file)
        return self._found[key]

    def lookup(self, name: str, user: Symbol) -> Symbols:
        """The definitions that `name`, which may be qualified, can mean inside `user`."""
        if "::" in name:
            return self._qualified(name, user)
        if name not in self.by_name:
            return ()
        found = self.view(user).get(name)
        return self.outside_classes(name, user) if found is None else found

    def view(self, user: Symbol) -> dict[str, Symbols]:
        """The members that a definition can name: of its class, its bases and outer classes."""
        owners = (user,) if user.kind is Kind.TYPE else self.owners(user) if user.scope else ()
        if not owners:
            return {}
        kind = owners[0]
        if kind not in self._views:
            # The bases are looked up in the outer class's view.
            view = self._views[kind] = dict(self.view(kind.owner)) if kind.owner else {}
            for each in reversed(self.lineage(kind)):
                view.update(self._table(each))
                # A constructor shares its class's name, but the name means the class.
                view[each.name] = (each,)
            # A template parameter hides whatever else has its name.
            view.update(dict.fromkeys(kind.definition.template.split(), ()))
        return self._views[kind]

    def outside_classes(self, name: str, user: Symbol) -> Symbols:
        """What a plain name means where no class has a member of that name."""
        if name not in self.free:
            return ()
        outermost = user
        while outermost.owner:
            outermost = outermost.owner
        key = (user.file, outermost.scope, name)
        found = self._found.get(key)
        if found is None:
            self._found[key] = ()
            plain = self._through_using(self._in_namespaces(name, outermost.scope, user.file))
            found = self._found[key] = self._linked(self.macros(name, user.file) + plain, user.file)
        return found

    def shadowed(self, alias: Symbol) -> Symbols:
        """What `using Scan = Scan<T>;` means by its own name."""
        return tuple(s for s in self.outside_classes(alias.name, alias) if s is not alias)

    def members(self, owner: Symbol, name: str) -> Symbols:
        """What `name` means in a class, in its bases, or else in its specialisations."""
        if name not in self.by_name:
            return ()
        for kind in self.lineage(owner):
            if found := self._table(kind).get(name):
                return found
        if not owner.definition.template or len(self.specialisations(owner)) == 1:
            return ()
        if (owner, name) not in self._in_siblings:
            others = (self._table(kind).get(name, ()) for kind in self.specialisations(owner)[:32])
            taken = [found for found in others if found][:_MAX_SPECIALISATIONS]
            self._in_siblings[owner, name] = tuple(member for found in taken for member in found)
        return self._in_siblings[owner, name]

    def all_members(self, owner: Symbol) -> Sequence[Symbol]:
        """As the class declares them: a method that is defined elsewhere is its prototype."""
        return self._members[owner]

    def lineage(self, owner: Symbol) -> Symbols:
        """A class, then its bases, nearest first."""
        if owner not in self._bases:
            self._bases[owner] = (owner,)
            found = {owner: None}
            for word in owner.definition.header.split():
                name = word.lstrip(":")
                named = self.view(owner.owner).get(name) if owner.owner else None
                outer = self._in_namespace(name, owner) if "::" in name else ()
                for base in self.classes(named or outer or self.outside_classes(name, owner)):
                    found.update(dict.fromkeys(self.lineage(base)))
            self._bases[owner] = tuple(found)[:_MAX_BASES]
        return self._bases[owner]

    def classes(self, symbols: Iterable[Symbol]) -> Symbols:
        """The classes that these are, stand for, hold or return; specialisations are one."""
        found: dict[tuple[str, str], Symbol] = {}
        for symbol in symbols:
            for kind in (symbol,) if symbol.kind is Kind.TYPE else self._classes_of(symbol):
                found.setdefault((kind.scope, kind.name), kind)
        return tuple(found.values())

    def namespace(self, qualifier: str, user: Symbol) -> str:
        """A qualifier with its namespace alias spelled out."""
        first, separator, rest = qualifier.partition("::")
        for alias in self.outside_classes(first, user)[:4]:
            if alias.kind is Kind.ALIAS and alias.definition.text.startswith("namespace"):
                return alias.definition.mentions.split()[-1].lstrip(":") + separator + rest
        return qualifier

    def _classes_of(self, symbol: Symbol) -> Symbols:
        if symbol not in self._types:
            self._types[symbol] = ()
            definition = symbol.definition
            is_function = symbol.kind in (Kind.FUNCTION, Kind.PROTOTYPE)
            found: Symbols = ()
            # What follows a class's `}`, as in `typedef struct S {...} T;`, has it in its header.
            own_type = definition.header.partition("}")[2]
            for word in (
                own_type or (definition.header if is_function else definition.mentions)
            ).split():
                name = word.rstrip("(")
                if found:
                    if name.startswith("::"):
                        inner = (m for kind in found for m in self.members(kind, name[2:]))
                        found = self._named_classes(inner) or found
                elif name != symbol.name or is_function:
                    found = self._named_classes(self.lookup(name, symbol))
                elif name != word:
                    found = self._named_classes(self.shadowed(symbol))
            self._types[symbol] = found
        return self._types[symbol]

    def _named_classes(self, symbols: Iterable[Symbol]) -> Symbols:
        first = (symbol for symbol, _ in zip(symbols, range(8), strict=False))
        return self.classes(symbol for symbol in first if symbol.kind in _TYPES)[:4]

    def _table(self, kind: Symbol) -> dict[str, Symbols]:
        table = self._tables.get(kind)
        if table is None:
            table = self._tables[kind] = {}
            declared = []
            for member in self._members[kind]:
                table[member.name] = (*table.get(member.name, ()), member)
                if member.kind is Kind.PROTOTYPE:
                    declared.append(member.name)
            for name in declared:
                table[name] = self._linked(table[name], kind.file)
        return table

    def _scopes(self, name: str) -> dict[str, Namesakes]:
        if name not in self._grouped:
            grouped = self._grouped[name] = {}
            for symbol in self.free.get(name, ()):
                key = _MACROS if symbol.kind is Kind.MACRO else symbol.scope
                if key not in grouped:
                    grouped[key] = Namesakes()
                grouped[key].symbols.append(symbol)
        return self._grouped[name]

    def _visible(self, found: Namesakes | None, file: File) -> Symbols:
        if found is None:
            return ()
        return found.within(self._includes.below[file]) or found.within(self._includes.around[file])

    def _linked(self, found: Symbols, file: File) -> Symbols:
        return self._linker.with_definitions(found, file)

    def _in_scopes_ending(self, name: str, suffix: str) -> Namesakes:
        """The namesakes in scopes whose names end so; with no suffix, in every namespace."""
        if (name, suffix) not in self._by_suffix:
            self._by_suffix[name, suffix] = Namesakes(
                symbol
                for key, found in self._scopes(name).items()
                if key != _MACROS
                and (f"::{key}".endswith(suffix) if suffix else key not in self._classes)
                for symbol in found.symbols
            )
        return self._by_suffix[name, suffix]

    def _in_namespaces(self, name: str, scope: str, file: File) -> Symbols:
        scopes = self._scopes(name)
        chain = [
            outer for outer in _outwards(scope) if outer in scopes and outer not in self._classes
        ]
        for view in (self._includes.below, self._includes.around) if chain else ():
            for outer in chain:
                if found := scopes[outer].within(view[file]):
                    return found
        # A using-directive, or an argument's namespace, may bring in any other namespace.
        if name in _BUILT_IN_TYPES:
            return ()
        others = self._in_scopes_ending(name, "")
        below, around = self._includes.below[file], self._includes.around[file]
        # An includer may open a namespace for a header, but a library's header can't rely on it.
        openers = around if len(self._includes.includers[file]) < 2 else below
        included = others.within(below)
        opened = tuple(
            symbol
            for symbol in included or others.within(around)
            if self._opened.get(symbol.scope.rpartition("::")[2], 0) & openers
        )
        # Arguments aren't typed here, so their namespaces are guessed only for a rare name.
        return opened or (included if len(included) <= 2 else ())

    def _through_using(self, found: Symbols) -> Symbols:
        """`using ns::f;` stands for what it names."""
        if not any(symbol.kind is Kind.ALIAS for symbol in found):
            return found
        named: list[Symbol] = []
        for symbol in found:
            definition = symbol.definition
            is_import = symbol.kind is Kind.ALIAS and definition.header.startswith("using")
            inner = self.lookup(definition.mentions.lstrip(":"), symbol) if is_import else ()
            named += inner or (symbol,)
        return tuple(dict.fromkeys(named))

    def _qualified(self, name: str, user: Symbol) -> Symbols:
        qualifier, _, last = name.rpartition("::")
        if last not in self.by_name or name.count("::") > 16:
            return ()
        is_inside = qualifier.partition("::")[0] in self.view(user)
        key = (user.owner or user if is_inside else user.file, name)
        found = self._paths.get(key)
        if found is None:
            self._paths[key] = ()
            if owners := self._named_classes(self.lookup(qualifier, user)):
                found = tuple(dict.fromkeys(m for o in owners for m in self.members(o, last)))
            else:
                found = self._in_namespace(name, user)
            self._paths[key] = found
        return found

    def _in_namespace(self, name: str, user: Symbol) -> Symbols:
        qualifier, _, last = name.rpartition("::")
        fitting = self._in_scopes_ending(last, "::" + self.namespace(qualifier, user))
        return self._linked(self._visible(fitting, user.file), user.file)


def _outwards(scope: str) -> Iterator[str]:
    while scope:
        yield scope
        scope = scope.rpartition("::")[0]
    yield ""
