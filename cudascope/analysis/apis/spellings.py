"""Finds the definitions that spell an API's name, from the index and without any IR."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain
from typing import NamedTuple

from cudascope.analysis.apis.occurrences import offsets
from cudascope.analysis.apis.using import Imports
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.shims import unshimmed
from cudascope.incremental.query import query, table_query
from cudascope.model.bitsets import ConfigSet
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.program.files import File, Symbol
from cudascope.program.program import Program
from cudascope.targets import CORE_LIBRARIES, ApiName, lookup

CALLS_NOTHING = (Kind.OTHER, Kind.PROTOTYPE, Kind.TYPE)
#: A namespace with fewer definitions than this extends a library, and isn't its source.
_LIBRARY_SYMBOLS = 500


class Spelled(NamedTuple):
    """An API's name in a definition.

    For a plain name, `places` holds each of its offsets, with the configurations that compile it.
    """

    name: str
    spelling: str
    symbol: Symbol
    mask: ConfigSet
    places: list[tuple[int, int]]


class _Vocabulary:
    """Tells API names from other words. Its memos hold nothing that is read from a file."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._own, self._vendored = _libraries(program)
        self._copies = _copies(program)
        self._imports = Imports(program, self._own)
        # Libraries repeat both their words and whole declarations.
        self._ordinary: set[str] = set()
        self._possible = cache(self._if_possible)
        self._found = cache(self._spellings)

    def summary(self) -> object:
        """What one file's names depend on in the other files."""
        libraries = sorted(self._own), sorted(self._vendored), self._copies
        return *libraries, self._imports.at_file_level()

    def _spellings(self, mentions: str) -> list[str]:
        words = mentions.split()
        if self._ordinary.issuperset(words):
            return []
        return sorted(filter(None, set(map(self._possible, set(words) - self._ordinary))))

    def _if_possible(self, mention: str) -> str:
        spelling = mention.rstrip("(").lstrip(":")
        # Without a call, a word such as `umax` is some variable.
        is_plain_word = spelling.isalnum() and spelling.islower() and not mention.endswith("(")
        api = lookup(spelling) if is_plain_word else None
        if self._may_be_api(spelling) and not (api and api.kind == "function"):
            return spelling
        self._ordinary.add(mention)
        return ""

    def find(self, context: KernelContext, file: File) -> Iterator[Spelled]:
        compiled = self._program.compiled
        for user in file.symbols:
            spellings = self._found(user.untracked_definition.mentions)
            if not spellings or user.kind in CALLS_NOTHING or not context.is_analysed(user):
                continue
            for spelling in spellings:
                api, mask = self._mention(spelling, user)
                if api and mask:
                    plain = offsets(spelling, user) if is_plain(api) else ()
                    places = [(at, compiled(user, at)) for at in plain]
                    yield Spelled(api.name, spelling, user, mask, places)

    def _may_be_api(self, spelling: str) -> bool:
        if not spelling[:1].isidentifier() or spelling.partition("::")[0] in self._own:
            return False
        return bool(lookup(spelling)) or self._imports.may_shorten(spelling)

    def _mention(self, spelling: str, user: Symbol) -> tuple[ApiName | None, int]:
        program = self._program
        api, mask = self._meaning(spelling, user)
        if api is None or self._is_in_library(api, user.file):
            return None, 0
        definitions = program.names.lookup(spelling, user)
        if not definitions and api.name != spelling:
            # A stand-in in the library's own namespace serves a call through an alias too.
            definitions = program.names.lookup(api.name, user)
        if user.file.scope == "vendored":
            if api.name.partition("::")[0] in self._vendored:
                return None, 0
        elif api.listed or "::" in api.name:
            definitions = tuple(s for s in definitions if s.file.scope != "vendored")
        mask &= unshimmed(program, spelling, (s for s in definitions if not _is_import(s)))
        return api, mask

    def _is_in_library(self, api: ApiName, file: File) -> bool:
        """What copies of CUB and Thrust call of themselves goes with them, and is no use."""
        is_copied = api.name.partition("::")[0] in self._copies
        return is_copied and any(map(file.path.startswith, self._copies.values()))

    def _meaning(self, spelling: str, user: Symbol) -> tuple[ApiName | None, int]:
        """The API that a spelling means in a definition, and in which configurations."""
        found, mask = None, 0
        for each in self._imports.in_force(spelling, user):
            api = lookup(each.applied(spelling))
            if api and found in (None, api):
                found, mask = api, mask | each.mask
        if found is None:
            found, mask = lookup(spelling), self._program.conditions.everywhere
        namespace, separator, _ = spelling.partition("::")
        for shim in self._program.names.lookup(namespace, user) if separator else ():
            # An alias such as `namespace cub = hipcub;` takes the name away on one target.
            where = self._program.branch_mask(shim)
            mask &= -1 if where & self._program.conditions.cuda else ~where
        return found, mask


@table_query(_Vocabulary.summary)
def _vocabulary(context: KernelContext) -> Mapping[None, _Vocabulary]:
    return {None: _Vocabulary(context.program)}


@query
def _spelled_in(context: KernelContext, file: File) -> list[Spelled]:
    return list(_vocabulary(context)[None].find(context, file))


@table_query(lambda found: [(each.symbol, each.spelling, each.mask, each.places) for each in found])
def api_spellings(context: KernelContext) -> Mapping[str, list[Spelled]]:
    """By each API's name, the analysed definitions that spell it."""
    # Built here, so that the processes which share the files don't each build it.
    _vocabulary(context)
    files = [f for f in context.program.files if f.counted or context.reach.has_any(f)]
    found = defaultdict(list)
    for spelled in chain.from_iterable(_spelled_in.map(context, files)):
        found[spelled.name].append(spelled)
    return dict(sorted(found.items()))


def _libraries(program: Program) -> Iterator[frozenset[str]]:
    """The namespaces of the libraries that the project is, then of those that it vendors."""
    for is_vendored in (False, True):
        files = (file for file in program.files if (file.scope == "vendored") is is_vendored)
        sizes: Counter[str] = Counter()
        for scope, count in Counter([s.scope for file in files for s in file.symbols]).items():
            sizes[scope.partition("::")[0]] += count
        # Frameworks have a namespace `cuda` too.
        yield frozenset(n for n, size in sizes.items() if size >= _LIBRARY_SYMBOLS) - {"", "cuda"}


def _copies(program: Program) -> dict[str, tuple[str, ...]]:
    """By namespace, the folders that hold a copy of a library, whose namespace a macro may open."""
    found = {
        namespace: tuple(
            f"{posixpath.dirname(file.path)}/"
            for file in program.files
            if f"/{file.path}".endswith(f"/{header}")
        )
        for namespace, header in grammar("files")["copies"].items()
    }
    return {namespace: folders for namespace, folders in found.items() if folders}


def is_plain(api: ApiName) -> bool:
    return api.library in CORE_LIBRARIES and "::" not in api.name


def _is_import(symbol: Symbol) -> bool:
    """Whether a symbol is like `using cub::BlockScan;`, which imports a name and defines none."""
    return symbol.kind is Kind.ALIAS and symbol.definition.header.startswith("using")
