"""Finds what a name means: by scope, and among the files that the user's file can see."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from cudascope.frontend.units import opened_by
from cudascope.model.grammars import grammar
from cudascope.model.index import ALIAS, FUNCTION, MACRO, PROTOTYPE, TYPE
from cudascope.program.files import File, Symbol
from cudascope.program.namesakes import Namesakes
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.preprocessor.macros import Macros
from cudascope.program.resolve.cyclic_memo import CycleState, CyclicMemo
from cudascope.program.resolve.declarations import Linker

Symbols = tuple[Symbol, ...]
#: A qualified name, and where it is used: in a class's view if that matters, a file and a scope.
_Use = tuple[str, Symbol | None, File, str]

_TYPES = (TYPE, ALIAS)
#: Which specialisation a use means isn't known, so a member is looked for in this many.
_MAX_SPECIALISATIONS = 4
_MAX_BASES = 32
_BUILT_IN_TYPES = frozenset(
    [
        *grammar("types")["vectors"],
        *(n for names in grammar("types")["floats"].values() for n in names),
    ]
)


class Names:
    def __init__(self, files: Sequence[File], includes: Includes, macros: Macros) -> None:
        self._includes = includes
        self.macros = macros.visible
        self.by_name: dict[str, list[Symbol]] = {}
        #: By name, the symbols outside any class's body.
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
        self._in_siblings: dict[tuple[Symbol, str], Symbols] = {}
        self._forms: dict[Symbol, Symbols] = {}
        cycles = CycleState()
        self._views = CyclicMemo(cycles, self._find_view, self._outer_view)
        self._found = CyclicMemo(cycles, self._find_outside, _nothing)
        self._paths = CyclicMemo(cycles, self._find_path, _nothing)
        self._types = CyclicMemo(cycles, self._find_classes, _nothing)
        self._bases = CyclicMemo(cycles, self._find_lineage, lambda kind: (kind,))

    def _add(self, file: File) -> None:
        by_name, free, members = self.by_name, self.free, self._members
        latest: dict[str, Symbol] = {}
        for symbol in file.symbols:
            if name := symbol.name:
                by_name.setdefault(name, []).append(symbol)
                if owner := latest.get(symbol.scope):
                    symbol.owner, symbol.outside = owner, owner.outside
                    members[owner].append(symbol)
                else:
                    free.setdefault(name, []).append(symbol)
                if symbol.kind is TYPE:
                    latest[qualified := symbol.qualified] = symbol
                    members[symbol] = []
                    self._classes[qualified].symbols.append(symbol)
        written = (
            each.untracked_definition for each in file.numbered[len(file.unit.definitions) :]
        )
        for opened in (*file.unit.opens, *opened_by(written)):
            self._opened[opened] = self._opened.get(opened, 0) | file.bit

    def is_member(self, symbol: Symbol) -> bool:
        return symbol.scope in self._classes

    def owners(self, member: Symbol) -> Symbols:
        """The class that a member is in, which is looked up if the two are in different files."""
        if member.owner:
            return (member.owner,)
        return self._visible(self._classes.get(member.scope), member.file)[:1]

    def specialisations(self, kind: Symbol) -> Symbols:
        """A class, and the others of its name that it is compiled with."""
        found = self._forms.get(kind)
        if found is None:
            found = self._forms[kind] = self._visible(self._classes[kind.qualified], kind.file)
        return found

    def has_many_forms(self, kind: Symbol) -> bool:
        return bool(kind.untracked_definition.template) and len(self.specialisations(kind)) > 3

    def lookup(self, name: str, user: Symbol) -> Symbols:
        """The definitions that `name`, which may be qualified, can mean inside `user`."""
        if name.rpartition("::")[2] not in self.by_name:
            return ()
        return self._lookup(name, self._class_around(user), user.file, user.outside)

    def view(self, user: Symbol) -> dict[str, Symbols]:
        """The members that a definition can name: of its class, its bases and outer classes."""
        kind = self._class_around(user)
        return self._views[kind] if kind else {}

    def outside_classes(self, name: str, user: Symbol) -> Symbols:
        """What a plain name means where no class has a member of that name."""
        return self._found[name, user.file, user.outside] if name in self.free else ()

    def is_included(self, name: str, user: Symbol) -> bool:
        """Whether a name is declared around the user, in its file or one that it includes."""
        scopes, below = self._scopes(name), self._includes.below[user.file]
        return any(scopes[each].within(below) for each in self._chain(scopes, user.outside))

    def prototypes(self, function: Symbol, user: Symbol) -> Iterator[Symbol]:
        """The declarations of a function that are compiled with a user."""
        near = self._includes.around[user.file]
        declared = (each for each in self.by_name[function.name] if each.kind is PROTOTYPE)
        return (each for each in declared if each.scope == function.scope and near & each.file.bit)

    def opened_for(self, file: File) -> list[str]:
        """The last names of the namespaces that using-directives open for a file."""
        openers = self._openers(file)
        return sorted(name for name, files in self._opened.items() if files & openers)

    def shadowed(self, alias: Symbol) -> Symbols:
        """What `using Scan = Scan<T>;` means by its own name."""
        return tuple(s for s in self.outside_classes(alias.name, alias) if s is not alias)

    def members(self, owner: Symbol, name: str) -> Symbols:
        """What `name` means in a class, in its bases, or else in its specialisations."""
        if name not in self.by_name:
            return ()
        for kind in self._bases[owner]:
            if found := (self._tables.get(kind) or self._table(kind)).get(name):
                return found
        if not owner.untracked_definition.template or len(self.specialisations(owner)) == 1:
            return ()
        if (owner, name) not in self._in_siblings:
            others = (self._table(kind).get(name, ()) for kind in self.specialisations(owner)[:32])
            taken = [found for found in others if found][:_MAX_SPECIALISATIONS]
            self._in_siblings[owner, name] = tuple(member for found in taken for member in found)
        return self._in_siblings[owner, name]

    def own_members(self, owner: Symbol, name: str) -> Symbols:
        """What `name` means in a class itself."""
        return self._table(owner).get(name, ())

    def all_members(self, owner: Symbol) -> Sequence[Symbol]:
        """A class's members as it declares them: a method defined elsewhere is a prototype."""
        return self._members[owner]

    def lineage(self, owner: Symbol) -> Symbols:
        """A class, then its bases, nearest first."""
        return self._bases[owner]

    def classes(self, symbols: Iterable[Symbol]) -> Symbols:
        """The classes that the symbols are, alias, hold or return. Specialisations count once."""
        found: dict[tuple[str, str], Symbol] = {}
        for symbol in symbols:
            for kind in (symbol,) if symbol.kind is TYPE else self._types[symbol]:
                found.setdefault((kind.scope, kind.name), kind)
        return tuple(found.values())

    def _class_around(self, user: Symbol) -> Symbol | None:
        if user.kind is TYPE:
            return user
        if user.owner or user.scope not in self._classes:
            return user.owner
        return next(iter(self.owners(user)), None)

    def _lookup(self, name: str, kind: Symbol | None, file: File, scope: str) -> Symbols:
        first, is_qualified, _ = name.partition("::")
        inside = self._views[kind].get(first) if kind else None
        if is_qualified:
            return self._paths[name, None if inside is None else kind, file, scope]
        if inside is None:
            return self._found[name, file, scope] if name in self.free else ()
        return inside

    def _outer_view(self, kind: Symbol) -> dict[str, Symbols]:
        return self._views[kind.owner] if kind.owner else {}

    def _find_view(self, kind: Symbol) -> dict[str, Symbols]:
        view = dict(self._outer_view(kind))
        for each in reversed(self._bases[kind]):
            view.update(self._table(each))
            # A constructor shares its class's name, but the name means the class.
            view[each.name] = (each,)
        # A template parameter hides whatever else has its name.
        view.update(dict.fromkeys(kind.untracked_definition.template.split(), ()))
        return view

    def _find_outside(self, use: tuple[str, File, str]) -> Symbols:
        name, file, scope = use
        plain = self._through_using(self._in_namespaces(name, scope, file))
        return self._linked(self.macros(name, file) + plain, file)

    def _find_lineage(self, owner: Symbol) -> Symbols:
        found = {owner: None}
        for word in owner.untracked_definition.header.split():
            name = word.lstrip(":")
            named = self._outer_view(owner).get(name)
            outer = self._in_namespace(name, owner.file, owner.outside) if "::" in name else ()
            for base in self.classes(named or outer or self.outside_classes(name, owner)):
                found.update(dict.fromkeys(self._bases[base]) if base is not owner else ())
        return tuple(found)[:_MAX_BASES]

    def _find_classes(self, symbol: Symbol) -> Symbols:
        declared = symbol.untracked_definition
        is_function = symbol.kind in (FUNCTION, PROTOTYPE)
        found: Symbols = ()
        # What follows a class's `}`, as in `typedef struct S {...} T;`, has it in its header.
        own_type = declared.header.partition("}")[2]
        for word in (own_type or (declared.header if is_function else declared.mentions)).split():
            name = word.rstrip("(")
            if found:
                if name.startswith("::"):
                    inner = [m for kind in found for m in self.members(kind, name[2:])]
                    found = self._named_classes(inner) or found
            elif name != symbol.name or is_function:
                found = self._named_classes(self.lookup(name, symbol))
            elif name != word:
                found = self._named_classes(self.shadowed(symbol))
        return found

    def _named_classes(self, symbols: Sequence[Symbol]) -> Symbols:
        named = [symbol for symbol in symbols[:8] if symbol.kind in _TYPES]
        return self.classes(named)[:4] if named else ()

    def _table(self, kind: Symbol) -> dict[str, Symbols]:
        table = self._tables.get(kind)
        if table is None:
            table = self._tables[kind] = {}
            declared = []
            for member in self._members[kind]:
                table[member.name] = (*table.get(member.name, ()), member)
                if member.kind is PROTOTYPE:
                    declared.append(member.name)
            for name in declared:
                table[name] = self._linked(table[name], kind.file)
        return table

    def _scopes(self, name: str) -> dict[str, Namesakes]:
        if name not in self._grouped:
            grouped = self._grouped[name] = {}
            for symbol in self.free.get(name, ()):
                if symbol.kind is not MACRO:
                    if symbol.scope not in grouped:
                        grouped[symbol.scope] = Namesakes()
                    grouped[symbol.scope].symbols.append(symbol)
        return self._grouped[name]

    def _visible(self, found: Namesakes | None, file: File) -> Symbols:
        return found.seen_from(file, self._includes) if found else ()

    def _linked(self, found: Symbols, file: File) -> Symbols:
        return self._linker.with_definitions(found, file)

    def _in_scopes_ending(self, name: str, suffix: str) -> Namesakes:
        """The namesakes in scopes whose names end so; with no suffix, in every namespace."""
        if (name, suffix) not in self._by_suffix:
            self._by_suffix[name, suffix] = Namesakes(
                symbol
                for key, found in self._scopes(name).items()
                if (f"::{key}".endswith(suffix) if suffix else key not in self._classes)
                for symbol in found.symbols
            )
        return self._by_suffix[name, suffix]

    def _in_namespaces(self, name: str, scope: str, file: File) -> Symbols:
        scopes = self._scopes(name)
        chain = self._chain(scopes, scope)
        for view in (self._includes.below, self._includes.around) if chain else ():
            for outer in chain:
                if found := scopes[outer].within(view[file]):
                    return found
        # A using-directive, or an argument's namespace, may bring in any other namespace.
        if name in _BUILT_IN_TYPES:
            return ()
        others = self._in_scopes_ending(name, "")
        below, around = self._includes.below[file], self._includes.around[file]
        included, openers = others.within(below), self._openers(file)
        opened = tuple(
            symbol
            for symbol in included or others.within(around)
            if self._opened.get(symbol.scope.rpartition("::")[2], 0) & openers
        )
        # Arguments aren't typed here, so their namespaces are guessed only for a rare name.
        return opened or (included if len(included) <= 2 else ())

    def _chain(self, scopes: Container[str], inner: str) -> list[str]:
        """Those of the scopes that are namespaces around another, from the inside out."""
        return [each for each in _outwards(inner) if each in scopes and each not in self._classes]

    def _openers(self, file: File) -> int:
        """An includer may open a namespace for a header, but a library's can't rely on that."""
        includes = self._includes
        return includes.around[file] if len(includes.includers[file]) < 2 else includes.below[file]

    def _through_using(self, found: Symbols) -> Symbols:
        """Replaces each `using ns::f;` among the symbols by what it names."""
        if not any(symbol.kind is ALIAS for symbol in found):
            return found
        named: list[Symbol] = []
        for symbol in found:
            definition = symbol.untracked_definition
            is_import = symbol.kind is ALIAS and definition.header.startswith("using")
            inner = self.lookup(definition.mentions.lstrip(":"), symbol) if is_import else ()
            named += inner or (symbol,)
        return tuple(dict.fromkeys(named))

    def _find_path(self, use: _Use) -> Symbols:
        name, kind, file, scope = use
        qualifier, _, last = name.rpartition("::")
        if last not in self.by_name or name.count("::") > 16:
            return ()
        if owners := self._named_classes(self._lookup(qualifier, kind, file, scope)):
            return tuple(dict.fromkeys([m for o in owners for m in self.members(o, last)]))
        return self._in_namespace(name, file, scope)

    def _in_namespace(self, name: str, file: File, scope: str) -> Symbols:
        qualifier, _, last = name.rpartition("::")
        first, separator, rest = qualifier.partition("::")
        for alias in self._lookup(first, None, file, scope)[:4]:
            definition = alias.untracked_definition
            if alias.kind is ALIAS and definition.text.startswith("namespace"):
                qualifier = definition.mentions.split()[-1].lstrip(":") + separator + rest
                break
        fitting = self._in_scopes_ending(last, "::" + qualifier)
        return self._linked(self._visible(fitting, file), file)


def _nothing(_: object) -> Symbols:
    return ()


def _outwards(scope: str) -> Iterator[str]:
    while scope:
        yield scope
        scope = scope.rpartition("::")[0]
    yield ""
